//! The only way to change a module: edits of instructions. Edits of blocks are in `edit_blocks`.

use super::{
    BlockRef, FuncRef, Id, InstRef, Instruction, Module, OpClass, Operand, OperandRef, Section,
    Touch, Version,
    module::{FunctionData, Node, Parent},
};
use spirv::{Op, StorageClass};
use std::ops::Deref;

/// Changes a module and keeps its indexes and revisions current. It does not keep the module
/// valid: that is the caller's job. It dereferences to the [`Module`] for reading.
pub struct Editor<'m> {
    pub(super) module: &'m mut Module,
}

impl Deref for Editor<'_> {
    type Target = Module;

    fn deref(&self) -> &Module {
        self.module
    }
}

impl Module {
    /// Starts editing.
    pub fn edit(&mut self) -> Editor<'_> {
        Editor { module: self }
    }

    /// Changes the list that holds instructions, and renumbers it from `first` on.
    pub(super) fn relist(
        &mut self,
        parent: Parent,
        first: usize,
        change: impl FnOnce(&mut Vec<InstRef>),
    ) {
        let list = match parent {
            Parent::Section(section) => &mut self.sections[section as usize],
            Parent::Head(function) => &mut self.functions[function.index()].head,
            Parent::Block(block) => &mut self.blocks[block.index()].insts,
            Parent::Tail(function) => &mut self.functions[function.index()].tail,
            Parent::Removed => return,
        };
        change(list);
        for (position, handle) in list.iter().enumerate().skip(first) {
            let node = &mut self.nodes[handle.index()];
            (node.parent, node.position) = (parent, position as u32);
        }
    }
}

