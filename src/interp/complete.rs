//! Makes up the inputs that a module needs and was not given.
//!
//! Integers are small and positive, so that they serve as divisors, indices and trip counts.
//! Floats are small dyadic numbers, so that sums and products of them are exact.

use super::{
    cell::{Class, Number},
    globals::Globals,
    image::scramble,
    inputs::{Inputs, InputsError},
    interface::{Binding, Buffer, Place},
    limits::MAX_CELLS,
    shape::{Parts, ShapeId, Shapes},
};
use crate::{
    facts::Facts,
    ir::{Id, Module},
};
use std::collections::BTreeMap;

/// How many elements a made-up runtime array has.
const RUNTIME_ELEMENTS: u32 = 256;

impl Inputs {
    /// Checks these inputs against a module and its facts, and adds what they lack.
    pub fn complete(mut self, module: &Module, facts: &Facts) -> Result<Inputs, InputsError> {
        let globals = Globals::new(module, &self);
        self.check_lengths(module, &globals)?;

        let mut made = BTreeMap::<Place, Vec<u32>>::new();
        let mut room = MAX_CELLS;
        for buffer in globals.interface.buffers.iter().filter(|b| self.words(b.place).is_none()) {
            fill(made.entry(buffer.place).or_default(), &globals.shapes, buffer, &mut room);
        }
        for port in globals.interface.ports.iter().filter(|port| !port.is_output) {
            if matches!(port.place, Place::Location(_)) && self.words(port.place).is_none() {
                let bits = made_up(port.number, port.place, port.word, 3);
                put(made.entry(port.place).or_default(), 4 * port.word as usize, port.number, bits);
            }
        }
        // A buffer that is too large to make up stays missing.
        made.retain(|_, words| !words.is_empty());
        for known in facts.uniforms() {
            if let Some((place, byte, number)) =
                locate(&globals, known.variable, &known.element.index)
                && let Some(words) = made.get_mut(&place)
            {
                put(words, byte, number, known.bits);
            }
        }
        self.places.append(&mut made);
        match contradiction(&globals, &self, facts) {
            Some(detail) => Err(InputsError::ContradictFact(detail)),
            None => Ok(self),
        }
    }

    fn check_lengths(&self, module: &Module, globals: &Globals) -> Result<(), InputsError> {
        let check = |place: &dyn ToString, words: Option<&[u32]>, needed| match words {
            Some(words) if words.len() < needed => {
                Err(InputsError::TooShort { place: place.to_string(), given: words.len(), needed })
            }
            _ => Ok(()),
        };
        for constant in module.globals() {
            let needed = constant.ty().and_then(|ty| ty.width()).unwrap_or(1).div_ceil(32) as usize;
            let id = constant.id();
            let name = format_args!("specialisation constant {id}");
            check(&name, self.specialisation(constant), needed)?;
        }
        let given = |place| self.places.get(&place).map(Vec::as_slice);
        for buffer in &globals.interface.buffers {
            check(&buffer.place, given(buffer.place), buffer.words)?;
        }
        // From the back, so that the error has the whole length.
        for port in globals.interface.ports.iter().rev().filter(|port| !port.is_output) {
            check(&port.place, given(port.place), port.word as usize + port.number.words())?;
        }
        Ok(())
    }
}

/// Makes up every number in a buffer, unless that takes more granules than there is room for.
fn fill(words: &mut Vec<u32>, shapes: &Shapes, buffer: &Buffer, room: &mut u32) {
    let mut pieces: Vec<(u32, ShapeId)> = Vec::new();
    let mut end = shapes[buffer.shape].extent;
    let members =
        (0..shapes.count(buffer.shape).unwrap_or(0)).map(|i| shapes.part(buffer.shape, i));
    for (offset, member) in members.flatten() {
        match shapes[member].parts {
            Parts::Repeated { part, count: None, stride } => {
                let at = |index: u32| offset.saturating_add(index.saturating_mul(stride));
                pieces.extend((0..RUNTIME_ELEMENTS).map(|index| (at(index), part)));
                end = end.max(at(RUNTIME_ELEMENTS));
            }
            _ => pieces.push((offset, member)),
        }
    }
    let mut nodes = 0u32;
    for &(offset, shape) in &pieces {
        end = end.max(offset.saturating_add(shapes[shape].extent));
        nodes = nodes.saturating_add(shapes[shape].nodes);
    }
    let Some(left) = room.checked_sub(end.max(nodes)) else { return };
    *room = left;
    words.resize(words.len().max((end * shapes.granule).div_ceil(4) as usize), 0);
    for (offset, shape) in pieces {
        // Everything fits, so the walk cannot fail.
        let _ = shapes.scalars(shape, offset, &mut |at, number| {
            let byte = at * shapes.granule;
            let bits = made_up(number, buffer.place, byte, if buffer.is_storage { 7 } else { 3 });
            put(words, byte as usize, number, bits);
            Ok(())
        });
    }
}

/// An integer from 1 to `most`, or a float from 0.25 to 2.
fn made_up(number: Number, place: Place, position: u32, most: u32) -> u64 {
    let choice = scramble(match place {
        Place::Buffer(Binding { set, binding }) => [set, binding, position],
        Place::Location(location) => [u32::MAX, location, position],
        _ => [u32::MAX, u32::MAX, position],
    });
    match number.class {
        Class::Float => number.encode([0.25, 0.5, 0.75, 1.0, 1.5, 2.0][choice as usize % 6]),
        _ => (1 + choice % most).into(),
    }
}

fn put(words: &mut Vec<u32>, first: usize, number: Number, bits: u64) {
    let bytes = usize::from(number.width).div_ceil(8);
    words.resize(words.len().max((first + bytes).div_ceil(4)), 0);
    for (at, byte) in (first..first + bytes).zip(bits.to_le_bytes()) {
        let shift = 8 * (at % 4);
        words[at / 4] = words[at / 4] & !(0xff << shift) | u32::from(byte) << shift;
    }
}

fn get(words: &[u32], first: usize, number: Number) -> Option<u64> {
    (first..first + usize::from(number.width / 8)).rev().try_fold(0, |high, at| {
        Some(high << 8 | u64::from(words.get(at / 4)?.to_le_bytes()[at % 4]))
    })
}

/// The buffer, first byte and type of a number in a buffer's variable.
fn locate(globals: &Globals, variable: Id, path: &[u32]) -> Option<(Place, usize, Number)> {
    let shapes = &globals.shapes;
    let buffer = globals.interface.buffers.iter().find(|buffer| buffer.variable == variable)?;
    let (offset, shape) = shapes.walk(buffer.shape, path.iter().copied())?;
    Some((buffer.place, offset as usize * shapes.granule as usize, shapes[shape].number))
}

/// The bits that the inputs give a number in a buffer's variable.
pub(super) fn read_element(
    globals: &Globals,
    inputs: &Inputs,
    variable: Id,
    path: &[u32],
) -> Option<u64> {
    let (place, byte, number) = locate(globals, variable, path)?;
    get(inputs.words(place)?, byte, number)
}

/// Describes a known uniform that the inputs give another value.
pub(super) fn contradiction(globals: &Globals, inputs: &Inputs, facts: &Facts) -> Option<String> {
    facts.uniforms().iter().find_map(|known| {
        let (place, byte, number) = locate(globals, known.variable, &known.element.index)?;
        let given = get(inputs.words(place)?, byte, number).filter(|&given| given != known.bits)?;
        let (path, word, bits) = (&known.element.index, byte / 4, known.bits);
        Some(format!(
            "element {path:?} (word {word}) of {place} is known to be {bits}, but is {given}"
        ))
    })
}
