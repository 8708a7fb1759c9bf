//! Swaps an instruction with the next, if neither depends on the other through an id, memory or a
//! barrier.

use crate::transform::prelude::*;
use spirv::{GlslStd450Op as Glsl, MemoryAccess};

impl Transformation for MoveInstructionDown {
    const ROLE: Role = Role::new(Family::Value, 7);
    type Site = (InstRef, InstRef);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let inst = cx.inst(self.instruction)?;
        Ok((inst.handle(), overtaker(cx, inst)?.handle()))
    }

    fn apply(&self, (inst, next): Self::Site, edit: &mut Edit<'_>) {
        edit.move_after(inst, next);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let inst = p.find_inst(|inst| overtaker(p.cx(), inst).map(|_| inst.handle()))?;
        (0..p.between(1, 6))
            .try_for_each(|_| p.apply(MoveInstructionDown { instruction: p.describe(inst) }))
    }
}

/// What an instruction does besides using ids.
#[derive(Clone, Copy)]
enum Effect<'m> {
    None,
    /// The pointers or images that it reads and writes.
    Memory {
        reads: Option<Inst<'m>>,
        writes: Option<Inst<'m>>,
    },
    Barrier,
    /// A call, a demote, a subgroup operation, or anything else.
    Unknown,
}

impl<'m> Effect<'m> {
    fn of(inst: Inst<'m>) -> Self {
        let memory = |reads: Option<usize>, writes: Option<usize>| {
            let [reads, writes] = [reads, writes].map(|slot| inst.def_at(slot?));
            Effect::Memory { reads, writes }
        };
        match inst.op() {
            Op::ArrayLength | Op::PtrEqual | Op::PtrNotEqual => Effect::Unknown,
            op if op == Op::Nop || inst.is_pure() => Effect::None,
            op if op.is_barrier() => Effect::Barrier,
            Op::Load | Op::AtomicLoad | Op::ImageSparseRead => memory(Some(0), None),
            op if op.between(Op::ImageSampleImplicitLod, Op::ImageRead)
                || op.between(Op::ImageSparseSampleImplicitLod, Op::ImageSparseDrefGather) =>
            {
                memory(Some(0), None)
            }
            Op::Store | Op::AtomicStore | Op::ImageWrite => memory(None, Some(0)),
            Op::CopyMemory => memory(Some(1), Some(0)),
            op if op.between(Op::AtomicExchange, Op::AtomicXor) => memory(Some(0), Some(0)),
            _ => match inst.glsl_op() {
                Some(Glsl::Modf | Glsl::Frexp) => memory(None, Some(3)),
                Some(_) => memory(Some(2), None),
                None => Effect::Unknown,
            },
        }
    }
}

/// The next instruction, if it may go first.
fn overtaker<'m>(cx: Context<'m>, inst: Inst<'m>) -> Result<Inst<'m>, Refusal> {
    let next = inst.next().or_refuse("the instruction ends its block")?;
    cx.point_before(next.next().or_refuse("the next instruction ends the block")?)?;
    require(next.operand_ids().all(|id| id != inst.id()), "the next instruction uses the result")?;
    match (Effect::of(inst), Effect::of(next)) {
        (Effect::Unknown, _) => Err(Refusal::new("the instruction may have any effect")),
        (Effect::None, _) | (_, Effect::None) => Ok(next),
        (_, Effect::Unknown) => Err(Refusal::new("the next instruction may have any effect")),
        (Effect::Memory { reads: r1, writes: w1 }, Effect::Memory { reads: r2, writes: w2 }) => {
            let [read_write, write_read, write_write] = [r1.zip(w2), w1.zip(r2), w1.zip(w2)];
            let is_harmless = |(a, b): (Inst<'_>, Inst<'_>)| {
                cx.facts.has_irrelevant_pointee(a) || cx.facts.has_irrelevant_pointee(b)
            };
            let reads_agree = r1.or(r2).is_some()
                && [read_write, write_read].into_iter().flatten().all(is_harmless);
            require(
                reads_agree || write_write.is_some_and(is_harmless),
                "the two may touch the same memory",
            )?;
            // Even irrelevant memory must not be read before it is first written.
            let mut pairs = [read_write, write_read, write_write].into_iter().flatten();
            cx.strictly(|| pairs.all(are_apart), "the two may touch the same memory")?;
            cx.strictly(
                || !is_ordered(inst) && !is_ordered(next),
                "an access is atomic or volatile",
            )?;
            Ok(next)
        }
        _ => Err(Refusal::new("an access or a barrier would cross a barrier")),
    }
}

