//! Works out instructions whose operands are all constants, wherever they are.

use super::{
    cell::{Cell, Class},
    float::Real,
    globals::Globals,
    inputs::Inputs,
    ops::{Modifiers, Operation},
};
use crate::ir::{Id, Inst, Module};
use spirv::Op;

/// The values of a module's constants, once specialised, and of what has been folded since.
pub struct Folder(Globals);

impl Folder {
    pub fn new(module: &Module, inputs: &Inputs) -> Folder {
        Folder(Globals::new(module, inputs))
    }

    /// Works out a pure instruction from operands that have values.
    pub fn fold(&mut self, inst: Inst<'_>) -> Option<()> {
        let (globals, op) = (&mut self.0, inst.op());
        let operands = inst.operand_ids().skip(usize::from(op == Op::ExtInst));
        let args: Vec<_> = operands.map(|id| globals.slot(id).ok()).collect::<Option<_>>()?;
        let result = globals.slot_at(globals.cells.len(), inst.type_id()).ok()?;
        let (glsl, cells, shapes) = (inst.glsl_op(), &globals.cells, &globals.shapes);
        let (modifiers, mut value) = (Modifiers::empty(), Vec::new());
        let operation =
            Operation { op, glsl, modifiers, inst: inst.get(), args: &args, result, cells, shapes };
        operation.evaluate(&mut value).ok().filter(|()| value.len() == result.len as usize)?;
        globals.cells.extend(value);
        globals.slots.insert(inst.id(), Ok(result));
        Some(())
    }

    /// The bits of each scalar of a value, if every implementation has about that. A float is then
    /// finite, however it is rounded.
    pub fn bits(&self, id: Id) -> Option<Vec<u64>> {
        let number = self.0.slot(id).ok()?.number;
        let is_sure = |cell: &Cell| match number.class {
            _ if cell.taint.is_undefined() => false,
            Class::Float => Real::of(*cell, number).permitted().is_bounded(),
            _ => !cell.taint.is_inexact(),
        };
        let cells = self.0.value(id).ok()?;
        cells.iter().all(is_sure).then(|| cells.iter().map(|cell| cell.bits).collect())
    }

    /// The value of an integer constant that sizes something.
    pub fn size(&self, id: Id) -> Option<u32> {
        self.0.integer(id).ok()
    }
}
