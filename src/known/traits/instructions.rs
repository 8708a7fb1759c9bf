//! Traits of single instructions that their opcodes and types do not tell.

use super::{
    Remedy,
    layout::has_padded_stride,
    pattern::{Pattern, Test, original, pattern},
};
use crate::ir::{Holds, IdSet, Inst, OpClass, Scalar, Type, TypeKind, Use};
use spirv::{Decoration, ExecutionModel, GlslStd450Op, GroupOperation, Op, StorageClass};
use std::iter::successors;

pub const BROAD: &[Pattern] = &[
    pattern(
        "memory barrier inside a construct",
        Remedy::Replace,
        Test::Code(|flow, inst| {
            inst.op() == Op::MemoryBarrier
                && inst.block().is_some_and(|block| flow.enclosing_header(block).is_some())
        }),
    ),
    pattern(
        "undefined value in a block",
        Remedy::Replace,
        Test::Code(|_, inst| inst.op() == Op::Undef),
    ),
    pattern(
        "constant index out of bounds",
        Remedy::Spill,
        Test::Operand(|_, operand, def| {
            let count = operand.indexed_type().and_then(Type::part_count);
            fixed_index(original(def))
                .zip(count)
                .is_some_and(|(index, count)| index >= count.into())
        }),
    ),
    pattern(
        "computed index",
        Remedy::Constant,
        Test::Operand(|_, operand, def| {
            def.constant().is_none() && operand.indexed_type().is_some()
        }),
    ),
    pattern(
        "atomic on a component of a vector",
        Remedy::Replace,
        Test::Operand(|_, operand, def| {
            let def = original(def);
            let last = def.id_operands().last().filter(|_| def.op().is_access_chain());
            operand.user.op().is_atomic()
                && last.and_then(Use::indexed_type).is_some_and(Type::is_vector)
        }),
    ),
];

pub const NARROW: &[Pattern] = &[
    pattern(
        "write to a member of two rows outside a buffer",
        Remedy::Replace,
        Test::Code(|_, inst| writes_member_of_two_rows(inst)),
    ),
    pattern(
        "barrier beside a vertex or fragment entry point",
        Remedy::Replace,
        Test::Code(|_, inst| {
            let is_graphics =
                |model| matches!(model, Some(ExecutionModel::Vertex | ExecutionModel::Fragment));
            inst.op().is_barrier()
                && inst.module().entry_points().any(|entry| is_graphics(entry.model()))
        }),
    ),
    pattern(
        "computed index into a choice",
        Remedy::Spill,
        Test::Operand(|_, operand, def| {
            operand.user.op() == Op::VectorExtractDynamic
                && operand.slot == 0
                && original(def).op() == Op::Select
        }),
    ),
    pattern(
        "store of an array with padding",
        Remedy::Replace,
        Test::Code(|_, inst| {
            inst.op() == Op::Store && inst.type_at(1).is_some_and(has_padded_stride)
        }),
    ),
    pattern(
        "integer of 8 or 16 bits",
        Remedy::Replace,
        Test::Code(|_, inst| {
            let mut scalars = value_types(inst).map(|ty| ty.pointee().unwrap_or(ty).scalar());
            scalars.any(|ty| ty.is_int() && ty.width() < Some(32))
        }),
    ),
    pattern(
        "value of a struct with a layout and an array",
        Remedy::Replace,
        Test::Code(|_, inst| {
            value_types(inst).any(|ty| ty.holds(Holds::LAYOUT) && has_array_member(ty))
        }),
    ),
    pattern("debug print", Remedy::Replace, Test::Code(|_, inst| is_debug_print(inst))),
    pattern(
        "debug print of a vector",
        Remedy::Replace,
        Test::Code(|_, inst| {
            is_debug_print(inst)
                && inst
                    .id_operands()
                    .any(|it| it.def().and_then(Inst::ty).is_some_and(Type::is_vector))
        }),
    ),
    pattern(
        "whole access to memory that atomics reach",
        Remedy::Replace,
        Test::Operand(|_, operand, def| {
            let is_whole = def.ty().and_then(Type::pointee).is_some_and(|ty| !ty.is_scalar());
            matches!(operand.user.op(), Op::Load | Op::Store | Op::CopyMemory)
                && is_whole
                && has_atomic(def.root_pointer())
        }),
    ),
    pattern(
        "geometry of scalars",
        Remedy::Replace,
        Test::Code(|_, inst| {
            use GlslStd450Op::*;
            matches!(inst.glsl_op(), Some(Reflect | Refract | Normalize | FaceForward))
                && inst.ty().is_some_and(Type::is_scalar)
        }),
    ),
    pattern(
        "subgroup scan that is no sum or product",
        Remedy::Replace,
        Test::Code(|_, inst| {
            inst.op().between(Op::GroupNonUniformSMin, Op::GroupNonUniformLogicalXor)
                && inst.word(1) != GroupOperation::Reduce as u32
        }),
    ),
];

