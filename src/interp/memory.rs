//! Pointers, and the memory that invocations share.

use super::{
    cell::{Cell, Number, Taint},
    globals::Globals,
    inputs::Inputs,
    interface::Place,
    limits::{Fuel, MAX_CELLS, MAX_TOTAL_CELLS, MAX_VALUE_CELLS},
    ops::{Operation, integer_binary},
    races::{Manner, Races},
    real::Real,
    shape::{Parts, ShapeId},
    verdict::Fault,
};
use spirv::Op;

/// A row of cells that pointers point into.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object(u32);

impl Object {
    /// The cells of the invocation that holds the pointer.
    pub const OWN: Object = Object(0);
    pub const WORKGROUP: Object = Object(1);
    pub const MAX_RESOURCES: usize = 1024;

    pub fn resource(index: usize) -> Object {
        Object(index as u32 + 2)
    }
}

#[derive(Clone, Copy)]
pub struct Pointer {
    pub object: Object,
    /// The pointee's. It carries the layout of a matrix, which the pointer's type does not.
    pub shape: ShapeId,
    pub offset: u32,
}

impl Pointer {
    /// An offset is at most [`MAX_CELLS`], which leaves room for all three.
    pub fn cell(self) -> Cell {
        let (object, shape) = (u64::from(self.object.0), u64::from(self.shape.0));
        Cell::exact(object << 52 | shape << 21 | u64::from(self.offset))
    }

    fn of(Cell { bits, taint, .. }: Cell) -> Result<Pointer, Fault> {
        if taint.is_undefined() {
            return Err(Fault::undefined("an undefined address", taint));
        }
        let shape = ShapeId((bits >> 21) as u32 & !(1 << 31));
        Ok(Pointer { object: Object((bits >> 52) as u32), shape, offset: bits as u32 & 0x1f_ffff })
    }
}

#[derive(Default)]
pub struct Contents {
    pub cells: Vec<Cell>,
    pub is_writable: bool,
    /// Whether the cells are a buffer's granules, and not one for each scalar.
    pub is_buffer: bool,
}

pub struct Memory<'a> {
    pub globals: &'a Globals,
    /// By [`Object`]. The first is a placeholder.
    objects: Vec<Contents>,
    pub races: Races,
    pub fuel: Fuel,
    /// The taint of all that chose a branch or the address of a store. If that is inexact, another
    /// implementation could have written anything anywhere.
    pub steering: Taint,
    /// Whether the fragment is discarded. If it runs on, it changes no shared memory.
    pub is_discarded: bool,
}

const OUT_OF_BOUNDS: &str = "an access out of bounds";

impl<'a> Memory<'a> {
    pub fn new(
        globals: &'a Globals,
        inputs: &Inputs,
        races: Races,
        mut fuel: Fuel,
    ) -> Result<Self, Fault> {
        let workgroup = Contents { is_writable: true, ..Contents::default() };
        let (mut objects, mut total) = (vec![Contents::default(), workgroup], 0);
        let granule = Number::unsigned(globals.shapes.granule as u8 * 8);
        for &place in &globals.resources {
            let mut contents = Contents::default();
            if let Some(image) = globals.interface.images.iter().find(|i| i.place() == place) {
                contents.cells.extend(image.level(0).map(Cell::exact));
                contents.is_writable = true;
            } else {
                let words = inputs.words(place).unwrap_or_default();
                if words.len() * 32 / usize::from(granule.width) > MAX_CELLS as usize {
                    return Err(Fault::TooLarge("a buffer"));
                }
                contents.cells.extend(words.iter().flat_map(|&word| {
                    let shifts = (0..32).step_by(granule.width.into());
                    shifts.map(move |shift| Cell::exact(u64::from(word >> shift) & granule.mask()))
                }));
                let mut buffers = globals.interface.buffers.iter();
                contents.is_writable = buffers.any(|b| b.place == place && b.is_writable);
                contents.is_buffer = true;
            }
            total += contents.cells.len();
            if total > MAX_TOTAL_CELLS {
                return Err(Fault::TooLarge("the buffers and images together"));
            }
            objects.push(contents);
        }
        fuel.cells(total)?;
        Ok(Memory { globals, objects, races, fuel, steering: Taint::empty(), is_discarded: false })
    }

    pub fn start_workgroup(&mut self) -> Result<(), Fault> {
        self.objects[Object::WORKGROUP.0 as usize].cells.clone_from(&self.globals.workgroup);
        self.fuel.cells(self.globals.workgroup.len())
    }

