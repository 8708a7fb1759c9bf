//! Which operands may name another value.

use super::{Context, Value};
use crate::{
    ir::{Holds, OpClass, Use},
    transform::refusal::{Refusal, require},
};
use spirv::{Op, StorageClass};

impl<'m> Context<'m> {
    /// The value of an operand in a block, if an equal value computed at run time may take its place.
    pub fn replaceable(self, operand: Use<'m>) -> Result<Value<'m>, Refusal> {
        let (user, value) = (operand.user, self.value(operand.id())?);
        let is_open = user.block().is_some_and(|block| !block.function().is_opaque());
        require(is_open, "the operand is outside the code that may change")?;
        require(!operand.needs_constant(), "the operand must stay as it is")?;
        let is_pointer_argument = user.op() == Op::FunctionCall && value.ty.is_pointer();
        require(!is_pointer_argument, "a pointer argument must stay a variable or a parameter")?;
        if user.op().is_access_chain() && operand.slot > 0 {
            value.such_that(
                !self.facts.is_irrelevant(value.def),
                "is irrelevant, but must stay in bounds",
            )?;
            self.strictly(
                || indexes_plain_memory(operand),
                "the index selects a resource or a stage variable",
            )?;
        }
        Ok(value)
    }

    /// Whether a result can depend on an operand: its user may run, and has an effect or is used.
    pub fn is_live(self, operand: Use<'m>) -> bool {
        let user = operand.user;
        !self.facts.is_in_dead_block(user)
            && (user.may_write()
                || user.op().is_terminator()
                || user.uses().any(|u| u.user.block().is_some()))
    }
}

/// Whether an index may be computed at run time. One that selects a resource or goes into a stage
/// variable may need a device feature, or have to be a constant or a particular built-in.
fn indexes_plain_memory(index: Use<'_>) -> bool {
    use StorageClass::*;
    let pointer = index.user.type_at(0);
    let class = pointer.and_then(|pointer| pointer.storage_class());
    let selects_resource = pointer
        .and_then(|pointer| pointer.pointee()?.element())
        .is_some_and(|e| e.holds(Holds::BLOCK));
    matches!(
        class,
        Some(
            Function
                | Private
                | Workgroup
                | Uniform
                | StorageBuffer
                | PushConstant
                | PhysicalStorageBuffer
        )
    ) && !(selects_resource && index.slot == 1)
}
