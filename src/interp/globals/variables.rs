//! Gives each global variable its memory, and its part of the interface.

use super::Globals;
use crate::{
    interp::{
        cell::{Cell, Number, Taint},
        image::Image,
        interface::{Binding, Buffer, Place, Port, PortWalk},
        limits::{MAX_IMAGES, RUNTIME_DESCRIPTORS},
        memory::{Object, Pointer, Storage, View},
        shape::ShapeId,
        verdict::Fault,
    },
    ir::{Id, Inst, Module, Section, Type},
};
use spirv::{Decoration, Op, StorageClass};
use std::ops::Range;

/// Whether an id itself, or one of its members, is coherent. Volatile implies it.
fn is_coherent(module: &Module, id: Id, member: Option<u32>) -> bool {
    module.decorations(id).into_iter().any(|found| {
        found.member == member
            && matches!(found.decoration(), Some(Decoration::Coherent | Decoration::Volatile))
    })
}

/// Whether a member at any depth is coherent. It recurses no deeper than a type that has a shape.
fn holds_coherent(ty: Type<'_>, budget: &mut u32) -> bool {
    *budget = budget.saturating_sub(1);
    match ty.element() {
        Some(element) => holds_coherent(element, budget),
        None if ty.is_struct() && *budget > 0 => ty.parts().zip(0..).any(|(member, index)| {
            is_coherent(ty.def().module(), ty.id(), Some(index)) || holds_coherent(member, budget)
        }),
        None => false,
    }
}

/// How many types are looked at for one buffer's coherent members.
const TYPES_PER_BUFFER: u32 = 4096;

impl Globals {
    /// Adds the views that no variable declares.
    pub(super) fn add_fixed_views(&mut self, module: &Module, has_addresses: bool) {
        let coherent_if = |holds: bool| Vec::from_iter(holds.then_some(View::WHOLE));
        let coherent = coherent_if(!self.has_vulkan_model);
        let workgroup =
            View { contents: 0, storage: Storage::Workgroup, coherent, is_aliased: true };
        // An invocation's own cells have no view, but take up the first number.
        self.views = vec![workgroup.clone(), workgroup];
        if has_addresses {
            // An address does not say which block it came through.
            let mut annotations = module.section(Section::Annotations);
            let has_coherent = annotations.any(|it| {
                it.op() == Op::MemberDecorate && is_coherent(module, it.id_at(0), Some(it.word(1)))
            });
            let view = self.view(Place::DeviceMemory, coherent_if(has_coherent), true);
            self.device_memory = view.ok();
        }
    }

    pub(super) fn variable(&mut self, variable: Inst<'_>) -> Result<Pointer, Fault> {
        use StorageClass::*;
        let pointer = variable.ty().ok_or(Fault::MALFORMED)?;
        let ty = pointer.pointee().ok_or(Fault::MALFORMED)?;
        let class = pointer.storage_class().ok_or(Fault::MALFORMED)?;
        let (object, start) = match class {
            Uniform | StorageBuffer | PushConstant => return self.buffers(variable, ty, class),
            Private | Input | Output | UniformConstant => (Object::OWN, self.cells.len()),
            Workgroup if !variable.module().has_decoration(ty, Decoration::Block) => {
                (Object::WORKGROUP, self.workgroup.len())
            }
            _ => return Err(Fault::Unsupported("a kind of memory that is not modelled")),
        };
        let room = self.slot_at(start, ty)?;
        let contents = match variable.id_at(1).some() {
            Some(initialiser) => self.value(initialiser)?.to_vec(),
            None if class == UniformConstant => self.handles(variable, ty, room.len)?,
            None => {
                let unwritten = Taint::UNWRITTEN.when(class == Output);
                vec![Cell::UNDEFINED.tainted(unwritten); room.len as usize]
            }
        };
        if contents.len() != room.len as usize {
            return Err(Fault::MALFORMED);
        }
        if matches!(class, Input | Output) {
            let next = Port {
                place: Place::Location(0),
                word: 0,
                number: Number::OTHER,
                is_output: class == Output,
                variable: variable.id(),
                member: None,
                qualifiers: Default::default(),
                cell: room.at,
            };
            let mut ports = Vec::new();
            PortWalk { shapes: &self.shapes, ports: &mut ports, next }.variable(variable, ty)?;
            self.interface.ports.extend(ports);
        }
        if class == Workgroup { &mut self.workgroup } else { &mut self.cells }.extend(contents);
        Ok(Pointer { object, shape: room.shape, offset: room.at })
    }

    /// One buffer, or an array of them.
    fn buffers(
        &mut self,
        variable: Inst<'_>,
        ty: Type<'_>,
        class: StorageClass,
    ) -> Result<Pointer, Fault> {
        let Some(block) = ty.element() else { return self.buffer(variable, ty, class, 0) };
        let count = self.shapes.count(self.shapes.of(ty)?).unwrap_or(RUNTIME_DESCRIPTORS);
        if count as usize > Object::MAX {
            return Err(Fault::TooLarge("the number of resources"));
        }
        let first = self.buffer(variable, block, class, 0)?;
        (1..count)
            .try_for_each(|element| self.buffer(variable, block, class, element).map(drop))?;
        Ok(Pointer { shape: self.shapes.descriptors(first.shape, count), ..first })
    }

