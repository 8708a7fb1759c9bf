//! Adds a dead block that nothing branches to. It is in no construct, so it may branch anywhere.

use super::unreachable::{exit_after, has_stranded_loop, listed_before};
use crate::transform::{
    control::{
        edges::{reconverges_maximally, unused_value},
        splittable,
    },
    prelude::*,
};

pub struct Site {
    after: BlockRef,
    terminator: Instruction,
    /// Each target, and the values for its phis.
    edges: Vec<(BlockRef, Vec<Id>)>,
}

impl Transformation for AddUnreachableBlock {
    const ROLE: Role = Role::new(Family::Reach, 8);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let after = cx.block(self.after_block_id)?;
        let end = after.terminator();
        let terminator = match self.target_id[..] {
            [] => exit_after(cx, self.exit, end)?,
            [target] => Instruction::branch(target),
            [yes, no] => {
                may_fork(cx.block(yes)?, cx.block(no)?)?;
                let condition = listed_before(cx.value(self.condition_id)?, end)?;
                condition.such_that(condition.ty.is_bool(), "is no boolean")?;
                Instruction::branch_if(condition, yes, no)
            }
            _ => return Err(Refusal::new("there are more than two targets")),
        };
        let values = self.phi_to_value.to_map();
        let feed = |phi: Inst<'_>| {
            let id = values.get(&phi.id()).ok_or(Refusal::of(phi, "has no value for the edge"))?;
            listed_before(cx.value(id)?.of_type(phi.type_id())?, end).map(Value::id)
        };
        let mut edges = Vec::new();
        for id in &self.target_id {
            let target = may_target(cx, after, cx.block(id)?)?;
            edges.push((target.handle(), target.phis().map(feed).collect::<Result<_, _>>()?));
        }
        Ok(Site { after: after.handle(), terminator, edges })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let block = edit.add_block_after(site.after, self.fresh_id);
        edit.append(block, site.terminator);
        for (target, values) in site.edges {
            edit.add_incoming(target, self.fresh_id.into(), values);
        }
        edit.facts.add_dead(self.fresh_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let after = anchor(p)?;
        let mut message = Self { after_block_id: after.get(), ..Self::default() };
        let targets = any_targets(p, p.cx().block(after)?);
        message.target_id = words(targets.iter().copied());
        let phis = targets.iter().flat_map(|target| target.phis());
        for (phi, ty) in phis.map(|phi| (phi.id(), phi.type_id())).collect::<Vec<_>>() {
            message.phi_to_value.push(UInt32Pair::of(phi, unused_value(p, ty, after)?));
        }
        if message.target_id.is_empty() {
            message.exit = p.any_exit(after)?;
        } else if message.target_id.len() == 2 {
            let ty = p.bool_type()?;
            message.condition_id = unused_value(p, ty, after)?;
        }
        let block = p.define(|fresh_id| Self { fresh_id, ..message })?;
        p.maybe_do_damage(block, 85);
        Ok(())
    }
}

/// `target`, if a new block that is listed after `after` may branch to it.
fn may_target<'m>(
    cx: Context<'m>,
    after: Block<'m>,
    target: Block<'m>,
) -> Result<Block<'m>, Refusal> {
    require(target.function() == after.function(), "the target is in another function")?;
    require(target.position() > 0, "the entry block cannot be a target")?;
    require(!reconverges_maximally(cx), "paths may join only where they reconverge")?;
    let flow = cx.flow(target.function());
    let is_clear = flow.is_structurally_reachable(target) || !has_stranded_loop(&flow);
    require(is_clear, "an unreachable loop could get a way in past its header")?;
    let takes_data = target.phis().all(|phi| phi.ty().is_some_and(Type::is_plain));
    require(takes_data, "a phi takes more than plain data").map(|()| target)
}

/// Refuses two targets that would need a merge instruction.
fn may_fork(yes: Block<'_>, no: Block<'_>) -> Result<(), Refusal> {
    require(yes != no && (yes.has_role() || no.has_role()), "the branch would be a selection")
}

