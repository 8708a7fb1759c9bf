//! An instruction with its operands looked up, so that no rule looks them up again.

use super::{Rule, context::Context, invalid::Check, shape::Shape};
use crate::ir::Inst;
use smallvec::SmallVec;
use spirv::Op;

/// What one operand word refers to.
#[derive(Clone, Copy)]
pub(super) struct Argument<'c, 'm> {
    pub def: Option<Inst<'m>>,
    pub ty: &'c Shape,
}

/// Operands are numbered by slot. For `OpSpecConstantOp`, this is the operation inside it.
pub(super) struct Operation<'c, 'm> {
    pub cx: &'c Context<'m>,
    pub inst: Inst<'m>,
    pub op: Op,
    pub result: &'c Shape,
    pub arguments: SmallVec<[Argument<'c, 'm>; 6]>,
}

impl<'c, 'm> Operation<'c, 'm> {
    pub fn check(&self, rule: Rule) -> Check<'m> {
        rule.on(self.inst)
    }

    pub fn len(&self) -> usize {
        self.arguments.len()
    }

    pub fn word(&self, slot: usize) -> u32 {
        self.inst.word(self.inst.operands.len() - self.len() + slot)
    }

    pub fn def(&self, slot: usize) -> Option<Inst<'m>> {
        self.arguments.get(slot)?.def
    }

    /// The opcode that defines an operand.
    pub fn def_op(&self, slot: usize) -> Op {
        self.def(slot).map_or(Op::Nop, |def| def.op())
    }

    /// Whether an operand is a constant of any kind, or may be one.
    pub fn is_constant(&self, slot: usize) -> bool {
        self.def(slot).is_some_and(|def| def.op().is_constant() || def.is_unknown())
    }

    /// The type of an operand.
    pub fn ty(&self, slot: usize) -> &'c Shape {
        self.arguments.get(slot).map_or(&Shape::NONE, |argument| argument.ty)
    }

    /// The types of the operands from a slot on.
    pub fn types_from(&self, slot: usize) -> impl Iterator<Item = &'c Shape> + '_ {
        self.arguments.iter().skip(slot).map(|argument| argument.ty)
    }

    /// What an operand points to, if it is a pointer.
    pub fn pointee(&self, slot: usize) -> Option<&'c Shape> {
        let pointer = self.ty(slot);
        pointer.class.map(|_| self.cx.shape(pointer.inner))
    }

    /// Whether the result or an operand has a type whose rules are unknown.
    pub fn has_foreign_type(&self) -> bool {
        self.result.foreign || self.types_from(0).any(|ty| ty.foreign)
    }

    /// Whether the core specification defines the opcode. Extensions bend the general rules.
    pub fn is_core(&self) -> bool {
        self.op != Op::Nop && self.op as u32 <= Op::PtrDiff as u32
    }
}
