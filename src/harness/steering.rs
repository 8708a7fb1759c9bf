//! Weighs passes, probes and seeds by the new coverage that their mutants have brought.
//!
//! libFuzzer does not say which inputs it keeps. But it takes parents from its corpus alone, so a
//! mutant that comes back as a parent, other than straight away, has brought something new.

use crate::transform::Choices;
use rustc_hash::FxHashMap;

/// A source starts as if it had made so many mutants at the average yield.
const CREDIT: f64 = 40.0;

/// A weight stays within this factor of 1: old edges can still hide a bug.
const SPREAD: f64 = 2.0;

/// All counts are halved after so many mutants, so that weights follow the present.
const HALF_LIFE: f64 = 8000.0;

const MAX_AWAITED: usize = 1 << 16;

/// A seed of average weight may have this share of all turns, however much of the corpus it fills.
const SHARE_OF_A_SEED: f64 = 0.04;

/// What a mutant owes its changes to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Pass(&'static str),
    /// By the checksum of its module.
    Seed(u32),
    /// A probe that is alone in the empty seed of a name.
    Probe(&'static str),
}

#[derive(Clone, Copy, Default)]
struct Yield {
    made: f64,
    kept: f64,
}

#[derive(Default)]
pub struct Steering {
    all: Yield,
    yields: FxHashMap<Source, Yield>,
    /// The sources of each mutant that has not come back, by its checksum.
    awaited: FxHashMap<u32, Vec<Source>>,
    latest: u32,
    /// How often each seed has been offered as a parent's, and how often any.
    offers: FxHashMap<Source, f64>,
    all_offers: f64,
}

impl Steering {
    /// Notes a parent, by its checksum. If that shows that it was kept, this gives its sources.
    pub fn note_parent(&mut self, parent: u32) -> Vec<Source> {
        // libFuzzer also mutates its last mutant further, whether it has kept that or not.
        let kept = (parent != self.latest).then(|| self.awaited.remove(&parent)).flatten();
        let Some(sources) = kept else { return Vec::new() };
        self.all.kept += 1.0;
        sources.iter().for_each(|&it| self.yields.entry(it).or_default().kept += 1.0);
        sources
    }

    /// Notes a mutant, by its checksum. One with no sources is its parent again.
    pub fn note_mutant(&mut self, mutant: u32, sources: Vec<Source>) {
        self.latest = mutant;
        if sources.is_empty() {
            return;
        }
        self.all.made += 1.0;
        sources.iter().for_each(|&it| self.yields.entry(it).or_default().made += 1.0);
        if self.all.made > 2.0 * HALF_LIFE {
            for it in self.yields.values_mut().chain([&mut self.all]) {
                *it = Yield { made: it.made / 2.0, kept: it.kept / 2.0 };
            }
        }
        if self.awaited.len() == MAX_AWAITED {
            self.awaited.clear();
        }
        self.awaited.insert(mutant, sources);
    }

    /// Its yield against the average.
    pub fn weight(&self, source: Source) -> f64 {
        let average = (self.all.kept + 1.0) / (self.all.made + 1.0);
        let Yield { made, kept } = self.yields.get(&source).copied().unwrap_or_default();
        ((kept / average + CREDIT) / (made + CREDIT)).clamp(1.0 / SPREAD, SPREAD)
    }

    /// Whether to go on with a source that was drawn without regard to its weight.
    pub fn admits(&self, source: Source, choices: &Choices) -> bool {
        choices.chance((100.0 * self.weight(source) / SPREAD) as usize)
    }

    /// The percentage of its turns that a parent on a seed should take.
    pub fn share_of_turns(&mut self, seed: Source) -> usize {
        let weight = self.weight(seed);
        let offers = self.offers.entry(seed).or_default();
        (*offers, self.all_offers) = (*offers + 1.0, self.all_offers + 1.0);
        let own = *offers / self.all_offers;
        // A corpus of few seeds leaves more to each.
        let allowed = SHARE_OF_A_SEED.max(2.0 / self.offers.len() as f64);
        (100.0 * weight * (allowed / own).min(1.0)) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_gains_weight_when_its_mutants_come_back_later() {
        let (mut steering, [lucky, plain]) = (Steering::default(), ["a", "b"].map(Source::Pass));
        for mutant in (1..2000).step_by(2) {
            steering.note_mutant(mutant, vec![lucky]);
            steering.note_mutant(mutant + 1, vec![plain]);
            steering.note_parent(mutant + 1);
            steering.note_parent(mutant);
        }
        assert!(steering.weight(lucky) > 1.9);
        assert_eq!([plain, Source::Pass("c")].map(|it| steering.weight(it)), [0.5, 1.0]);
    }

    #[test]
    fn a_seed_that_fills_the_corpus_leaves_turns_to_the_others() {
        let mut steering = Steering::default();
        for seed in 1..100 {
            assert!(steering.share_of_turns(Source::Seed(seed)) >= 100);
            steering.share_of_turns(Source::Seed(0));
        }
        assert!(steering.share_of_turns(Source::Seed(0)) < 10);
    }
}
