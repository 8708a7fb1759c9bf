//! How many instructions one call of a livesafe function can run.
//!
//! The loops of such a function share one counter of trips, so however they nest, a block runs at
//! most once more than that counter allows. Only calls multiply.

use super::is_in_loop;
use crate::transform::prelude::*;

/// The most back edges that one call of a livesafe function may take, under strict rules.
pub const MAX_TRIPS: u32 = 7;

const MAX_COST: u64 = 5000;

/// Whether a livesafe function is cheap enough to call anywhere, even with one more call of a
/// function from a block.
pub fn is_cheap<'m>(
    cx: Context<'m>,
    function: Function<'m>,
    new_call: Option<(Block<'m>, Function<'m>)>,
) -> bool {
    let calls = cx.calls();
    let mut callees_first = new_call.map_or(Vec::new(), |(_, callee)| calls.reached_from(callee));
    callees_first.extend(calls.reached_from(function));

    let mut costs = IdMap::<u64>::default();
    for function in callees_first {
        let live = function.blocks().filter(|&block| !cx.facts.is_dead(block));
        let cost = live.map(|block| {
            let added = new_call.filter(|&(from, _)| from == block).map(|(_, callee)| callee);
            let callees = block.insts().filter_map(Inst::callee).chain(added);
            let called: u64 = callees.filter_map(|callee| costs.get(&callee.id())).sum();
            let runs = if is_in_loop(cx, block) { MAX_TRIPS + 1 } else { 1 };
            (block.insts().len() as u64 + called) * u64::from(runs)
        });
        let cost = cost.sum::<u64>().min(MAX_COST + 1);
        costs.insert(function.id(), cost);
    }
    costs.get(&function.id()).is_some_and(|&cost| cost <= MAX_COST)
}
