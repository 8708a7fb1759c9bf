//! Directed graphs over small dense numbers, and their dominator trees.
//!
//! These are rebuilt after every edit of an edge. petgraph's dominators keep hash maps and answer
//! a query by walking the tree, which is too slow for that.

use smallvec::SmallVec;
use std::sync::OnceLock;

const NONE: u32 = u32::MAX;

/// A directed graph whose nodes are `0..len`.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Graph {
    successors: Vec<SmallVec<[u32; 4]>>,
}

/// `SmallVec`'s own clone goes item by item.
impl Clone for Graph {
    fn clone(&self) -> Graph {
        Graph { successors: self.successors.iter().map(|to| SmallVec::from_slice(to)).collect() }
    }
}

impl Graph {
    /// A graph with no edges.
    pub fn with_nodes(len: usize) -> Graph {
        Graph { successors: (0..len).map(|_| SmallVec::new()).collect() }
    }

    /// The number of nodes.
    pub fn len(&self) -> usize {
        self.successors.len()
    }

    /// Adds an edge. Repeats do no harm.
    pub fn add_edge(&mut self, from: usize, to: usize) {
        self.successors[from].push(to as u32);
    }

    /// Removes the edges that leave a node.
    pub fn clear_edges(&mut self, from: usize) {
        self.successors[from].clear();
    }

    /// The nodes that a node has edges to.
    pub fn successors(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        self.successors[node].iter().map(|&to| to as usize)
    }

    /// The graph with every edge turned round.
    pub fn reversed(&self) -> Graph {
        let mut reversed = Graph::with_nodes(self.len());
        for from in 0..self.len() {
            self.successors(from).for_each(|to| reversed.add_edge(to, from));
        }
        reversed
    }

    /// The nodes that `roots` reach, each after those that a depth-first search finds through it.
    pub fn postorder(&self, roots: impl IntoIterator<Item = usize>) -> Vec<usize> {
        let mut order = Vec::with_capacity(self.len());
        let mut seen = vec![false; self.len()];
        let mut stack = Vec::with_capacity(self.len());
        let mut enter = |node: usize, stack: &mut Vec<_>| {
            if seen.get(node) == Some(&false) {
                seen[node] = true;
                stack.push((node, self.successors[node].iter()));
            }
        };
        for root in roots {
            enter(root, &mut stack);
            while let Some((node, successors)) = stack.last_mut() {
                match successors.next() {
                    Some(&next) => enter(next as usize, &mut stack),
                    None => {
                        order.push(*node);
                        stack.pop();
                    }
                }
            }
        }
        order
    }

    /// The post-dominator tree, under an added root after every node that has no successor.
    pub fn post_dominators(&self) -> Dominators {
        let (mut reversed, exit) = (self.reversed(), self.len());
        let exits = (0..exit).filter(|&node| self.successors[node].is_empty());
        reversed.successors.push(exits.map(|node| node as u32).collect());
        reversed.dominators(exit)
    }

    /// The dominator tree. A node's parent is the nearest common ancestor of its predecessors. One
    /// pass over the forward edges gives that for a reducible graph, and any other is mended.
    pub fn dominators(&self, root: usize) -> Dominators {
        let order = self.postorder([root]);
        let mut rank = vec![0; self.len()];
        order.iter().zip(0..).for_each(|(&node, n)| rank[node] = n);
        let mut tree = Dominators {
            parent: vec![NONE; self.len()],
            span: vec![(NONE, 0); self.len()],
            order,
            by_number: OnceLock::new(),
        };
        if tree.order.is_empty() {
            return tree;
        }
        let common = |parent: &[u32], mut a: u32, mut b: u32| {
            while a != b {
                let lower = if rank[a as usize] < rank[b as usize] { &mut a } else { &mut b };
                *lower = parent[*lower as usize];
            }
            a
        };

        // Each search starts from the node's previous predecessor, so many edges from one long chain
        // (the breaks of a loop) do not each walk all of it.
        let (mut latest, mut is_acyclic) = (vec![NONE; self.len()], true);
        tree.parent[root] = root as u32;
        for &from in tree.order.iter().rev() {
            for to in self.successors(from) {
                if rank[to] >= rank[from] {
                    is_acyclic = false;
                    continue;
                }
                let above = match std::mem::replace(&mut latest[to], from as u32) {
                    NONE => from as u32,
                    before => common(&tree.parent, before, from as u32),
                };
                if rank.get(tree.parent[to] as usize) < Some(&rank[above as usize]) {
                    tree.parent[to] = above;
                }
            }
        }

        loop {
            tree.number_subtrees(&mut latest);
            let mut is_settled = true;
            for &from in tree.order.iter().rev().filter(|_| !is_acyclic) {
                for to in self.successors(from) {
                    if !tree.dominates(tree.parent[to] as usize, from) {
                        tree.parent[to] = common(&tree.parent, tree.parent[to], from as u32);
                        is_settled = false;
                    }
                }
            }
            if is_settled {
                return tree;
            }
        }
    }
}

/// A dominator tree. Nodes that its root does not reach are not in it.
#[derive(Debug)]
pub struct Dominators {
    parent: Vec<u32>,
    /// Each node's subtree, as a range of preorder numbers.
    span: Vec<(u32, u32)>,
    order: Vec<usize>,
    /// The node at the start of each span.
    by_number: OnceLock<Vec<u32>>,
}

impl Dominators {
    /// Gives each subtree a range of numbers inside its parent's. `counts` is scratch space.
    fn number_subtrees(&mut self, counts: &mut [u32]) {
        let Some((&root, below)) = self.order.split_last() else { return };
        counts.fill(1);
        below.iter().for_each(|&node| counts[self.parent[node] as usize] += counts[node]);
        // From here on, a numbered node's count is the next free number in its range.
        self.span[root] = (0, std::mem::replace(&mut counts[root], 1));
        for &node in below.iter().rev() {
            let (parent, size) = (self.parent[node] as usize, counts[node]);
            let start = counts[parent];
            self.span[node] = (start, start + size);
            (counts[parent], counts[node]) = (start + size, start + 1);
        }
    }

    /// Whether the root reaches a node.
    pub fn contains(&self, node: usize) -> bool {
        self.parent[node] != NONE
    }

    /// Whether both are in the tree and every path to `b` has `a`. A node dominates itself.
    pub fn dominates(&self, a: usize, b: usize) -> bool {
        (self.span[a].0..self.span[a].1).contains(&self.span[b].0)
    }

    /// The nodes that `top` dominates and `end` does not, in rising order.
    pub fn between(&self, top: usize, end: Option<usize>) -> Vec<usize> {
        let by_number = self.by_number.get_or_init(|| {
            let mut nodes = vec![0; self.order.len()];
            self.order.iter().for_each(|&node| nodes[self.span[node].0 as usize] = node as u32);
            nodes
        });
        let ((first, last), (skip, resume)) =
            (self.span[top], end.map_or((NONE, 0), |end| self.span[end]));
        let numbers = (first..last.min(skip)).chain(first.max(skip).max(resume)..last);
        let mut nodes: Vec<_> = numbers.map(|number| by_number[number as usize] as usize).collect();
        nodes.sort_unstable();
        nodes
    }

    /// The immediate dominator.
    pub fn parent(&self, node: usize) -> Option<usize> {
        Some(self.parent[node] as usize).filter(|&parent| self.contains(node) && parent != node)
    }

    /// The nodes in reverse postorder of the graph, so each comes after its dominators.
    pub fn top_down(&self) -> impl DoubleEndedIterator<Item = usize> + '_ {
        self.order.iter().rev().copied()
    }
}
