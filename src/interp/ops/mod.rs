//! The instructions whose result depends on their operands alone.
//!
//! Nothing here checks types, and nothing panics on wrong ones: a missing operand or component is
//! undefined, and the caller refuses a result of the wrong size.

mod composite;
mod convert;
mod float;
mod geometry;
mod glsl;
mod integer;

pub use integer::binary as integer_binary;

use super::{
    cell::{Cell, Class, Number, Taint},
    float::{Orders, Range, Real},
    shape::{ShapeId, Shapes, Slot},
    verdict::Fault,
};
use crate::ir::{Instruction, OpClass};
use smallvec::SmallVec;
use spirv::{GlslStd450Op, Op};

/// An operand's value.
#[derive(Clone, Copy)]
pub struct Value<'a> {
    pub cells: &'a [Cell],
    pub shape: ShapeId,
    pub number: Number,
    /// Whether the instruction that takes it has RelaxedPrecision.
    is_relaxed: bool,
}

impl<'a> Value<'a> {
    #[inline]
    pub fn new(slot: Slot, cells: &'a [Cell]) -> Self {
        let cells = cells.get(slot.range()).unwrap_or_default();
        Value { cells, shape: slot.shape, number: slot.number, is_relaxed: false }
    }

    /// One component. A scalar stands for all.
    #[inline]
    pub fn lane(self, lane: usize) -> Cell {
        self.cells.get(lane).or(self.cells.first()).copied().unwrap_or(Cell::UNDEFINED)
    }

    #[inline]
    pub fn real(self, lane: usize) -> Real {
        let real = Real::of(self.lane(lane), self.number);
        if self.is_relaxed && self.number.width == 32 { real.relaxed() } else { real }
    }

    pub fn reals(self) -> impl Iterator<Item = Real> + Clone {
        (0..self.cells.len()).map(move |lane| self.real(lane))
    }

    pub fn signed(self, lane: usize) -> i64 {
        self.number.signed(self.lane(lane).bits)
    }

    /// The taint of all its components.
    pub fn taint(self) -> Taint {
        self.cells.iter().fold(Taint::empty(), |all, cell| all | cell.taint) - Taint::ZERO_SIGN
    }
}

bitflags::bitflags! {
    /// The decorations that change what an instruction computes.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    pub struct Modifiers: u8 {
        /// What it computes or stores may have less precision than its type.
        const RELAXED = 1;
        /// NoContraction keeps it from being regrouped with other arithmetic.
        const PRECISE = 1 << 1;
        const NO_SIGNED_WRAP = 1 << 2;
        const NO_UNSIGNED_WRAP = 1 << 3;
        /// Remainders of negative operands are defined. It comes from maintenance8, not a decoration.
        const NEGATIVE_OPERANDS = 1 << 4;
    }
}

/// An instruction with the values of its operands.
pub struct Operation<'a> {
    /// For `OpSpecConstantOp`, the opcode inside it.
    pub op: Op,
    pub glsl: Option<GlslStd450Op>,
    pub modifiers: Modifiers,
    pub inst: &'a Instruction,
    /// The id operands, without an extended instruction's set.
    pub args: &'a [Slot],
    pub result: Slot,
    pub cells: &'a [Cell],
    pub shapes: &'a Shapes,
}

impl<'a> Operation<'a> {
    #[inline]
    pub fn arg(&self, index: usize) -> Value<'a> {
        let value = Value::new(self.args.get(index).copied().unwrap_or(Slot::NONE), self.cells);
        Value { is_relaxed: self.modifiers.contains(Modifiers::RELAXED), ..value }
    }

    /// The literals after the id operands.
    fn literals(&self) -> impl Iterator<Item = u32> {
        self.inst.words_from(self.args.len() + usize::from(self.inst.op() == Op::SpecConstantOp))
    }

    fn lanes(&self) -> std::ops::Range<usize> {
        0..self.result.len as usize
    }

    /// Appends the result's cells.
    pub fn evaluate(&self, out: &mut Vec<Cell>) -> Result<(), Fault> {
        if self.modifiers.is_empty() {
            return self.compute(out);
        }
        integer::check_wrapping(self)?;
        if self.modifiers.contains(Modifiers::PRECISE) {
            self.compute_alone(out)?;
        } else {
            self.compute(out)?;
        }
        if self.modifiers.contains(Modifiers::RELAXED) && !self.has_narrow_integers() {
            out.iter_mut().for_each(|cell| *cell = cell.tainted(Taint::INEXACT));
        }
        Ok(())
    }

    /// For an instruction that is regrouped neither with those that made its operands nor with
    /// those that use its result.
    fn compute_alone(&self, out: &mut Vec<Cell>) -> Result<(), Fault> {
        let settled = |cell: Cell, number: Number| match number.class {
            Class::Float => Real::of(cell, number).settled().cell(),
            _ => cell,
        };
        let (mut cells, mut args) = (SmallVec::<[Cell; 8]>::new(), SmallVec::<[Slot; 3]>::new());
        for (index, &slot) in self.args.iter().enumerate() {
            args.push(Slot { at: cells.len() as u32, ..slot });
            cells.extend(self.arg(index).cells.iter().map(|&cell| settled(cell, slot.number)));
        }
        Operation { args: &args, cells: &cells, ..*self }.compute(out)?;
        out.iter_mut().for_each(|cell| *cell = settled(*cell, self.result.number));
        Ok(())
    }

    /// Whether doing it on 16-bit integers would change nothing but a result that does not fit.
    fn has_narrow_integers(&self) -> bool {
        let is_count = |index: usize| match self.op {
            op if op.between(Op::ShiftRightLogical, Op::ShiftLeftLogical) => index == 1,
            op => op.between(Op::BitFieldInsert, Op::BitFieldUExtract) && index > 0,
        };
        (0..self.args.len()).all(|index| {
            let Value { cells, number, .. } = self.arg(index);
            let fits = |cell: &Cell| match is_count(index) {
                true => cell.bits <= 8,
                false => cell.relaxed(number, keeps_sign(self.op)) == *cell,
            };
            !matches!(number.class, Class::Signed | Class::Unsigned) || cells.iter().all(fits)
        })
    }

    fn compute(&self, out: &mut Vec<Cell>) -> Result<(), Fault> {
        use Op::*;
        match self.op {
            ExtInst => glsl::evaluate(self, self.glsl.ok_or(Fault::UNKNOWN)?, out),
            Select | CopyLogical => composite::evaluate(self, out),
            op if op.between(VectorExtractDynamic, Transpose) => composite::evaluate(self, out),
            op if op.between(ConvertFToU, Bitcast) => convert::evaluate(self, out),
            FNegate | FAdd | FSub | FMul | FDiv | IsNan | IsInf => float::evaluate(self, out),
            op if op.between(FRem, Dot) || op.between(FOrdEqual, FUnordGreaterThanEqual) => {
                float::evaluate(self, out)
            }
            Undef => {
                out.extend(self.lanes().map(|_| Cell::UNDEFINED));
                Ok(())
            }
            _ => integer::evaluate(self, out),
        }
    }
}

/// Whether an instruction treats a small negative integer alike at every width.
pub fn keeps_sign(op: Op) -> bool {
    use Op::*;
    let reads_top_bits = matches!(op, UDiv | UMod | ShiftRightLogical | ExtInst | Bitcast)
        || matches!(op, ConvertUToF | UConvert)
        || op.between(IAddCarry, SMulExtended)
        || op.between(BitFieldInsert, BitCount);
    !reads_top_bits
}
