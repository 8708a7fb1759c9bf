//! Runs an input: `verify` after every transformation, and the oracles after every step.
//!
//! A mutant shares most of its steps with its parent, so steps that passed are remembered by a
//! hash of all that leads up to them, and are only replayed. Nothing else is remembered about a
//! step, so an artifact fails in a fresh process exactly as it did here.

mod pin;

pub use pin::Draft;

use super::{
    Case, Form, Input, Report, Seed, blinding::Blinding, case::Step, seed::SeedError, stats::Stats,
};
use crate::{
    format,
    generate::embedded_donors,
    ir::Module,
    oracle::{Compiler, Finding, Judge, KnownList, Masks, Traits, Verdict, catch_panic},
    transform::{Donor, Replay, Rules, Shader},
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{
    hash::{DefaultHasher, Hash, Hasher},
    rc::Rc,
    sync::Arc,
};

const MAX_REMEMBERED_STEPS: usize = 1 << 20;
const MAX_REMEMBERED_SEEDS: usize = 256;

/// A variant is slow if it runs this many times its seed's instructions, and the spare ones.
const SLOWDOWN: usize = 4;
const SPARE_STEPS: usize = 10_000;

/// Which findings a run goes on after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tolerance {
    /// The known ones.
    Known,
    /// None.
    None,
}

impl Tolerance {
    /// What `SPIRV_MORPH_KNOWN_FATAL` asks for.
    pub fn from_env() -> Tolerance {
        match std::env::var_os("SPIRV_MORPH_KNOWN_FATAL") {
            Some(value) if !value.is_empty() && value != "0" => Tolerance::None,
            _ => Tolerance::Known,
        }
    }
}

/// A seed, judged.
struct Baseline {
    shader: Shader,
    judge: Judge,
    verdict: Verdict,
    /// How many known entries would explain a wrong result of the seed.
    masks: usize,
}

/// A run with no fatal finding.
#[derive(Default)]
pub struct Run {
    /// The input was readable, and no step blinded a check. Otherwise one old bug would hide
    /// everything after it.
    pub is_worth_keeping: bool,
    /// The steps as they applied, and the module after them; none for an unusable input.
    pub result: Option<(Case, Module)>,
    /// The known findings that were passed, each with the number of its step.
    pub known: Vec<(usize, Finding)>,
}

/// Runs inputs against one compiler, or none.
pub struct Runner {
    compiler: Option<Box<dyn Compiler>>,
    known: KnownList,
    masks: Masks,
    tolerance: Tolerance,
    donors: Vec<Donor>,
    baselines: FxHashMap<Arc<Seed>, Rc<Baseline>>,
    passed: FxHashSet<u64>,
    /// What the mutator should avoid.
    pub(super) blinding: Blinding,
    /// What it has done so far.
    pub(super) stats: Stats,
}

/// One input being run.
struct Progress {
    replay: Replay,
    judge: Judge,
    masks: usize,
    max_steps: usize,
    /// What has applied so far.
    case: Case,
    prefix: DefaultHasher,
    has_new_step: bool,
    run: Run,
}

impl Runner {
    /// A runner that has seen nothing yet.
    pub fn new(
        compiler: Option<Box<dyn Compiler>>,
        known: KnownList,
        tolerance: Tolerance,
    ) -> Runner {
        let (baselines, passed, blinding, stats) = Default::default();
        let masks = compiler.as_ref().map(|it| known.masks(it.name())).unwrap_or_default();
        Runner {
            masks,
            compiler,
            known,
            tolerance,
            donors: embedded_donors(),
            baselines,
            passed,
            blinding,
            stats,
        }
    }

    fn baseline(&mut self, seed: &Arc<Seed>) -> Result<Rc<Baseline>, SeedError> {
        if let Some(baseline) = self.baselines.get(seed) {
            return Ok(baseline.clone());
        }
        let (shader, inputs) = seed.load()?;
        let (judge, verdict) = Judge::start(&shader, inputs, self.compiler.as_deref(), &self.known);
        let masks = self.masks.on(shader.module(), shader.analyses());
        if self.baselines.len() == MAX_REMEMBERED_SEEDS {
            self.baselines.clear();
        }
        Ok(self
            .baselines
            .entry(seed.clone())
            .or_insert(Rc::new(Baseline { shader, judge, verdict, masks }))
            .clone())
    }

    /// Runs an input up to its first fatal finding.
    pub fn run(&mut self, input: &Input) -> Result<Run, Box<Report>> {
        let outcome = match &input.0 {
            Form::Unreadable(_) => Ok(Run::default()),
            Form::Case(case) => self.run_case(case, None),
            Form::Plan(plan) => {
                let pinned = self.pin_plan(plan);
                self.run_case(&pinned.case, pinned.variant.as_ref())
            }
        };
        self.stats.count_input(outcome.as_ref().ok());
        outcome
    }

