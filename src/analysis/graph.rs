//! Directed graphs over small dense numbers, and their dominator trees.
//!
//! These are rebuilt after every edit of an edge. petgraph's dominators keep hash maps and answer
//! a query by walking the tree, which is too slow for that.

use smallvec::SmallVec;

const NONE: u32 = u32::MAX;

/// A directed graph whose nodes are `0..len`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Graph {
    successors: Vec<SmallVec<[u32; 4]>>,
}

impl Graph {
    /// A graph with no edges.
    pub fn with_nodes(len: usize) -> Graph {
        Graph { successors: vec![SmallVec::new(); len] }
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
        let mut stack = Vec::new();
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

    /// The dominator tree, by the iterative algorithm of Cooper, Harvey and Kennedy.
    pub fn dominators(&self, root: usize) -> Dominators {
        let order = self.postorder([root]);
        let mut rank = vec![0; self.len()];
        order.iter().enumerate().for_each(|(n, &node)| rank[node] = n);
        let mut parent = vec![NONE; self.len()];
        let predecessors = self.reversed();
        // Marks the nodes known to be below the current candidate, so that many edges from one
        // long chain (the breaks of a loop) do not each walk all of it.
        let (mut below, mut mark) = (vec![0_u64; self.len()], 0);
        let mut changed = !order.is_empty();
        while std::mem::take(&mut changed) {
            parent[root] = root as u32;
            for &to in order.iter().rev().skip(1) {
                mark += 1;
                let known = predecessors.successors(to).filter(|&from| parent[from] != NONE);
                let common = known.reduce(|mut candidate, mut from| {
                    while from != candidate && below[from] != mark {
                        let lower =
                            if rank[from] < rank[candidate] { &mut from } else { &mut candidate };
                        below[*lower] = mark;
                        *lower = parent[*lower] as usize;
                    }
                    candidate
                });
                let common = common.map_or(NONE, |node| node as u32);
                changed |= std::mem::replace(&mut parent[to], common) != common;
            }
        }

        // Each subtree gets a range of numbers inside its parent's.
        let mut size = vec![1; self.len()];
        for &node in order.iter().filter(|&&node| node != root) {
            size[parent[node] as usize] += size[node];
        }
        let mut span = vec![(NONE, 0); self.len()];
        let mut free = vec![0; self.len()];
        for &node in order.iter().rev() {
            let start = if node == root { 0 } else { free[parent[node] as usize] };
            free[parent[node] as usize] = start + size[node];
            free[node] = start + 1;
            span[node] = (start, start + size[node]);
        }
        Dominators { parent, span, order }
    }
}

/// A dominator tree. Nodes that its root does not reach are not in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dominators {
    parent: Vec<u32>,
    span: Vec<(u32, u32)>,
    order: Vec<usize>,
}

impl Dominators {
    /// Whether the root reaches a node.
    pub fn contains(&self, node: usize) -> bool {
        self.parent[node] != NONE
    }

    /// Whether both are in the tree and every path to `b` has `a`. A node dominates itself.
    pub fn dominates(&self, a: usize, b: usize) -> bool {
        (self.span[a].0..self.span[a].1).contains(&self.span[b].0)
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
