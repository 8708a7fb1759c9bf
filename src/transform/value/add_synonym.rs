//! Computes an available value again by an identity, such as x * 1, and records the synonym.

use crate::{format::proto::transformation_add_synonym::SynonymType, transform::prelude::*};

impl Transformation for AddSynonym {
    const ROLE: Role = Role::new(Family::Value, 8);
    type Site = (InstRef, Instruction);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.synonym_fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let point = cx.point(self.insert_before)?;
        require(!cx.facts.is_in_dead_block(point), "a value in a dead block has no synonyms")?;
        let value = source(cx.value(self.result_id)?)?.available_at(point)?;
        let kind =
            SynonymType::try_from(self.synonym_type).ok().or_refuse("the identity is unknown")?;
        let (op, neutral) = identity(cx, kind, value.ty)?;
        let neutral =
            neutral.map(|number| cx.number(value.ty, number, Relevance::Relevant)).transpose()?;
        Ok((
            point.handle(),
            Instruction::value(op, value.ty, self.synonym_fresh_id).ids([value]).ids(neutral),
        ))
    }

    fn apply(&self, (point, synonym): Self::Site, edit: &mut Edit<'_>) {
        edit.insert_before(point, synonym);
        edit.inherit_irrelevant_pointee(self.synonym_fresh_id, self.result_id);
        edit.record_synonym(Datum::whole(self.result_id), Datum::whole(self.synonym_fresh_id));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        use SynonymType::*;
        let kinds =
            [AddZero, SubZero, MulOne, CopyObject, LogicalOr, LogicalAnd, BitwiseOr, BitwiseXor];
        let (value, point, kind) = p.find_live_operand(|value, point| {
            let kind =
                p.find(kinds.into_iter(), |kind| identity(p.cx(), kind, value.ty).map(|_| kind))?;
            Ok((source(value)?.id(), point.handle(), kind))
        })?;
        let synonym = p.synonym_of(value, kind, point)?;
        p.put_to_use(synonym)
    }
}

fn source(value: Value<'_>) -> Result<Value<'_>, Refusal> {
    value
        .fit_for_synonym()?
        .such_that(!matches!(value.def.op(), Op::Undef | Op::ConstantNull), "is undefined or null")
}

/// The opcode of an identity on a type, and its neutral operand if it takes one.
fn identity(
    cx: Context<'_>,
    kind: SynonymType,
    ty: Type<'_>,
) -> Result<(Op, Option<i32>), Refusal> {
    use {SynonymType::*, TypeKind::*};
    Ok(match (kind, ty.scalar().kind()) {
        (CopyObject, _) => (Op::CopyObject, None),
        (AddZero, Int { .. }) => (Op::IAdd, Some(0)),
        (SubZero, Int { .. }) => (Op::ISub, Some(0)),
        (MulOne, Int { .. }) => (Op::IMul, Some(1)),
        (BitwiseOr, Int { .. }) => (Op::BitwiseOr, Some(0)),
        (BitwiseXor, Int { .. }) => (Op::BitwiseXor, Some(0)),
        (AddZero, Float { .. }) if cx.is_strict() => {
            return Err(Refusal::new("adding zero changes -0.0"));
        }
        (AddZero, Float { .. }) => (Op::FAdd, Some(0)),
        (SubZero, Float { .. }) => (Op::FSub, Some(0)),
        (MulOne, Float { .. }) => (Op::FMul, Some(1)),
        (LogicalOr, Bool) => (Op::LogicalOr, Some(0)),
        (LogicalAnd, Bool) => (Op::LogicalAnd, Some(1)),
        _ => return Err(Refusal::new("the identity does not fit the type")),
    })
}

impl Proposer<'_> {
    /// Computes a value again just before `point`, and returns the synonym.
    pub(in crate::transform) fn synonym_of(
        &mut self,
        value: Id,
        kind: SynonymType,
        point: InstRef,
    ) -> Result<Id, Refusal> {
        let cx = self.cx();
        let (ty, insert_before) = (cx.value(value)?.ty, cx.module.inst(point).describe());
        if let (_, Some(neutral)) = identity(cx, kind, ty)? {
            self.number(ty.id(), neutral, Relevance::Relevant)?;
        }
        self.define(|synonym_fresh_id| AddSynonym {
            result_id: value.get(),
            synonym_type: kind.into(),
            synonym_fresh_id,
            insert_before,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{SynonymType::*, *};
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let globals = "
            OpDecorate %rough RelaxedPrecision
            %ones = OpConstantComposite %ivec2 %int_1 %int_1
            %undef = OpUndef %int";
        let body = "
            %p = OpVariable %ptr_int Function
            %v = OpCompositeConstruct %ivec2 %int_2 %int_3
            %rough = OpFMul %float %float_1 %float_1
            OpReturn";
        Fixture::new(globals, body)
    }

    fn add(t: &Fixture, of: &str, kind: SynonymType) -> AddSynonym {
        let insert_before = t.after("entry", Op::Return);
        AddSynonym {
            result_id: t.id(of),
            synonym_type: kind.into(),
            synonym_fresh_id: t.id("new"),
            insert_before,
        }
    }

    #[test]
    fn a_vector_times_one_is_a_synonym_down_to_its_lanes() {
        let mut t = fixture();
        t.apply(add(&t, "v", MulOne));
        t.assert_has("%new = OpIMul %ivec2 %v %ones\nOpReturn");
        assert!(t.are_synonyms("new", "v") && t.are_synonyms("new.1", "v.1"));
    }

    #[test]
    fn a_copied_pointer_keeps_its_irrelevant_pointee() {
        let mut t = fixture().knowing("pointee p");
        t.apply(add(&t, "p", CopyObject));
        assert!(t.facts().has_irrelevant_pointee(t.id("new")));
    }

    #[test]
    fn adding_a_float_zero_is_lenient_only() {
        let mut t = fixture();
        t.apply_leniently(add(&t, "float_1", AddZero), "-0.0");
        t.assert_has("%new = OpFAdd %float %float_1 %float_0");
    }

    #[test]
    fn refusals() {
        let t = fixture().knowing("irrelevant int_3");
        t.refuses(add(&t, "int_3", AddZero), "is irrelevant");
        t.refuses(add(&t, "rough", CopyObject), "has a decoration");
        t.refuses(add(&t, "undef", CopyObject), "undefined or null");
        t.refuses(add(&t, "main", CopyObject), "is no value");
        t.refuses(add(&t, "true", BitwiseOr), "does not fit the type");
        t.refuses(add(&t, "v", AddZero), "constant that it needs is missing");
        t.refuses(AddSynonym { synonym_type: 99, ..add(&t, "v", MulOne) }, "identity is unknown");
        t.refuses(AddSynonym { insert_before: t.at("v"), ..add(&t, "v", MulOne) }, "not available");
        let t = t.knowing("dead entry");
        t.refuses(add(&t, "int_1", AddZero), "dead block");
    }
}
