//! Brings in the built-in functions that SPIR-V has no single instruction for.
//!
//! Now and then an integer gets the difference of two expressions added to it that are always equal.
//! One uses such a function, and the other does not.

use super::{
    Kind, Printed, Printer,
    expr::{Expr, Time},
    types::Scalar,
};
use crate::ir::Inst;
use spirv::Op;

/// Each family takes one in so many integers.
const RARITY: usize = 32;

/// Pairs of equal expressions of the unsigned number `$0`.
const PAIRS: &[(Kind, &str, &str)] = &[
    (Kind::UnsignedAbs, "abs($0)", "$0"),
    (Kind::CountZeros, "countLeadingZeros($0)", "31u - firstLeadingBit($0)"),
    (Kind::CountZeros, "u32(countLeadingZeros(i32($0)))", "31u - firstLeadingBit($0)"),
    (Kind::CountZeros, "countLeadingZeros(vec2(1u, ~$0)).y", "31u - firstLeadingBit(~$0)"),
    (
        Kind::CountZeros,
        "u32(countLeadingZeros(vec2(1i, i32(~$0))).y)",
        "31u - firstLeadingBit(~$0)",
    ),
    (Kind::CountZeros, "countTrailingZeros($0)", "min(firstTrailingBit($0), 32u)"),
    (Kind::CountZeros, "u32(countTrailingZeros(i32($0)))", "min(firstTrailingBit($0), 32u)"),
    (Kind::CountZeros, "countTrailingZeros(vec2(1u, $0)).y", "min(firstTrailingBit($0), 32u)"),
    (Kind::IntegerDot, "dot(vec3($0, 5u, $0), vec3(3u, $0, 7u))", "15u * $0"),
    (
        Kind::IntegerDot,
        "u32(dot(vec2(i32($0) >> 8u, 3i), vec2(2i, -1i)))",
        "u32((i32($0) >> 8u) * 2i - 3i)",
    ),
    (Kind::IntegerDot, "dot(vec4($0), vec4(1u, 2u, 4u, 8u))", "15u * $0"),
    (Kind::PackedDot, "dot4U8Packed(~$0, 0x82000001u)", "(~$0 & 255u) + 130u * (~$0 >> 24u)"),
    (
        Kind::PackedDot,
        "u32(dot4I8Packed(~$0, 0xfe000100u))",
        "u32((i32(~$0 << 16u) >> 24u) - 2i * (i32(~$0) >> 24u))",
    ),
    (
        Kind::PackBytes,
        "pack4xU8(vec4($0 + 256u, 1u, ~$0, 2u))",
        "($0 & 255u) + ((~$0 & 255u) << 16u) + 0x2000100u",
    ),
    (Kind::PackBytes, "pack4xI8(vec4(-2i, i32(~$0), 3i, 4i))", "((~$0 & 255u) << 8u) + 0x40300feu"),
    (
        Kind::PackBytes,
        "pack4xU8Clamp(vec4($0, 1u, 300u, ~$0))",
        "min($0, 255u) + (min(~$0, 255u) << 24u) + 0xff0100u",
    ),
    (
        Kind::PackBytes,
        "pack4xI8Clamp(vec4(-200i, i32($0), 200i, 1i))",
        "((u32(clamp(i32($0), -128i, 127i)) & 255u) << 8u) + 0x17f0080u",
    ),
    (Kind::UnpackBytes, "unpack4xU8(~$0).z", "(~$0 >> 16u) & 255u"),
    (Kind::UnpackBytes, "unpack4xU8($0).x", "$0 & 255u"),
    (Kind::UnpackBytes, "u32(unpack4xI8(~$0).y)", "u32(i32(~$0 << 16u) >> 24u)"),
    (Kind::UnpackBytes, "u32(unpack4xI8(~$0).w)", "u32(i32(~$0) >> 24u)"),
];

impl<'m> Printer<'m> {
    /// The same value, perhaps by a longer way.
    pub(super) fn detour(&mut self, inst: Inst<'m>, value: Expr) -> Printed<Expr> {
        // The interpreter may know a float only as a range, which arithmetic on its bits would lose.
        if value.time != Time::Run
            || !inst.ty().is_some_and(|ty| ty.is_int32())
            || inst.op() == Op::Bitcast
        {
            return Ok(value);
        }
        let mut families = PAIRS.chunk_by(|a, b| a.0 == b.0);
        let Some(pairs) = families.find(|pairs| self.spelling.pick(pairs[0].0, inst, RARITY) == 1)
        else {
            return Ok(value);
        };
        let (_, built_in, plain) = pairs[self.spelling.pick(pairs[0].0, inst, pairs.len())];
        let ty = self.simple(inst.ty())?;
        let unsigned = self.hide(&self.with_sign(value, ty, Scalar::U32, inst.id()))?;
        let sum = Expr::formula(&format!("($0 + ({built_in} - ({plain})))"), &[unsigned]);
        Ok(self.with_sign(sum, ty.of(Scalar::U32), ty.scalar, inst.id()))
    }
}
