//! Constant declarations.

use super::{Rule, composites, invalid::Validity, operation::Operation, shape::Contents};
use crate::ir::{OpClass, Scalar, Version};
use spirv::Op;

pub(super) fn check(o: &Operation<'_, '_>) -> Validity {
    let (check, result) = (o.check(Rule::Constant), o.result);
    match o.inst.op() {
        Op::SpecConstantOp => check_operation(o),
        _ if result.foreign => Ok(()),
        Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => {
            check.require(result.op == Op::TypeBool, "the type is not the boolean")
        }
        Op::Constant | Op::SpecConstant => {
            let ty = o.inst.ty().filter(|ty| ty.is_int() || ty.is_float());
            let value =
                Scalar::from_words(check.some(ty, "the type is no number")?, o.inst.words_from(0));
            let fits = value.words().into_iter().eq(o.inst.words_from(0));
            check.require(fits, "the literal does not have the width of its type")
        }
        Op::ConstantComposite | Op::SpecConstantComposite => {
            let may_specialise = o.op == Op::SpecConstantComposite;
            let fits = |slot| {
                let op = o.def_op(slot);
                let specialises = op.between(Op::SpecConstantTrue, Op::SpecConstantOp);
                (o.is_constant(slot) || op == Op::Undef) && (may_specialise || !specialises)
            };
            check.require((0..o.len()).all(fits), "a constituent is no constant of this kind")?;
            check.require(composites::lists_parts(o), "the constituents do not match the type")
        }
        Op::ConstantNull => check.forbid(result.holds(Contents::NO_NULL), "the type has no null"),
        _ => Ok(()),
    }
}

/// The operand types are checked as they are in a function.
fn check_operation(o: &Operation<'_, '_>) -> Validity {
    use Op::*;
    let allowed = match o.op {
        UConvert => {
            o.cx.is_at_least(Version::V1_4) || o.cx.module.has_extension("SPV_AMD_gpu_shader_int16")
        }
        SConvert | FConvert | QuantizeToF16 | SNegate | IAdd | ISub | IMul | UDiv | SDiv | UMod
        | SRem | SMod | VectorShuffle | CompositeExtract | CompositeInsert => true,
        op => {
            op.between(LogicalEqual, SLessThanEqual)
                || op.between(ShiftRightLogical, Not)
                || o.inst.word(0) > PtrDiff as u32
        }
    };
    o.check(Rule::SpecConstantOp).require(allowed, "a shader's constants cannot use this operation")
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = { use Rule::*; &[
    (Some(Constant), "%x = OpConstantTrue %int", ""),
    (Some(Constant), "%x = OpConstant %int !1 !2", ""),
    (Some(Constant), "OpCapability Int16 | %short = OpTypeInt 16 0 | %x = OpConstant %short !0x10000", ""),
    (Some(Constant), "%x = OpConstantComposite %ivec2 %int_1", ""),
    (Some(Constant), "%x = OpConstantComposite %ivec2 %int_1 %uint_1", ""),
    (Some(Constant), "%s = OpSpecConstant %int 1 | %x = OpConstantComposite %ivec2 %s %s", ""),
    (None, "%u = OpUndef %int | %x = OpConstantComposite %ivec2 %u %int_1", ""),
    (Some(Constant), "%s = OpTypeSampler | %x = OpConstantNull %s", ""),
    (Some(SpecConstantOp), "%x = OpSpecConstantOp %float FAdd %float_1 %float_1", ""),
    (Some(Arithmetic), "%x = OpSpecConstantOp %int IAdd %int_1 %float_1", ""),
    (None, "%x = OpSpecConstantOp %int IAdd %int_1 %uint_1", ""),
]};
