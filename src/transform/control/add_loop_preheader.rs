//! Gives a loop a single block that leads into it. That block takes over the header's roles in
//! outer constructs, and joins what the header's phis take from outside the loop.

use super::edges::reconverges_maximally;
use crate::transform::prelude::*;

pub struct Site {
    header: BlockRef,
    back_edge: Id,
    /// The branches and merge instructions outside the loop that name its header.
    references: Vec<OperandRef>,
}

impl Transformation for AddLoopPreheader {
    const ROLE: Role = Role::new(Family::Control, 3);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        [&[self.fresh_id], &self.phi_id[..]].concat()
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let header = cx.block(self.loop_header_block)?;
        require(header.is_loop_header(), "the block heads no loop")?;
        let back_edge = cx.flow(header.function()).back_edge_block(header);
        let back_edge = back_edge.or_refuse("nothing leads to the loop")?;
        let entries = header.predecessors().len() - 1;
        require(entries > 0, "nothing leads to the loop")?;

        let is_from_outside = |u: &Use<'_>| match u.user.op() {
            op if op.is_merge() => u.user.block() != Some(header),
            op => op.is_terminator() && u.user.block() != Some(back_edge),
        };
        let references: Vec<_> = header.label().uses().filter(is_from_outside).collect();
        if entries > 1 {
            require(header.phis().count() <= self.phi_id.len(), "a phi has no fresh id")?;
            let is_declared = |u: &Use<'_>| u.user.op().is_merge() || u.user.op() == Op::Switch;
            let may_join = !reconverges_maximally(cx) || references.iter().any(is_declared);
            require(may_join, "paths would join outside any merge block")?;
        }
        let references = references.into_iter().map(Use::handle).collect();
        Ok(Site { header: header.handle(), back_edge: back_edge.id(), references })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let label = Id::from(self.fresh_id);
        let preheader = edit.add_block_before(site.header, label);
        site.references.into_iter().for_each(|operand| edit.set_operand(operand, label));

        let phis = edit.block(site.header).phis().map(|phi| (phi.handle(), phi.get().clone()));
        for (n, (handle, phi)) in phis.collect::<Vec<_>>().into_iter().enumerate() {
            let (back, outside): (Vec<_>, Vec<_>) =
                phi.incoming().partition(|&(_, from)| from == site.back_edge);
            if let [(_, only)] = outside[..] {
                edit.rename_predecessor(site.header, only, label);
                break;
            }
            let joined = Id::from(self.phi_id[n]);
            edit.append(preheader, Instruction::phi(phi.type_id(), joined, outside));
            let incoming = [(joined, label)].into_iter().chain(back);
            edit.replace(handle, Instruction::phi(phi.type_id(), phi.id(), incoming));
        }
        edit.append(preheader, Instruction::branch(self.loop_header_block));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let search = |p: &Proposer<'_>| {
            p.find_block_with(Op::LoopMerge, |header| {
                let phi_id = header.phis().map(|_| p.fresh()).collect();
                Ok(Self { loop_header_block: header.id().get(), fresh_id: p.fresh(), phi_id })
            })
        };
        let message = p.find_or_make(search, AddLoopToCreateIntConstantSynonym::propose)?;
        p.apply(message)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    /// The header is a merge block too, and the back edge is unreachable.
    const BODY: &str = "
        OpSelectionMerge %loop None
        OpBranchConditional %true %then %loop
        %then = OpLabel
        OpBranch %loop
        %loop = OpLabel
        %i = OpPhi %int %int_0 %entry %int_2 %latch %int_1 %then
        OpLoopMerge %end %latch None
        OpBranch %end
        %latch = OpLabel
        OpBranch %loop
        %end = OpLabel
        OpReturn";

    fn add(t: &Fixture, header: &str, label: &str, phis: &str) -> AddLoopPreheader {
        AddLoopPreheader {
            loop_header_block: t.id(header),
            fresh_id: t.id(label),
            phi_id: t.ids(phis),
        }
    }

    #[test]
    fn several_entries_join_and_a_single_one_passes_through() {
        let mut t = Fixture::new("", BODY);
        t.apply(add(&t, "loop", "pre", "start"));
        t.assert_has("OpSelectionMerge %pre None\nOpBranchConditional %true %then %pre");
        t.apply(add(&t, "loop", "inner", ""));
        t.assert_has(
            "%pre = OpLabel
             %start = OpPhi %int %int_0 %entry %int_1 %then
             OpBranch %inner
             %inner = OpLabel
             OpBranch %loop
             %loop = OpLabel
             %i = OpPhi %int %start %inner %int_2 %latch",
        );
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", BODY);
        t.refuses(add(&t, "entry", "pre", ""), "heads no loop");
        t.refuses(add(&t, "loop", "pre", ""), "a phi has no fresh id");
    }
}
