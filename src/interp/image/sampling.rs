//! The image instructions that go through a sampler.
//!
//! Every sampler takes the nearest texel of the nearest level, clamps to the edge, and compares with
//! "less than". The choice of a texel is sure if every coordinate in range makes the same one.

use super::access::Lookup;
use crate::{
    interp::{
        Leeway,
        cell::{Cell, Class, Taint},
        float::{Orders, Range, Real},
        ops::Value,
        team::Slopes,
    },
    ir::OpClass,
};
use spirv::{Dim, ImageOperands as Extra, Op};
use std::{f64::consts::SQRT_2, ops::RangeInclusive};

/// Devices need only resolve a sixteenth of a texel, and of a level.
const DEVICE_MARGIN: f64 = 1.0 / 16.0;

/// Devices hold coordinates in fixed point, and Vulkan does not say how far that reaches.
const DEVICE_REACH: f64 = 32_768.0;

/// Devices need only take a bias up to this, and offsets within these.
const DEVICE_BIAS: f64 = 2.0;
const DEVICE_OFFSETS: RangeInclusive<i64> = -8..=7;

/// A compiler may work out a level of detail itself, with this much error.
const LOGARITHM_MARGIN: f64 = 1.0 / 1024.0;

/// A level of detail: the interpreter's, the least and the greatest. They may be infinite.
type Detail = [f64; 3];

fn detail(x: Real) -> Detail {
    [x.value, x.permitted().low, x.permitted().high]
}

/// Where a lookup points.
struct Position {
    /// A fraction of each side.
    along: [Real; 3],
    /// The layer or face.
    layer: u32,
    is_sure: bool,
}

