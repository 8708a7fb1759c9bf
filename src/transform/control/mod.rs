//! Transformations of blocks and the edges between them.

pub(super) mod dead_edge;
pub(super) mod edges;
pub(super) mod joins;
#[cfg(test)]
mod tests;

mod add_dead_block;
mod add_dead_break;
mod add_dead_continue;
mod add_loop_preheader;
mod duplicate_region_with_selection;
mod flatten_conditional_branch;
mod merge_blocks;
mod move_block_down;
mod permute_phi_operands;
mod replace_branch_from_dead_block_with_exit;
mod replace_opselect_with_conditional_branch;
mod split_block;
mod swap_conditional_branch_operands;
mod wrap_region_in_selection;

pub(super) use split_block::splittable;

use super::Entry;
use crate::format::proto::*;

pub(super) const ENTRIES: &[Entry] = &[
    Entry::of::<AddDeadBlock>(6),
    Entry::of::<AddDeadBreak>(8),
    Entry::of::<AddDeadContinue>(7),
    Entry::of::<AddLoopPreheader>(3),
    Entry::of::<DuplicateRegionWithSelection>(7),
    Entry::of::<FlattenConditionalBranch>(7),
    Entry::of::<MergeBlocks>(6),
    Entry::of::<MoveBlockDown>(5),
    Entry::of::<PermutePhiOperands>(4),
    Entry::of::<ReplaceBranchFromDeadBlockWithExit>(6),
    Entry::of::<ReplaceOpselectWithConditionalBranch>(5),
    Entry::of::<SplitBlock>(4),
    Entry::of::<SwapConditionalBranchOperands>(6),
    Entry::of::<WrapRegionInSelection>(5),
];
