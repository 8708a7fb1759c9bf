//! Runs a Case: `verify` after every transformation, and every check after every step.
//!
//! A mutant shares most of its steps with its parent, so steps that passed are remembered by a
//! hash of all that leads up to them, and are only replayed. Nothing else is remembered about a
//! step, so an artifact fails in a fresh process exactly as it did here.
//!
//! A mutant's new steps share one run of the costly checks: each is verified and compiled, but only
//! the last one's outputs are looked at. After a finding they are judged again one by one.

use super::{Hit, Lane, Session, Start, Trail, memory::key, pairs::compared_pairs};
use crate::{
    case::{Case, Seed, SeedError, Step},
    check::{Changes, CheckId, Effort, Finding, Pace, Verdict},
    format,
    interp::Inputs,
    ir::Module,
    known::Traits,
    panics::catch_panic,
    transform::{Entry, Family, Replay, Rules, Shader},
};
use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

/// A variant is slow if it runs this many times its seed's instructions, and the spare ones.
const SLOWDOWN: usize = 4;
const SPARE_STEPS: usize = 10_000;

/// Whether a step has made a check stop passing, or made the shader slow. One old bug would hide all
/// that comes after such a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blinds {
    No,
    Yes,
    /// One of the steps that shared the checks of their outputs has, and this is among them.
    Perhaps,
}

/// What a Case came to.
pub struct Walk {
    /// The steps as they applied, up to the guilty one.
    pub case: Case,
    /// The module after them.
    pub variant: Module,
    /// The first finding that is not tolerated.
    pub hit: Option<Box<Hit>>,
    /// The known findings that were passed, each with the number of the step that first had it.
    pub known: Vec<(usize, Finding)>,
    /// The index of each step that was judged, and whether it blinds a check.
    pub judged: Vec<(usize, Blinds)>,
    /// The pairs of opcodes and types that the last variant has tested, if it was judged just now.
    pub pairs: Vec<u64>,
    /// How the seed and the judged steps fared against the baseline.
    pub changes: Changes,
}

impl Walk {
    /// Whether every step left every check as it was.
    pub fn is_clear(&self) -> bool {
        self.hit.is_none() && self.judged.iter().all(|&(_, blinds)| blinds == Blinds::No)
    }
}

/// How far a walk goes.
#[derive(Clone, Copy, Default)]
pub struct Route<'a> {
    /// The variant as the proposers left it, if they just did. The replay must give the same.
    pub proposed: Option<&'a Shader>,
    /// A mutant's steps share the costly checks.
    pub is_mutant: bool,
    pub lane: Lane,
}

/// What only the last variant of a Case gets.
#[derive(Clone, Copy)]
struct Finale<'a> {
    lane: Lane,
    /// The Case's other inputs, and their text.
    other_inputs: Option<(&'a Arc<Inputs>, &'a str)>,
}

/// One Case being run.
struct Progress {
    replay: Replay,
    trail: Trail,
    max_steps: usize,
    /// What has applied so far.
    case: Case,
    lane: Lane,
    /// The hash of all that, if steps are remembered.
    prefix: Option<DefaultHasher>,
    /// The checks that lead to the fatal finding.
    path: Vec<CheckId>,
    /// Whether a step may leave the checks of its outputs to the last step.
    may_wait: bool,
    /// The keys of the steps that have done so.
    waiting: Vec<u64>,
    /// The pass and the verdict of each step that was judged. They are counted only if this attempt stands.
    verdicts: Vec<(String, Verdict)>,
    known: Vec<(usize, Finding)>,
    judged: Vec<(usize, Blinds)>,
    pairs: Vec<u64>,
    changes: Changes,
}

/// What a step is remembered by. To have passed says nothing of checks that it did not get.
fn step_key(prefix: &DefaultHasher, finale: Option<Finale<'_>>) -> u64 {
    let mut key = prefix.clone();
    if let Some(Finale { lane, other_inputs }) = finale
        && (lane == Lane::Slow || other_inputs.is_some())
    {
        (lane, other_inputs.map(|(_, text)| text)).hash(&mut key);
    }
    key.finish()
}

impl Session {
    /// Runs a Case up to its first fatal finding. It fails if the seed cannot be used, or turns out
    /// to be invalid.
    pub fn walk(&mut self, case: &Case, route: Route<'_>) -> Result<Walk, SeedError> {
        let (key, seed) = (key(&case.seed), self.load(&case.seed)?);
        let start = self.start_of(case, (key, &seed), route.lane)?;
        let mut prefix = DefaultHasher::new();
        (key, &case.options).hash(&mut prefix);
        let other = |text| Seed::other_inputs(text, &seed, start.trail.inputs()).map(Arc::new);
        let other_inputs = case.other_inputs.as_deref().map(other).transpose()?;
        let walk = self.run((&seed, &start), (case, other_inputs.as_ref()), Some(prefix), route);
        if walk.hit.is_some() {
            self.memory.validated.entry(key).or_insert_with(|| case.seed.validate()).clone()?;
        }
        Ok(walk)
    }

