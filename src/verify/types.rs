//! Type declarations, and what may be done with storage-only types.

use super::{
    Rule,
    invalid::Validity,
    operation::Operation,
    shape::{Contents, Shape},
};
use crate::ir::{Inst, OpClass, Version};
use spirv::{Capability, Decoration, Dim, Op, StorageClass};

pub(super) fn check(o: &Operation<'_, '_>) -> Validity {
    let (cx, check) = (o.cx, o.check(Rule::TypeDeclaration));
    let part = |slot| cx.shape(o.word(slot));
    match o.inst.op() {
        Op::TypeVoid | Op::TypeBool | Op::TypeSampler => {}
        Op::TypeInt | Op::TypeFloat => check_number(o)?,
        Op::TypeVector => {
            let is_scalar = matches!(o.def_op(0), Op::TypeBool | Op::TypeInt | Op::TypeFloat);
            check.require(is_scalar, "a vector's components are scalars")?;
            let is_long = o.word(1) > 0 && cx.declares(Capability::LongVectorEXT);
            check.require(
                (2..=4).contains(&o.word(1)) || is_long,
                "a vector has 2 to 4 components",
            )?;
        }
        Op::TypeMatrix => {
            let is_column = part(0).is_vector() && (part(0).is_floats() || part(0).foreign);
            let fits = is_column && (2..=4).contains(&o.word(1));
            check.require(fits, "a matrix has 2 to 4 columns, each a vector of floats")?;
        }
        Op::TypeImage => check_image(o)?,
        Op::TypeSampledImage => {
            let image =
                check.some(o.def(0).filter(|t| t.op() == Op::TypeImage), "this is no image")?;
            let is_buffer = image.word(1) == Dim::DimBuffer as u32 && cx.is_at_least(Version::V1_6);
            check.require(image.word(5) == 1 && !is_buffer, "this image cannot be sampled")?;
        }
        Op::TypeFunction => {
            check.forbid(part(0).op == Op::TypeFunction, "a function cannot return a function")?;
            (1..o.len()).try_for_each(|slot| check_has_values(o, part(slot)))?;
        }
        // The rest may be declared more than once.
        Op::TypeArray | Op::TypeRuntimeArray => return check_array(o, part(0)),
        Op::TypeStruct => return check_struct(o),
        Op::TypePointer => {
            check.forbid(part(1).op == Op::TypeFunction, "there are no function pointers")?;
            return check.require(is_vulkan_class(o.word(0)), "Vulkan has no such storage class");
        }
        Op::TypeForwardPointer => {
            let physical = StorageClass::PhysicalStorageBuffer as u32;
            let fits = |pointer: Inst<'_>| {
                (pointer.op(), pointer.word(0), o.word(1)) == (Op::TypePointer, physical, physical)
                    && pointer.def_at(1).is_some_and(|pointee| pointee.op() == Op::TypeStruct)
            };
            let cause = "only a physical pointer to a struct may be announced";
            return check.require(o.def(0).is_some_and(fits), cause);
        }
        _ => return Ok(()),
    }
    let is_repeated = cx.module.find_globals(o.inst.get().clone()).any(|other| other != o.inst)
        && !cx.module.has_extension("SPV_VALIDATOR_ignore_type_decl_unique");
    o.check(Rule::DuplicateType).forbid(is_repeated, "this type may be declared only once")
}

fn is_vulkan_class(word: u32) -> bool {
    use StorageClass::*;
    match StorageClass::from_u32(word) {
        Some(class) => !matches!(class, CrossWorkgroup | Generic | AtomicCounter),
        // Extensions take their numbers from here.
        None => (4096..=u16::MAX.into()).contains(&word),
    }
}

