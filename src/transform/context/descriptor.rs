//! How messages name instructions and operands, which have no id of their own.

use super::Context;
use crate::{
    format::proto::{IdUseDescriptor, InstructionDescriptor},
    ir::{Id, Inst, OpClass, Use},
    transform::refusal::{OrRefuse, Refusal, require},
};
use spirv::Op;
use std::iter::successors;

impl<'m> Context<'m> {
    /// The instruction that a descriptor finds. It is in a block.
    pub fn inst(self, descriptor: Option<InstructionDescriptor>) -> Result<Inst<'m>, Refusal> {
        let descriptor = descriptor.or_refuse("the message names no instruction")?;
        let base = self.def(descriptor.base_instruction_result_id)?;
        successors(base.block().map(|_| base), |inst| inst.next())
            .filter(|inst| {
                inst.op() != Op::Label && inst.op() as u32 == descriptor.target_instruction_opcode
            })
            .nth(descriptor.num_opcodes_to_ignore as usize)
            .ok_or(Refusal::of(base, "is not followed by the described instruction"))
    }

    /// [`Context::inst`], if ordinary code may be inserted before it.
    pub fn point(self, descriptor: Option<InstructionDescriptor>) -> Result<Inst<'m>, Refusal> {
        self.point_before(self.inst(descriptor)?)
    }

    /// The instruction itself, if ordinary code may be inserted before it.
    pub fn point_before(self, inst: Inst<'m>) -> Result<Inst<'m>, Refusal> {
        require(!inst.op().leads_block(), "nothing may go before a phi or a variable")?;
        let follows_merge = inst.previous().is_some_and(|previous| previous.op().is_merge());
        require(!follows_merge, "nothing may go between a merge instruction and its branch")?;
        Ok(inst)
    }

    /// The operand that a descriptor finds.
    pub fn operand(self, descriptor: Option<IdUseDescriptor>) -> Result<Use<'m>, Refusal> {
        let descriptor = descriptor.or_refuse("the message names no operand")?;
        let user = self.inst(descriptor.enclosing_instruction)?;
        let id = Id::from(descriptor.id_of_interest);
        let slot = user.logical_slots().nth(descriptor.in_operand_index as usize);
        let slot = slot.filter(|&slot| user.id_at(slot).some() == Some(id));
        Ok(user.operand(slot.ok_or(Refusal::of(id, "is not used where the message says"))?))
    }
}

/// Makes the descriptor that finds something, in the form that messages hold it.
pub trait Describe {
    /// The kind of descriptor.
    type Descriptor;

    /// The descriptor; none for what is outside a block.
    fn describe(self) -> Option<Self::Descriptor>;
}

impl Describe for Inst<'_> {
    type Descriptor = InstructionDescriptor;

    fn describe(self) -> Option<InstructionDescriptor> {
        self.block()?;
        let earlier = successors(Some(self), |inst| inst.previous());
        let base = earlier.clone().find(|inst| inst.id() != Id::NONE)?;
        let between = earlier.take(self.position() - base.position() + 1).skip(1);
        Some(InstructionDescriptor {
            base_instruction_result_id: base.id().get(),
            target_instruction_opcode: self.op() as u32,
            num_opcodes_to_ignore: between.filter(|inst| inst.op() == self.op()).count() as u32,
        })
    }
}

impl Describe for Use<'_> {
    type Descriptor = IdUseDescriptor;

    fn describe(self) -> Option<IdUseDescriptor> {
        Some(IdUseDescriptor {
            id_of_interest: self.id().get(),
            enclosing_instruction: Some(self.user.describe()?),
            in_operand_index: self.user.logical_slots().position(|slot| slot == self.slot)? as u32,
        })
    }
}
