//! What is known about a module beyond its text. Transformations rely on facts, record new ones,
//! and must keep them all true.
//!
//! Facts can outlive their ids, so a caller looks an id up before it uses it.

mod closure;
mod datum;
mod equations;
mod initial;
mod synonyms;
#[cfg(test)]
mod tests;
mod uniforms;

pub use datum::Datum;
pub use equations::Equation;
pub use uniforms::KnownUniform;

use crate::ir::{Id, IdMap, IdTable, Inst, Module};
use synonyms::Classes;

/// The facts about one module.
#[derive(Clone, Default)]
pub struct Facts {
    uniforms: Vec<KnownUniform>,
    classes: Classes,
    closure: closure::Closure,
    equations: IdMap<Vec<Equation>>,
    dead_blocks: IdTable<bool>,
    dead_labels: Vec<Id>,
    livesafe_functions: IdTable<bool>,
    irrelevant_ids: IdTable<bool>,
    irrelevant_pointees: IdTable<bool>,
}

impl Facts {
    /// Whether a block never runs.
    pub fn is_dead(&self, label: impl Into<Id>) -> bool {
        self.dead_blocks.contains(label.into())
    }

    /// The labels of those blocks, oldest first.
    pub fn dead_labels(&self) -> &[Id] {
        &self.dead_labels
    }

    /// Whether an instruction is in a block that never runs.
    pub fn is_in_dead_block(&self, inst: Inst<'_>) -> bool {
        inst.block().is_some_and(|block| self.is_dead(block))
    }

    /// Whether a function ends, stays in bounds, does not kill, and calls only livesafe functions.
    pub fn is_livesafe(&self, function: impl Into<Id>) -> bool {
        self.livesafe_functions.contains(function.into())
    }

    /// Whether any other value of this result would give the same results. That goes for every
    /// value in a dead block except pointers.
    pub fn is_irrelevant(&self, def: Inst<'_>) -> bool {
        self.irrelevant_ids.contains(def.id())
            || (self.is_in_dead_block(def) && def.ty().is_some_and(|ty| !ty.is_pointer()))
    }

    /// Whether any other value behind this pointer would give the same results.
    pub fn has_irrelevant_pointee(&self, pointer: impl Into<Id>) -> bool {
        self.irrelevant_pointees.contains(pointer.into())
    }

    /// Whether any id or pointee is recorded as irrelevant.
    pub fn has_irrelevant_data(&self) -> bool {
        !(self.irrelevant_ids.is_empty() && self.irrelevant_pointees.is_empty())
    }

    /// Records that a block never runs.
    pub fn add_dead(&mut self, label: impl Into<Id>) {
        let label = label.into();
        if !std::mem::replace(self.dead_blocks.entry(label), true) {
            self.dead_labels.push(label);
        }
    }

    /// Records that a function is livesafe.
    pub fn add_livesafe(&mut self, function: impl Into<Id>) {
        *self.livesafe_functions.entry(function.into()) = true;
    }

    /// Records that a value is irrelevant. It must be in no synonym or equation.
    pub fn add_irrelevant(&mut self, id: impl Into<Id>) {
        *self.irrelevant_ids.entry(id.into()) = true;
    }

    /// Records that what a pointer points to is irrelevant.
    pub fn add_irrelevant_pointee(&mut self, pointer: impl Into<Id>) {
        *self.irrelevant_pointees.entry(pointer.into()) = true;
    }

    /// Whether an id may be in a synonym or an equation. Every way to add one asks here.
    fn may_relate(&self, module: &Module, id: Id) -> bool {
        module.def(id).is_some_and(|def| !self.is_irrelevant(def))
    }
}
