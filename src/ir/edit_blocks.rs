//! Edits of blocks, edges and the phis that follow them.

use super::{
    BlockRef, Editor, FuncRef, Id, InstRef, Instruction, Operand,
    module::{BlockData, Parent},
};
use spirv::Op;

impl Editor<'_> {
    /// Changes a function's list of blocks, and renumbers it from `first` on.
    fn relist_blocks(
        &mut self,
        function: FuncRef,
        first: usize,
        change: impl FnOnce(&mut Vec<BlockRef>),
    ) {
        self.module.touch_flow(function);
        let data = &mut self.module.functions[function.index()];
        change(&mut data.blocks);
        for (position, handle) in data.blocks.iter().enumerate().skip(first) {
            let block = &mut self.module.blocks[handle.index()];
            (block.function, block.position) = (function, position as u32);
        }
    }

    fn block_place(&self, block: BlockRef) -> (FuncRef, usize) {
        let block = self.block(block);
        (block.function().handle(), block.position())
    }

    pub(super) fn insert_block(
        &mut self,
        function: FuncRef,
        position: usize,
        label: Instruction,
    ) -> BlockRef {
        let block = BlockRef(self.blocks.len() as u32);
        self.module.blocks.push(BlockData { insts: Vec::new(), function, position: 0 });
        self.relist_blocks(function, position, |blocks| blocks.insert(position, block));
        self.push(Parent::Block(block), label);
        block
    }

    /// Adds a block that holds only its label, last in a function.
    pub fn append_block(&mut self, function: FuncRef, label: impl Into<Id>) -> BlockRef {
        let end = self.function(function).blocks().len();
        self.insert_block(function, end, Instruction::untyped(Op::Label, label))
    }

    /// Adds a block that holds only its label, before another in the listing.
    pub fn add_block_before(&mut self, anchor: BlockRef, label: impl Into<Id>) -> BlockRef {
        let (function, position) = self.block_place(anchor);
        self.insert_block(function, position, Instruction::untyped(Op::Label, label))
    }

    /// Adds a block that holds only its label, after another in the listing.
    pub fn add_block_after(&mut self, anchor: BlockRef, label: impl Into<Id>) -> BlockRef {
        let (function, position) = self.block_place(anchor);
        self.insert_block(function, position + 1, Instruction::untyped(Op::Label, label))
    }

    /// Moves a block to just after another of its function in the listing.
    pub fn move_block_after(&mut self, block: BlockRef, anchor: BlockRef) {
        let (function, from) = self.block_place(block);
        self.relist_blocks(function, from, |blocks| _ = blocks.remove(from));
        let to = self.block(anchor).position() + 1;
        self.relist_blocks(function, to, |blocks| blocks.insert(to, block));
    }

    /// Takes a block out, and returns its instructions from the label on. Whatever refers to their
    /// results is left.
    pub fn remove_block(&mut self, block: BlockRef) -> Vec<Instruction> {
        let handles = self.list(Parent::Block(block)).to_vec();
        let mut insts: Vec<_> = handles.into_iter().rev().map(|inst| self.remove(inst)).collect();
        insts.reverse();
        let (function, position) = self.block_place(block);
        self.relist_blocks(function, position, |blocks| _ = blocks.remove(position));
        insts
    }

    /// Moves `first` and all after it in its block to the end of `to`, a block of the same function.
    pub fn move_rest(&mut self, first: InstRef, to: BlockRef) {
        let node = &self.nodes[first.index()];
        let (from, position) = (node.parent, node.position as usize);
        let mut rest = Vec::new();
        self.module.relist(from, position, |insts| rest = insts.split_off(position));
        let end = self.list(Parent::Block(to)).len();
        self.module.relist(Parent::Block(to), end, |insts| insts.extend(rest));
        let function = self.block(to).function().handle();
        self.module.touch_flow(function);
    }

    /// Cuts `block` before `first`. The first half branches to the second, which gets `label` and
    /// is returned; the successors' phis follow.
    pub fn split_block(
        &mut self,
        block: BlockRef,
        first: InstRef,
        label: impl Into<Id>,
    ) -> BlockRef {
        let (old, label) = (self.block(block).id(), label.into());
        let second = self.add_block_after(block, label);
        self.move_rest(first, second);
        self.append(block, Instruction::branch(label));
        self.rename_in_successors(second, old);
        second
    }

    /// Makes the phis of `block`'s successors name it wherever they name `old`.
    pub fn rename_in_successors(&mut self, block: BlockRef, old: Id) {
        let block = self.block(block);
        let new = block.id();
        for successor in block.successors().into_iter().map(|s| s.handle()).collect::<Vec<_>>() {
            self.rename_predecessor(successor, old, new);
        }
    }

    /// Makes the phis of `block` take from `new` what they took from `old`.
    pub fn rename_predecessor(&mut self, block: BlockRef, old: Id, new: Id) {
        for phi in self.phi_handles(block) {
            if let Some(slot) = self.inst(phi).incoming_slot(old) {
                self.set_operand(self.inst(phi).operand(slot + 1).handle(), new);
            }
        }
    }

    /// Gives each phi of `block`, in order, a value from a new predecessor.
    pub fn add_incoming(
        &mut self,
        block: BlockRef,
        predecessor: Id,
        values: impl IntoIterator<Item = Id>,
    ) {
        for (phi, value) in self.phi_handles(block).into_iter().zip(values) {
            self.push_operand(phi, Operand::Id(value));
            self.push_operand(phi, Operand::Id(predecessor));
        }
    }

    /// Drops from the phis of `block` what they take from a former predecessor.
    pub fn remove_incoming(&mut self, block: BlockRef, predecessor: Id) {
        for phi in self.phi_handles(block) {
            if let Some(slot) = self.inst(phi).incoming_slot(predecessor) {
                self.update(phi, |phi| _ = phi.operands.drain(slot..slot + 2));
            }
        }
    }

    /// Makes `from`'s terminator name `new` wherever it names `old`. Phis are the caller's to repair.
    pub fn redirect_edge(&mut self, from: BlockRef, old: Id, new: Id) {
        let terminator = self.block(from).terminator().handle();
        self.update(terminator, |branch| branch.map_ids(|id| if id == old { new } else { id }));
    }

    /// Replaces a block's terminator. Phis are the caller's to repair.
    pub fn set_terminator(&mut self, block: BlockRef, terminator: Instruction) {
        self.replace(self.block(block).terminator().handle(), terminator);
    }

    fn phi_handles(&self, block: BlockRef) -> Vec<InstRef> {
        self.block(block).phis().map(|phi| phi.handle()).collect()
    }
}
