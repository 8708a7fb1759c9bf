//! Forbids fusing an arithmetic result with another, which only narrows what a compiler may do.

use super::{decorate, lacks};
use crate::transform::prelude::*;
use spirv::ExecutionMode;

impl Transformation for AddNoContractionDecoration {
    const ROLE: Role = Role::new(Family::Hint, 1);
    type Site = ();

    fn check(&self, cx: Context<'_>) -> Result<(), Refusal> {
        let (result, _) = cx.local(self.result_id)?;
        let op = result.op();
        require(op.is_arithmetic() || op.between(Op::Any, Op::LogicalNot), "it is no arithmetic")?;
        cx.strictly(|| op.is_arithmetic(), "the decoration has no meaning on logic")?;
        lacks(result, Decoration::NoContraction)?;
        let has_fast_math = cx.has_decoration(result, Decoration::FPFastMathMode)
            || cx.entry_points().any(|e| e.mode(ExecutionMode::FPFastMathDefault).is_some());
        require(!has_fast_math, "fast-math modes take the decoration's place")
    }

    fn apply(&self, (): (), edit: &mut Edit<'_>) {
        decorate(edit, self.result_id, Decoration::NoContraction);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let among = |floats_only: bool| {
            p.find_by_opcode(OpClass::is_arithmetic, |inst| {
                let is_float = inst.ty().is_some_and(|ty| ty.holds(Holds::FLOAT));
                require(is_float || !floats_only, "only floats are ever fused")?;
                let decoration = AddNoContractionDecoration { result_id: inst.id().get() };
                decoration.check(p.cx()).map(|()| decoration)
            })
        };
        let decoration = among(true).or_else(|_| among(false))?;
        p.apply(decoration)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        %product = OpFMul %float %float_1 %float_1
        %not = OpLogicalNot %bool %true
        %copy = OpCopyObject %float %product
        OpReturn";

    fn add(t: &Fixture, name: &str) -> AddNoContractionDecoration {
        AddNoContractionDecoration { result_id: t.id(name) }
    }

    #[test]
    fn arithmetic_is_decorated_once() {
        let mut t = Fixture::new("", BODY);
        t.apply(add(&t, "product"));
        t.assert_has("OpDecorate %data Binding 0\nOpDecorate %product NoContraction");
        t.refuses(add(&t, "product"), "already");
        t.refuses(add(&t, "copy"), "no arithmetic");
        t.refuses(add(&t, "float_1"), "not defined in a block");
        t.apply_leniently(add(&t, "not"), "no meaning on logic");
    }

    #[test]
    fn it_cannot_join_a_fast_math_mode() {
        let globals = "
            OpCapability FloatControls2
            OpExtension \"SPV_KHR_float_controls2\"
            OpDecorate %product FPFastMathMode NotNaN";
        let t = Fixture::new(globals, BODY);
        t.refuses(add(&t, "product"), "fast-math");
    }
}
