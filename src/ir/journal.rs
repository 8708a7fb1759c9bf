//! What the latest edits touched, so that a check can pass over the rest of the module.

use super::{FuncRef, Id, InstRef, Module, Parent, Section};
use spirv::Op;

/// One thing that an edit touched.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Touch {
    /// An instruction came, went or changed. The other fields are as they were then.
    Inst { handle: InstRef, op: Op, id: Id, parent: Parent },
    /// An annotation that names this id came, went or changed.
    Annotated(Id),
    /// A function's blocks, edges or merge instructions changed.
    Flow(FuncRef),
    /// The functions are listed in another order.
    FunctionOrder,
}

/// A moment in the life of a module and of its later clones. The default is when it was read.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mark(u64);

#[derive(Clone, Default)]
pub(super) struct Journal {
    /// Whether edits are recorded. They are not while the module is being read.
    pub is_open: bool,
    forgotten: u64,
    touches: Vec<Touch>,
}

impl Module {
    /// The present moment.
    pub fn mark(&self) -> Mark {
        Mark(self.journal.forgotten + self.journal.touches.len() as u64)
    }

    /// What was touched after a moment, with repeats. None if the journal no longer goes back that
    /// far: it keeps about a quarter as many entries as the module has instructions.
    pub fn touched_since(&self, mark: Mark) -> Option<&[Touch]> {
        let Journal { is_open, forgotten, touches } = &self.journal;
        touches.get(mark.0.checked_sub(*forgotten)? as usize..).filter(|_| *is_open)
    }

    pub(super) fn note(&mut self, touch: Touch) {
        let (journal, kept) = (&mut self.journal, 64 + self.nodes.len() / 4);
        if journal.touches.len() >= 2 * kept {
            journal.touches.drain(..kept);
            journal.forgotten += kept as u64;
        }
        if journal.is_open {
            journal.touches.push(touch);
        }
    }

    /// Notes an instruction as it is now.
    #[inline]
    pub(super) fn touch(&mut self, handle: InstRef) {
        if !self.journal.is_open {
            return;
        }
        let node = &self.nodes[handle.index()];
        let parent = node.parent;
        self.note(Touch::Inst { handle, op: node.inst.op, id: node.inst.id, parent });
        if parent == Parent::Section(Section::Annotations) {
            let named: Vec<_> = self.inst(handle).operand_ids().collect();
            named.into_iter().for_each(|id| self.note(Touch::Annotated(id)));
        }
    }

    pub(super) fn touch_flow(&mut self, function: FuncRef) {
        self.functions[function.index()].flow_revision.bump();
        self.note(Touch::Flow(function));
    }
}
