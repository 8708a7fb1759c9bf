//! Points one use of an irrelevant id at any available value of its type.
//!
//! Any one value would do for an irrelevant id, but code may rely on two reads of it agreeing, as a
//! clamp does once its function is inlined. So in code that runs, strict rules change only an
//! operand that is merely passed on.

use crate::transform::prelude::*;

impl Transformation for ReplaceIrrelevantId {
    const ROLE: Role = Role::new(Family::Value, 5);
    type Site = OperandRef;

    fn check(&self, cx: Context<'_>) -> Result<OperandRef, Refusal> {
        let operand = cx.operand(self.id_use_descriptor)?;
        let old = open(cx, operand)?;
        fits(operand, old, cx.value(self.replacement_id)?).map(|()| operand.handle())
    }

    fn apply(&self, operand: OperandRef, edit: &mut Edit<'_>) {
        edit.set_operand(operand, self.replacement_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let existing = p.find_inst(|inst| {
            p.find(0..inst.operands.len(), |slot| {
                inst.id_at(slot).some().or_refuse("it is a literal")?;
                open(p.cx(), inst.operand(slot)).map(|_| inst.operand(slot).handle())
            })
        });
        let operand = existing.or_else(|_| new_operand(p))?;
        let cx = p.cx();
        let operand = cx.module.operand(operand);
        let (old, id_use_descriptor) = (open(cx, operand)?, operand.describe());
        let available = p.find_value(operand.point().unwrap_or(operand.user), |new| {
            require(new.id() != old.id(), "it would change nothing")?;
            fits(operand, old, new).map(|()| new.id())
        });
        let ty = old.ty.id();
        let new = available.or_else(|_| p.any_constant(ty, Relevance::Relevant))?;
        p.apply(ReplaceIrrelevantId { id_use_descriptor, replacement_id: new.get() })
    }
}

/// Routes a live value through an insert into an irrelevant composite, and returns that operand.
fn new_operand(p: &mut Proposer<'_>) -> Result<OperandRef, Refusal> {
    let (value, ty, point) = p.live_value(|_| true)?;
    let (container, index) = p.any_container(ty)?;
    let background = p.any_constant(container, Relevance::Irrelevant)?;
    let composite = p.insert_part(value, (background, vec![index]), point)?;
    p.put_to_use(composite)?;
    Ok(p.cx().def(composite)?.operand(1).handle())
}

/// The value of an operand that may name any other.
fn open<'m>(cx: Context<'m>, operand: Use<'m>) -> Result<Value<'m>, Refusal> {
    let old = cx.replaceable_or_initializer(operand)?.irrelevant()?;
    cx.strictly(|| old.ty.is_plain(), "the value is no plain data")?;
    if !operand.point().is_some_and(|point| cx.facts.is_in_dead_block(point)) {
        cx.strictly(|| is_passed_on(cx, operand), "other code may rely on this read of the value")?;
        cx.strictly(|| !feeds_fact(cx, operand), "a fact is about the result")?;
    }
    Ok(old)
}

fn fits<'m>(operand: Use<'m>, old: Value<'m>, new: Value<'m>) -> Result<(), Refusal> {
    let user = operand.user;
    new.of_type(old.ty)?.usable_for(operand)?;
    new.such_that(
        new.def.op() != Op::SampledImage || user.op().is_image_read(),
        "may only be used by an image instruction",
    )?;
    new.defined_at(operand.point().unwrap_or(user)).map(drop)
}

fn is_passed_on<'m>(cx: Context<'m>, operand: Use<'m>) -> bool {
    let user = operand.user;
    match user.op() {
        Op::Store
        | Op::AtomicStore
        | Op::Variable
        | Op::FunctionCall
        | Op::ReturnValue
        | Op::Phi => true,
        // Even where both edges meet, a condition that varies may split a subgroup.
        Op::BranchConditional => {
            user.id_at(1) == user.id_at(2)
                && user.function().is_some_and(|f| !cx.calls().is_convergent(f))
        }
        op => op.between(Op::VectorShuffle, Op::CopyObject),
    }
}

