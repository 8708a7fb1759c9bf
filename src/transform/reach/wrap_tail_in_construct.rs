//! Wraps code that never rejoins in a selection, a switch or a loop, whose merge block and continue
//! target are then unreachable.

use super::unreachable::exit_after;
use crate::{
    format::proto::transformation_wrap_tail_in_construct::Construct,
    transform::{
        control::{
            edges::{may_add_selection, only_predecessor},
            splittable,
        },
        prelude::*,
    },
};

/// A proposal wraps nothing that is this deep in constructs.
const MAX_DEPTH: u32 = 6;

pub struct Site {
    construct: Construct,
    before: BlockRef,
    first: BlockRef,
    last: BlockRef,
    branch: Instruction,
    exit: Instruction,
}

impl Transformation for WrapTailInConstruct {
    const ROLE: Role = Role::new(Family::Reach, 6);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        let spare =
            Some(self.fresh_spare_id).filter(|_| self.construct != Construct::Switch as i32);
        [self.fresh_header_id, self.fresh_merge_id].into_iter().chain(spare).collect()
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let construct = Construct::try_from(self.construct).ok().or_refuse("no such construct")?;
        let first = cx.reachable_block(self.block_id)?;
        let before = only_predecessor(first)?;
        require(!first.has_role(), "the block is a merge block or a continue target")?;
        let last = tail_from(cx, first, construct)?;
        let (end, spare) = (before.terminator(), Id::from(self.fresh_spare_id));
        let condition = |value| cx.boolean(value, Relevance::Relevant);
        let branch = match construct {
            Construct::IfTrue => Instruction::branch_if(condition(true)?, first, spare),
            Construct::IfFalse => Instruction::branch_if(condition(false)?, spare, first),
            Construct::Switch => {
                let selector = selector(cx.value(self.selector_id)?, end)?;
                Instruction::new(Op::Switch).ids([selector, first.id()])
            }
            Construct::Loop => Instruction::branch(first),
        };
        let exit = exit_after(cx, self.exit, end)?;
        // A branch leads to the other arm, so being listed earlier is not enough there.
        if matches!(construct, Construct::IfTrue | Construct::IfFalse) {
            exit.operand_ids().try_for_each(|id| cx.value(id)?.available_at(end).map(drop))?;
        }
        let [before, first, last] = [before, first, last].map(Block::handle);
        Ok(Site { construct, before, first, last, branch, exit })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let [header, merge, spare] =
            [self.fresh_header_id, self.fresh_merge_id, self.fresh_spare_id].map(Id::from);
        let mut add_dead = |after, label: Id, terminator| {
            let block = edit.add_block_after(after, label);
            edit.append(block, terminator);
            edit.facts.add_dead(label);
        };
        add_dead(site.last, merge, site.exit.clone());
        let mut declaration = Instruction::selection_merge(merge);
        match site.construct {
            Construct::IfTrue | Construct::IfFalse => add_dead(site.last, spare, site.exit),
            Construct::Switch => {}
            Construct::Loop => {
                add_dead(site.last, spare, Instruction::branch(header));
                declaration = Instruction::loop_merge(merge, spare);
            }
        }
        let block = edit.add_block_before(site.first, header);
        edit.append(block, declaration);
        edit.append(block, site.branch);
        edit.redirect_edge(site.before, self.block_id.into(), header);
        let before = edit.block(site.before).id();
        edit.rename_predecessor(site.first, before, header);
        edit.inherit_dead(header, self.block_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        use Construct::*;
        let (cx, construct) = (p.cx(), p.one_of([IfTrue, IfFalse, Switch, Switch, Loop, Loop]));
        let (before, cut) = p.find_block(|block| {
            require(cx.flow(block.function()).depth(block) < MAX_DEPTH, "it is deep enough")?;
            let cut = p.find(block.insts(), |cut| splittable(cx, cut).map(|_| cut))?;
            tail_from(cx, cx.reachable_block(block)?, construct)?;
            Ok((block.id(), cut.handle()))
        })?;
        let block_id = p.split_before(cut)?.get();
        let mut message = Self { block_id, construct: construct as i32, ..Self::default() };
        match construct {
            IfTrue | IfFalse => _ = p.boolean(construct == IfTrue, Relevance::Relevant)?,
            Switch => {
                let end = p.cx().block(before)?.terminator();
                let found = p.find_value(end, |value| selector(value, end));
                message.selector_id = found.or_else(|_| p.int32(0, p.chance(50)))?.get();
            }
            Loop => {}
        }
        message.exit = p.any_exit(before)?;
        let (fresh_header_id, fresh_merge_id) = (p.fresh(), p.fresh());
        let fresh_spare_id = if construct == Switch { 0 } else { p.fresh() };
        p.apply(Self { fresh_header_id, fresh_merge_id, fresh_spare_id, ..message })?;
        p.maybe_do_damage(fresh_merge_id.into(), 60);
        if construct == Loop {
            p.maybe_do_damage(fresh_spare_id.into(), 60);
        }
        Ok(())
    }
}

fn selector<'m>(value: Value<'m>, point: Inst<'m>) -> Result<Id, Refusal> {
    value.such_that(value.ty.is_int32(), "is no 32-bit integer")?;
    Ok(value.available_at(point)?.defined_at(point)?.id())
}

