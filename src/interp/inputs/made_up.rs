//! Fills the places that a module needs and was not given.
//!
//! Integers are small and positive, so that they serve as divisors, indices and trip counts.
//! Floats are small dyadic numbers, so that sums and products of them are exact.

use super::{Inputs, PROBE_WORDS, bytes::put};
use crate::{
    interp::{
        cell::{Class, Number},
        globals::Globals,
        image::scramble,
        interface::{Binding, Place},
        limits::MAX_CELLS,
        memory::FIRST_ADDRESS,
        seating::is_computed,
        shape::{Parts, ShapeId},
    },
    ir::{Id, Module},
};
use spirv::{Op, StorageClass};
use std::collections::{BTreeMap, VecDeque};

/// How many blocks of device memory get an address. Later addresses are null, which ends a list.
const MAX_BLOCKS: usize = 24;
const BLOCK_ALIGNMENT: usize = 256;

/// What the integers are.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Integers {
    /// From 1 to 3, and to 7 in a storage buffer.
    Small,
    All(u64),
    /// Small, but an address wherever 64 bits could be one.
    Addresses,
}

#[derive(Clone, Copy)]
pub struct Recipe {
    pub integers: Integers,
    /// How many elements a runtime array has.
    pub elements: u32,
}

impl Recipe {
    pub const PLAIN: Recipe = Recipe { integers: Integers::Small, elements: 256 };

    /// An integer up to `most`, or a float from 0.25 to 2.
    fn number(self, number: Number, place: Place, position: u32, most: u32) -> u64 {
        let choice = scramble(match place {
            Place::Buffer(Binding { set, binding }, element) => {
                [set ^ element << 8, binding, position]
            }
            Place::Location(location) => [u32::MAX, location, position],
            _ => [u32::MAX, u32::MAX, position],
        });
        match (number.class, self.integers) {
            (Class::Float, _) => {
                number.encode([0.25, 0.5, 0.75, 1.0, 1.5, 2.0][choice as usize % 6])
            }
            (_, Integers::All(value)) => value,
            _ => (1 + choice % most).into(),
        }
    }

    /// The words of each place that the inputs lack. One that is too large to make up stays missing.
    pub fn make_up(self, module: &Module, given: &Inputs) -> BTreeMap<Place, Vec<u32>> {
        let mut filler = Filler {
            recipe: self,
            module,
            globals: Globals::new(module, given),
            made: BTreeMap::new(),
            room: MAX_CELLS,
            blocks: if given.words(Place::DeviceMemory).is_some() { MAX_BLOCKS } else { 0 },
            pending: VecDeque::new(),
        };
        let buffers = filler.globals.interface.buffers.iter();
        let lacking = buffers.filter(|buffer| !given.places.contains_key(&buffer.place));
        filler.pending =
            lacking.map(|it| (it.place, 0, it.shape, if it.is_storage { 7 } else { 3 })).collect();
        while let Some(block) = filler.pending.pop_front() {
            filler.fill(block);
        }
        let mut made = filler.made;
        for port in filler.globals.interface.ports.iter().filter(|port| !port.is_output) {
            let is_computed = matches!(port.place, Place::BuiltIn(builtin) if is_computed(builtin));
            let is_given = match port.place {
                Place::BuiltIn(_) => given.words(port.place).is_some(),
                place => given.places.contains_key(&place),
            };
            if !is_computed && !is_given {
                let bits = self.number(port.number, port.place, port.word, 3);
                put(made.entry(port.place).or_default(), 4 * port.word as usize, port.number, bits);
            }
        }
        let of_probes = filler.globals.interface.buffers.iter().filter(|buffer| {
            matches!(buffer.place, Place::Buffer(at, _) if at.is_for_probes())
                && buffer.words <= PROBE_WORDS.len()
        });
        for buffer in of_probes {
            made.entry(buffer.place).and_modify(|words| *words = PROBE_WORDS.into());
        }
        made.retain(|_, words| !words.is_empty());
        made
    }
}

/// A place, the granule at which a value starts there, its shape, and its largest integer.
type Block = (Place, u32, ShapeId, u32);

