//! Declares the null of a type that may have one.

use crate::transform::prelude::*;

impl Transformation for AddConstantNull {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        let ty = cx.ty(self.type_id)?;
        let may_be_null = match ty.storage_class() {
            Some(StorageClass::StorageBuffer) => {
                cx.has_capability(Capability::VariablePointersStorageBuffer)
            }
            Some(StorageClass::Workgroup) => cx.has_capability(Capability::VariablePointers),
            _ => !ty
                .holds(Holds::POINTER | Holds::OPAQUE | Holds::RUNTIME_ARRAY | Holds::STORAGE_ONLY),
        };
        require(may_be_null, "the type has no null")?;
        Ok(Instruction::value(Op::ConstantNull, ty, self.fresh_id))
    }

    fn apply(&self, declaration: Instruction, edit: &mut Edit<'_>) {
        edit.declare(declaration);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let type_id = p.any_data_type()?.get();
        p.apply(AddConstantNull { fresh_id: p.fresh(), type_id })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn data_has_a_null_but_a_logical_pointer_has_none() {
        let mut t = Fixture::new("", "OpReturn");
        let of = |ty| AddConstantNull { fresh_id: t.id("new"), type_id: t.id(ty) };
        for ty in ["ptr_int", "ptr_word", "void", "fn"] {
            t.refuses(of(ty), "has no null");
        }
        t.apply(of("words"));
        t.assert_has("%new = OpConstantNull %words");
    }
}
