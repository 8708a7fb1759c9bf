//! What every image holds: a fixed function of its binding and the texel's coordinates.

mod access;
mod formats;
mod sampling;

use super::{
    cell::{Class, Number},
    interface::{Binding, Place},
    memory::Object,
    shape::Shapes,
    verdict::Fault,
};
use crate::ir::Type;
use spirv::{Dim, ImageFormat, Op};

/// An image variable, or one element of an array of them.
#[derive(Clone, Copy)]
pub struct Image {
    /// Where it is bound.
    pub binding: Binding,
    /// Its index in the binding's array.
    pub element: u32,
    /// Its dimensions.
    pub dim: Dim,
    /// The declared format.
    pub format: ImageFormat,
    /// The type of a texel's channels, which have 32 bits.
    pub number: Number,
    /// Whether it is declared to hold depths.
    pub is_depth: bool,
    /// Whether it has layers.
    pub is_arrayed: bool,
    /// Whether it has several samples in a texel.
    pub is_multisampled: bool,
    /// Whether it is read and written without a sampler.
    pub is_storage: bool,
    /// Whether its variable holds a sampler too.
    pub is_combined: bool,
    /// The memory of a storage image.
    pub(super) object: Object,
}

impl Image {
    /// The width, height and depth of level 0.
    const SIDE: u32 = 16;
    const LAYERS: u32 = 4;
    pub const SAMPLES: u32 = 4;

    pub(super) fn new(
        ty: Type<'_>,
        shapes: &Shapes,
        binding: Binding,
        element: u32,
    ) -> Result<Image, Fault> {
        const UNKNOWN: Fault = Fault::Unsupported("a kind of image that is not modelled");
        let is_combined = ty.def().op() == Op::TypeSampledImage;
        let def = if is_combined { ty.def().def_at(0) } else { Some(ty.def()) };
        let def = def.filter(|def| def.op() == Op::TypeImage).ok_or(UNKNOWN)?;
        let dim = Dim::from_u32(def.word(1)).ok_or(UNKNOWN)?;
        let image = Image {
            binding,
            element,
            dim,
            format: ImageFormat::from_u32(def.word(6)).ok_or(UNKNOWN)?,
            number: shapes[shapes.of(def.id_at(0))?].number,
            is_depth: def.word(2) == 1,
            is_arrayed: def.word(3) == 1,
            is_multisampled: def.word(4) == 1,
            is_storage: def.word(5) == 2 && dim != Dim::DimSubpassData,
            is_combined,
            object: Object::OWN,
        };
        if image.number.width == 32 { Ok(image) } else { Err(UNKNOWN) }
    }

    /// Its name in the outputs.
    pub fn place(&self) -> Place {
        Place::Image(self.binding, self.element)
    }

    /// Whether an image that suits another declaration suits this one.
    pub fn can_be_bound_to(&self, other: &Image) -> bool {
        let kind = |it: &Image| {
            (it.dim, it.number.class, it.is_arrayed, it.is_multisampled, it.is_storage)
        };
        kind(self) == kind(other)
            && (!self.is_combined || other.is_combined)
            && (!self.is_storage || [other.format, ImageFormat::Unknown].contains(&self.format))
    }

    /// Whether two declarations at one place start with the same words.
    pub(super) fn has_texels_like(&self, other: &Image) -> bool {
        let kind = |it: &Image| {
            (it.extent(0), it.is_multisampled, it.number.class == Class::Float, it.channels())
        };
        kind(self) == kind(other)
    }

    /// How many coordinates locate a texel within a layer or face.
    pub(super) fn axes(&self) -> usize {
        match self.dim {
            Dim::Dim1D | Dim::DimBuffer => 1,
            Dim::Dim3D => 3,
            _ => 2,
        }
    }

    /// How many levels of detail it has.
    pub fn levels(&self) -> u32 {
        let is_flat = self.is_storage || self.is_multisampled || self.dim == Dim::DimBuffer;
        if is_flat { 1 } else { Self::SIDE.ilog2() + 1 }
    }

    /// How many layers it has; a cube counts as one.
    pub fn layers(&self) -> u32 {
        if self.is_arrayed { Self::LAYERS } else { 1 }
    }

    /// A level's width, height, and depth or number of layers and faces.
    pub fn extent(&self, level: u32) -> [u32; 3] {
        let (side, faces) = (Self::SIDE >> level, if self.dim == Dim::DimCube { 6 } else { 1 });
        match self.axes() {
            1 => [side, 1, self.layers()],
            2 => [side, side, self.layers() * faces],
            _ => [side; 3],
        }
    }

    /// One channel of a texel: an integer below 16, or so many sixteenths. An image has either
    /// levels or samples, so one number serves for both.
    pub(super) fn texel(&self, level: u32, [x, y, z]: [u32; 3], channel: u32) -> u32 {
        let key = [self.binding.set, self.binding.binding, self.element, level, x, y, z, channel];
        let is_float = self.number.class == Class::Float;
        let whole = match channel {
            _ if channel < self.channels() => scramble(key) % 16,
            3 if is_float => 16,
            3 => 1,
            _ => 0,
        };
        if is_float { (whole as f32 / 16.0).to_bits() } else { whole }
    }

    /// Four words for each texel of a level, with x running fastest and the sample slowest.
    pub fn level(&self, level: u32) -> impl Iterator<Item = u32> {
        let [width, height, depth] = self.extent(level);
        let samples = if self.is_multisampled { Self::SAMPLES } else { 1 };
        (0..4 * width * height * depth * samples).map(move |word| {
            let (texel, row) = (word / 4, word / 4 / width);
            let at = [texel % width, row % height, row / height % depth];
            self.texel(level + row / height / depth, at, word % 4)
        })
    }
}

/// A number that looks unrelated to the key, and is the same everywhere.
pub(super) fn scramble(key: impl IntoIterator<Item = u32>) -> u32 {
    key.into_iter().fold(0x9e37_79b9, |state: u32, word| {
        let mixed = (state ^ word).wrapping_add(1).wrapping_mul(0x85eb_ca6b);
        mixed ^ mixed >> 15
    })
}
