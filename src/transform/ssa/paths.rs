//! What can happen between an instruction and another that it dominates.

use crate::transform::{
    memory::{place::Place, pointer::is_decorated},
    prelude::*,
};
use spirv::BuiltIn;
use std::iter::successors;

/// How many pure instructions a proof looks through.
const MAX_PURE_OPERANDS: usize = 16;

/// Whether anything that may run after the last visit to `from` and before `to` passes a test.
/// `from` itself counts.
fn any_between<'m>(
    cx: Context<'m>,
    (from, to): (Inst<'m>, Inst<'m>),
    test: impl Fn(Inst<'m>) -> bool,
) -> bool {
    let mut pending = Vec::from_iter(to.previous().filter(|_| from != to));
    let mut seen = IdSet::default();
    while let Some(last) = pending.pop() {
        let mut earlier = successors(Some(last), |inst| inst.previous());
        match earlier.find(|&inst| inst == from || test(inst)) {
            Some(inst) if test(inst) => return true,
            Some(_) => {}
            None => {
                let before = last.block().into_iter().flat_map(Block::predecessors);
                let new = before.filter(|&block| cx.is_reachable(block) && seen.insert(block.id()));
                pending.extend(new.map(Block::terminator));
            }
        }
    }
    false
}

/// The memory behind `pointer`, if a load just before `from` is sure to see what `load` does.
pub fn unchanged<'m>(
    cx: Context<'m>,
    pointer: Inst<'m>,
    (from, load): (Inst<'m>, Inst<'m>),
) -> Result<Place<'m>, Refusal> {
    let place = Place::at(cx, pointer, from)?.readable()?;
    let root = pointer.root_pointer();
    let is_volatile = is_decorated(pointer, Decoration::Volatile)
        || cx.decoration(root, Decoration::BuiltIn) == Some(BuiltIn::HelperInvocation as u32);
    require(!is_volatile, "the memory may change by itself")?;

    let is_local = root.op() == Op::Variable && place.class == StorageClass::Function;
    let may_alias = |other: Inst<'_>| {
        let is_apart = match other.root_pointer() {
            other if other == root => false,
            other if other.op() == Op::Variable => root.op() == Op::Variable,
            other => is_local && other.op() == Op::FunctionParameter,
        };
        !is_apart && other.ty().and_then(Type::storage_class) == Some(place.class)
    };
    // Other memory that is readable is written by nothing that runs.
    let is_own = matches!(
        place.class,
        StorageClass::Function | StorageClass::Private | StorageClass::Output
    );
    let writes = |inst: Inst<'m>| {
        let is_remote = inst.op() == Op::FunctionCall || inst.is_convergent();
        let mut operands = inst.id_operands().filter_map(Use::def);
        inst.may_write() && ((is_own && !is_local && is_remote) || operands.any(may_alias))
    };
    require(!any_between(cx, (from, load), writes), "the memory may be written on the way")?;
    Ok(place)
}

/// Whether every run that comes to `from` goes on to `inst`, whose operands are still the same.
pub fn is_bound_to_run<'m>(cx: Context<'m>, from: Inst<'m>, inst: Inst<'m>) -> bool {
    // A pure operand that is computed again is the same, if what it is made from is.
    let (mut sources, mut pure) = (IdSet::default(), vec![inst]);
    let mut budget = 0..MAX_PURE_OPERANDS;
    while let Some(user) = pure.pop() {
        for def in user.id_operands().filter_map(Use::def) {
            match def.is_pure() && budget.next().is_some() {
                true => pure.push(def),
                false => _ = sources.insert(def.id()),
            }
        }
    }
    // A call may not come back.
    let diverts = |other: Inst<'_>| {
        let op = other.op();
        op.is_return() || op.is_abort() || op == Op::FunctionCall || sources.contains(&other.id())
    };
    let (mut pending, mut seen) = (vec![from], IdSet::default());
    while let Some(first) = pending.pop() {
        match successors(Some(first), |at| at.next()).find(|&at| at == inst || diverts(at)) {
            Some(at) if at == inst => {}
            Some(_) => return false,
            None => {
                let after = first.block().into_iter().flat_map(Block::successors);
                let new =
                    after.filter(|&block| !cx.facts.is_dead(block) && seen.insert(block.id()));
                pending.extend(new.map(Block::label));
            }
        }
    }
    true
}

/// Under strict rules, refuses to let several reads of memory become reads of an irrelevant id, or
/// the reverse: a later step could change one and not the others.
pub fn may_carry<'m>(cx: Context<'m>, value: Id, point: Inst<'m>) -> Result<Id, Refusal> {
    let value = cx.value(value)?;
    let is_steady = || cx.facts.is_in_dead_block(point) || !cx.facts.is_irrelevant(value.def);
    cx.strictly(is_steady, "an irrelevant value could come to differ between its uses")?;
    Ok(value.id())
}