    /// Runs every step of a Case whose seed has been loaded and judged, with no memory of others.
    pub fn walk_from(&mut self, seed: &Shader, start: &Start, case: &Case) -> Walk {
        let mut start = start.clone();
        start.trail.reference.options = case.options.clone().into();
        self.run((seed, &start), (case, None), None, Route::default())
    }

    fn run(
        &mut self,
        start: (&Shader, &Start),
        case: (&Case, Option<&Arc<Inputs>>),
        prefix: Option<DefaultHasher>,
        route: Route<'_>,
    ) -> Walk {
        let shares = route.is_mutant && route.lane == Lane::ByTurns && self.compiler.is_some();
        let (mut progress, mut fatal) = self.attempt(start, case, (prefix.clone(), shares), route);
        if fatal.is_some() && !progress.waiting.is_empty() {
            // The check that failed may not have its turn again, and its finding must not be lost.
            if let again @ (_, Some(_)) = self.attempt(start, case, (prefix, false), route) {
                (progress, fatal) = again;
            }
        }
        let hit = fatal.map(|finding| Box::new(hit(*finding, start.0, &progress)));
        let Progress { replay, case, known, judged, pairs, changes, verdicts, .. } = progress;
        verdicts.iter().for_each(|(pass, verdict)| self.counters.count_step(pass, verdict));
        Walk { case, variant: replay.shader.into_module(), hit, known, judged, pairs, changes }
    }

    fn attempt(
        &mut self,
        (seed, start): (&Shader, &Start),
        (case, other_inputs): (&Case, Option<&Arc<Inputs>>),
        (prefix, may_wait): (Option<DefaultHasher>, bool),
        Route { proposed, lane, .. }: Route<'_>,
    ) -> (Progress, Option<Box<Finding>>) {
        let mut progress = Progress {
            replay: Replay::new(seed.clone(), case.transformations(), Rules::Strict),
            trail: start.trail.clone(),
            max_steps: start.verdict.steps * SLOWDOWN + SPARE_STEPS,
            case: Case {
                other_inputs: case.other_inputs.clone(),
                options: case.options.clone(),
                ..Case::of(case.seed.clone())
            },
            lane,
            prefix,
            path: Vec::new(),
            may_wait,
            waiting: Vec::new(),
            verdicts: Vec::new(),
            known: Vec::new(),
            judged: Vec::new(),
            pairs: Vec::new(),
            changes: Changes::default(),
        };
        let finale = Finale { lane, other_inputs: other_inputs.zip(case.other_inputs.as_deref()) };
        let outcome = catch_panic(|| -> Result<(), Box<Finding>> {
            self.accept(&start.verdict, &mut progress)?;
            if case.steps.is_empty() && other_inputs.is_some() {
                let pace = self.memory.turns.pace(lane, seed.module());
                let effort = Effort {
                    pace,
                    extra: other_inputs,
                    source: case.seed.source.as_ref(),
                    ..Effort::THOROUGH
                };
                let verdict = self
                    .in_lane(lane, effort, |effort| self.judge(&mut progress.trail, seed, effort));
                self.accept(&verdict, &mut progress)?;
            }
            for (step, number) in case.steps.iter().zip(1..) {
                self.run_step(step, (number == case.steps.len()).then_some(finale), &mut progress)?;
            }
            if let Some(proposal) = case.unresolved {
                progress.case.unresolved = Some(proposal);
                let (mut shader, mut ids) =
                    (progress.replay.shader.clone(), progress.replay.ids.clone());
                let (step, _) =
                    self.pinner().resolve(proposal, &mut shader, &mut ids, seed.module().size());
                progress.case.unresolved = None;
                self.run_step(&step, Some(finale), &mut progress)?;
            }
            if self.compiler.is_none() && (!progress.judged.is_empty() || proposed.is_some()) {
                check_replay(seed, &progress, proposed)?;
            }
            Ok(())
        });
        let fatal =
            outcome.unwrap_or_else(|panic| Err(Finding::our_panic("engine", &panic).into())).err();
        (progress, fatal)
    }

