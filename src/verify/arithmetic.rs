//! The operand and result types of arithmetic, bit, logical, relational and conversion opcodes.

use super::{Rule, invalid::Validity, operation::Operation, shape::Shape};
use crate::ir::{OpClass, Version};
use spirv::Op::{self, *};

pub(super) const MISMATCH: &str = "the operand and result types do not fit the operation";

pub(super) fn check(o: &Operation<'_, '_>) -> Validity {
    let (rule, fits) = match o.op {
        op if op.between(SNegate, FMod) => (Rule::Arithmetic, by_component(o)),
        op if op.between(VectorTimesScalar, Dot) => (Rule::Arithmetic, linear_algebra(o)),
        op if op.between(IAddCarry, SMulExtended) => (Rule::Arithmetic, extended(o)),
        op if op.between(ShiftRightLogical, BitCount) => (Rule::Bitwise, bitwise(o)),
        Select => (Rule::Select, select(o)),
        op if op.between(Any, FUnordGreaterThanEqual) => (Rule::Logical, logical(o)),
        op if op.between(ConvertFToU, QuantizeToF16) => (Rule::Conversion, conversion(o)),
        Bitcast | ConvertPtrToU | ConvertUToPtr => (Rule::Conversion, reinterpretation(o)),
        op if op.between(DPdx, FwidthCoarse) => (Rule::Derivative, derivative(o)),
        _ => return Ok(()),
    };
    o.check(rule).require(fits, MISMATCH)
}

impl Operation<'_, '_> {
    /// Whether the operands from a slot on have the result's type.
    pub(super) fn keeps_type(&self, from: usize) -> bool {
        self.types_from(from).all(|ty| ty == self.result)
    }

    /// Whether the result and the operands from a slot on are integers that differ at most in sign.
    pub(super) fn keeps_int_size(&self, from: usize) -> bool {
        let fits = |ty: &Shape| ty.is_ints() && ty.size() == self.result.size();
        self.result.is_ints() && self.types_from(from).all(fits)
    }
}

fn by_component(o: &Operation<'_, '_>) -> bool {
    match o.op {
        FNegate | FAdd | FSub | FMul | FDiv | FRem | FMod => {
            o.result.is_floats() && o.keeps_type(0)
        }
        UDiv | UMod => o.result.is_uints() && o.keeps_type(0),
        _ => o.keeps_int_size(0),
    }
}

fn linear_algebra(o: &Operation<'_, '_>) -> bool {
    // The component, the rows and the columns. A vector is one column.
    let grid = |ty: &Shape, op: Op| {
        let (column, columns) = match ty.op {
            TypeMatrix => (o.cx.shape(ty.inner), ty.count?),
            _ => (ty, 1),
        };
        (ty.op == op && column.is_floats()).then_some((column.scalar, column.lanes, columns))
    };
    let vector = |ty| grid(ty, TypeVector);
    let matrix = |ty| grid(ty, TypeMatrix);
    let turned = |grid: Option<(_, u32, u32)>| grid.map(|(of, rows, columns)| (of, columns, rows));
    let (result, a, b) = (o.result, o.ty(0), o.ty(1));
    let [product, left, right] = match o.op {
        VectorTimesScalar | MatrixTimesScalar => {
            let scaled = if o.op == VectorTimesScalar { vector(a) } else { matrix(a) };
            return a == result && scaled.is_some_and(|(component, ..)| component == b.id);
        }
        Dot => return vector(a).is_some() && a == b && result.id == a.scalar,
        VectorTimesMatrix => [turned(vector(result)), turned(vector(a)), matrix(b)],
        MatrixTimesVector => [vector(result), matrix(a), vector(b)],
        MatrixTimesMatrix => [matrix(result), matrix(a), matrix(b)],
        _ => [matrix(result), vector(a), turned(vector(b))],
    };
    left.zip(right).is_some_and(|((of, rows, inner), (other, height, columns))| {
        (of, inner) == (other, height) && product == Some((of, rows, columns))
    })
}

fn extended(o: &Operation<'_, '_>) -> bool {
    o.cx.pair(o.result).is_some_and(|(low, high)| {
        let fits = if o.op == SMulExtended { low.is_ints() } else { low.is_uints() };
        fits && low == high && o.types_from(0).all(|ty| ty == low)
    })
}

fn bitwise(o: &Operation<'_, '_>) -> bool {
    let (result, base) = (o.result, o.ty(0));
    let is_word = base.is_ints() && base.width == 32;
    let counts_from = |slot| o.types_from(slot).all(|ty| ty.op == TypeInt);
    let has_lanes = |ty: &Shape| ty.is_ints() && ty.lanes == base.lanes;
    match o.op {
        ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical => {
            base.is_ints() && has_lanes(result) && result.width == base.width && has_lanes(o.ty(1))
        }
        BitFieldInsert => is_word && base == result && o.ty(1) == result && counts_from(2),
        BitFieldSExtract | BitFieldUExtract | BitReverse => {
            is_word && base == result && counts_from(1)
        }
        BitCount => is_word && has_lanes(result),
        _ => o.keeps_int_size(0),
    }
}

