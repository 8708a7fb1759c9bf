//! Signatures, calls and returns.

use super::{Rule, invalid::Validity, operation::Operation, shape::Shape};
use crate::ir::{Function, Inst};
use spirv::{Capability, Op, StorageClass};

pub(super) fn check_signature(function: Function<'_>) -> Validity {
    let check = Rule::Signature.on(function.def());
    let signature = function.signature().filter(|ty| ty.op() == Op::TypeFunction);
    let declared = check.some(signature, "this is no function type")?.get().operand_ids();
    let actual =
        [function.def()].into_iter().chain(function.parameters()).map(|inst| inst.type_id());
    check.require(declared.eq(actual), "the result and parameters do not match the function type")
}

pub(super) fn check(o: &Operation<'_, '_>) -> Validity {
    let returned = || o.cx.shape(o.inst.function().map(|f| f.def().type_id()).unwrap_or_default());
    let fits = match o.op {
        Op::FunctionCall => return check_call(o),
        Op::Return => returned().op == Op::TypeVoid,
        Op::ReturnValue => o.ty(0).foreign || (o.ty(0) == returned() && o.ty(0).op != Op::TypeVoid),
        _ => return Ok(()),
    };
    o.check(Rule::Return).require(fits, "this does not match the function's return type")
}

fn check_call(o: &Operation<'_, '_>) -> Validity {
    let (cx, check) = (o.cx, o.check(Rule::Call));
    let callee = check.some(o.def(0).and_then(Inst::function), "the callee is no function")?;
    check.require(callee.def().type_id() == o.result.id, "the callee returns another type")?;
    check.require(callee.parameters().len() + 1 == o.len(), "the number of arguments is wrong")?;
    for (parameter, slot) in callee.parameters().zip(1..) {
        let (given, wanted) = (o.ty(slot), cx.shape(parameter.type_id()));
        let points_alike = || {
            let pointee = |pointer: &Shape| pointer.class.map(|_| cx.shape(pointer.inner));
            pointee(given).zip(pointee(wanted)).is_some_and(|(a, b)| cx.match_logically(a, b))
        };
        let fits = given == wanted
            || given.foreign
            || (cx.options.before_hlsl_legalization && points_alike());
        check.require(fits, format_args!("argument {slot} does not have its parameter's type"))?;
        if let Some(class) = given.class.filter(|_| given.is_logical_pointer())
            && !cx.options.relax_logical_pointer
        {
            check_pointer_argument(o, slot, class)?;
        }
    }
    Ok(())
}

fn check_pointer_argument(o: &Operation<'_, '_>, slot: usize, class: StorageClass) -> Validity {
    use StorageClass::*;
    let check = o.check(Rule::LogicalPointer);
    let may_pass = match class {
        StorageBuffer => o.cx.allows(Capability::VariablePointersStorageBuffer),
        _ => matches!(
            class,
            UniformConstant | Function | Private | Workgroup | TileImageEXT | ShaderRecordBufferKHR
        ),
    };
    check.require(may_pass, format_args!("a {class:?} pointer cannot be an argument"))?;
    let fits = matches!(o.def_op(slot), Op::Variable | Op::FunctionParameter)
        || class == UniformConstant
        || o.cx.has_variable_pointers(class);
    check.require(fits, "a pointer argument must be a variable or a parameter")
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = {
    use Rule::*;
    const TAKES: &str = "%takes_ptr = OpTypeFunction %void %ptr_int | %takes_data = OpTypeFunction %void %ptr_Data";
    &[
    (Some(Signature), TAKES, "OpReturn | OpFunctionEnd
        %f = OpFunction %void None %takes_ptr | %p = OpFunctionParameter %int | %b = OpLabel"),
    (Some(Signature), "", "OpReturn | OpFunctionEnd | %f = OpFunction %void None %int | %b = OpLabel"),
    (Some(Return), "", "OpReturnValue %int_1 | %a = OpLabel"),
    (Some(Return), "%t = OpTypeFunction %int", "OpReturn | OpFunctionEnd | %f = OpFunction %int None %t | %b = OpLabel"),
    (Some(Call), "", "%x = OpFunctionCall %int %f | OpReturn | OpFunctionEnd | %f = OpFunction %void None %fn | %b = OpLabel"),
    (Some(Call), "", "%x = OpFunctionCall %void %f %int_1 | OpReturn | OpFunctionEnd | %f = OpFunction %void None %fn | %b = OpLabel"),
    (Some(Call), TAKES, "%x = OpFunctionCall %void %f %int_1 | OpReturn | OpFunctionEnd
        %f = OpFunction %void None %takes_ptr | %p = OpFunctionParameter %ptr_int | %b = OpLabel"),
    (Some(LogicalPointer), TAKES, "%v = OpVariable %ptr_int Function | %c = OpCopyObject %ptr_int %v
        %x = OpFunctionCall %void %f %c | OpReturn | OpFunctionEnd
        %f = OpFunction %void None %takes_ptr | %p = OpFunctionParameter %ptr_int | %b = OpLabel"),
    (Some(LogicalPointer), TAKES, "%x = OpFunctionCall %void %f %data | OpReturn | OpFunctionEnd
        %f = OpFunction %void None %takes_data | %p = OpFunctionParameter %ptr_Data | %b = OpLabel"),
]};
