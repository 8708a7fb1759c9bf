//! The one set of counts behind every summary. `campaign.json` stores it.

use crate::{
    check::{Outcome, Signature, Verdict},
    interp::Tally,
    transform::Entry,
};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

/// The text lists this many reasons for no verdict.
const SHOWN_REASONS: usize = 12;

/// What some runs came to. A run is one input of a fuzz target, or one variant of a campaign.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counters {
    pub runs: u64,
    /// Runs that were kept out of the corpus.
    pub rejected_runs: u64,
    /// Runs with a step that met a known bug.
    pub known_runs: u64,
    pub seconds: f64,
    /// The time since the first mutation, over all jobs, and the part of it in the compiler.
    pub fuzzing_seconds: f64,
    pub compiler_seconds: f64,
    /// New steps that the mutator tried to make.
    pub proposed: u64,
    /// Those whose pass found a site.
    pub applied: u64,
    /// Steps that were judged. One that passed before is not judged again.
    pub checked: u64,
    /// Those on which every check passed.
    pub passed: u64,
    /// Those on which the interpreter and every check that ran could say yes or no.
    pub decided: u64,
    /// Those on which some output of the compiler was compared, and found equal.
    pub results_equal: u64,
    /// Those that met a known bug.
    pub known_steps: u64,
    /// Those that met a known bug and had no output found equal, though the interpreter had a verdict.
    pub results_lost: u64,
    /// The words that the compiler's outputs should have stored, over all sets of inputs.
    pub words: Tally,
    /// Equal results, by check.
    pub compared: BTreeMap<String, u64>,
    /// By check and reason.
    pub no_verdict: BTreeMap<String, u64>,
    /// By the name of the known entry.
    pub known: BTreeMap<String, u64>,
    /// Findings that are not tolerated, by signature, duplicates too.
    pub hits: BTreeMap<Signature, u64>,
    /// The baseline's failures at checks that pass now, by signature.
    pub fixed: BTreeMap<Signature, u64>,
    pub stages: BTreeMap<String, StageCounts>,
    pub passes: BTreeMap<String, PassCounts>,
}

/// How often one check came to a verdict.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StageCounts {
    pub passed: u64,
    pub known: u64,
    /// On a bug that is not known.
    pub failed: u64,
}

/// What the steps of one pass came to.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PassCounts {
    pub steps: u64,
    /// Those that met a known bug.
    pub known: u64,
    /// Mutants with such a step that libFuzzer has kept for their coverage.
    pub kept: u64,
}

fn add_all<K: Ord>(counts: &mut BTreeMap<K, u64>, more: impl IntoIterator<Item = (K, u64)>) {
    more.into_iter().for_each(|(key, count)| *counts.entry(key).or_default() += count);
}

impl Counters {
    pub fn of_pass(&mut self, name: &str) -> &mut PassCounts {
        self.passes.entry(name.to_owned()).or_default()
    }

    /// Counts a judged step of a pass.
    pub fn count_step(&mut self, pass: &str, verdict: &Verdict) {
        let undecided = verdict.outcomes().filter_map(|(check, outcome)| match outcome {
            Outcome::NoVerdict(reason) => Some((format!("{check}: {reason}"), 1)),
            _ => None,
        });
        let undecided: Vec<_> = undecided.collect();
        let known: BTreeSet<_> = verdict.findings().filter_map(|it| it.known_as.clone()).collect();

        self.checked += 1;
        self.passed += u64::from(verdict.is_pass());
        self.decided += u64::from(verdict.was_interpreted() && undecided.is_empty());
        self.results_equal += u64::from(verdict.equal_results().next().is_some());
        self.known_steps += u64::from(!known.is_empty());
        self.results_lost += u64::from(verdict.has_lost_results());
        verdict.stages.iter().for_each(|record| self.words += record.words);
        add_all(&mut self.compared, verdict.equal_results().map(|check| (check.to_string(), 1)));
        add_all(&mut self.no_verdict, undecided);
        add_all(&mut self.fixed, verdict.changes.fixed.iter().map(|fixed| (fixed.clone(), 1)));
        for (check, outcome) in verdict.outcomes() {
            let counts = self.stages.entry(check.to_string()).or_default();
            match outcome {
                Outcome::Pass => counts.passed += 1,
                Outcome::Failed(finding) if finding.known_as.is_some() => counts.known += 1,
                Outcome::Failed(_) => counts.failed += 1,
                Outcome::NoVerdict(_) => {}
            }
        }
        // A Case may call its steps anything.
        if let Some(entry) = Entry::named(pass) {
            let counts = self.of_pass(entry.name);
            counts.steps += 1;
            counts.known += u64::from(!known.is_empty());
        }
        add_all(&mut self.known, known.into_iter().map(|name| (name, 1)));
    }

