//! The image instructions: their operands, and those that name a texel by its coordinates.

use super::Image;
use crate::{
    interp::{
        Leeway,
        cell::{Cell, Class, Taint},
        float::Real,
        machine::Machine,
        memory::{Manner, Pointer},
        ops::{Operation, Value},
        program::Decoded,
        team::Slopes,
        verdict::Fault,
    },
    ir::OpClass,
};
use spirv::{ImageOperands as Extra, Op};

/// The instruction that a sparse one adds a residency code to.
fn dense_form(op: Op) -> Op {
    let dense = match op {
        Op::ImageSparseRead => Some(Op::ImageRead),
        _ if op.between(Op::ImageSparseSampleImplicitLod, Op::ImageSparseDrefGather) => {
            let first = Op::ImageSampleImplicitLod as u32;
            Op::from_u32(op as u32 - Op::ImageSparseSampleImplicitLod as u32 + first)
        }
        _ => None,
    };
    dense.unwrap_or(op)
}

/// An instruction on its way into an image.
#[derive(Clone, Copy)]
pub(super) struct Lookup<'a> {
    pub o: &'a Operation<'a>,
    /// The opcode without sparseness.
    pub op: Op,
    pub image: &'a Image,
    /// That of all the operands, but for the rounding that their ranges bound.
    pub taint: Taint,
    pub leeway: Leeway,
}

impl<'a> Machine<'a, '_, '_> {
    fn lookup<'o>(&self, o: &'o Operation<'o>, handle: Cell) -> Result<Lookup<'o>, Fault>
    where
        'a: 'o,
    {
        if handle.taint.is_undefined() {
            return Err(Fault::undefined("an undefined image", handle.taint));
        }
        let images = &self.program.globals.interface.images;
        let image = images.get(handle.bits as usize).ok_or(Fault::MALFORMED)?;
        let taint = |value: Value<'_>| match value.number.class {
            Class::Float => value.reals().map(|real| real.taint).collect(),
            _ => value.taint(),
        };
        let operands: Taint = (1..o.args.len()).map(|index| taint(o.arg(index))).collect();
        let (op, leeway) = (dense_form(o.op), self.leeway);
        Ok(Lookup { o, op, image, taint: operands | handle.taint, leeway })
    }

    /// One coordinate of a sampling instruction, after its projection if it has one.
    pub fn projected(&self, o: &Operation<'_>, axis: usize) -> Real {
        let lookup = self.lookup(o, o.arg(0).lane(0));
        lookup.map_or(o.arg(1).real(axis), |lookup| lookup.project(o.arg(1).real(axis)))
    }

    /// Leaves the result of an image instruction in `self.value`. An implicit level of detail
    /// comes from the slopes of the coordinate.
    pub fn image(
        &mut self,
        step: &Decoded<'_>,
        o: &Operation<'_>,
        slopes: Option<&Slopes>,
    ) -> Result<(), Fault> {
        let mut handle = o.arg(0).lane(0);
        if o.op == Op::ImageSparseTexelsResident {
            self.value.push(Cell::exact(true).tainted(handle.taint));
            return Ok(());
        } else if o.op == Op::ImageTexelPointer {
            self.memory.load(handle, o.cells, Manner::Plain, &mut self.value)?;
            handle = self.value.pop().ok_or(Fault::MALFORMED)?;
        }
        let lookup = self.lookup(o, handle)?;
        let (image, out) = (lookup.image, &mut self.value);
        if lookup.op != o.op {
            // Every texel is resident.
            out.push(Cell::exact(false));
        }
        match lookup.op {
            Op::ImageQueryLevels => out.push(Cell::exact(image.levels())),
            Op::ImageQuerySamples => out.push(Cell::exact(Image::SAMPLES)),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => lookup.size(out),
            Op::ImageQueryLod => lookup.query_level(slopes, out),
            Op::ImageGather | Op::ImageDrefGather => lookup.gather(out),
            Op::ImageFetch | Op::ImageRead if !image.is_storage => lookup.fetch(out),
            Op::ImageRead | Op::ImageWrite | Op::ImageTexelPointer => {
                self.storage(step, &lookup)?
            }
            op if op.between(Op::ImageSampleImplicitLod, Op::ImageSampleProjDrefExplicitLod) => {
                lookup.sample(slopes, out);
            }
            _ => return Err(Fault::UNKNOWN),
        }
        self.value.truncate(o.result.len as usize);
        Ok(())
    }

    fn storage(&mut self, step: &Decoded<'_>, lookup: &Lookup<'_>) -> Result<(), Fault> {
        let (Lookup { o, op, image, .. }, memory) = (*lookup, &mut self.memory);
        let sample =
            if op == Op::ImageTexelPointer { Some(o.arg(2)) } else { lookup.extra(Extra::SAMPLE) };
        let taint =
            o.arg(0).taint() | o.arg(1).taint() | sample.map(Value::taint).unwrap_or_default();
        let [width, height, depth] = image.extent(0);
        let first = lookup.locate(0).zip(lookup.sample_number(sample));
        let first =
            first.map(|([x, y, z], sample)| 4 * (x + width * (y + height * (z + depth * sample))));
        if op == Op::ImageRead {
            for channel in 0..4 {
                let cell =
                    first.map(|at| memory.read(image.object, at + channel, Manner::Plain, taint));
                self.value.push(cell.transpose()?.unwrap_or(Cell::UNDEFINED).tainted(taint));
            }
            return Ok(());
        }
        if taint.is_undefined() {
            return Err(Fault::undefined("an undefined index", taint));
        }
        // What this does depends on the device's features.
        let offset = first.ok_or(Fault::Unsure("a store outside an image"))?;
        if op == Op::ImageTexelPointer {
            let texel = step.inst.ty().and_then(|pointer| pointer.pointee());
            let shape = o.shapes.of(texel.ok_or(Fault::MALFORMED)?)?;
            self.value.push(Pointer { object: image.object, shape, offset }.cell().tainted(taint));
            return Ok(());
        }
        memory.steering |= taint;
        (0..image.channels()).try_for_each(|channel| {
            let cell = o.arg(2).cells.get(channel as usize).copied().unwrap_or(Cell::UNDEFINED);
            memory.write(image.object, offset + channel, Manner::Plain, image.stored(cell))
        })
    }
}

