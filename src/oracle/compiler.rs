//! What a compiler under test has to provide, and what it gets.

use super::{
    Finding, Outcome, Verdict, catch_panic,
    finding::Fault,
    signature::{Signature, variant_path},
};
use crate::{
    analysis::Analyses,
    interp::{self, Comparison, Inputs, NoVerdict, Outputs},
    ir::Module,
    transform::Target,
    verify,
};
use std::{collections::BTreeSet, error::Error, iter::successors, time::Instant};

/// A compiler's output is out of fuel after this many times its source's instructions, and the spare
/// ones. Wrong code often loops for ever, and a full tank for each would take a tenth of a run.
const FUEL_FACTOR: usize = 20;
const SPARE_FUEL: usize = 50_000;

/// A compiler that takes SPIR-V. [`Harness::new`](crate::Harness::new) fuzzes one, and
/// `fuzz/examples/own_compiler.rs` in the repository is a whole target.
///
/// ```
/// use spirv_morph::{Compiler, Harness, Stages};
///
/// struct Copier;
///
/// impl Compiler for Copier {
///     fn name(&self) -> &str {
///         "copier"
///     }
///
///     fn version(&self) -> String {
///         "1.0".into()
///     }
///
///     fn compile(&self, stages: &mut Stages<'_>) {
///         let words = stages.words();
///         if let Some(output) = stages.run("copy", || Ok(words.clone())) {
///             stages.output("spv", &output);
///         }
///     }
/// }
///
/// let harness = Harness::new(Copier);
/// ```
pub trait Compiler {
    /// A short name for signatures.
    fn name(&self) -> &str;

    /// Its version, for reports.
    fn version(&self) -> String;

    /// What it can be given. Only this crate can name the type.
    #[doc(hidden)]
    fn target(&self) -> Target {
        Target::Any
    }

    /// Compiles [`Stages::words`], with each part of the work inside [`Stages::run`]. The same
    /// words must always come to the same.
    fn compile(&self, stages: &mut Stages<'_>);
}

/// Why a stage gave no result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Rejection {
    /// The compiler says that it does not support this, which is no finding. The summary counts
    /// each reason, so it should hold nothing particular to this input.
    Unsupported(String),
    /// Any other error. The input is valid, so this is a finding.
    Error {
        /// What tells it from other bugs: the kind of error, with no ids, names or positions.
        kind: String,
        /// The whole message.
        message: String,
    },
}

impl Rejection {
    /// A [`Rejection::Error`] whose kind is the chain of variants in the error's `Debug` text.
    pub fn error(error: &dyn Error) -> Rejection {
        let causes: Vec<_> =
            successors(Some(error), |&error| error.source()).map(ToString::to_string).collect();
        Rejection::Error { kind: variant_path(&format!("{error:?}")), message: causes.join(": ") }
    }
}

/// One compilation. Each stage is a check of its own. One that was unsupported, or that failed on the
/// unchanged seed, is off for the later steps of that input. After a known failure of a step, all are.
pub struct Stages<'a> {
    pub(super) compiler: &'a dyn Compiler,
    /// The valid module to compile.
    pub(crate) module: &'a Module,
    /// What it will run on.
    pub(crate) inputs: &'a Inputs,
    pub(super) expected: Option<&'a Outputs>,
    pub(super) off: &'a BTreeSet<String>,
    pub(super) verdict: &'a mut Verdict,
}

