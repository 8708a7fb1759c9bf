//! Structured control flow.
//!
//! SPIR-V states its rules for each construct's set of blocks, which costs a pass per level of
//! nesting. Here one pass down the structural dominator tree gives each block its [`Place`], and
//! each edge is then judged by the places of its two ends. Blocks that are not structurally
//! reachable are in no construct, and few rules apply to them.
//!
//! Blocks are their positions in the function.

use super::{
    Rule,
    invalid::{Check, Validity},
};
use crate::{
    analysis::{Flow, Graph},
    ir::{Block, Inst},
};
use spirv::Op;

const NO_LOOP: &str = "a back edge must go to a loop header";

/// A block and what its merge instruction declares.
struct Node<'m> {
    block: Block<'m>,
    merge: Option<usize>,
    continue_target: Option<usize>,
    /// The position in reverse postorder, if the block is structurally reachable.
    rank: Option<usize>,
    /// The reachable header that names this block as its merge block or continue target.
    named_by: Option<usize>,
    place: Place,
}

/// The constructs around a block. A header is outside its own.
#[derive(Clone, Copy, Default)]
struct Place {
    header: Option<usize>,
    loop_header: Option<usize>,
    /// The innermost switch, unless a loop is inside it.
    switch: Option<usize>,
    /// The first block of the case of that switch.
    case: Option<usize>,
    /// In the continue construct of the innermost loop.
    continuing: bool,
    /// In the continue construct of any loop.
    must_continue: bool,
}

struct Structure<'f, 'm> {
    nodes: Vec<Node<'m>>,
    branches: &'f Graph,
    /// The structurally reachable blocks, in reverse postorder.
    order: Vec<usize>,
}

pub(super) fn check(flow: &Flow<'_>) -> Validity {
    let mut structure = Structure::of(flow)?;
    let graph = structure.graph();
    structure.place_blocks(&graph)?;
    structure.check_unreachable(&graph)?;
    structure.check_edges()?;
    structure.check_selections()?;
    structure.check_switches()
}

