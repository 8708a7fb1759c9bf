//! Types and constants on demand: each is found, or else declared by a transformation of its own.

use super::Proposer;
use crate::transform::{context::fits_constant, prelude::*};

type Found = Result<Id, Refusal>;

impl Proposer<'_> {
    fn found_or<M: Into<Message>>(
        &mut self,
        found: Option<Id>,
        make: impl FnOnce(u32) -> M,
    ) -> Found {
        found.map_or_else(|| self.define(make), Ok)
    }

    pub(in crate::transform) fn bool_type(&mut self) -> Found {
        self.found_or(self.cx().bool_type().map(Type::id), |fresh_id| AddTypeBoolean { fresh_id })
    }

    pub(in crate::transform) fn int_type(&mut self, width: u32, is_signed: bool) -> Found {
        let found = self.cx().int_type(width, is_signed).map(Type::id);
        self.found_or(found, |fresh_id| AddTypeInt { fresh_id, width, is_signed })
    }

    pub(in crate::transform) fn float_type(&mut self, width: u32) -> Found {
        self.found_or(self.cx().float_type(width).map(Type::id), |fresh_id| AddTypeFloat {
            fresh_id,
            width,
        })
    }

    /// For one lane, the component itself.
    pub(in crate::transform) fn vector_type(&mut self, component: Id, lanes: u32) -> Found {
        let found = self.cx().vector_type(component, lanes).map(Type::id);
        self.found_or(found, |fresh_id| AddTypeVector {
            fresh_id,
            component_type_id: component.get(),
            component_count: lanes,
        })
    }

    pub(in crate::transform) fn matrix_type(&mut self, column: Id, column_count: u32) -> Found {
        let found = self.cx().matrix_type(column, column_count).map(Type::id);
        self.found_or(found, |fresh_id| AddTypeMatrix {
            fresh_id,
            column_type_id: column.get(),
            column_count,
        })
    }

    /// One without decorations.
    pub(in crate::transform) fn array_type(&mut self, element: Id, length: u32) -> Found {
        let size = self.int32(length, false)?;
        let found = self.undecorated(Instruction::new(Op::TypeArray).ids([element, size]));
        self.found_or(found, |fresh_id| AddTypeArray {
            fresh_id,
            element_type_id: element.get(),
            size_id: size.get(),
        })
    }

    /// One without decorations.
    pub(in crate::transform) fn struct_type(&mut self, members: &[Id]) -> Found {
        let found = self.undecorated(Instruction::new(Op::TypeStruct).ids(members));
        self.found_or(found, |fresh_id| AddTypeStruct { fresh_id, member_type_id: words(members) })
    }

    fn undecorated(&self, like: Instruction) -> Option<Id> {
        let module = self.cx().module;
        module.find_globals(like).map(|ty| ty.id()).find(|&ty| module.decorations(ty).is_empty())
    }

    pub(in crate::transform) fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Found {
        let found = self.cx().pointer_type(class, pointee).map(Type::id);
        self.found_or(found, |fresh_id| AddTypePointer {
            fresh_id,
            storage_class: class as u32,
            base_type_id: pointee.get(),
        })
    }

    pub(in crate::transform) fn function_type(&mut self, returns: Id, parameters: &[Id]) -> Found {
        let found = self.cx().function_type(returns, parameters).map(Type::id);
        self.found_or(found, |fresh_id| AddTypeFunction {
            fresh_id,
            return_type_id: returns.get(),
            argument_type_id: words(parameters),
        })
    }

    /// Any of the scalar types that every module may have.
    pub(in crate::transform) fn any_scalar_type(&mut self) -> Found {
        match self.below(4) {
            0 => self.bool_type(),
            1 => self.float_type(32),
            _ => self.int_type(32, self.chance(50)),
        }
    }

    /// A small type that fits constants and variables: mostly one that the module has.
    pub(in crate::transform) fn any_data_type(&mut self) -> Found {
        let existing = self.find_type(|ty| {
            require(
                ty.fits_variable(StorageClass::Workgroup) && (1..=16).contains(&ty.leaves()),
                "it does not fit",
            )?;
            Ok(ty.id())
        });
        match existing {
            Ok(ty) if self.chance(75) => Ok(ty),
            _ => {
                let component = self.any_scalar_type()?;
                self.vector_type(component, self.between(1, 4))
            }
        }
    }

    /// The constant of a scalar type with these low bits; see [`Context::scalar_constant`].
    pub(in crate::transform) fn scalar_constant(
        &mut self,
        ty: Id,
        bits: u64,
        relevance: Relevance,
    ) -> Found {
        let cx = self.cx();
        let value = Scalar::from_bits(cx.ty(ty)?, bits);
        let found = cx.scalar_constant(value, relevance).ok().map(|constant| constant.id());
        let (word, is_irrelevant) = (value.words().to_vec(), relevance == Relevance::Irrelevant);
        if value.ty().is_bool() {
            self.found_or(found, |fresh_id| AddConstantBoolean {
                fresh_id,
                is_true: word[0] != 0,
                is_irrelevant,
            })
        } else {
            self.found_or(found, |fresh_id| AddConstantScalar {
                fresh_id,
                type_id: ty.get(),
                word,
                is_irrelevant,
            })
        }
    }

    /// See [`Context::boolean`].
    pub(in crate::transform) fn boolean(&mut self, value: bool, relevance: Relevance) -> Found {
        let ty = self.bool_type()?;
        self.scalar_constant(ty, value.into(), relevance)
    }

    /// See [`Context::int32`].
    pub(in crate::transform) fn int32(&mut self, bits: u32, signed: bool) -> Found {
        let ty = self.int_type(32, signed)?;
        self.scalar_constant(ty, bits.into(), Relevance::Relevant)
    }

    /// See [`Context::composite_constant`].
    pub(in crate::transform) fn composite_constant(
        &mut self,
        ty: Id,
        parts: &[Id],
        relevance: Relevance,
    ) -> Found {
        let found =
            self.cx().composite_constant(ty, parts, relevance).ok().map(|constant| constant.id());
        let is_irrelevant = relevance == Relevance::Irrelevant;
        self.found_or(found, |fresh_id| AddConstantComposite {
            fresh_id,
            type_id: ty.get(),
            constituent_id: words(parts),
            is_irrelevant,
        })
    }

    /// See [`Context::number`].
    pub(in crate::transform) fn number(
        &mut self,
        ty: Id,
        number: i32,
        relevance: Relevance,
    ) -> Found {
        match self.cx().number(self.cx().ty(ty)?, number, relevance) {
            Ok(found) => Ok(found.id()),
            Err(_) => self.constant_from(ty, relevance, |_, scalar| {
                Scalar::from_number(scalar, number).bits()
            }),
        }
    }

    /// A constant of a plain type with varied values, extreme integers among them.
    pub(in crate::transform) fn any_constant(&mut self, ty: Id, relevance: Relevance) -> Found {
        self.constant_from(ty, relevance, |p, scalar| p.any_scalar(scalar).bits())
    }

    /// A value of a scalar type. Floats are small whole numbers, so arithmetic on them stays exact.
    pub(in crate::transform) fn any_scalar<'m>(&self, ty: Type<'m>) -> Scalar<'m> {
        let top = 1u64 << (ty.width().unwrap_or(1).clamp(1, 64) - 1);
        match self.below(4) {
            _ if ty.is_bool() => Scalar::from_bits(ty, self.bits()),
            0 if ty.is_int() => {
                Scalar::from_bits(ty, self.one_of([top, top - 1, top + 1, u64::MAX, self.bits()]))
            }
            _ => Scalar::from_number(ty, self.below(13) as i32 - 4),
        }
    }

    fn constant_from(
        &mut self,
        ty: Id,
        relevance: Relevance,
        bits: impl Fn(&Self, Type<'_>) -> u64 + Copy,
    ) -> Found {
        let shape = self.cx().ty(ty)?;
        fits_constant(shape)?;
        if shape.is_scalar() {
            return self.scalar_constant(ty, bits(self, shape), relevance);
        }
        let part_types: Vec<Id> = shape.parts().map(Type::id).collect();
        let parts = part_types.into_iter().map(|part| self.constant_from(part, relevance, bits));
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        self.composite_constant(ty, &parts, relevance)
    }

    pub(in crate::transform) fn null(&mut self, ty: Id) -> Found {
        let like = Instruction::value(Op::ConstantNull, ty, Id::NONE);
        let found = self.cx().find_constant(like, Relevance::Relevant).ok().map(|null| null.id());
        self.found_or(found, |fresh_id| AddConstantNull { fresh_id, type_id: ty.get() })
    }

    pub(in crate::transform) fn undef(&mut self, ty: Id) -> Found {
        let found = self.undecorated(Instruction::value(Op::Undef, ty, Id::NONE));
        self.found_or(found, |fresh_id| AddGlobalUndef { fresh_id, type_id: ty.get() })
    }
}
