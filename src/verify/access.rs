//! Loads, stores, copies and access chains.

use super::{
    Rule, atomics,
    invalid::Validity,
    operation::Operation,
    shape::{Contents, Shape},
};
use crate::ir::{Inst, Version};
use spirv::{Capability, Decoration, MemoryAccess, Op, StorageClass};

const NO_POINTER: &str = "the operand is no pointer";

pub(super) fn check(o: &Operation<'_, '_>) -> Validity {
    match o.op {
        // An untyped pointer.
        _ if o.ty(0).foreign => Ok(()),
        Op::Load => check_load(o),
        Op::Store => check_store(o),
        Op::CopyMemory if !o.ty(1).foreign => check_copy(o),
        Op::AccessChain | Op::InBoundsAccessChain => check_chain(o, 1),
        Op::PtrAccessChain | Op::InBoundsPtrAccessChain => check_chain(o, 2),
        Op::ArrayLength => check_length(o),
        _ => Ok(()),
    }
}

fn check_load(o: &Operation<'_, '_>) -> Validity {
    let check = o.check(Rule::MemoryAccess);
    let pointee = check.some(o.pointee(0), NO_POINTER)?;
    check.require(pointee == o.result, "the result type is not what the pointer points to")?;
    let is_unsized =
        pointee.holds(Contents::RUNTIME_ARRAY) && !o.cx.options.before_hlsl_legalization;
    o.check(Rule::RuntimeArray).forbid(is_unsized, "a runtime array cannot be loaded")?;
    check_operands(o, 1, MemoryAccess::MAKE_POINTER_AVAILABLE).map(drop)
}

fn check_store(o: &Operation<'_, '_>) -> Validity {
    let (cx, check, value) = (o.cx, o.check(Rule::MemoryAccess), o.ty(1));
    let pointee = check.some(o.pointee(0).filter(|ty| ty.op != Op::TypeVoid), NO_POINTER)?;
    let is_alike = || {
        cx.options.relax_struct_store
            && value.op == Op::TypeStruct
            && cx.match_logically(pointee, value)
    };
    let fits = pointee == value || value.foreign || is_alike();
    check.require(fits, "the value's type is not what the pointer points to")?;
    let is_handle = value.holds(Contents::HANDLE) && !cx.options.before_hlsl_legalization;
    check.forbid(is_handle, "images and samplers cannot be stored")?;
    o.check(Rule::ReadOnly).forbid(is_read_only(o), "this memory is read-only")?;
    check_operands(o, 2, MemoryAccess::MAKE_POINTER_VISIBLE).map(drop)
}

fn is_read_only(o: &Operation<'_, '_>) -> bool {
    use StorageClass::*;
    match o.ty(0).class {
        Some(UniformConstant | Input | PushConstant | ShaderRecordBufferKHR) => true,
        Some(Uniform) => o.def(0).map(Inst::root_pointer).is_some_and(|root| {
            let value = o.cx.shape(o.cx.shape(root.type_id()).inner);
            root.op() == Op::Variable && o.cx.resource(value).block == Some(Decoration::Block)
        }),
        _ => false,
    }
}

fn check_copy(o: &Operation<'_, '_>) -> Validity {
    let check = o.check(Rule::MemoryAccess);
    let (target, source) = check.some(o.pointee(0).zip(o.pointee(1)), NO_POINTER)?;
    check.require(target == source && source.op != Op::TypeVoid, "the pointees' types differ")?;
    let is_narrow = source.holds(Contents::STORAGE_ONLY);
    o.check(Rule::StorageOnlyType).forbid(is_narrow, "this 8- or 16-bit type cannot be copied")?;
    let second = check_operands(o, 2, MemoryAccess::empty())?;
    if second < o.len() && !o.inst.is_opaque() {
        let cause = "a second memory operand needs SPIR-V 1.4";
        o.check(Rule::MemoryOperands).require(o.cx.is_at_least(Version::V1_4), cause)?;
        check_operands(o, 2, MemoryAccess::MAKE_POINTER_VISIBLE)?;
        check_operands(o, second, MemoryAccess::MAKE_POINTER_AVAILABLE)?;
    }
    Ok(())
}

/// Checks the mask in a slot, and returns the slot after its parameters.
fn check_operands(
    o: &Operation<'_, '_>,
    slot: usize,
    forbidden: MemoryAccess,
) -> Result<usize, super::Invalid> {
    use StorageClass::*;
    let (check, mask) =
        (o.check(Rule::MemoryOperands), MemoryAccess::from_bits_truncate(o.word(slot)));
    let pointers = if o.op == Op::CopyMemory { 2 } else { 1 };
    let mut classes = o.types_from(0).take(pointers).filter_map(|pointer| pointer.class);
    let mut next = slot + 1;
    if mask.contains(MemoryAccess::ALIGNED) {
        check.require(o.word(next).is_power_of_two(), "an alignment is a power of two")?;
        next += 1;
    } else {
        let is_physical = (0..pointers).any(|n| o.ty(n).class == Some(PhysicalStorageBuffer));
        check.forbid(is_physical, "an access through a physical pointer needs an alignment")?;
    }
    check.forbid(mask.intersects(forbidden), "this memory operand is for the other direction")?;
    let is_shared = mask.contains(MemoryAccess::NON_PRIVATE_POINTER);
    if is_shared {
        let fits = o.cx.allows(Capability::VulkanMemoryModel)
            && classes.all(|c| {
                matches!(c, Uniform | Workgroup | Image | StorageBuffer | PhysicalStorageBuffer)
            });
        check.require(fits, "NonPrivatePointer needs shared memory and the Vulkan memory model")?;
    }
    let scoped = MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE;
    for _ in (mask & scoped).iter() {
        check.require(is_shared, "availability and visibility need NonPrivatePointer")?;
        atomics::check_memory_scope(o, next)?;
        next += 1;
    }
    let aliases = MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK;
    Ok(next + (mask & aliases).iter().count())
}

