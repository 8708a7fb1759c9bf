//! Routes one operand through a copy that is made earlier, best in a loop or another construct
//! that the user is outside of.

use super::inside::may_loop_before;
use crate::transform::prelude::*;

impl Transformation for CopyOperandInDominator {
    const ROLE: Role = Role::new(Family::Ssa, 6);
    type Site = (OperandRef, InstRef, Instruction);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let operand = cx.operand(self.id_use_descriptor)?;
        let point = cx.point(self.instruction_to_insert_before)?;
        let value = copyable(cx, operand)?.available_at(point)?;
        let needed = operand.point().or_refuse("the operand is outside any block")?;
        require(
            point == needed || cx.is_available(point, needed),
            "the place is not above the use",
        )?;
        cx.reachable_block(point.block().or_refuse("the place is outside any block")?)?;
        let stays_relevant =
            || !cx.facts.is_in_dead_block(point) || cx.facts.is_in_dead_block(needed);
        cx.strictly(stays_relevant, "the copy would be irrelevant")?;
        let copy = match self.is_computed {
            true => Instruction::value(or(value.ty)?, value.ty, self.fresh_id).ids([value, value]),
            false => Instruction::value(Op::CopyObject, value.ty, self.fresh_id).ids([value]),
        };
        Ok((operand.handle(), point.handle(), copy))
    }

    fn apply(&self, (operand, point, copy): Self::Site, edit: &mut Edit<'_>) {
        edit.inherit_irrelevant_pointee(self.fresh_id, copy.id_at(0));
        edit.insert_before(point, copy);
        edit.set_operand(operand, self.fresh_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (cx, prefers_new) = (p.cx(), p.chance(30));
        let (operand, place, is_ready) = p.find_operand_by_opcode(|operand| {
            let value = copyable(cx, operand)?;
            value.such_that(value.def.op() != Op::CopyObject, "is a copy already")?;
            let needed = operand.point().or_refuse("it is in no block")?;
            match p.find_inside(needed, |point| value.available_at(point).map(|_| point.handle())) {
                Ok(point) if !prefers_new => Ok((operand.handle(), point, true)),
                _ => {
                    let end =
                        needed.block().filter(|_| needed.op().is_terminator()).map(Block::end);
                    Ok((operand.handle(), may_loop_before(cx, end.unwrap_or(needed))?, false))
                }
            }
        })?;
        let point = if is_ready { place } else { p.loop_before(place)? };
        let (cx, operand) = (p.cx(), p.cx().module.operand(operand));
        p.apply(Self {
            id_use_descriptor: operand.describe(),
            instruction_to_insert_before: cx.module.inst(point).describe(),
            fresh_id: p.fresh(),
            is_computed: or(cx.value(operand.id())?.ty).is_ok() && p.chance(65),
        })
    }
}

fn copyable<'m>(cx: Context<'m>, operand: Use<'m>) -> Result<Value<'m>, Refusal> {
    let value = cx.replaceable(operand)?.fit_for_synonym()?;
    // Validators follow the operands of these to the variable or the load that they come from.
    let is_traced = matches!(operand.user.op(), Op::ExtInst | Op::ImageTexelPointer | Op::Phi);
    value.such_that(value.ty.is_plain() || !is_traced, "must be named directly")
}

/// The opcode that gives `x` for `x | x`.
fn or(ty: Type<'_>) -> Result<Op, Refusal> {
    match ty.scalar() {
        lane if lane.is_bool() => Ok(Op::LogicalOr),
        lane if lane.is_int() && ty.is_plain() => Ok(Op::BitwiseOr),
        _ => Err(Refusal::of(ty, "is made of no integers or booleans")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        %word = OpAccessChain %ptr_word %data %int_0 %int_1
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %end %latch None
        OpBranchConditional %false %latch %end
        %latch = OpLabel
        OpBranch %loop
        %end = OpLabel
        %old = OpAtomicIAdd %int %word %uint_1 %uint_0 %int_2
        %sum = OpIAdd %int %old %int_3
        OpReturn";

    fn copy(t: &Fixture, user: &str, index: usize, is_computed: bool) -> CopyOperandInDominator {
        CopyOperandInDominator {
            id_use_descriptor: t.operand(t.at(user), index),
            instruction_to_insert_before: t.after("loop", Op::LoopMerge),
            fresh_id: t.id(&format!("c{index}")),
            is_computed,
        }
    }

    #[test]
    fn an_atomic_takes_its_pointer_and_its_value_from_a_loop() {
        let mut t = Fixture::new("", BODY);
        t.apply(copy(&t, "old", 0, false));
        t.apply(copy(&t, "old", 3, true));
        t.assert_has("%loop = OpLabel\n%c0 = OpCopyObject %ptr_word %word\n%c3 = OpBitwiseOr %int %int_2 %int_2");
        t.assert_has("%old = OpAtomicIAdd %int %c0 %uint_1 %uint_0 %c3");
    }

    #[test]
    fn refusals() {
        let mut t = Fixture::new("", BODY).knowing("irrelevant int_3; dead loop");
        t.refuses(copy(&t, "old", 1, false), "must stay as it is");
        t.refuses(copy(&t, "sum", 0, false), "not available");
        t.refuses(copy(&t, "sum", 1, false), "is irrelevant");
        t.refuses(copy(&t, "word", 2, false), "not above the use");
        t.apply_leniently(copy(&t, "old", 3, false), "would be irrelevant");
        let t = Fixture::new("", BODY);
        t.refuses(copy(&t, "old", 0, true), "no integers or booleans");
    }
}
