//! Logical pointers: which instructions may make one, and which may take one.

use super::{
    Rule,
    invalid::Validity,
    operation::Operation,
    shape::{Contents, Shape},
};
use crate::ir::OpClass;
use spirv::{Capability, Op::*};

pub(super) fn check(o: &Operation<'_, '_>) -> Validity {
    let (cx, check) = (o.cx, o.check(Rule::LogicalPointer));
    let is_variable = |pointer: &Shape| !pointer.holds(Contents::FIXED_POINTER);

    // No option relaxes these two.
    let accessed = if matches!(o.op, Load | Store) { o.def_op(0) } else { Nop };
    check.forbid(accessed == Undef && cx.is_logical(), "the pointer is undefined")?;
    let is_chosen = matches!(o.op, Phi | Select) && o.result.class.is_some();
    let may_choose = || cx.allows(Capability::VariablePointersStorageBuffer) || !cx.is_logical();
    check.forbid(is_chosen && !may_choose(), "choosing a pointer needs variable pointers")?;

    if cx.options.relax_logical_pointer || !o.is_core() {
        return Ok(());
    }
    if o.result.is_logical_pointer() {
        let allowed = match o.op {
            Variable | AccessChain | InBoundsAccessChain | FunctionParameter
            | ImageTexelPointer | CopyObject | Undef => true,
            Select | Phi | Function | FunctionCall | PtrAccessChain | Load | ConstantNull => {
                is_variable(o.result)
            }
            _ => false,
        };
        check.require(allowed, "this cannot give a logical pointer")?;
    }
    if let Some(pointer) = o.types_from(0).find(|ty| ty.is_logical_pointer()) {
        let allowed = match o.op {
            Load | Store | AccessChain | InBoundsAccessChain | FunctionCall | ImageTexelPointer
            | CopyMemory | CopyMemorySized | CopyObject | ArrayLength | ExtInst => true,
            ReturnValue | PtrAccessChain | PtrEqual | PtrNotEqual | PtrDiff | Select | Phi
            | Variable => is_variable(pointer),
            op => op.is_atomic(),
        };
        check.require(allowed, "this cannot take a logical pointer")?;
    }
    Ok(())
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = { use Rule::LogicalPointer; &[
    (Some(LogicalPointer), "", "%p = OpSelect %ptr_Data %true %data %data"),
    (Some(LogicalPointer), "", "OpBranch %a | %a = OpLabel | %p = OpPhi %ptr_Data %data %entry"),
    (None, "OpCapability VariablePointers", "%p = OpSelect %ptr_Data %true %data %data"),
    (Some(LogicalPointer), "OpCapability VariablePointers",
        "%v = OpVariable %ptr_int Function | %p = OpSelect %ptr_int %true %v %v"),
    (Some(LogicalPointer), "%p = OpConstantNull %ptr_int", ""),
    (Some(LogicalPointer), "%p = OpUndef %ptr_int", "%x = OpLoad %int %p"),
    (Some(LogicalPointer), "%s = OpTypeStruct %ptr_Data", "%x = OpCompositeConstruct %s %data"),
    (Some(LogicalPointer), "%t = OpTypeFunction %ptr_Data", "OpReturn | OpFunctionEnd
        %f = OpFunction %ptr_Data None %t | %b = OpLabel | OpReturnValue %data | OpFunctionEnd
        %g = OpFunction %void None %fn | %c = OpLabel"),
]};
