//! The image instructions.
//!
//! Every sampler takes the nearest texel of the nearest level, clamps to the edge, and compares with
//! "less than". Stage inputs are constant, so an implicit level of detail is level 0.

use super::{
    cell::{Cell, Number, Taint},
    image::Image,
    memory::{Memory, Pointer},
    ops::{Operation, Value},
    races::Manner,
    real::Real,
    verdict::Fault,
};
use crate::ir::{Inst, OpClass};
use spirv::{Dim, ImageOperands as Extra, Op};

impl Memory<'_> {
    pub fn image(
        &mut self,
        inst: Inst<'_>,
        o: &Operation<'_>,
        out: &mut Vec<Cell>,
    ) -> Result<(), Fault> {
        let mut handle = o.arg(0).lane(0);
        if o.op == Op::ImageTexelPointer {
            self.load(handle, o.cells, Manner::Plain, out)?;
            handle = out.pop().ok_or(Fault::MALFORMED)?;
        }
        if handle.taint.is_undefined() {
            return Err(Fault::undefined("an undefined image", handle.taint));
        }
        let image =
            self.globals.interface.images.get(handle.bits as usize).ok_or(Fault::MALFORMED)?;
        let operands: Taint = (1..o.args.len()).map(|index| o.arg(index).taint()).collect();
        let lookup = Lookup { o, image, taint: operands | handle.taint };
        match o.op {
            Op::ImageQueryLevels => out.push(Cell::exact(image.levels())),
            Op::ImageQuerySamples => out.push(Cell::exact(Image::SAMPLES)),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => lookup.size(out),
            Op::ImageGather | Op::ImageDrefGather => lookup.gather(out)?,
            Op::ImageFetch | Op::ImageRead if !image.is_storage => lookup.fetch(out),
            Op::ImageRead | Op::ImageWrite | Op::ImageTexelPointer => {
                self.storage(inst, &lookup, out)?;
            }
            op if op.between(Op::ImageSampleImplicitLod, Op::ImageSampleProjDrefExplicitLod) => {
                lookup.sample(out);
            }
            _ => o.evaluate(out)?,
        }
        if o.op != Op::ImageWrite {
            out.truncate(o.result.len as usize);
        }
        Ok(())
    }

    fn storage(
        &mut self,
        inst: Inst<'_>,
        lookup: &Lookup<'_>,
        out: &mut Vec<Cell>,
    ) -> Result<(), Fault> {
        let Lookup { o, image, .. } = *lookup;
        let object = self.globals.object(image.place()).ok_or(Fault::MALFORMED)?;
        let taint = o.arg(0).taint() | o.arg(1).taint();
        let [width, height, _] = image.extent(0);
        let first = lookup.locate(0).map(|[x, y, z]| 4 * (x + width * (y + height * z)));
        if o.op == Op::ImageRead {
            for channel in 0..4 {
                let cell = first.map(|at| self.read(object, at + channel, Manner::Plain, taint));
                out.push(cell.transpose()?.unwrap_or(Cell::UNDEFINED).tainted(taint));
            }
            return Ok(());
        }
        if taint.is_undefined() {
            return Err(Fault::undefined("an undefined index", taint));
        }
        // What this does depends on the device's features.
        let offset = first.ok_or(Fault::Unsure("a store outside an image"))?;
        if o.op == Op::ImageTexelPointer {
            let texel = inst.ty().and_then(|pointer| pointer.pointee()).ok_or(Fault::MALFORMED)?;
            out.push(Pointer { object, shape: o.shapes.of(texel)?, offset }.cell().tainted(taint));
            return Ok(());
        }
        self.steering |= taint;
        let rounding = Taint::INEXACT.when(!image.is_lossless());
        (0..image.channels()).try_for_each(|channel| {
            let cell = o.arg(2).cells.get(channel as usize).unwrap_or(&Cell::UNDEFINED);
            self.write(object, offset + channel, Manner::Plain, cell.tainted(rounding))
        })
    }
}

/// An instruction on its way into an image.
#[derive(Clone, Copy)]
struct Lookup<'a> {
    o: &'a Operation<'a>,
    image: &'a Image,
    /// That of all the operands.
    taint: Taint,
}

