//! The memory that invocations share, and loads and stores through pointers.

mod atomics;
mod order;
mod pointer;
mod races;
mod view;

pub use atomics::Atomic;
pub use order::{Agent, Reach, Storage, Who};
pub use pointer::{FIRST_ADDRESS, Object, Pointer};
pub use races::{Manner, Races};
pub use view::View;

use super::{
    cell::{Cell, Number, Taint},
    globals::Globals,
    inputs::Inputs,
    interface::Place,
    limits::{Fuel, MAX_CELLS, MAX_TOTAL_CELLS, MAX_VALUE_CELLS},
    ops::Operation,
    shape::Parts,
    trace::Reads,
    verdict::Fault,
};
use races::Touch;
use rustc_hash::FxHashSet;
use view::Claim;

/// The cells of workgroup memory, of a buffer or of a storage image.
#[derive(Default)]
pub struct Contents {
    pub cells: Vec<Cell>,
    /// Whether each cell has been stored to. It is empty if none may be.
    pub stored: Vec<bool>,
    /// Whether the cells are a buffer's granules, and not one for each scalar.
    is_buffer: bool,
    /// For each cell, if variables share them that are not all Aliased.
    claims: Vec<Claim>,
}

pub struct Memory<'a> {
    pub globals: &'a Globals,
    /// Workgroup memory, and then one for each resource.
    contents: Vec<Contents>,
    pub races: Races,
    /// The invocation that is running.
    pub agent: Agent,
    /// Under the Vulkan memory model, whether the instruction that is running is coherent.
    pub is_non_private: bool,
    pub fuel: Fuel,
    /// The taint of all that chose a branch or the address of a store. If that is inexact, another
    /// implementation could have written anything anywhere.
    pub steering: Taint,
    /// See [`Setting`](super::Setting).
    pub reads_zero: bool,
    /// How many stores have changed shared memory.
    pub changes: u64,
    /// The numbers that were read from the inputs, if those are wanted.
    pub reads: Option<Reads>,
    /// The writable cells that were read, each with the index of its contents, if those are wanted.
    pub read_cells: Option<FxHashSet<(usize, u32)>>,
}

pub const OUT_OF_BOUNDS: &str = "an access out of bounds";

impl<'a> Memory<'a> {
    pub fn new(
        globals: &'a Globals,
        inputs: &Inputs,
        races: Races,
        mut fuel: Fuel,
    ) -> Result<Self, Fault> {
        let workgroup =
            Contents { stored: vec![false; globals.workgroup.len()], ..Contents::default() };
        let (mut all, mut total) = (vec![workgroup], 0);
        for &place in &globals.resources {
            let mut contents = Contents::of(place, globals, inputs)?;
            total += contents.cells.len();
            if total > MAX_TOTAL_CELLS {
                return Err(Fault::TooLarge("the buffers and images together"));
            }
            let views = || globals.views.iter().filter(|view| view.contents == all.len());
            if views().nth(1).is_some() && views().any(|view| !view.is_aliased) {
                contents.claims.resize(contents.stored.len(), Claim::default());
            }
            all.push(contents);
        }
        fuel.cells(total)?;
        let (agent, is_non_private, steering, changes, reads, read_cells) = Default::default();
        Ok(Memory {
            globals,
            contents: all,
            races,
            agent,
            is_non_private,
            fuel,
            steering,
            reads_zero: false,
            changes,
            reads,
            read_cells,
        })
    }

    pub fn start_workgroup(&mut self) -> Result<(), Fault> {
        self.contents[0].cells.clone_from(&self.globals.workgroup);
        self.fuel.cells(self.globals.workgroup.len())
    }

    /// The buffers and images that may be written.
    pub fn writable(&self) -> impl Iterator<Item = (Place, &Contents)> {
        let all = self.globals.resources.iter().copied().zip(&self.contents[1..]);
        all.filter(|(_, contents)| !contents.stored.is_empty())
    }

    /// Whether one of [`Memory::read_cells`] was stored to, so that a second run could read another value.
    pub fn has_read_what_it_stores(&self) -> bool {
        let mut cells = self.read_cells.iter().flatten();
        cells.any(|&(index, at)| self.contents[index].stored[at as usize])
    }

