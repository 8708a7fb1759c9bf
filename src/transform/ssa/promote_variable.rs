//! Replaces a local variable by SSA values, with phis on the iterated dominance frontier of its
//! stores wherever a load can still see it.

use super::{
    paths::may_carry,
    propagate_copy::{try_to_propagate, turn_into_copy},
};
use crate::{
    analysis::{Flow, Graph},
    transform::{memory::pointer::may_drop_memory_operands, prelude::*},
};

/// The most variables that one proposal promotes.
const MAX_VARIABLES: u32 = 6;

pub struct Site {
    phis: Vec<(BlockRef, Instruction)>,
    /// Each load, and what it reads.
    loads: Vec<(InstRef, Id)>,
    /// The stores, the debug information, and last the variable.
    removed: Vec<InstRef>,
}

impl Transformation for PromoteVariable {
    const ROLE: Role = Role::new(Family::Ssa, 10);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        self.block_to_phi.values().collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        if let Ok(local) = Local::of(cx, self.variable_id) {
            let blocks = local.phi_blocks(&self.block_to_phi.to_map());
            self.block_to_phi.complete(blocks, fresh);
        }
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let local = Local::of(cx, self.variable_id)?;
        let initial =
            cx.value(local.variable.id_at(1).some().unwrap_or(self.initial_value_id.into()))?;
        let is_fixed = initial.def.op().is_constant() || initial.def.op() == Op::Undef;
        initial.such_that(is_fixed && initial.def.function().is_none(), "is no global constant")?;
        let initial = may_carry(cx, initial.of_type(local.ty)?.id(), local.variable)?;

        let named = self.block_to_phi.to_map();
        let blocks = local.phi_blocks(&named);
        let phi_ids: IdMap<Id> =
            blocks.iter().filter_map(|b| Some((b.id(), *named.get(&b.id())?))).collect();
        // A block is listed after its dominators. One that has none starts from the initial value.
        let mut at_end = vec![initial; local.accesses.len()];
        let mut loads = Vec::new();
        for block in local.flow.function().blocks() {
            let inherited = local.flow.immediate_dominator(block).map(|b| at_end[b.position()]);
            let mut value = phi_ids.get(&block.id()).copied().or(inherited).unwrap_or(initial);
            for access in &local.accesses[block.position()] {
                match access.op() {
                    Op::Store => value = access.id_at(1),
                    _ => loads.push((access.handle(), value)),
                }
            }
            at_end[block.position()] = value;
        }
        let phis = blocks.iter().filter_map(|block| {
            let incoming = block.predecessors().into_iter().map(|b| (at_end[b.position()], b.id()));
            Some((block.handle(), Instruction::phi(local.ty, phi_ids.get(&block.id())?, incoming)))
        });
        let users = local.variable.uses().map(|u| u.user).filter(|user| user.block().is_some());
        let removed = users.filter(|user| user.op() != Op::Load).chain([local.variable]);
        let mut removed: Vec<_> = removed.map(Inst::handle).collect();
        removed.sort_unstable_by_key(|&inst| (inst == local.variable.handle(), inst));
        removed.dedup();
        Ok(Site { phis: phis.collect(), loads, removed })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        for (block, phi) in site.phis {
            let id = phi.id();
            edit.prepend(block, phi);
            edit.copy_decorations(self.variable_id.into(), id);
        }
        site.loads.iter().for_each(|&(load, value)| turn_into_copy(edit, load, value));
        site.removed.into_iter().for_each(|inst| edit.erase(inst));
        if !self.keep_copies {
            site.loads.iter().for_each(|&(copy, _)| try_to_propagate(edit, copy));
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let make = PushIdThroughVariable::propose;
        let first = p.find_or_make(|p| find_variable(p, None), make)?;
        let function = p.cx().local(first)?.1.function().handle();
        promote(p, first)?;
        for _ in 1..p.one_of([1, 2, MAX_VARIABLES]) {
            promote(p, find_variable(p, Some(function))?)?;
        }
        Ok(())
    }
}

/// A variable that may be promoted.
struct Local<'m> {
    variable: Inst<'m>,
    ty: Type<'m>,
    flow: Flow<'m>,
    /// The loads and stores of each block, in order.
    accesses: Vec<Vec<Inst<'m>>>,
}

