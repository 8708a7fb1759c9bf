//! Swaps a block with the next in the listing, unless it dominates it.

use crate::transform::prelude::*;

/// The most places that one proposal moves a block.
const MAX_MOVES: u32 = 8;

impl Transformation for MoveBlockDown {
    const ROLE: Role = Role::new(Family::Control, 5);
    type Site = (BlockRef, BlockRef);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let block = cx.reachable_block(self.block_id)?;
        require(block.position() > 0, "the entry block stays first")?;
        let next = block.next().or_refuse("the block is the last")?;
        require(!cx.flow(block.function()).dominates(block, next), "it dominates the next block")?;
        // Even unreachable code must be listed after what it uses.
        let mut operands = next.insts().filter(|i| i.op() != Op::Phi).flat_map(Inst::id_operands);
        let is_from_block = |def: Inst<'_>| def.op() != Op::Label && def.block() == Some(block);
        let depends = operands.any(|operand| operand.def().is_some_and(is_from_block));
        require(!depends, "the next block uses one of its values")?;
        Ok((block.handle(), next.handle()))
    }

    fn apply(&self, (block, next): Self::Site, edit: &mut Edit<'_>) {
        edit.move_block_after(block, next);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let found = p.find_block(|block| {
            MoveBlockDown { block_id: block.id().get() }.check(p.cx()).map(|_| block.id())
        });
        let block_id = found.or_else(|_| p.new_dead_block())?.get();
        (0..p.between(1, MAX_MOVES)).try_for_each(|_| p.apply(MoveBlockDown { block_id }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        OpBranch %head
        %head = OpLabel
        OpSelectionMerge %join None
        OpBranchConditional %true %then %else
        %then = OpLabel
        OpBranch %join
        %else = OpLabel
        %a = OpIAdd %int %int_1 %int_1
        OpBranch %join
        %orphan = OpLabel
        %b = OpIAdd %int %a %a
        OpReturn
        %join = OpLabel
        OpReturn";

    #[test]
    fn a_block_sinks_below_its_merge_block() {
        let mut t = Fixture::new("", BODY);
        (0..3).for_each(|_| t.apply(MoveBlockDown { block_id: t.id("then") }));
        t.assert_has("%join = OpLabel\nOpReturn\n%then = OpLabel\nOpBranch %join\nOpFunctionEnd");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", BODY);
        for (block, reason) in [
            ("entry", "stays first"),
            ("head", "dominates the next"),
            ("else", "uses one of its values"),
            ("orphan", "is unreachable"),
            ("join", "is the last"),
        ] {
            t.refuses(MoveBlockDown { block_id: t.id(block) }, reason);
        }
    }
}
