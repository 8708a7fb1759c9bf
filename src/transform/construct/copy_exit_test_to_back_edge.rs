//! Rotates a loop's exit test into its back-edge block, as a copy that works on the values of the
//! next iteration. The test at the top stays, and can only fail the first time.

use super::{
    extent::mapped,
    loops::{Join, Loop, find_loop, renamed_copy},
};
use crate::transform::{
    control::edges::{only_predecessor, plain_successor},
    prelude::*,
};

pub struct Site {
    latch: BlockRef,
    merge: BlockRef,
    /// The block that ends in the test.
    test: BlockRef,
    code: Vec<InstRef>,
    /// What each phi of the header and each result of the test is at the back edge.
    next: IdMap<Id>,
    joins: Vec<Join>,
}

impl Transformation for CopyExitTestToBackEdge {
    const ROLE: Role = Role::new(Family::Construct, 4);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        self.original_to_copy.values().chain(self.result_to_phi.values()).collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        let Ok(it) = Loop::at(cx, self.header_block_id) else { return };
        let Ok((_, code)) = exit_test(cx, &it) else { return };
        self.original_to_copy.complete(code.iter().copied(), fresh);
        self.result_to_phi.complete(it.outliving(it.header.phis().chain(code)), fresh);
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let it = Loop::at(cx, self.header_block_id)?;
        let (test, code) = exit_test(cx, &it)?;
        let carried = it
            .header
            .phis()
            .filter_map(|phi| Some((phi.id(), phi.id_at(phi.incoming_slot(it.latch.id())?))));
        let next = carried.chain(mapped(&self.original_to_copy, code.iter().copied())?).collect();
        let outliving = it.outliving(it.header.phis().chain(code.iter().copied()));
        let joins = mapped(&self.result_to_phi, outliving)?;
        Ok(Site {
            latch: it.latch.handle(),
            merge: it.merge.handle(),
            test: test.handle(),
            code: code.into_iter().map(Inst::handle).collect(),
            next,
            joins: joins.into_iter().map(|pair| it.join(cx, pair)).collect::<Result<_, _>>()?,
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let next = |id: Id| site.next.get(&id).copied().unwrap_or(id);
        let [latch, merge, test] = [site.latch, site.merge, site.test].map(|b| edit.block(b).id());
        let end = edit.block(site.latch).terminator().handle();
        for &inst in &site.code {
            let copy = renamed_copy(edit, inst, next);
            edit.insert_before(end, copy);
        }

        let phis = edit.block(site.merge).phis();
        let values: Vec<_> =
            phis.filter_map(|phi| Some(next(phi.id_at(phi.incoming_slot(test)?)))).collect();
        edit.add_incoming(site.merge, latch, values);
        let exits: Vec<_> = edit.block(site.merge).predecessors().iter().map(|b| b.id()).collect();
        for join in site.joins {
            let def = join.def;
            let incoming = exits.iter().map(|&from| (def, from)).chain([(next(def), latch)]);
            join.add(edit, site.merge, incoming);
        }

        let old = edit.block(site.test).terminator();
        let target =
            |slot| if old.id_at(slot) == merge { merge } else { self.header_block_id.into() };
        let branch = Instruction::branch_if(next(old.id_at(0)), target(1), target(2));
        edit.replace(end, branch);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let header = find_loop(p, |p, it| exit_test(p.cx(), &it).map(|_| it.header.id()))?;
        p.apply(Self { header_block_id: header.get(), ..Default::default() })
    }
}

/// The block that ends in the test at the top of a loop, and all that runs up to there.
fn exit_test<'m>(cx: Context<'m>, it: &Loop<'m>) -> Result<(Block<'m>, Vec<Inst<'m>>), Refusal> {
    it.may_shift_iterations(cx)?;
    plain_successor(cx, it.latch)?;
    let mut blocks = vec![it.header];
    if let Ok(second) = plain_successor(cx, it.header) {
        only_predecessor(second)?;
        require(second.merge_inst().is_none(), "the loop starts with no exit test")?;
        require(second.phis().next().is_none(), "the test has a phi")?;
        blocks.push(second);
    }
    let test = blocks[blocks.len() - 1];
    let is_test = test.branches_to(it.merge) && test.successors().len() == 2;
    require(is_test, "the loop starts with no exit test")?;
    require(!it.merge.is_loop_header(), "the merge block heads a loop")?;

    let is_code = |inst: &Inst<'_>| {
        let op = inst.op();
        !(op == Op::Phi || op.is_merge() || op.is_terminator() || inst.is_non_semantic())
    };
    let code: Vec<_> = blocks.iter().flat_map(|block| block.insts()).filter(is_code).collect();
    let is_repeatable = |inst: &Inst<'_>| inst.id() != Id::NONE && !inst.may_write();
    require(code.iter().all(is_repeatable), "the test has an effect")?;
    // After the loop these stay available but may be an iteration old, which would falsify a synonym.
    let is_related = |def: Inst<'_>| cx.facts.data_of(def.id()).len() > 0;
    let has_fact = it.header.phis().chain(code.iter().copied()).any(is_related);
    require(!has_fact, "a synonym or an equation is about a value of the test")?;
    Ok((test, code))
}

#[cfg(test)]
mod tests {
    use super::{super::extent::LOOP, *};
    use crate::transform::fixture::Fixture;

    fn copy(t: &Fixture) -> CopyExitTestToBackEdge {
        CopyExitTestToBackEdge {
            header_block_id: t.id("loop"),
            original_to_copy: t.pairs("more:again"),
            result_to_phi: t.pairs("i:final"),
        }
    }

    #[test]
    fn the_copy_tests_the_next_value_and_hands_it_out() {
        let phi = "%r = OpPhi %int %i %test %x %leave\nOpStore %out %i";
        let mut t = Fixture::new("", &LOOP.replace("OpStore %out %i", phi));
        t.apply(copy(&t));
        t.assert_has(
            "%again = OpSLessThan %bool %next %int_3
             OpBranchConditional %again %loop %end
             %end = OpLabel
             %final = OpPhi %int %i %test %i %leave %next %latch
             %r = OpPhi %int %i %test %x %leave %next %latch
             OpStore %out %final",
        );
    }

    #[test]
    fn no_synonym_falls_an_iteration_behind() {
        let body = LOOP.replace("OpStore %out %i", "%same = OpCopyObject %int %i");
        let t = Fixture::new("", &body).knowing("synonym same i");
        t.refuses(copy(&t), "a synonym or an equation");
    }

    #[test]
    fn refusals() {
        for (old, new, reason) in [
            ("%more =", "OpStore %out %i\n%more =", "has an effect"),
            ("%more =", "%v = OpLoad %int %out Volatile\n%more =", "has an effect"),
            ("OpBranchConditional %more %body %end", "OpBranch %body", "no exit test"),
            ("%latch None", "%latch MinIterations 2", "counts iterations"),
        ] {
            let t = Fixture::new("; spv1.4", &LOOP.replace(old, new));
            t.refuses(copy(&t), reason);
        }
    }
}
