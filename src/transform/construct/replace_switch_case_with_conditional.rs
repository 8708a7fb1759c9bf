//! Takes a case out of a switch, into an `if` around the rest. A switch with two targets becomes a
//! plain `if`.

use super::{
    extent::mapped,
    selector::fixed_integer,
    switch::{Switch, find_switch},
};
use crate::transform::{control::edges::may_add_selection, prelude::*};

pub struct Site {
    header: BlockRef,
    tests: Vec<Instruction>,
    branch: Instruction,
    rest: Option<Rest>,
}

/// The switch that remains.
struct Rest {
    switch: Instruction,
    merge: BlockRef,
    /// The blocks other than the header that are to branch to its merge block.
    leaving: Vec<BlockRef>,
    phis: Vec<(Id, Id)>,
}

impl Transformation for ReplaceSwitchCaseWithConditional {
    const ROLE: Role = Role::new(Family::Construct, 4);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        let labels = [self.header_fresh_id, self.merge_fresh_id].into_iter();
        labels
            .chain(self.test_fresh_id.iter().copied())
            .chain(self.phi_to_inner_phi.values())
            .collect()
    }

    fn complete(&mut self, cx: Context<'_>, fresh: &mut dyn FnMut() -> u32) {
        let Some(merge) = cx.block(self.block_id).ok().and_then(Block::merge_block) else { return };
        self.phi_to_inner_phi.complete(merge.phis(), fresh);
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let (switch, case) = (Switch::at(cx, self.block_id)?, cx.block(self.case_block_id)?);
        let leaving = separable(cx, &switch, case)?;
        let Switch { header, merge, mut cases, .. } = switch;
        let bool = cx.declared_bool()?;
        cx.value(cases.selector)?.relevant()?;

        let literals: Vec<_> = cases.literals(case.id()).collect();
        let counts = (self.constant_id.len(), self.test_fresh_id.len());
        require(
            counts == (literals.len(), 2 * literals.len()),
            "the ids do not match the literals",
        )?;
        let mut tests: Vec<Instruction> = Vec::new();
        for ((literal, &constant), ids) in
            literals.iter().zip(&self.constant_id).zip(self.test_fresh_id.chunks(2))
        {
            let is_equal = fixed_integer(cx, constant)?.bits() == *literal;
            cx.value(constant)?.of_type(cases.ty)?.such_that(is_equal, "is not the literal")?;
            let so_far = tests.last().map(Instruction::id);
            tests.push(
                Instruction::value(Op::IEqual, bool, ids[0]).ids([cases.selector, constant.into()]),
            );
            tests.extend(so_far.map(|so_far| {
                Instruction::value(Op::LogicalOr, bool, ids[1]).ids([so_far, ids[0].into()])
            }));
        }
        let condition = tests.last().or_refuse("the block is no case with a literal")?.id();

        cases.listed.retain(|listed| listed.1 != case.id());
        let (other, rest) = match leaving {
            None => (cases.default, None),
            Some(leaving) => {
                let phis = mapped(&self.phi_to_inner_phi, merge.phis())?;
                let rest =
                    Rest { switch: cases.instruction(), merge: merge.handle(), leaving, phis };
                (self.header_fresh_id.into(), Some(rest))
            }
        };
        let branch = Instruction::branch_if(condition, case, other);
        Ok(Site { header: header.handle(), tests, branch, rest })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let end = edit.block(site.header).end().handle();
        site.tests.into_iter().for_each(|test| _ = edit.insert_before(end, test));
        edit.set_terminator(site.header, site.branch);
        let Some(mut rest) = site.rest else { return };

        let (outer, inner) = (edit.block(rest.merge).id(), Id::from(self.merge_fresh_id));
        let header = edit.add_block_after(site.header, self.header_fresh_id);
        edit.append(header, Instruction::selection_merge(inner));
        edit.append(header, rest.switch);
        edit.rename_in_successors(header, self.block_id.into());
        rest.leaving.push(header);

        let merge = edit.add_block_before(rest.merge, inner);
        let labels: IdSet = rest.leaving.iter().map(|&block| edit.block(block).id()).collect();
        let phis = edit.block(rest.merge).phis().map(|phi| (phi.handle(), phi.get().clone()));
        for ((handle, phi), (_, new)) in phis.collect::<Vec<_>>().into_iter().zip(rest.phis) {
            let (moved, mut kept): (Vec<_>, Vec<_>) =
                phi.incoming().partition(|pair| labels.contains(&pair.1));
            kept.push((new, inner));
            edit.append(merge, Instruction::phi(phi.type_id(), new, moved));
            edit.replace(handle, Instruction::phi(phi.type_id(), phi.id(), kept));
            edit.copy_decorations(phi.id(), new);
        }
        edit.append(merge, Instruction::branch(outer));
        rest.leaving.into_iter().for_each(|block| edit.redirect_edge(block, outer, inner));
        edit.inherit_dead(self.header_fresh_id, self.block_id);
        edit.inherit_dead(inner, outer);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (block, case, ty, literals) = find_switch(p, |p, switch| {
            p.cx().value(switch.cases.selector)?.relevant()?;
            p.find(switch.cases.listed.iter(), |&(_, case)| {
                separable(p.cx(), &switch, p.cx().block(case)?)?;
                let literals: Vec<_> = switch.cases.literals(case).collect();
                Ok((switch.header.id(), case, switch.cases.ty.id(), literals))
            })
        })?;
        p.bool_type()?;
        let constants =
            literals.iter().map(|&bits| p.scalar_constant(ty, bits, Relevance::Relevant));
        let constant_id = words(constants.collect::<Result<Vec<_>, _>>()?);
        p.apply(Self {
            block_id: block.get(),
            case_block_id: case.get(),
            constant_id,
            test_fresh_id: (0..2 * literals.len()).map(|_| p.fresh()).collect(),
            header_fresh_id: p.fresh(),
            merge_fresh_id: p.fresh(),
            ..Default::default()
        })
    }
}

