//! Moves a block's last pure instruction that the block does not use into its successors, with a
//! phi where they meet. The copies and the phi are synonyms.
//!
//! The operands are available at the top of each copy's block, so every copy has the value that the
//! original would have, also around a loop. Facts about the old id are left to outlive it.

use crate::transform::prelude::*;

/// The block that gets a phi, and the target behind each of its predecessors.
type Join<'m> = (Block<'m>, Vec<(Block<'m>, Block<'m>)>);

/// Where an instruction goes.
struct Move<'m> {
    inst: Inst<'m>,
    /// The blocks that get a copy.
    targets: Vec<Block<'m>>,
    join: Option<Join<'m>>,
    /// Each use, with the block whose new value it takes.
    uses: Vec<(OperandRef, Block<'m>)>,
}

pub struct Site {
    original: InstRef,
    /// Each with the instruction that it goes after.
    new: Vec<(InstRef, Instruction)>,
    uses: Vec<(OperandRef, Id)>,
}

impl Transformation for PropagateInstructionDown {
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        let phi = Some(self.phi_fresh_id).filter(|&id| id != 0);
        self.successor_id_to_fresh_id.values().chain(phi).collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        if let Ok(plan) = cx.block(self.block_id).and_then(|block| Move::out_of(cx, block)) {
            self.successor_id_to_fresh_id.complete(plan.targets, fresh);
        }
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let Move { inst, targets, join, uses } = Move::out_of(cx, cx.block(self.block_id)?)?;
        let fresh = self.successor_id_to_fresh_id.to_map();
        let id_in = |block: Block<'_>| match fresh.get(&block.id()) {
            Some(&id) if targets.contains(&block) => id,
            _ => self.phi_fresh_id.into(),
        };
        let mut new = Vec::new();
        for &target in &targets {
            let mut copy = inst.get().clone();
            copy.set_id(id_in(target));
            new.push((target.phis().last().unwrap_or(target.label()).handle(), copy));
        }
        if let Some((block, sources)) = join {
            require(self.phi_fresh_id != 0, "a fresh id is missing")?;
            let incoming = sources.into_iter().map(|(target, from)| (id_in(target), from.id()));
            let phi = Instruction::phi(inst.type_id(), self.phi_fresh_id, incoming);
            new.push((block.label().handle(), phi));
        }
        let uses = uses.into_iter().map(|(operand, block)| (operand, id_in(block))).collect();
        Ok(Site { original: inst.handle(), new, uses })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let old = edit.inst(site.original).id();
        let was_irrelevant = edit.facts.is_irrelevant(edit.inst(site.original));
        let mut first = None;
        for (anchor, inst) in site.new {
            let id = inst.id();
            let new = edit.insert_after(anchor, inst);
            edit.copy_decorations(old, id);
            if was_irrelevant {
                edit.facts.add_irrelevant(id);
            } else if !edit.facts.is_irrelevant(edit.inst(new)) {
                edit.inherit_irrelevant_pointee(id, old);
                edit.record_synonym(Datum::whole(id), Datum::whole(*first.get_or_insert(id)));
            }
        }
        site.uses.into_iter().for_each(|(operand, id)| edit.set_operand(operand, id));
        edit.erase(site.original);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let cx = p.cx();
        let find = |p: &Proposer<'_>, fewest: usize| {
            p.find_block(|block| {
                let plan = Move::out_of(p.cx(), block)?;
                let is_worthwhile = plan.targets.len() >= fewest && !plan.uses.is_empty();
                require(is_worthwhile, "little would change").map(|()| block.id())
            })
        };
        // Most results are used in their own block, until it is cut.
        let cut = p.find_point(|point| {
            let last =
                point.previous().filter(|last| last.op().is_pure() && cx.has_live_use(*last));
            let block = last.and_then(Inst::block).filter(|block| !block.is_loop_header());
            Ok((block.or_refuse("nothing could move")?.id(), point.handle()))
        });
        let block = match find(p, p.one_of([1, 2, 2])) {
            Ok(block) => block,
            Err(_) => {
                let (block, first) = cut?;
                p.split_before(first)?;
                if p.chance(40) {
                    p.dead_block_after(block)?;
                }
                block
            }
        };
        (0..p.between(1, 3)).try_for_each(|_| {
            p.apply(PropagateInstructionDown {
                block_id: block.get(),
                phi_fresh_id: p.fresh(),
                successor_id_to_fresh_id: Vec::new(),
            })
        })
    }
}

