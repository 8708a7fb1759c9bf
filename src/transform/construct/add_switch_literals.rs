//! Gives the default, a case or a new dead case of a switch more literals.

use super::switch::{ENOUGH_LITERALS, Switch, find_switch, spare_values, unlisted_values};
use crate::transform::prelude::*;

impl Transformation for AddSwitchLiterals {
    const ROLE: Role = Role::new(Family::Construct, 4);
    type Site = (BlockRef, Instruction);

    fn fresh_ids(&self) -> Vec<u32> {
        words(Id::from(self.target_fresh_id).some())
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let Switch { header, mut cases, .. } = Switch::at(cx, self.block_id)?;
        require(!self.literal.is_empty(), "there is no literal")?;
        let target = match (self.target_block_id, self.target_fresh_id) {
            (0, fresh @ 1..) => may_dead_end(cx, header).map(|()| fresh.into())?,
            (old, 0) if header.branches_to(cx.block(old)?) => Id::from(old),
            _ => return Err(Refusal::new("it names no single target of the switch")),
        };
        for &literal in &self.literal {
            match target == cases.default {
                true => cases.add(literal, target)?,
                false => cases.add_spare(cx, literal, target)?,
            }
        }
        Ok((header.handle(), cases.instruction()))
    }

    fn apply(&self, (header, switch): Self::Site, edit: &mut Edit<'_>) {
        if let Some(label) = Id::from(self.target_fresh_id).some() {
            let block = edit.add_block_after(header, label);
            edit.append(block, Instruction::new(Op::Unreachable));
            edit.facts.add_dead(label);
        }
        edit.set_terminator(header, switch);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let count = p.between(1, 3) as usize;
        let (header, target, for_default) = find_switch(p, |p, Switch { header, cases, .. }| {
            require(cases.listed.len() < ENOUGH_LITERALS, "it is large enough")?;
            if p.chance(20) && may_dead_end(p.cx(), header).is_ok() {
                return Ok((header.id(), Id::NONE, None));
            }
            let target = p.pick(header.terminator().targets())?;
            let literals = (target == cases.default).then(|| unlisted_values(p, &cases, count));
            Ok((header.id(), target, literals.transpose()?))
        })?;
        let literal = for_default.map_or_else(|| spare_values(p, header, count), Ok)?;
        let target_fresh_id = if target == Id::NONE { p.fresh() } else { 0 };
        p.apply(Self {
            block_id: header.get(),
            literal,
            target_block_id: target.get(),
            target_fresh_id,
        })
    }
}

/// Refuses a switch in which no case may end in `OpUnreachable`.
fn may_dead_end<'m>(cx: Context<'m>, header: Block<'m>) -> Result<(), Refusal> {
    let is_continuing = cx.flow(header.function()).is_in_any_continue_construct(header);
    require(!is_continuing, "a continue construct must reach its back edge")
}

#[cfg(test)]
mod tests {
    use super::{super::switch::SWITCH, *};
    use crate::transform::fixture::Fixture;

    fn add(t: &Fixture, target: &str, literal: &[u64]) -> AddSwitchLiterals {
        let (old, fresh) = if target == "new" { (0, t.id(target)) } else { (t.id(target), 0) };
        AddSwitchLiterals {
            block_id: t.id("entry"),
            literal: literal.to_vec(),
            target_block_id: old,
            target_fresh_id: fresh,
        }
    }

    #[test]
    fn the_default_takes_any_literal_and_other_targets_spare_ones() {
        let mut t = Fixture::new("", SWITCH);
        t.apply(add(&t, "other", &[2]));
        t.apply(add(&t, "a", &[8]));
        t.apply(add(&t, "new", &[3, 4]));
        t.assert_has("OpSwitch %key %other 1 %a 8 %a 5 %b 6 %c 7 %c 2 %other 3 %new 4 %new\n%new = OpLabel\nOpUnreachable");
        assert!(t.facts().is_dead(t.id("new")));
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", SWITCH);
        t.refuses(add(&t, "a", &[2]), "may have that value");
        t.refuses(add(&t, "new", &[2]), "may have that value");
        t.refuses(add(&t, "other", &[1]), "listed already");
        t.refuses(add(&t, "end", &[9]), "no single target");
        t.refuses(add(&t, "new", &[]), "no literal");
        t.refuses(add(&t, "other", &(8..400).collect::<Vec<_>>()), "too many");
        let body = "
            OpBranch %loop
            %loop = OpLabel
            OpLoopMerge %end %latch None
            OpBranch %latch
            %latch = OpLabel
            OpSelectionMerge %back None
            OpSwitch %int_0 %back
            %back = OpLabel
            OpBranchConditional %false %loop %end
            %end = OpLabel
            OpReturn";
        let t = Fixture::new("", body);
        t.refuses(
            AddSwitchLiterals { block_id: t.id("latch"), ..add(&t, "new", &[1]) },
            "back edge",
        );
    }
}
