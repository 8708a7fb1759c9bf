//! Declares a float type. Widths other than 32 need their capability.

use super::unique;
use crate::transform::prelude::*;

impl Transformation for AddTypeFloat {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        let capability = match self.width {
            16 => Capability::Float16,
            32 => Capability::Shader,
            64 => Capability::Float64,
            _ => return Err(Refusal::new("no float has that width")),
        };
        require(cx.has_capability(capability), "the module lacks the capability for that width")?;
        unique(cx, Instruction::untyped(Op::TypeFloat, self.fresh_id).literals([self.width]))
    }

    fn apply(&self, declaration: Instruction, edit: &mut Edit<'_>) {
        edit.declare(declaration);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let missing = p.find([16, 32, 64].into_iter(), |width| {
            AddTypeFloat { fresh_id: 0, width }.check(p.cx()).map(|_| width)
        })?;
        p.apply(AddTypeFloat { fresh_id: p.fresh(), width: missing })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn a_width_needs_its_capability_and_is_declared_once() {
        let mut t = Fixture::new("OpCapability Float16", "OpReturn");
        let fresh_id = t.id("new");
        t.refuses(AddTypeFloat { fresh_id, width: 32 }, "%float declares that type already");
        t.refuses(AddTypeFloat { fresh_id, width: 64 }, "lacks the capability");
        t.refuses(AddTypeFloat { fresh_id, width: 8 }, "no float has that width");
        t.apply(AddTypeFloat { fresh_id, width: 16 });
        t.assert_has("%new = OpTypeFloat 16");
    }
}
