//! Conversions between numbers, and between their bits.

use super::{Cell, Fault, Number, Operation, Real, Taint};
use spirv::Op::*;

pub fn evaluate(o: &Operation<'_>, out: &mut Vec<Cell>) -> Result<(), Fault> {
    let (a, to) = (o.arg(0), o.result.number);
    if o.op == Bitcast {
        reinterpret(a.cells, a.number, to, out);
        return Ok(());
    }
    for (lane, cell) in a.cells.iter().enumerate() {
        out.push(match o.op {
            UConvert => to.cell(cell.bits, cell.taint),
            SConvert => to.cell(a.signed(lane) as u64, cell.taint),
            ConvertUToF => to_float(cell.bits.into(), to, cell.taint),
            ConvertSToF => to_float(a.signed(lane).into(), to, cell.taint),
            ConvertFToU => to_integer(a.real(lane), to, 0),
            ConvertFToS => to_integer(a.real(lane), to, -1 << (to.width - 1)),
            FConvert => resize(a.real(lane), to).cell(),
            QuantizeToF16 => {
                let half = resize(a.real(lane), Number::float(16));
                let is_tiny = half.value.abs() < half::f16::MIN_POSITIVE.to_f64_const();
                resize(if is_tiny { half.exactly(0.0) } else { half }, to).cell()
            }
            _ => return Err(Fault::UNKNOWN),
        });
    }
    Ok(())
}

pub fn resize(x: Real, to: Number) -> Real {
    Real::rounded(x.value, to, x.taint).with_terms_of(x)
}

/// Regroups bits into components of another width, low bits first.
pub fn reinterpret(cells: &[Cell], from: Number, to: Number, out: &mut Vec<Cell>) {
    if from.width == to.width {
        // A compiler sees through a cast to an integer and back.
        out.extend(cells.iter().map(|cell| to.cell(cell.bits, cell.taint).with_terms(cell.terms)));
    } else if from.width > to.width {
        for cell in cells {
            let shifts = (0..from.width).step_by(to.width.into());
            out.extend(shifts.map(|shift| to.cell(cell.bits >> shift, cell.taint)));
        }
    } else {
        out.extend(cells.chunks((to.width / from.width).into()).map(|parts| {
            let bits = parts.iter().rev().fold(0, |high, low| high << from.width | low.bits);
            to.cell(bits, parts.iter().fold(Taint::empty(), |all, part| all | part.taint))
        }));
    }
}

fn to_float(value: i128, to: Number, taint: Taint) -> Cell {
    // Going through `f64` would round twice.
    let nearest = if to.width == 32 { f64::from(value as f32) } else { value as f64 };
    Real::rounded(nearest, to, taint | Taint::INEXACT.when(nearest as i128 != value)).cell()
}

/// Truncates to the integer type whose smallest value is `least`.
fn to_integer(x: Real, to: Number, least: i128) -> Cell {
    let whole = x.value as i128;
    let fits = !x.value.is_nan() && (least..least + (1 << to.width)).contains(&whole);
    to.cell(whole as u64, x.taint | Taint::UNDEFINED.when(!fits))
}
