//! Turns the store of a loaded value into an `OpCopyMemory`. The load stays for its other users.

use super::pointer::{is_decorated, lineage, may_drop_memory_operands};
use crate::transform::prelude::*;

impl Transformation for ReplaceLoadStoreWithCopyMemory {
    const ROLE: Role = Role::new(Family::Memory, 6);
    type Site = (InstRef, Instruction);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let load = cx.inst(self.load_instruction_descriptor)?;
        let store = cx.inst(self.store_instruction_descriptor)?;
        may_fuse(cx, load, store)?;
        Ok((store.handle(), Instruction::new(Op::CopyMemory).ids([store.id_at(0), load.id_at(0)])))
    }

    fn apply(&self, (store, copy): Self::Site, edit: &mut Edit<'_>) {
        edit.replace(store, copy);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let find = |p: &Proposer<'_>| {
            p.find_op(Op::Store, |store| {
                let load = store.def_at(1).or_refuse("it is no store")?;
                may_fuse(p.cx(), load, store)?;
                Ok(ReplaceLoadStoreWithCopyMemory {
                    load_instruction_descriptor: load.describe(),
                    store_instruction_descriptor: store.describe(),
                })
            })
        };
        let fusion = p.find_or_make(find, |p| {
            // A second variable right after the first gives a load and its store.
            let first = p.push_live_value()?;
            let point = p.cx().def(first)?.next().or_refuse("the block has no end")?.handle();
            let second = p.push_through_variable(first, point)?;
            p.put_to_use(second)
        })?;
        p.apply(fusion)
    }
}

fn may_fuse<'m>(cx: Context<'m>, load: Inst<'m>, store: Inst<'m>) -> Result<(), Refusal> {
    use StorageClass::{Function, Input, Private, Uniform, UniformConstant};
    let is_pair = load.op() == Op::Load && store.op() == Op::Store && store.id_at(1) == load.id();
    require(is_pair, "they are no load and the store of its result")?;
    let is_in_order = load.block() == store.block() && load.position() < store.position();
    require(is_in_order, "they are in different blocks")?;
    let (source, ty) = cx.value(load.id_at(0))?.pointer()?;
    let (target, stored) = cx.value(store.id_at(0))?.pointer()?;
    // No pointers: spirv-val would apply its storage-only rule to what a copied pointer points to.
    let is_copyable = ty == stored && !ty.holds(Holds::STORAGE_ONLY) && !ty.is_pointer();
    require(is_copyable, "OpCopyMemory cannot move that type")?;
    may_drop_memory_operands(cx, load)?;
    may_drop_memory_operands(cx, store)?;

    let class = source.ty.storage_class();
    let ignores_barriers =
        matches!(class, Some(Function | Private | Input | Uniform | UniformConstant));
    for inst in std::iter::successors(load.next(), |i| i.next()).take_while(|&i| i != store) {
        let interferes = match inst.op() {
            Op::Store | Op::CopyMemory | Op::CopyMemorySized => true,
            Op::MemoryBarrier | Op::MemoryNamedBarrier => !ignores_barriers,
            op => op.is_atomic() && op != Op::AtomicLoad,
        };
        require(!interferes, "memory changes between them")?;
        cx.strictly(|| !inst.may_write(), "memory may change between them")?;
    }

    let is_steady = || {
        let unsteady = [Decoration::Volatile, Decoration::Coherent];
        cx.decorations(load).is_empty() && !unsteady.iter().any(|&d| is_decorated(source.def, d))
    };
    cx.strictly(is_steady, "a second read may give another value")?;
    // A later step may store to an irrelevant pointee between the two reads, while a synonym
    // expects the target to hold the first. A Private parameter may be such a pointee unawares.
    let is_irrelevant =
        |pointer| lineage(pointer).any(|link| cx.facts.has_irrelevant_pointee(link));
    let may_alias = class == Some(Private) && source.def.root_pointer().op() != Op::Variable;
    cx.strictly(
        || is_irrelevant(target.def) || !(is_irrelevant(source.def) || may_alias),
        "a later step may overwrite the source",
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::{fixture::Fixture, memory::fixture::*};

    fn fixture(globals: &str, source: &str, between: &str) -> Fixture {
        let body = format!(
            "%a = OpVariable %ptr_int Function %int_1
             %b = OpVariable %ptr_int Function
             %word = OpAccessChain %ptr_word %data %int_0 %int_0
             %x = OpLoad %int {source}
         {between}
             %last = OpIAdd %int %x %x
             OpStore %b %x
             OpReturn
             OpFunctionEnd
             %f = OpFunction %void None %fn
             %f_body = OpLabel
             OpReturn"
        );
        Fixture::new(&format!("%release = OpConstant %uint 68\n{globals}"), &body)
    }

    fn fuse(t: &Fixture) -> ReplaceLoadStoreWithCopyMemory {
        ReplaceLoadStoreWithCopyMemory {
            load_instruction_descriptor: t.at("x"),
            store_instruction_descriptor: t.after("last", Op::Store),
        }
    }

    #[test]
    fn the_store_becomes_a_copy_and_the_load_stays() {
        let mut t = fixture("", "%a", "");
        t.apply(fuse(&t));
        t.assert_has("%x = OpLoad %int %a\n%last = OpIAdd %int %x %x\nOpCopyMemory %b %a");
    }

    #[test]
    fn the_second_read_must_give_the_same() {
        for (globals, source, between, reason) in [
            ("", "%a", "%call = OpFunctionCall %void %f", "may change"),
            ("", "%word", "OpControlBarrier %int_2 %int_1 %release", "may change"),
            ("", "%word", "%y = OpAtomicLoad %int %word %int_1 %int_0", "may change"),
            ("", "%a Volatile", "", "would be lost"),
            ("OpMemberDecorate %Data 0 Coherent", "%word", "", "another value"),
        ] {
            let mut t = fixture(globals, source, between);
            t.apply_leniently(fuse(&t), reason);
        }
    }

    #[test]
    fn an_irrelevant_pointee_is_copied_only_into_another() {
        let mut t = fixture("", "%a", "").knowing("pointee a");
        t.apply_leniently(fuse(&t), "may overwrite the source");
        let mut t = fixture("", "%a", "").knowing("pointee a b");
        t.apply(fuse(&t));
        t.assert_has("OpCopyMemory %b %a");
    }

    #[test]
    fn refusals() {
        for (between, reason) in [
            ("OpStore %a %int_0", "memory changes"),
            ("%y = OpAtomicIAdd %int %word %int_1 %int_0 %int_1", "memory changes"),
            ("OpMemoryBarrier %int_1 %release", "memory changes"),
            ("OpBranch %next\n%next = OpLabel", "different blocks"),
        ] {
            let t = fixture("", "%word", between);
            t.refuses(fuse(&t), reason);
        }
        let t = fixture("", "%a", "%y = OpLoad %int %a");
        t.refuses(
            ReplaceLoadStoreWithCopyMemory { load_instruction_descriptor: t.at("y"), ..fuse(&t) },
            "store of its result",
        );
        let t = physical(
            "%x = OpLoad %int %far Aligned 4\n%last = OpIAdd %int %x %x\nOpStore %near %x",
        );
        t.refuses(fuse(&t), "needs its alignment");
    }
}
