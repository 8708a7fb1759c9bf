//! Changes the value that a phi takes from a predecessor that never runs. The phi's value stays as
//! it is, and so do its synonyms.

use crate::transform::prelude::*;

impl Transformation for ReplaceOpphiIdFromDeadPredecessor {
    const ROLE: Role = Role::new(Family::Value, 4);
    type Site = OperandRef;

    fn check(&self, cx: Context<'_>) -> Result<OperandRef, Refusal> {
        let phi = cx.phi(self.opphi_id)?;
        let from = cx.dead_block(self.pred_label_id)?;
        let slot = phi.incoming_slot(from.id()).ok_or(Refusal::of(from, "is no predecessor"))?;
        fits(cx, phi, from, cx.value(self.replacement_id)?)?;
        Ok(phi.operand(slot).handle())
    }

    fn apply(&self, incoming: OperandRef, edit: &mut Edit<'_>) {
        edit.set_operand(incoming, self.replacement_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let existing = p.find_dead_block(|from| {
            let phis = from.successors().into_iter().flat_map(Block::phis);
            Ok((p.pick(phis)?.id(), from.id()))
        });
        let (phi, from) = existing.or_else(|_| new_phi(p))?;

        let cx = p.cx();
        let (def, block) = (cx.phi(phi)?, cx.block(from)?);
        let (ty, old) = (def.type_id(), def.id_at(def.incoming_slot(from).unwrap_or(0)));
        let available = p.find_value(block.end(), |new| {
            require(new.id() != old, "it would change nothing")?;
            fits(cx, def, block, new).map(|()| new.id())
        });
        let replacement = match available {
            _ if p.chance(10) => p.undef(ty)?,
            Ok(id) => id,
            Err(_) => p.any_constant(ty, Relevance::Irrelevant)?,
        };
        p.apply(ReplaceOpphiIdFromDeadPredecessor {
            opphi_id: phi.get(),
            pred_label_id: from.get(),
            replacement_id: replacement.get(),
        })
    }
}

fn fits<'m>(
    cx: Context<'m>,
    phi: Inst<'m>,
    from: Block<'m>,
    new: Value<'m>,
) -> Result<(), Refusal> {
    new.of_type(phi.type_id())?.available_at(from.end())?;
    // A pointer could lead into another buffer, which is invalid even where it never happens.
    cx.strictly(|| new.ty.is_plain(), "the value is no plain data")?;
    new.such_that(new.def.op() != Op::SampledImage, "may not leave its block").map(drop)
}

/// Routes a live value through a phi that has a dead predecessor, and returns the two.
fn new_phi(p: &mut Proposer<'_>) -> Result<(Id, Id), Refusal> {
    let (value, _, point) = p.live_value(|_| true)?;
    let header = p.cx().module.inst(point).block().or_refuse("it is in no block")?.id();
    let join = p.split_before(point)?;
    let dead = p.dead_block_after(header)?;
    let phi = p.phi_of(value, join)?;
    p.put_to_use(phi).map(|()| (phi, dead))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let body = "
            OpSelectionMerge %join None
            OpBranchConditional %false %dead %join
            %dead = OpLabel
            OpBranch %dead_too
            %dead_too = OpLabel
            %junk = OpIAdd %int %int_2 %int_3
            OpBranch %join
            %join = OpLabel
            %phi = OpPhi %int %int_1 %entry %int_1 %dead_too
            OpReturn";
        Fixture::new("", body).knowing("dead dead dead_too; synonym phi int_1")
    }

    fn replace(
        t: &Fixture,
        phi: &str,
        from: &str,
        with: &str,
    ) -> ReplaceOpphiIdFromDeadPredecessor {
        ReplaceOpphiIdFromDeadPredecessor {
            opphi_id: t.id(phi),
            pred_label_id: t.id(from),
            replacement_id: t.id(with),
        }
    }

    #[test]
    fn the_phi_keeps_its_synonyms() {
        let mut t = fixture();
        t.apply(replace(&t, "phi", "dead_too", "junk"));
        t.assert_has("%phi = OpPhi %int %int_1 %entry %junk %dead_too");
        assert!(t.are_synonyms("phi", "int_1"));
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(replace(&t, "junk", "dead_too", "int_0"), "is no phi");
        t.refuses(replace(&t, "phi", "entry", "int_0"), "not known to be dead");
        t.refuses(replace(&t, "phi", "dead", "int_0"), "no predecessor");
        t.refuses(replace(&t, "phi", "dead_too", "uint_0"), "wrong type");
        t.refuses(replace(&t, "phi", "dead_too", "phi"), "not available");
    }
}
