//! A module's types, constants and global variables, worked out once for a run.
//!
//! A global that cannot be modelled stops a run only when the run uses it.

mod variables;

use super::{
    cell::Cell,
    inputs::Inputs,
    interface::{Interface, Place},
    limits::{MAX_CELLS, MAX_VALUE_CELLS},
    memory::{Object, View},
    ops::{Modifiers, Operation},
    shape::{Shapes, Slot},
    verdict::Fault,
};
use crate::ir::{EntryPoint, Id, IdMap, Inst, Module, Section};
use spirv::{AddressingModel, BuiltIn, Decoration, ExecutionMode, MemoryModel, Op};

pub struct Globals {
    pub shapes: Shapes,
    pub slots: IdMap<Result<Slot, Fault>>,
    /// How each invocation's cells start: constants, then the contents of variables.
    pub cells: Vec<Cell>,
    /// How each workgroup's memory starts.
    pub workgroup: Vec<Cell>,
    /// The buffers and storage images.
    pub resources: Vec<Place>,
    /// By [`Object`].
    pub views: Vec<View>,
    /// What buffer addresses point into, if the module can have any.
    pub device_memory: Option<Object>,
    /// Whether accesses and barriers say for themselves what is coherent.
    pub has_vulkan_model: bool,
    pub interface: Interface,
}

impl Globals {
    pub fn new(module: &Module, inputs: &Inputs) -> Globals {
        let model = module.section(Section::MemoryModel).next();
        let has_model = |slot, word: u32| model.is_some_and(|model| model.word(slot) == word);
        let mut globals = Globals {
            shapes: Shapes::new(module),
            slots: IdMap::with_capacity_and_hasher(module.size() / 3, Default::default()),
            cells: Vec::with_capacity(2 * module.globals().len()),
            workgroup: Vec::new(),
            resources: Vec::new(),
            views: Vec::new(),
            device_memory: None,
            has_vulkan_model: has_model(1, MemoryModel::Vulkan as u32),
            interface: Interface::default(),
        };
        globals
            .add_fixed_views(module, has_model(0, AddressingModel::PhysicalStorageBuffer64 as u32));
        let mut value = Vec::new();
        for inst in module.globals().filter(|inst| !inst.is_non_semantic()) {
            if inst.op() == Op::TypeForwardPointer {
                globals.shapes.declare_address(inst.id_at(0));
            } else if let Some(ty) = inst.as_type() {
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

    #[inline]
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
        let modifiers = Modifiers::empty();
        Operation { op, glsl: None, modifiers, inst, args: &args, result: slot, cells, shapes }
            .evaluate(value)
    }
}
