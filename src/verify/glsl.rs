//! The GLSL.std.450 extended instructions.

use super::{Rule, arithmetic::MISMATCH, invalid::Validity, operation::Operation, shape::Shape};
use crate::ir::Inst;
use spirv::{Capability, GlslStd450Op as Glsl, Op, StorageClass};

/// The slot of the first argument.
const FIRST: usize = 2;

pub(super) fn check(o: &Operation<'_, '_>) -> Validity {
    if o.op != Op::ExtInst {
        return Ok(());
    }
    let check = o.check(Rule::ExtendedInstruction);
    let Some(op) = o.inst.glsl_op() else {
        let is_glsl = |set: Inst<'_>| set.string_at(0) == b"GLSL.std.450";
        let is_missing = !o.inst.is_non_semantic() && o.def(0).is_some_and(is_glsl);
        return check.forbid(is_missing, "GLSL.std.450 has no such instruction");
    };
    let (count, fits) = signature(o, op);
    check.require(o.len() == FIRST + count, format_args!("{op:?} takes {count} arguments"))?;
    check.require(fits, format_args!("{MISMATCH} {op:?}"))
}

/// How many arguments an instruction takes, and whether the types fit.
fn signature(o: &Operation<'_, '_>, op: Glsl) -> (usize, bool) {
    use Glsl::*;
    let (cx, result) = (o.cx, o.result);
    let [x, y, z] = [0, 1, 2].map(|n| o.ty(FIRST + n));
    let keeps_first = x.is_floats() && x == result;
    let floats = keeps_first && o.keeps_type(FIRST);
    let short_floats = floats && result.width <= 32;
    let ints = o.keeps_int_size(FIRST);
    let is_square = x.op == Op::TypeMatrix && x.count == cx.shape(x.inner).count;
    let is_exponent = |ty: &Shape| ty.is_ints() && ty.lanes == x.lanes;
    let is_double = |ty: &Shape| ty.op == Op::TypeFloat && ty.width == 64;
    match op {
        Round | RoundEven | Trunc | FAbs | FSign | Floor | Ceil | Fract | Sqrt | InverseSqrt
        | Normalize => (1, floats),
        Radians | Degrees | Sin | Cos | Tan | Asin | Acos | Atan | Sinh | Cosh | Tanh | Asinh
        | Acosh | Atanh | Exp | Log | Exp2 | Log2 => (1, short_floats),
        Atan2 | Pow => (2, short_floats),
        FMin | FMax | NMin | NMax | Step | Reflect => (2, floats),
        FClamp | NClamp | FMix | SmoothStep | Fma | FaceForward => (3, floats),
        SAbs | SSign | FindILsb => (1, ints),
        FindSMsb | FindUMsb => (1, ints && result.width == 32),
        UMin | SMin | UMax | SMax => (2, ints),
        UClamp | SClamp => (3, ints),
        IMix => (3, false),
        Determinant => (1, is_square && result.id == cx.shape(x.inner).scalar),
        MatrixInverse => (1, is_square && result == x),
        Modf => (2, keeps_first && o.pointee(FIRST + 1) == Some(x)),
        Frexp => (2, keeps_first && o.pointee(FIRST + 1).is_some_and(is_exponent)),
        Ldexp => (2, keeps_first && is_exponent(y)),
        ModfStruct => (1, x.is_floats() && cx.pair(result) == Some((x, x))),
        FrexpStruct => {
            (1, x.is_floats() && cx.pair(result).is_some_and(|(a, b)| a == x && is_exponent(b)))
        }
        PackSnorm4x8 | PackUnorm4x8 => (1, result.is_int32(1) && x.is_float32(4)),
        PackSnorm2x16 | PackUnorm2x16 | PackHalf2x16 => (1, result.is_int32(1) && x.is_float32(2)),
        PackDouble2x32 => (1, is_double(result) && x.is_int32(2)),
        UnpackSnorm4x8 | UnpackUnorm4x8 => (1, result.is_float32(4) && x.is_int32(1)),
        UnpackSnorm2x16 | UnpackUnorm2x16 | UnpackHalf2x16 => {
            (1, result.is_float32(2) && x.is_int32(1))
        }
        UnpackDouble2x32 => (1, result.is_int32(2) && is_double(x)),
        Length => (1, x.is_floats() && result.id == x.scalar),
        Distance => (2, x.is_floats() && result.id == x.scalar && x == y),
        Cross => (2, floats && result.lanes == 3),
        Refract => (3, keeps_first && y == x && z.op == Op::TypeFloat),
        InterpolateAtCentroid => (1, interpolates(o)),
        InterpolateAtSample => (2, interpolates(o) && y.is_int32(1)),
        InterpolateAtOffset => (2, interpolates(o) && y.is_floats() && y.lanes == 2),
    }
}

fn interpolates(o: &Operation<'_, '_>) -> bool {
    let is_input =
        o.ty(FIRST).class == Some(StorageClass::Input) && o.pointee(FIRST) == Some(o.result);
    // DXC passes the loaded value, and puts the pointer in its place later.
    let is_loaded = o.cx.options.before_hlsl_legalization && o.def_op(FIRST) == Op::Load;
    o.cx.allows(Capability::InterpolationFunction)
        && o.result.is_floats()
        && (is_input || is_loaded)
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = {
    use Rule::ExtendedInstruction;
    const SET: &str = "%glsl = OpExtInstImport \"GLSL.std.450\" | %v = OpUndef %vec2";
    &[
    (None, SET, "%x = OpExtInst %uint %glsl SMax %int_1 %uint_1 | %y = OpExtInst %float %glsl Length %v"),
    (Some(ExtendedInstruction), SET, "%x = OpExtInst %float %glsl FMax %float_1 %int_1"),
    (Some(ExtendedInstruction), SET, "%x = OpExtInst %vec2 %glsl Cross %v %v"),
    (Some(ExtendedInstruction), SET, "%x = OpExtInst %float %glsl Modf %float_1 %float_1"),
    (Some(ExtendedInstruction), SET, "%x = OpExtInst %float %glsl !40 %float_1"),
    (Some(ExtendedInstruction), SET, "%x = OpExtInst %float %glsl !999 %float_1"),
]};
