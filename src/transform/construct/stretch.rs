//! Code between two blocks that a new construct can enclose. Unlike a region, it may return, and
//! inside a switch it may break or continue a loop.

use super::extent::{extent, loop_exits, reshapable};
use crate::transform::{
    control::{
        edges::{may_add_selection, plain_successor},
        splittable,
    },
    prelude::*,
};

/// How many blocks and constructs in a row a proposed stretch spans at most.
const MAX_STRIDES: usize = 6;

/// The construct that is to go around a stretch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wrapper {
    Switch,
    Loop,
}

/// The blocks that are to be the header and the merge block, if they can be.
pub fn wrappable(
    cx: Context<'_>,
    (header, merge): (u32, u32),
    wrapper: Wrapper,
) -> Result<(Block<'_>, Block<'_>), Refusal> {
    let (header, merge) = (reshapable(cx, header)?, cx.reachable_block(merge)?);
    plain_successor(cx, header)?;
    require(header.merge_inst().is_none(), "the block is a header already")?;
    require(!merge.has_role(), "the end is a merge block or a continue target")?;
    may_add_selection(cx, header.function())?;
    enclosed(cx, header, merge, wrapper)?;
    Ok((header, merge))
}

/// The blocks from `first` up to `end`, if they leave only in ways that the wrapper allows.
fn enclosed<'m>(
    cx: Context<'m>,
    first: Block<'m>,
    end: Block<'m>,
    wrapper: Wrapper,
) -> Result<Vec<Block<'m>>, Refusal> {
    let flow = cx.flow(first.function());
    let dominates = first != end && flow.structurally_dominates(first, end);
    require(dominates, "the start does not strictly dominate the end")?;
    let place = |block| (flow.enclosing_header(block), flow.is_continuing(block));
    require(place(first) == place(end), "the start and the end are in different constructs")?;

    let blocks = extent(cx, first, end);
    let exits = if wrapper == Wrapper::Switch { loop_exits(cx, first) } else { Vec::new() };
    let is_inside =
        |b| flow.structurally_dominates(first, b) && !flow.structurally_dominates(end, b);
    for &block in &blocks {
        let may_go = |&to: &Block<'m>| to == end || is_inside(to) || exits.contains(&to);
        if !block.successors().iter().all(may_go) {
            return Err(Refusal::of(block, "has an edge that may not leave the new construct"));
        }
    }
    cx.solitary(&blocks)?;
    Ok(blocks)
}

/// A block and those that follow it in its construct, past inner ones and conditional exits.
fn strides(first: Block<'_>) -> impl Iterator<Item = Block<'_>> {
    let next = |block: &Block<'_>| {
        block.successors().into_iter().find(|&to| !to.has_role()).map(Block::position)
    };
    std::iter::successors(Some(first), move |block| {
        block.merge_block().or_else(|| block.function().block_at(next(block)?))
    })
    .take(MAX_STRIDES)
}

/// A stretch whose end is ready to be a merge block.
pub struct Proposal {
    /// The block in which it starts.
    pub first: Id,
    /// Where that block may be cut.
    pub start: InstRef,
    pub end: Id,
}

/// Finds a stretch and cuts a block at its end. For a switch it is often one with a loop's exit.
pub fn new_stretch(p: &mut Proposer<'_>, wrapper: Wrapper) -> Result<Proposal, Refusal> {
    let cx = p.cx();
    let search = |with_exit: bool| {
        p.find_block(|first| {
            reshapable(cx, first)?;
            let exits = loop_exits(cx, first);
            require(!with_exit || !exits.is_empty(), "it is in no loop")?;
            let last = p.pick(strides(first).filter(|block| !block.is_loop_header()))?;
            let blocks = if last == first { vec![] } else { enclosed(cx, first, last, wrapper)? };
            let leaves = |block: &Block<'_>| exits.iter().any(|&exit| block.branches_to(exit));
            require(!with_exit || blocks.iter().any(leaves), "it has no exit")?;
            cx.solitary(&[last])?;

            let is_cut = |inst: &Inst<'_>| inst.op() != Op::Phi && cx.point_before(*inst).is_ok();
            let start = p.pick(first.insts().filter(is_cut))?;
            let is_later = |end: &Inst<'_>| last != first || end.position() > start.position();
            let end = p.pick(last.insts().filter(is_cut).filter(is_later))?;
            splittable(cx, start)?;
            splittable(cx, end)?;
            Ok((first.id(), start.handle(), end.handle()))
        })
    };
    let with_exit = wrapper == Wrapper::Switch && p.chance(50);
    let (first, start, end) = search(with_exit).or_else(|_| search(false))?;
    Ok(Proposal { first, start, end: p.split_before(end)? })
}
