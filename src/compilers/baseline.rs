//! A changed compiler, which is blamed only for what its baseline gets right.

use crate::{
    case::OptionSpec,
    check::{CannotRun, CheckId, Compiler, Exhibit, Finding, Job, Outcome, Pace, Stages, Verdict},
    ir::Module,
    transform::Features,
};
use std::{cell::Cell, rc::Rc};

/// Two builds of one compiler. Their checks have the same names.
pub struct Change {
    changed: Rc<dyn Compiler>,
    baseline: Rc<dyn Compiler>,
    /// To find a fix, the baseline has to compile what has passed. It gets one in so many of those jobs.
    stride: u32,
    jobs: Cell<u32>,
}

/// What the checks at the end of a path came to. There is one for each entry point.
fn outcomes<'v>(verdict: &'v Verdict, path: &[CheckId]) -> Vec<&'v Outcome> {
    let is_on_path = |index: &usize| verdict.records_to(*index).map(|it| &it.id).eq(path);
    (0..verdict.stages.len()).filter(is_on_path).map(|it| &verdict.stages[it].outcome).collect()
}

fn passes(verdict: &Verdict, path: &[CheckId]) -> bool {
    let outcomes = outcomes(verdict, path);
    outcomes.contains(&&Outcome::Pass) && outcomes.iter().all(|it| it.finding().is_none())
}

impl Change {
    pub fn new(changed: Rc<dyn Compiler>, baseline: Rc<dyn Compiler>, stride: u32) -> Change {
        Change { changed, baseline, stride, jobs: Cell::new(0) }
    }

    /// Takes the verdict from each failure that the baseline is not shown to be free of.
    fn excuse(&self, job: Job<'_>, verdict: &mut Verdict) {
        for index in 0..verdict.stages.len() {
            let Some(finding) = verdict.stages[index].outcome.finding() else { continue };
            let path = Vec::from_iter(verdict.records_to(index).map(|record| record.id.clone()));
            let (options, source) = (&finding.options, finding.source.as_deref());
            let before =
                Job { only: Some(&path), options, source, pace: Pace::Thorough, gate: None, ..job }
                    .run(&*self.baseline);
            if !passes(&before, &path) {
                verdict.changes.inherited.insert(finding.signature.clone());
                verdict.stages[index].outcome =
                    Outcome::NoVerdict("the baseline does not get it right either".into());
            }
        }
    }

    /// Notes each failure of the baseline at a check that passes now.
    fn note_fixes(&self, job: Job<'_>, verdict: &mut Verdict) {
        let only = Vec::from_iter(verdict.stages.iter().map(|record| record.id.clone()));
        // A helper's turn cannot be handed to another process.
        let pace = if job.gate.is_some() { Pace::Quick } else { job.pace };
        let before = Job { only: Some(&only), pace, gate: None, ..job }.run(&*self.baseline);
        for finding in before.findings() {
            if passes(verdict, &before.path_to(finding)) {
                verdict.changes.fixed.insert(finding.signature.clone());
            }
        }
    }
}

impl Compiler for Change {
    fn name(&self) -> &str {
        self.changed.name()
    }

    fn version(&self) -> String {
        self.changed.version()
    }

    fn features(&self) -> Features {
        self.changed.features()
    }

    fn options(&self) -> &'static [OptionSpec] {
        self.changed.options()
    }

    fn passes(&self) -> &[String] {
        self.changed.passes()
    }

    fn stages_behind(&self, path: &[CheckId]) -> Vec<CheckId> {
        self.changed.stages_behind(path)
    }

    fn keeps_negative_remainders(&self, module: &Module) -> bool {
        self.changed.keeps_negative_remainders(module)
    }

    fn exhibit(&self, job: Job<'_>, finding: &Finding) -> Option<Exhibit> {
        Exhibit::by(&*self.changed, job, finding)
    }

    fn health(&self) -> Result<(), CannotRun> {
        let baseline = self.baseline.health();
        self.changed.health().and(baseline.map_err(|it| CannotRun(format!("the baseline: {it}"))))
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        self.changed.compile(stages);
        let job = stages.job;
        self.excuse(job, &mut stages.verdict);
        if job.only.is_none() {
            let count = self.jobs.replace(self.jobs.get().wrapping_add(1));
            if count.is_multiple_of(self.stride) {
                self.note_fixes(job, &mut stages.verdict);
            }
        }
    }
}
