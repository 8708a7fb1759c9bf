//! Takes an integer add, subtract or multiply from the low half of its extended form.

use crate::transform::prelude::*;

impl Transformation for ReplaceAddSubMulWithCarryingExtended {
    const ROLE: Role = Role::new(Family::Value, 4).needing(Features::EXTENDED_ARITHMETIC);
    type Site = (InstRef, [Instruction; 2]);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.struct_fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let (inst, _) = cx.local(self.result_id)?;
        let (op, ty) = (extended(cx, inst)?, inst.type_id());
        let halves = cx.struct_type([ty, ty]).or_refuse("the struct for both halves is missing")?;
        cx.strictly(|| halves.is_plain(), "the struct belongs to an interface")?;
        let wide = Instruction::value(op, halves, self.struct_fresh_id).ids(inst.operand_ids());
        let low = Instruction::value(Op::CompositeExtract, ty, inst).ids([wide.id()]).literals([0]);
        Ok((inst.handle(), [wide, low]))
    }

    fn apply(&self, (inst, [wide, low]): Self::Site, edit: &mut Edit<'_>) {
        let wide = edit.insert_before(inst, wide);
        edit.erase(inst);
        edit.insert_after(wide, low);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let existing = p.find_by_opcode(
            |op| op.between(Op::IAdd, Op::IMul),
            |inst| extended(p.cx(), inst).map(|_| inst.id()),
        );
        let id = existing.or_else(|_| p.live_product(|ty| ty.scalar().is_int()))?;
        let ty = p.cx().def(id)?.type_id();
        p.struct_type(&[ty, ty])?;
        p.define(|struct_fresh_id| Self { struct_fresh_id, result_id: id.get() }).map(drop)
    }
}

fn extended(cx: Context<'_>, inst: Inst<'_>) -> Result<Op, Refusal> {
    let op = match (inst.op(), inst.ty().is_some_and(|ty| ty.scalar().is_signed())) {
        (Op::IAdd, false) => Op::IAddCarry,
        (Op::ISub, false) => Op::ISubBorrow,
        (Op::IMul, false) => Op::UMulExtended,
        (Op::IMul, true) => Op::SMulExtended,
        _ => return Err(Refusal::of(inst, "is no unsigned add or subtract, and no multiply")),
    };
    inst.operand_ids()
        .try_for_each(|id| cx.value(id)?.plain()?.of_type(inst.type_id()).map(drop))?;
    cx.keeps_no_decoration(inst).map(|()| op)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let globals = "OpDecorate %rough RelaxedPrecision\n%Halves = OpTypeStruct %uint %uint";
        let body = "
            %difference = OpISub %uint %uint_0 %uint_1
            %rough = OpIMul %uint %difference %uint_8
            %mixed = OpIAdd %uint %uint_0 %int_1
            %signed = OpIAdd %int %int_0 %int_1
            %product = OpIMul %int %int_0 %int_1
            OpReturn";
        Fixture::new(globals, body)
    }

    fn replace(t: &Fixture, name: &str) -> ReplaceAddSubMulWithCarryingExtended {
        ReplaceAddSubMulWithCarryingExtended {
            struct_fresh_id: t.id("wide"),
            result_id: t.id(name),
        }
    }

    #[test]
    fn the_low_half_keeps_the_id() {
        let mut t = fixture();
        t.apply(replace(&t, "difference"));
        t.assert_has(
            "%wide = OpISubBorrow %Halves %uint_0 %uint_1
             %difference = OpCompositeExtract %uint %wide 0",
        );
    }

    #[test]
    fn refusals() {
        let mut t = fixture();
        t.refuses(replace(&t, "signed"), "no unsigned add");
        t.refuses(replace(&t, "mixed"), "wrong type");
        t.refuses(replace(&t, "product"), "is missing");
        t.apply_leniently(replace(&t, "rough"), "decoration would be lost");
    }
}
