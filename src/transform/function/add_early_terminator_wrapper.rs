//! Adds a function that only kills, terminates the invocation or is unreachable.

use super::function_header;
use crate::transform::prelude::*;
use spirv::ExecutionModel;

impl Transformation for AddEarlyTerminatorWrapper {
    const ROLE: Role = Role::new(Family::Function, 1);
    type Site = (Instruction, Op);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.function_fresh_id, self.label_fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let op = Op::from_u32(self.opcode).filter(|&op| is_early_terminator(op));
        let op = op.or_refuse("the opcode is no early terminator")?;
        require(has_terminator(cx, op), "the module cannot use OpTerminateInvocation")?;
        let signature = bare_signature(cx).or_refuse("the type of a bare function is missing")?;
        Ok((function_header(signature.id_at(0), self.function_fresh_id, signature.id()), op))
    }

    fn apply(&self, (header, op): Self::Site, edit: &mut Edit<'_>) {
        let function = edit.add_function(header);
        let block = edit.append_block(function, self.label_fresh_id);
        edit.append(block, Instruction::new(op));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let op =
            p.pick(p.early_terminators().into_iter().filter(|&op| wrapper(p.cx(), op).is_none()))?;
        p.provide_wrapper(op)?;
        p.wrap_one_of(&[op])
    }
}

pub fn is_early_terminator(op: Op) -> bool {
    matches!(op, Op::Kill | Op::Unreachable | Op::TerminateInvocation)
}

fn has_terminator(cx: Context<'_>, op: Op) -> bool {
    op != Op::TerminateInvocation
        || cx.version() >= Version::V1_6
        || cx.has_extension("SPV_KHR_terminate_invocation")
}

/// The type of a function that takes and returns nothing.
fn bare_signature(cx: Context<'_>) -> Option<Inst<'_>> {
    cx.module.function_type(cx.void_type()?, [Id::NONE; 0]).map(Type::def)
}

/// The first bare function that starts with this terminator.
pub fn wrapper(cx: Context<'_>, op: Op) -> Option<Function<'_>> {
    let signature = bare_signature(cx);
    cx.module.functions().find(|function| {
        function.signature() == signature && function.insts().next().is_some_and(|i| i.op() == op)
    })
}

impl Proposer<'_> {
    /// The early terminators that some stage of the module has, and that the compiler reads.
    pub(super) fn early_terminators(&self) -> Vec<Op> {
        let cx = self.cx();
        let has_fragments = cx.entry_points().any(|e| e.model() == Some(ExecutionModel::Fragment));
        let terminates = self.may_use(Features::TERMINATE_INVOCATION)
            && has_terminator(cx, Op::TerminateInvocation);
        let all = [
            (Op::Unreachable, true),
            (Op::Kill, has_fragments),
            (Op::TerminateInvocation, has_fragments && terminates),
        ];
        all.into_iter().filter_map(|(op, usable)| usable.then_some(op)).collect()
    }

    /// Adds the wrapper of a terminator, unless it is there.
    pub(super) fn provide_wrapper(&mut self, op: Op) -> Result<(), Refusal> {
        if wrapper(self.cx(), op).is_some() {
            return Ok(());
        }
        self.apply(AddEarlyTerminatorWrapper {
            function_fresh_id: self.fresh(),
            label_fresh_id: self.fresh(),
            opcode: op as u32,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn it_holds_one_terminator_that_the_module_has() {
        let mut t = Fixture::new("", "OpReturn");
        let (function_fresh_id, label_fresh_id) = (t.id("f"), t.id("top"));
        let add =
            |op| AddEarlyTerminatorWrapper { function_fresh_id, label_fresh_id, opcode: op as u32 };
        t.refuses(add(Op::Return), "no early terminator");
        t.refuses(add(Op::TerminateInvocation), "cannot use");
        t.apply(add(Op::Kill));
        t.assert_has("%f = OpFunction %void None %fn\n%top = OpLabel\nOpKill\nOpFunctionEnd");
        Fixture::new("; spv1.6", "OpReturn").apply(add(Op::TerminateInvocation));
    }
}
