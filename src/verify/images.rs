//! Sampling, reading, writing and querying images. Sparse results are left to spirv-val.

use super::{
    Invalid, Rule, arithmetic::MISMATCH, atomics, invalid::Validity, operation::Operation,
    shape::Shape,
};
use crate::ir::{Id, OpClass};
use spirv::{Capability, Dim, ImageOperands as Mask, Op, Op::*, StorageClass};

/// The parameters of an image type.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Form {
    texel: Id,
    dim: Option<Dim>,
    /// 1 if it is arrayed.
    layers: u32,
    multisampled: bool,
    is_storage: bool,
    format: u32,
}

impl Form {
    fn of(o: &Operation<'_, '_>, ty: &Shape, wanted: Op) -> Result<Form, Invalid> {
        let image = if ty.op == TypeSampledImage { ty.inner } else { ty.id };
        let def = o.cx.module.def(image).filter(|_| ty.op == wanted);
        let def = o.check(Rule::Image).some(def, format_args!("an Op{wanted:?} is due"))?;
        Ok(Form {
            texel: def.id_at(0),
            dim: Dim::from_u32(def.word(1)),
            layers: def.word(3),
            multisampled: def.word(4) != 0,
            is_storage: def.word(5) == 2,
            format: def.word(6),
        })
    }

    /// How many coordinates lie within one layer.
    fn axes(self) -> u32 {
        match self.dim {
            Some(Dim::Dim1D | Dim::DimBuffer) => 1,
            Some(Dim::Dim3D | Dim::DimCube) => 3,
            _ => 2,
        }
    }

    fn is_cube(self) -> bool {
        self.dim == Some(Dim::DimCube)
    }
}

pub(super) fn check(o: &Operation<'_, '_>) -> Validity {
    check_sampled_operands(o)?;
    let (check, result) = (o.check(Rule::Image), o.result);
    let fits = match o.op {
        SampledImage => {
            Form::of(o, result, TypeSampledImage)? == Form::of(o, o.ty(0), TypeImage)?
                && o.ty(1).op == TypeSampler
        }
        Image => o.ty(0).op == TypeSampledImage && o.ty(0).inner == result.id,
        ImageTexelPointer => {
            Form::of(o, o.pointee(0).unwrap_or(&Shape::NONE), TypeImage)?;
            result.class == Some(StorageClass::Image) && o.ty(1).is_ints() && o.ty(2).op == TypeInt
        }
        op if op.between(ImageSampleImplicitLod, ImageWrite) => return check_access(o),
        ImageQuerySize | ImageQuerySizeLod => {
            let form = Form::of(o, o.ty(0), TypeImage)?;
            let sizes = form.axes() - u32::from(form.is_cube()) + form.layers;
            result.is_ints() && result.lanes == sizes && o.types_from(1).all(|lod| lod.is_int32(1))
        }
        ImageQueryLod => {
            let (form, at) = (Form::of(o, o.ty(0), TypeSampledImage)?, o.ty(1));
            result.is_floats() && result.lanes == 2 && at.is_floats() && at.lanes >= form.axes()
        }
        ImageQueryLevels | ImageQuerySamples => o.ty(0).op == TypeImage && result.op == TypeInt,
        _ => true,
    };
    check.require(fits, MISMATCH)
}

/// The result of `OpSampledImage` is no real value: it goes straight to its user.
fn check_sampled_operands(o: &Operation<'_, '_>) -> Validity {
    let defs = o.arguments.iter().filter_map(|argument| argument.def);
    for def in defs.filter(|def| def.op() == SampledImage) {
        let check = o.check(Rule::SampledImage);
        check
            .require(def.block() == o.inst.block(), "a sampled image is used outside its block")?;
        let is_passed_on =
            matches!(o.op, Phi | Select | FunctionCall | ReturnValue | CompositeConstruct);
        check.forbid(is_passed_on, "a sampled image cannot be passed on")?;
    }
    Ok(())
}

fn check_access(o: &Operation<'_, '_>) -> Validity {
    let check = o.check(Rule::Image);
    let is_direct = matches!(o.op, ImageFetch | ImageRead | ImageWrite);
    let form = Form::of(o, o.ty(0), if is_direct { TypeImage } else { TypeSampledImage })?;
    let needs_storage = matches!(o.op, ImageRead | ImageWrite);
    check.require(form.is_storage == needs_storage, "the image is of the wrong kind for this")?;

    let compares = matches!(
        o.op,
        ImageSampleDrefImplicitLod
            | ImageSampleDrefExplicitLod
            | ImageSampleProjDrefImplicitLod
            | ImageSampleProjDrefExplicitLod
    );
    let texel_fits = match o.op {
        ImageWrite => o.ty(2).scalar == form.texel,
        _ => o.result.scalar == form.texel && o.result.lanes == if compares { 1 } else { 4 },
    };
    check.require(texel_fits, "the texel's type does not match the image")?;
    if compares || o.op == ImageDrefGather {
        check.require(o.ty(2).is_float32(1), "the depth reference is no float")?;
    } else if o.op == ImageGather {
        check.require(o.ty(2).is_int32(1) && o.is_constant(2), "the component is no constant")?;
    }

    let at = o.ty(1);
    let has_kind = match o.op {
        ImageFetch => at.is_ints(),
        ImageSampleExplicitLod | ImageRead | ImageWrite => at.is_numbers(),
        _ => at.is_floats(),
    };
    let projects = o.op.between(ImageSampleProjImplicitLod, ImageSampleProjDrefExplicitLod);
    // A cube array's face and layer share one coordinate when it is not sampled.
    let layers = if needs_storage && form.is_cube() { 0 } else { form.layers };
    let fits = has_kind && at.width == 32 && at.lanes >= form.axes() + layers + u32::from(projects);
    check.require(fits, "the coordinate does not fit the image")?;
    let is_subpass = form.dim == Some(Dim::DimSubpassData);
    check.forbid(is_subpass && !o.is_constant(1), "a subpass input's coordinate is no constant")?;
    o.inst.image_operands_slot().map_or(Ok(()), |slot| check_operands(o, form, slot))
}

