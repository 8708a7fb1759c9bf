//! Replaces a kill or the like with a call of its wrapper, and a return that never runs.

use super::{
    add_early_terminator_wrapper::{is_early_terminator, wrapper},
    calling, result_type, return_of,
};
use crate::transform::prelude::*;

impl Transformation for WrapEarlyTerminatorInFunction {
    const ROLE: Role = Role::new(Family::Function, 3);
    /// The terminator, the call and the return.
    type Site = (InstRef, Instruction, Instruction);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let exit = cx.inst(self.early_terminator_instruction)?;
        let block = exit.block().filter(|_| is_early_terminator(exit.op()));
        let block = block.or_refuse("the instruction is no early terminator")?;
        let wrapper = wrapper(cx, exit.op()).or_refuse("the terminator has no wrapper")?;
        calling::may_call(cx, block.function(), wrapper)?;
        let is_dead = wrapper.entry().is_some_and(|entry| cx.facts.is_dead(entry));
        cx.strictly(
            || cx.facts.is_dead(block) || !(is_dead || wrapper.claims_purity()),
            "the wrapper is known never to run, or claims to have no effect",
        )?;
        let value = result_type(block.function())
            .map(|ty| cx.value(self.returned_value_id)?.of_type(ty)?.available_at(exit));
        let call = Instruction::value(Op::FunctionCall, wrapper.def().type_id(), self.fresh_id);
        Ok((exit.handle(), call.ids([wrapper]), return_of(value.transpose()?.map(Value::id))))
    }

    fn apply(&self, (exit, call, returns): Self::Site, edit: &mut Edit<'_>) {
        edit.insert_before(exit, call);
        edit.replace(exit, returns);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        p.wrap_one_of(&p.early_terminators())
    }
}

impl Proposer<'_> {
    /// Wraps a terminator with one of these opcodes, after ending a dead block in one if need be.
    pub(super) fn wrap_one_of(&mut self, ops: &[Op]) -> Result<(), Refusal> {
        let find = |p: &Self| {
            p.find_by_opcode(
                |op| ops.contains(&op.op()),
                |exit| {
                    let function = exit.function().or_refuse("it is in no function")?;
                    require(function.insts().next() != Some(exit), "its function is a wrapper")?;
                    Ok((exit.op(), exit.describe(), function.id()))
                },
            )
        };
        let make = |p: &mut Self| p.new_dead_exit(*p.pick(ops)?).map(drop);
        let (op, early_terminator_instruction, function) = self.find_or_make(find, make)?;
        self.provide_wrapper(op)?;
        let returned_value_id = self.returnable(function)?.unwrap_or_default().get();
        self.apply(WrapEarlyTerminatorInFunction {
            fresh_id: self.fresh(),
            early_terminator_instruction,
            returned_value_id,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        Fixture::new(
            "%int_fn = OpTypeFunction %int",
            "OpUnreachable\nOpFunctionEnd
             %f = OpFunction %int None %int_fn\n%top = OpLabel\nOpKill
             %orphan = OpLabel\nOpUnreachable\nOpFunctionEnd
             %wrapper = OpFunction %void None %fn\n%only = OpLabel\nOpKill",
        )
    }

    fn wrap(t: &Fixture, block: &str, op: Op, value: &str) -> WrapEarlyTerminatorInFunction {
        WrapEarlyTerminatorInFunction {
            fresh_id: t.id("call"),
            early_terminator_instruction: t.after(block, op),
            returned_value_id: t.id(value),
        }
    }

    #[test]
    fn a_call_and_a_return_take_its_place() {
        let mut t = fixture();
        t.refuses(wrap(&t, "top", Op::Kill, "true"), "wrong type");
        t.refuses(wrap(&t, "only", Op::Kill, "int_1"), "recursive");
        t.refuses(wrap(&t, "orphan", Op::Unreachable, "int_1"), "entry point cannot be called");
        t.apply(wrap(&t, "top", Op::Kill, "int_1"));
        t.assert_has("%top = OpLabel\n%call = OpFunctionCall %void %wrapper\nOpReturnValue %int_1");
        t.refuses(
            WrapEarlyTerminatorInFunction {
                fresh_id: t.id("again"),
                ..wrap(&t, "top", Op::ReturnValue, "int_1")
            },
            "no early terminator",
        );
    }

    #[test]
    fn live_code_may_not_call_a_dead_wrapper() {
        let mut t = fixture().knowing("dead only");
        t.apply_leniently(wrap(&t, "top", Op::Kill, "int_1"), "known never to run");
    }
}
