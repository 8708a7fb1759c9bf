//! Transformations that are sound, but that spirv-fuzz would skip or replay to another module.

use crate::transform::prelude::*;

/// Whether spirv-fuzz makes the same words from a message as we do.
pub fn replays_alike(message: &Message, cx: Context<'_>) -> bool {
    let verdict = match message {
        Message::ReplaceIdWithSynonym(t) => may_change(cx, t.id_use_descriptor, t.synonymous_id),
        Message::ReplaceIrrelevantId(t) => may_change(cx, t.id_use_descriptor, t.replacement_id),
        Message::ReplaceConstantWithUniform(t) => {
            may_change(cx, t.id_use_descriptor, t.fresh_id_for_load)
        }
        // spirv-fuzz orders the new phis of different blocks by where those blocks are in its heap.
        Message::DuplicateRegionWithSelection(t) => {
            cx.region(t.entry_block_id, t.exit_block_id).map(|region| {
                let is_joined = |inst: Inst<'_>| {
                    inst.id() != Id::NONE && cx.is_available(inst, region.exit.terminator())
                };
                region.blocks().filter(|block| block.insts().any(is_joined)).count() <= 1
            })
        }
        // spirv-fuzz takes an unreachable back edge for a way into the loop.
        Message::AddLoopPreheader(t) => cx
            .block(t.loop_header_block)
            .map(|header| header.predecessors().iter().all(|&from| cx.is_reachable(from))),
        Message::AddDeadBreak(t) => cx.block(t.from_block).map(|block| may_change_edges(cx, block)),
        Message::AddDeadContinue(t) => {
            cx.block(t.from_block).map(|block| may_change_edges(cx, block))
        }
        // spirv-fuzz refuses some exits that strand the code after them.
        Message::ReplaceBranchFromDeadBlockWithExit(t) => cx.block(t.block_id).map(|block| {
            let after = cx.flow(block.function()).if_branching(block, &[]);
            may_change_edges(cx, block)
                && block.successors().iter().all(|&successor| after.is_reachable(successor))
        }),
        _ => Ok(true),
    };
    // A message that names nothing is its precondition's to refuse.
    verdict.unwrap_or(true)
}

/// spirv-fuzz changes no edge in a function where a phi takes a value from unreachable code.
fn may_change_edges<'m>(cx: Context<'m>, block: Block<'m>) -> bool {
    let unreachable = block.function().blocks().filter(|&block| !cx.is_reachable(block));
    !unreachable
        .flat_map(Block::successors)
        .any(|to| cx.is_reachable(to) && to.phis().next().is_some())
}

/// spirv-fuzz refuses a phi that names itself. It also still treats an index that was made dynamic as
/// a literal, so it would not rename that operand in a copy.
fn may_change(
    cx: Context<'_>,
    operand: Option<IdUseDescriptor>,
    new: u32,
) -> Result<bool, Refusal> {
    let operand = cx.operand(operand)?;
    let is_lane = !operand.user.op().is_access_chain() && operand.indexed_type().is_some();
    Ok(!is_lane && operand.user.id() != new.into())
}