impl<'a> Lookup<'a> {
    /// The index of the first argument of an optional image operand.
    pub fn extra_index(&self, wanted: Extra) -> Option<usize> {
        let slot = self.o.inst.image_operands_slot()?;
        let mask = Extra::from_bits_retain(self.o.inst.word(slot));
        let earlier = mask & Extra::from_bits_retain(wanted.bits() - 1);
        let ids = earlier.bits().count_ones() as usize + usize::from(earlier.contains(Extra::GRAD));
        mask.contains(wanted).then_some(slot + ids)
    }

    pub fn extra(&self, wanted: Extra) -> Option<Value<'a>> {
        self.extra_index(wanted).map(|index| self.o.arg(index))
    }

    pub fn offset(&self, axis: usize) -> i64 {
        let offset = self.extra(Extra::CONST_OFFSET).or(self.extra(Extra::OFFSET));
        offset.map_or(0, |offset| offset.signed(axis))
    }

    pub fn texel(&self, level: u32, at: [u32; 3], channel: u32) -> Cell {
        // The formats that can stand behind a depth image differ in the other channels.
        let doubt = Taint::INEXACT.when(self.image.is_depth && channel > 0);
        Cell::exact(self.image.texel(level, at, channel)).tainted(self.taint | doubt)
    }

    /// A level given as an integer operand, if the image has it.
    fn whole_level(&self, level: Option<Value<'_>>) -> Option<u32> {
        let level = level.map_or(0, |level| level.signed(0));
        u32::try_from(level).ok().filter(|&level| level < self.image.levels())
    }

    /// A sample given as an operand, if the image has it.
    fn sample_number(&self, sample: Option<Value<'_>>) -> Option<u32> {
        let number = sample.map_or(0, |sample| sample.lane(0).bits);
        let count = if self.image.is_multisampled { Image::SAMPLES } else { 1 };
        (number < count.into()).then_some(number as u32)
    }

    fn size(&self, out: &mut Vec<Cell>) {
        let level = self.whole_level((self.op == Op::ImageQuerySizeLod).then(|| self.o.arg(1)));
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
        let level = self.whole_level(self.extra(Extra::LOD));
        let found = level.and_then(|level| {
            Some((level + self.sample_number(self.extra(Extra::SAMPLE))?, self.locate(level)?))
        });
        out.extend((0..4).map(|channel| match found {
            Some((level, at)) => self.texel(level, at, channel),
            None => Cell::UNDEFINED.tainted(self.taint),
        }));
    }
}
