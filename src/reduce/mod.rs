//! From a Case that fails to a small report: shrinking, reduction and de-duplication.

mod budget;
mod bug;
mod cause;
mod inputs;
mod meaning;
mod module;
mod report;
mod reproduce;
mod sequence;
mod symptom;
#[cfg(test)]
mod tests;
mod validator;

pub use budget::Budget;
pub use bug::Bug;
pub use meaning::Standard;
pub use report::{Report, Reports};
pub use reproduce::rerun;
pub use sequence::{Shrinker, Variant, replay};
pub use symptom::Symptom;

use crate::{
    harness::{Case, Step, Tolerance},
    interp::Inputs,
    oracle::{Compiler, Finding, Judge, KnownList, Traits},
    transform::{Rules, Shader},
};
use bug::{Bytes, Reduced};
use cause::{Cause, adds_rare_trait};
use module::Reducer;
use std::time::Instant;
use validator::Validation;

/// Replays a Case under strict rules up to its first finding that is not tolerated, and makes that
/// as small as the budget allows. None if there is no such finding.
pub fn triage(
    case: &Case,
    compiler: Option<&dyn Compiler>,
    known: &KnownList,
    tolerance: Tolerance,
    budget: &Budget<'_>,
) -> Option<Bug> {
    let start = Instant::now();
    let (seed, inputs) = case.seed.load().ok()?;
    let run = rerun(case, (&seed, &inputs), compiler, known, tolerance);
    let finding = run.fatal?;
    let (_, variant) = replay(&seed, &run.sequence, Rules::Strict);
    let mut symptom = Symptom::new(finding.clone(), (&seed, &variant), &inputs, compiler, known);
    variant.iter().for_each(|variant| symptom.focus(&run.checks, variant, &inputs, budget));

    let mut test = |variant: &Variant| symptom.in_variant(variant, &inputs).is_some();
    let shrinker = Shrinker::new(&seed, Rules::Strict, budget, &mut test);
    let shrunk = shrinker.seeing_facts(finding.is_ours()).shrink(&run.sequence);
    let (_, variant) = replay(&seed, &shrunk, Rules::Strict);
    let guilty = shrunk.last().map(|message| Cause::guilty(message.name()));
    let step = guilty.is_some().then(|| Step { pass: "shrunk".into(), transformations: shrunk });
    let finding = symptom.in_variant(&variant, &inputs).unwrap_or(finding);
    let mut bug = Bug::as_found(
        finding,
        Case { steps: Vec::from_iter(step), ..Case::of(case.seed.clone()) }.to_bytes(),
    );
    bug.transformations.0 = case.transformations().count();
    bug.variant = variant.as_ref().ok().map(|variant| Bytes(variant.module().to_bytes()));
    bug.cause = guilty.unwrap_or_default();

    if let Some(variant) = variant.as_ref().ok().filter(|_| !bug.finding.is_ours()) {
        let test = |shader: &Shader, inputs: &Inputs| symptom.in_module(shader, inputs).is_some();
        let Reduction { shader, inputs, validation } = reduce(variant, &inputs, budget, &test);
        bug.finding = symptom.in_module(&shader, &inputs).unwrap_or(bug.finding);
        bug.cause = Cause::of(shader.module(), &traits(variant));
        let (_, verdict) =
            Judge::start(&shader, inputs.clone(), compiler.filter(|_| budget.spend()), known);
        let alike = verdict.findings().filter(|other| other.known_as == bug.finding.known_as);
        let signatures = alike.map(|other| other.signature.clone()).collect();
        if let Validation::Rejected(message) = &validation {
            bug.finding =
                Finding::ours("spirv-val", "rejects a module that verify accepts", message);
        }
        bug.reduced = Some(Reduced {
            module: Bytes(shader.module().to_bytes()),
            inputs: inputs.to_json(),
            lines: shader.module().insts().count(),
            meaning: Standard::of(&shader, &inputs).meaning,
            validation,
            signatures,
        });
    }
    Some(Bug {
        tests: budget.spent(),
        is_cut_short: budget.is_over(),
        time: start.elapsed(),
        ..bug
    })
}

fn traits(shader: &Shader) -> Traits {
    Traits::of(shader.module(), shader.analyses())
}

/// A small module that a test accepts.
pub struct Reduction {
    /// The module.
    pub shader: Shader,
    /// What it runs on.
    pub inputs: Inputs,
    validation: Validation,
}

/// Reduces a module and then its inputs. Each call of the test is paid from the budget.
pub fn reduce(
    variant: &Shader,
    inputs: &Inputs,
    budget: &Budget<'_>,
    test: &dyn Fn(&Shader, &Inputs) -> bool,
) -> Reduction {
    // Facts speak of the ids and the meaning that reduction gives up.
    let (start, before) = (variant.clone().with_facts(Default::default()), traits(variant));
    let search = |is_wanted: &dyn Fn(&Shader) -> bool| {
        let mut test = |shader: &Shader| {
            !adds_rare_trait(&traits(shader), &before)
                && budget.spend()
                && test(shader, inputs)
                && is_wanted(shader)
        };
        let reduced = Reducer::new(start.clone(), budget, &mut test).module();
        (Validation::of(reduced.module()), reduced)
    };
    let (mut validation, mut shader) = search(&|_| true);
    let is_rejected = |shader: &Shader| Validation::of(shader.module()).is_rejection();
    // `verify` is not all of spirv-val, so on the rare disagreement spirv-val checks every step.
    if validation.is_rejection() && !is_rejected(variant) {
        (validation, shader) = search(&|shader| !is_rejected(shader));
    }
    let inputs =
        inputs::trim(&shader, inputs, &mut |inputs| budget.spend() && test(&shader, inputs));
    Reduction { shader, inputs, validation }
}