impl Editor<'_> {
    fn place(&self, inst: InstRef) -> (Parent, usize) {
        let node = &self.nodes[inst.index()];
        (node.parent, node.position as usize)
    }

    fn attach(&mut self, inst: InstRef, parent: Parent, position: usize) {
        self.module.relist(parent, position, |list| list.insert(position, inst));
        self.module.link(inst);
    }

    fn detach(&mut self, inst: InstRef) {
        let (parent, position) = self.place(inst);
        self.module.unlink(inst);
        self.module.relist(parent, position, |list| _ = list.remove(position));
        self.module.nodes[inst.index()].parent = Parent::Removed;
    }

    fn insert(&mut self, parent: Parent, position: usize, inst: Instruction) -> InstRef {
        let handle = InstRef(self.nodes.len() as u32);
        self.module.nodes.push(Node { inst, parent, position: 0, place_in_group: 0 });
        self.attach(handle, parent, position);
        handle
    }

    pub(super) fn push(&mut self, parent: Parent, inst: Instruction) -> InstRef {
        self.insert(parent, self.list(parent).len(), inst)
    }

    /// Inserts an instruction before another.
    pub fn insert_before(&mut self, anchor: InstRef, inst: Instruction) -> InstRef {
        let (parent, position) = self.place(anchor);
        self.insert(parent, position, inst)
    }

    /// Inserts an instruction after another, which may be a label or an `OpFunction`.
    pub fn insert_after(&mut self, anchor: InstRef, inst: Instruction) -> InstRef {
        let (parent, position) = self.place(anchor);
        self.insert(parent, position + 1, inst)
    }

    /// Inserts an instruction right after a block's label.
    pub fn prepend(&mut self, block: BlockRef, inst: Instruction) -> InstRef {
        self.insert(Parent::Block(block), 1, inst)
    }

    /// Adds an instruction at the very end of a block that has no terminator yet.
    pub fn append(&mut self, block: BlockRef, inst: Instruction) -> InstRef {
        self.push(Parent::Block(block), inst)
    }

    /// Adds an instruction at the end of a section.
    pub fn append_to(&mut self, section: Section, inst: Instruction) -> InstRef {
        self.push(Parent::Section(section), inst)
    }

    /// Adds a type, a constant or another global after the others. From SPIR-V 1.4 on, a variable
    /// joins the interface of every entry point.
    pub fn declare(&mut self, inst: Instruction) -> InstRef {
        if inst.op() == Op::Variable && self.version() >= Version::V1_4 {
            let entry_points: Vec<_> = self.entry_points().map(|e| e.inst().handle()).collect();
            for entry_point in entry_points {
                self.push_operand(entry_point, Operand::Id(inst.id()));
            }
        }
        self.append_to(Section::Globals, inst)
    }

    /// Adds a variable of a pointer type: first in `function` for the Function class, and after
    /// the globals otherwise. An initialiser of [`Id::NONE`] is left out.
    pub fn add_variable(
        &mut self,
        (ty, id): (impl Into<Id>, impl Into<Id>),
        class: StorageClass,
        initializer: impl Into<Id>,
        function: Option<FuncRef>,
    ) -> InstRef {
        let variable = Instruction::value(Op::Variable, ty, id).literals([class as u32]);
        let variable = variable.ids(initializer.into().some());
        let entry = function.and_then(|function| self.function(function).entry());
        match entry.filter(|_| class == StorageClass::Function) {
            Some(entry) => self.prepend(entry.handle(), variable),
            None => self.declare(variable),
        }
    }

    /// Adds a function with no parameters or blocks after the others, given its `OpFunction`.
    pub fn add_function(&mut self, def: Instruction) -> FuncRef {
        let function = self.open_function(def);
        self.push(Parent::Tail(function), Instruction::new(Op::FunctionEnd));
        function
    }

    /// Adds a function after the others, given its `OpFunction`, its parameters and its blocks.
    pub fn add_whole_function(
        &mut self,
        insts: impl IntoIterator<Item = Instruction>,
    ) -> Option<FuncRef> {
        let mut insts = insts.into_iter();
        let function = self.add_function(insts.next()?);
        let mut parent = Parent::Head(function);
        for inst in insts {
            match inst.op() {
                Op::Label => parent = Parent::Block(self.append_block(function, inst.id())),
                _ => _ = self.push(parent, inst),
            }
        }
        Some(function)
    }

    pub(super) fn open_function(&mut self, def: Instruction) -> FuncRef {
        let function = FuncRef(self.functions.len() as u32);
        let position = self.function_order.len() as u32;
        self.module.functions.push(FunctionData { position, ..FunctionData::default() });
        self.module.function_order.push(function);
        self.push(Parent::Head(function), def);
        function
    }

    /// Adds a parameter after the others. The function's type is the caller's to change.
    pub fn add_parameter(
        &mut self,
        function: FuncRef,
        ty: impl Into<Id>,
        id: impl Into<Id>,
    ) -> InstRef {
        self.push(Parent::Head(function), Instruction::value(Op::FunctionParameter, ty, id))
    }

    /// Takes a function out, with the names and decorations of all that it defines.
    pub fn erase_function(&mut self, function: FuncRef) {
        let insts: Vec<_> = self.function(function).all_insts().map(|i| i.handle()).collect();
        insts.into_iter().rev().for_each(|inst| self.erase(inst));
        self.module.functions[function.index()].blocks.clear();
        self.relist_functions(|order| order.retain(|&other| other != function));
    }

    /// Swaps two functions in the listing.
    pub fn swap_functions(&mut self, a: FuncRef, b: FuncRef) {
        let [a, b] = [a, b].map(|function| self.functions[function.index()].position as usize);
        self.relist_functions(|order| order.swap(a, b));
    }

    fn relist_functions(&mut self, change: impl FnOnce(&mut Vec<FuncRef>)) {
        change(&mut self.module.function_order);
        for (function, position) in self.module.function_order.iter().zip(0..) {
            self.module.functions[function.index()].position = position;
        }
        self.module.call_revision.bump();
        self.module.note(Touch::FunctionOrder);
    }

    /// Takes an instruction out, and leaves whatever refers to its result.
    pub fn remove(&mut self, inst: InstRef) -> Instruction {
        self.detach(inst);
        std::mem::replace(&mut self.module.nodes[inst.index()].inst, Instruction::new(Op::Nop))
    }

    /// Takes an instruction out with the names and decorations of its result.
    pub fn erase(&mut self, inst: InstRef) {
        let id = self.remove(inst).id();
        self.erase_annotations(id);
    }

    /// Removes the names and decorations of an id.
    pub fn erase_annotations(&mut self, id: Id) {
        let find = |module: &Module| {
            let annotates =
                |section| matches!(section, Some(Section::Debug | Section::Annotations));
            module.uses(id).find(|u| annotates(u.user.section())).map(|u| (u.handle(), u.user.op()))
        };
        while let Some((operand, op)) = find(self) {
            let slot = operand.slot();
            match op {
                Op::GroupDecorate => {
                    self.update(operand.inst, |group| _ = group.operands.remove(slot))
                }
                Op::GroupMemberDecorate => {
                    self.update(operand.inst, |group| _ = group.operands.drain(slot..slot + 2));
                }
                _ => _ = self.remove(operand.inst),
            }
        }
    }

    /// Gives `to` the decorations of `from`, after all other annotations.
    pub fn copy_decorations(&mut self, from: Id, to: Id) {
        let annotations: Vec<_> =
            self.annotations(from).map(|(inst, slot)| (inst.handle(), slot)).collect();
        for (annotation, slot) in annotations {
            let mut copy = self.inst(annotation).get().clone();
            if slot == 0 {
                copy.operands[0] = Operand::Id(to);
                self.append_to(Section::Annotations, copy);
            } else if copy.op() == Op::GroupDecorate {
                self.push_operand(annotation, Operand::Id(to));
            }
        }
    }

    /// Moves an instruction to just before another.
    pub fn move_before(&mut self, inst: InstRef, anchor: InstRef) {
        self.detach(inst);
        let (parent, position) = self.place(anchor);
        self.attach(inst, parent, position);
    }

    /// Moves an instruction to just after another.
    pub fn move_after(&mut self, inst: InstRef, anchor: InstRef) {
        self.detach(inst);
        let (parent, position) = self.place(anchor);
        self.attach(inst, parent, position + 1);
    }

    /// Moves a global to after all the others.
    pub fn move_to_end_of_globals(&mut self, inst: InstRef) {
        self.detach(inst);
        self.attach(inst, Parent::Section(Section::Globals), self.globals().len());
    }

    /// Changes an instruction in any way, in place.
    pub fn update(&mut self, inst: InstRef, change: impl FnOnce(&mut Instruction)) {
        self.module.unlink(inst);
        change(&mut self.module.nodes[inst.index()].inst);
        self.module.link(inst);
    }

    /// Puts another instruction in the place of one. The handle and the source line stay.
    pub fn replace(&mut self, inst: InstRef, new: Instruction) {
        self.update(inst, |old| *old = Instruction { lines: old.lines.take(), ..new });
    }

    /// Adds an operand that is no label and no callee after the others.
    pub fn push_operand(&mut self, inst: InstRef, operand: Operand) {
        let node = &mut self.module.nodes[inst.index()];
        let slot = node.inst.operands.len() as u32;
        node.inst.operands.push(operand);
        self.module.index.words += 1;
        if let Some(id) = operand.possible_id() {
            self.module.index.add_use(id, OperandRef { inst, slot }, node.parent);
        }
        self.module.touch(inst);
    }

    /// Points an id operand at another id. Analyses stay valid unless it is a label or a callee.
    pub fn set_operand(&mut self, operand: OperandRef, id: impl Into<Id>) {
        let (id, slot, user) = (id.into(), operand.slot(), self.inst(operand.inst));
        let shapes_analyses = match user.op() {
            Op::Branch | Op::EntryPoint => true,
            Op::BranchConditional | Op::Switch => slot > 0,
            Op::FunctionCall => slot == 0,
            op => op.is_merge(),
        };
        if shapes_analyses || user.section() == Some(Section::Globals) {
            return self.update(operand.inst, |inst| inst.operands[slot] = Operand::Id(id));
        }
        // An annotation is noted with its old target too.
        self.module.touch(operand.inst);
        let node = &mut self.module.nodes[operand.inst.index()];
        let old = std::mem::replace(&mut node.inst.operands[slot], Operand::Id(id));
        self.module.index.remove_use(old.word().into(), operand, node.parent);
        self.module.index.add_use(id, operand, node.parent);
        self.module.touch(operand.inst);
    }

    /// Points every use of `old` that `wanted` accepts at `new`.
    pub fn replace_uses(&mut self, old: Id, new: Id, wanted: impl Fn(super::Use<'_>) -> bool) {
        let known = self.uses(old).filter(|u| u.user.id_at(u.slot) == old && wanted(*u));
        for operand in known.map(|u| u.handle()).collect::<Vec<_>>() {
            self.set_operand(operand, new);
        }
    }
}
