//! The functions of one or two floats, with the errors that Vulkan's tables of precision allow.

use super::{Orders, Range, Real};
use crate::interp::cell::Taint;
use std::f64::consts::{FRAC_PI_2, PI};

/// The least positive number.
const TINY: f64 = f64::MIN_POSITIVE;

impl Real {
    /// One of two errors, for single precision and for half.
    fn by_precision(self, single: f64, half: f64) -> f64 {
        if self.precision.is_coarse() { half } else { single }
    }

    /// A function that only rises or only falls, and is right to so many units in the last place.
    fn approximately(self, ulps: f64, function: impl Fn(f64) -> f64) -> Real {
        let range = self.permitted().map(&function).within_ulps(ulps, self.precision);
        self.within(function(self.value), range)
    }

    /// A function's value, with the precision that it inherits from this result of a formula.
    fn standing_for(self, value: f64) -> Real {
        // The formula may leave its own domain where the function does not.
        let taint = self.taint - Taint::UNDEFINED;
        let range = if self.taint.is_undefined() { Range::ALL } else { self.permitted() };
        let mut result = self;
        result.taint = taint;
        result.within(value, range)
    }

    /// The result of a function that is undefined unless this lies from `low` to `high`.
    pub fn in_domain(self, low: f64, high: f64, result: impl FnOnce() -> Real) -> Real {
        let (domain, range) = (Range { low, high }, self.permitted());
        if !domain.contains(self.value) {
            let doubt = Taint::INEXACT.when(domain.meets(range));
            return self.constant(0.0).tainted(self.taint | Taint::UNDEFINED | doubt);
        }
        let is_inside = domain.contains(range.low) && domain.contains(range.high);
        result().tainted(self.taint | Taint::INEXACT.when(!is_inside))
    }

    /// The nearest whole number. Implementations choose which way a half goes.
    pub fn round(self) -> Real {
        let Range { low, high } = self.permitted();
        let is_half = |x: f64| (x - libm::trunc(x)).abs() == 0.5;
        let low = if is_half(low) { low - 0.5 } else { libm::rint(low) };
        let high = if is_half(high) { high + 0.5 } else { libm::rint(high) };
        self.within(libm::rint(self.value), Range::between(low, high))
    }

    pub fn fract(self) -> Real {
        self.less_whole(self.monotone(libm::floor), Range { low: 0.0, high: 1.0 })
    }

    /// What is left after [`libm::trunc`].
    pub fn fraction(self) -> Real {
        let rest = self.less_whole(self.monotone(libm::trunc), Range { low: -1.0, high: 1.0 });
        Real::with_sign_of(rest, self)
    }

    fn with_sign_of(mut magnitude: Real, other: Real) -> Real {
        magnitude.value = magnitude.value.copysign(other.value);
        magnitude
    }

    /// This less its whole part. Where that part is in doubt, the rest is anywhere in a range.
    fn less_whole(self, whole: Real, anywhere: Range) -> Real {
        let rest = self - whole;
        match whole.permitted() {
            range if range.is_point() || !range.is_bounded() => rest,
            _ => rest.within(rest.value, anywhere),
        }
    }

    /// `OpFMod` with `floor` as the rounding of the quotient, and `OpFRem` with `trunc`.
    pub fn remainder(self, divisor: Real, has_sign_of_divisor: bool) -> Real {
        let (x, y) = (self.value, divisor.value);
        let rest = libm::fmod(x, y);
        let wraps = has_sign_of_divisor && rest != 0.0 && (rest < 0.0) != (y < 0.0);
        let result = divisor.abs().in_domain(TINY, f64::INFINITY, || {
            let whole = if has_sign_of_divisor { libm::floor } else { libm::trunc };
            let formula = self - divisor * (self / divisor).monotone(whole);
            formula.standing_for(if wraps { rest + y } else { rest })
        });
        result.tainted(self.taint)
    }

    pub fn sqrt(self) -> Real {
        self.in_domain(0.0, f64::INFINITY, || match self.permitted() {
            Range { high: 0.0, .. } => self.settled(),
            // It inherits from `1 / inversesqrt(x)`: 2.5 units in the last place, and 2 more.
            range => {
                let root = range.map(libm::sqrt).within_ulps(5.0, self.precision);
                self.within(libm::sqrt(self.value), Range { low: root.low.max(0.0), ..root })
            }
        })
    }

    pub fn inverse_sqrt(self) -> Real {
        self.in_domain(TINY, f64::INFINITY, || self.approximately(2.0, |x| 1.0 / libm::sqrt(x)))
    }

    /// [`libm::exp`] or [`libm::exp2`].
    pub fn exponential(self, function: fn(f64) -> f64) -> Real {
        let ulps = self.by_precision(3.0, 1.0) + 2.0 * self.permitted().magnitude();
        self.approximately(ulps, function)
    }

    /// [`libm::log`] or [`libm::log2`].
    pub fn logarithm(self, function: fn(f64) -> f64) -> Real {
        self.in_domain(TINY, f64::INFINITY, || {
            let (range, near_one) = (self.permitted(), Range { low: 0.5, high: 2.0 });
            let error = self.by_precision(1.0 / f64::from(1 << 21), 1.0 / 128.0);
            let exact = range.map(function);
            let near = if range.meets(near_one) { exact.widened(error) } else { exact };
            self.within(function(self.value), exact.within_ulps(3.0, self.precision).hull(near))
        })
    }

