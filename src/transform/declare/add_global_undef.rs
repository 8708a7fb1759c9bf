//! Declares an undefined value among the globals.

use crate::transform::prelude::*;

impl Transformation for AddGlobalUndef {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        let ty = cx.ty(self.type_id)?;
        require(
            !ty.holds(Holds::POINTER | Holds::OPAQUE | Holds::RUNTIME_ARRAY | Holds::STORAGE_ONLY),
            "the type has no undefined value",
        )?;
        Ok(Instruction::value(Op::Undef, ty, self.fresh_id))
    }

    fn apply(&self, declaration: Instruction, edit: &mut Edit<'_>) {
        edit.declare(declaration);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let ty = p.any_data_type()?;
        p.undef(ty).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn only_data_can_be_undefined() {
        let mut t = Fixture::new("", "OpReturn");
        let of = |ty| AddGlobalUndef { fresh_id: t.id("new"), type_id: t.id(ty) };
        for ty in ["ptr_int", "void", "fn"] {
            t.refuses(of(ty), "has no undefined value");
        }
        t.apply(of("vec2"));
        t.assert_has("%new = OpUndef %vec2\n%main = OpFunction %void None %fn");
    }
}
