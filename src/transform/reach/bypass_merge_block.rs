//! Lets an arm return, break or continue by itself, through a copy of the merge block that did so.
//! When every arm does, the merge block stays behind, unreachable and with all its code.

use crate::transform::{
    control::edges::{reconverges_maximally, rewired},
    prelude::*,
};

/// The most instructions and the most predecessors of a merge block that a proposal copies.
const MAX_INSTS: usize = 32;
const MAX_ARMS: usize = 6;

pub struct Site {
    merge: BlockRef,
    from: BlockRef,
    fresh: IdMap<Id>,
}

impl Transformation for BypassMergeBlock {
    const ROLE: Role = Role::new(Family::Reach, 6);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        self.original_to_fresh.values().collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        if let Ok(merge) = cx.block(self.merge_block_id) {
            let results = merge.insts().filter_map(|inst| inst.id().some());
            self.original_to_fresh.complete([merge.id()].into_iter().chain(results), fresh);
        }
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let (merge, from) = (cx.block(self.merge_block_id)?, cx.block(self.predecessor_id)?);
        may_copy(cx, merge)?;
        may_bypass(cx, from, merge)?;
        let fresh = self.original_to_fresh.to_map();
        Ok(Site { merge: merge.handle(), from: from.handle(), fresh })
    }

    fn apply(&self, Site { merge, from, fresh }: Site, edit: &mut Edit<'_>) {
        let [old, predecessor] = [self.merge_block_id, self.predecessor_id].map(Id::from);
        let renamed = |id: Id| fresh.get(&id).copied().unwrap_or(id);
        let own: IdSet = edit.block(merge).insts().filter_map(|inst| inst.id().some()).collect();
        let copied = |id: Id| if own.contains(&id) { renamed(id) } else { id };
        let taken = |phi: &Instruction, from| phi.id_at(phi.incoming_slot(from).unwrap_or(0));

        let block = edit.add_block_after(from, renamed(old));
        for mut inst in edit.block(merge).insts().map(|i| i.get().clone()).collect::<Vec<_>>() {
            let id = inst.id();
            if inst.op() == Op::Phi {
                let value = taken(&inst, predecessor);
                inst = Instruction::value(Op::CopyObject, inst.type_id(), id).ids([value]);
            }
            inst.map_ids(copied);
            inst.set_id(copied(id));
            edit.append(block, inst);
            if id != Id::NONE {
                edit.copy_decorations(id, copied(id));
                edit.inherit_irrelevant_pointee(copied(id), id);
            }
        }
        let next = edit.block(merge).successors().first().copied();
        if let Some(next) = next {
            let values: Vec<_> = next.phis().map(|phi| copied(taken(&phi, old))).collect();
            let next = next.handle();
            edit.add_incoming(next, renamed(old), values);
        }
        edit.redirect_edge(from, old, renamed(old));
        edit.remove_incoming(merge, predecessor);
        edit.inherit_dead(renamed(old), old);
        edit.inherit_dead(renamed(old), predecessor);

        if edit.block(merge).predecessors().is_empty() {
            edit.facts.add_dead(old);
            let phis = edit.block(merge).phis();
            let undefs = phis.map(|phi| (phi.handle(), phi.type_id(), phi.id()));
            for (phi, ty, id) in undefs.collect::<Vec<_>>() {
                edit.replace(phi, Instruction::value(Op::Undef, ty, id));
            }
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            p.find_by_opcode(OpClass::is_merge, |declaration| {
                let merge = p.cx().block(declaration.id_at(0))?;
                let arms = merge.predecessors();
                require(merge.insts().len() <= MAX_INSTS && arms.len() <= MAX_ARMS, "it is large")?;
                may_copy(p.cx(), merge)?;
                p.find(arms.iter(), |&from| may_bypass(p.cx(), from, merge))?;
                Ok((merge.id().get(), words(arms)))
            })
        };
        let (merge_block_id, mut arms) = p.find_or_make(find, new_merge_block)?;
        p.shuffle(&mut arms);
        arms.truncate(p.one_of([1, MAX_ARMS, MAX_ARMS, MAX_ARMS]));
        // Each is tried twice, since an arm that is listed after the merge block may have to go first.
        for &predecessor_id in arms.iter().chain(&arms) {
            _ = p.apply(Self { merge_block_id, predecessor_id, ..Self::default() });
        }
        p.maybe_do_damage(merge_block_id.into(), 30);
        Ok(())
    }
}

/// Puts a selection a few instructions before a return, a break or a continue.
fn new_merge_block(p: &mut Proposer<'_>) -> Result<(), Refusal> {
    let cx = p.cx();
    let (header, cut) = p.find_block(|block| {
        may_leave(cx, cx.reachable_block(block)?, block)?;
        let cut = p.pick(block.insts().rev().take(MAX_INSTS / 2))?;
        Ok((block.id(), cx.point_before(cut)?.handle()))
    })?;
    p.split_before(cut)?;
    p.dead_block_after(header).map(drop)
}

