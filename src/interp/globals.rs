//! A module's types, constants and global variables, worked out once for a run.
//!
//! A global that cannot be modelled stops a run only when the run uses it.

use super::{
    cell::{Cell, Number, Taint},
    image::Image,
    inputs::Inputs,
    interface::{Binding, Buffer, Interface, Place, Port, PortWalk},
    limits::{MAX_CELLS, MAX_IMAGES, MAX_VALUE_CELLS},
    memory::{Object, Pointer},
    ops::Operation,
    shape::{Shapes, Slot},
    verdict::Fault,
};
use crate::ir::{EntryPoint, Id, IdMap, Inst, Module, Type};
use spirv::{BuiltIn, Decoration, ExecutionMode, Op, StorageClass};

pub struct Globals {
    pub shapes: Shapes,
    pub slots: IdMap<Result<Slot, Fault>>,
    /// How each invocation's cells start: constants, then the contents of variables.
    pub cells: Vec<Cell>,
    /// How each workgroup's memory starts.
    pub workgroup: Vec<Cell>,
    /// The buffers and storage images, in the order of their [`Object`]s.
    pub resources: Vec<Place>,
    pub interface: Interface,
}

impl Globals {
    pub fn new(module: &Module, inputs: &Inputs) -> Globals {
        let mut globals = Globals {
            shapes: Shapes::new(module),
            slots: IdMap::default(),
            cells: Vec::new(),
            workgroup: Vec::new(),
            resources: Vec::new(),
            interface: Interface::default(),
        };
        let mut value = Vec::new();
        for inst in module.globals().filter(|inst| !inst.is_non_semantic()) {
            if let Some(ty) = inst.as_type() {
                let length = globals.integer(inst.id_at(1));
                globals.shapes.declare(ty, length);
            } else if inst.id() != Id::NONE {
                value.clear();
                let slot = globals.define(inst, inputs, &mut value);
                globals.slots.insert(inst.id(), slot);
            }
        }
        globals
    }

    pub fn slot(&self, id: Id) -> Result<Slot, Fault> {
        *self.slots.get(&id).unwrap_or(&Err(Fault::MALFORMED))
    }

    /// The value of a global.
    pub fn value(&self, id: Id) -> Result<&[Cell], Fault> {
        self.cells.get(self.slot(id)?.range()).ok_or(Fault::MALFORMED)
    }

    /// The value of an integer constant that sizes something.
    pub fn integer(&self, id: Id) -> Result<u32, Fault> {
        match self.value(id)? {
            [cell] if cell.taint.is_empty() => Ok(cell.bits.try_into().unwrap_or(u32::MAX)),
            _ => Err(Fault::Unsupported("a size that is not certain")),
        }
    }

    /// The size of a compute entry point's workgroups.
    pub fn workgroup_size(&self, entry: EntryPoint<'_>) -> Result<[u32; 3], Fault> {
        let module = entry.inst().module();
        let overriding =
            module.globals().filter(|inst| inst.op().is_constant()).find(|&constant| {
                module.decoration(constant, Decoration::BuiltIn)
                    == Some(BuiltIn::WorkgroupSize as u32)
            });
        if let Some(constant) = overriding {
            let cells: [Cell; 3] =
                self.value(constant.id())?.try_into().or(Err(Fault::MALFORMED))?;
            return Ok(cells.map(|cell| cell.bits as u32));
        }
        if let Some(mode) = entry.mode(ExecutionMode::LocalSizeId) {
            let size = |slot| self.integer(mode.id_at(slot));
            return Ok([size(2)?, size(3)?, size(4)?]);
        }
        let mode = entry.mode(ExecutionMode::LocalSize).ok_or(Fault::MALFORMED)?;
        Ok([2, 3, 4].map(|slot| mode.word(slot)))
    }

    /// Room for a value of a type, from cell `at` on.
    pub fn slot_at(&self, at: usize, ty: impl Into<Id>) -> Result<Slot, Fault> {
        let shape = self.shapes.of(ty)?;
        let (len, number) = (self.shapes[shape].cells, self.shapes[shape].number);
        match len <= MAX_VALUE_CELLS && at + len as usize <= MAX_CELLS as usize {
            true => Ok(Slot { at: at as u32, len, shape, number }),
            false => Err(Fault::TooLarge("a value or variable")),
        }
    }

    fn define(
        &mut self,
        inst: Inst<'_>,
        inputs: &Inputs,
        value: &mut Vec<Cell>,
    ) -> Result<Slot, Fault> {
        if inst.op() == Op::Variable {
            value.push(self.variable(inst)?.cell());
        }
        let slot = self.slot_at(self.cells.len(), inst.type_id())?;
        if inst.op() != Op::Variable {
            self.constant(inst, slot, inputs, value)?;
        }
        if value.len() != slot.len as usize {
            return Err(Fault::MALFORMED);
        }
        self.cells.extend(&*value);
        Ok(slot)
    }

