//! Which ids may be used where.
//!
//! SPIR-V lets unreachable code use nearly anything. These rules do not, so that the code stays
//! valid if a later edit makes it reachable.

use super::Flow;
use crate::ir::{Id, Inst, Section, Use};
use spirv::Op;

impl<'m> Flow<'m> {
    /// Whether an instruction just before `point` may use the result of `def`.
    pub fn is_available(&self, def: Inst<'_>, point: Inst<'_>) -> bool {
        let Some(here) = point.block() else { return false };
        let Some(home) = def.block() else {
            let is_own = def.function().is_some_and(|f| f.handle() == here.function().handle());
            return def.section() == Some(Section::Globals)
                || (def.op() == Op::FunctionParameter && is_own);
        };
        if home.handle() == here.handle() {
            def.position() < point.position() && self.is_reachable(here)
        } else if def.op() == Op::Variable {
            self.node(home).is_some()
        } else {
            // The result of OpSampledImage may not leave its block.
            def.op() != Op::SampledImage && self.dominates(home, here)
        }
    }

    /// Whether an operand may name the result of `def`. A phi's is needed in its predecessor.
    pub fn is_available_for(&self, def: Inst<'_>, operand: Use<'_>) -> bool {
        operand.point().is_some_and(|point| self.is_available(def, point))
    }

    /// The function's own values that are available just before `point`, nearest first.
    pub fn local_values(&self, point: Inst<'m>) -> impl Iterator<Item = Inst<'m>> + use<'m> {
        let flow = self.clone();
        let here = point.block().filter(|&block| self.is_reachable(block));
        let earlier = here
            .into_iter()
            .flat_map(move |b| b.insts().take(point.position().saturating_sub(1)).rev());
        let first = here.and_then(|block| self.immediate_dominator(block));
        let dominators =
            std::iter::successors(first, move |&block| flow.immediate_dominator(block));
        let above =
            dominators.flat_map(|b| b.insts().rev().filter(|inst| inst.op() != Op::SampledImage));
        earlier
            .chain(above)
            .chain(self.function().parameters())
            .filter(|inst| inst.type_id() != Id::NONE)
    }
}
