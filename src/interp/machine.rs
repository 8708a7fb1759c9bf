//! Runs one invocation, up to its end or its next barrier.

use super::{
    cell::{Cell, Taint},
    fact_checks::FactChecks,
    limits::MAX_CALL_DEPTH,
    memory::{Memory, Object, Pointer},
    ops::{Operation, Value},
    program::{Decoded, Program},
    races::Manner,
    shape::Slot,
    verdict::{Fault, NoVerdict},
};
use crate::ir::OpClass;
use spirv::{GlslStd450Op, Op, Scope};

/// A step, and the label of the block that it is in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    pub step: u32,
    block: u32,
}

#[derive(Default)]
pub struct Invocation {
    pub cells: Vec<Cell>,
    /// The step after the current one.
    pub next: Position,
    /// Where each unfinished call returns to.
    pub calls: Vec<Position>,
}

/// Why an invocation stopped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pause {
    Barrier,
    End,
}

/// What the invocations of one entry point share.
pub struct Machine<'a, 'm> {
    pub program: &'a Program<'m>,
    pub memory: Memory<'a>,
    pub checks: &'a mut FactChecks,
    /// The value that the current step is making.
    pub value: Vec<Cell>,
}

impl<'a, 'm> Machine<'a, 'm> {
    pub fn resume(&mut self, invocation: &mut Invocation) -> Result<Pause, NoVerdict> {
        let program = self.program;
        loop {
            let step = program.steps.get(invocation.next.step as usize).ok_or(Fault::MALFORMED)?;
            match self.execute(step, invocation) {
                Ok(None) => {}
                Ok(Some(pause)) => return Ok(pause),
                Err(Fault::Undefined(reason)) if self.memory.steering.is_inexact() => {
                    return Err(Fault::Unsure(reason).at(step.inst));
                }
                Err(fault) => return Err(fault.at(step.inst)),
            }
        }
    }

    fn execute(&mut self, step: &Decoded<'_>, it: &mut Invocation) -> Result<Option<Pause>, Fault> {
        if let Some(fault) = step.fault {
            return Err(fault);
        }
        let args = self.program.args(step);
        let touched = args.iter().fold(step.result.len as usize, |sum, arg| sum + arg.len as usize);
        self.memory.fuel.step(touched + args.len())?;
        self.value.clear();
        let index = it.next.step;
        it.next.step += 1;
        let arg = |index: usize| args.get(index).copied().ok_or(Fault::MALFORMED);
        match step.op {
            // Calls and labels have given these their values.
            Op::Function | Op::FunctionParameter | Op::Phi => self.finish(index, it),
            Op::Label => {
                self.enter(index, it)?;
                self.finish(index, it);
            }
            Op::Branch => it.next.step = arg(0)?.at,
            Op::BranchConditional | Op::Switch => it.next.step = self.choose(step, args, it)?,
            Op::FunctionCall => self.call(arg(0)?, &args[1..], it)?,
            Op::Return | Op::ReturnValue => {
                let Some(back) = it.calls.pop() else { return Ok(Some(Pause::End)) };
                self.value.extend(Value::new(arg(0).unwrap_or(Slot::NONE), &it.cells).cells);
                it.next = back;
                self.assign(back.step - 1, it)?;
            }
            Op::Kill | Op::TerminateInvocation => {
                self.memory.is_discarded = true;
                return Ok(Some(Pause::End));
            }
            Op::DemoteToHelperInvocation => self.memory.is_discarded = true,
            Op::Unreachable => return Err(Fault::Undefined("OpUnreachable is reached")),
            Op::ControlBarrier => {
                if Value::new(arg(0)?, &it.cells).lane(0).is(Scope::Workgroup as u64) {
                    return Ok(Some(Pause::Barrier));
                } else if self.memory.races.is_shared {
                    return Err(Fault::Unsupported("a barrier for less than a workgroup"));
                }
            }
            _ => {
                self.compute(step, args, &mut it.cells)?;
                self.assign(index, it)?;
            }
        }
        Ok(None)
    }

