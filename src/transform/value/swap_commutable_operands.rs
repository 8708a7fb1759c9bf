//! Swaps the operands of a commutative instruction.

use crate::transform::prelude::*;

impl Transformation for SwapCommutableOperands {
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
        let instruction_descriptor = p.find_inst(|inst| {
            let changes = inst.op().is_commutative() && inst.id_at(0) != inst.id_at(1);
            require(changes, "there is nothing to swap").map(|()| inst.describe())
        })?;
        p.apply(SwapCommutableOperands { instruction_descriptor })
    }
}
