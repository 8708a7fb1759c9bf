//! Declares a function type.

use super::unique;
use crate::transform::prelude::*;

impl Transformation for AddTypeFunction {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        require(self.argument_type_id.len() <= 255, "it has more parameters than SPIR-V allows")?;
        require(
            cx.ty(self.return_type_id)?.kind() != TypeKind::Function,
            "a function cannot return a function",
        )?;
        for &parameter in &self.argument_type_id {
            require(
                !matches!(cx.ty(parameter)?.kind(), TypeKind::Void | TypeKind::Function),
                "a parameter cannot be void or a function",
            )?;
        }
        unique(
            cx,
            Instruction::untyped(Op::TypeFunction, self.fresh_id)
                .ids([self.return_type_id])
                .ids(&self.argument_type_id),
        )
    }

    fn apply(&self, declaration: Instruction, edit: &mut Edit<'_>) {
        edit.declare(declaration);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let types =
            (0..p.between(1, 4)).map(|_| p.any_data_type()).collect::<Result<Vec<_>, _>>()?;
        p.function_type(types[0], &types[1..]).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn it_takes_values_and_is_declared_once() {
        let mut t = Fixture::new("", "OpReturn");
        let of = |returns, takes| AddTypeFunction {
            fresh_id: t.id("new"),
            return_type_id: t.id(returns),
            argument_type_id: t.ids(takes),
        };
        t.refuses(of("void", ""), "%fn declares that type already");
        t.refuses(of("fn", ""), "cannot return a function");
        t.refuses(of("int", "void"), "cannot be void");
        t.apply(of("int", "ptr_int bool"));
        t.assert_has("%new = OpTypeFunction %int %ptr_int %bool");
    }
}