/// Whether an operand may end up in a part of the result that equals something not computed from it.
fn feeds_fact(cx: Context<'_>, operand: Use<'_>) -> bool {
    let user = operand.user;
    let lanes_of = |slot| user.type_at(slot).map_or(1, Type::lanes);
    let is_vector = user.ty().is_some_and(Type::is_vector);
    let width = |slot| if is_vector { lanes_of(slot) } else { 1 };
    let first: u32 = (0..operand.slot).map(width).sum();
    let own = first..first + width(operand.slot);
    let is_inserted = |path: &[u32]| user.words_from(2).zip(path).all(|(a, &b)| a == b);
    let is_fed = |path: &[u32]| match (user.op(), path) {
        (Op::CompositeConstruct, [index, ..]) => own.contains(index),
        (Op::VectorShuffle, [lane]) => own.contains(&user.word(2 + *lane as usize)),
        (Op::CompositeInsert, _) if operand.slot == 0 => is_inserted(path),
        (Op::CompositeInsert, _) => !is_inserted(path) || path.len() < user.operands.len() - 2,
        _ => true,
    };
    cx.facts.data_of(user.id()).any(|datum| is_fed(&datum.path))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let globals = "%junk = OpConstant %int 5\n%any = OpConstantTrue %bool";
        let body = "
            %v = OpVariable %ptr_int Function %junk
            %w = OpVariable %ptr_int Function
            %unset = OpLoad %int %w
            %x = OpIAdd %int %int_1 %int_2
            %pair = OpCompositeConstruct %ivec2 %x %junk
            %copy = OpCopyObject %int %junk
            %is_small = OpSLessThan %bool %junk %uint_8
            %word = OpAccessChain %ptr_word %data %int_0 %junk
            OpSelectionMerge %next None
            OpBranchConditional %any %next %next
            %next = OpLabel
            OpSelectionMerge %join None
            OpBranchConditional %false %dead %join
            %dead = OpLabel
            %half = OpSDiv %int %x %junk
            OpControlBarrier %int_2 %int_2 %int_0
            OpBranch %join
            %join = OpLabel
            OpReturn";
        Fixture::new(globals, body).knowing("irrelevant junk any; dead dead; synonym pair.0 x")
    }

    fn replace(t: &Fixture, user: &str, index: usize, with: &str) -> ReplaceIrrelevantId {
        ReplaceIrrelevantId {
            id_use_descriptor: t.operand(t.at(user), index),
            replacement_id: t.id(with),
        }
    }

    #[test]
    fn initializers_spare_lanes_and_dead_operands_change() {
        let mut t = fixture();
        t.apply(replace(&t, "v", 1, "int_3"));
        t.apply(replace(&t, "pair", 1, "x"));
        t.apply(replace(&t, "half", 1, "unset"));
        t.assert_has("%v = OpVariable %ptr_int Function %int_3");
        t.assert_has("%pair = OpCompositeConstruct %ivec2 %x %x");
        t.assert_has("%half = OpSDiv %int %x %unset");
    }

    #[test]
    fn what_live_code_may_rely_on_is_lenient_only() {
        let mut t = fixture().knowing("synonym copy int_3");
        t.apply_leniently(replace(&t, "pair", 1, "unset"), "may be undefined");
        t.apply_leniently(replace(&t, "is_small", 0, "x"), "rely on this read");
        t.apply_leniently(replace(&t, "copy", 0, "x"), "a fact is about the result");
        let id_use_descriptor = t.operand(t.after("entry", Op::BranchConditional), 0);
        let before_barrier =
            ReplaceIrrelevantId { id_use_descriptor, replacement_id: t.id("is_small") };
        t.apply_leniently(before_barrier, "rely on this read");
    }

    #[test]
    fn refusals() {
        let t = fixture();
        t.refuses(replace(&t, "pair", 0, "int_1"), "is not irrelevant");
        t.refuses(replace(&t, "pair", 1, "uint_1"), "wrong type");
        t.refuses(replace(&t, "pair", 1, "copy"), "not available");
        t.refuses(replace(&t, "word", 2, "x"), "must stay in bounds");
    }
}
