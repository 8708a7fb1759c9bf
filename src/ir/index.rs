//! The look-up tables that every edit keeps current.

use super::{
    Id, IdMap, IdSet, IdTable, InstRef, Instruction, Module, OpClass, OperandRef, Section,
    by_opcode::ByOpcode, module::Parent, type_summary::Summary,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;
use spirv::Op;
use std::hash::BuildHasher;

#[derive(Default)]
pub(super) struct Uses(pub SmallVec<[OperandRef; 2]>);

/// `SmallVec`'s own clone goes item by item.
impl Clone for Uses {
    fn clone(&self) -> Uses {
        Uses(SmallVec::from_slice(&self.0))
    }
}

#[derive(Clone, Default)]
pub(super) struct Index {
    pub defs: IdTable<Option<InstRef>>,
    pub uses: IdTable<Uses>,
    /// The uses in annotations, listed again so that finding a type's decorations skips its other uses.
    pub annotations: IdMap<SmallVec<[OperandRef; 2]>>,
    pub types: IdMap<Summary>,
    pub by_opcode: ByOpcode,
    pub largest_id: Id,
    pub words: usize,
    retired: IdSet,
    globals: FxHashMap<u64, SmallVec<[InstRef; 2]>>,
}

impl Index {
    /// For a module with this id bound and this many words.
    pub fn for_module(bound: u32, words: usize) -> Index {
        let (defs, uses) = (IdTable::for_ids(bound, words), IdTable::for_ids(bound, words));
        let mut index = Index { defs, uses, ..Index::default() };
        // Growing these from nothing would take much of the time to read a small module.
        let few = (words / 16).min(128);
        index.globals.reserve(few);
        index.types.reserve(few / 2);
        index
    }

    #[inline]
    pub fn def(&self, id: Id) -> Option<InstRef> {
        *self.defs.get(id)?
    }

    #[inline]
    pub fn uses(&self, id: Id) -> &[OperandRef] {
        self.uses.get(id).map_or(&[], |uses| &uses.0)
    }

    pub fn has_seen(&self, id: Id) -> bool {
        self.def(id).is_some() || self.retired.contains(&id)
    }

    /// Keeps an id that no stored instruction defines from being taken for fresh.
    pub fn retire(&mut self, id: Id) {
        self.retired.insert(id);
        self.largest_id = self.largest_id.max(id);
    }

    pub fn globals_hashed_like(&self, inst: &Instruction) -> &[InstRef] {
        self.globals.get(&content_hash(inst)).map_or(&[], |handles| handles)
    }

    #[inline]
    pub fn add_use(&mut self, id: Id, operand: OperandRef, parent: Parent) {
        self.uses.entry(id).0.push(operand);
        if parent == Parent::Section(Section::Annotations) {
            self.annotations.entry(id).or_default().push(operand);
        }
    }

    pub fn remove_use(&mut self, id: Id, operand: OperandRef, parent: Parent) {
        let uses = &mut self.uses.entry(id).0;
        if let Some(at) = uses.iter().rposition(|&listed| listed == operand) {
            uses.swap_remove(at);
        }
        if parent == Parent::Section(Section::Annotations) {
            self.annotations.entry(id).or_default().retain(|listed| *listed != operand);
        }
    }
}

fn content_hash(inst: &Instruction) -> u64 {
    FxBuildHasher.hash_one((inst.opcode, inst.ty, &inst.operands))
}

pub(super) fn used_ids(
    handle: InstRef,
    inst: &Instruction,
) -> impl Iterator<Item = (Id, OperandRef)> {
    inst.operands.iter().zip(0..).filter_map(move |(operand, slot)| {
        Some((operand.possible_id()?, OperandRef { inst: handle, slot }))
    })
}

impl Module {
    /// Enters an instruction that has its place into the tables.
    pub(super) fn link(&mut self, handle: InstRef) {
        let node = &self.nodes[handle.index()];
        let (inst, index) = (&node.inst, &mut self.index);
        index.words += inst.word_count();
        let mut displaced = None;
        if let Some(id) = inst.id.some() {
            displaced = index.defs.entry(id).replace(handle);
            index.largest_id = index.largest_id.max(id);
            self.bound = self.bound.max(id.get().saturating_add(1));
        }
        for (id, operand) in used_ids(handle, inst) {
            index.add_use(id, operand, node.parent);
            if id.get() < self.bound {
                index.largest_id = index.largest_id.max(id);
            }
        }
        if node.parent == Parent::Section(Section::Globals) {
            index.globals.entry(content_hash(inst)).or_default().push(handle);
            if let Some(ty) = self.inst(handle).as_type() {
                self.index.types.insert(ty.id(), Summary::of(ty));
            }
        } else if let Parent::Block(_) = node.parent {
            self.join_group(handle);
        }
        displaced.into_iter().for_each(|other| self.touch(other));
        self.note_change(handle, 1);
    }

    /// Takes an instruction that still has its place out of the tables.
    pub(super) fn unlink(&mut self, handle: InstRef) {
        let node = &self.nodes[handle.index()];
        let (inst, index) = (&node.inst, &mut self.index);
        index.words -= inst.word_count();
        // An effect may define an id anew before it drops the old definition.
        if index.def(inst.id) == Some(handle) {
            *index.defs.entry(inst.id) = None;
            index.retired.insert(inst.id);
        }
        for (id, operand) in used_ids(handle, inst) {
            index.remove_use(id, operand, node.parent);
        }
        if node.parent == Parent::Section(Section::Globals) {
            index.globals.entry(content_hash(inst)).or_default().retain(|listed| *listed != handle);
        } else if let Parent::Block(_) = node.parent {
            self.leave_group(handle);
        }
        self.note_change(handle, -1);
    }

    fn note_change(&mut self, handle: InstRef, count: i32) {
        let inst = self.inst(handle);
        let (op, opaque) = (inst.op(), inst.is_opaque());
        let converges = inst.block().is_some() && inst.is_convergent();
        if let Some(function) = inst.function().map(|function| function.handle()) {
            if opaque {
                let data = &mut self.functions[function.index()];
                data.opaque_insts = data.opaque_insts.wrapping_add_signed(count);
            }
            if op == Op::Label || op.is_merge() || op.is_terminator() {
                self.touch_flow(function);
            }
        }
        if converges || matches!(op, Op::Function | Op::FunctionCall | Op::EntryPoint) {
            self.call_revision.bump();
        }
        self.touch(handle);
    }
}