    fn constant(
        &self,
        inst: Inst<'_>,
        slot: Slot,
        inputs: &Inputs,
        value: &mut Vec<Cell>,
    ) -> Result<(), Fault> {
        let op = match inst.op() {
            Op::Undef => Op::Undef,
            Op::ConstantComposite | Op::SpecConstantComposite => Op::CompositeConstruct,
            Op::SpecConstantOp => Op::from_u32(inst.word(0)).ok_or(Fault::UNKNOWN)?,
            Op::ConstantNull => {
                value.resize(slot.len as usize, Cell::exact(false));
                return Ok(());
            }
            op => {
                let default = match op {
                    Op::ConstantTrue | Op::SpecConstantTrue => [1, 0],
                    Op::ConstantFalse | Op::SpecConstantFalse => [0, 0],
                    Op::Constant | Op::SpecConstant => [inst.word(0), inst.word(1)],
                    _ => return Err(Fault::Unsupported("a constant that is not modelled")),
                };
                let words = inputs.specialisation(inst).unwrap_or(&default);
                let short = Fault::Unsupported("too few words for a specialisation constant");
                value.push(slot.number.read_words(words).ok_or(short)?);
                return Ok(());
            }
        };
        let args = inst.operand_ids().map(|id| self.slot(id)).collect::<Result<Vec<_>, _>>()?;
        let (inst, cells, shapes) = (inst.get(), &self.cells, &self.shapes);
        Operation { op, glsl: None, inst, args: &args, result: slot, cells, shapes }.evaluate(value)
    }

    fn variable(&mut self, variable: Inst<'_>) -> Result<Pointer, Fault> {
        use StorageClass::*;
        let pointer = variable.ty().ok_or(Fault::MALFORMED)?;
        let ty = pointer.pointee().ok_or(Fault::MALFORMED)?;
        let class = pointer.storage_class().ok_or(Fault::MALFORMED)?;
        let (object, start) = match class {
            Uniform | StorageBuffer | PushConstant => return self.buffer(variable, ty, class),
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
                cell: room.at,
            };
            let mut ports = Vec::new();
            PortWalk { shapes: &self.shapes, ports: &mut ports, next }.variable(variable, ty)?;
            self.interface.ports.extend(ports);
        }
        if class == Workgroup { &mut self.workgroup } else { &mut self.cells }.extend(contents);
        Ok(Pointer { object, shape: room.shape, offset: room.at })
    }

    fn buffer(
        &mut self,
        variable: Inst<'_>,
        ty: Type<'_>,
        class: StorageClass,
    ) -> Result<Pointer, Fault> {
        let module = variable.module();
        if !ty.is_struct() {
            return Err(Fault::Unsupported("an array of buffers"));
        }
        let shape = self.shapes.in_buffer(ty)?;
        let place = match class {
            StorageClass::PushConstant => Place::PushConstants,
            _ => Place::Buffer(Binding::of(variable)?),
        };
        let is_storage = class == StorageClass::StorageBuffer
            || module.has_decoration(ty, Decoration::BufferBlock);
        let locked = module.decorations(ty).into_iter();
        let locked = locked.filter(|found| found.decoration() == Some(Decoration::NonWritable));
        let is_writable = is_storage
            && !module.has_decoration(variable, Decoration::NonWritable)
            && locked.count() != ty.part_count().unwrap_or(0) as usize;
        let bytes = self.shapes[shape].extent as usize * self.shapes.granule as usize;
        let (variable, words) = (variable.id(), bytes.div_ceil(4).max(1));
        self.interface.buffers.push(Buffer {
            place,
            is_storage,
            is_writable,
            words,
            variable,
            shape,
        });
        Ok(Pointer { object: self.resource(place)?, shape, offset: 0 })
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
        let handle = |element| {
            if ty.def().op() == Op::TypeSampler {
                self.interface.samplers.push(binding);
                return Ok(Cell::exact(false));
            }
            let image = Image::new(ty, &self.shapes, binding, element)?;
            if image.is_storage {
                self.resource(image.place())?;
            }
            self.interface.images.push(image);
            Ok(Cell::exact(self.interface.images.len() as u64 - 1))
        };
        (0..count).map(handle).collect()
    }

    fn resource(&mut self, place: Place) -> Result<Object, Fault> {
        if self.object(place).is_none() && self.resources.len() < Object::MAX_RESOURCES {
            self.resources.push(place);
        }
        self.object(place).ok_or(Fault::TooLarge("the number of resources"))
    }

    /// The memory behind a buffer or storage image.
    pub fn object(&self, place: Place) -> Option<Object> {
        self.resources.iter().position(|&known| known == place).map(Object::resource)
    }
}

#[cfg(feature = "vulkan")]
impl Interface {
    /// The interface of a module, if every variable in it can be modelled.
    pub fn of(module: &Module, inputs: &Inputs) -> Result<Interface, super::NoVerdict> {
        let globals = Globals::new(module, inputs);
        for variable in module.globals().filter(|inst| inst.op() == Op::Variable) {
            globals.slot(variable.id()).map_err(|fault| fault.at(variable))?;
        }
        Ok(globals.interface)
    }

    /// The size of a compute entry point's workgroups, once specialised.
    pub fn workgroup_size(
        entry: EntryPoint<'_>,
        inputs: &Inputs,
    ) -> Result<[u32; 3], super::NoVerdict> {
        let globals = Globals::new(entry.inst().module(), inputs);
        globals.workgroup_size(entry).map_err(|fault| fault.at(entry.inst()))
    }
}
