//! One compilation, as a tree of stages that are each a check.

use super::{
    Artifact, Blame, CheckId, CheckKind, Compiler, Finding, Guard, Job, Outcome, Rejection,
    Signature, StageRecord, Verdict, job::Trial, results::Results, skipped::is_skipped,
};
use crate::{
    case::{Options, Source},
    execute::Language,
    interp::{NoVerdict, Program, Tally},
    ir::EntryPoint,
    panics::catch_panic,
};
use std::{
    cell::{Cell, OnceCell},
    rc::Rc,
    time::{Duration, Instant},
};

thread_local! {
    static COMPILER_TIME: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// How long this thread has spent in compilers' own stages since the last call, for whatever purpose.
pub fn take_compiler_time() -> Duration {
    COMPILER_TIME.take()
}

/// What holds for the stages that come next.
#[derive(Clone, Default)]
pub struct Branch<'a> {
    /// The options that lead here, if they are not the job's.
    pub options: Option<Options>,
    /// The file that was read in place of the module.
    pub source: Option<&'a Source>,
    /// The one entry point of the module that is left.
    pub entry: Option<EntryPoint<'a>>,
    /// What the output does with an index that is out of bounds, if that is defined.
    pub guard: Option<Guard>,
    /// Whether only some modules get here.
    pub is_occasional: bool,
}

/// One compilation. Each stage is a check of its own, and lies below the last one that passed.
/// When a finding is looked into, only the stages that lead to it are run.
pub struct Stages<'a> {
    compiler: &'a dyn Compiler,
    pub(crate) job: Job<'a>,
    /// The name and the version of the compiler that is at work, if that is a later one in a pipeline.
    successor: Option<(String, String)>,
    pub(crate) verdict: Verdict,
    /// The stage whose result the next one takes.
    pub(super) parent: Option<usize>,
    pub(crate) branch: Branch<'a>,
    /// What all of the compiler's outputs are held to.
    source: OnceCell<Result<Rc<Program<'a>>, NoVerdict>>,
    pub(super) trials: OnceCell<Vec<Trial>>,
}

impl<'a> Stages<'a> {
    pub(super) fn new(compiler: &'a dyn Compiler, job: Job<'a>) -> Stages<'a> {
        let (successor, verdict, parent, branch, source, trials) = Default::default();
        Stages { compiler, job, successor, verdict, parent, branch, source, trials }
    }

    pub(super) fn finish(self) -> Verdict {
        self.verdict
    }

    /// The module, ready to run.
    pub(super) fn source(&self) -> Result<&Program<'a>, &NoVerdict> {
        self.source
            .get_or_init(|| Program::new(self.job.module, self.job.inputs).map(Rc::new))
            .as_deref()
    }

    /// [`Stages::source`], for use while checks are recorded.
    pub(super) fn shared_source(&self) -> Option<Rc<Program<'a>>> {
        self.source().ok()?;
        self.source.get()?.clone().ok()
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
        COMPILER_TIME.set(COMPILER_TIME.get() + start.elapsed());
        result
    }

    /// Runs a stage that is the work of a helper, or our own. It cannot fail, only have no result.
    pub(crate) fn prepare<T>(
        &mut self,
        stage: &str,
        work: impl FnOnce() -> Result<T, String>,
    ) -> Option<T> {
        self.id(stage, CheckKind::Compile)?;
        let result = work().map_err(Rejection::Unsupported);
        self.check(stage, CheckKind::Compile, || result)
    }

    /// Keeps the text that the last stage wrote.
    pub(crate) fn keep(&mut self, language: Language, text: &str) {
        if let Some(record) = self.verdict.stages.last_mut() {
            record.artifact = Some(Artifact::Text { language, text: text.to_owned() });
        }
    }

    /// Starts again from the module.
    pub(crate) fn start(&mut self, branch: Branch<'a>) -> &mut Self {
        (self.parent, self.branch) = (None, branch);
        self
    }

    /// The next stage takes the result of the latest one of this name.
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
        if let Some(outcome) = outcome {
            self.record(id, outcome, words);
        }
    }

    fn record(&mut self, id: CheckId, mut outcome: Outcome, words: Tally) {
        let Branch { options, source, is_occasional, .. } = &self.branch;
        if let Some(finding) = outcome.finding_mut() {
            finding.options = options.as_ref().unwrap_or(self.job.options).clone();
            finding.source = source.cloned().map(Box::new);
        }
        log::debug!("{id}: {outcome:?}");
        let (parent, is_routine) = (self.parent, !is_occasional);
        self.verdict.stages.push(StageRecord {
            id,
            parent,
            outcome,
            words,
            is_routine,
            artifact: None,
        });
    }

    /// The stages that come next are another compiler's.
    pub(crate) fn hand_over(&mut self, name: &str, version: String) {
        self.successor = Some((name.to_owned(), version));
    }

    fn blame(&self) -> Blame {
        Blame::Compiler(match &self.successor {
            Some((name, version)) => format!("{name} {version}"),
            None => format!("{} {}", self.compiler.name(), self.compiler.version()),
        })
    }

    /// None if the job or the user leaves the check out.
    pub(super) fn id(&self, stage: &str, kind: CheckKind) -> Option<CheckId> {
        let name = self.successor.as_ref().map_or(self.compiler.name(), |(name, _)| name);
        let id = CheckId::new(name, stage, kind);
        let is_wanted = self.job.only.is_none_or(|only| only.contains(&id));
        (is_wanted && !is_skipped(stage)).then_some(id)
    }

    pub(super) fn check<T>(
        &mut self,
        stage: &str,
        kind: CheckKind,
        work: impl FnOnce() -> Result<T, Rejection>,
    ) -> Option<T> {
        let id = self.id(stage, kind)?;
        let name = &id.compiler;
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
        self.record(id, outcome, Tally::default());
        if result.is_some() {
            self.parent = Some(self.verdict.stages.len() - 1);
        }
        result
    }
}
