//! Tells ids from literals, by rspirv's grammar tables.

use super::{Id, Instruction, Module, Operand, TypeKind};
use rspirv::{
    dr,
    grammar::{self, LogicalOperand, OperandKind as Kind, OperandQuantifier},
};
use rustc_hash::FxHashMap;
use spirv::Op;
use std::sync::LazyLock;

type Entry = &'static grammar::Instruction<'static>;

const CORE_OPCODES: usize = Op::PtrDiff as usize + 1;

/// The grammar of an opcode. rspirv's own lookup is a linear search.
#[inline]
pub(super) fn lookup(opcode: u16) -> Option<Entry> {
    static CORE: LazyLock<[Option<Entry>; CORE_OPCODES]> = LazyLock::new(|| {
        let mut table = [None; CORE_OPCODES];
        let core = grammar::INSTRUCTION_TABLE.iter().filter(|e| (e.opcode as usize) < CORE_OPCODES);
        core.for_each(|entry| table[entry.opcode as usize] = Some(entry));
        table
    });
    static ALL: LazyLock<FxHashMap<u16, Entry>> = LazyLock::new(|| {
        grammar::INSTRUCTION_TABLE.iter().map(|entry| (entry.opcode as u16, entry)).collect()
    });
    CORE.get(usize::from(opcode)).copied().unwrap_or_else(|| ALL.get(&opcode).copied())
}

/// Whether an opcode has a result type, and whether it has a result id.
#[inline]
pub(super) fn results(entry: Entry) -> (bool, bool) {
    let has = |kind| entry.operands.iter().take(2).any(|operand| operand.kind == kind);
    (has(Kind::IdResultType), has(Kind::IdResult))
}

/// The operands after the results.
#[inline]
pub(super) fn inputs(entry: Entry) -> &'static [LogicalOperand] {
    let (ty, id) = results(entry);
    &entry.operands[usize::from(ty) + usize::from(id)..]
}

/// Why words are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    /// Too few words.
    #[error("an operand is missing")]
    MissingOperand,
    /// Too many words.
    #[error("it has more operands than its opcode takes")]
    SurplusOperand,
    /// A string runs past the last word.
    #[error("a string has no terminator")]
    OpenString,
    /// The result id or result type is 0, or the opcode takes none.
    #[error("its result id or result type is wrong for its opcode")]
    BadResult,
    /// Only for [`Module::decode`]; the reader carries such instructions along.
    #[error("its opcode is unknown")]
    UnknownOpcode,
}

impl Module {
    /// Makes an instruction for this module from its parts. `selector_words` gives the width of
    /// an `OpSwitch`'s literals when the selector is not in the module yet.
    pub fn decode(
        &self,
        opcode: u32,
        (ty, id): (Id, Id),
        words: &[u32],
        selector_words: Option<usize>,
    ) -> Result<Instruction, Malformed> {
        let entry = u16::try_from(opcode).ok().and_then(lookup).ok_or(Malformed::UnknownOpcode)?;
        if results(entry) != (ty != Id::NONE, id != Id::NONE) {
            return Err(Malformed::BadResult);
        }
        let first = || words.first().and_then(|word| self.def(word));
        let case_words = match (entry.opcode, selector_words) {
            (Op::Switch, None) => {
                match first().and_then(|selector| selector.ty()).map(|t| t.kind()) {
                    Some(TypeKind::Int { width: 64, .. }) => 2,
                    _ => 1,
                }
            }
            (_, given) => given.unwrap_or(1),
        };
        let inst = Instruction::value(entry.opcode, ty, id);
        let mut decoder = Decoder { inst, words, case_words };
        if matches!(entry.opcode, Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
            && first().is_some_and(|set| !takes_only_ids(&set.string_at(0)))
        {
            decoder.id()?;
            decoder.literal(1)?;
            decoder.rest(Operand::Opaque);
        } else {
            decoder.operands(inputs(entry))?;
        }
        if !decoder.words.is_empty() {
            // Extensions grow optional operands; the core does not.
            if opcode <= Op::PtrDiff as u32 {
                return Err(Malformed::SurplusOperand);
            }
            decoder.rest(Operand::Opaque);
        }
        Ok(decoder.inst)
    }
}

/// Whether every operand in the extended instruction set of this name is an id.
fn takes_only_ids(set: &[u8]) -> bool {
    set == b"GLSL.std.450" || set.starts_with(b"NonSemantic.") || set.starts_with(b"SPV_AMD_")
}

struct Decoder<'w> {
    inst: Instruction,
    words: &'w [u32],
    case_words: usize,
}

