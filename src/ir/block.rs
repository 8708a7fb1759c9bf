//! A view of a basic block.

use super::{
    BlockRef, Function, Id, Inst, Module, OpClass,
    module::{BlockData, Insts},
};
use smallvec::SmallVec;
use spirv::Op;
use std::fmt;

/// A block in its module.
#[derive(Clone, Copy)]
pub struct Block<'m> {
    pub(super) module: &'m Module,
    pub(super) handle: BlockRef,
}

impl<'m> Block<'m> {
    fn data(self) -> &'m BlockData {
        &self.module.blocks[self.handle.index()]
    }

    /// The handle, which outlives this view.
    pub fn handle(self) -> BlockRef {
        self.handle
    }

    /// Whether an edit has taken it out. Nothing else may then be asked of it.
    pub fn is_removed(self) -> bool {
        self.data().insts.is_empty()
    }

    /// The `OpLabel`.
    pub fn label(self) -> Inst<'m> {
        self.module.inst(self.data().insts[0])
    }

    /// The label's id.
    pub fn id(self) -> Id {
        self.label().id()
    }

    /// The function.
    pub fn function(self) -> Function<'m> {
        self.module.function(self.data().function)
    }

    /// The position in the function's listing. The entry block is at 0.
    pub fn position(self) -> usize {
        self.data().position as usize
    }

    /// The next block in the function's listing.
    pub fn next(self) -> Option<Block<'m>> {
        self.function().block_at(self.position() + 1)
    }

    /// The instructions after the label.
    pub fn insts(self) -> Insts<'m> {
        self.module.view(&self.data().insts[1..])
    }

    /// The leading phis.
    pub fn phis(self) -> impl Iterator<Item = Inst<'m>> + Clone {
        self.insts().take_while(|inst| inst.op() == Op::Phi)
    }

    /// The first instruction that is no phi or variable: the earliest place for new code.
    pub fn start(self) -> Inst<'m> {
        self.insts().find(|inst| !inst.op().leads_block()).unwrap_or(self.terminator())
    }

    /// The merge instruction, or else the terminator: the latest place for new code.
    pub fn end(self) -> Inst<'m> {
        self.merge_inst().unwrap_or(self.terminator())
    }

    /// The last instruction.
    #[inline]
    pub fn terminator(self) -> Inst<'m> {
        self.insts().next_back().unwrap_or(self.label())
    }

    /// The `OpSelectionMerge` or `OpLoopMerge` of a header.
    #[inline]
    pub fn merge_inst(self) -> Option<Inst<'m>> {
        let [.., merge, _] = self.data().insts[..] else { return None };
        Some(self.module.inst(merge)).filter(|inst| inst.op().is_merge())
    }

    /// Whether this heads a loop.
    pub fn is_loop_header(self) -> bool {
        self.merge_inst().is_some_and(|merge| merge.op() == Op::LoopMerge)
    }

    /// Whether this heads an if or a switch.
    pub fn is_selection_header(self) -> bool {
        self.merge_inst().is_some_and(|merge| merge.op() == Op::SelectionMerge)
    }

    /// The merge block of a header.
    pub fn merge_block(self) -> Option<Block<'m>> {
        self.module.find_block(self.merge_inst()?.id_at(0))
    }

    /// The continue target of a loop header.
    pub fn continue_target(self) -> Option<Block<'m>> {
        self.module.find_block(self.merge_inst()?.id_at(1))
    }

    /// The header whose merge block this is.
    pub fn merge_of(self) -> Option<Block<'m>> {
        self.named_by_merge_inst(0)
    }

    /// The loop header whose continue target this is.
    pub fn continue_of(self) -> Option<Block<'m>> {
        self.named_by_merge_inst(1)
    }

    /// Whether it is a merge block or a continue target.
    pub fn has_role(self) -> bool {
        self.label().uses().any(|u| u.user.op().is_merge())
    }

    fn named_by_merge_inst(self, slot: usize) -> Option<Block<'m>> {
        self.label().uses().find(|u| u.slot == slot && u.user.op().is_merge())?.user.block()
    }

    /// The blocks that the terminator names, each once, in its order.
    pub fn successors(self) -> SmallVec<[Block<'m>; 2]> {
        let mut successors = SmallVec::new();
        for block in self.terminator().targets().filter_map(|label| self.module.find_block(label)) {
            if !successors.contains(&block) {
                successors.push(block);
            }
        }
        successors
    }

    /// The blocks that branch here, each once, as listed. Unreachable ones count.
    pub fn predecessors(self) -> SmallVec<[Block<'m>; 2]> {
        let branches = self.label().uses().filter(|u| u.user.op().is_terminator());
        let mut blocks: SmallVec<[Block<'m>; 2]> =
            branches.filter_map(|u| u.user.block()).collect();
        blocks.sort_unstable_by_key(|block| block.position());
        blocks.dedup();
        blocks
    }

    /// Whether the terminator names `target`.
    pub fn branches_to(self, target: Block<'_>) -> bool {
        self.terminator().targets().any(|label| label == target.id())
    }
}

impl PartialEq for Block<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.handle == other.handle
    }
}

impl Eq for Block<'_> {}

impl From<Block<'_>> for Id {
    fn from(block: Block<'_>) -> Id {
        block.id()
    }
}

impl fmt::Debug for Block<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id().fmt(f)
    }
}
