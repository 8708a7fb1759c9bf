//! Extracts a part of a composite, and records that the two are synonyms.

use crate::transform::prelude::*;

pub struct Site {
    point: InstRef,
    part_type: Id,
    is_synonym: bool,
}

impl Transformation for CompositeExtract {
    const ROLE: Role = Role::new(Family::Value, 4);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let point = cx.point(self.instruction_to_insert_before)?;
        let composite = cx.value(self.composite_id)?.copyable()?.available_at(point)?;
        let part = composite.ty.walk(&self.index).filter(|_| !self.index.is_empty());
        let part = part.or_refuse("the indices select no part")?;
        Ok(Site {
            point: point.handle(),
            part_type: part.id(),
            is_synonym: cx.may_have_synonym(composite),
        })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let extract = Instruction::value(Op::CompositeExtract, site.part_type, self.fresh_id);
        edit.insert_before(
            site.point,
            extract.ids([self.composite_id]).literals(self.index.iter().copied()),
        );
        if site.is_synonym {
            edit.record_synonym(
                Datum::at(self.composite_id, &self.index),
                Datum::whole(self.fresh_id),
            );
        }
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let cx = p.cx();
        // Best is a part that live code can use in the place of a synonym.
        let useful = p.find_live_operand(|value, point| {
            p.find(cx.facts.synonyms(&Datum::whole(value)), |part| {
                require(!part.path.is_empty(), "it is no part")?;
                cx.value(part.id)?.available_at(point)?;
                Ok((part.clone(), point.describe()))
            })
        });
        let (part, instruction_to_insert_before) = useful.or_else(|_| {
            p.find_point(|point| {
                let composite = p.find_value(point, |value| {
                    value.copyable()?.such_that(value.ty.part(0).is_some(), "has no parts")
                })?;
                Ok((Datum::at(composite, &p.path_into(composite.ty)), point.describe()))
            })
        })?;
        let (composite_id, index) = (part.id.get(), part.path.to_vec());
        let extracted = p.define(|fresh_id| CompositeExtract {
            instruction_to_insert_before,
            fresh_id,
            composite_id,
            index,
        })?;
        p.put_to_use(extracted)
    }
}

impl Proposer<'_> {
    /// Indices that select some part of a composite, at any depth.
    pub(in crate::transform) fn path_into(&self, mut ty: Type<'_>) -> Vec<u32> {
        let mut path = Vec::new();
        while path.is_empty() || self.chance(60) {
            let index = self.below(ty.part_count().unwrap_or(0) as usize) as u32;
            let Some(part) = ty.part(index) else { break };
            path.push(index);
            ty = part;
        }
        path
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let body = "
            %v = OpCompositeConstruct %ivec2 %int_2 %int_3
            %s = OpCompositeConstruct %S %float_1 %v
            OpReturn";
        Fixture::new("%S = OpTypeStruct %float %ivec2", body)
    }

    fn extract(t: &Fixture, from: &str, index: &[u32]) -> CompositeExtract {
        CompositeExtract {
            instruction_to_insert_before: t.after("entry", Op::Return),
            fresh_id: t.id("part"),
            composite_id: t.id(from),
            index: index.to_vec(),
        }
    }

    #[test]
    fn a_nested_part_is_a_synonym() {
        let mut t = fixture();
        t.apply(extract(&t, "s", &[1, 0]));
        t.assert_has("%part = OpCompositeExtract %int %s 1 0\nOpReturn");
        assert!(t.are_synonyms("part", "s.1.0"));
    }

    #[test]
    fn a_part_of_an_irrelevant_value_is_no_synonym() {
        let mut t = fixture().knowing("irrelevant s");
        t.apply(extract(&t, "s", &[0]));
        assert!(!t.are_synonyms("part", "s.0"));
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(extract(&t, "s", &[1, 2]), "select no part");
        t.refuses(extract(&t, "s", &[]), "select no part");
        t.refuses(extract(&t, "int_1", &[0]), "select no part");
        t.refuses(
            CompositeExtract { instruction_to_insert_before: t.at("v"), ..extract(&t, "s", &[0]) },
            "not available",
        );
    }
}