    /// `proposed` is the variant as the proposers left it, if they just did.
    fn run_case(&mut self, case: &Case, proposed: Option<&Shader>) -> Result<Run, Box<Report>> {
        let Ok(baseline) = self.baseline(&case.seed) else { return Ok(Run::default()) };
        let mut progress = Progress {
            replay: Replay::new(baseline.shader.clone(), case.transformations(), Rules::Strict),
            judge: baseline.judge.clone(),
            masks: baseline.masks,
            max_steps: baseline.verdict.steps * SLOWDOWN + SPARE_STEPS,
            case: Case::of(case.seed.clone()),
            prefix: DefaultHasher::new(),
            has_new_step: false,
            run: Run { is_worth_keeping: true, ..Run::default() },
        };
        case.seed.hash(&mut progress.prefix);
        let outcome = catch_panic(|| {
            self.accept(&baseline.verdict, &mut progress)?;
            case.steps.iter().try_for_each(|step| self.run_step(step, &mut progress))?;
            if let Some(proposal) = case.unresolved {
                progress.case.unresolved = Some(proposal);
                let (mut shader, mut ids) =
                    (progress.replay.shader.clone(), progress.replay.ids.clone());
                let (step, _) =
                    self.resolve(proposal, &mut shader, &mut ids, baseline.shader.module().size());
                progress.case.unresolved = None;
                self.run_step(&step, &mut progress)?;
            }
            if self.compiler.is_none() && (progress.has_new_step || proposed.is_some()) {
                check_replay(&baseline.shader, &progress, proposed)?;
            }
            Ok(())
        });
        match outcome.unwrap_or_else(|panic| Err(Finding::our_panic("engine", &panic))) {
            Ok(()) => Ok(Run {
                result: Some((progress.case, progress.replay.shader.into_module())),
                ..progress.run
            }),
            Err(finding) => Err(Box::new(report(finding, &baseline.shader, progress))),
        }
    }

    fn run_step(&mut self, step: &Step, progress: &mut Progress) -> Result<(), Finding> {
        let (replay, steps) = (&mut progress.replay, &mut progress.case.steps);
        // Overflow ids depend on later steps, so a step that draws one is judged afresh.
        step.to_bytes().hash(&mut progress.prefix);
        let mut has_passed = self.passed.contains(&progress.prefix.finish());

        let index = steps.len();
        steps.push(Step { pass: step.pass.clone(), transformations: Vec::new() });
        for message in &step.transformations {
            // It is listed first, so that the report of a panic has it.
            let applied = &mut steps[index].transformations;
            applied.push(message.clone());
            let did_apply = replay.feed(message.clone());
            applied.pop();
            applied.append(&mut replay.applied);
            if did_apply && applied.last() != Some(message) {
                format::sequence_to_bytes(applied).hash(&mut progress.prefix);
                has_passed = false;
            }
            if did_apply && !has_passed {
                replay.shader.verify().map_err(|invalid| Finding::invalid_variant(&invalid))?;
            }
        }
        if has_passed {
            return Ok(());
        }

        if self.compiler.is_none() {
            let missed = |invalid| Finding::ours("verify", "only the full check fails", &invalid);
            replay.shader.verify_all().map_err(missed)?;
        }
        progress.has_new_step = true;
        let verdict = progress.judge.judge(&replay.shader, self.compiler.as_deref(), &self.known);
        self.stats.count(&verdict);
        // A known entry that would explain any wrong result blinds that check as a failure does,
        // and a slow variant would slow every step after it.
        let masks = self.masks.on(replay.shader.module(), replay.shader.analyses());
        let blinds =
            !verdict.is_pass() || masks > progress.masks || verdict.steps > progress.max_steps;
        progress.masks = progress.masks.max(masks);
        self.blinding.note(step, blinds);
        if blinds {
            progress.run.is_worth_keeping = false;
            return self.accept(&verdict, progress);
        }
        if self.passed.len() == MAX_REMEMBERED_STEPS {
            self.passed.clear();
        }
        self.passed.insert(progress.prefix.finish());
        Ok(())
    }

    /// Notes the findings that are tolerated, and fails with the first that is not. New ones come first.
    fn accept(&self, verdict: &Verdict, progress: &mut Progress) -> Result<(), Finding> {
        if let Some(fatal) = verdict.fatal(self.tolerance == Tolerance::Known) {
            return Err(fatal.clone());
        }
        let step = progress.case.steps.len();
        progress.run.known.extend(verdict.findings().map(|finding| (step, finding.clone())));
        Ok(())
    }
}

/// The sequence, stored and replayed with no check in between, must give the same words.
fn check_replay(
    seed: &Shader,
    progress: &Progress,
    proposed: Option<&Shader>,
) -> Result<(), Finding> {
    let differs = |how: &dyn std::fmt::Display| {
        Finding::ours("replay", "the recorded sequence gives another module", how)
    };
    let recorded: Vec<_> = progress.case.transformations().cloned().collect();
    let stored = format::read_sequence(&format::sequence_to_bytes(&recorded))
        .map_err(|error| differs(&error))?;
    let again = Replay::all(seed.clone(), &stored, Rules::Strict);
    if let Some(skipped) = again.skipped.first() {
        return Err(differs(&format_args!("it skips {skipped}")));
    }
    let words = again.shader.module().to_words();
    match proposed
        .into_iter()
        .chain([&progress.replay.shader])
        .all(|shader| shader.module().to_words() == words)
    {
        true => Ok(()),
        false => Err(differs(&"the words differ")),
    }
}

fn report(finding: Finding, seed: &Shader, progress: Progress) -> Report {
    let Progress { replay, case, .. } = progress;
    let traits = |shader: &Shader| Traits::of(shader.module(), shader.analyses());
    let mut added_traits = Vec::new();
    // After a fault of ours the module may be in no state to be looked at.
    if let Some((_, earlier)) = case.steps.split_last().filter(|_| !finding.is_ours()) {
        let earlier: Vec<_> =
            earlier.iter().flat_map(|step| step.transformations.clone()).collect();
        let before = traits(&Replay::all(seed.clone(), &earlier, Rules::Strict).shader);
        added_traits.extend(traits(&replay.shader).since(&before).map(str::to_owned));
    }
    Report { finding, case, variant: replay.shader.into_module(), added_traits }
}
