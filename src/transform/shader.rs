//! What transformations work on.

use super::{Context, Edit, Rules, context::Decorated};
use crate::{
    analysis::Analyses,
    facts::Facts,
    format::proto::InstructionDescriptor,
    ir::{Inst, Module},
    verify::{self, Invalid, Verifier},
};
use std::cell::RefCell;

/// A valid module with its facts and cached analyses. Only transformations change it.
#[derive(Clone)]
pub struct Shader {
    module: Module,
    analyses: Analyses,
    facts: Facts,
    verifier: RefCell<Verifier>,
}

impl Shader {
    /// A shader with no facts, if the module is valid.
    pub fn new(module: Module, options: verify::Options) -> Result<Shader, Invalid> {
        let analyses = Analyses::default();
        let verifier = Verifier::new(&module, &analyses, options)?.into();
        Ok(Shader { module, analyses, facts: Facts::default(), verifier })
    }

    /// The same module with these facts about it.
    #[must_use]
    pub fn with_facts(self, facts: Facts) -> Shader {
        Shader { facts, ..self }
    }

    /// The module.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The module alone.
    pub fn into_module(self) -> Module {
        self.module
    }

    /// The module's analyses.
    pub fn analyses(&self) -> &Analyses {
        &self.analyses
    }

    /// What it is verified with.
    pub fn options(&self) -> verify::Options {
        self.verifier.borrow().options()
    }

    /// The facts.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }

    /// Checks the module and all that is cached about it. A failure is our bug. It looks only at
    /// what edits can have broken since it last passed.
    pub fn verify(&self) -> Result<(), Invalid> {
        let verdict = self.verifier.borrow_mut().verify(&self.module, &self.analyses);
        // This makes every test that edits a shader a test of the incremental check too.
        #[cfg(test)]
        assert_eq!(verdict, self.verify_all(), "the incremental and the full check disagree");
        verdict
    }

    /// The verdict of [`Shader::verify`], from all of the module and with no trust in the editor.
    pub fn verify_all(&self) -> Result<(), Invalid> {
        verify::verify_edited(&self.module, &self.analyses, self.options())
    }

    /// The instruction that a descriptor finds.
    pub fn described(&self, descriptor: InstructionDescriptor) -> Option<Inst<'_>> {
        self.context(Rules::Lenient).inst(Some(descriptor)).ok()
    }

    pub(super) fn context(&self, rules: Rules) -> Context<'_> {
        Context {
            module: &self.module,
            analyses: &self.analyses,
            facts: &self.facts,
            rules,
            decorated: Decorated::Skipped,
            options: self.options(),
        }
    }

    pub(super) fn edit(&mut self) -> Edit<'_> {
        Edit::new(self.module.edit(), &mut self.facts)
    }

    /// Lets a test plant a fault that no transformation would make.
    #[cfg(test)]
    pub fn tamper(&mut self, fault: impl FnOnce(&mut Module, &mut Facts)) {
        fault(&mut self.module, &mut self.facts);
    }
}
