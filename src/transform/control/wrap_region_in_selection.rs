//! Makes one block the header and a later one the merge block of a selection on an irrelevant
//! constant, both of whose edges go where the header went.

use super::edges::{
    may_add_selection, may_name_one_block_twice, only_predecessor, plain_successor,
};
use crate::transform::{prelude::*, region::strides};

impl Transformation for WrapRegionInSelection {
    const ROLE: Role = Role::new(Family::Control, 5);
    type Site = (InstRef, Instruction);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let header = cx.block(self.region_entry_block_id)?;
        let first = wrappable(cx, header, cx.block(self.region_exit_block_id)?)?;
        let condition = cx.boolean(self.branch_condition, Relevance::Irrelevant)?;
        Ok((header.terminator().handle(), Instruction::branch_if(condition, first, first)))
    }

    fn apply(&self, (old, branch): Self::Site, edit: &mut Edit<'_>) {
        edit.insert_before(old, Instruction::selection_merge(self.region_exit_block_id));
        edit.replace(old, branch);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let cx = p.cx();
        may_name_one_block_twice(cx)?;
        let found = p.find_block(|header| {
            let merge = p.pick(strides(header).skip(1))?;
            wrappable(cx, header, merge).map(|_| (header.id(), merge.id()))
        });
        let (header, merge) = match found {
            Ok(found) if p.chance(40) => found,
            _ => {
                let (entry, exit) = p.new_region(|cx, inst| !cx.is_convergent(inst))?;
                let cx = p.cx();
                (
                    only_predecessor(cx.block(entry)?)?.id(),
                    plain_successor(cx, cx.block(exit)?)?.id(),
                )
            }
        };
        let branch_condition = p.chance(50);
        p.boolean(branch_condition, Relevance::Irrelevant)?;
        p.apply(WrapRegionInSelection {
            region_entry_block_id: header.get(),
            region_exit_block_id: merge.get(),
            branch_condition,
        })
    }
}

/// The successor of `header`, if the blocks from there to `merge` can become a selection.
fn wrappable<'m>(
    cx: Context<'m>,
    header: Block<'m>,
    merge: Block<'m>,
) -> Result<Block<'m>, Refusal> {
    may_name_one_block_twice(cx)?;
    let first = plain_successor(cx, header)?;
    require(header.merge_inst().is_none(), "the entry is a header already")?;
    require(!merge.has_role(), "the exit is a merge block or a continue target")?;
    let flow = cx.flow(header.function());
    let dominates = flow.dominates(header, merge) && flow.structurally_dominates(header, merge);
    require(header != merge && dominates, "the entry does not strictly dominate the exit")?;
    require(flow.post_dominates(merge, header), "the exit does not post-dominate the entry")?;
    let place = |block| (flow.enclosing_header(block), flow.is_continuing(block));
    require(place(header) == place(merge), "the entry and the exit are in different constructs")?;
    may_add_selection(cx, header.function())?;

    let is_inside = |block: Block<'_>| {
        flow.structurally_dominates(header, block) && !flow.structurally_dominates(merge, block)
    };
    let (ways_out, mut blocks) = (flow.ways_out(header), flow.extent(header, Some(merge)));
    blocks.retain(|&block| block != header);
    for &block in &blocks {
        let may_go = |&to: &Block<'_>| is_inside(to) || to == merge || ways_out.contains(&Some(to));
        let may_come = |&from: &Block<'_>| is_inside(from) || !flow.is_structurally_reachable(from);
        if !(block.successors().iter().all(may_go) && block.predecessors().iter().all(may_come)) {
            return Err(Refusal::of(block, "has an edge that may not cross the new selection"));
        }
    }
    // A later step may make the condition differ between invocations.
    cx.solitary(&blocks).map(|()| first)
}

#[cfg(test)]
mod tests {
    use super::{super::dead_edge::LOOP, *};
    use crate::transform::fixture::Fixture;

    fn fixture(globals: &str, body: &str) -> Fixture {
        Fixture::new(&format!("{globals}\n%any = OpConstantTrue %bool"), body)
            .knowing("irrelevant any")
    }

    fn wrap(t: &Fixture, entry: &str, exit: &str) -> WrapRegionInSelection {
        WrapRegionInSelection {
            region_entry_block_id: t.id(entry),
            region_exit_block_id: t.id(exit),
            branch_condition: true,
        }
    }

    #[test]
    fn both_edges_enter_the_region() {
        let mut t = fixture("", LOOP);
        t.apply(wrap(&t, "then", "more"));
        t.assert_has("OpSelectionMerge %more None\nOpBranchConditional %any %more %more");
    }

    #[test]
    fn refusals() {
        let t = fixture("", LOOP);
        t.refuses(wrap(&t, "loop", "test"), "a header already");
        t.refuses(wrap(&t, "entry", "end"), "is a merge block");
        t.refuses(wrap(&t, "last", "latch"), "continue target");
        t.refuses(wrap(&t, "then", "last"), "does not strictly dominate");
        t.refuses(wrap(&t, "entry", "body"), "does not post-dominate");
        t.refuses(wrap(&t, "entry", "test"), "different constructs");
        t.refuses(wrap(&t, "last", "back"), "does not strictly dominate");
        let t = fixture("; spv1.6", LOOP);
        t.refuses(wrap(&t, "then", "more"), "must differ");
        let t = Fixture::new("", LOOP);
        t.refuses(wrap(&t, "then", "more"), "constant that it needs is missing");
    }

    #[test]
    fn no_break_from_an_outer_selection_is_cut_off() {
        let body = "
            OpBranch %loop
            %loop = OpLabel
            OpLoopMerge %end %latch None
            OpBranch %body
            %body = OpLabel
            OpSelectionMerge %join None
            OpBranchConditional %true %then %join
            %then = OpLabel
            OpBranch %skip
            %skip = OpLabel
            OpBranchConditional %false %join %leave
            %leave = OpLabel
            OpBranch %end
            %join = OpLabel
            OpBranch %latch
            %latch = OpLabel
            OpBranch %loop
            %end = OpLabel
            OpReturn";
        let t = fixture("", body);
        t.refuses(wrap(&t, "then", "leave"), "%skip has an edge");
    }

    #[test]
    fn a_barrier_keeps_its_control_flow() {
        let body = "
            OpBranch %inside
            %inside = OpLabel
            OpControlBarrier %int_2 %int_2 %int_0
            OpBranch %after
            %after = OpLabel
            OpReturn";
        let mut t = fixture("", body);
        t.apply_leniently(wrap(&t, "entry", "after"), "convergent");
    }
}
