//! Gives switches a plain shape, and keeps what they do.

use super::Surgery;
use crate::{
    analysis::Analyses,
    ir::{Block, BlockRef, Id, IdMap, Instruction, Operand},
    known::falls_into,
};
use spirv::Op;

impl Surgery<'_> {
    /// Each call moves the last case of one chain.
    pub(super) fn end_fall_through(&mut self, handle: BlockRef) -> Option<()> {
        let header = self.block(handle);
        let (flow, cases) =
            (Analyses::default().flow(header.function()), header.successors().to_vec());
        let falls = |from, to| falls_into(&flow, header, from, to);
        let last = cases.iter().copied().find(|&case| {
            cases.iter().any(|&other| falls(other, case))
                && !cases.iter().any(|&other| falls(case, other))
        })?;
        let outside = |from: &Block<'_>| !flow.structurally_dominates(last, *from);
        let sources = last.predecessors().into_iter().filter(outside).map(Block::handle).collect();
        let breaks = header.merge_block()?.predecessors().into_iter().filter(outside);
        let (breaks, last) = (breaks.map(Block::handle).collect(), last.handle());
        self.defer(handle, last, sources, breaks)
    }

    /// Each call gets a branch out of one switch.
    pub(super) fn leave_switch_first(&mut self, handle: BlockRef) -> Option<()> {
        let block = self.block(handle);
        let flow = Analyses::default().flow(block.function());
        let exit = flow.enclosing_loop(block)?.merge_block().filter(|&it| block.branches_to(it))?;
        let around = std::iter::once(block).chain(flow.enclosing_headers(block));
        let header = around
            .take_while(|header| !header.is_loop_header())
            .find(|header| header.terminator().op() == Op::Switch)?;
        let breaks = header.merge_block()?.predecessors().into_iter().map(Block::handle).collect();
        self.defer(header.handle(), exit.handle(), vec![handle], breaks)
    }

    /// Makes the branches from `sources` to `target` set a flag and leave the switch. A new block
    /// after it, which the `breaks` lead to as well, goes to the target if the flag is set.
    fn defer(
        &mut self,
        header: BlockRef,
        target: BlockRef,
        sources: Vec<BlockRef>,
        mut breaks: Vec<BlockRef>,
    ) -> Option<()> {
        let (function, merge) = (self.block(header).function(), self.block(header).merge_block()?);
        let flow = Analyses::default().flow(function);
        // The merge block may head a loop, whose back edge stays.
        breaks.retain(|&from| !flow.structurally_dominates(merge, self.block(from)));
        let is_case = flow.enclosing_header(self.block(target)) == Some(self.block(header));
        let (function, (merge, merge_id)) = (function.handle(), (merge.handle(), merge.id()));
        let target_id = self.block(target).id();
        self.demote_phis(target)?;
        self.demote_phis(merge)?;

        let boolean = self.global(Instruction::new(Op::TypeBool))?;
        let (no, yes) = (self.constant(boolean, 0)?, self.constant(boolean, 1)?);
        let (flag, start) = (self.local(function, boolean)?, self.block(header).end().handle());
        self.insert_before(start, Instruction::store(flag, no));
        let gate_id = self.fresh_id();
        let gate = self.add_block_before(merge, gate_id);
        self.update(start, |marker| marker.operands[0] = Operand::Id(gate_id));
        breaks.into_iter().for_each(|from| self.redirect_edge(from, merge_id, gate_id));

        for from in sources {
            let (branch, end) = (self.block(from).terminator(), self.block(from).end().handle());
            let (condition, arms) = (branch.id_at(0), [branch.id_at(1), branch.id_at(2)]);
            let is_taken = match branch.op() {
                Op::Switch => {
                    let stub_id = self.fresh_id();
                    let stub = self.add_block_before(gate, stub_id);
                    self.append(stub, Instruction::store(flag, yes));
                    self.append(stub, Instruction::branch(gate_id));
                    self.redirect_edge(from, target_id, stub_id);
                    continue;
                }
                Op::BranchConditional if arms[1] != target_id => condition,
                Op::BranchConditional if arms[0] != target_id => {
                    let not = Instruction::value(Op::LogicalNot, boolean, Id::NONE);
                    self.compute(end, not.ids([condition]))
                }
                _ => yes,
            };
            self.insert_before(end, Instruction::store(flag, is_taken));
            self.redirect_edge(from, target_id, gate_id);
            // SPIR-V 1.6 forbids a conditional branch with equal targets.
            let block = self.block(from);
            if block.successors().len() == 1 && block.merge_inst().is_none() {
                self.set_terminator(from, Instruction::branch(gate_id));
            }
        }

        let marker = self.append(gate, Instruction::selection_merge(merge_id));
        let is_set = self.compute(marker, Instruction::load(boolean, Id::NONE, flag));
        // A case may break from inside a selection, which only a switch allows.
        let branch = if is_case {
            let uint = self.global(Instruction::new(Op::TypeInt).literals([32, 0]))?;
            let (zero, one) = (self.constant(uint, 0)?, self.constant(uint, 1)?);
            let select = Instruction::value(Op::Select, uint, Id::NONE).ids([is_set, one, zero]);
            let selector = self.compute(marker, select);
            Instruction::new(Op::Switch).ids([selector, merge_id]).literals([1]).ids([target_id])
        } else {
            Instruction::branch_if(is_set, target_id, merge_id)
        };
        self.append(gate, branch);
        // A needless reordering would take away another entry's construct too.
        let flow = Analyses::default().flow(self.function(function));
        let is_early = |block: Block<'_>| {
            flow.immediate_dominator(block).is_some_and(|above| above.position() > block.position())
        };
        if self.function(function).blocks().any(is_early) {
            self.reorder(function);
        }
        self.repair_dominance(function)
    }

    /// The selector is changed to a target's first literal where it equals another of them.
    pub(super) fn one_literal_each(&mut self, header: BlockRef) -> Option<()> {
        let (switch, point) = (self.block(header).terminator(), self.block(header).end().handle());
        let ty = switch.type_at(0).filter(|ty| ty.is_int32() && switch.op() == Op::Switch)?.id();
        let (mut selector, default) = (switch.id_at(0), switch.id_at(1));
        let cases: Vec<_> = switch.cases().filter(|&(_, label)| label != default).collect();
        let boolean = self.global(Instruction::new(Op::TypeBool))?;
        let (mut firsts, mut kept) = (IdMap::default(), Vec::new());
        for (literal, label) in cases {
            let first = *firsts.entry(label).or_insert(literal);
            if first == literal {
                kept.push((literal as u32, label));
                continue;
            }
            let mut constant = |bits| self.constant_from(ty, &mut std::iter::once(bits));
            let (first, literal) = (constant(first)?, constant(literal)?);
            let equal = Instruction::value(Op::IEqual, boolean, Id::NONE).ids([selector, literal]);
            let equal = self.compute(point, equal);
            let select = Instruction::value(Op::Select, ty, Id::NONE).ids([equal, first, selector]);
            selector = self.compute(point, select);
        }
        let bare = Instruction::new(Op::Switch).ids([selector, default]);
        let switch =
            kept.into_iter().fold(bare, |it, (literal, label)| it.literals([literal]).ids([label]));
        self.set_terminator(header, switch);
        Some(())
    }

    /// The selector becomes the number of the case that it equals, or 0 for none.
    pub(super) fn number_cases(&mut self, header: BlockRef) -> Option<()> {
        let (switch, point) = (self.block(header).terminator(), self.block(header).end().handle());
        let (wide, ty, default) = (switch.id_at(0), switch.type_at(0)?.id(), switch.id_at(1));
        let cases: Vec<_> = switch.cases().zip(1..).collect();
        let boolean = self.global(Instruction::new(Op::TypeBool))?;
        let uint = self.global(Instruction::new(Op::TypeInt).literals([32, 0]))?;
        let mut selector = self.constant(uint, 0)?;
        for &((literal, _), number) in &cases {
            let literal = self.constant_from(ty, &mut std::iter::once(literal))?;
            let equal = Instruction::value(Op::IEqual, boolean, Id::NONE).ids([wide, literal]);
            let operands = [self.compute(point, equal), self.constant(uint, number)?, selector];
            let select = Instruction::value(Op::Select, uint, Id::NONE).ids(operands);
            selector = self.compute(point, select);
        }
        let mut switch = Instruction::new(Op::Switch).ids([selector, default]);
        for ((_, label), number) in cases {
            switch = switch.literals([number as u32]).ids([label]);
        }
        self.set_terminator(header, switch);
        Some(())
    }
}
