//! Delta debugging over a sequence of transformations.
//!
//! A replay is cheap and a test may not be, so replays do as much of the work as they can: a
//! candidate whose words were tested before is not tested again, and what the guilty
//! transformation needs in order to apply is worked out with no test at all.

mod anchors;
mod donated;
#[cfg(test)]
mod tests;

use super::Budget;
use crate::{
    check::Finding,
    format::{self, proto::Message},
    panics::catch_panic,
    transform::{Replay, Rules, Shader},
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// What a sequence gives: a valid variant, or a fault of ours.
pub type Variant = Result<Shader, Finding>;

/// A search for a shorter sequence.
pub struct Shrinker<'a> {
    original: &'a Shader,
    rules: Rules,
    budget: &'a Budget<'a>,
    test: &'a mut dyn FnMut(&Variant) -> bool,
    sees_only_words: bool,
    answers: FxHashMap<u64, bool>,
    best: Vec<Message>,
}

/// The transformations that apply, and what they give. After a panic, all count as applied.
pub fn replay(original: &Shader, sequence: &[Message], rules: Rules) -> (Vec<Message>, Variant) {
    let run = || {
        let Replay { shader, applied, .. } = Replay::all(original.clone(), sequence, rules);
        let validity = shader.verify().map_err(|invalid| Finding::invalid_variant(&invalid));
        (applied, validity.map(|()| shader))
    };
    catch_panic(run)
        .unwrap_or_else(|panic| (sequence.to_vec(), Err(Finding::our_panic("engine", &panic))))
}

impl<'a> Shrinker<'a> {
    /// The test must not accept the original. Each call of it is paid from the budget.
    pub fn new(
        original: &'a Shader,
        rules: Rules,
        budget: &'a Budget<'a>,
        test: &'a mut dyn FnMut(&Variant) -> bool,
    ) -> Self {
        let (answers, best) = Default::default();
        Shrinker { original, rules, budget, test, sees_only_words: true, answers, best }
    }

    /// Says whether the test looks at facts too, so that equal words can get different answers.
    #[must_use]
    pub fn seeing_facts(self, sees_facts: bool) -> Self {
        Shrinker { sees_only_words: !sees_facts, ..self }
    }

    /// Shrinks a sequence that the test accepts. Unless the budget ends first, no single
    /// transformation can be dropped from the result.
    pub fn shrink(mut self, sequence: &[Message]) -> Vec<Message> {
        let (applied, variant) = replay(self.original, sequence, self.rules);
        self.answers.insert(self.key(&[], &Ok(self.original.clone())), false);
        self.answers.insert(self.key(&applied, &variant), true);
        self.best = applied;

        self.cut_tail();
        self.offer(&self.needed_by_last());
        self.drop_chunks();
        while self.reduce_donated_functions() | self.drop_anchors() {
            self.drop_chunks();
        }
        self.best
    }

    fn key(&self, sequence: &[Message], variant: &Variant) -> u64 {
        match variant.as_ref().ok().filter(|_| self.sees_only_words) {
            Some(shader) => FxBuildHasher.hash_one(shader.module().to_words()),
            None => FxBuildHasher.hash_one(format::sequence_to_bytes(sequence)),
        }
    }

    /// Makes a candidate the best if the test accepts it.
    fn offer(&mut self, candidate: &[Message]) -> bool {
        if self.budget.is_over() {
            return false;
        }
        let (applied, variant) = replay(self.original, candidate, self.rules);
        let answer = self.answers.entry(self.key(&applied, &variant));
        let is_accepted = *answer.or_insert_with(|| self.budget.spend() && (self.test)(&variant));
        if is_accepted {
            self.best = applied;
        }
        is_accepted
    }

    /// Bisects for a prefix that is accepted where the one before it is not.
    fn cut_tail(&mut self) {
        let mut too_short = 0;
        while too_short + 1 < self.best.len() {
            let prefix = self.best[..too_short.midpoint(self.best.len())].to_vec();
            if !self.offer(&prefix) {
                too_short = prefix.len();
            }
        }
    }

    /// The transformations that apply, if the last is among them.
    fn reaching_last(&self, candidate: &[Message]) -> Option<Vec<Message>> {
        let run = catch_panic(|| Replay::all(self.original.clone(), candidate, self.rules)).ok()?;
        run.skipped.last().is_none_or(|last| last.number < candidate.len()).then_some(run.applied)
    }

    /// A short subsequence after which the last transformation still applies. Most bugs need no more.
    fn needed_by_last(&self) -> Vec<Message> {
        let mut needed = self.best.clone();
        for size in chunk_sizes(needed.len()) {
            let mut end = needed.len().saturating_sub(1);
            while end > 0 && !self.budget.is_over() {
                let start = end.saturating_sub(size);
                needed = self.reaching_last(&without(&needed, start, end)).unwrap_or(needed);
                // Those that were skipped have gone too.
                end = start.min(needed.len().saturating_sub(1));
            }
        }
        needed
    }

    /// Works from the back, so that what is skipped for a removal never shifts what is left to try.
    fn drop_chunks(&mut self) {
        let mut sizes = chunk_sizes(self.best.len());
        let mut has_dropped = false;
        while let Some(size) = sizes.next().or(has_dropped.then_some(1)) {
            has_dropped = false;
            let mut end = self.best.len();
            while end > 0 && !self.budget.is_over() {
                let start = end.saturating_sub(size);
                let candidate = without(&self.best, start, end);
                // A candidate that loses the guilty transformation is a long shot.
                let is_promising = || {
                    self.reaching_last(&candidate).is_some()
                        || replay(self.original, &candidate, self.rules).1.is_err()
                };
                has_dropped |= (size == 1 || is_promising()) && self.offer(&candidate);
                end = start;
            }
        }
    }
}

/// Half the length, a quarter, and so on down to 1.
fn chunk_sizes(length: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(length.div_ceil(2).max(1)), |&size| {
        (size > 1).then(|| size.div_ceil(2))
    })
}

fn without(sequence: &[Message], start: usize, end: usize) -> Vec<Message> {
    [&sequence[..start], &sequence[end..]].concat()
}
