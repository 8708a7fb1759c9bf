//! Adds a never-taken edge to the continue target of the innermost loop.

use super::dead_edge::{DeadEdge, Proposal, prepare};
use crate::transform::prelude::*;

impl Transformation for AddDeadContinue {
    const ROLE: Role = Role::new(Family::Control, 7);
    type Site = DeadEdge;

    fn check(&self, cx: Context<'_>) -> Result<DeadEdge, Refusal> {
        let from = cx.block(self.from_block)?;
        let to = continue_target(cx, from)?;
        DeadEdge::new(cx, (from, to), self.continue_condition_value, &self.phi_id)
    }

    fn apply(&self, edge: DeadEdge, edit: &mut Edit<'_>) {
        edge.add(edit);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let Proposal { from, condition, phi_ids, .. } =
            prepare(p, continue_target).or_else(|_| {
                AddLoopToCreateIntConstantSynonym::propose(p)?;
                prepare(p, continue_target)
            })?;
        p.apply(AddDeadContinue {
            from_block: from,
            continue_condition_value: condition,
            phi_id: phi_ids,
        })
    }
}

/// Where a block may continue to.
fn continue_target<'m>(cx: Context<'m>, from: Block<'m>) -> Result<Block<'m>, Refusal> {
    let flow = cx.flow(from.function());
    let header = if from.is_loop_header() { Some(from) } else { flow.enclosing_loop(from) };
    let target = header.and_then(Block::continue_target).or_refuse("the block is in no loop")?;
    require(!flow.structurally_dominates(target, from), "the block is in the continue construct")?;
    require(target.merge_of().is_none(), "the continue target is a merge block")?;
    Ok(target)
}

#[cfg(test)]
mod tests {
    use super::{super::dead_edge::LOOP, *};
    use crate::transform::fixture::Fixture;

    fn add(t: &Fixture, from: &str, values: &str) -> AddDeadContinue {
        AddDeadContinue {
            from_block: t.id(from),
            continue_condition_value: false,
            phi_id: t.ids(values),
        }
    }

    #[test]
    fn the_header_and_a_nested_block_continue() {
        let mut t = Fixture::new("", LOOP);
        t.apply(add(&t, "then", "early"));
        t.apply(add(&t, "loop", "int_3"));
        t.assert_has("%then = OpLabel\nOpBranchConditional %false %latch %more");
        t.assert_has("OpLoopMerge %end %latch None\nOpBranchConditional %false %latch %test");
        t.assert_has("%step = OpPhi %int %late %last %early %then %int_3 %loop");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", LOOP);
        t.refuses(add(&t, "entry", ""), "in no loop");
        t.refuses(add(&t, "latch", "int_0"), "in the continue construct");
        t.refuses(add(&t, "back", "int_0"), "in the continue construct");
        let t = Fixture::new("", &LOOP.replace("OpPhi %int %late %last", "OpSNegate %int %late"));
        t.refuses(add(&t, "join", ""), "%late would no longer dominate");
    }
}
