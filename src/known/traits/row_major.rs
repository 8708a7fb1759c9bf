//! Traits of row-major matrices, and of the ways in which they are reached.

use super::{
    Remedy,
    layout::alignment,
    pattern::{Pattern, Test, pattern},
};
use crate::ir::{IdSet, Inst, OpClass, Type, TypeKind};
use spirv::{Decoration, Op, StorageClass};
use std::iter::successors;

pub const BROAD: &[Pattern] = &[
    pattern(
        "row-major matrix",
        Remedy::Replace,
        Test::Global(|def| row_major_members(def).next().is_some()),
    ),
    pattern(
        "row-major non-square matrix",
        Remedy::Replace,
        Test::Global(|def| {
            let mut nested = row_major_members(def)
                .flat_map(|member| successors(Some(member), |ty| ty.element()));
            nested.any(
            |ty| matches!(ty.kind(), TypeKind::Matrix { column, count } if column.lanes() != count),
        )
        }),
    ),
    pattern(
        "memory copy of a row-major matrix",
        Remedy::Replace,
        Test::Operand(|_, operand, def| {
            operand.user.op() == Op::CopyMemory && points_into_row_major(def)
        }),
    ),
    pattern(
        "copy of a pointer into a row-major matrix",
        Remedy::Replace,
        Test::Operand(|_, operand, def| {
            operand.user.op() == Op::CopyObject && points_into_row_major(def)
        }),
    ),
    pattern(
        "dynamic index into a row-major matrix",
        Remedy::Replace,
        Test::Operand(|_, operand, def| {
            let chain = operand.user;
            chain.op().is_access_chain()
                && operand.slot > 0
                && def.constant().is_none()
                && points_into_row_major(chain)
        }),
    ),
];

pub const NARROW: &[Pattern] = &[
    pattern(
        "row-major matrix with padding",
        Remedy::Replace,
        Test::Global(|def| def.as_type().is_some_and(has_padded_rows)),
    ),
    pattern(
        "index into an array of arrays of row-major matrices",
        Remedy::Replace,
        Test::Operand(|_, operand, _| {
            let element = operand.indexed_type().and_then(Type::element);
            element.is_some_and(|ty| matches!(ty.kind(), TypeKind::Array { .. }))
                && points_into_row_major(operand.user)
        }),
    ),
    pattern(
        "store to a row-major matrix",
        Remedy::Replace,
        Test::Code(|_, inst| {
            let is_row_major = |pointer: Inst<'_>| {
                points_into_row_major(pointer) || pointer.ty().is_some_and(holds_row_major)
            };
            let is_in_buffer = |pointer: Inst<'_>| {
                let class = pointer.ty().and_then(Type::storage_class);
                matches!(class, Some(StorageClass::StorageBuffer | StorageClass::Uniform))
            };
            inst.op() == Op::Store
                && inst.def_at(0).is_some_and(|it| is_in_buffer(it) && is_row_major(it))
        }),
    ),
    pattern(
        "load of an aggregate with a row-major matrix",
        Remedy::Replace,
        Test::Code(|_, inst| {
            let is_array_of_them = |ty: Type<'_>| {
                matches!(ty.kind(), TypeKind::Array { .. })
                    && inst.def_at(0).is_some_and(points_into_row_major)
            };
            inst.op() == Op::Load
                && inst.ty().is_some_and(|ty| holds_row_major(ty) || is_array_of_them(ty))
        }),
    ),
];

pub(super) fn row_major_members(def: Inst<'_>) -> impl Iterator<Item = Type<'_>> {
    let row_major = def
        .module()
        .decorations(def)
        .into_iter()
        .filter(|d| d.decoration() == Some(Decoration::RowMajor));
    row_major.filter_map(move |decorated| def.as_type()?.part(decorated.member?))
}

/// Whether it is a struct with a row-major matrix whose rows lie further apart than they must, or that
/// has a gap after it, also within an array. The other traits of padding take every matrix for column-major.
fn has_padded_rows(ty: Type<'_>) -> bool {
    let decoration = |member, kind| ty.def().module().member_decoration(ty, member, kind);
    let is_padded = |part: Type<'_>, member| {
        let TypeKind::Matrix { column, count } = innermost_matrix(part)?.kind() else {
            return None;
        };
        let row_bytes = column.width()? / 8 * count.next_power_of_two();
        let size = |ty: Type<'_>| u64::from(row_bytes) * u64::from(ty.leaves()) / u64::from(count);
        let end = u64::from(decoration(member, Decoration::Offset)?) + size(part);
        let next = ty.part(member + 1).zip(decoration(member + 1, Decoration::Offset));
        let has_gap = next.is_some_and(|(next, offset)| {
            u64::from(offset) > end.next_multiple_of(alignment(next))
        });
        let has_loose_stride = successors(Some(part), |ty| ty.element()).any(|array| {
            let stride = ty.def().module().decoration(array, Decoration::ArrayStride);
            stride.zip(array.element()).is_some_and(|(stride, it)| u64::from(stride) > size(it))
        });
        Some(
            has_gap
                || has_loose_stride
                || decoration(member, Decoration::MatrixStride)? > row_bytes,
        )
    };
    ty.is_struct()
        && ty.parts().zip(0..).any(|(part, member)| {
            decoration(member, Decoration::RowMajor).is_some()
                && is_padded(part, member) == Some(true)
        })
}

/// The matrix that a type is, or is an array of.
fn innermost_matrix(ty: Type<'_>) -> Option<Type<'_>> {
    successors(Some(ty), |ty| ty.element()).find(|ty| ty.def().op() == Op::TypeMatrix)
}

/// Whether a type is or holds a struct with a row-major member.
fn holds_row_major(ty: Type<'_>) -> bool {
    let (mut pending, mut seen) = (vec![ty.def()], IdSet::default());
    while let Some(def) = pending.pop() {
        if row_major_members(def).next().is_some() {
            return true;
        }
        let parts = def.id_operands().filter_map(|operand| operand.def());
        pending.extend(parts.filter(|part| part.op().is_type() && seen.insert(part.id())));
    }
    false
}

/// Whether a pointer was reached through a row-major member.
pub(super) fn points_into_row_major(pointer: Inst<'_>) -> bool {
    let is_derived = |inst: &Inst<'_>| inst.op().is_access_chain() || inst.op() == Op::CopyObject;
    let mut chains =
        successors(Some(pointer), |inst| inst.def_at(0).filter(|_| is_derived(inst))).take(64);
    chains.any(|chain| {
        let mut ty =
            chain.type_at(0).filter(|_| chain.op().is_access_chain()).and_then(Type::pointee);
        (1..chain.operands.len()).any(|slot| {
            let (Some(outer), Some(index)) = (ty, chain.def_at(slot)) else { return false };
            ty = outer.index_by(index);
            let member = index.constant_u32();
            member.is_some_and(|member| {
                chain.module().member_decoration(outer, member, Decoration::RowMajor).is_some()
            })
        })
    })
}
