//! Turns a conditional branch into a switch on a choice of two constants. A `break` or `continue`
//! of a loop, in an arm or as the branch itself, is then taken from inside the switch.

use super::{
    extent::{extent, loop_exits, reshapable, split_edge},
    selector::{any_selector_type, fixed_integer},
    switch::Cases,
};
use crate::transform::{control::edges::may_add_selection, prelude::*};

/// What becomes of one edge of the conditional.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arm {
    /// Its target is a case or the merge block.
    Direct,
    /// It leaves for a loop's exit, through a new case.
    Exit,
    /// It goes through a new merge block.
    Merge,
}

pub struct Site {
    block: BlockRef,
    /// The true edge and the false edge, each with the label of a block that it may need.
    arms: [(Arm, BlockRef, Id); 2],
    select: Instruction,
    switch: Instruction,
}

impl Transformation for ReplaceConditionalWithSwitch {
    const ROLE: Role = Role::new(Family::Construct, 9);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.selector_fresh_id, self.true_fresh_id, self.false_fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let block = reshapable(cx, self.block_id)?;
        let [yes, no] = arms(cx, block)?;
        let arms = [(yes, self.true_fresh_id), (no, self.false_fresh_id)];
        let targets =
            arms.map(|((arm, to), new)| if arm == Arm::Direct { to.id() } else { new.into() });
        let values =
            [fixed_integer(cx, self.true_constant_id)?, fixed_integer(cx, self.false_constant_id)?];
        let ty = cx.value(self.false_constant_id)?.of_type(values[0].ty())?.ty;
        require(values[0].bits() != values[1].bits(), "the constants are equal")?;

        let default = usize::from(!self.default_is_true);
        let mut cases = Cases::new(self.selector_fresh_id.into(), ty, targets[default]);
        for arm in (0..2).filter(|&arm| arm != default || self.list_default) {
            cases.add(values[arm].bits(), targets[arm])?;
        }
        let operands = [block.terminator().word(0), self.true_constant_id, self.false_constant_id];
        Ok(Site {
            block: block.handle(),
            arms: arms.map(|((arm, to), new)| (arm, to.handle(), new.into())),
            select: Instruction::value(Op::Select, ty, self.selector_fresh_id).ids(operands),
            switch: cases.instruction(),
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let end = edit.block(site.block).end().handle();
        edit.insert_before(end, site.select);
        // Each new block is listed right after the header, so the merge block is added before the cases.
        for wanted in [Arm::Merge, Arm::Exit] {
            for (_, to, label) in site.arms.into_iter().filter(|arm| arm.0 == wanted) {
                split_edge(edit, site.block, to, label);
                if wanted == Arm::Merge {
                    edit.insert_before(end, Instruction::selection_merge(label));
                }
            }
        }
        edit.set_terminator(site.block, site.switch);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let search = |p: &Proposer<'_>| {
            p.find_block_with(Op::BranchConditional, |block| {
                arms(p.cx(), reshapable(p.cx(), block)?).map(|_| block.id())
            })
        };
        let block = p.find_or_make(search, DuplicateRegionWithSelection::propose)?;
        let ty = any_selector_type(p)?;
        let [yes, no] = [(); 2].map(|()| p.cx().ty(ty).map(|ty| p.any_scalar(ty).bits()));
        let (yes, no) = (yes?, no?);
        let true_constant_id = p.scalar_constant(ty, yes, Relevance::Relevant)?.get();
        let false_constant_id =
            p.scalar_constant(ty, no ^ u64::from(yes == no), Relevance::Relevant)?.get();
        p.apply(Self {
            block_id: block.get(),
            selector_fresh_id: p.fresh(),
            true_constant_id,
            false_constant_id,
            default_is_true: p.chance(50),
            list_default: p.chance(25),
            true_fresh_id: p.fresh(),
            false_fresh_id: p.fresh(),
        })
    }
}

