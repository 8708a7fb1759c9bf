//! Puts code in a loop that runs once. The header is a block that was there, so it may also be the
//! merge block of an earlier construct.

use super::{
    extent::split_edge,
    stretch::{Wrapper, new_stretch, wrappable},
};
use crate::transform::{
    control::edges::{only_predecessor, plain_successor},
    prelude::*,
};

pub struct Site {
    header: BlockRef,
    merge: BlockRef,
    exit: Exit,
}

/// How the loop is left, with the block before the merge block and a condition.
enum Exit {
    Break,
    ConditionalBreak(BlockRef, Id),
    BackEdge(BlockRef, Id, Option<Box<Counter>>),
}

struct Counter {
    /// It lacks the entry for the back edge.
    phi: Instruction,
    step: Instruction,
    test: Instruction,
}

impl Transformation for WrapRegionInLoop {
    const ROLE: Role = Role::new(Family::Construct, 8);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        [&words(Id::from(self.continue_fresh_id).some()), &self.counter_fresh_id[..]].concat()
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let (header, merge) =
            wrappable(cx, (self.header_block_id, self.merge_block_id), Wrapper::Loop)?;
        require(may_head(header), "the block starts a function or a continue construct")?;
        let ending = LoopEnding::try_from(self.ending).ok().or_refuse("the ending is unknown")?;
        let breaks = matches!(ending, LoopEnding::Break | LoopEnding::ConditionalBreak);
        require(breaks || !self.continue_after_merge, "the back edge dominates the merge block")?;
        let is_single = !breaks && header.branches_to(merge);
        require(self.continue_fresh_id != 0 || is_single, "the loop needs a continue target")?;

        let last = || {
            let last = only_predecessor(merge)?;
            plain_successor(cx, last).map(|_| last.handle())
        };
        let constant = || cx.boolean(self.exit_on, Relevance::Relevant).map(|def| def.id());
        let exit = match ending {
            LoopEnding::Break => Exit::Break,
            LoopEnding::ConditionalBreak => Exit::ConditionalBreak(last()?, constant()?),
            LoopEnding::BackEdge => Exit::BackEdge(last()?, constant()?, None),
            LoopEnding::Counter => {
                let counter = self.counter(cx, header)?;
                Exit::BackEdge(last()?, counter.test.id(), Some(counter.into()))
            }
        };
        Ok(Site { header: header.handle(), merge: merge.handle(), exit })
    }

    fn apply(&self, Site { header, merge, exit }: Site, edit: &mut Edit<'_>) {
        let (top, out) = (Id::from(self.header_block_id), Id::from(self.merge_block_id));
        let back = Id::from(self.continue_fresh_id).some().unwrap_or(top);
        let leave_or = |condition: Id, other: Id| match self.exit_on {
            true => Instruction::branch_if(condition, out, other),
            false => Instruction::branch_if(condition, other, out),
        };
        let mut carried: Vec<_> = edit.block(header).phis().map(|phi| phi.id()).collect();
        if let Exit::BackEdge(last, condition, counter) = exit {
            let latch = if back == top { header } else { split_edge(edit, last, merge, back) };
            edit.set_terminator(latch, leave_or(condition, top));
            if let Some(counter) = counter {
                let end = edit.block(latch).terminator().handle();
                carried.insert(0, counter.step.id());
                edit.prepend(header, counter.phi);
                edit.insert_before(end, counter.step);
                edit.insert_before(end, counter.test);
            }
        } else {
            let latch = match self.continue_after_merge {
                true => edit.add_block_after(merge, back),
                false => edit.add_block_before(merge, back),
            };
            edit.append(latch, Instruction::branch(top));
            edit.facts.add_dead(back);
            if let Exit::ConditionalBreak(last, condition) = exit {
                edit.set_terminator(last, leave_or(condition, back));
            }
        }
        edit.add_incoming(header, back, carried);
        let end = edit.block(header).terminator().handle();
        edit.insert_before(end, Instruction::loop_merge(out, back));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        use LoopEnding::*;
        let stretch = new_stretch(p, Wrapper::Loop)?;
        let keeps_block = may_head(p.cx().block(stretch.first)?) && p.chance(60);
        let header = if keeps_block { stretch.first } else { p.split_before(stretch.start)? };
        let end = p.cx().block(header)?.end();
        if end.op() != Op::Branch || p.chance(40) {
            let cut = if keeps_block { stretch.start } else { end.handle() };
            p.split_before(cut)?;
        }

        let ending = p.one_of([Break, ConditionalBreak, BackEdge, BackEdge, Counter, Counter]);
        let breaks = matches!(ending, Break | ConditionalBreak);
        let is_single =
            !breaks && p.cx().block(header)?.terminator().id_at(0) == stretch.end && p.chance(50);
        let mut message = Self {
            header_block_id: header.get(),
            merge_block_id: stretch.end.get(),
            continue_fresh_id: if is_single { 0 } else { p.fresh() },
            ending: ending.into(),
            exit_on: p.chance(50),
            continue_after_merge: breaks && p.chance(35),
            ..Default::default()
        };
        if ending == Counter {
            message.counter_is_signed = p.chance(50);
            message.counter_fresh_id = vec![p.fresh(), p.fresh(), p.fresh()];
            p.bool_type()?;
            p.int32(0, message.counter_is_signed)?;
            p.int32(1, message.counter_is_signed)?;
        } else if ending != Break {
            p.boolean(message.exit_on, Relevance::Relevant)?;
        }
        p.apply(message)
    }
}

