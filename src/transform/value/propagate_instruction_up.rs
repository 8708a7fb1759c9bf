//! Copies a block's first movable instruction into each predecessor, and leaves a phi of the copies
//! under the old id. A copy takes from the block's phis what they would take on its edge.

use crate::transform::prelude::*;

pub struct Site {
    block: BlockRef,
    original: InstRef,
    /// Each with the instruction that it goes before.
    copies: Vec<(InstRef, Instruction)>,
    phi: Instruction,
}

impl Transformation for PropagateInstructionUp {
    const ROLE: Role = Role::new(Family::Value, 8);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        self.predecessor_id_to_fresh_id.values().collect()
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let block = cx.block(self.block_id)?;
        let (inst, mut copies) = copies(cx, block)?;
        let (fresh, mut incoming) = (self.predecessor_id_to_fresh_id.to_map(), Vec::new());
        for (from, copy) in &mut copies {
            copy.set_id(*fresh.get(&from.id()).ok_or(Refusal::of(*from, "has no fresh id"))?);
            incoming.push((copy.id(), from.id()));
        }
        Ok(Site {
            block: block.handle(),
            original: inst.handle(),
            copies: copies.into_iter().map(|(from, copy)| (from.end().handle(), copy)).collect(),
            phi: Instruction::phi(inst.type_id(), inst, incoming),
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        edit.erase(site.original);
        edit.prepend(site.block, site.phi);
        site.copies.into_iter().for_each(|(end, copy)| _ = edit.insert_before(end, copy));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let cx = p.cx();
        let find = |fewest: usize| {
            p.find_block(|block| {
                require(block.predecessors().len() >= fewest, "it has too few predecessors")?;
                copies(cx, block).map(|_| block.id())
            })
        };
        let block = match find(p.one_of([1, 2, 2])) {
            Ok(block) => block,
            Err(_) => {
                let first = p.find_point(|point| {
                    let fits = point.op().is_pure() && cx.value(point)?.ty.is_plain();
                    require(fits, "it cannot move").map(|()| point.handle())
                })?;
                p.split_before(first)?
            }
        };
        // Each move can free the instruction that used the result.
        (0..p.between(1, 3)).try_for_each(|_| {
            let mut predecessor_id_to_fresh_id = Vec::new();
            predecessor_id_to_fresh_id
                .complete(p.cx().block(block)?.predecessors(), &mut || p.fresh());
            p.apply(PropagateInstructionUp { block_id: block.get(), predecessor_id_to_fresh_id })
        })
    }
}

/// The first pure instruction that needs nothing from its block but phis.
fn movable<'m>(cx: Context<'m>, block: Block<'m>) -> Result<Inst<'m>, Refusal> {
    let joins_pointers = cx.has_capability(Capability::VariablePointersStorageBuffer);
    let is_early = |def: Inst<'_>| def.op() == Op::Phi || def.block() != Some(block);
    let fits = |ty: Type<'_>| {
        ty.kind() != TypeKind::SampledImage && (joins_pointers || !ty.holds(Holds::POINTER))
    };
    let found = block.insts().find(|inst| {
        inst.op().is_pure()
            && inst.ty().is_some_and(fits)
            && inst.id_operands().filter_map(Use::def).all(is_early)
    });
    found.ok_or(Refusal::of(block, "has no instruction that can move up"))
}

/// The instruction to move, and its form in each predecessor.
fn copies<'m>(
    cx: Context<'m>,
    block: Block<'m>,
) -> Result<(Inst<'m>, Vec<(Block<'m>, Instruction)>), Refusal> {
    let predecessors = block.predecessors();
    require(!predecessors.is_empty(), "the block has no predecessor")?;
    let inst = movable(cx, block)?;
    cx.may_join(cx.value(inst)?.ty)?;
    cx.keeps_no_decoration(inst)?;
    cx.strictly(
        || inst.is_speculatable() || is_inevitable(inst, &predecessors),
        "the instruction would leave its guard",
    )?;

    let mut copies = Vec::new();
    for from in predecessors {
        let mut copy = inst.get().clone();
        for operand in inst.id_operands() {
            let mut def = cx.def(operand.id())?;
            if def.block() == Some(block) {
                let taken = def.id_at(def.incoming_slot(from.id()).unwrap_or(0));
                def = cx.value(taken)?.valid_in([operand])?.def;
                cx.strictly(
                    || cx.facts.is_dead(from) || !cx.facts.is_irrelevant(def),
                    "a phi takes an irrelevant value, so the copy and the phi could come to differ",
                )?;
                copy.operands[operand.slot] = Operand::Id(def.id());
            }
            // Unreachable code may use whatever is listed before it.
            let is_earlier = def.block().is_some_and(|home| home.position() <= from.position());
            let is_excused = is_earlier && !cx.is_strict() && !cx.is_reachable(from);
            require(is_excused || cx.is_available(def, from.end()), "an operand is not available")?;
        }
        copies.push((from, copy));
    }
    Ok((inst, copies))
}

