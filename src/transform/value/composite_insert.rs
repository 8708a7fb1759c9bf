//! Copies a composite with one part replaced, and records synonyms for that part and the others.

use super::operands::holds_data;
use crate::transform::prelude::*;

/// SPIR-V's limit on the indices of one instruction.
const MAX_INDICES: usize = 255;

/// Of a long array's untouched elements, only this many leading ones become synonyms.
const MAX_SIBLINGS: u32 = 1024;

pub struct Site {
    point: InstRef,
    ty: Id,
    synonyms: Vec<(Datum, Datum)>,
}

impl Transformation for CompositeInsert {
    const ROLE: Role = Role::new(Family::Value, 5);
    type Site = Site;

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Site, Refusal> {
        let point = cx.point(self.instruction_to_insert_before)?;
        let composite = cx.value(self.composite_id)?.available_at(point)?;
        holds_data(composite.ty)?;
        let part = composite.ty.walk(&self.index);
        let part = part.filter(|_| (1..=MAX_INDICES).contains(&self.index.len()));
        let part = part.or_refuse("the indices select no part")?;
        let object = cx.value(self.object_id)?.of_type(part)?.available_at(point)?;

        let mut synonyms = Vec::new();
        if cx.may_have_synonym(composite) {
            for (depth, &replaced) in self.index.iter().enumerate() {
                let path = &self.index[..depth];
                let (new, old) = (Datum::at(self.fresh_id, path), Datum::at(composite, path));
                let count = old.ty(cx.module).and_then(Type::part_count).unwrap_or(0);
                let untouched = (0..count.min(MAX_SIBLINGS)).filter(|&n| n != replaced);
                synonyms.extend(untouched.map(|n| (new.part(n), old.part(n))));
            }
        }
        if cx.may_have_synonym(object) {
            synonyms.push((Datum::whole(object), Datum::at(self.fresh_id, &self.index)));
        }
        Ok(Site { point: point.handle(), ty: composite.ty.id(), synonyms })
    }

    fn apply(&self, site: Site, edit: &mut Edit<'_>) {
        let insert = Instruction::value(Op::CompositeInsert, site.ty, self.fresh_id);
        let insert = insert.ids([self.object_id, self.composite_id]);
        edit.insert_before(site.point, insert.literals(self.index.iter().copied()));
        site.synonyms.into_iter().for_each(|(a, b)| edit.record_synonym(a, b));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let (value, ty, point) = p.live_value(|_| true)?;
        let (mut container, index) = p.any_container(ty)?;
        let mut path = vec![index];
        if let Some(Ok((outer, index))) = p.chance(25).then(|| p.any_container(container)) {
            container = outer;
            path.insert(0, index);
        }
        let background = p.filler(container, point)?;
        let mut composite = p.insert_part(value, (background, path.clone()), point)?;

        // Sometimes the value has to survive a write to another part.
        let other = p.path_into(p.cx().ty(container)?);
        if !other.starts_with(&path) && !path.starts_with(&other) {
            let ty = p.cx().ty(container)?.walk(&other).or_refuse("there is no such part")?.id();
            let filler = p.filler(ty, point)?;
            composite = p.insert_part(filler, (composite, other), point)?;
        }
        p.put_to_use(composite)
    }
}

impl Proposer<'_> {
    /// Copies a composite just before `point`, with `object` at the end of the indices.
    pub(super) fn insert_part(
        &mut self,
        object: Id,
        (composite, index): (Id, Vec<u32>),
        point: InstRef,
    ) -> Result<Id, Refusal> {
        let instruction_to_insert_before = self.describe(point);
        self.define(|fresh_id| CompositeInsert {
            instruction_to_insert_before,
            fresh_id,
            composite_id: composite.get(),
            object_id: object.get(),
            index,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        Fixture::new("%S = OpTypeStruct %float %ivec2\n%s = OpConstantNull %S", "OpReturn")
    }

    fn insert(t: &Fixture, object: &str, index: &[u32]) -> CompositeInsert {
        CompositeInsert {
            instruction_to_insert_before: t.after("entry", Op::Return),
            fresh_id: t.id("new"),
            composite_id: t.id("s"),
            object_id: t.id(object),
            index: index.to_vec(),
        }
    }

    #[test]
    fn untouched_parts_at_every_level_are_synonyms() {
        let mut t = fixture();
        t.apply(insert(&t, "int_3", &[1, 0]));
        t.assert_has("%new = OpCompositeInsert %S %int_3 %s 1 0");
        assert!(t.are_synonyms("new.0", "s.0") && t.are_synonyms("new.1.1", "s.1.1"));
        assert!(t.are_synonyms("new.1.0", "int_3") && !t.are_synonyms("new.1", "s.1"));
    }

    #[test]
    fn an_irrelevant_composite_gives_only_the_new_part() {
        let mut t = fixture().knowing("irrelevant s");
        t.apply(insert(&t, "float_1", &[0]));
        assert!(t.are_synonyms("new.0", "float_1") && !t.are_synonyms("new.1", "s.1"));
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(insert(&t, "s", &[]), "select no part");
        t.refuses(insert(&t, "int_1", &[1, 2]), "select no part");
        t.refuses(insert(&t, "uint_1", &[1, 0]), "wrong type");
        t.refuses(
            CompositeInsert { composite_id: t.id("data"), ..insert(&t, "s", &[0]) },
            "more than data",
        );
    }
}
