//! Traits of images and samplers.

use super::{
    Remedy::{self, Replace},
    declarations::held_in,
    pattern::{
        Pattern,
        Test::{Code, Global},
        origin, original, pattern,
    },
};
use crate::ir::{Inst, OpClass, Type, TypeKind};
use spirv::{Decoration, Dim, GlslStd450Op, ImageOperands, Op, StorageClass};

pub const BROAD: &[Pattern] = &[
    pattern("array of images", Replace, Global(is_array_of_images)),
    pattern("arrayed image", Replace, Global(|def| def.op() == Op::TypeImage && is_arrayed(def))),
    pattern(
        "fetch with an offset",
        Replace,
        Code(|_, inst| {
            inst.op() == Op::ImageFetch
                && operands(inst).intersects(ImageOperands::OFFSET | ImageOperands::CONST_OFFSET)
        }),
    ),
    pattern(
        "constant layer that is not whole",
        Remedy::RoundLayer,
        Code(|_, inst| {
            let constant = layer(inst).and_then(|layer| layer.constant()?.float());
            constant.is_some_and(|layer| layer.fract() != 0.0)
        }),
    ),
    pattern(
        "depth comparison at another level than 0",
        Replace,
        Code(|_, inst| {
            let level = || inst.def_at(4).map(original).and_then(Inst::constant);
            let is_zero = || level().is_some_and(|level| level.bits() == 0);
            matches!(inst.op(), Op::ImageSampleDrefExplicitLod | Op::ImageSampleProjDrefExplicitLod)
                && !(operands(inst).contains(ImageOperands::LOD) && is_zero())
        }),
    ),
];