impl Decoder<'_> {
    fn operands(&mut self, operands: &[LogicalOperand]) -> Result<(), Malformed> {
        for operand in operands {
            match operand.quantifier {
                OperandQuantifier::One => self.operand(operand.kind)?,
                OperandQuantifier::ZeroOrOne if self.words.is_empty() => {}
                OperandQuantifier::ZeroOrOne => self.operand(operand.kind)?,
                OperandQuantifier::ZeroOrMore => {
                    while !self.words.is_empty() {
                        self.operand(operand.kind)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn operand(&mut self, kind: Kind) -> Result<(), Malformed> {
        let word = *self.words.first().ok_or(Malformed::MissingOperand)?;
        let id = |word: u32| Operand::Id(word.into());
        match kind {
            Kind::IdRef | Kind::IdScope | Kind::IdMemorySemantics => self.id()?,
            Kind::PairIdRefIdRef => self.id().and_then(|()| self.id())?,
            Kind::PairIdRefLiteralInteger => self.id().and_then(|()| self.literal(1))?,
            Kind::PairLiteralIntegerIdRef => {
                self.literal(self.case_words).and_then(|()| self.id())?
            }
            Kind::LiteralContextDependentNumber => self.literal(self.words.len())?,
            Kind::LiteralString => {
                let last = self.words.iter().position(|word| word.to_le_bytes().contains(&0));
                self.literal(last.ok_or(Malformed::OpenString)? + 1)?;
            }
            Kind::LiteralSpecConstantOpInteger => {
                self.literal(1)?;
                match u16::try_from(word).ok().and_then(lookup) {
                    Some(inner) if inner.opcode != Op::SpecConstantOp => {
                        self.operands(inputs(inner))?;
                    }
                    _ => self.rest(Operand::Opaque),
                }
            }
            // The opcode says what the parameters are, so new enumerants need no table.
            Kind::Decoration | Kind::ExecutionMode | Kind::LoopControl | Kind::ImageOperands => {
                self.literal(1)?;
                let takes_ids = kind == Kind::ImageOperands
                    || matches!(self.inst.op, Op::DecorateId | Op::ExecutionModeId);
                self.rest(if takes_ids { id } else { Operand::Literal });
            }
            Kind::MemoryAccess | Kind::TensorAddressingOperands | Kind::TensorOperands => {
                self.literal(1)?;
                for bit in (0..32).map(|shift| 1 << shift).filter(|bit| word & bit != 0) {
                    match mask_operand(kind, bit) {
                        Some(flag) => self.operands(&flag.additional_operands())?,
                        None => self.rest(Operand::Opaque),
                    }
                }
            }
            _ => self.literal(1)?,
        }
        Ok(())
    }

    fn id(&mut self) -> Result<(), Malformed> {
        let word = self.words.split_off_first().ok_or(Malformed::MissingOperand)?;
        self.inst.operands.push(Operand::Id(word.into()));
        Ok(())
    }

    fn literal(&mut self, count: usize) -> Result<(), Malformed> {
        let words = self.words.split_off(..count).ok_or(Malformed::MissingOperand)?;
        for (n, &word) in words.iter().enumerate() {
            self.inst.operands.push(if n == 0 {
                Operand::Literal(word)
            } else {
                Operand::Continued(word)
            });
        }
        Ok(())
    }

    fn rest(&mut self, operand: fn(u32) -> Operand) {
        self.inst
            .operands
            .extend(std::mem::take(&mut self.words).iter().map(|&word| operand(word)));
    }
}

fn mask_operand(kind: Kind, bit: u32) -> Option<dr::Operand> {
    match kind {
        Kind::MemoryAccess => spirv::MemoryAccess::from_bits(bit).map(dr::Operand::from),
        Kind::TensorOperands => spirv::TensorOperands::from_bits(bit).map(dr::Operand::from),
        _ => spirv::TensorAddressingOperands::from_bits(bit).map(dr::Operand::from),
    }
}

impl Instruction {
    /// A quick yes for the most common form: all its operands are ids that the grammar expects.
    pub(super) fn is_plainly_grammatical(&self) -> bool {
        let Some(entry) = lookup(self.opcode) else { return false };
        let (given, expected) = (&self.operands[..], inputs(entry));
        let is_id = |(given, expected): (&Operand, &LogicalOperand)| {
            given.id().is_some() && expected.kind == Kind::IdRef
        };
        let is_optional = |rest: &LogicalOperand| rest.quantifier != OperandQuantifier::One;
        results(entry) == (self.ty != Id::NONE, self.id != Id::NONE)
            && given.iter().zip(expected).all(is_id)
            && expected.get(given.len()..).is_some_and(|rest| rest.iter().all(is_optional))
    }

    /// Whether the grammar makes this slot a scope or memory semantics, which must be constant.
    pub fn is_scope_or_semantics(&self, slot: usize) -> bool {
        // These come before any operand of variable length, so the slot is the operand's number.
        let operand = lookup(self.opcode).and_then(|entry| inputs(entry).get(slot));
        operand
            .is_some_and(|operand| matches!(operand.kind, Kind::IdScope | Kind::IdMemorySemantics))
    }

    /// The slot of the image operands mask, if the opcode takes one.
    pub fn image_operands_slot(&self) -> Option<usize> {
        inputs(lookup(self.opcode)?).iter().position(|operand| operand.kind == Kind::ImageOperands)
    }

    /// The capabilities of which the opcode needs one; empty if it needs none.
    pub fn enabling_capabilities(&self) -> &'static [spirv::Capability] {
        lookup(self.opcode).map_or(&[], |entry| entry.capabilities)
    }
}
