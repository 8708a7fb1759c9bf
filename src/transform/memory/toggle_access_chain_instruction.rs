//! Switches between `OpAccessChain` and `OpInBoundsAccessChain`. The latter promises to stay in bounds.

use super::pointer::{has_bounded_indices, is_accessed_anyway};
use crate::transform::prelude::*;

impl Transformation for ToggleAccessChainInstruction {
    const ROLE: Role = Role::new(Family::Memory, 2);
    type Site = (InstRef, Op);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let chain = cx.inst(self.instruction_descriptor)?;
        Ok((chain.handle(), toggled(cx, chain)?))
    }

    fn apply(&self, (chain, op): Self::Site, edit: &mut Edit<'_>) {
        edit.update(chain, |chain| chain.set_op(op));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            p.find_by_opcode(OpClass::is_access_chain, |inst| {
                toggled(p.cx(), inst).map(|_| inst.describe())
            })
        };
        let instruction_descriptor = p.find_or_make(find, AccessChain::propose)?;
        p.apply(ToggleAccessChainInstruction { instruction_descriptor })
    }
}

fn toggled<'m>(cx: Context<'m>, chain: Inst<'m>) -> Result<Op, Refusal> {
    use StorageClass::{Function, Private, Workgroup};
    require(chain.op().is_access_chain(), "it is no access chain")?;
    if chain.op() == Op::InBoundsAccessChain {
        return Ok(Op::AccessChain);
    }
    // An access proves nothing in a buffer, where robust access gives a stray one a meaning.
    let is_unchecked =
        matches!(chain.ty().and_then(Type::storage_class), Some(Function | Private | Workgroup));
    let is_in_bounds = || {
        cx.facts.is_in_dead_block(chain)
            || has_bounded_indices(cx, chain)
            || (is_unchecked && is_accessed_anyway(cx, chain, chain))
    };
    cx.strictly(is_in_bounds, "the chain may be out of bounds")?;
    Ok(Op::InBoundsAccessChain)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{fixture::Fixture, memory::fixture::*};

    #[test]
    fn the_promise_is_made_only_where_it_is_known_to_hold() {
        let mut t = memories();
        let toggle =
            |t: &Fixture, name| ToggleAccessChainInstruction { instruction_descriptor: t.at(name) };
        t.apply(toggle(&t, "third"));
        t.apply(toggle(&t, "used"));
        t.assert_has("%third = OpInBoundsAccessChain %ptr_int %array %int_2");
        t.apply_leniently(toggle(&t, "stray_word"), "out of bounds");
        t.apply_leniently(toggle(&t, "stray"), "out of bounds");
        t.apply(toggle(&t, "stray"));
        t.assert_has("%stray = OpAccessChain %ptr_int %array %n");
        t.refuses(toggle(&t, "n"), "no access chain");
    }
}
