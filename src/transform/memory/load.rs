//! Adds a load, plain or atomic.

use super::{atomic, place::Place, variable::suits_variable};
use crate::transform::prelude::*;

impl Transformation for Load {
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
