//! Declares an `OpSpecConstantOp`: an operation on constants that the pipeline works out.

use crate::transform::{
    function::{encode_operands, operand_words},
    prelude::*,
};

impl Transformation for AddSpecConstantOp {
    const ROLE: Role = Role::new(Family::Declare, 1).needing(Features::SPEC_CONSTANT_OP);
    type Site = Instruction;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Instruction, Refusal> {
        let ty = cx.plain_type(self.type_id)?;
        let words: Vec<_> = [self.opcode].into_iter().chain(operand_words(&self.operand)).collect();
        let results = (ty.id(), self.fresh_id.into());
        let inst = cx.decode(Op::SpecConstantOp as u32, results, &words, None).ok();
        let (op, inst) = Op::from_u32(self.opcode).zip(inst).or_refuse("it is malformed")?;

        let operands = inst.operand_ids().map(|id| cx.value(id)?.plain()?.constant());
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        let types: Vec<_> = operands.iter().map(|operand| operand.ty).collect();
        let literals = words.get(1 + operands.len()..).unwrap_or_default();
        let fits = is_well_typed(cx, op, ty, &types, literals);
        require(fits, "no constant can use this operation on these types")?;
        if op.is_integer_division() {
            let divisor = operands.last().and_then(|divisor| divisor.def.constant());
            let is_safe = divisor.is_some_and(|divisor| !matches!(divisor.signed(), 0 | -1));
            cx.strictly(|| is_safe, "the division may be undefined")?;
        }
        Ok(inst)
    }

    fn apply(&self, constant: Instruction, edit: &mut Edit<'_>) {
        edit.declare(constant);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        use Op::*;
        let int = p.int_type(32, p.chance(50))?;
        let op = p.one_of([IAdd, ISub, IMul, BitwiseOr, BitwiseXor, BitwiseAnd, IEqual, ULessThan]);
        let ty = if matches!(op, IEqual | ULessThan) { p.bool_type()? } else { int };
        let any = p.find(p.cx().module.globals(), |def| {
            p.cx().value(def)?.constant()?.of_type(int).map(Value::id)
        });
        let first = any.or_else(|_| p.any_constant(int, Relevance::Relevant))?;
        let operation = Instruction::value(op, ty, Id::NONE);
        let operation = operation.ids([first, p.any_constant(int, Relevance::Relevant)?]);
        p.spec_constant_op(&operation).map(drop)
    }
}

/// Whether an `OpSpecConstantOp` in a shader may apply `op` to these operand types and give `result`.
fn is_well_typed<'m>(
    cx: Context<'m>,
    op: Op,
    result: Type<'m>,
    operands: &[Type<'m>],
    literals: &[u32],
) -> bool {
    use Op::*;
    let is_int = |ty: Type<'_>| ty.scalar().is_int() && ty.lanes() == result.lanes();
    let is_bool = |ty: Type<'_>| ty.scalar().is_bool() && ty.lanes() == result.lanes();
    let is_float = |ty: Type<'_>| ty.scalar().is_float() && ty.lanes() == result.lanes();
    let is_unsigned = is_int(result) && !result.scalar().is_signed();
    let all_are_result = operands.iter().all(|&ty| ty == result);
    let is_path = (1..=255).contains(&literals.len());
    match (op, operands) {
        (SNegate | Not | IAdd | ISub | IMul | SDiv | SRem | SMod, _)
        | (BitwiseOr | BitwiseXor | BitwiseAnd, _) => {
            is_int(result) && operands.iter().all(|ty| ty.equals_up_to_sign(result))
        }
        (UDiv | UMod, _) => is_unsigned && all_are_result,
        (ShiftRightLogical | ShiftRightArithmetic | ShiftLeftLogical, &[base, shift]) => {
            is_int(base) && base.equals_up_to_sign(result) && is_int(shift)
        }
        (SConvert | UConvert, &[from]) => {
            let is_allowed = op == SConvert || (is_unsigned && cx.version() >= Version::V1_4);
            is_allowed && is_int(result) && is_int(from) && from.width() != result.width()
        }
        (FConvert, &[from]) => is_float(result) && is_float(from) && from != result,
        (QuantizeToF16, _) => is_float(result) && result.width() == Some(32) && all_are_result,
        (Select, &[condition, yes, no]) => {
            let is_simple = result.scalar().is_scalar() && is_bool(condition);
            let is_whole = condition.is_bool() && cx.version() >= Version::V1_4;
            (is_simple || is_whole) && yes == result && no == result
        }
        (VectorShuffle, &[a, b]) => {
            [a, b, result].iter().all(|ty| ty.is_vector() && ty.scalar() == result.scalar())
                && literals.len() == result.lanes() as usize
                && literals.iter().all(|&lane| lane < a.lanes() + b.lanes() || lane == u32::MAX)
        }
        (CompositeExtract, &[whole]) => is_path && whole.walk(literals) == Some(result),
        (CompositeInsert, &[part, whole]) => {
            is_path && whole == result && whole.walk(literals) == Some(part)
        }
        _ if op.between(LogicalEqual, LogicalNot) => is_bool(result) && all_are_result,
        (_, &[a, b]) if op.between(IEqual, SLessThanEqual) => {
            is_bool(result) && is_int(a) && a.equals_up_to_sign(b)
        }
        _ => false,
    }
}