impl<'f, 'm> Structure<'f, 'm> {
    fn of(flow: &'f Flow<'m>) -> Result<Self, super::Invalid> {
        let node = |block: Block<'m>| Node {
            block,
            merge: block.merge_block().map(Block::position),
            continue_target: block.continue_target().map(Block::position),
            rank: None,
            named_by: None,
            place: Place::default(),
        };
        let nodes: Vec<_> = flow.function().blocks().map(node).collect();
        let mut is_merge = vec![false; nodes.len()];
        for (header, node) in nodes.iter().enumerate() {
            let Some(merge) = node.merge else { continue };
            let check = Rule::Merge.on(node.block.end());
            let is_taken = std::mem::replace(&mut is_merge[merge], true);
            check.forbid(is_taken, "the merge block is already that of another header")?;
            let coincides =
                node.continue_target.is_some_and(|target| [header, target].contains(&merge));
            check.forbid(coincides, "a loop's merge block is its header or its continue target")?;
        }
        Ok(Structure { nodes, branches: flow.branches(), order: Vec::new() })
    }

    fn at(&self, rule: Rule, block: usize) -> Check<'m> {
        rule.on(self.terminator(block))
    }

    fn terminator(&self, block: usize) -> Inst<'m> {
        self.nodes[block].block.terminator()
    }

    fn is_switch(&self, block: usize) -> bool {
        self.terminator(block).op() == Op::Switch
    }

    /// The declared edges come first, so that a construct is ordered before what follows it.
    fn graph(&self) -> Graph {
        let mut graph = Graph::with_nodes(self.nodes.len());
        for (from, node) in self.nodes.iter().enumerate() {
            let declared = node.merge.into_iter().chain(node.continue_target);
            declared.chain(self.branches.successors(from)).for_each(|to| graph.add_edge(from, to));
        }
        graph
    }

    fn place_blocks(&mut self, graph: &Graph) -> Validity {
        let dominators = graph.dominators(0);
        self.order = dominators.top_down().collect();
        for (rank, block) in dominators.top_down().enumerate() {
            self.nodes[block].rank = Some(rank);
            if let Some(parent) = dominators.parent(block) {
                self.nodes[block].place = self.place_below(parent, block);
            }
            let node = &self.nodes[block];
            let check = Rule::Merge.on(node.block.end());
            let target = node.continue_target.filter(|&target| target != block);
            for named in node.merge.into_iter().chain(target) {
                let cause = "a header must dominate its merge block and its continue target";
                check.require(dominators.parent(named) == Some(block), cause)?;
                self.nodes[named].named_by = Some(block);
            }
        }
        Ok(())
    }

    /// Even among blocks that are in no construct, only a loop makes a cycle.
    fn check_unreachable(&self, graph: &Graph) -> Validity {
        let all = 0..self.nodes.len();
        if self.order.len() == all.len() {
            return Ok(());
        }
        let mut is_target = vec![false; all.len()];
        all.clone().flat_map(|from| graph.successors(from)).for_each(|to| is_target[to] = true);
        let roots = all.clone().filter(|&block| block == 0 || !is_target[block]).chain(all);
        let mut is_done = vec![false; self.nodes.len()];
        for from in graph.postorder(roots).into_iter().filter(|&b| self.nodes[b].rank.is_none()) {
            let is_reached = |block: usize| self.nodes[block].rank.is_some();
            let node = &self.nodes[from];
            let cause = "an unreachable loop has a reachable continue target";
            Rule::Merge
                .on(node.block.end())
                .forbid(node.continue_target.is_some_and(is_reached), cause)?;
            for to in self.branches.successors(from).filter(|&to| !is_reached(to) && !is_done[to]) {
                self.at(Rule::BackEdge, from).some(self.nodes[to].continue_target, NO_LOOP)?;
            }
            is_done[from] = true;
        }
        Ok(())
    }

    /// The place of a block, given its immediate structural dominator.
    fn place_below(&self, parent: usize, block: usize) -> Place {
        let Node { merge, continue_target, place, .. } = self.nodes[parent];
        if merge == Some(block) {
            return place;
        }
        let inside = self.place_inside(parent);
        match merge {
            Some(_) if continue_target == Some(block) => {
                Place { continuing: true, must_continue: true, ..inside }
            }
            Some(_) if self.is_switch(parent) => Place { case: Some(block), ..inside },
            _ => inside,
        }
    }

    /// The place from which a block's terminator branches: a header's is inside its construct.
    fn place_inside(&self, block: usize) -> Place {
        let (node, header) = (&self.nodes[block], Some(block));
        match (node.merge, node.continue_target) {
            (None, _) => node.place,
            (Some(_), None) if self.is_switch(block) => {
                Place { header, switch: header, case: None, ..node.place }
            }
            (Some(_), None) => Place { header, ..node.place },
            (Some(_), Some(_)) => Place {
                header,
                loop_header: header,
                switch: None,
                case: None,
                continuing: false,
                ..node.place
            },
        }
    }

    fn is_back_edge(&self, from: usize, to: usize) -> bool {
        self.nodes[to].rank <= self.nodes[from].rank
    }

    fn check_edges(&self) -> Validity {
        let mut latches = vec![None; self.nodes.len()];
        for &from in &self.order {
            let (place, check) = (self.place_inside(from), self.at(Rule::BackEdge, from));
            let mut is_latch = false;
            for to in self.branches.successors(from).filter(|&to| self.is_back_edge(from, to)) {
                let target = check.some(self.nodes[to].continue_target, NO_LOOP)?;
                let fits = if target == to {
                    from == to
                } else {
                    place.header == Some(to) && place.continuing
                };
                check.require(fits, "a back edge must end its loop's continue construct")?;
                let is_second = latches[to].replace(from).is_some_and(|other| other != from);
                check.forbid(is_second, "a loop has two back edges")?;
                is_latch = true;
            }
            for to in self.branches.successors(from).filter(|&to| !self.is_back_edge(from, to)) {
                self.check_forward_edge(from, place, is_latch, to)?;
            }
            let ends = place.must_continue && self.branches.successors(from).next().is_none();
            self.at(Rule::ConstructExit, from)
                .forbid(ends, "a continue construct must reach its back edge")?;
        }
        for &header in self.order.iter().filter(|&&h| self.nodes[h].continue_target.is_some()) {
            let check = Rule::BackEdge.on(self.nodes[header].block.end());
            check.some(latches[header], "the loop has no back edge")?;
        }
        Ok(())
    }

    fn check_forward_edge(&self, from: usize, place: Place, is_latch: bool, to: usize) -> Validity {
        let (target, exit) = (&self.nodes[to], self.at(Rule::ConstructExit, from));
        let label = target.block.id();
        let named_by = target.named_by;
        if is_latch {
            let breaks = named_by == place.header
                && named_by.is_some_and(|h| self.nodes[h].merge == Some(to));
            return exit.require(
                breaks,
                "a back-edge block may only branch to its loop's header and merge block",
            );
        }
        if let Some(header) = named_by {
            let may_leave = match self.nodes[header].continue_target {
                Some(_) => named_by == place.loop_header && !place.continuing,
                None => named_by == place.header || named_by == place.switch,
            };
            return exit.require(
                may_leave,
                format_args!("{label} is no exit of the innermost construct, loop or switch"),
            );
        }
        if (target.place.header, target.place.continuing) == (place.header, place.continuing) {
            return Ok(());
        }
        // A branch into the middle of a construct takes that part out of it, so the rules for
        // entries and exits are one.
        exit.fail(format_args!("{label} is in another construct, and is not its header"))
    }

    /// A conditional with no `OpSelectionMerge` may have only one target that is not already the
    /// merge block, continue target or branch target of something before it.
    fn check_selections(&self) -> Validity {
        let mut is_known = vec![false; self.nodes.len()];
        for &block in &self.order {
            let node = &self.nodes[block];
            node.merge.into_iter().chain(node.continue_target).for_each(|to| is_known[to] = true);
            let op = self.terminator(block).op();
            if op != Op::Branch {
                let is_new = |&to: &usize| !std::mem::replace(&mut is_known[to], true);
                let diverges = self.branches.successors(block).filter(is_new).count() > 1;
                let is_unmerged =
                    !node.block.is_selection_header() && (diverges || op == Op::Switch);
                self.at(Rule::UnmergedBranch, block)
                    .forbid(is_unmerged, "a selection needs a merge instruction")?;
            }
        }
        Ok(())
    }

    fn check_switches(&self) -> Validity {
        let mut switches =
            self.order.iter().copied().filter(|&block| self.is_switch(block)).peekable();
        if switches.peek().is_none() {
            return Ok(());
        }
        let mut is_case = vec![false; self.nodes.len()];
        for switch in switches.clone() {
            for case in
                self.branches.successors(switch).filter(|&to| Some(to) != self.nodes[switch].merge)
            {
                let is_own = self.nodes[case].place.header == Some(switch);
                self.at(Rule::Switch, switch)
                    .require(is_own, "a switch must dominate its cases")?;
                is_case[case] = true;
            }
        }
        let falls_to = self.fall_throughs(&is_case)?;
        switches.try_for_each(|switch| self.check_case_order(switch, &falls_to))
    }

    /// The case that each case falls through to.
    fn fall_throughs(&self, is_case: &[bool]) -> Result<Vec<Option<usize>>, super::Invalid> {
        let mut falls_to = vec![None; self.nodes.len()];
        let mut falls_from = vec![None; self.nodes.len()];
        // The rank of the earliest block from which branches alone lead to each block. As in
        // spirv-val, an edge counts only if they lead to it from the start of its case.
        let mut origins: Vec<_> = self.nodes.iter().map(|node| node.rank).collect();
        for &from in &self.order {
            let place = self.place_inside(from);
            let case =
                place.case.filter(|&case| is_case[case] && origins[from] <= self.nodes[case].rank);
            for to in self.branches.successors(from).filter(|&to| !self.is_back_edge(from, to)) {
                origins[to] = origins[to].min(origins[from]);
                let starts_case = self.nodes[to].place.case == Some(to);
                let Some(case) = case.filter(|_| starts_case) else { continue };
                let check = self.at(Rule::Switch, from);
                check.require(is_case[to], "a case may only enter another at its start")?;
                check.require(
                    *falls_to[case].get_or_insert(to) == to,
                    "a case falls through to two",
                )?;
                check.require(
                    *falls_from[to].get_or_insert(case) == case,
                    "two cases fall through to one",
                )?;
            }
        }
        Ok(falls_to)
    }

    /// A case is listed just before the one it falls through to, directly or by way of the default.
    fn check_case_order(&self, switch: usize, falls_to: &[Option<usize>]) -> Validity {
        let mut targets = self.branches.successors(switch);
        let default = targets.next();
        let is_listed = self.branches.successors(switch).skip(1).any(|case| Some(case) == default);
        let mut cases = targets.peekable();
        while let Some(case) = cases.next() {
            let next = cases.peek().copied();
            let wanted = match falls_to[case] {
                _ if Some(case) == self.nodes[switch].merge || next == Some(case) => None,
                Some(to) if Some(to) == default && !is_listed => falls_to[to],
                to => to,
            };
            let cause = "a case must be listed just before the one it falls through to";
            self.at(Rule::Switch, switch).require(wanted.is_none() || wanted == next, cause)?;
        }
        Ok(())
    }
}

