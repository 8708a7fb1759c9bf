//! Sets a loop's unrolling hints. Promises about its iterations may go, but none is added.

use super::{merge_inst, set_literals_from};
use crate::transform::prelude::*;
use spirv::LoopControl as Control;

const MASK_SLOT: usize = 2;
const UNROLLING: Control = Control::UNROLL.union(Control::DONT_UNROLL);
const COUNTS: Control = Control::PEEL_COUNT.union(Control::PARTIAL_COUNT);
const PROMISES_WITH_LITERAL: Control = Control::DEPENDENCY_LENGTH
    .union(Control::MIN_ITERATIONS)
    .union(Control::MAX_ITERATIONS)
    .union(Control::ITERATION_MULTIPLE);
const PROMISES: Control = PROMISES_WITH_LITERAL.union(Control::DEPENDENCY_INFINITE);

impl Transformation for SetLoopControl {
    const ROLE: Role = Role::new(Family::Hint, 2);
    /// The merge instruction, and its new mask with that mask's literals.
    type Site = (InstRef, Vec<u32>);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let merge = merge_inst(cx, self.block_id, Op::LoopMerge)?;
        let (old, new) = (promises(merge), Control::from_bits_retain(self.loop_control));
        require((UNROLLING | COUNTS | PROMISES).contains(new), "the mask has an unknown bit")?;
        require(old.contains(new & PROMISES), "it would add a promise")?;
        require(has_counts(cx) || !new.intersects(COUNTS), "counts need SPIR-V 1.4")?;
        let unrolls = new.intersects(Control::UNROLL | COUNTS);
        require(
            !(unrolls && new.contains(Control::DONT_UNROLL)),
            "the hints contradict each other",
        )?;
        let counts =
            [(Control::PEEL_COUNT, self.peel_count), (Control::PARTIAL_COUNT, self.partial_count)];
        let is_stray = |&(flag, count): &(Control, u32)| count != 0 && !new.contains(flag);
        require(!counts.iter().any(is_stray), "a count lacks its bit in the mask")?;

        // Literals follow the mask in the order of its bits.
        let promised = (old & PROMISES_WITH_LITERAL).iter().zip(merge.words_from(MASK_SLOT + 1));
        let literals = promised.chain(counts).filter(|&(flag, _)| new.contains(flag));
        let words = std::iter::once(self.loop_control).chain(literals.map(|(_, word)| word));
        Ok((merge.handle(), words.collect()))
    }

    fn apply(&self, (merge, words): Self::Site, edit: &mut Edit<'_>) {
        set_literals_from(edit, merge, MASK_SLOT, words);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let cx = p.cx();
        let (block_id, merge) =
            p.find_block_with(Op::LoopMerge, |header| Ok((header.id().get(), header.end())))?;
        let hints = [Control::NONE, Control::UNROLL, Control::DONT_UNROLL];
        let hint = p.pick(hints.into_iter().filter(|hint| hint.bits() != merge.word(MASK_SLOT)))?;
        let mut optional = promises(merge);
        optional.set(COUNTS, has_counts(cx) && hint != Control::DONT_UNROLL);
        let control = hint | (optional & Control::from_bits_retain(p.bits() as u32));
        let count = |flag| if control.contains(flag) { p.between(1, 8) } else { 0 };
        let (peel_count, partial_count) =
            (count(Control::PEEL_COUNT), count(Control::PARTIAL_COUNT));
        p.apply(SetLoopControl {
            block_id,
            loop_control: control.bits(),
            peel_count,
            partial_count,
        })
    }
}

fn promises(merge: Inst<'_>) -> Control {
    Control::from_bits_retain(merge.word(MASK_SLOT)) & PROMISES
}

fn has_counts(cx: Context<'_>) -> bool {
    cx.version() >= Version::V1_4
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture(version: &str, control: &str) -> Fixture {
        let body = format!(
            "OpBranch %loop
             %loop = OpLabel
             OpLoopMerge %merge %loop {control}
             OpBranchConditional %false %loop %merge
             %merge = OpLabel
             OpReturn"
        );
        Fixture::new(version, &body)
    }

    fn set(t: &Fixture, control: Control, peel_count: u32) -> SetLoopControl {
        let loop_control = control.bits();
        SetLoopControl { block_id: t.id("loop"), loop_control, peel_count, partial_count: 0 }
    }

    #[test]
    fn a_promise_that_stays_keeps_its_literal() {
        let mut t = fixture("; spv1.4", "MinIterations|MaxIterations|PartialCount 1 9 4");
        t.apply(set(&t, Control::UNROLL | Control::MAX_ITERATIONS | Control::PEEL_COUNT, 2));
        t.assert_has("OpLoopMerge %merge %loop Unroll|MaxIterations|PeelCount 9 2");
        t.refuses(set(&t, Control::MIN_ITERATIONS, 0), "add a promise");
        t.refuses(set(&t, Control::DONT_UNROLL | Control::PEEL_COUNT, 1), "contradict");
    }

    #[test]
    fn refusals() {
        let t = fixture("", "None");
        t.refuses(set(&t, Control::PEEL_COUNT, 1), "need SPIR-V 1.4");
        t.refuses(set(&t, UNROLLING, 0), "contradict");
        t.refuses(set(&t, Control::UNROLL, 1), "lacks its bit");
        t.refuses(set(&t, Control::from_bits_retain(1 << 16), 0), "unknown bit");
        let elsewhere = SetLoopControl { block_id: t.id("entry"), ..set(&t, Control::UNROLL, 0) };
        t.refuses(elsewhere, "heads no such construct");
    }
}
