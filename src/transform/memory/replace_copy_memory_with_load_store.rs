//! Spells out an `OpCopyMemory` as a load and a store.

use super::pointer::may_drop_memory_operands;
use crate::transform::prelude::*;

impl Transformation for ReplaceCopyMemoryWithLoadStore {
    const ROLE: Role = Role::new(Family::Memory, 3);
    /// The copy, and the type that it moves.
    type Site = (InstRef, Id);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let copy = cx.inst(self.copy_memory_instruction_descriptor)?;
        Ok((copy.handle(), moved_by(cx, copy)?.id()))
    }

    fn apply(&self, (copy, ty): Self::Site, edit: &mut Edit<'_>) {
        let (target, source) = (edit.inst(copy).id_at(0), edit.inst(copy).id_at(1));
        edit.replace(copy, Instruction::load(ty, self.fresh_id, source));
        edit.insert_after(copy, Instruction::store(target, self.fresh_id));
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            p.find_op(Op::CopyMemory, |inst| moved_by(p.cx(), inst).map(|_| inst.describe()))
        };
        let copy_memory_instruction_descriptor = p.find_or_make(find, |p| match p.chance(50) {
            true => ReplaceLoadStoreWithCopyMemory::propose(p),
            false => AddCopyMemory::propose(p),
        })?;
        p.apply(ReplaceCopyMemoryWithLoadStore {
            fresh_id: p.fresh(),
            copy_memory_instruction_descriptor,
        })
    }
}

fn moved_by<'m>(cx: Context<'m>, copy: Inst<'m>) -> Result<Type<'m>, Refusal> {
    require(copy.op() == Op::CopyMemory, "it is no OpCopyMemory")?;
    may_drop_memory_operands(cx, copy)?;
    let ty = copy.type_at(0).and_then(Type::pointee);
    ty.filter(|ty| !ty.holds(Holds::RUNTIME_ARRAY | Holds::OPAQUE))
        .or_refuse("no value can hold what it copies")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{fixture::Fixture, memory::fixture::*};

    fn fixture(masks: &str) -> Fixture {
        let variables = "%a = OpVariable %ptr_int Function\n%b = OpVariable %ptr_int Function";
        Fixture::new("; spv1.4", &format!("{variables}\nOpCopyMemory %a %b {masks}\nOpReturn"))
    }

    fn spell_out(t: &Fixture, op: Op) -> ReplaceCopyMemoryWithLoadStore {
        ReplaceCopyMemoryWithLoadStore {
            fresh_id: t.id("x"),
            copy_memory_instruction_descriptor: t.after("entry", op),
        }
    }

    #[test]
    fn a_copy_becomes_a_load_and_a_store() {
        let mut t = fixture("Aligned 1 Nontemporal");
        t.refuses(spell_out(&t, Op::Return), "no OpCopyMemory");
        t.apply(spell_out(&t, Op::CopyMemory));
        t.assert_has("%x = OpLoad %int %b\nOpStore %a %x\nOpReturn");
    }

    #[test]
    fn memory_operands_that_matter_are_not_dropped() {
        let mut t = fixture("Aligned 4 Volatile");
        t.apply_leniently(spell_out(&t, Op::CopyMemory), "would be lost");
        let t = physical("OpCopyMemory %near %far Aligned 4");
        t.refuses(spell_out(&t, Op::CopyMemory), "needs its alignment");
    }
}
