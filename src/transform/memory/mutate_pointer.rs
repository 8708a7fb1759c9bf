//! Saves what a pointer points to, overwrites it with an irrelevant constant, and restores it.

use super::place::Place;
use crate::transform::prelude::*;

impl Transformation for MutatePointer {
    const ROLE: Role = Role::new(Family::Memory, 6);
    type Site = (InstRef, [Instruction; 3]);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let point = cx.point(self.insert_before)?;
        let place = mutable(Place::at(cx, self.pointer_id, point)?)?;
        let zero = cx.number(place.pointee, 0, Relevance::Irrelevant)?;
        let code = [
            Instruction::load(place.pointee, self.fresh_id, self.pointer_id),
            Instruction::store(self.pointer_id, zero),
            Instruction::store(self.pointer_id, self.fresh_id),
        ];
        Ok((point.handle(), code))
    }

    fn apply(&self, (point, code): Self::Site, edit: &mut Edit<'_>) {
        for inst in code {
            edit.insert_before(point, inst);
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            p.find_place(|place| {
                let is_relevant = !p.cx().facts.has_irrelevant_pointee(place.pointer);
                require(is_relevant || p.chance(20), "nothing depends on it")?;
                mutable(p.worth_moving(place)?)?;
                Ok((place.pointer.id(), place.point.handle()))
            })
        };
        let (pointer, point) = find(p).or_else(|_| {
            // Code in SSA form has no variables, so give it one that results depend on.
            let load = p.push_live_value()?;
            let load = p.cx().def(load)?;
            Ok((load.id_at(0), load.handle()))
        })?;
        p.mutate_through(pointer, point)
    }
}

fn mutable(place: Place<'_>) -> Result<Place<'_>, Refusal> {
    use StorageClass::{Function, Private, Workgroup};
    require(matches!(place.class, Function | Private | Workgroup), "the memory is the host's")?;
    require(place.pointee.is_plain(), "the pointee is no plain data")?;
    place.writable()?.readable()?.in_bounds()
}

impl Proposer<'_> {
    /// Overwrites and restores what a pointer points to, just before `point`.
    pub(super) fn mutate_through(&mut self, pointer: Id, point: InstRef) -> Result<(), Refusal> {
        let place = Place::at(self.cx(), pointer, self.cx().module.inst(point))?;
        let (ty, insert_before) =
            (mutable(self.worth_moving(place)?)?.pointee.id(), place.point.describe());
        self.number(ty, 0, Relevance::Irrelevant)?;
        self.apply(MutatePointer {
            pointer_id: pointer.get(),
            fresh_id: self.fresh(),
            insert_before,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{fixture::Fixture, memory::fixture::*};

    fn mutate(t: &Fixture, pointer: &str) -> MutatePointer {
        MutatePointer {
            pointer_id: t.id(pointer),
            fresh_id: t.id(&format!("saved_{pointer}")),
            insert_before: t.after("merge", Op::Return),
        }
    }

    #[test]
    fn the_pointee_is_saved_overwritten_and_restored() {
        let mut t = memories();
        t.apply(mutate(&t, "private"));
        t.assert_has(
            "%saved_private = OpLoad %int %private
             OpStore %private %any_zero
             OpStore %private %saved_private",
        );
    }

    #[test]
    fn refusals() {
        let mut t = memories();
        t.refuses(mutate(&t, "word"), "the host's");
        t.refuses(mutate(&t, "array"), "constant that it needs is missing");
        t.apply_leniently(mutate(&t, "shared"), "seen by others");
        t.apply_leniently(mutate(&t, "stray"), "out of bounds");
    }
}