pub const NARROW: &[Pattern] = &[
    pattern(
        "depth image read without a comparison",
        Replace,
        Code(|_, inst| {
            let reads = takes_sampler(inst) || inst.op() == Op::ImageFetch;
            let is_depth = || inst.def_at(0).and_then(image_type).is_some_and(|ty| ty.word(2) == 1);
            reads && !compares_depth(inst) && is_depth()
        }),
    ),
    pattern(
        "access to a sample of a storage image",
        Replace,
        Code(|_, inst| {
            matches!(inst.op(), Op::ImageRead | Op::ImageWrite)
                && operands(inst).contains(ImageOperands::SAMPLE)
        }),
    ),
    pattern(
        "copy of a sampled image",
        Replace,
        Code(|_, inst| inst.op() == Op::CopyObject && original(inst).op() == Op::SampledImage),
    ),
    pattern("array of images or samplers", Replace, Global(is_array_of_handles)),
    pattern(
        "runtime array of images or samplers",
        Replace,
        Global(|def| {
            held_in(def, StorageClass::UniformConstant)
                .is_some_and(|ty| ty.def().op() == Op::TypeRuntimeArray)
        }),
    ),
    pattern(
        "fetch without a level",
        Replace,
        Code(|_, inst| {
            inst.op() == Op::ImageFetch
                && !operands(inst).intersects(ImageOperands::LOD | ImageOperands::SAMPLE)
        }),
    ),
    pattern(
        "coherent or volatile image",
        Replace,
        Global(|def| {
            let has = |decoration| def.module().has_decoration(def, decoration);
            held_in(def, StorageClass::UniformConstant).is_some()
                && (has(Decoration::Coherent) || has(Decoration::Volatile))
        }),
    ),
    pattern(
        "depth comparison beside other sampling",
        Replace,
        Code(|_, inst| {
            let is_plain = |other: &Inst<'_>| takes_sampler(*other) && !compares_depth(*other);
            let mut others = inst.module().insts().filter(is_plain).flat_map(sources);
            let may_be_shared = |def: Inst<'_>| {
                let is_parameter = |def: Inst<'_>| def.op() == Op::FunctionParameter;
                sources(inst).any(|own| own == def || is_parameter(own) || is_parameter(def))
            };
            compares_depth(inst) && others.any(may_be_shared)
        }),
    ),
    pattern(
        "element of a parameter that is an array of images",
        Replace,
        Code(|_, inst| {
            inst.op().is_access_chain()
                && image_type(inst).is_some()
                && source(inst).op() == Op::FunctionParameter
        }),
    ),
    pattern(
        "unsigned coordinate of three or four components",
        Replace,
        Code(|_, inst| {
            matches!(inst.op(), Op::ImageFetch | Op::ImageRead | Op::ImageWrite)
                && inst.type_at(1).is_some_and(|ty| ty.lanes() > 2 && !ty.scalar().is_signed())
        }),
    ),
    pattern(
        "layer that may not be whole",
        Remedy::RoundLayer,
        Code(|_, inst| layer_index(inst).is_some() && !layer(inst).is_some_and(is_whole)),
    ),
    pattern(
        "bias in one dimension",
        Replace,
        Code(|_, inst| {
            has_dimension(inst, Dim::Dim1D) && operands(inst).contains(ImageOperands::BIAS)
        }),
    ),
    pattern(
        "depth comparison with a bias",
        Replace,
        Code(|_, inst| compares_depth(inst) && operands(inst).contains(ImageOperands::BIAS)),
    ),
    pattern(
        "depth comparison in an array of images",
        Replace,
        Code(|_, inst| compares_depth(inst) && sources(inst).any(is_array_of_handles)),
    ),
    pattern(
        "depth comparison with a parameter",
        Replace,
        Code(|_, inst| {
            compares_depth(inst) && sources(inst).any(|def| def.op() == Op::FunctionParameter)
        }),
    ),
    pattern(
        "fetch from an array of images",
        Replace,
        Code(|_, inst| inst.op() == Op::ImageFetch && sources(inst).any(is_array_of_images)),
    ),
    pattern(
        "storage access or query in an array of images",
        Replace,
        Code(|_, inst| {
            let is_query = inst.op().between(Op::ImageQuerySizeLod, Op::ImageQuerySamples);
            (is_query || matches!(inst.op(), Op::ImageRead | Op::ImageWrite))
                && sources(inst).any(is_array_of_images)
        }),
    ),
    pattern(
        "level of a depth image in an array of images",
        Replace,
        Code(|_, inst| {
            let is_depth = || inst.def_at(0).and_then(image_type).is_some_and(|ty| ty.word(2) == 1);
            is_sample(inst)
                && !compares_depth(inst)
                && operands(inst).contains(ImageOperands::LOD)
                && is_depth()
                && sources(inst).any(is_array_of_images)
        }),
    ),
    pattern(
        "offset that is the same along each axis",
        Replace,
        Code(|_, inst| {
            let is_splat = |offset: Inst<'_>| {
                offset.op() == Op::ConstantComposite
                    && offset.operand_ids().all(|lane| lane == offset.id_at(0))
            };
            operands(inst).contains(ImageOperands::CONST_OFFSET)
                && inst.id_operands().last().and_then(|it| it.def()).is_some_and(is_splat)
        }),
    ),
    pattern(
        "offset in one dimension",
        Replace,
        Code(|_, inst| {
            has_dimension(inst, Dim::Dim1D) && operands(inst).contains(ImageOperands::CONST_OFFSET)
        }),
    ),
    pattern(
        "element of an array of images as an argument",
        Replace,
        Code(|_, inst| {
            inst.op() == Op::FunctionCall
                && inst.id_operands().filter_map(|it| it.def()).map(source).any(is_array_of_handles)
        }),
    ),
    pattern(
        "storage image as an argument",
        Replace,
        Code(|_, inst| {
            let mut images = inst.id_operands().filter_map(|it| image_type(it.def()?));
            inst.op() == Op::FunctionCall && images.any(|image| image.word(5) == 2)
        }),
    ),
    pattern(
        "write to an image that is a parameter",
        Replace,
        Code(|_, inst| {
            inst.op() == Op::ImageWrite
                && sources(inst).any(|def| def.op() == Op::FunctionParameter)
        }),
    ),
    pattern(
        "sample of an image of integers",
        Replace,
        Code(|_, inst| is_sample(inst) && inst.ty().is_some_and(|ty| ty.scalar().is_int())),
    ),
    pattern(
        "access to a storage cube",
        Replace,
        Code(|_, inst| {
            matches!(inst.op(), Op::ImageRead | Op::ImageWrite) && has_dimension(inst, Dim::DimCube)
        }),
    ),
    pattern(
        "multisampled image",
        Replace,
        Global(|def| def.op() == Op::TypeImage && def.word(4) == 1),
    ),
    pattern(
        "arrayed image of one dimension",
        Replace,
        Global(|def| {
            def.op() == Op::TypeImage && is_arrayed(def) && def.word(1) == Dim::Dim1D as u32
        }),
    ),
    pattern(
        "size of an arrayed image",
        Replace,
        Code(|_, inst| {
            matches!(inst.op(), Op::ImageQuerySize | Op::ImageQuerySizeLod)
                && inst.def_at(0).and_then(image_type).is_some_and(is_arrayed)
        }),
    ),
];

