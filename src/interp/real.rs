//! Float arithmetic that notices when Vulkan would allow another result.

use super::{
    cell::{Cell, Number, Taint},
    terms::Terms,
};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// A float of some width, held exactly in an `f64`.
#[derive(Clone, Copy)]
pub struct Real {
    pub value: f64,
    pub number: Number,
    /// Without `ZERO_SIGN`, which no exact operation turns into more than another zero's sign.
    pub taint: Taint,
    terms: Terms,
}

impl Real {
    pub fn of(cell: Cell, number: Number) -> Real {
        let taint = (cell.taint - Taint::ZERO_SIGN) | Taint::FLOAT;
        Real { value: number.decode(cell.bits), number, taint, terms: cell.terms }
    }

    /// The nearest float to a value, which is inexact unless it is that value.
    pub fn rounded(value: f64, number: Number, taint: Taint) -> Real {
        let real = Real::of(number.cell(number.encode(value), taint), number);
        real.tainted(Taint::INEXACT.when(real.value != value))
    }

    pub fn cell(self) -> Cell {
        let taint = self.taint | Taint::ZERO_SIGN.when(self.value == 0.0);
        self.number.cell(self.number.encode(self.value), taint).with_terms(self.terms)
    }

    pub fn tainted(self, more: Taint) -> Real {
        Real { taint: self.taint | more, ..self }
    }

    /// This value, which a compiler may compute as it would `other`, and so is no more exact.
    pub fn with_terms_of(self, other: Real) -> Real {
        Real { terms: other.terms, ..self }.tainted(other.taint & Taint::INEXACT)
    }

    /// The taint of a comparison. A compiler may move terms from one side to the other, which
    /// matters only if that rounds and the two sides are close.
    pub fn order_taint(self, other: Real) -> Taint {
        let (terms, is_exact) = self.terms().plus(other.terms(), self.number);
        let is_clear = is_exact || terms.is_dwarfed_by(self.value - other.value, self.number);
        self.taint | other.taint | Taint::INEXACT.when(!is_clear)
    }

    /// A constant of the same width.
    pub fn constant(self, value: f64) -> Real {
        Real::rounded(value, self.number, Taint::empty())
    }

    /// The result of a correctly rounded operation on this.
    pub fn exactly(self, value: f64) -> Real {
        Real::rounded(value, self.number, self.taint)
    }

    /// The result of an operation on this that Vulkan only bounds the error of.
    pub fn roughly(self, value: f64) -> Real {
        self.exactly(value).tainted(Taint::INEXACT)
    }

    /// [`Real::roughly`], for an operation that is undefined outside its domain.
    pub fn roughly_if(self, in_domain: bool, value: f64) -> Real {
        if in_domain { self.roughly(value) } else { self.undefined() }
    }

    pub fn undefined(self) -> Real {
        self.exactly(0.0).tainted(Taint::UNDEFINED)
    }

    pub fn sqrt(self) -> Real {
        self.roughly_if(self.value >= 0.0, libm::sqrt(self.value))
    }

    pub fn min(self, other: Real) -> Real {
        let takes_other = other.value < self.value || self.value.is_nan();
        if takes_other { other.tainted(self.taint) } else { self.tainted(other.taint) }
    }

    pub fn max(self, other: Real) -> Real {
        -(-self).min(-other)
    }

    /// The nearest whole number. Implementations choose which way a half goes.
    pub fn round(self) -> Real {
        let is_half = (self.value - libm::trunc(self.value)).abs() == 0.5;
        self.exactly(libm::rint(self.value)).tainted(Taint::INEXACT.when(is_half))
    }

    /// The sum of the products of pairs, which an implementation adds in any order.
    pub fn dot(number: Number, pairs: impl Iterator<Item = (Real, Real)>) -> Real {
        pairs.map(|(a, b)| a * b).reduce(Add::add).unwrap_or(Real::of(Cell::UNDEFINED, number))
    }

    fn terms(self) -> Terms {
        self.terms.covering(self.value)
    }

    /// A sum or product, of which `f64` lost `error`. Doubles need only be as precise as floats.
    fn arithmetic(self, other: Real, value: f64, error: f64, combine: Combine) -> Real {
        let lost = error != 0.0 || f64::from(value as f32) != value;
        let result = self.exactly(value).tainted(other.taint | Taint::INEXACT.when(lost));
        if result.taint.is_inexact() {
            return result;
        }
        let (terms, is_exact) = combine(self.terms(), other.terms(), self.number);
        Real { terms, taint: result.taint | Taint::INEXACT.when(!is_exact), ..result }
    }
}

/// [`Terms::plus`] or [`Terms::times`].
type Combine = fn(Terms, Terms, Number) -> (Terms, bool);

impl Add for Real {
    type Output = Real;

    fn add(self, other: Real) -> Real {
        let (a, b) = (self.value, other.value);
        let sum = a + b;
        let b_part = sum - a;
        let error = (a - (sum - b_part)) + (b - b_part);
        self.arithmetic(other, sum, error, Terms::plus)
    }
}

impl Sub for Real {
    type Output = Real;

    fn sub(self, other: Real) -> Real {
        self + -other
    }
}

impl Mul for Real {
    type Output = Real;

    fn mul(self, other: Real) -> Real {
        let (a, b) = (self.value, other.value);
        let error = match self.number.width {
            64 if a * b == 0.0 => a.abs().min(b.abs()),
            64 => libm::fma(a, b, -(a * b)),
            _ => 0.0,
        };
        self.arithmetic(other, a * b, error, Terms::times)
    }
}

impl Div for Real {
    type Output = Real;

    fn div(self, other: Real) -> Real {
        self.roughly(self.value / other.value).tainted(other.taint)
    }
}

impl Neg for Real {
    type Output = Real;

    fn neg(self) -> Real {
        Real { value: -self.value, ..self }
    }
}
