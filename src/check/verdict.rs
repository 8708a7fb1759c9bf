//! What the checks of one module came to.

use super::{CheckId, CheckKind, Finding, Outcome, Signature, id::RUN};
use crate::{execute::Language, interp::Tally};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, iter::successors};

/// One check of a compiler that ran.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StageRecord {
    pub id: CheckId,
    /// The index of the stage whose result it took. That one passed.
    pub parent: Option<usize>,
    pub outcome: Outcome,
    /// For a check of results, how much of the output it could judge, over all sets of inputs.
    pub words: Tally,
    /// Whether it runs on every module. One that runs by turns cannot show what a step has changed.
    pub is_routine: bool,
    /// The text that it wrote, or the SPIR-V that it found fault with.
    pub artifact: Option<Artifact>,
}

/// What a stage has written.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Artifact {
    Spirv(Vec<u32>),
    Text { language: Language, text: String },
}

/// How a compiler differs from its baseline, apart from the findings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    /// The baseline's failures at checks that pass now.
    pub fixed: BTreeSet<Signature>,
    /// The failures that are no findings, because the baseline does not pass those checks either.
    pub inherited: BTreeSet<Signature>,
}

impl Changes {
    pub fn add(&mut self, other: &Changes) {
        self.fixed.extend(other.fixed.iter().cloned());
        self.inherited.extend(other.inherited.iter().cloned());
    }
}

/// The outcomes of every check of one module.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// How the module fared in the interpreter. None if its seed had no verdict there.
    pub reference: Option<Outcome>,
    /// The compiler's checks, in the order in which they ran.
    pub stages: Vec<StageRecord>,
    /// About how many instructions the module ran, if it ended.
    pub steps: usize,
    pub changes: Changes,
    /// Whether an output was taken for endless on less than its whole allowance.
    pub is_hasty: bool,
}

impl StageRecord {
    /// Whether it is a stage below a front end that only some modules are given to. A failure there
    /// hides nothing in a module's variants.
    pub fn is_aside(&self) -> bool {
        !self.is_routine && self.id.kind == CheckKind::Compile
    }
}

impl Verdict {
    /// Each check that ran, ours first.
    pub fn outcomes(&self) -> impl Iterator<Item = (&CheckId, &Outcome)> {
        let ours = self.reference.iter().map(|outcome| (&RUN, outcome));
        ours.chain(self.stages.iter().map(|record| (&record.id, &record.outcome)))
    }

    /// The failed checks.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.outcomes().filter_map(|(_, outcome)| outcome.finding())
    }

    /// The checks that have failed, or that run on every module and had no verdict on this one.
    pub fn flaws(&self) -> impl Iterator<Item = &CheckId> {
        let ours = self.reference.iter().filter(|it| **it != Outcome::Pass).map(|_| &RUN);
        let theirs = self.stages.iter().filter(|record| match record.outcome {
            Outcome::Pass => false,
            Outcome::NoVerdict(_) => record.is_routine,
            Outcome::Failed(_) => !record.is_aside(),
        });
        ours.chain(theirs.map(|record| &record.id))
    }

    /// Whether every check that ran passed.
    pub fn is_pass(&self) -> bool {
        self.outcomes().all(|(_, outcome)| *outcome == Outcome::Pass)
    }

    /// Whether the interpreter could say what the module computes.
    pub fn was_interpreted(&self) -> bool {
        matches!(self.reference, Some(Outcome::Pass | Outcome::Failed(_)))
    }

    /// The checks that compared an output of the compiler, and found it equal.
    pub fn equal_results(&self) -> impl Iterator<Item = &CheckId> {
        let passed = self.stages.iter().filter(|record| record.outcome == Outcome::Pass);
        passed.map(|record| &record.id).filter(|id| id.kind == CheckKind::Result)
    }

    /// Whether a known bug was met and no output was found equal, though the interpreter could say.
    pub fn has_lost_results(&self) -> bool {
        self.was_interpreted()
            && self.findings().any(|finding| finding.known_as.is_some())
            && self.equal_results().next().is_none()
    }

    /// The compiler's checks from the first down to the one that gave a finding. It is empty for a
    /// fault of ours.
    pub fn path_to(&self, finding: &Finding) -> Vec<CheckId> {
        let is_it = |found: &Finding| {
            (&found.signature, &found.options, &found.source)
                == (&finding.signature, &finding.options, &finding.source)
        };
        let last = self.stages.iter().position(|it| it.outcome.finding().is_some_and(is_it));
        last.into_iter().flat_map(|last| self.records_to(last)).map(|it| it.id.clone()).collect()
    }

    /// The record of an index and those that lead to it, from the first down.
    pub fn records_to(&self, last: usize) -> impl Iterator<Item = &StageRecord> {
        let upwards = successors(self.stages.get(last), |record| self.stages.get(record.parent?));
        Vec::from_iter(upwards).into_iter().rev()
    }
}
