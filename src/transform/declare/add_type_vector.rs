//! Declares a vector type.

use super::unique;
use crate::transform::prelude::*;

impl Transformation for AddTypeVector {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        let component = cx.ty(self.component_type_id)?;
        require(component.is_scalar(), "a component must be a scalar")?;
        require((2..=4).contains(&self.component_count), "a vector has 2 to 4 components")?;
        unique(
            cx,
            Instruction::untyped(Op::TypeVector, self.fresh_id)
                .ids([component])
                .literals([self.component_count]),
        )
    }

    fn apply(&self, declaration: Instruction, edit: &mut Edit<'_>) {
        edit.declare(declaration);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let component = p.any_scalar_type()?;
        p.vector_type(component, p.between(2, 4)).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn it_has_2_to_4_scalars_and_is_declared_once() {
        let mut t = Fixture::new("", "OpReturn");
        let vector = |of, component_count| AddTypeVector {
            fresh_id: t.id("new"),
            component_type_id: t.id(of),
            component_count,
        };
        t.refuses(vector("int", 2), "%ivec2 declares that type already");
        t.refuses(vector("int", 5), "2 to 4");
        t.refuses(vector("ivec2", 2), "must be a scalar");
        t.apply(vector("bool", 3));
        t.assert_has("%new = OpTypeVector %bool 3");
    }
}
