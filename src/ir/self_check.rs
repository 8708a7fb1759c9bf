//! Checks that the editor kept its tables current, and that what it was given would read back.

use super::{
    Function, Id, Inst, InstRef, Instruction, Module, Operand, OperandRef, Parent, index::used_ids,
};
use smallvec::SmallVec;

impl Module {
    /// Compares the tables with the instructions, and names the first difference.
    pub fn check_index(&self) -> Result<(), String> {
        let (mut defs, mut uses, mut words) = (0, 0, 0);
        for inst in self.insts() {
            self.check_place(inst)?;
            defs += usize::from(inst.id != Id::NONE);
            uses += used_ids(inst.handle(), &inst).count();
            words += inst.word_count();
        }
        self.functions().try_for_each(Function::check_block_positions)?;
        let is_current = |id: Id, operand: &OperandRef| {
            let node = &self.nodes[operand.inst.index()];
            node.parent != Parent::Removed && node.inst.word(operand.slot()) == id.get()
        };
        let stale =
            self.index.uses.iter().filter(|(id, uses)| !uses.0.iter().all(|u| is_current(*id, u)));
        if let Some(id) = stale.map(|(id, _)| id).min() {
            return Err(format!("a recorded use of {id} is gone"));
        }
        let recorded_uses = self.index.uses.iter().map(|(_, uses)| uses.0.len()).sum();
        let recorded_defs = self.index.defs.iter().filter(|(_, def)| def.is_some()).count();
        let recorded = (recorded_defs, recorded_uses, self.index.words);
        if recorded != (defs, uses, words) {
            let real = (defs, uses, words);
            return Err(format!(
                "(definitions, uses, words) are {real:?} but recorded as {recorded:?}"
            ));
        }
        Ok(())
    }

    /// [`Module::check_index`] for what the tables say of one instruction, which may be removed.
    pub fn check_index_of(&self, handle: InstRef) -> Result<(), String> {
        let inst = self.inst(handle);
        if inst.parent() == Parent::Removed {
            return Ok(());
        }
        self.check_place(inst)?;
        let is_recorded = |(id, operand)| self.index.uses(id).iter().rev().any(|&u| u == operand);
        match used_ids(handle, &inst).all(is_recorded) {
            true => Ok(()),
            false => Err(format!("a use in `{inst}` is not recorded")),
        }
    }

    fn check_place(&self, inst: Inst<'_>) -> Result<(), String> {
        if self.list(inst.parent()).get(inst.position()) != Some(&inst.handle()) {
            Err(format!("`{inst}` is not where it is recorded to be"))
        } else if inst.id != Id::NONE && self.def(inst.id) != Some(inst) {
            Err(format!("`{inst}` is not the only definition of its id"))
        } else if inst.block().is_some() && !self.is_grouped(inst) {
            Err(format!("`{inst}` is not listed under its opcode"))
        } else {
            Ok(())
        }
    }

    /// Checks that an instruction built in memory has the operand kinds that reading it would give.
    pub fn check_grammar(&self, inst: &Instruction) -> Result<(), String> {
        if inst.is_unknown() || inst.is_plainly_grammatical() {
            return Ok(());
        }
        let words: SmallVec<[u32; 8]> = inst.words_from(0).collect();
        let as_decoded = inst.operands.iter().map(|&operand| match operand {
            Operand::OpaqueLiteral(word) => Operand::Opaque(word),
            _ => operand,
        });
        match self.decode(inst.opcode.into(), (inst.ty, inst.id), &words, None) {
            Ok(read) if as_decoded.eq(read.operands.iter().copied()) => Ok(()),
            Ok(_) => Err("its ids and literals are not where the grammar has them".into()),
            Err(malformed) => Err(malformed.to_string()),
        }
    }
}

impl Function<'_> {
    /// [`Module::check_index`] for the places of the blocks.
    pub fn check_block_positions(self) -> Result<(), String> {
        let mut blocks = self.blocks().enumerate();
        match blocks.find(|&(n, block)| block.position() != n || block.function() != self) {
            Some((_, block)) => {
                Err(format!("block {} is not where it is recorded to be", block.id()))
            }
            None => Ok(()),
        }
    }
}
