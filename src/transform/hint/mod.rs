//! Transformations of hints and decorations, which a compiler may ignore.

mod add_no_contraction_decoration;
mod add_relaxed_decoration;
mod adjust_branch_weights;
mod set_function_control;
mod set_loop_control;
mod set_memory_operands_mask;
mod set_selection_control;

use super::prelude::*;
use crate::ir::Section;

/// The merge instruction of the block that defines an id, if it has this opcode.
fn merge_inst(cx: Context<'_>, id: u32, op: Op) -> Result<Inst<'_>, Refusal> {
    let merge = cx.def(id)?.block().and_then(Block::merge_inst);
    merge.filter(|merge| merge.op() == op).ok_or(Refusal::of(id, "heads no such construct"))
}

/// Refuses to give a result a decoration twice.
fn lacks(result: Inst<'_>, decoration: Decoration) -> Result<(), Refusal> {
    require(!result.module().has_decoration(result, decoration), "it has that decoration already")
}

fn decorate(edit: &mut Edit<'_>, id: u32, decoration: Decoration) {
    let annotation = Instruction::new(Op::Decorate).ids([id]).literals([decoration as u32]);
    edit.append_to(Section::Annotations, annotation);
}

/// Puts literals in the place of an instruction's operands from a slot on.
fn set_literals_from(
    edit: &mut Edit<'_>,
    inst: InstRef,
    slot: usize,
    words: impl IntoIterator<Item = u32>,
) {
    edit.update(inst, |inst| {
        inst.operands.truncate(slot);
        inst.operands.extend(words.into_iter().map(Operand::Literal));
    });
}

/// An `OpSelectionMerge` or an `OpBranchConditional`, from a new selection if need be.
fn part_of_selection(p: &mut Proposer<'_>, op: Op) -> Result<InstRef, Refusal> {
    p.find_or_make(|p| p.find_op(op, |inst| Ok(inst.handle())), AddDeadBlock::propose)
}
