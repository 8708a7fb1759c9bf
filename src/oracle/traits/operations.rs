//! Traits of single instructions: `OpX`, `OpX on CLASS` for an operand, `OpX to CLASS` for the
//! result, `OpX with mixed signs`, and `OpX to the other sign` than its first operand's.
//! GLSL.std.450 instructions go by their own names.

use crate::ir::{Inst, Module, OpClass, Type, TypeKind};
use spirv::Op;
use std::collections::BTreeSet;

pub fn of(module: &Module) -> impl Iterator<Item = String> {
    let mut found = BTreeSet::new();
    let computes = |inst: &Inst<'_>| match inst.block() {
        Some(_) => !inst.is_non_semantic() && inst.op() != Op::Label,
        None => {
            inst.op().is_constant()
                || matches!(inst.op(), Op::Undef | Op::Variable | Op::FunctionParameter)
        }
    };
    for inst in module.insts().filter(computes) {
        let name = (inst.op(), inst.glsl_op());
        let operands = inst
            .id_operands()
            .filter_map(|operand| operand.def())
            .filter(|def| def.op() != Op::Function);
        let operands = operands.filter_map(Inst::ty);
        found.insert((name, "", ""));
        found.extend(operands.clone().flat_map(classes).map(|class| (name, " on ", class)));
        found.extend(inst.ty().into_iter().flat_map(classes).map(|class| (name, " to ", class)));
        let signs: BTreeSet<_> = operands
            .chain(inst.ty())
            .filter(|ty| ty.scalar().is_int())
            .map(|ty| ty.scalar().is_signed())
            .collect();
        if signs.len() == 2 && !inst.op().is_access_chain() {
            found.insert((name, " with ", "mixed signs"));
        }
        let first = inst.type_at(if name.1.is_some() { 2 } else { 0 });
        if first
            .zip(inst.ty())
            .is_some_and(|(first, result)| first != result && first.equals_up_to_sign(result))
        {
            found.insert((name, " to ", "the other sign"));
        }
    }
    found.into_iter().map(|((op, glsl), relation, class)| match glsl {
        Some(glsl) => format!("{glsl:?}{relation}{class}"),
        None => format!("Op{op:?}{relation}{class}"),
    })
}

fn classes(ty: Type<'_>) -> impl Iterator<Item = &'static str> {
    let kind = match ty.scalar().kind() {
        TypeKind::Bool => Some("bool"),
        TypeKind::Int { signed: true, .. } => Some("signed"),
        TypeKind::Int { signed: false, .. } => Some("unsigned"),
        TypeKind::Float { .. } => Some("float"),
        TypeKind::Matrix { .. } => Some("matrix"),
        TypeKind::Array { .. } => Some("array"),
        TypeKind::Struct => Some("struct"),
        TypeKind::Pointer { .. } => Some("pointer"),
        TypeKind::Image | TypeKind::SampledImage => Some("image"),
        TypeKind::Sampler => Some("sampler"),
        _ => None,
    };
    let shape = match ty.kind() {
        TypeKind::Vector { .. } => Some("vector"),
        TypeKind::Matrix { column, count } if column.lanes() != count => Some("non-square matrix"),
        _ => None,
    };
    let width = match ty.width() {
        Some(8) => Some("8-bit"),
        Some(16) => Some("16-bit"),
        Some(64) => Some("64-bit"),
        _ => None,
    };
    [kind, shape, width].into_iter().flatten()
}