/// Refuses a block that is no merge block, or that cannot have a copy.
fn may_copy<'m>(cx: Context<'m>, merge: Block<'m>) -> Result<(), Refusal> {
    require(merge.merge_of().is_some(), "the block is no merge block")?;
    let is_straight = merge.merge_inst().is_none()
        && (merge.terminator().op() == Op::Branch || merge.successors().is_empty());
    require(is_straight, "the merge block chooses where to go")?;
    let joins_data = merge.phis().all(|phi| phi.ty().is_some_and(Type::is_plain));
    let passes_data = |to: &Block<'_>| to.phis().all(|phi| phi.ty().is_some_and(Type::is_plain));
    require(joins_data && merge.successors().iter().all(passes_data), "a phi takes no plain data")?;
    let escapes = |u: Use<'_>| u.point().is_some_and(|point| point.block() != Some(merge));
    require(!merge.insts().flat_map(Inst::uses).any(escapes), "another block uses its values")?;

    // Invocations that have parted are sure to meet again only at a merge block.
    let stays_apart = || {
        let (calls, function) = (cx.calls(), merge.function());
        let is_last = merge.successors().is_empty() && function.callers().is_empty();

        match is_last {
            true => !merge.insts().any(|inst| cx.is_convergent(inst)),
            false => !calls.reaching(function).iter().any(|&f| calls.is_convergent(f)),
        }
    };
    cx.strictly(stays_apart, "a convergent instruction may need the arms to rejoin")
}

/// Refuses unless a block that follows `from` in its construct may end as `like` does.
fn may_leave<'m>(cx: Context<'m>, from: Block<'m>, like: Block<'m>) -> Result<(), Refusal> {
    let flow = cx.flow(from.function());
    require(!flow.is_in_any_continue_construct(from), "a continue construct must rejoin")?;
    let may_go = match like.successors()[..] {
        [] => true,
        [next] => flow.ways_out(from).contains(&Some(next)) && !reconverges_maximally(cx),
        _ => false,
    };
    require(may_go, "the arm cannot break or continue to where the merge block goes")
}

fn may_bypass<'m>(cx: Context<'m>, from: Block<'m>, merge: Block<'m>) -> Result<(), Refusal> {
    require(from.branches_to(merge), "the block is no predecessor")?;
    let is_header = from.is_selection_header() && from.merge_block() == Some(merge);
    require(is_header || from.end().op() == Op::Branch, "the edge is a conditional break")?;
    may_leave(cx, cx.reachable_block(from)?, merge)?;
    let mut successors = from.successors();
    successors.retain(|to| *to != merge);
    successors.extend(merge.successors());
    rewired(cx, from, &successors).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %end %latch None
        OpBranch %test
        %test = OpLabel
        OpBranchConditional %false %body %end
        %body = OpLabel
        OpSelectionMerge %join None
        OpBranchConditional %true %arm %join
        %arm = OpLabel
        OpSelectionMerge %inner None
        OpBranchConditional %true %deep %inner
        %deep = OpLabel
        OpBranch %inner
        %inner = OpLabel
        OpBranch %join
        %join = OpLabel
        %phi = OpPhi %int %int_1 %body %int_2 %inner
        %sum = OpIAdd %int %phi %phi
        OpBranch %latch
        %latch = OpLabel
        %step = OpPhi %int %sum %join
        OpBranch %loop
        %end = OpLabel
        OpReturn";

    fn bypass(t: &Fixture, merge: &str, from: &str, map: &str) -> BypassMergeBlock {
        BypassMergeBlock {
            merge_block_id: t.id(merge),
            predecessor_id: t.id(from),
            original_to_fresh: t.pairs(map),
        }
    }

    #[test]
    fn when_all_arms_continue_the_merge_block_is_dead() {
        let mut t = Fixture::new("OpDecorate %sum RelaxedPrecision", BODY);
        t.apply(bypass(&t, "join", "body", "join:one phi:p1 sum:s1 int_1:surplus"));
        t.assert_has(
            "OpBranchConditional %true %arm %one\n%one = OpLabel
             %p1 = OpCopyObject %int %int_1\n%s1 = OpIAdd %int %p1 %p1\nOpBranch %latch",
        );
        t.assert_has("OpDecorate %s1 RelaxedPrecision");
        assert!(!t.facts().is_dead(t.id("join")));
        t.apply(bypass(&t, "join", "inner", "join:two sum:s2"));
        t.assert_has("%join = OpLabel\n%phi = OpUndef %int");
        t.assert_has("%step = OpPhi %int %sum %join %s1 %one %s2 %two");
        assert!(t.facts().is_dead(t.id("join")));
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", BODY);
        for (merge, from, reason) in [
            ("arm", "body", "no merge block"),
            ("join", "deep", "no predecessor"),
            ("inner", "deep", "cannot break or continue"),
            ("end", "test", "conditional break"),
        ] {
            t.refuses(bypass(&t, merge, from, ""), reason);
        }
        let t = Fixture::new("", &BODY.replace("OpPhi %int %sum %join", "OpIAdd %int %sum %sum"));
        t.refuses(bypass(&t, "join", "body", ""), "uses its values");
        let waits = BODY.replace("OpReturn", "OpControlBarrier %int_2 %int_2 %int_0\nOpReturn");
        let mut t = Fixture::new("", &waits);
        t.apply_leniently(bypass(&t, "join", "body", ""), "convergent");
    }
}
