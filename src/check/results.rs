//! Judges runs against those of their source.

use super::{Finding, Outcome};
use crate::interp::{self, Allowance, Comparison, Inputs, NoVerdict, Outputs, Tally};

/// An invocation of a compiler's output never ends if it goes round its loops this many times for
/// each instruction of the source's longest, and the spare ones. A compiler may turn one
/// instruction into a loop over eight scalars, or over the bits of a number.
const LAPS_PER_STEP: usize = 16;
const SPARE_LAPS: usize = 10_000;

/// What the output of a compiler may spend, given the run of its source.
pub fn allowance_after(source: &Outputs) -> Allowance {
    Allowance { laps: source.longest * LAPS_PER_STEP + SPARE_LAPS, ..Allowance::FULL }
}

/// Less than [`allowance_after`], and yet enough for nearly every output that ends at all.
pub fn hasty_allowance_after(source: &Outputs) -> Allowance {
    Allowance { laps: source.longest + SPARE_LAPS / 32, ..Allowance::FULL }
}

/// What some runs have come to. It is a pass only if some word was compared.
#[derive(Default)]
pub struct Results {
    pub words: Tally,
    /// Why the first run that could not be compared was not.
    lack: Option<String>,
    /// How the first wrong run went wrong, and its inputs if they were not the module's own.
    wrong: Option<(String, Option<String>)>,
}

impl Results {
    /// How the text of a wrong value starts.
    pub const DIFFERS: &str = "computes something else";

    pub fn has_failed(&self) -> bool {
        self.wrong.is_some()
    }

    /// Adds a run, with the outputs of its source and its inputs unless they are the module's own.
    pub fn add(
        &mut self,
        expected: &Outputs,
        actual: Result<&Outputs, &NoVerdict>,
        other: Option<&Inputs>,
    ) {
        let how = match actual.map(|actual| interp::compare(expected, actual)) {
            Ok((Comparison::Different(difference), _)) => {
                format!("{}: {difference}", Results::DIFFERS)
            }
            Err(stop @ NoVerdict::Undefined(_)) if !expected.is_unsure() => {
                format!("is undefined where its source is not: {stop}")
            }
            Err(NoVerdict::Endless(cause)) if !expected.is_unsure() => {
                format!("never ends, where its source does: {cause}")
            }
            Err(stop) => {
                self.lack.get_or_insert_with(|| stop.kind());
                return;
            }
            Ok((_, words)) => {
                self.words += words;
                self.lack = self.lack.take().or(words.lack().map(str::to_owned));
                return;
            }
        };
        self.wrong.get_or_insert_with(|| (how, other.map(Inputs::to_json)));
    }

    /// None if there was no run. `wrong` gets a text that says how a run went wrong.
    pub fn outcome(self, wrong: impl FnOnce(String) -> Finding) -> Option<Outcome> {
        match self.wrong {
            Some((how, other_inputs)) => {
                Some(Outcome::Failed(Finding { other_inputs, ..wrong(how) }))
            }
            None if self.words.compared > 0 => Some(Outcome::Pass),
            None => self.lack.map(Outcome::NoVerdict),
        }
    }
}
