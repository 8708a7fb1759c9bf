//! Declares a composite of constants, optionally as irrelevant.

use super::declare_constant;
use crate::transform::prelude::*;

impl Transformation for AddConstantComposite {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        let ty = cx.plain_type(self.type_id)?;
        require(
            ty.part_count() == Some(self.constituent_id.len() as u32),
            "the type has another number of parts",
        )?;
        require(
            self.constituent_id.len() <= 65_000,
            "it has more parts than an instruction can hold",
        )?;
        for (&part, part_type) in self.constituent_id.iter().zip(ty.parts()) {
            cx.value(part)?.fixed_constant()?.of_type(part_type)?;
        }
        Ok(Instruction::value(Op::ConstantComposite, ty, self.fresh_id).ids(&self.constituent_id))
    }

    fn apply(&self, constant: Instruction, edit: &mut Edit<'_>) {
        declare_constant(edit, constant, self.is_irrelevant);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let mut ty = p.any_data_type()?;
        if p.cx().ty(ty)?.is_scalar() {
            ty = p.vector_type(ty, p.between(2, 4))?;
        }
        p.any_constant(ty, p.one_of([Relevance::Relevant, Relevance::Irrelevant])).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn the_parts_must_be_fixed_constants_of_the_right_types() {
        let mut t = Fixture::new("%spec = OpSpecConstant %int 1", "OpReturn");
        let of = |ty, parts| AddConstantComposite {
            fresh_id: t.id("new"),
            type_id: t.id(ty),
            constituent_id: t.ids(parts),
            is_irrelevant: true,
        };
        t.refuses(of("ivec2", "int_1"), "another number of parts");
        t.refuses(of("ivec2", "int_1 uint_1"), "%uint_1 has the wrong type");
        t.refuses(of("ivec2", "int_1 spec"), "%spec is no constant with a fixed value");
        t.refuses(of("Data", "int_1"), "no plain data type");
        t.apply(of("ivec2", "int_1 int_3"));
        t.assert_has("%new = OpConstantComposite %ivec2 %int_1 %int_3");
        assert!(t.is_irrelevant("new"));
    }
}
