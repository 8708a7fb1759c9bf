//! Joins a block to its only predecessor, which takes over its role in any construct.

use super::{
    edges::{only_predecessor, plain_successor, reconverges_maximally},
    splittable,
};
use crate::transform::prelude::*;

impl Transformation for MergeBlocks {
    const ROLE: Role = Role::new(Family::Control, 6);
    type Site = (BlockRef, BlockRef);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let second = cx.block(self.block_id)?;
        let first = cx.reachable_block(only_predecessor(second)?)?;
        plain_successor(cx, first)?;
        roles_combine(cx, first, second)?;

        let facts = cx.facts;
        for phi in second.phis() {
            let value = cx.value(phi.id_at(0))?.valid_in(phi.uses())?.def;
            cx.strictly(|| cx.decorations(phi).is_empty(), "a phi's decoration would spread")?;
            // The uses of a phi agree with each other. Those of an irrelevant id need not.
            let stays_fixed = || !facts.is_irrelevant(value) || facts.is_irrelevant(phi);
            cx.strictly(stays_fixed, "a phi's uses would become irrelevant")?;
        }
        let is_unrelated = |inst: Inst<'_>| facts.data_of(inst.id()).len() == 0;
        let keeps_facts = || !facts.is_dead(first) || second.insts().all(is_unrelated);
        cx.strictly(keeps_facts, "a value with a synonym would move into a dead block")?;
        Ok((first.handle(), second.handle()))
    }

    fn apply(&self, (first, second): Self::Site, edit: &mut Edit<'_>) {
        let phis = edit.block(second).phis().map(|phi| (phi.handle(), phi.id(), phi.id_at(0)));
        for (phi, id, value) in phis.collect::<Vec<_>>() {
            edit.replace_uses(id, value, |_| true);
            edit.remove(phi);
        }

        let (head, rest) = (edit.block(first), edit.block(second));
        let (label, branch, start) = (head.id(), head.terminator().handle(), rest.start().handle());
        let loop_merge = head.merge_inst().map(Inst::handle);
        let (ends_loop, last) = (head.merge_block() == Some(rest), rest.terminator().handle());
        edit.remove(branch);
        edit.move_rest(start, first);
        match loop_merge {
            Some(merge) if ends_loop => _ = edit.remove(merge),
            Some(merge) => edit.move_before(merge, last),
            None => {}
        }
        edit.replace_uses(self.block_id.into(), label, |_| true);
        edit.remove_block(second);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let found = p.find_block(|block| {
            MergeBlocks { block_id: block.id().get() }.check(p.cx()).map(|_| block.id())
        });
        let block = found.or_else(|_| {
            let cut = p.find_point(|point| splittable(p.cx(), point).map(|_| point.handle()))?;
            p.split_before(cut)
        })?;
        p.apply(MergeBlocks { block_id: block.get() })
    }
}

/// Refuses unless one block can take the roles of both: header, case, merge block or continue target.
fn roles_combine(cx: Context<'_>, first: Block<'_>, second: Block<'_>) -> Result<(), Refusal> {
    let (merges, continues) = (second.merge_of().is_some(), second.continue_of().is_some());
    if merges || continues {
        require(first.merge_of().is_none(), "a merge block cannot take a second role")?;
        let is_case = first.predecessors().iter().any(|from| from.terminator().op() == Op::Switch);
        require(!is_case, "a case must stay inside its switch")?;
    }
    require(!(continues && first.continue_of().is_some()), "two loops would share a target")?;
    require(!(merges && reconverges_maximally(cx)), "invocations would reconverge earlier")?;
    // Code that ran before the paths met would run after, in step with other invocations.
    let keeps_flow = || !(merges || continues) || !first.insts().any(|i| cx.is_convergent(i));
    cx.strictly(keeps_flow, "a convergent instruction would leave its construct")?;

    if first.is_loop_header() && first.merge_block() != Some(second) {
        let branches = matches!(second.end().op(), Op::Branch | Op::BranchConditional);
        require(branches, "a loop header must end in a branch of its own")?;
        let is_whole_loop = !continues || second.branches_to(first);
        require(is_whole_loop, "only a loop of one block may be its own continue target")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{super::dead_edge::LOOP, *};
    use crate::transform::fixture::Fixture;

    fn merge(t: &Fixture, block: &str) -> MergeBlocks {
        MergeBlocks { block_id: t.id(block) }
    }

    #[test]
    fn roles_and_phis_follow() {
        let mut t = Fixture::new("", LOOP);
        t.apply(merge(&t, "test"));
        t.assert_has(
            "%loop = OpLabel
             %early = OpIAdd %int %int_1 %int_1
             OpLoopMerge %end %latch None
             OpBranchConditional %false %body %end",
        );
        t.assert_has("%result = OpPhi %int %int_0 %loop");
        t.apply(merge(&t, "latch"));
        t.assert_has("OpLoopMerge %end %last None");
        t.assert_has("%last = OpLabel\n%late = OpIAdd %int %int_2 %int_2\nOpBranch %back");
        t.refuses(merge(&t, "last"), "second role");
        t.refuses(merge(&t, "join"), "exactly one predecessor");
        t.refuses(merge(&t, "then"), "plain branch");
    }

    #[test]
    fn what_a_loop_header_takes_in() {
        let with = |target: &str, rest: &str| {
            let head = "OpBranch %loop\n%loop = OpLabel\nOpLoopMerge %end %latch None";
            let tail = "%back = OpLabel\nOpBranch %loop\n%end = OpLabel\nOpReturn";
            let latch = "%latch = OpLabel\nOpBranch %back";
            Fixture::new("", &format!("{head}\nOpBranch %{target}\n{rest}\n{latch}\n{tail}"))
        };
        let t = with("body", "%body = OpLabel\nOpReturn");
        t.refuses(merge(&t, "body"), "branch of its own");
        let mut t = with("end", "");
        t.apply(merge(&t, "end"));
        t.assert_has("%loop = OpLabel\nOpReturn");
        let mut t = with("latch", "");
        t.refuses(merge(&t, "latch"), "loop of one block");
        t.apply(merge(&t, "back"));
        t.apply(merge(&t, "latch"));
        t.assert_has("OpLoopMerge %end %loop None\nOpBranch %loop");
    }

    #[test]
    fn a_case_does_not_become_the_merge_block() {
        let body = "
            OpSelectionMerge %join None
            OpSwitch %int_0 %case
            %case = OpLabel
            OpBranch %join
            %join = OpLabel
            OpReturn";
        let t = Fixture::new("", body);
        t.refuses(merge(&t, "join"), "inside its switch");
    }

    #[test]
    fn strict_rules_guard_facts_and_precision() {
        let body = "
            OpBranch %next
            %next = OpLabel
            %phi = OpPhi %int %int_1 %entry
            %zero = OpISub %int %phi %phi
            OpReturn";
        for (globals, facts, reason) in [
            ("OpDecorate %phi RelaxedPrecision", "livesafe main", "decoration"),
            ("", "irrelevant int_1", "become irrelevant"),
            ("", "synonym zero int_0; dead entry", "into a dead block"),
        ] {
            let mut t = Fixture::new(globals, body).knowing(facts);
            t.apply_leniently(merge(&t, "next"), reason);
            t.assert_has("%entry = OpLabel\n%zero = OpISub %int %int_1 %int_1");
        }
    }
}
