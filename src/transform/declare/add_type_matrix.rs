//! Declares a matrix type.

use super::unique;
use crate::transform::prelude::*;

impl Transformation for AddTypeMatrix {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        let column = cx.ty(self.column_type_id)?;
        require(
            column.is_vector() && column.scalar().is_float(),
            "a column must be a vector of floats",
        )?;
        require((2..=4).contains(&self.column_count), "a matrix has 2 to 4 columns")?;
        unique(
            cx,
            Instruction::untyped(Op::TypeMatrix, self.fresh_id)
                .ids([column])
                .literals([self.column_count]),
        )
    }

    fn apply(&self, declaration: Instruction, edit: &mut Edit<'_>) {
        edit.declare(declaration);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let float = p.float_type(32)?;
        let column = p.vector_type(float, p.between(2, 4))?;
        p.matrix_type(column, p.between(2, 4)).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn it_has_2_to_4_float_columns_and_is_declared_once() {
        let mut t = Fixture::new("%mat2 = OpTypeMatrix %vec2 2", "OpReturn");
        let matrix = |of, column_count| AddTypeMatrix {
            fresh_id: t.id("new"),
            column_type_id: t.id(of),
            column_count,
        };
        t.refuses(matrix("vec2", 2), "%mat2 declares that type already");
        t.refuses(matrix("vec2", 1), "2 to 4");
        t.refuses(matrix("ivec2", 2), "vector of floats");
        t.apply(matrix("vec2", 3));
        t.assert_has("%new = OpTypeMatrix %vec2 3");
    }
}
