//! What a donated function needs to be livesafe: guards in its code, and in its message the ids and
//! constants for the loop limiter and the clamps that `add_function` puts in.

use super::Donation;
use crate::transform::{
    function::{add_function::ranges, cost::MAX_TRIPS},
    prelude::*,
};

/// Makes the copy of a division, a shift, a bit field operation or a dynamic lane access safe on any
/// operands, with masks that go into `before`. Gives false for any other operation.
pub(super) fn guard<'a>(
    donation: &mut Donation<'_, 'a>,
    original: Inst<'a>,
    copy: &mut Instruction,
    before: &mut Vec<Instruction>,
) -> Result<bool, Refusal> {
    if matches!(copy.op(), Op::FDiv | Op::FRem | Op::FMod) {
        copy.set_op(Op::FMul);
        return Ok(true);
    }
    let Some(slots) = ranges::unguarded(original) else { return Ok(false) };
    for (slot, safe) in slots {
        let ty = donation.type_of(original.def_at(slot).or_refuse("an operand is not defined")?)?;
        // The most low bits that keep any value within the range.
        let bits = safe.high.saturating_add(1).ilog2().min(31);
        let masks = [(Op::BitwiseAnd, i32::MAX >> (31 - bits)), (Op::BitwiseOr, safe.low as i32)];
        for (op, mask) in masks.into_iter().filter(|&(_, mask)| mask != 0) {
            let (mask, id) =
                (donation.p.number(ty, mask, Relevance::Relevant)?, donation.p.fresh());
            before.push(Instruction::value(op, ty, id).ids([copy.id_at(slot), mask]));
            copy.operands[slot] = Operand::Id(id.into());
        }
    }
    Ok(true)
}

/// Turns the message that adds these instructions as dead code into one that adds them livesafe.
pub(super) fn with_limits(
    p: &mut Proposer<'_>,
    mut message: AddFunction,
    insts: &[Instruction],
) -> Result<AddFunction, Refusal> {
    message.is_livesafe = true;
    message.loop_limiter_variable_id = p.fresh();
    p.bool_type()?;
    let (mut label, mut returns) = (Id::NONE, Id::NONE);
    for inst in insts {
        match inst.op() {
            Op::Function => returns = inst.type_id(),
            Op::Label => label = inst.id(),
            Op::Kill | Op::Unreachable if !p.cx().ty(returns)?.is_void() => {
                let value = p.number(returns, 0, Relevance::Relevant)?;
                message.kill_unreachable_return_value_id = value.get();
            }
            Op::LoopMerge => {
                let merge = insts.iter().skip_while(|label| label.id() != inst.id_at(0)).skip(1);
                let phis = merge.take_while(|phi| phi.op() == Op::Phi);
                let values = phis.map(|phi| p.number(phi.type_id(), 0, Relevance::Relevant));
                message.loop_limiter_info.push(LoopLimiterInfo {
                    phi_id: words(values.collect::<Result<Vec<_>, _>>()?),
                    loop_header_id: label.get(),
                    load_id: p.fresh(),
                    increment_id: p.fresh(),
                    compare_id: p.fresh(),
                    logical_op_id: p.fresh(),
                });
            }
            Op::AccessChain | Op::InBoundsAccessChain => {
                let ids =
                    inst.operands.iter().skip(1).map(|_| UInt32Pair::of(p.fresh(), p.fresh()));
                message.access_chain_clamping_info.push(AccessChainClampingInfo {
                    access_chain_id: inst.id().get(),
                    compare_and_select_ids: ids.collect(),
                });
            }
            _ => {}
        }
    }
    if !message.loop_limiter_info.is_empty() {
        let uint = p.int_type(32, false)?;
        p.pointer_type(StorageClass::Function, uint)?;
        p.int32(0, false)?;
        p.int32(1, false)?;
        message.loop_limit_constant_id = p.int32(p.between(1, MAX_TRIPS), false)?.get();
    }
    Ok(message)
}
