//! Points one use of true or false at a comparison of two constants that has that value.

use super::operands::is_portable;
use crate::transform::prelude::*;
use std::cmp::Ordering;

/// Greater, greater or equal, less, and less or equal, for each kind of number.
const SIGNED: [Op; 4] =
    [Op::SGreaterThan, Op::SGreaterThanEqual, Op::SLessThan, Op::SLessThanEqual];
const UNSIGNED: [Op; 4] =
    [Op::UGreaterThan, Op::UGreaterThanEqual, Op::ULessThan, Op::ULessThanEqual];
const ORDERED: [Op; 4] =
    [Op::FOrdGreaterThan, Op::FOrdGreaterThanEqual, Op::FOrdLessThan, Op::FOrdLessThanEqual];
const UNORDERED: [Op; 4] = [
    Op::FUnordGreaterThan,
    Op::FUnordGreaterThanEqual,
    Op::FUnordLessThan,
    Op::FUnordLessThanEqual,
];

impl Transformation for ReplaceBooleanConstantWithConstantBinary {
    const ROLE: Role = Role::new(Family::Value, 8);
    type Site = (OperandRef, InstRef, Instruction);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id_for_binary_operation]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let operand = cx.operand(self.id_use_descriptor)?;
        let (wanted, point) = (truth(operand)?, cx.place_for_constant(operand)?);
        let (lhs, rhs) = (number(cx, self.lhs_id)?, number(cx, self.rhs_id)?);
        require(lhs.ty() == rhs.ty(), "the constants have different types")?;
        let op = comparisons(lhs, rhs, wanted).into_iter().find(|&op| op as u32 == self.opcode);
        let op = op.or_refuse("the opcode is no comparison with that result")?;
        let bool = cx.value(operand.id())?.ty;
        let comparison = Instruction::value(op, bool, self.fresh_id_for_binary_operation);
        Ok((operand.handle(), point.handle(), comparison.ids([self.lhs_id, self.rhs_id])))
    }

    fn apply(&self, (operand, point, comparison): Self::Site, edit: &mut Edit<'_>) {
        edit.insert_before(point, comparison);
        edit.set_operand(operand, self.fresh_id_for_binary_operation);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            p.find_operand(|operand, _, _| {
                let wanted = truth(operand)?;
                require(p.cx().is_live(operand), "nothing depends on it")?;
                Ok((wanted, operand.describe()))
            })
        };
        let (wanted, id_use_descriptor) = p.find_or_make(find, AddDeadBlock::propose)?;

        // Numbers that uniforms hold can be hidden afterwards.
        let known = p.pick(p.cx().facts.uniforms()).map(|uniform| (uniform.ty, uniform.bits));
        let (ty, first) = match known {
            Ok((ty, bits)) if p.chance(85) => (ty, Some(bits)),
            _ if p.chance(33) => (p.float_type(32)?, None),
            _ => (p.int_type(32, p.chance(50))?, None),
        };
        let second = p.pick(p.cx().facts.uniforms().iter().filter(|uniform| uniform.ty == ty));
        let mut sides = [first, second.ok().filter(|_| p.chance(70)).map(|uniform| uniform.bits)];
        p.shuffle(&mut sides);
        let [lhs, rhs] = sides.map(|bits| {
            let bits = bits.unwrap_or(p.any_scalar(p.cx().ty(ty)?).bits());
            p.scalar_constant(ty, bits, Relevance::Relevant).map(Id::get)
        });
        let (lhs_id, rhs_id) = (lhs?, rhs?);
        let op = p.pick(comparisons(number(p.cx(), lhs_id)?, number(p.cx(), rhs_id)?, wanted))?;
        let comparison = p.define(|fresh_id_for_binary_operation| Self {
            id_use_descriptor,
            lhs_id,
            rhs_id,
            opcode: op as u32,
            fresh_id_for_binary_operation,
        })?;
        for slot in [0, 1] {
            if p.chance(85) {
                _ = p.hide_constant(p.cx().def(comparison)?.operand(slot).handle(), 1);
            }
        }
        Ok(())
    }
}

