//! A new image of any kind, and one instruction on it.

use super::{
    assembler::Value,
    builder::Builder,
    types::{Class, FLOAT, INT, Shape, UINT},
    values::Domain,
};
use spirv::{Capability, Dim, ExecutionModel, ImageFormat, ImageOperands, Op, StorageClass};

/// The texels along a side of every image.
const SIDE: f64 = 16.0;

#[derive(Clone, Copy)]
struct Kind {
    dim: Dim,
    texel: Shape,
    is_depth: bool,
    is_arrayed: bool,
    is_multisampled: bool,
    /// Only a storage image has one.
    format: Option<ImageFormat>,
}

impl Kind {
    /// How many numbers give its size, without the layers.
    fn sides(self) -> u32 {
        match self.dim {
            Dim::Dim1D => 1,
            Dim::Dim3D => 3,
            _ => 2,
        }
    }

    /// How many numbers give a place in it, without the layer.
    fn axes(self) -> u32 {
        if self.dim == Dim::DimCube { 3 } else { self.sides() }
    }
}

/// A part that needs no derivatives.
pub fn write(b: &mut Builder) -> Option<()> {
    let value = match b.choose.below(10) {
        0..3 => b.sample(false),
        3..5 => b.gather(),
        5..7 => b.fetch(),
        7..9 => b.query(),
        _ => b.access_storage(),
    }?;
    b.observe(&value)
}

/// A part that samples at the level that its neighbours imply.
pub fn write_implicit(b: &mut Builder) -> Option<()> {
    let value = b.is(ExecutionModel::Fragment).then(|| b.sample(true))??;
    b.observe(&value)
}

impl Builder {
    fn any_image(&self, dims: &[Dim]) -> Kind {
        let (dim, texel) =
            (dims[self.choose.below(dims.len())], self.choose.one_of([FLOAT, FLOAT, INT, UINT]));
        let is_flat = matches!(dim, Dim::Dim2D | Dim::DimCube);
        Kind {
            dim,
            texel,
            is_depth: is_flat && texel == FLOAT && self.choose.chance(40),
            is_arrayed: (is_flat || dim == Dim::Dim1D && self.unusually(50))
                && self.choose.chance(40),
            is_multisampled: false,
            format: None,
        }
    }

    /// Declares a variable of a type, or an array of such, and loads it.
    fn load_handle(&mut self, ty: u32) -> Option<u32> {
        let variable = self.id();
        let pointer = self.resource_at(variable, StorageClass::UniformConstant, ty)?;
        Some(self.raw(Op::Load, ty, &[pointer]))
    }

    /// A loaded image, and its type.
    fn load_image(&mut self, image: Kind) -> Option<(u32, u32)> {
        let Kind { dim, texel, is_depth, is_arrayed, is_multisampled, format } = image;
        match dim {
            Dim::Dim1D if format.is_some() => self.need(Capability::Image1D),
            Dim::Dim1D => self.need(Capability::Sampled1D),
            Dim::DimCube if is_arrayed => self.need(Capability::SampledCubeArray),
            _ => {}
        }
        let [depth, arrayed, samples] = [is_depth, is_arrayed, is_multisampled].map(u32::from);
        let (usage, format) = format.map_or((1, 0), |format| (2, format as u32));
        let words = [self.ty(&texel.into()), dim as u32, depth, arrayed, samples, usage, format];
        let ty = self.declare(Op::TypeImage, None, &words);
        Some((self.load_handle(ty)?, ty))
    }

    /// A new `OpSampledImage`, which must be used in the current block.
    fn load_sampled(&mut self, image: Kind) -> Option<u32> {
        let ((image, ty), sampler) =
            (self.load_image(image)?, self.declare(Op::TypeSampler, None, &[]));
        let (sampler, ty) =
            (self.load_handle(sampler)?, self.declare(Op::TypeSampledImage, None, &[ty]));
        Some(self.raw(Op::SampledImage, ty, &[image, sampler]))
    }

    fn perhaps_hidden(&mut self, scalar: Shape, numbers: &[f64]) -> u32 {
        let constant = self.numbers(scalar, numbers);
        if self.choose.chance(50) { self.hide(&constant).id } else { constant.id }
    }

    fn below(&self, limit: usize) -> f64 {
        self.choose.below(limit) as f64
    }

    /// A place inside a texel, away from its middle and its edges, and then the layer.
    fn any_position(&self, image: Kind) -> Vec<f64> {
        let mut position = Vec::from_iter((0..image.axes()).map(|_| (3.25 + self.below(9)) / SIDE));
        if image.dim == Dim::DimCube {
            position[self.choose.below(3)] = self.choose.one_of([1.0, -1.0]);
        }
        position.extend(image.is_arrayed.then(|| self.below(4)));
        position
    }