fn check_operands(o: &Operation<'_, '_>, form: Form, mask_slot: usize) -> Validity {
    let check = o.check(Rule::Image);
    let Some(mask) = Mask::from_bits(o.word(mask_slot)) else { return Ok(()) };
    let has_sample = mask.contains(Mask::SAMPLE);
    check.require(
        has_sample == form.multisampled,
        "only and all multisampled images take a sample",
    )?;
    let gathers = matches!(o.op, ImageGather | ImageDrefGather);
    let is_direct = matches!(o.op, ImageFetch | ImageRead | ImageWrite);
    let is_implicit = o.op.takes_derivatives();
    let amd_gather = gathers && o.cx.allows(Capability::ImageGatherBiasLodAMD);
    let is_offset = |slot| o.ty(slot).is_int32(form.axes()) && !form.is_cube();
    let mut slot = mask_slot + 1;
    for flag in (0..u32::BITS).filter_map(|bit| Mask::from_bits(mask.bits() & 1 << bit)) {
        let ty = o.ty(slot);
        let (count, fits) = match flag {
            Mask::BIAS => (1, ty.is_float32(1) && (is_implicit || amd_gather)),
            Mask::LOD if is_direct => (1, ty.is_int32(1)),
            Mask::LOD => (1, ty.is_float32(1) && !is_implicit && !mask.contains(Mask::GRAD)),
            Mask::GRAD => (2, ty.is_float32(form.axes()) && o.ty(slot + 1) == ty && !is_implicit),
            Mask::CONST_OFFSET => (1, is_offset(slot) && o.is_constant(slot)),
            // Whether this may be outside a gather depends on the device.
            Mask::OFFSET => (1, is_offset(slot)),
            Mask::CONST_OFFSETS => (1, gathers && ty.op == TypeArray && o.is_constant(slot)),
            Mask::SAMPLE => (1, is_direct && ty.is_int32(1)),
            Mask::MIN_LOD => (1, ty.is_float32(1)),
            Mask::MAKE_TEXEL_AVAILABLE | Mask::MAKE_TEXEL_VISIBLE => {
                (1, atomics::check_memory_scope(o, slot).map(|_| true)?)
            }
            Mask::OFFSETS => (1, true),
            _ => continue,
        };
        check.require(fits, format_args!("the image operand {flag:?} does not fit"))?;
        slot += count;
    }
    check.require(slot == o.len().max(mask_slot + 1), "the image operands do not match their mask")
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = {
    use Rule::{Image, SampledImage, Stage};
    const IMAGE: &str = "%vec4 = OpTypeVector %float 4 | %I = OpTypeImage %float 2D 0 0 0 1 Unknown
        %S = OpTypeSampler | %SI = OpTypeSampledImage %I | %i = OpUndef %I | %s = OpUndef %S | %si = OpUndef %SI
        %uv = OpUndef %vec2 | %xy = OpUndef %ivec2 | %zero = OpConstantNull %ivec2";
    &[
    (None, IMAGE, "%c = OpSampledImage %SI %i %s | %x = OpImageSampleExplicitLod %vec4 %c %uv Grad|ConstOffset %uv %uv %zero
        %y = OpImageFetch %vec4 %i %xy Lod %int_0 | %z = OpImageGather %vec4 %si %uv %int_1"),
    (Some(Image), IMAGE, "%x = OpImageSampleExplicitLod %vec4 %si %float_1 Lod %float_0"),
    (Some(Image), IMAGE, "%x = OpImageSampleExplicitLod %vec4 %i %uv Lod %float_0"),
    (Some(Image), IMAGE, "%x = OpImageSampleExplicitLod %vec2 %si %uv Lod %float_0"),
    (Some(Image), IMAGE, "%x = OpImageSampleExplicitLod %vec4 %si %uv Lod|ConstOffset %float_0 %xy"),
    (Some(Image), IMAGE, "%x = OpImageFetch %vec4 %i %uv"),
    (Some(Image), IMAGE, "%u = OpUndef %int | %x = OpImageGather %vec4 %si %uv %u"),
    (Some(Image), IMAGE, "%c = OpSampledImage %SI %i %i"),
    (Some(Image), "OpCapability InputAttachment | %vec4 = OpTypeVector %float 4 | %I = OpTypeImage %float SubpassData 0 0 0 2 Unknown
        %i = OpUndef %I", "%at = OpCompositeConstruct %ivec2 %int_0 %int_0 | %x = OpImageRead %vec4 %i %at"),
    (Some(SampledImage), IMAGE, "%c = OpSampledImage %SI %i %s | OpBranch %a | %a = OpLabel | %x = OpImage %I %c"),
    (Some(Stage), IMAGE, "%x = OpImageSampleImplicitLod %vec4 %si %uv"),
]};
