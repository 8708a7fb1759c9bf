//! What a seed computes, which its variants and a compiler's output must compute too.

use super::{
    Blame, Compiler, Finding, Job, Outcome, Pace, Signature, Verdict, id::OURS, results::Results,
};
use crate::{
    interp::{self, Draw, Inputs, Outputs, Stop},
    ir::Module,
    transform::Shader,
};
use std::sync::{Arc, LazyLock};

/// The other inputs of every seed.
const DRAW: Draw = Draw { sets: 5, runs: 32, seed: 0 };

type Drawn = LazyLock<Vec<Arc<Inputs>>, Box<dyn FnOnce() -> Vec<Arc<Inputs>> + Send>>;

/// How a module is judged.
#[derive(Clone, Copy)]
pub struct Effort<'a> {
    pub pace: Pace,
    /// Inputs to try besides the seed's own and those that were drawn for it.
    pub extra: Option<&'a Arc<Inputs>>,
}

impl Effort<'_> {
    pub const THOROUGH: Effort<'static> = Effort { pace: Pace::Thorough, extra: None };
}

/// A seed's inputs, and its outputs if the interpreter has a verdict. A clone shares both.
#[derive(Clone)]
pub struct Reference {
    inputs: Arc<Inputs>,
    expected: Option<Arc<Outputs>>,
    /// Other inputs for the seed. The search waits until a compiler has an output to run.
    drawn: Arc<Drawn>,
    /// The indices of those that are not used.
    retired: Vec<usize>,
}

impl Reference {
    /// Runs every check on an unchanged seed with complete inputs.
    pub fn of(seed: &Shader, inputs: Inputs, compiler: Option<&dyn Compiler>) -> (Self, Verdict) {
        let (inputs, words) = (Arc::new(inputs), seed.module().to_words());
        let own = inputs.clone();
        let draw = move || {
            let others = Module::from_words(&words).map(|module| own.others(&module, DRAW));
            others.unwrap_or_default().into_iter().map(Arc::new).collect()
        };
        let drawn = Arc::new(Drawn::new(Box::new(draw)));
        let reference = Reference { inputs, expected: None, drawn, retired: Vec::new() };
        let (outcome, outputs) = reference.interpret(seed);
        let verdict =
            reference.compile(seed, outcome, outputs.as_ref(), compiler, Effort::THOROUGH);
        (Reference { expected: outputs.map(Arc::new), ..reference }, verdict)
    }

    /// What the seed and its variants run on.
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// Stops using the drawn inputs that a finding took. It says whether there were such.
    pub fn retire_inputs_of(&mut self, finding: &Finding) -> bool {
        let Some(text) = &finding.other_inputs else { return false };
        let index = self.drawn.iter().position(|inputs| inputs.to_json() == *text);
        self.retired.extend(index);
        index.is_some()
    }

    /// Runs the checks on a valid variant of the seed.
    pub fn check(
        &self,
        variant: &Shader,
        compiler: Option<&dyn Compiler>,
        effort: Effort<'_>,
    ) -> Verdict {
        let (outcome, outputs) = match self.expected {
            Some(_) => self.interpret(variant),
            None => (None, None),
        };
        self.compile(variant, outcome, outputs.as_ref(), compiler, effort)
    }

    fn compile(
        &self,
        shader: &Shader,
        reference: Option<Outcome>,
        expected: Option<&Outputs>,
        compiler: Option<&dyn Compiler>,
        Effort { pace, extra }: Effort<'_>,
    ) -> Verdict {
        let module = shader.module();
        let others = || {
            let drawn =
                self.drawn.iter().enumerate().filter(|(index, _)| !self.retired.contains(index));
            let mut sets: Vec<_> = drawn.map(|(_, inputs)| inputs.clone()).collect();
            // The size changes with nearly every step, and is the same in every process.
            if pace == Pace::Quick && !sets.is_empty() {
                sets = vec![sets.swap_remove(module.size() % sets.len())];
            }
            extra.cloned().into_iter().chain(sets).collect()
        };
        let job = Job { others: &others, pace, ..Job::new(module, &self.inputs, expected) };
        let theirs = match compiler {
            // After a fault of ours, nothing that the compiler does can be held against it.
            Some(compiler) if !matches!(reference, Some(Outcome::Failed(_))) => job.run(compiler),
            _ => Verdict::default(),
        };
        Verdict { reference, steps: expected.map_or(0, |outputs| outputs.steps), ..theirs }
    }

    fn interpret(&self, shader: &Shader) -> (Option<Outcome>, Option<Outputs>) {
        let (module, analyses) = (shader.module(), shader.analyses());
        let run = match interp::run_with_facts(module, analyses, &self.inputs, shader.facts()) {
            Ok(outputs) => Ok(outputs),
            Err(Stop::NoVerdict(stop)) => Err(stop),
            Err(Stop::FalseFact(fact)) => {
                return (Some(Outcome::Failed(Finding::ours("facts", fact.kind(), &fact))), None);
            }
        };
        // The seed itself is held to its own outputs, which shows how much of them can be judged.
        let expected = match (&self.expected, &run) {
            (Some(expected), _) => expected,
            (None, Ok(outputs)) => outputs,
            (None, Err(stop)) => return (Some(Outcome::NoVerdict(stop.kind())), None),
        };
        let mut results = Results::default();
        results.add(expected, run.as_ref(), None);
        let outcome = results.outcome(|how| {
            let signature = Signature::wrong_result(OURS, "equivalence");
            Finding::new(Blame::Ours, signature, format_args!("the variant {how}"))
        });
        (outcome, run.ok())
    }
}
