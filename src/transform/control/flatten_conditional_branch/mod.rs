//! Runs both arms of an if in a row. The phis where they met become selects, and each side effect
//! keeps a small guard of its own, with an irrelevant placeholder for any result.

mod diamond;
mod guard;
#[cfg(test)]
mod tests;

use super::duplicate_region_with_selection::{duplicate, is_copyable};
use crate::transform::prelude::*;
use diamond::{Diamond, fits_select, may_leave_arm, placeholder_type};
use std::collections::BTreeMap;

/// The most guards that a proposal adds.
const MAX_GUARDS: usize = 24;

type Guards = BTreeMap<InstRef, SideEffectWrapperInfo>;

pub struct Site {
    header: BlockRef,
    condition: Id,
    /// The true arm and the false arm.
    arms: [Vec<BlockRef>; 2],
    join: BlockRef,
    guards: Guards,
    /// Each phi of the join, and the select that replaces it.
    selects: Vec<(InstRef, Instruction)>,
    /// The vectors of the condition that those use, by their length.
    selectors: BTreeMap<u32, Instruction>,
}

impl FlattenConditionalBranch {
    /// The indices of the arm that will run first and of the other.
    fn order(&self) -> [usize; 2] {
        if self.true_branch_first { [0, 1] } else { [1, 0] }
    }

    fn selector_ids(&self) -> [u32; 3] {
        [
            self.fresh_id_for_bvec2_selector,
            self.fresh_id_for_bvec3_selector,
            self.fresh_id_for_bvec4_selector,
        ]
    }

    /// The guard that the message gives each instruction. Of two, the earlier counts.
    fn given_guards(&self, cx: Context<'_>) -> Guards {
        let guards = self.side_effect_wrapper_info.iter().rev();
        guards
            .filter_map(|&guard| Some((cx.inst(guard.instruction).ok()?.handle(), guard)))
            .collect()
    }

    /// The vector of the condition for a select of this type, if it is to have one.
    fn selector(
        &self,
        cx: Context<'_>,
        condition: Value<'_>,
        ty: Type<'_>,
    ) -> Result<Option<Instruction>, Refusal> {
        let lanes = ty.lanes();
        let id = (2..).zip(self.selector_ids()).find(|&(n, id)| n == lanes && id != 0);
        let Some((_, id)) = id else {
            let is_optional = !ty.is_vector() || cx.version() >= Version::V1_4;
            return require(is_optional, "a vector select needs a vector condition").map(|()| None);
        };
        let mask = cx.vector_type(condition.ty, lanes).or_refuse("a boolean vector is missing")?;
        let parts = (0..lanes).map(|_| condition);
        Ok(Some(Instruction::value(Op::CompositeConstruct, mask, id).ids(parts)))
    }
}

impl Transformation for FlattenConditionalBranch {
    const ROLE: Role = Role::new(Family::Control, 7);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        let guards = self.side_effect_wrapper_info.iter().flat_map(SideEffectWrapperInfo::ids);
        guards.chain(self.selector_ids()).filter(|&id| id != 0).collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        let diamond = cx.block(self.header_block_id).and_then(|header| Diamond::under(cx, header));
        let Ok(diamond) = diamond else { return };
        let given = self.given_guards(cx);
        for inst in self.order().into_iter().rev().flat_map(|arm| diamond.guarded(arm)) {
            if !given.contains_key(&inst.handle()) {
                self.side_effect_wrapper_info.push(SideEffectWrapperInfo::drawn(cx, inst, fresh));
            }
        }
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let diamond = Diamond::under(cx, cx.block(self.header_block_id)?)?;
        let (given, mut guards) = (self.given_guards(cx), Guards::new());
        for inst in diamond.guarded(0).chain(diamond.guarded(1)) {
            let guard = given.get(&inst.handle()).or_refuse("a side effect has no guard")?;
            guard.check(cx, &diamond, inst)?;
            guards.insert(inst.handle(), *guard);
        }

