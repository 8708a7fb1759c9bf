//! Makes the second part of a case a case of its own, which only the first part ever enters.

use super::{
    selector::possible_values,
    switch::{Cases, ENOUGH_LITERALS, Switch, find_switch, spare_values},
};
use crate::transform::{
    control::{edges::rewired, splittable},
    prelude::*,
};

impl Transformation for SplitCaseWithFallThrough {
    const ROLE: Role = Role::new(Family::Construct, 6);
    type Site = (BlockRef, Instruction);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let (switch, second) = (Switch::at(cx, self.block_id)?, cx.block(self.second_block_id)?);
        let first = first_part(cx, &switch, second)?.id();
        let mut cases = switch.cases;
        cases.falls.iter_mut().filter(|fall| fall.0 == first).for_each(|fall| fall.0 = second.id());
        cases.falls.push((first, second.id()));
        if self.as_default {
            cases.add_spare(cx, self.literal, cases.default)?;
            list_every_value(cx, &mut cases)?;
            cases.default = second.id();
        } else {
            cases.add_spare(cx, self.literal, second.id())?;
        }
        Ok((switch.header.handle(), cases.instruction()))
    }

    fn apply(&self, (header, switch): Self::Site, edit: &mut Edit<'_>) {
        edit.set_terminator(header, switch);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (header, second, cut) = find_switch(p, |p, switch| {
            let (cx, header) = (p.cx(), switch.header);
            require(switch.cases.listed.len() < ENOUGH_LITERALS, "it is large enough")?;
            let found = p
                .find(switch.blocks.iter(), |&block| first_part(cx, &switch, block).map(|_| block));
            if let Some(second) = found.ok().filter(|_| p.chance(75)) {
                return Ok((header.id(), second.id(), None));
            }
            p.find(switch.blocks.iter(), |&block| {
                let is_direct = cx.flow(block.function()).enclosing_header(block) == Some(header);
                require(is_direct, "it is in an inner construct")?;
                p.find(block.insts(), |cut| {
                    splittable(cx, cut)?;
                    let mut earlier = block.insts().take(cut.position() - 1);
                    let is_later = |u: Use<'_>| {
                        u.user
                            .block()
                            .is_some_and(|b| b != block || u.user.position() >= cut.position())
                    };
                    require(!earlier.any(|def| def.uses().any(is_later)), "a value crosses it")?;
                    Ok((header.id(), block.id(), Some(cut.handle())))
                })
            })
        })?;
        let second = cut.map_or(Ok(second), |cut| p.split_before(cut))?;
        let literal = spare_values(p, header, 1)?[0];
        let message = Self {
            block_id: header.get(),
            second_block_id: second.get(),
            literal,
            as_default: p.chance(35),
        };
        p.apply(message).or_else(|_| p.apply(Self { as_default: false, ..message }))
    }
}

/// Gives the default a literal for each value that leads to it.
fn list_every_value(cx: Context<'_>, cases: &mut Cases<'_>) -> Result<(), Refusal> {
    for value in possible_values(cx, cases.selector).or_refuse("the default may be taken")? {
        if !cases.lists(value) {
            cases.add(value, cases.default)?;
        }
    }
    Ok(())
}

/// The start of the case that holds `second`, if the switch may branch to `second` too.
fn first_part<'m>(
    cx: Context<'m>,
    switch: &Switch<'m>,
    second: Block<'m>,
) -> Result<Block<'m>, Refusal> {
    let (header, flow) = (switch.header, cx.flow(switch.header.function()));
    let mut targets = header.successors();
    let first = targets.iter().copied().find(|&case| {
        case != second && flow.dominates(case, second) && flow.structurally_dominates(case, second)
    });
    let first =
        first.filter(|_| flow.enclosing_header(second) == Some(header) && !second.has_role());
    let first = first.ok_or(Refusal::of(second, "is not plainly in the middle of a case"))?;
    require(second.phis().next().is_none(), "a phi has no value for the new edge")?;

    let within = |start, block| flow.structurally_dominates(start, block);
    for &block in switch.blocks.iter().filter(|&&block| within(first, block)) {
        let may_go = |&to: &Block<'m>| match within(second, block) {
            true => within(second, to) || !within(first, to),
            false => to == first || to == switch.merge || !targets.contains(&to),
        };
        require(block.successors().iter().all(may_go), "a part would fall through to two cases")?;
    }
    targets.push(second);
    rewired(cx, header, &targets)?;
    Ok(first)
}

#[cfg(test)]
mod tests {
    use super::{super::switch::SWITCH, *};
    use crate::transform::fixture::Fixture;

    fn split(
        t: &Fixture,
        second: &str,
        literal: u64,
        as_default: bool,
    ) -> SplitCaseWithFallThrough {
        SplitCaseWithFallThrough {
            block_id: t.id("entry"),
            second_block_id: t.id(second),
            literal,
            as_default,
        }
    }

    #[test]
    fn the_second_part_joins_the_run_of_fall_throughs() {
        let mut t = Fixture::new("", SWITCH);
        t.apply(split(&t, "a2", 9, false));
        t.assert_has("OpSwitch %key %other 1 %a 9 %a2 5 %b 6 %c 7 %c");
        let mut t = Fixture::new("", SWITCH);
        t.apply(split(&t, "a2", 9, true));
        t.assert_has("OpSwitch %key %a2 1 %a 5 %b 6 %c 7 %c 9 %other 2 %other");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", SWITCH);
        t.refuses(split(&t, "a2", 2, false), "may have that value");
        t.refuses(split(&t, "a2", 5, false), "listed already");
        t.refuses(split(&t, "b", 9, false), "middle of a case");
        t.refuses(split(&t, "end", 9, false), "middle of a case");
        t.refuses(split(&t, "c2", 9, false), "%y would no longer dominate");
        let t =
            Fixture::new("", &SWITCH.replace("OpBranch %a2", "OpBranchConditional %low %a2 %b"));
        t.refuses(split(&t, "a2", 9, false), "two cases");
    }
}
