//! Every id is defined, is the kind of thing that its place needs, and is available there.

use super::{
    Invalid, Rule,
    context::Context,
    invalid::Validity,
    operation::{Argument, Operation},
    shape::Shape,
};
use crate::{
    analysis::Flow,
    ir::{Id, Inst, Section},
};
use smallvec::SmallVec;
use spirv::Op;

/// What an operand must be.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Value,
    /// A value that may be listed later.
    Incoming,
    Type,
    Label,
    Function,
    Import,
    /// Anything listed earlier, or a function.
    Earlier,
    Anything,
}

fn role(o: &Operation<'_, '_>, slot: usize) -> Role {
    use Op::*;
    match (o.op, slot) {
        (Phi, _) if slot.is_multiple_of(2) => Role::Incoming,
        (Phi | Branch | SelectionMerge | LoopMerge, _) | (BranchConditional | Switch, 1..) => {
            Role::Label
        }
        (FunctionCall, 0) => Role::Function,
        (ExtInst | ExtInstWithForwardRefsKHR, 0) => Role::Import,
        (ExtInst, _) if o.inst.is_non_semantic() => Role::Earlier,
        (ExtInstWithForwardRefsKHR | TypeForwardPointer, _) => Role::Anything,
        (TypeArray, 1) => Role::Value,
        // A memory operand may name a list of aliases.
        (Load, 1..) | (Store | CopyMemory, 2..) => Role::Earlier,
        (Function | SizeOf, _) => Role::Type,
        _ if !o.is_core() => Role::Earlier,
        (op, _) if op.is_type() => Role::Type,
        _ => Role::Value,
    }
}

fn definition<'m>(user: Inst<'m>, id: Id) -> Result<Inst<'m>, Invalid> {
    Rule::UndefinedId.on(user).some(user.module().def(id), format_args!("{id} is not defined"))
}

/// For the instructions before the globals, which may name anything.
pub(super) fn check_defined(inst: Inst<'_>) -> Validity {
    inst.operand_ids().try_for_each(|id| definition(inst, id).map(drop))
}

/// Looks up and checks the result type and the operands.
pub(super) fn resolve<'c, 'm>(
    cx: &'c Context<'m>,
    inst: Inst<'m>,
) -> Result<Operation<'c, 'm>, Invalid> {
    let (op, skipped) = match inst.op() {
        Op::SpecConstantOp => (Op::from_u32(inst.word(0)).unwrap_or(Op::Nop), 1),
        op => (op, 0),
    };
    let result = result_type(cx, inst)?;
    let mut o = Operation { cx, inst, op, result, arguments: SmallVec::new() };
    for (slot, operand) in inst.get().operands.iter().skip(skipped).enumerate() {
        let argument = match operand.id() {
            Some(id) => argument(&o, definition(inst, id)?, role(&o, slot))?,
            None => Argument { def: None, ty: &Shape::NONE },
        };
        o.arguments.push(argument);
    }
    Ok(o)
}

fn result_type<'c>(cx: &'c Context<'_>, inst: Inst<'_>) -> Result<&'c Shape, Invalid> {
    let Some(id) = inst.type_id().some() else { return Ok(&Shape::NONE) };
    let (shape, check) = (cx.shape(id), Rule::ResultType.on(inst));
    if shape.id != id {
        check.some(definition(inst, id)?.as_type(), "the result type is no type")?;
        Rule::ForwardReference.on(inst).fail("the result type is declared later")?;
    }
    check.forbid(shape.op == Op::TypeFunction, "no value has a function type")?;
    let needs_value = matches!(inst.op(), Op::Undef | Op::Phi | Op::CopyObject);
    check.forbid(needs_value && shape.op == Op::TypeVoid, "the result type is void")?;
    Ok(shape)
}