    /// Between two values that a texel can have.
    fn any_depth(&self) -> f64 {
        (0.5 + self.below(16)) / 16.0
    }

    /// The mask and the operand for an offset, now and then.
    fn any_offset(&mut self, image: Kind) -> Option<(ImageOperands, u32)> {
        let is_wanted = image.dim != Dim::DimCube && self.choose.chance(30);
        let offset = Vec::from_iter((0..image.axes()).map(|_| self.below(5) - 2.0));
        is_wanted.then(|| (ImageOperands::CONST_OFFSET, self.numbers(INT, &offset).id))
    }

    fn sample(&mut self, is_implicit: bool) -> Option<Value> {
        use {Dim::*, Op::*};
        // The instruction is drawn first, as few kinds of image allow the rarest.
        let (compares, projects) = (self.choose.chance(35), self.choose.chance(35));
        let images = std::iter::repeat_with(|| {
            self.any_image(&[Dim1D, Dim2D, Dim2D, Dim2D, Dim3D, DimCube])
        });
        let image = images.filter(|it| it.texel == FLOAT).find(|it| {
            (it.is_depth || !compares) && !(projects && (it.is_arrayed || it.dim == DimCube))
        })?;
        let (mut position, mut depth) = (self.any_position(image), self.any_depth());
        if projects {
            let q = self.choose.one_of([2.0, 0.25, 4.0]);
            position = position.iter().map(|number| number * q).chain([q]).collect();
            depth *= q;
        }
        let mut operands = vec![self.perhaps_hidden(FLOAT, &position)];
        operands.extend(compares.then(|| self.perhaps_hidden(FLOAT, &[depth])));
        // These have one level in most languages.
        let is_plain = (compares || image.dim == Dim1D) && !self.unusually(50);
        let level = if is_plain { 0.0 } else { self.below(3) };
        let mut extras = match (is_implicit, !is_plain && self.choose.chance(35)) {
            (true, false) => vec![],
            (true, true) => vec![(ImageOperands::BIAS, self.number(FLOAT, level).id)],
            (false, true) if image.dim != DimCube => {
                let slope = |axis| {
                    Vec::from_iter(
                        (0..image.axes())
                            .map(|it| f64::from(u8::from(it == axis)) * level.exp2() / SIDE),
                    )
                };
                Vec::from(
                    [0, 1].map(|axis| (ImageOperands::GRAD, self.numbers(FLOAT, &slope(axis)).id)),
                )
            }
            (false, _) => vec![(ImageOperands::LOD, self.number(FLOAT, level).id)],
        };
        extras.extend(self.any_offset(image));
        let op = match (projects, compares) {
            (false, false) => [ImageSampleExplicitLod, ImageSampleImplicitLod],
            (false, true) => [ImageSampleDrefExplicitLod, ImageSampleDrefImplicitLod],
            (true, false) => [ImageSampleProjExplicitLod, ImageSampleProjImplicitLod],
            (true, true) => [ImageSampleProjDrefExplicitLod, ImageSampleProjDrefImplicitLod],
        };
        operands.insert(0, self.load_sampled(image)?);
        let result = FLOAT.times(if compares { 1 } else { 4 });
        let value =
            self.emit(op[usize::from(is_implicit)], result, &with_extras(operands, &extras));
        Some(self.defined_channels(value, image))
    }

    /// Only the first channel of a depth is the same on every device.
    fn defined_channels(&mut self, texel: Value, image: Kind) -> Value {
        if image.is_depth && texel.ty.count() > 0 { self.extract(&texel, 0) } else { texel }
    }

    fn gather(&mut self) -> Option<Value> {
        let image = self.any_image(&[Dim::Dim2D, Dim::Dim2D, Dim::DimCube]);
        let (position, depth) = (self.any_position(image), self.any_depth());
        let position = self.perhaps_hidden(FLOAT, &position);
        let channel = if image.is_depth { 0.0 } else { self.below(4) };
        let (op, operand) = match image.is_depth && self.choose.chance(70) {
            true => (Op::ImageDrefGather, self.perhaps_hidden(FLOAT, &[depth])),
            false => (Op::ImageGather, self.number(INT, channel).id),
        };
        let extras = Vec::from_iter(self.any_offset(image));
        let operands = vec![self.load_sampled(image)?, position, operand];
        Some(self.emit(op, image.texel.times(4), &with_extras(operands, &extras)))
    }

