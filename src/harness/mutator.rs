//! libFuzzer's custom mutator. It changes steps and not bytes, and pins the result as a Case.
//!
//! There is no crossover: the ids of two parents collide, so little of a spliced sequence applies.

use super::{
    Case, Form, Input, Runner, Seed,
    case::MAGIC,
    plan::{MAX_STEPS, Plan, Proposal},
    runner::Draft,
    tell,
};
use crate::transform::Choices;
use arbitrary::{Arbitrary, Unstructured};

/// With a lower `max_len`, a Case has no room to grow beyond its seed.
const ROOM_FOR_A_CASE: usize = 16 << 10;

#[derive(Default)]
pub struct Mutator {
    /// libFuzzer has asked for a smaller input, so this process is minimising a crash.
    is_minimising: bool,
    has_warned: bool,
}

/// The steps of a mutant, and whether they start on another seed.
struct Mutation<T> {
    steps: Vec<T>,
    new_seed: Option<u8>,
    new_steps: u64,
}

impl Mutator {
    /// A mutant of at most `max_size` bytes.
    pub fn mutate(
        &mut self,
        runner: &mut Runner,
        parent: &[u8],
        max_size: usize,
        seed: u32,
    ) -> Vec<u8> {
        self.is_minimising |= max_size < parent.len();
        // libFuzzer's seeds are too few to keep two parents from getting the same steps.
        let choices = Choices::new(u64::from(crc32fast::hash(parent)) << 32 | u64::from(seed));
        let any_plan = || Plan { seed: choices.bits() as u8, steps: Vec::new() };
        // A cut Case runs nothing. Any other input could crash in another way and end the minimising.
        let dud = || MAGIC.iter().copied().take(max_size).collect();
        let plan = match Input::from_bytes(parent).0 {
            Form::Plan(plan) if self.is_minimising || max_size < ROOM_FOR_A_CASE => plan,
            Form::Plan(plan) => {
                let pinned = runner.pin_plan(&plan).case;
                match self.mutate_case(runner, &pinned, max_size, &choices) {
                    Some(mutant) => return mutant,
                    None => plan,
                }
            }
            Form::Case(case) => match self.mutate_case(runner, &case, max_size, &choices) {
                Some(mutant) => return mutant,
                None if self.is_minimising => return dud(),
                None => any_plan(),
            },
            Form::Unreadable(_) if self.is_minimising => return dud(),
            Form::Unreadable(_) => any_plan(),
        };
        if !self.is_minimising
            && max_size < ROOM_FOR_A_CASE
            && !std::mem::replace(&mut self.has_warned, true)
        {
            tell(format_args!(
                "spirv-morph: a Case does not fit in {max_size} bytes, so inputs stay Plans, which only this \
                 release can read. Add `-- -max_len=65536`, as scripts/fuzz does."
            ));
        }
        let mut bytes = self.mutate_plan(runner, plan, &choices).to_bytes();
        bytes.truncate(max_size);
        bytes
    }

    fn mutate_plan(&self, runner: &mut Runner, plan: Plan, choices: &Choices) -> Plan {
        let mutation =
            self.mutate_steps(plan.steps().to_vec(), choices, || proposal(runner, choices));
        let mutant = Plan { seed: mutation.new_seed.unwrap_or(plan.seed), steps: mutation.steps };
        // Only resolving tells whether a new step applies, so count a sample.
        if mutant.steps.starts_with(plan.steps()) && mutant.seed == plan.seed && choices.chance(10)
        {
            runner.stats.proposed += mutation.new_steps;
            runner.stats.applied += runner.pin_plan(&mutant).fired - runner.pin_plan(&plan).fired;
        }
        mutant
    }

    /// None if no mutant fits.
    fn mutate_case(
        &self,
        runner: &mut Runner,
        parent: &Case,
        max_size: usize,
        choices: &Choices,
    ) -> Option<Vec<u8>> {
        let mut unchanged = None;
        for _ in 0..8 {
            // A crash that is being minimised may need such a step.
            let steps =
                parent.steps.iter().filter(|step| self.is_minimising || !runner.blinding.has(step));
            let mut drafts: Vec<_> = steps.cloned().map(Draft::Concrete).collect();
            drafts.extend(parent.unresolved.map(Draft::Proposed));
            let mutation =
                self.mutate_steps(drafts, choices, || Draft::Proposed(proposal(runner, choices)));

            let seed = mutation.new_seed.map_or(&parent.seed, |n| Seed::numbered(n.into()));
            let pinned = runner.pin(Case::of(seed.clone()), mutation.steps);
            runner.stats.proposed += mutation.new_steps;
            runner.stats.applied += pinned.fired.min(mutation.new_steps);
            let bytes = Some(pinned.case.to_bytes()).filter(|bytes| bytes.len() <= max_size);
            if pinned.case == *parent {
                unchanged = bytes;
            } else if bytes.is_some() {
                return bytes;
            }
        }
        unchanged
    }

    fn mutate_steps<T>(
        &self,
        mut steps: Vec<T>,
        choices: &Choices,
        mut new: impl FnMut() -> T,
    ) -> Mutation<T> {
        let (at, mut new_seed, mut new_steps) = (choices.below(steps.len()), None, 0);
        // Every step after a changed one is judged again, so most changes are near the end.
        let late = match self.is_minimising {
            true => at,
            false => steps.len().saturating_sub(1 + choices.below(choices.below(at + 1) + 1)),
        };
        let roll = match steps.len() {
            0 if self.is_minimising => return Mutation { steps, new_seed, new_steps },
            _ if self.is_minimising => choices.one_of([60, 60, 60, 70]),
            0 => choices.one_of([0, 0, 0, 0, 99]),
            MAX_STEPS.. => choices.between(60, 99),
            _ => choices.between(0, 99),
        };
        let mut append = |steps: &mut Vec<T>| {
            let count = (choices.between(1, 3) as usize).min(MAX_STEPS.saturating_sub(steps.len()));
            steps.extend(std::iter::repeat_with(&mut new).take(count));
            count as u64
        };
        match roll {
            0..60 => new_steps = append(&mut steps),
            60..65 => _ = steps.remove(late),
            65..87 => {
                steps.truncate(at);
                // A bare prefix has been judged already.
                new_steps = if self.is_minimising { 0 } else { append(&mut steps) };
            }
            87..97 => (steps[late], new_steps) = (new(), 1),
            _ => {
                steps.clear();
                (new_seed, new_steps) = (Some(choices.bits() as u8), append(&mut steps));
            }
        }
        Mutation { steps, new_seed, new_steps }
    }
}

/// A step that `Arbitrary` derives from random bytes, of a pass that the compiler can read.
fn proposal(runner: &Runner, choices: &Choices) -> Proposal {
    loop {
        let bytes = [choices.bits(), choices.bits()].map(u64::to_le_bytes).concat();
        if let Ok(proposal) = Proposal::arbitrary(&mut Unstructured::new(&bytes))
            && runner.policy(0).allows(proposal.entry())
            && runner.blinding.admits(proposal.entry(), choices)
        {
            return proposal;
        }
    }
}
