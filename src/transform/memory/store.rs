//! Adds a store that changes no result: in a dead block, or to an irrelevant pointee.

use super::{
    place::Place,
    variable::{storable, suits_variable},
};
use crate::transform::prelude::*;

impl Transformation for Store {
    const ROLE: Role = Role::new(Family::Memory, 4);
    type Site = InstRef;

    fn check(&self, cx: Context<'_>) -> Result<InstRef, Refusal> {
        let point = cx.point(self.instruction_to_insert_before)?;
        let place = target(cx, Place::at(cx, self.pointer_id, point)?)?;
        fits(cx.value(self.value_id)?, place)?;
        require(!self.is_atomic, "Vulkan allows no atomic store that this message can hold")?;
        Ok(point.handle())
    }

    fn apply(&self, point: InstRef, edit: &mut Edit<'_>) {
        edit.insert_before(point, Instruction::store(self.pointer_id, self.value_id));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        // Dead blocks are best: a store there may hit live memory, so it shows if it wrongly runs.
        let point =
            if p.chance(60) { p.point_in_dead_block()? } else { p.find_point(Ok)?.handle() };
        let existing = p.find_place_at(p.cx().module.inst(point), |place| {
            suits_variable(target(p.cx(), p.worth_moving(place)?)?.pointee)?;
            Ok(place.pointer.id())
        });
        let pointer = existing.or_else(|_| {
            let ty = p.any_data_type()?;
            p.scratch_variable(ty, point)
        })?;
        p.store_through(pointer, point)
    }
}

fn target<'m>(cx: Context<'m>, place: Place<'m>) -> Result<Place<'m>, Refusal> {
    let is_harmless =
        cx.facts.is_in_dead_block(place.point) || cx.facts.has_irrelevant_pointee(place.pointer);
    require(is_harmless, "the block is not dead, nor the pointee irrelevant")?;
    place.writable()?.in_bounds()
}

fn fits<'m>(value: Value<'m>, place: Place<'m>) -> Result<Value<'m>, Refusal> {
    storable(value.of_type(place.pointee)?)?.available_at(place.point)?.defined_at(place.point)
}

impl Proposer<'_> {
    /// A place for code that never runs. A dead block is added if there is none.
    pub(in crate::transform) fn point_in_dead_block(&mut self) -> Result<InstRef, Refusal> {
        let existing = self.find_dead_block(|block| {
            let cx = self.cx();
            self.find(cx.reachable_block(block)?.insts(), |inst| {
                cx.point_before(inst).map(Inst::handle)
            })
        });
        existing.or_else(|_| {
            let block = self.new_dead_block()?;
            Ok(self.cx().block(block)?.end().handle())
        })
    }

    /// Stores some value through a pointer just before `point`.
    pub(super) fn store_through(&mut self, pointer: Id, point: InstRef) -> Result<(), Refusal> {
        let cx = self.cx();
        let place = target(cx, self.worth_moving(Place::at(cx, pointer, cx.module.inst(point))?)?)?;
        let value = match self.find_value(place.point, |value| fits(value, place)) {
            Ok(value) => value.id(),
            Err(_) => {
                self.number(place.pointee.id(), self.below(3) as i32, Relevance::Irrelevant)?
            }
        };
        self.store(pointer, value, point)
    }

    /// Stores a value just before `point`.
    pub(super) fn store(&mut self, pointer: Id, value: Id, point: InstRef) -> Result<(), Refusal> {
        self.apply(Store {
            pointer_id: pointer.get(),
            value_id: value.get(),
            instruction_to_insert_before: self.describe(point),
            ..Store::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{fixture::Fixture, memory::fixture::*};

    fn store(t: &Fixture, pointer: &str, value: &str, block: &str) -> Store {
        let end = if block == "dead" { Op::Branch } else { Op::Return };
        Store {
            pointer_id: t.id(pointer),
            value_id: t.id(value),
            instruction_to_insert_before: t.after(block, end),
            ..Store::default()
        }
    }

    #[test]
    fn a_dead_block_may_store_anything_to_writable_memory() {
        let mut t = memories();
        t.apply(store(&t, "word", "undefined", "dead"));
        t.assert_has("%dead = OpLabel\nOpStore %word %undefined");
        t.refuses(store(&t, "word", "uint_0", "dead"), "wrong type");
        t.refuses(store(&t, "old_word", "n", "dead"), "read-only");
        t.refuses(Store { is_atomic: true, ..store(&t, "word", "n", "dead") }, "no atomic store");
        t.apply_leniently(store(&t, "fixed_word", "n", "dead"), "read-only");
        let t = stages().knowing("dead entry");
        t.refuses(store(&t, "attribute", "x", "entry"), "read-only");
    }

    #[test]
    fn live_code_stores_defined_values_to_its_own_irrelevant_pointees() {
        let mut t = memories().knowing("pointee local shared stray");
        t.apply(store(&t, "local", "n", "merge"));
        t.assert_has("OpStore %local %n\nOpReturn");
        t.refuses(store(&t, "private", "n", "merge"), "nor the pointee irrelevant");
        t.apply_leniently(store(&t, "local", "undefined", "merge"), "may be undefined");
        t.apply_leniently(store(&t, "shared", "n", "merge"), "seen by others");
        t.apply_leniently(store(&t, "stray", "n", "merge"), "out of bounds");
    }
}
