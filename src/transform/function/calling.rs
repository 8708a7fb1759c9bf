//! What a new call or a new use of a global means for the entry points that come to reach it.

use crate::{ir::EntryPoint, transform::prelude::*};
use spirv::{ExecutionModel, Scope};

/// The entry points that reach a function, each with all that it reaches.
fn entry_points_above<'m>(
    cx: Context<'m>,
    function: Function<'m>,
) -> impl Iterator<Item = (EntryPoint<'m>, Vec<Function<'m>>)> {
    let all = cx.module.entry_points();
    all.filter_map(move |entry| Some((entry, cx.calls().reached_from(entry.function()?))))
        .filter(move |(_, reached)| reached.contains(&function))
}

/// Refuses a call that would recurse, or bring an entry point something that it cannot have.
pub fn may_call<'m>(
    cx: Context<'m>,
    caller: Function<'m>,
    callee: Function<'m>,
) -> Result<(), Refusal> {
    require(!callee.is_entry_point(), "an entry point cannot be called")?;
    let called = cx.calls().reached_from(callee);
    require(!called.contains(&caller), "the call would be recursive")?;
    for (entry, reached) in entry_points_above(cx, caller) {
        for &function in called.iter().filter(|function| !reached.contains(function)) {
            for inst in cx.function(function)?.insts() {
                require(suits_stage(inst, entry), "the callee does what the stage cannot")?;
                let mut used = inst.id_operands().filter_map(Use::def);
                used.try_for_each(|def| suits_interface(cx, def, entry, &reached))?;
            }
        }
    }
    Ok(())
}

/// Refuses a value that a call at `point` cannot pass for a parameter of this type.
pub fn argument<'m>(
    cx: Context<'m>,
    id: impl Into<Id>,
    ty: Id,
    point: Inst<'m>,
) -> Result<Value<'m>, Refusal> {
    use StorageClass::*;
    let value = cx.value(id)?.of_type(ty)?.available_at(point)?;
    let Some(class) = value.ty.storage_class() else {
        return value.copyable()?.defined_at(point);
    };
    let is_declared = matches!(value.def.op(), Op::Variable | Op::FunctionParameter);
    value.such_that(is_declared, "is a pointer, but no variable or parameter")?;
    let is_passable = matches!(class, Function | Private | Workgroup | UniformConstant);
    value.such_that(is_passable, "points to memory that cannot be passed")?;
    for (entry, reached) in point.function().into_iter().flat_map(|f| entry_points_above(cx, f)) {
        suits_interface(cx, value.def, entry, &reached)?;
    }
    let may_run = cx.is_strict() && !cx.facts.is_in_dead_block(point);
    value
        .such_that(!may_run || super::is_scratch(cx, value.def), "points to memory that may matter")
}

/// Whether an entry point is sure to allow an instruction. An abort or a convergent instruction that is
/// not named here is refused.
fn suits_stage(inst: Inst<'_>, entry: EntryPoint<'_>) -> bool {
    let is = |model| entry.model() == Some(model);
    let names_workgroup = inst.id_operands().any(|operand| {
        inst.is_scope_or_semantics(operand.slot)
            && operand.def().and_then(Inst::constant_u32) == Some(Scope::Workgroup as u32)
    });
    match inst.op() {
        Op::ControlBarrier => is(ExecutionModel::GLCompute),
        _ if names_workgroup => is(ExecutionModel::GLCompute),
        Op::Kill | Op::TerminateInvocation => is(ExecutionModel::Fragment),
        Op::DemoteToHelperInvocation | Op::IsHelperInvocationEXT => is(ExecutionModel::Fragment),
        op if op.takes_derivatives() => is(ExecutionModel::Fragment),
        Op::ImageRead => {
            let dimension = inst.type_at(0).map(|image| image.def().word(1));
            dimension != Some(spirv::Dim::DimSubpassData as u32) || is(ExecutionModel::Fragment)
        }
        op => op == Op::Unreachable || !(op.is_abort() || inst.is_convergent()),
    }
}

/// Refuses a global variable that an entry point cannot start to use. Other definitions pass.
fn suits_interface(
    cx: Context<'_>,
    def: Inst<'_>,
    entry: EntryPoint<'_>,
    reached: &[Function<'_>],
) -> Result<(), Refusal> {
    use StorageClass::*;
    let is_drawing =
        matches!(entry.model(), Some(ExecutionModel::Vertex | ExecutionModel::Fragment));
    require(!(is_drawing && cx.is_workgroup_size(def)), "the stage has no workgroups")?;
    let is_global = def.op().leads_block() && def.section().is_some();
    let is_used = || def.uses().any(|u| u.user.function().is_some_and(|f| reached.contains(&f)));
    if !is_global || is_used() {
        return Ok(());
    }
    let class = def.ty().and_then(Type::storage_class);
    let must_be_listed = cx.version() >= Version::V1_4 || matches!(class, Some(Input | Output));
    if must_be_listed && entry.interface().all(|listed| listed != def.id()) {
        return Err(Refusal::of(
            def,
            "is not in the interface of an entry point that would use it",
        ));
    }
    let is_rival = |other: Inst<'_>| {
        other != def && other.op() == Op::Variable && other.word(0) == PushConstant as u32
    };
    let fits = match class {
        Some(Private) => true,
        Some(Workgroup) => entry.model() == Some(ExecutionModel::GLCompute),
        // The pipeline would have to provide one thing more.
        _ if cx.is_strict() => false,
        Some(PushConstant) => !cx.globals().any(is_rival),
        Some(Input | Output | Uniform | UniformConstant | StorageBuffer) => true,
        _ => false,
    };
    fits.then_some(()).ok_or(Refusal::of(def, "is new to an entry point that would use it"))
}
