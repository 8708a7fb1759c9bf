//! Uses the opposite comparison and negates it.

use crate::transform::prelude::*;

/// A NaN fails an ordered comparison, so the opposite one is unordered.
const OPPOSITES: [(Op, Op); 11] = [
    (Op::IEqual, Op::INotEqual),
    (Op::SGreaterThan, Op::SLessThanEqual),
    (Op::SLessThan, Op::SGreaterThanEqual),
    (Op::UGreaterThan, Op::ULessThanEqual),
    (Op::ULessThan, Op::UGreaterThanEqual),
    (Op::FOrdEqual, Op::FUnordNotEqual),
    (Op::FOrdNotEqual, Op::FUnordEqual),
    (Op::FOrdLessThan, Op::FUnordGreaterThanEqual),
    (Op::FOrdLessThanEqual, Op::FUnordGreaterThan),
    (Op::FOrdGreaterThan, Op::FUnordLessThanEqual),
    (Op::FOrdGreaterThanEqual, Op::FUnordLessThan),
];

impl Transformation for InvertComparisonOperator {
    const ROLE: Role = Role::new(Family::Value, 7);
    type Site = (InstRef, Op);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let (inst, _) = cx.local(self.operator_id)?;
        Ok((inst.handle(), opposite(cx, inst)?))
    }

    fn apply(&self, (inst, opposite): Self::Site, edit: &mut Edit<'_>) {
        let not = Instruction::value(Op::LogicalNot, edit.inst(inst).type_id(), self.operator_id);
        edit.update(inst, |comparison| {
            comparison.set_id(self.fresh_id);
            comparison.set_op(opposite);
        });
        edit.insert_after(inst, not.ids([self.fresh_id]));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let compares = |op: Opcode| op.between(Op::IEqual, Op::FUnordGreaterThanEqual);
        let find = |p: &Proposer<'_>| {
            p.find_by_opcode(compares, |inst| opposite(p.cx(), inst).map(|_| inst.id()))
        };
        let id = p.find_or_make(find, ReplaceBooleanConstantWithConstantBinary::propose)?;
        p.define(|fresh_id| InvertComparisonOperator { operator_id: id.get(), fresh_id }).map(drop)
    }
}

fn opposite(cx: Context<'_>, inst: Inst<'_>) -> Result<Op, Refusal> {
    let mut pairs = OPPOSITES.into_iter().flat_map(|(a, b)| [(a, b), (b, a)]);
    let (_, op) =
        pairs.find(|&(op, _)| op == inst.op()).ok_or(Refusal::of(inst, "is no comparison"))?;
    cx.keeps_no_decoration(inst).map(|()| op)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn an_ordered_comparison_becomes_unordered() {
        let mut t = Fixture::new("", "%less = OpFOrdLessThan %bool %float_0 %float_1\nOpReturn");
        let invert = |t: &Fixture, name, fresh| InvertComparisonOperator {
            operator_id: t.id(name),
            fresh_id: t.id(fresh),
        };
        t.apply(invert(&t, "less", "opposite"));
        t.assert_has(
            "%opposite = OpFUnordGreaterThanEqual %bool %float_0 %float_1
             %less = OpLogicalNot %bool %opposite",
        );
        t.refuses(invert(&t, "less", "new"), "is no comparison");
        t.refuses(invert(&t, "true", "new"), "not defined in a block");
    }
}