impl<'a> Lookup<'a> {
    /// The index of the first argument of an optional image operand.
    fn extra_index(&self, wanted: Extra) -> Option<usize> {
        let slot = self.o.inst.image_operands_slot()?;
        let mask = Extra::from_bits_retain(self.o.inst.word(slot));
        let earlier = mask & Extra::from_bits_retain(wanted.bits() - 1);
        let ids = earlier.bits().count_ones() as usize + usize::from(earlier.contains(Extra::GRAD));
        mask.contains(wanted).then_some(slot + ids)
    }

    fn extra(&self, wanted: Extra) -> Option<Value<'a>> {
        self.extra_index(wanted).map(|index| self.o.arg(index))
    }

    fn offset(&self, axis: usize) -> i64 {
        let offset = self.extra(Extra::CONST_OFFSET).or(self.extra(Extra::OFFSET));
        offset.map_or(0, |offset| offset.signed(axis))
    }

    fn texel(&self, level: u32, at: [u32; 3], channel: u32) -> Cell {
        // The formats that can stand behind a depth image differ in the other channels.
        let doubt = Taint::INEXACT.when(self.image.is_depth && channel > 0);
        Cell::exact(self.image.texel(level, at, channel)).tainted(self.taint | doubt)
    }

    /// A level given as an integer operand, if the image has it.
    fn whole_level(&self, level: Option<Value<'_>>) -> Option<u32> {
        let level = level.map_or(0, |level| level.signed(0));
        u32::try_from(level).ok().filter(|&level| level < self.image.levels())
    }

    fn size(&self, out: &mut Vec<Cell>) {
        let level = self.whole_level((self.o.op == Op::ImageQuerySizeLod).then(|| self.o.arg(1)));
        let taint = self.taint | Taint::UNDEFINED.when(level.is_none());
        let sides = self.image.extent(level.unwrap_or(0)).into_iter().take(self.image.axes());
        out.extend(sides.chain([self.image.layers()]).map(|n| Cell::exact(n).tainted(taint)));
    }

    /// The texel that integer coordinates name, if it is in the image.
    fn locate(&self, level: u32) -> Option<[u32; 3]> {
        let (coordinate, axes, extent) =
            (self.o.arg(1), self.image.axes(), self.image.extent(level));
        let mut at = [0; 3];
        for (axis, at) in at.iter_mut().enumerate().take(axes) {
            *at = coordinate.signed(axis).saturating_add(self.offset(axis)).try_into().ok()?;
        }
        if axes < 3 && extent[2] > 1 {
            at[2] = coordinate.signed(axes).try_into().ok()?;
        }
        at.iter().zip(extent).all(|(&at, end)| at < end).then_some(at)
    }

    fn fetch(&self, out: &mut Vec<Cell>) {
        let sample = self.extra(Extra::SAMPLE).map_or(0, |sample| sample.lane(0).bits);
        let level = self.whole_level(self.extra(Extra::LOD));
        let found = level.and_then(|level| Some((level, self.locate(level)?)));
        out.extend((0..4).map(|channel| match found.filter(|_| sample < Image::SAMPLES.into()) {
            // An image has either levels or samples.
            Some((level, at)) => self.texel(level + sample as u32, at, channel),
            None => Cell::UNDEFINED.tainted(self.taint),
        }));
    }

    /// Float coordinates as fractions of each side, the layer or face, and the doubt about them.
    fn position(&self) -> ([f64; 3], u32, Taint) {
        let (coordinate, image) = (self.o.arg(1), self.image);
        let mut at = [0, 1, 2].map(|axis| coordinate.real(axis).value);
        let (mut used, mut face, mut doubt) = (image.axes(), 0, Taint::empty());
        if let Some(divisor) = self.divisor() {
            at = [0, 1, 2].map(|axis| (coordinate.real(axis) / divisor).value);
            doubt = Taint::INEXACT;
        }
        if image.dim == Dim::DimCube {
            (face, at) = cube_face(at);
            (used, doubt) = (3, Taint::INEXACT);
        }
        if !image.is_arrayed {
            return (at, face, doubt);
        }
        let layer = coordinate.real(used).round();
        let faces = image.extent(0)[2] / image.layers();
        (at, (layer.value as u32).min(image.layers() - 1) * faces + face, doubt | layer.taint)
    }

    fn divisor(&self) -> Option<Real> {
        let projects =
            self.o.op.between(Op::ImageSampleProjImplicitLod, Op::ImageSampleProjDrefExplicitLod);
        projects.then(|| self.o.arg(1).real(self.image.axes()))
    }

    fn nearest_level(&self) -> (u32, Taint) {
        let mut lod = self.extra(Extra::LOD).map_or(0.0, |lod| lod.real(0).value);
        let mut doubt = Taint::empty();
        if let Some(index) = self.extra_index(Extra::GRAD) {
            let slopes = self.o.arg(index).reals().chain(self.o.arg(index + 1).reals());
            let steepest = slopes.fold(0.0, |most, slope| slope.value.abs().max(most));
            lod = libm::log2(steepest * f64::from(self.image.extent(0)[0]));
            doubt = Taint::INEXACT.when(steepest != 0.0);
        }
        let lod = self.extra(Extra::MIN_LOD).map_or(lod, |least| lod.max(least.real(0).value));
        let lod = lod.clamp(0.0, f64::from(self.image.levels() - 1));
        let is_between = (lod - libm::floor(lod) - 0.5).abs() < MARGIN;
        (libm::ceil(lod - 0.5) as u32, doubt | Taint::INEXACT.when(is_between))
    }

    /// The texel at a position that is moved by so many texels on each axis.
    fn nearest(&self, level: u32, shift: [f64; 3]) -> ([u32; 3], Taint) {
        let ((position, layer, mut doubt), extent) = (self.position(), self.image.extent(level));
        let mut at = [0, 0, layer];
        for axis in 0..self.image.axes() {
            let scaled = position[axis] * f64::from(extent[axis]) + shift[axis];
            let from_edge = (scaled - libm::rint(scaled)).abs();
            doubt |= Taint::INEXACT.when(from_edge != 0.0 && from_edge < MARGIN);
            at[axis] =
                ((libm::floor(scaled) + self.offset(axis) as f64) as u32).min(extent[axis] - 1);
        }
        (at, doubt)
    }

    /// Whether the reference in argument 2 is less than a depth.
    fn compare(&self, depth: Cell) -> Cell {
        let reference = self.o.arg(2).real(0);
        let reference = self.divisor().map_or(reference, |divisor| reference / divisor);
        let passes = reference.value < Number::float(32).decode(depth.bits);
        Real::rounded(passes.into(), self.o.result.number, depth.taint | reference.taint).cell()
    }

    fn sample(&self, out: &mut Vec<Cell>) {
        let (level, level_doubt) = self.nearest_level();
        let (at, doubt) = self.nearest(level, [0.0; 3]);
        let channel = |channel| self.texel(level, at, channel).tainted(level_doubt | doubt);
        // Only a comparison gives a scalar.
        match self.o.result.len {
            1 => out.push(self.compare(channel(0))),
            _ => out.extend((0..4).map(channel)),
        }
    }

    fn gather(&self, out: &mut Vec<Cell>) -> Result<(), Fault> {
        if self.extra(Extra::CONST_OFFSETS).is_some() {
            return Err(Fault::Unsupported("an offset for each gathered texel"));
        }
        out.extend([[-0.5, 0.5], [0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]].map(|[x, y]| {
            let (at, doubt) = self.nearest(0, [x, y, 0.0]);
            match self.o.op {
                Op::ImageGather => self.texel(0, at, self.o.arg(2).lane(0).bits as u32),
                _ => self.compare(self.texel(0, at, 0)),
            }
            .tainted(doubt)
        }));
        Ok(())
    }
}

/// Devices need only resolve a sixteenth of a texel, and of a level.
const MARGIN: f64 = 1.0 / 16.0;

/// The face that a direction points at, and the position on it.
fn cube_face([x, y, z]: [f64; 3]) -> (u32, [f64; 3]) {
    let (axis, major, across, down) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (2, z, x * z.signum(), -y)
    } else if y.abs() >= x.abs() {
        (1, y, x, z * y.signum())
    } else {
        (0, x, -z * x.signum(), -y)
    };
    let fraction = |along: f64| 0.5 * along / major.abs() + 0.5;
    (2 * axis + u32::from(major < 0.0), [fraction(across), fraction(down), 0.0])
}
