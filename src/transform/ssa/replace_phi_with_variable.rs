//! Takes a phi out of SSA form.
//!
//! Each phi gets a variable of its own, which only its block's first instructions read. So phis that
//! swap values stay right, and a store on the way to another successor does no harm.

use super::paths::may_carry;
use crate::transform::{
    declare::variable_of,
    memory::variable::{storable, suits_variable},
    prelude::*,
};

pub struct Site {
    phi: InstRef,
    block: BlockRef,
    pointer_type: Id,
    /// The end of each predecessor that may run, and its value.
    stores: Vec<(InstRef, Id)>,
}

impl Transformation for ReplacePhiWithVariable {
    const ROLE: Role = Role::new(Family::Ssa, 4);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_variable_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let (phi, block) = cx.local(cx.phi(self.phi_id)?)?;
        cx.reachable_block(block)?;
        let pointer = cx.pointer_type(StorageClass::Function, phi.type_id());
        let pointer_type = pointer.or_refuse("the pointer type is missing")?.id();
        variable_of(cx, pointer_type.get(), StorageClass::Function, self.initializer_id)?;
        let mut stores = Vec::new();
        for (value, from) in phi.incoming() {
            // What an unreachable block passes on may be listed after it.
            if let Ok(end) = cx.reachable_block(from).map(Block::end) {
                stores.push((end.handle(), may_carry(cx, storable(cx.value(value)?)?.id(), end)?));
            }
        }
        Ok(Site { phi: phi.handle(), block: block.handle(), pointer_type, stores })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let (variable, function) =
            (self.fresh_variable_id, edit.block(site.block).function().handle());
        let declared = (site.pointer_type, variable);
        edit.add_variable(declared, StorageClass::Function, self.initializer_id, Some(function));
        for (end, value) in site.stores {
            edit.insert_before(end, Instruction::store(variable, value));
        }
        let (start, ty) = (edit.block(site.block).start().handle(), edit.inst(site.phi).type_id());
        edit.move_before(site.phi, start);
        edit.replace(site.phi, Instruction::load(ty, self.phi_id, variable));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            p.find_block_with(Op::Phi, |block| {
                let phis = p.cx().reachable_block(block)?.phis();
                let phis = phis.filter_map(|phi| Some((phi.id(), suits_variable(phi.ty()?).ok()?)));
                let phis: Vec<_> = phis.collect();
                require(!phis.is_empty(), "it has no phi").map(|()| phis)
            })
        };
        let make = |p: &mut Proposer<'_>| match p.chance(60) {
            true => PromoteVariable::propose(p),
            false => AddOpphiSynonym::propose(p),
        };
        let mut phis = p.find_or_make(find, make)?;
        p.shuffle(&mut phis);
        for &(phi, ty) in phis.iter().take(p.one_of([1, 1, 4])) {
            p.pointer_type(StorageClass::Function, ty)?;
            let first =
                if p.chance(40) { p.any_constant(ty, Relevance::Relevant)? } else { Id::NONE };
            p.define(|fresh_variable_id| Self {
                phi_id: phi.get(),
                fresh_variable_id,
                initializer_id: first.get(),
            })?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        OpBranch %loop
        %lost = OpLabel
        OpBranch %loop
        %loop = OpLabel
        %a = OpPhi %int %int_1 %entry %b %loop %b %lost
        %b = OpPhi %int %int_2 %entry %a %loop %a %lost
        %c = OpPhi %bool %true %entry %false %loop %c %lost
        OpLoopMerge %end %loop None
        OpBranchConditional %c %loop %end
        %end = OpLabel
        OpReturn";

    fn replace(t: &Fixture, phi: &str, initializer_id: u32) -> ReplacePhiWithVariable {
        let fresh_variable_id = t.id(&format!("v{phi}"));
        ReplacePhiWithVariable { phi_id: t.id(phi), fresh_variable_id, initializer_id }
    }

    #[test]
    fn phis_that_swap_are_all_loaded_before_any_is_stored() {
        let mut t = Fixture::new("", BODY);
        t.apply(replace(&t, "a", 0));
        t.apply(replace(&t, "b", t.id("int_3")));
        t.assert_has(
            "%vb = OpVariable %ptr_int Function %int_3\n%va = OpVariable %ptr_int Function
             OpStore %va %int_1\nOpStore %vb %int_2\nOpBranch %loop\n%lost = OpLabel\nOpBranch %loop",
        );
        t.assert_has(
            "%b = OpLoad %int %vb\n%a = OpLoad %int %va
             OpStore %va %b\nOpStore %vb %a\nOpLoopMerge %end %loop None",
        );
    }

    #[test]
    fn refusals() {
        let mut t = Fixture::new("", BODY).knowing("irrelevant int_1");
        t.refuses(replace(&t, "end", 0), "is no phi");
        t.refuses(replace(&t, "c", 0), "pointer type is missing");
        t.refuses(replace(&t, "b", t.id("true")), "wrong type");
        t.apply_leniently(replace(&t, "a", 0), "irrelevant");
    }
}
