//! Whether a function that has been hardened really is livesafe, whatever it is called with.
//!
//! The argument is an induction. Arguments and irrelevant memory are defined, and every instruction
//! that is let through gives a defined result from defined operands. So no branch, index, divisor,
//! stored value or result is ever undefined.

use super::ranges;
use crate::transform::{
    context::is_total,
    function::{cost, is_scratch},
    prelude::*,
};
use spirv::{GlslStd450Op, LoopControl};

/// Refuses a function that live code could not call at will.
pub fn livesafe<'m>(cx: Context<'m>, function: Function<'m>) -> Result<(), Refusal> {
    require(!function.claims_purity(), "it claims to be Pure or Const")?;
    for inst in function.parameters().chain(function.insts()) {
        result(inst)?;
        operation(inst)?;
        let used = inst.id_operands().filter_map(Use::def).filter(|def| def.function().is_none());
        used.filter(|def| def.ty().is_some()).try_for_each(|def| global(cx, def))?;
    }
    require(cost::is_cheap(cx, function, None), "it may run too many instructions")
}

/// Values are plain data, and pointers lead straight back to the invocation's own memory.
fn result(inst: Inst<'_>) -> Result<(), Refusal> {
    let fits = |ty: Type<'_>| match ty.kind() {
        TypeKind::Void => true,
        TypeKind::Pointer { class: StorageClass::Function | StorageClass::Private, pointee } => {
            let is_direct = inst.op().is_access_chain()
                || matches!(inst.op(), Op::Variable | Op::FunctionParameter | Op::CopyObject);
            is_direct && pointee.is_plain()
        }
        _ => ty.is_plain(),
    };
    let fits = inst.ty().is_none_or(fits);
    fits.then_some(()).ok_or(Refusal::of(inst, "is no plain data or pointer to private memory"))
}

fn operation(inst: Inst<'_>) -> Result<(), Refusal> {
    let count = inst.operands.len();
    match inst.op() {
        Op::Variable => require(count == 2, "a variable starts out undefined"),
        Op::Load => require(count == 1, "a load has memory operands"),
        Op::Store | Op::CopyMemory => require(count == 2, "a store has memory operands"),
        Op::LoopMerge => {
            let hints = LoopControl::UNROLL | LoopControl::DONT_UNROLL;
            require(inst.word(2) & !hints.bits() == 0, "the limit may break a loop's promise")
        }
        Op::FunctionParameter | Op::FunctionCall | Op::Phi | Op::SelectionMerge => Ok(()),
        op if op.between(Op::Branch, Op::Switch) || op.is_return() => Ok(()),
        _ => match ranges::unguarded(inst) {
            Some(slots) => require(slots.is_empty(), "a divisor, a shift or a lane has no guard"),
            None => {
                require(is_always_defined(inst), "an instruction has an effect or may be undefined")
            }
        },
    }
}

fn global<'m>(cx: Context<'m>, def: Inst<'m>) -> Result<(), Refusal> {
    // An irrelevant value could change in a guard and not in what it guards.
    let value = cx.value(def)?.relevant()?;
    match def.op() {
        Op::Variable => value.such_that(is_scratch(cx, def), "is memory that may matter"),
        _ => value.such_that(cx.is_defined(def), "may be undefined"),
    }
    .map(drop)
}

/// Whether an instruction has no effect, and a defined if inexact result for any defined operands.
pub fn is_always_defined(inst: Inst<'_>) -> bool {
    use GlslStd450Op::*;
    let has_no_domain = |op| {
        matches!(op, Round | RoundEven | Radians | Degrees | Sin | Cos | Atan | Tanh | Exp | Exp2)
            || matches!(op, NMin | NMax | FMix | Step | Fma | Length | Distance | Cross | Reflect)
    };
    is_total(inst) || inst.glsl_op().is_some_and(has_no_domain)
}