/// The block to list the new one after: often one that is cut just after a store, so that a
/// compiler which runs the new block overwrites a value that is still needed.
fn anchor(p: &mut Proposer<'_>) -> Result<Id, Refusal> {
    let cx = p.cx();
    let cut = |after_store: bool| {
        p.find_point(|point| {
            let follows_store = point.previous().is_some_and(|inst| inst.op() == Op::Store);
            require(follows_store || !after_store, "it follows no store")?;
            Ok((splittable(cx, point)?.id(), point.handle()))
        })
    };
    let (block, first) = match p.below(10) {
        0..4 => return p.find_block(|block| Ok(block.id())),
        4..8 => cut(true).or_else(|_| cut(false))?,
        _ => cut(false)?,
    };
    p.split_before(first).map(|_| block)
}

/// Up to two targets: what follows the anchor, the ways out of the constructs around it, or any.
fn any_targets<'s>(p: &'s Proposer<'_>, after: Block<'s>) -> Vec<Block<'s>> {
    let (cx, function) = (p.cx(), after.function());
    let flow = cx.flow(function);
    let any = |kind: usize| {
        let headers = std::iter::once(after).chain(flow.enclosing_headers(after));
        let declared = headers.flat_map(|h| h.merge_block().into_iter().chain(h.continue_target()));
        let near = match kind {
            0 | 1 => p.pick(after.successors()),
            2 | 3 => p.pick(declared).or_else(|_| p.pick(after.successors())),
            _ => p.pick(function.blocks().skip(1)),
        };
        near.and_then(|target| may_target(cx, after, target)).ok()
    };
    let mut targets: Vec<_> = any(p.below(5)).filter(|_| p.chance(75)).into_iter().collect();
    if let ([first], Some(second)) = (&targets[..], any(2).filter(|_| p.chance(25)))
        && may_fork(*first, second).is_ok()
    {
        targets.insert(p.below(2), second);
    }
    targets
}

#[cfg(test)]
mod tests {
    use super::{super::unreachable::exit, *};
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %int %int_0 %entry %next %latch
        %more = OpSLessThan %bool %i %int_3
        OpLoopMerge %end %latch None
        OpBranchConditional %more %body %end
        %body = OpLabel
        OpBranch %latch
        %latch = OpLabel
        %next = OpIAdd %int %i %int_1
        OpBranch %loop
        %end = OpLabel
        OpReturn
        %lost = OpLabel
        OpLoopMerge %out %again None
        OpBranch %again
        %again = OpLabel
        OpBranch %lost
        %out = OpLabel
        OpReturn
        OpFunctionEnd
        %f = OpFunction %void None %fn
        %f_entry = OpLabel
        OpReturn";

    fn add(t: &Fixture, targets: &str, phis: &str) -> AddUnreachableBlock {
        AddUnreachableBlock {
            fresh_id: t.id("new"),
            after_block_id: t.id("body"),
            exit: exit(Op::Return, 0),
            target_id: t.ids(targets),
            condition_id: t.id("more"),
            phi_to_value: t.pairs(phis),
        }
    }

    #[test]
    fn it_exits_or_branches_anywhere() {
        for (targets, ending) in [
            ("", "OpReturn"),
            ("latch", "OpBranch %latch"),
            ("body", "OpBranch %body"),
            ("loop end", "OpBranchConditional %more %loop %end"),
        ] {
            let mut t = Fixture::new("", BODY);
            t.apply(add(&t, targets, "i:i"));
            t.assert_has(&format!("OpBranch %latch\n%new = OpLabel\n{ending}\n%latch = OpLabel"));
            assert!(t.facts().is_dead(t.id("new")));
        }
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", BODY);
        for (targets, phis, reason) in [
            ("entry", "", "entry block"),
            ("f_entry", "", "another function"),
            ("again", "", "past its header"),
            ("loop", "", "%i has no value"),
            ("loop", "i:next", "not listed earlier"),
            ("loop", "i:more", "wrong type"),
            ("loop body", "i:i", "would be a selection"),
            ("end end", "", "would be a selection"),
            ("end latch body", "", "more than two"),
        ] {
            t.refuses(add(&t, targets, phis), reason);
        }
        let condition_id = t.id("i");
        t.refuses(AddUnreachableBlock { condition_id, ..add(&t, "body end", "") }, "no boolean");
        for (op, reason) in
            [(Op::Kill, "fragment"), (Op::ReturnValue, "wrong type"), (Op::Nop, "no exit")]
        {
            t.refuses(AddUnreachableBlock { exit: exit(op, t.id("i")), ..add(&t, "", "") }, reason);
        }
    }
}
