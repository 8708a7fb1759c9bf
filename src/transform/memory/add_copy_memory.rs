//! Copies memory into a new variable with an irrelevant pointee.

use super::{
    place::Place,
    variable::{NewVariable, suits_variable},
};
use crate::transform::prelude::*;

impl Transformation for AddCopyMemory {
    const ROLE: Role = Role::new(Family::Memory, 3);
    type Site = (InstRef, NewVariable);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let point = cx.point(self.instruction_descriptor)?;
        let place = source(cx, Place::at(cx, self.source_id, point)?)?;
        let declared = (self.storage_class, self.initializer_id);
        Ok((point.handle(), NewVariable::check(cx, place.pointee, declared, point)?))
    }

    fn apply(&self, (point, variable): Self::Site, edit: &mut Edit<'_>) {
        variable.declare(self.fresh_id, edit);
        let copy = Instruction::new(Op::CopyMemory).ids([self.fresh_id, self.source_id]);
        edit.insert_before(point, copy);
        edit.facts.add_irrelevant_pointee(self.fresh_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (ty, source_id, point) = p.find_place(|place| {
            let ty = suits_variable(place.pointee)?;
            source(p.cx(), p.worth_moving(place)?)?;
            Ok((ty, place.pointer.id().get(), place.point.handle()))
        })?;
        let (storage_class, initializer_id) = p.prepare_variable(ty, point)?;
        p.apply(AddCopyMemory {
            instruction_descriptor: p.describe(point),
            fresh_id: p.fresh(),
            source_id,
            storage_class,
            initializer_id,
        })
    }
}

fn source<'m>(cx: Context<'m>, place: Place<'m>) -> Result<Place<'m>, Refusal> {
    place.readable()?.in_bounds()?;
    cx.strictly(
        || cx.facts.is_in_dead_block(place.point) || cx.holds_defined(place.pointer, place.point),
        "irrelevant data must stay defined",
    )?;
    Ok(place)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{fixture::Fixture, memory::fixture::*};

    fn copy(t: &Fixture, source: &str, class: StorageClass, initializer: &str) -> AddCopyMemory {
        AddCopyMemory {
            instruction_descriptor: t.after("merge", Op::Return),
            fresh_id: t.id(&format!("{source}_copy")),
            source_id: t.id(source),
            storage_class: class as u32,
            initializer_id: t.id(initializer),
        }
    }

    #[test]
    fn the_new_variable_has_an_irrelevant_pointee() {
        let mut t = memories();
        t.apply(copy(&t, "fixed_word", StorageClass::Private, "int_3"));
        t.assert_has("%fixed_word_copy = OpVariable %ptr_private Private %int_3");
        t.assert_has("OpCopyMemory %fixed_word_copy %fixed_word\nOpReturn");
        assert!(t.facts().has_irrelevant_pointee(t.id("fixed_word_copy")));
    }

    #[test]
    fn refusals() {
        use StorageClass::{Function, Private, Workgroup};
        let mut t = memories();
        t.refuses(copy(&t, "local", Workgroup, "int_0"), "neither Function nor Private");
        t.refuses(copy(&t, "local", Function, "n"), "is no constant");
        t.refuses(copy(&t, "local", Function, "uint_0"), "wrong type");
        t.refuses(copy(&t, "array", Private, "null_row"), "pointer type is missing");
        t.apply_leniently(copy(&t, "unset", Function, "int_0"), "must stay defined");
        t.apply_leniently(copy(&t, "word", Function, "int_0"), "another invocation");
        t.apply_leniently(copy(&t, "stray", Function, "int_0"), "out of bounds");
    }
}