fn argument<'c, 'm>(
    o: &Operation<'c, 'm>,
    def: Inst<'m>,
    role: Role,
) -> Result<Argument<'c, 'm>, Invalid> {
    let id = def.id();
    let is_value = def.type_id() != Id::NONE && def.op() != Op::Function;
    let is_debug = || def.op() == Op::ExtInst && def.is_non_semantic();
    let (fits, wanted) = match role {
        Role::Value | Role::Incoming => (is_value && !is_debug() || def.is_unknown(), "value"),
        Role::Type => (def.as_type().is_some(), "type"),
        Role::Label => {
            let is_own = def.op() == Op::Label && def.function() == o.inst.function();
            (is_own, "block of this function")
        }
        Role::Function => (def.op() == Op::Function, "function"),
        Role::Import => (def.op() == Op::ExtInstImport, "extended instruction set"),
        Role::Earlier | Role::Anything => (true, ""),
    };
    o.check(Rule::OperandKind).require(fits, format_args!("{id} is no {wanted}"))?;

    let is_announced = || {
        let mut users = def.uses().map(|operand| operand.user);
        users.any(|u| u.op() == Op::TypeForwardPointer && o.cx.is_listed_before(u, o.inst))
    };
    let in_order = match role {
        Role::Incoming | Role::Label | Role::Function | Role::Anything => true,
        _ if o.cx.is_listed_before(def, o.inst) => true,
        Role::Earlier if !o.is_core() && def.op() == Op::Function => true,
        _ => o.op.is_type() && def.op() == Op::TypePointer && is_announced(),
    };
    let cause = format_args!("{id} is used before it is defined");
    o.check(Rule::ForwardReference).require(in_order, cause)?;

    let ty = match is_value {
        true => o.cx.shape(def.type_id()),
        false if def.is_unknown() && role != Role::Type => &Shape::UNKNOWN,
        false => &Shape::NONE,
    };
    Ok(Argument { def: Some(def), ty })
}

/// As in spirv-val, code that no branch reaches may use any value that is listed before it.
pub(super) fn check_dominance(o: &Operation<'_, '_>, flow: &Flow<'_>) -> Validity {
    let Some(here) = o.inst.block() else { return Ok(()) };
    for (slot, argument) in o.arguments.iter().enumerate() {
        let Some(def) = argument.def else { continue };
        if def.section() == Some(Section::Globals) || matches!(def.op(), Op::Label | Op::Function) {
            continue;
        }
        let available = match def.block() {
            None => def.function().is_none_or(|owner| owner == flow.function()),
            Some(home) => {
                let from = || o.def(slot + 1).and_then(Inst::block);
                let needed = if o.op == Op::Phi { from().unwrap_or(here) } else { here };
                home == needed
                    || flow.dominates(home, needed)
                    || !flow.is_reachable(needed)
                    || !flow.is_reachable(here)
            }
        };
        let id = def.id();
        let cause = format_args!("the definition of {id} does not dominate this use");
        o.check(Rule::Dominance).require(available, cause)?;
    }
    Ok(())
}

#[cfg(test)]
#[rustfmt::skip]
pub(super) const CASES: &[super::tests::Case] = { use Rule::*; &[
    (Some(UndefinedId), "", "%x = OpIAdd %int %int_1 %nothing"),
    (Some(UndefinedId), "OpName %nothing \"n\"", ""),
    (Some(UndefinedId), "", "%x = OpUndef %nothing"),
    (Some(ForwardReference), "", "%x = OpCopyObject %int %y | %y = OpCopyObject %int %int_1"),
    (Some(ForwardReference), "", "%x = OpCopyObject %int %x"),
    (Some(ForwardReference), "%s = OpTypeStruct %s", ""),
    (Some(ForwardReference), "%s = OpTypeStruct %p | %p = OpTypePointer Function %s", ""),
    (Some(ForwardReference), "%x = OpUndef %s | %s = OpTypeStruct %int", ""),
    (Some(OperandKind), "", "%x = OpIAdd %int %int_1 %int"),
    (Some(OperandKind), "", "%x = OpCopyObject %int %entry"),
    (Some(OperandKind), "", "%x = OpFunctionCall %int %int_1"),
    (Some(OperandKind), "%s = OpTypeStruct %int_1", ""),
    (Some(OperandKind), "", "OpBranch %b | OpFunctionEnd | %f = OpFunction %void None %fn | %b = OpLabel"),
    (Some(ResultType), "", "%x = OpUndef %int_1"),
    (Some(ResultType), "", "%x = OpUndef %void"),
    (Some(ResultType), "", "%x = OpUndef %fn"),
    (Some(Dominance), "", "OpSelectionMerge %m None | OpBranchConditional %true %a %m
        %a = OpLabel | %x = OpUndef %int | OpBranch %m | %m = OpLabel | %y = OpCopyObject %int %x"),
    (Some(Dominance), "", "OpSelectionMerge %m None | OpBranchConditional %true %a %m
        %a = OpLabel | %x = OpUndef %int | OpBranch %m | %m = OpLabel | %y = OpPhi %int %x %a %x %entry"),
    (Some(Dominance), "", "%x = OpUndef %int | OpReturn | OpFunctionEnd
        %f = OpFunction %void None %fn | %b = OpLabel | %y = OpCopyObject %int %x"),
    (None, "", "OpReturn | %a = OpLabel | %x = OpUndef %int | OpReturn | %b = OpLabel | %y = OpCopyObject %int %x"),
]};
