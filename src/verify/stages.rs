//! What a function demands of the entry points that reach it.

use super::{Rule, invalid::Validity, operation::Operation};
use crate::ir::{EntryPoint, Function, IdSet, Inst, InstRef, OpClass, Version};
use smallvec::SmallVec;
use spirv::{ExecutionMode, ExecutionModel, GlslStd450Op as Glsl, Op, Scope, StorageClass};

/// Something that only some stages have.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Fragment,
    Derivatives,
    ImplicitLod,
    WorkgroupMemory,
    WorkgroupScope,
    /// A control barrier before SPIR-V 1.3.
    EarlyBarrier,
    Output,
}

/// All that the entry points' rules need to know of a function. Edits only add to it, so after
/// some it may demand too much.
#[derive(Clone, Default)]
pub(super) struct Footprint {
    /// Each with the first instruction that has it.
    needs: SmallVec<[(Need, InstRef); 2]>,
    /// The global variables that it names.
    pub globals: IdSet,
}

/// By the index of a function's handle.
#[derive(Clone, Default)]
pub(super) struct Footprints(Vec<Footprint>);

impl Footprints {
    pub fn of(&self, function: Function<'_>) -> Option<&Footprint> {
        self.0.get(function.handle().index())
    }

    /// Says whether the operation demands anything new.
    pub fn add(&mut self, o: &Operation<'_, '_>) -> bool {
        let Some(index) = o.inst.function().map(|f| f.handle().index()) else { return false };
        if self.0.len() <= index {
            self.0.resize_with(index + 1, Footprint::default);
        }
        let size = |footprint: &Footprint| footprint.needs.len() + footprint.globals.len();
        let before = size(&self.0[index]);
        self.0[index].add(o);
        size(&self.0[index]) > before
    }
}

impl Footprint {
    fn add(&mut self, o: &Operation<'_, '_>) {
        self.add_class(o, o.result.class);
        for def in o.arguments.iter().filter_map(|argument| argument.def) {
            if matches!(def.op(), Op::Variable | Op::UntypedVariableKHR) && def.section().is_some()
            {
                self.globals.insert(def.id());
                self.add_class(o, o.cx.shape(def.type_id()).class);
            }
        }
        let is_workgroup =
            |slot| o.def(slot).and_then(Inst::constant_u32) == Some(Scope::Workgroup as u32);
        let interpolates = |op| {
            matches!(
                op,
                Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset
            )
        };
        let need = match o.op {
            Op::Kill
            | Op::TerminateInvocation
            | Op::DemoteToHelperInvocation
            | Op::IsHelperInvocationEXT => Need::Fragment,
            Op::ExtInst if o.inst.glsl_op().is_some_and(interpolates) => Need::Fragment,
            op if op.between(Op::DPdx, Op::FwidthCoarse) => Need::Derivatives,
            op if op.takes_derivatives() => Need::ImplicitLod,
            Op::ControlBarrier if !o.cx.is_at_least(Version::V1_3) => Need::EarlyBarrier,
            Op::ControlBarrier if is_workgroup(0) || is_workgroup(1) => Need::WorkgroupScope,
            Op::MemoryBarrier if is_workgroup(0) => Need::WorkgroupScope,
            op if op.is_atomic() && is_workgroup(1) => Need::WorkgroupScope,
            _ => return,
        };
        self.add_need(need, o.inst);
    }

    fn add_class(&mut self, o: &Operation<'_, '_>, class: Option<StorageClass>) {
        match class {
            Some(StorageClass::Workgroup) => self.add_need(Need::WorkgroupMemory, o.inst),
            Some(StorageClass::Output) => self.add_need(Need::Output, o.inst),
            _ => {}
        }
    }

    fn add_need(&mut self, need: Need, inst: Inst<'_>) {
        if self.needs.iter().all(|&(known, _)| known != need) {
            self.needs.push((need, inst.handle()));
        }
    }

    pub fn check_stage(&self, entry: EntryPoint<'_>) -> Validity {
        use ExecutionModel::*;
        let Some(model) = entry.model() else { return Ok(()) };
        let is_compute = matches!(model, GLCompute | TaskEXT | MeshEXT);
        let has_workgroups = is_compute || matches!(model, TaskNV | MeshNV);
        let has_quads = || {
            let modes =
                [ExecutionMode::DerivativeGroupQuadsKHR, ExecutionMode::DerivativeGroupLinearKHR];
            modes.into_iter().any(|mode| entry.mode(mode).is_some())
        };
        for &(need, inst) in &self.needs {
            let (has, what) = match need {
                Need::Fragment => (model == Fragment, "fragment operations"),
                // spirv-val lets any compute shader have these, but without quads they mean nothing.
                Need::Derivatives => {
                    (model == Fragment || (is_compute && has_quads()), "derivatives")
                }
                Need::ImplicitLod => {
                    (model == Fragment || (is_compute && has_quads()), "implicit levels of detail")
                }
                Need::WorkgroupMemory => (has_workgroups, "Workgroup memory"),
                Need::WorkgroupScope => {
                    (has_workgroups || model == TessellationControl, "Workgroup scope")
                }
                Need::EarlyBarrier => (
                    matches!(model, GLCompute | TessellationControl | TaskNV | MeshNV),
                    "control barriers",
                ),
                Need::Output => {
                    let traces_rays =
                        (RayGenerationKHR as u32..=CallableKHR as u32).contains(&(model as u32));
                    (model != GLCompute && !traces_rays, "outputs")
                }
            };
            let cause = format_args!("a {model:?} entry point reaches this, and has no {what}");
            Rule::Stage.on(entry.inst().module().inst(inst)).require(has, cause)?;
        }
        Ok(())
    }
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = {
    use Rule::Stage;
    const VERTEX: &str = "OpEntryPoint Vertex %main \"main\" | %p = OpTypePointer Workgroup %int | %v = OpVariable %p Workgroup";
    &[
    (Some(Stage), "", "%x = OpFunctionCall %void %f | OpReturn | OpFunctionEnd
        %f = OpFunction %void None %fn | %b = OpLabel | OpKill | %c = OpLabel"),
    (None, "", "OpReturn | OpFunctionEnd | %f = OpFunction %void None %fn | %b = OpLabel | OpKill | %c = OpLabel"),
    (Some(Stage), VERTEX, "%x = OpDPdx %float %float_1"),
    (Some(Stage), VERTEX, "OpStore %v %int_1"),
    (Some(Stage), VERTEX, "OpControlBarrier %int_2 %int_1 %int_0"),
    (None, VERTEX, "OpControlBarrier %int_3 %int_1 %int_0"),
    (Some(Stage), "%p = OpTypePointer Output %int | %v = OpVariable %p Output", "OpStore %v %int_1"),
]};
