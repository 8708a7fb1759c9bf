//! The steps that neither branch nor wait: what each does to memory, and its result.

use super::Machine;
use crate::{
    interp::{
        Leeway,
        cell::{Cell, Number, Taint},
        memory::{Atomic, Manner, Object, Pointer, Reach},
        ops::{Modifiers, Operation, Value},
        program::Decoded,
        shape::Slot,
        verdict::Fault,
    },
    ir::{Id, OpClass},
};
use spirv::{Decoration, GlslStd450Op as Glsl, Op};

impl<'a> Machine<'a, '_, '_> {
    /// A step with the values that its operands have among some cells.
    #[inline]
    pub fn operation<'o>(&self, step: &'o Decoded<'_>, cells: &'o [Cell]) -> Operation<'o>
    where
        'a: 'o,
    {
        let Decoded { op, glsl, mut modifiers, result, .. } = *step;
        if self.has_maintenance8 && matches!(op, Op::SRem | Op::SMod) {
            modifiers |= Modifiers::NEGATIVE_OPERANDS;
        }
        let (args, shapes) = (self.program.args(step), &self.program.globals.shapes);
        Operation { op, glsl, modifiers, inst: step.inst.get(), args, result, cells, shapes }
    }

    /// The pointer in an operand, which may be a buffer address.
    #[inline]
    fn pointer(&self, step: &Decoded<'_>, slot: usize, value: Value<'_>) -> Result<Cell, Fault> {
        match value.number {
            Number::ADDRESS => self.at_address(step.inst.id_at(slot), value.lane(0)),
            _ => Ok(value.lane(0)),
        }
    }

    #[cold]
    fn at_address(&self, address: Id, cell: Cell) -> Result<Cell, Fault> {
        let null = Err(Fault::Undefined("an address outside device memory"));
        let shape = (*self.program.pointees.get(&address).unwrap_or(&null))?;
        let globals = &self.program.globals;
        let object = globals.device_memory.ok_or(Fault::MALFORMED)?;
        Pointer { object, shape, offset: 0 }.at_address(cell, globals.shapes.granule)
    }

    /// Does what a step does to memory, and leaves its result in `self.value`.
    pub(super) fn compute(
        &mut self,
        step: &Decoded<'_>,
        args: &[Slot],
        own: &mut [Cell],
    ) -> Result<(), Fault> {
        let (op, o) = (step.op, self.operation(step, own));
        self.memory.is_non_private = step.is_non_private;
        let leads_nowhere = || {
            (matches!(op, Op::Load | Op::Store) || op.is_atomic())
                && Pointer::of(o.arg(0).lane(0)).is_ok_and(|it| it.object == Object::NOWHERE)
        };
        match op {
            _ if self.memory.reads_zero && leads_nowhere() => {
                let taint = o.arg(0).taint();
                self.memory.steering |= taint;
                self.value.resize(step.result.len as usize, Cell::exact(false).tainted(taint));
            }
            Op::Load => {
                let address = self.pointer(step, 0, o.arg(0))?;
                self.memory.load(address, own, Manner::Plain, &mut self.value)?;
            }
            Op::Store | Op::CopyMemory => {
                let address = self.pointer(step, 0, o.arg(0))?;
                if op == Op::Store {
                    self.value.extend(o.arg(1).cells);
                } else {
                    let source = self.pointer(step, 1, o.arg(1))?;
                    self.memory.load(source, own, Manner::Plain, &mut self.value)?;
                }
                if step.modifiers.contains(Modifiers::RELAXED) {
                    let mut value = std::mem::take(&mut self.value);
                    self.relax(Pointer::of(address)?.shape, &mut value, true);
                    self.value = value;
                }
                self.memory.store(address, own, Manner::Plain, &self.value)?;
                self.value.clear();
            }
            Op::Variable => {
                let storage = args.first().ok_or(Fault::MALFORMED)?;
                self.value.extend(o.arg(1).cells);
                self.value.resize(storage.len as usize, Cell::UNDEFINED);
                own[storage.range()].copy_from_slice(&self.value);
                self.value.clear();
                let (shape, offset) = (storage.shape, storage.at);
                self.value.push(Pointer { object: Object::OWN, shape, offset }.cell());
            }
            Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain => {
                let part = self.access_chain(step, &o)?;
                self.value.push(part);
            }
            Op::PtrEqual | Op::PtrNotEqual => {
                let (a, b) = (o.arg(0).lane(0), o.arg(1).lane(0));
                let place = |cell| Pointer::of(cell).map(|it| (it.object, it.offset));
                let holds = (place(a)? == place(b)?) == (op == Op::PtrEqual);
                self.value.push(Cell::exact(holds).tainted(a.taint | b.taint));
            }
            Op::ArrayLength => {
                self.value.push(self.memory.array_length(o.arg(0).lane(0), step.inst.word(1))?);
            }
            Op::IsHelperInvocationEXT => self.value.push(Cell::exact(self.memory.agent.is_muted)),
            Op::SampledImage | Op::Image => self.value.push(o.arg(0).lane(0)),
            Op::ExtInst => self.extended(step, own)?,
            _ if op.is_atomic() => {
                let last = |from_end: usize| o.arg(args.len().saturating_sub(from_end)).lane(0);
                let atomic = Atomic {
                    op,
                    address: self.pointer(step, 0, o.arg(0))?,
                    reach: Reach::of(o.arg(1).lane(0).bits),
                    operands: [last(2), last(1)],
                    is_used: step.inst.uses().len() > 0,
                };
                self.memory.atomic(atomic, own, &mut self.value)?;
            }
            _ if op.is_image_read() || matches!(op, Op::ImageWrite | Op::ImageTexelPointer) => {
                self.image(step, &o, None)?;
            }
            _ => o.evaluate(&mut self.value)?,
        }
        Ok(())
    }

    fn access_chain(&self, step: &Decoded<'_>, o: &Operation<'_>) -> Result<Cell, Fault> {
        let (mut base, mut first_index) = (self.pointer(step, 0, o.arg(0))?, 1);
        if step.op == Op::PtrAccessChain {
            let ty = step.inst.def_at(0).map(|base| base.type_id());
            let stride =
                ty.and_then(|ty| self.program.module.decoration(ty, Decoration::ArrayStride));
            (base, first_index) = (self.memory.neighbour(base, o, stride.unwrap_or(0))?, 2);
        }
        let part = self.memory.access_chain(base, o, first_index)?;
        match step.result.number {
            Number::ADDRESS => Pointer::address(part, o.shapes.granule),
            _ => Ok(part),
        }
    }

    /// An instruction of GLSL.std.450.
    fn extended(&mut self, step: &Decoded<'_>, own: &mut [Cell]) -> Result<(), Fault> {
        let o = self.operation(step, own);
        let mut is_unbounded = false;
        match step.glsl {
            Some(Glsl::Modf | Glsl::Frexp) => {
                o.evaluate(&mut self.value)?;
                let (pointer, half) = (self.pointer(step, 3, o.arg(1))?, self.value.len() / 2);
                self.memory.store(pointer, own, Manner::Plain, &self.value[half..])?;
                self.value.truncate(half);
            }
            // A pixel has one sample, at its centre.
            Some(
                Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset,
            ) => {
                self.memory.load(o.arg(0).lane(0), own, Manner::Plain, &mut self.value)?;
                is_unbounded = self.has_slopes && step.glsl == Some(Glsl::InterpolateAtOffset);
            }
            // Their precision is the device's choice.
            Some(Glsl::Determinant | Glsl::MatrixInverse) => {
                o.evaluate(&mut self.value)?;
                is_unbounded = self.leeway == Leeway::Any;
            }
            _ => o.evaluate(&mut self.value)?,
        }
        if is_unbounded {
            self.value.iter_mut().for_each(|cell| *cell = cell.tainted(Taint::INEXACT));
        }
        Ok(())
    }
}
