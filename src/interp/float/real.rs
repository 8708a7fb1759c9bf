//! A float with its range, and the arithmetic that is correctly rounded.

use super::{Precision, Range, Terms};
use crate::interp::cell::{Bound, Cell, Number, Taint};
use std::{
    cmp::Ordering,
    ops::{Add, Div, Mul, Neg, Sub},
};

/// A float of some width, held exactly in an `f64`.
#[derive(Clone, Copy)]
pub struct Real {
    /// What rounding to the nearest gives. It never depends on the range.
    pub value: f64,
    pub number: Number,
    /// What operations on it must keep.
    pub precision: Precision,
    /// Here `INEXACT` means that it has no bound, and there is no `ZERO_SIGN`.
    pub taint: Taint,
    /// The results of the expression as it is written. [`Real::permitted`] adds other groupings.
    range: Range,
    terms: Terms,
}

bitflags::bitflags! {
    /// The ways in which two floats may compare.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Orders: u8 {
        const LESS = 1;
        const EQUAL = 1 << 1;
        const GREATER = 1 << 2;
        const UNORDERED = 1 << 3;
    }
}

impl Real {
    pub fn of(cell: Cell, number: Number) -> Real {
        let value = number.decode(cell.bits);
        let mut taint = (cell.taint - Taint::ZERO_SIGN) | Taint::FLOAT;
        let range = match cell.written_range(number) {
            _ if !taint.is_inexact() => Range::point(value),
            Some(range) if !taint.is_undefined() => {
                taint -= Taint::INEXACT;
                range
            }
            _ => Range::ALL,
        };
        let precision = Precision::of(number.width);
        Real { value, number, precision, taint, range, terms: cell.terms }
    }

    /// An exact value that has been converted to a type.
    pub fn converted(value: f64, number: Number, taint: Taint) -> Real {
        let exact = Real::of(Cell::new(0, taint), number);
        exact.within(value, Range::point(value))
    }

    pub fn cell(self) -> Cell {
        let permitted = self.permitted();
        let mut taint = self.taint | Taint::ZERO_SIGN.when(self.value == 0.0);
        // An undefined value is no less so for having been rounded.
        taint |= Taint::INEXACT.when(!permitted.is_point() && !taint.is_undefined());
        let cell = self.number.cell(self.number.encode(self.value), taint);
        match permitted.is_bounded() && !self.taint.intersects(Taint::UNKNOWN) {
            true => Cell { bound: Bound::new(self.range, self.number), terms: self.terms, ..cell },
            false => Cell { bound: Bound::NONE, ..cell },
        }
    }

    /// Every value that Vulkan permits in its place.
    pub fn permitted(self) -> Range {
        match self.terms.slack() {
            0.0 => self.range,
            slack => self.range.widened(slack).rounded(Precision::Single),
        }
    }

    /// The same value, as one that is not regrouped with what uses it.
    pub fn settled(self) -> Real {
        Real { range: self.permitted(), terms: Terms::NONE, ..self }
    }

    /// The same value, as an operand or a result of relaxed precision.
    pub fn relaxed(self) -> Real {
        let precision = Precision::Relaxed;
        Real { precision, range: self.range.rounded(precision), ..self }
    }

    pub fn tainted(self, more: Taint) -> Real {
        let range = if more.is_inexact() { Range::ALL } else { self.range };
        Real { taint: self.taint | more, range, ..self }
    }

    /// The result of an operation on this, given its value and its range before rounding.
    pub fn within(self, value: f64, range: Range) -> Real {
        let value = self.number.decode(self.number.encode(value));
        let range = match self.taint.is_inexact() {
            true => Range::ALL,
            false => range.hull(Range::point(value)).rounded(self.precision),
        };
        Real { value, range, terms: Terms::NONE, ..self }
    }

    /// This value, which a compiler may compute as it would `other`.
    pub fn with_terms_of(self, other: Real) -> Real {
        Real { terms: other.terms, ..self }
    }

    /// A constant of the same type and precision.
    pub fn constant(self, value: f64) -> Real {
        Real { taint: Taint::FLOAT, ..self }.within(value, Range::point(value))
    }

    /// The correctly rounded result of a function that only rises or only falls.
    pub fn monotone(self, function: impl Fn(f64) -> f64) -> Real {
        self.within(function(self.value), self.permitted().map(function))
    }

    /// This value, where an implementation may have `other` instead.
    pub fn or(self, other: Real) -> Real {
        self.tainted(other.taint).within(self.value, self.permitted().hull(other.permitted()))
    }

    /// The value in another float type.
    pub fn resized(self, number: Number) -> Real {
        let precision = if self.precision == Precision::Relaxed && number.width > 16 {
            Precision::Relaxed
        } else {
            Precision::of(number.width)
        };
        let resized = Real { number, precision, ..self };
        match precision == self.precision {
            true => resized.within(self.value, self.range).with_terms_of(self),
            false => resized.within(self.value, self.permitted()),
        }
    }

    pub fn abs(self) -> Real {
        Real { value: self.value.abs(), range: self.range.abs(), ..self }
    }

