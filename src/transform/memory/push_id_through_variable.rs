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
        let (variable_id, instruction_descriptor) =
            (self.fresh(), self.cx().module.inst(point).describe());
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
