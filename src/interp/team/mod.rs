//! Invocations that run together: a workgroup with its subgroups, or a quad of fragments.
//!
//! Each runs alone until it needs the others. Within a subgroup, those that wait at the earliest
//! dynamic instance then take that step together, so invocations reconverge wherever they can.

mod quad;
mod subgroup;

pub use quad::Slopes;
pub use subgroup::is_subgroup_op;

use super::{
    Leeway,
    cell::{Cell, Taint},
    machine::{Invocation, Machine, State},
    memory::Reach,
    program::Decoded,
    verdict::{Fault, NoVerdict},
};
use crate::ir::OpClass;
use spirv::Op;

/// Whether an instruction waits for other invocations.
pub fn needs_others(op: Op) -> bool {
    op == Op::ControlBarrier || op.takes_derivatives() || is_subgroup_op(op)
}

/// What starts invocations, and takes what they leave.
pub trait Host {
    /// Gives a fresh invocation its cells.
    fn start(
        &mut self,
        it: &mut Invocation,
        machine: &mut Machine<'_, '_, '_>,
    ) -> Result<(), Fault>;
    fn retire(&mut self, it: &mut Invocation);
}

/// The invocations of a subgroup, and which of them take a step together.
#[derive(Clone, Copy)]
struct Party<'a> {
    members: &'a [Invocation],
    /// A bit for each member.
    present: u128,
    /// Whether one fragment stands for its quad, since the others would do just the same.
    is_flat: bool,
}

impl<'a> Party<'a> {
    fn has(&self, member: usize) -> bool {
        self.present >> member & 1 == 1
    }

    /// Those that are here, and are no helpers.
    fn active(self) -> impl Iterator<Item = &'a Invocation> + Clone {
        let here = self.members.iter().enumerate().filter(move |&(index, _)| self.has(index));
        here.map(|(_, it)| it).filter(|it| !it.seat.is_helper)
    }

    /// Whether all are here. Otherwise Vulkan does not say which of them take the step together.
    fn is_whole(self) -> bool {
        self.members.iter().enumerate().all(|(index, it)| it.seat.is_helper || self.has(index))
    }
}

/// How a group is divided.
#[derive(Clone, Copy)]
pub struct Formation {
    pub subgroup_size: usize,
    /// See [`Party::is_flat`].
    pub is_flat: bool,
}

impl<'a, 'm> Machine<'a, '_, 'm> {
    /// Runs the fresh invocations of a workgroup or a quad to their ends.
    pub fn run_group(
        &mut self,
        group: &mut [Invocation],
        formation: Formation,
        host: &mut impl Host,
    ) -> Result<(), NoVerdict> {
        loop {
            for members in group.chunks_mut(formation.subgroup_size) {
                self.run_subgroup(members, formation.is_flat, host)?;
            }
            let Some(first) = group.iter().find(|it| it.state == State::AtBarrier) else {
                return Ok(());
            };
            let instance = first.instance(self.program);
            let is_there = |it: &Invocation| {
                it.state == State::AtBarrier && it.instance(self.program) == instance
            };
            if !group.iter().all(is_there) {
                let fault = Fault::Undefined("a barrier that only some reach");
                return Err(self.blame(fault, self.last_step(first)));
            }
            self.memory.races.pass(Reach::Workgroup, group.iter_mut().map(|it| &mut it.agent));
            group.iter_mut().for_each(|it| it.state = State::Ready);
        }
    }

    fn last_step(&self, it: &Invocation) -> &'a Decoded<'m> {
        &self.program.steps[it.next.step as usize - 1]
    }

    /// Runs a subgroup until each of it has ended or waits for the workgroup.
    fn run_subgroup(
        &mut self,
        members: &mut [Invocation],
        is_flat: bool,
        host: &mut impl Host,
    ) -> Result<(), NoVerdict> {
        loop {
            for it in members.iter_mut().filter(|it| !it.seat.is_helper) {
                self.advance(it, host)?;
            }
            if !members.iter().any(|it| !it.seat.is_helper && it.state == State::AtMeeting) {
                return Ok(());
            }
            for it in members.iter_mut().filter(|it| it.seat.is_helper) {
                self.advance_helper(it, host)?;
            }
            let waiting = members.iter().enumerate().filter(|(_, it)| it.state == State::AtMeeting);
            let (mut earliest, mut present) = (None, 0);
            for (index, it) in waiting {
                let instance = Some(it.instance(self.program));
                if earliest.is_none() || instance < earliest {
                    (earliest, present) = (instance, 1 << index);
                } else if instance == earliest {
                    present |= 1 << index;
                }
            }
            let step = self.last_step(&members[u128::trailing_zeros(present) as usize]);
            self.meet(step, members, present, is_flat).map_err(|fault| self.blame(fault, step))?;
        }
    }

    fn advance(&mut self, it: &mut Invocation, host: &mut impl Host) -> Result<(), NoVerdict> {
        if it.state == State::Fresh {
            host.start(it, self)?;
        }
        if it.state == State::Ready {
            self.resume(it)?;
            if it.state == State::Ended {
                host.retire(it);
            }
        }
        Ok(())
    }

    /// A fault in a helper may happen in no implementation, or in only one of two equivalent modules,
    /// so it just loses the helper. It stops the run only if a device is to run the module too.
    fn advance_helper(
        &mut self,
        it: &mut Invocation,
        host: &mut impl Host,
    ) -> Result<(), NoVerdict> {
        let steering = self.memory.steering;
        let advanced = self.advance(it, host);
        if advanced.is_err() {
            (it.state, self.memory.steering) = (State::Lost, steering);
        }
        if self.leeway == Leeway::Any { advanced } else { Ok(()) }
    }

    /// Takes a step for the members that are present.
    fn meet(
        &mut self,
        step: &Decoded<'_>,
        members: &mut [Invocation],
        present: u128,
        is_flat: bool,
    ) -> Result<(), Fault> {
        let is_whole = Party { members, present, is_flat }.is_whole();
        // A device may have smaller subgroups, which the barrier would not hold together.
        if step.op == Op::ControlBarrier && is_whole && self.leeway == Leeway::Shared {
            self.memory.races.pass(Reach::Subgroup, members.iter_mut().map(|it| &mut it.agent));
        }
        for member in (0..members.len()).filter(|member| present >> member & 1 == 1) {
            members[member].state = State::Ready;
            if step.op == Op::ControlBarrier {
                continue;
            }
            self.value.clear();
            let party = Party { members, present, is_flat };
            if step.op.takes_derivatives() {
                self.derive(step, party, member)?;
            } else {
                self.memory.fuel.cells(members.len() * step.result.len as usize)?;
                self.share(step, party, member)?;
            }
            self.assign(members[member].next.step - 1, &mut members[member])?;
        }
        Ok(())
    }

    /// Makes the current value undefined, for want of an invocation that is not there.
    fn lacks_partner(&mut self, step: &Decoded<'_>, is_certain: bool) {
        let is_certain = is_certain && !self.memory.steering.is_inexact();
        let cell = Cell::UNDEFINED.tainted(Taint::INEXACT.when(!is_certain));
        self.value.resize(step.result.len as usize, cell);
    }
}
