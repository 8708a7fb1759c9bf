//! Runs every check on a seed, and then on its variants.

use super::{
    Compiler, Finding, KnownList, Outcome, Traits,
    compiler::{Stages, compare},
    finding::Fault,
    signature::Signature,
};
use crate::{
    interp::{self, Inputs, Outputs, Stop},
    ir::Module,
    transform::Shader,
};
use std::{cell::LazyCell, collections::BTreeSet, sync::Arc, time::Duration};

/// The check that a variant runs as its seed does, with all its facts true.
const RUN: &str = "morph/run";

/// What is remembered about a seed and the steps so far.
#[derive(Clone)]
pub struct Judge {
    inputs: Arc<Inputs>,
    /// The seed's outputs, if it has a verdict.
    expected: Option<Arc<Outputs>>,
    /// The checks that did not pass earlier, and would only fail in the same way again.
    off: BTreeSet<String>,
    /// Whether the compiler has failed on an earlier variant.
    has_failed: bool,
}

/// What the checks of one module came to.
#[derive(Clone, Debug, Default)]
pub struct Verdict {
    /// The outcome of each check that ran, in order.
    pub outcomes: Vec<(String, Outcome)>,
    /// How long the compiler's own stages took.
    pub compiler_time: Duration,
    /// About how many instructions the module ran, if it ended.
    pub steps: usize,
}

impl Verdict {
    /// Runs a compiler's checks alone, but for those that are `off`. `expected` is what the valid
    /// module computes, if the interpreter can say.
    pub fn of_compiler(
        compiler: &dyn Compiler,
        (module, inputs): (&Module, &Inputs),
        expected: Option<&Outputs>,
        off: &BTreeSet<String>,
    ) -> Verdict {
        let mut verdict = Verdict::default();
        compiler.compile(&mut Stages {
            compiler,
            module,
            inputs,
            expected,
            off,
            verdict: &mut verdict,
        });
        verdict
    }

    /// The failed checks.
    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.outcomes.iter().filter_map(|(_, outcome)| match outcome {
            Outcome::Failed(finding) => Some(finding),
            _ => None,
        })
    }

    /// The first new finding, or else the first known one unless those are tolerated.
    pub fn fatal(&self, tolerates_known: bool) -> Option<&Finding> {
        let new = self.findings().find(|finding| finding.known_as.is_none());
        new.or(self.findings().next().filter(|_| !tolerates_known))
    }

    /// Whether every check that ran passed.
    pub fn is_pass(&self) -> bool {
        self.outcomes.iter().all(|(_, outcome)| *outcome == Outcome::Pass)
    }

    /// Whether the interpreter could say what the module computes.
    pub fn was_interpreted(&self) -> bool {
        self.outcomes
            .iter()
            .any(|(check, outcome)| check == RUN && !matches!(outcome, Outcome::NoVerdict(_)))
    }
}

impl Judge {
    /// Judges an unchanged seed on complete inputs. A check that does not pass is off from then on.
    pub fn start(
        seed: &Shader,
        inputs: Inputs,
        compiler: Option<&dyn Compiler>,
        known: &KnownList,
    ) -> (Judge, Verdict) {
        let mut judge = Judge {
            inputs: Arc::new(inputs),
            expected: None,
            off: BTreeSet::new(),
            has_failed: false,
        };
        let (verdict, outputs) = judge.run_checks(seed, compiler, known);
        judge.expected = outputs.map(Arc::new);
        (judge, verdict)
    }

    /// Judges a valid variant of the seed. A check that does not pass is off from then on. After a
    /// failure all the compiler's checks are, since its bug would only show in other ways.
    pub fn judge(
        &mut self,
        variant: &Shader,
        compiler: Option<&dyn Compiler>,
        known: &KnownList,
    ) -> Verdict {
        let verdict = self.run_checks(variant, compiler.filter(|_| !self.has_failed), known).0;
        self.has_failed |= verdict.findings().next().is_some();
        verdict
    }

    fn run_checks(
        &mut self,
        shader: &Shader,
        compiler: Option<&dyn Compiler>,
        known: &KnownList,
    ) -> (Verdict, Option<Outputs>) {
        let (mut outcomes, mut compiler_time) = (Vec::new(), Duration::ZERO);
        let mut outputs = None;
        if !self.off.contains(RUN) {
            let outcome;
            (outcome, outputs) = self.interpret(shader);
            outcomes.push((RUN.to_owned(), outcome));
        }
        // After a fault of ours, nothing that the compiler does can be held against it.
        let is_sound = !matches!(outcomes.first(), Some((_, Outcome::Failed(_))));
        if let Some(compiler) = compiler.filter(|_| is_sound) {
            let input = (shader.module(), &*self.inputs);
            let theirs = Verdict::of_compiler(compiler, input, outputs.as_ref(), &self.off);
            outcomes.extend(theirs.outcomes);
            compiler_time = theirs.compiler_time;
        }

        let traits = LazyCell::new(|| Traits::of(shader.module(), shader.analyses()));
        for (check, outcome) in outcomes.iter_mut().filter(|(_, outcome)| *outcome != Outcome::Pass)
        {
            if let Outcome::Failed(finding @ Finding { fault: Fault::Compiler(_), .. }) = outcome {
                finding.known_as = known
                    .matching(&finding.signature, &traits)
                    .next()
                    .map(|entry| entry.name.clone());
            }
            self.off.insert(check.clone());
        }
        let steps = outputs.as_ref().map_or(0, |outputs| outputs.steps);
        (Verdict { outcomes, compiler_time, steps }, outputs)
    }

    fn interpret(&self, shader: &Shader) -> (Outcome, Option<Outputs>) {
        let run = match interp::run_with_facts(
            shader.module(),
            shader.analyses(),
            &self.inputs,
            shader.facts(),
        ) {
            Ok(outputs) => Ok(outputs),
            Err(Stop::NoVerdict(stop)) => Err(stop),
            Err(Stop::FalseFact(fact)) => {
                return (Outcome::Failed(Finding::ours("facts", fact.kind(), &fact)), None);
            }
        };
        let wrong = |how| {
            Finding::new(
                Fault::Ours,
                Signature::wrong_result("morph", "equivalence"),
                format_args!("the variant {how}"),
            )
        };
        let outcome = match (&self.expected, &run) {
            (Some(expected), _) => compare(expected, run.as_ref(), wrong),
            (None, Ok(_)) => Outcome::Pass,
            (None, Err(stop)) => Outcome::NoVerdict(stop.kind()),
        };
        (outcome, run.ok())
    }
}
