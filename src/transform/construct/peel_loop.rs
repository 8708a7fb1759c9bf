//! Runs a loop's first iteration in a copy, and the others under an `if`.
//!
//! The copy is still a loop, whose back edge is never taken, so its breaks and continues stay as
//! they are. A phi after it tells a break from the end of the iteration.

use super::{
    extent::mapped,
    loops::{Join, Loop, find_loop, renamed_copy},
};
use crate::transform::{
    control::{
        edges::{may_add_selection, plain_successor},
        splittable,
    },
    prelude::*,
};

/// The most instructions that a proposal copies.
const MAX_COPIED: usize = 150;

pub struct Site {
    before: BlockRef,
    blocks: Vec<BlockRef>,
    header: BlockRef,
    latch: BlockRef,
    merge: BlockRef,
    copies: IdMap<Id>,
    /// Each phi of the header, and the one that feeds it from the copy.
    carried: Vec<(Id, Id)>,
    joins: Vec<Join>,
    flag: Flag,
}

/// The boolean that says whether the loop goes on after the copy.
struct Flag {
    ty: Id,
    /// The value for which it does.
    repeat_on: bool,
    /// The constant that is not that value.
    stop: Id,
    /// Its value at the back edge.
    at_latch: Id,
}

impl Transformation for PeelLoop {
    const ROLE: Role = Role::new(Family::Construct, 4);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        let maps = [&self.original_to_copy, &self.phi_to_carried, &self.result_to_phi];
        let own = [self.guard_fresh_id, self.flag_fresh_id, self.join_fresh_id];
        own.into_iter().chain(maps.into_iter().flat_map(Pairs::values)).collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        let Ok(it) = Loop::at(cx, self.header_block_id) else { return };
        self.original_to_copy.complete(defined(&it), fresh);
        self.phi_to_carried.complete(it.header.phis(), fresh);
        self.result_to_phi.complete(it.outliving(results(&it)), fresh);
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let it = Loop::at(cx, self.header_block_id)?;
        let before = peelable(cx, &it)?;
        let back = it.latch.terminator();
        let is_conditional = it.latch.branches_to(it.merge);
        let repeat_on = !is_conditional || back.id_at(1) == it.header.id();
        let stop = cx.boolean(!repeat_on, Relevance::Relevant)?;
        let at_latch = match is_conditional {
            true => back.id_at(0),
            false => cx.boolean(true, Relevance::Relevant)?.id(),
        };
        let joins = mapped(&self.result_to_phi, it.outliving(results(&it)))?;
        Ok(Site {
            before: before.handle(),
            blocks: it.blocks.iter().map(|block| block.handle()).collect(),
            header: it.header.handle(),
            latch: it.latch.handle(),
            merge: it.merge.handle(),
            copies: mapped(&self.original_to_copy, defined(&it))?.into_iter().collect(),
            carried: mapped(&self.phi_to_carried, it.header.phis())?,
            joins: joins.into_iter().map(|pair| it.join(cx, pair)).collect::<Result<_, _>>()?,
            flag: Flag { ty: stop.type_id(), repeat_on, stop: stop.id(), at_latch },
        })
    }

    fn apply(&self, mut site: Site, edit: &mut Edit<'_>) {
        let [before, header, latch, merge] =
            [site.before, site.header, site.latch, site.merge].map(|block| edit.block(block).id());
        let (guard, join) = (Id::from(self.guard_fresh_id), Id::from(self.join_fresh_id));
        site.copies.insert(merge, guard);
        let copy_of = |id: Id| site.copies.get(&id).copied().unwrap_or(id);
        let repeat_or = |condition: Id, repeat: Id, leave: Id| match site.flag.repeat_on {
            true => Instruction::branch_if(condition, repeat, leave),
            false => Instruction::branch_if(condition, leave, repeat),
        };

        let mut exits = Vec::new();
        for &block in &site.blocks {
            let label = edit.block(block).id();
            let insts: Vec<_> = edit.block(block).insts().map(Inst::handle).collect();
            let copy = edit.add_block_before(site.header, copy_of(label));
            for inst in insts {
                let inst = renamed_copy(edit, inst, copy_of);
                edit.append(copy, inst);
            }
            edit.inherit_dead(copy_of(label), label);
            if label == latch {
                edit.set_terminator(copy, repeat_or(site.flag.stop, copy_of(header), guard));
            }
            if edit.block(copy).terminator().targets().any(|to| to == guard) {
                exits.push(label);
            }
        }
        edit.redirect_edge(site.before, header, copy_of(header));

        let guard_block = edit.add_block_before(site.header, guard);
        let phi = |ty, id: Id, at_latch: Id, at_break: Id| {
            let value = |from| if from == latch { copy_of(at_latch) } else { at_break };
            Instruction::phi(ty, id, exits.iter().map(|&from| (value(from), copy_of(from))))
        };
        let flag = Id::from(self.flag_fresh_id);
        edit.append(guard_block, phi(site.flag.ty, flag, site.flag.at_latch, site.flag.stop));
        let phis = edit.block(site.header).phis().map(|old| (old.handle(), old.get().clone()));
        for ((handle, old), &(_, new)) in phis.collect::<Vec<_>>().into_iter().zip(&site.carried) {
            let from = |block| old.incoming_slot(block).map_or(Id::NONE, |slot| old.id_at(slot));
            edit.append(guard_block, phi(old.type_id(), new, from(latch), from(before)));
            edit.copy_decorations(old.id(), new);
            let incoming = [(new, guard), (from(latch), latch)];
            edit.replace(handle, Instruction::phi(old.type_id(), old.id(), incoming));
        }
        edit.append(guard_block, Instruction::selection_merge(join));
        edit.append(guard_block, repeat_or(flag, header, join));
        edit.inherit_dead(guard, header);

        let first = edit.block(site.merge).start().handle();
        let join_block = edit.split_block(site.merge, first, join);
        edit.inherit_dead(join, merge);
        for joined in site.joins {
            let incoming = [(joined.def, merge), (copy_of(joined.def), guard)];
            joined.add(edit, join_block, incoming);
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let header = find_loop(p, |p, it| {
            let size: usize = it.blocks.iter().map(|block| block.insts().len()).sum();
            require(size <= MAX_COPIED, "the loop is too large")?;
            let is_copy = it.merge.is_selection_header() && it.merge.phis().next().is_some();
            require(!is_copy, "it was peeled off already")?;
            peelable(p.cx(), &it).map(|_| it.header.id())
        })?;
        p.boolean(true, Relevance::Relevant)?;
        p.boolean(false, Relevance::Relevant)?;
        p.apply(Self {
            header_block_id: header.get(),
            guard_fresh_id: p.fresh(),
            flag_fresh_id: p.fresh(),
            join_fresh_id: p.fresh(),
            ..Default::default()
        })
    }
}

