//! The operations that work on each lane by itself, and the operands on which they are defined.

use crate::transform::prelude::*;
use spirv::GlslStd450Op as Glsl;
use std::ops::{Range, RangeInclusive};

/// An instruction that means the same on scalars and on each lane of vectors.
#[derive(Clone, Copy)]
pub struct Componentwise<'m> {
    pub inst: Inst<'m>,
    pub ty: Type<'m>,
}

impl<'m> Componentwise<'m> {
    pub fn of(cx: Context<'m>, id: impl Into<Id>) -> Result<Self, Refusal> {
        let (inst, block) = cx.local(id)?;
        let result = cx
            .value(inst)?
            .such_that(is_listed(Opcode::of(inst)), "is not component-wise")?
            .plain()?;
        result.such_that(result.ty.scalar().is_scalar(), "is no scalar or vector")?;
        result.such_that(cx.decorations(inst).is_empty(), "has a decoration")?;
        require(cx.is_reachable(block), "it is unreachable")?;
        let operation = Componentwise { inst, ty: result.ty };
        for slot in operation.slots() {
            // A later step could change each new read of an irrelevant value by itself.
            let operand = cx.value(inst.id_at(slot))?.plain()?.fit_for_synonym()?;
            let lines_up = operand.ty.lanes() == result.ty.lanes() || inst.op() == Op::Select;
            operand.such_that(lines_up, "has another number of lanes")?;
        }
        Ok(operation)
    }

    /// The slots of the operands that have a lane for each of the result's.
    fn slots(self) -> Range<usize> {
        match self.inst.op() {
            Op::ExtInst => 2..self.inst.operands.len(),
            Op::BitFieldInsert => 0..2,
            Op::BitFieldSExtract | Op::BitFieldUExtract => 0..1,
            _ => 0..self.inst.operands.len(),
        }
    }

    /// Those operands, with their types.
    pub fn operands(self) -> impl Iterator<Item = (Id, Type<'m>)> + Clone {
        self.slots().filter_map(move |slot| Some((self.inst.id_at(slot), self.inst.type_at(slot)?)))
    }

    /// Adds the same operation on other operands.
    pub fn repeat(self, ty: Type<'_>, operands: &[Id], code: &mut Expansion<'_>) -> Id {
        let mut copy = Instruction::value(self.inst.op(), ty, Id::NONE);
        copy.operands = self.inst.operands.clone();
        self.slots().zip(operands).for_each(|(slot, &id)| copy.operands[slot] = Operand::Id(id));
        code.push(copy)
    }

    /// Numbers for one of [`Self::operands`] on which the operation is defined, if the other operands
    /// keep to theirs. None is given where any value will do.
    pub fn domain(self, operand: usize) -> Option<RangeInclusive<i32>> {
        use {Glsl::*, Op::*};
        Some(match (self.inst.op(), self.inst.glsl_op(), operand) {
            (ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic, _, 1) => 0..=7,
            (UDiv | SDiv | UMod | SRem | SMod | FDiv | FRem | FMod, ..) => 1..=9,
            (ConvertFToU | ConvertFToS, ..) => 0..=9,
            (_, Some(Asin | Acos), _) => -1..=1,
            (_, Some(Atanh), _) => 0..=0,
            (_, Some(Acosh | Atan2 | Pow | Log | Log2 | Sqrt | InverseSqrt | Ldexp), _) => 1..=4,
            (_, Some(UClamp | SClamp | FClamp | NClamp), 1) | (_, Some(SmoothStep), 0) => 0..=2,
            (_, Some(UClamp | SClamp | FClamp | NClamp), 2) | (_, Some(SmoothStep), 1) => 3..=9,
            _ => return None,
        })
    }
}

fn is_listed(opcode: Opcode) -> bool {
    use Op::*;
    const STRETCHES: [(Op, Op); 7] = [
        (ConvertFToU, QuantizeToF16),
        (Bitcast, Bitcast),
        (SNegate, FMod),
        (IsNan, IsInf),
        (LogicalEqual, FUnordGreaterThanEqual),
        (ShiftRightLogical, BitCount),
        (DPdx, FwidthCoarse),
    ];
    const GLSL_STRETCHES: [(Glsl, Glsl); 6] = [
        (Glsl::Round, Glsl::InverseSqrt),
        (Glsl::FMin, Glsl::FMix),
        (Glsl::Step, Glsl::Fma),
        (Glsl::Ldexp, Glsl::Ldexp),
        (Glsl::FindILsb, Glsl::FindUMsb),
        (Glsl::NMin, Glsl::NClamp),
    ];
    match opcode {
        Opcode::Glsl(op) => {
            GLSL_STRETCHES.iter().any(|&(first, last)| (first..=last).contains(&op))
        }
        Opcode::Core(op) => STRETCHES.iter().any(|&(first, last)| op.between(first, last)),
    }
}

impl Proposer<'_> {
    /// A live operation on scalars, or on vectors.
    pub(super) fn find_componentwise(&self, on_vectors: bool) -> Result<Id, Refusal> {
        let cx = self.cx();
        self.find_by_opcode(is_listed, |inst| {
            require(inst.ty().map(Type::is_vector) == Some(on_vectors), "it has another shape")?;
            require(cx.has_live_use(inst), "nothing depends on it")?;
            Componentwise::of(cx, inst).map(|_| inst.id())
        })
    }
}
