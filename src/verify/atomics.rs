//! Atomics, barriers and subgroup operations, with their scopes and memory semantics.

use super::{Invalid, Rule, arithmetic::MISMATCH, invalid::Validity, operation::Operation};
use crate::ir::{Inst, OpClass};
use spirv::{Capability, MemorySemantics as Semantics, Op::*, Scope, StorageClass};

pub(super) fn check(o: &Operation<'_, '_>) -> Validity {
    match o.op {
        ControlBarrier => {
            let fits = matches!(scope(o, 0)?, None | Some(Scope::Workgroup | Scope::Subgroup));
            o.check(Rule::Scope).require(fits, "only a workgroup or a subgroup can wait")?;
            check_ordering(o, 1, 2)
        }
        MemoryBarrier => check_ordering(o, 0, 1),
        op if op.is_atomic() => check_atomic(o),
        op if op.between(GroupNonUniformElect, GroupNonUniformQuadSwap) => check_subgroup(o),
        _ => Ok(()),
    }
}

fn check_atomic(o: &Operation<'_, '_>) -> Validity {
    use StorageClass::*;
    let check = o.check(Rule::Atomic);
    let data = check.some(o.pointee(0), "the operand is no pointer")?;
    let is_packed = data.is_floats() && o.cx.allows(Capability::AtomicFloat16VectorNV);
    let is_float = data.op == TypeFloat || is_packed;
    let fits = match o.op {
        AtomicLoad | AtomicStore | AtomicExchange => data.op == TypeInt || is_float,
        AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => is_float,
        _ => data.op == TypeInt,
    };
    check.require(fits, "this atomic operation does not take this type")?;
    let is_long = data.is_ints() && data.width == 64 && !o.cx.allows(Capability::Int64Atomics);
    o.check(Rule::Capability).forbid(is_long, "64-bit atomics need their capability")?;
    let is_shared = matches!(
        o.ty(0).class,
        Some(
            Uniform
                | StorageBuffer
                | Workgroup
                | Image
                | PhysicalStorageBuffer
                | TaskPayloadWorkgroupEXT
        )
    );
    check.require(is_shared, "Vulkan has no atomics in this storage class")?;

    let compares = matches!(o.op, AtomicCompareExchange | AtomicCompareExchangeWeak);
    let first_value = if compares { 4 } else { 3 };
    let returns_data = o.op == AtomicStore || o.result == data;
    check.require(returns_data && o.types_from(first_value).all(|ty| ty == data), MISMATCH)?;
    (2..first_value).try_for_each(|semantics| check_ordering(o, 1, semantics))
}

fn check_subgroup(o: &Operation<'_, '_>) -> Validity {
    let fits = matches!(scope(o, 0)?, None | Some(Scope::Subgroup));
    o.check(Rule::Scope).require(fits, "a subgroup operation has the scope Subgroup")?;
    let result = o.result;
    let is_data = result.is_numbers() || result.is_bools();
    let fits = match o.op {
        GroupNonUniformElect | GroupNonUniformAllEqual => result.op == TypeBool,
        GroupNonUniformAll | GroupNonUniformAny => result.op == TypeBool && o.keeps_type(1),
        GroupNonUniformBallot => result.is_int32(4) && o.ty(1).op == TypeBool,
        op if op.between(GroupNonUniformInverseBallot, GroupNonUniformBallotFindMSB) => true,
        op if op.between(GroupNonUniformIAdd, GroupNonUniformLogicalXor) => {
            is_data && o.ty(2) == result
        }
        _ => is_data && o.ty(1) == result && o.types_from(2).all(|lane| lane.op == TypeInt),
    };
    o.check(Rule::Subgroup).require(fits, MISMATCH)
}

/// The value of a scope or of semantics. None for a specialisation constant, where one is allowed.
fn constant(o: &Operation<'_, '_>, slot: usize, rule: Rule) -> Result<Option<u32>, Invalid> {
    let value = o.def(slot).and_then(Inst::constant_u32);
    let is_late = || o.is_constant(slot) && o.cx.allows(Capability::CooperativeMatrixNV);
    let fits = o.ty(slot).is_int32(1) && (value.is_some() || is_late());
    o.check(rule).require(fits, "scopes and semantics are 32-bit integer constants")?;
    Ok(value)
}

fn scope(o: &Operation<'_, '_>, slot: usize) -> Result<Option<Scope>, Invalid> {
    let known = |word| o.check(Rule::Scope).some(Scope::from_u32(word), "there is no such scope");
    constant(o, slot, Rule::Scope)?.map(known).transpose()
}