fn results<'m>(it: &Loop<'m>) -> impl Iterator<Item = Inst<'m>> {
    it.blocks.iter().flat_map(|block| block.insts()).filter(|inst| inst.id() != Id::NONE)
}

/// The labels and results of a loop.
fn defined(it: &Loop<'_>) -> Vec<Id> {
    it.blocks.iter().map(|block| block.id()).chain(results(it).map(|def| def.id())).collect()
}

/// The block before a loop, if the loop may be peeled.
fn peelable<'m>(cx: Context<'m>, it: &Loop<'m>) -> Result<Block<'m>, Refusal> {
    it.may_shift_iterations(cx)?;
    may_add_selection(cx, it.header.function())?;
    let outside = |block: Block<'m>| block.predecessors().into_iter().filter(|&b| !it.contains(b));
    let (&[before], false) = (&outside(it.header).collect::<Vec<_>>()[..], it.header.has_role())
    else {
        return Err(Refusal::new("the loop has no preheader"));
    };
    plain_successor(cx, before)?;
    let mut entered =
        it.blocks.iter().copied().filter(|&block| block != it.header).chain([it.merge]);
    require(entered.all(|block| outside(block).next().is_none()), "a stray block enters the loop")?;
    require(it.blocks.first() == Some(&it.header), "a block is listed before the header")?;
    // The copy goes before the header, and an unreachable block may use whatever is listed earlier.
    let stranded = it.blocks.iter().filter(|&&block| !cx.is_reachable(block));
    let operands = stranded.flat_map(|block| block.insts()).flat_map(Inst::id_operands);
    let mut homes = operands.filter_map(|u| u.def().filter(|def| def.op() != Op::Label)?.block());
    require(
        homes.all(|home| it.contains(home) || home.position() < it.header.position()),
        "an unreachable block uses a value from after the loop",
    )?;

    require(it.merge.phis().next().is_none(), "the merge block has a phi")?;
    require(it.merge.continue_of().is_none(), "the merge block is a continue target")?;
    splittable(cx, it.merge.start())?;
    for def in it.outliving(results(it)) {
        cx.value(def)?.available_at(it.latch.terminator())?;
    }
    Ok(before)
}

