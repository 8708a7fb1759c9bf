//! One job: it makes variants, judges them, and triages what is found.

use super::{
    Campaign,
    ledger::{Hit, Ran, Task},
    plan::{Original, Run},
};
use crate::{
    cli::{Status, failure::Failure},
    generate::{Generator, embedded_donors},
    harness::{Case, Step, Tolerance},
    oracle::{
        Compiler, Finding, Judge, Outcome, Verdict, catch_panic,
        command::{Outside, TIME_OUT, is_refusal},
    },
    reduce::{Budget, triage},
    transform::{Donor, Shader},
};
use std::time::Duration;

/// The most that one triage takes, and the most that it goes on after `--time`.
const TRIAGE_TIME: Duration = Duration::from_secs(120);
const GRACE: Duration = Duration::from_secs(15);

/// Each test that keeps a hang costs three time limits, so a hang gets only this many tests.
const TESTS_OF_A_HANG: usize = 24;

/// How an unchanged shader fares.
pub struct Baseline {
    /// None if its variants would tell nothing: it has a finding, or no check passes on it.
    judge: Option<Judge>,
    hit: Option<Hit>,
    /// Why it is not used.
    reason: String,
}

pub struct Worker<'c> {
    campaign: &'c Campaign<'c>,
    compiler: Box<dyn Outside>,
    donors: Vec<Donor>,
}

