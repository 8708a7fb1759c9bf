//! Which global variables a function may start to use.
//!
//! Naming a variable counts even in code that never runs: it can ask the host for another
//! descriptor, or turn on per-sample shading.

use crate::{ir::EntryPoint, transform::prelude::*};
use spirv::ExecutionModel;

/// Refuses a variable that an entry point which reaches `function` cannot use.
pub fn may_use<'m>(
    cx: Context<'m>,
    variable: Inst<'m>,
    class: StorageClass,
    function: Function<'m>,
) -> Result<(), Refusal> {
    let mut users: Vec<_> = variable.uses().filter_map(|u| u.user.function()).collect();
    if users.contains(&function) {
        return Ok(());
    }
    users.sort_unstable_by_key(|user| user.handle());
    users.dedup();
    let calls = cx.calls();
    let reaches = |entry: EntryPoint<'_>, callee: Function<'_>| {
        entry
            .function()
            .is_some_and(|main| calls.reaching(callee).iter().any(|f| f.id() == main.id()))
    };
    // Any entry point may come to call a function that none calls yet.
    let is_open = cx.is_strict()
        && (cx.facts.is_livesafe(function) || !cx.entry_points().any(|e| reaches(e, function)));
    for entry in cx.entry_points().filter(|&entry| is_open || reaches(entry, function)) {
        if !users.iter().any(|&user| reaches(entry, user)) {
            require(
                may_join(cx, variable, class, entry),
                "an entry point cannot use the variable",
            )?;
            cx.strictly(
                || class == StorageClass::Private,
                "an entry point's interface would grow",
            )?;
        }
    }
    Ok(())
}

fn may_join(
    cx: Context<'_>,
    variable: Inst<'_>,
    class: StorageClass,
    entry: EntryPoint<'_>,
) -> bool {
    use StorageClass::*;
    let must_be_listed = cx.version() >= Version::V1_4 || matches!(class, Input | Output);
    let fits_stage = match class {
        Private | Uniform | UniformConstant | StorageBuffer | Input => true,
        // Using FragDepth needs the execution mode DepthReplacing.
        Output => {
            cx.decoration(variable, Decoration::BuiltIn) != Some(spirv::BuiltIn::FragDepth as u32)
        }
        Workgroup => entry.model() == Some(ExecutionModel::GLCompute),
        // An entry point uses one at most.
        PushConstant => {
            cx.globals().filter(|v| v.op() == Op::Variable && v.word(0) == class as u32).count()
                == 1
        }
        _ => false,
    };
    fits_stage && (!must_be_listed || entry.interface().any(|id| id == variable.id()))
}

/// Under strict rules, refuses to touch memory outside a function if it or a caller promises not to.
pub fn may_have_effects<'m>(cx: Context<'m>, function: Function<'m>) -> Result<(), Refusal> {
    cx.strictly(
        || !cx.calls().reaching(function).into_iter().any(Function::claims_purity),
        "a function promises to be Pure or Const",
    )
}