impl Proposer<'_> {
    /// Declares the constant that an instruction would compute from its constant operands.
    pub(in crate::transform) fn spec_constant_op(
        &mut self,
        operation: &Instruction,
    ) -> Result<Id, Refusal> {
        self.define(|fresh_id| AddSpecConstantOp {
            fresh_id,
            type_id: operation.type_id().get(),
            opcode: operation.op() as u32,
            operand: encode_operands(operation),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const GLOBALS: &str = "
        %spec = OpSpecConstant %int 5
        %pair = OpSpecConstantComposite %ivec2 %spec %int_1";

    fn op(t: &Fixture, ty: &str, op: Op, ids: &str, literals: &[u32]) -> AddSpecConstantOp {
        let operation = Instruction::new(op).ids(t.ids(ids)).literals(literals.iter().copied());
        let operand = encode_operands(&operation);
        AddSpecConstantOp { fresh_id: t.id("new"), type_id: t.id(ty), opcode: op as u32, operand }
    }

    #[test]
    fn it_declares_each_shape_of_operation() {
        for (ty, opcode, ids, literals, text) in [
            ("uint", Op::IMul, "spec uint_8", &[][..], "IMul %spec %uint_8"),
            ("bool", Op::SLessThan, "spec uint_8", &[], "SLessThan %spec %uint_8"),
            ("int", Op::Select, "true spec int_1", &[], "Select %true %spec %int_1"),
            ("int", Op::CompositeExtract, "pair", &[1], "CompositeExtract %pair 1"),
            ("ivec2", Op::VectorShuffle, "pair pair", &[3, 0], "VectorShuffle %pair %pair 3 0"),
        ] {
            let mut t = Fixture::new(GLOBALS, "OpReturn");
            t.apply(op(&t, ty, opcode, ids, literals));
            t.assert_has(&format!("%new = OpSpecConstantOp %{ty} {text}"));
        }
    }

    #[test]
    fn refusals() {
        let mut t = Fixture::new(GLOBALS, "%x = OpIAdd %int %spec %spec\nOpReturn");
        t.refuses(op(&t, "int", Op::IAdd, "spec", &[]), "malformed");
        t.refuses(op(&t, "int", Op::IAdd, "spec x", &[]), "%x is no constant");
        t.refuses(op(&t, "float", Op::FAdd, "float_1 float_1", &[]), "no constant can use");
        t.refuses(op(&t, "int", Op::IAdd, "spec pair", &[]), "no constant can use");
        t.refuses(op(&t, "int", Op::CompositeExtract, "pair", &[2]), "no constant can use");
        t.apply_leniently(op(&t, "int", Op::SDiv, "int_1 spec", &[]), "may be undefined");
    }
}