#[cfg(test)]
mod tests {
    use super::{
        super::extent::{LOOP, with_barrier},
        *,
    };
    use crate::transform::fixture::Fixture;

    fn peel(t: &Fixture) -> PeelLoop {
        PeelLoop {
            header_block_id: t.id("loop"),
            guard_fresh_id: t.id("guard"),
            flag_fresh_id: t.id("flag"),
            join_fresh_id: t.id("after"),
            original_to_copy: t
                .pairs("loop:loop1 test:test1 leave:leave1 latch:latch1 i:i1 next:next1"),
            phi_to_carried: t.pairs("i:second"),
            result_to_phi: t.pairs("i:final"),
        }
    }

    #[test]
    fn the_loop_goes_on_from_the_copy_unless_that_broke() {
        let mut t = Fixture::new("", LOOP).knowing("dead leave");
        t.apply(peel(&t));
        t.assert_has(
            "OpBranchConditional %false %loop1 %guard
             %guard = OpLabel
             %flag = OpPhi %bool %false %test1 %false %leave1 %true %latch1
             %second = OpPhi %int %int_0 %test1 %int_0 %leave1 %next1 %latch1
             OpSelectionMerge %after None
             OpBranchConditional %flag %loop %after
             %loop = OpLabel
             %i = OpPhi %int %second %guard %next %latch",
        );
        t.assert_has("%final = OpPhi %int %i %end %i1 %guard\nOpStore %out %final");
        assert!(t.facts().is_dead(t.id("leave1")));
    }

    #[test]
    fn a_conditional_back_edge_decides_in_its_own_sense() {
        let back = "OpBranchConditional %low %end %loop\n%end";
        let body = LOOP.replace("OpBranch %loop\n    %end", back);
        let mut t = Fixture::new("%low = OpSpecConstantTrue %bool", &body);
        t.apply(peel(&t));
        t.assert_has("%flag = OpPhi %bool %true %test1 %true %leave1 %low %latch1");
        t.assert_has("OpBranchConditional %flag %after %loop");
    }

    #[test]
    fn refusals() {
        for (old, new, reason) in [
            ("%latch None", "%latch MinIterations 2", "counts iterations"),
            ("OpStore %out %i", "%r = OpPhi %int %i %test %x %leave", "has a phi"),
            ("OpReturn", "OpReturn\n%stray = OpLabel\nOpBranch %last", "stray block"),
        ] {
            let t = Fixture::new("; spv1.4", &LOOP.replace(old, new));
            t.refuses(peel(&t), reason);
        }
        let late = "%late = OpIAdd %int %i %i\nOpReturn\n%never = OpLabel\nOpStore %out %late\nOpUnreachable";
        let body = LOOP.replace("%join None", "%never None").replace("OpReturn", late);
        let t = Fixture::new("", &body);
        t.refuses(peel(&t), "uses a value from after the loop");
        let pointer = "%word = OpAccessChain %ptr_word %data %int_0 %i\n%more =";
        let t = Fixture::new("", &LOOP.replace("%more =", pointer).replace("%out %i", "%word %i"));
        t.refuses(peel(&t), "%word fits no phi");
        let mut t = Fixture::new("", &with_barrier(LOOP, "body"));
        t.apply_leniently(peel(&t), "convergent");
    }
}
