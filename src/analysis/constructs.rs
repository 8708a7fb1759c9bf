//! Which selections and loops a block is inside.
//!
//! A header is not inside its own construct, and neither is its merge block. A block that is not
//! structurally reachable is inside nothing.

use super::{Dominators, Flow};
use crate::ir::Block;
use spirv::Op;

#[derive(Debug)]
pub(super) struct Constructs {
    dominators: Dominators,
    nests: Vec<Nest>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Nest {
    header: Option<usize>,
    loop_header: Option<usize>,
    /// In the continue construct of the innermost loop.
    continuing: bool,
    depth: u32,
}

impl<'m> Flow<'m> {
    fn constructs(&self) -> &Constructs {
        self.data.constructs.get_or_init(|| {
            let dominators = self.structural_graph().dominators(0);
            let mut nests = vec![Nest::default(); self.data.declared.len()];
            // A header has an edge to its merge block and its continue target, so it is the
            // immediate structural dominator of both.
            for node in dominators.top_down() {
                let Some(parent) = dominators.parent(node) else { continue };
                let outer = nests[parent];
                let inner = Nest { header: Some(parent), depth: outer.depth + 1, ..outer };
                nests[node] = match self.data.declared[parent] {
                    [Some(merge), _] if merge == node => outer,
                    [Some(_), Some(target)] => Nest {
                        loop_header: Some(parent),
                        continuing: target == node || target == parent,
                        ..inner
                    },
                    [Some(_), None] => inner,
                    [None, _] => outer,
                };
            }
            Constructs { dominators, nests }
        })
    }

    fn nest(&self, block: Block<'_>) -> Nest {
        self.node(block).map_or_else(Nest::default, |node| self.constructs().nests[node])
    }

    /// Whether branches and merge instructions lead from the entry to a block.
    pub fn is_structurally_reachable(&self, block: Block<'_>) -> bool {
        self.node(block).is_some_and(|node| self.constructs().dominators.contains(node))
    }

    /// [`Flow::dominates`] in the structural graph.
    pub fn structurally_dominates(&self, a: Block<'_>, b: Block<'_>) -> bool {
        self.related(&self.constructs().dominators, a, b)
    }

    /// The blocks that `top` structurally dominates and `end` does not, as listed. From a header to
    /// its merge block, that is the construct with all that leaves it early.
    pub fn extent(&self, top: Block<'_>, end: Option<Block<'_>>) -> Vec<Block<'m>> {
        let between =
            |top| self.constructs().dominators.between(top, end.and_then(|end| self.node(end)));
        let nodes = self.node(top).map(between).unwrap_or_default();
        nodes.into_iter().filter_map(|node| self.function().block_at(node)).collect()
    }

    /// The blocks that a break or a continue from the end of a block may go to: the merge block of the
    /// nearest switch or loop, and the merge block and continue target of the loop around it.
    pub fn ways_out(&self, block: Block<'m>) -> [Option<Block<'m>>; 3] {
        let mut headers = std::iter::once(block).chain(self.enclosing_headers(block));
        let breakable = headers.find(|h| h.is_loop_header() || h.terminator().op() == Op::Switch);
        let outer_loop = self.enclosing_loop(block);
        [
            breakable.and_then(Block::merge_block),
            outer_loop.and_then(Block::merge_block),
            outer_loop.and_then(Block::continue_target),
        ]
    }

    /// How many loops are around a block.
    pub fn loop_depth(&self, block: Block<'_>) -> usize {
        std::iter::successors(self.enclosing_loop(block), |&header| self.enclosing_loop(header))
            .count()
    }

    /// The header of the innermost selection or loop around a block.
    pub fn enclosing_header(&self, block: Block<'_>) -> Option<Block<'m>> {
        self.function().block_at(self.nest(block).header?)
    }

    /// The headers around a block, innermost first.
    pub fn enclosing_headers(&self, block: Block<'_>) -> impl Iterator<Item = Block<'m>> + '_ {
        std::iter::successors(self.enclosing_header(block), |&header| self.enclosing_header(header))
    }

    /// The header of the innermost loop around a block.
    pub fn enclosing_loop(&self, block: Block<'_>) -> Option<Block<'m>> {
        self.function().block_at(self.nest(block).loop_header?)
    }

    /// How many selections and loops are around a block.
    pub fn depth(&self, block: Block<'_>) -> u32 {
        self.nest(block).depth
    }

    /// Whether a block is in the continue construct of [`Flow::enclosing_loop`].
    pub fn is_continuing(&self, block: Block<'_>) -> bool {
        self.nest(block).continuing
    }

    /// Whether a block is in the continue construct of any loop, its own included.
    pub fn is_in_any_continue_construct(&self, block: Block<'m>) -> bool {
        block.continue_target() == Some(block)
            || std::iter::successors(Some(block), |&inner| self.enclosing_loop(inner))
                .any(|inner| self.is_continuing(inner))
    }

    /// The block that branches back to a loop's header.
    pub fn back_edge_block(&self, header: Block<'m>) -> Option<Block<'m>> {
        header.predecessors().into_iter().find(|&from| self.structurally_dominates(header, from))
    }
}
