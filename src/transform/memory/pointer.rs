//! What follows from how a pointer is derived and used. Each answer errs on the cautious side.

use crate::transform::prelude::*;
use spirv::MemoryAccess;
use std::iter::successors;

/// A pointer, and each that it derives from by chains and copies. The last is its root.
pub fn lineage(pointer: Inst<'_>) -> impl Iterator<Item = Inst<'_>> {
    let root = pointer.root_pointer();
    successors(Some(pointer), move |&link| link.def_at(0).filter(|_| link != root))
}

/// Each index of an access chain, with the composite type that it selects from.
pub fn steps(chain: Inst<'_>) -> impl Iterator<Item = (Type<'_>, Inst<'_>)> {
    let start = chain.type_at(0).and_then(Type::pointee).filter(|_| chain.op().is_access_chain());
    let indices = (1..chain.operands.len()).filter_map(move |slot| chain.def_at(slot));
    indices.scan(start, |next, index| {
        let composite = (*next)?;
        *next = composite.index_by(index);
        Some((composite, index))
    })
}

/// Whether a decoration is on a pointer, on the way to it, or on a member of its pointee.
pub fn is_decorated(pointer: Inst<'_>, decoration: Decoration) -> bool {
    let module = pointer.module();
    let on_member = |(composite, index): (Type<'_>, Inst<'_>)| {
        let member = index.constant_u32();
        member.is_some_and(|n| module.member_decoration(composite, n, decoration).is_some())
    };
    let within = |ty| module.decorations(ty).iter().any(|d| d.decoration() == Some(decoration));
    lineage(pointer)
        .any(|link| module.has_decoration(link, decoration) || steps(link).any(on_member))
        || successors(pointer.ty().and_then(Type::pointee), |ty| ty.element()).any(within)
}

/// Whether each index of a chain is a constant in range, or clamped as `access_chain` does it.
pub fn has_bounded_indices<'m>(cx: Context<'m>, chain: Inst<'m>) -> bool {
    let is_steady = |def: Inst<'m>| !cx.facts.is_irrelevant(def) && cx.is_defined(def);
    let largest = |index: Inst<'m>| {
        let Some(test) = index.def_at(0).filter(|_| index.op() == Op::Select) else {
            return index.constant_u32();
        };
        let clamps = test.op() == Op::ULessThanEqual && test.words_from(0).eq(index.words_from(1));
        let (unclamped, limit) = index.def_at(1).zip(index.def_at(2)).filter(|_| clamps)?;
        limit.constant_u32().filter(|_| is_steady(unclamped) && is_steady(limit))
    };
    steps(chain).all(|(composite, index)| {
        largest(index).zip(composite.part_count()).is_some_and(|(index, count)| index < count)
    })
}

/// Whether every run that reaches `point` also goes through this very pointer, so that a shader
/// with defined behaviour has it in bounds there.
pub fn is_accessed_anyway<'m>(cx: Context<'m>, pointer: Inst<'m>, point: Inst<'m>) -> bool {
    let accesses = |inst: Inst<'_>| match inst.op() {
        Op::CopyMemory => inst.id_at(0) == pointer.id() || inst.id_at(1) == pointer.id(),
        op => {
            (matches!(op, Op::Load | Op::Store) || op.is_atomic()) && inst.id_at(0) == pointer.id()
        }
    };
    // A call may not come back.
    let mut ahead =
        successors(Some(point), |inst| inst.next()).take_while(|inst| inst.callee().is_none());
    pointer.uses().any(|u| accesses(u.user) && cx.is_available(u.user, point))
        || ahead.any(accesses)
}

/// The uses of a variable and of the pointers that derive from it, other than to derive them.
pub fn accesses(variable: Inst<'_>) -> impl Iterator<Item = Use<'_>> {
    let mut pending: Vec<_> = variable.uses().collect();
    std::iter::from_fn(move || {
        loop {
            let operand = pending.pop()?;
            let user = operand.user;
            if user.op().is_access_chain() || user.op() == Op::CopyObject {
                pending.extend(user.uses());
            } else if user.block().is_some() && !user.is_non_semantic() {
                return Some(operand);
            }
        }
    })
}

/// Whether code that runs may write the memory of a global variable, under any of its names.
pub fn may_be_written(cx: Context<'_>, variable: Inst<'_>) -> bool {
    let writes = |operand: Use<'_>| {
        let reads = matches!(
            (operand.user.op(), operand.slot),
            (Op::Load | Op::AtomicLoad | Op::ArrayLength, 0) | (Op::CopyMemory, 1)
        );
        !reads && !cx.facts.is_in_dead_block(operand.user)
    };
    let binding = |v: Inst<'_>| {
        cx.decoration(v, Decoration::DescriptorSet).zip(cx.decoration(v, Decoration::Binding))
    };
    let own = binding(variable);
    let mut names = cx.globals().filter(|&other| {
        other == variable || (other.op() == Op::Variable && own.is_some() && binding(other) == own)
    });
    cx.has_decoration(variable, Decoration::Aliased) || names.any(|name| accesses(name).any(writes))
}

/// Refuses to rewrite a load, store or copy without its memory operands, unless they only hint.
pub fn may_drop_memory_operands(cx: Context<'_>, inst: Inst<'_>) -> Result<(), Refusal> {
    let is_physical = |slot| {
        inst.type_at(slot).and_then(Type::storage_class)
            == Some(StorageClass::PhysicalStorageBuffer)
    };
    let needs_alignment = is_physical(0) || (inst.op() == Op::CopyMemory && is_physical(1));
    require(!needs_alignment, "a physical pointer needs its alignment")?;
    let only_hint = || {
        let hints = MemoryAccess::NONTEMPORAL | MemoryAccess::ALIGNED;
        let mut words = inst.words_from(if inst.op() == Op::Load { 1 } else { 2 });
        while let Some(mask) = words.next().map(MemoryAccess::from_bits_retain) {
            if !hints.contains(mask) {
                return false;
            } else if mask.contains(MemoryAccess::ALIGNED) {
                words.next();
            }
        }
        true
    };
    cx.strictly(only_hint, "a memory operand that matters would be lost")
}
