//! A view of a type.

use super::{Holds, Id, Inst, Section, Version, type_summary::Summary};
use spirv::{Decoration, Op, StorageClass};
use std::fmt;

/// A type in its module. Two are equal only if they have one id: structs that look alike differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type<'m>(Inst<'m>);

/// What kind of type it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum TypeKind<'m> {
    Void,
    Bool,
    Int {
        width: u32,
        signed: bool,
    },
    /// IEEE 754. Floats with another encoding are `Other`.
    Float {
        width: u32,
    },
    Vector {
        component: Type<'m>,
        count: u32,
    },
    Matrix {
        column: Type<'m>,
        count: u32,
    },
    /// The length is unknown when a specialisation constant gives it.
    Array {
        element: Type<'m>,
        length: Option<u32>,
    },
    RuntimeArray {
        element: Type<'m>,
    },
    Struct,
    Pointer {
        class: StorageClass,
        pointee: Type<'m>,
    },
    Function,
    Image,
    Sampler,
    SampledImage,
    Other,
}

impl<'m> Inst<'m> {
    /// The type that this declares.
    #[inline]
    pub fn as_type(self) -> Option<Type<'m>> {
        let declares = self.op().is_type() || (self.is_unknown() && self.type_id() == Id::NONE);
        let placed = self.id() != Id::NONE && self.section() == Some(Section::Globals);
        (declares && placed).then_some(Type(self))
    }
}

