//! Recomputes a scalar add, subtract or multiply in one lane of a vector operation, and records
//! that lane as a synonym.

use crate::transform::prelude::*;

impl Transformation for WrapVectorSynonym {
    const ROLE: Role = Role::new(Family::Value, 6);
    type Site = (InstRef, Instruction);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let scalar = arithmetic(cx, self.instruction_id)?;
        let vectors = [self.vector_operand1, self.vector_operand2];
        let lanes = cx.value(vectors[0])?.ty.lanes();
        let ty = cx.vector_type(scalar.ty, lanes).filter(|ty| ty.is_vector());
        let ty = ty.or_refuse("the vector type is missing")?;
        for (vector, operand) in vectors.into_iter().zip(scalar.def.operand_ids()) {
            let vector = cx.value(vector)?.available_at(scalar.def)?;
            vector.such_that(vector.ty.equals_up_to_sign(ty), "has the wrong type")?;
            let lane = Datum::at(vector, &[self.scalar_position]);
            let holds_operand = cx.facts.are_synonyms(&lane, &Datum::whole(operand));
            vector.such_that(holds_operand, "is not known to hold the operand in that lane")?;
        }
        let wide = Instruction::value(scalar.def.op(), ty, self.fresh_id).ids(vectors);
        Ok((scalar.def.handle(), wide))
    }

    fn apply(&self, (scalar, wide): Self::Site, edit: &mut Edit<'_>) {
        edit.insert_before(scalar, wide);
        let lane = Datum::at(self.fresh_id, &[self.scalar_position]);
        edit.record_synonym(lane, Datum::whole(self.instruction_id));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let existing = p.find_by_opcode(
            |op| op.between(Op::IAdd, Op::FMul),
            |inst| {
                let id = arithmetic(p.cx(), inst)?.id();
                require(p.cx().has_live_use(inst), "nothing depends on it")?;
                inst.operand_ids()
                    .try_for_each(|id| p.cx().value(id)?.fit_for_synonym().map(drop))?;
                Ok(id)
            },
        );
        let id = existing.or_else(|_| p.live_product(|ty| ty.is_int() || ty.is_float()))?;
        let scalar = p.cx().def(id)?;
        let (inst, ty, operands) =
            (scalar.handle(), scalar.type_id(), [0, 1].map(|n| scalar.id_at(n)));
        let lanes = p.between(2, 4);
        let scalar_position = p.between(0, lanes - 1);
        p.vector_type(ty, lanes)?;
        let [a, b] = operands.map(|operand| {
            let vector = p.vector_type(p.cx().value(operand)?.ty.id(), lanes)?;
            p.embed(operand, (vector, scalar_position), inst)
        });
        let (vector_operand1, vector_operand2) = (a?.get(), b?.get());
        let wide = p.define(|fresh_id| WrapVectorSynonym {
            instruction_id: id.get(),
            vector_operand1,
            vector_operand2,
            fresh_id,
            scalar_position,
        })?;
        p.put_to_use(wide)
    }
}

fn arithmetic(cx: Context<'_>, id: impl Into<Id>) -> Result<Value<'_>, Refusal> {
    let value = cx.value(cx.local(id)?.0)?;
    let fits = value.def.op().between(Op::IAdd, Op::FMul) && value.ty.is_scalar();
    value.such_that(fits, "is no scalar add, subtract or multiply")?.fit_for_synonym()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let body = "
            %a = OpCompositeConstruct %ivec2 %int_0 %int_3
            %b = OpCompositeConstruct %ivec2 %int_0 %int_2
            %floats = OpBitcast %vec2 %b
            %difference = OpISub %int %int_3 %int_2
            %quotient = OpSDiv %int %int_3 %int_2
            %late = OpCopyObject %ivec2 %b
            OpReturn";
        Fixture::new("", body)
            .knowing("synonym a.1 int_3; synonym b.1 int_2; synonym b late; synonym b floats")
    }

    fn wrap(t: &Fixture, scalar: &str, second: &str, scalar_position: u32) -> WrapVectorSynonym {
        WrapVectorSynonym {
            instruction_id: t.id(scalar),
            vector_operand1: t.id("a"),
            vector_operand2: t.id(second),
            fresh_id: t.id("wide"),
            scalar_position,
        }
    }

    #[test]
    fn one_lane_is_the_synonym() {
        let mut t = fixture();
        t.apply(wrap(&t, "difference", "b", 1));
        t.assert_has("%wide = OpISub %ivec2 %a %b\n%difference = OpISub %int %int_3 %int_2");
        assert!(t.are_synonyms("wide.1", "difference") && !t.are_synonyms("wide.0", "difference"));
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(wrap(&t, "quotient", "b", 1), "no scalar add");
        t.refuses(wrap(&t, "difference", "b", 0), "in that lane");
        t.refuses(wrap(&t, "difference", "b", 2), "in that lane");
        t.refuses(wrap(&t, "difference", "floats", 1), "wrong type");
        t.refuses(wrap(&t, "difference", "late", 1), "not available");
    }
}