/// Whether two pointers or images surely share no memory. Only an invocation's own variables are
/// sure to have no second name.
fn are_apart((a, b): (Inst<'_>, Inst<'_>)) -> bool {
    let (a, b) = (a.root_pointer(), b.root_pointer());
    let excludes = |own: Inst<'_>, other: Inst<'_>| {
        let class = own.ty().and_then(Type::storage_class).filter(|_| own.op() == Op::Variable);
        let other_class = other.ty().and_then(Type::storage_class);
        matches!(class, Some(StorageClass::Function | StorageClass::Private))
            && (other.op() == Op::Variable || other_class != class)
    };
    a != b && (excludes(a, b) || excludes(b, a))
}

/// Whether other invocations may rely on when an access happens.
fn is_ordered(inst: Inst<'_>) -> bool {
    let hints = (MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL).bits();
    let has_more_than_hints = match inst.op() {
        Op::Load => inst.word(1) & !hints != 0,
        Op::Store => inst.word(2) & !hints != 0,
        Op::CopyMemory => inst.operands.len() > 2,
        op => op.is_atomic(),
    };
    // Under the Vulkan memory model, image operands can order accesses too.
    let is_texel = matches!(inst.op(), Op::ImageRead | Op::ImageSparseRead | Op::ImageWrite);
    let mut roots = inst.id_operands().filter_map(Use::def).map(Inst::root_pointer);
    has_more_than_hints || is_texel || roots.any(|root| is_volatile(root))
}

/// Whether a variable, or a member of the struct that it holds, is decorated Volatile.
fn is_volatile(root: Inst<'_>) -> bool {
    let pointee = root.ty().and_then(Type::pointee).map(Type::id);
    let decorations =
        [root.id()].into_iter().chain(pointee).flat_map(|id| root.module().decorations(id));
    decorations.into_iter().any(|decorated| decorated.decoration() == Some(Decoration::Volatile))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    const SUM: &str = "%sum = OpIAdd %int %int_1 %int_2";
    const LOAD: &str = "%x = OpLoad %int %word";
    const STORE: &str = "OpStore %word %int_1";
    const BARRIER: &str = "OpControlBarrier %int_2 %int_2 %int_0";
    const CALL: &str = "%call = OpFunctionCall %void %f";

    /// A shader with two instructions in a row, and the message that swaps them.
    fn pair(first: &str, second: &str) -> (Fixture, MoveInstructionDown) {
        let body = format!(
            "%junk = OpVariable %ptr_int Function
             %v = OpVariable %ptr_int Function
             %alias = OpCopyObject %ptr_int %junk
             %word = OpAccessChain %ptr_word %data %int_0 %int_0
             {first}\n{second}
             OpBranch %next
             %next = OpLabel
             OpReturn
             OpFunctionEnd
             %f = OpFunction %void None %fn
             %f_entry = OpLabel
             OpReturn"
        );
        let t = Fixture::new("", &body).knowing("pointee junk alias");
        let first = t.shader.module().def(t.id("word")).unwrap().next().unwrap();
        let instruction = first.describe();
        (t, MoveInstructionDown { instruction })
    }

    #[test]
    fn independent_instructions_swap() {
        for (first, second) in [
            (SUM, CALL),
            (SUM, BARRIER),
            (STORE, SUM),
            (LOAD, "%y = OpLoad %int %word"),
            (LOAD, "OpStore %alias %int_1"),
            ("OpStore %junk %int_1", "OpStore %v %int_1"),
        ] {
            let (mut t, swap) = pair(first, second);
            t.apply(swap);
            t.assert_has(&format!("{second}\n{first}"));
        }
    }

    #[test]
    fn aliases_and_ordered_accesses_are_lenient_only() {
        for (first, second, reason) in [
            ("OpStore %junk %int_1", "%x = OpLoad %int %alias", "same memory"),
            ("OpCopyMemory %v %junk", "OpStore %v %int_1", "same memory"),
            ("%flag = OpAtomicLoad %int %word %int_1 %int_0", LOAD, "atomic or volatile"),
            (LOAD, "%y = OpLoad %int %word Volatile", "atomic or volatile"),
        ] {
            let (mut t, swap) = pair(first, second);
            t.apply_leniently(swap, reason);
        }
    }

    #[test]
    fn refusals() {
        for (first, second, reason) in [
            (SUM, "OpStore %v %sum", "uses the result"),
            (SUM, "", "ends the block"),
            (SUM, "OpSelectionMerge %in None\nOpSwitch %sum %in\n%in = OpLabel", "between a merge"),
            (STORE, LOAD, "same memory"),
            (LOAD, STORE, "same memory"),
            (STORE, "OpStore %word %int_2", "same memory"),
            (LOAD, "%old = OpAtomicIAdd %int %word %int_1 %int_0 %int_1", "same memory"),
            (STORE, BARRIER, "cross a barrier"),
            (BARRIER, LOAD, "cross a barrier"),
            (LOAD, CALL, "any effect"),
            (CALL, SUM, "any effect"),
        ] {
            let (t, swap) = pair(first, second);
            t.refuses(swap, reason);
        }
    }
}
