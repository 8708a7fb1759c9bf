//! Declares `true` or `false`, optionally as irrelevant.

use super::declare_constant;
use crate::transform::prelude::*;

impl Transformation for AddConstantBoolean {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        let ty = cx.declared_bool()?;
        Ok(Scalar::from_bits(ty, self.is_true.into()).declaration(self.fresh_id))
    }

    fn apply(&self, constant: Instruction, edit: &mut Edit<'_>) {
        declare_constant(edit, constant, self.is_irrelevant);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        p.bool_type()?;
        p.apply(AddConstantBoolean {
            fresh_id: p.fresh(),
            is_true: p.chance(50),
            is_irrelevant: p.chance(50),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn it_may_repeat_a_constant_as_irrelevant() {
        let mut t = Fixture::new("", "OpReturn");
        t.apply(AddConstantBoolean { fresh_id: t.id("new"), is_true: false, is_irrelevant: true });
        t.assert_has("%new = OpConstantFalse %bool");
        assert!(t.is_irrelevant("new") && !t.is_irrelevant("false"));
    }
}