    fn view(&self, object: Object) -> Result<&'a View, Fault> {
        self.globals.views.get(object.0 as usize).ok_or(Fault::MALFORMED)
    }

    fn contents(&self, object: Object) -> Result<&Contents, Fault> {
        match &self.contents[self.view(object)?.contents] {
            Contents { is_buffer: true, cells, .. } if cells.is_empty() => {
                Err(Fault::Unsupported("a buffer that the inputs lack"))
            }
            contents => Ok(contents),
        }
    }

    /// Where the cells behind a pointer end.
    fn end(&self, object: Object, own: &[Cell]) -> Result<usize, Fault> {
        Ok(if object == Object::OWN { own.len() } else { self.contents(object)?.cells.len() })
    }

    /// Follows the indices that start at one of an instruction's operands.
    pub fn access_chain(&self, base: Cell, o: &Operation<'_>, first: usize) -> Result<Cell, Fault> {
        let (mut pointer, mut taint) = (Pointer::of(base)?, base.taint);
        for index in (first..o.args.len()).map(|nth| o.arg(nth)) {
            taint |= index.taint();
            if taint.is_undefined() {
                return Err(Fault::undefined("an undefined index", taint));
            }
            if pointer.object == Object::NOWHERE {
                continue;
            }
            let end = self.end(pointer.object, o.cells)?;
            let part = u32::try_from(index.signed(0)).ok().and_then(|index| {
                if let Parts::Descriptors { part, count } = o.shapes[pointer.shape].parts {
                    let object = Object(pointer.object.0.checked_add(index)?);
                    return (index < count).then_some(Pointer { object, shape: part, offset: 0 });
                }
                let (offset, shape) = o.shapes.part(pointer.shape, index)?;
                let offset = pointer.offset.checked_add(offset)?;
                // A runtime array has only the elements that are whole.
                let room = match o.shapes[pointer.shape].parts {
                    Parts::Repeated { stride, .. }
                        if self.reads_zero && o.shapes.count(pointer.shape).is_none() =>
                    {
                        stride
                    }
                    _ => 0,
                };
                (offset as usize + room as usize <= end).then_some(Pointer {
                    shape,
                    offset,
                    ..pointer
                })
            });
            let nowhere = self.reads_zero.then_some(Pointer { object: Object::NOWHERE, ..pointer });
            pointer = part.or(nowhere).ok_or(Fault::undefined(OUT_OF_BOUNDS, taint))?;
        }
        Ok(pointer.cell().tainted(taint))
    }

    /// The first index of `OpPtrAccessChain`, which takes the base for an element of an array. A
    /// buffer's elements are `stride` bytes apart.
    pub fn neighbour(&self, base: Cell, o: &Operation<'_>, stride: u32) -> Result<Cell, Fault> {
        let (pointer, taint) = (Pointer::of(base)?, base.taint | o.arg(1).taint());
        let stride = match pointer.object {
            Object::OWN | Object::WORKGROUP => o.shapes[pointer.shape].cells,
            _ => stride / o.shapes.granule,
        };
        let offset =
            i128::from(pointer.offset) + i128::from(o.arg(1).signed(0)) * i128::from(stride);
        if !(0..=self.end(pointer.object, o.cells)? as i128).contains(&offset) {
            return Err(Fault::undefined(OUT_OF_BOUNDS, taint));
        }
        Ok(Pointer { offset: offset as u32, ..pointer }.cell().tainted(taint))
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
            let read = |cell: &Cell| Cell { taint: cell.taint - Taint::UNWRITTEN, ..*cell };
            out.extend(cells.iter().map(|cell| read(cell).tainted(address.taint)));
            return Ok(());
        }
        let granule = self.granule(object)?;
        shapes.scalars(shape, offset, &mut |at, scalar| {
            let number = scalar.number;
            let mut whole = self.read(object, at, manner, address.taint)?;
            let shifts = (granule.width..number.width).step_by(granule.width.into());
            for (shift, at) in shifts.zip(at + 1..u32::MAX) {
                whole = whole.joined(shift, self.read(object, at, manner, address.taint)?);
            }
            if self.reads.is_some() {
                self.note_input(object, at, number)?;
            }
            out.push(whole.tainted(address.taint).retyped(number));
            Ok(())
        })
    }

    /// Notes a number that was read from a buffer, unless the shader itself has put it there.
    fn note_input(&mut self, object: Object, at: u32, number: Number) -> Result<(), Fault> {
        let index = self.view(object)?.contents;
        let Contents { is_buffer, stored, .. } = &self.contents[index];
        if let Some(reads) = &mut self.reads
            && *is_buffer
            && stored.get(at as usize) != Some(&true)
        {
            reads.add(self.globals.resources[index - 1], at * self.globals.shapes.granule, number);
        }
        Ok(())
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
        shapes.scalars(shape, offset, &mut |at, scalar| {
            let whole = value.next().ok_or(Fault::MALFORMED)?;
            let shifts = (0..scalar.number.width).step_by(granule.width.into());
            for (shift, at) in shifts.zip(at..u32::MAX) {
                self.write(object, at, manner, whole.piece(shift, granule))?;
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
        let Contents { cells, stored, .. } = self.contents(object)?;
        let cell = *cells.get(at as usize).ok_or(Fault::undefined(OUT_OF_BOUNDS, address))?;
        let Some(&is_stored) = stored.get(at as usize) else { return Ok(cell) };
        if let Some(cells) = &mut self.read_cells {
            cells.insert((self.globals.views[object.0 as usize].contents, at));
        }
        if manner == Manner::Unseen {
            Ok(cell)
        } else if self.agent.is_muted {
            // Nothing orders a helper with the fragments that store.
            Ok(cell.tainted(Taint::INEXACT.when(is_stored)))
        } else {
            Ok(cell.tainted(self.touch(object, at, manner, None)?))
        }
    }

    pub fn write(
        &mut self,
        object: Object,
        at: u32,
        manner: Manner,
        new: Cell,
    ) -> Result<(), Fault> {
        let Contents { cells, stored, .. } = self.contents(object)?;
        if self.agent.is_muted {
            return Ok(());
        } else if at as usize >= cells.len() {
            return Err(Fault::Undefined(OUT_OF_BOUNDS));
        } else if stored.is_empty() {
            return Err(Fault::Undefined("a store to read-only memory"));
        }
        let new = new.tainted(self.touch(object, at, manner, Some(new))?);
        let index = self.view(object)?.contents;
        let Contents { cells, stored, .. } = &mut self.contents[index];
        self.changes += u64::from(cells[at as usize].bits != new.bits);
        (cells[at as usize], stored[at as usize]) = (new, true);
        Ok(())
    }

    /// Notes an access to a cell that is in bounds, and gives the taint that races add to it.
    fn touch(
        &mut self,
        object: Object,
        at: u32,
        manner: Manner,
        after: Option<Cell>,
    ) -> Result<Taint, Fault> {
        let (view, who) = (self.view(object)?, self.agent.who);
        let Contents { cells, claims, .. } = &mut self.contents[view.contents];
        if let Some(claim) = claims.get_mut(at as usize) {
            claim.renew(who.invocation, object.0, after.is_some())?;
        }
        self.races.note(&mut self.agent, || Touch {
            spot: (view.contents as u32, at, if view.contents == 0 { who.group } else { 0 }),
            storage: view.storage,
            manner,
            is_coherent: self.is_non_private || view.is_coherent(at),
            before: cells[at as usize],
            after,
        })
    }
}

impl Contents {
    /// What a buffer or storage image starts with.
    fn of(place: Place, globals: &Globals, inputs: &Inputs) -> Result<Contents, Fault> {
        let mut contents = Contents::default();
        let interface = &globals.interface;
        let mut is_writable = true;
        if let Some(image) = interface.storage_image(place) {
            contents.cells.extend(image.level(0).map(Cell::exact));
        } else {
            let granule = Number::unsigned(globals.shapes.granule as u8 * 8);
            let words = inputs.words(place).unwrap_or_default();
            let count = words.len() * 32 / usize::from(granule.width);
            if count > MAX_CELLS as usize {
                return Err(Fault::TooLarge("a buffer"));
            }
            contents.cells.reserve(count);
            contents.cells.extend(words.iter().flat_map(|&word| {
                let shifts = (0..32).step_by(granule.width.into());
                shifts.map(move |shift| Cell::exact(u64::from(word >> shift) & granule.mask()))
            }));
            contents.is_buffer = true;
            is_writable = place == Place::DeviceMemory
                || interface.buffers.iter().any(|it| it.place == place && it.is_writable);
        }
        if is_writable {
            contents.stored.resize(contents.cells.len(), false);
        }
        Ok(contents)
    }
}
