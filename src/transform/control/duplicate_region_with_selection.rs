//! Puts a region in one arm of a new selection and a copy of it in the other. Phis in the new
//! merge block join every value that was available after the region, and take over its uses there.
//!
//! The copy gets no facts, which is safe: the copy of a dead block never runs, and is treated as
//! if it might. Facts about the originals hold wherever those are still available.

use super::{
    edges::{may_add_selection, only_predecessor},
    joins::{decorations_fit_phi, fits_phi, needs_no_decoration},
};
use crate::transform::{prelude::*, region::Region};

/// The most instructions that a proposal copies, so that copies of copies stay small.
const MAX_COPIED: usize = 150;

pub struct Site {
    predecessor: BlockRef,
    entry: BlockRef,
    exit: BlockRef,
    blocks: Vec<BlockRef>,
    /// The copy of each label and result in the region.
    copies: IdMap<Id>,
    /// The type, the id and the phi of each value that is joined.
    joined: Vec<[Id; 3]>,
}

impl Transformation for DuplicateRegionWithSelection {
    const ROLE: Role = Role::new(Family::Control, 7);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        [self.new_entry_fresh_id, self.merge_label_fresh_id]
            .into_iter()
            .chain(self.original_label_to_duplicate_label.values())
            .chain(self.original_id_to_duplicate_id.values())
            .chain(self.original_id_to_phi_id.values())
            .collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        let Ok(region) = cx.region(self.entry_block_id, self.exit_block_id) else { return };
        let mut maps = [
            &mut self.original_label_to_duplicate_label,
            &mut self.original_id_to_duplicate_id,
            &mut self.original_id_to_phi_id,
        ]
        .map(|pairs| (pairs.to_map(), pairs));
        let mut fill = |which: usize, key: Id| {
            let (known, pairs) = &mut maps[which];
            if !known.contains_key(&key) {
                pairs.push(UInt32Pair::of(key, fresh()));
            }
        };
        for block in region.blocks() {
            fill(0, block.id());
            for def in block.insts().filter(|inst| inst.id() != Id::NONE) {
                fill(1, def.id());
                if is_joined(cx, &region, def) {
                    fill(2, def.id());
                }
            }
        }
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let region = cx.region(self.entry_block_id, self.exit_block_id)?;
        let predecessor = duplicable(cx, &region)?;
        fit_condition(cx.value(self.condition_id)?, predecessor.terminator())?;

