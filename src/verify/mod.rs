//! The validity check that runs on every input and after every transformation.
//!
//! It agrees with spirv-val's Vulkan environments on what our edits can break and on what the
//! transformations and the interpreter rely on. With few exceptions it accepts whatever spirv-val
//! accepts, so opcodes, operands and types that it does not know get the benefit of the doubt.
//! `docs/verify.md` lists the rules, those exceptions, and what is left to spirv-val.
//!
//! There are three stages, and each relies on those before it: the declarations; each function on
//! its own, which gives a [`Footprint`](stages::Footprint); and the entry points against those.
//! After an edit, a [`Verifier`] runs the same rules on only what the edit can have broken.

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
mod incremental;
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

pub use incremental::Verifier;
pub use invalid::{Invalid, Rule};
pub use limits::NESTING_DEPTH;

use crate::{
    analysis::{Analyses, Flow},
    ir::{Function, Id, Inst, InstRef, Module, Revision, Section},
};
use context::{Context, Declared};
use invalid::Validity;
use operation::Operation;
use spirv::Op;
use stages::Footprints;

/// Relaxations. The first three mean what spirv-val's flags of the same names do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Variables may hold pointers, and functions may take and return any pointer.
    pub relax_logical_pointer: bool,
    /// A struct may be stored through a pointer to another struct of the same layout.
    pub relax_struct_store: bool,
    /// Accepts what DXC emits before its legalisation. Implies `relax_logical_pointer`.
    pub before_hlsl_legalization: bool,
    /// A variable may have offsets and strides where its storage class has no use for them.
    pub allow_needless_layout: bool,
}

impl Options {
    fn with_implied(self) -> Options {
        let relax_logical_pointer = self.relax_logical_pointer || self.before_hlsl_legalization;
        Options { relax_logical_pointer, ..self }
    }
}

/// What a check that passed has learnt about the module.
#[derive(Clone)]
struct Summary {
    declared: Declared,
    footprints: Footprints,
    call_revision: Revision,
}

/// Checks a module, and names the first rule that it breaks.
pub fn verify(module: &Module, analyses: &Analyses, options: Options) -> Result<(), Invalid> {
    check_all(module, analyses, options).map(drop)
}

/// [`verify`], after checking what only an edit can break: the indexes, the cached analyses, and
/// whether the module would read back as it is.
pub fn verify_edited(
    module: &Module,
    analyses: &Analyses,
    options: Options,
) -> Result<(), Invalid> {
    check_edited(module, analyses)?;
    verify(module, analyses, options)
}

/// The rules for a function itself, in a module whose declarations are known to be valid.
pub fn verify_new_function(
    function: Function<'_>,
    analyses: &Analyses,
    options: Options,
) -> Result<(), Invalid> {
    let module = function.module();
    function.all_insts().try_for_each(limits::check_inst)?;
    limits::check_nesting(function, analyses)?;
    let mut cx = Context::new(module, options);
    module.globals().filter_map(Inst::as_type).for_each(|ty| cx.declare(ty));
    check_function(&cx, function, analyses, &mut Footprints::default())
}

fn check_edited(module: &Module, analyses: &Analyses) -> Validity {
    module.check_index().map_err(|cause| Rule::StaleIndex.broken(cause))?;
    analyses.check_current(module).map_err(|cause| Rule::StaleAnalysis.broken(cause))?;
    module.insts().try_for_each(check_rereadable)?;
    check_bound(module)
}

fn check_rereadable(inst: Inst<'_>) -> Validity {
    inst.module().check_grammar(&inst).map_err(|cause| Rule::Grammar.broken_by(inst, cause))?;
    let fits = inst.word_count() <= usize::from(u16::MAX);
    Rule::WordCount.on(inst).require(fits, "an instruction has over 65,535 words")
}

fn check_bound(module: &Module) -> Validity {
    match module.bound() > Id::MAX_BOUND {
        true => Err(Rule::IdBound.broken(format_args!("the id bound is over {}", Id::MAX_BOUND))),
        false => Ok(()),
    }
}

fn check_all(module: &Module, analyses: &Analyses, options: Options) -> Result<Summary, Invalid> {
    limits::check(module, analyses)?;
    let mut cx = Context::new(module, options);
    layout::check_preamble(&cx)?;
    decorations::check(module)?;
    let mut preamble =
        module.section(Section::ExecutionModes).chain(module.section(Section::Debug));
    preamble.try_for_each(ids::check_defined)?;
    module.globals().try_for_each(|inst| check_global(&mut cx, inst.handle()))?;

    let mut footprints = Footprints::default();
    for function in module.functions() {
        check_function(&cx, function, analyses, &mut footprints)?;
    }
    entry_points::check(&cx, analyses, &footprints)?;
    Ok(Summary { declared: cx.declared, footprints, call_revision: module.call_revision() })
}

fn check_function<'m>(
    cx: &Context<'m>,
    function: Function<'m>,
    analyses: &Analyses,
    footprints: &mut Footprints,
) -> Validity {
    layout::check_function(function)?;
    functions::check_signature(function)?;
    let flow = analyses.flow(function);
    function.all_insts().try_for_each(|inst| check_code(cx, inst, &flow, footprints).map(drop))?;
    check_flow(&flow)
}

fn check_global(cx: &mut Context<'_>, handle: InstRef) -> Validity {
    let inst = cx.module.inst(handle);
    layout::check_global(inst)?;
    check_operation(&ids::resolve(cx, inst)?)?;
    if let Some(ty) = inst.as_type() {
        cx.declare(ty);
    }
    Ok(())
}

/// Checks an instruction of a function, and says whether it added to that function's footprint.
fn check_code<'m>(
    cx: &Context<'m>,
    inst: Inst<'m>,
    flow: &Flow<'_>,
    footprints: &mut Footprints,
) -> Result<bool, Invalid> {
    if inst.op() == Op::Label {
        return Ok(false);
    }
    let operation = ids::resolve(cx, inst)?;
    check_operation(&operation)?;
    ids::check_dominance(&operation, flow)?;
    Ok(footprints.add(&operation))
}

fn check_flow(flow: &Flow<'_>) -> Validity {
    branches::check_flow(flow)?;
    structure::check(flow)
}

/// The rules that one instruction can break alone. Each family passes over others' opcodes.
fn check_operation(o: &Operation<'_, '_>) -> Validity {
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