/// Whether a case can leave its switch. If a switch remains, gives the blocks that break from it.
fn separable<'m>(
    cx: Context<'m>,
    switch: &Switch<'m>,
    case: Block<'m>,
) -> Result<Option<Vec<BlockRef>>, Refusal> {
    let Switch { header, merge, ref cases, .. } = *switch;
    require(
        header.branches_to(case) && case.id() != cases.default,
        "the block is no case with a literal",
    )?;
    let falls = cases.falls.iter().any(|&(from, to)| from == case.id() || to == case.id());
    require(!falls, "the case is part of a fall-through")?;

    let flow = cx.flow(header.function());
    let is_two_way = header.successors().len() == 2;
    let (freed, leaving): (Vec<_>, Vec<_>) = (merge.predecessors().into_iter())
        .filter(|&from| from != header && flow.structurally_dominates(header, from))
        .filter(|&from| !flow.structurally_dominates(merge, from))
        .partition(|&from| is_two_way || flow.structurally_dominates(case, from));
    let is_direct = |&from: &Block<'m>| {
        from.merge_inst().is_none() && flow.enclosing_header(from) == Some(header)
    };
    require(freed.iter().all(is_direct), "only a switch can be left from a nested construct")?;
    if is_two_way {
        return Ok(None);
    }

    require(case != merge, "the case is empty")?;
    may_add_selection(cx, header.function())?;
    let is_reached =
        header.branches_to(merge) || leaving.iter().any(|&from| flow.is_reachable(from));
    require(is_reached, "the other cases never reach the merge block")?;
    let is_in_order = leaving.iter().all(|from| from.position() < merge.position());
    require(is_in_order, "a case is listed after the merge block")?;
    Ok(Some(leaving.into_iter().map(Block::handle).collect()))
}

#[cfg(test)]
mod tests {
    use super::{super::switch::SWITCH, *};
    use crate::transform::fixture::Fixture;

    const GLOBALS: &str = "%int_6 = OpConstant %int 6\n%int_7 = OpConstant %int 7";

    fn replace(t: &Fixture, case: &str, constants: &str) -> ReplaceSwitchCaseWithConditional {
        ReplaceSwitchCaseWithConditional {
            block_id: t.id("entry"),
            case_block_id: t.id(case),
            constant_id: t.ids(constants),
            test_fresh_id: t.ids("t1 spare t2 either")[..2 * t.ids(constants).len()].to_vec(),
            header_fresh_id: t.id("rest"),
            merge_fresh_id: t.id("inner"),
            phi_to_inner_phi: t.pairs("result:partial"),
        }
    }

    #[test]
    fn the_other_cases_keep_a_switch_and_phis_of_their_own() {
        let mut t = Fixture::new(GLOBALS, SWITCH);
        t.apply(replace(&t, "c", "int_6 int_7"));
        t.assert_has(
            "%either = OpLogicalOr %bool %t1 %t2
             OpSelectionMerge %end None
             OpBranchConditional %either %c %rest
             %rest = OpLabel
             OpSelectionMerge %inner None
             OpSwitch %key %other 1 %a 5 %b",
        );
        t.assert_has("%partial = OpPhi %int %int_0 %b %int_3 %other");
        t.assert_has("%result = OpPhi %int %y %c2 %partial %inner");
    }

    #[test]
    fn a_two_way_switch_goes_unless_a_nested_break_needs_it() {
        let body = "
            OpSelectionMerge %end None
            OpSwitch %int_0 %end 1 %a
            %a = OpLabel
            OpSelectionMerge %join None
            OpBranchConditional %true %then %join
            %then = OpLabel
            OpBranch %join
            %join = OpLabel
            OpBranch %end
            %end = OpLabel
            OpReturn";
        let mut t = Fixture::new("", body);
        t.apply(replace(&t, "a", "int_1"));
        t.assert_has("OpSelectionMerge %end None\nOpBranchConditional %t1 %a %end");
        let t = Fixture::new("", &body.replace("OpBranch %join", "OpBranch %end"));
        t.refuses(replace(&t, "a", "int_1"), "nested construct");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new(GLOBALS, SWITCH);
        t.refuses(replace(&t, "a", "int_1"), "fall-through");
        t.refuses(replace(&t, "other", "int_1"), "no case with a literal");
        t.refuses(replace(&t, "c", "int_6"), "do not match");
        t.refuses(replace(&t, "c", "int_6 int_1"), "%int_1 is not the literal");
        let t = t.knowing("irrelevant key");
        t.refuses(replace(&t, "c", "int_6 int_7"), "%key is irrelevant");
    }
}
