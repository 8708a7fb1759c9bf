//! Traits of switches, and of the blocks inside them.

use super::{
    Remedy,
    pattern::{Pattern, Test, pattern},
};
use crate::{
    analysis::Flow,
    ir::{Block, IdSet},
};
use spirv::Op;

pub const BROAD: &[Pattern] = &[
    pattern(
        "loop exit inside a switch",
        Remedy::LeaveSwitchFirst,
        Test::Block(|flow, block| leaves_switch_for(flow, block, Block::merge_block)),
    ),
    pattern(
        "continue inside a switch",
        Remedy::None,
        Test::Block(|flow, block| leaves_switch_for(flow, block, Block::continue_target)),
    ),
    pattern(
        "conditional exit from a case",
        Remedy::None,
        Test::Block(|flow, block| {
            let in_switch = flow
                .enclosing_header(block)
                .is_some_and(|header| header.terminator().op() == Op::Switch);
            in_switch && block.end().op() == Op::BranchConditional
        }),
    ),
    pattern(
        "case with several literals",
        Remedy::OneLiteralEach,
        Test::Block(|_, block| {
            let mut labels = IdSet::default();
            block.terminator().op() == Op::Switch
                && !block.terminator().cases().all(|(_, label)| labels.insert(label))
        }),
    ),
    pattern(
        "switch fall-through",
        Remedy::NoFallThrough,
        Test::Block(|_, block| {
            let is_shared = |case: &Block<'_>| {
                Some(*case) != block.merge_block() && case.predecessors().len() > 1
            };
            block.terminator().op() == Op::Switch && block.successors().iter().any(is_shared)
        }),
    ),
    pattern(
        "default that falls through",
        Remedy::NoFallThrough,
        Test::Block(default_falls_through),
    ),
    pattern(
        "case that falls into the default before another case",
        Remedy::NoFallThrough,
        Test::Block(falls_into_early_default),
    ),
    pattern(
        "default with a literal",
        Remedy::OneLiteralEach,
        Test::Block(|_, block| {
            targets(block).is_some_and(|(default, cases)| cases.contains(&default))
        }),
    ),
];

pub const NARROW: &[Pattern] = &[
    pattern(
        "switch on 64 bits",
        Remedy::NumberCases,
        Test::Block(|_, block| {
            let last = block.terminator();
            last.op() == Op::Switch && last.type_at(0).and_then(|ty| ty.width()) == Some(64)
        }),
    ),
    pattern(
        "unreachable end of a case",
        Remedy::Return,
        Test::Block(|flow, block| {
            block.terminator().op() == Op::Unreachable
                && flow
                    .enclosing_headers(block)
                    .any(|header| header.terminator().op() == Op::Switch)
        }),
    ),
    pattern(
        "case that falls into another",
        Remedy::NoFallThrough,
        Test::Block(|flow, header| fall_throughs(flow, header).next().is_some()),
    ),
    pattern(
        "conditional fall-through",
        Remedy::NoFallThrough,
        Test::Block(|flow, header| {
            fall_throughs(flow, header).any(|last| last.terminator().op() == Op::BranchConditional)
        }),
    ),
];

/// The blocks that branch from one case of a switch to another.
fn fall_throughs<'m>(flow: &Flow<'m>, header: Block<'m>) -> impl Iterator<Item = Block<'m>> {
    let is_switch = header.terminator().op() == Op::Switch;
    let cases = header.successors().into_iter();
    let cases = cases.filter(move |&case| is_switch && Some(case) != header.merge_block());
    cases.flat_map(move |case| {
        let others = case.predecessors().into_iter();
        others.filter(move |&last| last != header && !flow.structurally_dominates(case, last))
    })
}

/// The default of the switch that a block ends in, unless that is the merge block, and the target
/// of each literal.
fn targets(header: Block<'_>) -> Option<(Block<'_>, Vec<Block<'_>>)> {
    let switch = Some(header.terminator()).filter(|last| last.op() == Op::Switch)?;
    let default = switch.def_at(1)?.block().filter(|&block| Some(block) != header.merge_block())?;
    Some((
        default,
        switch.cases().filter_map(|(_, label)| switch.module().find_block(label)).collect(),
    ))
}

/// Whether one case of a switch branches to another.
pub fn falls_into<'m>(flow: &Flow<'m>, header: Block<'m>, from: Block<'m>, to: Block<'m>) -> bool {
    from != to
        && ![Some(from), Some(to)].contains(&header.merge_block())
        && to.predecessors().iter().any(|&last| flow.structurally_dominates(from, last))
}

fn default_falls_through<'m>(flow: &Flow<'m>, header: Block<'m>) -> bool {
    targets(header).is_some_and(|(default, cases)| {
        cases.iter().any(|&case| falls_into(flow, header, default, case))
    })
}

/// Cases count in the order of their first literals.
fn falls_into_early_default<'m>(flow: &Flow<'m>, header: Block<'m>) -> bool {
    targets(header).is_some_and(|(default, mut cases)| {
        let mut seen = IdSet::default();
        cases.retain(|case| seen.insert(case.id()));
        cases.iter().rev().skip(1).any(|&case| falls_into(flow, header, case, default))
    })
}

/// Whether a block inside a switch branches to a block that the loop around the switch names.
fn leaves_switch_for<'m>(
    flow: &Flow<'m>,
    block: Block<'m>,
    target: fn(Block<'m>) -> Option<Block<'m>>,
) -> bool {
    let mut in_loop = std::iter::once(block)
        .chain(flow.enclosing_headers(block))
        .take_while(|header| !header.is_loop_header());
    in_loop.any(|header| header.terminator().op() == Op::Switch)
        && flow
            .enclosing_loop(block)
            .and_then(target)
            .is_some_and(|target| block.branches_to(target))
}
