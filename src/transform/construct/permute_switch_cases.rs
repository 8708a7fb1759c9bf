//! Lists the literals of a switch in another order, as far as its fall-throughs allow.

use super::switch::{Switch, find_switch};
use crate::transform::prelude::*;

impl Transformation for PermuteSwitchCases {
    const ROLE: Role = Role::new(Family::Construct, 2);
    type Site = (BlockRef, Instruction);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let Switch { header, mut cases, .. } = Switch::at(cx, self.block_id)?;
        let rank = |literal| self.literal.iter().position(|&named| named == literal);
        cases.listed.sort_by_cached_key(|case| rank(case.0).unwrap_or(usize::MAX));
        let switch = cases.instruction();
        require(switch.operands != header.terminator().operands, "the order would stay")?;
        Ok((header.handle(), switch))
    }

    fn apply(&self, (header, switch): Self::Site, edit: &mut Edit<'_>) {
        edit.set_terminator(header, switch);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let message = find_switch(p, |p, switch| {
            let mut literal: Vec<_> = switch.cases.listed.iter().map(|case| case.0).collect();
            p.shuffle(&mut literal);
            let mut message = Self { block_id: switch.header.id().get(), literal };
            if message.check(p.cx()).is_err() {
                message.literal.reverse();
            }
            message.check(p.cx()).map(|_| message)
        })?;
        p.apply(message)
    }
}

#[cfg(test)]
mod tests {
    use super::{super::switch::SWITCH, *};
    use crate::transform::fixture::Fixture;

    #[test]
    fn a_run_of_fall_throughs_moves_as_one() {
        let mut t = Fixture::new("", SWITCH);
        let block_id = t.id("entry");
        t.refuses(PermuteSwitchCases { block_id, literal: vec![5, 1] }, "order would stay");
        t.refuses(PermuteSwitchCases { block_id: t.id("a"), literal: vec![] }, "heads no switch");
        t.apply(PermuteSwitchCases { block_id, literal: vec![7, 99, 5, 6] });
        t.assert_has("OpSwitch %key %other 7 %c 1 %a 5 %b 6 %c");
    }
}