pub(super) fn check_memory_scope(
    o: &Operation<'_, '_>,
    slot: usize,
) -> Result<Option<Scope>, Invalid> {
    let (cx, scope) = (o.cx, scope(o, slot)?);
    let fits = match scope {
        Some(Scope::CrossDevice) => false,
        Some(Scope::QueueFamily) => cx.allows(Capability::VulkanMemoryModel),
        Some(Scope::Device) => {
            !cx.declares(Capability::VulkanMemoryModel)
                || cx.allows(Capability::VulkanMemoryModelDeviceScope)
        }
        _ => true,
    };
    o.check(Rule::Scope).require(fits, "the module's memory model lacks this scope")?;
    Ok(scope)
}

fn check_ordering(o: &Operation<'_, '_>, scope_slot: usize, slot: usize) -> Validity {
    let scope = check_memory_scope(o, scope_slot)?;
    let Some(word) = constant(o, slot, Rule::Semantics)? else { return Ok(()) };
    let (check, semantics) = (o.check(Rule::Semantics), Semantics::from_bits_truncate(word));
    let has = |any| semantics.intersects(any);
    let acquiring = Semantics::ACQUIRE | Semantics::ACQUIRE_RELEASE;
    let releasing = Semantics::RELEASE | Semantics::ACQUIRE_RELEASE;
    let (acquires, releases) = (has(acquiring), has(releasing));
    let orders = (semantics & (acquiring | releasing)).bits().count_ones();
    check.forbid(
        orders > 1 || has(Semantics::SEQUENTIALLY_CONSISTENT),
        "the order is at most one of Acquire, Release and AcquireRelease",
    )?;
    let suits = match o.op {
        AtomicStore => !acquires,
        AtomicLoad => !releases,
        AtomicCompareExchange | AtomicCompareExchangeWeak if slot == 3 => !releases,
        MemoryBarrier => orders == 1,
        _ => true,
    };
    check.require(suits, "the order does not suit the operation")?;
    let memory = Semantics::UNIFORM_MEMORY
        | Semantics::WORKGROUP_MEMORY
        | Semantics::IMAGE_MEMORY
        | Semantics::OUTPUT_MEMORY;
    check.require(has(memory) == (orders == 1), "an order and a storage class need each other")?;
    check
        .forbid(orders == 1 && scope == Some(Scope::Invocation), "one invocation needs no order")?;
    let modern = Semantics::OUTPUT_MEMORY
        | Semantics::MAKE_AVAILABLE
        | Semantics::MAKE_VISIBLE
        | Semantics::VOLATILE;
    let lacks_model = has(modern) && !o.cx.allows(Capability::VulkanMemoryModel);
    check.forbid(lacks_model, "these semantics need the Vulkan memory model")?;
    let is_idle = (has(Semantics::MAKE_AVAILABLE) && !releases)
        || (has(Semantics::MAKE_VISIBLE) && !acquires)
        || (has(Semantics::VOLATILE) && o.op.is_barrier());
    check.forbid(is_idle, "a flag does not suit the order or the operation")
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = {
    use Rule::{Atomic, Scope, Semantics, Subgroup};
    const SHARED: &str = "%p = OpTypePointer Workgroup %int | %v = OpVariable %p Workgroup | %u = OpUndef %int
        %acquire = OpConstant %int 0x102 | %memory = OpConstant %int 0x100 | %sequential = OpConstant %int 0x110";
    &[
    (None, SHARED, "%x = OpAtomicLoad %int %v %int_2 %acquire | OpControlBarrier %int_2 %int_2 %acquire"),
    (Some(Atomic), "", "%v = OpVariable %ptr_int Function | %x = OpAtomicLoad %int %v %int_1 %int_0"),
    (Some(Atomic), "", "%x = OpAtomicLoad %Data %data %int_1 %int_0"),
    (Some(Atomic), SHARED, "%x = OpAtomicIAdd %int %v %int_1 %int_0 %uint_1"),
    (Some(Scope), SHARED, "%x = OpAtomicLoad %int %v %int_0 %int_0"),
    (Some(Scope), SHARED, "%x = OpAtomicLoad %int %v %u %int_0"),
    (Some(Scope), "", "OpControlBarrier %int_1 %int_1 %int_0"),
    (Some(Semantics), SHARED, "OpAtomicStore %v %int_2 %acquire %int_1"),
    (Some(Semantics), SHARED, "OpAtomicStore %v %int_2 %memory %int_1"),
    (Some(Semantics), SHARED, "OpMemoryBarrier %int_2 %sequential"),
    (Some(Semantics), "", "OpMemoryBarrier %int_2 %int_0"),
    (Some(Scope), "OpCapability GroupNonUniform", "%x = OpGroupNonUniformElect %bool %int_2"),
    (Some(Subgroup), "OpCapability GroupNonUniformArithmetic", "%x = OpGroupNonUniformIAdd %int %int_3 Reduce %uint_1"),
]};
