//! Records that two constants with the same bits are synonyms. They may differ in signedness, and
//! a null equals a zero. No code changes.

use crate::transform::prelude::*;
use rustc_hash::FxHashSet;

impl Transformation for RecordSynonymousConstants {
    const ROLE: Role = Role::new(Family::Value, 5);
    type Site = ();

    fn check(&self, cx: Context<'_>) -> Result<(), Refusal> {
        require(self.constant1_id != self.constant2_id, "the two constants are one")?;
        let (a, b) = (constant(cx, self.constant1_id)?, constant(cx, self.constant2_id)?);
        require(a.ty.equals_up_to_sign(b.ty), "the types differ")?;
        require(are_equal(a.def, Some(b.def)), "the values differ")
    }

    fn apply(&self, (): (), edit: &mut Edit<'_>) {
        edit.record_synonym(Datum::whole(self.constant1_id), Datum::whole(self.constant2_id));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (cx, wants_null) = (p.cx(), p.chance(40));
        let (id, zero_like) = p.find_operand(|operand, value, _| {
            constant(cx, value)?.such_that(cx.is_live(operand), "matters to nothing")?;
            let is_zero = are_equal(value.def, None);
            let any_sign =
                value.ty.scalar().is_int() && operand.user.op().ignores_signedness(operand.slot);
            require(is_zero || any_sign, "it has no twin that fits")?;
            Ok((value.id(), is_zero && (wants_null || !any_sign)))
        })?;
        let twin = if zero_like { other_zero(p, id)? } else { other_sign(p, id)? };
        if !p.cx().facts.are_synonyms(&Datum::whole(id), &Datum::whole(twin)) {
            p.apply(RecordSynonymousConstants {
                constant1_id: id.get(),
                constant2_id: twin.get(),
            })?;
        }
        (0..p.between(1, 3)).try_for_each(|_| p.put_to_use(twin))
    }
}

fn constant(cx: Context<'_>, id: impl Into<Id>) -> Result<Value<'_>, Refusal> {
    let value = cx.value(id)?.fixed_constant()?.relevant()?;
    cx.strictly(
        || value.ty.is_plain() && cx.decorations(value).is_empty(),
        "a constant is decorated, or no plain data",
    )?;
    Ok(value)
}

/// Compares a constant with another of its shape, or with zero.
fn are_equal<'m>(a: Inst<'m>, b: Option<Inst<'m>>) -> bool {
    let unless_null = |part: Option<Inst<'m>>| part.filter(|part| part.op() != Op::ConstantNull);
    // Constants share their parts, so a walk without `seen` can take exponential time.
    let (mut pending, mut seen) = (vec![[Some(a), b]], FxHashSet::default());
    while let Some(pair) = pending.pop() {
        let pair = pair.map(unless_null);
        let Some(one) = pair[0].or(pair[1]) else { continue };
        if !pair.iter().flatten().all(|side| side.op().is_fixed_constant()) {
            return false;
        }
        if one.op() != Op::ConstantComposite {
            // Words, not bits: spirv-fuzz tells a narrow negative number from its unsigned twin.
            let words = |value: Scalar<'_>| (value.words()[0], value.bits());
            let [a, b] = pair.map(|side| side.and_then(Inst::constant).map_or((0, 0), words));
            if a != b {
                return false;
            }
        } else if seen.insert(pair.map(|side| side.map(Inst::handle))) {
            pending.extend((0..one.operands.len()).map(|n| pair.map(|side| side?.def_at(n))));
        }
    }
    true
}

/// A null for a zero, and a zero for a null.
fn other_zero(p: &mut Proposer<'_>, zero: Id) -> Result<Id, Refusal> {
    let zero = p.cx().def(zero)?;
    match (zero.op(), zero.type_id()) {
        (Op::ConstantNull, ty) => p.number(ty, 0, Relevance::Relevant),
        (_, ty) => p.null(ty),
    }
}

/// An integer scalar or vector with the other signedness.
fn other_sign(p: &mut Proposer<'_>, id: Id) -> Result<Id, Refusal> {
    let value = p.cx().value(id)?;
    let lane = |n| if value.ty.is_vector() { value.def.def_at(n) } else { Some(value.def) };
    let bits = |n| lane(n as usize).and_then(Inst::constant).map_or(0, Scalar::bits);
    let lanes: Vec<_> = (0..value.ty.lanes()).map(bits).collect();
    let scalar = p.int_type(value.ty.width().unwrap_or(0), !value.ty.scalar().is_signed())?;
    let ty = p.vector_type(scalar, lanes.len() as u32)?;
    p.constant_with_lanes(ty, lanes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let globals = "
            %uvec2 = OpTypeVector %uint 2
            %null = OpConstantNull %int
            %nulls = OpConstantNull %uvec2
            %zeros = OpConstantComposite %ivec2 %int_0 %null
            %undef = OpUndef %int
            %holed = OpConstantComposite %ivec2 %int_0 %undef
            %spec = OpSpecConstant %int 1
            %float_null = OpConstantNull %float
            %minus_zero = OpConstant %float -0.0";
        Fixture::new(globals, "OpReturn")
    }

    fn record(t: &Fixture, a: &str, b: &str) -> RecordSynonymousConstants {
        RecordSynonymousConstants { constant1_id: t.id(a), constant2_id: t.id(b) }
    }

    #[test]
    fn signedness_and_null_do_not_count() {
        let mut t = fixture();
        for (a, b) in [("int_1", "uint_1"), ("nulls", "zeros"), ("float_0", "float_null")] {
            t.apply(record(&t, a, b));
            assert!(t.are_synonyms(a, b));
        }
    }

    #[test]
    fn refusals() {
        let t = fixture().knowing("irrelevant uint_0");
        t.refuses(record(&t, "int_1", "int_1"), "are one");
        t.refuses(record(&t, "int_1", "null"), "values differ");
        t.refuses(record(&t, "float_null", "minus_zero"), "values differ");
        t.refuses(record(&t, "nulls", "holed"), "values differ");
        t.refuses(record(&t, "int_0", "float_0"), "types differ");
        t.refuses(record(&t, "int_1", "spec"), "fixed value");
        t.refuses(record(&t, "int_0", "uint_0"), "is irrelevant");
    }
}
