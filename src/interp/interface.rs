//! What a module exchanges with the outside, named by binding, location and built-in.

use super::{
    cell::{Class, Number},
    image::Image,
    shape::{ShapeId, Shapes},
    verdict::Fault,
};
use crate::ir::{Decorated, EntryPoint, Id, IdSet, Inst, Module, Type};
use spirv::{BuiltIn, Decoration};
use std::fmt;

/// A descriptor's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)]
pub struct Binding {
    pub set: u32,
    pub binding: u32,
}

impl Binding {
    pub fn of(variable: Inst<'_>) -> Result<Binding, Fault> {
        let number = |decoration| {
            let found = variable.module().decoration(variable, decoration);
            found.ok_or(Fault::Unsupported("a resource without a set and binding"))
        };
        Ok(Binding {
            set: number(Decoration::DescriptorSet)?,
            binding: number(Decoration::Binding)?,
        })
    }
}

impl fmt::Display for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "set {}, binding {}", self.set, self.binding)
    }
}

/// A row of words that goes into a run or comes out of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    /// A uniform or storage buffer, by its index in the binding's array.
    Buffer(Binding, u32),
    /// What buffer addresses point into.
    DeviceMemory,
    /// The push constants.
    PushConstants,
    /// A storage image, by its index in the binding's array.
    Image(Binding, u32),
    /// A stage input or output.
    Location(u32),
    /// A fragment output that is the second source for blending.
    SecondSource(u32),
    /// A built-in input or output.
    BuiltIn(BuiltIn),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Buffer(at, 0) => write!(f, "the buffer at {at}"),
            Place::Buffer(at, element) => write!(f, "buffer {element} at {at}"),
            Place::DeviceMemory => write!(f, "device memory"),
            Place::PushConstants => write!(f, "the push constants"),
            Place::Image(at, element) => write!(f, "image {element} at {at}"),
            Place::Location(location) => write!(f, "location {location}"),
            Place::SecondSource(location) => write!(f, "location {location}, index 1"),
            Place::BuiltIn(builtin) => write!(f, "built-in {builtin:?}"),
        }
    }
}

/// A uniform, storage or push-constant variable.
pub struct Buffer {
    /// Where its words come from.
    pub place: Place,
    /// Whether it is a storage buffer.
    pub is_storage: bool,
    /// Whether the module may write it.
    pub is_writable: bool,
    /// The fewest words that hold it.
    pub words: usize,
    pub(super) variable: Id,
    pub(super) shape: ShapeId,
}

bitflags::bitflags! {
    /// How a stage variable is interpolated, and whether it is invariant.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Qualifiers: u8 {
        const FLAT = 1;
        const NO_PERSPECTIVE = 1 << 1;
        const CENTROID = 1 << 2;
        const SAMPLE = 1 << 3;
        const INVARIANT = 1 << 4;
    }
}

impl Qualifiers {
    pub const DECORATIONS: [(Qualifiers, Decoration); 5] = [
        (Qualifiers::FLAT, Decoration::Flat),
        (Qualifiers::NO_PERSPECTIVE, Decoration::NoPerspective),
        (Qualifiers::CENTROID, Decoration::Centroid),
        (Qualifiers::SAMPLE, Decoration::Sample),
        (Qualifiers::INVARIANT, Decoration::Invariant),
    ];

    /// Those of an id, or of one of its members.
    fn of(module: &Module, id: Id, member: Option<u32>) -> Qualifiers {
        let own = module.decorations(id).into_iter().filter(|found| found.member == member);
        let flag = |found: Decorated<'_>| {
            Qualifiers::DECORATIONS.into_iter().find(|it| Some(it.1) == found.decoration())
        };
        own.filter_map(flag).map(|(flag, _)| flag).collect()
    }
}

/// One scalar of a stage's input or output.
#[derive(Clone, Copy)]
pub struct Port {
    /// The location or built-in.
    pub place: Place,
    /// Its first word there.
    pub word: u32,
    /// Its type.
    pub number: Number,
    /// Whether the stage writes it.
    pub is_output: bool,
    /// The variable that it is part of. A variable's ports are in the order of its scalars.
    pub variable: Id,
    /// The member of that variable's struct that it is part of.
    pub member: Option<u32>,
    pub qualifiers: Qualifiers,
    pub(super) cell: u32,
}

