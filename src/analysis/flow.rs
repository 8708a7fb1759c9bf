//! Reachability and dominance in one function.
//!
//! *Reachable* follows branches. *Structurally reachable* also follows a header to its merge block
//! and continue target; SPIR-V's rules for constructs use that graph. *Dead* is neither: it is a
//! fact about a block that may well be reachable.

use super::{Dominators, Graph, constructs::Constructs};
use crate::ir::{Block, BlockRef, Function, Id};
use std::sync::{Arc, OnceLock};

/// Nodes are the positions of blocks in the function.
#[derive(Debug)]
pub(super) struct FlowData {
    blocks: Vec<BlockRef>,
    branches: Graph,
    /// The merge block and continue target of each header.
    pub declared: Vec<[Option<usize>; 2]>,
    dominators: OnceLock<Dominators>,
    post_dominators: OnceLock<Dominators>,
    pub constructs: OnceLock<Constructs>,
}

/// The block that `from` names with a label, if it is one of the same function.
fn node_named(from: Block<'_>, label: Id) -> Option<usize> {
    let block = from.function().module().find_block(label)?;
    (block.function() == from.function()).then(|| block.position())
}

fn targets(block: Block<'_>) -> impl Iterator<Item = usize> {
    block.terminator().get().targets().filter_map(move |label| node_named(block, label))
}

fn declared(block: Block<'_>) -> [Option<usize>; 2] {
    let Some(merge) = block.merge_inst() else { return [None; 2] };
    [node_named(block, merge.id_at(0)), node_named(block, merge.id_at(1))]
}

impl FlowData {
    pub fn of(function: Function<'_>) -> FlowData {
        let mut branches = Graph::with_nodes(function.blocks().len());
        for block in function.blocks() {
            targets(block).for_each(|to| branches.add_edge(block.position(), to));
        }
        let blocks = function.blocks().map(Block::handle).collect();
        FlowData::new(blocks, branches, function.blocks().map(declared).collect())
    }

    fn new(blocks: Vec<BlockRef>, branches: Graph, declared: Vec<[Option<usize>; 2]>) -> FlowData {
        let (dominators, post_dominators, constructs) = Default::default();
        FlowData { blocks, branches, declared, dominators, post_dominators, constructs }
    }

    /// Whether a block's position, edges and merge targets are as recorded.
    pub fn describes(&self, block: Block<'_>) -> bool {
        let node = block.position();
        self.blocks.get(node) == Some(&block.handle())
            && self.branches.successors(node).eq(targets(block))
            && self.declared[node] == declared(block)
    }
}

/// All else follows from these fields.
impl PartialEq for FlowData {
    fn eq(&self, other: &Self) -> bool {
        (&self.blocks, &self.branches, &self.declared)
            == (&other.blocks, &other.branches, &other.declared)
    }
}

/// The control flow of one function. A block of another function is in no relation with any.
#[derive(Clone)]
pub struct Flow<'m> {
    function: Function<'m>,
    pub(super) data: Arc<FlowData>,
}

impl<'m> Flow<'m> {
    pub(super) fn new(function: Function<'m>, data: Arc<FlowData>) -> Self {
        Flow { function, data }
    }

    /// The flow as it would be with other branches.
    #[must_use]
    pub fn with_branches(&self, change: impl FnOnce(&mut Graph)) -> Self {
        let FlowData { blocks, branches, declared, .. } = &*self.data;
        let mut branches = branches.clone();
        change(&mut branches);
        Flow::new(
            self.function,
            Arc::new(FlowData::new(blocks.clone(), branches, declared.clone())),
        )
    }

    /// The flow as it would be if `block` branched to `successors` instead.
    #[must_use]
    pub fn if_branching(&self, block: Block<'_>, successors: &[Block<'_>]) -> Self {
        self.with_branches(|branches| {
            branches.clear_edges(block.position());
            successors.iter().for_each(|to| branches.add_edge(block.position(), to.position()));
        })
    }

    /// The function.
    pub fn function(&self) -> Function<'m> {
        self.function
    }

    /// The graph of branches, over the positions of blocks.
    pub fn branches(&self) -> &Graph {
        &self.data.branches
    }

    /// [`Flow::branches`], with edges from each header to its merge block and continue target.
    pub fn structural_graph(&self) -> Graph {
        let mut graph = self.data.branches.clone();
        for (header, declared) in self.data.declared.iter().enumerate() {
            declared.iter().flatten().for_each(|&to| graph.add_edge(header, to));
        }
        graph
    }

    #[inline]
    pub(super) fn node(&self, block: Block<'_>) -> Option<usize> {
        (block.function().handle() == self.function.handle()).then(|| block.position())
    }

    #[inline]
    pub(super) fn related(&self, tree: &Dominators, a: Block<'_>, b: Block<'_>) -> bool {
        self.node(a).zip(self.node(b)).is_some_and(|(a, b)| tree.dominates(a, b))
    }

    #[inline]
    pub(super) fn dominators(&self) -> &Dominators {
        self.data.dominators.get_or_init(|| self.data.branches.dominators(0))
    }

    /// Whether branches lead from the entry to a block.
    #[inline]
    pub fn is_reachable(&self, block: Block<'_>) -> bool {
        self.node(block).is_some_and(|node| self.dominators().contains(node))
    }

    /// Whether both are reachable and every path to `b` has `a`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, a: Block<'_>, b: Block<'_>) -> bool {
        self.related(self.dominators(), a, b)
    }

    /// Whether `b` can reach an exit of the function, and only through `a`.
    #[inline]
    pub fn post_dominates(&self, a: Block<'_>, b: Block<'_>) -> bool {
        self.related(
            self.data.post_dominators.get_or_init(|| self.data.branches.post_dominators()),
            a,
            b,
        )
    }

    /// The nearest other block that dominates a block.
    pub fn immediate_dominator(&self, block: Block<'_>) -> Option<Block<'m>> {
        self.function.block_at(self.dominators().parent(self.node(block)?)?)
    }

    /// The reachable blocks in reverse postorder.
    pub fn reachable_blocks(&self) -> impl DoubleEndedIterator<Item = Block<'m>> + '_ {
        self.dominators().top_down().filter_map(|node| self.function.block_at(node))
    }
}
