//! Moves a block's last pure instruction that the block does not use into its successors, with a
//! phi where they meet. The copies and the phi are synonyms.
//!
//! The operands are available at the top of each copy's block, so every copy has the value that the
//! original would have, also around a loop. Facts about the old id stay, though it is removed.

use crate::transform::{control::joins::decorations_fit_phi, prelude::*};

/// The block that gets a phi, and its edges: the block whose copy comes in, and the predecessor.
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
    const ROLE: Role = Role::new(Family::Value, 8);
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
        // Most results are used in their own block, so they can move only once that block is split.
        let cut = || {
            p.find_point(|point| {
                let last =
                    point.previous().filter(|last| last.op().is_pure() && cx.has_live_use(*last));
                let block = last.and_then(Inst::block).filter(|block| !block.is_loop_header());
                Ok((block.or_refuse("nothing could move")?.id(), point.handle()))
            })
        };
        let block = match find(p, p.one_of([1, 2, 2])) {
            Ok(block) => block,
            Err(_) => {
                let (block, first) = cut()?;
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
        // Names and decorations go with the old id.
        for operand in self.inst.uses().filter(|u| u.user.section().is_none()) {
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
        let (inst, flow) = (self.inst, cx.flow(block.function()));
        if self.join.is_some() {
            cx.may_join(cx.value(inst)?.ty)?;
            decorations_fit_phi(cx, inst)?;
        }
        let mut decorations = cx.module.decorations(inst).into_iter();
        cx.strictly(
            || decorations.all(|d| d.decoration() == Some(Decoration::NoContraction)),
            "decorated copies may differ",
        )?;
        let follows = |&target: &Block<'m>| target != block && flow.dominates(block, target);
        cx.strictly(
            || inst.is_speculatable() || self.targets.iter().all(follows),
            "a copy would run where the instruction did not",
        )?;
        cx.may_recompute(inst)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    /// A selection whose header ends with `inst`, and whose second edge leads to `other`.
    fn fixture(globals: &str, inst: &str, other: &str, join: &str) -> Fixture {
        let second = if other == "else" { "%else = OpLabel\nOpBranch %join" } else { "" };
        let body = format!(
            "%x = {inst}
             OpSelectionMerge %join None
             OpBranchConditional %true %then %{other}
             %then = OpLabel
             %inside = OpCopyObject %int %x
             OpBranch %join
             {second}
             %join = OpLabel
             {join}
             OpReturn"
        );
        Fixture::new(globals, &body)
    }

    const SUM: &str = "OpIAdd %int %int_1 %int_2";
    const USE: &str = "%after = OpCopyObject %int %x";

    fn down(t: &Fixture, block: &str, map: &str) -> PropagateInstructionDown {
        PropagateInstructionDown {
            block_id: t.id(block),
            phi_fresh_id: t.id("phi"),
            successor_id_to_fresh_id: t.pairs(map),
        }
    }

    #[test]
    fn the_copies_meet_in_a_phi_and_keep_the_decorations() {
        let mut t = fixture("OpName %x \"x\"\nOpDecorate %x NoContraction", SUM, "else", USE);
        t.apply(down(&t, "entry", "then:a else:b"));
        t.assert_has("%a = OpIAdd %int %int_1 %int_2\n%inside = OpCopyObject %int %a");
        t.assert_has("%phi = OpPhi %int %a %then %b %else\n%after = OpCopyObject %int %phi");
        t.assert_has("OpDecorate %b NoContraction\nOpDecorate %a NoContraction");
        assert!(t.are_synonyms("a", "b") && t.are_synonyms("a", "phi"));
    }

    #[test]
    fn a_merge_block_that_is_a_successor_gets_a_copy_with_an_overflow_id() {
        let mut t = fixture("", SUM, "join", USE).knowing("dead then");
        t.apply(down(&t, "entry", "then:a"));
        let after = t.shader.module().def(t.id("after")).unwrap();
        assert_eq!((after.id_at(0).get(), after.def_at(0).unwrap().op()), (1000, Op::IAdd));
        assert!(t.is_irrelevant("a") && t.facts().data_of(t.id("a").into()).len() == 0);
    }

    #[test]
    fn a_division_does_not_move_onto_other_paths() {
        let body = "
            %n = OpCopyObject %int %int_0
            OpSelectionMerge %join None
            OpBranchConditional %false %then %join
            %then = OpLabel
            %q = OpSDiv %int %int_1 %n
            OpBranch %join
            %join = OpLabel
            OpReturn";
        let mut t = Fixture::new("", body);
        t.apply_leniently(down(&t, "then", "join:a"), "where the instruction did not");
    }

    #[test]
    fn a_loop_header_gets_no_copy_of_what_changes_each_trip() {
        let body = "
            OpBranch %loop
            %loop = OpLabel
            %i = OpPhi %int %int_0 %entry %next %loop
            %next = OpIAdd %int %i %int_1
            %x = OpIMul %int %i %i
            OpLoopMerge %exit %loop None
            OpBranchConditional %false %loop %exit
            %exit = OpLabel
            %after = OpCopyObject %int %x
            OpReturn";
        let mut t = Fixture::new("", body);
        t.apply(down(&t, "loop", "loop:a exit:b"));
        t.assert_has("%next = OpIAdd %int %i %int_1\nOpLoopMerge %exit %loop None");
        t.assert_has("%b = OpIMul %int %i %i\n%after = OpCopyObject %int %b");
        t.refuses(down(&t, "loop", "exit:c"), "no instruction that can move down");
    }

    #[test]
    fn copies_that_could_differ_are_lenient_only() {
        let mut t = fixture("", SUM, "else", USE).knowing("irrelevant int_2");
        t.apply_leniently(down(&t, "entry", "then:a else:b"), "could come to differ");
        let mut t = fixture("OpDecorate %x RelaxedPrecision", SUM, "else", USE);
        t.apply_leniently(down(&t, "entry", "then:a else:b"), "decorated copies");
    }

    #[test]
    fn refusals() {
        let t = fixture("", SUM, "join", "%p = OpPhi %int %x %entry %inside %then");
        t.refuses(down(&t, "entry", "then:a join:b"), "a phi in a successor");
        let t = fixture("", SUM, "else", &format!("OpReturn\n%orphan = OpLabel\n{USE}"));
        t.refuses(down(&t, "entry", "then:a else:b"), "no copy would reach");
        t.refuses(down(&t, "orphan", ""), "is unreachable");
        let t = fixture("; spv1.4\nOpDecorate %x NoSignedWrap", SUM, "else", USE);
        t.refuses(down(&t, "entry", "then:a else:b"), "no phi may have");
    }
}
