//! Turns a select that starts its block into a phi, after a selection in the block before.

use super::{
    edges::{may_add_selection, only_predecessor, plain_successor},
    flatten_conditional_branch::flatten_a_duplicate,
    splittable,
};
use crate::transform::prelude::*;

pub struct Site {
    select: InstRef,
    header: BlockRef,
    merge: BlockRef,
}

impl Transformation for ReplaceOpselectWithConditionalBranch {
    const ROLE: Role = Role::new(Family::Control, 5);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        [self.true_block_id, self.false_block_id].into_iter().filter(|&id| id != 0).collect()
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        require(!self.fresh_ids().is_empty(), "at least one arm needs a block")?;
        let (select, merge) = cx.local(self.select_id)?;
        let condition = scalar_condition(cx, select)?;
        require(select.position() == 1, "the select does not start its block")?;
        require(!merge.has_role(), "the block is a merge block or a continue target")?;
        let header = only_predecessor(merge)?;
        plain_successor(cx, header)?;
        require(header.merge_inst().is_none(), "the predecessor is a header already")?;
        may_add_selection(cx, header.function())?;
        // In unreachable code, the predecessor may be listed anywhere.
        let is_earlier = condition.def.block().is_none_or(|b| b.position() <= header.position());
        condition.such_that(is_earlier, "is not available there")?.defined_at(header.end())?;
        Ok(Site { select: select.handle(), header: header.handle(), merge: merge.handle() })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let (header, merge) = (edit.block(site.header).id(), edit.block(site.merge).id());
        let arms = [self.true_block_id, self.false_block_id].map(|label| Id::from(label).some());
        for label in arms.into_iter().flatten() {
            let arm = edit.add_block_before(site.merge, label);
            edit.append(arm, Instruction::branch(merge));
        }
        let select = edit.inst(site.select).get().clone();
        let [yes, no] = arms.map(|arm| arm.unwrap_or(merge));
        let branch = edit.block(site.header).terminator().handle();
        edit.insert_before(branch, Instruction::selection_merge(merge));
        edit.replace(branch, Instruction::branch_if(select.id_at(0), yes, no));
        let incoming = select.operand_ids().skip(1).zip(arms.map(|arm| arm.unwrap_or(header)));
        edit.replace(site.select, Instruction::phi(select.type_id(), select.id(), incoming));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let search = |p: &Proposer<'_>| {
            p.find_op(Op::Select, |select| {
                p.cx().reachable_block(p.cx().local(select)?.1)?;
                scalar_condition(p.cx(), select)?.defined_at(select)?;
                splittable(p.cx(), select).map(|_| (select.id().get(), select.handle()))
            })
        };
        let (select_id, select) = p.find_or_make(search, flatten_a_duplicate)?;
        let [true_block_id, false_block_id] = p
            .one_of([[true, true], [true, false], [false, true]])
            .map(|has_block| if has_block { p.fresh() } else { 0 });
        let message = Self { select_id, true_block_id, false_block_id };
        if message.check(p.cx()).is_err() {
            p.split_before(select)?;
        }
        p.apply(message)
    }
}

fn scalar_condition<'m>(cx: Context<'m>, select: Inst<'m>) -> Result<Value<'m>, Refusal> {
    require(select.op() == Op::Select, "the instruction is no select")?;
    let condition = cx.value(select.id_at(0))?;
    condition.such_that(condition.ty.is_bool(), "selects lane by lane")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const GLOBALS: &str = "
        %bvec2 = OpTypeVector %bool 2
        %mask = OpConstantNull %bvec2
        %pair = OpConstantNull %ivec2
        %unknown = OpUndef %bool";
    const BODY: &str = "
        OpBranch %one
        %one = OpLabel
        %a = OpSelect %int %true %int_1 %int_2
        %second = OpSelect %int %true %int_1 %int_2
        %lanes = OpSelect %ivec2 %mask %pair %pair
        OpBranch %two
        %two = OpLabel
        %wild = OpSelect %int %unknown %int_1 %int_2
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %end %latch None
        OpBranch %body
        %body = OpLabel
        %inner = OpSelect %int %true %int_1 %int_2
        OpBranch %latch
        %latch = OpLabel
        %step = OpSelect %int %true %int_1 %int_2
        OpBranchConditional %false %loop %end
        %end = OpLabel
        OpReturn";

    fn replace(t: &Fixture, select: &str) -> ReplaceOpselectWithConditionalBranch {
        let (select_id, false_block_id) = (t.id(select), t.id("else"));
        ReplaceOpselectWithConditionalBranch { select_id, true_block_id: 0, false_block_id }
    }

    #[test]
    fn an_arm_without_a_block_is_the_direct_edge() {
        let mut t = Fixture::new(GLOBALS, BODY);
        t.apply(replace(&t, "a"));
        t.assert_has(
            "OpSelectionMerge %one None
             OpBranchConditional %true %one %else
             %else = OpLabel
             OpBranch %one
             %one = OpLabel
             %a = OpPhi %int %int_1 %entry %int_2 %else",
        );
    }

    #[test]
    fn refusals() {
        let mut t = Fixture::new(GLOBALS, BODY);
        let armless =
            ReplaceOpselectWithConditionalBranch { false_block_id: 0, ..replace(&t, "a") };
        t.refuses(armless, "at least one arm");
        t.refuses(replace(&t, "second"), "does not start its block");
        t.refuses(replace(&t, "lanes"), "lane by lane");
        t.refuses(replace(&t, "inner"), "a header already");
        t.refuses(replace(&t, "step"), "continue target");
        t.apply_leniently(replace(&t, "wild"), "may be undefined");
    }
}
