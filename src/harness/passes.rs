//! Chooses the pass of a new step.

use super::{
    blinding::Blinding,
    steering::{Source, Steering},
};
use crate::{
    case::Proposal,
    generate::follow_ups,
    transform::{Choices, Entry, Family, Policy},
};
use arbitrary::{Arbitrary, Unstructured};
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;

/// The percentage of new steps that are probes, which no weight from 1 to 10 would give them.
const PROBES: usize = 12;

/// The percentage of the others that work on what the step before them has made.
const FOLLOW_UPS: usize = 30;

/// What the choice depends on, besides the steps so far.
pub struct Passes<'a> {
    pub policy: Policy<'a>,
    pub blinding: &'a Blinding,
    pub steering: &'a Steering,
    pub choices: &'a Choices,
}

impl Passes<'_> {
    /// A step to follow others, of which these are the passes of the first and the last.
    pub fn next(&self, [first, last]: [Option<&Entry>; 2]) -> Proposal {
        let choices = self.choices;
        if choices.chance(PROBES) {
            return any_probe(choices);
        }
        let is_wanted = |entry: &Entry| {
            self.policy.allows(entry)
                && self.blinding.admits(entry, choices)
                && self.steering.admits(Source::Pass(entry.name), choices)
        };
        if choices.chance(FOLLOW_UPS) {
            let next = last.into_iter().flat_map(follow_ups).filter_map(Entry::named);
            if let Ok(next) = choices.pick(next.filter(|entry| is_wanted(entry))) {
                return Proposal::of(next, choices.bits());
            }
        }
        any_proposal(choices, |entry| is_in_swarm(entry, first) && is_wanted(entry))
    }
}

/// Swarm testing: inputs that each lack some passes find more than inputs that all have every one.
/// The first step decides which half an input has, so its descendants keep to the same.
fn is_in_swarm(entry: &Entry, first: Option<&Entry>) -> bool {
    first.is_none_or(|first| FxBuildHasher.hash_one((first.name, entry.name)).is_multiple_of(2))
}

/// A step that `Arbitrary` derives from random bytes.
fn any_proposal(choices: &Choices, is_wanted: impl Fn(&Entry) -> bool) -> Proposal {
    loop {
        let bytes = [choices.bits(), choices.bits()].map(u64::to_le_bytes).concat();
        if let Ok(proposal) = Proposal::arbitrary(&mut Unstructured::new(&bytes))
            && is_wanted(proposal.entry())
        {
            return proposal;
        }
    }
}

pub fn any_probe(choices: &Choices) -> Proposal {
    any_proposal(choices, |entry| entry.family == Family::Probe)
}

#[cfg(test)]
#[test]
fn a_step_mostly_keeps_to_its_swarm_and_often_follows_up() {
    use crate::{session::Session, transform::entries};
    let (session, choices) = (Session::engine(), &Choices::new(1));
    let (blinding, steering) = (&Blinding::default(), &Steering::default());
    let passes = Passes { policy: session.pinner().policy(0), blinding, steering, choices };
    for first in entries() {
        let size = entries().iter().filter(|entry| is_in_swarm(entry, Some(first))).count();
        assert!((40..95).contains(&size), "{} has {size}", first.name);
    }
    let ends = ["add_synonym", "add_function"].map(Entry::named);
    let drawn = Vec::from_iter((0..1000).map(|_| passes.next(ends).entry()));
    let (calls, others): (Vec<&Entry>, _) = drawn.iter().partition(|it| it.name == "function_call");
    assert!(calls.len() > 100);
    assert!(others.iter().all(|it| it.family == Family::Probe || is_in_swarm(it, ends[0])));
}
