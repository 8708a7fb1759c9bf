//! What the rules ask of a type, worked out once for each declaration.
//!
//! These come from the declarations and decorations alone, and not from the summaries that the
//! editor keeps, so that a stale summary cannot hide a broken rule.

use super::context::Context;
use crate::ir::{Id, Type, TypeKind};
use spirv::{Capability, Decoration, Op, StorageClass};

bitflags::bitflags! {
    /// What a type is or holds at any depth, not looking through pointers.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(super) struct Contents: u16 {
        /// A boolean that is no built-in.
        const BOOL = 1;
        const BLOCK = 1 << 1;
        /// A decoration that only types in buffers may have.
        const LAYOUT = 1 << 2;
        /// A struct member or an array that lacks its offset or stride.
        const NO_LAYOUT = 1 << 3;
        const RUNTIME_ARRAY = 1 << 4;
        /// An image or a sampler.
        const HANDLE = 1 << 5;
        const NO_NULL = 1 << 6;
        /// An 8- or 16-bit number that the module may only load, store and convert.
        const STORAGE_ONLY = 1 << 7;
        const LOGICAL_POINTER = 1 << 8;
        /// A logical pointer that the module's capabilities do not make a variable pointer.
        const FIXED_POINTER = 1 << 9;
    }
}

/// A type, as the rules see it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub id: Id,
    /// The declaring opcode; `Op::Nop` for a foreign type, or for none.
    pub op: Op,
    /// The opcode that declares a scalar, or a vector's components.
    scalar_op: Op,
    /// The component of a vector; any other type itself.
    pub scalar: Id,
    /// The component, column, element or pointee; a sampled image's image.
    pub inner: Id,
    pub width: u32,
    /// The components of a vector; 1 for any other type.
    pub lanes: u32,
    /// How many parts a composite has, if that is known.
    pub count: Option<u32>,
    signed: bool,
    pub class: Option<StorageClass>,
    /// Block or BufferBlock, on this very type.
    pub block: Option<Decoration>,
    pub has_built_in: bool,
    /// A type from an extension, such as a cooperative matrix, or a vector of them.
    pub foreign: bool,
    contents: Contents,
}

impl Shape {
    /// The type of what has none: a literal, a label, a missing operand.
    pub const NONE: Shape = Shape {
        id: Id::NONE,
        op: Op::Nop,
        scalar_op: Op::Nop,
        scalar: Id::NONE,
        inner: Id::NONE,
        width: 0,
        lanes: 1,
        count: None,
        signed: false,
        class: None,
        block: None,
        has_built_in: false,
        foreign: false,
        contents: Contents::empty(),
    };

    /// The type of the result of an unknown opcode.
    pub const UNKNOWN: Shape = Shape { foreign: true, ..Shape::NONE };

