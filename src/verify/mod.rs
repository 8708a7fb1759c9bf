//! The validity check that runs on every input and after every transformation.
//!
//! It agrees with spirv-val's Vulkan environments on what our edits can break and on what the
//! transformations and the interpreter rely on. It accepts whatever spirv-val accepts, our own
//! limits aside, so opcodes, operands and types that it does not know get the benefit of the doubt.
//! `docs/verify.md` lists the rules, and what is left to spirv-val.
//!
//! There are three stages, and each relies on those before it: the declarations; each function on
//! its own, which gives a [`Footprint`](stages::Footprint); and the entry points against those.

mod access;
mod arithmetic;
mod atomics;
mod branches;
mod composites;
mod constants;
mod context;
mod decorations;
mod entry_points;
mod functions;
mod glsl;
mod ids;
mod images;
mod invalid;
mod layout;
mod limits;
mod operation;
mod pointers;
mod shape;
mod stages;
mod structure;
#[cfg(test)]
pub mod tests;
mod types;
mod variables;

pub use invalid::{Invalid, Rule};
pub use limits::NESTING_DEPTH;

use crate::{
    analysis::Analyses,
    ir::{Function, Id, IdMap, Module, Section},
};
use context::Context;
use invalid::Verdict;
use operation::Operation;
use spirv::Op;
use stages::Footprint;

/// Relaxations, with the meanings of spirv-val's flags of the same names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Variables may hold pointers, and functions may take and return any pointer.
    pub relax_logical_pointer: bool,
    /// A struct may be stored through a pointer to another struct of the same layout.
    pub relax_struct_store: bool,
    /// Accepts what DXC emits before its legalisation. Implies `relax_logical_pointer`.
    pub before_hlsl_legalization: bool,
}

/// Checks a module, and names the first rule that it breaks.
pub fn verify(module: &Module, analyses: &Analyses, options: Options) -> Result<(), Invalid> {
    limits::check(module, analyses)?;
    let mut cx = Context::new(module, options);
    check_declarations(&mut cx)?;
    let mut footprints = IdMap::default();
    for function in module.functions() {
        footprints.insert(function.id(), check_function(&cx, analyses, function)?);
    }
    entry_points::check(&cx, analyses, &footprints)
}

/// [`verify`], after checking what only an edit can break: the indexes, the cached analyses, and
/// whether the module would read back as it is.
pub fn verify_edited(
    module: &Module,
    analyses: &Analyses,
    options: Options,
) -> Result<(), Invalid> {
    module.check_index().map_err(|cause| Rule::StaleIndex.broken(cause))?;
    analyses.check_current(module).map_err(|cause| Rule::StaleAnalysis.broken(cause))?;
    for inst in module.insts() {
        module.check_grammar(&inst).map_err(|cause| Rule::Grammar.broken_by(inst, cause))?;
        let fits = inst.word_count() <= usize::from(u16::MAX);
        Rule::WordCount.on(inst).require(fits, "an instruction has over 65,535 words")?;
    }
    if module.bound() > Id::MAX_BOUND {
        return Err(Rule::IdBound.broken(format_args!("the id bound is over {}", Id::MAX_BOUND)));
    }
    verify(module, analyses, options)
}

fn check_declarations(cx: &mut Context<'_>) -> Verdict {
    layout::check_preamble(cx)?;
    decorations::check(cx)?;
    for inst in cx.module.section(Section::ExecutionModes).chain(cx.module.section(Section::Debug))
    {
        ids::check_defined(inst)?;
    }
    for inst in cx.module.globals() {
        layout::check_global(inst)?;
        let operation = ids::resolve(cx, inst)?;
        check_operation(&operation)?;
        drop(operation);
        if let Some(ty) = inst.as_type() {
            cx.declare(ty);
        }
    }
    Ok(())
}

fn check_function<'m>(
    cx: &Context<'m>,
    analyses: &Analyses,
    function: Function<'m>,
) -> Result<Footprint<'m>, Invalid> {
    layout::check_function(function)?;
    functions::check_signature(function)?;
    let flow = analyses.flow(function);
    let mut footprint = Footprint::default();
    for inst in function.all_insts().filter(|inst| inst.op() != Op::Label) {
        let operation = ids::resolve(cx, inst)?;
        check_operation(&operation)?;
        ids::check_dominance(&operation, &flow)?;
        footprint.add(&operation);
    }
    branches::check_flow(&flow)?;
    structure::check(&flow)?;
    Ok(footprint)
}

/// The rules that one instruction can break alone. Each family passes over others' opcodes.
fn check_operation(o: &Operation<'_, '_>) -> Verdict {
    layout::check_enabled(o)?;
    if o.inst.section().is_some() {
        types::check(o)?;
        constants::check(o)?;
    }
    pointers::check(o)?;
    types::check_storage_only(o)?;
    variables::check(o)?;
    access::check(o)?;
    branches::check(o)?;
    functions::check(o)?;
    if o.has_foreign_type() {
        return Ok(());
    }
    arithmetic::check(o)?;
    composites::check(o)?;
    glsl::check(o)?;
    atomics::check(o)?;
    images::check(o)
}
