//! Takes functions and their parameters away.

use super::{Change, Draft, Scope, draft::is_used};
use crate::ir::{Block, Function, Id, Inst, Instruction, OpClass};
use spirv::Op;

/// Moves a function with one caller into it.
pub fn inline(scope: Scope<'_>) -> Vec<Change> {
    let functions = scope.whole().into_iter().flat_map(|module| module.functions());
    let callees = functions.filter(|function| function.callers().len() == 1).map(Id::from);
    callees
        .map(|callee| Box::new(move |draft: &mut Draft<'_>| absorb(draft, callee)) as Change)
        .collect()
}

fn absorb(draft: &mut Draft<'_>, callee: Id) -> Option<()> {
    let callee = draft.find_function(callee).filter(|callee| !callee.is_entry_point())?;
    let &[call] = &callee.callers()[..] else { return None };
    let (block, entry) = (call.block()?, call.function()?.entry()?.handle());
    let arguments: Vec<_> =
        callee.parameters().map(|p| (p.id(), call.id_at(p.position()))).collect();
    let blocks: Vec<_> = callee.blocks().map(Block::handle).collect();
    let (first, ty, result) = (callee.entry()?.id(), call.type_id(), call.id());
    let (callee, block, call) = (callee.handle(), block.handle(), call.handle());

    for (parameter, argument) in arguments {
        draft.substitute(parameter, argument);
    }
    let label = draft.fresh_id();
    let rest = draft.split_block(block, call, label);
    draft.set_terminator(block, Instruction::branch(first));
    let mut returned = Vec::new();
    for block in blocks {
        let mut insts = draft.remove_block(block).into_iter();
        let from = insts.next()?.id();
        let copy = draft.add_block_before(rest, from);
        for inst in insts {
            if inst.op() == Op::Variable {
                draft.prepend(entry, inst);
            } else if inst.op().is_return() {
                returned.push((inst.id_at(0), from));
                draft.append(copy, Instruction::branch(label));
            } else {
                draft.append(copy, inst);
            }
        }
    }
    match is_used(draft.inst(call)) {
        true => draft.replace(call, Instruction::phi(ty, result, returned)),
        false => draft.erase(call),
    }
    draft.erase_function(callee);
    Some(())
}

/// Makes another function the entry point, so that the old one can go.
pub fn promote(scope: Scope<'_>) -> Vec<Change> {
    let promote = |draft: &mut Draft<'_>, id: Id| {
        let (old, new) = (draft.entry_points().next()?.function()?, draft.find_function(id)?);
        let old =
            (old.signature() == new.signature() && new.callers().is_empty()).then(|| old.id())?;
        draft.substitute(old, id)
    };
    let functions = scope.whole().into_iter().flat_map(|module| module.functions()).map(Id::from);
    functions
        .map(|id| Box::new(move |draft: &mut Draft<'_>| promote(draft, id)) as Change)
        .collect()
}

/// Removes the parameters that nothing uses, and the results that no caller does.
pub fn parameters(scope: Scope<'_>) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    for function in scope.whole().into_iter().flat_map(|module| module.functions()) {
        for parameter in function.parameters().map(Id::from) {
            changes.push(Box::new(move |draft| drop_parameter(draft, parameter)));
        }
        let function = function.id();
        changes.push(Box::new(move |draft| drop_result(draft, function)));
    }
    changes
}

fn drop_parameter(draft: &mut Draft<'_>, parameter: Id) -> Option<()> {
    let parameter = draft.def(parameter).filter(|&parameter| !is_used(parameter))?;
    let (function, slot) = (parameter.function()?, parameter.position());
    let calls: Vec<_> = function.callers().into_iter().map(Inst::handle).collect();
    let (function, parameter) = (function.id(), parameter.handle());
    calls.into_iter().for_each(|call| draft.update(call, |call| _ = call.operands.remove(slot)));
    draft.erase(parameter);
    retype(draft, function)
}

fn drop_result(draft: &mut Draft<'_>, id: Id) -> Option<()> {
    let (function, void) = (draft.find_function(id)?, draft.void_type()?.id());
    if function.def().type_id() == void || function.callers().into_iter().any(is_used) {
        return None;
    }
    let typed: Vec<_> =
        function.callers().into_iter().chain([function.def()]).map(Inst::handle).collect();
    let returns: Vec<_> =
        function.insts().filter(|inst| inst.op().is_return()).map(Inst::handle).collect();
    typed.into_iter().for_each(|inst| draft.update(inst, |inst| inst.set_type(void)));
    returns.into_iter().for_each(|inst| draft.replace(inst, Instruction::new(Op::Return)));
    retype(draft, id)
}

/// Gives a function the type that its result and parameters ask for.
fn retype(draft: &mut Draft<'_>, function: Id) -> Option<()> {
    let function: Function<'_> = draft.find_function(function)?;
    let types =
        [function.def()].into_iter().chain(function.parameters()).map(|inst| inst.type_id());
    let (signature, operand) =
        (Instruction::new(Op::TypeFunction).ids(types), function.def().operand(1).handle());
    let ty = draft.global(signature)?;
    draft.set_operand(operand, ty);
    Some(())
}
