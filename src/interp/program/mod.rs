//! A module's functions as one row of steps whose operands are resolved.
//!
//! SPIR-V has no recursion, so every result and local variable has one fixed slot among an
//! invocation's cells, and a call needs no frame of its own.

mod modifiers;
mod ranks;

use super::{
    cell::Number,
    globals::Globals,
    inputs::Inputs,
    interface::Interface,
    ops::Modifiers,
    shape::{ShapeId, Slot},
    team::needs_others,
    verdict::{Fault, NoVerdict},
};
use crate::ir::{EntryPoint, Id, IdMap, Inst, Module, OpClass};
use modifiers::Modified;
use spirv::{GlslStd450Op, ImageOperands, MemoryAccess, MemorySemantics, Op};
use std::ops::Range;

/// An instruction, ready to run.
pub struct Decoded<'m> {
    pub inst: Inst<'m>,
    pub op: Op,
    pub glsl: Option<GlslStd450Op>,
    pub result: Slot,
    args: Range<u32>,
    pub modifiers: Modifiers,
    /// Whether it waits for other invocations.
    pub meets: bool,
    /// Whether the Vulkan memory model lets barriers order it.
    pub is_non_private: bool,
    /// For the label of a loop header, the step of its merge block.
    pub loop_merge: Option<u32>,
    /// Why it cannot run.
    pub fault: Option<Fault>,
}

/// A module that is ready to run on any inputs with the same specialisation constants.
pub struct Program<'m> {
    pub module: &'m Module,
    pub(super) globals: Globals,
    pub(super) steps: Vec<Decoded<'m>>,
    /// How many cells an invocation has.
    pub(super) cells: usize,
    /// The [rank](ranks) of each block. It is empty if no step waits for other invocations.
    pub(super) ranks: IdMap<u32>,
    /// The shape of what each buffer address points to.
    pub(super) pointees: IdMap<Result<ShapeId, Fault>>,
    args: Vec<Slot>,
}

