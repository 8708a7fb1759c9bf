//! Spells out an `OpCopyMemory` as a load and a store.

use super::pointer::may_drop_memory_operands;
use crate::transform::prelude::*;

impl Transformation for ReplaceCopyMemoryWithLoadStore {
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
        let find =
            |p: &Proposer<'_>| p.find_inst(|inst| moved_by(p.cx(), inst).map(|_| inst.describe()));
        let copy_memory_instruction_descriptor = find(p).or_else(|_| {
            match p.chance(50) {
                true => ReplaceLoadStoreWithCopyMemory::propose(p)?,
                false => AddCopyMemory::propose(p)?,
            }
            find(p)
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
