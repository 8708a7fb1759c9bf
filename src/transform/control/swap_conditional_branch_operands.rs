//! Negates the condition of a branch, and swaps its targets and their weights.

use crate::transform::prelude::*;

pub struct Site {
    branch: InstRef,
    point: InstRef,
    negation: Instruction,
}

impl Transformation for SwapConditionalBranchOperands {
    const ROLE: Role = Role::new(Family::Control, 6);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let branch = cx.inst(self.instruction_descriptor)?;
        let block = branch.block().filter(|_| branch.op() == Op::BranchConditional);
        let point = block.or_refuse("the instruction is no conditional branch")?.end();
        let condition = cx.value(branch.id_at(0))?;
        let negation =
            Instruction::value(Op::LogicalNot, condition.ty, self.fresh_id).ids([condition]);
        Ok(Site { branch: branch.handle(), point: point.handle(), negation })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        edit.insert_before(site.point, site.negation);
        edit.update(site.branch, |branch| {
            branch.operands[0] = Operand::Id(self.fresh_id.into());
            branch.operands[1..].chunks_exact_mut(2).for_each(<[Operand]>::reverse);
        });
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let search =
            |p: &Proposer<'_>| p.find_op(Op::BranchConditional, |branch| Ok(branch.describe()));
        let instruction_descriptor =
            p.find_or_make(search, DuplicateRegionWithSelection::propose)?;
        p.define(|fresh_id| Self { instruction_descriptor, fresh_id }).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn targets_and_weights_swap() {
        let body = "
            OpSelectionMerge %join None
            OpBranchConditional %true %then %join 7 1
            %then = OpLabel
            OpBranch %join
            %join = OpLabel
            OpReturn";
        let mut t = Fixture::new("", body);
        let swap = |t: &Fixture, block, op| SwapConditionalBranchOperands {
            instruction_descriptor: t.after(block, op),
            fresh_id: t.id("not"),
        };
        t.refuses(swap(&t, "then", Op::Branch), "no conditional branch");
        t.apply(swap(&t, "entry", Op::BranchConditional));
        t.assert_has(
            "%not = OpLogicalNot %bool %true
             OpSelectionMerge %join None
             OpBranchConditional %not %join %then 1 7",
        );
    }
}