    pub fn pow(self, exponent: Real) -> Real {
        let value = libm::pow(self.value, exponent.value);
        let result = self.in_domain(0.0, f64::INFINITY, || {
            let formula = |x: Real| (exponent * x.logarithm(libm::log2)).exponential(libm::exp2);
            let range = self.permitted();
            if range.low > 0.0 {
                return formula(self).standing_for(value);
            }
            // The formula has no value at zero, where the function is zero for a positive exponent.
            let from_zero = || match range.high {
                0.0 => self.constant(value),
                top => formula(self.constant(top)).or(self.constant(0.0)).standing_for(value),
            };
            match self.value {
                0.0 => exponent.in_domain(TINY, f64::INFINITY, from_zero),
                _ if exponent.permitted().low > 0.0 => from_zero(),
                _ => self.within(value, Range::ALL),
            }
        });
        result.tainted(exponent.taint)
    }

    pub fn sin(self) -> Real {
        self.wave(libm::sin, &[-FRAC_PI_2, FRAC_PI_2])
    }

    pub fn cos(self) -> Real {
        self.wave(libm::cos, &[0.0])
    }

    /// A sine or cosine with its turning points. Vulkan bounds it from -π to π only.
    fn wave(self, function: fn(f64) -> f64, turns: &[f64]) -> Real {
        let angle = self.permitted();
        let turns = turns.iter().filter(|&&turn| angle.contains(turn));
        let exact =
            turns.fold(angle.map(function), |all, &at| all.hull(Range::point(function(at))));
        let range = match angle.magnitude() <= PI {
            true => exact.widened(self.by_precision(1.0 / 2048.0, 1.0 / 128.0)),
            false => Range::ALL,
        };
        self.within(function(self.value), range)
    }

    pub fn tan(self) -> Real {
        self.inheriting(libm::tan, self.sin() / self.cos())
    }

    /// A function of this, with the precision of a formula.
    fn inheriting(self, function: fn(f64) -> f64, formula: Real) -> Real {
        formula.standing_for(function(self.value)).tainted(self.taint)
    }

    pub fn atan(self) -> Real {
        self.approximately(self.by_precision(4096.0, 5.0), libm::atan)
    }

    /// The angle of the point whose y is this.
    pub fn atan2(self, x: Real) -> Real {
        let (ys, xs) = (self.permitted(), x.permitted());
        let result = self.abs().max(x.abs()).in_domain(TINY, f64::INFINITY, || {
            let edge = |y: f64| xs.map(|x| libm::atan2(y, x));
            // The angle jumps where y changes sign and x is negative.
            let exact = match ys.contains(0.0) && xs.low <= 0.0 {
                true => Range { low: -PI, high: PI },
                false => edge(ys.low).hull(edge(ys.high)),
            };
            let range = exact.within_ulps(self.by_precision(4096.0, 5.0), self.precision);
            self.within(libm::atan2(self.value, x.value), range)
        });
        result.tainted(self.taint | x.taint)
    }

    /// The root of 1 - x², for this from -1 to 1.
    fn other_side(self) -> Real {
        (self.constant(1.0) - self * self).max(self.constant(0.0)).sqrt()
    }

    pub fn asin(self) -> Real {
        self.in_domain(-1.0, 1.0, || self.inheriting(libm::asin, self.atan2(self.other_side())))
    }

    pub fn acos(self) -> Real {
        self.in_domain(-1.0, 1.0, || self.inheriting(libm::acos, self.other_side().atan2(self)))
    }

    pub fn sinh(self) -> Real {
        let [up, down] = [self, -self].map(|x| x.exponential(libm::exp));
        self.inheriting(libm::sinh, (up - down) * self.constant(0.5))
    }

    pub fn cosh(self) -> Real {
        let [up, down] = [self, -self].map(|x| x.exponential(libm::exp));
        self.inheriting(libm::cosh, (up + down) * self.constant(0.5))
    }

    pub fn tanh(self) -> Real {
        self.inheriting(libm::tanh, self.sinh() / self.cosh())
    }

    pub fn asinh(self) -> Real {
        let root = (self * self + self.constant(1.0)).sqrt();
        self.inheriting(libm::asinh, (self + root).logarithm(libm::log))
    }

    pub fn acosh(self) -> Real {
        self.in_domain(1.0, f64::INFINITY, || {
            let root = (self * self - self.constant(1.0)).sqrt();
            self.inheriting(libm::acosh, (self + root).logarithm(libm::log))
        })
    }

    pub fn atanh(self) -> Real {
        self.in_domain((-1f64).next_up(), 1f64.next_down(), || {
            let one = self.constant(1.0);
            let logarithm = ((one + self) / (one - self)).logarithm(libm::log);
            self.inheriting(libm::atanh, logarithm * self.constant(0.5))
        })
    }

    /// The product with a constant that may be rounded either way.
    pub fn scaled(self, by: f64) -> Real {
        let product = self * self.constant(by);
        product.standing_for(self.value * by).with_terms_of(product).tainted(self.taint)
    }

    /// The result, which is undefined unless this compares with another in one of some ways.
    pub fn requiring(self, ways: Orders, other: Real, result: Real) -> Real {
        let holds = self.compares(ways, other);
        result.tainted(holds.taint | Taint::UNDEFINED.when(holds.bits == 0))
    }
}
