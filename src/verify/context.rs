//! What every rule may ask about the module.

use super::{Options, shape::Shape};
use crate::ir::{Id, IdTable, Inst, Module, Parent, Section, Type, Version};
use rustc_hash::FxHashSet;
use spirv::{AddressingModel, Capability, Op, StorageClass};
use std::cell::Cell;

pub(super) struct Context<'m> {
    pub module: &'m Module,
    pub options: Options,
    pub declared: Declared,
}

/// The part of a [`Context`] that outlives the borrow of its module.
#[derive(Clone)]
pub(super) struct Declared {
    /// Declared or implied.
    capabilities: FxHashSet<Capability>,
    has_unknown_capability: bool,
    shapes: Vec<Shape>,
    /// The place of each type among `shapes`, which start with [`Shape::NONE`].
    shape_places: IdTable<u32>,
    /// Whether a rule has asked which of two functions is listed first.
    pub relies_on_function_order: Cell<bool>,
}

impl<'m> Context<'m> {
    pub fn new(module: &'m Module, options: Options) -> Self {
        let declared =
            module.section(Section::Capabilities).map(|c| Capability::from_u32(c.word(0)));
        let mut pending: Vec<_> = declared.clone().flatten().collect();
        let mut capabilities = FxHashSet::default();
        while let Some(capability) = pending.pop() {
            if capabilities.insert(capability) {
                pending.extend(rspirv::dr::Operand::from(capability).required_capabilities());
            }
        }
        let has_unknown_capability = declared.into_iter().any(|known| known.is_none());
        let declared = Declared {
            capabilities,
            has_unknown_capability,
            shapes: vec![Shape::NONE],
            shape_places: IdTable::default(),
            relies_on_function_order: Cell::new(false),
        };
        Context { module, options: options.with_implied(), declared }
    }

    /// Whether the module is known to have a capability.
    pub fn declares(&self, capability: Capability) -> bool {
        self.declared.capabilities.contains(&capability)
    }

    /// Whether the module may have a capability. One that the grammar lacks may imply any.
    pub fn allows(&self, capability: Capability) -> bool {
        self.declared.has_unknown_capability || self.declares(capability)
    }

    pub fn is_at_least(&self, version: Version) -> bool {
        self.module.version() >= version
    }

    /// Whether the module has no physical pointers.
    pub fn is_logical(&self) -> bool {
        let model = self.module.section(Section::MemoryModel).find(|i| i.op() == Op::MemoryModel);
        model.is_some_and(|model| model.word(0) == AddressingModel::Logical as u32)
    }

    /// Whether pointers into a storage class may be selected, stored and returned.
    pub fn has_variable_pointers(&self, class: StorageClass) -> bool {
        match class {
            StorageClass::StorageBuffer => self.allows(Capability::VariablePointersStorageBuffer),
            StorageClass::Workgroup => self.allows(Capability::VariablePointers),
            _ => false,
        }
    }

    pub fn is_listed_before(&self, a: Inst<'_>, b: Inst<'_>) -> bool {
        match (a.parent(), b.parent()) {
            (one, other) if one == other => a.position() < b.position(),
            (Parent::Section(_), _) | (_, Parent::Section(_)) => a.is_listed_before(b),
            _ => {
                if a.function().is_none() || a.function() != b.function() {
                    self.declared.relies_on_function_order.set(true);
                }
                a.is_listed_before(b)
            }
        }
    }

    /// Records a type that has passed its own rules.
    pub fn declare(&mut self, ty: Type<'_>) {
        let shape = Shape::of(self, ty);
        let Declared { shapes, shape_places, .. } = &mut self.declared;
        match shape_places.entry(ty.id()) {
            unset @ 0 => {
                *unset = shapes.len() as u32;
                shapes.push(shape);
            }
            place => shapes[*place as usize] = shape,
        }
    }

    /// The type with this id, if it is declared by now.
    #[inline]
    pub fn shape(&self, ty: impl Into<Id>) -> &Shape {
        &self.declared.shapes[self.declared.shape_places.get(ty.into()).map_or(0, |&n| n as usize)]
    }

    /// What is inside any number of arrays.
    pub fn innermost<'c>(&'c self, mut shape: &'c Shape) -> &'c Shape {
        while shape.is_array() {
            shape = self.shape(shape.inner);
        }
        shape
    }

    /// One of the resources in a variable of this type, which may be an array of them.
    pub fn resource<'c>(&'c self, value: &'c Shape) -> &'c Shape {
        if value.is_array() { self.shape(value.inner) } else { value }
    }

    /// The type of a part of a composite, unless the index is known to be out of bounds.
    pub fn part(&self, composite: &Shape, index: u32) -> Option<&Shape> {
        if composite.count.is_some_and(|count| index >= count) {
            return None;
        }
        match composite.op {
            Op::TypeStruct => {
                Some(self.shape(self.module.def(composite.id)?.id_at(index as usize)))
            }
            Op::TypeVector | Op::TypeMatrix | Op::TypeArray | Op::TypeRuntimeArray => {
                Some(self.shape(composite.inner))
            }
            _ => None,
        }
    }

    /// The members of a struct that has two.
    pub fn pair(&self, shape: &Shape) -> Option<(&Shape, &Shape)> {
        let is_pair = shape.op == Op::TypeStruct && shape.count == Some(2);
        self.part(shape, 0).zip(self.part(shape, 1)).filter(|_| is_pair)
    }

    /// Whether two types differ only in which structs and arrays of one form they are made of.
    pub fn match_logically(&self, a: &Shape, b: &Shape) -> bool {
        let mut pending = vec![(a.id, b.id)];
        // Types can nest exponentially.
        let mut seen = FxHashSet::default();
        while let Some((a, b)) = pending.pop() {
            if a == b || !seen.insert((a, b)) {
                continue;
            }
            let Some((a, b)) = self.module.def(a).zip(self.module.def(b)) else { return false };
            let is_composite = matches!(a.op(), Op::TypeStruct | Op::TypeArray);
            if !is_composite || (a.op(), a.operands.len()) != (b.op(), b.operands.len()) {
                return false;
            }
            pending.extend(a.operand_ids().zip(b.operand_ids()));
        }
        true
    }
}
