//! Replaces a load by what an earlier store wrote there, or an earlier load read.

use super::{
    paths::{may_carry, unchanged},
    propagate_copy::{try_to_propagate, turn_into_copy},
};
use crate::transform::{
    memory::pointer::{accesses, lineage, may_drop_memory_operands},
    prelude::*,
};

impl Transformation for ForwardToLoad {
    const ROLE: Role = Role::new(Family::Ssa, 5);
    type Site = (InstRef, Id);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let load = cx.local(self.load_id)?.0;
        Ok((load.handle(), forwarded(cx, cx.inst(self.source)?, load)?))
    }

    fn apply(&self, (load, value): Self::Site, edit: &mut Edit<'_>) {
        turn_into_copy(edit, load, value);
        if !self.keep_copy {
            try_to_propagate(edit, load);
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        const MAX_SOURCES: usize = 32;
        // Best is a source in another construct, such as a loop's last read of its counter.
        let search = |p: &Proposer<'_>, crosses: bool| {
            let cx = p.cx();
            p.find_op(Op::Load, |load| {
                let (pointer, block) = (cx.def(load.id_at(0))?, cx.local(load)?.1);
                let flow = cx.flow(block.function());
                let scope = |b: Block<'_>| (flow.enclosing_header(b), flow.is_continuing(b));
                let sources = accesses(pointer.root_pointer()).map(|u| u.user).take(MAX_SOURCES);
                let mut sources: Vec<_> = sources.collect();
                sources.retain(|inst| !crosses || inst.block().map(scope) != Some(scope(block)));
                let source = p.find(sources.iter(), |&s| forwarded(cx, s, load).map(|_| s))?;
                Ok(Self {
                    source: source.describe(),
                    load_id: load.id().get(),
                    keep_copy: p.chance(15),
                })
            })
        };
        for _ in 0..p.between(1, 3) {
            let find = |p: &Proposer<'_>| search(p, p.chance(70)).or_else(|_| search(p, false));
            let message = p.find_or_make(find, PushIdThroughVariable::propose)?;
            p.apply(message)?;
        }
        Ok(())
    }
}

/// The value that `source` leaves for `load` to read.
fn forwarded<'m>(cx: Context<'m>, source: Inst<'m>, load: Inst<'m>) -> Result<Id, Refusal> {
    require(load.op() == Op::Load, "the instruction is no load")?;
    let value = match source.op() {
        Op::Store => source.id_at(1),
        Op::Load => source.id(),
        _ => return Err(Refusal::new("the source is no store or load")),
    };
    require(cx.is_available(source, load), "the source does not dominate the load")?;
    let (pointer, other) = (cx.def(source.id_at(0))?, cx.def(load.id_at(0))?);
    require(address(pointer).eq(address(other)), "the addresses may differ")?;
    cx.value(value)?.of_type(load.type_id())?.plain()?;
    may_drop_memory_operands(cx, load)?;
    let after = source.next().or_refuse("nothing follows the source")?;
    unchanged(cx, pointer, (after, load))?;
    may_carry(cx, value, load)
}

/// The indices on the way to a pointer, last first, and then its root.
fn address(pointer: Inst<'_>) -> impl Iterator<Item = Id> + '_ {
    let chains = lineage(pointer).filter(|link| link.op().is_access_chain());
    let indices =
        chains.flat_map(|link| (1..link.operands.len()).rev().map(move |n| link.id_at(n)));
    indices.chain([pointer.root_pointer().id()])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const GLOBALS: &str = "
        %ptr_pair = OpTypePointer Function %ivec2
        %ptr_private = OpTypePointer Private %int
        %global = OpVariable %ptr_private Private";
    const BODY: &str = "
        %i = OpVariable %ptr_int Function %int_0
        %pair = OpVariable %ptr_pair Function
        %first = OpAccessChain %ptr_int %pair %int_0
        OpStore %first %int_3
        %g = OpLoad %int %global
        %word = OpAccessChain %ptr_word %data %int_0 %int_0
        OpStore %word %int_1
        %shared = OpLoad %int %word
        %early = OpLoad %int %i
        OpBranch %loop
        %loop = OpLabel
        %count = OpLoad %int %i
        %more = OpSLessThan %bool %count %int_3
        OpLoopMerge %end %latch None
        OpBranchConditional %more %latch %end
        %latch = OpLabel
        %next = OpIAdd %int %count %int_1
        OpStore %i %next
        %call = OpFunctionCall %void %f
        OpBranch %loop
        %end = OpLabel
        %last = OpLoad %int %i
        %again = OpAccessChain %ptr_int %pair %int_0
        %x = OpLoad %int %again
        %second = OpAccessChain %ptr_int %pair %int_1
        %y = OpLoad %int %second
        %h = OpLoad %int %global
        %sum = OpIAdd %int %last %x
        OpReturn
        OpFunctionEnd
        %f = OpFunction %void None %fn
        %f_entry = OpLabel
        OpReturn";

    fn forward(t: &Fixture, (after, op): (&str, Op), load: &str) -> ForwardToLoad {
        ForwardToLoad { source: t.after(after, op), load_id: t.id(load), keep_copy: false }
    }

    #[test]
    fn values_come_out_of_a_loop_and_across_it() {
        let mut t = Fixture::new(GLOBALS, BODY);
        t.apply(forward(&t, ("count", Op::Load), "last"));
        t.apply(ForwardToLoad { keep_copy: true, ..forward(&t, ("first", Op::Store), "x") });
        t.assert_has("%x = OpCopyObject %int %int_3");
        t.assert_has("%sum = OpIAdd %int %count %x");
    }

    #[test]
    fn refusals() {
        let mut t = Fixture::new(GLOBALS, BODY).knowing("irrelevant int_3");
        for (source, load, reason) in [
            (("count", Op::Load), "sum", "is no load"),
            (("more", Op::SLessThan), "last", "no store or load"),
            (("next", Op::Store), "last", "does not dominate"),
            (("first", Op::Store), "y", "addresses may differ"),
            (("early", Op::Load), "count", "written on the way"),
            (("g", Op::Load), "h", "written on the way"),
        ] {
            t.refuses(forward(&t, source, load), reason);
        }
        t.apply_leniently(forward(&t, ("word", Op::Store), "shared"), "another invocation");
        t.apply_leniently(forward(&t, ("first", Op::Store), "x"), "irrelevant");
    }
}