    /// The integer coordinate of a texel that exists at each of the first three levels.
    fn any_texel(&mut self, image: Kind) -> u32 {
        let count = image.axes() + u32::from(image.is_arrayed);
        let (numbers, scalar) = (
            Vec::from_iter((0..count).map(|_| self.below(4))),
            self.choose.one_of([INT, INT, UINT]),
        );
        if !self.setting.is_unusual {
            // Most shaders have the type of a coordinate without its layer, and some compilers need it.
            self.ty(&scalar.times(image.axes()).into());
        }
        self.perhaps_hidden(scalar, &numbers)
    }

    fn any_sampled_image(&self, dims: &[Dim]) -> Kind {
        let image = self.any_image(dims);
        let is_multisampled =
            image.dim == Dim::Dim2D && !image.is_arrayed && self.choose.chance(35);
        Kind { is_multisampled, ..image }
    }

    fn fetch(&mut self) -> Option<Value> {
        let image = self.any_sampled_image(&[Dim::Dim1D, Dim::Dim2D, Dim::Dim2D, Dim::Dim3D]);
        let kind = if image.is_multisampled { ImageOperands::SAMPLE } else { ImageOperands::LOD };
        let number = if image.dim == Dim::Dim1D { 0.0 } else { self.below(3) };
        let extras = [(kind, self.perhaps_hidden(INT, &[number]))];
        let operands = vec![self.load_image(image)?.0, self.any_texel(image)];
        let texel =
            self.emit(Op::ImageFetch, image.texel.times(4), &with_extras(operands, &extras));
        Some(self.defined_channels(texel, image))
    }

    fn query(&mut self) -> Option<Value> {
        use {Dim::*, Op::*};
        let image = self.any_sampled_image(&[Dim1D, Dim2D, Dim2D, Dim2D, Dim3D, DimCube]);
        let (handle, scalar) = (self.load_image(image)?.0, self.choose.one_of([INT, UINT]));
        let size = scalar.times(image.sides() + u32::from(image.is_arrayed));
        self.need(spirv::Capability::ImageQuery);
        Some(match (image.is_multisampled, self.choose.chance(65)) {
            (true, true) => self.emit(ImageQuerySize, size, &[handle]),
            (true, false) => self.emit(ImageQuerySamples, scalar, &[handle]),
            (false, false) => self.emit(ImageQueryLevels, scalar, &[handle]),
            (false, true) => {
                let level = if image.dim == Dim1D { 0.0 } else { self.below(3) };
                let level = self.perhaps_hidden(INT, &[level]);
                self.emit(ImageQuerySizeLod, size, &[handle, level])
            }
        })
    }

    /// Reads one texel, or asks for the size, and may then write another.
    fn access_storage(&mut self) -> Option<Value> {
        use ImageFormat::*;
        let image = self.any_image(&[Dim::Dim1D, Dim::Dim2D, Dim::Dim2D]);
        let format = self.choose.one_of(match image.texel.class {
            Class::Float => [R32f, Rgba32f, Rgba16f, Rgba8],
            Class::Signed => [R32i, Rgba32i, Rgba16i, Rgba8i],
            _ => [R32ui, Rgba32ui, Rgba16ui, Rgba8ui],
        });
        let image = Kind { is_depth: false, format: Some(format), ..image };
        let (handle, texel) = (
            (!self.is(ExecutionModel::Vertex)).then(|| self.load_image(image))??.0,
            image.texel.times(4),
        );
        let value = if self.choose.chance(70) {
            let at = self.any_texel(image);
            self.emit(Op::ImageRead, texel, &[handle, at])
        } else {
            self.need(spirv::Capability::ImageQuery);
            self.emit(
                Op::ImageQuerySize,
                INT.times(image.sides() + u32::from(image.is_arrayed)),
                &[handle],
            )
        };
        if self.choose.chance(60) {
            let (at, written) =
                (self.any_texel(image), self.any_variable(&texel.into(), Domain::Unit));
            self.effect(Op::ImageWrite, &[handle, at, written.id]);
        }
        Some(value)
    }
}

/// Appends the mask of some image operands, which are in the order of their bits, and then those.
fn with_extras(mut operands: Vec<u32>, extras: &[(ImageOperands, u32)]) -> Vec<u32> {
    let mask: ImageOperands = extras.iter().map(|extra| extra.0).collect();
    operands.extend((!mask.is_empty()).then_some(mask.bits()));
    operands.extend(extras.iter().map(|extra| extra.1));
    operands
}
