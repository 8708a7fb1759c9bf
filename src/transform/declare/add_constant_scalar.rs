//! Declares an integer or float constant, optionally as irrelevant.

use super::declare_constant;
use crate::transform::prelude::*;

impl Transformation for AddConstantScalar {
    const ROLE: Role = Role::new(Family::Declare, 1);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        let ty = cx.plain_type(self.type_id)?;
        require(ty.is_int() || ty.is_float(), "the type is no integer or float")?;
        let value = Scalar::from_words(ty, self.word.iter().copied());
        require(value.words()[..] == self.word, "the words do not fit the type")?;
        Ok(value.declaration(self.fresh_id))
    }

    fn apply(&self, constant: Instruction, edit: &mut Edit<'_>) {
        declare_constant(edit, constant, self.is_irrelevant);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let ty = if p.chance(30) { p.float_type(32)? } else { p.int_type(32, p.chance(50))? };
        let word = p.any_scalar(p.cx().ty(ty)?).words().to_vec();
        p.apply(AddConstantScalar {
            fresh_id: p.fresh(),
            type_id: ty.get(),
            word,
            is_irrelevant: p.chance(50),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn the_words_must_be_those_of_the_type() {
        let globals = "OpCapability Int16\nOpCapability Int64\n%short = OpTypeInt 16 1\n%long = OpTypeInt 64 0";
        let mut t = Fixture::new(globals, "OpReturn");
        let of = |ty, word: &[u32]| AddConstantScalar {
            fresh_id: t.id("new"),
            type_id: t.id(ty),
            word: word.to_vec(),
            is_irrelevant: false,
        };
        t.refuses(of("long", &[1]), "do not fit");
        t.refuses(of("short", &[0xffff]), "do not fit");
        t.refuses(of("bool", &[1]), "no integer or float");
        t.apply(of("long", &[1, 1]));
        t.assert_has("%new = OpConstant %long 4294967297");
    }
}
