//! What a seed computes, which its variants and a compiler's output must compute too.

use super::{
    Blame, Compiler, Finding, Gate, Job, Outcome, Pace, Signature, Verdict, id::OURS,
    results::Results,
};
use crate::{
    case::{Options, Source},
    interp::{self, Draw, Inputs, Outputs, Stop},
    ir::Module,
    transform::Shader,
};
use std::sync::{Arc, LazyLock};

/// The other inputs of every seed.
const DRAW: Draw = Draw { sets: 5, runs: 32, seed: 0 };

/// Those that are defined, and those on which an index is out of bounds.
type Sets = [Vec<Arc<Inputs>>; 2];
type Drawn = LazyLock<Sets, Box<dyn FnOnce() -> Sets + Send>>;

/// How a module is judged.
#[derive(Clone, Copy)]
pub struct Effort<'a> {
    pub pace: Pace,
    /// Inputs to try besides the seed's own and those that were drawn for it.
    pub extra: Option<&'a Arc<Inputs>>,
    /// See [`Job`].
    pub source: Option<&'a Source>,
    pub gate: Option<Gate<'a>>,
    pub is_hasty: bool,
}

impl Effort<'_> {
    pub const THOROUGH: Effort<'static> =
        Effort { pace: Pace::Thorough, extra: None, source: None, gate: None, is_hasty: false };
}

/// A seed's inputs, and its outputs if the interpreter has a verdict. A clone shares both.
#[derive(Clone)]
pub struct Reference {
    inputs: Arc<Inputs>,
    /// How the seed fared in the interpreter.
    outcome: Option<Outcome>,
    expected: Option<Arc<Outputs>>,
    /// Other inputs for the seed. The search waits until a compiler has an output to run.
    drawn: Arc<Drawn>,
    /// The indices of those that are not used.
    retired: Vec<usize>,
    /// What the compiler is set to.
    pub options: Arc<Options>,
}

impl Reference {
    /// Runs an unchanged seed on complete inputs. No compiler has seen it yet.
    pub fn of(seed: &Shader, inputs: Inputs) -> Reference {
        let (inputs, words) = (Arc::new(inputs), seed.module().to_words());
        let own = inputs.clone();
        let draw = move || {
            let drawn = Module::from_words(&words).map(|module| own.draw(&module, DRAW));
            let interp::Drawn { defined, strays } = drawn.unwrap_or_default();
            [defined, strays].map(|sets| sets.into_iter().map(Arc::new).collect())
        };
        let drawn = Arc::new(Drawn::new(Box::new(draw)));
        let (outcome, expected, retired, options) = Default::default();
        let reference = Reference { inputs, outcome, expected, drawn, retired, options };
        let (outcome, outputs) = reference.interpret(seed);
        Reference { outcome, expected: outputs.map(Arc::new), ..reference }
    }

    /// Runs the checks on the seed itself.
    pub fn check_seed(
        &self,
        seed: &Shader,
        compiler: Option<&dyn Compiler>,
        effort: Effort<'_>,
    ) -> Verdict {
        self.compile(seed, self.outcome.clone(), self.expected.as_deref(), compiler, effort)
    }

    /// What the seed and its variants run on.
    pub fn inputs(&self) -> &Inputs {
        &self.inputs
    }

    /// Stops using the drawn inputs that a finding took. It says whether there were such.
    pub fn retire_inputs_of(&mut self, finding: &Finding) -> bool {
        let Some(text) = &finding.other_inputs else { return false };
        let index = self.drawn[0].iter().position(|inputs| inputs.to_json() == *text);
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
            Some(_) if effort.pace != Pace::Bare => self.interpret(variant),
            _ => (None, None),
        };
        self.compile(variant, outcome, outputs.as_ref(), compiler, effort)
    }

    fn compile(
        &self,
        shader: &Shader,
        reference: Option<Outcome>,
        expected: Option<&Outputs>,
        compiler: Option<&dyn Compiler>,
        Effort { pace, extra, source, gate, is_hasty }: Effort<'_>,
    ) -> Verdict {
        let module = shader.module();
        let others = || {
            let drawn =
                self.drawn[0].iter().enumerate().filter(|(index, _)| !self.retired.contains(index));
            let mut sets: Vec<_> = drawn.map(|(_, inputs)| inputs.clone()).collect();
            // The size changes with nearly every step, and is the same in every process.
            if pace.is_quick() && !sets.is_empty() {
                sets = vec![sets.swap_remove(module.size() % sets.len())];
            }
            if compiler.is_some_and(|it| it.keeps_negative_remainders(module)) {
                sets.extend(self.inputs.with_negative_remainders(module).map(Arc::new));
            }
            extra.cloned().into_iter().chain(sets).collect()
        };
        let strays = || {
            let in_probes = self.inputs.straying_in_probes(module).map(Arc::new);
            extra.cloned().into_iter().chain(in_probes).chain(self.drawn[1].clone()).collect()
        };
        let (others, strays, options) = (&others, &strays, &*self.options);
        let job = Job {
            others,
            strays,
            options,
            source,
            pace,
            gate,
            is_hasty,
            ..Job::new(module, &self.inputs, expected)
        };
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
        let own = run.as_ref().map(|outputs| outputs.without_probes(expected));
        results.add(expected, own.as_ref().map_err(|&stop| stop), None);
        let outcome = results.outcome(|how| {
            let signature = Signature::wrong_result(OURS, "equivalence");
            Finding::new(Blame::Ours, signature, format_args!("the variant {how}"))
        });
        // A seed that stores nothing has nothing to lose, and its probes can be judged all the same.
        let is_only_probed = || {
            expected.tally().total() == 0 && run.as_ref().is_ok_and(|it| it.tally().compared > 0)
        };
        match outcome {
            Some(Outcome::NoVerdict(_)) if is_only_probed() => (Some(Outcome::Pass), run.ok()),
            outcome => (outcome, run.ok()),
        }
    }
}
