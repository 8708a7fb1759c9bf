//! Blocks that nothing reaches, and the order of blocks.

pub(super) mod unreachable;

mod add_unreachable_block;
mod add_unreachable_store;
mod bypass_merge_block;
mod remove_unreachable_block;
mod reorder_blocks;
mod wrap_tail_in_construct;

use super::Entry;
use crate::format::proto::*;

pub(super) const ENTRIES: &[Entry] = &[
    Entry::of::<AddUnreachableBlock>(8),
    Entry::of::<AddUnreachableStore>(2),
    Entry::of::<BypassMergeBlock>(6),
    Entry::of::<RemoveUnreachableBlock>(1),
    Entry::of::<ReorderBlocks>(8),
    Entry::of::<WrapTailInConstruct>(6),
];
