//! Traits of types and global variables.

use super::Table;
use crate::ir::{Holds, Inst, Module, Type, TypeKind};
use spirv::{Decoration, Op, StorageClass};
use std::iter::successors;

const OF_GLOBALS: Table<fn(Inst<'_>) -> bool> = &[
    ("struct shaped like a buffer", |def| {
        let Some(buffer) = def.as_type().filter(|ty| ty.is_struct() && ty.holds(Holds::BLOCK))
        else {
            return false;
        };
        let mut types = def.module().globals().filter_map(Inst::as_type);
        types.any(|ty| !ty.holds(Holds::BLOCK) && look_alike(ty, buffer))
    }),
    ("array or struct in Workgroup memory", |def| {
        held_in(def, StorageClass::Workgroup)
            .is_some_and(|ty| matches!(ty.kind(), TypeKind::Array { .. } | TypeKind::Struct))
    }),
    ("layout with padding", |def| def.as_type().is_some_and(has_padding)),
    ("row-major matrix", |def| row_major_members(def).next().is_some()),
    ("row-major non-square matrix", |def| {
        let mut nested =
            row_major_members(def).flat_map(|member| successors(Some(member), |ty| ty.element()));
        nested.any(
            |ty| matches!(ty.kind(), TypeKind::Matrix { column, count } if column.lanes() != count),
        )
    }),
];

pub fn of(module: &Module, is_wanted: impl Fn(&str) -> bool) -> Vec<&'static str> {
    let found =
        OF_GLOBALS.iter().filter(|(name, test)| is_wanted(name) && module.globals().any(test));
    found.map(|(name, _)| *name).collect()
}

fn row_major_members(def: Inst<'_>) -> impl Iterator<Item = Type<'_>> {
    let row_major = def
        .module()
        .decorations(def)
        .into_iter()
        .filter(|d| d.decoration() == Some(Decoration::RowMajor));
    row_major.filter_map(move |decorated| def.as_type()?.part(decorated.member?))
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

/// Whether a type's offsets or strides differ from the tightest that alignment allows (std430).
fn has_padding(ty: Type<'_>) -> bool {
    let module = ty.def().module();
    let differs =
        |given: Option<u32>, tight: u64| given.is_some_and(|given| u64::from(given) != tight);
    if !ty.is_struct() {
        let stride = module.decoration(ty, Decoration::ArrayStride);
        return ty.element().is_some_and(|element| differs(stride, tight_layout(element).stride()));
    }
    let mut end = 0u64;
    ty.parts().zip(0..).any(|(member, index)| {
        let (layout, given) =
            (tight_layout(member), |decoration| module.member_decoration(ty, index, decoration));
        let offset = end.next_multiple_of(layout.align);
        end = offset + layout.size;
        let column = successors(Some(member), |ty| ty.element()).find(|ty| ty.is_vector());
        differs(given(Decoration::Offset), offset)
            || column.is_some_and(|column| {
                differs(given(Decoration::MatrixStride), tight_layout(column).stride())
            })
    })
}

#[derive(Clone, Copy)]
struct Layout {
    size: u64,
    align: u64,
}

impl Layout {
    fn stride(self) -> u64 {
        self.size.next_multiple_of(self.align)
    }
}

fn tight_layout(ty: Type<'_>) -> Layout {
    let empty = Layout { size: 0, align: 1 };
    match (ty.width(), ty.element()) {
        // The number of scalars bounds the work.
        _ if !(1..=1 << 16).contains(&ty.leaves()) => empty,
        (Some(width), _) => {
            let size = u64::from(width / 8 * ty.lanes());
            Layout { size, align: size.next_power_of_two() }
        }
        (None, Some(element)) => {
            let element = tight_layout(element);
            Layout { size: element.stride() * u64::from(ty.part_count().unwrap_or(1)), ..element }
        }
        (None, None) => {
            let members = ty.parts().map(tight_layout).fold(empty, |so_far, member| Layout {
                size: so_far.size.next_multiple_of(member.align) + member.size,
                align: so_far.align.max(member.align),
            });
            Layout { size: members.stride(), ..members }
        }
    }
}
