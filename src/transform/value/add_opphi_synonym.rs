//! Adds a phi over values that are all synonyms, and records that it is one too.

use crate::{format::proto::transformation_add_synonym::SynonymType, transform::prelude::*};

impl Transformation for AddOpphiSynonym {
    const ROLE: Role = Role::new(Family::Value, 6);
    type Site = (BlockRef, Instruction);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let block = cx.block(self.block_id)?;
        require(!cx.facts.is_dead(block), "a value in a dead block has no synonyms")?;
        let is_map = self.pred_to_id.to_map().len() == self.pred_to_id.len();
        require(is_map, "a predecessor is named twice")?;
        let entries = self.pred_to_id.iter().filter_map(|pair| {
            let from = cx.block(pair.first).ok().filter(|from| from.branches_to(block))?;
            Some((Id::from(pair.second), from))
        });
        let entries: Vec<_> = entries.collect();
        require(entries.len() == block.predecessors().len(), "a predecessor has no value")?;

        let first = cx.value(entries.first().or_refuse("the block has no predecessor")?.0)?;
        cx.may_join(first.ty)?;
        for &(id, from) in &entries {
            let is_same =
                id == first.id() || cx.facts.are_synonyms(&Datum::whole(id), &Datum::whole(first));
            let value =
                cx.value(id)?.of_type(first.ty)?.such_that(is_same, "is no known synonym")?;
            value.copyable()?.available_at(from.end())?;
            cx.strictly(|| cx.may_have_synonym(id), "a value is irrelevant or decorated")?;
        }
        let incoming = entries.into_iter().map(|(id, from)| (id, from.id()));
        Ok((block.handle(), Instruction::phi(first.ty, self.fresh_id, incoming)))
    }

    fn apply(&self, (block, phi): Self::Site, edit: &mut Edit<'_>) {
        let first = phi.id_at(0);
        edit.prepend(block, phi);
        edit.record_synonym(Datum::whole(self.fresh_id), Datum::whole(first));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let cx = p.cx();
        // A block on the way to a use, with the value in hand at all its predecessors.
        let site = |fewest: usize| {
            p.find_live_operand(|value, point| {
                cx.may_join(value.ty)?;
                let flow = cx.flow(point.function().or_refuse("it is in no function")?);
                let above = std::iter::successors(point.block(), |&b| flow.immediate_dominator(b));
                let blocks = above.take(8).filter(|&block| {
                    let from = block.predecessors();
                    from.len() >= fewest && from.iter().all(|b| cx.is_available(value.def, b.end()))
                });
                Ok((value.id(), p.pick(blocks)?.id()))
            })
        };
        let (value, block) = match site(p.one_of([1, 2, 2, 2])).or_else(|_| site(1)) {
            Ok(site) => site,
            Err(_) => {
                let (value, _, point) = p.live_value(|_| true)?;
                (value, p.split_before(point)?)
            }
        };
        let phi = p.phi_of(value, block)?;
        p.put_to_use(phi)
    }
}

impl Proposer<'_> {
    /// Adds a phi to a block that takes some synonym of `value` from each predecessor.
    pub(super) fn phi_of(&mut self, value: Id, block: Id) -> Result<Id, Refusal> {
        let predecessors = self.cx().block(block)?.predecessors().into_iter();
        let ends: Vec<_> = predecessors.map(|from| (from.id(), from.end().handle())).collect();
        let mut pred_to_id = Vec::new();
        for (from, end) in ends {
            if self.chance(40) {
                _ = self.synonym_of(value, SynonymType::CopyObject, end);
            }
            let (cx, ty) = (self.cx(), self.cx().value(value)?.ty);
            let other = self.find(cx.facts.synonyms(&Datum::whole(value)), |other| {
                require(other.path.is_empty() && other.id != value, "it is no other whole value")?;
                let other = cx.value(other.id)?.of_type(ty)?.fit_for_synonym()?;
                Ok(other.available_at(cx.module.inst(end))?.id())
            });
            pred_to_id.push(UInt32Pair::of(from, other.unwrap_or(value)));
        }
        self.shuffle(&mut pred_to_id);
        self.define(|fresh_id| AddOpphiSynonym { block_id: block.get(), pred_to_id, fresh_id })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let body = "
            %v = OpVariable %ptr_int Function
            OpSelectionMerge %join None
            OpBranchConditional %true %then %join
            %then = OpLabel
            %one = OpCopyObject %int %int_1
            OpBranch %join
            %join = OpLabel
            OpReturn";
        Fixture::new("", body).knowing("synonym one int_1; synonym uint_1 int_1")
    }

    fn add(t: &Fixture, block: &str, map: &str) -> AddOpphiSynonym {
        AddOpphiSynonym { block_id: t.id(block), pred_to_id: t.pairs(map), fresh_id: t.id("phi") }
    }

    #[test]
    fn the_phi_follows_the_map_without_its_surplus() {
        let mut t = fixture();
        t.apply(add(&t, "join", "gone:int_2 then:one entry:int_1"));
        t.assert_has("%join = OpLabel\n%phi = OpPhi %int %one %then %int_1 %entry");
        assert!(t.are_synonyms("phi", "int_1"));
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(add(&t, "entry", ""), "no predecessor");
        t.refuses(add(&t, "join", "then:one"), "has no value");
        t.refuses(add(&t, "join", "then:one then:one"), "named twice");
        t.refuses(add(&t, "join", "then:one entry:int_2"), "no known synonym");
        t.refuses(add(&t, "join", "then:one entry:uint_1"), "wrong type");
        t.refuses(add(&t, "join", "then:one entry:one"), "not available");
        t.refuses(add(&t, "then", "entry:v"), "cannot have this type");
        let mut t = t.knowing("dead then; irrelevant int_3");
        t.refuses(add(&t, "then", "entry:int_1"), "dead block");
        t.apply_leniently(add(&t, "join", "then:int_3 entry:int_3"), "irrelevant");
    }
}
