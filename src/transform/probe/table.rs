//! The instructions that a probe computes with, by the types that they take.
//!
//! A row is about a type T of one of some classes. Its result and its operands are given by how they
//! relate to T.

use super::{
    types::{FLOAT, Shape, UINT},
    values::Domain::{self, *},
};
use crate::ir::Opcode;
use spirv::{GlslStd450Op as Glsl, Op as Core};
use std::ops::RangeInclusive;

/// What T can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Over {
    Ints,
    /// Usually signed or unsigned, though the instruction takes either.
    Signed,
    Unsigned,
    OnlyUnsigned,
    /// `Ints`, `Signed` and `Unsigned`, at 32 bits only.
    Words,
    SignedWords,
    UnsignedWords,
    Floats,
    /// Floats of at most 32 bits.
    Singles,
    Booleans,
    Numbers,
    All,
}

/// A size that is drawn for each instruction: the lanes of T, or one of two from 2 to 4.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    L,
    M,
    N,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    T,
    /// T, or now and then its twin of the other signedness.
    Twin,
    Scalar,
    Vector(Size),
    /// Of columns and rows.
    Matrix(Size, Size),
    /// These have the lanes of T.
    Bools,
    Ints32,
    SignedInts,
    UnsignedInts,
    AnyFloats,
    /// T at another width.
    Resized,
    /// Another type with as many bits.
    Recast,
    Bool,
    Int32,
    Fixed(Shape),
    /// A struct of T and T, or of T and its exponents.
    Pair,
    WithExponent,
    /// Literals: a lane of the first operand, and a lane of the first two for each lane of T.
    LaneNumber,
    Picks,
    /// Scalars and shorter vectors that add up to T.
    Pieces,
    /// A value for each column of a matrix.
    Columns,
}

pub struct Row {
    pub opcodes: &'static [Opcode],
    pub over: Over,
    pub lanes: RangeInclusive<u32>,
    pub result: Slot,
    pub operands: &'static [(Slot, Domain)],
}

macro_rules! rows {
    ($($set:ident [$($op:ident)*] $over:ident $lanes:expr => $result:expr $(, $slot:expr $(=> $domain:expr)?)*;)*) => {
        &[$(Row {
            opcodes: &[$(Opcode::$set($set::$op)),*],
            over: Over::$over,
            lanes: $lanes,
            result: $result,
            operands: &[$(($slot, [$($domain,)? Any][0])),*],
        }),*]
    };
}

use {Size::*, Slot::*};

const ANY: RangeInclusive<u32> = 1..=4;
const VECTOR: RangeInclusive<u32> = 2..=4;
const ONE: RangeInclusive<u32> = 1..=1;

