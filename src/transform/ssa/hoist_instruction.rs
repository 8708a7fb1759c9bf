//! Moves a pure instruction or a load to a place that dominates it, best into a loop or another
//! construct, so that its users take it from inside.
//!
//! Its operands dominate the new place, so its last run there sees the same values as before.

use super::{
    inside::may_loop_before,
    paths::{is_bound_to_run, unchanged},
};
use crate::transform::{memory::pointer::may_drop_memory_operands, prelude::*};

/// The most instructions that one proposal moves.
const MAX_MOVES: usize = 6;

impl Transformation for HoistInstruction {
    const ROLE: Role = Role::new(Family::Ssa, 8);
    type Site = (InstRef, InstRef);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let (inst, point) =
            (cx.local(self.result_id)?.0, cx.point(self.instruction_to_insert_before)?);
        for operand in operands(inst) {
            cx.value(operand)?.available_at(point)?;
        }
        may_hoist(cx, inst, point)?;
        if inst.op() == Op::Load {
            let place = unchanged(cx, cx.def(inst.id_at(0))?, (point, inst))?;
            if !is_bound_to_run(cx, point, inst) {
                place.in_bounds()?;
            }
        }
        Ok((inst.handle(), point.handle()))
    }

    fn apply(&self, (inst, point): Self::Site, edit: &mut Edit<'_>) {
        edit.move_before(inst, point);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let cx = p.cx();
        let existing = || {
            p.find_operand_by_opcode(|operand| {
                let inst = movable(cx, operand.def().or_refuse("it has no definition")?)?;
                p.find_inside(inst, |point| Ok((moves(cx, inst, point)?, point.handle())))
            })
        };
        let (ids, point) = match p.chance(60).then(existing) {
            Some(Ok(found)) => found,
            _ => {
                let (id, first) = p.find_operand_by_opcode(|operand| {
                    let inst = movable(cx, operand.def().or_refuse("it has no definition")?)?;
                    if let (Op::Load, Some(pointer)) = (inst.op(), inst.def_at(0)) {
                        unchanged(cx, pointer, (inst, inst))?;
                    }
                    Ok((inst.id(), may_loop_before(cx, inst)?))
                })?;
                (vec![id], p.loop_before(first)?)
            }
        };
        ids.into_iter().try_for_each(|id| {
            let instruction_to_insert_before = p.describe(point);
            p.apply(Self { result_id: id.get(), instruction_to_insert_before })
        })
    }
}

/// The values that an instruction uses.
fn operands(inst: Inst<'_>) -> impl Iterator<Item = Inst<'_>> {
    inst.id_operands().filter_map(Use::def).filter(|def| def.op() != Op::ExtInstImport)
}

/// Refuses an instruction that may move nowhere.
fn movable<'m>(cx: Context<'m>, inst: Inst<'m>) -> Result<Inst<'m>, Refusal> {
    require(inst.block().is_some(), "the instruction is in no block")?;
    if inst.op() == Op::Load {
        may_drop_memory_operands(cx, inst)?;
    } else {
        require(inst.is_pure(), "the instruction is neither pure nor a load")?;
    }
    // A fact need only hold on the paths that led to it.
    cx.strictly(|| cx.facts.data_of(inst.id()).len() == 0, "a fact is about the result")?;
    cx.strictly(|| !cx.facts.is_in_dead_block(inst), "it would leave its dead block")?;
    Ok(inst)
}

/// The conditions that do not depend on where the operands are.
fn may_hoist<'m>(cx: Context<'m>, inst: Inst<'m>, point: Inst<'m>) -> Result<(), Refusal> {
    movable(cx, inst)?;
    let is_above = point.block().zip(inst.block()).is_some_and(|(new, old)| {
        cx.flow(old.function()).dominates(new, old)
            && (new != old || point.position() < inst.position())
    });
    require(is_above, "the place does not dominate the instruction")?;
    cx.strictly(|| !cx.facts.is_in_dead_block(point), "the result would become irrelevant")?;
    cx.strictly(
        || inst.op() == Op::Load || inst.is_speculatable() || is_bound_to_run(cx, point, inst),
        "it may rely on a guard",
    )
}

/// An instruction and those of its operands that have to move with it, in order.
fn moves<'m>(cx: Context<'m>, inst: Inst<'m>, point: Inst<'m>) -> Result<Vec<Id>, Refusal> {
    let (mut pending, mut found) = (vec![inst], Vec::new());
    while let Some(inst) = pending.pop() {
        may_hoist(cx, inst, point)?;
        if let (Op::Load, Some(pointer)) = (inst.op(), inst.def_at(0)) {
            unchanged(cx, pointer.root_pointer(), (point, inst))?;
        }
        found.push(inst);
        require(found.len() <= MAX_MOVES, "too much would have to move")?;
        pending.extend(operands(inst).filter(|&def| !cx.is_available(def, point)));
    }
    found.sort_by_key(|inst| (inst.block().map(Block::position), inst.position()));
    found.dedup();
    Ok(found.iter().map(|inst| inst.id()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        %v = OpVariable %ptr_int Function %int_1
        %n = OpLoad %int %v
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %int %int_3 %entry %next %latch
        %next = OpISub %int %i %int_1
        OpStore %v %next
        OpLoopMerge %end %latch None
        OpBranchConditional %false %latch %end
        %latch = OpLabel
        OpBranch %loop
        %end = OpLabel
        %word = OpAccessChain %ptr_word %data %int_0 %n
        %read = OpLoad %int %word
        %last = OpLoad %int %v
        %varies = OpSDiv %int %n %i
        OpSelectionMerge %join None
        OpBranchConditional %true %arm %join
        %arm = OpLabel
        %guarded = OpSDiv %int %n %n
        %free = OpIAdd %int %n %n
        OpBranch %join
        %join = OpLabel
        OpReturn";

    fn hoist(t: &Fixture, id: &str, before: Op) -> HoistInstruction {
        HoistInstruction { result_id: t.id(id), instruction_to_insert_before: t.after("i", before) }
    }

    #[test]
    fn pointers_loads_and_sums_go_into_the_loop() {
        let mut t = Fixture::new("", BODY);
        for id in ["word", "read", "last", "free"] {
            t.apply(hoist(&t, id, Op::LoopMerge));
        }
        t.assert_has(
            "OpStore %v %next\n%word = OpAccessChain %ptr_word %data %int_0 %n
             %read = OpLoad %int %word\n%last = OpLoad %int %v\n%free = OpIAdd %int %n %n",
        );
    }

    #[test]
    fn refusals() {
        let mut t = Fixture::new("", BODY).knowing("synonym free int_2");
        t.refuses(hoist(&t, "read", Op::LoopMerge), "%word is not available");
        t.refuses(hoist(&t, "last", Op::Store), "written on the way");
        t.refuses(hoist(&t, "next", Op::LoopMerge), "does not dominate");
        t.refuses(hoist(&t, "v", Op::LoopMerge), "neither pure nor a load");
        t.apply_leniently(hoist(&t, "guarded", Op::LoopMerge), "rely on a guard");
        t.apply_leniently(hoist(&t, "varies", Op::LoopMerge), "rely on a guard");
        t.apply_leniently(hoist(&t, "free", Op::LoopMerge), "a fact is about");
        let mut t = Fixture::new("", BODY).knowing("dead arm");
        t.apply_leniently(hoist(&t, "free", Op::LoopMerge), "leave its dead block");
        let mut t = Fixture::new("; spv1.4\nOpDecorate %free NoSignedWrap", BODY);
        t.apply_leniently(hoist(&t, "free", Op::LoopMerge), "rely on a guard");
    }
}
