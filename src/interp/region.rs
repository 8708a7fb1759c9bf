//! The words that a run leaves at one place, and the ranges of the floats among them.

use super::{
    cell::{Cell, Number, Taint},
    float::{Range, Real},
    interface::Port,
    memory::Contents,
};
use std::fmt;

#[derive(Clone, Debug, Default)]
pub struct Region {
    pub(super) words: Vec<Word>,
    /// The floats that may have other bits, in order.
    pub(super) floats: Vec<Loose>,
    /// What a buffer or image started with, and so holds after a module that lacks it.
    pub(super) before: Vec<u32>,
}

/// How a result was rounded is no part of it.
impl PartialEq for Region {
    fn eq(&self, other: &Region) -> bool {
        self.defined().eq(other.defined())
    }
}

/// A float that may be anywhere in a range.
#[derive(Clone, Copy, Debug)]
pub(super) struct Loose {
    pub byte: usize,
    pub number: Number,
    pub range: Range,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Word {
    pub bits: u32,
    /// Without the doubt that a range bounds.
    pub taint: Taint,
    /// The bits that belong to a [`Loose`] float.
    pub loose: u32,
    /// Whether the shader has stored to it.
    pub is_stored: bool,
}

impl Word {
    pub const UNWRITTEN: Word =
        Word { taint: Taint::UNDEFINED.union(Taint::UNWRITTEN), ..Word::exact(0) };

    pub const fn exact(bits: u32) -> Word {
        Word { bits, taint: Taint::empty(), loose: 0, is_stored: false }
    }

    pub fn defined(self) -> Option<u32> {
        (!self.taint.is_undefined()).then_some(self.bits)
    }
}

/// A word has no type, so this adds the readings that are likely to be meant.
impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (signed, float) = (self.bits as i32, f32::from_bits(self.bits));
        match self.defined() {
            None if self.taint.contains(Taint::UNWRITTEN) => write!(f, "nothing written"),
            None => write!(f, "an undefined value"),
            Some(bits) if (1e-6..1e9).contains(&float.abs()) => write!(f, "{bits} (float {float})"),
            Some(bits) if signed < 0 => write!(f, "{bits} (signed {signed})"),
            Some(bits) => write!(f, "{bits}"),
        }
    }
}

/// The doubts that a range can bound.
const BOUNDED: Taint = Taint::INEXACT.union(Taint::ZERO_SIGN);

/// The float that some cells of so many bytes start with, if it may have other bits in a range.
fn loose_float(cells: &[Cell], bytes: u8) -> Option<(Number, Range)> {
    let first = cells.first().filter(|cell| cell.taint.intersects(BOUNDED))?;
    let number = first.bound.float()?;
    let rest = cells.get(1..usize::from((number.width / 8).div_ceil(bytes)))?;
    let whole =
        rest.iter().zip(1..).fold(*first, |low, (&high, nth)| low.joined(nth * bytes * 8, high));
    let range = Real::of(whole, number).permitted();
    (range.is_bounded() && !whole.taint.is_undefined()).then_some((number, range))
}

impl Region {
    /// Words that a device gave, with none where it cannot tell, and those that were there before.
    pub fn observed(
        words: impl IntoIterator<Item = impl Into<Option<u32>>>,
        before: &[u32],
    ) -> Region {
        let unknown = Word { taint: Taint::UNKNOWN, ..Word::exact(0) };
        let words = words.into_iter().map(|word| word.into().map_or(unknown, Word::exact));
        Region { words: words.collect(), floats: Vec::new(), before: before.to_vec() }
    }

    /// Joins cells of so many bytes into words.
    pub(super) fn packed(
        Contents { cells, stored, .. }: &Contents,
        bytes: u32,
        before: Vec<u32>,
    ) -> Region {
        let words = before.iter().copied().map(Word::exact).collect();
        let (mut region, bytes) = (Region { words, floats: Vec::new(), before }, bytes as usize);
        for index in (0..cells.len()).filter(|&index| stored[index]) {
            region.put(index * bytes, &cells[index..], bytes);
        }
        region
    }

    pub(super) fn set(&mut self, port: &Port, cell: Cell) {
        let (first, count) = (port.word as usize, port.number.words());
        self.words.resize(self.words.len().max(first + count), Word::UNWRITTEN);
        self.words[first..first + count].fill(Word::exact(0));
        let halves = [0, 32].map(|shift| cell.piece(shift, Number::unsigned(32)));
        (0..count).for_each(|nth| self.put(4 * (first + nth), &halves[nth..], 4));
        self.floats.sort_by_key(|float| float.byte);
    }

    /// Stores the first of some cells. Those of a float must come in their order.
    fn put(&mut self, byte: usize, cells: &[Cell], bytes: usize) {
        let end = |float: &Loose| float.byte + usize::from(float.number.width / 8);
        if let Some((number, range)) = loose_float(cells, bytes as u8) {
            self.floats.push(Loose { byte, number, range });
        }
        let float = self.floats.last().filter(|float| (float.byte..end(float)).contains(&byte));
        let mask = |bytes: usize| u32::MAX >> (32 - 8 * bytes) << (8 * (byte % 4));
        let (Cell { bits, taint, .. }, word) = (cells[0], &mut self.words[byte / 4]);
        word.bits = word.bits & !mask(bytes) | (bits as u32) << (8 * (byte % 4));
        word.taint |= if float.is_some() { (taint - BOUNDED) | Taint::FLOAT } else { taint };
        word.loose |= float.map_or(0, |float| mask(bytes.min(end(float) - byte)));
        word.is_stored = true;
    }

    /// Whether the shader has stored to it.
    pub fn is_stored(&self) -> bool {
        self.words.iter().any(|word| word.is_stored)
    }

    /// The bits of each word, unless it is undefined.
    pub fn defined(&self) -> impl Iterator<Item = Option<u32>> {
        self.words.iter().map(|word| word.defined())
    }

    /// The index and the bits of each word that was stored to, and that no device may compute otherwise.
    pub fn certain(&self) -> impl Iterator<Item = (usize, u32)> {
        let is_certain = |word: &Word| {
            word.is_stored && word.loose == 0 && (word.taint - Taint::FLOAT).is_empty()
        };
        self.words
            .iter()
            .enumerate()
            .filter(move |(_, word)| is_certain(word))
            .map(|(at, word)| (at, word.bits))
    }

    /// The loose floats that have bytes in a word.
    pub(super) fn floats_in(&self, word: usize) -> impl Iterator<Item = &Loose> {
        let ends_before =
            |float: &Loose| float.byte + usize::from(float.number.width / 8) <= 4 * word;
        let first = self.floats.partition_point(ends_before);
        self.floats[first..].iter().take_while(move |float| float.byte < 4 * word + 4)
    }
}
