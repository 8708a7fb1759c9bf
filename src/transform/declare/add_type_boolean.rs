//! Declares the boolean type.

use super::unique;
use crate::transform::prelude::*;

impl Transformation for AddTypeBoolean {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        unique(cx, Instruction::untyped(Op::TypeBool, self.fresh_id))
    }

    fn apply(&self, declaration: Instruction, edit: &mut Edit<'_>) {
        edit.declare(declaration);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        p.apply(AddTypeBoolean { fresh_id: p.fresh() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn it_is_declared_once() {
        let mut t = Fixture::from_text(
            &crate::testing::shader("", "OpReturn")
                .lines()
                .filter(|line| !line.contains("%bool"))
                .collect::<Vec<_>>()
                .join("\n"),
        );
        t.apply(AddTypeBoolean { fresh_id: t.id("new") });
        t.assert_has("%new = OpTypeBool");
        t.refuses(AddTypeBoolean { fresh_id: t.id("again") }, "%new declares that type already");
    }
}