    /// The ways in which it may compare with another. A compiler may move terms from one side to
    /// the other, so the gap between them strays as a difference would.
    pub fn orders(self, other: Real) -> Orders {
        let is_kept = |x: Real| x.range.is_bounded() || x.is_preserved_special();
        if !(self.range.is_bounded() && other.range.is_bounded()) {
            let has_special = self.is_preserved_special() || other.is_preserved_special();
            let is_sure = has_special && is_kept(self) && is_kept(other);
            return if is_sure { self.order(other) } else { Orders::all() };
        }
        let (a, b) = (self.operand(), other.operand());
        let gap =
            (self.range + -other.range).widened(a.terms.plus(b.terms, self.precision).slack());
        let mut orders = if gap.is_bounded() { Orders::empty() } else { Orders::UNORDERED };
        orders.set(Orders::LESS, gap.low < 0.0);
        orders.set(Orders::EQUAL, gap.contains(0.0));
        orders.set(Orders::GREATER, gap.high > 0.0);
        orders
    }

    /// How its value compares with another's.
    pub fn order(self, other: Real) -> Orders {
        match self.value.partial_cmp(&other.value) {
            Some(Ordering::Less) => Orders::LESS,
            Some(Ordering::Equal) => Orders::EQUAL,
            Some(Ordering::Greater) => Orders::GREATER,
            None => Orders::UNORDERED,
        }
    }

    /// Whether it compares with another in one of some ways, as a boolean cell.
    pub fn compares(self, ways: Orders, other: Real) -> Cell {
        let (possible, taint) = (self.orders(other), self.taint | other.taint);
        let is_sure = ways.contains(possible) || !ways.intersects(possible);
        let doubt = Taint::INEXACT.when(!is_sure && !taint.is_undefined());
        Cell::exact(ways.contains(self.order(other))).tainted(taint | doubt)
    }

    /// Whether it is an infinity or a NaN that SignedZeroInfNanPreserve keeps.
    pub fn is_preserved_special(self) -> bool {
        !self.value.is_finite() && !self.taint.is_inexact() && self.number.preserves_specials
    }

    /// One of two values, by a boolean cell.
    pub fn select(condition: Cell, yes: Real, no: Real) -> Real {
        let (chosen, other) = if condition.bits != 0 { (yes, no) } else { (no, yes) };
        let is_either = condition.taint.is_inexact() && !condition.taint.is_undefined();
        match is_either {
            true if other.taint.is_undefined() => chosen.tainted(Taint::INEXACT),
            true => chosen.or(other).tainted(condition.taint - Taint::INEXACT),
            false => chosen.tainted(condition.taint),
        }
    }

    pub fn min(self, other: Real) -> Real {
        let takes_other = other.value < self.value || self.value.is_nan();
        let (chosen, rest) = if takes_other { (other, self) } else { (self, other) };
        let (chosen, own, others) =
            (chosen.tainted(rest.taint), chosen.permitted(), rest.permitted());
        if !own.is_bounded() || !others.is_bounded() {
            chosen.within(chosen.value, Range::ALL)
        } else if own.high <= others.low {
            chosen
        } else {
            let least = Range::between(own.low.min(others.low), own.high.min(others.high));
            chosen.within(chosen.value, least)
        }
    }

    pub fn max(self, other: Real) -> Real {
        -(-self).min(-other)
    }

    /// The sum of the products of pairs, which an implementation adds in any order.
    pub fn dot(number: Number, pairs: impl Iterator<Item = (Real, Real)>) -> Real {
        pairs.map(|(a, b)| a * b).reduce(Add::add).unwrap_or(Real::of(Cell::UNDEFINED, number))
    }

    /// The value as a sum or product takes it: with terms that cover it, and no more digits than
    /// the operation need keep.
    fn operand(self) -> Real {
        let is_widened = self.terms.are_coarse() && !self.precision.is_coarse();
        let Real { mut range, terms, .. } = if is_widened { self.settled() } else { self };
        if self.number.width == 64 {
            range = range.rounded(self.precision);
        }
        let terms = terms.covering(range.magnitude()).rounding(!range.is_point());
        Real { range, terms, ..self }
    }

    /// A sum, product or quotient of this and another.
    fn arithmetic(self, other: Real, value: f64, range: Range, terms: Terms) -> Real {
        let result = self.tainted(other.taint).within(value, range);
        Real { terms: terms.rounding(!result.range.is_point()), ..result }
    }
}

impl Add for Real {
    type Output = Real;

    fn add(self, other: Real) -> Real {
        let (a, b) = (self.operand(), other.operand());
        a.arithmetic(b, a.value + b.value, a.range + b.range, a.terms.plus(b.terms, a.precision))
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
        let (a, b) = match self.terms.are_too_many_with(other.terms) {
            true => (self.settled().operand(), other.settled().operand()),
            false => (self.operand(), other.operand()),
        };
        a.arithmetic(b, a.value * b.value, a.range * b.range, a.terms.times(b.terms, a.precision))
    }
}

impl Div for Real {
    type Output = Real;

    fn div(self, other: Real) -> Real {
        let (a, divisor) = (self.operand(), other.settled().operand().range);
        let (size, smallest) = (divisor.abs(), self.precision.smallest());
        if size.low < smallest || size.high > 1.0 / smallest {
            return a.arithmetic(other, a.value / other.value, Range::ALL, Terms::NONE);
        }
        let range = a.range.map(|x| x / divisor.low).hull(a.range.map(|x| x / divisor.high));
        let terms = a.terms.times(Terms::reciprocal(size.low, size.high), a.precision);
        a.arithmetic(other, a.value / other.value, range, terms)
    }
}

impl Neg for Real {
    type Output = Real;

    fn neg(self) -> Real {
        Real { value: -self.value, range: -self.range, ..self }
    }
}
