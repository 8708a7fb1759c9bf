//! Straight-line code that spells out one instruction, and takes its ids from a list.

use crate::transform::prelude::*;

/// New instructions in order. A proposer builds it with no ids first, to count how many it needs.
pub struct Expansion<'a> {
    ids: &'a [u32],
    code: Vec<Instruction>,
    /// How many of the instructions have a result.
    results: usize,
}

impl<'a> Expansion<'a> {
    pub fn new(ids: &'a [u32]) -> Self {
        Expansion { ids, code: Vec::new(), results: 0 }
    }

    /// Adds an instruction with the next id, and returns that id.
    pub fn emit(&mut self, op: Op, ty: Type<'_>, operands: &[Id]) -> Id {
        self.push(Instruction::value(op, ty, Id::NONE).ids(operands))
    }

    /// Adds an `OpCompositeExtract` of a part of type `ty`.
    pub fn extract(&mut self, ty: Type<'_>, composite: Id, index: u32) -> Id {
        let extract = Instruction::value(Op::CompositeExtract, ty, Id::NONE);
        self.push(extract.ids([composite]).literals([index]))
    }

    /// Joins values with a commutative operation. After the first two, each new one goes on the left.
    pub fn fold(&mut self, op: Op, ty: Type<'_>, values: &[Id]) -> Id {
        let [first, second, rest @ ..] = values else { return Id::NONE };
        let start = self.emit(op, ty, &[*first, *second]);
        rest.iter().fold(start, |so_far, &next| self.emit(op, ty, &[next, so_far]))
    }

    /// Adds an `OpStore`, which takes no id.
    pub fn store(&mut self, pointer: Id, value: Id) {
        self.code.push(Instruction::store(pointer, value));
    }

    /// Adds any instruction that has a result, with the next id, and returns that id.
    pub fn push(&mut self, mut inst: Instruction) -> Id {
        let id = self.ids.get(self.results).map_or(Id::NONE, Id::from);
        inst.set_id(id);
        self.code.push(inst);
        self.results += 1;
        id
    }

    /// Takes the last instruction back, so that it can replace the original.
    pub fn pop(&mut self) -> Option<Instruction> {
        self.code.pop().inspect(|last| self.results -= usize::from(last.op() != Op::Store))
    }

    /// How many ids it needs.
    pub fn results(&self) -> usize {
        self.results
    }

    /// As many fresh ids as it needs.
    pub fn draw_ids(&self, p: &Proposer<'_>) -> Vec<u32> {
        (0..self.results).map(|_| p.fresh()).collect()
    }

    /// The code, if the list had exactly one id for each result.
    pub fn finish(self) -> Result<Vec<Instruction>, Refusal> {
        require(self.results == self.ids.len(), "the number of fresh ids is wrong")?;
        Ok(self.code)
    }
}

/// Code whose last result equals that of an instruction.
pub struct Recomputation {
    pub original: InstRef,
    pub code: Vec<Instruction>,
}

impl Recomputation {
    /// Inserts the code before the original, and returns the two results.
    pub fn insert(self, edit: &mut Edit<'_>) -> (Datum, Datum) {
        let last = self.code.last().map_or(Id::NONE, Instruction::id);
        self.code.into_iter().for_each(|inst| _ = edit.insert_before(self.original, inst));
        (Datum::whole(last), Datum::whole(edit.inst(self.original)))
    }
}
