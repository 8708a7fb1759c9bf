//! A module's functions as one row of steps whose operands are resolved.
//!
//! SPIR-V has no recursion, so every result and local variable has one fixed slot among an
//! invocation's cells, and a call needs no frame of its own.

use super::{
    cell::Class,
    globals::Globals,
    inputs::Inputs,
    shape::Slot,
    verdict::{Fault, NoVerdict},
};
use crate::ir::{Id, IdSet, Inst, Module, OpClass, Section};
use spirv::{Decoration, GlslStd450Op, Op};
use std::ops::Range;

/// An instruction, ready to run.
pub struct Decoded<'m> {
    pub inst: Inst<'m>,
    pub op: Op,
    pub glsl: Option<GlslStd450Op>,
    pub result: Slot,
    args: Range<u32>,
    /// Whether what it computes or stores may have less precision than its type.
    pub is_relaxed: bool,
    /// Whether NoContraction keeps it from being regrouped with other arithmetic.
    pub is_precise: bool,
    /// Why it cannot run.
    pub fault: Option<Fault>,
}

pub struct Program<'m> {
    pub module: &'m Module,
    pub globals: Globals,
    pub steps: Vec<Decoded<'m>>,
    /// How many cells an invocation has.
    pub cells: usize,
    args: Vec<Slot>,
}

impl<'m> Program<'m> {
    pub fn new(module: &'m Module, inputs: &Inputs) -> Result<Program<'m>, NoVerdict> {
        if module.size() > 1 << 20 {
            return Err(Fault::TooLarge("the module").into());
        }
        let globals = Globals::new(module, inputs);
        let (steps, args) = (Vec::with_capacity(module.size() / 4), Vec::new());
        let mut program = Program { module, cells: globals.cells.len(), globals, steps, args };
        program.globals.slots.reserve(module.size() / 4);
        program.args.reserve(module.size() / 2);
        let relaxed = Relaxed::of(module);
        for function in module.functions().filter(|function| function.entry().is_some()) {
            function.all_insts().for_each(|inst| program.add_step(inst, &relaxed));
        }
        (0..program.steps.len()).for_each(|index| program.resolve_operands(index));
        Ok(program)
    }

    /// A step's id operands. An `OpVariable` has its storage before them.
    pub fn args(&self, step: &Decoded<'_>) -> &[Slot] {
        &self.args[step.args.start as usize..step.args.end as usize]
    }

    fn add_step(&mut self, inst: Inst<'m>, relaxed: &Relaxed) {
        let op = inst.op();
        let is_inert = op.is_merge()
            || matches!(op, Op::FunctionEnd | Op::MemoryBarrier | Op::Line | Op::NoLine)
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
        self.steps.push(Decoded {
            inst,
            op,
            glsl: inst.glsl_op(),
            result: result.unwrap_or(Slot::NONE),
            args: 0..0,
            is_relaxed: relaxed.covers(inst),
            is_precise: result.is_ok_and(|slot| slot.number.class == Class::Float)
                && (op.is_arithmetic() || op == Op::ExtInst)
                && self.module.decoration(inst, Decoration::NoContraction).is_some(),
            fault: if inst.is_opaque() { Some(Fault::UNKNOWN) } else { result.err() },
        });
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
        (self.steps[index].args, self.steps[index].fault) = (start..self.args.len() as u32, fault);
    }
}

/// The ids that are decorated RelaxedPrecision, and the types and variables that hold such members.
struct Relaxed(IdSet);

impl Relaxed {
    fn of(module: &Module) -> Relaxed {
        let is_relaxed = |id: &Id| {
            let mut decorations = module.decorations(id).into_iter();
            decorations.any(|found| found.decoration() == Some(Decoration::RelaxedPrecision))
        };
        let candidates = module.section(Section::Annotations).filter(|inst| match inst.op() {
            Op::Decorate => inst.word(1) == Decoration::RelaxedPrecision as u32,
            Op::MemberDecorate => inst.word(2) == Decoration::RelaxedPrecision as u32,
            _ => true,
        });
        let mut ids = IdSet::default();
        for id in candidates.flat_map(|inst| inst.get().operand_ids()) {
            if !ids.contains(&id) && is_relaxed(&id) {
                ids.insert(id);
            }
        }
        for ty in module.globals().filter(|inst| inst.op().is_type()) {
            if !ids.is_empty() && ty.operand_ids().any(|part| ids.contains(&part)) {
                ids.insert(ty.id());
            }
        }
        Relaxed(ids)
    }

    fn covers(&self, inst: Inst<'_>) -> bool {
        if self.0.is_empty() || inst.ty().is_some_and(|ty| ty.is_pointer()) {
            return false;
        }
        let memory = match inst.op() {
            Op::Load | Op::Store | Op::CopyMemory => inst.def_at(0).map(Inst::root_pointer),
            _ => None,
        };
        self.0.contains(&inst.id())
            || memory.is_some_and(|root| {
                [root.id(), root.type_id()].iter().any(|id| self.0.contains(id))
            })
    }
}
