//! Traits of types and global variables.

use super::{
    Remedy,
    layout::{has_padded_matrices, has_padded_stride, has_padding},
    pattern::{Pattern, Test::Global, pattern},
    row_major::row_major_members,
};
use crate::ir::{Holds, Inst, Type, TypeKind};
use spirv::{Decoration, Op, StorageClass};
use std::iter::successors;

pub const BROAD: &[Pattern] = &[
    pattern(
        "struct shaped like a buffer",
        Remedy::None,
        Global(|def| is_buffer(def) && twins(def).any(|twin| !twin.holds(Holds::BLOCK))),
    ),
    pattern(
        "array or struct in Workgroup memory",
        Remedy::Replace,
        Global(|def| {
            held_in(def, StorageClass::Workgroup)
                .is_some_and(|ty| matches!(ty.kind(), TypeKind::Array { .. } | TypeKind::Struct))
        }),
    ),
    pattern(
        "layout with padding",
        Remedy::Repack,
        Global(|def| def.as_type().is_some_and(has_padding)),
    ),
];

pub const NARROW: &[Pattern] = &[
    pattern(
        "integer constant of 8 or 16 bits",
        Remedy::Replace,
        Global(|def| {
            matches!(def.op(), Op::Constant | Op::SpecConstant)
                && def.ty().is_some_and(|ty| ty.is_int() && ty.width() < Some(32))
        }),
    ),
    pattern(
        "initialiser in Workgroup memory",
        Remedy::Replace,
        Global(|def| held_in(def, StorageClass::Workgroup).is_some() && def.operands.len() > 1),
    ),
    pattern(
        "empty struct",
        Remedy::Replace,
        Global(|def| def.op() == Op::TypeStruct && def.operands.is_empty()),
    ),
    pattern(
        "pointer to void",
        Remedy::Replace,
        Global(|def| def.as_type().and_then(Type::pointee).is_some_and(Type::is_void)),
    ),
    pattern(
        "pointer to a BufferBlock that no variable has",
        Remedy::Replace,
        Global(|def| {
            let block = def.as_type().and_then(Type::pointee);
            block.is_some_and(|it| def.module().has_decoration(it, Decoration::BufferBlock))
                && def.uses().all(|operand| operand.user.op() != Op::Variable)
        }),
    ),
    pattern(
        "pointer to a local image or sampler",
        Remedy::Replace,
        Global(|def| {
            let is_local = |ty: &Type<'_>| {
                matches!(ty.storage_class(), Some(StorageClass::Function | StorageClass::Private))
            };
            let pointee = def.as_type().filter(is_local).and_then(Type::pointee);
            pointee.is_some_and(|ty| ty.holds(Holds::OPAQUE) && !ty.is_void())
        }),
    ),
    pattern(
        "array with a specialised length",
        Remedy::Replace,
        Global(|def| {
            def.op() == Op::TypeArray && def.def_at(1).is_some_and(|it| it.op() != Op::Constant)
        }),
    ),
    pattern(
        "member with a name",
        Remedy::Unname,
        Global(|def| def.uses().any(|operand| operand.user.op() == Op::MemberName)),
    ),
    pattern(
        "struct with an integer of 8 or 16 bits",
        Remedy::Replace,
        Global(|def| {
            let is_short = |ty: Type<'_>| ty.is_int() && ty.width() < Some(32);
            let has_short =
                |member| successors(Some(member), |ty: &Type<'_>| ty.element()).any(is_short);
            def.as_type().is_some_and(|ty| ty.is_struct() && ty.parts().any(has_short))
        }),
    ),
    pattern(
        "array with padding",
        Remedy::Repack,
        Global(|def| def.as_type().is_some_and(has_padded_stride)),
    ),
    pattern(
        "array of matrices with padding",
        Remedy::Repack,
        Global(|def| def.as_type().is_some_and(has_padded_matrices)),
    ),
    pattern(
        "array of arrays",
        Remedy::Replace,
        Global(|def| is_array(def) && def.def_at(0).is_some_and(is_array)),
    ),
    pattern(
        "array in a struct outside a buffer",
        Remedy::Replace,
        Global(|def| {
            let parts = def
                .as_type()
                .filter(|ty| ty.is_struct() && !ty.holds(Holds::LAYOUT | Holds::BLOCK));
            parts.is_some_and(|ty| ty.parts().any(|part| is_array(part.def())))
        }),
    ),
    pattern(
        "array of buffers with a runtime array",
        Remedy::Replace,
        Global(|def| {
            def.as_type().and_then(Type::element).is_some_and(|ty| ty.holds(Holds::RUNTIME_ARRAY))
        }),
    ),
    pattern(
        "array of buffers",
        Remedy::Replace,
        Global(|def| {
            let held = held_in(def, StorageClass::Uniform);
            held.or(held_in(def, StorageClass::StorageBuffer)).and_then(Type::element).is_some()
        }),
    ),
    pattern(
        "matrix of two rows beside a runtime array",
        Remedy::Replace,
        Global(|def| {
            let has_two_rows = |ty: Type<'_>| matches!(ty.kind(), TypeKind::Matrix { column, .. } if column.lanes() == 2);
            let whole = def.as_type().filter(|ty| ty.is_struct() && ty.holds(Holds::RUNTIME_ARRAY));
            whole.is_some_and(|ty| ty.parts().any(has_two_rows))
        }),
    ),
    pattern(
        "members out of order",
        Remedy::Repack,
        Global(|def| !members_with_offsets(def).map(|(_, offset)| offset).is_sorted()),
    ),
    pattern(
        "vector that is not aligned to its size",
        Remedy::Repack,
        Global(|def| {
            members_with_offsets(def).any(|(member, offset)| {
                let size = member.width().map(|width| width / 8 * member.lanes());
                size.is_some_and(|size| !offset.is_multiple_of(size.next_power_of_two()))
            })
        }),
    ),
    pattern(
        "member in the padding of three 64-bit numbers",
        Remedy::Replace,
        Global(|def| {
            let mut triples = members_with_offsets(def)
                .filter(|(member, _)| member.lanes() == 3 && member.width() == Some(64));
            triples.any(|(_, start)| {
                members_with_offsets(def)
                    .any(|(_, offset)| (24..32).contains(&offset.wrapping_sub(start)))
            })
        }),
    ),
    pattern(
        "constant that is not finite",
        Remedy::Replace,
        Global(|def| {
            let float = def.constant().and_then(|constant| constant.float());
            float.is_some_and(|float| !float.is_finite())
        }),
    ),
    pattern(
        "buffer with a twin of its name",
        Remedy::Rename,
        Global(|def| is_buffer(def) && has_namesake(def)),
    ),
    pattern(
        "row-major struct with a twin of its name",
        Remedy::Rename,
        Global(|def| row_major_members(def).next().is_some() && has_namesake(def)),
    ),
];