impl<'m> Local<'m> {
    fn of(cx: Context<'m>, id: impl Into<Id>) -> Result<Self, Refusal> {
        let (variable, entry) = cx.local(id)?;
        require(variable.op() == Op::Variable, "it is no local variable")?;
        let ty = cx.plain_type(cx.value(variable)?.pointer()?.1)?;
        let decorations = cx.decorations(variable);
        let fit = decorations.iter().all(|d| d.decoration() == Some(Decoration::RelaxedPrecision));
        require(fit, "the variable has a decoration that no phi may have")?;
        let mut accesses = vec![Vec::new(); entry.function().blocks().len()];
        for Use { user, slot } in variable.uses() {
            let Some(block) = user.block() else { continue };
            match (user.op(), slot) {
                (Op::Load, 0) => {}
                (Op::Store, 0) => _ = may_carry(cx, user.id_at(1), user)?,
                _ if user.is_non_semantic() && user.uses().len() == 0 => continue,
                _ => return Err(Refusal::of(variable, "is not only loaded and stored whole")),
            }
            may_drop_memory_operands(cx, user)?;
            accesses[block.position()].push(user);
        }
        accesses.iter_mut().for_each(|list| list.sort_unstable_by_key(|inst| inst.position()));
        Ok(Local { variable, ty, flow: cx.flow(entry.function()), accesses })
    }

    fn stores_in(&self, block: usize) -> bool {
        self.accesses[block].iter().any(|access| access.op() == Op::Store)
    }

    /// For each block, whether a load can see what the variable holds on entry to it.
    fn liveness(&self) -> Vec<bool> {
        let mut backwards = Graph::with_nodes(self.accesses.len());
        for from in (0..self.accesses.len()).filter(|&block| !self.stores_in(block)) {
            self.flow.branches().successors(from).for_each(|to| backwards.add_edge(to, from));
        }
        let loads_first = |&b: &usize| self.accesses[b].first().is_some_and(|a| a.op() == Op::Load);
        let mut is_live = vec![false; self.accesses.len()];
        for block in backwards.postorder((0..self.accesses.len()).filter(loads_first)) {
            is_live[block] = true;
        }
        is_live
    }

    /// The blocks that get a phi, as listed, if the `wanted` ones are to have one.
    fn phi_blocks(&self, wanted: &IdMap<Id>) -> Vec<Block<'m>> {
        let (flow, is_live) = (&self.flow, self.liveness());
        let mut frontier = Graph::with_nodes(is_live.len());
        let mut last_join = vec![0; is_live.len()];
        let candidates = flow.function().blocks().skip(1);
        let candidates = candidates.filter(|&b| is_live[b.position()] && flow.is_reachable(b));
        for join in candidates.clone() {
            let (top, at) = (flow.immediate_dominator(join), join.position());
            for from in join.predecessors().into_iter().filter(|&from| flow.is_reachable(from)) {
                let above = std::iter::successors(Some(from), |&b| flow.immediate_dominator(b));
                let is_new =
                    |b: &Block<'_>| std::mem::replace(&mut last_join[b.position()], at) != at;
                let above = above.take_while(|&b| Some(b) != top).take_while(is_new);
                above.for_each(|block| frontier.add_edge(block.position(), at));
            }
        }
        let stores = (0..is_live.len()).filter(|&block| self.stores_in(block));
        let extra =
            candidates.filter(|block| wanted.contains_key(&block.id())).map(Block::position);
        let roots = stores.flat_map(|block| frontier.successors(block)).chain(extra);
        let mut positions = frontier.postorder(roots);
        positions.sort_unstable();
        positions.into_iter().filter_map(|position| flow.function().block_at(position)).collect()
    }
}

/// A variable that something loads, mostly one that needs a phi.
fn find_variable(p: &Proposer<'_>, within: Option<FuncRef>) -> Result<Id, Refusal> {
    let search = |needs_phi: bool| {
        let accept = |variable: Inst<'_>| {
            require(variable.uses().any(|u| u.user.op() == Op::Load), "nothing loads it")?;
            let local = Local::of(p.cx(), variable)?;
            let fits = !needs_phi || !local.phi_blocks(&IdMap::default()).is_empty();
            require(fits, "it needs no phi").map(|()| variable.id())
        };
        match within.and_then(|function| p.cx().module.function(function).entry()) {
            Some(entry) => p.find(entry.insts().take(entry.start().position()), accept),
            None => p.find_op(Op::Variable, accept),
        }
    };
    search(p.chance(70)).or_else(|_| search(false))
}

