//! One instruction as a value, apart from any module.

use super::Id;
use smallvec::SmallVec;
use spirv::Op;
use std::sync::Arc;

/// One word after the result type and result id. Its position is called its *slot*.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// An id.
    Id(Id),
    /// A number, an enumerant, a mask, or the first word of a longer literal.
    Literal(u32),
    /// A later word of a string or of a 64-bit number.
    Continued(u32),
    /// A word that the grammar does not explain. It may be an id.
    Opaque(u32),
    /// An unexplained word that is no id: it equals none that its instruction could name.
    OpaqueLiteral(u32),
}

impl Operand {
    /// The word as it is written.
    #[inline]
    pub fn word(self) -> u32 {
        match self {
            Operand::Id(id) => id.get(),
            Operand::Literal(word)
            | Operand::Continued(word)
            | Operand::Opaque(word)
            | Operand::OpaqueLiteral(word) => word,
        }
    }

    /// The id, if this is known to be one.
    pub fn id(self) -> Option<Id> {
        match self {
            Operand::Id(id) => Some(id),
            _ => None,
        }
    }

    /// The id that this refers to or might refer to.
    pub(super) fn possible_id(self) -> Option<Id> {
        match self {
            Operand::Id(id) => Some(id),
            Operand::Opaque(word) => Some(word.into()),
            _ => None,
        }
    }
}

/// An instruction: `Instruction::value(Op::IAdd, ty, sum).ids([a, b])`.
#[derive(Debug, PartialEq, Eq)]
pub struct Instruction {
    /// `Op::Nop` when the grammar lacks `opcode`.
    pub(super) op: Op,
    pub(super) opcode: u16,
    pub(super) ty: Id,
    pub(super) id: Id,
    /// The words after the result type and result id.
    pub operands: SmallVec<[Operand; 3]>,
    /// The `OpLine` and `OpNoLine` instructions just before this one, as words. They ride along,
    /// so that no edit has to step around them.
    pub(super) lines: Option<Arc<Vec<u32>>>,
}

/// `SmallVec`'s own clone goes item by item.
impl Clone for Instruction {
    fn clone(&self) -> Self {
        Self { operands: SmallVec::from_slice(&self.operands), lines: self.lines.clone(), ..*self }
    }
}

impl Instruction {
    /// An instruction with no result.
    pub fn new(op: Op) -> Self {
        Self::value(op, Id::NONE, Id::NONE)
    }

    /// An instruction with a result that has no type, such as a type or a label.
    pub fn untyped(op: Op, id: impl Into<Id>) -> Self {
        Self::value(op, Id::NONE, id)
    }

    /// An instruction with a typed result.
    pub fn value(op: Op, ty: impl Into<Id>, id: impl Into<Id>) -> Self {
        let (ty, id) = (ty.into(), id.into());
        Self { op, opcode: op as u16, ty, id, operands: SmallVec::new(), lines: None }
    }

    /// `OpBranch`.
    pub fn branch(target: impl Into<Id>) -> Self {
        Self::new(Op::Branch).ids([target])
    }

    /// `OpBranchConditional`.
    pub fn branch_if(condition: impl Into<Id>, yes: impl Into<Id>, no: impl Into<Id>) -> Self {
        Self::new(Op::BranchConditional).ids([condition.into(), yes.into(), no.into()])
    }

    /// `OpSelectionMerge` with no hints.
    pub fn selection_merge(merge: impl Into<Id>) -> Self {
        Self::new(Op::SelectionMerge).ids([merge]).literals([0])
    }

    /// `OpLoopMerge` with no hints.
    pub fn loop_merge(merge: impl Into<Id>, continue_target: impl Into<Id>) -> Self {
        Self::new(Op::LoopMerge).ids([merge.into(), continue_target.into()]).literals([0])
    }

    /// `OpPhi` over pairs of a value and the label it comes from.
    pub fn phi(
        ty: impl Into<Id>,
        id: impl Into<Id>,
        incoming: impl IntoIterator<Item = (Id, Id)>,
    ) -> Self {
        Self::value(Op::Phi, ty, id).ids(incoming.into_iter().flat_map(<[Id; 2]>::from))
    }

    /// `OpLoad`.
    pub fn load(ty: impl Into<Id>, id: impl Into<Id>, pointer: impl Into<Id>) -> Self {
        Self::value(Op::Load, ty, id).ids([pointer])
    }

    /// `OpStore`.
    pub fn store(pointer: impl Into<Id>, value: impl Into<Id>) -> Self {
        Self::new(Op::Store).ids([pointer.into(), value.into()])
    }

    /// Appends id operands.
    #[must_use]
    pub fn ids(mut self, ids: impl IntoIterator<Item = impl Into<Id>>) -> Self {
        self.operands.extend(ids.into_iter().map(|id| Operand::Id(id.into())));
        self
    }

    /// Appends one-word literal operands.
    #[must_use]
    pub fn literals(mut self, words: impl IntoIterator<Item = u32>) -> Self {
        self.operands.extend(words.into_iter().map(Operand::Literal));
        self
    }

