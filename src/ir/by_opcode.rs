//! The instructions in blocks by their opcode, so that a rare one is found without a scan.

use super::{Inst, InstRef, Instruction, Module, Opcode, module::Insts};
use rustc_hash::FxHashMap;
use spirv::{GlslStd450Op, Op};

#[derive(Clone, Default)]
pub(super) struct ByOpcode {
    /// In the order in which each opcode first came.
    groups: Vec<(Opcode, Vec<InstRef>)>,
    places: FxHashMap<Opcode, u32>,
}

/// An extended instruction goes by its number alone, so that its group never depends on another
/// instruction.
fn group_of(inst: &Instruction) -> Opcode {
    let glsl = (inst.op() == Op::ExtInst).then(|| GlslStd450Op::from_u32(inst.word(1)));
    glsl.flatten().map_or(Opcode::Core(inst.op()), Opcode::Glsl)
}

impl Module {
    /// Each opcode that the blocks have or had, with its instructions in an order that only the
    /// edits so far decide. A GLSL.std.450 group also holds other sets' instructions of that number.
    pub fn insts_by_opcode(&self) -> impl ExactSizeIterator<Item = (Opcode, Insts<'_>)> + Clone {
        self.index.by_opcode.groups.iter().map(|(opcode, insts)| (*opcode, self.view(insts)))
    }

    /// The instructions in blocks that have a core opcode.
    pub fn insts_of(&self, op: Op) -> Insts<'_> {
        self.view(self.group(Opcode::Core(op)))
    }

    fn group(&self, opcode: Opcode) -> &[InstRef] {
        let ByOpcode { groups, places } = &self.index.by_opcode;
        places.get(&opcode).map_or(&[], |&place| &groups[place as usize].1)
    }

    fn group_mut(&mut self, handle: InstRef) -> &mut Vec<InstRef> {
        let opcode = group_of(&self.nodes[handle.index()].inst);
        let ByOpcode { groups, places } = &mut self.index.by_opcode;
        let place = *places.entry(opcode).or_insert_with(|| {
            groups.push((opcode, Vec::new()));
            groups.len() as u32 - 1
        });
        &mut groups[place as usize].1
    }

    pub(super) fn join_group(&mut self, handle: InstRef) {
        let group = self.group_mut(handle);
        group.push(handle);
        self.nodes[handle.index()].place_in_group = group.len() as u32 - 1;
    }

    pub(super) fn leave_group(&mut self, handle: InstRef) {
        let place = self.nodes[handle.index()].place_in_group;
        let group = self.group_mut(handle);
        group.swap_remove(place as usize);
        if let Some(&moved) = group.get(place as usize) {
            self.nodes[moved.index()].place_in_group = place;
        }
    }

    /// Whether an instruction in a block is listed under its opcode.
    pub(super) fn is_grouped(&self, inst: Inst<'_>) -> bool {
        let place = self.nodes[inst.handle().index()].place_in_group;
        self.group(group_of(&inst)).get(place as usize) == Some(&inst.handle())
    }
}
