//! A scalar at run time: its bits, and how far they can be trusted.

use super::terms::Terms;
use half::f16;
use std::num::FpCategory;

bitflags::bitflags! {
    /// Why a conforming implementation could hold other bits.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Taint: u8 {
        /// It could hold anything.
        const UNDEFINED = 1;
        /// It depends on rounding in some grouping of its arithmetic, a special float, relaxed
        /// precision or the order of atomics.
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

/// One scalar, pointer or image handle. A composite is its cells in order.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// Zero above the width. They never depend on any taint.
    pub bits: u64,
    pub taint: Taint,
    /// The float arithmetic that made it, which a compiler may regroup with what uses it.
    pub terms: Terms,
}

const _: () = assert!(size_of::<Cell>() == 16);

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
        Cell { bits, taint, terms: Terms::NONE }
    }

    pub fn exact(bits: impl Into<u64>) -> Cell {
        Cell::new(bits.into(), Taint::empty())
    }

    pub fn tainted(self, more: Taint) -> Cell {
        Cell { taint: self.taint | more, ..self }
    }

    pub fn with_terms(self, terms: Terms) -> Cell {
        Cell { terms, ..self }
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
}

impl Number {
    pub(super) const OTHER: Number = Number { class: Class::Other, width: 64 };
    pub(super) const BOOL: Number = Number { class: Class::Bool, width: 1 };

    pub(super) const fn float(width: u8) -> Number {
        Number { class: Class::Float, width }
    }

    pub(super) const fn unsigned(width: u8) -> Number {
        Number { class: Class::Unsigned, width }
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
    pub(super) fn decode(self, bits: u64) -> f64 {
        match self.width {
            16 => f16::from_bits(bits as u16).to_f64_const(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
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
        // Read as anything but a zero, the bits of a zero with either sign are two values.
        let mut other = taint - Taint::ZERO_SIGN;
        other |= Taint::INEXACT.when(taint.contains(Taint::ZERO_SIGN));
        let taint = match category {
            Some(FpCategory::Zero) => taint | Taint::ZERO_SIGN.when(bits != 0),
            Some(FpCategory::Nan) => other | Taint::INEXACT | Taint::NAN,
            Some(FpCategory::Infinite | FpCategory::Subnormal) => other | Taint::INEXACT,
            Some(FpCategory::Normal) | None => other,
        };
        Cell::new(bits, taint)
    }

    /// The value that these words give, low word first.
    pub(super) fn read_words(self, words: &[u32]) -> Option<Cell> {
        let words = words.get(..self.words())?;
        let bits = words.iter().rev().fold(0, |high, &low| high << 32 | u64::from(low));
        let bits = if self.class == Class::Bool { (bits != 0).into() } else { bits };
        Some(self.cell(bits, Taint::empty()))
    }
}