    /// Does what a step does to memory, and leaves its result in `self.value`.
    fn compute(
        &mut self,
        step: &Decoded<'_>,
        args: &[Slot],
        own: &mut [Cell],
    ) -> Result<(), Fault> {
        let (memory, value, globals) = (&mut self.memory, &mut self.value, &self.program.globals);
        let (inst, shapes) = (step.inst.get(), &globals.shapes);
        let Decoded { op, glsl, result, .. } = *step;
        let o = Operation { op, glsl, inst, args, result, cells: own, shapes };
        let (first, relaxed) = (o.arg(0).lane(0), Taint::INEXACT.when(step.is_relaxed));
        match op {
            Op::Load => memory.load(first, own, Manner::Plain, value)?,
            Op::Store | Op::CopyMemory => {
                match op {
                    Op::Store => value.extend(o.arg(1).cells),
                    _ => memory.load(o.arg(1).lane(0), own, Manner::Plain, value)?,
                }
                value.iter_mut().for_each(|cell| cell.taint |= relaxed);
                memory.store(first, own, Manner::Plain, value)?;
                value.clear();
            }
            Op::Variable => {
                let storage = args.first().ok_or(Fault::MALFORMED)?;
                value.extend(o.arg(1).cells);
                value.resize(storage.len as usize, Cell::UNDEFINED);
                own[storage.range()].copy_from_slice(value);
                value.clear();
                let (shape, offset) = (storage.shape, storage.at);
                value.push(Pointer { object: Object::OWN, shape, offset }.cell());
            }
            Op::AccessChain | Op::InBoundsAccessChain => value.push(memory.access_chain(&o)?),
            Op::ArrayLength => value.push(memory.array_length(first, inst.word(1))?),
            Op::IsHelperInvocationEXT => value.push(Cell::exact(memory.is_discarded)),
            Op::SampledImage | Op::Image => value.push(first),
            Op::ExtInst if matches!(glsl, Some(GlslStd450Op::Modf | GlslStd450Op::Frexp)) => {
                o.evaluate(value)?;
                let (pointer, half) = (o.arg(1).lane(0), value.len() / 2);
                memory.store(pointer, own, Manner::Plain, &value[half..])?;
                value.truncate(half);
            }
            // Inputs are the same all over the pixel.
            Op::ExtInst if glsl.is_some_and(is_interpolation) => {
                memory.load(first, own, Manner::Plain, value)?;
                value.iter_mut().for_each(|cell| cell.taint |= Taint::INEXACT);
            }
            _ if op.is_atomic() => {
                let last = |from_end: usize| o.arg(args.len().saturating_sub(from_end)).lane(0);
                let (operands, is_used) = ([last(2), last(1)], step.inst.uses().len() > 0);
                memory.atomic(op, first, operands, is_used, own, value)?;
            }
            _ if op == Op::ImageTexelPointer
                || op.between(Op::SampledImage, Op::ImageQuerySamples) =>
            {
                memory.image(step.inst, &o, value)?;
            }
            _ if step.is_precise => o.evaluate_alone(value)?,
            _ => o.evaluate(value)?,
        }
        Ok(())
    }

    /// Makes `self.value` the result of a step.
    fn assign(&mut self, index: u32, it: &mut Invocation) -> Result<(), Fault> {
        let result = &mut it.cells[self.program.steps[index as usize].result.range()];
        if result.len() != self.value.len() {
            return Err(Fault::MALFORMED);
        }
        result.copy_from_slice(&self.value);
        self.finish(index, it);
        Ok(())
    }

    /// Follows every step that defines an id.
    fn finish(&mut self, index: u32, it: &mut Invocation) {
        let step = &self.program.steps[index as usize];
        if step.is_relaxed {
            it.cells[step.result.range()].iter_mut().for_each(|cell| cell.taint |= Taint::INEXACT);
        }
        self.checks.after(self.program, index, &it.cells);
    }

    /// Gives a block's phis their values, all at once.
    fn enter(&mut self, label: u32, it: &mut Invocation) -> Result<(), Fault> {
        let from = std::mem::replace(&mut it.next.block, label);
        let phis = self.following(label, Op::Phi);
        for phi in phis {
            let pair = self.program.args(phi).chunks_exact(2).find(|pair| pair[1].at == from);
            let incoming = pair.map(|pair| pair[0]).filter(|slot| slot.len == phi.result.len);
            let incoming = incoming.ok_or(phi.fault.unwrap_or(Fault::MALFORMED))?;
            self.value.extend(&it.cells[incoming.range()]);
        }
        self.distribute(phis, it)
    }

    fn call(&mut self, callee: Slot, args: &[Slot], it: &mut Invocation) -> Result<(), Fault> {
        if it.calls.len() >= MAX_CALL_DEPTH {
            return Err(Fault::TooLarge("the depth of calls"));
        }
        let parameters = self.following(callee.at, Op::FunctionParameter);
        if !parameters.iter().map(|step| step.result.len).eq(args.iter().map(|arg| arg.len)) {
            return Err(Fault::MALFORMED);
        }
        args.iter().for_each(|arg| self.value.extend(&it.cells[arg.range()]));
        it.calls.push(it.next);
        it.next.step = callee.at;
        self.distribute(parameters, it)
    }

    /// Shares `self.value` out among the results of some steps.
    fn distribute(&self, steps: &[Decoded<'_>], it: &mut Invocation) -> Result<(), Fault> {
        let mut rest = &self.value[..];
        for step in steps {
            let part = rest.split_off(..step.result.len as usize).ok_or(Fault::MALFORMED)?;
            it.cells[step.result.range()].copy_from_slice(part);
        }
        Ok(())
    }

    /// The first step of the block that a conditional branch or a switch goes to.
    fn choose(&mut self, step: &Decoded<'_>, args: &[Slot], it: &Invocation) -> Result<u32, Fault> {
        let (selector, targets) = args.split_first().ok_or(Fault::MALFORMED)?;
        let Cell { bits, taint, .. } = Value::new(*selector, &it.cells).lane(0);
        if !taint.is_empty() && targets.windows(2).any(|pair| pair[0].at != pair[1].at) {
            if taint.is_undefined() {
                return Err(Fault::undefined("a branch on an undefined value", taint));
            }
            self.memory.steering |= taint;
        }
        let taken = match step.op {
            Op::Switch => {
                let mut cases = step.inst.cases().map(|(case, _)| case & selector.number.mask());
                cases.position(|case| case == bits).map_or(0, |case| case + 1)
            }
            _ => (bits == 0).into(),
        };
        Ok(targets.get(taken).ok_or(Fault::MALFORMED)?.at)
    }

    /// The steps with an opcode that come straight after a step.
    fn following(&self, step: u32, op: Op) -> &'a [Decoded<'m>] {
        let rest = self.program.steps.get(step as usize + 1..).unwrap_or_default();
        &rest[..rest.iter().take_while(|step| step.op == op).count()]
    }
}

fn is_interpolation(op: GlslStd450Op) -> bool {
    use GlslStd450Op::*;
    matches!(op, InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset)
}
