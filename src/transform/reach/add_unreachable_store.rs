//! Adds a store to a block that no branch leads to, so that a compiler which runs it is caught. Such a
//! store is called damage.

use super::unreachable::listed_before;
use crate::transform::{
    memory::variable::{storable, suits_variable},
    prelude::*,
};

impl Transformation for AddUnreachableStore {
    const ROLE: Role = Role::new(Family::Reach, 2);
    type Site = InstRef;

    fn check(&self, cx: Context<'_>) -> Result<InstRef, Refusal> {
        let point = cx.point(self.instruction_to_insert_before)?;
        may_hold_damage(cx, point.block().or_refuse("the place is outside any block")?)?;
        let pointee = target(cx.value(self.pointer_id)?, point)?;
        listed_before(storable(cx.value(self.value_id)?.of_type(pointee)?)?, point)?;
        Ok(point.handle())
    }

    fn apply(&self, point: InstRef, edit: &mut Edit<'_>) {
        edit.insert_before(point, Instruction::store(self.pointer_id, self.value_id));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            p.find_dead_block(|block| may_hold_damage(p.cx(), block).map(|()| block.id()))
        };
        let block = p.find_or_make(find, AddUnreachableBlock::propose)?;
        p.do_damage(block).or_else(|_| AddUnreachableBlock::propose(p))
    }
}

fn may_hold_damage<'m>(cx: Context<'m>, block: Block<'m>) -> Result<(), Refusal> {
    require(!cx.is_reachable(cx.dead_block(block)?), "a branch leads to the block")
}

/// The pointee of a local variable, or of a pointer that the function stores through already. Such
/// a store needs no other capability, and asks nothing new of the host.
fn target<'m>(pointer: Value<'m>, point: Inst<'m>) -> Result<Type<'m>, Refusal> {
    let (pointer, pointee) = listed_before(pointer, point)?.pointer()?;
    let is_local = pointer.def.op() == Op::Variable
        && pointer.def.block().is_some()
        && !pointer.def.module().has_decoration(pointer, Decoration::NonWritable);
    let stores = |u: Use<'_>| {
        (u.user.op(), u.slot, u.user.operands.len()) == (Op::Store, 0, 2)
            && u.user.function() == point.function()
    };
    pointer.such_that(is_local || pointer.def.uses().any(stores), "is not known to be writable")?;
    pointer.such_that(pointee.is_plain(), "points to more than plain data").map(|_| pointee)
}

impl Proposer<'_> {
    /// Makes an unreachable block write where another store does, mostly one of the last before it.
    fn do_damage(&mut self, block: Id) -> Result<(), Refusal> {
        const NEAREST: usize = 8;
        let cx = self.cx();
        let block = cx.block(block)?;
        let point = block.end();
        let earlier = block.function().blocks().take(block.position()).rev();
        let nearby = earlier.chain(block.function().blocks().skip(block.position()));
        let stores = (nearby.filter(|&b| cx.is_reachable(b)).flat_map(|b| b.insts().rev()))
            .filter(|inst| inst.op() == Op::Store)
            .filter_map(|store| {
                let ty = target(cx.value(store.id_at(0)).ok()?, point).and_then(suits_variable);
                Some((store, ty.ok()?))
            });
        let (store, ty) = self.pick(stores.take(self.one_of([1, NEAREST])))?;
        let (pointer_id, instruction_to_insert_before) = (store.word(0), point.describe());
        let other = self.find_value(store, |value| {
            value.such_that(value.id() != store.id_at(1), "would do no damage")?;
            listed_before(value, point)?;
            Ok(storable(value.of_type(ty)?)?.id())
        });
        let value = match other {
            Ok(value) if self.chance(50) => value,
            _ => self.any_constant(ty, Relevance::Irrelevant)?,
        };
        self.apply(AddUnreachableStore {
            instruction_to_insert_before,
            pointer_id,
            value_id: value.get(),
        })
    }

    /// This often in a hundred, gives an unreachable block a few stores, if any fit.
    pub(super) fn maybe_do_damage(&mut self, block: Id, percent: usize) {
        if self.chance(percent) {
            (0..self.between(1, 2)).for_each(|_| _ = self.do_damage(block));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const BODY: &str = "
        %local = OpVariable %ptr_int Function
        %out = OpAccessChain %ptr_word %data %int_0 %int_1
        %in = OpAccessChain %ptr_word %data %int_0 %int_2
        %x = OpLoad %int %in
        OpStore %out %int_1
        OpBranch %next
        %lost = OpLabel
        OpBranch %next
        %next = OpLabel
        %late = OpIAdd %int %x %x
        OpReturn";

    fn store(t: &Fixture, block: &str, pointer: &str, value: &str) -> AddUnreachableStore {
        AddUnreachableStore {
            instruction_to_insert_before: t.after(block, Op::Branch),
            pointer_id: t.id(pointer),
            value_id: t.id(value),
        }
    }

    #[test]
    fn it_uses_what_is_listed_earlier() {
        let mut t = Fixture::new("", BODY).knowing("dead lost");
        t.apply(store(&t, "lost", "out", "x"));
        t.apply(store(&t, "lost", "local", "int_2"));
        t.assert_has("%lost = OpLabel\nOpStore %out %x\nOpStore %local %int_2\nOpBranch %next");
    }

    #[test]
    fn refusals() {
        let t = Fixture::new("", BODY);
        t.refuses(store(&t, "lost", "out", "x"), "not known to be dead");
        let t = t.knowing("dead lost entry");
        t.refuses(store(&t, "entry", "out", "x"), "a branch leads to");
        t.refuses(store(&t, "lost", "in", "x"), "not known to be writable");
        t.refuses(store(&t, "lost", "x", "x"), "is no pointer");
        t.refuses(store(&t, "lost", "out", "late"), "not listed earlier");
        t.refuses(store(&t, "lost", "out", "true"), "wrong type");
    }
}
