//! What a type holds at any depth, and how large it is.

use super::{Type, TypeKind};
use spirv::{Capability, Decoration, Op};

bitflags::bitflags! {
    /// What a type is or holds at any depth, not looking through pointers.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Holds: u16 {
        /// A boolean.
        const BOOL = 1;
        /// A float.
        const FLOAT = 1 << 1;
        /// A pointer.
        const POINTER = 1 << 2;
        /// Something that is no number, boolean, composite or pointer: void, an image, a sampler.
        const OPAQUE = 1 << 3;
        /// A runtime array.
        const RUNTIME_ARRAY = 1 << 4;
        /// An array whose length a specialisation constant gives.
        const SPEC_ARRAY = 1 << 5;
        /// A Block or BufferBlock struct, or one with built-in members.
        const BLOCK = 1 << 6;
        /// An Offset, ArrayStride or MatrixStride decoration.
        const LAYOUT = 1 << 7;
        /// An 8- or 16-bit number that the module may load, store and convert, but no more.
        const STORAGE_ONLY = 1 << 8;
    }
}

/// Worked out once when a type is declared, since types can nest exponentially. So it misses any
/// decoration or capability that is added later.
#[derive(Clone, Copy, Default)]
pub(super) struct Summary {
    pub holds: Holds,
    pub depth: u32,
    pub leaves: u32,
}

impl Summary {
    pub fn of(ty: Type<'_>) -> Summary {
        let leaf = |holds| Summary { holds, depth: 0, leaves: 1 };
        let module = ty.def().module;
        let unless = |capability| match module.has_capability(capability) {
            true => Holds::empty(),
            false => Holds::STORAGE_ONLY,
        };
        let many = |part: Type<'_>, count: Option<u32>, if_unknown| {
            let Summary { holds, depth, leaves } = part.summary();
            let holds = if count.is_some() { holds } else { holds | if_unknown };
            Summary { holds, depth: depth + 1, leaves: leaves.saturating_mul(count.unwrap_or(1)) }
        };
        let mut summary = match ty.kind() {
            TypeKind::Bool => leaf(Holds::BOOL),
            TypeKind::Int { width: 8, .. } => leaf(unless(Capability::Int8)),
            TypeKind::Int { width: 16, .. } => leaf(unless(Capability::Int16)),
            TypeKind::Int { .. } => leaf(Holds::empty()),
            TypeKind::Float { width: 16 } => leaf(Holds::FLOAT | unless(Capability::Float16)),
            TypeKind::Float { .. } => leaf(Holds::FLOAT),
            TypeKind::Vector { component: part, count }
            | TypeKind::Matrix { column: part, count } => many(part, Some(count), Holds::empty()),
            TypeKind::Array { element, length } => many(element, length, Holds::SPEC_ARRAY),
            TypeKind::RuntimeArray { element } => many(element, None, Holds::RUNTIME_ARRAY),
            TypeKind::Struct => ty.def().operand_ids().fold(Summary::default(), |all, member| {
                // Only a pointer can be declared after its struct.
                let member = module.find_type(member).map_or(leaf(Holds::POINTER), Type::summary);
                Summary {
                    holds: all.holds | member.holds,
                    depth: all.depth.max(member.depth + 1),
                    leaves: all.leaves.saturating_add(member.leaves),
                }
            }),
            _ if ty.def().op() == Op::TypePointer => leaf(Holds::POINTER),
            _ => leaf(Holds::OPAQUE),
        };
        for decorated in module.decorations(ty.id()) {
            summary.holds |= match decorated.decoration() {
                Some(Decoration::Block | Decoration::BufferBlock | Decoration::BuiltIn) => {
                    Holds::BLOCK
                }
                Some(Decoration::Offset | Decoration::ArrayStride | Decoration::MatrixStride) => {
                    Holds::LAYOUT
                }
                _ => Holds::empty(),
            };
        }
        summary
    }
}