    /// Appends one literal operand of any number of words.
    #[must_use]
    pub fn long_literal(mut self, words: impl IntoIterator<Item = u32>) -> Self {
        let mut words = words.into_iter();
        self.operands.extend(words.next().map(Operand::Literal));
        self.operands.extend(words.map(Operand::Continued));
        self
    }

    /// Appends a string, with the zeros that end it.
    #[must_use]
    pub fn string(self, text: &[u8]) -> Self {
        let padded = [text, &[0; 4]].concat();
        self.long_literal(padded.as_chunks().0.iter().copied().map(u32::from_le_bytes))
    }

    /// The opcode; `Op::Nop` for one that the grammar lacks.
    pub fn op(&self) -> Op {
        self.op
    }

    /// The opcode as it is written.
    pub fn opcode(&self) -> u16 {
        self.opcode
    }

    /// Whether the grammar lacks this opcode.
    pub fn is_unknown(&self) -> bool {
        self.op as u16 != self.opcode
    }

    /// Whether the opcode or any word is beyond the grammar.
    #[inline]
    pub fn is_opaque(&self) -> bool {
        self.is_unknown()
            || matches!(self.operands.last(), Some(Operand::Opaque(_) | Operand::OpaqueLiteral(_)))
    }

    /// The result id, or [`Id::NONE`].
    pub fn id(&self) -> Id {
        self.id
    }

    /// The result type's id, or [`Id::NONE`].
    pub fn type_id(&self) -> Id {
        self.ty
    }

    /// Changes the opcode to one with the same operands.
    pub fn set_op(&mut self, op: Op) {
        (self.op, self.opcode) = (op, op as u16);
    }

    /// Changes the result id.
    pub fn set_id(&mut self, id: impl Into<Id>) {
        self.id = id.into();
    }

    /// Changes the result type.
    pub fn set_type(&mut self, ty: impl Into<Id>) {
        self.ty = ty.into();
    }

    /// The word in a slot, or 0 past the end.
    pub fn word(&self, slot: usize) -> u32 {
        self.operands.get(slot).map_or(0, |operand| operand.word())
    }

    /// The words from a slot on.
    pub fn words_from(&self, slot: usize) -> impl ExactSizeIterator<Item = u32> + Clone + '_ {
        self.operands.get(slot..).unwrap_or_default().iter().map(|operand| operand.word())
    }

    /// The id in a slot, or [`Id::NONE`] if there is none.
    #[inline]
    pub fn id_at(&self, slot: usize) -> Id {
        self.operands.get(slot).and_then(|operand| operand.id()).unwrap_or_default()
    }

    /// Every id operand, in order.
    pub fn operand_ids(&self) -> impl DoubleEndedIterator<Item = Id> + Clone + '_ {
        self.operands.iter().filter_map(|operand| operand.id())
    }

    /// Rewrites every id operand. The result type and result id stay.
    pub fn map_ids(&mut self, mut map: impl FnMut(Id) -> Id) {
        for operand in &mut self.operands {
            if let Operand::Id(id) = operand {
                *id = map(*id);
            }
        }
    }

    /// The bytes of the string that starts in a slot. SPIR-V in the wild is not always UTF-8.
    pub fn string_at(&self, slot: usize) -> Vec<u8> {
        self.words_from(slot).flat_map(u32::to_le_bytes).take_while(|&byte| byte != 0).collect()
    }

    /// The slot where each logical operand starts. Messages count operands this way.
    pub fn logical_slots(&self) -> impl Iterator<Item = usize> + '_ {
        (0..self.operands.len()).filter(|&i| !matches!(self.operands[i], Operand::Continued(_)))
    }

    /// A phi's pairs of value and predecessor label. Pair `n` starts in slot `2 * n`.
    pub fn incoming(&self) -> impl ExactSizeIterator<Item = (Id, Id)> + Clone + '_ {
        self.operands.chunks_exact(2).map(|pair| (pair[0].word().into(), pair[1].word().into()))
    }

    /// The slot of the value that a phi takes from a predecessor.
    pub fn incoming_slot(&self, predecessor: Id) -> Option<usize> {
        self.incoming().position(|(_, label)| label == predecessor).map(|pair| 2 * pair)
    }

    /// The labels that a terminator names, in order and with repeats.
    pub fn targets(&self) -> impl Iterator<Item = Id> + '_ {
        let skipped = match self.op {
            Op::Branch => 0,
            Op::BranchConditional | Op::Switch => 1,
            _ => usize::MAX,
        };
        self.operand_ids().skip(skipped)
    }

    /// An `OpSwitch`'s pairs of literal and label, without the default.
    pub fn cases(&self) -> impl Iterator<Item = (u64, Id)> + '_ {
        let pairs = self.operands.get(2..).unwrap_or_default();
        pairs.split_inclusive(|operand| operand.id().is_some()).filter_map(|pair| {
            let (label, literal) = pair.split_last()?;
            let value =
                literal.iter().rev().fold(0, |high, low| high << 32 | u64::from(low.word()));
            Some((value, label.id()?))
        })
    }

    /// How many words this takes, without its lines. SPIR-V allows 65,535.
    pub fn word_count(&self) -> usize {
        1 + usize::from(self.ty != Id::NONE)
            + usize::from(self.id != Id::NONE)
            + self.operands.len()
    }
}
