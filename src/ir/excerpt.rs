//! A small module that holds only what some new code refers to.

use super::{Id, IdSet, Inst, Instruction, Module, Section};
use spirv::Op;

impl Module {
    /// The globals and functions that these instructions name, directly or not, with their ids and
    /// annotations. It has the capabilities and the memory model too, but no entry point.
    pub fn excerpt_for(&self, code: &[Instruction]) -> Module {
        let leading = [Section::Capabilities, Section::Extensions, Section::MemoryModel];
        let mut kept: Vec<_> = leading.into_iter().flat_map(|s| self.section(s)).collect();
        let mut functions = Vec::new();
        let (mut pending, mut seen) =
            (Vec::from_iter(code.iter().flat_map(named)), IdSet::default());
        while let Some(id) = pending.pop() {
            let Some(def) = self.def(id).filter(|_| seen.insert(id)) else { continue };
            if let Some(function) = self.find_function(id) {
                pending.extend(function.all_insts().flat_map(|inst| named(inst.get())));
                functions.push(function);
            } else if def.section().is_some() {
                pending.extend(named(&def));
                kept.push(def);
            }
            for (annotation, _) in self.annotations(id) {
                pending.push(annotation.id_at(0));
                kept.push(annotation);
            }
            if def.op() == Op::TypePointer && def.word(0) == PHYSICAL {
                let users = def.uses().map(|operand| operand.user);
                kept.extend(users.filter(|user| user.op() == Op::TypeForwardPointer));
            }
        }
        kept.sort_unstable_by_key(|inst| (inst.section(), inst.position()));
        kept.dedup();
        functions
            .sort_unstable_by_key(|function| self.functions[function.handle().index()].position);

        let mut excerpt = Module { version: self.version, bound: self.bound, ..Module::default() };
        let (mut edit, copy) = (excerpt.edit(), |inst: Inst<'_>| inst.get().clone());
        kept.into_iter().for_each(|inst| _ = edit.push(inst.parent(), copy(inst)));
        for function in functions {
            let code = function.all_insts().take_while(|inst| inst.op() != Op::FunctionEnd);
            edit.add_whole_function(code.map(copy));
        }
        excerpt
    }
}

/// The one storage class whose pointers may be declared ahead.
const PHYSICAL: u32 = spirv::StorageClass::PhysicalStorageBuffer as u32;

fn named(inst: &Instruction) -> impl Iterator<Item = Id> {
    inst.operand_ids().chain(inst.type_id().some())
}
