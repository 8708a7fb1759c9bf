//! Runs one invocation, up to its end or to an instruction that needs others.

mod compute;
mod invocation;
mod laps;

pub use invocation::{Invocation, Seat, State};

use super::{
    Leeway,
    cell::Cell,
    fact_checks::FactChecks,
    limits::MAX_CALL_DEPTH,
    memory::{Memory, Reach},
    ops::{Modifiers, Value, keeps_sign},
    program::{Decoded, Program},
    shape::{ShapeId, Slot},
    trace::Trace,
    verdict::{Fault, NoVerdict},
};
use spirv::Op;

/// What follows a run from step to step.
pub enum Watcher<'a> {
    Nobody,
    Facts(&'a mut FactChecks),
    Trace(&'a mut Trace),
}

/// What the invocations of one entry point share.
pub struct Machine<'a, 'w, 'm> {
    pub program: &'a Program<'m>,
    pub memory: Memory<'a>,
    pub watcher: &'a mut Watcher<'w>,
    pub leeway: Leeway,
    /// Whether a stage input changes from pixel to pixel.
    pub has_slopes: bool,
    pub has_maintenance8: bool,
    /// An invocation that goes round its loops more often never ends.
    pub max_laps: usize,
    /// The value that the current step is making.
    pub value: Vec<Cell>,
}

impl<'a, 'm> Machine<'a, '_, 'm> {
    /// Runs an invocation that is ready, until it is no longer.
    pub fn resume(&mut self, it: &mut Invocation) -> Result<(), NoVerdict> {
        let (program, tank) = (self.program, self.memory.fuel);
        self.memory.agent = it.agent;
        it.laps.forget_state();
        while it.state == State::Ready {
            let step = program.steps.get(it.next.step as usize).ok_or(Fault::MALFORMED)?;
            self.execute(step, it).map_err(|fault| self.blame(fault, step))?;
        }
        it.agent = self.memory.agent;
        it.steps += self.memory.fuel.steps_since(tank);
        Ok(())
    }

    /// Gives a fault its place. Nothing is certainly undefined on a path that is in doubt.
    pub fn blame(&self, fault: Fault, step: &Decoded<'_>) -> NoVerdict {
        match fault {
            Fault::Undefined(reason) if self.memory.steering.is_inexact() => Fault::Unsure(reason),
            _ => fault,
        }
        .at(step.inst)
    }

    fn execute(&mut self, step: &Decoded<'_>, it: &mut Invocation) -> Result<(), Fault> {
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
        let bits = |index: usize| Ok(Value::new(arg(index)?, &it.cells).lane(0).bits);
        match step.op {
            // Calls and labels have given these their values.
            Op::Function | Op::FunctionParameter | Op::Phi => self.finish(index, it),
            Op::Label => {
                self.enter(index, it)?;
                self.finish(index, it);
                if !self.program.ranks.is_empty() {
                    it.follow_loops(index, step.loop_merge);
                }
                if step.loop_merge.is_some() {
                    let state = (index, &it.calls[..], &it.cells[..]);
                    it.laps.add(state, self.memory.changes, self.max_laps)?;
                }
            }
            Op::Branch => it.next.step = arg(0)?.at,
            Op::BranchConditional | Op::Switch => it.next.step = self.choose(step, args, it)?,
            Op::FunctionCall => self.call(arg(0)?, &args[1..], it)?,
            Op::Return | Op::ReturnValue => {
                self.value.extend(Value::new(arg(0).unwrap_or(Slot::NONE), &it.cells).cells);
                match it.leave_function() {
                    Some(call) => self.assign(call, it)?,
                    None => it.state = State::Ended,
                }
            }
            Op::Kill | Op::TerminateInvocation => {
                (self.memory.agent.is_muted, it.state) = (true, State::Ended);
            }
            Op::DemoteToHelperInvocation => self.memory.agent.is_muted = true,
            Op::Unreachable => return Err(Fault::Undefined("OpUnreachable is reached")),
            Op::MemoryBarrier => {
                let lasts = !self.program.globals.has_vulkan_model;
                self.memory.agent.fence(Reach::of(bits(0)?), bits(1)?, lasts);
            }
            Op::ControlBarrier => {
                self.memory.agent.fence(Reach::of(bits(1)?), bits(2)?, true);
                it.state = match Reach::of(bits(0)?) {
                    Reach::Invocation => State::Ready,
                    Reach::Subgroup => State::AtMeeting,
                    _ => State::AtBarrier,
                };
            }
            _ if step.meets => it.state = State::AtMeeting,
            _ => {
                self.compute(step, args, &mut it.cells)?;
                self.assign(index, it)?;
            }
        }
        Ok(())
    }

    /// Makes `self.value` the result of a step.
    #[inline]
    pub fn assign(&mut self, index: u32, it: &mut Invocation) -> Result<(), Fault> {
        let result = &mut it.cells[self.program.steps[index as usize].result.range()];
        if result.len() != self.value.len() {
            return Err(Fault::MALFORMED);
        }
        result.copy_from_slice(&self.value);
        self.finish(index, it);
        Ok(())
    }

    /// Follows every step that defines an id.
    #[inline]
    fn finish(&mut self, index: u32, it: &mut Invocation) {
        let step = &self.program.steps[index as usize];
        if step.modifiers.contains(Modifiers::RELAXED) {
            self.relax(step.result.shape, &mut it.cells[step.result.range()], keeps_sign(step.op));
        }
        match self.watcher {
            _ if it.seat.is_helper => {}
            Watcher::Nobody => {}
            Watcher::Facts(checks) => checks.after(self.program, index, &it.cells),
            Watcher::Trace(trace) => trace.after(self.program, index, &it.cells),
        }
    }

    /// Leaves of a value what RelaxedPrecision promises.
    fn relax(&self, shape: ShapeId, value: &mut [Cell], keeps_sign: bool) {
        let mut cells = value.iter_mut();
        _ = self.program.globals.shapes.scalars(shape, 0, &mut |_, scalar| {
            let cell = cells.next().ok_or(Fault::MALFORMED)?;
            *cell = cell.relaxed(scalar.number, keeps_sign);
            Ok(())
        });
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
        if let Watcher::Trace(trace) = self.watcher
            && step.op == Op::Switch
        {
            trace.switch((it.next.step - 1, step), selector.number, bits);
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
