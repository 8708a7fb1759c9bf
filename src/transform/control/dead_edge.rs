//! An edge that a constant condition never takes: what dead breaks and dead continues share.
//!
//! Its target is a merge block or continue target of a construct around its source. The header
//! has a structural edge there already, so only plain dominance can change.

use super::{
    edges::{may_name_one_block_twice, plain_successor, rewired, unused_value},
    splittable,
};
use crate::transform::prelude::*;

pub struct DeadEdge {
    from: BlockRef,
    to: BlockRef,
    branch: Instruction,
    phi_values: Vec<Id>,
}

impl DeadEdge {
    /// The edge, if `condition` is declared and `phi_ids` feed the phis of its target.
    pub fn new<'m>(
        cx: Context<'m>,
        (from, to): (Block<'m>, Block<'m>),
        condition: bool,
        phi_ids: &[u32],
    ) -> Result<DeadEdge, Refusal> {
        let next = plain_successor(cx, from)?;
        let constant = cx.boolean(condition, Relevance::Relevant)?;
        let mut phi_values = Vec::new();
        if next == to {
            may_name_one_block_twice(cx)?;
            require(phi_ids.is_empty(), "the phis have values for this edge already")?;
        } else {
            require(to.phis().count() <= phi_ids.len(), "a phi has no value for the new edge")?;
            for (phi, id) in to.phis().zip(phi_ids) {
                let value = cx.value(id)?.of_type(phi.type_id())?;
                if value.def.block() != Some(from) {
                    value.available_at(from.terminator())?;
                }
                phi_values.push(value.id());
            }
        }
        may_add(cx, from, to)?;
        let (yes, no) = if condition { (next, to) } else { (to, next) };
        let branch = Instruction::branch_if(constant, yes, no);
        Ok(DeadEdge { from: from.handle(), to: to.handle(), branch, phi_values })
    }

    pub fn add(self, edit: &mut Edit<'_>) {
        let from = edit.block(self.from).id();
        edit.set_terminator(self.from, self.branch);
        edit.add_incoming(self.to, from, self.phi_values);
    }
}

fn may_add<'m>(cx: Context<'m>, from: Block<'m>, to: Block<'m>) -> Result<(), Refusal> {
    cx.reachable_block(to)?;
    let mut successors = from.successors();
    successors.push(to);
    rewired(cx, from, &successors).map(drop)
}

/// The fields of a message that adds a dead edge.
pub struct Proposal {
    pub from: u32,
    pub to: u32,
    pub condition: bool,
    pub phi_ids: Vec<u32>,
}

/// Finds a block for which `target` gives a place to go, and makes all that the edge needs.
pub fn prepare(
    p: &mut Proposer<'_>,
    target: impl for<'m> Fn(Context<'m>, Block<'m>) -> Result<Block<'m>, Refusal>,
) -> Result<Proposal, Refusal> {
    let cx = p.cx();
    let (from, to, cut) = p.find_block(|from| {
        let to = target(cx, cx.reachable_block(from)?)?;
        let is_ready = plain_successor(cx, from)
            .is_ok_and(|next| next != to || (p.chance(25) && may_name_one_block_twice(cx).is_ok()));
        // A cut at the end leaves every definition above the new edge.
        let cut = if p.chance(60) { from.end() } else { p.pick(from.insts())? };
        let cut = match splittable(cx, cut) {
            Ok(_) if !is_ready || p.chance(30) => Some(cut.handle()),
            _ => is_ready.then_some(None).or_refuse("the block cannot end in a plain branch")?,
        };
        may_add(cx, from, to)?;
        Ok((from.id(), to.id(), cut))
    })?;
    if let Some(cut) = cut {
        p.split_before(cut)?;
    }
    let condition = p.chance(50);
    p.boolean(condition, Relevance::Relevant)?;

    let (source, target) = (p.cx().block(from)?, p.cx().block(to)?);
    let unfed = target.phis().filter(|_| !source.branches_to(target));
    let types: Vec<Id> = unfed.map(|phi| phi.type_id()).collect();
    let phi_ids =
        types.into_iter().map(|ty| unused_value(p, ty, from)).collect::<Result<_, _>>()?;
    Ok(Proposal { from: from.get(), to: to.get(), condition, phi_ids })
}

/// A loop with a selection in its body and a continue construct of two blocks.
#[cfg(test)]
pub const LOOP: &str = "
    OpBranch %loop
    %loop = OpLabel
    OpLoopMerge %end %latch None
    OpBranch %test
    %test = OpLabel
    %early = OpIAdd %int %int_1 %int_1
    OpBranchConditional %false %body %end
    %body = OpLabel
    OpSelectionMerge %join None
    OpBranchConditional %true %then %join
    %then = OpLabel
    OpBranch %more
    %more = OpLabel
    OpBranch %join
    %join = OpLabel
    OpBranch %last
    %last = OpLabel
    %late = OpIAdd %int %int_2 %int_2
    OpBranch %latch
    %latch = OpLabel
    %step = OpPhi %int %late %last
    OpBranch %back
    %back = OpLabel
    OpBranch %loop
    %end = OpLabel
    %result = OpPhi %int %int_0 %test
    %sum = OpIAdd %int %result %early
    OpReturn";