/// The last listed of the blocks that `first` dominates, if they may go into a construct.
fn tail_from<'m>(
    cx: Context<'m>,
    first: Block<'m>,
    construct: Construct,
) -> Result<Block<'m>, Refusal> {
    let flow = cx.flow(first.function());
    require(!flow.is_in_any_continue_construct(first), "a continue construct must rejoin")?;
    may_add_selection(cx, first.function())?;
    // A new switch or loop would catch the breaks, and a new loop the continues too.
    let ways =
        flow.enclosing_header(first).map_or([None; 3], |header| match header.is_loop_header() {
            true => [None, header.merge_block(), header.continue_target()],
            false => flow.ways_out(header),
        });
    let ways = match construct {
        Construct::IfTrue | Construct::IfFalse => &ways[..],
        Construct::Switch => &ways[1..],
        Construct::Loop => &[],
    };
    let is_inside = |block: Block<'_>| flow.structurally_dominates(first, block);
    let blocks = flow.extent(first, None);
    for &block in &blocks {
        if !block.successors().iter().all(|&to| is_inside(to) || ways.contains(&Some(to))) {
            return Err(Refusal::of(block, "has an edge that may not leave the new construct"));
        }
    }
    cx.solitary(&blocks)?;
    Ok(blocks.last().copied().unwrap_or(first))
}

#[cfg(test)]
mod tests {
    use super::{super::unreachable::exit, Construct::*, *};
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        %undef = OpUndef %int
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %end %latch None
        OpBranchConditional %false %body %end
        %body = OpLabel
        OpSelectionMerge %cased None
        OpSwitch %int_1 %case 1 %waits
        %case = OpLabel
        OpSelectionMerge %join None
        OpBranchConditional %true %arm %join
        %arm = OpLabel
        OpBranch %join
        %join = OpLabel
        OpBranch %cased
        %waits = OpLabel
        OpControlBarrier %int_2 %int_2 %int_0
        OpBranch %latch
        %cased = OpLabel
        OpBranch %latch
        %latch = OpLabel
        OpBranch %back
        %back = OpLabel
        OpBranch %loop
        %end = OpLabel
        OpBranch %tail
        %tail = OpLabel
        %phi = OpPhi %int %int_1 %end
        OpReturn";

    fn wrap(t: &Fixture, block: &str, construct: Construct) -> WrapTailInConstruct {
        WrapTailInConstruct {
            block_id: t.id(block),
            construct: construct as i32,
            fresh_header_id: t.id("h"),
            fresh_merge_id: t.id("m"),
            fresh_spare_id: t.id("s"),
            selector_id: t.id("int_3"),
            exit: exit(Op::Unreachable, 0),
        }
    }

    #[test]
    fn a_loop_that_returns_never_continues() {
        let mut t = Fixture::new("", BODY);
        t.apply(wrap(&t, "tail", Loop));
        t.assert_has(
            "OpBranch %h\n%h = OpLabel\nOpLoopMerge %m %s None\nOpBranch %tail
             %tail = OpLabel\n%phi = OpPhi %int %int_1 %h\nOpReturn
             %s = OpLabel\nOpBranch %h\n%m = OpLabel\nOpUnreachable",
        );
        assert!(["s", "m"].iter().all(|block| t.facts().is_dead(t.id(block))));
    }

    #[test]
    fn breaks_and_continues_pass_through() {
        let mut t = Fixture::new("", BODY);
        t.apply(wrap(&t, "case", IfFalse));
        t.assert_has("%h = OpLabel\nOpSelectionMerge %m None\nOpBranchConditional %false %s %case");
        let mut t = Fixture::new("", BODY);
        t.apply_leniently(wrap(&t, "body", Switch), "convergent");
        t.assert_has("%h = OpLabel\nOpSelectionMerge %m None\nOpSwitch %int_3 %body");
    }

    #[test]
    fn only_unreachable_blocks_return_a_value_that_does_not_dominate_them() {
        let body = "
            OpReturn
            OpFunctionEnd
            %f = OpFunction %int None %gives_int
            %top = OpLabel
            OpSelectionMerge %join None
            OpBranchConditional %true %arm %join
            %arm = OpLabel
            %inner = OpCopyObject %int %int_1
            OpBranch %join
            %join = OpLabel
            OpBranch %tail
            %tail = OpLabel
            OpReturnValue %int_2";
        let mut t = Fixture::new("%gives_int = OpTypeFunction %int", body);
        let [arm, switch] = [IfFalse, Switch].map(|construct| WrapTailInConstruct {
            exit: exit(Op::ReturnValue, t.id("inner")),
            ..wrap(&t, "tail", construct)
        });
        t.refuses(arm, "%inner is not available");
        t.apply(switch);
    }

    #[test]
    fn refusals() {
        let mut t = Fixture::new("", BODY);
        for (block, construct, reason) in [
            ("arm", IfTrue, "%arm has an edge"),
            ("case", Switch, "%join has an edge"),
            ("waits", Loop, "%waits has an edge"),
            ("back", IfTrue, "must rejoin"),
            ("end", IfTrue, "is a merge block"),
            ("join", IfTrue, "exactly one predecessor"),
        ] {
            t.refuses(wrap(&t, block, construct), reason);
        }
        t.refuses(WrapTailInConstruct { construct: 9, ..wrap(&t, "tail", Loop) }, "no such");
        let on = |name| WrapTailInConstruct { selector_id: t.id(name), ..wrap(&t, "tail", Switch) };
        t.refuses(on("true"), "no 32-bit integer");
        t.apply_leniently(on("undef"), "may be undefined");
    }
}
