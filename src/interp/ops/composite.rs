//! Building composites, taking them apart, and choosing between values.

use super::{Cell, Fault, Operation, Taint};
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
        Op::VectorExtractDynamic => {
            let lane = usize::try_from(b.lane(0).bits).ok().and_then(|lane| a.cells.get(lane));
            out.push(lane.unwrap_or(&Cell::UNDEFINED).tainted(b.taint()));
        }
        Op::VectorInsertDynamic => {
            let index = o.arg(2).lane(0);
            let taint = index.taint | Taint::UNDEFINED.when(index.bits >= a.cells.len() as u64);
            let chosen = |lane| if lane as u64 == index.bits { b.lane(0) } else { a.lane(lane) };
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
            chosen.tainted(condition.taint.when(yes != no))
        })),
        _ => return Err(Fault::UNKNOWN),
    }
    Ok(())
}
