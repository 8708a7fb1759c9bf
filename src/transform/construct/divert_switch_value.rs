//! Maps one value of a selector to another with the same target, which frees the first for a
//! literal that is never taken.

use super::{
    selector::fixed_integer,
    switch::{Switch, find_switch, unlisted_values},
};
use crate::transform::prelude::*;

impl Transformation for DivertSwitchValue {
    const ROLE: Role = Role::new(Family::Construct, 1);
    type Site = (InstRef, [Instruction; 2], OperandRef);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.test_fresh_id, self.selector_fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let Switch { header, cases, .. } = Switch::at(cx, self.block_id)?;
        let selector = cx.value(cases.selector)?.relevant()?.id().get();
        let target = |id| {
            fixed_integer(cx, cx.value(id)?.of_type(cases.ty)?).map(|v| cases.target(v.bits()))
        };
        let (from, to) = (self.from_constant_id, self.to_constant_id);
        require(target(from)? == target(to)?, "the values lead to different blocks")?;
        let bool = cx.declared_bool()?;
        let code = [
            Instruction::value(Op::IEqual, bool, self.test_fresh_id).ids([selector, from]),
            Instruction::value(Op::Select, cases.ty, self.selector_fresh_id).ids([
                self.test_fresh_id,
                to,
                selector,
            ]),
        ];
        Ok((header.end().handle(), code, header.terminator().operand(0).handle()))
    }

    fn apply(&self, (end, code, selector): Self::Site, edit: &mut Edit<'_>) {
        code.into_iter().for_each(|inst| _ = edit.insert_before(end, inst));
        edit.set_operand(selector, self.selector_fresh_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (header, from, to) = find_switch(p, |p, Switch { header, cases, .. }| {
            let selector = p.cx().value(cases.selector)?.relevant()?;
            selector.such_that(selector.def.op() != Op::Select, "is a choice already")?;
            let mut values = unlisted_values(p, &cases, 2)?;
            values.extend(cases.listed.iter().map(|case| case.0));
            p.find(values.iter(), |&from| {
                let is_alike = |&&to: &&u64| to != from && cases.target(to) == cases.target(from);
                Ok((header.id(), from, *p.pick(values.iter().filter(is_alike))?))
            })
        })?;
        divert(p, header, from, to)
    }
}

/// Makes the selector of a switch `to` whenever it was `from`.
pub fn divert(p: &mut Proposer<'_>, header: Id, from: u64, to: u64) -> Result<(), Refusal> {
    let ty = Switch::at(p.cx(), header)?.cases.ty.id();
    p.bool_type()?;
    let from_constant_id = p.scalar_constant(ty, from, Relevance::Relevant)?.get();
    let to_constant_id = p.scalar_constant(ty, to, Relevance::Relevant)?.get();
    p.apply(DivertSwitchValue {
        block_id: header.get(),
        from_constant_id,
        to_constant_id,
        test_fresh_id: p.fresh(),
        selector_fresh_id: p.fresh(),
    })
}

#[cfg(test)]
mod tests {
    use super::{super::switch::SWITCH, *};
    use crate::transform::fixture::Fixture;

    fn message(t: &Fixture, from: &str, to: &str) -> DivertSwitchValue {
        DivertSwitchValue {
            block_id: t.id("entry"),
            from_constant_id: t.id(from),
            to_constant_id: t.id(to),
            test_fresh_id: t.id("is"),
            selector_fresh_id: t.id("new"),
        }
    }

    #[test]
    fn only_values_with_one_target_are_merged() {
        let mut t = Fixture::new("", SWITCH);
        t.refuses(message(&t, "int_1", "int_2"), "different blocks");
        t.refuses(message(&t, "uint_0", "int_2"), "wrong type");
        t.refuses(message(&t, "x", "int_2"), "no integer constant");
        t.apply(message(&t, "int_2", "int_3"));
        t.assert_has(
            "%is = OpIEqual %bool %key %int_2
             %new = OpSelect %int %is %int_3 %key
             OpSelectionMerge %end None
             OpSwitch %new %other 1 %a 5 %b 6 %c 7 %c",
        );
        let t = Fixture::new("", SWITCH).knowing("irrelevant key");
        t.refuses(message(&t, "int_2", "int_3"), "is irrelevant");
    }
}
