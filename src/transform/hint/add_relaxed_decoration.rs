//! Lowers the precision of a numeric result in a block that never runs.

use super::{decorate, lacks};
use crate::transform::prelude::*;

impl Transformation for AddRelaxedDecoration {
    const ROLE: Role = Role::new(Family::Hint, 1);
    type Site = ();

    fn check(&self, cx: Context<'_>) -> Result<(), Refusal> {
        let (result, block) = cx.local(self.result_id)?;
        cx.dead_block(block)?;
        require(is_numeric(result.op()), "it is no numeric instruction")?;
        let is_32_bit = |ty: Type<'_>| ty.element().unwrap_or(ty).width() == Some(32);
        cx.strictly(|| result.ty().is_some_and(is_32_bit), "only 32-bit numbers can be relaxed")?;
        lacks(result, Decoration::RelaxedPrecision)
    }

    fn apply(&self, (): (), edit: &mut Edit<'_>) {
        decorate(edit, self.result_id, Decoration::RelaxedPrecision);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let existing = p.find_dead_block(|block| {
            p.find(block.insts(), |inst| {
                let decoration = AddRelaxedDecoration { result_id: inst.id().get() };
                decoration.check(p.cx()).map(|()| decoration)
            })
        });
        let decoration = match existing {
            Ok(decoration) => decoration,
            Err(_) => AddRelaxedDecoration { result_id: dead_arithmetic(p)?.get() },
        };
        p.apply(decoration)
    }
}

/// A new sum or difference in a dead block.
fn dead_arithmetic(p: &mut Proposer<'_>) -> Result<Id, Refusal> {
    let point = p.point_in_dead_block()?;
    let int = p.int_type(32, p.chance(50))?;
    let constant = p.any_constant(int, Relevance::Relevant)?;
    let point = p.cx().module.inst(point);
    let other = p.find_value(point, |value| value.of_type(int)?.relevant())?;
    let (in_operand_id, opcode) = (words([other.id(), constant]), p.one_of([Op::IAdd, Op::ISub]));
    let instruction_to_insert_before = point.describe();
    p.define(|fresh_id| EquationInstruction {
        fresh_id,
        opcode: opcode as u32,
        in_operand_id,
        instruction_to_insert_before,
    })
}

fn is_numeric(op: Op) -> bool {
    use Op::*;
    op.is_arithmetic()
        || op == Transpose
        || op.between(VectorExtractDynamic, VectorShuffle)
        || op.between(ConvertFToU, FConvert)
        || op.between(ConvertPtrToU, SatConvertUToS)
        || op.between(ShiftRightLogical, BitCount)
        || op.between(AtomicLoad, AtomicXor)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn only_numbers_in_dead_blocks_are_relaxed() {
        let body = "
            %live = OpFMul %float %float_1 %float_1
            OpSelectionMerge %merge None
            OpBranchConditional %true %merge %dead
            %dead = OpLabel
            %sum = OpFAdd %float %live %live
            %wide = OpFConvert %double %sum
            %less = OpFOrdLessThan %bool %sum %live
            OpBranch %merge
            %merge = OpLabel
            OpReturn";
        let mut t = Fixture::new("OpCapability Float64\n%double = OpTypeFloat 64", body)
            .knowing("dead dead");
        let add = |t: &Fixture, name| AddRelaxedDecoration { result_id: t.id(name) };
        t.apply(add(&t, "sum"));
        t.assert_has("OpDecorate %data Binding 0\nOpDecorate %sum RelaxedPrecision");
        t.refuses(add(&t, "sum"), "already");
        t.refuses(add(&t, "live"), "not known to be dead");
        t.refuses(add(&t, "less"), "no numeric instruction");
        t.apply_leniently(add(&t, "wide"), "only 32-bit");
    }
}
