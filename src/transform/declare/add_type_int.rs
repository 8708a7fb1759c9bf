//! Declares an integer type. Widths other than 32 need their capability.

use super::unique;
use crate::transform::prelude::*;

impl Transformation for AddTypeInt {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        let capability = match self.width {
            8 => Capability::Int8,
            16 => Capability::Int16,
            32 => Capability::Shader,
            64 => Capability::Int64,
            _ => return Err(Refusal::new("no integer has that width")),
        };
        require(cx.has_capability(capability), "the module lacks the capability for that width")?;
        unique(
            cx,
            Instruction::untyped(Op::TypeInt, self.fresh_id)
                .literals([self.width, self.is_signed.into()]),
        )
    }

    fn apply(&self, declaration: Instruction, edit: &mut Edit<'_>) {
        edit.declare(declaration);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let shapes = [8, 16, 32, 64].map(|width| {
            [false, true].map(|is_signed| AddTypeInt { fresh_id: 0, width, is_signed })
        });
        let missing =
            p.find(shapes.as_flattened().iter(), |&shape| shape.check(p.cx()).map(|_| shape))?;
        p.apply(AddTypeInt { fresh_id: p.fresh(), ..missing })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn a_width_needs_its_capability_and_is_declared_once() {
        let mut t = Fixture::new("OpCapability Int64", "OpReturn");
        let fresh_id = t.id("new");
        let int = |width| AddTypeInt { fresh_id, width, is_signed: true };
        t.refuses(int(32), "%int declares that type already");
        t.refuses(int(16), "lacks the capability");
        t.refuses(int(7), "no integer has that width");
        t.apply(int(64));
        t.assert_has("%new = OpTypeInt 64 1");
    }
}
