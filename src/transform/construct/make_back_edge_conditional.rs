//! Gives a plain back edge a constant condition and a way out that is never taken.

use super::loops::{Loop, find_loop};
use crate::transform::{
    control::{
        dead_edge::DeadEdge,
        edges::{plain_successor, rewired, unused_value},
    },
    prelude::*,
};

impl Transformation for MakeBackEdgeConditional {
    const ROLE: Role = Role::new(Family::Construct, 3);
    type Site = DeadEdge;

    fn check(&self, cx: Context<'_>) -> Result<DeadEdge, Refusal> {
        let it = Loop::at(cx, self.header_block_id)?;
        DeadEdge::new(cx, (it.latch, it.merge), self.repeat_on, &self.phi_id)
    }

    fn apply(&self, edge: DeadEdge, edit: &mut Edit<'_>) {
        edge.add(edit);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (header, latch, types) = find_loop(p, |p, it| {
            plain_successor(p.cx(), it.latch)?;
            rewired(p.cx(), it.latch, &[it.header, it.merge])?;
            let types: Vec<_> = it.merge.phis().map(|phi| phi.type_id()).collect();
            Ok((it.header.id(), it.latch.id(), types))
        })?;
        let repeat_on = p.chance(50);
        p.boolean(repeat_on, Relevance::Relevant)?;
        let phi_id =
            types.into_iter().map(|ty| unused_value(p, ty, latch)).collect::<Result<_, _>>()?;
        p.apply(Self { header_block_id: header.get(), repeat_on, phi_id })
    }
}

#[cfg(test)]
mod tests {
    use super::{super::extent::LOOP, *};
    use crate::transform::fixture::Fixture;

    #[test]
    fn either_value_repeats() {
        for (repeat_on, branch) in [(true, "%true %loop %end"), (false, "%false %end %loop")] {
            let mut t = Fixture::new("", LOOP);
            let on = |header| MakeBackEdgeConditional {
                header_block_id: t.id(header),
                repeat_on,
                phi_id: vec![],
            };
            let message = on("loop");
            t.refuses(on("if"), "heads no loop");
            t.apply(message.clone());
            t.assert_has(&format!("OpBranchConditional {branch}"));
            t.refuses(message, "plain branch");
        }
    }
}
