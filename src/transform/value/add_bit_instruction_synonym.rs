//! Recomputes an and, or, xor or not bit by bit, and records the synonym.

use crate::transform::expansion::Recomputation;
use crate::transform::prelude::*;

/// Vulkan has bit fields of this width only.
const WIDTH: u32 = 32;

impl Transformation for AddBitInstructionSynonym {
    const ROLE: Role = Role::new(Family::Value, 1);
    type Site = Recomputation;

    fn fresh_ids(&self) -> Vec<u32> {
        self.fresh_ids.clone()
    }

    fn check(&self, cx: Context<'_>) -> Result<Recomputation, Refusal> {
        let inst = bitwise(cx, self.instruction_result_id)?;
        let code = expand(cx, inst, &self.fresh_ids)?.finish()?;
        Ok(Recomputation { original: inst.def.handle(), code })
    }

    fn apply(&self, site: Recomputation, edit: &mut Edit<'_>) {
        let (new, old) = site.insert(edit);
        edit.record_synonym(new, old);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        use crate::format::proto::transformation_add_synonym::SynonymType::*;
        let cx = p.cx();
        let existing = p.find_by_opcode(
            |op| op.between(Op::BitwiseOr, Op::Not),
            |inst| {
                let is_one_bit = inst.def_at(0).is_some_and(|def| def.op() == Op::BitFieldUExtract);
                let id = bitwise(cx, inst)?.id();
                require(!is_one_bit && cx.has_live_use(inst), "it is not worth the code")
                    .map(|()| id)
            },
        );
        let id = existing.or_else(|_| {
            let (value, _, point) = p.live_value(|ty| ty.is_int() && ty.width() == Some(WIDTH))?;
            p.synonym_of(value, p.one_of([BitwiseOr, BitwiseXor]), point)
        })?;
        (0..WIDTH).try_for_each(|offset| p.int32(offset, false).map(drop))?;
        let fresh_ids = expand(p.cx(), bitwise(p.cx(), id)?, &[])?.draw_ids(p);
        let synonym = fresh_ids.last().copied().unwrap_or(0);
        p.apply(AddBitInstructionSynonym { instruction_result_id: id.get(), fresh_ids })?;
        p.put_to_use(synonym)
    }
}

fn bitwise(cx: Context<'_>, id: impl Into<Id>) -> Result<Value<'_>, Refusal> {
    let (inst, _) = cx.local(id)?;
    let is_bitwise = matches!(inst.op(), Op::BitwiseOr | Op::BitwiseXor | Op::BitwiseAnd | Op::Not);
    require(is_bitwise, "the instruction is no and, or, xor or not")?;
    let value = cx.value(inst)?;
    value.such_that(value.ty.is_int() && value.ty.width() == Some(WIDTH), "is no 32-bit scalar")?;
    inst.operand_ids().try_for_each(|id| cx.value(id)?.of_type(value.ty).map(drop))?;
    cx.keeps_no_decoration(inst)?;
    cx.may_recompute(inst)?;
    Ok(value)
}

fn expand<'a>(cx: Context<'_>, value: Value<'_>, ids: &'a [u32]) -> Result<Expansion<'a>, Refusal> {
    let offsets = (0..WIDTH).map(|offset| cx.int32(offset, false).map(Id::from));
    let offsets = offsets.collect::<Result<Vec<_>, _>>()?;
    let (one, ty, mut code) = (offsets[1], value.ty, Expansion::new(ids));
    let mut bits = Vec::new();
    for &offset in &offsets {
        let operands = value.def.operand_ids();
        let fields: Vec<_> =
            operands.map(|id| code.emit(Op::BitFieldUExtract, ty, &[id, offset, one])).collect();
        bits.push(code.emit(value.def.op(), ty, &fields));
    }
    let mut word = bits[0];
    for (&bit, &offset) in bits.iter().zip(&offsets).skip(1) {
        word = code.emit(Op::BitFieldInsert, ty, &[word, bit, offset, one]);
    }
    Ok(code)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture(offsets: u32) -> Fixture {
        let offsets = (2..offsets).filter(|&n| n != 8);
        let globals: String =
            offsets.map(|n| format!("%uint_{n} = OpConstant %uint {n}\n")).collect();
        let body = "
            %not = OpNot %int %int_3
            %mixed = OpBitwiseOr %int %int_1 %uint_1
            %v = OpCompositeConstruct %ivec2 %int_1 %int_2
            %wide = OpNot %ivec2 %v
            OpReturn";
        Fixture::new(&globals, body)
    }

    fn expand(t: &Fixture, name: &str, count: u32) -> AddBitInstructionSynonym {
        let fresh_ids = (0..count).map(|n| t.id(&format!("n{n}"))).collect();
        AddBitInstructionSynonym { instruction_result_id: t.id(name), fresh_ids }
    }

    #[test]
    fn each_bit_is_computed_and_put_in_place() {
        let mut t = fixture(32);
        t.apply(expand(&t, "not", 95));
        t.assert_has("%n0 = OpBitFieldUExtract %int %int_3 %uint_0 %uint_1\n%n1 = OpNot %int %n0");
        t.assert_has(
            "%n94 = OpBitFieldInsert %int %n93 %n63 %uint_31 %uint_1\n%not = OpNot %int %int_3",
        );
        assert!(t.are_synonyms("n94", "not"));
    }

    #[test]
    fn refusals() {
        let t = fixture(31);
        t.refuses(expand(&t, "not", 95), "constant that it needs is missing");
        let mut t = fixture(32).knowing("irrelevant int_3");
        t.refuses(expand(&t, "v", 95), "no and, or, xor or not");
        t.refuses(expand(&t, "wide", 95), "no 32-bit scalar");
        t.refuses(expand(&t, "mixed", 127), "wrong type");
        t.apply_leniently(expand(&t, "not", 95), "could come to differ");
        let t = fixture(32);
        t.refuses(expand(&t, "not", 94), "number of fresh ids");
    }
}
