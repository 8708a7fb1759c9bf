//! Finds again what the harness found, with any compiler.

use crate::{
    format::proto::Message,
    harness::{Case, Tolerance},
    interp::Inputs,
    oracle::{Compiler, Finding, Judge, KnownList, Verdict, catch_panic},
    transform::{Replay, Rules, Shader},
};
use std::collections::BTreeSet;

/// What the checks of a Case came to.
#[derive(Default)]
pub struct Rerun {
    /// The first finding that is not tolerated.
    pub fatal: Option<Finding>,
    /// The names of the known entries that were met.
    pub known: BTreeSet<String>,
    /// The transformations up to the guilty one.
    pub(super) sequence: Vec<Message>,
    /// The checks that ran last, in order.
    pub(super) checks: Vec<String>,
}

/// Checks the seed and then each step, as the harness does.
pub fn rerun(
    case: &Case,
    (seed, inputs): (&Shader, &Inputs),
    compiler: Option<&dyn Compiler>,
    known: &KnownList,
    tolerance: Tolerance,
) -> Rerun {
    let mut run = Rerun::default();
    let mut accept = |verdict: Verdict| {
        run.known.extend(verdict.findings().filter_map(|finding| finding.known_as.clone()));
        run.checks = verdict.outcomes.iter().map(|(check, _)| check.clone()).collect();
        verdict.fatal(tolerance == Tolerance::Known).cloned().map_or(Ok(()), Err)
    };
    let outcome = catch_panic(|| {
        let (mut judge, verdict) = Judge::start(seed, inputs.clone(), compiler, known);
        accept(verdict)?;
        let mut replay = Replay::new(seed.clone(), case.transformations(), Rules::Strict);
        for step in &case.steps {
            for message in &step.transformations {
                run.sequence.push(message.clone());
                if replay.feed(message.clone()) {
                    replay.shader.verify().map_err(|invalid| Finding::invalid_variant(&invalid))?;
                }
            }
            accept(judge.judge(&replay.shader, compiler, known))?;
        }
        Ok(())
    });
    run.fatal = outcome.unwrap_or_else(|panic| Err(Finding::our_panic("engine", &panic))).err();
    run
}
