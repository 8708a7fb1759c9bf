//! Puts code in a switch that always runs it. Its breaks and continues of a loop are then taken
//! from inside the switch.

use super::{
    selector::{any_selector_type, is_selector_type, possible_values},
    stretch::{Wrapper, new_stretch, wrappable},
    switch::{Cases, unlisted_values},
};
use crate::transform::{
    control::edges::{plain_successor, rewired},
    prelude::*,
};

impl Transformation for WrapRegionInSwitch {
    const ROLE: Role = Role::new(Family::Construct, 9);
    type Site = (InstRef, Instruction);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let (header, merge) =
            wrappable(cx, (self.header_block_id, self.merge_block_id), Wrapper::Switch)?;
        let (first, point) = (plain_successor(cx, header)?, header.terminator());
        require(first != merge, "there is nothing to wrap")?;
        let selector = fit_selector(cx.value(self.selector_id)?, point)?;
        let mut cases = Cases::new(selector.id(), selector.ty, first.id());
        self.literal.iter().try_for_each(|&literal| cases.add(literal, first.id()))?;
        if self.default_skips {
            let is_covered = possible_values(cx, selector.id())
                .is_some_and(|all| all.iter().all(|&v| cases.lists(v)));
            require(is_covered, "the default may be taken")?;
            require(merge.phis().next().is_none(), "a phi has no value for the default")?;
            rewired(cx, header, &[first, merge])?;
            cases.default = merge.id();
        }
        Ok((point.handle(), cases.instruction()))
    }

    fn apply(&self, (old, switch): Self::Site, edit: &mut Edit<'_>) {
        edit.insert_before(old, Instruction::selection_merge(self.merge_block_id));
        edit.replace(old, switch);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let stretch = new_stretch(p, Wrapper::Switch)?;
        p.split_before(stretch.start)?;
        let point = p.cx().block(stretch.first)?.terminator();
        let found = p.find_value(point, |value| {
            value.such_that(is_selector_type(p, value.ty), "does not fit")?;
            fit_selector(value.relevant()?, point).map(Value::id)
        });
        let selector = match found {
            Ok(found) if p.chance(50) => found,
            _ => {
                let ty = any_selector_type(p)?;
                p.any_constant(ty, Relevance::Relevant)?
            }
        };
        let cases = Cases::new(selector, p.cx().value(selector)?.ty, Id::NONE);
        let mut literal = unlisted_values(p, &cases, 3)?;
        literal.truncate(p.one_of([0, 0, 0, 1, 2, 3]));
        let mut message = Self {
            header_block_id: stretch.first.get(),
            merge_block_id: stretch.end.get(),
            selector_id: selector.get(),
            literal,
            default_skips: false,
        };
        if let Some(values) = possible_values(p.cx(), selector).filter(|_| p.chance(60)) {
            message.literal.retain(|literal| !values.contains(literal));
            message.literal.extend(values);
            message.literal.dedup();
            if p.apply(Self { default_skips: true, ..message.clone() }).is_ok() {
                return Ok(());
            }
        }
        p.apply(message)
    }
}

fn fit_selector<'m>(value: Value<'m>, point: Inst<'m>) -> Result<Value<'m>, Refusal> {
    value
        .such_that(value.ty.is_int(), "is no integer")?
        .plain()?
        .available_at(point)?
        .defined_at(point)
}

#[cfg(test)]
mod tests {
    use super::{
        super::extent::{LOOP, with_barrier},
        *,
    };
    use crate::transform::fixture::Fixture;

    fn wrap(
        t: &Fixture,
        ends: &str,
        selector: &str,
        literal: &[u64],
        default_skips: bool,
    ) -> WrapRegionInSwitch {
        WrapRegionInSwitch {
            header_block_id: t.ids(ends)[0],
            merge_block_id: t.ids(ends)[1],
            selector_id: t.id(selector),
            literal: literal.to_vec(),
            default_skips,
        }
    }

    #[test]
    fn a_live_break_may_be_inside() {
        let mut t = Fixture::new("", LOOP);
        t.apply(wrap(&t, "body last", "x", &[], false));
        t.assert_has("OpSelectionMerge %last None\nOpSwitch %x %if");
        let mut t = Fixture::new("", LOOP);
        t.apply(wrap(&t, "body last", "int_2", &[7, 2], true));
        t.assert_has("OpSelectionMerge %last None\nOpSwitch %int_2 %last 7 %if 2 %if");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("%undef = OpUndef %int", LOOP);
        for (ends, selector, literals, skips, reason) in [
            ("loop body", "i", &[][..], false, "a header already"),
            ("body join", "i", &[], false, "is a merge block"),
            ("body leave", "i", &[], false, "different constructs"),
            ("last body", "i", &[], false, "does not strictly dominate"),
            ("join last", "i", &[], false, "nothing to wrap"),
            ("body last", "stop", &[], false, "no integer"),
            ("body last", "sum", &[], false, "not available"),
            ("body last", "i", &[1, 1], false, "listed already"),
            ("body last", "i", &[1 << 32], false, "wider"),
            ("body last", "i", &[0], true, "default may be taken"),
            ("body last", "int_1", &[0], true, "default may be taken"),
        ] {
            t.refuses(wrap(&t, ends, selector, literals, skips), reason);
        }
        let mut t = t;
        t.apply_leniently(wrap(&t, "body last", "undef", &[], false), "may be undefined");
        let mut t = Fixture::new("", &with_barrier(LOOP, "join"));
        t.apply_leniently(wrap(&t, "body last", "i", &[], false), "convergent");
    }
}
