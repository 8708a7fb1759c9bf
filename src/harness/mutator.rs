//! libFuzzer's custom mutator. It changes steps and not bytes, and pins the result as a Case.
//!
//! There is no crossover: the ids of two parents collide, so little of a spliced sequence applies.

use super::{
    blinding::Blinding,
    passes::{Passes, any_probe},
    steering::{Source, Steering},
};
use crate::{
    case::{Case, Draft, Form, MAGIC, MAX_STEPS, Plan, Proposal, Seed},
    check::{CheckKind, Outcome, Verdict},
    format::proto::{AddProbe, Kind},
    interp::{Draw, Inputs},
    session::Session,
    status::note,
    transform::Choices,
};

/// With a lower `max_len`, a Case has no room to grow beyond its seed.
const ROOM_FOR_A_CASE: usize = 16 << 10;

/// How often a mutation is tried that changes nothing, or does not fit. Pinning bounds the work of each try.
const ATTEMPTS: usize = 8;

/// A seed that runs more instructions than this takes longer than most compilations.
const QUICK_STEPS: usize = 8_000;

/// The percentage of its turns that an input takes, by how its seed fares. Its mutants test little
/// if no output of the compiler is run, and take the time of many others if it runs for long.
fn share_of_turns(seed: &Verdict) -> usize {
    let stops_early = seed.stages.iter().all(|stage| stage.id.kind == CheckKind::Compile)
        && seed.stages.last().is_some_and(|stage| stage.outcome != Outcome::Pass);
    let for_its_time = (100 * QUICK_STEPS / seed.steps.max(1)).clamp(2, 100);
    for_its_time.min(if stops_early || seed.has_lost_results() { 15 } else { 100 })
}

/// The most steps that a mutant appends. They share one run of the costly checks.
const MAX_NEW_STEPS: u32 = 4;

/// A mutant of up to so many words, of which so many are not its seed's, is always run.
const SMALL_MODULE: usize = 700;
const SMALL_GROWTH: usize = 1000;

/// How many words a mutant of a seed may have, given a lot below 100. A bug shows as well in a small
/// module, so beyond that each size gets about the same time, and a module that has grown much gets less.
fn size_limit(seed: usize, lot: usize) -> usize {
    const ANY_SIZE_PERCENT: usize = 2;
    let share = |small: usize, words: usize| (100 * small / words.max(1)).min(100);
    let fits = |growth: &usize| {
        share(SMALL_MODULE, seed + growth) * share(SMALL_GROWTH, *growth) / 100 > lot
    };
    match lot {
        ..ANY_SIZE_PERCENT => usize::MAX,
        _ => (0..).step_by(50).take_while(fits).last().map_or(0, |growth| seed + growth),
    }
}

/// The percentage of mutants that keep their parent's steps and get other inputs.
const OTHER_INPUTS: usize = 6;

/// The percentage of mutants that get other options. Every step is then judged again, so half of
/// them keep only some of their parent's.
const OTHER_OPTIONS: usize = 12;

/// The percentage of mutants that are one probe in an empty shader, with options of their own, at a
/// weight of 1. No other input tests so much for the time that it takes.
const FRESH_PROBES: usize = 30;
const EMPTY_SEEDS: [&str; 8] = [
    "empty",
    "empty",
    "empty",
    "empty",
    "empty_fragment",
    "empty_fragment",
    "empty_fragment",
    "empty_vertex",
];

fn source_of(seed: &Seed) -> Source {
    Source::Seed(crc32fast::hash(&seed.module))
}

/// A number for [`Options::drawn`](crate::case::Options::drawn). One in five is that of the defaults.
fn draw_options(choices: &Choices) -> u32 {
    if choices.chance(20) { 0 } else { choices.bits() as u32 }
}