fn check_number(o: &Operation<'_, '_>) -> Validity {
    use Capability::*;
    let check = o.check(Rule::TypeDeclaration);
    let any = |capabilities: &[Capability]| capabilities.iter().any(|&c| o.cx.allows(c));
    let stores_8 =
        [StorageBuffer8BitAccess, StoragePushConstant8, WorkgroupMemoryExplicitLayout8BitAccessKHR];
    let stores_16 = [
        StorageBuffer16BitAccess,
        StoragePushConstant16,
        StorageInputOutput16,
        WorkgroupMemoryExplicitLayout16BitAccessKHR,
    ];
    let has_amd_halves = || {
        let names = ["SPV_AMD_gpu_shader_half_float", "SPV_AMD_gpu_shader_half_float_fetch"];
        names.iter().any(|name| o.cx.module.has_extension(name))
    };
    let enabled = match (o.op, o.word(0)) {
        (Op::TypeFloat, width) if o.len() > 1 => {
            return check.require(width <= 16, "no such float");
        }
        (_, 32) => true,
        (Op::TypeInt, 8) => any(&[Int8]) || any(&stores_8),
        (Op::TypeInt, 16) => any(&[Int16]) || any(&stores_16),
        (Op::TypeInt, 64) => any(&[Int64]),
        (Op::TypeFloat, 16) => any(&[Float16]) || any(&stores_16) || has_amd_halves(),
        (Op::TypeFloat, 64) => any(&[Float64]),
        _ => return check.fail("Vulkan has no numbers of this width"),
    };
    o.check(Rule::Capability).require(enabled, "numbers of this width need a capability")?;
    check.forbid(o.word(0) == 32 && o.word(1) > 1, "signedness is 0 or 1")
}

fn check_image(o: &Operation<'_, '_>) -> Validity {
    let (check, texel) = (o.check(Rule::TypeDeclaration), o.cx.shape(o.word(0)));
    let fits = matches!((texel.op, texel.width), (Op::TypeInt, 32 | 64) | (Op::TypeFloat, 32));
    check.require(fits, "texels are 32-bit numbers or 64-bit integers")?;
    let in_range = Dim::from_u32(o.word(1)).is_some()
        && o.word(2) <= 2
        && o.word(3) <= 1
        && o.word(4) <= 1
        && (1..=2).contains(&o.word(5));
    check.require(in_range, "an image parameter is out of range")
}

fn check_has_values(o: &Operation<'_, '_>, part: &Shape) -> Validity {
    let is_empty = matches!(part.op, Op::TypeVoid | Op::TypeFunction);
    o.check(Rule::TypeDeclaration).forbid(is_empty, format_args!("{} has no values", part.id))
}

fn check_array(o: &Operation<'_, '_>, element: &Shape) -> Validity {
    check_has_values(o, element)?;
    let is_unsized = element.op == Op::TypeRuntimeArray;
    o.check(Rule::RuntimeArray).forbid(is_unsized, "a runtime array is no array's element")?;
    let has_stride = || o.cx.module.has_decoration(o.inst, Decoration::ArrayStride);
    let cause = "an array of blocks has no stride";
    o.check(Rule::ExplicitLayout).forbid(element.block.is_some() && has_stride(), cause)?;
    if o.op == Op::TypeRuntimeArray {
        return Ok(());
    }
    let is_empty = o.def(1).and_then(Inst::constant).is_some_and(|length| {
        length.bits() == 0 || (length.ty().is_signed() && length.signed() < 0)
    });
    let fits = o.is_constant(1) && o.ty(1).op == Op::TypeInt && !is_empty;
    o.check(Rule::TypeDeclaration).require(fits, "an array's length is a positive integer constant")
}

fn check_struct(o: &Operation<'_, '_>) -> Validity {
    let (cx, nested) = (o.cx, o.check(Rule::NestedBlock));
    let is_block = cx.module.decorations(o.inst).iter().any(|decorated| {
        matches!(decorated.decoration(), Some(Decoration::Block | Decoration::BufferBlock))
    });
    let may_hold_handles = cx.options.before_hlsl_legalization
        || cx.allows(Capability::BindlessTextureNV)
        || cx.allows(Capability::DescriptorHeapEXT);
    for (index, member) in o.inst.operand_ids().map(|id| cx.shape(id)).enumerate() {
        check_has_values(o, member)?;
        nested.forbid(is_block && member.holds(Contents::BLOCK), "a block holds another block")?;
        nested.forbid(member.has_built_in, "a struct of built-ins is no other struct's member")?;
        let misplaced = member.op == Op::TypeRuntimeArray && !(is_block && index + 1 == o.len());
        let cause = "a runtime array may only be the last member of a block";
        o.check(Rule::RuntimeArray).forbid(misplaced, cause)?;
        let is_handle = member.holds(Contents::HANDLE) && !may_hold_handles;
        o.check(Rule::TypeDeclaration).forbid(is_handle, "a struct holds an image or a sampler")?;
    }
    Ok(())
}

