//! The values of scalar constants.

use super::{Id, Inst, Instruction, Type, TypeKind};
use smallvec::{SmallVec, smallvec};
use spirv::Op;

/// A boolean, integer or float of a known type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scalar<'m> {
    ty: Type<'m>,
    /// Zero above the type's width.
    bits: u64,
}

impl<'m> Scalar<'m> {
    /// The value of a scalar type with these low bits.
    pub fn from_bits(ty: Type<'m>, bits: u64) -> Self {
        Self { ty, bits: bits & u64::MAX >> Self::unused_bits(ty) }
    }

    /// A small whole number as an integer (wrapping), a float, or a boolean (nonzero is true).
    pub fn from_number(ty: Type<'m>, number: i32) -> Self {
        let bits = match ty.kind() {
            TypeKind::Bool => (number != 0).into(),
            TypeKind::Float { width: 16 } => half::f16::from_f64(number.into()).to_bits().into(),
            TypeKind::Float { width: 32 } => (number as f32).to_bits().into(),
            TypeKind::Float { .. } => f64::from(number).to_bits(),
            _ => i64::from(number) as u64,
        };
        Self::from_bits(ty, bits)
    }

    /// The value that these words of an `OpConstant` give, low word first.
    pub fn from_words(ty: Type<'m>, words: impl IntoIterator<Item = u32>) -> Self {
        let shifted = words.into_iter().zip([0, 32]).map(|(word, shift)| u64::from(word) << shift);
        Self::from_bits(ty, shifted.sum())
    }

    /// The value that a specialisation constant has when it is given these words.
    pub fn specialised(ty: Type<'m>, words: &[u32]) -> Self {
        match ty.is_bool() {
            true => Self::from_bits(ty, words.iter().any(|&word| word != 0).into()),
            false => Self::from_words(ty, words.iter().copied()),
        }
    }

    /// The value as a double, the form in which WebGPU takes the value of an override.
    pub fn number(self) -> f64 {
        let whole = if self.ty.is_signed() { self.signed() as f64 } else { self.bits as f64 };
        self.float().unwrap_or(whole)
    }

    fn unused_bits(ty: Type<'_>) -> u32 {
        64 - ty.width().unwrap_or(1).clamp(1, 64)
    }

    /// The type.
    pub fn ty(self) -> Type<'m> {
        self.ty
    }

    /// The bits, which is the value read as unsigned.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The value read as signed, whatever the type says.
    pub fn signed(self) -> i64 {
        let unused = Self::unused_bits(self.ty);
        (self.bits << unused) as i64 >> unused
    }

    /// The value of a float.
    pub fn float(self) -> Option<f64> {
        match self.ty.kind() {
            TypeKind::Float { width: 16 } => Some(half::f16::from_bits(self.bits as u16).into()),
            TypeKind::Float { width: 32 } => Some(f32::from_bits(self.bits as u32).into()),
            TypeKind::Float { width: 64 } => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }

    /// The words of its `OpConstant`. A narrow signed integer is sign-extended.
    pub fn words(self) -> SmallVec<[u32; 2]> {
        let bits = if self.ty.is_signed() { self.signed() as u64 } else { self.bits };
        match self.ty.width() {
            Some(33..) => smallvec![bits as u32, (bits >> 32) as u32],
            _ => smallvec![bits as u32],
        }
    }

    /// The instruction that declares it.
    pub fn declaration(self, id: impl Into<Id>) -> Instruction {
        match (self.ty.is_bool(), self.bits) {
            (true, 0) => Instruction::value(Op::ConstantFalse, self.ty, id),
            (true, _) => Instruction::value(Op::ConstantTrue, self.ty, id),
            (false, _) => Instruction::value(Op::Constant, self.ty, id).long_literal(self.words()),
        }
    }
}

impl<'m> Inst<'m> {
    /// The value of a scalar constant, null included. Specialisation constants have none.
    pub fn constant(self) -> Option<Scalar<'m>> {
        let ty = || self.ty().filter(|ty| ty.is_scalar());
        match self.op() {
            Op::Constant => Some(Scalar::from_words(ty()?, self.words_from(0))),
            Op::ConstantTrue => Some(Scalar::from_bits(ty()?, 1)),
            Op::ConstantFalse | Op::ConstantNull => Some(Scalar::from_bits(ty()?, 0)),
            _ => None,
        }
    }

    /// The value of an integer constant, read as unsigned, if it fits in 32 bits.
    pub fn constant_u32(self) -> Option<u32> {
        self.constant().filter(|value| value.ty.is_int())?.bits.try_into().ok()
    }
}
