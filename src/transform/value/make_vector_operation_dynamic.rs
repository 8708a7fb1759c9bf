//! Turns the literal index of an extract from a vector, or of an insert into one, into an id.

use crate::transform::prelude::*;

impl Transformation for MakeVectorOperationDynamic {
    const ROLE: Role = Role::new(Family::Value, 5);
    type Site = (InstRef, Instruction);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let (inst, _) = cx.local(self.instruction_result_id)?;
        let lane = literal_lane(inst)?;
        let index = cx.value(self.constant_index_id)?.plain()?.available_at(inst)?;
        index.such_that(index.ty.is_int(), "is no integer")?;
        cx.strictly(
            || index.def.constant_u32() == Some(lane) && cx.may_have_synonym(index),
            "the index is no relevant constant equal to the literal",
        )?;
        let dynamic = |op| Instruction::value(op, inst.type_id(), inst);
        let dynamic = match inst.op() {
            Op::CompositeExtract => dynamic(Op::VectorExtractDynamic).ids([inst.id_at(0)]),
            _ => dynamic(Op::VectorInsertDynamic).ids([inst.id_at(1), inst.id_at(0)]),
        };
        Ok((inst.handle(), dynamic.ids([index])))
    }

    fn apply(&self, (inst, dynamic): Self::Site, edit: &mut Edit<'_>) {
        edit.replace(inst, dynamic);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let takes_part = |op: Opcode| op.between(Op::CompositeExtract, Op::CompositeInsert);
        let find = |p: &Proposer<'_>| {
            p.find_by_opcode(takes_part, |inst| Ok((inst.id(), literal_lane(inst)?)))
        };
        let (id, lane) = p.find_or_make(find, |p| {
            let (value, ty, point) = p.live_value(|ty| ty.is_scalar())?;
            let (vector, lane) = p.any_lane(ty)?;
            let background = p.filler(vector, point)?;
            let vector = p.insert_part(value, (background, vec![lane]), point)?;
            p.put_to_use(vector)
        })?;
        let index = p.int32(lane, p.chance(50))?;
        p.apply(Self { instruction_result_id: id.get(), constant_index_id: index.get() })?;
        // A compiler folds a constant index away at once.
        let inst = p.cx().def(id)?;
        p.hide_constant(inst.operand(inst.operands.len() - 1).handle(), 0)
    }
}

fn literal_lane(inst: Inst<'_>) -> Result<u32, Refusal> {
    let vector = match inst.op() {
        Op::CompositeExtract => 0,
        Op::CompositeInsert => 1,
        _ => return Err(Refusal::of(inst, "is no extract or insert")),
    };
    let is_vector = inst.type_at(vector).is_some_and(|ty| ty.is_vector() && ty.is_plain());
    require(is_vector, "the composite is no vector").map(|()| inst.word(vector + 1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let body = "
            %v = OpCompositeInsert %ivec2 %int_3 %zeros 1
            %x = OpCompositeExtract %int %v 0
            %word = OpCompositeExtract %int %table 0
            OpReturn";
        Fixture::new("%zeros = OpConstantNull %ivec2\n%table = OpConstantNull %words", body)
    }

    fn make(t: &Fixture, name: &str, index: &str) -> MakeVectorOperationDynamic {
        MakeVectorOperationDynamic {
            instruction_result_id: t.id(name),
            constant_index_id: t.id(index),
        }
    }

    #[test]
    fn an_insert_also_swaps_its_operands() {
        let mut t = fixture();
        t.apply(make(&t, "v", "uint_1"));
        t.apply(make(&t, "x", "int_0"));
        t.assert_has(
            "%v = OpVectorInsertDynamic %ivec2 %zeros %int_3 %uint_1
             %x = OpVectorExtractDynamic %int %v %int_0",
        );
    }

    #[test]
    fn refusals() {
        let mut t = fixture().knowing("irrelevant uint_0");
        t.refuses(make(&t, "word", "int_0"), "no vector");
        t.refuses(make(&t, "x", "float_0"), "no integer");
        t.refuses(make(&t, "v", "x"), "not available");
        t.apply_leniently(make(&t, "v", "int_0"), "equal to the literal");
        t.apply_leniently(make(&t, "x", "uint_0"), "no relevant constant");
        t.refuses(make(&t, "x", "int_0"), "no extract or insert");
    }
}
