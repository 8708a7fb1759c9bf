//! The test that holds a finding fixed while its reproducer changes.

use super::{Budget, meaning::Standard, sequence::Variant};
use crate::{
    interp::Inputs,
    oracle::{Compiler, Finding, Judge, KnownList, Traits, Verdict, catch_panic},
    transform::Shader,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::{cell::RefCell, collections::BTreeSet, hash::BuildHasher};

/// A finding, and the means to look for it in other modules.
pub struct Symptom<'a> {
    finding: Finding,
    compiler: Option<&'a dyn Compiler>,
    known: &'a KnownList,
    /// For faults of ours: what is known about the seed.
    judge: Judge,
    standard: Standard,
    /// The checks that the finding does not depend on.
    off: BTreeSet<String>,
    /// How the compiler failed on each module, so that a report needs no further run of it.
    seen: RefCell<FxHashMap<u64, Finding>>,
}

fn key(shader: &Shader, inputs: &Inputs) -> u64 {
    FxBuildHasher.hash_one((shader.module().to_words(), inputs.to_json()))
}

impl<'a> Symptom<'a> {
    /// The symptom of a finding that a variant of `seed` has.
    pub fn new(
        finding: Finding,
        (seed, variant): (&Shader, &Variant),
        inputs: &Inputs,
        compiler: Option<&'a dyn Compiler>,
        known: &'a KnownList,
    ) -> Self {
        let (judge, _) = Judge::start(seed, inputs.clone(), None, known);
        let compiler = compiler.filter(|_| !finding.is_ours());
        let variant = variant.as_ref().ok().filter(|_| compiler.is_some());
        let standard = variant.map(|variant| Standard::of(variant, inputs)).unwrap_or_default();
        let seen = variant.map(|variant| (key(variant, inputs), finding.clone()));
        let seen = RefCell::new(seen.into_iter().collect());
        Symptom { finding, compiler, known, judge, standard, off: BTreeSet::new(), seen }
    }

    /// Turns off the checks after the one that fails, and those before it that it does without.
    /// `checks` are those that ran on the variant, in order.
    pub(super) fn focus(
        &mut self,
        checks: &[String],
        variant: &Shader,
        inputs: &Inputs,
        budget: &Budget<'_>,
    ) {
        let (signature, compiler) =
            (self.finding.signature.to_string(), self.compiler.map_or("", Compiler::name));
        let checks: Vec<_> =
            checks.iter().filter(|check| check.starts_with(&format!("{compiler}/"))).collect();
        let Some(own) =
            checks.iter().position(|check| signature.starts_with(&format!("{check}: ")))
        else {
            return;
        };
        self.off.extend(checks[own + 1..].iter().copied().cloned());
        // The first stage feeds all others.
        for &check in checks[..own].iter().skip(1).take_while(|_| budget.spend()) {
            self.off.insert(check.clone());
            if self.look_in(variant, inputs).is_none() {
                self.off.remove(check);
            }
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
    /// match none.
    pub fn in_module(&self, shader: &Shader, inputs: &Inputs) -> Option<Finding> {
        let key = self.compiler.map(|_| key(shader, inputs));
        let seen = key.and_then(|key| self.seen.borrow().get(&key).cloned());
        let found = seen.or_else(|| self.look_in(shader, inputs))?;
        self.seen.borrow_mut().extend(key.map(|key| (key, found.clone())));
        Some(found)
    }

    fn look_in(&self, shader: &Shader, inputs: &Inputs) -> Option<Finding> {
        let verdict = catch_panic(|| match self.compiler {
            None => Some(self.judge.clone().judge(shader, None, self.known)),
            Some(compiler) => {
                let (run, input) = (self.standard.run(shader, inputs)?, (shader.module(), inputs));
                Some(Verdict::of_compiler(compiler, input, run.as_ref().ok(), &self.off))
            }
        });
        let Finding { signature, known_as, .. } = &self.finding;
        let found = match verdict {
            Ok(verdict) => verdict?.findings().find(|found| found.signature == *signature)?.clone(),
            Err(panic) => {
                return self.in_variant(&Err(Finding::our_panic("engine", &panic)), inputs);
            }
        };
        let traits = Traits::of(shader.module(), shader.analyses());
        let mut entries = self.known.matching(signature, &traits).filter(|_| !found.is_ours());
        let is_same = match known_as {
            Some(name) => entries.any(|entry| entry.name == *name),
            None => entries.next().is_none(),
        };
        is_same.then(|| Finding { known_as: known_as.clone(), ..found })
    }
}
