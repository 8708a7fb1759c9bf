//! Adds a load, plain or atomic.

use super::{atomic, place::Place, variable::suits_variable};
use crate::transform::prelude::*;

impl Transformation for Load {
    const ROLE: Role = Role::new(Family::Memory, 3);
    type Site = (InstRef, Instruction);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let point = cx.point(self.instruction_to_insert_before)?;
        let place = Place::at(cx, self.pointer_id, point)?.readable()?.in_bounds()?;
        let mut load = Instruction::load(place.pointee, self.fresh_id, self.pointer_id);
        if self.is_atomic {
            atomic::check(cx, place, self.memory_scope_id, self.memory_semantics_id)?;
            load.set_op(Op::AtomicLoad);
            load = load.ids([self.memory_scope_id, self.memory_semantics_id]);
        }
        Ok((point.handle(), load))
    }

    fn apply(&self, (point, load): Self::Site, edit: &mut Edit<'_>) {
        edit.insert_before(point, load);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let usable = |p: &Proposer<'_>, place: Place<'_>| {
            let place = p.worth_moving(place)?.readable()?.in_bounds()?;
            Ok((place.pointer.id(), place.point.handle()))
        };
        // Memory that other invocations write can be read only where nothing runs.
        let (pointer, point) = if p.chance(20) {
            let point = p.point_in_dead_block()?;
            p.find_place_at(p.cx().module.inst(point), |place| usable(p, place))?
        } else {
            p.find_place(|place| usable(p, place))?
        };
        p.load_through(pointer, point)
    }
}

impl Proposer<'_> {
    /// Loads through a pointer just before `point`, and keeps the value where that is sound.
    pub(super) fn load_through(&mut self, pointer: Id, point: InstRef) -> Result<(), Refusal> {
        let place =
            self.worth_moving(Place::at(self.cx(), pointer, self.cx().module.inst(point))?)?;
        let is_atomic = self.may_be_atomic(place) && self.chance(50);
        let instruction_to_insert_before = place.point.describe();
        let (memory_scope_id, memory_semantics_id) =
            if is_atomic { self.atomic_operands()? } else { (0, 0) };
        let loaded = self.define(|fresh_id| Load {
            fresh_id,
            pointer_id: pointer.get(),
            is_atomic,
            memory_scope_id,
            memory_semantics_id,
            instruction_to_insert_before,
        })?;

        // A compiler drops a load that nothing uses before it can go wrong on it.
        let value = self.cx().value(loaded)?.defined_at(self.cx().module.inst(point));
        if let Ok(ty) = value.and_then(|value| suits_variable(value.ty)) {
            let variable = self.scratch_variable(ty, point)?;
            self.store(variable, loaded, point)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{fixture::Fixture, memory::fixture::*};

    fn load(t: &Fixture, pointer: &str, block: &str) -> Load {
        let end = if block == "dead" { Op::Branch } else { Op::Return };
        Load {
            fresh_id: t.id(&format!("{pointer}_in_{block}")),
            pointer_id: t.id(pointer),
            instruction_to_insert_before: t.after(block, end),
            ..Load::default()
        }
    }

    #[test]
    fn live_code_reads_only_what_no_other_invocation_writes() {
        let mut t = memories();
        for pointer in ["local", "private", "fixed_word", "old_word"] {
            t.apply(load(&t, pointer, "merge"));
        }
        t.assert_has("%old_word_in_merge = OpLoad %int %old_word\nOpReturn");
        for pointer in ["word", "shared"] {
            t.apply(load(&t, pointer, "dead"));
            t.apply_leniently(load(&t, pointer, "merge"), "written by another invocation");
        }
    }

    #[test]
    fn a_pointer_must_be_known_to_be_in_bounds() {
        let mut t = memories();
        t.apply(load(&t, "third", "merge"));
        t.apply(load(&t, "used", "merge"));
        t.apply(load(&t, "stray", "dead"));
        t.apply_leniently(load(&t, "stray", "merge"), "out of bounds");
    }

    #[test]
    fn an_atomic_follows_vulkan() {
        let mut t = memories();
        let atomic = |t: &Fixture, pointer, scope, semantics| Load {
            is_atomic: true,
            memory_scope_id: t.id(scope),
            memory_semantics_id: t.id(semantics),
            ..load(t, pointer, "dead")
        };
        t.refuses(atomic(&t, "local", "uint_4", "uint_0"), "no such atomic");
        t.refuses(atomic(&t, "old_word", "uint_1", "uint_0"), "%uint_1 is not the scope");
        t.refuses(atomic(&t, "old_word", "uint_4", "uint_8"), "%uint_8 is not the scope");
        t.apply(atomic(&t, "old_word", "uint_4", "uint_0"));
        t.assert_has("%old_word_in_dead = OpAtomicLoad %int %old_word %uint_4 %uint_0");
    }

    #[test]
    fn a_global_must_suit_every_entry_point_that_gets_there() {
        let mut t = stages();
        t.apply(load(&t, "attribute", "entry"));
        t.apply(load(&t, "private", "both_body"));
        t.refuses(load(&t, "attribute", "both_body"), "cannot use the variable");
        t.refuses(load(&t, "shared", "entry"), "cannot use the variable");
        t.apply_leniently(load(&t, "attribute", "none_body"), "cannot use the variable");
        t.apply_leniently(load(&t, "private", "pure_body"), "Pure or Const");
        t.apply_leniently(load(&t, "vertex", "entry"), "stage variables");
    }

    #[test]
    fn refusals() {
        let mut t = memories();
        t.refuses(load(&t, "n", "merge"), "is no pointer");
        t.refuses(load(&t, "old", "dead"), "runtime array");
        let early = Load { instruction_to_insert_before: t.at("n"), ..load(&t, "third", "merge") };
        t.refuses(early, "not available");
        t.apply_leniently(load(&t, "hidden_word", "dead"), "write-only");
        t.apply_leniently(load(&t, "unused", "dead"), "interface would grow");
        let mut t = t.knowing("livesafe main");
        t.apply_leniently(load(&t, "shared", "dead"), "not for livesafe code");
        let t = physical("");
        t.refuses(load(&t, "far", "entry"), "needs an alignment");
    }
}