impl Stages<'_> {
    fn fault(&self) -> Fault {
        Fault::Compiler(format!("{} {}", self.compiler.name(), self.compiler.version()))
    }

    /// The module to compile. It is valid for Vulkan.
    pub fn words(&self) -> Vec<u32> {
        self.module.to_words()
    }

    /// Runs a stage unless it is off, and records how it went. A panic is caught.
    pub fn run<T>(
        &mut self,
        stage: &str,
        work: impl FnOnce() -> Result<T, Rejection>,
    ) -> Option<T> {
        let start = Instant::now();
        let result = self.check(stage, work);
        self.verdict.compiler_time += start.elapsed();
        result
    }

    fn check<T>(&mut self, stage: &str, work: impl FnOnce() -> Result<T, Rejection>) -> Option<T> {
        let name = self.compiler.name();
        let check = format!("{name}/{stage}");
        if self.off.contains(&check) {
            return None;
        }
        let (result, outcome) = match catch_panic(work) {
            Ok(Ok(result)) => (Some(result), Outcome::Pass),
            Ok(Err(Rejection::Unsupported(reason))) => (None, Outcome::NoVerdict(reason)),
            Ok(Err(Rejection::Error { kind, message })) => (
                None,
                Outcome::Failed(Finding::new(
                    self.fault(),
                    Signature::new(name, stage, &kind),
                    message,
                )),
            ),
            Err(panic) => {
                (None, Outcome::Failed(Finding::from_panic(self.fault(), name, stage, &panic)))
            }
        };
        self.verdict.outcomes.push((check, outcome));
        result
    }

    /// Checks SPIR-V that the compiler wrote by some route: that it is valid (stage `ROUTE-valid`),
    /// and that it computes what the input does (stage `ROUTE-result`).
    pub fn output(&mut self, route: &str, words: &[u32]) {
        let invalid = |kind: String, cause: &dyn std::fmt::Display| Rejection::Error {
            kind,
            message: format!("the compiler's output is not valid SPIR-V: {cause}"),
        };
        let output = self.check(&format!("{route}-valid"), || {
            let output =
                Module::from_words(words).map_err(|error| invalid("Unreadable".into(), &error))?;
            verify::verify(&output, &Analyses::default(), Default::default())
                .map_err(|error| invalid(format!("{:?}", error.rule), &error))?;
            Ok(output)
        });
        if let Some(output) = output {
            let steps = self.expected.map_or(0, |source| source.steps * FUEL_FACTOR + SPARE_FUEL);
            let inputs = self.inputs;
            self.result(&format!("{route}-result"), || interp::run_within(&output, inputs, steps));
        }
    }

    /// Whether some output so far computes something else.
    pub(super) fn has_wrong_result(&self) -> bool {
        self.verdict.findings().any(|finding| finding.signature.is_wrong_result())
    }

    /// Checks that the compiler's output computes what the input does, if that is known.
    pub(crate) fn result(&mut self, stage: &str, run: impl FnOnce() -> Result<Outputs, NoVerdict>) {
        let name = self.compiler.name();
        let check = format!("{name}/{stage}");
        if let Some(expected) = self.expected.filter(|_| !self.off.contains(&check)) {
            let wrong = |how| {
                Finding::new(
                    self.fault(),
                    Signature::wrong_result(name, stage),
                    format_args!("the compiler's output {how}"),
                )
            };
            let outcome = compare(expected, run().as_ref(), wrong);
            self.verdict.outcomes.push((check, outcome));
        }
    }
}

/// Judges a run against the outputs of one that was defined. `wrong` gets a text that says how the
/// run went wrong.
pub(super) fn compare(
    expected: &Outputs,
    actual: Result<&Outputs, &NoVerdict>,
    wrong: impl FnOnce(String) -> Finding,
) -> Outcome {
    match actual.map(|actual| interp::compare(expected, actual)) {
        Ok(Comparison::Equal) => Outcome::Pass,
        Ok(Comparison::Unsure(_)) => Outcome::NoVerdict("a difference that Vulkan permits".into()),
        Ok(Comparison::Different(difference)) => {
            Outcome::Failed(wrong(format!("computes something else: {difference}")))
        }
        Err(stop @ NoVerdict::Undefined(_)) if !expected.is_unsure() => {
            Outcome::Failed(wrong(format!("is undefined where its source is not: {stop}")))
        }
        Err(stop) => Outcome::NoVerdict(stop.kind()),
    }
}