impl<'m> Program<'m> {
    pub fn new(module: &'m Module, inputs: &Inputs) -> Result<Program<'m>, NoVerdict> {
        if module.size() > 1 << 20 {
            return Err(Fault::TooLarge("the module").into());
        }
        let globals = Globals::new(module, inputs);
        let (steps, (ranks, pointees, args)) =
            (Vec::with_capacity(module.size() / 4), Default::default());
        let cells = globals.cells.len();
        let mut program = Program { module, globals, steps, cells, ranks, pointees, args };
        program.args.reserve(module.size() / 2);
        let modified = Modified::of(module);
        let functions = || module.functions().filter(|function| function.entry().is_some());
        for function in functions() {
            function.all_insts().for_each(|inst| program.add_step(inst, &modified));
        }
        (0..program.steps.len()).for_each(|index| program.resolve_operands(index));
        if program.steps.iter().any(|step| step.meets) {
            functions().for_each(|function| ranks::add_ranks(function, &mut program.ranks));
        }
        if program.globals.has_vulkan_model {
            program.mark_non_private();
        }
        Ok(program)
    }

    /// The resources and stage variables, if every variable can be modelled.
    pub fn interface(&self) -> Result<&Interface, NoVerdict> {
        let mut variables = self.module.globals().filter(|inst| inst.op() == Op::Variable);
        variables.try_for_each(|it| {
            self.globals.slot(it.id()).map(drop).map_err(|fault| fault.at(it))
        })?;
        Ok(&self.globals.interface)
    }

    /// The size of a compute entry point's workgroups, once specialised.
    pub fn workgroup_size(&self, entry: EntryPoint<'_>) -> Result<[u32; 3], NoVerdict> {
        self.globals.workgroup_size(entry).map_err(|fault| fault.at(entry.inst()))
    }

    /// At most how many bytes the workgroup variables take on a device.
    #[cfg(feature = "vulkan")]
    pub fn workgroup_bytes(&self) -> u64 {
        let pointers =
            self.module.globals().filter(|it| it.op() == Op::Variable).filter_map(Inst::ty);
        let shared =
            pointers.filter(|ty| ty.storage_class() == Some(spirv::StorageClass::Workgroup));
        let shapes = &self.globals.shapes;
        shapes.padded(shared.filter_map(|ty| shapes.of(ty.pointee()?).ok())).0
    }

    /// A step's id operands. An `OpVariable` has its storage before them.
    #[inline]
    pub(super) fn args(&self, step: &Decoded<'_>) -> &[Slot] {
        &self.args[step.args.start as usize..step.args.end as usize]
    }

    fn add_step(&mut self, inst: Inst<'m>, modified: &Modified) {
        let op = inst.op();
        let is_inert = op.is_merge()
            || matches!(op, Op::FunctionEnd | Op::Line | Op::NoLine)
            || matches!(op, Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT)
            || (op == Op::Nop && !inst.is_unknown())
            || inst.is_non_semantic();
        if is_inert {
            return;
        }
        let result = match op {
            Op::Function | Op::Label => Ok(Slot { at: self.steps.len() as u32, ..Slot::NONE }),
            _ if inst.type_id() == Id::NONE => Ok(Slot::NONE),
            _ => self.allocate(inst.type_id()),
        };
        if inst.id() != Id::NONE {
            self.globals.slots.insert(inst.id(), result);
        }
        if result.is_ok_and(|slot| slot.number == Number::ADDRESS && slot.len == 1) {
            let pointee = self.pointee(inst);
            self.pointees.insert(inst.id(), pointee);
        }
        self.steps.push(Decoded {
            inst,
            op,
            glsl: inst.glsl_op(),
            result: result.unwrap_or(Slot::NONE),
            args: 0..0,
            modifiers: modified.for_inst(inst),
            meets: needs_others(op),
            is_non_private: false,
            loop_merge: None,
            fault: if inst.is_opaque() { Some(Fault::UNKNOWN) } else { result.err() },
        });
    }

    /// The shape behind a buffer address. Only an access chain knows the layout of a matrix.
    fn pointee(&mut self, address: Inst<'_>) -> Result<ShapeId, Fault> {
        let base = self.pointees.get(&address.id_at(0)).copied();
        let first_index = match address.op() {
            Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject => 1,
            Op::PtrAccessChain => 2,
            _ => 0,
        };
        match base {
            Some(base) if first_index > 0 => {
                // All the elements of an array have one shape.
                let indices = address.get().operand_ids().skip(first_index);
                let path = indices.map(|id| self.module.def(id).and_then(Inst::constant_u32));
                let end = self.globals.shapes.walk(base?, path.map(Option::unwrap_or_default));
                end.map(|(_, shape)| shape).ok_or(Fault::MALFORMED)
            }
            _ => {
                let pointee = address.ty().and_then(|ty| ty.pointee());
                self.globals.shapes.in_buffer(pointee.ok_or(Fault::MALFORMED)?)
            }
        }
    }

    fn allocate(&mut self, ty: Id) -> Result<Slot, Fault> {
        let slot = self.globals.slot_at(self.cells, ty)?;
        self.cells += slot.len as usize;
        Ok(slot)
    }

    fn resolve_operands(&mut self, index: usize) {
        let Decoded { inst, op, mut fault, .. } = self.steps[index];
        let start = self.args.len() as u32;
        let storage = (op == Op::Variable).then(|| {
            let pointee = inst.ty().and_then(|pointer| pointer.pointee());
            self.allocate(pointee.map_or(Id::NONE, Id::from))
        });
        // Neither an instruction set nor a function's type is a value.
        let ids = inst.get().operand_ids().skip(matches!(op, Op::ExtInst | Op::Function).into());
        for slot in storage.into_iter().chain(ids.map(|id| self.globals.slot(id))) {
            fault = fault.or(slot.err());
            self.args.push(slot.unwrap_or(Slot::NONE));
        }
        let step = &mut self.steps[index];
        (step.args, step.fault) = (start..self.args.len() as u32, fault);
        if op == Op::Label {
            let merge = inst.block().and_then(|block| block.merge_inst());
            let merge = merge.filter(|merge| merge.op() == Op::LoopMerge);
            step.loop_merge = merge.and_then(|it| Some(self.globals.slot(it.id_at(0)).ok()?.at));
        }
    }

    /// An access must be non-private, and it or some barrier must make it available or visible.
    fn mark_non_private(&mut self) {
        let spreads = MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE;
        let barriers_spread = self.steps.iter().filter(|step| step.op.is_barrier()).any(|step| {
            let semantics =
                self.args(step).last().and_then(|it| self.globals.cells.get(it.at as usize));
            semantics.is_some_and(|cell| cell.bits as u32 & spreads.bits() != 0)
        });
        for step in &mut self.steps {
            let (mask, shared, spreads) = match (step.op, step.inst.image_operands_slot()) {
                (Op::Load | Op::Store | Op::CopyMemory, _) => (
                    step.inst.word(if step.op == Op::Load { 1 } else { 2 }),
                    MemoryAccess::NON_PRIVATE_POINTER.bits(),
                    (MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE)
                        .bits(),
                ),
                (_, Some(slot)) => (
                    step.inst.word(slot),
                    ImageOperands::NON_PRIVATE_TEXEL.bits(),
                    (ImageOperands::MAKE_TEXEL_AVAILABLE | ImageOperands::MAKE_TEXEL_VISIBLE)
                        .bits(),
                ),
                _ => continue,
            };
            step.is_non_private = mask & shared != 0 && (barriers_spread || mask & spreads != 0);
        }
    }
}
