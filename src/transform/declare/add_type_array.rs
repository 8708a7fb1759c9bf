//! Declares an array type, sized by a positive constant.

use super::member_type;
use crate::transform::prelude::*;

impl Transformation for AddTypeArray {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        let element = member_type(cx, self.element_type_id)?;
        let size = cx.value(self.size_id)?;
        let is_positive = size
            .def
            .constant()
            .is_some_and(|n| size.ty.is_int() && (1..=i32::MAX.into()).contains(&n.signed()));
        size.such_that(is_positive, "is no positive integer constant")?;
        Ok(Instruction::untyped(Op::TypeArray, self.fresh_id).ids([element.id(), size.id()]))
    }

    fn apply(&self, declaration: Instruction, edit: &mut Edit<'_>) {
        edit.declare(declaration);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let element = p.any_data_type()?;
        p.array_type(element, p.between(1, 5)).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn it_needs_a_member_type_and_a_positive_size() {
        let mut t = Fixture::new("%minus = OpConstant %int -1", "OpReturn");
        let array = |of, size| AddTypeArray {
            fresh_id: t.id("new"),
            element_type_id: t.id(of),
            size_id: t.id(size),
        };
        for size in ["int_0", "minus", "float_1", "true"] {
            t.refuses(array("int", size), "no positive integer constant");
        }
        t.refuses(array("Data", "int_2"), "cannot be a member");
        t.apply(array("ivec2", "int_3"));
        t.assert_has("%new = OpTypeArray %ivec2 %int_3");
    }
}
