//! The one loop that replays steps and judges them. The fuzz targets and every command call it.

mod experiment;
mod hit;
mod lane;
mod memory;
mod pairs;
#[cfg(test)]
mod tests;
mod turns;
mod walk;

pub use experiment::{Attribution, Experiment};
pub use hit::{Hit, token};
pub use lane::Lane;
pub use memory::Start;
pub use walk::{Blinds, Route, Walk};

use crate::{
    case::{Case, CaseError, Form, Input, OptionSpec, Options, Pinned, Pinner, Source},
    check::{
        CannotRun, CheckId, Compiler, Effort, Finding, Outcome, Pace, Reference, Signature, Verdict,
    },
    execute::Language,
    interp::Inputs,
    known::KnownList,
    status::Counters,
    transform::{Features, Shader},
};
use memory::Memory;
use std::{
    cell::{OnceCell, RefCell},
    collections::BTreeSet,
    rc::Rc,
};
use turns::HelperTurns;

/// Which findings a run goes on after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tolerance {
    /// The known ones.
    Known,
    /// None.
    None,
}

impl Tolerance {
    /// What `--no-known` asks for, or else `SPIRV_MORPH_KNOWN_FATAL`.
    pub fn asked_for(no_known: bool) -> Tolerance {
        let variable = std::env::var_os("SPIRV_MORPH_KNOWN_FATAL");
        match no_known || variable.is_some_and(|value| !value.is_empty() && value != "0") {
            true => Tolerance::None,
            false => Tolerance::Known,
        }
    }
}

/// What is remembered about a seed and the steps so far.
#[derive(Clone)]
pub struct Trail {
    reference: Reference,
    /// The checks that have not passed at some point.
    flawed: BTreeSet<CheckId>,
    /// The errors that were shown to be known, each with its entry. A message that stays the same
    /// from one step to the next needs no second experiment.
    explained: Vec<(Signature, String)>,
}

impl Trail {
    /// What the seed and its variants run on.
    pub fn inputs(&self) -> &Inputs {
        self.reference.inputs()
    }

    fn entry_for(&self, signature: &Signature) -> Option<&String> {
        self.explained.iter().find(|(known, _)| known == signature).map(|(_, entry)| entry)
    }
}

/// How an unchanged seed is compiled.
#[derive(Clone, Copy)]
pub struct Setup<'a> {
    pub options: &'a Options,
    /// The file that it was made from.
    pub source: Option<&'a Source>,
    pub lane: Lane,
}

impl Default for Setup<'_> {
    fn default() -> Self {
        Setup { options: Options::DEFAULT, source: None, lane: Lane::Slow }
    }
}

/// Judges modules with one compiler, or with none.
pub struct Session {
    compiler: Option<Rc<dyn Compiler>>,
    known: KnownList,
    tolerance: Tolerance,
    pinner: OnceCell<Pinner>,
    memory: Memory,
    helper_turns: RefCell<HelperTurns>,
    /// What its walks have done.
    pub counters: Counters,
}

impl Session {
    /// A session that has seen nothing yet.
    pub fn new(compiler: Rc<dyn Compiler>, known: KnownList, tolerance: Tolerance) -> Session {
        Session { compiler: Some(compiler), known, tolerance, ..Session::engine() }
    }

    /// A session with no compiler. It makes up for that with closer checks of our own work.
    pub fn engine() -> Session {
        let (known, pinner, memory, helper_turns, counters) = Default::default();
        Session {
            compiler: None,
            known,
            tolerance: Tolerance::None,
            pinner,
            memory,
            helper_turns,
            counters,
        }
    }

    pub fn compiler(&self) -> Option<&dyn Compiler> {
        self.compiler.as_deref()
    }

    pub fn known(&self) -> &KnownList {
        &self.known
    }

    /// Fails if some compilation had no verdict because the compiler could not be run.
    pub fn health(&self) -> Result<(), CannotRun> {
        self.compiler().map_or(Ok(()), Compiler::health)
    }

    /// What the compiler can be given.
    pub fn features(&self) -> Features {
        self.compiler().map_or(Features::all(), Compiler::features)
    }

