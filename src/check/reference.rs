//! What a seed computes, which its variants and a compiler's output must compute too.

use super::{Blame, Compiler, Finding, Job, Outcome, Signature, Verdict, id::OURS};
use crate::{
    interp::{self, Comparison, Inputs, NoVerdict, Outputs, Stop},
    transform::Shader,
};
use std::sync::Arc;

/// A seed's inputs, and its outputs if the interpreter has a verdict. A clone shares both.
#[derive(Clone)]
pub struct Reference {
    inputs: Arc<Inputs>,
    expected: Option<Arc<Outputs>>,
}

impl Reference {
    /// Runs every check on an unchanged seed with complete inputs.
    pub fn of(seed: &Shader, inputs: Inputs, compiler: Option<&dyn Compiler>) -> (Self, Verdict) {
        let reference = Reference { inputs: Arc::new(inputs), expected: None };
        let (outcome, outputs) = reference.interpret(seed);
        let verdict = reference.compile(seed, Some(outcome), outputs.as_ref(), compiler);
        (Reference { expected: outputs.map(Arc::new), ..reference }, verdict)
    }

    /// What the seed and its variants run on.
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// Runs every check on a valid variant of the seed.
    pub fn check(&self, variant: &Shader, compiler: Option<&dyn Compiler>) -> Verdict {
        let (outcome, outputs) = self.expected.is_some().then(|| self.interpret(variant)).unzip();
        self.compile(variant, outcome, outputs.flatten().as_ref(), compiler)
    }

    fn compile(
        &self,
        shader: &Shader,
        reference: Option<Outcome>,
        expected: Option<&Outputs>,
        compiler: Option<&dyn Compiler>,
    ) -> Verdict {
        let job = Job { module: shader.module(), inputs: &self.inputs, expected, only: None };
        let theirs = match compiler {
            // After a fault of ours, nothing that the compiler does can be held against it.
            Some(compiler) if !matches!(reference, Some(Outcome::Failed(_))) => job.run(compiler),
            _ => Verdict::default(),
        };
        Verdict { reference, steps: expected.map_or(0, |outputs| outputs.steps), ..theirs }
    }

    fn interpret(&self, shader: &Shader) -> (Outcome, Option<Outputs>) {
        let (module, analyses) = (shader.module(), shader.analyses());
        let run = match interp::run_with_facts(module, analyses, &self.inputs, shader.facts()) {
            Ok(outputs) => Ok(outputs),
            Err(Stop::NoVerdict(stop)) => Err(stop),
            Err(Stop::FalseFact(fact)) => {
                return (Outcome::Failed(Finding::ours("facts", fact.kind(), &fact)), None);
            }
        };
        let wrong = |how| {
            let signature = Signature::wrong_result(OURS, "equivalence");
            Finding::new(Blame::Ours, signature, format_args!("the variant {how}"))
        };
        let outcome = match (&self.expected, &run) {
            (Some(expected), _) => compare(expected, run.as_ref(), wrong),
            (None, Ok(_)) => Outcome::Pass,
            (None, Err(stop)) => Outcome::NoVerdict(stop.kind()),
        };
        (outcome, run.ok())
    }
}

/// Judges a run against the outputs of one that was defined. `wrong` gets a text that says how the
/// run went wrong.
pub(super) fn compare(
    expected: &Outputs,
    actual: Result<&Outputs, &NoVerdict>,
    wrong: impl FnOnce(String) -> Finding,
) -> Outcome {
    match actual.map(|actual| interp::compare(expected, actual)) {
        Ok(Comparison::Equal) => Outcome::Pass,
        Ok(Comparison::Unsure(_)) => Outcome::NoVerdict("a difference that Vulkan permits".into()),
        Ok(Comparison::Different(difference)) => {
            Outcome::Failed(wrong(format!("computes something else: {difference}")))
        }
        Err(stop @ NoVerdict::Undefined(_)) if !expected.is_unsure() => {
            Outcome::Failed(wrong(format!("is undefined where its source is not: {stop}")))
        }
        Err(stop) => Outcome::NoVerdict(stop.kind()),
    }
}
