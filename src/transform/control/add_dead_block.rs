//! Turns a branch into a selection whose constant condition never takes a new, dead block.

use super::{edges::may_add_selection, splittable};
use crate::transform::prelude::*;

pub struct Site {
    header: BlockRef,
    merge: BlockRef,
    condition: Id,
}

impl Transformation for AddDeadBlock {
    const ROLE: Role = Role::new(Family::Control, 6);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let header = cx.reachable_block(self.existing_block)?;
        let merge = future_merge(cx, header)?;
        let condition = cx.boolean(self.condition_value, Relevance::Relevant)?.id();
        Ok(Site { header: header.handle(), merge: merge.handle(), condition })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let (dead, merge) = (Id::from(self.fresh_id), edit.block(site.merge).id());
        let (yes, no) = if self.condition_value { (merge, dead) } else { (dead, merge) };
        let branch = edit.block(site.header).terminator().handle();
        edit.insert_before(branch, Instruction::selection_merge(merge));
        edit.replace(branch, Instruction::branch_if(site.condition, yes, no));

        let block = edit.add_block_after(site.header, dead);
        edit.append(block, Instruction::branch(merge));
        let from_header =
            |phi: Inst<'_>| phi.id_at(phi.incoming_slot(self.existing_block.into()).unwrap_or(0));
        let values: Vec<_> = edit.block(site.merge).phis().map(from_header).collect();
        edit.add_incoming(site.merge, dead, values);
        edit.facts.add_dead(dead);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        p.new_dead_block().map(drop)
    }
}

/// The block that `header` branches to, if it can become the merge block of a selection there.
fn future_merge<'m>(cx: Context<'m>, header: Block<'m>) -> Result<Block<'m>, Refusal> {
    require(header.end().op() == Op::Branch, "the block does not end in a plain branch")?;
    let merge = cx.block(header.terminator().id_at(0))?;
    let has_role = merge.has_role() || merge.is_loop_header();
    require(!has_role, "the successor is a merge block, a continue target or a loop header")?;
    let flow = cx.flow(header.function());
    let dominates = flow.dominates(header, merge) && flow.structurally_dominates(header, merge);
    require(dominates, "the block does not dominate its successor")?;
    may_add_selection(cx, header.function()).map(|()| merge)
}

impl Proposer<'_> {
    /// Adds a dead block anywhere, and returns its label.
    pub(in crate::transform) fn new_dead_block(&mut self) -> Result<Id, Refusal> {
        self.new_dead_block_in(|_, _| Ok(()))
    }

    /// Adds a dead block to a function that a test accepts, and returns its label.
    pub(in crate::transform) fn new_dead_block_in(
        &mut self,
        accept: impl for<'m> Fn(Context<'m>, Function<'m>) -> Result<(), Refusal>,
    ) -> Result<Id, Refusal> {
        let cx = self.cx();
        let label = |block| accept(cx, Block::function(block)).map(|()| block.id());
        let ready = || self.find_block(|block| future_merge(cx, block).and_then(|_| label(block)));
        let header = match self.chance(50).then(ready) {
            Some(Ok(header)) => header,
            _ => {
                let (header, first) =
                    self.find_point(|point| Ok((label(splittable(cx, point)?)?, point.handle())))?;
                self.split_before(first)?;
                header
            }
        };
        self.dead_block_after(header)
    }

    /// Adds a dead block between a block and its only successor, and returns its label.
    pub(in crate::transform) fn dead_block_after(&mut self, header: Id) -> Result<Id, Refusal> {
        let condition_value = self.chance(50);
        self.boolean(condition_value, Relevance::Relevant)?;
        self.define(|fresh_id| AddDeadBlock {
            fresh_id,
            existing_block: header.get(),
            condition_value,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        OpBranch %next
        %next = OpLabel
        %phi = OpPhi %int %int_1 %entry
        OpSelectionMerge %join None
        OpSwitch %phi %first 1 %second
        %first = OpLabel
        OpBranch %second
        %second = OpLabel
        OpBranch %join
        %join = OpLabel
        OpReturn
        %orphan = OpLabel
        OpBranch %orphan_too
        %orphan_too = OpLabel
        OpReturn";

    fn add(t: &Fixture, block: &str) -> AddDeadBlock {
        AddDeadBlock { fresh_id: t.id("dead"), existing_block: t.id(block), condition_value: false }
    }

    #[test]
    fn the_new_block_is_dead_and_feeds_the_phis() {
        let mut t = Fixture::new("", BODY);
        t.apply(add(&t, "entry"));
        t.assert_has(
            "OpSelectionMerge %next None
             OpBranchConditional %false %dead %next
             %dead = OpLabel
             OpBranch %next
             %next = OpLabel
             %phi = OpPhi %int %int_1 %entry %int_1 %dead",
        );
        assert!(t.facts().is_dead(t.id("dead")));
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", BODY);
        t.refuses(add(&t, "next"), "plain branch");
        t.refuses(add(&t, "first"), "does not dominate");
        t.refuses(add(&t, "second"), "is a merge block");
        t.refuses(add(&t, "orphan"), "%orphan is unreachable");
        let t = t.knowing("irrelevant false");
        t.refuses(add(&t, "entry"), "constant that it needs is missing");
    }
}