impl<'c> Worker<'c> {
    pub fn new(campaign: &'c Campaign<'c>) -> Result<Worker<'c>, Failure> {
        let compiler = campaign.args.subject.open(campaign.stop.clone())?;
        let compiler = compiler.ok_or_else(|| Failure::Input("no compiler is named".into()))?;
        Ok(Worker { campaign, compiler, donors: embedded_donors() })
    }

    /// Whether what the compiler has just done can be believed.
    fn is_sound(&self) -> Result<bool, Failure> {
        self.compiler.health()?;
        Ok(!self.campaign.is_stopped())
    }

    fn compiler(&self) -> Option<&dyn Compiler> {
        Some(&*self.compiler)
    }

    fn fatal(&self, verdict: &Verdict) -> Option<Finding> {
        verdict.fatal(self.campaign.tolerance == Tolerance::Known).cloned()
    }

    /// Judges unchanged shaders until one can be used. A compiler that only refuses them is far
    /// more likely to have a wrong command line than a bug.
    pub fn find_usable_shader(&self) -> Result<bool, Failure> {
        let mut refused = Vec::new();
        let mut only_refuses = true;
        for original in self.campaign.plan.originals(0) {
            let baseline = self.baseline(original);
            if !self.is_sound()? {
                return Ok(false);
            }
            refused.push((&original.seed.name, baseline));
            only_refuses &= baseline.judge.is_none()
                && baseline.hit.as_ref().is_none_or(|hit| is_refusal(&hit.finding));
            if !only_refuses {
                for hit in refused.drain(..).filter_map(|(_, baseline)| baseline.hit.as_ref()) {
                    self.campaign.ledger().add_unchanged(hit)?;
                }
            }
            if baseline.judge.is_some() {
                return Ok(true);
            } else if self.campaign.is_late() {
                break;
            }
        }
        refused.first().map_or(Ok(false), |(name, Baseline { reason, .. })| {
            Err(Failure::Input(format!(
                "{} takes none of the unchanged shaders, so there is nothing to test; \
                 is the command right? On {name}: {reason}",
                self.compiler.name()
            )))
        })
    }

    fn baseline<'o>(&self, original: &'o Original) -> &'o Baseline {
        original.baseline.get_or_init(|| {
            let (shader, inputs) = match original.seed.load() {
                Ok(loaded) => loaded,
                Err(error) => {
                    return Baseline { judge: None, hit: None, reason: error.to_string() };
                }
            };
            let (judge, verdict) =
                Judge::start(&shader, inputs, self.compiler(), &self.campaign.known);
            let hit = self.fatal(&verdict).map(|finding| {
                let case = Case::of(original.seed.clone());
                Hit {
                    file: format!("shader-{:08x}.case", crc32fast::hash(&case.to_bytes())),
                    case,
                    finding,
                }
            });
            let first = verdict.outcomes.iter().find(|(check, _)| !check.starts_with("morph/"));
            let reason = match first.map(|(_, outcome)| outcome) {
                Some(Outcome::Failed(finding)) => finding.detail.clone(),
                Some(Outcome::NoVerdict(reason)) => reason.clone(),
                _ => String::new(),
            };
            let is_usable = hit.is_none() && matches!(first, Some((_, Outcome::Pass)));
            Baseline { judge: is_usable.then_some(judge), hit, reason }
        })
    }

    /// Takes tasks until there are none, or the campaign is stopped.
    pub fn work(&self, runs: u64) -> Status {
        let campaign = self.campaign;
        while !campaign.is_stopped() {
            let Some(task) = campaign.ledger().next_task(runs, campaign.is_late()) else { break };
            match task {
                Task::Run(done) => {
                    let ran = self.run(&campaign.plan.run(done))?;
                    if self.is_sound()? {
                        campaign.ledger().add_run(done, ran)?;
                    }
                }
                Task::Triage(pending) => {
                    let case = campaign.ledger().case(&pending)?;
                    let budget = self.budget(&pending.finding);
                    let bug = triage(
                        &case,
                        self.compiler(),
                        &campaign.known,
                        campaign.tolerance,
                        &budget,
                    );
                    // Half reduced, a duplicate could pass for a bug of its own.
                    let is_put_off = campaign.is_late()
                        && budget.is_over()
                        && campaign.ledger().has_report(&pending.finding);
                    if self.is_sound()? && !is_put_off {
                        campaign.ledger().add_triage(&pending, bug)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn budget(&self, finding: &Finding) -> Budget<'c> {
        let campaign = self.campaign;
        let end = campaign.args.time.map_or(Duration::MAX, |time| time.saturating_add(GRACE));
        let time = end.saturating_sub(campaign.start.elapsed()).min(TRIAGE_TIME);
        let budget = Budget::default().time(time).until(&campaign.stop);
        match finding.signature.to_string().ends_with(TIME_OUT) {
            true => budget.calls(TESTS_OF_A_HANG),
            false => budget,
        }
    }

    /// Makes and judges a variant of the first usable shader from the run's own.
    fn run(&self, run: &Run) -> Result<Ran, Failure> {
        let mut ran = Ran::default();
        for original in self.campaign.plan.originals(run.number) {
            let baseline = self.baseline(original);
            ran.unchanged.extend(baseline.hit.clone());
            let Some(judge) = baseline.judge.clone() else { continue };
            let (shader, _) = original.seed.load().map_err(|e| Failure::Input(e.to_string()))?;
            let mut case = Case::of(original.seed.clone());
            let judged = catch_panic(|| self.judge_variant(run, shader, judge, &mut case));
            let finding = match judged.unwrap_or_else(|p| Err(Finding::our_panic("engine", &p))) {
                Ok(verdict) => {
                    ran.verdict = verdict;
                    self.fatal(&ran.verdict)
                }
                Err(ours) => Some(ours),
            };
            let file = format!("run-{:06}.case", run.number);
            ran.hit = finding.map(|finding| Hit { file, case, finding });
            break;
        }
        Ok(ran)
    }

    fn judge_variant(
        &self,
        run: &Run,
        mut shader: Shader,
        mut judge: Judge,
        case: &mut Case,
    ) -> Result<Verdict, Finding> {
        let generator = Generator {
            target: self.compiler.target(),
            max_transformations: run.max_transformations,
            ..Generator::new(&self.donors)
        };
        let transformations = generator.generate(&mut shader, run.seed);
        case.steps.push(Step { pass: format!("run {}", run.number), transformations });
        shader.verify().map_err(|invalid| Finding::invalid_variant(&invalid))?;
        Ok(judge.judge(&shader, self.compiler(), &self.campaign.known))
    }
}