impl<'m> Type<'m> {
    /// The declaration.
    pub fn def(self) -> Inst<'m> {
        self.0
    }

    /// The type's id.
    pub fn id(self) -> Id {
        self.0.id()
    }

    /// What kind of type it is.
    pub fn kind(self) -> TypeKind<'m> {
        self.known_kind().unwrap_or(TypeKind::Other)
    }

    fn known_kind(self) -> Option<TypeKind<'m>> {
        let inst = self.0;
        Some(match inst.op() {
            Op::TypeVoid => TypeKind::Void,
            Op::TypeBool => TypeKind::Bool,
            Op::TypeInt => TypeKind::Int { width: inst.word(0), signed: inst.word(1) != 0 },
            Op::TypeFloat if inst.operands.len() == 1 => TypeKind::Float { width: inst.word(0) },
            Op::TypeVector => TypeKind::Vector { component: self.inner(0)?, count: inst.word(1) },
            Op::TypeMatrix => TypeKind::Matrix { column: self.inner(0)?, count: inst.word(1) },
            Op::TypeArray => {
                let length = inst
                    .def_at(1)
                    .filter(|length| length.op() == Op::Constant && length.word(1) == 0);
                TypeKind::Array {
                    element: self.inner(0)?,
                    length: length.map(|length| length.word(0)),
                }
            }
            Op::TypeRuntimeArray => TypeKind::RuntimeArray { element: self.inner(0)? },
            Op::TypeStruct => TypeKind::Struct,
            Op::TypePointer => TypeKind::Pointer {
                class: StorageClass::from_u32(inst.word(0))?,
                pointee: self.inner(1)?,
            },
            Op::TypeFunction => TypeKind::Function,
            Op::TypeImage => TypeKind::Image,
            Op::TypeSampler => TypeKind::Sampler,
            Op::TypeSampledImage => TypeKind::SampledImage,
            _ => return None,
        })
    }

    #[inline]
    fn inner(self, slot: usize) -> Option<Type<'m>> {
        self.0.def_at(slot)?.as_type()
    }

    pub(super) fn summary(self) -> Summary {
        self.0.module.index.types.get(&self.id()).copied().unwrap_or_default()
    }

    /// Whether it is or holds any of these.
    pub fn holds(self, any: Holds) -> bool {
        self.summary().holds.intersects(any)
    }

    /// How deep its composites nest; 0 for a scalar.
    pub fn depth(self) -> u32 {
        self.summary().depth
    }

    /// How many scalars it holds, at most `u32::MAX`. An array of unknown length counts once.
    pub fn leaves(self) -> u32 {
        self.summary().leaves
    }

    /// Whether it is numbers and booleans in a known shape, fit for constants, copies, phis,
    /// parameters and members.
    pub fn is_plain(self) -> bool {
        !self.holds(!(Holds::BOOL | Holds::FLOAT | Holds::LAYOUT))
    }

    /// Whether Vulkan allows a new Function, Private or Workgroup variable of it.
    pub fn fits_variable(self, class: StorageClass) -> bool {
        let layout_allowed =
            class != StorageClass::Workgroup && self.0.module.version() <= Version::V1_4;
        self.is_plain() && (layout_allowed || !self.holds(Holds::LAYOUT))
    }

    /// Whether it is a BufferBlock struct or an array of them: Uniform storage that can be written.
    pub fn is_buffer_block(self) -> bool {
        let innermost = std::iter::successors(Some(self), |ty| ty.element())
            .take(self.depth() as usize + 1)
            .last();
        innermost.is_some_and(|ty| self.0.module.has_decoration(ty, Decoration::BufferBlock))
    }

    /// Whether it is `void`.
    pub fn is_void(self) -> bool {
        self.0.op() == Op::TypeVoid
    }

    /// Whether it is the boolean scalar.
    pub fn is_bool(self) -> bool {
        self.0.op() == Op::TypeBool
    }

    /// Whether it is an integer scalar.
    pub fn is_int(self) -> bool {
        self.0.op() == Op::TypeInt
    }

    /// Whether it is an integer scalar of 32 bits.
    pub fn is_int32(self) -> bool {
        self.is_int() && self.0.word(0) == 32
    }

    /// Whether it is a signed integer scalar.
    pub fn is_signed(self) -> bool {
        self.is_int() && self.0.word(1) != 0
    }

    /// Whether it is an IEEE float scalar.
    pub fn is_float(self) -> bool {
        self.0.op() == Op::TypeFloat && self.0.operands.len() == 1
    }

    /// Whether it is a boolean, integer or float scalar.
    pub fn is_scalar(self) -> bool {
        self.is_bool() || self.is_int() || self.is_float()
    }

    /// Whether it is a vector.
    pub fn is_vector(self) -> bool {
        self.0.op() == Op::TypeVector
    }

    /// Whether it is a struct.
    pub fn is_struct(self) -> bool {
        self.0.op() == Op::TypeStruct
    }

    /// Whether it is a pointer of any kind.
    pub fn is_pointer(self) -> bool {
        matches!(self.0.op(), Op::TypePointer | Op::TypeUntypedPointerKHR)
    }

    /// The component of a vector; any other type itself.
    pub fn scalar(self) -> Type<'m> {
        if self.is_vector() { self.inner(0).unwrap_or(self) } else { self }
    }

    /// The component count of a vector; 1 for any other type.
    pub fn lanes(self) -> u32 {
        if self.is_vector() { self.0.word(1) } else { 1 }
    }

    /// The bit width of a number or of a vector's components.
    pub fn width(self) -> Option<u32> {
        let scalar = self.scalar().0;
        matches!(scalar.op(), Op::TypeInt | Op::TypeFloat).then(|| scalar.word(0))
    }

    /// Whether the two are one type, or integer types that differ only in signedness.
    pub fn equals_up_to_sign(self, other: Type<'_>) -> bool {
        let shape = |ty: Type<'_>| ty.scalar().is_int().then(|| (ty.width(), ty.lanes()));
        self.id() == other.id() || (shape(self).is_some() && shape(self) == shape(other))
    }

    /// What a pointer points to.
    pub fn pointee(self) -> Option<Type<'m>> {
        (self.0.op() == Op::TypePointer).then(|| self.inner(1))?
    }

    /// A pointer's storage class.
    pub fn storage_class(self) -> Option<StorageClass> {
        self.is_pointer().then(|| StorageClass::from_u32(self.0.word(0)))?
    }

    /// How many parts a vector, matrix, struct or array of known length has.
    pub fn part_count(self) -> Option<u32> {
        match self.kind() {
            TypeKind::Vector { count, .. } | TypeKind::Matrix { count, .. } => Some(count),
            TypeKind::Array { length, .. } => length,
            TypeKind::Struct => Some(self.0.operands.len() as u32),
            _ => None,
        }
    }

    /// The type of every part of a vector, a matrix or any array.
    pub fn element(self) -> Option<Type<'m>> {
        let uniform = [Op::TypeVector, Op::TypeMatrix, Op::TypeArray, Op::TypeRuntimeArray];
        uniform.contains(&self.0.op()).then(|| self.inner(0))?
    }

    /// The type of one part, if the index is known to be in bounds.
    pub fn part(self, index: u32) -> Option<Type<'m>> {
        let slot = if self.is_struct() { index as usize } else { 0 };
        (index < self.part_count()?).then(|| self.inner(slot))?
    }

    /// The type of each part, where [`Type::part_count`] is known.
    pub fn parts(self) -> impl Iterator<Item = Type<'m>> + Clone {
        (0..self.part_count().unwrap_or(0)).filter_map(move |index| self.part(index))
    }

    /// The type at the end of a path of indices that are known to be in bounds.
    pub fn walk(self, path: &[u32]) -> Option<Type<'m>> {
        path.iter().try_fold(self, |ty, &index| ty.part(index))
    }

    /// The type that an access chain reaches from here with this index.
    pub fn index_by(self, index: Inst<'_>) -> Option<Type<'m>> {
        if self.is_struct() { self.part(index.constant_u32()?) } else { self.element() }
    }
}

impl From<Type<'_>> for Id {
    fn from(ty: Type<'_>) -> Id {
        ty.id()
    }
}

impl fmt::Debug for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.id().fmt(f)
    }
}
