//! One job of a campaign: it makes variants, has them judged, and triages what is found.

use super::{
    Campaign, Recipe,
    crew::Crew,
    ledger::{Ran, Sighting, Task},
    schedule::{Draw, Original, Schedule},
    state::Pending,
};
use crate::{
    case::{Case, Step},
    check::{Finding, Outcome, Reference},
    compilers::{TIME_OUT, draw_passes, is_refusal},
    failure::{Failure, Status},
    generate::Generator,
    panics::catch_panic,
    reduce::Budget,
    session::{Session, Setup, Start, Tolerance},
    transform::Donor,
    triage::{Fate, examine},
};
use std::{mem::take, time::Duration};

/// The most that one triage takes, and the most that it goes on after `--time`.
const TRIAGE_TIME: Duration = Duration::from_secs(120);
const GRACE: Duration = Duration::from_secs(15);

/// A test that still hangs waits out the time limit and then twice that, so a hang gets only this many.
const TESTS_OF_A_HANG: usize = 24;

/// How an unchanged shader fares.
pub struct Unchanged {
    /// None if its variants would tell nothing: it has a finding, or no check passes on it.
    start: Option<Start>,
    hit: Option<Sighting>,
    /// Why it is not used.
    reason: String,
}

pub struct Worker<'c> {
    crew: &'c Crew,
    schedule: &'c Schedule,
    recipe: &'c Recipe,
    session: Session,
    donors: Vec<Donor>,
}

impl<'c> Worker<'c> {
    pub fn new(
        campaign: &'c Campaign,
        crew: &'c Crew,
        schedule: &'c Schedule,
    ) -> Result<Self, Failure> {
        let compiler = campaign.subject.open(crew.stop.clone())?;
        if campaign.recipe.draws_passes && compiler.passes().is_empty() {
            let cause =
                "the compiler has no list of passes; give it one with {passes} and --passes";
            return Err(Failure::Input(format!("--random-passes: {cause}")));
        }
        let tolerance = Tolerance::asked_for(campaign.no_known);
        let session = Session::new(compiler, campaign.known.clone(), tolerance);
        let recipe = &campaign.recipe;
        Ok(Worker { crew, schedule, recipe, session, donors: recipe.donors() })
    }

    /// Whether what the compiler has just done can be believed.
    fn is_sound(&self) -> Result<bool, Failure> {
        self.session.health()?;
        Ok(!self.crew.is_stopped())
    }

    /// Judges unchanged shaders until one can be used. A compiler that only refuses them is far
    /// more likely to have a wrong command line than a bug.
    pub fn find_usable_shader(&self) -> Result<bool, Failure> {
        let mut refused = Vec::new();
        let mut only_refuses = true;
        for original in self.schedule.originals(0) {
            let unchanged = self.unchanged(original);
            if !self.is_sound()? {
                return Ok(false);
            }
            refused.push((&original.seed.name, unchanged));
            only_refuses &= unchanged.start.is_none()
                && unchanged.hit.as_ref().is_none_or(|hit| is_refusal(&hit.finding));
            if !only_refuses {
                for hit in refused.drain(..).filter_map(|(_, unchanged)| unchanged.hit.as_ref()) {
                    self.crew.ledger().add_unchanged(hit)?;
                }
            }
            if unchanged.start.is_some() {
                return Ok(true);
            } else if self.crew.is_late() {
                break;
            }
        }
        refused.first().map_or(Ok(false), |(name, Unchanged { reason, .. })| {
            Err(Failure::Input(format!(
                "{} takes none of the unchanged shaders, so there is nothing to test; \
                 is the command right? On {name}: {reason}",
                self.session.compiler().map_or("", |compiler| compiler.name())
            )))
        })
    }