    /// The shape of a type whose parts `cx` already has.
    pub fn of(cx: &Context<'_>, ty: Type<'_>) -> Shape {
        let (id, op, kind) = (ty.id(), ty.def().op(), ty.kind());
        let base = Shape { id, op, scalar: id, count: ty.part_count(), ..Shape::NONE };
        let with = |contents| Shape { contents, ..base };
        let number = |width, full_use: Option<Capability>| {
            let mut contents = Contents::empty();
            contents.set(Contents::STORAGE_ONLY, full_use.is_some_and(|needed| !cx.allows(needed)));
            Shape { scalar_op: op, width, signed: ty.is_signed(), ..with(contents) }
        };
        let of_many = |part: Type<'_>, own: Contents| Shape {
            inner: part.id(),
            ..with(cx.shape(part).contents | own)
        };
        let mut shape = match kind {
            TypeKind::Bool => Shape { scalar_op: op, ..with(Contents::BOOL) },
            TypeKind::Int { width: 8, .. } => number(8, Some(Capability::Int8)),
            TypeKind::Int { width: 16, .. } => number(16, Some(Capability::Int16)),
            TypeKind::Float { width: 16 } => number(16, Some(Capability::Float16)),
            TypeKind::Int { width, .. } | TypeKind::Float { width } => number(width, None),
            TypeKind::Vector { component, count: lanes } => Shape {
                id,
                op,
                inner: component.id(),
                lanes,
                count: base.count,
                ..*cx.shape(component)
            },
            TypeKind::Matrix { column, .. } => {
                Shape { foreign: cx.shape(column).foreign, ..of_many(column, Contents::empty()) }
            }
            TypeKind::Array { element, .. } => of_many(element, Contents::empty()),
            TypeKind::RuntimeArray { element } => {
                of_many(element, Contents::RUNTIME_ARRAY | Contents::NO_NULL)
            }
            TypeKind::Struct => {
                with(ty.def().operand_ids().map(|m| cx.shape(m).contents).collect())
            }
            TypeKind::Pointer { class, pointee } => {
                let contents = match class {
                    StorageClass::PhysicalStorageBuffer => Contents::NO_NULL,
                    _ if cx.has_variable_pointers(class) => Contents::LOGICAL_POINTER,
                    _ => Contents::LOGICAL_POINTER | Contents::FIXED_POINTER,
                };
                Shape { inner: pointee.id(), class: Some(class), ..with(contents) }
            }
            TypeKind::Image | TypeKind::Sampler | TypeKind::SampledImage => {
                Shape { inner: ty.def().id_at(0), ..with(Contents::HANDLE | Contents::NO_NULL) }
            }
            TypeKind::Void | TypeKind::Function => with(Contents::NO_NULL),
            TypeKind::Other => Shape { op: Op::Nop, foreign: true, ..base },
        };
        if shape.is_array() || shape.op == Op::TypeStruct {
            shape.add_decorations(cx, ty);
        }
        shape
    }

    fn add_decorations(&mut self, cx: &Context<'_>, ty: Type<'_>) {
        use Decoration::*;
        let (mut placed, mut matrix_strides) = (0, 0);
        for decorated in cx.module.decorations(ty) {
            match decorated.decoration() {
                Some(block @ (Block | BufferBlock)) => {
                    self.block = Some(block);
                    self.contents |= Contents::BLOCK;
                }
                Some(Offset | ArrayStride) => placed += 1,
                Some(MatrixStride) => matrix_strides += 1,
                Some(RowMajor | ColMajor) => {}
                Some(BuiltIn) => {
                    self.has_built_in = true;
                    self.contents -= Contents::BOOL;
                    continue;
                }
                _ => continue,
            }
            self.contents |= Contents::LAYOUT;
        }
        let complete = if self.is_array() {
            placed > 0 || cx.shape(self.inner).block.is_some()
        } else {
            let is_matrix = |member: &Id| cx.innermost(cx.shape(*member)).op == Op::TypeMatrix;
            let members = ty.def().get().operand_ids();
            placed >= members.clone().count() && matrix_strides >= members.filter(is_matrix).count()
        };
        if !complete {
            self.contents |= Contents::NO_LAYOUT;
        }
    }

    pub fn holds(&self, any: Contents) -> bool {
        self.contents.intersects(any)
    }

    /// Whether it is a boolean or a vector of them.
    pub fn is_bools(&self) -> bool {
        self.scalar_op == Op::TypeBool
    }

    /// Whether it is an integer or a vector of them.
    pub fn is_ints(&self) -> bool {
        self.scalar_op == Op::TypeInt
    }

    /// Whether it is an unsigned integer or a vector of them.
    pub fn is_uints(&self) -> bool {
        self.is_ints() && !self.signed
    }

    /// Whether it is a float or a vector of them.
    pub fn is_floats(&self) -> bool {
        self.scalar_op == Op::TypeFloat
    }

    pub fn is_numbers(&self) -> bool {
        self.is_ints() || self.is_floats()
    }

    /// Whether it is this many 32-bit integers.
    pub fn is_int32(&self, lanes: u32) -> bool {
        self.is_ints() && self.size() == (32, lanes)
    }

    /// Whether it is this many 32-bit floats.
    pub fn is_float32(&self, lanes: u32) -> bool {
        self.is_floats() && self.size() == (32, lanes)
    }

    pub fn is_vector(&self) -> bool {
        self.op == Op::TypeVector
    }

    pub fn is_array(&self) -> bool {
        matches!(self.op, Op::TypeArray | Op::TypeRuntimeArray)
    }

    pub fn is_logical_pointer(&self) -> bool {
        self.op == Op::TypePointer && self.holds(Contents::LOGICAL_POINTER)
    }

    /// The width and the lanes.
    pub fn size(&self) -> (u32, u32) {
        (self.width, self.lanes)
    }
}

impl PartialEq for Shape {
    fn eq(&self, other: &Shape) -> bool {
        self.id == other.id
    }
}