    fn buffer(
        &mut self,
        variable: Inst<'_>,
        ty: Type<'_>,
        class: StorageClass,
        element: u32,
    ) -> Result<Pointer, Fault> {
        let module = variable.module();
        if !ty.is_struct() {
            return Err(Fault::MALFORMED);
        }
        let shape = self.shapes.in_buffer(ty)?;
        let place = match class {
            StorageClass::PushConstant => Place::PushConstants,
            _ => Place::Buffer(Binding::of(variable)?, element),
        };
        let is_storage = class == StorageClass::StorageBuffer
            || module.has_decoration(ty, Decoration::BufferBlock);
        let locked = module.decorations(ty).into_iter();
        let locked = locked.filter(|found| found.decoration() == Some(Decoration::NonWritable));
        let is_writable = is_storage
            && !module.has_decoration(variable, Decoration::NonWritable)
            && locked.count() != ty.part_count().unwrap_or(0) as usize;
        let coherent =
            if is_storage { self.coherent_offsets(variable, ty, shape) } else { Vec::new() };
        let object =
            self.view(place, coherent, module.has_decoration(variable, Decoration::Aliased))?;
        let bytes = self.shapes[shape].extent as usize * self.shapes.granule as usize;
        let (variable, words) = (variable.id(), bytes.div_ceil(4).max(1));
        let buffer = Buffer { place, is_storage, is_writable, words, variable, shape };
        self.interface.buffers.push(buffer);
        Ok(Pointer { object, shape, offset: 0 })
    }

    /// The members of a block that are coherent, or hold one that is.
    fn coherent_offsets(
        &self,
        variable: Inst<'_>,
        ty: Type<'_>,
        shape: ShapeId,
    ) -> Vec<Range<u32>> {
        let (module, mut budget) = (variable.module(), TYPES_PER_BUFFER);
        if is_coherent(module, variable.id(), None) {
            return vec![View::WHOLE];
        }
        let members = ty.parts().zip(0..).filter(|&(member, index)| {
            is_coherent(module, ty.id(), Some(index)) || holds_coherent(member, &mut budget)
        });
        let places = members.filter_map(|(_, index)| self.shapes.part(shape, index));
        let range = |(offset, member): (u32, ShapeId)| match self.shapes.count(member) {
            Some(_) => offset..offset.saturating_add(self.shapes[member].extent),
            None => offset..u32::MAX,
        };
        places.map(range).collect()
    }

    /// The cells of an image or sampler variable. An image's is its index in the interface.
    fn handles(
        &mut self,
        variable: Inst<'_>,
        ty: Type<'_>,
        count: u32,
    ) -> Result<Vec<Cell>, Fault> {
        let (binding, ty) = (Binding::of(variable)?, ty.element().unwrap_or(ty));
        if self.interface.images.len() + self.interface.samplers.len() + count as usize > MAX_IMAGES
        {
            return Err(Fault::TooLarge("the number of images and samplers"));
        }
        let module = variable.module();
        let handle = |element| {
            if ty.def().op() == Op::TypeSampler {
                self.interface.samplers.push(binding);
                return Ok(Cell::exact(false));
            }
            let mut image = Image::new(ty, &self.shapes, binding, element)?;
            if image.is_storage {
                let other = self.interface.storage_image(image.place());
                if other.is_some_and(|other| !image.has_texels_like(other)) {
                    return Err(Fault::Unsupported("storage images of two kinds at one binding"));
                }
                let coherent = is_coherent(module, variable.id(), None).then_some(View::WHOLE);
                let is_aliased = module.has_decoration(variable, Decoration::Aliased);
                image.object = self.view(image.place(), Vec::from_iter(coherent), is_aliased)?;
            }
            self.interface.images.push(image);
            Ok(Cell::exact(self.interface.images.len() as u64 - 1))
        };
        (0..count).map(handle).collect()
    }

    /// A new view of a resource.
    fn view(
        &mut self,
        place: Place,
        coherent: Vec<Range<u32>>,
        is_aliased: bool,
    ) -> Result<Object, Fault> {
        if self.views.len() == Object::MAX {
            return Err(Fault::TooLarge("the number of resources"));
        }
        let index = self.resources.iter().position(|&known| known == place).unwrap_or_else(|| {
            self.resources.push(place);
            self.resources.len() - 1
        });
        let storage =
            if matches!(place, Place::Image(..)) { Storage::Image } else { Storage::Buffer };
        self.views.push(View { contents: index + 1, storage, coherent, is_aliased });
        Ok(Object::of_view(self.views.len() - 1))
    }
}
