//! Declares a struct type. Structs that look alike are distinct, so it may repeat an existing one.

use super::member_type;
use crate::transform::prelude::*;

impl Transformation for AddTypeStruct {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        require(self.member_type_id.len() <= 16_383, "it has more members than SPIR-V allows")?;
        self.member_type_id.iter().try_for_each(|&member| member_type(cx, member).map(drop))?;
        Ok(Instruction::untyped(Op::TypeStruct, self.fresh_id).ids(&self.member_type_id))
    }

    fn apply(&self, declaration: Instruction, edit: &mut Edit<'_>) {
        edit.declare(declaration);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let members =
            (0..p.between(1, 4)).map(|_| p.any_data_type()).collect::<Result<Vec<_>, _>>()?;
        p.apply(AddTypeStruct { fresh_id: p.fresh(), member_type_id: words(members) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn only_data_can_be_a_member() {
        let mut t = Fixture::new("%endless = OpTypeRuntimeArray %int", "OpReturn");
        let of = |members| AddTypeStruct { fresh_id: t.id("new"), member_type_id: t.ids(members) };
        for member in ["Data", "void", "fn", "endless", "ptr_int"] {
            t.refuses(of(member), "cannot be a member");
        }
        t.refuses(of("int int_1"), "%int_1 is no type");
        t.apply(of("bool words vec2"));
        t.assert_has("%new = OpTypeStruct %bool %words %vec2");
    }
}
