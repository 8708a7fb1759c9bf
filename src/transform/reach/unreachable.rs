//! What code that no branch leads to may use, and how it may end.

use crate::{
    analysis::Flow,
    transform::{
        control::edges::{exit_from, may_kill, unused_value},
        prelude::*,
    },
};

/// A value for unreachable code just before or after `point`. Nothing dominates such code, so it may
/// use whatever is listed earlier.
pub fn listed_before<'m>(value: Value<'m>, point: Inst<'m>) -> Result<Value<'m>, Refusal> {
    let place = |inst: Inst<'_>| (inst.block().map(Block::position), inst.position());
    let is_earlier = value.def.function().is_none()
        || (value.def.function() == point.function() && place(value.def) < place(point));
    value.such_that(is_earlier, "is not listed earlier")
}

/// The terminator for an exit from a dead block that is listed after `point`.
pub fn exit_after<'m>(
    cx: Context<'m>,
    exit: Option<FunctionExit>,
    point: Inst<'m>,
) -> Result<Instruction, Refusal> {
    let exit = exit.or_refuse("the message names no exit")?;
    let function = point.function().or_refuse("the place is outside any function")?;
    exit_from(cx, function, exit.opcode, |ty| {
        listed_before(cx.value(exit.value_id)?.of_type(ty)?.plain()?, point)
    })
}

/// Whether the function has a loop that is not structurally reachable. Validators find its back edge by
/// a search from wherever they first meet it, so the edges and the order of such blocks have to stay.
pub fn has_stranded_loop(flow: &Flow<'_>) -> bool {
    flow.function().blocks().any(|b| b.is_loop_header() && !flow.is_structurally_reachable(b))
}

impl Proposer<'_> {
    /// Any exit for a dead block that is listed after this one.
    pub(super) fn any_exit(&mut self, block: Id) -> Result<Option<FunctionExit>, Refusal> {
        let cx = self.cx();
        let returns = cx.ty(cx.block(block)?.function().def().type_id())?;
        let (op, value_id) = match self.below(5) {
            2 if may_kill(cx) => (Op::Kill, 0),
            2.. if returns.is_void() => (Op::Return, 0),
            2.. if returns.is_plain() => {
                (Op::ReturnValue, unused_value(self, returns.id(), block)?)
            }
            _ => (Op::Unreachable, 0),
        };
        Ok(Some(FunctionExit { opcode: op as u32, value_id }))
    }
}

#[cfg(test)]
pub fn exit(op: Op, value_id: u32) -> Option<FunctionExit> {
    Some(FunctionExit { opcode: op as u32, value_id })
}
