//! From a Case that fails to a small report: shrinking, reduction and de-duplication.

mod budget;
mod bug;
mod cause;
mod inputs;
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
pub use report::{Report, Reports};
pub use sequence::{Shrinker, Variant, replay};
pub use symptom::Symptom;

use crate::{
    harness::{Case, Step, Tolerance},
    interp::{self, Inputs},
    oracle::{Compiler, Finding, Judge, KnownList, Traits},
    transform::{Rules, Shader},
};
use bug::{Bytes, Reduced};
use cause::{Cause, adds_rare_trait};
use module::Reducer;
use reproduce::{Failure, first_finding};
use std::time::Instant;
use symptom::Meaning;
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
    let Failure { finding, sequence } =
        first_finding(case, &seed, &inputs, compiler, known, tolerance)?;
    let (_, variant) = replay(&seed, &sequence, Rules::Strict);
    let symptom = Symptom::new(finding.clone(), (&seed, &variant), &inputs, compiler, known);

    let mut test = |variant: &Variant| symptom.in_variant(variant, &inputs).is_some();
    let shrunk = Shrinker::new(&seed, Rules::Strict, budget, &mut test)
        .seeing_facts(finding.is_ours())
        .shrink(&sequence);
    let (_, variant) = replay(&seed, &shrunk, Rules::Strict);
    let step = Step { pass: "shrunk".into(), transformations: shrunk };
    let steps = Vec::from_iter((!step.transformations.is_empty()).then_some(step));
    let mut bug = Bug::as_found(finding, &Case { steps, ..Case::of(case.seed.clone()) });
    bug.transformations.0 = case.transformations().count();
    bug.variant = variant.as_ref().ok().map(|variant| Bytes(variant.module().to_bytes()));

    match variant.as_ref().ok().zip(compiler).filter(|_| !bug.finding.is_ours()) {
        Some((variant, compiler)) => {
            let (reduced, inputs, validation) = reduce(variant, &inputs, &symptom, budget);
            bug.finding = symptom.in_module(&reduced, &inputs).unwrap_or(bug.finding);
            bug.cause = Cause::of(&traits(&reduced), &traits(variant));
            let (_, verdict) = Judge::start(&reduced, inputs.clone(), Some(compiler), known);
            let alike = verdict.findings().filter(|other| other.known_as == bug.finding.known_as);
            bug.reduced = Some(Reduced {
                module: Bytes(reduced.module().to_bytes()),
                inputs: inputs.to_json(),
                lines: reduced.module().insts().count(),
                meaning: Meaning::of(&interp::run(reduced.module(), &inputs)),
                signatures: alike.map(|other| other.signature.clone()).collect(),
                validation: validation.clone(),
            });
            if let Validation::Rejected(message) = validation {
                bug.finding =
                    Finding::ours("spirv-val", "rejects a module that verify accepts", message);
            }
        }
        None => bug.finding = symptom.in_variant(&variant, &inputs).unwrap_or(bug.finding),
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

/// Reduces a module and then its inputs, and says what spirv-val makes of the result.
fn reduce(
    variant: &Shader,
    inputs: &Inputs,
    symptom: &Symptom<'_>,
    budget: &Budget<'_>,
) -> (Shader, Inputs, Validation) {
    // Facts speak of the ids and the meaning that reduction gives up.
    let (start, before) = (variant.clone().with_facts(Default::default()), traits(variant));
    let search = |is_wanted: &dyn Fn(&Shader) -> bool| {
        let mut test = |shader: &Shader| {
            !adds_rare_trait(&traits(shader), &before)
                && budget.spend()
                && symptom.in_module(shader, inputs).is_some()
                && is_wanted(shader)
        };
        let reduced = Reducer::new(start.clone(), budget, &mut test).module();
        (Validation::of(reduced.module()), reduced)
    };
    let (mut validation, mut reduced) = search(&|_| true);
    if validation.is_rejection() {
        // `verify` is not all of spirv-val. This is slow, and keeps spirv-val's verdict as it was.
        let is_rejected = |shader: &Shader| Validation::of(shader.module()).is_rejection();
        let was_rejected = is_rejected(variant);
        (validation, reduced) = search(&|shader| is_rejected(shader) == was_rejected);
    }
    let mut test =
        |inputs: &Inputs| budget.spend() && symptom.in_module(&reduced, inputs).is_some();
    let inputs = inputs::trim(&reduced, inputs, &mut test);
    (reduced, inputs, validation)
}