    /// Adds what another job has counted.
    pub fn add(&mut self, other: Counters) {
        self.runs += other.runs;
        self.rejected_runs += other.rejected_runs;
        self.known_runs += other.known_runs;
        self.seconds += other.seconds;
        self.fuzzing_seconds += other.fuzzing_seconds;
        self.compiler_seconds += other.compiler_seconds;
        self.proposed += other.proposed;
        self.applied += other.applied;
        self.checked += other.checked;
        self.passed += other.passed;
        self.decided += other.decided;
        self.results_equal += other.results_equal;
        self.known_steps += other.known_steps;
        self.results_lost += other.results_lost;
        self.words += other.words;
        add_all(&mut self.compared, other.compared);
        add_all(&mut self.no_verdict, other.no_verdict);
        add_all(&mut self.known, other.known);
        add_all(&mut self.hits, other.hits);
        add_all(&mut self.fixed, other.fixed);
        for (check, StageCounts { passed, known, failed }) in other.stages {
            let own = self.stages.entry(check).or_default();
            (own.passed, own.known, own.failed) =
                (own.passed + passed, own.known + known, own.failed + failed);
        }
        for (pass, PassCounts { steps, known, kept }) in other.passes {
            let own = self.of_pass(&pass);
            (own.steps, own.known, own.kept) =
                (own.steps + steps, own.known + known, own.kept + kept);
        }
    }

    /// The commonest reasons for no verdict, with their counts.
    pub fn main_reasons(&self) -> impl Iterator<Item = (&String, &u64)> {
        commonest_first(&self.no_verdict).take(SHOWN_REASONS)
    }

    /// The known entries that were met, the commonest first.
    pub fn known_entries(&self) -> impl Iterator<Item = (&String, &u64)> {
        commonest_first(&self.known)
    }
}

fn commonest_first(counts: &BTreeMap<String, u64>) -> impl Iterator<Item = (&String, &u64)> {
    let mut rows: Vec<_> = counts.iter().collect();
    rows.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    rows.into_iter()
}

/// A count with the percentage that it is of a whole.
pub fn share(part: u64, whole: u64) -> String {
    format!("{part} of {whole} ({:.1}%)", 100.0 * part as f64 / whole.max(1) as f64)
}

fn breakdown(rows: impl Iterator<Item = (impl fmt::Display, impl fmt::Display)>) -> String {
    rows.map(|(name, count)| format!("\n{count:>12}  {name}")).collect()
}

/// The summary of a fuzzing run. Scripts read its labels.
impl fmt::Display for Counters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = |part| share(part, self.checked);
        writeln!(f, "spirv-morph summary")?;
        writeln!(f, "  steps checked:       {}", self.checked)?;
        if self.compiler_seconds > 0.0 && self.fuzzing_seconds > 0.0 {
            let percent = 100.0 * self.compiler_seconds / self.fuzzing_seconds;
            writeln!(f, "  time in compiler:    {percent:.1}%")?;
        }
        writeln!(f, "  new steps applied:   {}", share(self.applied, self.proposed))?;
        writeln!(f, "  inputs rejected:     {}", share(self.rejected_runs, self.runs))?;
        writeln!(f, "  inputs, known bug:   {}", share(self.known_runs, self.runs))?;
        let by_check = breakdown(self.compared.iter());
        writeln!(f, "  steps, result equal: {}{by_check}", steps(self.results_equal))?;
        let (words, reasons) =
            (share(self.words.compared, self.words.total()), breakdown(self.words.reasons()));
        writeln!(f, "  words compared:      {words}{reasons}")?;
        writeln!(f, "  result lost to known: {}", steps(self.results_lost))?;
        let reasons = breakdown(self.main_reasons());
        writeln!(f, "  steps, no verdict:   {}{reasons}", steps(self.checked - self.decided))?;
        let entries = breakdown(self.known_entries());
        write!(f, "  steps, known bug:    {}{entries}", steps(self.known_steps))
    }
}
