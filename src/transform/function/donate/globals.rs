//! The recipient's counterparts of a donor's types, constants and global variables. They carry no
//! decorations, so layouts, blocks and built-ins are gone.

use super::Donation;
use crate::transform::prelude::*;

/// Arrays are cut to this many elements, and further to about `MAX_ARRAY_LEAVES` scalars.
const MAX_LENGTH: u32 = 8;
const MAX_ARRAY_LEAVES: u32 = 32;
/// The length of an array that the donor leaves open.
const OPEN_LENGTH: u32 = 4;
/// Types with more scalars or deeper nesting stay behind.
const MAX_LEAVES: u32 = 128;
const MAX_DEPTH: u32 = 8;
/// How far constants are followed into their operands.
const MAX_CONSTANT_DEPTH: u32 = 2 * MAX_DEPTH;

type Found = Result<Id, Refusal>;

impl<'a> Donation<'_, 'a> {
    fn remembering(&mut self, id: Id, make: impl FnOnce(&mut Self) -> Found) -> Found {
        let found = self.globals.get(&id).copied().unwrap_or_else(|| make(self));
        self.globals.insert(id, found);
        found
    }

    /// The counterpart of the type of a result: plain data, or a pointer to some.
    pub(super) fn type_of(&mut self, def: Inst<'a>) -> Found {
        match def.ty().map(|ty| (ty, ty.kind())).or_refuse("it has no type")? {
            (_, TypeKind::Pointer { class, pointee }) => {
                let pointee = self.data_type(pointee)?;
                let is_local = class == StorageClass::Function;
                self.p.pointer_type(if is_local { class } else { StorageClass::Private }, pointee)
            }
            (ty, _) => self.data_type(ty),
        }
    }

    /// The counterpart of what a function returns.
    pub(super) fn return_type(&mut self, function: Function<'a>) -> Found {
        match function.return_type().filter(|ty| !ty.is_void()) {
            Some(ty) => self.data_type(ty),
            None => self.p.cx().void_type().map(Type::id).or_refuse("the void type is missing"),
        }
    }

    pub(super) fn data_type(&mut self, ty: Type<'a>) -> Found {
        self.remembering(ty.id(), |this| {
            let is_data = ty.depth() <= MAX_DEPTH && !ty.holds(Holds::POINTER | Holds::OPAQUE);
            require(is_data, "the type cannot come along")?;
            let id = this.declare_type(ty)?;
            let leaves = this.p.cx().plain_type(id)?.leaves();
            require((1..=MAX_LEAVES).contains(&leaves), "the type is empty or large").map(|()| id)
        })
    }

    fn declare_type(&mut self, ty: Type<'a>) -> Found {
        let element = ty.element().map(|element| self.data_type(element)).transpose()?;
        match (ty.kind(), element) {
            (TypeKind::Bool, _) => self.p.bool_type(),
            (TypeKind::Int { width, signed }, _) => self.p.int_type(width, signed),
            (TypeKind::Float { width }, _) => self.p.float_type(width),
            (TypeKind::Vector { count, .. }, Some(component)) => {
                self.p.vector_type(component, count)
            }
            (TypeKind::Matrix { count, .. }, Some(column)) => self.p.matrix_type(column, count),
            (_, Some(element)) => {
                let most =
                    (MAX_ARRAY_LEAVES / self.p.cx().ty(element)?.leaves()).clamp(1, MAX_LENGTH);
                self.p.array_type(element, ty.part_count().unwrap_or(OPEN_LENGTH).min(most))
            }
            (_, None) => {
                require(ty.parts().count() <= MAX_LEAVES as usize, "the struct is large")?;
                let members = ty.parts().map(|member| self.data_type(member));
                let members = members.collect::<Result<Vec<_>, _>>()?;
                self.p.struct_type(&members)
            }
        }
    }

    /// The counterpart of a constant or a global variable.
    pub(super) fn global(&mut self, def: Inst<'a>) -> Found {
        match def.ty().and_then(Type::pointee) {
            Some(pointee) if def.op() == Op::Variable => self.remembering(def.id(), |this| {
                let (pointee, type_id) = (this.data_type(pointee)?, this.type_of(def)?.get());
                let initializer_id = this.initializer(def, pointee)?.get();
                this.p.define(|fresh_id| AddGlobalVariable {
                    fresh_id,
                    type_id,
                    storage_class: StorageClass::Private as u32,
                    initializer_id,
                    value_is_irrelevant: true,
                })
            }),
            _ => self.constant(def, MAX_CONSTANT_DEPTH),
        }
    }

    /// A fixed constant for a variable to start with: its own, if it has one.
    pub(super) fn initializer(&mut self, variable: Inst<'a>, pointee: Id) -> Found {
        let own = variable.def_at(1).and_then(|def| self.constant(def, MAX_CONSTANT_DEPTH).ok());
        match own.filter(|&own| self.p.cx().value(own).and_then(Value::fixed_constant).is_ok()) {
            Some(own) => Ok(own),
            None => self.p.number(pointee, self.p.between(0, 2) as i32, Relevance::Relevant),
        }
    }

    /// A constant with the donor's value where that can be had, and else with ones.
    fn constant(&mut self, def: Inst<'a>, depth: u32) -> Found {
        self.remembering(def.id(), |this| {
            let ty = this.data_type(def.ty().or_refuse("it has no type")?)?;
            let same = this.same_constant(def, ty, depth);
            same.or_else(|_| this.p.number(ty, 1, Relevance::Relevant))
        })
    }

    /// Specialisation constants take their default values.
    fn same_constant(&mut self, def: Inst<'a>, ty: Id, depth: u32) -> Found {
        let depth = depth.checked_sub(1).or_refuse("constants nest too deeply")?;
        let operands = def.id_operands().filter_map(Use::def);
        match def.op() {
            Op::Constant | Op::SpecConstant => {
                let value = Scalar::from_words(self.p.cx().ty(ty)?, def.words_from(0));
                require(value.float().is_none_or(f64::is_finite), "few languages can spell it")?;
                self.p.scalar_constant(ty, value.bits(), Relevance::Relevant)
            }
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull => {
                self.p.number(ty, 0, Relevance::Relevant)
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                let count = self.p.cx().ty(ty)?.parts().count();
                let parts = operands.take(count).map(|part| self.constant(part, depth));
                let parts = parts.collect::<Result<Vec<_>, _>>()?;
                self.p.composite_constant(ty, &parts, Relevance::Relevant)
            }
            // Its value is unknown, so it cannot be shown to be defined.
            Op::SpecConstantOp
                if !self.is_livesafe && self.p.may_use(Features::SPEC_CONSTANT_OP) =>
            {
                let op = Op::from_u32(def.word(0)).or_refuse("the operation is unknown")?;
                let ids = operands.map(|operand| self.constant(operand, depth));
                let ids = ids.collect::<Result<Vec<_>, _>>()?;
                let literals = def.words_from(1 + ids.len());
                self.p.spec_constant_op(
                    &Instruction::value(op, ty, Id::NONE).ids(ids).literals(literals),
                )
            }
            _ => Err(Refusal::new("ones will do")),
        }
    }

    /// A variable to load stand-ins of a recipient's type from. A constant would let compilers
    /// fold the code that follows, perhaps into an index that is out of bounds.
    pub(super) fn source(&mut self, ty: Id) -> Found {
        let source =
            self.sources.get(&ty).copied().map_or_else(|| self.p.irrelevant_global(ty), Ok)?;
        self.sources.insert(ty, source);
        Ok(source)
    }
}