impl Lookup<'_> {
    fn margin(&self) -> f64 {
        if self.leeway == Leeway::Any { DEVICE_MARGIN } else { 0.0 }
    }

    /// Whether every number in a range can be clamped, and does not overflow first.
    fn reaches(&self, [_, least, most]: Detail) -> bool {
        let reach = if self.leeway == Leeway::Any { DEVICE_REACH } else { f64::INFINITY };
        -reach < least && most < reach
    }

    /// A coordinate or a reference, divided if the instruction projects.
    pub fn project(&self, x: Real) -> Real {
        match self.op.between(Op::ImageSampleProjImplicitLod, Op::ImageSampleProjDrefExplicitLod) {
            true => x / self.o.arg(1).real(self.image.axes()),
            false => x,
        }
    }

    /// How many coordinates point within a layer.
    fn dimensions(&self) -> usize {
        if self.image.dim == Dim::DimCube { 3 } else { self.image.axes() }
    }

    fn position(&self) -> Position {
        let (coordinate, image) = (self.o.arg(1), self.image);
        let along = [0, 1, 2].map(|axis| self.project(coordinate.real(axis)));
        let mut position = match image.dim {
            Dim::DimCube => cube_face(along),
            _ => Position { along, layer: 0, is_sure: true },
        };
        if image.is_arrayed {
            let wanted = detail(coordinate.real(self.dimensions()).round());
            let [layer, least, most] = wanted.map(|layer| (layer as u32).min(image.layers() - 1));
            position.layer += layer * image.extent(0)[2] / image.layers();
            position.is_sure &= least == most && self.reaches(wanted);
        }
        position
    }

    /// The level of detail for some slopes. The interpreter goes by the steepest, and a device may
    /// go by anything up to √2 times their sum.
    fn detail_of(&self, slopes: &Slopes) -> Detail {
        let mut scale = [0f64; 3];
        for along in slopes {
            let sizes = along.iter().take(self.dimensions()).map(|slope| detail(slope.abs()));
            for size in sizes.clone() {
                scale = [0, 1, 2].map(|end| scale[end].max(size[end]));
            }
            if self.leeway == Leeway::Any {
                scale[2] = scale[2].max(SQRT_2 * sizes.map(|size| size[2]).sum::<f64>());
            }
        }
        let side = f64::from(self.image.extent(0)[0]);
        let [value, least, most] = scale.map(|scale| libm::log2(scale * side));
        // A device takes the slopes on a face of a cube, and not those of the direction.
        match self.leeway == Leeway::Any && self.image.dim == Dim::DimCube && scale[2] > 0.0 {
            true => [value, f64::NEG_INFINITY, f64::INFINITY],
            false => [value, least - LOGARITHM_MARGIN, most + LOGARITHM_MARGIN],
        }
    }

    fn detail(&self, implicit: Option<&Slopes>) -> Detail {
        let given = |extra| self.extra(extra).map(|value| detail(value.real(0)));
        let gradients = self.extra_index(Extra::GRAD);
        let gradients = gradients.map(|at| [at, at + 1].map(|at| self.o.arg(at).reals().collect()));
        let slopes = gradients.as_ref().or(implicit).map(|slopes| self.detail_of(slopes));
        let base = given(Extra::LOD).or(slopes).unwrap_or_default();
        let mut bias = given(Extra::BIAS).unwrap_or_default();
        if self.leeway == Leeway::Any {
            bias = [bias[0], bias[1].min(DEVICE_BIAS), bias[2].max(-DEVICE_BIAS)];
        }
        let least = given(Extra::MIN_LOD).unwrap_or([f64::NEG_INFINITY; 3]);
        [0, 1, 2].map(|end| (base[end] + bias[end]).max(least[end]))
    }

    /// The nearest level, and whether it is sure.
    fn nearest_level(&self, [value, least, most]: Detail) -> (u32, bool) {
        let level = |lod: f64| (libm::ceil(lod - 0.5) as u32).min(self.image.levels() - 1);
        let is_sure = level(least - self.margin()) == level(most + self.margin());
        // Where nothing changes across the quad, the level of detail is minus infinity.
        (level(value), is_sure && (value == f64::NEG_INFINITY || self.reaches([value; 3])))
    }

    /// The texel at a position that is moved by so many texels on each axis, and whether it is sure.
    fn nearest(&self, position: &Position, level: u32, shift: [f64; 3]) -> ([u32; 3], bool) {
        let (extent, mut is_sure) = (self.image.extent(level), position.is_sure);
        let mut at = [0, 0, position.layer];
        for axis in 0..self.image.axes() {
            let side = f64::from(extent[axis]);
            let [value, least, most] = detail(position.along[axis]).map(|x| x * side + shift[axis]);
            // A coordinate that is exactly on an edge stays there, however it is rounded.
            let margin =
                if least == most && least == libm::floor(least) { 0.0 } else { self.margin() };
            let texel =
                |x: f64| ((libm::floor(x) + self.offset(axis) as f64) as u32).min(extent[axis] - 1);
            at[axis] = texel(value);
            is_sure &=
                self.reaches([value, least, most]) && texel(least - margin) == texel(most + margin);
            is_sure &= self.leeway == Leeway::Shared || DEVICE_OFFSETS.contains(&self.offset(axis));
            // A device goes on to the next face of a cube, where the interpreter clamps.
            let leaves_face =
                self.image.dim == Dim::DimCube && (least < margin || most + margin >= side);
            is_sure &= !(leaves_face && self.leeway == Leeway::Any);
        }
        (at, is_sure)
    }

    /// A channel of a texel that was chosen. If the choice is in doubt, it may be that of any other.
    fn chosen(&self, level: u32, (at, is_sure): ([u32; 3], bool), channel: u32) -> Cell {
        let cell = self.texel(level, at, channel);
        match self.image.number.class {
            _ if is_sure => cell,
            Class::Float => {
                let x = Real::of(cell, self.image.number);
                x.within(x.value, Range { low: 0.0, high: 1.0 }).cell()
            }
            _ => cell.tainted(Taint::INEXACT),
        }
    }

    /// Whether the reference in argument 2 is less than a depth.
    fn compare(&self, depth: Cell) -> Cell {
        let reference = self.project(self.o.arg(2).real(0));
        let passes = reference.compares(Orders::LESS, Real::of(depth, self.image.number));
        Real::select(passes, reference.constant(1.0), reference.constant(0.0)).cell()
    }

    pub fn sample(&self, implicit: Option<&Slopes>, out: &mut Vec<Cell>) {
        let (level, is_sure) = self.nearest_level(self.detail(implicit));
        let position = self.position();
        let texel = self.nearest(
            &Position { is_sure: position.is_sure && is_sure, ..position },
            level,
            [0.0; 3],
        );
        // The forms alternate in pairs between plain ones and those that compare.
        match (self.op as u32 - Op::ImageSampleImplicitLod as u32) / 2 % 2 {
            0 => out.extend((0..4).map(|channel| self.chosen(level, texel, channel))),
            _ => out.push(self.compare(self.chosen(level, texel, 0))),
        }
    }

    pub fn gather(&self, out: &mut Vec<Cell>) {
        let position = self.position();
        let corners = [[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]];
        out.extend(corners.into_iter().enumerate().map(|(nth, corner)| {
            // With ConstOffsets, each texel is the corner (i0, j0) of a gather at its own offset.
            let own =
                |offsets: Value<'_>| [0, 1].map(|axis| offsets.signed(2 * nth + axis) as f64 - 0.5);
            let [x, y] = self.extra(Extra::CONST_OFFSETS).map_or(corner, own);
            let texel = self.nearest(&position, 0, [x, y, 0.0]);
            match self.op {
                Op::ImageGather => self.chosen(0, texel, self.o.arg(2).lane(0).bits as u32),
                _ => self.compare(self.chosen(0, texel, 0)),
            }
        }));
    }

    /// `OpImageQueryLod`: the level that would be read, and the level of detail before clamping.
    pub fn query_level(&self, implicit: Option<&Slopes>, out: &mut Vec<Cell>) {
        let detail @ [value, least, most] = self.detail(implicit);
        let (level, is_sure) = self.nearest_level(detail);
        let on_device = Taint::INEXACT.when(self.leeway == Leeway::Any);
        let zero = Real::converted(0.0, self.o.result.number, self.taint | on_device);
        let doubt = zero.taint | Taint::INEXACT.when(!is_sure);
        out.push(zero.constant(level.into()).tainted(doubt).cell());
        out.push(zero.within(value, Range::between(least, most)).cell());
    }
}

/// The face that a direction points at, and the position on it.
fn cube_face([x, y, z]: [Real; 3]) -> Position {
    let negated = |x: Real, by: Real| if by.value < 0.0 { -x } else { x };
    let (axis, major, across, down) = if z.value.abs() >= x.value.abs().max(y.value.abs()) {
        (2, z, negated(x, z), -y)
    } else if y.value.abs() >= x.value.abs() {
        (1, y, x, negated(z, y))
    } else {
        (0, x, negated(-z, x), -y)
    };
    let is_clear = |other: Real| major.abs().orders(other.abs()) == Orders::GREATER;
    let half = major.constant(0.5);
    let along = [across, down, down].map(|along| half * along / major.abs() + half);
    let layer = 2 * axis + u32::from(major.value < 0.0);
    Position { along, layer, is_sure: is_clear(across) && is_clear(down) }
}
