//! Size limits. They come first, so that no other rule meets anything deeper or wider.

use super::{Rule, invalid::Verdict};
use crate::{analysis::Analyses, ir::Module};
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

pub(super) fn check(module: &Module, analyses: &Analyses) -> Verdict {
    for ty in module.globals().filter_map(|inst| inst.as_type()) {
        let cause = format_args!("a type nests deeper than the limit of {TYPE_DEPTH}");
        Rule::TypeDepth.on(ty.def()).forbid(ty.depth() > TYPE_DEPTH, cause)?;
    }
    let (mut globals, mut locals) = (0, 0);
    let one_more = |count: &mut usize| {
        *count += 1;
        *count
    };
    for inst in module.insts() {
        let after = |leading| inst.operands.len().saturating_sub(leading);
        let (count, limit, what) = match inst.op() {
            Op::TypeFunction => (after(1), PARAMETERS, "parameters"),
            Op::TypeStruct => (after(0), MEMBERS, "members"),
            Op::AccessChain | Op::InBoundsAccessChain | Op::CompositeExtract => {
                (after(1), INDICES, "indices")
            }
            Op::PtrAccessChain | Op::CompositeInsert => (after(2), INDICES, "indices"),
            Op::Switch => (inst.cases().count(), CASES, "cases"),
            Op::Variable if inst.section().is_some() => {
                (one_more(&mut globals), GLOBAL_VARIABLES, "global variables")
            }
            Op::Variable => (one_more(&mut locals), LOCAL_VARIABLES, "local variables"),
            _ => continue,
        };
        let cause = format_args!("SPIR-V allows at most {limit} {what}");
        Rule::UniversalLimit.on(inst).forbid(count > limit, cause)?;
    }
    for function in module.functions().filter(|f| f.blocks().len() > NESTING_DEPTH as usize) {
        let flow = analyses.flow(function);
        if let Some(block) = function.blocks().find(|&block| flow.depth(block) > NESTING_DEPTH) {
            let cause = format_args!("control flow nests deeper than the limit of {NESTING_DEPTH}");
            return Rule::NestingDepth.on(block.label()).fail(cause);
        }
    }
    Ok(())
}
