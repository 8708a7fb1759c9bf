//! Removes a block that nothing names, and its entries in phis.

use super::unreachable::has_stranded_loop;
use crate::transform::prelude::*;

impl Transformation for RemoveUnreachableBlock {
    const ROLE: Role = Role::new(Family::Reach, 1);
    type Site = BlockRef;

    fn check(&self, cx: Context<'_>) -> Result<BlockRef, Refusal> {
        let block = cx.block(self.block_id)?;
        let is_named =
            block.position() == 0 || !block.predecessors().is_empty() || block.has_role();
        require(!is_named, "the block is the entry or a target")?;
        let flow = cx.flow(block.function());
        require(!has_stranded_loop(&flow), "an unreachable loop could lose its way in")?;
        let empties = |to: &Block<'_>| to.phis().any(|phi| phi.incoming().len() == 1);
        require(!block.successors().iter().any(empties), "a phi would have no entry left")?;

        let is_elsewhere = |u: Use<'_>| u.point().is_some_and(|at| at.block() != Some(block));
        let is_used = |def: Inst<'_>| def.uses().any(is_elsewhere);
        require(!block.insts().any(is_used), "another block uses one of its values")?;
        // Naming a variable counts even in code that never runs.
        let is_last_use = |def: Inst<'_>| {
            let is_shared = def.op() == Op::Variable && def.function().is_none();
            let stays = |u: Use<'_>| is_elsewhere(u) && u.user.function() == Some(block.function());
            (is_shared || def.op() == Op::Function) && !def.uses().any(stays)
        };
        let mut used = block.insts().flat_map(Inst::id_operands).filter_map(Use::def);
        require(!used.any(is_last_use), "an entry point's interface could shrink")?;
        Ok(block.handle())
    }

    fn apply(&self, block: BlockRef, edit: &mut Edit<'_>) {
        let successors: Vec<_> =
            edit.block(block).successors().iter().map(|b| b.handle()).collect();
        successors.into_iter().for_each(|to| edit.remove_incoming(to, self.block_id.into()));
        edit.remove_block(block).iter().for_each(|inst| edit.erase_annotations(inst.id()));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            p.find_block(|block| {
                let message = Self { block_id: block.id().get() };
                message.check(p.cx()).map(|_| message)
            })
        };
        let message = p.find_or_make(find, AddUnreachableBlock::propose)?;
        p.apply(message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        OpBranch %join
        %lost = OpLabel
        %a = OpIAdd %int %int_1 %int_1
        OpBranch %join
        %join = OpLabel
        %phi = OpPhi %int %int_1 %entry %a %lost
        OpReturn
        %giver = OpLabel
        %b = OpIAdd %int %int_1 %int_1
        OpReturn
        %taker = OpLabel
        %c = OpIAdd %int %b %b
        OpBranch %last
        %last = OpLabel
        %d = OpPhi %int %c %taker
        OpReturn
        %namer = OpLabel
        %word = OpAccessChain %ptr_word %data %int_0 %int_0
        OpReturn";

    #[test]
    fn the_phi_entries_and_the_names_go_too() {
        let mut t = Fixture::new("OpName %a \"a\"\nOpName %lost \"lost\"", BODY);
        t.apply(RemoveUnreachableBlock { block_id: t.id("lost") });
        t.assert_has("OpBranch %join\n%join = OpLabel\n%phi = OpPhi %int %int_1 %entry");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", BODY);
        for (block, reason) in [
            ("entry", "the entry or a target"),
            ("last", "the entry or a target"),
            ("giver", "uses one of its values"),
            ("taker", "no entry left"),
            ("namer", "could shrink"),
        ] {
            t.refuses(RemoveUnreachableBlock { block_id: t.id(block) }, reason);
        }
        let lost_loop = "%loop = OpLabel\nOpLoopMerge %out %loop None\nOpBranch %loop";
        let t = Fixture::new("", &format!("{BODY}\n{lost_loop}\n%out = OpLabel\nOpReturn"));
        t.refuses(RemoveUnreachableBlock { block_id: t.id("lost") }, "lose its way in");
    }
}
