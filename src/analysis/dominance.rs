//! The two rules of dominance. With [`Flow::with_branches`] they say whether edges may change.

use super::Flow;
use crate::ir::{Block, Inst, Use};
use spirv::Op;
use std::iter::successors;

impl<'m> Flow<'m> {
    /// A reachable block that is listed before its immediate dominator.
    pub fn misplaced_block(&self) -> Option<Block<'m>> {
        let tree = self.dominators();
        let node = tree.top_down().find(|&node| tree.parent(node) > Some(node))?;
        self.function().block_at(node)
    }

    /// A use in reachable code of a value whose block does not dominate it, given that `before`
    /// has none. It looks only at blocks that dominate less than they did, or that are newly reached.
    pub fn undominated_use(&self, before: &Flow<'m>) -> Option<Use<'m>> {
        let (old, new) = (before.dominators(), self.dominators());
        let (mut weakened, mut reached) = (Vec::new(), Vec::new());
        for node in new.top_down().filter(|&node| old.parent(node) != new.parent(node)) {
            let above = successors(old.parent(node), |&above| old.parent(above));
            weakened.extend(above.take_while(|&above| !new.dominates(above, node)));
            reached.extend(self.function().block_at(node).filter(|_| !old.contains(node)));
        }
        weakened.sort_unstable();
        weakened.dedup();
        let weakened = weakened.into_iter().filter_map(|node| self.function().block_at(node));
        let fed = reached.iter().flat_map(|block| block.successors()).flat_map(Block::phis);
        let users = reached.iter().flat_map(|block| block.insts()).chain(fed);
        let mut suspects = weakened
            .flat_map(Block::insts)
            .flat_map(Inst::uses)
            .chain(users.flat_map(Inst::id_operands));
        suspects.find(|&operand| self.is_undominated(operand))
    }

    pub(super) fn is_undominated(&self, operand: Use<'_>) -> bool {
        let home = operand.def().filter(|def| def.op() != Op::Label).and_then(Inst::block);
        let needed = operand.point().and_then(Inst::block);
        home.zip(needed).is_some_and(|(home, needed)| {
            self.is_reachable(needed) && !self.dominates(home, needed)
        })
    }
}