fn check_chain(o: &Operation<'_, '_>, first_index: usize) -> Validity {
    let (cx, check) = (o.cx, o.check(Rule::AccessChain));
    let mut ty: &Shape = check.some(o.pointee(0), NO_POINTER)?;
    check
        .require(o.result.class == o.ty(0).class, "the result is no pointer of the base's class")?;
    let may_be_negative = cx.options.relax_logical_pointer || !o.result.is_logical_pointer();
    for slot in first_index..o.len() {
        if ty.foreign || o.ty(slot).foreign {
            return Ok(());
        }
        check.require(o.ty(slot).op == Op::TypeInt, "an index is no integer")?;
        let value = o.def(slot).and_then(Inst::constant);
        let is_negative = value.is_some_and(|value| value.ty().is_signed() && value.signed() < 0);
        check.forbid(is_negative && !may_be_negative, "an index is negative")?;
        let index = match ty.op {
            Op::TypeStruct => value.and_then(|value| value.bits().try_into().ok()),
            // Any other index may be out of bounds.
            _ => Some(0),
        };
        let index = check.some(index, "the index into a struct is no constant")?;
        ty = check.some(cx.part(ty, index), "an index names no part of its type")?;
    }
    check.require(o.result.inner == ty.id, "the result does not point to the indexed type")
}

fn check_length(o: &Operation<'_, '_>) -> Validity {
    let check = o.check(Rule::AccessChain);
    let is_count = o.result.is_uints() && matches!(o.result.size(), (32 | 64, 1));
    check.require(is_count, "a length is an unsigned integer")?;
    let block = check.some(o.pointee(0), NO_POINTER)?;
    let member = o.cx.part(block, o.word(1)).filter(|_| block.op == Op::TypeStruct);
    check
        .require(member.is_some_and(|ty| ty.op == Op::TypeRuntimeArray), "this is no runtime array")
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = {
    use Rule::*;
    const PRIVATE: &str = "%p = OpTypePointer Private %int | %v = OpVariable %p Private";
    const UNIFORM: &str = "OpDecorate %u DescriptorSet 0 | OpDecorate %u Binding 1 | OpDecorate %s Block
        OpMemberDecorate %s 0 Offset 0 | %s = OpTypeStruct %int | %ps = OpTypePointer Uniform %s
        %p = OpTypePointer Uniform %int | %u = OpVariable %ps Uniform";
    const UNSIZED: &str = "OpDecorate %u DescriptorSet 0 | OpDecorate %u Binding 1 | OpDecorate %s Block
        OpMemberDecorate %s 0 Offset 0 | OpDecorate %r ArrayStride 4 | %r = OpTypeRuntimeArray %int
        %s = OpTypeStruct %r | %p = OpTypePointer StorageBuffer %s | %u = OpVariable %p StorageBuffer";
    &[
    (Some(MemoryAccess), PRIVATE, "%x = OpLoad %uint %v"),
    (Some(MemoryAccess), "", "%x = OpLoad %int %int_1"),
    (Some(MemoryAccess), PRIVATE, "OpStore %v %uint_1"),
    (Some(MemoryAccess), PRIVATE, "OpCopyMemory %v %data"),
    (Some(RuntimeArray), UNSIZED, "%x = OpLoad %s %u"),
    (Some(ReadOnly), UNIFORM, "%a = OpAccessChain %p %u %int_0 | OpStore %a %int_1"),
    (Some(MemoryOperands), PRIVATE, "OpCopyMemory %v %v Volatile Volatile"),
    (Some(MemoryOperands), PRIVATE, "OpStore %v %int_1 Aligned 3"),
    (Some(MemoryOperands), PRIVATE, "OpStore %v %int_1 NonPrivatePointer"),
    (None, "; spv1.4", "OpCopyMemory %data %data Aligned 4 Nontemporal"),
    (Some(AccessChain), "", "%a = OpAccessChain %ptr_word %data %int_1 %int_0"),
    (Some(AccessChain), "%u = OpUndef %int", "%a = OpAccessChain %ptr_word %data %u %int_0"),
    (Some(AccessChain), "", "%a = OpAccessChain %ptr_word %data %int_0"),
    (Some(AccessChain), "", "%a = OpAccessChain %ptr_int %data %int_0 %int_0"),
    (Some(AccessChain), "%n = OpConstant %int -1", "%a = OpAccessChain %ptr_word %data %int_0 %n"),
    (None, "", "%a = OpAccessChain %ptr_word %data %uint_0 %uint_8"),
    (Some(AccessChain), "", "%n = OpArrayLength %uint %data 0"),
    (None, UNSIZED, "%n = OpArrayLength %uint %u 0"),
]};
