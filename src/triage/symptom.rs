//! The test that holds a finding fixed while its reproducer changes.

use crate::{
    case::Options,
    check::{CheckId, Effort, Exhibit, Finding, Reference},
    execute::Validation,
    interp::Inputs,
    panics::catch_panic,
    reduce::{Budget, Standard, Variant},
    session::{Attribution, Experiment, Session},
    transform::Shader,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{cell::RefCell, hash::BuildHasher, mem::replace};

/// A finding, and the means to look for it in other modules.
pub struct Symptom<'a> {
    session: &'a Session,
    finding: Finding,
    /// The compiler's checks that lead to it. No other is run.
    path: Vec<CheckId>,
    /// For a fault of ours: what the seed computes.
    reference: Reference,
    standard: Standard,
    /// How the compiler failed on each module, so that a report needs no further run of it.
    seen: RefCell<FxHashMap<u64, Finding>>,
}

fn key(shader: &Shader, inputs: &Inputs) -> u64 {
    FxBuildHasher.hash_one((shader.module().to_words(), inputs.to_json()))
}

/// Offers ever shorter lists to a test. It first cuts off the end, so that the last pass is the one
/// that the failure comes with, and then drops what that pass does without.
fn shrink_passes(mut passes: Vec<String>, mut fails: impl FnMut(&[String]) -> bool) {
    if !fails(&passes) {
        return;
    }
    let mut too_few = 0;
    while too_few < passes.len() {
        match too_few.midpoint(passes.len()) {
            count if fails(&passes[..count]) => passes.truncate(count),
            count => too_few = count + 1,
        }
    }
    let mut chunk = passes.len().saturating_sub(1);
    while chunk > 0 {
        let mut start = 0;
        while start + 1 < passes.len() {
            let end = (start + chunk).min(passes.len() - 1);
            match [&passes[..start], &passes[end..]].concat() {
                fewer if fails(&fewer) => passes = fewer,
                _ => start = end,
            }
        }
        chunk /= 2;
    }
}

impl<'a> Symptom<'a> {
    /// The symptom of a finding that a variant of `seed` has at the end of a path.
    pub fn new(
        session: &'a Session,
        (finding, path): (&Finding, &[CheckId]),
        (seed, variant): (&Shader, &Variant),
        inputs: &Inputs,
    ) -> Self {
        let reference = Reference::of(seed, inputs.clone());
        let variant = variant.as_ref().ok().filter(|_| !finding.is_ours());
        let standard = variant.map(|variant| Standard::of(variant, inputs)).unwrap_or_default();
        let seen = variant.map(|variant| (key(variant, inputs), finding.clone()));
        let seen = RefCell::new(seen.into_iter().collect());
        Symptom {
            session,
            finding: finding.clone(),
            path: path.to_vec(),
            reference,
            standard,
            seen,
        }
    }

    /// Goes on with other options if a module has the finding under those, and says whether it has.
    fn try_options(&mut self, options: Options, shader: &Shader, inputs: &Inputs) -> bool {
        let (before, seen) = (replace(&mut self.finding.options, options), self.seen.take());
        let has_it = self.in_module(shader, inputs).is_some();
        if !has_it {
            self.finding.options = before;
            self.seen.replace(seen);
        }
        has_it
    }

