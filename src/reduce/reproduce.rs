//! Finds again what the harness found, with any compiler.

use crate::{
    format::proto::Message,
    harness::{Case, Tolerance},
    interp::Inputs,
    oracle::{Compiler, Finding, Judge, KnownList, Verdict, catch_panic},
    transform::{Replay, Rules, Shader},
};

/// A finding, and the transformations up to the guilty one.
pub struct Failure {
    pub finding: Finding,
    pub sequence: Vec<Message>,
}

/// Checks the seed and then each step, as the harness does.
pub fn first_finding(
    case: &Case,
    seed: &Shader,
    inputs: &Inputs,
    compiler: Option<&dyn Compiler>,
    known: &KnownList,
    tolerance: Tolerance,
) -> Option<Failure> {
    let accept = |verdict: Verdict| {
        verdict.fatal(tolerance == Tolerance::Known).cloned().map_or(Ok(()), Err)
    };
    let mut sequence = Vec::new();
    let outcome = catch_panic(|| {
        let (mut judge, verdict) = Judge::start(seed, inputs.clone(), compiler, known);
        accept(verdict)?;
        let mut replay = Replay::new(seed.clone(), case.transformations(), Rules::Strict);
        for step in &case.steps {
            for message in &step.transformations {
                sequence.push(message.clone());
                if replay.feed(message.clone()) {
                    replay.shader.verify().map_err(|invalid| Finding::invalid_variant(&invalid))?;
                }
            }
            accept(judge.judge(&replay.shader, compiler, known))?;
        }
        Ok(())
    });
    let finding =
        outcome.unwrap_or_else(|panic| Err(Finding::our_panic("engine", &panic))).err()?;
    Some(Failure { finding, sequence })
}
