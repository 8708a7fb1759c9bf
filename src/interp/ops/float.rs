//! Float arithmetic, comparisons and linear algebra.

use super::{Cell, Fault, Operation, Orders, Real, Taint};
use spirv::Op::{self, *};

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
            IsNan | IsInf => {
                let is_sure = x.permitted().is_bounded() || x.is_preserved_special();
                let holds = if o.op == IsNan { x.value.is_nan() } else { x.value.is_infinite() };
                Cell::exact(holds).tainted(x.taint | Taint::INEXACT.when(!is_sure))
            }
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
        FRem | FMod => x.remainder(y, op == FMod),
        _ => return x.compares(orders(op), y),
    };
    result.cell()
}

/// The ways of comparing for which a comparison holds.
fn orders(op: Op) -> Orders {
    let mut orders = match op {
        FOrdEqual | FUnordEqual => Orders::EQUAL,
        FOrdNotEqual | FUnordNotEqual => Orders::LESS | Orders::GREATER,
        FOrdLessThan | FUnordLessThan => Orders::LESS,
        FOrdGreaterThan | FUnordGreaterThan => Orders::GREATER,
        FOrdLessThanEqual | FUnordLessThanEqual => Orders::LESS | Orders::EQUAL,
        _ => Orders::GREATER | Orders::EQUAL,
    };
    // The ordered and unordered forms alternate.
    orders.set(Orders::UNORDERED, (op as u32 - FOrdEqual as u32) % 2 == 1);
    orders
}
