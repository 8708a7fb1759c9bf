//! Lists blocks in any other legal order.

use super::unreachable::has_stranded_loop;
use crate::{analysis::Graph, transform::prelude::*};
use std::{cmp::Reverse, collections::BinaryHeap};

impl Transformation for ReorderBlocks {
    const ROLE: Role = Role::new(Family::Reach, 8);
    type Site = Vec<BlockRef>;

    /// Gives the anchor, and then the blocks that move.
    fn check(&self, cx: Context<'_>) -> Result<Vec<BlockRef>, Refusal> {
        let anchor = cx.block(self.after_block_id)?;
        let function = anchor.function();
        let mut seen = IdSet::from_iter([anchor.id()]);
        let named = self.block_id.iter().filter_map(|id| cx.block(id).ok());
        let moved: Vec<_> =
            named.filter(|block| block.function() == function && seen.insert(block.id())).collect();
        require(moved.iter().all(|block| block.position() > 0), "the entry block stays first")?;

        let mut rank: Vec<_> = (0..function.blocks().len()).map(|position| (position, 0)).collect();
        for (block, n) in moved.iter().zip(1..) {
            rank[block.position()] = (anchor.position(), n);
        }
        require(!rank.is_sorted(), "the order would stay as it is")?;
        let precedes = precedence(cx, function);
        let is_late = |b: &Block<'_>| {
            precedes.successors(b.position()).any(|later| rank[later] < rank[b.position()])
        };
        match function.blocks().find(is_late) {
            Some(late) => Err(Refusal::of(late, "would be listed after a block that needs it")),
            None => Ok(std::iter::once(anchor).chain(moved).map(Block::handle).collect()),
        }
    }

    fn apply(&self, blocks: Vec<BlockRef>, edit: &mut Edit<'_>) {
        blocks.windows(2).for_each(|pair| edit.move_block_after(pair[1], pair[0]));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        if p.chance(35) {
            // A back edge that can also leave its loop is the harder one to place.
            if p.chance(60) {
                _ = MakeBackEdgeConditional::propose(p);
            }
            let find = |p: &Proposer<'_>| {
                p.find_block_with(Op::LoopMerge, |header| with_late_latch(p, header))
            };
            if let Ok(message) = p.find_or_make(find, AddDeadBreak::propose) {
                return p.apply(message);
            }
        }
        let find = |p: &Proposer<'_>| p.find_block(|block| rearranged(p, block));
        let message = p.find_or_make(find, |p| p.new_dead_block().map(drop))?;
        p.apply(message)
    }
}

/// Edges from each block to those that must be listed after it. The present order obeys them.
fn precedence<'m>(cx: Context<'m>, function: Function<'m>) -> Graph {
    let flow = cx.flow(function);
    let mut graph = Graph::with_nodes(function.blocks().len());
    let keeps_strays = has_stranded_loop(&flow);
    let mut last_stray = None;
    for block in function.blocks() {
        // Dominance says nothing of unreachable blocks, but they too follow their header and what
        // they use.
        let operands = block.insts().filter(|i| i.op() != Op::Phi).flat_map(Inst::id_operands);
        let homes = operands.filter_map(|u| u.def().filter(|def| def.op() != Op::Label)?.block());
        let is_stray = keeps_strays && !flow.is_structurally_reachable(block);
        let stray = if is_stray { last_stray.replace(block) } else { None };
        let fixed = [function.entry(), flow.immediate_dominator(block), stray];
        let headers = [block.merge_of(), block.continue_of()];
        for earlier in fixed.into_iter().chain(headers).flatten().chain(homes) {
            if earlier.position() < block.position() {
                graph.add_edge(earlier.position(), block.position());
            }
        }
    }
    graph
}

/// The order that always takes next the block with the least key among those that may come.
fn sorted_by(precedes: &Graph, keys: &[usize]) -> Vec<usize> {
    let mut waits_for = vec![0_usize; keys.len()];
    (0..keys.len()).flat_map(|n| precedes.successors(n)).for_each(|later| waits_for[later] += 1);
    let (mut order, mut ready) = (Vec::new(), BinaryHeap::from([Reverse((0, 0))]));
    while let Some(Reverse((_, next))) = ready.pop() {
        order.push(next);
        for later in precedes.successors(next) {
            waits_for[later] -= 1;
            if waits_for[later] == 0 {
                ready.push(Reverse((keys[later], later)));
            }
        }
    }
    order
}

