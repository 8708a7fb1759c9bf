//! Recomputes a scalar add, subtract or multiply in one lane of a vector operation, and records
//! that lane as a synonym.

use crate::transform::prelude::*;

impl Transformation for WrapVectorSynonym {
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
        let cx = p.cx();
        let (inst, id, ty, operands) = p.find_inst(|inst| {
            let scalar = arithmetic(cx, inst)?;
            require(cx.has_live_use(inst), "nothing depends on it")?;
            let operand =
                |slot| cx.value(inst.id_at(slot))?.fit_for_synonym().map(|v| (v.id(), v.ty.id()));
            Ok((inst.handle(), inst.id(), scalar.ty.id(), [operand(0)?, operand(1)?]))
        })?;
        let lanes = p.between(2, 4);
        let scalar_position = p.between(0, lanes - 1);
        p.vector_type(ty, lanes)?;
        let [a, b] = operands.map(|(operand, ty)| {
            let vector = p.vector_type(ty, lanes)?;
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
