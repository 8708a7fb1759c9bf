//! Points one use of an irrelevant id at any available value of its type.
//!
//! Any one value would do for an irrelevant id, but code may rely on two reads of it agreeing, as a
//! clamp does once its function is inlined. So in code that runs, strict rules change only an
//! operand that is merely passed on.

use crate::transform::prelude::*;

impl Transformation for ReplaceIrrelevantId {
    type Site = OperandRef;

    fn check(&self, cx: Context<'_>) -> Result<OperandRef, Refusal> {
        let operand = cx.operand(self.id_use_descriptor)?;
        let old = open(cx, operand)?;
        fits(cx, operand, old, cx.value(self.replacement_id)?).map(|()| operand.handle())
    }

    fn apply(&self, operand: OperandRef, edit: &mut Edit<'_>) {
        edit.set_operand(operand, self.replacement_id);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let replacement = match find_replacement(p) {
            Ok(replacement) => replacement,
            Err(_) => {
                let (value, ty, point) = p.live_value(|_| true)?;
                let (container, index) = p.any_container(ty)?;
                let background = p.any_constant(container, Relevance::Irrelevant)?;
                let composite = p.insert_part(value, (background, vec![index]), point)?;
                p.put_to_use(composite)?;
                find_replacement(p)?
            }
        };
        p.apply(replacement)
    }
}

fn find_replacement(p: &Proposer<'_>) -> Result<ReplaceIrrelevantId, Refusal> {
    let cx = p.cx();
    p.find_inst(|inst| {
        p.find(0..inst.operands.len(), |slot| {
            inst.id_at(slot).some().or_refuse("it is a literal")?;
            let operand = inst.operand(slot);
            let old = open(cx, operand)?;
            let new = p.find_value(operand.point().unwrap_or(inst), |new| {
                require(new.id() != old.id(), "it would change nothing")?;
                fits(cx, operand, old, new).map(|()| new.id())
            })?;
            Ok(ReplaceIrrelevantId {
                id_use_descriptor: operand.describe(),
                replacement_id: new.get(),
            })
        })
    })
}

/// The value of an operand that may name any other.
fn open<'m>(cx: Context<'m>, operand: Use<'m>) -> Result<Value<'m>, Refusal> {
    let old = cx.value(operand.id())?.irrelevant()?;
    if operand.user.op() != Op::Variable {
        cx.replaceable(operand)?;
    }
    cx.strictly(|| old.ty.is_plain(), "the value is no plain data")?;
    if !operand.point().is_some_and(|point| cx.facts.is_in_dead_block(point)) {
        cx.strictly(|| is_passed_on(cx, operand), "other code may rely on this read of the value")?;
        cx.strictly(|| !feeds_fact(cx, operand), "a fact is about the result")?;
    }
    Ok(old)
}

fn fits<'m>(
    cx: Context<'m>,
    operand: Use<'m>,
    old: Value<'m>,
    new: Value<'m>,
) -> Result<(), Refusal> {
    let user = operand.user;
    new.of_type(old.ty)?.available_for(operand)?;
    if user.op() == Op::Variable {
        new.constant()?;
    }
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
                && user.function().is_some_and(|f| !cx.calls().any_reached(f, Inst::is_convergent))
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