fn is_sample(inst: Inst<'_>) -> bool {
    inst.op().between(Op::ImageSampleImplicitLod, Op::ImageSampleProjDrefExplicitLod)
}

fn takes_sampler(inst: Inst<'_>) -> bool {
    is_sample(inst) || matches!(inst.op(), Op::ImageGather | Op::ImageDrefGather)
}

fn compares_depth(inst: Inst<'_>) -> bool {
    use Op::*;
    matches!(inst.op(), ImageSampleDrefImplicitLod | ImageSampleDrefExplicitLod | ImageDrefGather)
        || inst.op().between(ImageSampleProjDrefImplicitLod, ImageSampleProjDrefExplicitLod)
}

fn is_arrayed(image_type: Inst<'_>) -> bool {
    image_type.word(3) == 1
}

fn has_dimension(inst: Inst<'_>, dimension: Dim) -> bool {
    inst.def_at(0).and_then(image_type).is_some_and(|image| image.word(1) == dimension as u32)
}

/// The `OpTypeImage` of an image, a sampled image, or a pointer to either.
fn image_type(value: Inst<'_>) -> Option<Inst<'_>> {
    let ty = value.ty().filter(|_| value.op() != Op::Function)?;
    let held = ty.pointee().unwrap_or(ty).def();
    let image = if held.op() == Op::TypeSampledImage { held.def_at(0)? } else { held };
    (image.op() == Op::TypeImage).then_some(image)
}

fn is_array_of_images(def: Inst<'_>) -> bool {
    let held = held_in(def, StorageClass::UniformConstant).and_then(Type::element);
    held.is_some_and(|element| matches!(element.kind(), TypeKind::Image))
}

fn is_array_of_handles(def: Inst<'_>) -> bool {
    held_in(def, StorageClass::UniformConstant).and_then(Type::element).is_some()
}

/// The variable or parameter that a handle comes from.
fn source(handle: Inst<'_>) -> Inst<'_> {
    use Op::*;
    origin(handle, |op| {
        matches!(op, Load | CopyObject | Image | SampledImage) || op.is_access_chain()
    })
}

/// Where the image of an image instruction comes from, and its sampler.
fn sources(inst: Inst<'_>) -> impl Iterator<Item = Inst<'_>> {
    let image = inst.def_at(0).map(original);
    let sampler = image.filter(|def| def.op() == Op::SampledImage).and_then(|def| def.def_at(1));
    image.into_iter().chain(sampler).map(source)
}

/// Which component of a sample's coordinate is the layer, if its image is arrayed.
pub fn layer_index(inst: Inst<'_>) -> Option<u32> {
    if !takes_sampler(inst) {
        return None;
    }
    let image = inst.def_at(0).and_then(image_type).filter(|&image| is_arrayed(image))?;
    Some(match Dim::from_u32(image.word(1))? {
        Dim::Dim1D => 1,
        Dim::DimCube => 3,
        _ => 2,
    })
}

/// The value that a sample's layer is, if its coordinate is put together from scalars.
fn layer(inst: Inst<'_>) -> Option<Inst<'_>> {
    let (index, coordinate) = (layer_index(inst)?, original(inst.def_at(1)?));
    let is_of_scalars = coordinate.operands.len() == coordinate.ty()?.lanes() as usize;
    let layer = match coordinate.op() {
        Op::ConstantComposite | Op::CompositeConstruct if is_of_scalars => index as usize,
        Op::CompositeInsert if coordinate.word(2) == index => 0,
        _ => return None,
    };
    coordinate.def_at(layer).map(original)
}

fn is_whole(value: Inst<'_>) -> bool {
    use GlslStd450Op::*;
    matches!(value.op(), Op::ConvertSToF | Op::ConvertUToF)
        || matches!(value.glsl_op(), Some(Round | RoundEven | Floor | Ceil | Trunc))
        || value.constant().and_then(|it| it.float()).is_some_and(|it| it.fract() == 0.0)
}

/// The image operands that an instruction has.
fn operands(inst: Inst<'_>) -> ImageOperands {
    ImageOperands::from_bits_retain(inst.image_operands_slot().map_or(0, |slot| inst.word(slot)))
}
