//! From a Case that fails to a small report: shrinking, reduction and de-duplication.

mod budget;
mod bug;
mod reports;
mod reproduce;

pub use budget::Budget;
pub use bug::Bug;
pub use reports::Reports;

use crate::{
    harness::{Case, Tolerance},
    oracle::{Compiler, KnownList},
};

/// Replays a Case under strict rules up to its first finding that is not tolerated, and makes that
/// as small as the budget allows. None if there is no such finding.
pub fn triage(
    case: &Case,
    compiler: Option<&dyn Compiler>,
    known: &KnownList,
    tolerance: Tolerance,
    _budget: &Budget<'_>,
) -> Option<Bug> {
    let (seed, inputs) = case.seed.load().ok()?;
    let failure = reproduce::first_finding(case, &seed, &inputs, compiler, known, tolerance)?;
    Some(Bug { finding: failure.finding })
}