/// What becomes of the true edge and the false edge of a block, and their targets.
fn arms<'m>(cx: Context<'m>, block: Block<'m>) -> Result<[(Arm, Block<'m>); 2], Refusal> {
    let is_conditional = block.terminator().op() == Op::BranchConditional;
    let (&[yes, no], true) = (&block.successors()[..], is_conditional) else {
        return Err(Refusal::of(block, "does not end in a conditional with two targets"));
    };
    require(!block.is_loop_header(), "the block heads a loop")?;
    let (flow, exits) = (cx.flow(block.function()), loop_exits(cx, block));

    let Some(merge) = block.merge_block() else {
        let exit = exits.iter().find(|&&exit| exit == yes || exit == no);
        let exit = *exit.or_refuse("the branch is no selection, break or continue")?;
        let onward = if exit == yes { no } else { yes };
        // A second conditional may go there without a merge instruction only while this one does.
        let is_shared =
            |&from: &Block<'_>| from != block && from.end().op() == Op::BranchConditional;
        let is_free = onward.has_role() || !onward.predecessors().iter().any(is_shared);
        require(is_free, "another conditional shares a target")?;
        may_add_selection(cx, block.function())?;
        let header = flow.enclosing_loop(block).or_refuse("the block is in no loop")?;
        cx.solitary(&extent(cx, header, exits[0]))?;
        return Ok([yes, no].map(|to| (if to == exit { Arm::Exit } else { Arm::Merge }, to)));
    };

    let blocks = extent(cx, block, merge);
    let is_case = |start| start != merge && !exits.contains(&start);
    for &inner in &blocks {
        let case =
            [yes, no].into_iter().find(|&s| is_case(s) && flow.structurally_dominates(s, inner));
        let may_go = |&to: &Block<'m>| {
            let stays = case.map_or(inner == block, |case| flow.structurally_dominates(case, to));
            !is_case(to) || (stays && flow.structurally_dominates(block, to))
        };
        if !inner.successors().iter().all(may_go) {
            return Err(Refusal::of(inner, "has an edge that may not leave a case"));
        }
    }
    cx.solitary(&blocks)?;
    Ok([yes, no].map(|to| (if exits.contains(&to) { Arm::Exit } else { Arm::Direct }, to)))
}

#[cfg(test)]
mod tests {
    use super::{
        super::extent::{LOOP, with_barrier},
        *,
    };
    use crate::transform::fixture::Fixture;

    fn replace(t: &Fixture, block: &str, yes: &str, no: &str) -> ReplaceConditionalWithSwitch {
        ReplaceConditionalWithSwitch {
            block_id: t.id(block),
            selector_fresh_id: t.id("key"),
            true_constant_id: t.id(yes),
            false_constant_id: t.id(no),
            true_fresh_id: t.id("yes"),
            false_fresh_id: t.id("no"),
            ..Default::default()
        }
    }

    #[test]
    fn an_if_that_breaks_becomes_a_switch_with_wide_literals() {
        let globals = "OpCapability Int64
            %long = OpTypeInt 64 0
            %big = OpConstant %long 4294967296
            %small = OpConstant %long 0";
        let mut t = Fixture::new(globals, LOOP);
        t.apply(replace(&t, "if", "big", "small"));
        t.assert_has("%key = OpSelect %long %stop %big %small\nOpSelectionMerge %join None");
        let switch = t.shader.module().find_block(t.id("if")).unwrap().terminator();
        assert_eq!(switch.cases().collect::<Vec<_>>(), [(1 << 32, t.id("leave").into())]);
    }

    #[test]
    fn an_exit_test_gets_a_case_and_a_merge_block() {
        let mut t = Fixture::new("", LOOP).knowing("dead test");
        t.apply(ReplaceConditionalWithSwitch {
            list_default: true,
            ..replace(&t, "test", "int_2", "int_3")
        });
        t.assert_has(
            "OpSelectionMerge %yes None
             OpSwitch %key %no 2 %yes 3 %no
             %no = OpLabel
             OpBranch %end
             %yes = OpLabel
             OpBranch %body",
        );
        assert!(t.facts().is_dead(t.id("yes")) && t.facts().is_dead(t.id("no")));
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", LOOP).knowing("irrelevant int_3");
        t.refuses(replace(&t, "body", "int_0", "int_1"), "does not end in a conditional");
        t.refuses(replace(&t, "if", "int_1", "int_1"), "are equal");
        t.refuses(replace(&t, "if", "int_0", "uint_1"), "wrong type");
        t.refuses(replace(&t, "if", "int_0", "int_3"), "is irrelevant");
        t.refuses(replace(&t, "if", "float_0", "float_1"), "no integer constant");
        for block in ["if", "test"] {
            let mut t = Fixture::new("", &with_barrier(LOOP, "leave"));
            t.apply_leniently(replace(&t, block, "int_0", "int_1"), "convergent");
        }
    }

    #[test]
    fn a_break_from_an_outer_switch_is_not_captured() {
        let body = "
            OpSelectionMerge %end None
            OpSwitch %int_0 %if
            %if = OpLabel
            OpSelectionMerge %join None
            OpBranchConditional %true %leave %join
            %leave = OpLabel
            OpBranch %end
            %join = OpLabel
            OpBranchConditional %true %end %last
            %last = OpLabel
            OpBranch %end
            %end = OpLabel
            OpReturn";
        let t = Fixture::new("", body);
        t.refuses(replace(&t, "if", "int_0", "int_1"), "%leave has an edge");
        t.refuses(replace(&t, "join", "int_0", "int_1"), "no selection, break or continue");
    }
}
