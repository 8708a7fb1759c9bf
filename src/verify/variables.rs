//! Variables: their storage classes, types and initialisers.

use super::{
    Rule,
    invalid::Validity,
    operation::Operation,
    shape::{Contents, Shape},
};
use crate::ir::Version;
use spirv::{
    Capability, Decoration, Op,
    StorageClass::{self, *},
};

pub(super) fn check(o: &Operation<'_, '_>) -> Validity {
    if o.op != Op::Variable || o.result.foreign {
        return Ok(());
    }
    let (cx, check) = (o.cx, o.check(Rule::Variable));
    let class = o.result.class.filter(|&class| class as u32 == o.word(0));
    let class = check.some(class, "the type is no pointer into the variable's storage class")?;
    let is_placed = (class == Function) == o.inst.block().is_some();
    check.require(is_placed, "exactly the variables in a function have the class Function")?;
    check.forbid(class == PhysicalStorageBuffer, "no variable is in a physical buffer")?;

    let value = cx.shape(o.result.inner);
    let is_local = matches!(class, Function | Private);
    let is_visible = matches!(class, Uniform | StorageBuffer | PushConstant | Input | Output);
    let shows_bool = is_visible
        && value.holds(Contents::BOOL)
        && !cx.module.has_decoration(o.inst, Decoration::BuiltIn);
    check.forbid(shows_bool, "a boolean has no form outside the shader")?;

    let holds_pointer =
        value.holds(if is_local { Contents::FIXED_POINTER } else { Contents::LOGICAL_POINTER });
    let cause = "a variable cannot hold this pointer";
    o.check(Rule::LogicalPointer)
        .forbid(holds_pointer && !cx.options.relax_logical_pointer, cause)?;

    let is_plain_workgroup =
        class == Workgroup && !cx.allows(Capability::WorkgroupMemoryExplicitLayoutKHR);
    let is_narrow = value.holds(Contents::STORAGE_ONLY) && (is_local || is_plain_workgroup);
    o.check(Rule::StorageOnlyType)
        .forbid(is_narrow, "this 8- or 16-bit type is for buffers only")?;

    check_runtime_array(o, class, value)?;
    check_resource(o, class, value)?;
    check_layout(o, class, value)?;
    check_initializer(o, class, value)
}

fn check_runtime_array(o: &Operation<'_, '_>, class: StorageClass, value: &Shape) -> Validity {
    let last_member = || o.cx.part(value, value.count?.checked_sub(1)?);
    let fits = match value.op {
        Op::TypeRuntimeArray => {
            matches!(class, StorageBuffer | Uniform | UniformConstant)
                && o.cx.allows(Capability::RuntimeDescriptorArray)
        }
        Op::TypeStruct if last_member().is_some_and(|last| last.op == Op::TypeRuntimeArray) => {
            matches!(class, StorageBuffer | Uniform)
        }
        _ => true,
    };
    o.check(Rule::RuntimeArray).require(fits, "this variable cannot hold a runtime array")
}

fn check_resource(o: &Operation<'_, '_>, class: StorageClass, value: &Shape) -> Validity {
    let (check, one) = (o.check(Rule::Resource), o.cx.resource(value));
    let fits = match class {
        PushConstant => value.block == Some(Decoration::Block),
        StorageBuffer => one.block == Some(Decoration::Block),
        Uniform => one.block.is_some(),
        UniformConstant => one.foreign || (one.holds(Contents::HANDLE) && one.count.is_none()),
        _ => return Ok(()),
    };
    check.require(fits, format_args!("this is no type for a {class:?} variable"))?;
    let has = |decoration| o.cx.module.has_decoration(o.inst, decoration);
    let is_bound = class == PushConstant
        || o.cx.options.before_hlsl_legalization
        || (has(Decoration::DescriptorSet) && has(Decoration::Binding))
        || has(Decoration::BuiltIn);
    check.require(is_bound, "a resource needs a descriptor set and a binding")
}