impl<'m> Move<'m> {
    fn out_of(cx: Context<'m>, block: Block<'m>) -> Result<Self, Refusal> {
        cx.reachable_block(block)?;
        let is_spare = |inst: &Inst<'_>| inst.uses().all(|u| u.user.block() != Some(block));
        let inst = block.insts().rev().filter(|inst| inst.op().is_pure()).find(is_spare);
        let inst = inst.ok_or(Refusal::of(block, "has no instruction that can move down"))?;

        let has_operands = |target: &Block<'m>| {
            let top = target.insts().next().unwrap_or(target.label());
            inst.id_operands().filter_map(Use::def).all(|def| cx.is_available(def, top))
        };
        // spirv-fuzz visits the last one first, which decides between copies that both reach a use.
        let targets: Vec<_> = block.successors().into_iter().rev().filter(has_operands).collect();
        require(!targets.is_empty(), "no successor has the operands")?;
        let mut plan = Move { inst, targets, join: None, uses: Vec::new() };
        plan.join = plan.find_join(cx, block);
        plan.uses = plan.find_uses(cx, block)?;
        plan.is_safe(cx, block).map(|()| plan)
    }

    /// The merge block of the nearest construct, if a copy reaches it along every edge.
    fn find_join(&self, cx: Context<'m>, block: Block<'m>) -> Option<Join<'m>> {
        let flow = cx.flow(block.function());
        let join = block.merge_block().or_else(|| flow.enclosing_header(block)?.merge_block())?;
        let joins_type = !self.inst.ty()?.is_pointer()
            || cx.has_capability(Capability::VariablePointersStorageBuffer);
        if !joins_type || !flow.dominates(block, join) || self.targets.contains(&join) {
            return None;
        }
        let source = |from| Some((*self.targets.iter().find(|&&t| flow.dominates(t, from))?, from));
        Some((join, join.predecessors().into_iter().map(source).collect::<Option<_>>()?))
    }

    fn find_uses(
        &self,
        cx: Context<'m>,
        block: Block<'m>,
    ) -> Result<Vec<(OperandRef, Block<'m>)>, Refusal> {
        let flow = cx.flow(block.function());
        let homes = self.targets.iter().copied().chain(self.join.as_ref().map(|(join, _)| *join));
        let mut uses = Vec::new();
        for operand in self.inst.uses().filter(|u| u.user.function().is_some()) {
            let is_too_early = operand.user.op() == Op::Phi
                && operand.user.block().is_some_and(|block| self.targets.contains(&block));
            require(!is_too_early, "a phi in a successor uses the result")?;
            let needed = operand.point().and_then(Inst::block);
            let home = homes.clone().find(|&home| needed.is_some_and(|b| flow.dominates(home, b)));
            uses.push((operand.handle(), home.or_refuse("no copy would reach a use")?));
        }
        Ok(uses)
    }

    fn is_safe(&self, cx: Context<'m>, block: Block<'m>) -> Result<(), Refusal> {
        use Decoration::{NoContraction, NonUniform, RelaxedPrecision};
        let (inst, flow) = (self.inst, cx.flow(block.function()));
        let decorations = cx.module.decorations(inst);
        let has_only = |allowed: &[Decoration]| {
            decorations.iter().all(|d| d.decoration().is_some_and(|d| allowed.contains(&d)))
        };
        if self.join.is_some() {
            cx.may_join(cx.value(inst)?.ty)?;
            let fits_phi = has_only(&[NoContraction, RelaxedPrecision, NonUniform]);
            require(fits_phi, "a decoration does not fit a phi")?;
        }
        cx.strictly(|| has_only(&[NoContraction]), "decorated copies may differ")?;
        let follows = |&target: &Block<'m>| target != block && flow.dominates(block, target);
        cx.strictly(
            || inst.is_speculatable() || self.targets.iter().all(follows),
            "a copy would run where the instruction did not",
        )?;
        cx.may_recompute(inst)
    }
}