    fn unchanged<'o>(&self, original: &'o Original) -> &'o Unchanged {
        original.unchanged.get_or_init(|| {
            let start = match original.seed.load() {
                Ok((shader, inputs)) => {
                    let setup = Setup { source: original.seed.source.as_ref(), ..Setup::default() };
                    self.session.start_with(&shader, Reference::of(&shader, inputs), setup)
                }
                Err(error) => {
                    return Unchanged { start: None, hit: None, reason: error.to_string() };
                }
            };
            let hit = self.session.fatal(&start.verdict).cloned().map(|finding| {
                let other_inputs = finding.other_inputs.clone();
                let case = Case { other_inputs, ..Case::of(original.seed.clone()) };
                let file = format!("shader-{:08x}.case", crc32fast::hash(&case.to_bytes()));
                Sighting { file, case, finding }
            });
            let first = start.verdict.stages.first().map(|record| &record.outcome);
            let reason = match first {
                Some(Outcome::Failed(finding)) => finding.detail.clone(),
                Some(Outcome::NoVerdict(reason)) => reason.clone(),
                _ => String::new(),
            };
            let is_usable = hit.is_none()
                && (first == Some(&Outcome::Pass)
                    || start.verdict.equal_results().next().is_some());
            Unchanged { start: is_usable.then_some(start), hit, reason }
        })
    }

    /// Takes tasks until there are none, or the campaign is stopped.
    pub fn work(&mut self, runs: u64) -> Status {
        let crew = self.crew;
        while !crew.is_stopped() {
            let Some(task) = crew.ledger().next_task(runs, crew.is_late()) else { break };
            match task {
                Task::Run(done) => {
                    let ran = self.run(&self.schedule.draw(done))?;
                    if self.is_sound()? {
                        crew.ledger().add_run(done, ran)?;
                    }
                }
                Task::Triage(pending) => self.triage(&pending)?,
            }
        }
        Ok(())
    }

    fn triage(&mut self, pending: &Pending) -> Status {
        let crew = self.crew;
        let case = crew.ledger().case(pending)?;
        let mut budget =
            Budget::default().time(crew.time_left(GRACE).min(TRIAGE_TIME)).until(&crew.stop);
        if pending.finding.signature.to_string().ends_with(TIME_OUT) {
            budget = budget.calls(TESTS_OF_A_HANG);
        }
        let fate = examine(&mut self.session, &case, &budget)
            .unwrap_or_else(|cause| Fate::Unusable(format!("{}: {cause}", pending.file)));
        // Half reduced, a duplicate could pass for a bug of its own.
        let is_put_off =
            crew.is_late() && budget.is_over() && crew.ledger().has_report(&pending.finding);
        match self.is_sound()? && !is_put_off {
            true => crew.ledger().add_triage(pending, fate),
            false => Ok(()),
        }
    }

    /// Makes and judges a variant of the shader whose turn it is, or of the next usable one.
    fn run(&mut self, draw: &Draw) -> Result<Ran, Failure> {
        let mut ran = Ran::default();
        for original in self.schedule.originals(draw.number) {
            let unchanged = self.unchanged(original);
            ran.unchanged.extend(unchanged.hit.clone());
            let Some(start) = &unchanged.start else { continue };
            let seed =
                self.session.load(&original.seed).map_err(|e| Failure::Input(e.to_string()))?;
            let generator = Generator {
                features: self.session.features(),
                max_transformations: draw.max_transformations,
                probes: self.recipe.only.is_empty(),
                only: self.recipe.only.clone(),
                exclude: self.recipe.exclude.clone(),
                ..Generator::new(&self.donors)
            };
            let mut case = Case::of(original.seed.clone());
            if let Some(compiler) = self.session.compiler().filter(|_| self.recipe.draws_passes) {
                case.options = case.options.with_passes(&draw_passes(compiler.passes(), draw.seed));
            }
            // What a triage has walked is no part of this run.
            self.session.counters = Default::default();
            let finding = match catch_panic(|| generator.generate(&mut (*seed).clone(), draw.seed))
            {
                Ok(transformations) => {
                    case.steps.push(Step { pass: format!("run {}", draw.number), transformations });
                    let walk = self.session.walk_from(&seed, start, &case);
                    case.transformations()
                        .for_each(|it| self.session.counters.of_pass(it.name()).steps += 1);
                    ran.pairs = walk.pairs;
                    walk.hit.map(|hit| hit.finding)
                }
                Err(panic) => Some(Finding::our_panic("engine", &panic)),
            };
            case.other_inputs = finding.as_ref().and_then(|it| it.other_inputs.clone());
            let file = format!("run-{:06}.case", draw.number);
            ran.hit = finding.map(|finding| Sighting { file, case, finding });
            ran.counts = take(&mut self.session.counters);
            break;
        }
        Ok(ran)
    }
}
