//! Steers the mutator away from steps that blind a check.
//!
//! Nothing here decides what a run of an input comes to, only which inputs are made.

use crate::{
    case::Step,
    transform::{Choices, Entry},
};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::hash::BuildHasher;

const MAX_REMEMBERED_STEPS: usize = 1 << 18;

/// A pass starts as if so many of its steps had passed, so that early bad luck does not starve it.
const CREDIT: u64 = 20;

/// Even a pass that always blinds keeps this share of its weight, in percent: a new bug may be
/// behind the old one.
const LEAST_SHARE: u64 = 10;

/// The steps that blinded a check, and how often those of each pass do.
#[derive(Default)]
pub struct Blinding {
    steps: FxHashSet<u64>,
    passes: FxHashMap<&'static str, Tally>,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    judged: u64,
    clear: u64,
}

impl Blinding {
    /// Notes how a step was judged.
    pub fn note(&mut self, step: &Step, blinds: bool) {
        if let Some(entry) = Entry::named(&step.pass) {
            let tally = self.passes.entry(entry.name).or_default();
            tally.judged += 1;
            tally.clear += u64::from(!blinds);
        }
        if blinds {
            if self.steps.len() == MAX_REMEMBERED_STEPS {
                self.steps.clear();
            }
            self.steps.insert(key(step));
        }
    }

    /// Whether a step has blinded a check, so that mutants are better off without it.
    pub fn has(&self, step: &Step) -> bool {
        self.steps.contains(&key(step))
    }

    /// Whether to go on with a pass that was drawn. The more of its steps blind, the less often.
    pub fn admits(&self, entry: &Entry, choices: &Choices) -> bool {
        let Tally { judged, clear } = self.passes.get(entry.name).copied().unwrap_or_default();
        let percent = 100 * (clear + CREDIT) / (judged + CREDIT);
        choices.chance((percent * percent / 100).max(LEAST_SHARE) as usize)
    }
}

fn key(step: &Step) -> u64 {
    FxBuildHasher.hash_one(step.to_bytes())
}
