//! An order of blocks in which a construct comes wholly before its merge block.
//!
//! Of two invocations that wait at different places, the earlier runs first, and so catches up.

use crate::ir::{Block, Function, IdMap};

/// Gives each block of a function that can be reached a number that rises along that order.
pub fn add_ranks(function: Function<'_>, ranks: &mut IdMap<u32>) {
    // A search finishes first with what it enters first, and ranks fall as it finishes.
    fn next(block: Block<'_>) -> Vec<Block<'_>> {
        let last = block.merge_block().into_iter().chain(block.continue_target());
        last.chain(block.successors()).rev().collect()
    }
    let mut rank = u32::MAX;
    let mut path = Vec::from_iter(function.entry().map(|entry| (entry, next(entry))));
    ranks.extend(function.entry().map(|entry| (entry.id(), 0)));
    while let Some((block, pending)) = path.last_mut() {
        match pending.pop() {
            Some(child) if ranks.contains_key(&child.id()) => {}
            Some(child) => {
                ranks.insert(child.id(), 0);
                path.push((child, next(child)));
            }
            None => {
                rank -= 1;
                ranks.insert(block.id(), rank);
                path.pop();
            }
        }
    }
}
