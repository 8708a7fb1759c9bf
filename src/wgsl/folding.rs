//! Keeps errors out of constant expressions.
//!
//! WGSL evaluates an operation on constants when it reads it, and rejects the whole shader if that
//! overflows or is undefined, where SPIR-V only leaves a value undefined in code that may never run.
//! An operand is hidden behind a `let` unless the operation is sure to be fine.

use super::{
    Kind, Printed, Printer,
    expr::{Expr, Time},
};
use crate::ir::{Id, Inst, Scalar};
use spirv::{GlslStd450Op as Glsl, Op};

impl Printer<'_> {
    /// The value of each scalar of a constant, where an integer counts as unsigned.
    pub(super) fn numbers(&self, id: Id) -> Option<Vec<f64>> {
        let mut ty = self.module.def(id)?.ty()?;
        while let Some(element) = ty.element() {
            ty = element;
        }
        let number = |bits| Scalar::from_bits(ty, bits).float().unwrap_or(bits as f64);
        let numbers: Vec<_> =
            self.folder.bits(id).filter(|_| ty.is_scalar())?.into_iter().map(number).collect();
        numbers.iter().all(|it| it.is_finite()).then_some(numbers)
    }

    /// Whether a constant is an integer, or has floats that no step of a formula could make overflow.
    fn is_tame(&self, id: Id) -> bool {
        let ty = self.module.def(id).and_then(Inst::ty);
        let ty = ty.map(|ty| ty.element().unwrap_or(ty).scalar());
        let range = match ty.filter(|ty| ty.is_float()).and_then(|ty| ty.width()) {
            Some(16) => 0.125..=8.0,
            Some(_) => 1e-4..=1e4,
            None => 0.0..=f64::MAX,
        };
        self.numbers(id)
            .is_some_and(|all| all.iter().all(|it| *it == 0.0 || range.contains(&it.abs())))
    }

    /// Whether both are constants, and `holds` is true of each pair of their lanes.
    fn all_lanes(&self, [a, b]: [Id; 2], holds: impl Fn(f64, f64) -> bool) -> bool {
        let both = self.numbers(a).zip(self.numbers(b));
        both.is_some_and(|(a, b)| a.into_iter().zip(b).all(|(a, b)| holds(a, b)))
    }

    /// The operands that WGSL checks if all of them are constant, and whether these pass.
    fn checked_operands(&self, op: Op, glsl: Option<Glsl>, ids: &[Id]) -> (&'static [usize], bool) {
        let signed = |number: f64| number as u32 as i32;
        match (op, glsl, ids) {
            (Op::UDiv | Op::SDiv | Op::UMod | Op::SMod | Op::SRem, _, &[_, b]) => {
                (&[1], self.all_lanes([b, b], |b, _| b != 0.0))
            }
            (
                Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic,
                _,
                &[_, b],
            ) => (&[1], self.all_lanes([b, b], |b, _| b < 32.0)),
            (Op::BitFieldSExtract | Op::BitFieldUExtract, _, &[_, a, b]) => {
                (&[1, 2], self.all_lanes([a, b], |a, b| a + b <= 32.0))
            }
            (Op::BitFieldInsert, _, &[_, _, a, b]) => {
                (&[2, 3], self.all_lanes([a, b], |a, b| a + b <= 32.0))
            }
            (_, Some(Glsl::SClamp), &[_, a, b]) => {
                (&[1, 2], self.all_lanes([a, b], |a, b| signed(a) <= signed(b)))
            }
            (_, Some(Glsl::UClamp | Glsl::FClamp | Glsl::NClamp), &[_, a, b]) => {
                (&[1, 2], self.all_lanes([a, b], |a, b| a <= b))
            }
            (_, Some(Glsl::SmoothStep), &[a, b, _]) => {
                (&[0, 1], self.all_lanes([a, b], |a, b| a < b))
            }
            (_, Some(Glsl::Ldexp), &[_, b]) => {
                (&[1], self.all_lanes([b, b], |b, _| signed(b).unsigned_abs() < 14))
            }
            _ => (&[], true),
        }
    }

    /// Whether WGSL can evaluate an operation whose operands are all constant.
    fn can_evaluate(&mut self, inst: Inst<'_>, op: Op, ids: &[Id]) -> bool {
        let has_value = inst.op() == Op::SpecConstantOp || self.folder.fold(inst).is_some();
        if only_moves(op) {
            return true;
        }
        // A left shift may not lose a bit, or change a sign.
        let keeps_bits = |ids: [Id; 2]| self.all_lanes(ids, |a, b| a * b.exp2() < 2f64.powi(31));
        has_value
            && self.spelling.varies(Kind::Folding, inst)
            && ids.iter().chain([&inst.id()]).all(|&id| self.is_tame(id))
            && (op != Op::ShiftLeftLogical || ids.try_into().is_ok_and(keeps_bits))
    }

    /// The operands of an operation, with any constant hidden that could make it an error.
    pub(super) fn safe_operands(
        &mut self,
        inst: Inst<'_>,
        op: Op,
        ids: &[Id],
    ) -> Printed<Vec<Expr>> {
        let mut operands = ids.iter().map(|&id| self.value(id)).collect::<Printed<Vec<_>>>()?;
        let is_early = |operand: &Expr| operand.time != Time::Run;
        let (checked, pass) = self.checked_operands(op, inst.glsl_op(), ids);
        if !pass && checked.iter().all(|&nth| is_early(&operands[nth])) {
            operands[checked[0]] = self.hide(&operands[checked[0]])?;
        }
        if operands.iter().all(is_early) && !self.can_evaluate(inst, op, ids) {
            // A formula may combine any two of its operands.
            let count = if is_formula(op, inst.glsl_op()) { operands.len() } else { 1 };
            for operand in operands.iter_mut().take(count) {
                *operand = self.hide(operand)?;
            }
        } else if is_formula(op, inst.glsl_op()) && !operands.iter().all(is_early) {
            for operand in operands.iter_mut().filter(|it| is_early(it)) {
                *operand = self.hide(operand)?;
            }
        }
        Ok(operands)
    }

    /// An index into so many parts, which is no constant unless it is in bounds.
    pub(super) fn safe_index(&mut self, id: Id, count: Option<u32>) -> Printed<Expr> {
        let (index, end) = (self.value(id)?, f64::from(count.unwrap_or(1 << 31)));
        self.simple(self.module.def(id).and_then(Inst::ty))?;
        match index.time {
            Time::Run => Ok(index),
            _ if self.all_lanes([id, id], |index, _| index < end) => Ok(index.loose().clone()),
            _ if self.module.def(id).is_some_and(|def| def.block().is_some()) => self.hide(&index),
            _ => self.in_prologue(|printer| printer.hide(&index)),
        }
    }
}

/// Whether it only rearranges its operands.
fn only_moves(op: Op) -> bool {
    matches!(
        op,
        Op::CompositeConstruct
            | Op::CompositeExtract
            | Op::CompositeInsert
            | Op::VectorShuffle
            | Op::CopyObject
    )
}

/// Whether it is printed as several operations.
fn is_formula(op: Op, glsl: Option<Glsl>) -> bool {
    matches!(op, Op::UMulExtended | Op::SMulExtended | Op::OuterProduct)
        || glsl == Some(Glsl::MatrixInverse)
}
