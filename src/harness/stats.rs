//! What a fuzzing run did.

use super::runner::Run;
use crate::oracle::{Outcome, Verdict};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    time::{Duration, Instant},
};

/// Counts since the process started.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    /// Inputs that were run.
    pub inputs: u64,
    /// Inputs kept out of the corpus.
    pub rejected: u64,
    /// Steps that the mutator derived.
    pub proposed: u64,
    /// Those whose pass found a site.
    pub applied: u64,
    /// Steps that the oracles judged. One that passed before is not judged again.
    pub checked: u64,
    /// Those on which the interpreter and every check that was on could say yes or no.
    pub decided: u64,
    /// Inputs with a step that met a known finding.
    pub known_inputs: u64,
    /// When the first mutation began, and the time that the compiler has taken since.
    clock: Option<(Instant, Duration)>,
    known_steps: u64,
    no_verdicts: BTreeMap<String, u64>,
    known: BTreeMap<String, u64>,
}

impl Stats {
    /// Starts the clock, unless it runs. Loading the corpus comes before and is not timed.
    pub fn start_clock(&mut self) {
        self.clock.get_or_insert_with(|| (Instant::now(), Duration::ZERO));
    }

    /// Counts an input, with its run unless that ended in a finding.
    pub fn count_input(&mut self, run: Option<&Run>) {
        self.inputs += 1;
        self.rejected += u64::from(!run.is_some_and(|run| run.is_worth_keeping));
        self.known_inputs +=
            u64::from(run.is_some_and(|run| run.known.iter().any(|&(step, _)| step > 0)));
    }

    /// Counts a judged step.
    pub fn count(&mut self, verdict: &Verdict) {
        let mut is_decided = verdict.was_interpreted();
        for (check, outcome) in &verdict.outcomes {
            if let Outcome::NoVerdict(reason) = outcome {
                *self.no_verdicts.entry(format!("{check}: {reason}")).or_default() += 1;
                is_decided = false;
            }
        }
        let known: BTreeSet<_> =
            verdict.findings().filter_map(|finding| finding.known_as.as_ref()).collect();
        known.iter().for_each(|&name| *self.known.entry(name.clone()).or_default() += 1);
        self.clock.iter_mut().for_each(|(_, in_compiler)| *in_compiler += verdict.compiler_time);
        self.checked += 1;
        self.decided += u64::from(is_decided);
        self.known_steps += u64::from(!known.is_empty());
    }
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let share = |part: u64, whole: u64| {
            format!("{part} of {whole} ({:.1}%)", 100.0 * part as f64 / whole.max(1) as f64)
        };
        let breakdown = |counts: &BTreeMap<String, u64>| {
            let mut rows: Vec<_> = counts.iter().collect();
            rows.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            rows.iter().map(|(name, count)| format!("\n{count:>12}  {name}")).collect::<String>()
        };
        writeln!(f, "spirv-morph summary")?;
        writeln!(f, "  steps checked:       {}", self.checked)?;
        if let Some((start, in_compiler)) = self.clock.filter(|(_, time)| !time.is_zero()) {
            let percent = 100.0 * in_compiler.div_duration_f64(start.elapsed());
            writeln!(f, "  time in compiler:    {percent:.1}%")?;
        }
        writeln!(f, "  new steps applied:   {}", share(self.applied, self.proposed))?;
        writeln!(f, "  inputs rejected:     {}", share(self.rejected, self.inputs))?;
        writeln!(f, "  inputs, known bug:   {}", share(self.known_inputs, self.inputs))?;
        writeln!(
            f,
            "  steps, no verdict:   {}{}",
            share(self.checked - self.decided, self.checked),
            breakdown(&self.no_verdicts)
        )?;
        write!(
            f,
            "  steps, known bug:    {}{}",
            share(self.known_steps, self.checked),
            breakdown(&self.known)
        )
    }
}
