//! Replaces values, and passes them through variables.

use super::Surgery;
use crate::{
    analysis::Analyses,
    ir::{
        BlockRef, FuncRef, Id, IdSet, Inst, InstRef, Instruction, OpClass, OperandRef, Scalar, Type,
    },
    reduce::{is_used, users},
};
use spirv::{Op, StorageClass};

/// Whether a value is a scalar or a vector that arithmetic may use.
fn is_comparable(value: Inst<'_>) -> bool {
    value.op() != Op::Function
        && value.ty().is_some_and(|ty| ty.scalar().is_scalar() && ty.is_plain())
}

impl Surgery<'_> {
    /// The instruction, unless it has been removed.
    pub(super) fn present(&self, handle: InstRef) -> Option<Inst<'_>> {
        Some(self.inst(handle)).filter(|inst| inst.section().is_some() || inst.function().is_some())
    }

    /// Inserts an instruction with a fresh result, and returns that.
    pub(super) fn compute(&mut self, before: InstRef, mut inst: Instruction) -> Id {
        let id = self.fresh_id();
        inst.set_id(id);
        self.insert_before(before, inst);
        id
    }

    /// A new variable in a function.
    pub(super) fn local(&mut self, function: FuncRef, ty: Id) -> Option<Id> {
        let pointer = Instruction::new(Op::TypePointer).literals([StorageClass::Function as u32]);
        let (pointer, id) = (self.global(pointer.ids([ty]))?, self.fresh_id());
        self.add_variable((pointer, id), StorageClass::Function, Id::NONE, Some(function));
        Some(id)
    }

    /// The constant that an id first was, or else 1.
    fn seen_value(&mut self, id: Id, ty: Id) -> Option<Id> {
        let seen = self.before.values().get(&id);
        let seen = seen.and_then(|bits| self.constant_from(ty, &mut bits.iter().copied()));
        seen.or_else(|| self.constant(ty, 1))
    }

    /// A constant of a type, from the bits of its scalars in order.
    pub(super) fn constant_from(
        &mut self,
        ty: Id,
        bits: &mut dyn Iterator<Item = u64>,
    ) -> Option<Id> {
        let found = self.find_type(ty).filter(|ty| ty.is_plain())?;
        if found.is_scalar() {
            return self.draft.global(Scalar::from_bits(found, bits.next()?).declaration(Id::NONE));
        }
        let parts: Vec<_> = found.parts().map(Type::id).collect();
        let parts = parts.into_iter().map(|part| self.constant_from(part, bits));
        let parts = parts.collect::<Option<Vec<_>>>()?;
        self.global(Instruction::value(Op::ConstantComposite, ty, Id::NONE).ids(parts))
    }

    pub(super) fn make_constant(&mut self, operand: OperandRef) -> Option<()> {
        let def = self.operand(operand).def()?;
        let constant = self.seen_value(def.id(), def.type_id())?;
        self.set_operand(operand, constant);
        Some(())
    }

    /// Removes an instruction. A number gives way to the value that was seen. What is made from a
    /// pointer or a handle is taken out in its turn.
    pub(super) fn take_out(&mut self, handle: InstRef) -> Option<()> {
        if self.inst(handle).op().is_type() {
            return self.take_out_type(handle, |_| true);
        }
        self.take_out_once(handle, &mut IdSet::default())
    }

    fn take_out_once(&mut self, handle: InstRef, met: &mut IdSet) -> Option<()> {
        let Some(inst) = self.present(handle) else { return Some(()) };
        let (id, ty, op) = (inst.id(), inst.type_id(), inst.op());
        let is_fixed = op.is_terminator() || op.is_merge() || op == Op::FunctionParameter;
        // Pointers can go round a loop.
        if is_fixed || id != Id::NONE && !met.insert(id) {
            return None;
        }
        let is_number = inst.ty().is_some_and(Type::is_plain) && op != Op::ConstantNull;
        if is_number && is_used(inst) {
            let stand_in = self.stand_in(handle, id, ty)?;
            self.substitute(id, stand_in)?;
        }
        for user in users(self.inst(handle)).map(Inst::handle).collect::<Vec<_>>() {
            self.take_out_once(user, met)?;
        }
        self.discard(handle)
    }

    fn stand_in(&mut self, handle: InstRef, id: Id, ty: Id) -> Option<Id> {
        let inst = self.inst(handle);
        let Some(block) = inst.block() else {
            return self.global(Instruction::value(Op::ConstantNull, ty, Id::NONE));
        };
        let point = if inst.op() == Op::Phi { block.start().handle() } else { handle };
        let (function, is_number) = (block.function().handle(), is_comparable(inst));
        let is_small = !inst.ty()?.is_struct() && inst.ty()?.leaves() <= 16;
        let constant = self.seen_value(id, ty)?;
        if !is_small {
            return Some(constant);
        }
        // A bare constant would let the compiler fold the code after it, which may hold the bug.
        let variable = self.local(function, ty)?;
        self.insert_before(point, Instruction::store(variable, constant));
        let seen = self.compute(point, Instruction::load(ty, Id::NONE, variable));
        if !is_number || point != handle {
            return Some(seen);
        }
        // The code before it may hold the bug too, so a wrong operand still gives a wrong result.
        let other = self.constant(ty, 1).filter(|&one| one != constant);
        let (other, lanes) = (other.or_else(|| self.constant(ty, 0))?, self.find_type(ty)?.lanes());
        let operands = self.inst(handle).id_operands().filter_map(|operand| operand.def());
        let operands = operands.filter(|&def| is_comparable(def) && def.section().is_none());
        let operands: Vec<_> = operands.map(Id::from).collect();
        Some(operands.into_iter().fold(seen, |so_far, operand| {
            let Some(is_right) = self.is_as_seen(point, operand, lanes) else { return so_far };
            let select = Instruction::value(Op::Select, ty, Id::NONE);
            self.compute(point, select.ids([is_right, so_far, other]))
        }))
    }

    /// Whether a value is what it first was, in each of so many lanes. None if it was not seen.
    fn is_as_seen(&mut self, point: InstRef, value: Id, lanes: u32) -> Option<Id> {
        let (bits, ty) = (self.before.values().get(&value)?, self.def(value)?.ty()?);
        let equal = match ty.scalar() {
            scalar if scalar.is_bool() => Op::LogicalEqual,
            scalar if scalar.is_int() => Op::IEqual,
            _ => Op::FOrdEqual,
        };
        let (own_lanes, ty) = (ty.lanes(), ty.id());
        let seen = self.constant_from(ty, &mut bits.iter().copied())?;
        let boolean = self.global(Instruction::new(Op::TypeBool))?;
        let each = Instruction::value(equal, self.with_lanes(boolean, own_lanes)?, Id::NONE);
        let mut answer = self.compute(point, each.ids([value, seen]));
        if own_lanes > 1 {
            answer =
                self.compute(point, Instruction::value(Op::All, boolean, Id::NONE).ids([answer]));
        }
        if lanes > 1 {
            let splat = Instruction::value(
                Op::CompositeConstruct,
                self.with_lanes(boolean, lanes)?,
                Id::NONE,
            );
            answer = self.compute(point, splat.ids(vec![answer; lanes as usize]));
        }
        Some(answer)
    }

    /// A scalar type, or a vector of it.
    pub(super) fn with_lanes(&mut self, scalar: Id, lanes: u32) -> Option<Id> {
        match lanes {
            1 => Some(scalar),
            _ => self.global(Instruction::new(Op::TypeVector).ids([scalar]).literals([lanes])),
        }
    }

    /// Makes an operand a load of its value, or a pointer or handle that is made just before it.
    pub(super) fn spill(&mut self, operand: OperandRef) -> Option<()> {
        let (def, point) = self.operand(operand).def().zip(self.operand(operand).point())?;
        let (function, point) = (point.function()?.handle(), point.handle());
        // Nothing may come between a merge instruction and its branch.
        let point = match self.inst(point).op().is_terminator() {
            true => self.inst(point).block()?.end().handle(),
            false => point,
        };
        let (id, ty) = (def.id(), def.type_id());
        let new = if def.ty()?.is_plain() {
            let after_def = match def.block() {
                Some(block) if def.op() == Op::Phi => block.start().handle(),
                Some(_) => def.next()?.handle(),
                None => point,
            };
            let variable = self.local(function, ty)?;
            self.insert_before(after_def, Instruction::store(variable, id));
            self.compute(point, Instruction::load(ty, Id::NONE, variable))
        } else {
            self.remake(id, point, 0).filter(|&new| new != id)?
        };
        self.set_operand(operand, new);
        Some(())
    }

    /// Repeats the instructions that make a pointer or a handle.
    fn remake(&mut self, id: Id, point: InstRef, depth: usize) -> Option<Id> {
        use Op::*;
        let def = self.def(id).filter(|_| depth < 64)?;
        if def.block().is_none() || def.op() == Variable || def.ty()?.is_plain() {
            return Some(id);
        }
        let is_repeatable = def.op().is_access_chain()
            || matches!(def.op(), CopyObject | Load | SampledImage | Image | ImageTexelPointer);
        let mut copy = is_repeatable.then(|| def.get().clone())?;
        for slot in 0..copy.operands.len() {
            if let Some(operand) = copy.operands[slot].id() {
                copy.operands[slot] =
                    crate::ir::Operand::Id(self.remake(operand, point, depth + 1)?);
            }
        }
        Some(self.compute(point, copy))
    }

    /// Turns a block's phis into variables, so that its edges can change freely.
    pub(super) fn demote_phis(&mut self, block: BlockRef) -> Option<()> {
        let function = self.block(block).function().handle();
        for phi in self.block(block).phis().map(Inst::handle).collect::<Vec<_>>() {
            let inst = self.inst(phi);
            let (id, ty) = (inst.id(), inst.ty().filter(|ty| ty.is_plain())?.id());
            let incoming: Vec<_> = inst.incoming().collect();
            let variable = self.local(function, ty)?;
            for (value, from) in incoming {
                let end = self.find_block(from)?.end().handle();
                self.insert_before(end, Instruction::store(variable, value));
            }
            self.replace(phi, Instruction::load(ty, id, variable));
        }
        Some(())
    }

    /// Spills the operands whose definitions no longer dominate them.
    pub(super) fn repair_dominance(&mut self, function: FuncRef) -> Option<()> {
        // A pointer that is made again brings its indices along, which a second pass spills.
        for _ in 0..2 {
            let flow = Analyses::default().flow(self.function(function));
            let operands = self.function(function).insts().flat_map(Inst::id_operands);
            let lost = operands.filter_map(|operand| {
                let def =
                    operand.def().filter(|it| it.block().is_some() && it.op() != Op::Label)?;
                let is_live = flow.is_reachable(operand.point()?.block()?);
                (is_live && !flow.is_available_for(def, operand)).then(|| operand.handle())
            });
            lost.collect::<Vec<_>>().into_iter().try_for_each(|operand| self.spill(operand))?;
        }
        Some(())
    }
}