/// Without its arithmetic capability, an 8- or 16-bit number is only loaded, stored and widened.
pub(super) fn check_storage_only(o: &Operation<'_, '_>) -> Validity {
    use Op::*;
    let is_narrow = |ty: &Shape| ty.holds(Contents::STORAGE_ONLY);
    let (makes, takes) = (is_narrow(o.result), o.types_from(0).any(is_narrow));
    if !makes && !takes {
        return Ok(());
    }
    let allowed = match o.op {
        _ if o.inst.op().is_constant() => false,
        CopyObject | Store | FConvert | UConvert | SConvert => true,
        Load => !o.result.is_array() && o.result.op != TypeStruct,
        Undef | Bitcast | CopyLogical => false,
        op if op.between(VectorExtractDynamic, Transpose) => false,
        op if op.between(ConvertFToU, ConvertUToF) => false,
        _ => !takes || o.inst.is_non_semantic(),
    };
    let cause = "an 8- or 16-bit type needs its arithmetic capability for this";
    o.check(Rule::StorageOnlyType).require(allowed, cause)
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = { use Rule::*; &[
    (Some(DuplicateType), "%t = OpTypeVector %int 2", ""),
    (Some(DuplicateType), "%t = OpTypeFunction %void", ""),
    (None, "%t = OpTypePointer Function %int | %u = OpTypeArray %int %uint_8", ""),
    (Some(Capability), "%t = OpTypeInt 64 0", ""),
    (Some(Capability), "%t = OpTypeFloat 16", ""),
    (Some(TypeDeclaration), "%t = OpTypeInt 24 0", ""),
    (Some(TypeDeclaration), "%t = OpTypeVector %int 5", ""),
    (Some(TypeDeclaration), "%t = OpTypeVector %ivec2 2", ""),
    (Some(TypeDeclaration), "%t = OpTypeMatrix %ivec2 2", ""),
    (Some(TypeDeclaration), "%t = OpTypeArray %int %int_0", ""),
    (Some(TypeDeclaration), "%t = OpTypeArray %int %float_1", ""),
    (Some(TypeDeclaration), "%t = OpTypeStruct %void", ""),
    (Some(TypeDeclaration), "%s = OpTypeSampler | %t = OpTypeStruct %s", ""),
    (Some(TypeDeclaration), "%t = OpTypeImage %bool 2D 0 0 0 1 Unknown", ""),
    (Some(TypeDeclaration), "%t = OpTypePointer CrossWorkgroup %int", ""),
    (Some(NestedBlock), "OpDecorate %t Block | %a = OpTypeArray %Data %int_2 | %t = OpTypeStruct %a", ""),
    (None, "%t = OpTypeStruct %Data", ""),
    (Some(RuntimeArray), "%r = OpTypeRuntimeArray %int | %t = OpTypeStruct %r", ""),
    (Some(RuntimeArray), "%r = OpTypeRuntimeArray %int | %t = OpTypeArray %r %int_2", ""),
    (Some(ExplicitLayout), "OpDecorate %t ArrayStride 32 | %t = OpTypeArray %Data %int_2", ""),
    (Some(StorageOnlyType), "OpCapability StorageBuffer16BitAccess | %h = OpTypeFloat 16 | %x = OpConstant %h 1", ""),
    (Some(StorageOnlyType), "OpCapability StorageBuffer16BitAccess | %h = OpTypeFloat 16",
        "%x = OpFConvert %h %float_1 | %y = OpFAdd %h %x %x"),
    (None, "OpCapability StorageBuffer16BitAccess | %h = OpTypeFloat 16",
        "%x = OpFConvert %h %float_1 | %y = OpCopyObject %h %x | %z = OpFConvert %float %y"),
]};
