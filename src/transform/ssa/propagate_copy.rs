//! Makes the users of a copy, or of a phi with one value, take that value directly.

use crate::transform::prelude::*;

impl Transformation for PropagateCopy {
    const ROLE: Role = Role::new(Family::Ssa, 3);
    type Site = (InstRef, Id);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let (copy, block) = cx.local(self.copy_id)?;
        let point = cx.reachable_block(block)?.start();
        let original = cx.value(match copy.op() {
            Op::CopyObject => copy.id_at(0),
            Op::Phi => {
                let mut values = copy.incoming().map(|(id, _)| id).filter(|&id| id != copy.id());
                let only = values.next().filter(|&first| values.all(|id| id == first));
                let only = cx.value(only.or_refuse("the phi has several values")?)?;
                only.such_that(only.def.block() != Some(block), "is from the previous trip")?;
                only.plain()?.available_at(point)?.id()
            }
            _ => return Err(Refusal::of(copy, "is no copy")),
        })?;
        may_propagate(cx.facts, copy, original.def)?;
        Ok((copy.handle(), original.id()))
    }

    fn apply(&self, (copy, original): Self::Site, edit: &mut Edit<'_>) {
        propagate(edit, copy, original);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            p.find_by_opcode(
                |op| matches!(op.op(), Op::CopyObject | Op::Phi),
                |copy| {
                    require(copy.uses().any(|u| u.user.block().is_some()), "nothing uses it")?;
                    let message = Self { copy_id: copy.id().get() };
                    message.check(p.cx()).map(|_| message)
                },
            )
        };
        // What such a loop computes leaves it through a phi with one value.
        let message = p.find_or_make(find, AddLoopToCreateIntConstantSynonym::propose)?;
        p.apply(message)
    }
}

fn may_propagate(
    facts: &crate::facts::Facts,
    copy: Inst<'_>,
    original: Inst<'_>,
) -> Result<(), Refusal> {
    require(copy.module().decorations(copy).is_empty(), "a decoration would be lost")?;
    require(
        !facts.is_irrelevant(original),
        "the uses of an irrelevant value could come to differ",
    )?;
    require(original.op() != Op::SampledImage, "an OpSampledImage must stay with its users")?;
    let is_negative = original.constant().is_some_and(|n| n.ty().is_signed() && n.signed() < 0);
    let is_index = |u: Use<'_>| u.slot > 0 && u.user.op().is_access_chain();
    require(!(is_negative && copy.uses().any(is_index)), "it would be a negative index")
}

fn propagate(edit: &mut Edit<'_>, copy: InstRef, original: Id) {
    let id = edit.inst(copy).id();
    edit.replace_uses(id, original, |operand| operand.user.block().is_some());
    if edit.facts.data_of(id).len() == 0 {
        edit.erase(copy);
    }
}

/// Turns a load into a copy of the value that it reads.
pub fn turn_into_copy(edit: &mut Edit<'_>, load: InstRef, value: Id) {
    let (ty, id) = (edit.inst(load).type_id(), edit.inst(load).id());
    edit.replace(load, Instruction::value(Op::CopyObject, ty, id).ids([value]));
}

/// Propagates an `OpCopyObject` if that is allowed, and otherwise leaves it.
pub fn try_to_propagate(edit: &mut Edit<'_>, copy: InstRef) {
    let inst = edit.inst(copy);
    let original = inst.def_at(0).filter(|&def| may_propagate(edit.facts, inst, def).is_ok());
    if let Some(original) = original.map(|def| def.id()) {
        propagate(edit, copy, original);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const GLOBALS: &str = "%minus = OpConstant %int -1\nOpDecorate %relaxed RelaxedPrecision";
    const BODY: &str = "
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %int %int_0 %entry %next %loop
        %same = OpPhi %int %int_1 %entry %same %loop
        %next = OpIAdd %int %i %same
        OpLoopMerge %end %loop None
        OpBranchConditional %false %loop %end
        %end = OpLabel
        %last = OpPhi %int %next %loop
        %copy = OpCopyObject %int %last
        %sum = OpIAdd %int %copy %copy
        %relaxed = OpCopyObject %int %sum
        %index = OpCopyObject %int %minus
        %word = OpAccessChain %ptr_word %data %int_0 %index
        OpReturn";

    #[test]
    fn a_copy_goes_unless_a_fact_is_about_it() {
        let mut t = Fixture::new(GLOBALS, BODY).knowing("synonym last int_1");
        for copy in ["copy", "last", "same"] {
            t.apply(PropagateCopy { copy_id: t.id(copy) });
        }
        t.assert_has("%i = OpPhi %int %int_0 %entry %next %loop\n%next = OpIAdd %int %i %int_1");
        t.assert_has("%last = OpPhi %int %next %loop\n%sum = OpIAdd %int %next %next");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new(GLOBALS, BODY).knowing("irrelevant last");
        for (copy, reason) in [
            ("i", "several values"),
            ("sum", "is no copy"),
            ("copy", "irrelevant"),
            ("relaxed", "decoration"),
            ("index", "negative index"),
        ] {
            t.refuses(PropagateCopy { copy_id: t.id(copy) }, reason);
        }
    }
}
