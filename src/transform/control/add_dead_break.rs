//! Adds a never-taken edge to the merge block of the innermost construct or the innermost loop.

use super::dead_edge::{DeadEdge, Proposal, prepare};
use crate::transform::prelude::*;

impl Transformation for AddDeadBreak {
    const ROLE: Role = Role::new(Family::Control, 8);
    type Site = DeadEdge;

    fn check(&self, cx: Context<'_>) -> Result<DeadEdge, Refusal> {
        let (from, to) = (cx.block(self.from_block)?, cx.block(self.to_block)?);
        require(break_targets(cx, from).any(|merge| merge == to), "no break may go there")?;
        DeadEdge::new(cx, (from, to), self.break_condition_value, &self.phi_id)
    }

    fn apply(&self, edge: DeadEdge, edit: &mut Edit<'_>) {
        edge.add(edit);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let outermost = p.chance(60);
        let search = |p: &mut Proposer<'_>| {
            prepare(p, |cx, from| {
                let mut targets = break_targets(cx, from);
                if outermost { targets.last() } else { targets.next() }
                    .or_refuse("it is in nothing")
            })
        };
        let Proposal { from, to, condition, phi_ids } = search(p)
            .or_else(|_| DuplicateRegionWithSelection::propose(p).and_then(|()| search(p)))?;
        p.apply(AddDeadBreak {
            from_block: from,
            to_block: to,
            break_condition_value: condition,
            phi_id: phi_ids,
        })
    }
}

/// The merge blocks that a block may break to, innermost first.
fn break_targets<'m>(cx: Context<'m>, from: Block<'m>) -> impl Iterator<Item = Block<'m>> {
    let flow = cx.flow(from.function());
    let headers = if from.is_loop_header() {
        [Some(from), None]
    } else {
        // Only the back-edge block leaves a continue construct.
        let may_leave = |&header: &Block<'_>| !flow.is_continuing(from) || from.branches_to(header);
        [
            flow.enclosing_header(from).filter(|header| header.is_selection_header()),
            flow.enclosing_loop(from).filter(may_leave),
        ]
    };
    headers.into_iter().flatten().filter_map(Block::merge_block)
}

#[cfg(test)]
mod tests {
    use super::{super::dead_edge::LOOP, *};
    use crate::transform::fixture::Fixture;

    fn add(t: &Fixture, from: &str, to: &str, values: &str) -> AddDeadBreak {
        AddDeadBreak {
            from_block: t.id(from),
            to_block: t.id(to),
            break_condition_value: true,
            phi_id: t.ids(values),
        }
    }

    #[test]
    fn breaks_leave_a_selection_a_loop_and_the_back_edge_block() {
        let mut t = Fixture::new("", LOOP);
        t.apply(add(&t, "then", "end", "early"));
        t.apply(add(&t, "more", "join", ""));
        t.apply(add(&t, "back", "end", "step"));
        t.assert_has("%then = OpLabel\nOpBranchConditional %true %more %end");
        t.assert_has("%more = OpLabel\nOpBranchConditional %true %join %join");
        t.assert_has("%result = OpPhi %int %int_0 %test %early %then %step %back");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", LOOP);
        t.refuses(add(&t, "entry", "end", "int_0"), "no break may go there");
        t.refuses(add(&t, "latch", "end", "int_0"), "no break may go there");
        t.refuses(add(&t, "test", "end", ""), "plain branch");
        t.refuses(add(&t, "then", "end", ""), "a phi has no value");
        t.refuses(add(&t, "then", "end", "uint_0"), "wrong type");
        t.refuses(add(&t, "then", "end", "late"), "not available");
        t.refuses(add(&t, "more", "join", "int_0"), "already");
        t.refuses(add(&t, "loop", "end", "int_0"), "%early would no longer dominate");
        let t = t.knowing("irrelevant true");
        t.refuses(add(&t, "then", "join", ""), "constant that it needs is missing");
        let t = Fixture::new("; spv1.6", LOOP);
        t.refuses(add(&t, "more", "join", ""), "must differ");
    }

    #[test]
    fn an_unreachable_merge_block_stays_so() {
        let body = "
            OpSelectionMerge %join None
            OpSwitch %int_0 %case
            %case = OpLabel
            OpBranch %leave
            %leave = OpLabel
            OpReturn
            %join = OpLabel
            OpUnreachable";
        let t = Fixture::new("", body);
        t.refuses(add(&t, "case", "join", ""), "%join is unreachable");
    }
}
