//! Putting a new value to use.

use super::{Proposer, insertion_point};
use crate::transform::prelude::*;

impl Proposer<'_> {
    /// Makes live code depend on a new value: points a use of one of its synonyms at it, or at a
    /// part extracted from it. A value that nothing uses tests little.
    pub(in crate::transform) fn put_to_use(&mut self, id: impl Into<Id>) -> Result<(), Refusal> {
        let cx = self.cx();
        let new = cx.value(id)?;
        let (path, operand, point) = self.find(cx.facts.data_of(new.id()), |datum| {
            let ty = datum.ty(cx.module).or_refuse("the part is gone")?;
            self.find(cx.facts.synonyms(datum), |old| {
                require(old.path.is_empty() && old.id != new.id(), "it is no other whole value")?;
                self.find(cx.module.uses(old.id), |operand| {
                    let point = insertion_point(cx, operand)?;
                    new.available_at(point)?;
                    require(cx.is_live(operand), "nothing depends on it")?;
                    cx.replaceable(operand)?.accepts_type(operand, ty)?;
                    Ok((datum.path.to_vec(), operand.handle(), point.handle()))
                })
            })
        })?;

        let mut synonym = new.id();
        if !path.is_empty() {
            let (composite_id, instruction_to_insert_before) =
                (synonym.get(), cx.module.inst(point).describe());
            synonym = self.define(|fresh_id| CompositeExtract {
                instruction_to_insert_before,
                fresh_id,
                composite_id,
                index: path,
            })?;
        }
        let id_use_descriptor = self.cx().module.operand(operand).describe();
        self.apply(ReplaceIdWithSynonym { id_use_descriptor, synonymous_id: synonym.get() })
    }
}
