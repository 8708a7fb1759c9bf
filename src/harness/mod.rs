//! What the fuzz targets call: the input type, the checks after each step, and the mutator.

mod blinding;
mod case;
mod collector;
mod input;
mod mutator;
mod parsers;
mod plan;
mod report;
mod runner;
mod seed;
mod stats;
mod target;
#[cfg(test)]
mod tests;

pub use input::Input;
pub use parsers::parse_anything;
pub(crate) use {
    case::{Case, Step},
    input::Form,
    runner::{Runner, Tolerance},
    seed::Seed,
};

use crate::oracle::{Compiler, KnownList, Naga};
use collector::Collector;
use mutator::Mutator;
use report::Report;
use std::io::Write;

/// The state of one fuzz target. It prints a summary to standard error when it is dropped.
///
/// ```
/// use arbitrary::{Arbitrary, Unstructured};
/// use spirv_morph::{Harness, Input};
///
/// let mut harness = Harness::engine();
/// let mut data = vec![0; 65536];
/// let size = harness.mutate(&mut data, 0, 65536, 1);
/// let input = Input::arbitrary_take_rest(Unstructured::new(&data[..size]))?;
/// assert!(harness.run(&input));
/// # Ok::<(), arbitrary::Error>(())
/// ```
pub struct Harness {
    runner: Runner,
    mutator: Mutator,
    collector: Option<Collector>,
    /// Whether the next input comes from the mutator, and not from a file.
    expects_mutant: bool,
    has_met_unreadable: bool,
}

impl Harness {
    /// Checks every step with a compiler. It reads these environment variables:
    ///
    /// - `SPIRV_MORPH_KNOWN` names folders of known entries. If they cannot be read, it says why and
    ///   ends the process.
    /// - `SPIRV_MORPH_KNOWN_FATAL=1` makes known findings count as new ones.
    /// - `SPIRV_MORPH_KEEP_GOING` names a folder. Findings are saved there, and the run goes on.
    pub fn new(compiler: impl Compiler + 'static) -> Harness {
        Harness::checking(Box::new(compiler))
    }

    /// [`Harness::new`] for naga.
    #[inline]
    pub fn naga() -> Harness {
        Harness::new(Naga)
    }

    fn checking(compiler: Box<dyn Compiler>) -> Harness {
        let known = KnownList::load(&[]).unwrap_or_else(|error| {
            tell(format_args!("spirv-morph: error: {error}"));
            std::process::exit(1)
        });
        Harness::with(Runner::new(Some(compiler), known, Tolerance::from_env()))
    }

    /// Runs spirv-morph's own checks only, with no compiler to limit what is proposed.
    pub fn engine() -> Harness {
        Harness::with(Runner::new(None, KnownList::default(), Tolerance::None))
    }

    fn with(runner: Runner) -> Harness {
        Harness {
            runner,
            mutator: Mutator::default(),
            collector: Collector::from_env(),
            expects_mutant: false,
            has_met_unreadable: false,
        }
    }

    /// Checks an input, and says whether it belongs in the corpus. On a finding it prints the
    /// report and aborts the process, which is how libFuzzer learns of it.
    pub fn run(&mut self, input: &Input) -> bool {
        if let Form::Unreadable(error) = &input.0
            && !std::mem::replace(&mut self.has_met_unreadable, true)
        {
            tell(format_args!("spirv-morph: skipping an input: {error}"));
        }
        let is_mutant = std::mem::take(&mut self.expects_mutant);
        let report = match self.runner.run(input) {
            // A corpus file stays even if it has come to blind a check: its mutants lose that step.
            Ok(run) => return run.is_worth_keeping || !is_mutant && run.result.is_some(),
            Err(report) => report,
        };
        match self.collector.as_mut().map(|collector| collector.add(&report)) {
            Some(Ok(())) => return false,
            Some(Err(error)) => tell(format_args!("spirv-morph: error: {error}")),
            None => {}
        }
        self.print_summary();
        report.abort()
    }

    /// libFuzzer's custom mutator: rewrites `data[..size]` to at most `max_size` bytes, and returns
    /// the new size.
    pub fn mutate(&mut self, data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
        self.runner.stats.start_clock();
        let max_size = max_size.min(data.len());
        let parent = data.get(..size).unwrap_or_default();
        let mutant = self.mutator.mutate(&mut self.runner, parent, max_size, seed);
        data[..mutant.len()].copy_from_slice(&mutant);
        self.expects_mutant = true;
        mutant.len()
    }

    fn print_summary(&self) {
        if self.runner.stats.inputs > 1 {
            tell(&self.runner.stats);
        }
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        self.print_summary();
    }
}

/// Writes to standard error, where libFuzzer's own log goes.
fn tell(text: impl std::fmt::Display) {
    _ = writeln!(std::io::stderr(), "{text}");
}
