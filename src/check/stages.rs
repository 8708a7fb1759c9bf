//! One compilation, as a tree of stages that are each a check.

use super::{
    Blame, CheckId, CheckKind, Compiler, Finding, Job, Outcome, Rejection, Signature, StageRecord,
    Verdict, job::Trial, results::Results,
};
use crate::{
    interp::{NoVerdict, Program, Tally},
    panics::catch_panic,
};
use std::{cell::OnceCell, time::Instant};

/// One compilation. Each stage is a check of its own, and lies below the last one that passed.
/// When a finding is looked into, only the stages that lead to it are run.
pub struct Stages<'a> {
    compiler: &'a dyn Compiler,
    pub(crate) job: Job<'a>,
    pub(super) verdict: Verdict,
    /// The stage whose result the next one takes.
    pub(super) parent: Option<usize>,
    /// What all of the compiler's outputs are held to.
    source: OnceCell<Result<Program<'a>, NoVerdict>>,
    pub(super) trials: OnceCell<Vec<Trial>>,
}

impl<'a> Stages<'a> {
    pub(super) fn new(compiler: &'a dyn Compiler, job: Job<'a>) -> Stages<'a> {
        let (verdict, parent, source, trials) = Default::default();
        Stages { compiler, job, verdict, parent, source, trials }
    }

    pub(super) fn finish(self) -> Verdict {
        self.verdict
    }

    /// The module, ready to run.
    pub(super) fn source(&self) -> Result<&Program<'a>, &NoVerdict> {
        self.source.get_or_init(|| Program::new(self.job.module, self.job.inputs)).as_ref()
    }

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

    /// Starts a branch: the next stage takes the result of this earlier one.
    pub(crate) fn below(&mut self, stage: &str) -> &mut Self {
        self.parent = self.verdict.stages.iter().rposition(|record| record.id.stage == stage);
        self
    }

    /// Records what the runs of the compiler's output came to, if there were any.
    pub(super) fn record_results(&mut self, id: CheckId, results: Results) {
        let words = results.words;
        let outcome = results.outcome(|how| {
            let signature = Signature::wrong_result(&id.compiler, &id.stage);
            Finding::new(self.blame(), signature, format_args!("the compiler's output {how}"))
        });
        let parent = self.parent;
        self.verdict.stages.extend(outcome.map(|outcome| StageRecord {
            id,
            parent,
            outcome,
            words,
        }));
    }

    /// Takes the records of the same job from another process.
    pub(crate) fn adopt(&mut self, records: Vec<StageRecord>) {
        self.verdict.stages = records;
    }

    fn blame(&self) -> Blame {
        Blame::Compiler(format!("{} {}", self.compiler.name(), self.compiler.version()))
    }

    /// None if the job leaves the check out.
    pub(super) fn id(&self, stage: &str, kind: CheckKind) -> Option<CheckId> {
        let id = CheckId::new(self.compiler.name(), stage, kind);
        self.job.only.is_none_or(|only| only.contains(&id)).then_some(id)
    }

    pub(super) fn check<T>(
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
        self.verdict.stages.push(StageRecord {
            id,
            parent: self.parent,
            outcome,
            words: Tally::default(),
        });
        if result.is_some() {
            self.parent = Some(self.verdict.stages.len() - 1);
        }
        result
    }
}
