//! From a Case that fails to a small report: shrinking, reduction and de-duplication.

mod artifacts;
mod batch;
mod bug;
mod cause;
mod child;
mod export;
mod report;
mod shrink;
mod symptom;
#[cfg(test)]
mod tests;
mod user_test;

pub use artifacts::{case_file, find as find_artifacts, require_linked};
pub use batch::{Batch, add_entry};
pub use bug::Bug;
pub use child::{Fate, Triager};
pub use export::export;
pub use report::{Report, Reports};
pub use shrink::ShrinkJob;
pub use symptom::Symptom;
pub use user_test::UserTest;

use crate::{
    case::{Case, SeedError, Step},
    check::{Changes, CheckId, CheckKind, Finding, Reference},
    compilers::PROCESS,
    execute::Validation,
    interp::Inputs,
    known::Traits,
    reduce::{Budget, Reduction, Shrinker, Standard, Variant, reduce, replay},
    session::{Hit, Route, Session, Setup},
    transform::{Rules, Shader},
};
use bug::{Bytes, Reduced};
use cause::Cause;
use std::time::Instant;

/// Makes what a walk has met as small as the budget allows. `length` is the number of
/// transformations in the Case that was walked.
fn triage(
    session: &Session,
    hit: &Hit,
    length: usize,
    budget: &Budget<'_>,
) -> Result<Bug, SeedError> {
    let start = Instant::now();
    let (seed, own_inputs) = hit.case.seed.load()?;
    let inputs = hit.finding.inputs(&own_inputs);
    let sequence: Vec<_> = hit.case.transformations().cloned().collect();
    let (_, variant) = replay(&seed, &sequence, Rules::Strict);
    let mut symptom = Symptom::new(session, (&hit.finding, &hit.path), (&seed, &variant), &inputs);
    // Two kinds of finding are kept as they were found. A user's WGSL or GLSL file cannot be reduced
    // through its module. And a plain replay does not show every fault of ours: it runs no proposer,
    // and is not compared with a second replay.
    if hit.finding.source.is_some()
        || hit.finding.is_ours() && symptom.in_variant(&variant, &inputs).is_none()
    {
        let exhibit = symptom.exhibit(&seed, &inputs, &hit.finding);
        return Ok(Bug { exhibit, ..Bug::as_found(hit.finding.clone(), hit.case.to_bytes()) });
    } else if let Ok(variant) = &variant {
        symptom.shrink_options(variant, &inputs, budget);
    }

    let mut test = |variant: &Variant| symptom.in_variant(variant, &inputs).is_some();
    let shrinker = Shrinker::new(&seed, Rules::Strict, budget, &mut test);
    let shrunk = shrinker.seeing_facts(hit.finding.is_ours()).shrink(&sequence);
    let (_, variant) = replay(&seed, &shrunk, Rules::Strict);
    let guilty = shrunk.last().map(|message| Cause::guilty(message.name()));
    let step = guilty.is_some().then(|| Step { pass: "shrunk".into(), transformations: shrunk });
    let finding = symptom.in_variant(&variant, &inputs).unwrap_or_else(|| hit.finding.clone());
    let (steps, other_inputs) = (Vec::from_iter(step), hit.finding.other_inputs.clone());
    let case = Case {
        steps,
        other_inputs,
        options: symptom.options().clone(),
        ..Case::of(hit.case.seed.clone())
    };
    let mut bug = Bug::as_found(Finding { other_inputs: None, ..finding }, case.to_bytes());
    bug.transformations.0 = length;
    bug.variant = variant.as_ref().ok().map(|variant| Bytes(variant.module().to_bytes()));
    bug.cause = guilty.unwrap_or_default();
    if let Some(variant) = variant.as_ref().ok().filter(|_| !bug.finding.is_ours()) {
        add_reduced(&mut bug, session, &mut symptom, (variant, &inputs), budget);
    }
    let (tests, is_cut_short) = (budget.spent(), budget.is_over());
    Ok(Bug { tests, is_cut_short, time: start.elapsed(), ..bug })
}

/// Reduces the variant of a compiler's bug.
fn add_reduced(
    bug: &mut Bug,
    session: &Session,
    symptom: &mut Symptom<'_>,
    (variant, inputs): (&Shader, &Inputs),
    budget: &Budget<'_>,
) {
    let start = symptom.without_known_constructs(variant, inputs);
    let test = |shader: &Shader, inputs: &Inputs| symptom.in_module(shader, inputs).is_some();
    let Reduction { shader, inputs, validation } = reduce(&start, inputs, budget, &test);
    symptom.shrink_options(&shader, &inputs, budget);
    let finding = symptom.in_module(&shader, &inputs).unwrap_or(bug.finding.clone());
    bug.finding = Finding { other_inputs: None, ..finding };
    bug.cause = Cause::of(shader.module(), &Traits::of(variant.module(), variant.analyses()));
    if bug.finding.known_as.is_none() {
        bug.ruled_out = session.known().resembling(shader.module(), &bug.finding.signature);
    }
    let setup = Setup { options: symptom.options(), ..Setup::default() };
    let verdict = budget.spend().then(|| {
        session.start_with(&shader, Reference::of(&shader, inputs.clone()), setup).verdict
    });
    let failures = verdict.iter().flat_map(|verdict| verdict.findings());
    let alike = failures.filter(|other| {
        (&other.known_as, &other.options) == (&bug.finding.known_as, &bug.finding.options)
    });
    let signatures = alike.map(|other| other.signature.clone()).collect();
    if let Validation::Rejected(message) = &validation {
        bug.finding = Finding::ours("spirv-val", "rejects a module that verify accepts", message);
    } else if !budget.is_stopped() {
        bug.exhibit = symptom.exhibit(&shader, &inputs, &bug.finding);
    }
    // A compiler in a child process is run under a debugger only for the exhibit, so the stack of its
    // crash comes from there.
    let process = CheckId::new(bug.finding.signature.oracle(), PROCESS, CheckKind::Compile);
    if let Some(exhibit) = bug.exhibit.as_ref().filter(|_| bug.finding.signature.is_of(&process)) {
        bug.finding.stack.clone_from(&exhibit.finding.stack);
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

/// Walks a Case, and triages what that meets. It fails if the seed is unusable or invalid.
pub fn examine(session: &mut Session, case: &Case, budget: &Budget<'_>) -> Result<Fate, SeedError> {
    let walk = session.walk(case, Route::default())?;
    let known = walk.known.into_iter().filter_map(|(_, finding)| finding.known_as);
    let known: std::collections::BTreeSet<_> = known.collect();
    Ok(match walk.hit {
        Some(hit) => {
            Fate::Bug(Box::new(triage(session, &hit, case.transformations().count(), budget)?))
        }
        None if walk.changes != Changes::default() => Fate::Compared(walk.changes),
        None if known.is_empty() => Fate::Gone,
        None => Fate::Known(known),
    })
}