fn logical(o: &Operation<'_, '_>) -> bool {
    let (result, a, b) = (o.result, o.ty(0), o.ty(1));
    let by_lane = result.is_bools() && result.lanes == a.lanes;
    match o.op {
        Any | All => result.op == TypeBool && a.is_vector() && a.is_bools(),
        op if op.between(IsNan, SignBitSet) => by_lane && a.is_floats(),
        op if op.between(LogicalEqual, LogicalNot) => by_lane && o.keeps_type(0),
        op if op.between(IEqual, SLessThanEqual) => {
            by_lane && a.is_ints() && b.is_ints() && a.size() == b.size()
        }
        _ => by_lane && a.is_floats() && a == b,
    }
}

fn select(o: &Operation<'_, '_>) -> bool {
    let (result, condition) = (o.result, o.ty(0));
    let picks_whole = condition.op == TypeBool && o.cx.is_at_least(Version::V1_4);
    let fits = match result.op {
        TypeBool | TypeInt | TypeFloat | TypeVector | TypePointer => {
            picks_whole || condition.lanes == result.lanes
        }
        TypeMatrix | TypeArray | TypeStruct => picks_whole,
        TypeImage | TypeSampler | TypeSampledImage => {
            o.cx.allows(spirv::Capability::BindlessTextureNV)
        }
        _ => false,
    };
    fits && condition.is_bools() && o.keeps_type(1)
}

fn conversion(o: &Operation<'_, '_>) -> bool {
    let (to, from) = (o.result, o.ty(0));
    let resizes = to.width != from.width;
    to.lanes == from.lanes
        && match o.op {
            ConvertFToU => to.is_uints() && from.is_floats(),
            ConvertFToS => to.is_ints() && from.is_floats(),
            ConvertSToF | ConvertUToF => to.is_floats() && from.is_ints(),
            UConvert => to.is_uints() && from.is_ints() && resizes,
            SConvert => to.is_ints() && from.is_ints() && resizes,
            FConvert => to.is_floats() && from.is_floats() && resizes,
            _ => to.is_floats() && to.width == 32 && to == from,
        }
}

fn reinterpretation(o: &Operation<'_, '_>) -> bool {
    let (to, from) = (o.result, o.ty(0));
    let bits = |ty: &Shape| u64::from(ty.width) * u64::from(ty.lanes);
    match (o.op, to.op, from.op) {
        (Bitcast, TypePointer, TypePointer) => true,
        (Bitcast | ConvertUToPtr, TypePointer, _) => from.is_ints(),
        (Bitcast | ConvertPtrToU, _, TypePointer) => to.is_ints(),
        (Bitcast, ..) => to.is_numbers() && from.is_numbers() && bits(to) == bits(from),
        _ => false,
    }
}

fn derivative(o: &Operation<'_, '_>) -> bool {
    let is_half =
        || o.result.width == 16 && o.cx.module.has_extension("SPV_AMD_gpu_shader_half_float");
    o.result.is_floats() && (o.result.width == 32 || is_half()) && o.keeps_type(0)
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = {
    use Rule::{Arithmetic, Bitwise, Conversion, Derivative, Logical};
    const GRID: &str = "%vec3 = OpTypeVector %float 3 | %mat3x2 = OpTypeMatrix %vec2 3
        %v2 = OpUndef %vec2 | %v3 = OpUndef %vec3 | %m = OpUndef %mat3x2";
    &[
    (None, "", "%x = OpSDiv %uint %int_1 %uint_1"),
    (Some(Arithmetic), "", "%x = OpUDiv %uint %int_1 %uint_1"),
    (Some(Arithmetic), "", "%x = OpFAdd %float %float_1 %int_1"),
    (Some(Arithmetic), "", "%x = OpIAdd %ivec2 %int_1 %int_1"),
    (Some(Arithmetic), "%s = OpTypeStruct %int %int", "%x = OpIAddCarry %s %int_1 %int_1"),
    (None, GRID, "%x = OpMatrixTimesVector %vec2 %m %v3 | %y = OpVectorTimesMatrix %vec3 %v2 %m
        %z = OpOuterProduct %mat3x2 %v2 %v3"),
    (Some(Arithmetic), GRID, "%x = OpMatrixTimesVector %vec3 %m %v2"),
    (Some(Arithmetic), GRID, "%x = OpOuterProduct %mat3x2 %v3 %v2"),
    (Some(Arithmetic), GRID, "%x = OpMatrixTimesMatrix %mat3x2 %m %m"),
    (Some(Arithmetic), GRID, "%x = OpDot %float %v2 %v3"),
    (Some(Bitwise), "", "%x = OpShiftLeftLogical %int %int_1 %float_1"),
    (Some(Bitwise), "", "%x = OpBitFieldUExtract %uint %int_1 %int_0 %int_1"),
    (Some(Logical), "", "%x = OpIEqual %int %int_1 %int_1"),
    (Some(Logical), "", "%x = OpAny %bool %true"),
    (Some(Logical), "", "%x = OpFOrdLessThan %bool %int_1 %int_1"),
    (Some(Rule::Select), "", "%x = OpSelect %int %true %int_1 %uint_1"),
    (Some(Rule::Select), "%v = OpUndef %vec2", "%x = OpSelect %vec2 %true %v %v"),
    (None, "; spv1.4 | %v = OpUndef %words", "%x = OpSelect %words %true %v %v"),
    (Some(Conversion), "", "%x = OpConvertFToU %int %float_1"),
    (Some(Conversion), "", "%x = OpSConvert %uint %int_1"),
    (Some(Conversion), "", "%x = OpBitcast %vec2 %int_1"),
    (Some(Derivative), "", "%x = OpDPdx %int %int_1"),
]};
