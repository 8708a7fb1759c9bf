//! Builds a composite from available values, and records a synonym for each.

use super::operands::holds_data;
use crate::transform::prelude::*;

/// The most that an instruction's 16-bit word count has room for.
const MAX_COMPONENTS: usize = 65_532;

impl Transformation for CompositeConstruct {
    const ROLE: Role = Role::new(Family::Value, 6);
    /// The place, and the source of each part of the result that has a synonym.
    type Site = (InstRef, Vec<Option<Datum>>);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let point = cx.point(self.instruction_to_insert_before)?;
        let ty = cx.ty(self.composite_type_id)?;
        let count = ty.part_count().ok_or(Refusal::of(ty, "is no composite of known size"))?;
        holds_data(ty)?;
        cx.strictly(|| ty.is_plain(), "the type belongs to an interface")?;
        require(self.component.len() <= MAX_COMPONENTS, "there are too many components")?;
        require(!ty.is_vector() || self.component.len() > 1, "a vector takes several components")?;

        let mut sources = Vec::new();
        for id in &self.component {
            let value = cx.value(id)?.available_at(point)?;
            let part = ty.part(sources.len() as u32).or_refuse("there are too many components")?;
            let (whole, is_synonym) = (Datum::whole(value), cx.may_have_synonym(value));
            if ty.is_vector() && value.ty.is_vector() && value.ty.scalar() == part {
                sources.extend((0..value.ty.lanes()).map(|n| is_synonym.then(|| whole.part(n))));
            } else {
                value.of_type(part)?;
                sources.push(is_synonym.then_some(whole));
            }
        }
        require(sources.len() == count as usize, "the components do not fill the composite")?;
        Ok((point.handle(), sources))
    }

    fn apply(&self, (point, sources): Self::Site, edit: &mut Edit<'_>) {
        let inst =
            Instruction::value(Op::CompositeConstruct, self.composite_type_id, self.fresh_id);
        edit.insert_before(point, inst.ids(&self.component));
        edit.record_parts(self.fresh_id, sources);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (value, ty, point) = p.live_value(|_| true)?;
        let shape = p.cx().ty(ty)?;
        let (scalar, lanes) = (shape.scalar().id(), shape.lanes());
        let composite = if (2..4).contains(&lanes) && p.chance(40) {
            let wider = p.vector_type(scalar, p.between(lanes + 1, 4))?;
            let mut parts = p.fillers_up_to(wider, lanes, point)?;
            parts.insert(p.below(parts.len() + 1), value);
            p.construct(wider, &parts, point)?
        } else {
            let container = p.any_container(ty)?;
            let inner = p.embed(value, container, point)?;
            match p.chance(20).then(|| p.any_container(container.0)) {
                Some(Ok(outer)) => p.embed(inner, outer, point)?,
                _ => inner,
            }
        };
        p.put_to_use(composite)
    }
}

impl Edit<'_> {
    /// Records that each part of a new composite is a synonym of its source, if it has one.
    pub(super) fn record_parts(&mut self, composite: u32, sources: Vec<Option<Datum>>) {
        for (source, index) in sources.into_iter().zip(0..) {
            if let Some(source) = source {
                self.record_synonym(source, Datum::at(composite, &[index]));
            }
        }
    }
}

impl Proposer<'_> {
    /// Builds a composite just before `point`.
    pub(super) fn construct(
        &mut self,
        ty: Id,
        parts: &[Id],
        point: InstRef,
    ) -> Result<Id, Refusal> {
        let instruction_to_insert_before = self.describe(point);
        self.define(|fresh_id| CompositeConstruct {
            composite_type_id: ty.get(),
            component: words(parts),
            instruction_to_insert_before,
            fresh_id,
        })
    }

    /// Scalars and vectors that fill a vector type of which `taken` lanes are spoken for.
    pub(super) fn fillers_up_to(
        &mut self,
        vector: Id,
        mut taken: u32,
        point: InstRef,
    ) -> Result<Vec<Id>, Refusal> {
        let vector = self.cx().ty(vector)?;
        let (scalar, lanes, mut fillers) = (vector.scalar().id(), vector.lanes(), Vec::new());
        while taken < lanes {
            let width = self.between(1, lanes - taken);
            let ty = self.vector_type(scalar, width)?;
            fillers.push(self.filler(ty, point)?);
            taken += width;
        }
        Ok(fillers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let globals = "
            %ivec4 = OpTypeVector %int 4
            %S = OpTypeStruct %float %ivec2
            %pair = OpConstantComposite %ivec2 %int_1 %int_2
            %junk = OpConstantNull %ivec2";
        Fixture::new(globals, "%table = OpUndef %words\nOpReturn").knowing("irrelevant junk")
    }

    fn construct(t: &Fixture, ty: &str, parts: &str) -> CompositeConstruct {
        CompositeConstruct {
            composite_type_id: t.id(ty),
            component: t.ids(parts),
            instruction_to_insert_before: t.after("entry", Op::Return),
            fresh_id: t.id("new"),
        }
    }

    #[test]
    fn a_vector_operand_takes_several_lanes_even_if_it_is_irrelevant() {
        let mut t = fixture();
        t.apply(construct(&t, "ivec4", "junk pair"));
        t.assert_has("%new = OpCompositeConstruct %ivec4 %junk %pair");
        assert!(t.are_synonyms("new.2", "pair.0") && t.are_synonyms("new.3", "pair.1"));
        assert!(!t.are_synonyms("new.0", "junk.0"));
    }

    #[test]
    fn a_member_is_a_synonym_as_a_whole() {
        let mut t = fixture();
        t.apply(construct(&t, "S", "float_1 pair"));
        assert!(t.are_synonyms("new.0", "float_1") && t.are_synonyms("new.1", "pair"));
    }

    #[test]
    fn refusals() {
        let mut t = fixture();
        t.refuses(construct(&t, "int", "int_1"), "no composite");
        t.refuses(construct(&t, "ivec2", "pair"), "several components");
        t.refuses(construct(&t, "ivec2", "int_1 pair"), "do not fill");
        t.refuses(construct(&t, "ivec2", "pair int_1"), "too many");
        t.refuses(construct(&t, "ivec2", "int_1 uint_1"), "wrong type");
        let instruction_to_insert_before = t.at("table");
        t.refuses(
            CompositeConstruct { instruction_to_insert_before, ..construct(&t, "S", "table") },
            "not available",
        );
        t.apply_leniently(construct(&t, "Data", "table"), "belongs to an interface");
    }
}