        let (mut selects, mut selectors) = (Vec::new(), BTreeMap::new());
        for phi in diamond.join.phis().filter(|_| !diamond.is_empty()) {
            let ty = cx.ty(phi.type_id())?;
            let selector = self.selector(cx, diamond.condition, ty)?;
            let by = selector.as_ref().map_or(diamond.condition.id(), Instruction::id);
            let select =
                Instruction::value(Op::Select, ty, phi).ids([by]).ids(diamond.choices(phi));
            selects.push((phi.handle(), select));
            selectors.extend(selector.map(|selector| (ty.lanes(), selector)));
        }
        Ok(Site {
            header: diamond.header.handle(),
            condition: diamond.condition.id(),
            join: diamond.join.handle(),
            arms: diamond.arms.map(|arm| arm.into_iter().map(Block::handle).collect()),
            guards,
            selects,
            selectors,
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        site.selects.into_iter().for_each(|(phi, select)| edit.replace(phi, select));
        site.selectors.into_values().for_each(|selector| _ = edit.prepend(site.join, selector));
        let merge = edit.block(site.header).end().handle();
        edit.remove(merge);

        // Each block is listed after the one that now branches to it.
        let mut last = site.header;
        for arm in self.order() {
            for (n, &block) in site.arms[arm].iter().enumerate() {
                let label = edit.block(block).id();
                edit.move_block_after(block, last);
                if n == 0 {
                    let from = edit.block(last).id();
                    edit.set_terminator(last, Instruction::branch(label));
                    edit.rename_predecessor(block, self.header_block_id.into(), from);
                }
                last = block;
                let insts: Vec<_> = edit.block(block).insts().map(Inst::handle).collect();
                for inst in insts {
                    let Some(guard) = site.guards.get(&inst) else { continue };
                    let (rest, labels) =
                        guard.enclose(edit, (last, inst), (site.condition, arm == 0));
                    // spirv-fuzz knows only a block's first guard to be dead, and replay must agree.
                    if last == block {
                        labels.into_iter().for_each(|new| edit.inherit_dead(new, label));
                    }
                    last = rest;
                }
            }
        }
        let join = edit.block(site.join).id();
        edit.set_terminator(last, Instruction::branch(join));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let found = p.find_block_with(Op::SelectionMerge, |header| {
            let diamond = Diamond::under(p.cx(), header)?;
            // Flattening a guard would only make another.
            let insts = diamond.arms.iter().flatten().flat_map(|block| block.insts());
            let is_guard = diamond.guarded(0).chain(diamond.guarded(1)).count() == 1
                && insts.filter(|inst| !inst.op().is_terminator()).count() <= 2;
            require(!is_guard || p.chance(10), "it is a guard").map(|()| header.id())
        });
        match found {
            Ok(header) if p.chance(85) => flatten(p, header),
            _ => flatten_a_duplicate(p),
        }
    }
}

/// Duplicates some straight code and flattens the selection, so that its values pass through selects.
pub(super) fn flatten_a_duplicate(p: &mut Proposer<'_>) -> Result<(), Refusal> {
    let region = p.new_region(|cx, inst| {
        !inst.op().is_merge()
            && is_copyable(cx, inst)
            && may_leave_arm(cx, inst).is_ok()
            && placeholder_type(inst).is_none_or(|ty| fits_select(cx, ty))
    })?;
    let header = duplicate(p, region, Relevance::Relevant)?;
    flatten(p, header)
}

/// Declares what the guards and selects under a header need, and flattens it.
fn flatten(p: &mut Proposer<'_>, header: Id) -> Result<(), Refusal> {
    let cx = p.cx();
    let diamond = Diamond::under(cx, cx.block(header)?)?;
    let guarded: Vec<_> = diamond.guarded(0).chain(diamond.guarded(1)).collect();
    require(guarded.len() <= MAX_GUARDS, "there are too many side effects")?;
    let results: Vec<_> = guarded.into_iter().filter_map(placeholder_type).map(Type::id).collect();
    let has_selectors = cx.version() < Version::V1_4 || p.chance(50);
    let is_needed = |lanes| diamond.join.phis().any(|phi| phi.ty().map(Type::lanes) == Some(lanes));
    let needed = [2, 3, 4].map(|lanes| (has_selectors && is_needed(lanes)).then_some(lanes));
    let boolean = diamond.condition.ty.id();

    for ty in results {
        p.number(ty, 0, Relevance::Irrelevant)?;
    }
    for lanes in needed.into_iter().flatten() {
        p.vector_type(boolean, lanes)?;
    }
    let [two, three, four] = needed.map(|lanes| lanes.map_or(0, |_| p.fresh()));
    p.apply(FlattenConditionalBranch {
        header_block_id: header.get(),
        true_branch_first: p.chance(50),
        fresh_id_for_bvec2_selector: two,
        fresh_id_for_bvec3_selector: three,
        fresh_id_for_bvec4_selector: four,
        side_effect_wrapper_info: Vec::new(),
    })
}