/// Each has its opcodes, what T can be and its lanes, and then the result and the operands.
pub const ROWS: &[Row] = rows! {
    Core[IAdd ISub IMul BitwiseAnd BitwiseOr BitwiseXor] Ints ANY => T, Twin, Twin;
    Core[Not] Ints ANY => T, Twin;
    Core[SNegate] Signed ANY => T, Twin;
    Core[SDiv] Signed ANY => T, Twin, Twin => NonZero;
    Core[SRem] Signed ANY => T, Twin => Dividend, Twin => Divisor;
    Core[SMod] Signed ANY => T, Twin => NonNegative, Twin => Positive;
    Core[UDiv UMod] OnlyUnsigned ANY => T, T, T => NonZero;
    Core[ShiftLeftLogical] Ints ANY => T, Twin, Ints32 => Shift;
    Core[ShiftRightLogical] Unsigned ANY => T, Twin, Ints32 => Shift;
    Core[ShiftRightArithmetic] Signed ANY => T, Twin, Ints32 => Shift;
    Core[IAddCarry ISubBorrow UMulExtended] OnlyUnsigned ANY => Pair, T, T;
    Core[SMulExtended] Signed ANY => Pair, T, T;
    Core[BitReverse] Words ANY => T, T;
    Core[BitCount] Words ANY => T, Twin;
    Core[BitFieldInsert] Words ANY => T, T, T, Int32 => Below(17), Int32 => Below(17);
    Core[BitFieldSExtract] SignedWords ANY => T, T, Int32 => Below(17), Int32 => Below(17);
    Core[BitFieldUExtract] UnsignedWords ANY => T, T, Int32 => Below(17), Int32 => Below(17);
    Core[IEqual INotEqual] Ints ANY => Bools, T, Twin;
    Core[SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual] Signed ANY => Bools, T, Twin;
    Core[ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual] Unsigned ANY => Bools, T, Twin;
    Glsl[SAbs SSign] Signed ANY => T, Twin;
    Glsl[SMin SMax] Signed ANY => T, Twin, Twin;
    Glsl[UMin UMax] Unsigned ANY => T, Twin, Twin;
    Glsl[SClamp] Signed ANY => T, Twin, T => Low, T => High;
    Glsl[UClamp] Unsigned ANY => T, Twin, T => Low, T => High;
    Glsl[FindILsb] Words ANY => T, Twin;
    Glsl[FindSMsb] SignedWords ANY => T, Twin;
    Glsl[FindUMsb] UnsignedWords ANY => T, Twin;

    Core[LogicalAnd LogicalOr LogicalEqual LogicalNotEqual] Booleans ANY => T, T, T;
    Core[LogicalNot] Booleans ANY => T, T;
    Core[Any All] Booleans VECTOR => Bool, T;
    Core[Select] All ANY => T, Bools, T, T;

    Core[FAdd FSub FMul] Floats ANY => T, T, T;
    Core[FDiv FRem FMod] Floats ANY => T, T, T => NonZero;
    Core[FNegate] Floats ANY => T, T;
    Core[FOrdEqual FOrdNotEqual FOrdLessThan FOrdLessThanEqual FOrdGreaterThan FOrdGreaterThanEqual] Floats ANY => Bools, T, T;
    Core[FUnordEqual FUnordNotEqual FUnordLessThan FUnordLessThanEqual FUnordGreaterThan FUnordGreaterThanEqual] Floats ANY => Bools, T, T;
    Core[IsNan IsInf] Floats ANY => Bools, T;
    Glsl[Round RoundEven Trunc Floor Ceil Fract FAbs FSign] Floats ANY => T, T;
    Glsl[FMin FMax NMin NMax Step] Floats ANY => T, T, T;
    Glsl[FClamp NClamp] Floats ANY => T, T, T => Low, T => High;
    Glsl[SmoothStep] Floats ANY => T, T => Low, T => High, T;
    Glsl[FMix Fma] Floats ANY => T, T, T, T;
    Glsl[Sqrt InverseSqrt] Floats ANY => T, T => Positive;
    Glsl[Ldexp] Floats ANY => T, T, SignedInts => Low;
    Glsl[ModfStruct] Floats ANY => Pair, T;
    Glsl[FrexpStruct] Floats ANY => WithExponent, T;
    Glsl[Radians Degrees Atan Sinh Cosh Tanh Asinh Exp Exp2] Singles ANY => T, T;
    Glsl[Sin Cos Tan Asin Acos Atanh] Singles ANY => T, T => Unit;
    Glsl[Log Log2] Singles ANY => T, T => Positive;
    Glsl[Acosh] Singles ANY => T, T => High;
    Glsl[Pow] Singles ANY => T, T => Positive, T;
    Glsl[Atan2] Singles ANY => T, T => NonZero, T => NonZero;

    Core[Dot] Floats VECTOR => Scalar, T, T;
    Core[VectorTimesScalar] Floats VECTOR => T, T, Scalar;
    Glsl[Length] Floats ANY => Scalar, T;
    Glsl[Distance] Floats ANY => Scalar, T, T;
    Glsl[Normalize] Floats VECTOR => T, T => NonZero;
    Glsl[Cross] Floats 3..=3 => T, T, T;
    Glsl[Reflect] Floats VECTOR => T, T, T;
    Glsl[FaceForward] Floats VECTOR => T, T, T, T;
    Glsl[Refract] Floats VECTOR => T, T => Unit, T => Unit, Scalar => Unit;
    Core[MatrixTimesScalar] Floats VECTOR => Matrix(M, L), Matrix(M, L), Scalar;
    Core[MatrixTimesVector] Floats VECTOR => T, Matrix(M, L), Vector(M);
    Core[VectorTimesMatrix] Floats VECTOR => T, Vector(M), Matrix(L, M);
    Core[MatrixTimesMatrix] Floats VECTOR => Matrix(M, L), Matrix(N, L), Matrix(M, N);
    Core[OuterProduct] Floats VECTOR => Matrix(M, L), T, Vector(M);
    Core[Transpose] Floats VECTOR => Matrix(M, L), Matrix(L, M);
    Glsl[Determinant] Floats VECTOR => Scalar, Matrix(L, L);
    Glsl[MatrixInverse] Floats VECTOR => Matrix(L, L), Matrix(L, L);

    Core[ConvertFToS] Signed ANY => T, AnyFloats;
    Core[ConvertFToU] OnlyUnsigned ANY => T, AnyFloats => NonNegative;
    Core[ConvertSToF] Floats ANY => T, SignedInts;
    Core[ConvertUToF] Floats ANY => T, UnsignedInts;
    Core[SConvert] Signed ANY => T, Resized;
    Core[UConvert] OnlyUnsigned ANY => T, Resized;
    Core[FConvert] Floats ANY => T, Resized;
    Core[Bitcast] Numbers ANY => T, Recast;
    Core[QuantizeToF16] Floats ANY => T, T;
    // These four rows do not use T, so `Booleans ONE` is a placeholder.
    Glsl[PackSnorm4x8 PackUnorm4x8] Booleans ONE => Fixed(UINT), Fixed(FLOAT.times(4));
    Glsl[PackSnorm2x16 PackUnorm2x16 PackHalf2x16] Booleans ONE => Fixed(UINT), Fixed(FLOAT.times(2));
    Glsl[UnpackSnorm4x8 UnpackUnorm4x8] Booleans ONE => Fixed(FLOAT.times(4)), Fixed(UINT);
    Glsl[UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16] Booleans ONE => Fixed(FLOAT.times(2)), Fixed(UINT);

    Core[CopyObject] All ANY => T, T;
    Core[CompositeConstruct] All VECTOR => T, Pieces;
    Core[CompositeConstruct] Floats VECTOR => Matrix(M, L), Columns;
    Core[CompositeExtract] All ONE => T, Vector(M), LaneNumber;
    Core[CompositeExtract] Floats VECTOR => T, Matrix(M, L), LaneNumber;
    Core[CompositeInsert] All VECTOR => T, Scalar, T, LaneNumber;
    Core[VectorShuffle] All VECTOR => T, Vector(M), Vector(N), Picks;
    Core[VectorExtractDynamic] All ONE => T, Vector(M), Int32 => Lane;
    Core[VectorInsertDynamic] All VECTOR => T, T, Scalar, Int32 => Lane;
};
