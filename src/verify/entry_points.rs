//! Entry points: their modes, their interfaces, and all that they reach through calls.

use super::{Rule, context::Context, ids, invalid::Validity, stages::Footprints};
use crate::{
    analysis::Analyses,
    ir::{EntryPoint, FuncRef, IdSet, Inst, Section, Version},
};
use rustc_hash::FxHashSet;
use spirv::{BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass};

pub(super) fn check(cx: &Context<'_>, analyses: &Analyses, footprints: &Footprints) -> Validity {
    let mut names = FxHashSet::default();
    let mut functions = IdSet::default();
    for entry in cx.module.entry_points() {
        let check = Rule::EntryPoint.on(entry.inst());
        ids::check_defined(entry.inst())?;
        let function = check.some(entry.function(), "the entry point is no function")?;
        let is_bare = function.parameters().len() == 0
            && cx.shape(function.def().type_id()).op == Op::TypeVoid;
        check.require(is_bare, "an entry point takes and returns nothing")?;
        check_uncalled(entry)?;
        let is_new = names.insert((entry.inst().word(0), entry.inst().string_at(2)));
        check.require(is_new, "two entry points have one stage and name")?;
        check.require(
            has_required_mode(cx, entry),
            "the workgroup size or the origin is not given",
        )?;
        functions.insert(function.id());

        let listed = check_interface(cx, entry)?;
        let (calls, mut done) = (analyses.calls(cx.module), FxHashSet::<FuncRef>::default());
        // Callees come first, unless there is a cycle.
        for reached in calls.reached_from(function) {
            let recurses =
                |call: &Inst<'_>| call.callee().is_some_and(|f| !done.contains(&f.handle()));
            if calls.callees(reached).any(|callee| !done.contains(&callee))
                && let Some(call) = reached.insts().find(recurses)
            {
                return Rule::Recursion.on(call).fail("this call is recursive");
            }
            done.insert(reached.handle());
            let Some(footprint) = footprints.of(reached) else { continue };
            footprint.check_stage(entry)?;
            let unlisted = footprint.globals.iter().filter(|&id| {
                !listed.contains(id) && cx.module.def(id).is_some_and(|def| is_interface(cx, def))
            });
            if let Some(id) = unlisted.min() {
                let cause = format_args!("{id} is used but not listed");
                return Rule::Interface.on(entry.inst()).fail(cause);
            }
        }
    }
    if functions.is_empty() {
        return Err(Rule::EntryPoint.broken("the module has no entry point"));
    }
    cx.module.section(Section::ExecutionModes).filter(|mode| !mode.is_unknown()).try_for_each(
        |mode| {
            Rule::EntryPoint
                .on(mode)
                .require(functions.contains(&mode.id_at(0)), "this is no entry point")
        },
    )
}

fn check_uncalled(entry: EntryPoint<'_>) -> Validity {
    let is_called = entry.function().is_some_and(|function| !function.callers().is_empty());
    Rule::EntryPoint.on(entry.inst()).forbid(is_called, "an entry point cannot be called")
}

fn has_required_mode(cx: &Context<'_>, entry: EntryPoint<'_>) -> bool {
    use ExecutionMode::*;
    let sizes_all = |inst: Inst<'_>| match inst.op() {
        Op::ExecutionModeId => inst.word(1) == LocalSizeId as u32,
        Op::Decorate => {
            [inst.word(1), inst.word(2)]
                == [Decoration::BuiltIn as u32, BuiltIn::WorkgroupSize as u32]
        }
        _ => false,
    };
    match entry.model() {
        Some(ExecutionModel::Fragment) => entry.mode(OriginUpperLeft).is_some(),
        Some(ExecutionModel::GLCompute) => {
            let mut preamble = cx
                .module
                .section(Section::ExecutionModes)
                .chain(cx.module.section(Section::Annotations));
            entry.mode(LocalSize).or_else(|| entry.mode(TileShadingRateQCOM)).is_some()
                || preamble.any(sizes_all)
        }
        _ => true,
    }
}

/// Whether a global variable belongs in the interface of an entry point that uses it.
fn is_interface(cx: &Context<'_>, variable: Inst<'_>) -> bool {
    cx.is_at_least(Version::V1_4)
        || matches!(
            StorageClass::from_u32(variable.word(0)),
            Some(StorageClass::Input | StorageClass::Output)
        )
}

fn check_interface(cx: &Context<'_>, entry: EntryPoint<'_>) -> Result<IdSet, super::Invalid> {
    let check = Rule::Interface.on(entry.inst());
    let mut listed = IdSet::default();
    for id in entry.interface() {
        let fits = cx.module.def(id).is_some_and(|def| {
            matches!(def.op(), Op::Variable | Op::UntypedVariableKHR)
                && def.section().is_some()
                && is_interface(cx, def)
        });
        check.require(fits, format_args!("{id} is no variable that an interface may list"))?;
        let is_repeated = !listed.insert(id) && cx.is_at_least(Version::V1_4);
        check.forbid(is_repeated, format_args!("{id} is listed twice"))?;
    }
    Ok(listed)
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = { use Rule::*; &[
    (Some(EntryPoint), "OpEntryPoint Vertex %int \"main\"", ""),
    (Some(EntryPoint), "OpEntryPoint Vertex %main \"main\" | OpEntryPoint Vertex %main \"main\"", ""),
    (Some(EntryPoint), "OpEntryPoint Fragment %main \"main\"", ""),
    (Some(EntryPoint), "OpEntryPoint GLCompute %main \"main\"", ""),
    (Some(EntryPoint), "OpExecutionMode %int DepthLess", ""),
    (Some(EntryPoint), "", "OpReturn | OpFunctionEnd | %f = OpFunction %void None %fn | %b = OpLabel | %x = OpFunctionCall %void %main"),
    (Some(Recursion), "", "%x = OpFunctionCall %void %f | OpReturn | OpFunctionEnd
        %f = OpFunction %void None %fn | %b = OpLabel | %y = OpFunctionCall %void %f"),
    (Some(Interface), "OpEntryPoint Vertex %main \"main\" %data", ""),
    (Some(Interface), "; spv1.4 | OpEntryPoint Vertex %main \"main\" %data %data", ""),
    (Some(Interface), "; spv1.4 | %p = OpTypePointer Private %int | %v = OpVariable %p Private", "OpStore %v %int_1"),
    (Some(Interface), "%p = OpTypePointer Input %int | %v = OpVariable %p Input", "%x = OpLoad %int %v"),
    (None, "%p = OpTypePointer Private %int | %v = OpVariable %p Private", "OpStore %v %int_1"),
]};
