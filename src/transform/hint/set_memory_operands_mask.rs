//! Makes a load, store or copy Volatile, or toggles Nontemporal.

use crate::transform::prelude::*;
use spirv::MemoryAccess as Access;

const HINTS: Access = Access::VOLATILE.union(Access::NONTEMPORAL);

impl Transformation for SetMemoryOperandsMask {
    const ROLE: Role = Role::new(Family::Hint, 2);
    /// The instruction, and the slot that the mask has or will have.
    type Site = (InstRef, usize);

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let inst = cx.inst(self.memory_access_instruction)?;
        let slot = mask_slot(inst, self.memory_operands_mask_index)?;
        let old = Access::from_bits_retain(inst.word(slot));
        let new = Access::from_bits_retain(self.memory_operands_mask);
        require(old | HINTS == new | HINTS, "only Volatile and Nontemporal may change")?;
        require(new.contains(old & Access::VOLATILE), "Volatile must stay")?;
        if self.memory_operands_mask_index == 1 && slot >= inst.operands.len() {
            // A lone mask covers both pointers, but the first of two only the target.
            let shared = Access::from_bits_retain(inst.word(mask_slot(inst, 0)?));
            let is_physical = |slot| {
                let class = inst.type_at(slot).and_then(Type::storage_class);
                class == Some(StorageClass::PhysicalStorageBuffer)
            };
            require(
                !(shared.contains(Access::MAKE_POINTER_VISIBLE)
                    || is_physical(0)
                    || is_physical(1)),
                "the copy needs its one mask on both pointers",
            )?;
            let may_lose = Access::NONTEMPORAL | Access::ALIGNED;
            cx.strictly(|| (new | may_lose).contains(shared), "the source would lose an operand")?;
        }
        Ok((inst.handle(), slot))
    }

    fn apply(&self, (inst, slot): Self::Site, edit: &mut Edit<'_>) {
        edit.update(inst, |inst| {
            inst.operands.resize(inst.operands.len().max(slot + 1), Operand::Literal(0));
            inst.operands[slot] = Operand::Literal(self.memory_operands_mask);
        });
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let wants_second = p.may_use(Features::SECOND_MEMORY_MASK) && p.chance(50);
        let change = p.find_by_opcode(
            |op| op.between(Op::Load, Op::CopyMemorySized),
            |inst| {
                let index = u32::from(wants_second && mask_slot(inst, 1).is_ok());
                let old = inst.word(mask_slot(inst, index)?);
                let flipped = p.one_of([Access::VOLATILE, Access::NONTEMPORAL, HINTS]).bits();
                let memory_operands_mask = (old ^ flipped) | (old & Access::VOLATILE.bits());
                require(memory_operands_mask != old, "it would change nothing")?;
                Ok(SetMemoryOperandsMask {
                    memory_access_instruction: inst.describe(),
                    memory_operands_mask,
                    memory_operands_mask_index: index,
                })
            },
        )?;
        p.apply(change)
    }
}

/// Where an instruction's first or second mask is, or would go.
fn mask_slot(inst: Inst<'_>, index: u32) -> Result<usize, Refusal> {
    let (first, is_copy) = match inst.op() {
        Op::Load => (1, false),
        Op::Store => (2, false),
        Op::CopyMemory => (2, true),
        Op::CopyMemorySized => (3, true),
        _ => return Err(Refusal::new("it is no load, store or copy")),
    };
    match index {
        0 => Ok(first),
        1 if is_copy && inst.module().version() >= Version::V1_4 => {
            let with_parameter = inst.word(first) & !(HINTS | Access::NON_PRIVATE_POINTER).bits();
            Ok(first + 1 + with_parameter.count_ones() as usize)
        }
        _ => Err(Refusal::new("it takes no mask with that index")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture(version: &str, copy_mask: &str) -> Fixture {
        let body = format!(
            "%a = OpVariable %ptr_int Function
             %b = OpVariable %ptr_int Function
             %x = OpLoad %int %a Volatile|Aligned 4
             OpStore %b %x
             OpCopyMemory %a %b {copy_mask}
             OpReturn"
        );
        Fixture::new(version, &body)
    }

    fn set(t: &Fixture, op: Op, index: u32, mask: Access) -> SetMemoryOperandsMask {
        SetMemoryOperandsMask {
            memory_access_instruction: t.after("entry", op),
            memory_operands_mask: mask.bits(),
            memory_operands_mask_index: index,
        }
    }

    #[test]
    fn a_mask_is_added_or_changed_in_place() {
        let mut t = fixture("; spv1.4", "");
        t.apply(set(&t, Op::Load, 0, HINTS | Access::ALIGNED));
        t.apply(set(&t, Op::Store, 0, Access::NONTEMPORAL));
        t.apply(set(&t, Op::CopyMemory, 1, Access::VOLATILE));
        t.assert_has(
            "%x = OpLoad %int %a Volatile|Aligned|Nontemporal 4
             OpStore %b %x Nontemporal
             OpCopyMemory %a %b None Volatile",
        );
    }

    #[test]
    fn a_second_mask_takes_the_first_away_from_the_source() {
        let mut t = fixture("; spv1.4", "Volatile|Aligned 4");
        t.apply_leniently(set(&t, Op::CopyMemory, 1, Access::NONTEMPORAL), "would lose");
        t.assert_has("OpCopyMemory %a %b Volatile|Aligned 4 Nontemporal");
    }

    #[test]
    fn refusals() {
        let t = fixture("", "");
        t.refuses(set(&t, Op::Load, 0, Access::ALIGNED), "Volatile must stay");
        t.refuses(set(&t, Op::Load, 0, Access::VOLATILE), "only Volatile and Nontemporal");
        t.refuses(set(&t, Op::Store, 1, Access::VOLATILE), "no mask with that index");
        t.refuses(set(&t, Op::CopyMemory, 1, Access::VOLATILE), "no mask with that index");
        t.refuses(set(&t, Op::Return, 0, Access::VOLATILE), "no load, store or copy");
    }
}
