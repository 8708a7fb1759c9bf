//! Blocks that nothing reaches, and the order of blocks.

pub(super) mod unreachable;

mod add_unreachable_block;
mod add_unreachable_store;
mod bypass_merge_block;
mod remove_unreachable_block;
mod reorder_blocks;
mod wrap_tail_in_construct;
