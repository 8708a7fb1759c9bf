//! What an effect may touch.

use crate::{
    facts::{Datum, Facts},
    ir::{Editor, Id},
};
use spirv::Op;
use std::ops::{Deref, DerefMut};

/// The module's [`Editor`], to which it dereferences, and the facts.
pub struct Edit<'s> {
    editor: Editor<'s>,
    /// The facts, to read and to add to.
    pub facts: &'s mut Facts,
}

impl<'s> Edit<'s> {
    pub(super) fn new(editor: Editor<'s>, facts: &'s mut Facts) -> Self {
        Edit { editor, facts }
    }

    /// Records a synonym of values that exist, unless one is irrelevant.
    pub fn record_synonym(&mut self, a: Datum, b: Datum) {
        self.facts.add_synonym(&self.editor, a, b);
    }

    /// Records an equation of values that exist, unless one is irrelevant.
    pub fn record_equation(&mut self, id: impl Into<Id>, op: Op, operands: &[Id]) {
        self.facts.add_equation(&self.editor, id.into(), op, operands);
    }

    /// See [`Facts::close_over_composites`].
    pub fn close_over_composites(&mut self, max_class_size: usize) {
        self.facts.close_over_composites(&self.editor, max_class_size);
    }

    /// Records that `block` is dead if `like` is.
    pub fn inherit_dead(&mut self, block: impl Into<Id>, like: impl Into<Id>) {
        if self.facts.is_dead(like) {
            self.facts.add_dead(block);
        }
    }

    /// Records that `pointer` has an irrelevant pointee if `like` has.
    pub fn inherit_irrelevant_pointee(&mut self, pointer: impl Into<Id>, like: impl Into<Id>) {
        if self.facts.has_irrelevant_pointee(like) {
            self.facts.add_irrelevant_pointee(pointer);
        }
    }
}

impl<'s> Deref for Edit<'s> {
    type Target = Editor<'s>;

    fn deref(&self) -> &Editor<'s> {
        &self.editor
    }
}

impl DerefMut for Edit<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.editor
    }
}
