//! Moves work from the end of a loop's body into its continue construct, or back.

use super::loops::{Loop, find_loop};
use crate::transform::{
    control::edges::{only_predecessor, plain_successor},
    prelude::*,
};

impl Transformation for MoveContinueBoundary {
    const ROLE: Role = Role::new(Family::Construct, 6);
    /// The instructions that move, and the one that they go before.
    type Site = (Vec<InstRef>, InstRef);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let (last, target) = boundary(cx, &Loop::at(cx, self.header_block_id)?)?;
        let first = cx.point(self.first_instruction)?;
        cx.may_cut_before(first)?;
        let is_earlier = |inst: &Inst<'_>| inst.position() < first.position();
        let (moved, anchor): (Vec<_>, _) = if first.block() == Some(last) {
            let rest = last.insts().filter(|inst| !is_earlier(inst) && !inst.op().is_terminator());
            (rest.collect(), target.start())
        } else {
            require(first.block() == Some(target), "the instruction is not at the boundary")?;
            (target.insts().filter(is_earlier).collect(), last.terminator())
        };
        require(!moved.is_empty(), "nothing would move")?;
        // Unreachable code may use a result wherever it is listed later.
        let mut users = moved.iter().flat_map(|def| def.uses()).filter_map(|u| u.user.block());
        require(users.all(|block| cx.is_reachable(block)), "a result has an unreachable use")?;
        Ok((moved.into_iter().map(Inst::handle).collect(), anchor.handle()))
    }

    fn apply(&self, (moved, anchor): Self::Site, edit: &mut Edit<'_>) {
        moved.into_iter().for_each(|inst| edit.move_before(inst, anchor));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let message = find_loop(p, |p, it| {
            let (last, target) = boundary(p.cx(), &it)?;
            let to = |first: Inst<'_>| {
                let message = Self {
                    header_block_id: it.header.id().get(),
                    first_instruction: first.describe(),
                };
                message.check(p.cx()).map(|_| message)
            };
            // Best is a cut just after a call or an atomic, whose result a compiler cannot recompute.
            let has_effect = |inst: Inst<'_>| inst.may_write() && inst.uses().len() > 0;
            let after_effect = p.find(last.insts(), |inst| {
                to(inst.next().filter(|_| has_effect(inst)).or_refuse("it has no effect")?)
            });
            match after_effect {
                Ok(message) if p.chance(60) => Ok(message),
                _ => p.find(if p.chance(80) { last } else { target }.insts(), to),
            }
        })?;
        p.apply(message)
    }
}

/// The last block of the body and the continue target, if each runs exactly when the other does.
fn boundary<'m>(cx: Context<'m>, it: &Loop<'m>) -> Result<(Block<'m>, Block<'m>), Refusal> {
    let target = cx.reachable_block(it.header.end().id_at(1))?;
    let last = only_predecessor(target)?;
    plain_successor(cx, last)?;
    require(target.phis().next().is_none(), "the continue target has a phi")?;
    // Values in a dead block are irrelevant, and must neither start nor stop being so.
    require(cx.facts.is_dead(last) == cx.facts.is_dead(target), "only one side is known dead")?;
    require(!last.is_loop_header(), "the body is only the header")?;
    Ok((last, target))
}

#[cfg(test)]
mod tests {
    use super::{
        super::extent::{LOOP, with_barrier},
        *,
    };
    use crate::transform::fixture::Fixture;

    fn start_at(
        t: &Fixture,
        first_instruction: Option<InstructionDescriptor>,
    ) -> MoveContinueBoundary {
        MoveContinueBoundary { header_block_id: t.id("loop"), first_instruction }
    }

    #[test]
    fn work_moves_in_and_out() {
        let mut t = Fixture::new("", LOOP);
        t.apply(start_at(&t, t.after("sum", Op::Store)));
        t.assert_has("OpBranch %latch\n%latch = OpLabel\nOpStore %out %sum");
        t.apply(start_at(&t, t.after("latch", Op::Branch)));
        t.assert_has("OpStore %out %sum\n%next = OpIAdd %int %i %int_1\nOpBranch %latch");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", LOOP);
        t.refuses(start_at(&t, t.at("x")), "not at the boundary");
        t.refuses(start_at(&t, t.at("next")), "nothing would move");
        let t = t.knowing("dead latch");
        t.refuses(start_at(&t, t.at("sum")), "only one side");
        let t = Fixture::new("", &LOOP.replace("OpBranch %end", "OpBranch %latch"));
        t.refuses(start_at(&t, t.at("sum")), "exactly one predecessor");
        let mut t = Fixture::new("", &with_barrier(LOOP, "last"));
        t.apply_leniently(start_at(&t, t.at("sum")), "convergent");
    }
}
