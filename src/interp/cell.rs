//! A scalar at run time: its bits, and how far they can be trusted.

use super::float::{Precision, Range, Real, Terms};
use half::f16;
use std::num::FpCategory;

bitflags::bitflags! {
    /// Why a conforming implementation could hold other bits.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Taint: u8 {
        /// It could hold anything.
        const UNDEFINED = 1;
        /// It depends on rounding, a special float, the order of atomics or a choice of the device.
        /// It could hold anything, unless it has a [`Bound`].
        const INEXACT = 1 << 1;
        /// It depends on a NaN. Always comes with `INEXACT`.
        const NAN = 1 << 2;
        /// It is a float zero that could have the other sign.
        const ZERO_SIGN = 1 << 3;
        /// It is an output that nothing has stored to. Always comes with `UNDEFINED`.
        const UNWRITTEN = 1 << 4;
        /// It depends on float arithmetic. Even if that was exact, a compiler may replace it with
        /// some that is not, such as a division.
        const FLOAT = 1 << 5;
        /// It is defined, but the interpreter cannot tell what it is.
        const UNKNOWN = Self::UNDEFINED.bits() | Self::INEXACT.bits();
    }
}

impl Taint {
    pub fn is_undefined(self) -> bool {
        self.contains(Taint::UNDEFINED)
    }

    pub fn is_inexact(self) -> bool {
        self.contains(Taint::INEXACT)
    }

    /// This taint if a condition holds, and else none.
    pub fn when(self, condition: bool) -> Taint {
        if condition { self } else { Taint::empty() }
    }
}

/// The range of the float whose bytes a cell holds. It stays with them through casts and memory.
#[derive(Clone, Copy, Debug, PartialEq)]
#[repr(C, packed)]
pub struct Bound {
    low: f32,
    high: f32,
    /// The float's size in bytes times eight, plus the first of its bytes that the cell holds.
    piece: u8,
}

impl Bound {
    pub const NONE: Bound = Bound { low: 0.0, high: 0.0, piece: 0 };

    /// For a whole float, whose range has ends of single precision.
    pub fn new(range: Range, number: Number) -> Bound {
        Bound { low: range.low as f32, high: range.high as f32, piece: number.width }
    }

    /// The type of the float, if the cell starts with its first byte.
    pub fn float(self) -> Option<Number> {
        matches!(self.piece, 16 | 32 | 64).then(|| Number::float(self.piece))
    }

    /// For a cell that starts so many bits later.
    fn shifted(self, bits: u8) -> Bound {
        if self.piece == 0 { self } else { Bound { piece: self.piece + bits / 8, ..self } }
    }
}

/// One scalar, pointer or image handle. A composite is its cells in order.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// Zero above the width. They never depend on any taint.
    pub bits: u64,
    pub taint: Taint,
    pub bound: Bound,
    /// The float arithmetic that made it, which a compiler may regroup with what uses it.
    pub terms: Terms,
}

const _: () = assert!(size_of::<Cell>() == 32);

/// How a value was computed is no part of it.
impl PartialEq for Cell {
    fn eq(&self, other: &Cell) -> bool {
        (self.bits, self.taint) == (other.bits, other.taint)
    }
}

impl Eq for Cell {}

impl Cell {
    pub const UNDEFINED: Cell = Cell::new(0, Taint::UNDEFINED);
    pub const UNKNOWN: Cell = Cell::new(0, Taint::UNKNOWN);

    pub const fn new(bits: u64, taint: Taint) -> Cell {
        Cell { bits, taint, bound: Bound::NONE, terms: Terms::NONE }
    }

    pub fn exact(bits: impl Into<u64>) -> Cell {
        Cell::new(bits.into(), Taint::empty())
    }

    /// Adds taint. If that is inexact, the cell's range no longer holds, and is dropped.
    pub fn tainted(self, more: Taint) -> Cell {
        let bound = if more.is_inexact() { Bound::NONE } else { self.bound };
        Cell { taint: self.taint | more, bound, ..self }
    }

    /// The range of the arithmetic as it is written, if the cell is a bounded float of this type.
    pub fn written_range(self, number: Number) -> Option<Range> {
        let Bound { low, high, piece } = self.bound;
        (piece == number.width).then(|| Range { low: low.into(), high: high.into() })
    }

    /// The bits of a narrower type, from one bit on.
    pub fn piece(self, shift: u8, to: Number) -> Cell {
        Cell { bits: self.bits >> shift & to.mask(), bound: self.bound.shifted(shift), ..self }
    }

    /// This cell, with another above its first so many bits.
    pub fn joined(self, shift: u8, high: Cell) -> Cell {
        let bound = if high.bound == self.bound.shifted(shift) { self.bound } else { Bound::NONE };
        Cell { bits: self.bits | high.bits << shift, taint: self.taint | high.taint, bound, ..self }
    }

    /// The same bits with another type. A compiler sees through a cast, or a store and a load.
    pub fn retyped(self, number: Number) -> Cell {
        let typed = number.cell(self.bits, self.taint);
        let is_other_float = number.class == Class::Float && self.bound.piece != number.width;
        match self.bound.piece == 0 || is_other_float {
            true => typed,
            false => Cell { bound: self.bound, terms: self.terms, ..typed },
        }
    }