    /// Puts each option back to its default, and drops each pass, if a module has the finding without it.
    pub fn shrink_options(&mut self, shader: &Shader, inputs: &Inputs, budget: &Budget<'_>) {
        let specs = self.session.options().iter().filter(|spec| !spec.picks_stages);
        let given: Vec<_> =
            specs.filter(|spec| self.finding.options.get(spec.name).is_some()).collect();
        // Most have nothing to do with a finding, so they go in halves, and then in quarters.
        let mut groups = vec![&given[..]];
        while let Some(group) = groups.pop().filter(|group| !group.is_empty() && budget.spend()) {
            let fewer = group
                .iter()
                .fold(self.finding.options.clone(), |options, spec| options.without(spec.name));
            if !self.try_options(fewer, shader, inputs) {
                groups.extend(group.chunks(group.len().div_ceil(2)).filter(|_| group.len() > 1));
            }
        }

        let own = self.session.compiler().map_or(&[][..], |compiler| compiler.passes());
        let given =
            self.finding.options.passes().filter(|all| all.iter().all(|it| own.contains(it)));
        if !own.is_empty() && !self.path.is_empty() {
            shrink_passes(given.unwrap_or(own.to_vec()), |passes| {
                budget.spend()
                    && self.try_options(self.finding.options.with_passes(passes), shader, inputs)
            });
        }
    }

    /// What a report shows of the finding, as a module has it.
    pub fn exhibit(&self, shader: &Shader, inputs: &Inputs, finding: &Finding) -> Option<Exhibit> {
        self.experiment(inputs)?.exhibit(shader, finding)
    }

    pub fn options(&self) -> &Options {
        &self.finding.options
    }

    /// None for a fault of ours.
    fn experiment<'s>(&'s self, inputs: &'s Inputs) -> Option<Experiment<'s>> {
        self.session.experiment(&self.finding, &self.path, inputs)
    }

    /// For a new finding, a module that has it and no construct of a known entry. A reduction that
    /// starts there cannot drift to a known bug. Otherwise it is the module as it is.
    pub fn without_known_constructs(&self, shader: &Shader, inputs: &Inputs) -> Shader {
        let experiment = self.experiment(inputs).filter(|_| self.finding.known_as.is_none());
        match experiment.map(|experiment| experiment.settle(shader)) {
            Some(Attribution::New(cleared))
                if self.in_module(&cleared, inputs).is_some()
                    && !Validation::of(cleared.module()).is_rejection() =>
            {
                *cleared
            }
            _ => shader.clone(),
        }
    }

    /// The finding, as the outcome of a replay has it.
    pub fn in_variant(&self, variant: &Variant, inputs: &Inputs) -> Option<Finding> {
        match variant {
            Ok(shader) => self.in_module(shader, inputs),
            Err(fault) => {
                Some(fault.clone()).filter(|fault| fault.signature == self.finding.signature)
            }
        }
    }

    /// The finding, as a valid module has it. A known one must keep its entry, and a new one must
    /// be shown to have none.
    pub fn in_module(&self, shader: &Shader, inputs: &Inputs) -> Option<Finding> {
        let look = || match self.experiment(inputs) {
            Some(experiment) => self.theirs(experiment, shader, inputs),
            None => {
                let verdict = self.reference.check(shader, None, Effort::THOROUGH);
                verdict.findings().find(|it| it.signature == self.finding.signature).cloned()
            }
        };
        catch_panic(look).unwrap_or_else(|panic| {
            self.in_variant(&Err(Finding::our_panic("engine", &panic)), inputs)
        })
    }

    fn theirs(
        &self,
        experiment: Experiment<'_>,
        shader: &Shader,
        inputs: &Inputs,
    ) -> Option<Finding> {
        let key = key(shader, inputs);
        if let Some(found) = self.seen.borrow().get(&key) {
            return Some(found.clone());
        }
        let found = experiment.failure_of(shader, self.standard)?;
        if found.crashes_apart_from(&self.finding) || found.manner() != self.finding.manner() {
            return None;
        }
        let is_same = match (&self.finding.known_as, experiment.remove_suspects(shader)) {
            (None, Attribution::New(_)) => true,
            (Some(name), Attribution::Known(entry)) => *name == entry,
            (Some(name), Attribution::Suspected(entries)) => entries.contains(name),
            _ => false,
        };
        let found =
            is_same.then(|| Finding { known_as: self.finding.known_as.clone(), ..found })?;
        self.seen.borrow_mut().insert(key, found.clone());
        Some(found)
    }
}
