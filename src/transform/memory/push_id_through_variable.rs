//! Stores a value in a new variable and loads it again, and records the synonym.

use super::variable::{NewVariable, suits_variable};
use crate::transform::prelude::*;

pub struct Site {
    point: InstRef,
    variable: NewVariable,
    ty: Id,
    is_synonym: bool,
}

impl Transformation for PushIdThroughVariable {
    const ROLE: Role = Role::new(Family::Memory, 7);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.value_synonym_id, self.variable_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let point = cx.point(self.instruction_descriptor)?;
        require(point.block().is_some_and(|block| cx.is_reachable(block)), "it is unreachable")?;
        let value = cx.value(self.value_id)?.available_at(point)?;
        let declared = (self.variable_storage_class, self.initializer_id);
        Ok(Site {
            point: point.handle(),
            variable: NewVariable::carrying(cx, value, declared, point)?,
            ty: value.ty.id(),
            is_synonym: cx.may_have_synonym(value),
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let (variable, synonym) = (self.variable_id, self.value_synonym_id);
        site.variable.declare(variable, edit);
        edit.insert_before(site.point, Instruction::store(variable, self.value_id));
        edit.insert_before(site.point, Instruction::load(site.ty, synonym, variable));
        if site.is_synonym {
            edit.record_synonym(Datum::whole(synonym), Datum::whole(self.value_id));
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        p.push_live_value().map(drop)
    }
}

impl Proposer<'_> {
    /// Routes a value through a new variable just before `point`, and returns what is loaded.
    pub(in crate::transform) fn push_through_variable(
        &mut self,
        value: Id,
        point: InstRef,
    ) -> Result<Id, Refusal> {
        let ty = suits_variable(self.cx().value(value)?.ty)?;
        let (variable_storage_class, initializer_id) = self.prepare_variable(ty, point)?;
        let (variable_id, instruction_descriptor) = (self.fresh(), self.describe(point));
        self.define(|value_synonym_id| PushIdThroughVariable {
            value_id: value.get(),
            value_synonym_id,
            variable_id,
            initializer_id,
            variable_storage_class,
            instruction_descriptor,
        })
    }

    /// A value that results depend on and that suits a variable, and the place just before a use.
    pub(super) fn find_live_data(&self) -> Result<(Id, InstRef), Refusal> {
        self.find_live_operand(|value, point| {
            require(!self.cx().facts.is_in_dead_block(point), "nothing depends on it")?;
            suits_variable(value.ty).map(|_| (value.id(), point.handle()))
        })
    }

    /// Makes live code take some value from a new variable, and returns the load.
    pub(super) fn push_live_value(&mut self) -> Result<Id, Refusal> {
        let (value, point) = self.find_live_data()?;
        let loaded = self.push_through_variable(value, point)?;
        self.put_to_use(loaded).map(|()| loaded)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{fixture::Fixture, memory::fixture::*};

    fn push(t: &Fixture, value: &str, class: StorageClass, block: &str) -> PushIdThroughVariable {
        PushIdThroughVariable {
            value_id: t.id(value),
            value_synonym_id: t.id("loaded"),
            variable_id: t.id("variable"),
            initializer_id: t.id("int_3"),
            variable_storage_class: class as u32,
            instruction_descriptor: t.after(block, Op::Return),
        }
    }

    #[test]
    fn the_load_is_a_synonym_unless_the_value_is_irrelevant() {
        for (value, is_synonym) in [("n", true), ("any_zero", false)] {
            let mut t = memories();
            t.apply(push(&t, value, StorageClass::Function, "merge"));
            t.assert_has("%entry = OpLabel\n%variable = OpVariable %ptr_int Function %int_3");
            t.assert_has(&format!("OpStore %variable %{value}\n%loaded = OpLoad %int %variable"));
            assert_eq!(t.are_synonyms("loaded", value), is_synonym);
        }
    }

    #[test]
    fn a_private_variable_suits_neither_a_livesafe_nor_a_pure_function() {
        for (block, reason) in [("none_body", "could overwrite"), ("pure_body", "Pure or Const")] {
            let mut t = stages().knowing("livesafe none");
            t.apply_leniently(push(&t, "int_1", StorageClass::Private, block), reason);
        }
    }

    #[test]
    fn refusals() {
        let t =
            Fixture::new("", "%x = OpCopyObject %int %int_1\nOpReturn\n%lost = OpLabel\nOpReturn");
        let local = |value, block| push(&t, value, StorageClass::Function, block);
        t.refuses(local("int_1", "lost"), "unreachable");
        t.refuses(local("float_1", "entry"), "pointer type is missing");
        t.refuses(
            PushIdThroughVariable { initializer_id: 0, ..local("x", "entry") },
            "initialiser is missing",
        );
        t.refuses(
            PushIdThroughVariable { instruction_descriptor: t.at("x"), ..local("x", "entry") },
            "not available",
        );
    }
}