/// The types of an instruction's operands and of its result.
fn value_types(inst: Inst<'_>) -> impl Iterator<Item = Type<'_>> {
    inst.id_operands().filter_map(|operand| operand.def()?.ty()).chain(inst.ty())
}

fn is_debug_print(inst: Inst<'_>) -> bool {
    inst.op() == Op::ExtInst
        && inst.def_at(0).is_some_and(|set| set.string_at(0) == b"NonSemantic.DebugPrintf")
}

/// The value of an integer constant, or of a specialisation constant that has no SpecId.
fn fixed_index(def: Inst<'_>) -> Option<u64> {
    if def.op() == Op::SpecConstant && !def.module().has_decoration(def, Decoration::SpecId) {
        return Some(Scalar::from_words(def.ty()?, def.words_from(0)).bits());
    }
    def.constant().map(Scalar::bits)
}

/// Whether an atomic goes through a variable.
fn has_atomic(variable: Inst<'_>) -> bool {
    let atomics = variable.module().insts_by_opcode().filter(|(opcode, _)| opcode.is_atomic());
    let mut pointers = atomics.flat_map(|(_, insts)| insts).filter_map(|atomic| atomic.def_at(0));
    pointers.any(|pointer| pointer.root_pointer() == variable)
}

/// Whether it inserts into, or stores to, a matrix of two rows that is a member of a struct.
fn writes_member_of_two_rows(inst: Inst<'_>) -> bool {
    let is_such_a_member = |whole: Type<'_>, part: Type<'_>| {
        whole.is_struct()
            && matches!(part.kind(), TypeKind::Matrix { column, .. } if column.lanes() == 2)
    };
    match inst.op() {
        Op::CompositeInsert => {
            let mut indices = (2..inst.operands.len()).map(|slot| inst.word(slot));
            let path = successors(inst.ty(), |ty| ty.parts().nth(indices.next()? as usize));
            Vec::from_iter(path).windows(2).any(|pair| is_such_a_member(pair[0], pair[1]))
        }
        Op::Store | Op::CopyMemory => {
            let class = inst.type_at(0).and_then(Type::storage_class);
            let pointers = successors(inst.def_at(0), |pointer| pointer.def_at(0)).take(64);
            let chains = pointers.map(original).take_while(|it| it.op().is_access_chain());
            !matches!(class, Some(StorageClass::StorageBuffer | StorageClass::Uniform))
                && chains.flat_map(Inst::id_operands).any(|index| {
                    let whole = index.indexed_type();
                    let part = whole.zip(index.def()).and_then(|(ty, def)| ty.index_by(def));
                    whole.zip(part).is_some_and(|(whole, part)| is_such_a_member(whole, part))
                })
        }
        _ => false,
    }
}

/// Whether it is or holds a struct of which a member is an array.
fn has_array_member(ty: Type<'_>) -> bool {
    // Types share their parts, so a walk without `seen` can take exponential time.
    let (mut pending, mut seen) = (vec![ty], IdSet::default());
    let is_array = |ty: Type<'_>| matches!(ty.kind(), TypeKind::Array { .. });
    while let Some(ty) = pending.pop() {
        if is_array(ty) {
            pending.extend(ty.element());
        } else if ty.is_struct() && seen.insert(ty.id()) {
            if ty.parts().any(is_array) {
                return true;
            }
            pending.extend(ty.parts());
        }
    }
    false
}
