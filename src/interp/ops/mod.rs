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
    cell::{Cell, Number, Taint},
    real::Real,
    shape::{ShapeId, Shapes, Slot},
    terms::Terms,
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
}

impl<'a> Value<'a> {
    pub fn new(slot: Slot, cells: &'a [Cell]) -> Self {
        let cells = cells.get(slot.range()).unwrap_or_default();
        Value { cells, shape: slot.shape, number: slot.number }
    }

    /// One component. A scalar stands for all.
    pub fn lane(self, lane: usize) -> Cell {
        self.cells.get(lane).or(self.cells.first()).copied().unwrap_or(Cell::UNDEFINED)
    }

    pub fn real(self, lane: usize) -> Real {
        Real::of(self.lane(lane), self.number)
    }

    pub fn reals(self) -> impl Iterator<Item = Real> + Clone {
        self.cells.iter().map(move |&cell| Real::of(cell, self.number))
    }

    pub fn signed(self, lane: usize) -> i64 {
        self.number.signed(self.lane(lane).bits)
    }

    /// The taint of all its components.
    pub fn taint(self) -> Taint {
        self.cells.iter().fold(Taint::empty(), |all, cell| all | cell.taint) - Taint::ZERO_SIGN
    }
}

/// An instruction with the values of its operands.
pub struct Operation<'a> {
    /// For `OpSpecConstantOp`, the opcode inside it.
    pub op: Op,
    pub glsl: Option<GlslStd450Op>,
    pub inst: &'a Instruction,
    /// The id operands, without an extended instruction's set.
    pub args: &'a [Slot],
    pub result: Slot,
    pub cells: &'a [Cell],
    pub shapes: &'a Shapes,
}

impl<'a> Operation<'a> {
    pub fn arg(&self, index: usize) -> Value<'a> {
        Value::new(self.args.get(index).copied().unwrap_or(Slot::NONE), self.cells)
    }

    /// The literals after the id operands.
    fn literals(&self) -> impl Iterator<Item = u32> {
        self.inst.words_from(self.args.len() + usize::from(self.inst.op() == Op::SpecConstantOp))
    }

    fn lanes(&self) -> std::ops::Range<usize> {
        0..self.result.len as usize
    }

    /// [`Operation::evaluate`], for an instruction that is regrouped neither with those that made
    /// its operands nor with those that use its result.
    pub fn evaluate_alone(&self, out: &mut Vec<Cell>) -> Result<(), Fault> {
        let (mut cells, mut args) = (SmallVec::<[Cell; 8]>::new(), SmallVec::<[Slot; 3]>::new());
        for (index, &slot) in self.args.iter().enumerate() {
            args.push(Slot { at: cells.len() as u32, ..slot });
            cells.extend(self.arg(index).cells.iter().map(|cell| cell.with_terms(Terms::NONE)));
        }
        Operation { args: &args, cells: &cells, ..*self }.evaluate(out)?;
        out.iter_mut().for_each(|cell| cell.terms = Terms::NONE);
        Ok(())
    }

    /// Appends the result's cells.
    pub fn evaluate(&self, out: &mut Vec<Cell>) -> Result<(), Fault> {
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
            // These depend on neighbouring invocations, which implementations arrange as they like.
            op if op.between(DPdx, FwidthCoarse)
                || op.between(GroupNonUniformElect, GroupNonUniformQuadSwap)
                || op == ImageQueryLod =>
            {
                out.extend(self.lanes().map(|_| Cell::UNKNOWN));
                Ok(())
            }
            _ => integer::evaluate(self, out),
        }
    }
}