fn truth(operand: Use<'_>) -> Result<bool, Refusal> {
    match operand.def().map(|def| def.op()) {
        Some(Op::ConstantTrue) => Ok(true),
        Some(Op::ConstantFalse) => Ok(false),
        _ => Err(Refusal::of(operand.id(), "is neither true nor false")),
    }
}

fn number(cx: Context<'_>, id: u32) -> Result<Scalar<'_>, Refusal> {
    let def = cx.def(id)?;
    let value = def.constant().filter(|value| {
        def.op() == Op::Constant
            && matches!(value.ty().width(), Some(32 | 64))
            && value.float().is_none_or(f64::is_finite)
    });
    let value = value.ok_or(Refusal::of(def, "is no finite 32- or 64-bit constant"))?;
    cx.strictly(|| cx.may_have_synonym(def), "a constant is irrelevant or decorated")?;
    cx.strictly(|| is_portable(value), "a denormal may be flushed to zero")?;
    Ok(value)
}

/// The comparisons of two numbers that give `wanted`.
fn comparisons(a: Scalar<'_>, b: Scalar<'_>, wanted: bool) -> Vec<Op> {
    let (order, rows) = match a.float().zip(b.float()) {
        Some((a, b)) => (a.partial_cmp(&b).unwrap_or(Ordering::Equal), &[ORDERED, UNORDERED][..]),
        None if a.ty().is_signed() => (a.signed().cmp(&b.signed()), &[SIGNED][..]),
        None => (a.bits().cmp(&b.bits()), &[UNSIGNED][..]),
    };
    let results = [order.is_gt(), order.is_ge(), order.is_lt(), order.is_le()];
    let all = rows.iter().flat_map(|row| row.iter().zip(results));
    all.filter(|&(_, result)| result == wanted).map(|(&op, _)| op).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let globals = "
            %minus_one = OpConstant %int -1
            %tiny = OpConstant %float 0x1p-149
            %nan = OpConstant %float 0x1.8p+128";
        let body = "
            OpSelectionMerge %join None
            OpBranchConditional %true %join %join
            %join = OpLabel
            OpReturn";
        Fixture::new(globals, body)
    }

    fn replace(
        t: &Fixture,
        lhs: &str,
        op: Op,
        rhs: &str,
    ) -> ReplaceBooleanConstantWithConstantBinary {
        ReplaceBooleanConstantWithConstantBinary {
            id_use_descriptor: t.operand(t.after("entry", Op::BranchConditional), 0),
            lhs_id: t.id(lhs),
            rhs_id: t.id(rhs),
            opcode: op as u32,
            fresh_id_for_binary_operation: t.id("holds"),
        }
    }

    #[test]
    fn the_comparison_goes_before_the_merge_instruction() {
        let mut t = fixture();
        t.apply(replace(&t, "minus_one", Op::SLessThan, "int_0"));
        t.assert_has(
            "%holds = OpSLessThan %bool %minus_one %int_0
             OpSelectionMerge %join None
             OpBranchConditional %holds %join %join",
        );
        t.refuses(
            ReplaceBooleanConstantWithConstantBinary {
                fresh_id_for_binary_operation: t.id("again"),
                ..replace(&t, "int_0", Op::SLessThan, "int_1")
            },
            "neither true nor false",
        );
    }

    #[test]
    fn a_result_that_could_change_is_lenient_only() {
        let mut t = fixture();
        t.apply_leniently(replace(&t, "tiny", Op::FOrdGreaterThan, "float_0"), "denormal");
        let mut t = fixture().knowing("irrelevant int_1");
        t.apply_leniently(replace(&t, "int_0", Op::SLessThan, "int_1"), "irrelevant");
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(replace(&t, "int_1", Op::SLessThan, "int_1"), "with that result");
        t.refuses(replace(&t, "minus_one", Op::ULessThan, "int_0"), "with that result");
        t.refuses(replace(&t, "int_0", Op::SLessThan, "uint_1"), "different types");
        t.refuses(replace(&t, "nan", Op::FUnordLessThan, "float_0"), "no finite");
    }
}
