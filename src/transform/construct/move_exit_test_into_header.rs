//! Makes a loop's header end in the exit test that followed it.

use super::loops::{Loop, find_loop};
use crate::transform::{control::edges::plain_successor, prelude::*};

impl Transformation for MoveExitTestIntoHeader {
    const ROLE: Role = Role::new(Family::Construct, 2);
    type Site = (MergeBlocks, <MergeBlocks as Transformation>::Site);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let it = Loop::at(cx, self.header_block_id)?;
        let test = plain_successor(cx, it.header)?;
        let is_test = test.end().op() == Op::BranchConditional && test.branches_to(it.merge);
        require(is_test, "the loop starts with no exit test")?;
        let merge = MergeBlocks { block_id: test.id().get() };
        Ok((merge, merge.check(cx)?))
    }

    fn apply(&self, (merge, site): Self::Site, edit: &mut Edit<'_>) {
        merge.apply(site, edit);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let message = find_loop(p, |p, it| {
            let message = Self { header_block_id: it.header.id().get() };
            message.check(p.cx()).map(|_| message)
        })?;
        p.apply(message)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::extent::LOOP, *};
    use crate::transform::fixture::Fixture;

    #[test]
    fn the_header_takes_the_test_once() {
        let mut t = Fixture::new("", LOOP);
        let message = MoveExitTestIntoHeader { header_block_id: t.id("loop") };
        t.apply(message);
        t.assert_has(
            "%more = OpSLessThan %bool %i %int_3
             OpLoopMerge %end %latch None
             OpBranchConditional %more %body %end",
        );
        t.refuses(message, "plain branch");
        let t = Fixture::new("", &LOOP.replace("Conditional %more %body %end", " %body"));
        t.refuses(MoveExitTestIntoHeader { header_block_id: t.id("loop") }, "no exit test");
    }
}
