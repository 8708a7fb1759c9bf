//! Removes instructions, and cuts the chains of values that keep others alive.

use super::{
    Change, Scope,
    draft::{Draft, is_used},
};
use crate::{
    analysis::Analyses,
    ir::{Function, Id, Inst, InstRef, OpClass, Section},
};
use spirv::Op;

/// How many earlier values are tried in the place of one.
const EARLIER_VALUES: usize = 4;

/// Tried where 1 will not do. Many bugs need a zero, a negative or a large operand.
const OTHER_NUMBERS: [i32; 6] = [0, 2, 7, -1, -7, i32::MAX];

/// The instructions in blocks, users before what they use.
fn code<'m>(scope: Scope<'m>) -> impl Iterator<Item = Inst<'m>> {
    let insts: Vec<_> = scope.functions().flat_map(Function::insts).collect();
    insts.into_iter().rev().filter(|inst| !inst.op().is_terminator() && !inst.op().is_merge())
}

/// The values that something uses.
fn values<'m>(scope: Scope<'m>) -> impl Iterator<Item = Inst<'m>> {
    code(scope)
        .chain(scope.functions().flat_map(Function::parameters))
        .filter(|&inst| is_used(inst))
}

fn erasing(handle: InstRef) -> Change {
    Box::new(move |draft| draft.discard(handle))
}

/// Stores, calls, barriers and atomics.
pub fn effects(scope: Scope<'_>) -> Vec<Change> {
    code(scope).filter(|inst| inst.may_write()).map(|inst| erasing(inst.handle())).collect()
}

/// Whatever has no effect and no user, or would have none once its users went.
pub fn unused(scope: Scope<'_>) -> Vec<Change> {
    let mut candidates: Vec<_> = code(scope).filter(|inst| !inst.may_write()).collect();
    if let Some(module) = scope.whole() {
        // After their code, for a function that must stay though nothing calls it.
        candidates.extend(module.functions().rev().map(Function::def));
        candidates.extend(module.globals().rev().chain(module.section(Section::Imports)));
    }
    let mut scratch = scope.module.clone();
    let mut draft = Draft::new(&mut scratch, false);
    let mut handles: Vec<_> = candidates.into_iter().map(Inst::handle).collect();
    let mut changes = Vec::new();
    loop {
        let count = changes.len();
        handles.retain(|&inst| draft.discard(inst).map(|()| changes.push(erasing(inst))).is_none());
        if changes.len() == count {
            return changes;
        }
    }
}

fn to_number(value: Id, number: i32) -> Change {
    Box::new(move |draft| draft.substitute_number(value, number))
}

/// Replaces values by 1, which is a safe divisor and leaves products visible.
pub fn to_constants(scope: Scope<'_>) -> Vec<Change> {
    values(scope).map(|value| to_number(value.id(), 1)).collect()
}

pub fn to_other_constants(scope: Scope<'_>) -> Vec<Change> {
    let numbers = |value: Inst<'_>| {
        let takes_any = value.ty().is_some_and(|ty| ty.width().is_some());
        let id = value.id();
        OTHER_NUMBERS
            .into_iter()
            .take(if takes_any { usize::MAX } else { 1 })
            .map(move |n| to_number(id, n))
    };
    values(scope).flat_map(numbers).collect()
}

fn to_value(old: Inst<'_>, new: Inst<'_>) -> Change {
    let (old, new) = (old.id(), new.id());
    Box::new(move |draft| draft.substitute(old, new))
}

/// Replaces a value by one of its own operands.
pub fn bypass(scope: Scope<'_>) -> Vec<Change> {
    let mut changes = Vec::new();
    for value in values(scope) {
        let operands = value.id_operands().filter_map(|operand| operand.def());
        let mut alike: Vec<_> = operands
            .filter(|def| def.type_id() == value.type_id() && def.op() != Op::Function)
            .collect();
        alike.sort_by_key(|def| def.op().is_constant());
        changes.extend(alike.into_iter().map(|operand| to_value(value, operand)));
    }
    changes
}

/// Replaces a load by a value that was stored there.
pub fn forward_stores(scope: Scope<'_>) -> Vec<Change> {
    let (analyses, mut changes) = (Analyses::default(), Vec::new());
    for load in values(scope).filter(|inst| inst.op() == Op::Load) {
        let Some((pointer, function)) = load.def_at(0).zip(load.function()) else { continue };
        let flow = analyses.flow(function);
        let stores = pointer.uses().filter(|u| u.slot == 0 && u.user.op() == Op::Store);
        let mut stored: Vec<_> = stores.filter_map(|store| store.user.def_at(1)).collect();
        stored.retain(|&value| flow.is_available(value, load));
        stored.sort_by_key(|value| value.block().map(|block| (block.position(), value.position())));
        changes.extend(
            stored.into_iter().rev().take(EARLIER_VALUES).map(|value| to_value(load, value)),
        );
    }
    changes
}

/// Replaces a value or a pointer by an earlier one of its type.
pub fn to_earlier_values(scope: Scope<'_>) -> Vec<Change> {
    let (analyses, mut changes) = (Analyses::default(), Vec::new());
    for value in values(scope).filter(|value| value.block().is_some()) {
        let Some(flow) = value.function().map(|function| analyses.flow(function)) else { continue };
        let variables = scope.module.globals().filter(|global| global.op() == Op::Variable);
        let earlier = flow
            .local_values(value)
            .chain(variables)
            .filter(|other| other.type_id() == value.type_id());
        changes.extend(earlier.take(EARLIER_VALUES).map(|other| to_value(value, other)));
    }
    changes
}

/// Points single operands at constants that the module has anyway, so that others can go.
pub fn operands(scope: Scope<'_>) -> Vec<Change> {
    let composites = scope.whole().into_iter().flat_map(|module| module.globals());
    let users = scope
        .functions()
        .flat_map(Function::insts)
        .chain(composites.filter(|inst| inst.op() == Op::ConstantComposite));
    let mut changes: Vec<Change> = Vec::new();
    for operand in
        users.flat_map(Inst::id_operands).filter(|u| !u.user.is_scope_or_semantics(u.slot))
    {
        let Some(old) = operand.def().filter(|def| def.op() != Op::Function) else { continue };
        // A constant gives way only to an earlier one, so that all end up at the same few.
        let constants = scope.module.globals().take_while(|&global| global != old);
        let constants = constants
            .filter(|global| global.op().is_fixed_constant() && global.type_id() == old.type_id());
        let (operand, old) = (operand.handle(), old.id());
        for new in constants.take(EARLIER_VALUES).map(Id::from) {
            changes.push(Box::new(move |draft| {
                (draft.operand(operand).id() == old).then(|| draft.set_operand(operand, new))
            }));
        }
    }
    changes
}