    fn run_step(
        &mut self,
        step: &Step,
        finale: Option<Finale<'_>>,
        progress: &mut Progress,
    ) -> Result<(), Box<Finding>> {
        let Progress { replay, case: Case { steps, .. }, prefix, .. } = progress;
        prefix.iter_mut().for_each(|prefix| step.to_bytes().hash(prefix));
        let mut has_passed =
            prefix.as_ref().is_some_and(|prefix| self.memory.has_passed(step_key(prefix, finale)));

        let index = steps.len();
        steps.push(Step { pass: step.pass.clone(), transformations: Vec::new() });
        for message in &step.transformations {
            // It is listed first, so that the report of a panic has it.
            let applied = &mut steps[index].transformations;
            applied.push(message.clone());
            let did_apply = replay.feed(message.clone());
            applied.pop();
            applied.append(&mut replay.applied);
            // Overflow ids depend on later steps, so a step that draws one is judged afresh.
            if did_apply && applied.last() != Some(message) {
                prefix.iter_mut().for_each(|it| format::sequence_to_bytes(applied).hash(it));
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
        log::info!("step {}: {}", index + 1, step.pass);
        self.judge_step(&step.pass, finale, progress)
    }

    fn pace(&mut self, pass: &str, finale: Option<Finale<'_>>, progress: &Progress) -> Pace {
        let pace = match finale {
            Some(Finale { lane, .. }) => {
                self.memory.turns.pace(lane, progress.replay.shader.module())
            }
            None if progress.may_wait => Pace::Bare,
            None => Pace::Quick,
        };
        // All of a first probe is new, so it is worth the time of every front end.
        let is_first_probe = progress.case.steps.len() == 1
            && Entry::named(pass).is_some_and(|it| it.family == Family::Probe);
        if pace == Pace::Quick && is_first_probe { Pace::Wide } else { pace }
    }

    fn judge_step(
        &mut self,
        pass: &str,
        finale: Option<Finale<'_>>,
        progress: &mut Progress,
    ) -> Result<(), Box<Finding>> {
        let effort = Effort {
            pace: self.pace(pass, finale, progress),
            extra: finale.and_then(|it| it.other_inputs).map(|(inputs, _)| inputs),
            is_hasty: progress.lane == Lane::ByTurns,
            ..Effort::THOROUGH
        };
        let before = (progress.trail.flawed.len(), progress.trail.explained.len());
        let variant = &progress.replay.shader;
        let verdict = self.in_lane(progress.lane, effort, |effort| {
            self.judge(&mut progress.trail, variant, effort)
        });
        if finale.is_some() {
            progress.pairs = compared_pairs(variant.module(), &verdict);
        }
        let accepted = self.accept(&verdict, progress);
        // A step that is only replayed leaves the trail as it is, so it must have done so here.
        let blinds = before != (progress.trail.flawed.len(), progress.trail.explained.len())
            || accepted.is_err()
            || verdict.steps > progress.max_steps;
        progress.verdicts.push((pass.to_owned(), verdict));
        self.note_step((effort.pace, finale), blinds, progress);
        accepted
    }

    /// Notes how the last step has fared, and remembers the steps that have now passed every check.
    fn note_step(
        &mut self,
        (pace, finale): (Pace, Option<Finale<'_>>),
        blinds: bool,
        Progress { case, judged, waiting, prefix, .. }: &mut Progress,
    ) {
        judged.push((case.steps.len() - 1, if blinds { Blinds::Yes } else { Blinds::No }));
        let Some(prefix) = prefix else { return };
        if pace == Pace::Bare {
            waiting.push(step_key(prefix, None));
        } else if !blinds {
            if judged.iter().all(|&(_, own)| own == Blinds::No) {
                self.memory.note_passed(waiting.drain(..));
            }
            self.memory.note_passed([step_key(prefix, None), step_key(prefix, finale)]);
        } else if !waiting.is_empty() {
            // These checks were shared, so any step that is not yet known to be guilty may be.
            let last = case.steps.len() - 1;
            let suspects =
                judged.iter_mut().filter(|&&mut (index, own)| index == last || own == Blinds::No);
            suspects.for_each(|(_, own)| *own = Blinds::Perhaps);
        }
    }

    /// Notes the findings that are tolerated, and fails with the first that is not.
    fn accept(&self, verdict: &Verdict, progress: &mut Progress) -> Result<(), Box<Finding>> {
        progress.changes.add(&verdict.changes);
        if let Some(fatal) = self.fatal(verdict) {
            progress.path = verdict.path_to(fatal);
            return Err(fatal.clone().into());
        }
        for finding in verdict.findings() {
            let is_same = |(_, old): &(usize, Finding)| {
                (&old.signature, &old.known_as) == (&finding.signature, &finding.known_as)
            };
            if !progress.known.iter().any(is_same) {
                progress.known.push((progress.case.steps.len(), finding.clone()));
            }
        }
        Ok(())
    }
}

/// The sequence, stored and replayed with no check in between, must give the same words.
fn check_replay(
    seed: &Shader,
    progress: &Progress,
    proposed: Option<&Shader>,
) -> Result<(), Box<Finding>> {
    let differs = |how: &dyn std::fmt::Display| {
        Box::new(Finding::ours("replay", "the recorded sequence gives another module", how))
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

fn hit(finding: Finding, seed: &Shader, progress: &Progress) -> Hit {
    let Progress { replay, case, path, .. } = progress;
    let traits = |shader: &Shader| Traits::of(shader.module(), shader.analyses());
    let mut added_traits = Vec::new();
    // After a fault of ours the module may be in no state to be looked at.
    if let Some((_, earlier)) = case.steps.split_last().filter(|_| !finding.is_ours()) {
        let earlier: Vec<_> =
            earlier.iter().flat_map(|step| step.transformations.clone()).collect();
        let before = traits(&Replay::all(seed.clone(), &earlier, Rules::Strict).shader);
        added_traits.extend(traits(&replay.shader).since(&before).map(str::to_owned));
    }
    let case = Case { other_inputs: finding.other_inputs.clone(), ..case.clone() };
    Hit { finding, path: path.clone(), case, added_traits }
}
