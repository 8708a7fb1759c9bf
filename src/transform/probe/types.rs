//! The types of a probe's values, and their layouts in buffers.

use crate::transform::Choices;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
}

/// A scalar or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub class: Class,
    /// 32 for booleans.
    pub width: u32,
    pub lanes: u32,
}

pub const BOOL: Shape = Shape { class: Class::Bool, width: 32, lanes: 1 };
pub const INT: Shape = Shape { class: Class::Signed, ..BOOL };
pub const UINT: Shape = Shape { class: Class::Unsigned, ..BOOL };
pub const FLOAT: Shape = Shape { class: Class::Float, ..BOOL };

impl Shape {
    pub const fn times(self, lanes: u32) -> Shape {
        Shape { lanes, ..self }
    }

    pub const fn wide(self, width: u32) -> Shape {
        Shape { width, ..self }
    }

    pub fn is_int(self) -> bool {
        matches!(self.class, Class::Signed | Class::Unsigned)
    }

    pub fn size(self) -> u32 {
        self.lanes * self.width / 8
    }

    pub fn alignment(self) -> u32 {
        self.size().next_power_of_two()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ty {
    Simple(Shape),
    Matrix {
        column: Shape,
        count: u32,
    },
    /// One that has no length is a runtime array.
    Array {
        element: Rc<Ty>,
        length: Option<u32>,
        stride: Option<u32>,
    },
    Struct(Rc<[Member]>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    pub ty: Ty,
    pub offset: Option<u32>,
    pub matrix: Option<MatrixLayout>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MatrixLayout {
    pub stride: u32,
    pub is_row_major: bool,
}

impl From<Shape> for Ty {
    fn from(shape: Shape) -> Ty {
        Ty::Simple(shape)
    }
}

impl Ty {
    pub fn array(element: Ty, length: u32) -> Ty {
        Ty::Array { element: element.into(), length: Some(length), stride: None }
    }

    pub fn structure(members: impl IntoIterator<Item = Ty>) -> Ty {
        Ty::Struct(
            members.into_iter().map(|ty| Member { ty, offset: None, matrix: None }).collect(),
        )
    }

    pub fn shape(&self) -> Option<Shape> {
        if let Ty::Simple(shape) = self { Some(*shape) } else { None }
    }

    /// How many parts it has. A scalar has none, and a runtime array counts as having two.
    pub fn count(&self) -> u32 {
        match self {
            Ty::Simple(Shape { lanes: 1, .. }) => 0,
            Ty::Simple(Shape { lanes: count, .. }) | Ty::Matrix { count, .. } => *count,
            Ty::Array { length, .. } => length.unwrap_or(2),
            Ty::Struct(members) => members.len() as u32,
        }
    }

    pub fn part(&self, index: u32) -> Ty {
        match self {
            Ty::Simple(shape) => shape.times(1).into(),
            Ty::Matrix { column, .. } => (*column).into(),
            Ty::Array { element, .. } => Ty::clone(element),
            Ty::Struct(members) => members[index as usize].ty.clone(),
        }
    }

    pub fn parts(&self) -> impl Iterator<Item = Ty> {
        (0..self.count()).map(|index| self.part(index))
    }

    pub fn scalars(&self) -> u32 {
        self.parts().map(|part| part.scalars()).sum::<u32>().max(1)
    }

    /// Whether it holds no runtime array, and so can be a value.
    pub fn is_sized(&self) -> bool {
        !matches!(self, Ty::Array { length: None, .. }) && self.parts().all(|part| part.is_sized())
    }
}

/// How a buffer's type is laid out.
#[derive(Clone, Copy)]
pub struct Layout<'a> {
    /// Whether arrays, structs and matrices are aligned to 16 bytes, as uniforms are.
    pub is_rounded: bool,
    /// How often a member or an element is followed by spare bytes, and a matrix is row-major.
    pub padding_percent: usize,
    pub row_major_percent: usize,
    pub choices: &'a Choices,
}

/// A type with a layout.
pub struct Laid {
    pub ty: Ty,
    pub size: u32,
    alignment: u32,
    /// That of the matrices that it is or is an array of.
    matrix: Option<MatrixLayout>,
}

impl Layout<'_> {
    pub fn of(self, ty: &Ty) -> Laid {
        let rounded = |alignment: u32| if self.is_rounded { alignment.max(16) } else { alignment };
        let spare = |unit| if self.choices.chance(self.padding_percent) { unit } else { 0 };
        match ty {
            &Ty::Simple(shape) => Laid {
                ty: ty.clone(),
                size: shape.size(),
                alignment: shape.alignment(),
                matrix: None,
            },
            &Ty::Matrix { column, count } => {
                let is_row_major = self.choices.chance(self.row_major_percent);
                let (line, lines) = if is_row_major {
                    (column.times(count), column.lanes)
                } else {
                    (column, count)
                };
                let alignment = rounded(line.alignment());
                let stride = alignment + spare(alignment);
                let matrix = Some(MatrixLayout { stride, is_row_major });
                Laid { ty: ty.clone(), size: lines * stride, alignment, matrix }
            }
            Ty::Array { element, length, .. } => {
                let element = self.of(element);
                let alignment = rounded(element.alignment);
                let stride = element.size.next_multiple_of(alignment) + spare(alignment);
                let size = stride * ty.count();
                let ty =
                    Ty::Array { element: element.ty.into(), length: *length, stride: Some(stride) };
                Laid { ty, size, alignment, matrix: element.matrix }
            }
            Ty::Struct(members) => {
                let (mut end, mut widest) = (0u32, rounded(1));
                let place = |member: &Member| {
                    let Laid { ty, size, alignment, matrix } = self.of(&member.ty);
                    let offset = end.next_multiple_of(alignment) + spare(alignment);
                    (end, widest) = (offset + size, widest.max(alignment));
                    Member { ty, offset: Some(offset), matrix }
                };
                let ty = Ty::Struct(members.iter().map(place).collect());
                Laid { ty, size: end.next_multiple_of(widest), alignment: widest, matrix: None }
            }
        }
    }
}
