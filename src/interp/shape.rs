//! Where the scalars of a type lie.
//!
//! Values and ordinary variables are dense: one cell for each scalar. A buffer is a row of
//! *granules*, as wide as the module's narrowest number, and its shapes follow its decorations.

use super::{
    cell::{Class, Number},
    limits::{MAX_TYPE_DEPTH, RUNTIME_DESCRIPTORS},
    verdict::Fault,
};
use crate::ir::{Id, IdMap, Module, Section, Type, TypeKind};
use rustc_hash::FxHashMap;
use spirv::{Decoration, ExecutionMode, Op, StorageClass};
use std::ops::Index;

/// A shape in its [`Shapes`]. The default is that of `void`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ShapeId(pub u32);

pub enum Parts {
    None,
    /// A vector, matrix or array. A runtime array has no count.
    Repeated {
        part: ShapeId,
        count: Option<u32>,
        stride: u32,
    },
    /// Each with its offset.
    Members(Vec<(u32, ShapeId)>),
    /// An array of buffers, each of which is an object of its own.
    Descriptors {
        part: ShapeId,
        count: u32,
    },
}

pub struct Shape {
    pub parts: Parts,
    /// The type of all its scalars, unless it holds a struct.
    pub number: Number,
    /// How many scalars it has; `u32::MAX` for that many or more, or an unknown number.
    pub cells: u32,
    /// Where its last scalar ends, with no elements in a runtime array.
    pub extent: u32,
    /// How many parts it has at any depth, itself included: the cost of [`Shapes::scalars`].
    pub nodes: u32,
    /// For a buffer address in a buffer, the type that it points to.
    pub pointee: Id,
}

/// How a struct member lays out the matrices in it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct MatrixLayout {
    stride: Option<u32>,
    row_major: bool,
}

pub struct Shapes {
    all: Vec<Shape>,
    dense: IdMap<Result<ShapeId, Fault>>,
    explicit: FxHashMap<(Id, MatrixLayout), ShapeId>,
    /// The bytes of a granule.
    pub granule: u32,
    /// The widths of the floats whose special values every entry point preserves.
    preserved: Vec<u32>,
}

impl Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        self.all.get(id.0 as usize).unwrap_or(&self.all[0])
    }
}

impl Shapes {
    pub fn new(module: &Module) -> Shapes {
        let numbers = module.globals().filter(|i| matches!(i.op(), Op::TypeInt | Op::TypeFloat));
        let granule = numbers.map(|ty| ty.word(0) / 8).filter(|bytes| matches!(bytes, 1 | 2)).min();
        Shapes {
            all: vec![Shape {
                parts: Parts::None,
                number: Number::OTHER,
                cells: 0,
                extent: 0,
                nodes: 1,
                pointee: Id::NONE,
            }],
            dense: IdMap::default(),
            explicit: FxHashMap::default(),
            granule: granule.unwrap_or(4),
            preserved: preserved_widths(module),
        }
    }

    /// The dense shape of a declared type.
    pub fn of(&self, ty: impl Into<Id>) -> Result<ShapeId, Fault> {
        *self.dense.get(&ty.into()).unwrap_or(&Err(Fault::MALFORMED))
    }

    /// Adds a type whose parts are declared. `length` is the value of an array's length.
    pub fn declare(&mut self, ty: Type<'_>, length: Result<u32, Fault>) {
        let shape = self.dense_shape(ty, length);
        self.dense.insert(ty.id(), shape);
    }

    /// Adds a pointer type that is used before it is declared, as only a buffer address can be.
    pub fn declare_address(&mut self, ty: Id) {
        let shape = self.scalar(Number::ADDRESS, 1);
        self.dense.insert(ty, Ok(shape));
    }

    /// The shape of so many buffers.
    pub fn descriptors(&mut self, part: ShapeId, count: u32) -> ShapeId {
        let (parts, number, pointee) =
            (Parts::Descriptors { part, count }, Number::OTHER, Id::NONE);
        self.add(Shape { parts, number, cells: u32::MAX, extent: 0, nodes: 1, pointee })
    }

