//! Records that composites whose parts are all pairwise synonyms are synonyms. No code changes.

use crate::transform::prelude::*;

impl Transformation for ComputeDataSynonymFactClosure {
    const ROLE: Role = Role::new(Family::Value, 2);
    type Site = ();

    fn check(&self, _: Context<'_>) -> Result<(), Refusal> {
        Ok(())
    }

    fn apply(&self, (): (), edit: &mut Edit<'_>) {
        edit.close_over_composites(self.maximum_equivalence_class_size as usize);
    }

    /// Takes a composite apart and puts it together again, which only the closure sees through.
    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let is_small = |ty: Type<'_>| ty.part_count().is_some_and(|count| (1..=8).contains(&count));
        let Ok((value, ty, point)) = p.live_value(is_small) else {
            return p.close_over_composites();
        };
        let parts = (0..p.cx().ty(ty)?.part_count().unwrap_or(0)).map(|index| {
            let instruction_to_insert_before = p.describe(point);
            p.define(|fresh_id| CompositeExtract {
                instruction_to_insert_before,
                fresh_id,
                composite_id: value.get(),
                index: vec![index],
            })
        });
        let parts = parts.collect::<Result<Vec<_>, _>>()?;
        let rebuilt = p.construct(ty, &parts, point)?;
        p.close_over_composites()?;
        p.put_to_use(rebuilt)
    }
}

impl Proposer<'_> {
    /// Makes synonyms of the composites whose parts are.
    pub(super) fn close_over_composites(&mut self) -> Result<(), Refusal> {
        self.apply(ComputeDataSynonymFactClosure { maximum_equivalence_class_size: 1000 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    #[test]
    fn equal_parts_in_small_enough_classes_make_equal_wholes() {
        let globals = "%a = OpConstantNull %ivec2\n%b = OpConstantComposite %ivec2 %int_0 %int_0";
        let mut t = Fixture::new(globals, "OpReturn").knowing("synonym a.0 b.0; synonym a.1 b.1");
        t.apply(ComputeDataSynonymFactClosure { maximum_equivalence_class_size: 1 });
        assert!(!t.are_synonyms("a", "b"));
        t.apply(ComputeDataSynonymFactClosure { maximum_equivalence_class_size: 2 });
        assert!(t.are_synonyms("a", "b"));
    }
}
