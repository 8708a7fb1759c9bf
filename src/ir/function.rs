//! A view of a function.

use super::{
    Block, FuncRef, Id, Inst, Module, Revision, Type,
    module::{FunctionData, Insts},
};
use spirv::{FunctionControl, Op};
use std::fmt;

/// A function in its module.
#[derive(Clone, Copy)]
pub struct Function<'m> {
    pub(super) module: &'m Module,
    pub(super) handle: FuncRef,
}

impl<'m> Function<'m> {
    fn data(self) -> &'m FunctionData {
        &self.module.functions[self.handle.index()]
    }

    /// The module.
    pub fn module(self) -> &'m Module {
        self.module
    }

    /// The handle, which outlives this view.
    pub fn handle(self) -> FuncRef {
        self.handle
    }

    /// Whether an edit has taken it out. Nothing else may then be asked of it.
    pub fn is_removed(self) -> bool {
        self.data().head.is_empty()
    }

    /// The `OpFunction`.
    pub fn def(self) -> Inst<'m> {
        self.module.inst(self.data().head[0])
    }

    /// The function's id.
    pub fn id(self) -> Id {
        self.def().id()
    }

    /// The return type.
    pub fn return_type(self) -> Option<Type<'m>> {
        self.def().ty()
    }

    /// The `OpTypeFunction`.
    pub fn signature(self) -> Option<Inst<'m>> {
        self.def().def_at(1)
    }

    /// The parameters.
    pub fn parameters(self) -> Insts<'m> {
        self.module.view(&self.data().head[1..])
    }

    /// The blocks, as listed.
    pub fn blocks(self) -> impl DoubleEndedIterator<Item = Block<'m>> + ExactSizeIterator + Clone {
        self.data().blocks.iter().map(move |&block| self.module.block(block))
    }

    /// The block at a position in the listing.
    pub fn block_at(self, position: usize) -> Option<Block<'m>> {
        self.data().blocks.get(position).map(|&block| self.module.block(block))
    }

    /// The first block. A declaration has none.
    pub fn entry(self) -> Option<Block<'m>> {
        self.block_at(0)
    }

    /// The instructions in the blocks, without labels.
    pub fn insts(self) -> impl Iterator<Item = Inst<'m>> + Clone {
        self.blocks().flat_map(Block::insts)
    }

    /// Everything from `OpFunction` up to the next function.
    pub fn all_insts(self) -> impl Iterator<Item = Inst<'m>> {
        let (module, data) = (self.module, self.data());
        let blocks =
            data.blocks.iter().flat_map(|block| module.view(&module.blocks[block.index()].insts));
        module.view(&data.head).chain(blocks).chain(module.view(&data.tail))
    }

    /// The `OpFunctionEnd`, and what follows it up to the next function.
    pub fn tail(self) -> Insts<'m> {
        self.module.view(&self.data().tail)
    }

    /// The calls of this function, oldest first.
    pub fn callers(self) -> Vec<Inst<'m>> {
        let mut calls: Vec<_> = self.unordered_callers().collect();
        calls.sort_unstable_by_key(|call| call.handle());
        calls
    }

    /// [`Function::callers`] in any order.
    pub fn unordered_callers(self) -> impl Iterator<Item = Inst<'m>> {
        let uses = self.def().uses().filter(|u| u.slot == 0 && u.user.op() == Op::FunctionCall);
        uses.map(|u| u.user)
    }

    /// Whether an `OpEntryPoint` names this function.
    pub fn is_entry_point(self) -> bool {
        self.def().uses().any(|u| u.user.op() == Op::EntryPoint)
    }

    /// Whether it claims to have no effects, or to read no memory.
    pub fn claims_purity(self) -> bool {
        self.def().word(0) & (FunctionControl::PURE | FunctionControl::CONST).bits() != 0
    }

    /// Whether it holds words that the grammar does not explain. They may be ids or labels, so
    /// no edit of such a function is safe.
    pub fn is_opaque(self) -> bool {
        self.data().opaque_insts != 0
    }

    /// Changes when a block, an edge or a merge instruction does.
    pub fn flow_revision(self) -> Revision {
        self.data().flow_revision
    }
}

impl PartialEq for Function<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.handle == other.handle
    }
}

impl Eq for Function<'_> {}

impl From<Function<'_>> for Id {
    fn from(function: Function<'_>) -> Id {
        function.id()
    }
}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id().fmt(f)
    }
}