fn is_array(def: Inst<'_>) -> bool {
    matches!(def.op(), Op::TypeArray | Op::TypeRuntimeArray)
}

fn members_with_offsets(def: Inst<'_>) -> impl Iterator<Item = (Type<'_>, u32)> {
    let members = def.as_type().filter(|ty| ty.is_struct()).into_iter().flat_map(Type::parts);
    members.zip(0..).filter_map(move |(member, index)| {
        Some((member, def.module().member_decoration(def, index, Decoration::Offset)?))
    })
}

fn is_buffer(def: Inst<'_>) -> bool {
    def.as_type().is_some_and(|ty| ty.is_struct() && ty.holds(Holds::BLOCK))
}

/// The other types that differ from one in their ids and decorations at most.
fn twins(def: Inst<'_>) -> impl Iterator<Item = Type<'_>> {
    let others = def.module().globals().filter(move |&other| other != def);
    let types = others.filter_map(Inst::as_type);
    types.filter(move |&other| def.as_type().is_some_and(|ty| look_alike(other, ty)))
}

/// Whether a twin has the same debug name, or neither has one.
fn has_namesake(def: Inst<'_>) -> bool {
    let name = |def: Inst<'_>| {
        def.uses().find(|it| it.user.op() == Op::Name).map(|it| it.user.string_at(1))
    };
    twins(def).any(|twin| name(twin.def()) == name(def))
}

/// What a variable in a storage class holds.
pub(super) fn held_in(def: Inst<'_>, class: StorageClass) -> Option<Type<'_>> {
    def.ty().filter(|ty| def.op() == Op::Variable && ty.storage_class() == Some(class))?.pointee()
}

/// Whether two types differ in their ids and decorations at most.
fn look_alike(a: Type<'_>, b: Type<'_>) -> bool {
    let shape = |ty: Type<'_>| (ty.def().op(), ty.part_count(), ty.leaves());
    match a.kind() {
        _ if a == b => true,
        _ if shape(a) != shape(b) => false,
        // The number of scalars bounds the work.
        TypeKind::Struct if (1..=1 << 16).contains(&a.leaves()) => {
            a.parts().zip(b.parts()).all(|(a, b)| look_alike(a, b))
        }
        TypeKind::Array { element, .. } => {
            b.element().is_some_and(|other| look_alike(element, other))
        }
        _ => false,
    }
}