    fn dense_shape(&mut self, ty: Type<'_>, length: Result<u32, Fault>) -> Result<ShapeId, Fault> {
        const UNKNOWN: Fault = Fault::Unsupported("a type that is not modelled");
        if ty.depth() > MAX_TYPE_DEPTH {
            return Err(Fault::TooLarge("a deeply nested type"));
        }
        let (part, count) = match ty.kind() {
            TypeKind::Void | TypeKind::Function => return Ok(ShapeId::default()),
            TypeKind::Bool => return Ok(self.scalar(Number::BOOL, 1)),
            TypeKind::Int { width: width @ (8 | 16 | 32 | 64), signed } => {
                let class = if signed { Class::Signed } else { Class::Unsigned };
                return Ok(self.scalar(Number::new(class, width as u8), 1));
            }
            TypeKind::Float { width: width @ (16 | 32 | 64) } => {
                let preserves_specials = self.preserved.contains(&width);
                return Ok(
                    self.scalar(Number { preserves_specials, ..Number::float(width as u8) }, 1)
                );
            }
            TypeKind::Pointer { class: StorageClass::PhysicalStorageBuffer, .. } => {
                return Ok(self.scalar(Number::ADDRESS, 1));
            }
            TypeKind::Pointer { .. }
            | TypeKind::Image
            | TypeKind::Sampler
            | TypeKind::SampledImage => return Ok(self.scalar(Number::OTHER, 1)),
            TypeKind::Vector { component: part, count: count @ 2..=4 }
            | TypeKind::Matrix { column: part, count: count @ 2..=4 } => (part, Some(count)),
            TypeKind::Array { element, .. } => (element, Some(length?)),
            TypeKind::RuntimeArray { element } => match element.kind() {
                TypeKind::Image | TypeKind::Sampler | TypeKind::SampledImage => {
                    (element, Some(RUNTIME_DESCRIPTORS))
                }
                _ => (element, None),
            },
            TypeKind::Struct => {
                let (mut members, mut offset) = (Vec::new(), 0u32);
                for member in ty.def().operand_ids() {
                    let member = self.of(member)?;
                    members.push((offset, member));
                    offset = offset.saturating_add(self[member].cells);
                }
                return Ok(self.members(members));
            }
            _ => return Err(UNKNOWN),
        };
        let part = self.of(part)?;
        Ok(self.repeated(part, count, self[part].cells))
    }

    /// The shape of a block in a buffer.
    pub fn in_buffer(&mut self, ty: Type<'_>) -> Result<ShapeId, Fault> {
        self.explicit_shape(ty, MatrixLayout::default())
    }

