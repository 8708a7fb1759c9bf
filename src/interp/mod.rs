//! The reference interpreter: what a module computes, according to the specification.
//!
//! Every scalar carries a taint that says whether a conforming implementation could hold other
//! bits there, and a float the range that those lie in. Neither ever changes the bits, so two
//! modules that do the same arithmetic give the same words, and [`compare`] needs them only to judge
//! a difference. Where the interpreter cannot tell, it gives no verdict. `docs/interpreter.md` lists
//! what is and is not modelled.
//!
//! Two words differ from the glossary here: a *step* is one decoded instruction, and a *helper* is a
//! fragment's helper invocation.

mod cell;
mod compare;
mod dispatch;
mod entries;
mod fact_checks;
mod float;
mod fold;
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
mod region;
mod roster;
mod seating;
mod shape;
mod tally;
mod team;
#[cfg(test)]
pub mod tests;
mod trace;
mod verdict;

pub use compare::{Comparison, compare};
pub use dispatch::Setting;
pub use entries::{EntryName, find_entry_point, pair_entry_points};
pub use fold::Folder;
pub use inputs::{
    Draw, Drawn, INDEX_WORD, Inputs, PROBE_BINDINGS, PROBE_LOCATIONS, PROBE_SET, PROBE_WORDS,
    SIGN_WORD, allowance_beside,
};
pub use interface::{Binding, Interface, Place, Port, Qualifiers};
pub use learn::{first_values, learn};
pub use limits::Allowance;
pub use outputs::Outputs;
pub use program::Program;
pub use roster::Roster;
#[cfg(feature = "vulkan")]
pub use seating::is_computed;
pub use tally::Tally;
pub use verdict::{NoVerdict, Stop};
pub use {cell::Class, image::Image, outputs::Stage, region::Region};

use crate::{analysis::Analyses, facts::Facts, ir::Module};
use fact_checks::FactChecks;
use machine::Watcher;

/// Who makes the choices that Vulkan leaves to a device and that no compiler can know of, such as
/// how inputs are interpolated, how a level of detail is approximated, and what a subgroup is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leeway {
    /// The interpreter does, alike for both of the modules that it compares.
    Shared,
    /// The results must hold on any device.
    Any,
}

/// Runs every compute, vertex and fragment entry point, each from fresh memory.
pub fn run(module: &Module, inputs: &Inputs) -> Result<Outputs, NoVerdict> {
    run_within(module, inputs, usize::MAX)
}

/// [`run`], out of fuel after about so many instructions.
pub fn run_within(module: &Module, inputs: &Inputs, steps: usize) -> Result<Outputs, NoVerdict> {
    Program::new(module, inputs)?.run(Setting::on(inputs).within(steps))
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
    let outputs = program.run_watched(Setting::on(inputs), &mut Watcher::Facts(&mut checks));
    match checks.broken {
        Some(fact) => Err(fact.into()),
        None => Ok(outputs?),
    }
}
