//! Where an instruction may stand, and whether the module may have it at all.

use super::{Rule, context::Context, invalid::Validity, operation::Operation};
use crate::ir::{Block, Function, Inst, OpClass, Section, Version};
use spirv::{AddressingModel, Capability, MemoryModel, Op};

pub(super) fn check_preamble(cx: &Context<'_>) -> Validity {
    if !cx.declares(Capability::Shader) {
        return Err(Rule::Capability.broken("this is no shader: it lacks the Shader capability"));
    }
    let foreign = [Capability::Kernel, Capability::Addresses, Capability::Linkage];
    if let Some(capability) = foreign.into_iter().find(|&capability| cx.declares(capability)) {
        return Err(
            Rule::Capability.broken(format_args!("Vulkan has no {capability:?} capability"))
        );
    }

    let mut models = cx.module.section(Section::MemoryModel).filter(|i| i.op() == Op::MemoryModel);
    let (Some(model), None) = (models.next(), models.next()) else {
        return Err(Rule::MemoryModel.broken("a module needs exactly one OpMemoryModel"));
    };
    let addressing = match AddressingModel::from_u32(model.word(0)) {
        Some(AddressingModel::Logical) => true,
        Some(AddressingModel::PhysicalStorageBuffer64) => {
            cx.allows(Capability::PhysicalStorageBufferAddresses)
        }
        _ => false,
    };
    let memory = match MemoryModel::from_u32(model.word(1)) {
        Some(MemoryModel::Simple | MemoryModel::GLSL450) => {
            !cx.declares(Capability::VulkanMemoryModel)
        }
        Some(MemoryModel::Vulkan) => cx.allows(Capability::VulkanMemoryModel),
        _ => false,
    };
    let cause = "the addressing or memory model does not fit Vulkan and the capabilities";
    Rule::MemoryModel.on(model).require(addressing && memory, cause)
}

/// The opcode is one that the module's capabilities and version have.
pub(super) fn check_enabled(o: &Operation<'_, '_>) -> Validity {
    let (op, check) = (o.inst.op(), o.check(Rule::Capability));
    if !o.is_core() {
        return Ok(());
    }
    let is_new = op.between(Op::CopyLogical, Op::PtrDiff) && !o.cx.is_at_least(Version::V1_4);
    check.forbid(is_new, "the opcode needs SPIR-V 1.4")?;
    // SPV_AMD_shader_ballot enables these without their capability.
    if op.between(Op::GroupAll, Op::GroupSMax) {
        return Ok(());
    }
    let needed = o.inst.enabling_capabilities();
    let enabled = needed.is_empty() || needed.iter().any(|&capability| o.cx.allows(capability));
    check.require(enabled, format_args!("the opcode needs one of the capabilities {needed:?}"))
}

pub(super) fn check_global(inst: Inst<'_>) -> Validity {
    let op = inst.op();
    let fits = match op {
        Op::Variable | Op::Undef | Op::TypeForwardPointer => true,
        Op::ExtInst => may_stand_outside_blocks(inst),
        Op::Nop => inst.is_unknown(),
        _ => op.is_type() || op.is_constant() || !is_code(op),
    };
    Rule::Placement.on(inst).require(fits, "this may only be in a function")
}

fn is_code(op: Op) -> bool {
    op as u32 <= Op::PtrDiff as u32 || op.is_terminator()
}

fn may_stand_outside_blocks(inst: Inst<'_>) -> bool {
    inst.is_non_semantic() || is_old_debug_info(inst)
}

/// The debug instruction sets from before NonSemantic may stand among phis and variables.
fn is_old_debug_info(inst: Inst<'_>) -> bool {
    let is_old = |name: &[u8]| name == b"DebugInfo" || name == b"OpenCL.DebugInfo.100";
    inst.op() == Op::ExtInst && inst.def_at(0).is_some_and(|set| is_old(&set.string_at(0)))
}

pub(super) fn check_function(function: Function<'_>) -> Validity {
    function.blocks().try_for_each(check_block)?;
    check_outline(function)
}

/// What a function has apart from its blocks.
pub(super) fn check_outline(function: Function<'_>) -> Validity {
    Rule::Placement.on(function.def()).some(function.entry(), "the function has no body")?;
    let mut outside =
        function.parameters().chain(function.tail()).filter(|i| i.op() == Op::ExtInst);
    outside.try_for_each(|inst| {
        Rule::Placement.on(inst).require(inst.is_non_semantic(), "this may only be in a block")
    })
}

pub(super) fn check_block(block: Block<'_>) -> Validity {
    let last = block.terminator();
    let ends = last.op().is_terminator() || last.is_unknown();
    Rule::Terminator.on(last).require(ends, "the block does not end in a terminator")?;
    // The last instruction that is no phi or variable.
    let mut code: Option<Inst<'_>> = None;
    for inst in block.insts() {
        let op = inst.op();
        if op.leads_block() {
            let (fits, cause) = match op {
                Op::Phi => (block.position() > 0, "phis come first in a block after the entry"),
                _ => (block.position() == 0, "variables come first in the entry block"),
            };
            Rule::LeadingInstruction.on(inst).require(fits && code.is_none(), cause)?;
        } else if code.is_none() && !is_old_debug_info(inst) {
            code = Some(inst);
        }
        if op.is_terminator() {
            Rule::Terminator.on(inst).require(inst == last, "the block goes on after this")?;
        } else if op.is_merge() {
            let fits = matches!(
                (op, last.op()),
                (_, Op::BranchConditional)
                    | (Op::LoopMerge, Op::Branch)
                    | (Op::SelectionMerge, Op::Switch)
            );
            let cause = "a merge instruction must come just before a branch of its kind";
            Rule::MergePlacement.on(inst).require(fits && inst.next() == Some(last), cause)?;
        } else if op == Op::TypeForwardPointer {
            return Rule::Placement.on(inst).fail("this may not be in a function");
        }
    }
    Ok(())
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = { use Rule::*; &[
    (Some(Capability), "OpCapability Linkage", ""),
    (Some(Capability), "", "%x = OpDPdxFine %float %float_1"),
    (Some(Capability), "%a = OpTypeStruct %int | %b = OpTypeStruct %int | %x = OpUndef %a", "!0x00040190 %b %y %x"),
    (Some(MemoryModel), "; spv1.5 | OpCapability VulkanMemoryModel", ""),
    (Some(Placement), "%x = OpIAdd %int %int_1 %int_1", ""),
    (Some(Placement), "%glsl = OpExtInstImport \"GLSL.std.450\" | %x = OpExtInst %int %glsl SAbs %int_1", ""),
    (Some(Placement), "", "OpReturn | OpFunctionEnd | %f = OpFunction %void None %fn | OpFunctionEnd
        %g = OpFunction %void None %fn | %b = OpLabel"),
    (Some(Terminator), "", "%a = OpLabel"),
    (Some(Terminator), "", "OpReturn"),
    (Some(MergePlacement), "", "OpSelectionMerge %m None | OpBranch %m | %m = OpLabel"),
    (Some(MergePlacement), "", "OpSelectionMerge %m None | OpNop | OpBranchConditional %true %m %m | %m = OpLabel"),
    (Some(LeadingInstruction), "", "OpNop | %v = OpVariable %ptr_int Function"),
    (Some(LeadingInstruction), "", "OpBranch %a | %a = OpLabel | %v = OpVariable %ptr_int Function"),
    (Some(LeadingInstruction), "", "OpBranch %a | %a = OpLabel | OpNop | %x = OpPhi %int %int_1 %entry"),
]};