/// Whether there are offsets and strides. Their values are left to spirv-val, as they depend on
/// the device's features.
fn check_layout(o: &Operation<'_, '_>, class: StorageClass, value: &Shape) -> Validity {
    let (cx, check) = (o.cx, o.check(Rule::ExplicitLayout));
    let is_forbidden = match class {
        Uniform | StorageBuffer | PushConstant => {
            // With descriptor heaps, other decorations give offsets.
            let lacks =
                value.holds(Contents::NO_LAYOUT) && !cx.allows(Capability::DescriptorHeapEXT);
            return check.forbid(lacks, "a type in a buffer lacks an offset or a stride");
        }
        Workgroup => {
            value.block.is_none() || !cx.allows(Capability::WorkgroupMemoryExplicitLayoutKHR)
        }
        Function | Private => cx.is_at_least(Version::V1_5),
        _ => false,
    };
    let cause = format_args!("a {class:?} variable has a type with an explicit layout");
    let is_needless = is_forbidden && value.holds(Contents::LAYOUT);
    check.forbid(is_needless && !cx.options.allow_needless_layout, cause)
}

fn check_initializer(o: &Operation<'_, '_>, class: StorageClass, value: &Shape) -> Validity {
    let Some(initializer) = o.def(1) else { return Ok(()) };
    let check = o.check(Rule::Initializer);
    let is_global = initializer.section().is_some()
        && matches!(initializer.op(), Op::Variable | Op::UntypedVariableKHR);
    check.require(o.is_constant(1) || is_global, "the initialiser is no constant")?;
    check.require(o.ty(1) == value, "the initialiser does not have the variable's type")?;
    match class {
        Function | Private | Output => Ok(()),
        Workgroup => {
            check.require(o.def_op(1) == Op::ConstantNull, "only null initialises Workgroup memory")
        }
        _ => check.fail(format_args!("a {class:?} variable takes no initialiser")),
    }
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = { use Rule::*; &[
    (Some(Variable), "", "%v = OpVariable %int Function"),
    (Some(Variable), "", "%v = OpVariable %ptr_int Private"),
    (Some(Variable), "%v = OpVariable %ptr_int Function", ""),
    (Some(Variable), "%p = OpTypePointer Input %bool | %v = OpVariable %p Input", ""),
    (Some(LogicalPointer), "%p = OpTypePointer Function %ptr_int", "%v = OpVariable %p Function"),
    (Some(StorageOnlyType), "OpCapability StorageBuffer16BitAccess | %h = OpTypeFloat 16 | %p = OpTypePointer Function %h",
        "%v = OpVariable %p Function"),
    (Some(RuntimeArray), "%r = OpTypeRuntimeArray %int | %p = OpTypePointer Private %r | %v = OpVariable %p Private", ""),
    (Some(Resource), "%v = OpVariable %ptr_Data StorageBuffer", ""),
    (Some(Resource), "%p = OpTypePointer PushConstant %int | %v = OpVariable %p PushConstant", ""),
    (Some(ExplicitLayout), "OpDecorate %s Block | %s = OpTypeStruct %int | %p = OpTypePointer PushConstant %s
        %v = OpVariable %p PushConstant", ""),
    (Some(ExplicitLayout), "%p = OpTypePointer Workgroup %words | %v = OpVariable %p Workgroup", ""),
    (Some(ExplicitLayout), "; spv1.5 | %p = OpTypePointer Function %words", "%v = OpVariable %p Function"),
    (None, "; spv1.4 | %p = OpTypePointer Function %words", "%v = OpVariable %p Function"),
    (Some(Initializer), "", "%v = OpVariable %ptr_int Function %uint_1"),
    (Some(Initializer), "%u = OpUndef %int", "%v = OpVariable %ptr_int Function %u"),
    (Some(Initializer), "%p = OpTypePointer Workgroup %int | %v = OpVariable %p Workgroup %int_0", ""),
]};
