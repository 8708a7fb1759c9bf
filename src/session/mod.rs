//! The one loop that replays steps and judges them. The fuzz targets and every command call it.

mod experiment;
mod hit;
mod lane;
#[cfg(test)]
mod tests;
mod walk;

pub use experiment::{Attribution, Experiment};
pub use hit::{Hit, token};
pub use lane::Lane;
pub use walk::{Route, Start, Walk};

use crate::{
    case::{Case, CaseError, Form, Input, Pinned, Pinner},
    check::{
        CannotRun, CheckId, Compiler, Effort, Finding, Outcome, Reference, Signature, Verdict,
    },
    interp::Inputs,
    known::KnownList,
    status::Counters,
    transform::{Features, Shader},
};
use std::{cell::OnceCell, collections::BTreeSet, rc::Rc};
use walk::Memory;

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
}

/// Judges modules with one compiler, or with none.
pub struct Session {
    compiler: Option<Rc<dyn Compiler>>,
    known: KnownList,
    tolerance: Tolerance,
    pinner: OnceCell<Pinner>,
    memory: Memory,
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
        let (known, pinner, memory, counters) = Default::default();
        Session { compiler: None, known, tolerance: Tolerance::None, pinner, memory, counters }
    }

    pub fn compiler(&self) -> Option<&dyn Compiler> {
        self.compiler.as_deref()
    }

    /// Fails if some compilation had no verdict because the compiler could not be run.
    pub fn health(&self) -> Result<(), CannotRun> {
        self.compiler().map_or(Ok(()), Compiler::health)
    }

    /// What the compiler can be given.
    pub fn features(&self) -> Features {
        self.compiler().map_or(Features::all(), Compiler::features)
    }

    /// What resolves proposals for the compiler.
    pub fn pinner(&self) -> &Pinner {
        self.pinner.get_or_init(|| Pinner::new(self.features()))
    }

    /// The Case that an input means for the compiler, and the variant if it was resolved just now.
    pub fn pin(&self, input: &Input) -> Result<(Case, Option<Shader>), CaseError> {
        match &input.0 {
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
        let (reference, verdict) = Reference::of(seed, inputs, self.compiler());
        let mut trail = Trail { reference, flawed: BTreeSet::new(), explained: Vec::new() };
        let mut verdict = self.attribute(verdict, seed, &mut trail);
        // Inputs on which the seed itself meets a known bug would hide all the rest at every step.
        let is_known = |finding: &&Finding| finding.known_as.is_some();
        while self.tolerance == Tolerance::Known
            && verdict.findings().filter(is_known).any(|it| trail.reference.retire_inputs_of(it))
        {
            trail.flawed.clear();
            verdict = self.judge(&mut trail, seed, Effort::THOROUGH);
        }
        Start { trail, verdict }
    }

    /// Judges a valid variant of the seed. Every check runs again, so a failure turns off only the
    /// stages below it, and only while it lasts.
    pub fn judge(&self, trail: &mut Trail, variant: &Shader, effort: Effort<'_>) -> Verdict {
        let verdict = trail.reference.check(variant, self.compiler(), effort);
        self.attribute(verdict, variant, trail)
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
        signature: &'s Signature,
        path: &'s [CheckId],
        inputs: &'s Inputs,
    ) -> Option<Experiment<'s>> {
        let compiler = self.compiler().filter(|_| !path.is_empty())?;
        Some(Experiment { compiler, known: &self.known, signature, path, inputs })
    }

    /// Names the known entry of each failure of the compiler that has one.
    fn attribute(&self, mut verdict: Verdict, shader: &Shader, trail: &mut Trail) -> Verdict {
        for index in 0..verdict.stages.len() {
            let Some(finding) = verdict.stages[index].outcome.finding() else { continue };
            let entry = self.entry_behind(finding, &verdict.path_to(finding), shader, trail);
            if let Outcome::Failed(finding) = &mut verdict.stages[index].outcome {
                finding.known_as = entry;
            }
        }
        let flawed = verdict.outcomes().filter(|(_, outcome)| **outcome != Outcome::Pass);
        trail.flawed.extend(flawed.map(|(check, _)| check.clone()));
        verdict
    }

    fn entry_behind(
        &self,
        finding @ Finding { signature, .. }: &Finding,
        path: &[CheckId],
        shader: &Shader,
        trail: &mut Trail,
    ) -> Option<String> {
        if let Some((_, entry)) = trail.explained.iter().find(|(known, _)| known == signature) {
            return Some(entry.clone());
        }
        let inputs = finding.inputs(trail.reference.inputs());
        let experiment = self.experiment(signature, path, &inputs)?;
        let Attribution::Known(entry) = experiment.settle(shader) else { return None };
        if !signature.is_wrong_result() {
            trail.explained.push((signature.clone(), entry.clone()));
        }
        Some(entry)
    }
}
