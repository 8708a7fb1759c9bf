//! Searches for inputs on which a shader stays defined and does something new.
//!
//! The search counts instructions and not time, so it comes to the same sets in every process.

use super::{Inputs, vary::Variation};
use crate::{
    interp::{
        dispatch::Setting,
        interface::Place,
        machine::Watcher,
        program::Program,
        trace::{Seen, Trace},
        verdict::NoVerdict,
    },
    ir::Module,
};
use rand_pcg::{
    Pcg32,
    rand_core::{Rng, SeedableRng},
};

/// A search ends after so many runs, or once they have taken so many instructions in all.
const MAX_RUNS: usize = 64;
const MAX_STEPS: usize = 1_500_000;

/// Other inputs may take `SLOWDOWN` times the instructions of the first, plus `SPARE_STEPS`.
const SLOWDOWN: usize = 4;
const SPARE_STEPS: usize = 20_000;

/// What they may take if the first inputs give no outputs.
const STEPS_WITHOUT_EXAMPLE: usize = 250_000;

/// A new block or outcome of a comparison is worth this many new kinds of value.
const PATH_WEIGHT: u32 = 8;

/// How much a run shows, from least to most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Merit {
    /// No inputs would help.
    Hopeless,
    Stopped,
    /// A branch or an address is in doubt, as when a made-up number meets its equal.
    Unsure,
    /// Some output holds an undefined value.
    Ended,
    Defined,
}

pub struct Attempt {
    inputs: Inputs,
    pub merit: Merit,
    /// How many output words a comparison could judge.
    compared: u64,
    /// Whether it stopped at an index that is out of bounds.
    strays: bool,
    trace: Trace,
}

pub struct Explorer<'a, 'm> {
    program: &'a Program<'m>,
    rng: Pcg32,
    attempts: Vec<Attempt>,
    /// How many instructions one run may take, and how many all have.
    allowance: usize,
    spent: usize,
}

/// How many instructions a module may run on other inputs, given how many it runs on its own.
pub fn allowance_beside(steps: Option<usize>) -> usize {
    steps.map_or(STEPS_WITHOUT_EXAMPLE, |steps| steps * SLOWDOWN + SPARE_STEPS)
}

impl<'a, 'm> Explorer<'a, 'm> {
    pub fn new(program: &'a Program<'m>, first: Inputs, seed: u64) -> Self {
        let rng = Pcg32::seed_from_u64(seed);
        let mut explorer =
            Explorer { program, rng, attempts: Vec::new(), allowance: usize::MAX, spent: 0 };
        let steps = explorer.run(first);
        (explorer.allowance, explorer.spent) = (allowance_beside(steps), 0);
        explorer
    }

    pub fn may_go_on(&self) -> bool {
        self.attempts.len() < MAX_RUNS
            && self.spent < MAX_STEPS
            && self.attempts[0].merit > Merit::Hopeless
    }

    pub fn add(&mut self, inputs: Inputs) {
        self.run(inputs);
    }

    /// Gives how many instructions it took to reach the outputs.
    fn run(&mut self, inputs: Inputs) -> Option<usize> {
        let mut trace = Trace::new(self.program);
        let setting = Setting::on(&inputs).within(self.allowance);
        let run = self.program.run_watched(setting, &mut Watcher::Trace(&mut trace));
        let merit = match &run {
            Ok(outputs) if outputs.is_unsure() => Merit::Unsure,
            Ok(outputs) if outputs.undefined().is_none() => Merit::Defined,
            Ok(_) => Merit::Ended,
            Err(NoVerdict::Unsupported(_)) => Merit::Hopeless,
            Err(_) => Merit::Stopped,
        };
        let outputs = run.as_ref().ok();
        let words: usize = inputs.places.values().map(Vec::len).sum();
        self.spent += words / 8
            + match &run {
                Err(NoVerdict::OutOfFuel(_)) => self.allowance.min(MAX_STEPS),
                _ => outputs.map_or(trace.seen.len(), |outputs| outputs.steps),
            };
        let compared = outputs.map_or(0, |outputs| outputs.tally().compared);
        let strays = run.as_ref().is_err_and(NoVerdict::is_out_of_bounds);
        self.attempts.push(Attempt { inputs, merit, compared, strays, trace });
        outputs.map(|outputs| outputs.steps)
    }

    /// The first of the attempts with the most merit that got furthest.
    fn best_index(&self) -> usize {
        let rank = |it: &Attempt| match it.merit {
            Merit::Stopped => {
                (it.merit, it.trace.seen.iter().filter(|seen| !seen.is_empty()).count() as u64)
            }
            _ => (it.merit, it.compared),
        };
        (0..self.attempts.len()).rev().max_by_key(|&index| rank(&self.attempts[index])).unwrap_or(0)
    }