    /// Recurses no deeper than a type that has a dense shape.
    fn explicit_shape(&mut self, ty: Type<'_>, matrix: MatrixLayout) -> Result<ShapeId, Fault> {
        if let Some(&known) = self.explicit.get(&(ty.id(), matrix)) {
            return Ok(known);
        }
        let (module, granule) = (ty.def().module(), self.granule);
        let granules = |bytes: Option<u32>| {
            let aligned = bytes.filter(|bytes| bytes % granule == 0).map(|bytes| bytes / granule);
            aligned.ok_or(Fault::Unsupported("a buffer without a full, aligned layout"))
        };
        let dense = self.of(ty)?;
        let (number, count) = (self[dense].number, self.count(dense));
        let size = granules(Some(u32::from(number.width).div_ceil(8)));
        let shape = match ty.kind() {
            TypeKind::Int { .. } | TypeKind::Float { .. } => self.scalar(number, size?),
            TypeKind::Pointer { .. } if number == Number::ADDRESS => {
                let shape = self.scalar(number, size?);
                self.all[shape.0 as usize].pointee = ty.pointee().map_or(Id::NONE, Id::from);
                shape
            }
            TypeKind::Vector { component, .. } => {
                let component = self.explicit_shape(component, MatrixLayout::default())?;
                self.repeated(component, count, size?)
            }
            TypeKind::Matrix { column, .. } => {
                let (size, stride) = (size?, granules(matrix.stride)?);
                let (down, across) = if matrix.row_major { (stride, size) } else { (size, stride) };
                let component = self.scalar(number, size);
                let column = self.repeated(component, Some(column.lanes()), down);
                self.repeated(column, count, across)
            }
            TypeKind::Array { element, .. } | TypeKind::RuntimeArray { element } => {
                let stride = granules(module.decoration(ty, Decoration::ArrayStride))?;
                let element = self.explicit_shape(element, matrix)?;
                self.repeated(element, count, stride)
            }
            TypeKind::Struct => {
                let mut layouts =
                    vec![(None, MatrixLayout::default()); count.unwrap_or(0) as usize];
                for found in module.decorations(ty) {
                    let member = found.member.and_then(|member| layouts.get_mut(member as usize));
                    match (member, found.decoration()) {
                        (Some((at, _)), Some(Decoration::Offset)) => *at = Some(found.value()),
                        (Some((_, matrix)), Some(Decoration::RowMajor)) => matrix.row_major = true,
                        (Some((_, matrix)), Some(Decoration::MatrixStride)) => {
                            matrix.stride = Some(found.value());
                        }
                        _ => {}
                    }
                }
                let mut members = Vec::new();
                for (member, (offset, matrix)) in ty.parts().zip(layouts) {
                    members.push((granules(offset)?, self.explicit_shape(member, matrix)?));
                }
                self.members(members)
            }
            _ => return Err(Fault::Unsupported("a buffer that holds more than numbers")),
        };
        self.explicit.insert((ty.id(), matrix), shape);
        Ok(shape)
    }

    fn add(&mut self, shape: Shape) -> ShapeId {
        self.all.push(shape);
        ShapeId(self.all.len() as u32 - 1)
    }

    fn scalar(&mut self, number: Number, extent: u32) -> ShapeId {
        self.add(Shape {
            parts: Parts::None,
            number,
            cells: 1,
            extent,
            nodes: 1,
            pointee: Id::NONE,
        })
    }

    fn repeated(&mut self, part: ShapeId, count: Option<u32>, stride: u32) -> ShapeId {
        let Shape { number, cells, extent, nodes, .. } = self[part];
        let nodes = nodes.saturating_mul(count.unwrap_or(0)).saturating_add(1);
        let cells = count.map_or(u32::MAX, |count| count.saturating_mul(cells));
        let last = count.and_then(|count| count.checked_sub(1));
        let extent = last.map_or(0, |last| last.saturating_mul(stride).saturating_add(extent));
        self.add(Shape {
            parts: Parts::Repeated { part, count, stride },
            number,
            cells,
            extent,
            nodes,
            pointee: Id::NONE,
        })
    }

    fn members(&mut self, members: Vec<(u32, ShapeId)>) -> ShapeId {
        let cells =
            members.iter().fold(0u32, |sum, &(_, part)| sum.saturating_add(self[part].cells));
        let ends = members.iter().map(|&(offset, part)| offset.saturating_add(self[part].extent));
        let extent = ends.max().unwrap_or(0);
        let nodes = members.iter().map(|&(_, part)| self[part].nodes).fold(1, u32::saturating_add);
        self.add(Shape {
            parts: Parts::Members(members),
            number: Number::OTHER,
            cells,
            extent,
            nodes,
            pointee: Id::NONE,
        })
    }

    /// How many parts a composite has, unless it is a runtime array.
    pub fn count(&self, shape: ShapeId) -> Option<u32> {
        match &self[shape].parts {
            Parts::None | Parts::Descriptors { .. } => Some(0),
            Parts::Repeated { count, .. } => *count,
            Parts::Members(members) => Some(members.len() as u32),
        }
    }