    /// What may be left of it under RelaxedPrecision, which keeps 16 bits of an integer. Whether a
    /// negative one survives depends on the instruction.
    pub fn relaxed(self, number: Number, keeps_sign: bool) -> Cell {
        let least = if keeps_sign && number.class == Class::Signed { -0x8000 } else { 0 };
        match number.class {
            _ if number.width != 32 => self,
            Class::Float => match Real::of(self, number).relaxed() {
                real if real.permitted().is_point() => self,
                real => Cell { bits: self.bits, ..real.cell() },
            },
            _ if (least..0x8000).contains(&number.signed(self.bits)) => self,
            _ => self.tainted(Taint::INEXACT),
        }
    }

    /// Whether it certainly holds these bits.
    pub fn is(self, bits: u64) -> bool {
        self == Cell::exact(bits)
    }
}

/// What a cell's bits stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
    /// A buffer address.
    Address,
    /// A pointer, a handle, or the mixed cells of a struct.
    #[default]
    Other,
}

/// A scalar type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    /// What its bits stand for.
    pub class: Class,
    /// 1, 8, 16, 32 or 64.
    pub width: u8,
    /// Whether SignedZeroInfNanPreserve holds for it.
    pub(super) preserves_specials: bool,
}

impl Number {
    pub(super) const OTHER: Number = Number::new(Class::Other, 64);
    pub(super) const ADDRESS: Number = Number::new(Class::Address, 64);
    pub(super) const BOOL: Number = Number::new(Class::Bool, 1);

    pub(super) const fn new(class: Class, width: u8) -> Number {
        Number { class, width, preserves_specials: false }
    }

    pub(super) const fn float(width: u8) -> Number {
        Number::new(Class::Float, width)
    }

    pub(super) const fn unsigned(width: u8) -> Number {
        Number::new(Class::Unsigned, width)
    }

    /// How many words it takes in inputs and outputs.
    pub fn words(self) -> usize {
        usize::from(self.width).div_ceil(32)
    }

    /// All its bits set.
    pub(super) fn mask(self) -> u64 {
        u64::MAX >> (64 - self.width)
    }

    /// Bits read as a signed integer, whatever the class.
    pub(super) fn signed(self, bits: u64) -> i64 {
        (bits << (64 - self.width)) as i64 >> (64 - self.width)
    }

    /// Bits read as a float.
    pub fn decode(self, bits: u64) -> f64 {
        match self.width {
            16 => f16::from_bits(bits as u16).to_f64_const(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The number that bits stand for. Any integer is read as signed.
    pub(super) fn value(self, bits: u64) -> f64 {
        if self.class == Class::Float { self.decode(bits) } else { self.signed(bits) as f64 }
    }

    /// The nearest float. All NaNs become one, since platforms differ in the payloads they make.
    pub(super) fn encode(self, value: f64) -> u64 {
        match (self.width, value.is_nan()) {
            (16, true) => 0x7e00,
            // The conversion that is not `const` rounds differently on some processors.
            (16, false) => f16::from_f64_const(value).to_bits().into(),
            (32, true) => 0x7fc0_0000,
            (32, false) => (value as f32).to_bits().into(),
            (_, true) => 0x7ff8 << 48,
            (_, false) => value.to_bits(),
        }
    }

    /// Gives bits this type. Vulkan need not keep NaNs, infinities, denormals or negative zeros.
    pub(super) fn cell(self, bits: u64, taint: Taint) -> Cell {
        let bits = bits & self.mask();
        let category = (self.class == Class::Float).then(|| match self.width {
            16 => f16::from_bits(bits as u16).classify(),
            32 => f32::from_bits(bits as u32).classify(),
            _ => f64::from_bits(bits).classify(),
        });
        // A zero whose sign is free has two bit patterns, so read as any other value it is inexact.
        let mut other = taint - Taint::ZERO_SIGN;
        other |= Taint::INEXACT.when(taint.contains(Taint::ZERO_SIGN));
        let flushable = |more: Taint| {
            let range = Range::between(0.0, self.decode(bits)).rounded(Precision::Single);
            let bound = if taint.is_inexact() { Bound::NONE } else { Bound::new(range, self) };
            Cell { bound, ..Cell::new(bits, more) }
        };
        match category {
            None | Some(FpCategory::Normal) => Cell::new(bits, other),
            Some(FpCategory::Zero) if bits == 0 || self.preserves_specials => {
                Cell::new(bits, taint)
            }
            Some(FpCategory::Zero) => flushable(taint | Taint::ZERO_SIGN),
            Some(FpCategory::Subnormal) if other.is_inexact() => Cell::new(bits, other),
            Some(FpCategory::Subnormal) => flushable(other | Taint::INEXACT),
            Some(_) if self.preserves_specials => Cell::new(bits, other),
            Some(FpCategory::Nan) => Cell::new(bits, other | Taint::INEXACT | Taint::NAN),
            Some(FpCategory::Infinite) => Cell::new(bits, other | Taint::INEXACT),
        }
    }

    /// The value that these words give, low word first.
    pub(super) fn read_words(self, words: &[u32]) -> Option<Cell> {
        let words = words.get(..self.words())?;
        let bits = words.iter().rev().fold(0, |high, &low| high << 32 | u64::from(low));
        let bits = if self.class == Class::Bool { (bits != 0).into() } else { bits };
        Some(self.cell(bits, Taint::empty()))
    }
}
