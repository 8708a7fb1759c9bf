//! Points one use of a value at an available synonym.

use crate::{format::proto::transformation_add_synonym::SynonymType, transform::prelude::*};

impl Transformation for ReplaceIdWithSynonym {
    const ROLE: Role = Role::new(Family::Value, 6);
    type Site = OperandRef;

    fn check(&self, cx: Context<'_>) -> Result<OperandRef, Refusal> {
        let operand = cx.operand(self.id_use_descriptor)?;
        let old = cx.replaceable_or_initializer(operand)?;
        fits(cx, operand, old, self.synonymous_id.into()).map(|()| operand.handle())
    }

    fn apply(&self, operand: OperandRef, edit: &mut Edit<'_>) {
        edit.set_operand(operand, self.synonymous_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let cx = p.cx();
        let known = p.find_operand(|operand, old, _| {
            p.find(cx.facts.synonyms(&Datum::whole(old)), |new| {
                require(new.id != old.id(), "it would change nothing")?;
                fits(cx, operand, old, new.id)?;
                Ok(ReplaceIdWithSynonym {
                    id_use_descriptor: operand.describe(),
                    synonymous_id: new.id.get(),
                })
            })
        });
        if let Ok(replacement) = known {
            return p.apply(replacement);
        }
        let (value, point) =
            p.find_live_operand(|value, point| Ok((value.id(), point.handle())))?;
        let copy = p.synonym_of(value, SynonymType::CopyObject, point)?;
        p.put_to_use(copy)
    }
}

fn fits<'m>(cx: Context<'m>, operand: Use<'m>, old: Value<'m>, new: Id) -> Result<(), Refusal> {
    let new = cx.value(new)?;
    new.such_that(
        cx.facts.are_synonyms(&Datum::whole(old), &Datum::whole(new)),
        "is no known synonym",
    )?;
    old.accepts_type(operand, new.ty)?;
    new.usable_for(operand).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let body = "
            %v = OpVariable %ptr_int Function
            %alias = OpCopyObject %ptr_int %v
            %zero = OpCopyObject %int %int_0
            %word = OpAccessChain %ptr_word %data %int_0 %int_0
            %sum = OpIAdd %int %int_0 %int_1
            %call = OpFunctionCall %void %f %v
            %old = OpAtomicIAdd %int %word %int_1 %int_0 %int_0
            OpBranch %next
            %next = OpLabel
            %phi = OpPhi %int %int_0 %entry
            %late = OpCopyObject %int %int_0
            OpReturn
            OpFunctionEnd
            %f = OpFunction %void None %takes_pointer
            %p = OpFunctionParameter %ptr_int
            %f_entry = OpLabel
            OpReturn";
        Fixture::new("%takes_pointer = OpTypeFunction %void %ptr_int", body).knowing(
            "synonym int_0 zero; synonym int_0 late; synonym int_0 uint_0; synonym v alias",
        )
    }

    fn replace(t: &Fixture, user: &str, index: usize, with: &str) -> ReplaceIdWithSynonym {
        ReplaceIdWithSynonym {
            id_use_descriptor: t.operand(t.at(user), index),
            synonymous_id: t.id(with),
        }
    }

    #[test]
    fn array_indices_phis_and_operands_of_either_sign_are_replaced() {
        let mut t = fixture();
        t.apply(replace(&t, "word", 2, "zero"));
        t.apply(replace(&t, "sum", 0, "uint_0"));
        t.apply(replace(&t, "phi", 0, "zero"));
        t.assert_has(
            "%word = OpAccessChain %ptr_word %data %int_0 %zero\n%sum = OpIAdd %int %uint_0 %int_1",
        );
        t.assert_has("%phi = OpPhi %int %zero %entry");
    }

    #[test]
    fn an_initializer_takes_only_a_constant() {
        let body = "%v = OpVariable %ptr_int Function %int_0
                    %zero = OpCopyObject %int %int_0
                    OpReturn";
        let mut t = Fixture::new("%null = OpConstantNull %int", body)
            .knowing("synonym int_0 null; synonym int_0 zero");
        t.refuses(replace(&t, "v", 1, "zero"), "not available");
        t.apply(replace(&t, "v", 1, "null"));
        t.assert_has("%v = OpVariable %ptr_int Function %null");
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(replace(&t, "sum", 1, "zero"), "no known synonym");
        t.refuses(replace(&t, "word", 1, "zero"), "must stay as it is");
        t.refuses(replace(&t, "old", 2, "zero"), "must stay as it is");
        t.refuses(replace(&t, "call", 1, "alias"), "pointer argument");
        t.refuses(replace(&t, "old", 3, "uint_0"), "another type");
        t.refuses(replace(&t, "phi", 0, "late"), "not available");
        let mut moved = replace(&t, "sum", 0, "zero");
        moved.id_use_descriptor.as_mut().unwrap().in_operand_index = 1;
        t.refuses(moved, "not used where the message says");
    }

    #[test]
    fn a_subpass_coordinate_stays_constant() {
        let globals = "OpCapability InputAttachment
            OpEntryPoint Fragment %main \"main\"
            OpExecutionMode %main OriginUpperLeft
            %vec4 = OpTypeVector %float 4
            %Input = OpTypeImage %float SubpassData 0 0 0 2 Unknown
            %input = OpUndef %Input
            %here = OpConstantComposite %ivec2 %int_0 %int_0";
        let body =
            "%copy = OpCopyObject %ivec2 %here\n%texel = OpImageRead %vec4 %input %here\nOpReturn";
        let t = Fixture::new(globals, body).knowing("synonym here copy");
        t.refuses(replace(&t, "texel", 1, "copy"), "must stay as it is");
    }
}
