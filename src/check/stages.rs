//! One compilation, as a tree of stages that are each a check.

use super::{
    Blame, CheckId, CheckKind, Compiler, Finding, Outcome, Rejection, Signature, StageRecord,
    Verdict, reference::compare,
};
use crate::{
    analysis::Analyses,
    interp::{self, Inputs, NoVerdict, Outputs},
    ir::Module,
    panics::catch_panic,
    verify::{self, Options, Rule},
};
use std::{fmt::Display, time::Instant};

/// A compiler's output is out of fuel after this many times its source's instructions, and the spare
/// ones. Wrong code often loops for ever, and a full tank for each would take a tenth of a run.
const FUEL_FACTOR: usize = 20;
const SPARE_FUEL: usize = 50_000;

/// All that the outcomes of a compiler's checks depend on.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The valid module to compile.
    pub module: &'a Module,
    /// What it runs on.
    pub inputs: &'a Inputs,
    /// What it computes, if the interpreter can say.
    pub expected: Option<&'a Outputs>,
    /// The only checks to run, if not all.
    pub only: Option<&'a [CheckId]>,
}

impl Job<'_> {
    /// Runs a compiler's checks.
    pub fn run(self, compiler: &dyn Compiler) -> Verdict {
        let mut stages = Stages { compiler, job: self, verdict: Verdict::default(), parent: None };
        compiler.compile(&mut stages);
        stages.verdict
    }
}

/// One compilation. Each stage is a check of its own, and lies below the last one that passed.
/// When a finding is looked into, only the stages that lead to it are run.
pub struct Stages<'a> {
    compiler: &'a dyn Compiler,
    pub(crate) job: Job<'a>,
    verdict: Verdict,
    /// The stage whose result the next one takes.
    parent: Option<usize>,
}

impl Stages<'_> {
    /// The module to compile. It is valid for Vulkan.
    pub fn words(&self) -> Vec<u32> {
        self.job.module.to_words()
    }

    /// Runs a stage unless it is off, and records how it went. A panic is caught.
    pub fn run<T>(
        &mut self,
        stage: &str,
        work: impl FnOnce() -> Result<T, Rejection>,
    ) -> Option<T> {
        let start = Instant::now();
        let result = self.check(stage, CheckKind::Compile, work);
        self.verdict.compiler_time += start.elapsed();
        result
    }

    /// Checks SPIR-V that the compiler wrote by some route: that it is valid (stage `ROUTE-valid`),
    /// and that it computes what the input does (stage `ROUTE-result`).
    pub fn output(&mut self, route: &str, words: &[u32]) {
        let invalid = |kind: String, cause: &dyn Display| Rejection::Error {
            kind,
            message: format!("the compiler's output is not valid SPIR-V: {cause}"),
        };
        let (writer, output) = (self.parent, Module::from_words(words));
        let verify = |options| match &output {
            Ok(output) => verify::verify(output, &Analyses::default(), options)
                .map_err(|error| (Some(error.rule), invalid(format!("{:?}", error.rule), &error))),
            Err(error) => Err((None, invalid("Unreadable".into(), error))),
        };
        let mut broken = None;
        let validity = self.check(&format!("{route}-valid"), CheckKind::Valid, || {
            verify(Options::default()).map_err(|(rule, rejection)| {
                broken = rule;
                rejection
            })
        });
        // A layout that nothing reads changes no result, so that check lies beside this one.
        let has_meaning = validity.is_some()
            || matches!(broken, None | Some(Rule::ExplicitLayout))
                && verify(Options { allow_needless_layout: true, ..Options::default() }).is_ok();
        if let Some(output) = output.as_ref().ok().filter(|_| has_meaning) {
            let Job { expected, inputs, .. } = self.job;
            let steps = expected.map_or(0, |source| source.steps * FUEL_FACTOR + SPARE_FUEL);
            self.result(&format!("{route}-result"), || interp::run_within(output, inputs, steps));
        }
        self.parent = writer;
    }

    /// Starts a branch: the next stage takes the result of this earlier one.
    pub(crate) fn below(&mut self, stage: &str) -> &mut Self {
        self.parent = self.verdict.stages.iter().rposition(|record| record.id.stage == stage);
        self
    }

    /// Checks that the compiler's output computes what the input does, if that is known.
    pub(crate) fn result(&mut self, stage: &str, run: impl FnOnce() -> Result<Outputs, NoVerdict>) {
        let (Some(id), Some(expected)) = (self.id(stage, CheckKind::Result), self.job.expected)
        else {
            return;
        };
        let outcome = compare(expected, run().as_ref(), |how| {
            let signature = Signature::wrong_result(&id.compiler, stage);
            Finding::new(self.blame(), signature, format_args!("the compiler's output {how}"))
        });
        self.verdict.stages.push(StageRecord { id, parent: self.parent, outcome });
    }

    /// Takes the records of the same job from another process.
    pub(crate) fn adopt(&mut self, records: Vec<StageRecord>) {
        self.verdict.stages = records;
    }

    fn blame(&self) -> Blame {
        Blame::Compiler(format!("{} {}", self.compiler.name(), self.compiler.version()))
    }

    /// None if the job leaves the check out.
    fn id(&self, stage: &str, kind: CheckKind) -> Option<CheckId> {
        let id = CheckId::new(self.compiler.name(), stage, kind);
        self.job.only.is_none_or(|only| only.contains(&id)).then_some(id)
    }

    fn check<T>(
        &mut self,
        stage: &str,
        kind: CheckKind,
        work: impl FnOnce() -> Result<T, Rejection>,
    ) -> Option<T> {
        let (id, name) = (self.id(stage, kind)?, self.compiler.name());
        let (result, outcome) = match catch_panic(work) {
            Ok(Ok(result)) => (Some(result), Outcome::Pass),
            Ok(Err(Rejection::Unsupported(reason))) => (None, Outcome::NoVerdict(reason)),
            Ok(Err(Rejection::Error { kind, message })) => {
                let signature = Signature::new(name, stage, &kind);
                (None, Outcome::Failed(Finding::new(self.blame(), signature, message)))
            }
            Err(panic) => {
                (None, Outcome::Failed(Finding::from_panic(self.blame(), name, stage, &panic)))
            }
        };
        self.verdict.stages.push(StageRecord { id, parent: self.parent, outcome });
        if result.is_some() {
            self.parent = Some(self.verdict.stages.len() - 1);
        }
        result
    }
}
