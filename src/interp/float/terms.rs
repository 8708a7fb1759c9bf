//! How far float arithmetic can stray when a compiler regroups it.
//!
//! Vulkan lets a compiler reassociate, distribute, factor and fuse sums and products. Multiplied
//! out, an expression is a sum of terms, and whatever a regrouping computes on its way is part of
//! that sum, or a factor of a part. So each rounding loses at most a unit in the last place of the
//! terms' magnitudes added up. Nothing is lost if a float holds that total down to the finest digit
//! of any term.

use super::range::{Precision, power_of_two};

/// The shorter operand adds at most this many roundings to the longer one's. Without a limit, a
/// value that a loop uses twice would double its count in each iteration.
const MAX_SHARED_ROUNDINGS: u16 = 8;

/// A product of two sums is multiplied out up to this many roundings. No compiler expands a longer
/// one, and the magnitude of a value that a loop squares would soon have no bound.
const MAX_EXPANDED_ROUNDINGS: u16 = 16;

/// A quotient has 2.5 units of error, and may be taken as a product with a reciprocal.
const ROUNDINGS_OF_A_RECIPROCAL: u16 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Form {
    /// A value that no compiler takes apart: an input, a constant, or the result of `floor`.
    Atom,
    /// One term. If a product is exact, so is that of any of its factors.
    Product,
    Sum,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug)]
    struct Marks: u8 {
        /// Some grouping rounds, or some atom is inexact.
        const ROUNDS = 1;
        /// Its last operation had half or relaxed precision.
        const COARSE = 1 << 1;
    }
}

/// A summary of the sums and products that made a float. It is packed to fit in a cell.
#[derive(Clone, Copy, Debug)]
#[repr(C, packed)]
pub struct Terms {
    /// The sum of the terms' magnitudes.
    size: f32,
    /// No partial product within a term is above this.
    peak: f32,
    /// How many times a grouping rounds.
    roundings: u16,
    /// Each term is a multiple of two to this power.
    grain: i8,
    /// No part of a term is above two to this power, or has a digit below the reciprocal of that.
    reach: u8,
    form: Form,
    marks: Marks,
}

impl Terms {
    /// For a value that is no sum or product.
    pub const NONE: Terms = Terms {
        size: 0.0,
        peak: 1.0,
        roundings: 0,
        grain: i8::MAX,
        reach: 0,
        form: Form::Atom,
        marks: Marks::empty(),
    };

    /// These terms with another size and other digits.
    fn resized(self, size: f64, grain: i32, reach: i32) -> Terms {
        if size == 0.0 {
            let (reach, form) = (reach.min(255) as u8, self.form.min(Form::Product));
            return Terms { reach, form, peak: self.peak, ..Terms::NONE };
        }
        // The power of two that is at or above the size.
        let top = ((size.to_bits() - 1) >> 52 & 0x7ff) as i32 - 1022;
        Terms {
            size: (size as f32).max(f32::MIN_POSITIVE),
            peak: (size as f32).max(self.peak),
            grain: grain.clamp(-128, 127) as i8,
            reach: reach.max(top).max(-grain).min(255) as u8,
            ..self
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
        self.resized(size, grain.min(self.grain.into()), self.reach.into())
    }

    /// The one term of a reciprocal, given the least and the greatest magnitude of the divisor.
    pub fn reciprocal(least: f64, greatest: f64) -> Terms {
        // Several divisors may be multiplied first.
        let (peak, roundings) = (greatest.max(1.0) as f32, ROUNDINGS_OF_A_RECIPROCAL);
        Terms { peak, roundings, ..Terms::NONE }.covering(1.0 / least).rounding(true)
    }

    /// These terms, marked as inexact if a condition holds.
    pub fn rounding(mut self, rounds: bool) -> Terms {
        if rounds {
            self.marks.insert(Marks::ROUNDS);
        }
        self
    }

    /// The terms of a sum.
    pub fn plus(self, other: Terms, precision: Precision) -> Terms {
        if self.size == 0.0 || other.size == 0.0 {
            return if self.size == 0.0 { other } else { self };
        }
        let peak = { self.peak }.max(other.peak);
        let sum = Terms { peak, form: Form::Sum, ..self.joined(other, precision) }.resized(
            f64::from(self.size) + f64::from(other.size),
            self.grain.min(other.grain).into(),
            self.reach.max(other.reach).into(),
        );
        sum.rounding(!sum.is_safe(self.form.max(other.form), precision))
    }

    /// The terms of a product.
    pub fn times(self, other: Terms, precision: Precision) -> Terms {
        let widest = self.form.max(other.form);
        let (peak, form) = (self.peak * other.peak, widest.max(Form::Product));
        let product = Terms { peak, form, ..self.joined(other, precision) }.resized(
            f64::from(self.size) * f64::from(other.size),
            i32::from(self.grain) + i32::from(other.grain),
            i32::from(self.reach) + i32::from(other.reach),
        );
        // A power of two moves every term's digits alike.
        let only_scales = self.grains() == 1.0 || other.grains() == 1.0;
        let widest = if only_scales { widest.min(Form::Product) } else { widest };
        product.rounding(product.size != 0.0 && !product.is_safe(widest, precision))
    }

    /// The roundings and marks of an operation on two operands.
    fn joined(self, other: Terms, precision: Precision) -> Terms {
        let (a, b) = (self.roundings, other.roundings);
        let roundings = a.max(b).saturating_add(a.min(b).min(MAX_SHARED_ROUNDINGS) + 1);
        let mut marks = self.marks | other.marks;
        marks.set(Marks::COARSE, precision.is_coarse());
        Terms { roundings, marks, ..self }
    }

    /// Whether the product of these and others is too long to be multiplied out.
    pub fn are_too_many_with(self, other: Terms) -> bool {
        self.form.min(other.form) == Form::Sum
            && self.roundings.saturating_add(other.roundings) > MAX_EXPANDED_ROUNDINGS
    }

    /// Whether they come from arithmetic with half or relaxed precision.
    pub fn are_coarse(self) -> bool {
        self.marks.contains(Marks::COARSE)
    }

    /// How far another grouping can be from the one that is written. One rounding has no other.
    pub fn slack(self) -> f64 {
        if self.roundings < 2 || !self.marks.contains(Marks::ROUNDS) {
            return 0.0;
        }
        let precision = if self.are_coarse() { Precision::Half } else { Precision::Single };
        let peak = f64::from(self.peak);
        if peak > precision.largest() {
            return f64::INFINITY;
        }
        // A partial product that is flushed would have been multiplied by the other factors.
        f64::from(self.roundings) * precision.epsilon() * f64::from(self.size)
            + peak * precision.smallest()
    }

    /// Whether no grouping rounds, overflows or underflows, given the widest form of an operand.
    fn is_safe(self, operands: Form, precision: Precision) -> bool {
        let is_in_range = i32::from(self.reach) <= precision.reach();
        match operands {
            Form::Atom => true,
            Form::Product => is_in_range,
            Form::Sum => is_in_range && self.grains() < power_of_two(precision.digits()),
        }
    }

    /// The size, counted in the finest digit.
    fn grains(self) -> f64 {
        f64::from(self.size) * power_of_two(-i32::from(self.grain))
    }
}
