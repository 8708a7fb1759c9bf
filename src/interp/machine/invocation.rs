//! One invocation: who it is, what it holds, and where it has got to.

use super::laps::Laps;
use crate::interp::{cell::Cell, memory::Agent, program::Program};
use smallvec::SmallVec;

/// A step, and the label of the block that it is in.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Position {
    pub step: u32,
    pub(super) block: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    /// It has no cells yet.
    #[default]
    Fresh,
    Ready,
    /// Its last step needs the others of its subgroup or quad.
    AtMeeting,
    /// Its last step needs the others of its workgroup.
    AtBarrier,
    Ended,
    /// It is a helper that could not go on.
    Lost,
}

/// An invocation's place in its dispatch or draw.
#[derive(Clone, Copy, Default)]
pub struct Seat {
    /// Its `LocalInvocationIndex`.
    pub index: u32,
    /// Its number in its subgroup.
    pub lane: u32,
    pub subgroup_size: u32,
    /// For a fragment, how far it is from the first pixel of the frame.
    pub offset: [i32; 2],
    /// Whether it runs only so that its quad can take derivatives.
    pub is_helper: bool,
}

/// A loop that an invocation is in.
#[derive(Clone, Copy)]
struct Round {
    /// The steps of its header and its merge block.
    header: u32,
    merge: u32,
    /// How many calls were unfinished when it began.
    depth: usize,
    iteration: u32,
}

#[derive(Default)]
pub struct Invocation {
    pub seat: Seat,
    pub state: State,
    pub agent: Agent,
    pub cells: Vec<Cell>,
    /// The step after the current one.
    pub next: Position,
    /// About how many instructions it has run.
    pub steps: usize,
    /// Where each unfinished call returns to.
    pub(super) calls: Vec<Position>,
    pub(super) laps: Laps,
    /// The outermost comes first. They are followed only if some step waits for others.
    loops: Vec<Round>,
}

/// One dynamic instance of a step: the calls and the iterations that lead to it. An invocation
/// meets them in their order.
pub type Instance = SmallVec<[(u32, u32, u32); 4]>;

impl Invocation {
    pub fn new(seat: Seat, agent: Agent) -> Invocation {
        Invocation { seat, agent, ..Invocation::default() }
    }

    /// Notes that it has entered the block of a label.
    pub(super) fn follow_loops(&mut self, label: u32, loop_merge: Option<u32>) {
        let depth = self.calls.len();
        self.loops.pop_if(|round| (round.merge, round.depth) == (label, depth));
        match (self.loops.last_mut(), loop_merge) {
            (Some(round), _) if (round.header, round.depth) == (label, depth) => {
                round.iteration += 1
            }
            (_, Some(merge)) => {
                self.loops.push(Round { header: label, merge, depth, iteration: 0 })
            }
            _ => {}
        }
    }

    /// Returns from a function, and gives the step that called it.
    pub(super) fn leave_function(&mut self) -> Option<u32> {
        self.next = self.calls.pop()?;
        while self.loops.pop_if(|round| round.depth > self.calls.len()).is_some() {}
        Some(self.next.step - 1)
    }

    /// The instance of its last step.
    pub fn instance(&self, program: &Program<'_>) -> Instance {
        let rank = |label: u32| {
            let label = program.steps.get(label as usize).map(|step| step.inst.id());
            label.and_then(|label| program.ranks.get(&label)).copied().unwrap_or(0)
        };
        let mut instance = Instance::new();
        for (depth, position) in self.calls.iter().chain([&self.next]).enumerate() {
            let rounds = self.loops.iter().filter(|round| round.depth == depth);
            instance.extend(rounds.map(|round| (rank(round.header), 0, round.iteration)));
            instance.push((rank(position.block), position.step, 0));
        }
        instance
    }
}