/// Whether an instruction runs whenever a predecessor of its block ends. A call may never return.
fn is_inevitable(inst: Inst<'_>, predecessors: &[Block<'_>]) -> bool {
    let mut earlier = std::iter::successors(inst.previous(), |inst| inst.previous());
    predecessors.iter().all(|from| from.successors().len() == 1)
        && earlier.all(|inst| inst.op() != Op::FunctionCall)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    /// A loop whose header and body start with these instructions.
    fn fixture(header: &str, body: &str) -> Fixture {
        let body = format!(
            "OpBranch %loop
             %loop = OpLabel
             %i = OpPhi %int %int_0 %entry %next %latch
             %old = OpPhi %int %int_3 %entry %i %latch
             {header}
             %next = OpIAdd %int %i %int_1
             %more = OpSLessThan %bool %next %int_3
             OpLoopMerge %exit %latch None
             OpBranchConditional %more %latch %exit
             %latch = OpLabel
             {body}
             OpBranch %loop
             %exit = OpLabel
             OpReturn"
        );
        Fixture::new("", &body)
    }

    fn up(t: &Fixture, block: &str, map: &str) -> PropagateInstructionUp {
        PropagateInstructionUp { block_id: t.id(block), predecessor_id_to_fresh_id: t.pairs(map) }
    }

    #[test]
    fn the_copy_on_the_back_edge_may_use_the_moved_id() {
        let mut t = fixture("", "");
        t.apply(up(&t, "loop", "entry:first latch:later"));
        t.assert_has(
            "%first = OpIAdd %int %int_0 %int_1
             OpBranch %loop
             %loop = OpLabel
             %next = OpPhi %int %first %entry %later %latch",
        );
        t.assert_has("%later = OpIAdd %int %next %int_1\nOpBranch %loop");
    }

    #[test]
    fn a_phi_that_takes_another_phi_is_resolved_once() {
        let mut t = fixture("%q = OpSDiv %int %i %old", "");
        t.apply(up(&t, "loop", "entry:first latch:later"));
        t.assert_has("%later = OpSDiv %int %next %i");
    }

    #[test]
    fn only_harmless_instructions_leave_their_guard() {
        let mut t = fixture("", "%q = OpSDiv %int %i %int_2");
        t.apply(up(&t, "latch", "loop:early"));
        t.assert_has("%early = OpSDiv %int %i %int_2\nOpLoopMerge %exit %latch None");
        let mut t = fixture("", "%q = OpSDiv %int %int_2 %i");
        t.apply_leniently(up(&t, "latch", "loop:early"), "leave its guard");
        let mut t = fixture(
            "%v = OpCompositeConstruct %ivec2 %i %i",
            "%x = OpVectorExtractDynamic %int %v %next",
        );
        t.apply_leniently(up(&t, "latch", "loop:early"), "leave its guard");
    }

    #[test]
    fn a_synonym_of_a_phi_does_not_get_its_own_irrelevant_operand() {
        let mut t = fixture("%same = OpCopyObject %int %old", "")
            .knowing("irrelevant int_3; synonym same old");
        t.apply_leniently(up(&t, "loop", "entry:first latch:later"), "could come to differ");
    }

    #[test]
    fn refusals() {
        let t = fixture("", "%word = OpAccessChain %ptr_word %data %int_0 %i");
        t.refuses(up(&t, "entry", ""), "no predecessor");
        t.refuses(up(&t, "latch", "loop:early"), "no instruction that can move up");
        t.refuses(up(&t, "loop", "entry:first"), "%latch has no fresh id");
    }
}
