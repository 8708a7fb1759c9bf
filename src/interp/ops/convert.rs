//! Conversions between numbers, and between their bits.

use super::{Cell, Fault, Number, Operation, Range, Real, Taint};
use spirv::Op::*;

pub fn evaluate(o: &Operation<'_>, out: &mut Vec<Cell>) -> Result<(), Fault> {
    let (a, to) = (o.arg(0), o.result.number);
    if o.op == Bitcast {
        reinterpret(a.cells, a.number, to, out);
        return Ok(());
    }
    for (lane, cell) in a.cells.iter().enumerate() {
        out.push(match o.op {
            UConvert | ConvertUToPtr | ConvertPtrToU => to.cell(cell.bits, cell.taint),
            SConvert => to.cell(a.signed(lane) as u64, cell.taint),
            ConvertUToF => to_float(cell.bits.into(), to, cell.taint),
            ConvertSToF => to_float(a.signed(lane).into(), to, cell.taint),
            ConvertFToU => to_integer(a.real(lane), to, 0)?,
            ConvertFToS => to_integer(a.real(lane), to, -1 << (to.width - 1))?,
            FConvert => a.real(lane).resized(to).cell(),
            QuantizeToF16 => {
                let half = a.real(lane).resized(Number::float(16));
                let is_tiny = half.value.abs() < half.precision.smallest();
                let flushed = if is_tiny { half.within(0.0, half.permitted()) } else { half };
                flushed.resized(to).cell()
            }
            _ => return Err(Fault::UNKNOWN),
        });
    }
    Ok(())
}

/// Regroups bits into components of another width, low bits first.
pub fn reinterpret(cells: &[Cell], from: Number, to: Number, out: &mut Vec<Cell>) {
    if from.width >= to.width {
        for cell in cells {
            let shifts = (0..from.width).step_by(to.width.into());
            out.extend(shifts.map(|shift| cell.piece(shift, to).retyped(to)));
        }
    } else {
        out.extend(cells.chunks((to.width / from.width).into()).map(|parts| {
            let shifts = (from.width..to.width).step_by(from.width.into());
            let rest = parts[1..].iter().zip(shifts);
            rest.fold(parts[0], |low, (&high, shift)| low.joined(shift, high)).retyped(to)
        }));
    }
}

fn to_float(value: i128, to: Number, taint: Taint) -> Cell {
    // Going through `f64` would round twice.
    let nearest = if to.width == 32 { f64::from(value as f32) } else { value as f64 };
    let near = value as f64;
    let range = match near as i128 == value {
        true => Range::point(near),
        false => Range::between(near.next_down(), near.next_up()),
    };
    Real::converted(0.0, to, taint).within(nearest, range).cell()
}

/// The integer that a whole float is, which is sure if its range has no other.
pub fn whole(x: Real, to: Number) -> Cell {
    let Range { low, high } = x.permitted().map(libm::trunc);
    let doubt = Taint::INEXACT.when(low != high && !x.taint.is_undefined());
    to.cell(x.value as i128 as u64, x.taint | doubt)
}

/// Truncates to the integer type whose smallest value is `least`. The behaviour is undefined if
/// that cannot hold the result, even if the result is never used.
fn to_integer(x: Real, to: Number, least: i128) -> Result<Cell, Fault> {
    let fits = |x: f64| !x.is_nan() && (least..least + (1 << to.width)).contains(&(x as i128));
    if fits(x.value) || x.taint.is_undefined() {
        return Ok(whole(x, to));
    }
    let range = x.permitted();
    let may_fit = fits(range.low) || fits(range.high) || range.contains(0.0);
    Err(Fault::undefined("a float that does not fit its integer", Taint::INEXACT.when(may_fit)))
}