/// Graphs in the notation of [`super::tests::flow`].
#[cfg(test)]
#[rustfmt::skip]
pub(super) const GRAPHS: &[(Option<Rule>, &str)] = { use Rule::*; &[
    (Some(Merge), "h if:m a m; a if:m m m; m"),
    (Some(Merge), "h loop:m:m m; m"),
    (Some(Merge), "h if:m a b; a if:b b b; b m; m"),
    (Some(Merge), "h loop:m:c a; a if:c c c; c h; m"),
    (Some(BackEdge), "a b; b a"),
    (Some(BackEdge), "h loop:m:c m; c c; m"),
    (Some(BackEdge), "a; dead dead"),
    (Some(Merge), "a; dead loop:m:a a; m"),
    (Some(BackEdge), "h loop:m:c a; a h; c h; m"),
    (Some(BackEdge), "h loop:m:h a; a h m; m"),
    (Some(BackEdge), "h loop:m:c c; c if:d h d; d m; m"),
    (None, "h loop:m:h h m; m"),
    (None, "h loop:m:c m; c h; m"),
    (None, "h loop:m:c c; c loop:d:c c d; d h m; m"),
    (Some(ConstructExit), "h if:m a m; a if:n b n; b m; n m; m"),
    (Some(ConstructExit), "h loop:m:c i; i loop:n:d m; d i; n c; c h; m"),
    (Some(ConstructExit), "h loop:m:c c; c d m; d h; m"),
    (Some(ConstructExit), "h loop:m:c c; c if:d a d; a; d h; m"),
    (Some(ConstructExit), "h switch:m a; a switch:n b; b m; n m; m"),
    (Some(ConstructExit), "h if:m a m; a b; m b; b"),
    (None, "h loop:m:c s; s switch:n a b; a m c; b if:o n o; o n; n c; c h m; m"),
    (None, "h if:m a m; a m; m; dead a m"),
    (Some(UnmergedBranch), "h a b; a; b"),
    (Some(UnmergedBranch), "h loop:m:c a b; a c; b c; c h; m"),
    (None, "h if:m a m; a b m; b m; m"),
    (Some(Switch), "h loop:m:c s; s switch:n n m; n c; c h; m"),
    (Some(Switch), "h switch:m m a b; a m; b a; m"),
    (Some(Switch), "h switch:m m a b c; a c; b c; c m; m"),
    (Some(Switch), "h switch:m m a b c; a b c; b m; c m; m"),
    (Some(Switch), "h switch:m a b; a j; b j; j m; m"),
    (None, "h switch:m d a a b; a d; d b; b m; m"),
    (None, "h switch:m m b a; a if:n x x; x; n b; b m; m"),
]};