    /// The offset and shape of a part. Any index is within a runtime array.
    pub fn part(&self, shape: ShapeId, index: u32) -> Option<(u32, ShapeId)> {
        match self[shape].parts {
            Parts::None | Parts::Descriptors { .. } => None,
            Parts::Repeated { part, count, stride } => count
                .is_none_or(|count| index < count)
                .then_some((index.checked_mul(stride)?, part)),
            Parts::Members(ref members) => members.get(index as usize).copied(),
        }
    }

    /// The offset and shape at the end of a path of indices.
    pub fn walk(
        &self,
        shape: ShapeId,
        path: impl IntoIterator<Item = u32>,
    ) -> Option<(u32, ShapeId)> {
        path.into_iter().try_fold((0u32, shape), |(base, shape), index| {
            let (offset, part) = self.part(shape, index)?;
            Some((base.checked_add(offset)?, part))
        })
    }

    /// The bytes and the alignment of some values in a row, laid out as in a storage buffer. A short
    /// array counts as a vector, which can only add to both.
    #[cfg(feature = "vulkan")]
    pub fn padded(&self, row: impl IntoIterator<Item = ShapeId>) -> (u64, u64) {
        let parts = row.into_iter().filter(|&shape| self[shape].cells > 0);
        parts.map(|shape| self.padded_alone(shape)).fold(
            (0, 1),
            |(end, widest): (u64, u64), (size, alignment)| {
                (end.next_multiple_of(alignment) + size, widest.max(alignment))
            },
        )
    }

    #[cfg(feature = "vulkan")]
    fn padded_alone(&self, shape: ShapeId) -> (u64, u64) {
        match &self[shape].parts {
            Parts::Members(members) => self.padded(members.iter().map(|&(_, member)| member)),
            &Parts::Repeated { part, count, .. } => {
                let ((size, alignment), count) =
                    (self.padded([part]), u64::from(count.unwrap_or(0)));
                let is_vector = self[part].cells == 1 && count <= 4;
                let lanes = if is_vector { count.next_power_of_two() } else { 1 };
                (size.next_multiple_of(alignment) * count, alignment * lanes)
            }
            _ => match u64::from(self[shape].number.width / 8) {
                0 => (4, 4),
                bytes => (bytes, bytes),
            },
        }
    }

    /// Visits the offset and shape of each scalar, in order. The caller bounds the nodes.
    pub fn scalars(
        &self,
        shape: ShapeId,
        base: u32,
        visit: &mut impl FnMut(u32, &Shape) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        match &self[shape] {
            Shape { cells: 0, .. } => Ok(()),
            scalar @ Shape { parts: Parts::None, .. } => visit(base, scalar),
            _ => (0..self.count(shape).unwrap_or(0)).try_for_each(|index| {
                let (offset, part) = self.part(shape, index).ok_or(Fault::MALFORMED)?;
                self.scalars(part, base.saturating_add(offset), visit)
            }),
        }
    }
}

fn preserved_widths(module: &Module) -> Vec<u32> {
    let modes = module.section(Section::ExecutionModes);
    let modes = modes.filter(|mode| mode.word(1) == ExecutionMode::SignedZeroInfNanPreserve as u32);
    let is_everywhere = |width: &u32| {
        module.entry_points().all(|entry| {
            modes
                .clone()
                .any(|mode| (mode.id_at(0), mode.word(2)) == (entry.inst().id_at(1), *width))
        })
    };
    [16, 32, 64].into_iter().filter(is_everywhere).collect()
}

/// Where an id's value lies among an invocation's cells.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// The first cell. For a label or a function, which has none, the first step.
    pub at: u32,
    pub len: u32,
    pub shape: ShapeId,
    pub number: Number,
}

impl Slot {
    pub const NONE: Slot = Slot { at: 0, len: 0, shape: ShapeId(0), number: Number::OTHER };

    pub fn range(self) -> std::ops::Range<usize> {
        if self.len == 0 { 0..0 } else { self.at as usize..(self.at + self.len) as usize }
    }
}
