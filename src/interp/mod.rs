//! The reference interpreter: what a module computes, according to the specification.
//!
//! Every scalar carries a taint that says whether a conforming implementation could hold other
//! bits there. Taint never changes the bits, so two modules that do the same arithmetic give the
//! same words, and [`compare`] needs taint only to judge a difference. Where the interpreter cannot
//! tell, it gives no verdict. `docs/interpreter.md` lists what is and is not modelled.

mod cell;
mod compare;
mod complete;
mod dispatch;
mod entries;
mod fact_checks;
mod globals;
mod image;
mod inputs;
mod interface;
mod json;
mod learn;
mod limits;
mod machine;
mod memory;
mod ops;
mod outputs;
mod program;
mod races;
mod real;
mod sampling;
mod shape;
mod terms;
#[cfg(test)]
pub mod tests;
mod verdict;

pub use compare::{Comparison, compare};
pub use inputs::Inputs;
pub use learn::{first_values, learn};
pub use outputs::Outputs;
pub use verdict::{NoVerdict, Stop};
#[cfg(feature = "vulkan")]
pub use {
    cell::Class,
    image::Image,
    interface::{Binding, Interface, Place, Port},
    outputs::{Region, Stage},
};

use crate::{analysis::Analyses, facts::Facts, ir::Module};
use fact_checks::FactChecks;
use limits::Fuel;
use program::Program;

/// Runs every compute, vertex and fragment entry point, each from fresh memory.
pub fn run(module: &Module, inputs: &Inputs) -> Result<Outputs, NoVerdict> {
    run_within(module, inputs, usize::MAX)
}

/// [`run`], out of fuel after about so many instructions.
pub fn run_within(module: &Module, inputs: &Inputs, steps: usize) -> Result<Outputs, NoVerdict> {
    dispatch::run(
        &Program::new(module, inputs)?,
        inputs,
        &mut FactChecks::default(),
        Fuel::for_steps(steps),
    )
}

/// [`run`], while checking known uniforms, dead blocks, synonyms and equations.
pub fn run_with_facts(
    module: &Module,
    analyses: &Analyses,
    inputs: &Inputs,
    facts: &Facts,
) -> Result<Outputs, Stop> {
    let program = Program::new(module, inputs)?;
    let mut checks = FactChecks::new(&program, analyses, inputs, facts)?;
    let outputs = dispatch::run(&program, inputs, &mut checks, Fuel::FULL);
    match checks.broken {
        Some(fact) => Err(fact.into()),
        None => Ok(outputs?),
    }
}