struct Filler<'m> {
    recipe: Recipe,
    module: &'m Module,
    globals: Globals,
    made: BTreeMap<Place, Vec<u32>>,
    /// How many more granules may be filled.
    room: u32,
    /// How many blocks of device memory have an address.
    blocks: usize,
    pending: VecDeque<Block>,
}

impl Filler<'_> {
    /// The parts of a block with their offsets, and where it ends, given the length of a runtime array.
    fn pieces(&self, shape: ShapeId) -> (Vec<(u32, ShapeId)>, u32) {
        let (shapes, elements) = (&self.globals.shapes, self.recipe.elements);
        let (mut pieces, mut end) = (Vec::new(), shapes[shape].extent);
        let members = match &shapes[shape].parts {
            Parts::Members(members) => members.clone(),
            _ => vec![(0, shape)],
        };
        for (offset, member) in members {
            match shapes[member].parts {
                Parts::Repeated { part, count: None, stride } => {
                    let at = |index: u32| offset.saturating_add(index.saturating_mul(stride));
                    pieces.extend((0..elements).map(|index| (at(index), part)));
                    end = end.max(at(elements));
                }
                _ => pieces.push((offset, member)),
            }
        }
        let ends =
            pieces.iter().map(|&(offset, shape)| offset.saturating_add(shapes[shape].extent));
        let end = ends.fold(end, u32::max);
        (pieces, end)
    }

    /// Makes up every number in a block, unless that takes more granules than there is room for.
    fn fill(&mut self, (place, start, shape, most): Block) {
        let ((pieces, end), granule) = (self.pieces(shape), self.globals.shapes.granule);
        let nodes = pieces.iter().map(|&(_, shape)| self.globals.shapes[shape].nodes);
        let Some(left) = self.room.checked_sub(nodes.fold(0, u32::saturating_add).max(end)) else {
            return;
        };
        self.room = left;
        let words = self.made.entry(place).or_default();
        words.resize(words.len().max(((start + end) * granule).div_ceil(4) as usize), 0);
        let mut addresses = Vec::new();
        for (offset, shape) in pieces {
            // Everything fits, so the walk cannot fail.
            let _ = self.globals.shapes.scalars(shape, start + offset, &mut |at, scalar| {
                let (byte, number) = (at * granule, scalar.number);
                let may_be_address = self.recipe.integers == Integers::Addresses
                    && number.class != Class::Float
                    && (number.width == 64 || number.width == 32 && byte % 8 == 0);
                if number == Number::ADDRESS || may_be_address {
                    addresses.push((byte as usize, scalar.pointee));
                }
                put(words, byte as usize, number, self.recipe.number(number, place, byte, most));
                Ok(())
            });
        }
        for (byte, pointee) in addresses {
            let address = self.allocate(pointee).unwrap_or(0);
            put(self.made.entry(place).or_default(), byte, Number::ADDRESS, address);
        }
    }

    /// The address of a new block of device memory. If no `pointee` is given, its type comes from the
    /// module's first cast to a buffer address.
    fn allocate(&mut self, pointee: Id) -> Option<u64> {
        let cast = || {
            let casts =
                self.module.insts().filter(|it| matches!(it.op(), Op::ConvertUToPtr | Op::Bitcast));
            let mut types = casts.filter_map(|cast| cast.ty());
            types
                .find(|ty| ty.storage_class() == Some(StorageClass::PhysicalStorageBuffer))?
                .pointee()
        };
        self.blocks += 1;
        if self.blocks > MAX_BLOCKS {
            return None;
        }
        let shape =
            self.globals.shapes.in_buffer(self.module.find_type(pointee).or_else(cast)?).ok()?;
        let (granule, end) = (self.globals.shapes.granule as usize, self.pieces(shape).1 as usize);
        let words = self.made.entry(Place::DeviceMemory).or_default();
        let first = (4 * words.len()).next_multiple_of(BLOCK_ALIGNMENT);
        if first / granule + end > self.room as usize {
            return None;
        }
        words.resize((first + end * granule).div_ceil(4), 0);
        self.pending.push_back((Place::DeviceMemory, (first / granule) as u32, shape, 7));
        Some(FIRST_ADDRESS + first as u64)
    }
}
