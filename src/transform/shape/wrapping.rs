//! The ways to put a value inside another, each with the place where it then is.

use super::parts::{bystander, exact_part, steady_constant, vector_of};
use crate::{
    format::proto::wrapping::{Construct, Insert, InsertDynamic, Method, Select, Shuffle},
    transform::prelude::*,
};

/// A value that may not exist yet.
#[derive(Clone, Copy)]
pub struct Term<'m> {
    pub id: Id,
    pub ty: Type<'m>,
}

/// Where a value is in its wrapper.
pub enum Spot {
    /// An empty path is the wrapper itself.
    Path(Vec<u32>),
    Lanes(Vec<u32>),
    DynamicLane(Id),
}

/// Writes wrappings just before `point`.
pub struct Wrapper<'c, 'a, 'm> {
    pub cx: Context<'m>,
    pub point: Inst<'m>,
    pub code: &'c mut Expansion<'a>,
}

type Wrapped<'m> = Result<(Term<'m>, Spot), Refusal>;

impl<'m> Wrapper<'_, '_, 'm> {
    pub fn wrap(&mut self, value: Term<'m>, wrapping: &Wrapping) -> Wrapped<'m> {
        match wrapping.method.as_ref().or_refuse("a wrapping has no method")? {
            Method::Construct(how) => self.construct(value, how),
            Method::Insert(how) => self.insert(value, how),
            Method::InsertDynamic(how) => self.insert_dynamic(value, how),
            Method::Shuffle(how) => self.shuffle(value, how),
            Method::Select(how) => self.select(value, how),
        }
    }

    /// Takes a value of type `ty` out of its wrapper.
    pub fn take(&mut self, wrapper: Id, spot: &Spot, ty: Type<'m>) -> Id {
        match spot {
            Spot::Path(path) => self.code.extract_at(ty, wrapper, path),
            Spot::Lanes(lanes) => self.code.shuffle(ty, [wrapper; 2], lanes),
            Spot::DynamicLane(lane) => {
                self.code.emit(Op::VectorExtractDynamic, ty, &[wrapper, *lane])
            }
        }
    }

    fn other(&self, id: u32) -> Result<Term<'m>, Refusal> {
        bystander(self.cx, id, self.point).map(|value| Term { id: value.id(), ty: value.ty })
    }

    fn construct(&mut self, value: Term<'m>, how: &Construct) -> Wrapped<'m> {
        let (ty, position) = (self.cx.plain_type(how.type_id)?, how.position as usize);
        require(how.other_ids.len() < 256, "there are too many parts")?;
        require(position <= how.other_ids.len(), "the position is out of bounds")?;
        let parts = how.other_ids.iter().map(|&id| self.other(id));
        let mut parts = parts.collect::<Result<Vec<_>, _>>()?;
        parts.insert(position, value);

        let lanes = |parts: &[Term<'_>]| parts.iter().map(|part| part.ty.lanes()).sum::<u32>();
        let fits = match ty.is_vector() {
            true => {
                let is_alike = parts.iter().all(|part| part.ty.scalar() == ty.scalar());
                is_alike && parts.len() > 1 && lanes(&parts) == ty.lanes()
            }
            false => ty.parts().eq(parts.iter().map(|part| part.ty)),
        };
        require(fits, "the parts do not make up the type")?;
        let first = if ty.is_vector() { lanes(&parts[..position]) } else { how.position };
        let spot = match exact_part(ty, &[first])? == value.ty {
            true => Spot::Path(vec![first]),
            false => Spot::Lanes((first..first + value.ty.lanes()).collect()),
        };
        let ids: Vec<_> = parts.iter().map(|part| part.id).collect();
        Ok((Term { id: self.code.emit(Op::CompositeConstruct, ty, &ids), ty }, spot))
    }

    fn insert(&mut self, value: Term<'m>, how: &Insert) -> Wrapped<'m> {
        let Term { id, ty } = self.other(how.background_id)?;
        let fits = !how.path.is_empty() && exact_part(ty, &how.path)? == value.ty;
        require(fits, "the part has another type than the value")?;
        let id = self.code.insert_at(ty, value.id, id, &how.path);
        Ok((Term { id, ty }, Spot::Path(how.path.clone())))
    }

    fn insert_dynamic(&mut self, value: Term<'m>, how: &InsertDynamic) -> Wrapped<'m> {
        let Term { id, ty } = self.other(how.background_id)?;
        require(ty.is_vector() && ty.scalar() == value.ty, "it is no vector of the value's type")?;
        let lane = how.lane.or_refuse("the lane is missing")?;
        let (lane, _) = lane.write(self.cx, (ty, self.point), self.code)?;
        let id = self.code.emit(Op::VectorInsertDynamic, ty, &[id, value.id, lane.id]);
        Ok((Term { id, ty }, Spot::DynamicLane(lane.id)))
    }

    fn shuffle(&mut self, value: Term<'m>, how: &Shuffle) -> Wrapped<'m> {
        let other = self.other(how.other_id)?;
        let are_vectors = value.ty.is_vector() && other.ty.is_vector();
        require(are_vectors && value.ty.scalar() == other.ty.scalar(), "they are no like vectors")?;
        let limit = value.ty.lanes() + other.ty.lanes();
        require((2..=4).contains(&how.lanes.len()), "a vector has 2 to 4 lanes")?;
        require(how.lanes.iter().all(|&lane| lane < limit), "a lane is out of bounds")?;
        let (first, vectors) = match how.other_is_first {
            true => (other.ty.lanes(), [other.id, value.id]),
            false => (0, [value.id, other.id]),
        };
        let find = |own| (0..).zip(&how.lanes).find_map(|(n, &lane)| (lane == own).then_some(n));
        let kept: Option<_> = (first..first + value.ty.lanes()).map(find).collect();
        let spot = Spot::Lanes(kept.or_refuse("a lane of the value would be lost")?);
        let ty = vector_of(value.ty.scalar(), how.lanes.len() as u32)?;
        Ok((Term { id: self.code.shuffle(ty, vectors, &how.lanes), ty }, spot))
    }

    fn select(&mut self, value: Term<'m>, how: &Select) -> Wrapped<'m> {
        let cx = self.cx;
        require(may_select(value.ty), "only SPIR-V 1.4 selects composites")?;
        let condition = condition(cx.value(how.condition_id)?, self.point)?;
        let mut operands = [condition.id(), value.id, value.id];
        if how.other_id != 0 {
            let other = bystander(cx, how.other_id, self.point)?.of_type(value.ty)?;
            let holds = steady_constant(cx, condition)?.def.op() == Op::ConstantTrue;
            operands[if holds { 2 } else { 1 }] = other.id();
        }
        let id = self.code.emit(Op::Select, value.ty, &operands);
        Ok((Term { id, ..value }, Spot::Path(Vec::new())))
    }
}

/// Whether one boolean may select between values of a type.
pub fn may_select(ty: Type<'_>) -> bool {
    ty.is_scalar() || ty.def().module().version() >= Version::V1_4
}

/// Refuses a value that a new `OpSelect` before `point` cannot choose by.
pub fn condition<'m>(value: Value<'m>, point: Inst<'m>) -> Result<Value<'m>, Refusal> {
    let value = value.such_that(value.ty.is_bool(), "is no boolean")?.fit_for_synonym()?;
    value.available_at(point)?.defined_at(point)
}
