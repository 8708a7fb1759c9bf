//! The way from each return to the end of its function, through the merge blocks of the loops
//! around it.

use crate::transform::{control::edges::keeps_uses, prelude::*};
use std::{cmp::Reverse, collections::BTreeMap};

/// A block that ends in a return, or a merge block that passes returns on.
#[derive(Clone, Copy)]
pub struct Hop<'m> {
    pub from: Block<'m>,
    /// The merge block of the loop around it; none outside all loops.
    pub to: Option<Block<'m>>,
}

pub struct Routes<'m> {
    /// The reachable returns, by label.
    pub returns: Vec<Hop<'m>>,
    /// The merge blocks on their way, the deepest first and then by label.
    pub merges: Vec<Hop<'m>>,
}

impl<'m> Routes<'m> {
    pub fn of(cx: Context<'m>, function: Function<'m>) -> Routes<'m> {
        let flow = cx.flow(function);
        let hop = |from| Hop { from, to: flow.enclosing_loop(from).and_then(Block::merge_block) };
        let returning = flow.reachable_blocks().filter(|block| block.terminator().op().is_return());
        let mut returns: Vec<_> = returning.map(hop).collect();
        returns.sort_unstable_by_key(|hop| hop.from.id());

        let mut merges = BTreeMap::new();
        for start in &returns {
            let mut next = start.to;
            while let Some(merge) = next {
                let known = merges.insert((Reverse(flow.depth(merge)), merge.id()), hop(merge));
                next = hop(merge).to.filter(|_| known.is_none());
            }
        }
        Routes { returns, merges: merges.into_values().collect() }
    }

    pub fn hops(&self) -> impl Iterator<Item = Hop<'m>> + '_ {
        self.returns.iter().chain(&self.merges).copied()
    }

    /// Refuses if a value would no longer dominate a use, once every hop is an edge.
    pub fn keep_dominance(&self, cx: Context<'m>, function: Function<'m>) -> Result<(), Refusal> {
        let flow = cx.flow(function);
        let after = flow.with_branches(|branches| {
            for Hop { from, to } in self.hops() {
                to.into_iter().for_each(|to| branches.add_edge(from.position(), to.position()));
            }
        });
        keeps_uses(&flow, &after)
    }
}
