//! The atomic instructions.

use super::{Manner, Memory, Pointer, Reach};
use crate::interp::{
    cell::{Cell, Taint},
    float::Real,
    ops::integer_binary,
    verdict::Fault,
};
use spirv::Op;

/// An atomic instruction with the values of its operands.
#[derive(Clone, Copy)]
pub struct Atomic {
    pub op: Op,
    pub address: Cell,
    pub reach: Reach,
    /// Its last two operands.
    pub operands: [Cell; 2],
    /// Whether anything uses its result.
    pub is_used: bool,
}

impl Memory<'_> {
    /// Appends the result, if there is one.
    pub fn atomic(
        &mut self,
        Atomic { op, address, reach, operands: [next_to_last, last], is_used }: Atomic,
        own: &mut [Cell],
        out: &mut Vec<Cell>,
    ) -> Result<(), Fault> {
        let ordered = Manner::Atomic(reach, None);
        if op == Op::AtomicStore {
            return self.store(address, own, ordered, &[last]);
        }
        // What is read depends on the order of invocations, even where what is left does not.
        self.load(address, own, Manner::Unseen, out)?;
        let old = out.pop().ok_or(Fault::MALFORMED)?;
        self.load(address, own, if is_used { ordered } else { Manner::Unseen }, out)?;
        out.iter_mut().for_each(|cell| cell.taint |= Taint::UNDEFINED.when(self.agent.is_muted));

        let number = self.globals.shapes[Pointer::of(address)?.shape].number;
        let integer = |op, kind, operand| {
            let new = integer_binary(op, number, old, operand)?;
            Ok::<_, Fault>((new, Manner::Atomic(reach, Some(kind))))
        };
        let float = |apply: fn(Real, Real) -> Real| {
            let new = apply(Real::of(old, number), Real::of(last, number));
            (new.cell(), Manner::Atomic(reach, Some(op)))
        };
        let (new, manner) = match op {
            Op::AtomicLoad => return Ok(()),
            Op::AtomicIAdd => integer(Op::IAdd, Op::IAdd, last)?,
            Op::AtomicISub => integer(Op::ISub, Op::IAdd, last)?,
            Op::AtomicIIncrement => integer(Op::IAdd, Op::IAdd, Cell::exact(true))?,
            Op::AtomicIDecrement => integer(Op::ISub, Op::IAdd, Cell::exact(true))?,
            Op::AtomicAnd => integer(Op::BitwiseAnd, op, last)?,
            Op::AtomicOr => integer(Op::BitwiseOr, op, last)?,
            Op::AtomicXor => integer(Op::BitwiseXor, op, last)?,
            Op::AtomicExchange => (last, ordered),
            Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => {
                let kept = if old.bits == last.bits { next_to_last } else { old };
                (kept.tainted(old.taint | last.taint), ordered)
            }
            // The range of a sum holds every order of its terms.
            Op::AtomicFAddEXT => float(|x, y| x + y),
            Op::AtomicFMinEXT => float(Real::min),
            Op::AtomicFMaxEXT => float(Real::max),
            _ => integer(op, op, last)?,
        };
        self.store(address, own, manner, &[new])
    }
}