/// Promotes a variable, now and then with phis that it does not need.
fn promote(p: &mut Proposer<'_>, variable: Id) -> Result<(), Refusal> {
    let local = Local::of(p.cx(), variable)?;
    let (ty, is_live) = (local.ty.id(), local.liveness());
    let share = p.one_of([0, 0, 0, 25]);
    let extra = local.flow.function().blocks().skip(1).filter(|b| is_live[b.position()]);
    let extra = extra.filter(|_| p.chance(share)).take(4);
    let block_to_phi = extra.map(|block| UInt32Pair::of(block, p.fresh())).collect();
    let initial = match local.variable.id_at(1).some() {
        Some(_) => Id::NONE,
        None if is_live[0] && p.chance(30) => p.any_constant(ty, Relevance::Relevant)?,
        None => p.undef(ty)?,
    };
    p.apply(PromoteVariable {
        variable_id: variable.get(),
        initial_value_id: initial.get(),
        block_to_phi,
        keep_copies: p.chance(10),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const GLOBALS: &str = "%undef = OpUndef %int\nOpName %a \"a\"";
    /// A loop that swaps `a` and `b`, and sets `c` on some trips.
    const BODY: &str = "
        %a = OpVariable %ptr_int Function %int_1
        %b = OpVariable %ptr_int Function
        %c = OpVariable %ptr_int Function
        OpStore %b %int_2
        OpBranch %loop
        %loop = OpLabel
        %x = OpLoad %int %a
        %y = OpLoad %int %b
        OpStore %a %y
        OpStore %b %x
        OpLoopMerge %end %latch None
        OpBranchConditional %true %set %latch
        %set = OpLabel
        OpStore %c %x
        OpBranch %latch
        %lost = OpLabel
        %w = OpLoad %int %a
        OpStore %c %w
        OpBranch %latch
        %latch = OpLabel
        OpBranchConditional %false %loop %end
        %end = OpLabel
        %z = OpLoad %int %c
        %sum = OpIAdd %int %z %y
        OpReturn";

    fn promote(t: &Fixture, variable: &str, phis: &str) -> PromoteVariable {
        PromoteVariable {
            variable_id: t.id(variable),
            initial_value_id: t.id("undef"),
            block_to_phi: t.pairs(phis),
            keep_copies: false,
        }
    }

    #[test]
    fn a_swap_becomes_two_phis_and_an_unset_variable_is_undefined() {
        let mut t = Fixture::new(GLOBALS, BODY);
        t.apply(promote(&t, "a", "loop:pa"));
        t.apply(promote(&t, "b", "loop:pb"));
        t.apply(promote(&t, "c", "loop:pc latch:qc end:rc entry:surplus"));
        t.assert_has(
            "%loop = OpLabel
             %pc = OpPhi %int %undef %entry %qc %latch
             %pb = OpPhi %int %int_2 %entry %pa %latch
             %pa = OpPhi %int %int_1 %entry %pb %latch
             OpLoopMerge %end %latch None",
        );
        t.assert_has("%qc = OpPhi %int %pc %loop %pa %set %int_1 %lost");
        t.assert_has("%rc = OpPhi %int %qc %latch\n%sum = OpIAdd %int %rc %pb");
    }

    #[test]
    fn decorations_stay() {
        let relaxed = "OpDecorate %a RelaxedPrecision\nOpDecorate %x RelaxedPrecision";
        let mut t = Fixture::new(&format!("{GLOBALS}\n{relaxed}"), BODY);
        t.apply(promote(&t, "a", "loop:pa"));
        t.assert_has("OpDecorate %pa RelaxedPrecision");
        t.assert_has("%x = OpCopyObject %int %pa");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new(GLOBALS, BODY);
        t.refuses(promote(&t, "x", ""), "no local variable");
        for (initial, reason) in [("x", "no global constant"), ("true", "wrong type")] {
            let initial_value_id = t.id(initial);
            t.refuses(PromoteVariable { initial_value_id, ..promote(&t, "c", "") }, reason);
        }
        let mut t = t.knowing("irrelevant int_2");
        t.apply_leniently(promote(&t, "b", ""), "irrelevant");
        let t = Fixture::new(GLOBALS, &BODY.replace("OpStore %c %x", "OpCopyMemory %c %a"));
        t.refuses(promote(&t, "c", ""), "not only loaded and stored");
        let mut t = Fixture::new(GLOBALS, &BODY.replace("%c %x", "%c %x Volatile"));
        t.apply_leniently(promote(&t, "c", ""), "memory operand");
    }
}