    /// What the compiler can be set to.
    pub fn options(&self) -> &'static [OptionSpec] {
        self.compiler().map_or(&[], Compiler::options)
    }

    /// What resolves proposals for the compiler.
    pub fn pinner(&self) -> &Pinner {
        self.pinner.get_or_init(|| Pinner::new(self.features(), self.options()))
    }

    /// The Case that an input means for the compiler, and the variant if it was resolved just now.
    pub fn pin(&self, input: &Input) -> Result<(Case, Option<Shader>), CaseError> {
        match &input.form {
            Form::Unreadable(error) => Err(error.clone()),
            Form::Case(case) => Ok((case.clone(), None)),
            Form::Plan(plan) => {
                let Pinned { case, variant, .. } = self.pinner().pin_plan(plan);
                Ok((case, variant))
            }
        }
    }

    /// Judges an unchanged seed on complete inputs.
    pub fn start(&self, seed: &Shader, inputs: Inputs) -> Start {
        self.start_with(seed, Reference::of(seed, inputs), Setup::default())
    }

    /// [`Session::start`], for a seed that the interpreter has run.
    pub fn start_with(&self, seed: &Shader, mut reference: Reference, setup: Setup<'_>) -> Start {
        let Setup { options, source, lane } = setup;
        reference.options = options.clone().into();
        // The fuzzer tries many sets of options on each seed.
        let pace =
            if lane == Lane::ByTurns && !options.is_empty() { Pace::Quick } else { Pace::Thorough };
        let mut trail = Trail { reference, flawed: BTreeSet::new(), explained: Vec::new() };
        loop {
            let verdict =
                self.in_lane(lane, Effort { pace, source, ..Effort::THOROUGH }, |effort| {
                    trail.reference.check_seed(seed, self.compiler(), effort)
                });
            let verdict = self.attribute(verdict, seed, &mut trail);
            // Inputs on which the seed itself meets a known bug would hide all the rest at every step.
            let routine = verdict.stages.iter().filter(|record| record.is_routine);
            let mut known =
                routine.filter_map(|it| it.outcome.finding()).filter(|it| it.known_as.is_some());
            if self.tolerance == Tolerance::None
                || !known.any(|it| trail.reference.retire_inputs_of(it))
            {
                return Start { trail, verdict };
            }
            trail.flawed.clear();
        }
    }

    /// Calls `check` with an effort whose helpers take turns, if the lane says so.
    fn in_lane<T>(&self, lane: Lane, effort: Effort<'_>, check: impl FnOnce(Effort<'_>) -> T) -> T {
        // A module that is judged twice gets the same helpers both times.
        let admitted = RefCell::new(Vec::<(Language, String)>::new());
        let gate = |language, text: &str| {
            let mut admitted = admitted.borrow_mut();
            if admitted.iter().any(|earlier| earlier.0 == language && earlier.1 == text) {
                return true;
            }
            let is_admitted = self.helper_turns.borrow_mut().admits(language, text);
            admitted.extend(is_admitted.then(|| (language, text.to_owned())));
            is_admitted
        };
        let checked = check(Effort { gate: (lane == Lane::ByTurns).then_some(&gate), ..effort });
        self.helper_turns.borrow_mut().charge();
        checked
    }

    /// Judges a valid variant of the seed. Every check runs again, so a failure turns off only the
    /// stages below it, and only while it lasts.
    pub fn judge(&self, trail: &mut Trail, variant: &Shader, effort: Effort<'_>) -> Verdict {
        let verdict = trail.reference.check(variant, self.compiler(), effort);
        if !verdict.is_hasty {
            return self.attribute(verdict, variant, trail);
        }
        // An endless loop costs hundreds of ordinary runs, so only a new one is followed to its end.
        let mut guessed = trail.clone();
        let verdict = self.attribute(verdict, variant, &mut guessed);
        if verdict.findings().next().is_some() && self.fatal(&verdict).is_none() {
            *trail = guessed;
            return verdict;
        }
        self.judge(trail, variant, Effort { is_hasty: false, ..effort })
    }

    /// The first new finding, or else the first known one unless those are tolerated.
    pub fn fatal<'v>(&self, verdict: &'v Verdict) -> Option<&'v Finding> {
        let new = verdict.findings().find(|finding| finding.known_as.is_none());
        match self.tolerance {
            Tolerance::Known => new,
            Tolerance::None => new.or(verdict.findings().next()),
        }
    }

    /// The experiment on a failure at the end of a path, for modules that run on these inputs.
    pub fn experiment<'s>(
        &'s self,
        finding: &'s Finding,
        path: &'s [CheckId],
        inputs: &'s Inputs,
    ) -> Option<Experiment<'s>> {
        let compiler = self.compiler().filter(|_| !path.is_empty())?;
        let (Finding { signature, options, .. }, source) = (finding, finding.source.as_deref());
        let (known, is_hasty) = (&self.known, false);
        Some(Experiment { compiler, known, signature, path, inputs, options, source, is_hasty })
    }

    /// Names the known entry of each failure of the compiler that has one.
    fn attribute(&self, mut verdict: Verdict, shader: &Shader, trail: &mut Trail) -> Verdict {
        for index in 0..verdict.stages.len() {
            let Some(finding) = verdict.stages[index].outcome.finding() else { continue };
            let entry = self.entry_behind(finding, &verdict, shader, trail);
            let signature = &finding.signature;
            if !verdict.stages[index].is_aside()
                && !signature.is_wrong_result()
                && trail.entry_for(signature).is_none()
            {
                trail.explained.extend(entry.clone().map(|entry| (signature.clone(), entry)));
            }
            if let Outcome::Failed(finding) = &mut verdict.stages[index].outcome {
                finding.known_as = entry;
            }
        }
        trail.flawed.extend(verdict.flaws().cloned());
        verdict
    }

    fn entry_behind(
        &self,
        finding @ Finding { signature, .. }: &Finding,
        verdict: &Verdict,
        shader: &Shader,
        trail: &Trail,
    ) -> Option<String> {
        if let Some(entry) = trail.entry_for(signature) {
            return Some(entry.clone());
        }
        let inputs = finding.inputs(trail.reference.inputs());
        let path = verdict.path_to(finding);
        let experiment =
            Experiment { is_hasty: verdict.is_hasty, ..self.experiment(finding, &path, &inputs)? };
        let Attribution::Known(entry) = experiment.settle(shader) else { return None };
        log::info!("{signature} is the known bug {entry}");
        Some(entry)
    }
}
