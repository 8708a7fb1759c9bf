//! Size limits. They come first, so that no other rule meets anything deeper or wider.

use super::{Rule, invalid::Validity};
use crate::{
    analysis::Analyses,
    ir::{Function, Inst, Module},
};
use spirv::Op;

/// Our own limit. It lets the rest of the crate recurse over a type.
const TYPE_DEPTH: u32 = 64;
/// How many constructs SPIR-V allows around a block.
pub const NESTING_DEPTH: u32 = 1023;
const PARAMETERS: usize = 255;
const INDICES: usize = 255;
const MEMBERS: usize = 16_383;
const CASES: usize = 16_383;
const GLOBAL_VARIABLES: usize = 65_535;
const LOCAL_VARIABLES: usize = 524_287;

/// The fewest words that a variable takes.
const VARIABLE_WORDS: usize = 4;

pub(super) fn check(module: &Module, analyses: &Analyses) -> Validity {
    module.insts().try_for_each(check_inst)?;
    check_variables(module)?;
    module.functions().try_for_each(|function| check_nesting(function, analyses))
}

pub(super) fn check_inst(inst: Inst<'_>) -> Validity {
    if inst.as_type().is_some_and(|ty| ty.depth() > TYPE_DEPTH) {
        let cause = format_args!("a type nests deeper than the limit of {TYPE_DEPTH}");
        return Rule::TypeDepth.on(inst).fail(cause);
    }
    let after = |leading| inst.operands.len().saturating_sub(leading);
    let (count, limit, what) = match inst.op() {
        Op::TypeFunction => (after(1), PARAMETERS, "parameters"),
        Op::TypeStruct => (after(0), MEMBERS, "members"),
        Op::AccessChain | Op::InBoundsAccessChain | Op::CompositeExtract => {
            (after(1), INDICES, "indices")
        }
        Op::PtrAccessChain | Op::CompositeInsert => (after(2), INDICES, "indices"),
        Op::Switch => (inst.cases().count(), CASES, "cases"),
        _ => return Ok(()),
    };
    if count > limit { exceeds(inst, limit, what) } else { Ok(()) }
}

fn exceeds(inst: Inst<'_>, limit: usize, what: &str) -> Validity {
    Rule::UniversalLimit.on(inst).fail(format_args!("SPIR-V allows at most {limit} {what}"))
}

/// Variables are counted only in a module that is large enough to have too many.
pub(super) fn check_variables(module: &Module) -> Validity {
    let is_variable = |inst: &Inst<'_>| inst.op() == Op::Variable;
    if module.globals().len() > GLOBAL_VARIABLES
        && let Some(surplus) = module.globals().filter(is_variable).nth(GLOBAL_VARIABLES)
    {
        return exceeds(surplus, GLOBAL_VARIABLES, "global variables");
    }
    let mut locals = module.functions().flat_map(Function::all_insts).filter(is_variable);
    if module.size() > LOCAL_VARIABLES * VARIABLE_WORDS
        && let Some(surplus) = locals.nth(LOCAL_VARIABLES)
    {
        return exceeds(surplus, LOCAL_VARIABLES, "local variables");
    }
    Ok(())
}

pub(super) fn check_nesting(function: Function<'_>, analyses: &Analyses) -> Validity {
    if function.blocks().len() > NESTING_DEPTH as usize {
        let flow = analyses.flow(function);
        if let Some(block) = function.blocks().find(|&block| flow.depth(block) > NESTING_DEPTH) {
            let cause = format_args!("control flow nests deeper than the limit of {NESTING_DEPTH}");
            return Rule::NestingDepth.on(block.label()).fail(cause);
        }
    }
    Ok(())
}
