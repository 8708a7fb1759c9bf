//! What one compilation is given, and the runs that its output is held to.

use super::{CheckId, Compiler, Stages, Verdict};
use crate::{
    interp::{Inputs, Leeway, Outputs, Program, Setting, allowance_beside},
    ir::Module,
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// How much is spent on a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pace {
    /// The checks that need no child process, and one set of inputs besides its own.
    Quick,
    /// Every check, and every set.
    Thorough,
}

/// All that the outcomes of a compiler's checks depend on.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    /// The valid module to compile.
    pub module: &'a Module,
    /// What it runs on.
    pub inputs: &'a Inputs,
    /// What it computes, if the interpreter can say.
    pub expected: Option<&'a Outputs>,
    /// Other inputs, with the same specialisation constants. They are asked for only if there is an
    /// output to run.
    pub others: &'a dyn Fn() -> Vec<Arc<Inputs>>,
    pub pace: Pace,
    /// The only checks to run, if not all.
    pub only: Option<&'a [CheckId]>,
}

/// Other inputs than a job's own, on which some of its results can be judged.
pub struct Trial {
    pub inputs: Arc<Inputs>,
    pub expected: Outputs,
}

impl<'a> Job<'a> {
    /// Every check of a module, on one set of inputs.
    pub fn new(module: &'a Module, inputs: &'a Inputs, expected: Option<&'a Outputs>) -> Job<'a> {
        Job { module, inputs, expected, others: &Vec::new, pace: Pace::Thorough, only: None }
    }

    /// Runs a compiler's checks.
    pub fn run(self, compiler: &dyn Compiler) -> Verdict {
        let mut stages = Stages::new(compiler, self);
        compiler.compile(&mut stages);
        stages.finish()
    }

    /// Runs the module on its other inputs. No fact is assumed there: whatever the module does on
    /// them that is defined, a compiler must keep.
    pub(super) fn trials(&self, source: &Program<'_>, leeway: Leeway) -> Vec<Trial> {
        let steps = allowance_beside(self.expected.map(|outputs| outputs.steps));
        let trial = |inputs: Arc<Inputs>| {
            let expected =
                source.run(Setting { leeway, ..Setting::on(&inputs).within(steps) }).ok()?;
            (expected.tally().compared > 0).then_some(Trial { inputs, expected })
        };
        (self.others)().into_iter().filter_map(trial).collect()
    }
}
