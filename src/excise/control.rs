//! Changes the order and the roles of blocks, and keeps what they do.

use super::Surgery;
use crate::{
    analysis::Analyses,
    ir::{Block, BlockRef, FuncRef, Id, IdSet, Inst, Instruction},
};

impl Surgery<'_> {
    /// Lists each construct's blocks together, before its continue target and its merge block. None
    /// if they are in that order already.
    pub(super) fn reorder(&mut self, function: FuncRef) -> Option<()> {
        // What a depth-first search takes first comes last in its reverse post-order.
        fn onwards(block: Block<'_>) -> Vec<Block<'_>> {
            let ends = block.continue_target().into_iter().chain(block.merge_block());
            block.successors().into_iter().chain(ends).collect()
        }
        let entry = self.function(function).entry()?;
        let (mut order, mut seen) = (Vec::new(), IdSet::from_iter([entry.id()]));
        let mut path = vec![(entry, onwards(entry))];
        while let Some((block, left)) = path.last_mut() {
            match left.pop() {
                Some(next) if seen.insert(next.id()) => path.push((next, onwards(next))),
                Some(_) => {}
                None => {
                    order.push(block.handle());
                    path.pop();
                }
            }
        }
        order.reverse();
        let mut has_moved = false;
        for pair in order.windows(2) {
            if self.block(pair[0]).next() != Some(self.block(pair[1])) {
                self.move_block_after(pair[1], pair[0]);
                has_moved = true;
            }
        }
        has_moved.then_some(())
    }

    pub(super) fn drop_unreachable(&mut self, function: FuncRef) -> Option<()> {
        let flow = Analyses::default().flow(self.function(function));
        let blocks = self.function(function).blocks();
        let stray = blocks.filter(|&block| !flow.is_structurally_reachable(block));
        let stray: Vec<_> = stray.map(Block::handle).collect();
        for &block in &stray {
            let (label, successors) = (self.block(block).id(), self.block(block).successors());
            for next in successors.into_iter().map(Block::handle).collect::<Vec<_>>() {
                self.remove_incoming(next, label);
            }
        }
        for &block in &stray {
            for id in self.block(block).insts().map(|inst| inst.id()).collect::<Vec<_>>() {
                self.substitute_number(id, 1);
            }
            for inst in self.remove_block(block).iter().filter(|inst| inst.id() != Id::NONE) {
                self.erase_annotations(inst.id());
            }
        }
        let phis = self.function(function).blocks().flat_map(Block::phis);
        for phi in phis.filter(|phi| phi.operands.is_empty()).map(Inst::handle).collect::<Vec<_>>()
        {
            let id = self.inst(phi).id();
            self.substitute_number(id, 1);
            self.discard(phi)?;
        }
        (!stray.is_empty()).then_some(())
    }

    pub(super) fn split_header(&mut self, handle: BlockRef) -> Option<()> {
        let header = self.block(handle);
        let (label, flow) = (header.id(), Analyses::default().flow(header.function()));
        let owners = header.merge_of().into_iter().chain(header.continue_of());
        let owners = owners.filter(|&owner| owner != header).filter_map(Block::merge_inst);
        let ways_in = header.predecessors().into_iter();
        let ways_in = ways_in.filter(|&from| !flow.structurally_dominates(header, from));
        let namers: Vec<_> =
            owners.chain(ways_in.map(Block::terminator)).map(Inst::handle).collect();
        self.demote_phis(handle)?;
        let new = self.fresh_id();
        let block = self.add_block_before(handle, new);
        self.append(block, Instruction::branch(label));
        for inst in namers {
            self.update(inst, |inst| inst.map_ids(|id| if id == label { new } else { id }));
        }
        Some(())
    }
}
