//! Swaps the operands of a commutative instruction.

use crate::transform::prelude::*;

impl Transformation for SwapCommutableOperands {
    const ROLE: Role = Role::new(Family::Value, 5);
    type Site = InstRef;

    fn check(&self, cx: Context<'_>) -> Result<InstRef, Refusal> {
        let inst = cx.inst(self.instruction_descriptor)?;
        require(inst.op().is_commutative(), "the instruction is not commutative")?;
        Ok(inst.handle())
    }

    fn apply(&self, inst: InstRef, edit: &mut Edit<'_>) {
        edit.update(inst, |inst| inst.operands.swap(0, 1));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let existing = p.find_by_opcode(OpClass::is_commutative, |inst| {
            require(inst.id_at(0) != inst.id_at(1), "there is nothing to swap").map(|()| inst.id())
        });
        let id = existing.or_else(|_| p.live_product(|ty| ty.width().is_some()))?;
        let instruction_descriptor = p.cx().def(id)?.describe();
        p.apply(SwapCommutableOperands { instruction_descriptor })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn a_sum_swaps_and_a_difference_does_not() {
        let body = "%sum = OpIAdd %int %int_1 %uint_8\n%rest = OpISub %int %sum %int_1\nOpReturn";
        let mut t = Fixture::new("", body);
        t.apply(SwapCommutableOperands { instruction_descriptor: t.at("sum") });
        t.assert_has("%sum = OpIAdd %int %uint_8 %int_1");
        t.refuses(
            SwapCommutableOperands { instruction_descriptor: t.at("rest") },
            "not commutative",
        );
    }
}
