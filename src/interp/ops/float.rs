//! Float arithmetic, comparisons and linear algebra.

use super::{Cell, Fault, Operation, Real};
use spirv::Op::{self, *};
use std::cmp::Ordering;

pub fn evaluate(o: &Operation<'_>, out: &mut Vec<Cell>) -> Result<(), Fault> {
    let (a, b) = (o.arg(0), o.arg(1));
    // Each product is one of matrices, with a vector as a single row or column.
    let inner = match o.op {
        Dot | VectorTimesMatrix => Some(a.cells.len()),
        MatrixTimesVector | MatrixTimesMatrix => o.shapes.count(a.shape).map(|n| n as usize),
        OuterProduct => Some(1),
        _ => None,
    };
    if let Some(inner) = inner {
        if !(1..=4).contains(&inner) {
            return Err(Fault::MALFORMED);
        }
        let rows = (a.cells.len() / inner).max(1);
        out.extend(o.lanes().map(|lane| {
            let (column, row) = (lane / rows, lane % rows);
            let pairs = (0..inner).map(|k| (a.real(k * rows + row), b.real(column * inner + k)));
            Real::dot(a.number, pairs).cell()
        }));
        return Ok(());
    }
    out.extend(o.lanes().map(|lane| {
        let x = a.real(lane);
        match o.op {
            FNegate => (-x).cell(),
            IsNan => Cell::exact(x.value.is_nan()).tainted(x.taint),
            IsInf => Cell::exact(x.value.is_infinite()).tainted(x.taint),
            op => binary(op, x, b.real(lane)),
        }
    }));
    Ok(())
}

fn binary(op: Op, x: Real, y: Real) -> Cell {
    let result = match op {
        FAdd => x + y,
        FSub => x - y,
        FMul | VectorTimesScalar | MatrixTimesScalar => x * y,
        FDiv => x / y,
        FRem | FMod => {
            let rest = libm::fmod(x.value, y.value);
            let wraps = op == FMod && rest != 0.0 && (rest < 0.0) != (y.value < 0.0);
            let rest = if wraps { rest + y.value } else { rest };
            x.roughly_if(y.value != 0.0, rest).tainted(y.taint)
        }
        _ => {
            let holds = compare(op, x.value.partial_cmp(&y.value));
            return Cell::exact(holds).tainted(x.order_taint(y));
        }
    };
    result.cell()
}

fn compare(op: Op, order: Option<Ordering>) -> bool {
    let Some(order) = order else {
        // The ordered and unordered forms alternate.
        return (op as u32 - FOrdEqual as u32) % 2 == 1;
    };
    match op {
        FOrdEqual | FUnordEqual => order.is_eq(),
        FOrdNotEqual | FUnordNotEqual => order.is_ne(),
        FOrdLessThan | FUnordLessThan => order.is_lt(),
        FOrdGreaterThan | FUnordGreaterThan => order.is_gt(),
        FOrdLessThanEqual | FUnordLessThanEqual => order.is_le(),
        _ => order.is_ge(),
    }
}
