//! Integer operands that must stay within a range, and the ranges that masks and constants prove.

use crate::transform::prelude::*;

/// From `low` to `high` in every lane, read as unsigned.
#[derive(Clone, Copy)]
pub struct Range {
    pub low: u64,
    pub high: u64,
}

/// Enough to see through `(x & mask) | 1`, where the constants may be vectors.
const DEPTH: u32 = 3;

impl Range {
    /// What is known of an integer scalar or vector.
    fn of(value: Inst<'_>, depth: u32) -> Range {
        let width = value.ty().and_then(Type::width).unwrap_or(64);
        let anything = Range { low: 0, high: all_ones(width) };
        let operands = value.id_operands().filter_map(Use::def);
        let operands = operands.filter(|_| depth > 0).map(|def| Range::of(def, depth - 1));
        let known = match value.op() {
            Op::ConstantNull => Some(Range { low: 0, high: 0 }),
            Op::Constant => value.constant().map(|c| Range { low: c.bits(), high: c.bits() }),
            Op::ConstantComposite => {
                operands.reduce(|a, b| Range { low: a.low.min(b.low), high: a.high.max(b.high) })
            }
            Op::BitwiseAnd => operands.reduce(|a, b| Range { low: 0, high: a.high.min(b.high) }),
            Op::BitwiseOr => operands.reduce(|a, b| Range {
                low: a.low.max(b.low),
                high: all_ones(64 - (a.high | b.high).leading_zeros()),
            }),
            _ => None,
        };
        known.unwrap_or(anything)
    }
}

fn all_ones(width: u32) -> u64 {
    u64::MAX.checked_shr(64 - width.min(64)).unwrap_or(0)
}

/// For an instruction that is defined on some integers only: the slots that are not known to be
/// safe, each with a range that would be. Other instructions give `None`.
pub fn unguarded(inst: Inst<'_>) -> Option<Vec<(usize, Range)>> {
    let known = |slot| inst.def_at(slot).map(|def| Range::of(def, DEPTH));
    let width = inst.ty()?.width().unwrap_or(1);
    let up_to = |high: u32| Range { low: 0, high: high.into() };
    let positive = Range { low: 1, high: all_ones(width - 1) };
    let field = |offset: usize| {
        let end = known(offset)?.high.saturating_add(known(offset + 1)?.high);
        let each = up_to(if end <= width.into() { width } else { width / 2 });
        Some(vec![(offset, each), (offset + 1, each)])
    };
    let mut needed = match inst.op() {
        Op::UDiv | Op::UMod => vec![(1, Range { low: 1, high: all_ones(width) })],
        Op::SDiv => vec![(1, positive)],
        // Vulkan leaves a remainder undefined if either operand is negative.
        Op::SRem | Op::SMod => vec![(0, Range { low: 0, ..positive }), (1, positive)],
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
            vec![(1, up_to(width - 1))]
        }
        Op::BitFieldSExtract | Op::BitFieldUExtract => field(1)?,
        Op::BitFieldInsert => field(2)?,
        Op::VectorExtractDynamic => vec![(1, up_to(inst.type_at(0)?.lanes() - 1))],
        Op::VectorInsertDynamic => vec![(2, up_to(inst.type_at(0)?.lanes() - 1))],
        _ => return None,
    };
    needed.retain(|&(slot, safe)| {
        known(slot).is_none_or(|known| known.low < safe.low || known.high > safe.high)
    });
    Some(needed)
}
