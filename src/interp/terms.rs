//! Whether float arithmetic is exact however a compiler regroups it.
//!
//! Vulkan lets a compiler reassociate, distribute, factor and fuse sums and products. Multiplied
//! out, an expression is a sum of terms, and whatever a regrouping computes on its way is part of
//! that sum, or a factor of a part. None of those is rounded if the terms' magnitudes add up to a
//! number that a float holds down to the finest digit of any term.

use super::cell::Number;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// A value that no compiler takes apart: an input, a constant, or the result of `floor`.
    Atom,
    /// One term. If a product is exact, so is that of any of its factors.
    Product,
    Sum,
}

/// A summary of the sums and products that made a float. It is packed to fit beside a cell's taint.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed)]
pub struct Terms {
    /// The sum of their magnitudes.
    size: f32,
    /// Each is a multiple of two to this power.
    grain: i8,
    /// No part of one is above two to this power, or has a digit below its reciprocal.
    reach: u8,
    form: Form,
}

impl Terms {
    /// For a value that is no sum or product.
    pub const NONE: Terms = Terms { size: 0.0, grain: i8::MAX, reach: 0, form: Form::Atom };

    fn new(size: f64, grain: i32, reach: i32, form: Form) -> Terms {
        if size == 0.0 {
            return Terms {
                reach: reach.min(255) as u8,
                form: form.min(Form::Product),
                ..Terms::NONE
            };
        }
        // The power of two that is at or above the size.
        let top = ((size.to_bits() - 1) >> 52 & 0x7ff) as i32 - 1022;
        Terms {
            size: (size as f32).max(f32::MIN_POSITIVE),
            grain: grain.clamp(-128, 127) as i8,
            reach: reach.max(top).max(-grain).min(255) as u8,
            form,
        }
    }

    /// These terms, widened to take in a value. That gives an atom its one term.
    pub fn covering(self, value: f64) -> Terms {
        if value == 0.0 {
            return self;
        }
        let bits = value.abs().to_bits();
        let grain = (bits >> 52) as i32 - 1075 + (bits | 1 << 52).trailing_zeros() as i32;
        if grain >= i32::from(self.grain) && value.abs() <= f64::from(self.size) {
            return self;
        }
        let size = value.abs().max(self.size.into());
        Terms::new(size, grain.min(self.grain.into()), self.reach.into(), self.form)
    }

    /// The terms of a sum, and whether it is exact in every grouping if it and its operands are
    /// exact as written.
    pub fn plus(self, other: Terms, number: Number) -> (Terms, bool) {
        let widest = self.form.max(other.form);
        let adds_zero = self.size == 0.0 || other.size == 0.0;
        let sum = Terms::new(
            f64::from(self.size) + f64::from(other.size),
            self.grain.min(other.grain).into(),
            self.reach.max(other.reach).into(),
            if adds_zero { widest } else { Form::Sum },
        );
        (sum, adds_zero || sum.is_safe(widest, number))
    }

    /// [`Terms::plus`] for a product.
    pub fn times(self, other: Terms, number: Number) -> (Terms, bool) {
        let widest = self.form.max(other.form);
        let product = Terms::new(
            f64::from(self.size) * f64::from(other.size),
            i32::from(self.grain) + i32::from(other.grain),
            i32::from(self.reach) + i32::from(other.reach),
            widest.max(Form::Product),
        );
        // A power of two moves every term's digits alike.
        let only_scales = self.grains() == 1.0 || other.grains() == 1.0;
        let widest = if only_scales { widest.min(Form::Product) } else { widest };
        (product, product.is_safe(widest, number))
    }

    /// Whether rounding these terms, in any grouping, is far too little to close a gap.
    pub fn is_dwarfed_by(self, gap: f64, number: Number) -> bool {
        gap.abs() > f64::from(self.size) * power_of_two(-digits(number) / 2)
    }

    /// Whether no grouping rounds, overflows or underflows, given the widest form of an operand.
    fn is_safe(self, operands: Form, number: Number) -> bool {
        let is_in_range = self.reach <= if number.width == 16 { 14 } else { 126 };
        match operands {
            Form::Atom => true,
            Form::Product => is_in_range,
            Form::Sum => is_in_range && self.grains() < power_of_two(digits(number)),
        }
    }

    /// The size, counted in the finest digit.
    fn grains(self) -> f64 {
        f64::from(self.size) * power_of_two(-i32::from(self.grain))
    }
}

/// How many binary digits arithmetic keeps. Doubles need only be as precise as floats.
fn digits(number: Number) -> i32 {
    if number.width == 16 { 11 } else { 24 }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