        let find =
            |map: &IdMap<Id>, id| map.get(&id).copied().ok_or(Refusal::of(id, "is unmapped"));
        let labels = self.original_label_to_duplicate_label.to_map();
        let ids = self.original_id_to_duplicate_id.to_map();
        let phis = self.original_id_to_phi_id.to_map();
        let (mut copies, mut joined) = (IdMap::default(), Vec::new());
        for block in region.blocks() {
            copies.insert(block.id(), find(&labels, block.id())?);
        }
        for def in region.insts().filter(|inst| inst.id() != Id::NONE) {
            copies.insert(def.id(), find(&ids, def.id())?);
            if is_joined(cx, &region, def) {
                joined.push([def.type_id(), def.id(), find(&phis, def.id())?]);
            }
        }
        Ok(Site {
            predecessor: predecessor.handle(),
            entry: region.entry.handle(),
            exit: region.exit.handle(),
            blocks: region.blocks().map(Block::handle).collect(),
            copies,
            joined,
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let copy_of = |id: Id| site.copies.get(&id).copied().unwrap_or(id);
        let (entry, exit) = (Id::from(self.entry_block_id), Id::from(self.exit_block_id));
        let (header, merge) = (Id::from(self.new_entry_fresh_id), self.merge_label_fresh_id);

        let predecessor = edit.block(site.predecessor).id();
        edit.redirect_edge(site.predecessor, entry, header);
        edit.rename_predecessor(site.entry, predecessor, header);
        let header = edit.add_block_before(site.entry, header);
        edit.append(header, Instruction::selection_merge(merge));
        edit.append(header, Instruction::branch_if(self.condition_id, entry, copy_of(entry)));

        let terminator = edit.block(site.exit).terminator().handle();
        let merge = edit.split_block(site.exit, terminator, merge);
        for &[ty, id, phi] in &site.joined {
            let is_outside =
                |u: Use<'_>| u.user.block().is_none_or(|b| !site.copies.contains_key(&b.id()));
            edit.replace_uses(id, phi, is_outside);
            let incoming = [(id, exit), (copy_of(id), copy_of(exit))];
            edit.insert_before(terminator, Instruction::phi(ty, phi, incoming));
        }

        // The copies follow the exit, and the merge block follows the exit's copy.
        let mut previous = site.exit;
        for &block in &site.blocks {
            let label = copy_of(edit.block(block).id());
            let insts: Vec<_> = edit.block(block).insts().map(|inst| inst.get().clone()).collect();
            previous = edit.add_block_after(previous, label);
            for mut inst in insts {
                inst.set_id(copy_of(inst.id()));
                inst.map_ids(copy_of);
                edit.append(previous, inst);
            }
            if block == site.exit {
                previous = merge;
            }
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let cx = p.cx();
        let find = || {
            p.find_region(|region| {
                duplicable(cx, region)?;
                require(region.insts().any(|inst| !inst.op().is_terminator()), "it is empty")?;
                Ok((region.entry.id(), region.exit.id()))
            })
        };
        let region = match p.chance(30).then(find) {
            Some(Ok(region)) => region,
            _ => p.new_region(is_copyable)?,
        };
        let relevance = if p.chance(70) { Relevance::Relevant } else { Relevance::Irrelevant };
        duplicate(p, region, relevance).map(drop)
    }
}

/// Duplicates a region on any condition, or on one that is relevant. Returns the new header.
pub(super) fn duplicate(
    p: &mut Proposer<'_>,
    (entry, exit): (Id, Id),
    relevance: Relevance,
) -> Result<Id, Refusal> {
    let cx = p.cx();
    let region = cx.region(entry, exit)?;
    require(region.insts().count() <= MAX_COPIED, "the region is too large")?;
    let point = duplicable(cx, &region)?.terminator();
    let found = p.find_value(point, |value| {
        let value = if relevance == Relevance::Relevant { value.relevant()? } else { value };
        fit_condition(value, point).map(Value::id)
    });
    let condition = found.or_else(|_| p.boolean(p.chance(50), relevance))?;
    let merge_label_fresh_id = p.fresh();
    p.define(|new_entry_fresh_id| DuplicateRegionWithSelection {
        new_entry_fresh_id,
        condition_id: condition.get(),
        merge_label_fresh_id,
        entry_block_id: entry.get(),
        exit_block_id: exit.get(),
        ..Default::default()
    })
}

/// Whether an instruction means the same in either arm of a new selection.
pub(super) fn is_copyable<'m>(cx: Context<'m>, inst: Inst<'m>) -> bool {
    !cx.is_convergent(inst) && needs_no_decoration(cx, inst)
}

fn fit_condition<'m>(value: Value<'m>, point: Inst<'m>) -> Result<Value<'m>, Refusal> {
    value.such_that(value.ty.is_bool(), "is no boolean")?.available_at(point)?.defined_at(point)
}

/// Whether a result of the region gets a phi.
fn is_joined<'m>(cx: Context<'m>, region: &Region<'m>, def: Inst<'m>) -> bool {
    def.ty().is_some_and(fits_phi) && cx.is_available(def, region.exit.terminator())
}

/// The block before a region, if the region may be duplicated.
fn duplicable<'m>(cx: Context<'m>, region: &Region<'m>) -> Result<Block<'m>, Refusal> {
    let predecessor = only_predecessor(region.entry)?;
    require(region.exit.merge_inst().is_none(), "the region's exit is a header")?;
    may_add_selection(cx, predecessor.function())?;
    let has_stray_phi = region.stray_targets(cx).any(|block| block.phis().next().is_some());
    require(!has_stray_phi, "a phi takes a value from unreachable code")?;
    for def in region.insts().filter(|&def| is_joined(cx, region, def)) {
        decorations_fit_phi(cx, def)?;
    }
    for def in region.outputs() {
        // Unreachable code may use it from above the place where its phi will be listed.
        let is_early = |u: Use<'_>| {
            let above = |b: Block<'_>| !region.contains(b) && b.position() < region.exit.position();
            u.user.op() != Op::Phi && u.user.block().is_some_and(above)
        };
        if !is_joined(cx, region, def) || def.uses().any(is_early) {
            return Err(Refusal::of(def, "is used after the region, where no phi can carry it"));
        }
    }
    cx.strictly(
        || region.insts().all(|inst| is_copyable(cx, inst)),
        "the region has a convergent or decorated instruction",
    )?;
    Ok(predecessor)
}