/// A Case with inputs that are drawn for its last variant, and so can reach what its steps added.
/// The seed's own inputs stay, since the steps may rest on facts that hold for those alone.
fn with_other_inputs(
    session: &mut Session,
    parent: &Case,
    drafts: Vec<Draft>,
    choices: &Choices,
) -> Option<Case> {
    let (seed, own) =
        (session.load(&parent.seed).ok()?, Inputs::from_json(&parent.seed.inputs).ok()?);
    let pinned = session.pinner().pin(Case::of(parent.seed.clone()), (*seed).clone(), drafts);
    let draw = Draw { sets: 1, runs: 4, seed: choices.bits() };
    let other = own.others(pinned.variant?.module(), draw).pop()?;
    Some(Case {
        other_inputs: Some(other.to_json()),
        options: parent.options.clone(),
        ..pinned.case
    })
}

#[derive(Default)]
pub struct Mutator {
    /// libFuzzer has asked for a smaller input, so this process is minimising a crash.
    pub is_minimising: bool,
    has_warned: bool,
    /// What it should avoid.
    pub blinding: Blinding,
    steering: Steering,
    /// Those of the mutant that is being made.
    sources: Vec<Source>,
}

/// The steps of a mutant, and whether they start on another seed.
struct Mutation<T> {
    steps: Vec<T>,
    new_seed: Option<u8>,
    new_steps: u64,
}

/// What is done to a parent's steps.
#[derive(Clone, Copy)]
enum Change {
    Append,
    Drop,
    /// Keeps a prefix, and appends to it.
    Cut,
    Replace,
    /// Starts on another embedded seed.
    Restart,
}

impl Mutator {
    /// A mutant of at most `max_size` bytes.
    pub fn mutate(
        &mut self,
        session: &mut Session,
        parent: &[u8],
        max_size: usize,
        seed: u32,
    ) -> Vec<u8> {
        self.is_minimising |= max_size < parent.len();
        let checksum = crc32fast::hash(parent);
        for source in self.steering.note_parent(checksum) {
            match source {
                Source::Pass(name) => session.counters.of_pass(name).kept += 1,
                Source::Probe(_) => session.counters.of_pass(AddProbe::NAME).kept += 1,
                Source::Seed(_) => {}
            }
        }
        // libFuzzer's seeds are too few to keep two parents from getting the same steps.
        let choices = Choices::new(u64::from(checksum) << 32 | u64::from(seed));
        let mutant = self.mutant(session, parent, max_size, choices);
        self.steering.note_mutant(crc32fast::hash(&mutant), std::mem::take(&mut self.sources));
        mutant
    }

    /// Whether a parent takes its turn.
    fn has_turn(&mut self, session: &Session, parent: &Case, choices: &Choices) -> bool {
        let fares = session.verdict_on(parent).map_or(100, share_of_turns);
        choices.chance(fares)
            && choices.chance(self.steering.share_of_turns(source_of(&parent.seed)))
    }