    pub fn best(&self) -> &Attempt {
        &self.attempts[self.best_index()]
    }

    /// The best inputs, or the first if none is of more merit.
    pub fn into_best(mut self) -> Inputs {
        let index = if self.best().merit > self.attempts[0].merit { self.best_index() } else { 0 };
        self.attempts.swap_remove(index).inputs
    }

    /// Tries a variation of the best inputs that changes only the numbers that are free.
    pub fn vary_best(&mut self, is_free: &dyn Fn(Place, u32) -> bool) {
        self.vary(self.best_index(), is_free, &[]);
    }

    fn vary(&mut self, parent: usize, is_free: &dyn Fn(Place, u32) -> bool, seen: &[Seen]) {
        let Attempt { inputs, trace, .. } = &self.attempts[parent];
        let (program, inputs, rng) = (self.program, inputs.clone(), &mut self.rng);
        let varied = Variation { program, inputs, trace, seen, is_free, rng }.make();
        self.add(varied);
    }

    /// How much an attempt adds to what has been seen. It adds nothing if nothing could be judged.
    fn gain(&self, index: usize, seen: &[Seen]) -> u32 {
        let Attempt { compared, trace, .. } = &self.attempts[index];
        let news = trace.seen.iter().zip(seen).map(|(&own, &seen)| own - seen);
        let worth = |new: Seen| {
            new.bits().count_ones() + PATH_WEIGHT * (new & Seen::PATH).bits().count_ones()
        };
        if *compared == 0 { 0 } else { news.map(worth).sum() }
    }

    fn note(&self, index: usize, seen: &mut [Seen]) {
        if self.attempts[index].compared > 0 {
            seen.iter_mut()
                .zip(&self.attempts[index].trace.seen)
                .for_each(|(all, &own)| *all |= own);
        }
    }

    /// Varies the first inputs, and then those that have shown something new.
    fn search(&mut self, runs: usize) {
        let (mut seen, mut parents) = (vec![Seen::empty(); self.program.steps.len()], vec![0]);
        self.note(0, &mut seen);
        while self.attempts.len() <= runs && self.may_go_on() {
            let parent = parents[self.rng.next_u32() as usize % parents.len()];
            self.vary(parent, &|_, _| true, &seen);
            let latest = self.attempts.len() - 1;
            if self.gain(latest, &seen) > 0 {
                self.note(latest, &mut seen);
                parents.push(latest);
            }
        }
    }

    /// The attempts that add most to the first, one after the other.
    fn choose(&self, count: usize) -> Vec<Inputs> {
        let (mut seen, mut chosen) = (vec![Seen::empty(); self.program.steps.len()], vec![0]);
        self.note(0, &mut seen);
        while chosen.len() <= count {
            let is_other = |index: &usize| {
                let it = &self.attempts[*index];
                it.compared > 0 && chosen.iter().all(|&old| self.attempts[old].inputs != it.inputs)
            };
            let others = (1..self.attempts.len()).rev().filter(is_other);
            let Some(next) = others
                .max_by_key(|&index| (self.gain(index, &seen), self.attempts[index].compared))
            else {
                break;
            };
            self.note(next, &mut seen);
            chosen.push(next);
        }
        chosen[1..].iter().map(|&index| self.attempts[index].inputs.clone()).collect()
    }
}

/// How many sets to draw, from how many runs.
#[derive(Clone, Copy)]
pub struct Draw {
    pub sets: usize,
    pub runs: usize,
    /// Seeds the choices.
    pub seed: u64,
}

/// Other inputs for a module. They keep the dispatch, the sizes of buffers and the specialisation
/// constants, but may break any fact.
#[derive(Default)]
pub struct Drawn {
    /// Those on which some of its output can be judged, the most telling first.
    pub defined: Vec<Inputs>,
    /// Those on which an index is out of bounds.
    pub strays: Vec<Inputs>,
}

impl Inputs {
    /// [`Drawn::defined`].
    pub fn others(&self, module: &Module, draw: Draw) -> Vec<Inputs> {
        self.draw(module, draw).defined
    }

    pub fn draw(&self, module: &Module, Draw { sets, runs, seed }: Draw) -> Drawn {
        let Ok(program) = Program::new(module, self) else { return Drawn::default() };
        let mut explorer = Explorer::new(&program, self.clone(), seed);
        explorer.search(runs);
        let strays = explorer.attempts[1..].iter().filter(|it| it.strays).take(sets);
        Drawn {
            defined: explorer.choose(sets),
            strays: strays.map(|it| it.inputs.clone()).collect(),
        }
    }
}