    /// The buffers and images.
    pub fn resources(&self) -> impl Iterator<Item = (Place, &Contents)> {
        self.globals.resources.iter().copied().zip(&self.objects[2..])
    }

    fn contents(&self, object: Object) -> Result<&Contents, Fault> {
        match self.objects.get(object.0 as usize).ok_or(Fault::MALFORMED)? {
            Contents { is_buffer: true, cells, .. } if cells.is_empty() => {
                Err(Fault::Unsupported("a buffer that the inputs lack"))
            }
            contents => Ok(contents),
        }
    }

    pub fn access_chain(&self, o: &Operation<'_>) -> Result<Cell, Fault> {
        let base = o.arg(0).lane(0);
        let (mut pointer, mut taint) = (Pointer::of(base)?, base.taint);
        let end = match pointer.object {
            Object::OWN => o.cells.len(),
            object => self.contents(object)?.cells.len(),
        };
        for index in (1..o.args.len()).map(|nth| o.arg(nth)) {
            taint |= index.taint();
            if taint.is_undefined() {
                return Err(Fault::undefined("an undefined index", taint));
            }
            let part = u32::try_from(index.signed(0)).ok().and_then(|index| {
                let (offset, shape) = o.shapes.part(pointer.shape, index)?;
                let offset = pointer.offset.checked_add(offset)?;
                (offset as usize <= end).then_some(Pointer { shape, offset, ..pointer })
            });
            pointer = part.ok_or(Fault::undefined(OUT_OF_BOUNDS, taint))?;
        }
        Ok(pointer.cell().tainted(taint))
    }

    pub fn array_length(&self, block: Cell, member: u32) -> Result<Cell, Fault> {
        let (pointer, shapes) = (Pointer::of(block)?, &self.globals.shapes);
        let (offset, array) = shapes.part(pointer.shape, member).ok_or(Fault::MALFORMED)?;
        let Parts::Repeated { stride: stride @ 1.., .. } = shapes[array].parts else {
            return Err(Fault::MALFORMED);
        };
        let end = self.contents(pointer.object)?.cells.len() as u32;
        Ok(Cell::exact(end.saturating_sub(offset) / stride).tainted(block.taint))
    }

    /// Appends what a pointer points to.
    pub fn load(
        &mut self,
        address: Cell,
        own: &[Cell],
        manner: Manner,
        out: &mut Vec<Cell>,
    ) -> Result<(), Fault> {
        let (Pointer { object, shape, offset }, shapes) =
            (Pointer::of(address)?, &self.globals.shapes);
        let len = shapes[shape].cells;
        if len > MAX_VALUE_CELLS {
            return Err(Fault::TooLarge("a value or variable"));
        }
        self.fuel.cells(shapes[shape].nodes as usize)?;
        if object == Object::OWN {
            let cells =
                own.get(offset as usize..(offset + len) as usize).ok_or(Fault::MALFORMED)?;
            let taint = |cell: &Cell| (cell.taint | address.taint) - Taint::UNWRITTEN;
            out.extend(cells.iter().map(|cell| Cell { taint: taint(cell), ..*cell }));
            return Ok(());
        }
        let granule = self.granule(object)?;
        shapes.scalars(shape, offset, &mut |at, number| {
            let mut whole = Cell::new(0, address.taint);
            for (shift, at) in (0..number.width).step_by(granule.width.into()).zip(at..u32::MAX) {
                let part = self.read(object, at, manner, address.taint)?;
                whole = Cell { bits: whole.bits | part.bits << shift, ..part.tainted(whole.taint) };
            }
            // A compiler may forward a store to this load, and regroup across the two.
            out.push(number.cell(whole.bits, whole.taint).with_terms(whole.terms));
            Ok(())
        })
    }

    pub fn store(
        &mut self,
        address: Cell,
        own: &mut [Cell],
        manner: Manner,
        value: &[Cell],
    ) -> Result<(), Fault> {
        let (Pointer { object, shape, offset }, shapes) =
            (Pointer::of(address)?, &self.globals.shapes);
        if shapes[shape].cells as usize != value.len() {
            return Err(Fault::MALFORMED);
        }
        self.steering |= address.taint;
        if object == Object::OWN {
            let cells = own.get_mut(offset as usize..offset as usize + value.len());
            cells.ok_or(Fault::MALFORMED)?.copy_from_slice(value);
            return Ok(());
        }
        self.fuel.cells(shapes[shape].nodes as usize)?;
        let (granule, mut value) = (self.granule(object)?, value.iter());
        shapes.scalars(shape, offset, &mut |at, number| {
            let whole = value.next().ok_or(Fault::MALFORMED)?;
            for (shift, at) in (0..number.width).step_by(granule.width.into()).zip(at..u32::MAX) {
                let part = Cell { bits: whole.bits >> shift & granule.mask(), ..*whole };
                self.write(object, at, manner, part)?;
            }
            Ok(())
        })
    }

