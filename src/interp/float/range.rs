//! Closed intervals of real numbers, and rounding them outwards.

use std::ops::{Add, Mul, Neg};

/// How much an operation must keep of its result. Doubles need only be as precise as floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    Single,
    Half,
    /// The digits of a half, and magnitudes up to 2^14.
    Relaxed,
}

impl Precision {
    /// That of a float type.
    pub fn of(width: u8) -> Precision {
        if width == 16 { Precision::Half } else { Precision::Single }
    }

    pub fn is_coarse(self) -> bool {
        self != Precision::Single
    }

    /// How many binary digits it keeps.
    pub fn digits(self) -> i32 {
        if self.is_coarse() { 11 } else { 24 }
    }

    /// A unit in the last place is at most this share of a normal number.
    pub fn epsilon(self) -> f64 {
        power_of_two(1 - self.digits())
    }

    /// The exponent of the largest power of two whose reciprocal is a normal number.
    pub fn reach(self) -> i32 {
        if self.is_coarse() { 14 } else { 126 }
    }

    /// Anything below this may be flushed to zero.
    pub fn smallest(self) -> f64 {
        power_of_two(-self.reach())
    }

    /// Anything above this may become an infinity.
    pub fn largest(self) -> f64 {
        match self {
            Precision::Single => f32::MAX.into(),
            Precision::Half => 65504.0,
            Precision::Relaxed => 16384.0,
        }
    }

    /// The least that a number can become.
    fn round_down(self, x: f64) -> f64 {
        if x > 0.0 && x < self.smallest() {
            0.0
        } else if self.is_coarse() {
            let exponent = (x.abs().to_bits() >> 52) as i32 - 1023;
            let unit = power_of_two(exponent.max(-14) - 10);
            libm::floor(x / unit) * unit
        } else {
            let near = x as f32;
            f64::from(if f64::from(near) > x { near.next_down() } else { near })
        }
    }
}

pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The numbers from `low` to `high`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    pub low: f64,
    pub high: f64,
}

impl Range {
    /// Any value, a NaN included.
    pub const ALL: Range = Range { low: f64::NEG_INFINITY, high: f64::INFINITY };

    /// The range between two ends in either order. An infinity or a NaN permits anything.
    pub fn between(a: f64, b: f64) -> Range {
        match a.is_finite() && b.is_finite() {
            true if a <= b => Range { low: a, high: b },
            true => Range { low: b, high: a },
            false => Range::ALL,
        }
    }

    pub fn point(x: f64) -> Range {
        Range::between(x, x)
    }

    pub fn is_point(self) -> bool {
        self.low == self.high
    }

    pub fn is_bounded(self) -> bool {
        self.low.is_finite()
    }

    pub fn contains(self, x: f64) -> bool {
        self.low <= x && x <= self.high
    }

    pub fn meets(self, other: Range) -> bool {
        self.low <= other.high && other.low <= self.high
    }

    /// The largest absolute value.
    pub fn magnitude(self) -> f64 {
        self.high.max(-self.low)
    }

    /// The smallest range that holds both.
    pub fn hull(self, other: Range) -> Range {
        Range::between(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn abs(self) -> Range {
        let least = if self.contains(0.0) { 0.0 } else { self.low.abs().min(self.high.abs()) };
        Range::between(least, self.magnitude())
    }

    /// Its image under a function that only rises or only falls.
    pub fn map(self, monotone: impl Fn(f64) -> f64) -> Range {
        match self.is_bounded() {
            true if self.is_point() => Range::point(monotone(self.low)),
            true => Range::between(monotone(self.low), monotone(self.high)),
            false => Range::ALL,
        }
    }

    /// With an absolute error on both sides.
    pub fn widened(self, error: f64) -> Range {
        Range::between(self.low - error, self.high + error)
    }

    /// With an error of so many units in the last place.
    pub fn within_ulps(self, ulps: f64, precision: Precision) -> Range {
        let error = |x: f64| ulps * precision.epsilon() * x.abs().max(precision.smallest());
        Range::between(self.low - error(self.low), self.high + error(self.high))
    }

    /// What its numbers can become when they are rounded either way, and denormals are flushed.
    pub fn rounded(self, precision: Precision) -> Range {
        if self.magnitude() > precision.largest() {
            return Range::ALL;
        }
        Range { low: precision.round_down(self.low), high: -precision.round_down(-self.high) }
    }
}

/// A sum that is never above the true one.
fn add_down(a: f64, b: f64) -> f64 {
    let sum = a + b;
    let b_part = sum - a;
    let lost = (a - (sum - b_part)) + (b - b_part);
    if lost < 0.0 { sum.next_down() } else { sum }
}

impl Add for Range {
    type Output = Range;

    fn add(self, other: Range) -> Range {
        Range::between(add_down(self.low, other.low), -add_down(-self.high, -other.high))
    }
}

/// Exact for ends that are single-precision numbers.
impl Mul for Range {
    type Output = Range;

    fn mul(self, other: Range) -> Range {
        let scaled = |by: f64| Range::between(self.low * by, self.high * by);
        match other.is_point() {
            true => scaled(other.low),
            false => scaled(other.low).hull(scaled(other.high)),
        }
    }
}

impl Neg for Range {
    type Output = Range;

    fn neg(self) -> Range {
        Range { low: -self.high, high: -self.low }
    }
}
