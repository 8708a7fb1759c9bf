//! The GLSL.std.450 instructions on whole vectors and matrices.

use super::{Cell, Fault, Operation, Orders, Real, Value};
use smallvec::SmallVec;
use spirv::GlslStd450Op::{self, *};

type Indices = SmallVec<[usize; 4]>;

pub fn evaluate(o: &Operation<'_>, op: GlslStd450Op, out: &mut Vec<Cell>) -> Result<(), Fault> {
    let (a, b, c) = (o.arg(0), o.arg(1), o.arg(2));
    if a.cells.len().max(o.lanes().len()) > 16 {
        return Err(Fault::MALFORMED);
    }
    let dot = |x: Value<'_>, y: Value<'_>| Real::dot(a.number, x.reals().zip(y.reals()));
    let constant = |value| a.real(0).constant(value);
    let side = a.cells.len().isqrt();
    let without = |left_out| (0..side).filter(|&index| index != left_out).collect::<Indices>();
    let determinant = || minor(a, side, &without(side), &without(side));
    out.extend(o.lanes().map(|lane| {
        let result = match op {
            Length => dot(a, a).sqrt(),
            Distance => {
                let apart = a.reals().zip(b.reals()).map(|(x, y)| (x - y, x - y));
                Real::dot(a.number, apart).sqrt()
            }
            Normalize => a.real(lane) / dot(a, a).sqrt(),
            Cross => {
                let (next, last) = ((lane + 1) % 3, (lane + 2) % 3);
                a.real(next) * b.real(last) - b.real(next) * a.real(last)
            }
            FaceForward => {
                let faces = dot(c, b).compares(Orders::LESS, constant(0.0));
                Real::select(faces, a.real(lane), -a.real(lane))
            }
            Reflect => a.real(lane) - constant(2.0) * dot(b, a) * b.real(lane),
            Refract => {
                let (cosine, one) = (dot(b, a), constant(1.0));
                let eta = c.real(0).resized(a.number);
                let k = one - eta * eta * (one - cosine * cosine);
                let root = k.max(constant(0.0)).sqrt();
                let bent = eta * a.real(lane) - (eta * cosine + root) * b.real(lane);
                Real::select(k.compares(Orders::LESS, constant(0.0)), constant(0.0), bent)
            }
            Determinant => determinant(),
            _ => {
                let (column, row) = (lane / side.max(1), lane % side.max(1));
                let cofactor = minor(a, side, &without(row), &without(column));
                let (signed, whole) =
                    (if (column + row) % 2 == 0 { cofactor } else { -cofactor }, determinant());
                whole.requiring(Orders::LESS | Orders::GREATER, constant(0.0), signed / whole)
            }
        };
        result.cell()
    }));
    Ok(())
}

/// The determinant of at most four columns and rows of a square matrix.
fn minor(matrix: Value<'_>, side: usize, columns: &[usize], rows: &[usize]) -> Real {
    let Some((column, others)) = columns.split_first() else { return matrix.real(0).constant(1.0) };
    let terms = rows.iter().enumerate().map(|(nth, row)| {
        let rest: Indices = rows.iter().copied().filter(|other| other != row).collect();
        let entry = matrix.real(column * side + row);
        (if nth % 2 == 0 { entry } else { -entry }, minor(matrix, side, others, &rest))
    });
    Real::dot(matrix.number, terms)
}
