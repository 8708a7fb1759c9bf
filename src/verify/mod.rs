//! The validity check that runs on every input and after every transformation.

mod invalid;

pub use invalid::{Invalid, Rule};

use crate::{
    analysis::Analyses,
    ir::{Id, Module, OpClass},
};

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
pub fn verify(module: &Module, analyses: &Analyses, _options: Options) -> Result<(), Invalid> {
    for inst in module.insts() {
        let defined =
            inst.operand_ids().chain(inst.type_id().some()).all(|id| module.def(id).is_some());
        Rule::UndefinedId.on(inst).require(defined, "an id is not defined")?;
    }
    for function in module.functions() {
        for last in function.blocks().map(|block| block.terminator()) {
            let ends = last.op().is_terminator() || last.is_unknown();
            Rule::Terminator.on(last).require(ends, "the block has no terminator")?;
        }
        if let Some(operand) = analyses.flow(function).undominated_use() {
            return Rule::Dominance.on(operand.user).fail("an operand does not dominate its use");
        }
    }
    Ok(())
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
