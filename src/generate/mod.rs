//! Makes a variant from a number: which pass runs next, and for how long.

mod passes;
mod render_red;
mod strategy;
#[cfg(test)]
mod tests;

pub use passes::follow_ups;
pub use render_red::render_red;
pub use strategy::Strategy;

use crate::{
    corpus,
    format::proto::Message,
    transform::{
        Choices, Donor, Entry, Family, Features, FreshIds, Policy, Proposer, Shader, entries,
    },
};
use strategy::Schedule;

/// Where a run stops unless told otherwise.
pub const DEFAULT_MAX_TRANSFORMATIONS: usize = 2000;

/// A variant grows by at most this many words for each transformation that it may have.
const WORDS_PER_TRANSFORMATION: usize = 50;

/// A run ends after this many passes in a row that found no site.
const MAX_IDLE_PASSES: usize = 200;

/// How to generate.
#[derive(Clone)]
pub struct Generator<'a> {
    /// What the compiler under test can read.
    pub features: Features,
    /// Valid modules to take functions from.
    pub donors: &'a [Donor],
    /// If not empty, the only kinds to use, besides the declarations that they need.
    pub only: Vec<&'static Entry>,
    /// Kinds never to use.
    pub exclude: Vec<&'static Entry>,
    /// Adds probes, which change the interface. Naming them in `only` does so too.
    pub probes: bool,
    /// Uses every kind in each run, and not a random half of them.
    pub all_passes: bool,
    /// How passes follow each other; by default each run picks one.
    pub strategy: Option<Strategy>,
    /// The longest sequence. Most are far shorter.
    pub max_transformations: usize,
    /// Leaves out what spirv-fuzz would skip, or replay to another module.
    pub for_spirv_fuzz: bool,
    /// Verifies after each pass, and stops at the first that leaves an invalid module.
    pub verify_passes: bool,
}

impl<'a> Generator<'a> {
    /// The defaults.
    pub fn new(donors: &'a [Donor]) -> Self {
        Generator {
            features: Features::all(),
            donors,
            only: Vec::new(),
            exclude: Vec::new(),
            probes: false,
            all_passes: false,
            strategy: None,
            max_transformations: DEFAULT_MAX_TRANSFORMATIONS,
            for_spirv_fuzz: false,
            verify_passes: false,
        }
    }

    /// Turns a shader into a variant, and returns the sequence that did it. The same random seed gives the
    /// same variant on every platform.
    pub fn generate(&self, shader: &mut Shader, seed: u64) -> Vec<Message> {
        let is_in =
            |list: &[&Entry], entry: &Entry| list.iter().any(|listed| listed.name == entry.name);
        let is_asked_for = |entry: &Entry| self.only.is_empty() || is_in(&self.only, entry);
        let is_barred = |entry: &&Entry| {
            is_in(&self.exclude, entry)
                || !match entry.family {
                    Family::Declare => true,
                    Family::Probe => self.probes || is_in(&self.only, entry),
                    _ => is_asked_for(entry),
                }
        };
        let excluded: Vec<_> = entries().iter().filter(is_barred).map(|entry| entry.name).collect();
        let policy = Policy {
            features: self.features,
            donors: self.donors,
            excluded: &excluded,
            for_spirv_fuzz: self.for_spirv_fuzz,
            max_words: shader.module().size().saturating_add(
                self.max_transformations
                    .max(DEFAULT_MAX_TRANSFORMATIONS)
                    .saturating_mul(WORDS_PER_TRANSFORMATION),
            ),
            max_transformations: self.max_transformations,
        };

        let choices = Choices::new(seed);
        let mut enabled: Vec<_> =
            entries().iter().filter(|entry| is_asked_for(entry) && policy.allows(entry)).collect();
        if !self.all_passes && self.only.is_empty() {
            passes::thin_out(&mut enabled, &choices);
        }
        let (last, repeated): (Vec<_>, Vec<_>) =
            enabled.iter().partition(|entry| passes::is_final(entry));
        let strategy = self.strategy.unwrap_or_else(|| {
            choices.one_of([Strategy::Looped, Strategy::Random, Strategy::Simple])
        });
        let mut schedule =
            Schedule::new(strategy, if repeated.is_empty() { enabled } else { repeated }, &choices);
        let length = self.length(&choices);

        let mut ids = FreshIds::above(shader.module(), []);
        let mut proposer = Proposer::new(shader, &mut ids, &choices, policy);
        let is_broken =
            |proposer: &Proposer<'_>| self.verify_passes && proposer.shader().verify().is_err();
        let run = |proposer: &mut Proposer<'_>, entry| {
            (0..choices.between(1, 3)).take_while(|_| proposer.run(entry)).count() > 0
        };
        // Probes come first, so that the other passes work on them too.
        for entry in
            entries().iter().filter(|entry| entry.family == Family::Probe && policy.allows(entry))
        {
            run(&mut proposer, entry);
        }
        let mut idle = 0;
        while proposer.applied().len() < length
            && idle < MAX_IDLE_PASSES
            && !proposer.is_exhausted()
            && !is_broken(&proposer)
        {
            let Some(entry) = schedule.next() else { break };
            idle = if run(&mut proposer, entry) { 0 } else { idle + 1 };
        }
        for entry in last {
            if !is_broken(&proposer) {
                run(&mut proposer, entry);
            }
        }
        proposer.finish()
    }

    /// A geometric length with a median near 270, stretched if the limit is above the default.
    fn length(&self, choices: &Choices) -> usize {
        let stride = 20 * self.max_transformations.div_ceil(DEFAULT_MAX_TRANSFORMATIONS);
        let strides = 1 + std::iter::from_fn(|| choices.chance(95).then_some(())).count();
        stride.saturating_mul(strides).min(self.max_transformations)
    }
}

/// A random seed that spirv-fuzz's `--seed=` would take too.
pub fn any_seed() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()) >> 32
}

/// The embedded seeds, as donors.
pub fn embedded_donors() -> Vec<Donor> {
    let names = corpus::SEEDS.names();
    names.iter().map(|name| Donor::embedded(corpus::SEEDS.read(name, "spv"))).collect()
}
