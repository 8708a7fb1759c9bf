//! What one compilation is given, and the runs that its output is held to.

use super::{CheckId, Compiler, Stages, Verdict};
use crate::{
    case::{Options, Source},
    execute::Language,
    interp::{Inputs, Leeway, Outputs, Program, Setting, allowance_beside},
    ir::Module,
};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// How much is spent on a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Pace {
    /// The compiler's own stages alone. Nothing is run, and no output is checked.
    Bare,
    /// The checks that need no child process, and one set of inputs besides its own.
    Quick,
    /// The same, below every front end.
    Wide,
    /// Every check below one front end, and every set.
    Focused,
    /// Every check, and every set.
    Thorough,
}

impl Pace {
    /// Whether it leaves out child processes, and most sets of inputs.
    pub fn is_quick(self) -> bool {
        matches!(self, Pace::Bare | Pace::Quick | Pace::Wide)
    }
}

/// Says whether a helper has time for a text.
pub type Gate<'a> = &'a dyn Fn(Language, &str) -> bool;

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
    /// Inputs on which an index may be out of bounds. They are for outputs that check their indices.
    pub strays: &'a dyn Fn() -> Vec<Arc<Inputs>>,
    pub options: &'a Options,
    /// The file that the module was made from, as long as it is unchanged.
    pub source: Option<&'a Source>,
    pub pace: Pace,
    /// Without one, a thorough job takes every helper and a quick one none.
    pub gate: Option<Gate<'a>>,
    /// Whether an output that loops much longer than its source is given up early. The failure is then
    /// only a guess, and the verdict [says so](Verdict::is_hasty).
    pub is_hasty: bool,
    /// Whether it is run for a report, and so is worth a debugger's time.
    pub is_for_report: bool,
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
        let (others, strays, options, pace) =
            (&Vec::new, &Vec::new, Options::DEFAULT, Pace::Thorough);
        let (source, gate, is_hasty, is_for_report, only) = Default::default();
        Job {
            module,
            inputs,
            expected,
            others,
            strays,
            options,
            source,
            pace,
            gate,
            is_hasty,
            is_for_report,
            only,
        }
    }

    /// Whether any text in a language could go to a helper.
    pub(crate) fn has_helper(&self, language: Language) -> bool {
        self.pace != Pace::Bare && language.helper().is_chosen()
    }

    /// Whether a text goes to the helper for its language.
    pub(super) fn admits(&self, language: Language, text: &str) -> bool {
        self.has_helper(language)
            && self.gate.map_or(!self.pace.is_quick(), |gate| gate(language, text))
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
