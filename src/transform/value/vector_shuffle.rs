//! Shuffles two vectors, and records a synonym for each defined lane.

use crate::transform::prelude::*;

/// The index of a lane that has no source.
const UNDEFINED: u32 = u32::MAX;

pub struct Site {
    point: InstRef,
    ty: Id,
    sources: Vec<Option<Datum>>,
}

impl Transformation for VectorShuffle {
    const ROLE: Role = Role::new(Family::Value, 5);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let point = cx.point(self.instruction_to_insert_before)?;
        let vector = |id| {
            let value = cx.value(id)?.plain()?.available_at(point)?;
            value.such_that(value.ty.is_vector(), "is no vector")
        };
        let (a, b) = (vector(self.vector1)?, vector(self.vector2)?);
        require(a.ty.scalar() == b.ty.scalar(), "the vectors have different components")?;
        let ty = cx.vector_type(a.ty.scalar(), self.component.len() as u32);
        let ty = ty.filter(|ty| ty.is_vector()).or_refuse("the result's type is missing")?;
        let source = |&index: &u32| {
            let (vector, lane) = index.checked_sub(a.ty.lanes()).map_or((a, index), |n| (b, n));
            require(index == UNDEFINED || lane < vector.ty.lanes(), "a lane is out of bounds")?;
            let is_synonym = index != UNDEFINED && cx.may_have_synonym(vector);
            Ok(is_synonym.then(|| Datum::at(vector, &[lane])))
        };
        let sources = self.component.iter().map(source).collect::<Result<_, Refusal>>()?;
        Ok(Site { point: point.handle(), ty: ty.id(), sources })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let shuffle = Instruction::value(Op::VectorShuffle, site.ty, self.fresh_id);
        let shuffle = shuffle.ids([self.vector1, self.vector2]);
        edit.insert_before(site.point, shuffle.literals(self.component.iter().copied()));
        edit.record_parts(self.fresh_id, site.sources);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let vector = || p.live_value(|ty| ty.is_vector() && ty.lanes() <= 4);
        let (value, ty, point) = match p.chance(60).then(vector) {
            Some(Ok(vector)) => vector,
            _ => p.live_value(|ty| ty.is_scalar())?,
        };
        let shuffled = match p.cx().ty(ty)?.lanes() {
            1 => {
                let (vector, lane) = p.any_lane(ty)?;
                let vector = p.embed(value, (vector, lane), point)?;
                p.scatter_lanes(vector, &[lane], point)?.0
            }
            lanes => {
                let all: Vec<_> = (0..lanes).collect();
                let (scattered, places) = p.scatter_lanes(value, &all, point)?;
                let gathered =
                    p.shuffle_with_filler(scattered, places.into_iter().map(Some), point)?;
                p.close_over_composites()?;
                gathered
            }
        };
        p.put_to_use(shuffled)
    }
}

impl Proposer<'_> {
    /// Shuffles some lanes of a vector into a new one, and says where each went.
    fn scatter_lanes(
        &mut self,
        vector: Id,
        lanes: &[u32],
        point: InstRef,
    ) -> Result<(Id, Vec<u32>), Refusal> {
        let mut places: Vec<_> = (0..self.between(lanes.len().max(2) as u32, 4)).collect();
        self.shuffle(&mut places);
        let mut sources = vec![None; places.len()];
        places.truncate(lanes.len());
        places.iter().zip(lanes).for_each(|(&place, &lane)| sources[place as usize] = Some(lane));
        Ok((self.shuffle_with_filler(vector, sources.into_iter(), point)?, places))
    }

    /// Shuffles a vector with another. A lane for which no source is given gets any.
    fn shuffle_with_filler(
        &mut self,
        vector: Id,
        sources: impl ExactSizeIterator<Item = Option<u32>>,
        point: InstRef,
    ) -> Result<Id, Refusal> {
        let ty = self.cx().value(vector)?.ty;
        let (scalar, lanes, other_lanes) = (ty.scalar().id(), ty.lanes(), self.between(2, 4));
        self.vector_type(scalar, sources.len() as u32)?;
        let other = self.vector_type(scalar, other_lanes)?;
        let other = self.filler(other, point)?;
        let (offset, [vector1, vector2]) =
            self.one_of([(0, [vector, other]), (other_lanes, [other, vector])]);
        let component = sources.map(|source| match source {
            Some(lane) => offset + lane,
            None if self.chance(15) => UNDEFINED,
            None => self.between(0, lanes + other_lanes - 1),
        });
        let component = component.collect();
        let instruction_to_insert_before = self.describe(point);
        self.define(|fresh_id| VectorShuffle {
            instruction_to_insert_before,
            fresh_id,
            vector1: vector1.get(),
            vector2: vector2.get(),
            component,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let globals = "
            %ivec3 = OpTypeVector %int 3
            %a = OpConstantNull %ivec3
            %b = OpConstantNull %ivec2
            %floats = OpConstantNull %vec2";
        Fixture::new(globals, "OpReturn")
    }

    fn shuffle(t: &Fixture, second: &str, component: &[u32]) -> VectorShuffle {
        VectorShuffle {
            instruction_to_insert_before: t.after("entry", Op::Return),
            fresh_id: t.id("new"),
            vector1: t.id("a"),
            vector2: t.id(second),
            component: component.to_vec(),
        }
    }

    #[test]
    fn lanes_count_on_into_the_second_vector() {
        let mut t = fixture();
        t.apply(shuffle(&t, "b", &[3, UNDEFINED, 2]));
        t.assert_has("%new = OpVectorShuffle %ivec3 %a %b 3 4294967295 2");
        assert!(t.are_synonyms("new.0", "b.0") && t.are_synonyms("new.2", "a.2"));
        assert_eq!(t.facts().synonyms(&t.datum("new.1")).len(), 0);
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(shuffle(&t, "b", &[0, 5]), "out of bounds");
        t.refuses(shuffle(&t, "b", &[0]), "type is missing");
        t.refuses(shuffle(&t, "b", &[0; 4]), "type is missing");
        t.refuses(shuffle(&t, "floats", &[0, 1]), "different components");
        t.refuses(shuffle(&t, "int_1", &[0, 1]), "no vector");
    }
}
