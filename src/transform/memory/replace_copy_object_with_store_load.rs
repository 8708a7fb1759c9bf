//! Routes an `OpCopyObject` through a new variable, and records the synonym.

use super::variable::{NewVariable, suits_variable};
use crate::{format::proto::transformation_add_synonym::SynonymType, transform::prelude::*};

impl Transformation for ReplaceCopyObjectWithStoreLoad {
    const ROLE: Role = Role::new(Family::Memory, 5);
    type Site = (InstRef, NewVariable);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_variable_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let (copy, _) = cx.local(self.copy_object_result_id)?;
        let declared = (self.variable_storage_class, self.variable_initializer_id);
        Ok((copy.handle(), NewVariable::carrying(cx, copied_by(cx, copy)?, declared, copy)?))
    }

    fn apply(&self, (copy, variable): Self::Site, edit: &mut Edit<'_>) {
        let (ty, source) = (edit.inst(copy).type_id(), edit.inst(copy).id_at(0));
        let (result, pointer) = (self.copy_object_result_id, self.fresh_variable_id);
        variable.declare(pointer, edit);
        edit.insert_before(copy, Instruction::store(pointer, source));
        edit.replace(copy, Instruction::load(ty, result, pointer));
        edit.erase_annotations(result.into());
        edit.record_synonym(Datum::whole(result), Datum::whole(source));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let existing = p.find_op(Op::CopyObject, |inst| {
            suits_variable(copied_by(p.cx(), inst)?.ty).map(|_| inst.id())
        });
        let result = existing.or_else(|_| {
            let (value, point) = p.find_live_data()?;
            let copy = p.synonym_of(value, SynonymType::CopyObject, point)?;
            p.put_to_use(copy).map(|()| copy)
        })?;
        let copy = p.cx().def(result)?;
        let (variable_storage_class, variable_initializer_id) =
            p.prepare_variable(copy.type_id(), copy.handle())?;
        p.apply(ReplaceCopyObjectWithStoreLoad {
            copy_object_result_id: result.get(),
            fresh_variable_id: p.fresh(),
            variable_storage_class,
            variable_initializer_id,
        })
    }
}

fn copied_by<'m>(cx: Context<'m>, copy: Inst<'m>) -> Result<Value<'m>, Refusal> {
    require(copy.op() == Op::CopyObject, "it is no OpCopyObject")?;
    let source = cx.value(copy.id_at(0))?;
    // The copy loses its decorations, and the two become synonyms whatever the source has.
    cx.strictly(
        || cx.decorations(copy).is_empty() && cx.decorations(source).is_empty(),
        "the copy or its source has a decoration",
    )?;
    // What is known of the copy may hold only where it is, such as after the last trip of a loop
    // in which the source varies. The new synonym would claim it of the source everywhere.
    let [whole_copy, whole_source] = [copy.id(), source.id()].map(Datum::whole);
    cx.strictly(
        || {
            cx.facts.data_of(copy.id()).len() == 0
                || cx.facts.are_synonyms(&whole_copy, &whole_source)
        },
        "a fact about the copy may not hold of its source",
    )?;
    Ok(source)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn route(t: &Fixture, copy: &str) -> ReplaceCopyObjectWithStoreLoad {
        ReplaceCopyObjectWithStoreLoad {
            copy_object_result_id: t.id(copy),
            fresh_variable_id: t.id(&format!("for_{copy}")),
            variable_storage_class: StorageClass::Function as u32,
            variable_initializer_id: t.id("int_0"),
        }
    }

    #[test]
    fn a_value_that_varies_in_a_loop_does_not_become_a_synonym_of_its_last() {
        let body = "
            OpBranch %loop
            %loop = OpLabel
            %i = OpPhi %int %int_3 %entry %next %loop
            %next = OpISub %int %i %int_1
            %goes_on = OpSGreaterThan %bool %next %int_0
            OpLoopMerge %end %loop None
            OpBranchConditional %goes_on %loop %end
            %end = OpLabel
            %last = OpCopyObject %int %next
            %related = OpCopyObject %int %next
            OpReturn";
        let mut t = Fixture::new("", body).knowing("synonym last int_0; synonym related next");
        t.apply(route(&t, "related"));
        t.apply_leniently(route(&t, "last"), "may not hold of its source");
    }

    #[test]
    fn the_result_keeps_its_id_and_loses_its_annotations() {
        let body = "
            %copy = OpCopyObject %int %int_1
            %rough = OpCopyObject %int %int_2
            %word = OpAccessChain %ptr_word %data %int_0 %int_0
            %alias = OpCopyObject %ptr_word %word
            OpReturn";
        let mut t = Fixture::new("OpDecorate %rough RelaxedPrecision", body);
        t.apply(route(&t, "copy"));
        t.assert_has(
            "%for_copy = OpVariable %ptr_int Function %int_0
             OpStore %for_copy %int_1
             %copy = OpLoad %int %for_copy",
        );
        assert!(t.are_synonyms("copy", "int_1"));
        t.refuses(route(&t, "for_copy"), "no OpCopyObject");
        t.refuses(route(&t, "alias"), "pointer type is missing");
        t.apply_leniently(route(&t, "rough"), "has a decoration");
        assert!(t.shader.module().decorations(t.id("rough")).is_empty());
    }
}