impl WrapRegionInLoop {
    fn counter(&self, cx: Context<'_>, header: Block<'_>) -> Result<Counter, Refusal> {
        let [phi, step, test] = self.counter_fresh_id[..] else {
            return Err(Refusal::new("a counter needs three ids"));
        };
        let (zero, one) =
            (cx.int32(0, self.counter_is_signed)?, cx.int32(1, self.counter_is_signed)?);
        let bool = cx.declared_bool()?;
        let comparison = match (self.exit_on, self.counter_is_signed) {
            (true, true) => Op::SGreaterThanEqual,
            (true, false) => Op::UGreaterThanEqual,
            (false, true) => Op::SLessThan,
            (false, false) => Op::ULessThan,
        };
        let starts = header.predecessors().into_iter().map(|from| (zero.id(), from.id()));
        Ok(Counter {
            phi: Instruction::phi(one.type_id(), phi, starts),
            step: Instruction::value(Op::IAdd, one.type_id(), step).ids([phi.into(), one.id()]),
            test: Instruction::value(comparison, bool, test).ids([step.into(), one.id()]),
        })
    }
}

/// Whether a block may become the target of a back edge.
fn may_head(block: Block<'_>) -> bool {
    block.position() > 0 && block.continue_of().is_none()
}

#[cfg(test)]
mod tests {
    use super::{
        super::extent::{LOOP, with_barrier},
        LoopEnding::*,
        *,
    };
    use crate::transform::fixture::Fixture;

    fn wrap(t: &Fixture, header: &str, merge: &str, ending: LoopEnding) -> WrapRegionInLoop {
        WrapRegionInLoop {
            header_block_id: t.id(header),
            merge_block_id: t.id(merge),
            continue_fresh_id: t.id("back"),
            ending: ending.into(),
            counter_fresh_id: t.ids("n step again"),
            ..Default::default()
        }
    }

    #[test]
    fn each_ending_leaves_after_one_trip() {
        for (ending, lines) in [
            (Break, "OpBranch %last\n%back = OpLabel\nOpBranch %join"),
            (ConditionalBreak, "OpBranchConditional %false %back %last\n%back = OpLabel"),
            (BackEdge, "OpBranch %back\n%back = OpLabel\nOpBranchConditional %false %join %last"),
        ] {
            let mut t = Fixture::new("", LOOP);
            t.apply(wrap(&t, "join", "last", ending));
            t.assert_has(&format!("OpLoopMerge %last %back None\n{lines}"));
            assert_eq!(t.facts().is_dead(t.id("back")), ending != BackEdge);
        }
    }

    #[test]
    fn a_single_block_counts_and_keeps_its_phis() {
        let body = LOOP.replace("%join = OpLabel", "%join = OpLabel\n%old = OpPhi %int %x %if");
        let mut t = Fixture::new("", &body);
        t.apply(WrapRegionInLoop { continue_fresh_id: 0, ..wrap(&t, "join", "last", Counter) });
        t.assert_has(
            "%n = OpPhi %uint %uint_0 %if %step %join
             %old = OpPhi %int %x %if %old %join
             %step = OpIAdd %uint %n %uint_1
             %again = OpULessThan %bool %step %uint_1
             OpLoopMerge %last %join None
             OpBranchConditional %again %join %last",
        );
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", LOOP);
        let plain = |ending| wrap(&t, "join", "last", ending);
        t.refuses(wrap(&t, "body", "last", Break), "%leave has an edge");
        t.refuses(wrap(&t, "entry", "loop", Break), "starts a function");
        t.refuses(WrapRegionInLoop { ending: 9, ..plain(Break) }, "unknown");
        t.refuses(WrapRegionInLoop { continue_fresh_id: 0, ..plain(Break) }, "needs a continue");
        t.refuses(WrapRegionInLoop { continue_after_merge: true, ..plain(BackEdge) }, "dominates");
        t.refuses(WrapRegionInLoop { counter_fresh_id: vec![], ..plain(Counter) }, "three ids");
        let mut t = Fixture::new("", &with_barrier(LOOP, "join"));
        t.apply_leniently(wrap(&t, "join", "last", Break), "convergent");
    }
}
