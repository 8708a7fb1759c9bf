//! Whether a value can be undefined.
//!
//! A valid shader may hold undefined values that never matter: an uninitialised variable, a shift
//! that a select throws away. New code must not branch on one, index with it or expect it to
//! cancel. This proves a value defined by walking back through all that it can come from; a cycle
//! adds nothing new. It gives up on what it does not know, and after a fixed amount of work.
//!
//! Strict rules keep irrelevant data in live code defined, so a proof outlasts later steps.

use super::Context;
use crate::ir::{IdSet, Inst, OpClass};
use spirv::{GlslStd450Op as Glsl, Op, StorageClass};

const BUDGET: usize = 400;

struct Proof<'m> {
    cx: Context<'m>,
    pending: Vec<Inst<'m>>,
    seen: IdSet,
    work: usize,
}

impl<'m> Context<'m> {
    /// Whether every bit of a value is sure to be defined.
    pub fn is_defined(self, value: Inst<'m>) -> bool {
        Proof { cx: self, pending: vec![value], seen: IdSet::default(), work: 0 }.finish().is_some()
    }

    /// Whether a load through `pointer` just before `point` would give a defined value.
    pub fn holds_defined(self, pointer: Inst<'m>, point: Inst<'m>) -> bool {
        let mut proof = Proof { cx: self, pending: Vec::new(), seen: IdSet::default(), work: 0 };
        proof.memory(pointer, point).and_then(|()| proof.finish()).is_some()
    }
}

impl<'m> Proof<'m> {
    fn finish(mut self) -> Option<()> {
        while let Some(value) = self.pending.pop() {
            if self.seen.insert(value.id()) {
                self.spend()?;
                self.value(value)?;
            }
        }
        Some(())
    }

    fn spend(&mut self) -> Option<()> {
        self.work += 1;
        (self.work <= BUDGET).then_some(())
    }

    /// Queues what a value is made from, if it is defined whenever those are.
    fn value(&mut self, value: Inst<'m>) -> Option<()> {
        let (module, facts) = (self.cx.module, self.cx.facts);
        let live = |inst: &Inst<'m>| !facts.is_in_dead_block(*inst);
        match value.op() {
            Op::Load => return self.memory(value.def_at(0)?, value),
            Op::Phi => {
                let taken = value.get().incoming().filter(|&(_, from)| !facts.is_dead(from));
                self.pending.extend(taken.filter_map(|(id, _)| module.def(id)));
            }
            Op::FunctionParameter => {
                let calls = value.function()?.callers().into_iter().filter(live);
                self.pending.extend(calls.filter_map(|call| call.def_at(value.position())));
            }
            Op::FunctionCall => {
                let ends = value.callee()?.blocks().map(|block| block.terminator()).filter(live);
                self.pending.extend(
                    ends.filter(|end| end.op() == Op::ReturnValue).filter_map(|end| end.def_at(0)),
                );
            }
            Op::ArrayLength => {}
            _ if is_total(value) => {
                let operands = value.id_operands().filter_map(|operand| operand.def());
                self.pending.extend(operands.filter(|def| def.op() != Op::ExtInstImport));
            }
            _ => return None,
        }
        Some(())
    }

    /// Queues all that a load through `pointer` at `point` can see.
    fn memory(&mut self, pointer: Inst<'m>, point: Inst<'m>) -> Option<()> {
        use StorageClass::*;
        let variable = pointer.root_pointer();
        match variable.ty()?.storage_class()? {
            // The host fills these, and a shader that races on them is not defined to begin with.
            Uniform | StorageBuffer | PushConstant | Input => return Some(()),
            Function | Private if variable.op() == Op::Variable => {}
            _ => return None,
        }
        let mut is_initialised =
            variable.def_at(1).inspect(|&first| self.pending.push(first)).is_some();
        let mut pointers = vec![variable];
        while let Some(pointer) = pointers.pop() {
            for operand in pointer.uses() {
                self.spend()?;
                let user = operand.user;
                match (user.op(), operand.slot) {
                    (Op::AccessChain | Op::InBoundsAccessChain | Op::CopyObject, 0) => {
                        pointers.push(user)
                    }
                    _ if user.block().is_none()
                        || user.is_non_semantic()
                        || self.cx.facts.is_in_dead_block(user) => {}
                    (Op::Load, 0) | (Op::CopyMemory, 1) => {}
                    (Op::Store, 0) => {
                        self.pending.push(user.def_at(1)?);
                        is_initialised |= pointer == variable && self.cx.is_available(user, point);
                    }
                    _ => return None,
                }
            }
        }
        is_initialised.then_some(())
    }
}

/// Whether an instruction gives a defined result for any defined operands.
pub fn is_total(inst: Inst<'_>) -> bool {
    use Op::*;
    let is_below = |slot, limit: Option<u32>| {
        inst.def_at(slot)
            .and_then(Inst::constant_u32)
            .zip(limit)
            .is_some_and(|(n, limit)| n < limit)
    };
    match inst.op() {
        ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
            is_below(1, inst.ty().and_then(|ty| ty.width()))
        }
        VectorShuffle => inst.words_from(2).all(|lane| lane != u32::MAX),
        Undef | SpecConstantOp | SRem | SMod | FDiv | FRem | FMod | BitFieldInsert
        | BitFieldSExtract | BitFieldUExtract | ConvertFToS | ConvertFToU => false,
        ExtInst => inst.glsl_op().is_some_and(|op| {
            use Glsl::*;
            matches!(
                op,
                SAbs | SSign
                    | SMin
                    | SMax
                    | UMin
                    | UMax
                    | FAbs
                    | FSign
                    | Floor
                    | Ceil
                    | Trunc
                    | Fract
                    | FindILsb
                    | FindSMsb
                    | FindUMsb
            )
        }),
        op => op.is_constant() || op.is_pure(),
    }
}
