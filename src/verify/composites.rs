//! Building composites and taking them apart.

use super::{Rule, arithmetic::MISMATCH, invalid::Validity, operation::Operation, shape::Shape};
use spirv::{Capability, Op::*};

pub(super) fn check(o: &Operation<'_, '_>) -> Validity {
    let (result, first) = (o.result, o.ty(0));
    let is_index = |slot| o.ty(slot).op == TypeInt;
    let fits = match o.op {
        VectorExtractDynamic => first.is_vector() && result.id == first.scalar && is_index(1),
        VectorInsertDynamic => {
            first.is_vector() && result == first && o.ty(1).id == first.scalar && is_index(2)
        }
        VectorShuffle => shuffles(o),
        CompositeConstruct if result.is_vector() => fills_lanes(o),
        CompositeConstruct => lists_parts(o),
        CompositeExtract => path_leads(o, 0, result),
        CompositeInsert => result == o.ty(1) && path_leads(o, 1, first),
        CopyObject => result == first,
        CopyLogical => result != first && o.cx.match_logically(result, first),
        Transpose => {
            let (from, to) = (o.cx.shape(first.inner), o.cx.shape(result.inner));
            (first.op, result.op, from.scalar) == (TypeMatrix, TypeMatrix, to.scalar)
                && (first.count, from.count) == (to.count, result.count)
        }
        _ => return Ok(()),
    };
    o.check(Rule::Composite).require(fits, MISMATCH)
}

/// Whether there is one operand for each part of the result, with that part's type.
pub(super) fn lists_parts(o: &Operation<'_, '_>) -> bool {
    let result = o.result;
    let has_count = match result.op {
        TypeVector | TypeMatrix | TypeStruct | TypeArray => {
            result.count.is_none_or(|count| count as usize == o.len())
        }
        _ => false,
    };
    let fits = |(ty, index): (&Shape, u32)| ty.foreign || o.cx.part(result, index) == Some(ty);
    has_count && o.types_from(0).zip(0..).all(fits)
}

fn fills_lanes(o: &Operation<'_, '_>) -> bool {
    (o.len() > 1 || o.cx.allows(Capability::LongVectorEXT))
        && o.types_from(0).all(|ty| ty.scalar == o.result.scalar)
        && o.types_from(0).map(|ty| u64::from(ty.lanes)).sum::<u64>() == u64::from(o.result.lanes)
}

fn shuffles(o: &Operation<'_, '_>) -> bool {
    const UNDEFINED: u32 = u32::MAX;
    let (result, a, b) = (o.result, o.ty(0), o.ty(1));
    let picks = |lane: u32| lane == UNDEFINED || lane < a.lanes.saturating_add(b.lanes);
    [result, a, b].iter().all(|ty| ty.is_vector() && ty.scalar == result.scalar)
        && o.len() == result.lanes as usize + 2
        && (2..o.len()).all(|slot| picks(o.word(slot)))
}

/// Whether the literals after the composite in a slot lead to a part of the wanted type.
fn path_leads(o: &Operation<'_, '_>, composite: usize, wanted: &Shape) -> bool {
    let mut ty = o.ty(composite);
    for slot in composite + 1..o.len() {
        match o.cx.part(ty, o.word(slot)) {
            Some(part) => ty = part,
            None => return ty.foreign,
        }
    }
    o.len() > composite + 1 && ty == wanted
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = {
    use Rule::Composite;
    const V: &str = "%v = OpUndef %ivec2";
    const ALIKE: &str = "; spv1.4 | %a = OpTypeArray %int %uint_8 | %b = OpTypeArray %uint %uint_8 | %w = OpUndef %words";
    &[
    (Some(Composite), V, "%x = OpCompositeExtract %int %v 2"),
    (Some(Composite), V, "%x = OpCompositeExtract %ivec2 %v"),
    (Some(Composite), V, "%x = OpCompositeInsert %ivec2 %uint_1 %v 0"),
    (Some(Composite), V, "%x = OpCompositeConstruct %ivec2 %v"),
    (Some(Composite), V, "%x = OpCompositeConstruct %ivec2 %v %int_1"),
    (Some(Composite), "", "%x = OpCompositeConstruct %words %int_1"),
    (Some(Composite), V, "%x = OpVectorShuffle %ivec2 %v %v 0 4"),
    (None, V, "%x = OpVectorShuffle %ivec2 %v %v 3 0xffffffff"),
    (Some(Composite), V, "%x = OpVectorExtractDynamic %int %v %float_1"),
    (Some(Composite), "", "%x = OpCopyObject %uint %int_1"),
    (None, ALIKE, "%x = OpCopyLogical %a %w"),
    (Some(Composite), ALIKE, "%x = OpCopyLogical %b %w"),
    (Some(Composite), ALIKE, "%x = OpCopyLogical %words %w"),
]};
