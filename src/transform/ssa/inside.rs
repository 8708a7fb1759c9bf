//! Finding a place in a construct that dominates code outside it. A compiler that rebuilds scopes
//! has to carry whatever is defined there out of its scope.

use crate::transform::{control::splittable, prelude::*};
use std::iter::successors;

/// How many dominators of a use are looked at.
const MAX_DOMINATORS: usize = 24;

/// The dominators of a block that are in a loop, a loop body, a case or an arm that it is not in.
fn scoped_dominators<'m>(cx: Context<'m>, block: Block<'m>) -> Vec<Block<'m>> {
    let flow = cx.flow(block.function());
    let around: Vec<_> = flow.enclosing_headers(block).collect();
    let is_scoped = |&above: &Block<'m>| {
        let header = Some(above).filter(|b| b.is_loop_header()).or(flow.enclosing_header(above));
        header.is_some_and(|header| {
            let has_left_body = flow.is_continuing(block) && !flow.is_continuing(above);
            !around.contains(&header)
                || (has_left_body && flow.enclosing_loop(block) == Some(header))
        })
    };
    let above = successors(flow.immediate_dominator(block), |&b| flow.immediate_dominator(b));
    above.take(MAX_DOMINATORS).filter(is_scoped).collect()
}

impl Proposer<'_> {
    /// Searches the places that dominate `point` from a scope that it is not in.
    pub(super) fn find_inside<'s, T>(
        &'s self,
        point: Inst<'s>,
        mut accept: impl FnMut(Inst<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let cx = self.cx();
        let blocks = scoped_dominators(cx, point.block().or_refuse("it is in no block")?);
        self.find(blocks.iter(), |block| {
            let any = self.pick(block.insts()).and_then(|inst| cx.point_before(inst));
            any.and_then(&mut accept).or_else(|_| accept(block.end()))
        })
    }

    /// Searches the operands that results depend on, with the same chance for each user's opcode.
    pub(super) fn find_operand_by_opcode<'s, T>(
        &'s self,
        mut accept: impl FnMut(Use<'s>) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let cx = self.cx();
        let takes_values =
            |op: Opcode| !op.is_merge() && !matches!(op.op(), Op::Label | Op::Branch);
        self.find_by_opcode(takes_values, |user| {
            require(user.block().is_some_and(|block| cx.is_reachable(block)), "it is unreachable")?;
            let operands: Vec<_> = user.id_operands().filter(|&u| cx.is_live(u)).collect();
            self.find(operands.iter(), |&operand| accept(operand))
        })
    }

    /// Puts a short loop just before an instruction, and returns a place in it.
    pub(super) fn loop_before(&mut self, first: InstRef) -> Result<InstRef, Refusal> {
        may_loop_before(self.cx(), self.cx().module.inst(first))?;
        let (zero, one) = (self.int32(0, true)?, self.int32(1, true)?);
        let trips = self.int32(self.between(1, 3), true)?;
        self.bool_type()?;
        let after = self.split_before(first)?;
        let header = self.fresh();
        let latch = if self.chance(50) { self.fresh() } else { 0 };
        self.apply(AddLoopToCreateIntConstantSynonym {
            constant_id: zero.get(),
            initial_val_id: trips.get(),
            step_val_id: one.get(),
            num_iterations_id: trips.get(),
            block_after_loop_id: after.get(),
            syn_id: self.fresh(),
            loop_id: header,
            ctr_id: self.fresh(),
            temp_id: self.fresh(),
            eventual_syn_id: self.fresh(),
            incremented_ctr_id: self.fresh(),
            cond_id: self.fresh(),
            additional_block_id: latch,
        })?;
        let block = if latch != 0 && self.chance(50) { latch } else { header };
        Ok(self.cx().block(block)?.end().handle())
    }
}

/// The handle of an instruction that [`Proposer::loop_before`] may be given.
pub fn may_loop_before<'m>(cx: Context<'m>, first: Inst<'m>) -> Result<InstRef, Refusal> {
    let block = splittable(cx, cx.point_before(first)?)?;
    // The trips of nested loops multiply.
    require(cx.flow(block.function()).loop_depth(block) < 2, "it runs too often")
        .map(|()| first.handle())
}
