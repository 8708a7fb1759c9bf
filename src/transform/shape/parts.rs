//! Naming the parts of a composite, and filling those that nothing reads.

use crate::transform::prelude::*;

/// Longer paths gain nothing, and SPIR-V limits them.
pub const MAX_PATH: usize = 32;

/// A constant whose value neither the host nor a later step can change.
pub fn steady_constant(cx: Context<'_>, id: impl Into<Id>) -> Result<Value<'_>, Refusal> {
    cx.value(id)?.fixed_constant()?.plain()?.fit_for_synonym()
}

/// The scalars of a constant scalar, vector or matrix, column by column.
pub fn entries(constant: Inst<'_>) -> Option<Vec<Scalar<'_>>> {
    let ty = constant.ty()?;
    let scalar = ty.element().unwrap_or(ty).scalar();
    if !scalar.is_scalar() || ty.def().op() == Op::TypeArray {
        return None;
    }
    match constant.op() {
        Op::ConstantNull => Some(vec![Scalar::from_bits(scalar, 0); ty.leaves() as usize]),
        Op::ConstantComposite => {
            let parts = constant.id_operands().map(|part| entries(part.def()?));
            Some(parts.collect::<Option<Vec<_>>>()?.concat())
        }
        _ => Some(vec![constant.constant()?]),
    }
}

/// A value that may stand in the parts that nothing reads.
pub fn bystander<'m>(cx: Context<'m>, id: u32, point: Inst<'m>) -> Result<Value<'m>, Refusal> {
    let value = cx.value(id)?.plain()?.available_at(point)?;
    value.such_that(cx.decorations(value).is_empty(), "has a decoration")
}

/// A vector type, or the component itself for one lane.
pub fn vector_of<'m>(component: Type<'m>, lanes: u32) -> Result<Type<'m>, Refusal> {
    component.def().module().vector_type(component, lanes).or_refuse("a vector type is missing")
}

/// The type at the end of a path, if what is put there comes back with all its bits.
pub fn exact_part<'m>(whole: Type<'m>, path: &[u32]) -> Result<Type<'m>, Refusal> {
    require(path.len() <= MAX_PATH, "the path is too long")?;
    path.iter().try_fold(whole, |ty, &index| {
        let module = ty.def().module();
        let relaxed = module.member_decoration(ty, index, Decoration::RelaxedPrecision);
        require(relaxed.is_none(), "a member has relaxed precision")?;
        ty.part(index).or_refuse("the indices select no part")
    })
}

impl Expansion<'_> {
    /// Adds an `OpCompositeExtract`, unless the path is empty.
    pub(super) fn extract_at(&mut self, ty: Type<'_>, whole: Id, path: &[u32]) -> Id {
        let extract = Instruction::value(Op::CompositeExtract, ty, Id::NONE).ids([whole]);
        if path.is_empty() { whole } else { self.push(extract.literals(path.iter().copied())) }
    }

    /// Adds an `OpCompositeInsert` into a composite of type `ty`, unless the path is empty.
    pub(super) fn insert_at(&mut self, ty: Type<'_>, part: Id, whole: Id, path: &[u32]) -> Id {
        let insert = Instruction::value(Op::CompositeInsert, ty, Id::NONE).ids([part, whole]);
        if path.is_empty() { part } else { self.push(insert.literals(path.iter().copied())) }
    }

    /// Adds an `OpVectorShuffle`.
    pub(super) fn shuffle(&mut self, ty: Type<'_>, vectors: [Id; 2], lanes: &[u32]) -> Id {
        let shuffle = Instruction::value(Op::VectorShuffle, ty, Id::NONE).ids(vectors);
        self.push(shuffle.literals(lanes.iter().copied()))
    }
}

/// An index in new code.
#[derive(Clone, Copy)]
pub struct Index {
    pub id: Id,
    /// Its value, if it is a constant.
    pub literal: Option<u32>,
}

impl Subscript {
    /// Computes the index into a composite, just before `point`. Also gives the part's type.
    pub(super) fn write<'m>(
        self,
        cx: Context<'m>,
        (composite, point): (Type<'m>, Inst<'m>),
        code: &mut Expansion<'_>,
    ) -> Result<(Index, Type<'m>), Refusal> {
        let constant = steady_constant(cx, self.constant_id)?;
        let is_word = constant.def.op() == Op::Constant && constant.ty.width() == Some(32);
        let largest = constant.def.constant_u32().filter(|&n| is_word && n.cast_signed() >= 0);
        let largest = largest.ok_or(Refusal::of(constant, "is no 32-bit index"))?;
        let part = exact_part(composite, &[largest])?;
        if self.source_id == 0 {
            return Ok((Index { id: constant.id(), literal: Some(largest) }, part));
        }
        require(!composite.is_struct(), "a member's index must be a constant")?;
        let source = index_source(cx.value(self.source_id)?, point)?.of_type(constant.ty)?;
        let id = code.emit(Op::BitwiseAnd, constant.ty, &[source.id(), constant.id()]);
        Ok((Index { id, literal: None }, part))
    }
}

fn index_source<'m>(value: Value<'m>, point: Inst<'m>) -> Result<Value<'m>, Refusal> {
    let value = value.such_that(value.ty.is_int32(), "is no 32-bit integer")?.fit_for_synonym()?;
    value.available_at(point)?.defined_at(point)
}

impl Proposer<'_> {
    /// A subscript that is `index`, or if `computed` may be any up to that.
    pub(super) fn subscript(
        &mut self,
        index: u32,
        computed: bool,
        point: InstRef,
    ) -> Result<Subscript, Refusal> {
        let point = self.cx().module.inst(point);
        let source = require(computed && index > 0, "it is fixed").and_then(|()| {
            self.find_value(point, |value| {
                value.such_that(value.def.function().is_some(), "is not computed")?;
                index_source(value, point).map(|value| (value.id(), value.ty.is_signed()))
            })
        });
        let (source, signed) = source.unwrap_or((Id::NONE, self.chance(50)));
        Ok(Subscript { constant_id: self.int32(index, signed)?.get(), source_id: source.get() })
    }

    /// A constant of a plain type. Only a small one is spelled out.
    pub(super) fn constant_or_null(&mut self, ty: Id) -> Result<Id, Refusal> {
        if self.cx().ty(ty)?.leaves() <= 6 && self.chance(80) {
            return self.any_constant(ty, Relevance::Relevant);
        }
        self.null(ty)
    }

    /// A [`bystander`] of a type: a constant, a null, or a value that the function computes.
    pub(super) fn any_bystander(&mut self, ty: Id, point: InstRef) -> Result<u32, Refusal> {
        let (cx, point) = (self.cx(), self.cx().module.inst(point));
        let computed = require(self.chance(40), "a constant will do").and_then(|()| {
            self.find_value(point, |value| {
                value.of_type(ty)?.such_that(value.def.function().is_some(), "is not computed")?;
                Ok(bystander(cx, value.id().get(), point)?.id())
            })
        });
        computed.or_else(|_| self.constant_or_null(ty)).map(Id::get)
    }

    /// A type with `part` inside it, up to `depth` levels down, and the path there.
    pub(super) fn any_nest(&mut self, part: Id, depth: u32) -> Result<(Id, Vec<u32>), Refusal> {
        let (mut ty, index) = self.any_container(part)?;
        let mut path = vec![index];
        for _ in 1..depth {
            let Ok((outer, index)) = self.any_container(ty) else { break };
            ty = outer;
            path.insert(0, index);
        }
        Ok((ty, path))
    }
}
