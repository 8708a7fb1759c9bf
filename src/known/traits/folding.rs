//! Traits of the expressions that a compiler can work out while it compiles.

use super::{
    Remedy,
    pattern::{
        Pattern, Spot,
        Test::{Operand, Search},
        origin, original, pattern,
    },
    row_major::points_into_row_major,
};
use crate::{
    interp::{Folder, Inputs},
    ir::{Holds, IdSet, Inst, Module, OpClass, Type, Use},
};
use spirv::Op;

/// An expression of more instructions than this, with no run-time value so far, counts as constant.
const MAX_SEARCH: usize = 256;

pub const NARROW: &[Pattern] = &[
    pattern(
        "operation on constants",
        Remedy::Spill,
        Operand(|_, operand, _| operand.user.op() != Op::CopyObject && is_folded(operand)),
    ),
    pattern(
        "composite made partly of constants",
        Remedy::Spill,
        Operand(|_, operand, def| {
            matches!(
                operand.user.op(),
                Op::VectorShuffle | Op::CompositeConstruct | Op::CompositeInsert | Op::OuterProduct
            ) && is_constant(def)
        }),
    ),
    pattern(
        "constant with a layout that is stored",
        Remedy::Replace,
        Operand(|_, operand, def| {
            let has_layout = |ty: Type<'_>| {
                ty.holds(Holds::LAYOUT)
                    || ty.def().op() == Op::TypeMatrix
                        && operand.user.def_at(0).is_some_and(points_into_row_major)
            };
            operand.user.op() == Op::Store
                && def.op().is_constant()
                && def.ty().is_some_and(has_layout)
        }),
    ),
    pattern("operation on constants that has no sure result", Remedy::Spill, Search(unsure_folds)),
    pattern(
        "conversion of 64-bit constants",
        Remedy::Spill,
        Operand(|_, operand, def| {
            let op = operand.user.op();
            let converts =
                op.between(Op::ConvertFToU, Op::FConvert) || is_shift(op) || op == Op::SMod;
            converts && def.ty().and_then(Type::width) == Some(64) && is_constant(def)
        }),
    ),
    pattern(
        "half, double or 16-bit integer of a type that no variable has",
        Remedy::Spill,
        Operand(|_, operand, def| {
            let scalar = def.ty().map(Type::scalar);
            let is_pointed_to =
                |ty: Type<'_>| ty.def().uses().any(|it| it.user.op() == Op::TypePointer);
            scalar
                .is_some_and(|it| it.width() == Some(16) || it.is_float() && it.width() == Some(64))
                && !def.ty().is_some_and(is_pointed_to)
                && def.op() != Op::Function
                && !operand.needs_constant()
        }),
    ),
    pattern(
        "left shift of constants",
        Remedy::Spill,
        Operand(|_, operand, _| operand.user.op() == Op::ShiftLeftLogical && is_folded(operand)),
    ),
    pattern(
        "constant divisor that may be zero",
        Remedy::Spill,
        Operand(|_, operand, def| {
            let divides = operand.user.op().is_integer_division() && operand.slot == 1;
            divides && is_constant(def) && !is_nonzero_literal(def)
        }),
    ),
    pattern(
        "index computed from constants",
        Remedy::Spill,
        Operand(|_, operand, def| {
            original(def).constant().is_none()
                && operand.indexed_type().is_some()
                && is_constant(def)
        }),
    ),
    pattern(
        "vector built from a constant vector",
        Remedy::Spill,
        Operand(|_, operand, def| builds_vector_from(operand, def) && is_folded(operand)),
    ),
    pattern(
        "vector built from a null vector",
        Remedy::Spill,
        Operand(|_, operand, def| {
            let whole = origin(def, |op| matches!(op, Op::CopyObject | Op::CompositeExtract));
            let is_null = matches!(whole.op(), Op::ConstantNull | Op::Undef);
            let builds = builds_vector_from(operand, def) || operand.user.op() == Op::VectorShuffle;
            is_null && builds && is_folded(operand)
        }),
    ),
];

/// The operands of each instruction that turns known constants into an undefined or infinite result.
fn unsure_folds(module: &Module) -> Vec<Spot> {
    let (mut folder, mut spots) = (Folder::new(module, &Inputs::default()), Vec::new());
    for inst in module.insts().filter(|inst| inst.block().is_some() && inst.is_pure()) {
        let operands = || inst.id_operands().skip(usize::from(inst.op() == Op::ExtInst));
        let is_sure =
            |def: Inst<'_>| def.ty().is_some_and(Type::is_plain) && folder.bits(def.id()).is_some();
        if operands().all(|operand| operand.def().is_some_and(is_sure))
            && folder.fold(inst).and_then(|()| folder.bits(inst.id())).is_none()
        {
            let free = operands().filter(|operand| !operand.needs_constant());
            spots.extend(free.map(|operand| Spot::Operand(operand.handle())));
        }
    }
    spots
}

fn is_shift(op: Op) -> bool {
    op.between(Op::ShiftRightLogical, Op::ShiftLeftLogical)
}

fn builds_vector_from(operand: Use<'_>, def: Inst<'_>) -> bool {
    operand.user.op() == Op::CompositeConstruct
        && [operand.user, def].iter().all(|value| value.ty().is_some_and(Type::is_vector))
}

/// Whether the operand need not be a constant, and its user is computed from constants alone.
fn is_folded(operand: Use<'_>) -> bool {
    is_constant(operand.user) && !operand.needs_constant()
}

/// Whether a value is a constant, or is computed from constants alone.
fn is_constant(value: Inst<'_>) -> bool {
    let (mut pending, mut seen) = (vec![value], IdSet::default());
    while let Some(def) = pending.pop().filter(|_| seen.len() < MAX_SEARCH) {
        if def.op().is_constant() || matches!(def.op(), Op::Undef | Op::ExtInstImport) {
            continue;
        } else if !def.is_pure() {
            return false;
        } else if seen.insert(def.id()) {
            pending.extend(def.id_operands().filter(|&it| is_read(it)).filter_map(Use::def));
        }
    }
    true
}

/// Whether an operand has a part in its user's result. A shuffle may take no lane of one of its vectors.
fn is_read(Use { user, slot, .. }: Use<'_>) -> bool {
    if user.op() != Op::VectorShuffle {
        return true;
    }
    let first_lanes = user.type_at(0).map_or(0, Type::lanes);
    user.words_from(2).any(|lane| lane != u32::MAX && (lane < first_lanes) == (slot == 0))
}

fn is_nonzero_literal(value: Inst<'_>) -> bool {
    let (value, is_nonzero) =
        (original(value), |def: Inst<'_>| def.constant().is_some_and(|it| it.bits() != 0));
    match value.op() {
        Op::ConstantComposite => value.id_operands().filter_map(Use::def).all(is_nonzero),
        _ => is_nonzero(value),
    }
}
