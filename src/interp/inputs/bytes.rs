//! Reads and writes single numbers in the words of the inputs.

use super::Inputs;
use crate::{
    facts::Facts,
    interp::{cell::Number, globals::Globals, interface::Place},
    ir::Id,
};

/// Stores a number from a byte on, and adds the words that this needs.
pub fn put(words: &mut Vec<u32>, first: usize, number: Number, bits: u64) {
    let bytes = usize::from(number.width).div_ceil(8);
    words.resize(words.len().max((first + bytes).div_ceil(4)), 0);
    for (at, byte) in (first..first + bytes).zip(bits.to_le_bytes()) {
        let shift = 8 * (at % 4);
        words[at / 4] = words[at / 4] & !(0xff << shift) | u32::from(byte) << shift;
    }
}

pub fn get(words: &[u32], first: usize, number: Number) -> Option<u64> {
    (first..first + usize::from(number.width / 8)).rev().try_fold(0, |high, at| {
        Some(high << 8 | u64::from(words.get(at / 4)?.to_le_bytes()[at % 4]))
    })
}

/// The buffer, first byte and type of a number in a buffer's variable.
pub fn locate(globals: &Globals, variable: Id, path: &[u32]) -> Option<(Place, usize, Number)> {
    let shapes = &globals.shapes;
    let buffer = globals.interface.buffers.iter().find(|buffer| buffer.variable == variable)?;
    let (offset, shape) = shapes.walk(buffer.shape, path.iter().copied())?;
    Some((buffer.place, offset as usize * shapes.granule as usize, shapes[shape].number))
}

/// The bits that the inputs give a number in a buffer's variable.
pub fn read_element(globals: &Globals, inputs: &Inputs, variable: Id, path: &[u32]) -> Option<u64> {
    let (place, byte, number) = locate(globals, variable, path)?;
    get(inputs.words(place)?, byte, number)
}

/// Describes a known uniform that the inputs give another value.
pub fn contradiction(globals: &Globals, inputs: &Inputs, facts: &Facts) -> Option<String> {
    facts.uniforms().iter().find_map(|known| {
        let (place, byte, number) = locate(globals, known.variable, &known.element.index)?;
        let given = get(inputs.words(place)?, byte, number).filter(|&given| given != known.bits)?;
        let (path, word, bits) = (&known.element.index, byte / 4, known.bits);
        Some(format!(
            "element {path:?} (word {word}) of {place} is known to be {bits}, but is {given}"
        ))
    })
}