    /// How much of a scalar one cell of an object holds.
    fn granule(&self, object: Object) -> Result<Number, Fault> {
        let bytes = if self.contents(object)?.is_buffer { self.globals.shapes.granule } else { 8 };
        Ok(Number::unsigned(bytes as u8 * 8))
    }

    /// One cell of shared memory, whose address has a taint.
    pub fn read(
        &mut self,
        object: Object,
        at: u32,
        manner: Manner,
        address: Taint,
    ) -> Result<Cell, Fault> {
        let contents = self.contents(object)?;
        let cell =
            *contents.cells.get(at as usize).ok_or(Fault::undefined(OUT_OF_BOUNDS, address))?;
        match contents.is_writable {
            true => Ok(cell.tainted(self.races.read(object, at, manner, cell, &mut self.fuel)?)),
            false => Ok(cell),
        }
    }

    pub fn write(
        &mut self,
        object: Object,
        at: u32,
        manner: Manner,
        new: Cell,
    ) -> Result<(), Fault> {
        let contents = self.objects.get_mut(object.0 as usize).ok_or(Fault::MALFORMED)?;
        if self.is_discarded {
            return Ok(());
        } else if !contents.is_writable {
            return Err(Fault::Undefined("a store to read-only memory"));
        }
        let cell = contents.cells.get_mut(at as usize).ok_or(Fault::Undefined(OUT_OF_BOUNDS))?;
        *cell = new.tainted(self.races.write(object, at, manner, [*cell, new], &mut self.fuel)?);
        Ok(())
    }

    /// An atomic instruction, given its last two operands. Appends its result, if it has one.
    pub fn atomic(
        &mut self,
        op: Op,
        address: Cell,
        [next_to_last, last]: [Cell; 2],
        is_used: bool,
        own: &mut [Cell],
        out: &mut Vec<Cell>,
    ) -> Result<(), Fault> {
        if op == Op::AtomicStore {
            return self.store(address, own, Manner::Atomic, &[last]);
        }
        // What is read depends on the order of invocations, even where what is left does not.
        self.load(address, own, Manner::Unseen, out)?;
        let old = out.pop().ok_or(Fault::MALFORMED)?;
        self.load(address, own, if is_used { Manner::Atomic } else { Manner::Unseen }, out)?;
        out.iter_mut().for_each(|cell| cell.taint |= Taint::UNDEFINED.when(self.is_discarded));

        let number = self.globals.shapes[Pointer::of(address)?.shape].number;
        let integer = |op, kind, operand| {
            integer_binary(op, number, old, operand).map(|new| (new, Manner::Commuting(kind)))
        };
        let (x, y) = (Real::of(old, number), Real::of(last, number));
        let (new, manner) = match op {
            Op::AtomicLoad => return Ok(()),
            Op::AtomicIAdd => integer(Op::IAdd, Op::IAdd, last)?,
            Op::AtomicISub => integer(Op::ISub, Op::IAdd, last)?,
            Op::AtomicIIncrement => integer(Op::IAdd, Op::IAdd, Cell::exact(true))?,
            Op::AtomicIDecrement => integer(Op::ISub, Op::IAdd, Cell::exact(true))?,
            Op::AtomicAnd => integer(Op::BitwiseAnd, op, last)?,
            Op::AtomicOr => integer(Op::BitwiseOr, op, last)?,
            Op::AtomicXor => integer(Op::BitwiseXor, op, last)?,
            Op::AtomicExchange => (last, Manner::Atomic),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let kept = if old.bits == last.bits { next_to_last } else { old };
                (kept.tainted(old.taint | last.taint), Manner::Atomic)
            }
            Op::AtomicFAddEXT => ((x + y).cell(), Manner::Atomic),
            Op::AtomicFMinEXT => (x.min(y).cell(), Manner::Atomic),
            Op::AtomicFMaxEXT => (x.max(y).cell(), Manner::Atomic),
            _ => integer(op, op, last)?,
        };
        self.store(address, own, manner, &[new])
    }
}
