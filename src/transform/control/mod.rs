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