#[cfg(test)]
mod tests {
    use super::{super::dead_edge::LOOP, *};
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        OpBranch %head
        %head = OpLabel
        %a = OpPhi %int %int_1 %entry
        %word = OpAccessChain %ptr_word %data %int_0 %a
        OpSelectionMerge %join None
        OpBranchConditional %false %then %join
        %then = OpLabel
        OpStore %word %a
        OpBranch %join
        %join = OpLabel
        OpBranch %after
        %after = OpLabel
        %b = OpPhi %int %a %join
        %c = OpIEqual %bool %a %b
        OpReturn";

    fn copy(t: &Fixture, entry: &str, exit: &str, condition: &str) -> DuplicateRegionWithSelection {
        DuplicateRegionWithSelection {
            new_entry_fresh_id: t.id("fork"),
            condition_id: t.id(condition),
            merge_label_fresh_id: t.id("merge"),
            entry_block_id: t.id(entry),
            exit_block_id: t.id(exit),
            original_label_to_duplicate_label: t.pairs("head:head2 then:then2 join:join2"),
            original_id_to_duplicate_id: t.pairs("a:a2 int_0:surplus"),
            original_id_to_phi_id: t.pairs("a:either"),
        }
    }

    #[test]
    fn a_phi_takes_over_the_later_uses() {
        let mut t = Fixture::new("", BODY).knowing("dead then");
        t.apply(copy(&t, "head", "join", "true"));
        t.assert_has(
            "OpBranch %fork
             %fork = OpLabel
             OpSelectionMerge %merge None
             OpBranchConditional %true %head %head2
             %head = OpLabel
             %a = OpPhi %int %int_1 %fork",
        );
        t.assert_has(
            "%join = OpLabel
             OpBranch %merge
             %head2 = OpLabel
             %a2 = OpPhi %int %int_1 %fork
             %1000 = OpAccessChain %ptr_word %data %int_0 %a2
             OpSelectionMerge %join2 None
             OpBranchConditional %false %then2 %join2
             %then2 = OpLabel
             OpStore %1000 %a2
             OpBranch %join2
             %join2 = OpLabel
             OpBranch %merge
             %merge = OpLabel
             %either = OpPhi %int %a %join %a2 %join2
             OpBranch %after
             %after = OpLabel
             %b = OpPhi %int %either %merge
             %c = OpIEqual %bool %either %b",
        );
        assert!(t.facts().is_dead(t.id("then")) && !t.facts().is_dead(t.id("then2")));
    }

    #[test]
    fn the_merge_block_takes_over_a_back_edge() {
        let mut t = Fixture::new("", LOOP);
        t.apply(copy(&t, "back", "back", "true"));
        t.assert_has("%merge = OpLabel\nOpBranch %loop");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", BODY);
        t.refuses(copy(&t, "entry", "join", "true"), "exactly one predecessor");
        t.refuses(copy(&t, "head", "head", "true"), "exit is a header");
        t.refuses(copy(&t, "head", "join", "int_0"), "is no boolean");
        t.refuses(copy(&t, "head", "join", "c"), "not available");
        let t = Fixture::new("", &BODY.replace("OpReturn", "OpStore %word %b\nOpReturn"));
        t.refuses(copy(&t, "head", "join", "true"), "%word is used after the region");
        let wrapping = BODY.replace("OpPhi %int %int_1 %entry", "OpSNegate %int %int_1");
        let t = Fixture::new("; spv1.4\nOpDecorate %a NoSignedWrap", &wrapping);
        t.refuses(copy(&t, "head", "join", "true"), "no phi may have");
    }

    #[test]
    fn strict_rules_keep_the_meaning() {
        let barrier = BODY.replace("OpStore %word %a", "OpControlBarrier %int_2 %int_2 %int_0");
        for (globals, body, condition, reason) in [
            ("%unknown = OpUndef %bool", BODY, "unknown", "may be undefined"),
            ("OpDecorate %a RelaxedPrecision", BODY, "true", "decorated"),
            ("", &barrier, "true", "convergent"),
        ] {
            let mut t = Fixture::new(globals, body);
            t.apply_leniently(copy(&t, "head", "join", condition), reason);
        }
    }
}
