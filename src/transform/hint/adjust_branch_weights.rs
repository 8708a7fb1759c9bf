//! Sets the weights that say how likely each arm of a conditional branch is.

use super::set_literals_from;
use crate::transform::prelude::*;

impl Transformation for AdjustBranchWeights {
    const ROLE: Role = Role::new(Family::Hint, 1);
    type Site = (InstRef, [u32; 2]);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let branch = cx.inst(self.instruction_descriptor)?;
        require(branch.op() == Op::BranchConditional, "it is no conditional branch")?;
        let UInt32Pair { first, second } = self.branch_weights.unwrap_or_default();
        let sum = first.checked_add(second).or_refuse("the weights' sum passes 32 bits")?;
        require(sum != 0, "both weights are zero")?;
        Ok((branch.handle(), [first, second]))
    }

    fn apply(&self, (branch, weights): Self::Site, edit: &mut Edit<'_>) {
        set_literals_from(edit, branch, 3, weights);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let branch = super::part_of_selection(p, Op::BranchConditional)?;
        let instruction_descriptor = p.describe(branch);
        let sum = p.one_of([1, 2, 100, u32::MAX, p.between(1, u32::MAX)]);
        let first = p.one_of([0, sum, sum / 2, p.between(1, sum)]);
        let branch_weights = Some(UInt32Pair { first, second: sum - first });
        p.apply(AdjustBranchWeights { instruction_descriptor, branch_weights })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn weights_are_added_then_replaced() {
        let body = "
            OpSelectionMerge %merge None
            OpBranchConditional %true %merge %merge
            %merge = OpLabel
            OpReturn";
        let mut t = Fixture::new("", body);
        let set = |t: &Fixture, block, op, first, second| AdjustBranchWeights {
            instruction_descriptor: t.after(block, op),
            branch_weights: Some(UInt32Pair { first, second }),
        };
        t.apply(set(&t, "entry", Op::BranchConditional, 0, u32::MAX));
        t.assert_has("OpBranchConditional %true %merge %merge 0 4294967295");
        t.apply(set(&t, "entry", Op::BranchConditional, 3, 4));
        t.assert_has("OpBranchConditional %true %merge %merge 3 4");
        t.refuses(set(&t, "entry", Op::BranchConditional, 0, 0), "both weights are zero");
        t.refuses(set(&t, "entry", Op::BranchConditional, 2, u32::MAX), "passes 32 bits");
        t.refuses(set(&t, "merge", Op::Return, 1, 1), "no conditional branch");
    }
}
