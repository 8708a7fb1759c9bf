//! Says the same with other instructions.

use super::Surgery;
use crate::{
    ir::{Id, Inst, InstRef, Instruction, Operand, Section, Type},
    known::layer_index,
};
use spirv::{GlslStd450Op, Op, StorageClass};

const GLSL: &[u8] = b"GLSL.std.450";

/// The signedness that a shading language would give an instruction's integers, and the slots of
/// the operands that it is for.
fn usual_signs(inst: Inst<'_>) -> Option<(bool, std::ops::Range<usize>)> {
    use {GlslStd450Op::*, Op::*};
    let all = 0..inst.operands.len();
    Some(match (inst.op(), inst.glsl_op()) {
        (SDiv | SRem | SMod | SNegate | ConvertSToF | ConvertFToS | SConvert, _) => (true, all),
        (ConvertUToF | UConvert | BitCount, _) => (false, all),
        (ShiftRightArithmetic | BitFieldSExtract, _) => (true, 0..1),
        (ShiftRightLogical | ShiftLeftLogical | BitFieldUExtract, _) => (false, 0..1),
        (_, Some(SAbs | SSign | SMin | SMax | SClamp | FindSMsb | Ldexp)) => (true, all),
        (_, Some(UMin | UMax | UClamp | FindUMsb | FindILsb)) => (false, all),
        (_, Some(op)) if (PackSnorm4x8 as u32..=UnpackDouble2x32 as u32).contains(&(op as u32)) => {
            (false, all)
        }
        _ => return None,
    })
}

impl Surgery<'_> {
    /// None if the instruction has no other form, or is in it already.
    pub(super) fn rewrite(&mut self, handle: InstRef) -> Option<()> {
        use Op::*;
        let inst = self.inst(handle);
        match inst.op() {
            // Vulkan defines both for operands that are not negative, and there they agree.
            SMod => {
                self.update(handle, |inst| inst.set_op(SRem));
                self.give_usual_signs(handle);
            }
            CopyObject => {
                self.draft.substitute(inst.id(), inst.id_at(0));
                self.discard(handle)?;
            }
            CopyMemory => {
                let (to, from, ty) =
                    (inst.id_at(0), inst.id_at(1), inst.type_at(1)?.pointee()?.id());
                let value = self.compute(handle, Instruction::load(ty, Id::NONE, from));
                self.replace(handle, Instruction::store(to, value));
            }
            // The memory cannot be cast, so the opcode is changed to match its signedness.
            op @ (AtomicSMin | AtomicUMin | AtomicSMax | AtomicUMax) => {
                let usual = match (matches!(op, AtomicSMin | AtomicUMin), inst.ty()?.is_signed()) {
                    (true, true) => AtomicSMin,
                    (true, false) => AtomicUMin,
                    (false, true) => AtomicSMax,
                    (false, false) => AtomicUMax,
                };
                (usual != op).then(|| self.update(handle, |inst| inst.set_op(usual)))?;
            }
            TypeArray if inst.def_at(1)?.op() == SpecConstant => self.freeze_constants(),
            Variable
                if inst.operands.len() > 1
                    && matches!(
                        inst.ty()?.storage_class()?,
                        StorageClass::Output | StorageClass::Workgroup
                    ) =>
            {
                self.update(handle, |variable| variable.operands.truncate(1));
            }
            SpecConstant | SpecConstantTrue | SpecConstantFalse | SpecConstantComposite => {
                self.freeze_constants();
            }
            _ => self.give_usual_signs(handle)?,
        }
        Some(())
    }

    /// Casts the operands and the result that have the unusual sign. None if there are none.
    fn give_usual_signs(&mut self, handle: InstRef) -> Option<()> {
        let (is_signed, slots) = usual_signs(self.inst(handle))?;
        let mut has_changed = false;
        for slot in slots {
            let inst = self.inst(handle);
            let (value, ty) = (inst.id_at(slot), inst.type_at(slot).map(Type::id));
            if let Some(usual) = ty.and_then(|ty| self.with_sign(ty, is_signed)) {
                let cast = Instruction::value(Op::Bitcast, usual, Id::NONE).ids([value]);
                let cast = self.compute(handle, cast);
                self.update(handle, |inst| inst.operands[slot] = Operand::Id(cast));
                has_changed = true;
            }
        }
        let (mut inner, id) = (self.inst(handle).get().clone(), self.inst(handle).id());
        let ty = inner.type_id();
        if let Some(usual) = self.with_sign(ty, is_signed) {
            inner.set_type(usual);
            let inner = self.compute(handle, inner);
            self.replace(handle, Instruction::value(Op::Bitcast, ty, id).ids([inner]));
            self.erase_annotations(id);
            has_changed = true;
        }
        has_changed.then_some(())
    }

    /// An integer type with its signedness changed. None if it has that already, or is no integer.
    fn with_sign(&mut self, ty: Id, is_signed: bool) -> Option<Id> {
        let ty = self.find_type(ty)?;
        if !ty.scalar().is_int() || ty.scalar().is_signed() == is_signed {
            return None;
        }
        let (width, lanes) = (ty.width()?, ty.lanes());
        let scalar =
            self.global(Instruction::new(Op::TypeInt).literals([width, is_signed.into()]))?;
        self.with_lanes(scalar, lanes)
    }

    pub(super) fn round_layer(&mut self, sample: InstRef) -> Option<()> {
        let inst = self.inst(sample);
        let (index, coordinate, vector) = (layer_index(inst)?, inst.id_at(1), inst.type_at(1)?);
        let (vector, float) = (vector.id(), vector.scalar().id());
        let set = self.import(GLSL).map(Id::from).unwrap_or_else(|| {
            let id = self.fresh_id();
            self.append_to(
                Section::Imports,
                Instruction::untyped(Op::ExtInstImport, id).string(GLSL),
            );
            id
        });
        let value = |op, ty| Instruction::value(op, ty, Id::NONE);
        let layer = value(Op::CompositeExtract, float).ids([coordinate]).literals([index]);
        let layer = self.compute(sample, layer);
        let whole = value(Op::ExtInst, float).ids([set]).literals([GlslStd450Op::RoundEven as u32]);
        let whole = self.compute(sample, whole.ids([layer]));
        let rounded = value(Op::CompositeInsert, vector).ids([whole, coordinate]).literals([index]);
        let rounded = self.compute(sample, rounded);
        self.update(sample, |inst| inst.operands[1] = Operand::Id(rounded));
        Some(())
    }
}