impl Port {
    /// Whether it is interpolated, if it is an input of a fragment shader.
    pub fn is_interpolated(&self) -> bool {
        matches!(self.place, Place::Location(_))
            && self.number.class == Class::Float
            && !self.qualifiers.contains(Qualifiers::FLAT)
    }
}

/// The resources and stage variables of a module, as declared.
#[derive(Default)]
pub struct Interface {
    /// Several may share a place.
    pub buffers: Vec<Buffer>,
    /// One for each element of an array.
    pub images: Vec<Image>,
    /// One for each element of an array.
    pub samplers: Vec<Binding>,
    pub(super) ports: Vec<Port>,
}

impl Interface {
    /// The inputs and outputs of one entry point.
    pub fn ports(&self, entry: EntryPoint<'_>) -> Vec<Port> {
        let listed: IdSet = entry.interface().collect();
        self.ports.iter().filter(|port| listed.contains(&port.variable)).copied().collect()
    }

    /// The first declaration of the storage image at a place.
    pub(super) fn storage_image(&self, place: Place) -> Option<&Image> {
        self.images.iter().find(|image| image.is_storage && image.place() == place)
    }
}

/// Gives each scalar of a stage variable its place.
pub(super) struct PortWalk<'a> {
    pub shapes: &'a Shapes,
    pub ports: &'a mut Vec<Port>,
    /// The next port, once its type is known.
    pub next: Port,
}

impl PortWalk<'_> {
    pub fn variable(&mut self, variable: Inst<'_>, ty: Type<'_>) -> Result<(), Fault> {
        let module = variable.module();
        let placed = self.move_to(|decoration| module.decoration(variable, decoration))?;
        let shared = Qualifiers::of(module, variable.id(), None);
        self.next.qualifiers = shared;
        if !ty.is_struct() {
            return if placed { self.value(ty) } else { Err(Fault::MALFORMED) };
        }
        ty.parts().zip(0..).try_for_each(|(member, index)| {
            self.next.member = Some(index);
            self.next.qualifiers = shared | Qualifiers::of(module, ty.id(), Some(index));
            let own = self.move_to(|decoration| module.member_decoration(ty, index, decoration))?;
            if placed || own { self.value(member) } else { Err(Fault::MALFORMED) }
        })
    }

    /// Follows a variable's or member's decorations, and says whether they give a place.
    fn move_to(&mut self, decoration: impl Fn(Decoration) -> Option<u32>) -> Result<bool, Fault> {
        self.next.word = decoration(Decoration::Component).unwrap_or(0).min(3);
        self.next.place = match (decoration(Decoration::BuiltIn), decoration(Decoration::Location))
        {
            (Some(builtin), _) => Place::BuiltIn(BuiltIn::from_u32(builtin).ok_or(Fault::UNKNOWN)?),
            (_, Some(at)) if decoration(Decoration::Index) == Some(1) => Place::SecondSource(at),
            (_, Some(at)) => Place::Location(at),
            (None, None) => return Ok(false),
        };
        Ok(true)
    }

    /// Recurses no deeper than a type that has a shape.
    fn value(&mut self, ty: Type<'_>) -> Result<(), Fault> {
        let shape = self.shapes.of(ty)?;
        if self.shapes[shape].cells == 0 {
            return Ok(());
        }
        if !ty.scalar().is_scalar() {
            let count = self.shapes.count(shape).filter(|&count| count > 0);
            return (0..count.ok_or(Fault::MALFORMED)?).try_for_each(|index| {
                self.value(ty.element().or_else(|| ty.part(index)).ok_or(Fault::MALFORMED)?)
            });
        }
        let component = self.next.word;
        self.next.number = self.shapes[shape].number;
        for _ in 0..ty.lanes() {
            if self.next.word >= 4 {
                self.next_location(0);
            }
            self.ports.push(self.next);
            self.next.word += self.next.number.words() as u32;
            self.next.cell += 1;
        }
        self.next_location(component);
        Ok(())
    }

    /// A built-in's words just run on.
    fn next_location(&mut self, component: u32) {
        if let Place::Location(location) | Place::SecondSource(location) = &mut self.next.place {
            *location = location.wrapping_add(1);
            self.next.word = component;
        }
    }
}