/// A key for each block as it is listed. They are odd, so that an even one lies between two.
fn present_keys(function: Function<'_>) -> Vec<usize> {
    (0..function.blocks().len()).map(|position| 2 * position + 1).collect()
}

/// Lists the back-edge block of a loop after its merge block.
fn with_late_latch<'s>(p: &'s Proposer<'_>, header: Block<'s>) -> Result<ReorderBlocks, Refusal> {
    let (flow, function) = (p.cx().flow(header.function()), header.function());
    let merge = header.merge_block().filter(|_| header.is_loop_header());
    let (merge, latch) = merge.zip(flow.back_edge_block(header)).or_refuse("it heads no loop")?;
    require(!flow.dominates(latch, merge), "the back-edge block is the only way out")?;
    let mut keys = present_keys(function);
    keys[latch.position()] = p.one_of([2 * merge.position() + 2, 2 * keys.len()]);
    ordered_by(p.cx(), function, &keys)
}

/// Moves a run of blocks that starts at `block`, or its merge block, or reorders the whole function.
fn rearranged<'s>(p: &'s Proposer<'_>, block: Block<'s>) -> Result<ReorderBlocks, Refusal> {
    let mut keys = present_keys(block.function());
    let count = keys.len();
    match p.below(8) {
        0 | 1 => p.shuffle(&mut keys),
        2 => keys.reverse(),
        3 | 4 => keys[block.merge_block().unwrap_or(block).position()] = 0,
        _ => {
            let run = keys.iter_mut().skip(block.position()).take(p.one_of([1, 1, 2, 4]));
            let key = 2 * p.one_of([0, count, p.below(count), p.below(count)]);
            run.for_each(|old| *old = key);
        }
    }
    ordered_by(p.cx(), block.function(), &keys)
}

/// The message for the legal order that follows the keys most closely.
fn ordered_by<'m>(
    cx: Context<'m>,
    function: Function<'m>,
    keys: &[usize],
) -> Result<ReorderBlocks, Refusal> {
    let order = sorted_by(&precedence(cx, function), keys);
    let mut changed = (1..order.len()).filter(|&position| order[position] != position);
    let (start, end) = changed.next().zip(changed.next_back()).or_refuse("nothing would move")?;
    let id = |&position: &usize| function.block_at(position).map_or(0, |block| block.id().get());
    Ok(ReorderBlocks {
        after_block_id: id(&(start - 1)),
        block_id: order[start..end].iter().map(id).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %end %latch None
        OpBranchConditional %false %body %end
        %body = OpLabel
        %a = OpIAdd %int %int_1 %int_1
        OpSelectionMerge %never None
        OpBranchConditional %true %latch %end
        %never = OpLabel
        OpUnreachable
        %user = OpLabel
        %b = OpIAdd %int %a %a
        OpReturn
        %latch = OpLabel
        OpBranchConditional %false %loop %end
        %end = OpLabel
        OpReturn
        %lost = OpLabel
        OpLoopMerge %out %lost None
        OpBranch %lost
        %out = OpLabel
        OpReturn";

    fn reorder(t: &Fixture, after: &str, blocks: &str) -> ReorderBlocks {
        ReorderBlocks { after_block_id: t.id(after), block_id: t.ids(blocks) }
    }

    #[test]
    fn a_merge_block_goes_before_the_body_and_junk_is_ignored() {
        let mut t = Fixture::new("", BODY);
        t.apply(reorder(&t, "loop", "end loop int body end latch unknown"));
        t.assert_has(
            "OpBranchConditional %false %body %end\n%end = OpLabel\nOpReturn\n%body = OpLabel",
        );
        t.assert_has("OpBranchConditional %false %loop %end\n%never = OpLabel");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", BODY);
        for (after, blocks, reason) in [
            ("loop", "entry", "stays first"),
            ("loop", "body never", "would stay as it is"),
            ("entry", "end", "%loop would be listed after"),
            ("loop", "never", "%body would be listed after"),
            ("loop", "user", "%body would be listed after"),
            ("out", "user", "%user would be listed after"),
        ] {
            t.refuses(reorder(&t, after, blocks), reason);
        }
    }
}
