//! Drops a transformation that survives only because others name its ids, as a place or an operand.

use super::Shrinker;
use crate::{
    format::{
        self,
        proto::{InstructionDescriptor, Message},
    },
    ir::{Block, Inst, OpClass},
    panics::catch_panic,
    transform::{Describe, Replay, Shader},
};
use serde_json::{Value, json};
use spirv::Op;
use std::iter::successors;

/// How many instructions are tried as a descriptor's new target.
const TARGETS: usize = 8;

const FIELDS: [&str; 3] =
    ["baseInstructionResultId", "targetInstructionOpcode", "numOpcodesToIgnore"];

impl Shrinker<'_> {
    /// Says whether the sequence became shorter.
    pub(super) fn drop_anchors(&mut self) -> bool {
        let length = self.best.len();
        for index in (0..length.saturating_sub(1)).rev() {
            if !self.budget.is_over()
                && let Ok(Some(candidate)) = catch_panic(|| self.reanchored_without(index))
            {
                self.offer(&candidate);
            }
        }
        self.best.len() < length
    }

    /// Replays the sequence with and without one transformation, side by side, and moves those
    /// that no longer apply to the nearest place that exists in both. None if none moved.
    fn reanchored_without(&self, index: usize) -> Option<Vec<Message>> {
        let start = || Replay::new(self.original.clone(), &self.best, self.rules);
        let (mut with, mut without, mut has_moved) = (start(), start(), false);
        for (n, message) in self.best.iter().enumerate() {
            if n != index && !without.feed(message.clone()) {
                let moved: Vec<_> = (0..TARGETS)
                    .filter_map(|rank| moved(message, &with.shader, &without.shader, rank))
                    .collect();
                has_moved |= moved.into_iter().any(|message| without.feed(message));
            }
            with.feed(message.clone());
        }
        has_moved.then_some(without.applied)
    }
}

/// A message for `old` as one for `new`: each descriptor finds its target of this rank, a block
/// that `new` lacks gives way to the one that holds its code, and a value to another of its type.
fn moved(message: &Message, old: &Shader, new: &Shader, rank: usize) -> Option<Message> {
    let mut tree: Value =
        serde_json::from_str(&format::sequence_to_json(std::slice::from_ref(message))).ok()?;
    let mut pending = vec![&mut tree];
    while let Some(value) = pending.pop() {
        let number = |value: &Value| value.as_u64().unwrap_or(0) as u32;
        if value.get(FIELDS[0]).is_some() {
            let [base_instruction_result_id, target_instruction_opcode, num_opcodes_to_ignore] =
                FIELDS.map(|field| number(&value[field]));
            let target = old.described(InstructionDescriptor {
                base_instruction_result_id,
                target_instruction_opcode,
                num_opcodes_to_ignore,
            })?;
            let found = stand_ins(target, new).get(rank)?.describe()?;
            *value = json!({
                FIELDS[0]: found.base_instruction_result_id,
                FIELDS[1]: found.target_instruction_opcode,
                FIELDS[2]: found.num_opcodes_to_ignore,
            });
        } else if let Some(block) = old.module().find_block(number(value)) {
            *value = counterpart(block.label(), new)?.block()?.id().get().into();
        } else if let Some(lost) =
            old.module().def(number(value)).filter(|def| new.module().def(def.id()).is_none())
        {
            *value = other_value(lost, new)?.id().get().into();
        } else {
            match value {
                Value::Array(items) => pending.extend(items),
                Value::Object(fields) => pending.extend(fields.values_mut()),
                _ => {}
            }
        }
    }
    format::read_sequence(tree.to_string().as_bytes()).ok()?.pop()
}

/// Walks back from an instruction of another module to the first id that `new` has too.
fn counterpart<'m>(inst: Inst<'_>, new: &'m Shader) -> Option<Inst<'m>> {
    let earlier = successors(Some(inst), |inst| {
        let block = inst.block()?;
        inst.previous().or_else(|| {
            block.function().block_at(block.position().checked_sub(1)?).map(Block::terminator)
        })
    });
    earlier.filter_map(|inst| new.module().def(inst.id())).find(|found| found.block().is_some())
}

/// A value of `new` for one that it lacks: an operand of that, or else a constant.
fn other_value<'m>(lost: Inst<'_>, new: &'m Shader) -> Option<Inst<'m>> {
    let operands = lost.get().operand_ids().filter_map(|id| new.module().def(id));
    let constants = new.module().globals().filter(|global| global.op().is_fixed_constant());
    operands.chain(constants).find(|other| lost.ty().is_some() && other.type_id() == lost.type_id())
}

/// The instructions of `new` near the place of `target`, the most similar first.
fn stand_ins<'m>(target: Inst<'_>, new: &'m Shader) -> Vec<Inst<'m>> {
    let following = successors(counterpart(target, new), |inst| inst.next());
    let mut found: Vec<_> = following.filter(|inst| inst.op() != Op::Label).take(TARGETS).collect();
    found.sort_by_key(|inst| (inst.get() != target.get(), inst.op() != target.op()));
    found
}