    fn mutant(
        &mut self,
        session: &mut Session,
        parent: &[u8],
        max_size: usize,
        choices: Choices,
    ) -> Vec<u8> {
        let any_plan = || Plan { seed: choices.bits() as u8, ..Plan::default() };
        // A cut Case runs nothing. Any other input could crash in another way and end the minimising.
        let dud = || MAGIC.iter().copied().take(max_size).collect();
        let plan = match Form::from_bytes(parent) {
            Form::Plan(plan) if self.is_minimising || max_size < ROOM_FOR_A_CASE => plan,
            Form::Plan(plan) => {
                let pinned = session.pinner().pin_plan(&plan).case;
                match self.mutate_case(session, &pinned, max_size, &choices) {
                    Some(mutant) => return mutant,
                    None => plan,
                }
            }
            // libFuzzer wants some input, and the harness does not run one twice.
            Form::Case(case) if !self.is_minimising && !self.has_turn(session, &case, &choices) => {
                return parent.to_vec();
            }
            Form::Case(case) => match self.mutate_case(session, &case, max_size, &choices) {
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
            note(format_args!(
                "spirv-morph: a Case does not fit in {max_size} bytes, so inputs stay Plans, which only this \
                 release can read. Add `-- -max_len=65536`, as scripts/fuzz does."
            ));
        }
        let mut bytes = self.mutate_plan(session, plan, &choices).to_bytes();
        bytes.truncate(max_size);
        bytes
    }

    fn mutate_plan(&self, session: &mut Session, plan: Plan, choices: &Choices) -> Plan {
        let new = |steps: &[Proposal]| {
            self.passes(session, choices)
                .next([steps.first(), steps.last()].map(|it| Some(it?.entry())))
        };
        let mutation = self.mutate_steps(plan.steps().to_vec(), choices, new);
        let options = if self.changes_options(session, choices) {
            draw_options(choices)
        } else {
            plan.options
        };
        let mutant =
            Plan { seed: mutation.new_seed.unwrap_or(plan.seed), steps: mutation.steps, options };
        // Only resolving tells whether a new step applies, so count a sample.
        if mutant.steps.starts_with(plan.steps()) && mutant.seed == plan.seed && choices.chance(10)
        {
            let fired = |plan| session.pinner().pin_plan(plan).fired;
            let new = fired(&mutant) - fired(&plan);
            session.counters.proposed += mutation.new_steps;
            session.counters.applied += new;
        }
        mutant
    }

    fn changes_options(&self, session: &Session, choices: &Choices) -> bool {
        !self.is_minimising && !session.options().is_empty() && choices.chance(OTHER_OPTIONS)
    }

    /// None if no mutant fits.
    fn mutate_case(
        &mut self,
        session: &mut Session,
        parent: &Case,
        max_size: usize,
        choices: &Choices,
    ) -> Option<Vec<u8>> {
        let empty = choices.one_of(EMPTY_SEEDS);
        let percent = FRESH_PROBES as f64 * self.steering.weight(Source::Probe(empty));
        if !self.is_minimising && choices.chance(percent as usize) {
            let mutant = only_a_probe(session, empty, choices).map(|it| it.to_bytes());
            if let Some(bytes) = mutant.filter(|bytes| bytes.len() <= max_size) {
                self.sources = vec![Source::Probe(empty)];
                return Some(bytes);
            }
        }
        self.sources = vec![source_of(&parent.seed)];
        // A crash that is being minimised may need a step that blinds a check.
        let steps =
            parent.steps.iter().filter(|step| self.is_minimising || !self.blinding.has(step));
        let inherited = || Vec::from_iter(steps.clone().cloned().map(Draft::Concrete));
        if !self.is_minimising && session.compiler().is_some() && choices.chance(OTHER_INPUTS) {
            let mutant =
                with_other_inputs(session, parent, inherited(), choices).map(|it| it.to_bytes());
            if let Some(bytes) = mutant.filter(|bytes| bytes.len() <= max_size) {
                return Some(bytes);
            }
        }
        if self.changes_options(session, choices) {
            let mut mutant = Case {
                options: session.pinner().options(draw_options(choices)),
                ..Case::of(parent.seed.clone())
            };
            let count = if choices.chance(50) {
                choices.below(parent.steps.len())
            } else {
                parent.steps.len()
            };
            mutant.steps.extend_from_slice(&parent.steps[..count]);
            if let Some(bytes) = Some(mutant.to_bytes()).filter(|bytes| bytes.len() <= max_size) {
                return Some(bytes);
            }
        }
        // They were drawn for the parent's last variant, so only a crash keeps them.
        let other_inputs = parent.other_inputs.clone().filter(|_| self.is_minimising);
        let (mut unchanged, lot) = (None, if self.is_minimising { 0 } else { choices.below(100) });
        for _ in 0..ATTEMPTS {
            let mut drafts = inherited();
            drafts.extend(parent.unresolved.map(Draft::Proposed));
            let mut passes = Vec::new();
            let mutation = self.mutate_steps(drafts, choices, |steps| {
                let ends = [steps.first(), steps.last()].map(|it| it?.entry());
                let is_empty = steps.is_empty() && EMPTY_SEEDS.contains(&&*parent.seed.name);
                let proposal = if is_empty {
                    any_probe(choices)
                } else {
                    self.passes(session, choices).next(ends)
                };
                passes.push(Source::Pass(proposal.entry().name));
                Draft::Proposed(proposal)
            });

            let seed = mutation.new_seed.map_or(&parent.seed, |n| Seed::numbered(n.into()));
            let shader = session.load(seed).ok()?;
            let start = Case {
                other_inputs: other_inputs.clone(),
                options: parent.options.clone(),
                ..Case::of(seed.clone())
            };
            let limit = size_limit(shader.module().size(), lot);
            let pinned =
                session.pinner().pin_within(start, (*shader).clone(), mutation.steps, limit);
            let size = pinned.variant.as_ref().map_or(0, |variant| variant.module().size());
            if size > limit && pinned.fired == 0 {
                self.sources.clear();
                return Some(parent.to_bytes()).filter(|bytes| bytes.len() <= max_size);
            }
            if pinned.proposed < mutation.new_steps {
                let steps = &pinned.case.steps;
                passes.retain(|it| matches!(it, Source::Pass(name) if steps.iter().any(|it| it.pass == *name)));
            }
            session.counters.proposed += pinned.proposed.min(mutation.new_steps);
            session.counters.applied += pinned.fired.min(mutation.new_steps);
            let bytes = Some(pinned.case.to_bytes()).filter(|bytes| bytes.len() <= max_size);
            if pinned.case == *parent {
                unchanged = bytes;
            } else if bytes.is_some() {
                self.sources = [vec![source_of(seed)], passes].concat();
                return bytes;
            }
        }
        unchanged
    }

    /// None if there is nothing left to minimise.
    fn change(&self, steps: usize, choices: &Choices) -> Option<Change> {
        use Change::*;
        let weights: &[(Change, usize)] = match steps {
            0 if self.is_minimising => return None,
            _ if self.is_minimising => &[(Drop, 3), (Cut, 1)],
            0 => &[(Append, 4), (Restart, 1)],
            MAX_STEPS.. => &[(Drop, 5), (Cut, 22), (Replace, 10), (Restart, 3)],
            _ => &[(Append, 60), (Drop, 5), (Cut, 22), (Replace, 10), (Restart, 3)],
        };
        let mut lots =
            weights.iter().flat_map(|&(change, weight)| std::iter::repeat_n(change, weight));
        lots.nth(choices.below(weights.iter().map(|(_, weight)| weight).sum()))
    }

    fn mutate_steps<T>(
        &self,
        mut steps: Vec<T>,
        choices: &Choices,
        mut new: impl FnMut(&[T]) -> T,
    ) -> Mutation<T> {
        let (at, mut new_seed, mut new_steps) = (choices.below(steps.len()), None, 0);
        // Every step after a changed one is judged again, so most changes are near the end.
        let late = match self.is_minimising {
            true => at,
            false => steps.len().saturating_sub(1 + choices.below(choices.below(at + 1) + 1)),
        };
        let Some(change) = self.change(steps.len(), choices) else {
            return Mutation { steps, new_seed, new_steps };
        };
        let mut append = |steps: &mut Vec<T>| {
            let count = (choices.between(1, MAX_NEW_STEPS) as usize)
                .min(MAX_STEPS.saturating_sub(steps.len()));
            (0..count).for_each(|_| steps.push(new(steps)));
            count as u64
        };
        match change {
            Change::Append => new_steps = append(&mut steps),
            Change::Drop => _ = steps.remove(late),
            Change::Cut => {
                steps.truncate(at);
                // A bare prefix has been judged already.
                new_steps = if self.is_minimising { 0 } else { append(&mut steps) };
            }
            Change::Replace => (steps[late], new_steps) = (new(&steps[..late]), 1),
            Change::Restart => {
                steps.clear();
                (new_seed, new_steps) = (Some(choices.bits() as u8), append(&mut steps));
            }
        }
        Mutation { steps, new_seed, new_steps }
    }

    fn passes<'a>(&'a self, session: &'a Session, choices: &'a Choices) -> Passes<'a> {
        let (blinding, steering) = (&self.blinding, &self.steering);
        Passes { policy: session.pinner().policy(0), blinding, steering, choices }
    }
}

/// A Case of one probe in an empty shader.
fn only_a_probe(session: &mut Session, name: &str, choices: &Choices) -> Option<Case> {
    let seed = Seed::named(name)?;
    let shader = session.load(seed).ok()?;
    let options = session.pinner().options(draw_options(choices));
    let (start, steps) =
        (Case { options, ..Case::of(seed.clone()) }, vec![Draft::Proposed(any_probe(choices))]);
    Some(session.pinner().pin(start, (*shader).clone(), steps).case)
}
