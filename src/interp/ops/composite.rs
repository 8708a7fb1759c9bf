//! Building composites, taking them apart, and choosing between values.

use super::{Cell, Class, Fault, Operation, Real, Value};
use spirv::Op;

pub fn evaluate(o: &Operation<'_>, out: &mut Vec<Cell>) -> Result<(), Fault> {
    let (a, b) = (o.arg(0), o.arg(1));
    match o.op {
        Op::CopyObject | Op::CopyLogical => out.extend(a.cells),
        Op::CompositeConstruct => {
            for index in 0..o.args.len() {
                out.extend(o.arg(index).cells);
                if out.len() > o.lanes().len() {
                    return Err(Fault::MALFORMED);
                }
            }
        }
        Op::CompositeExtract => {
            let (at, _) = o.shapes.walk(a.shape, o.literals()).ok_or(Fault::MALFORMED)?;
            out.extend(a.cells.iter().skip(at as usize).take(o.lanes().len()));
        }
        Op::CompositeInsert => {
            let (at, _) = o.shapes.walk(b.shape, o.literals()).ok_or(Fault::MALFORMED)?;
            out.extend(b.cells);
            out.iter_mut().skip(at as usize).zip(a.cells).for_each(|(to, from)| *to = *from);
        }
        Op::VectorShuffle => out.extend(o.literals().map(|lane| {
            *a.cells.iter().chain(b.cells).nth(lane as usize).unwrap_or(&Cell::UNDEFINED)
        })),
        Op::VectorExtractDynamic => out.push(a.lane(component(a, b)?).tainted(b.taint())),
        Op::VectorInsertDynamic => {
            let (index, taint) = (component(a, o.arg(2))?, o.arg(2).taint());
            let chosen = |lane| if lane == index { b.lane(0) } else { a.lane(lane) };
            out.extend(o.lanes().map(|lane| chosen(lane).tainted(taint)));
        }
        Op::Transpose => {
            let columns = o.shapes.count(a.shape).unwrap_or(1).max(1) as usize;
            let rows = a.cells.len() / columns;
            out.extend(o.lanes().map(|lane| a.lane(lane % columns * rows + lane / columns)));
        }
        Op::Select => out.extend(o.lanes().map(|lane| {
            let (condition, yes, no) = (a.lane(lane), b.lane(lane), o.arg(2).lane(lane));
            let chosen = if condition.bits != 0 { yes } else { no };
            let is_either = condition.taint.is_inexact() && b.number.class == Class::Float;
            match yes == no && !yes.taint.is_inexact() {
                true => chosen,
                false if is_either => {
                    let either = Real::select(condition, b.real(lane), o.arg(2).real(lane));
                    Cell { bits: chosen.bits, ..either.cell() }
                }
                false => chosen.tainted(condition.taint),
            }
        })),
        _ => return Err(Fault::UNKNOWN),
    }
    Ok(())
}

/// The component that a dynamic index names. The behaviour is undefined if there is none, even if
/// the result is never used.
fn component(vector: Value<'_>, index: Value<'_>) -> Result<usize, Fault> {
    let (Cell { bits, .. }, taint) = (index.lane(0), index.taint());
    if taint.is_undefined() {
        Err(Fault::undefined("an undefined index", taint))
    } else if bits >= vector.cells.len() as u64 {
        Err(Fault::undefined("a component out of range", taint))
    } else {
        Ok(bits as usize)
    }
}
