//! The parts of a loop, and the values that outlive it.

use super::extent::{extent, reshapable};
use crate::transform::{
    control::joins::{decorations_fit_phi, fits_phi},
    prelude::*,
};
use spirv::LoopControl;

/// A loop without convergent instructions.
pub struct Loop<'m> {
    pub header: Block<'m>,
    pub merge: Block<'m>,
    /// The back-edge block.
    pub latch: Block<'m>,
    /// The header and all inside, as listed.
    pub blocks: Vec<Block<'m>>,
}

impl<'m> Loop<'m> {
    /// The loop that a block heads.
    pub fn at(cx: Context<'m>, label: impl Into<Id>) -> Result<Self, Refusal> {
        let header = reshapable(cx, label)?;
        let merge = header.merge_block().filter(|_| header.is_loop_header());
        let merge = merge.ok_or(Refusal::of(header, "heads no loop"))?;
        let latch = cx.flow(header.function()).back_edge_block(header);
        let blocks = extent(cx, header, merge);
        cx.solitary(&blocks)?;
        Ok(Loop { header, merge, latch: latch.or_refuse("the loop has no back edge")?, blocks })
    }

    /// Whether a block is the header or inside.
    pub fn contains(&self, block: Block<'_>) -> bool {
        self.blocks.binary_search_by_key(&block.position(), |b| b.position()).is_ok()
    }

    /// Refuses unless the back edge and the merge block are reachable, and the loop control promises
    /// nothing about iterations.
    pub fn may_shift_iterations(&self, cx: Context<'m>) -> Result<(), Refusal> {
        cx.reachable_block(self.latch)?;
        cx.reachable_block(self.merge)?;
        let hints = LoopControl::UNROLL | LoopControl::DONT_UNROLL;
        require(
            self.header.end().word(2) & !hints.bits() == 0,
            "the loop's control counts iterations",
        )
    }

    /// The uses of a result after the loop. One in a phi of the merge block counts as inside.
    pub fn later_uses(&self, def: Inst<'m>) -> impl Iterator<Item = Use<'m>> + '_ {
        def.uses().filter(|u| u.point().and_then(Inst::block).is_some_and(|b| !self.contains(b)))
    }

    /// Those of some results that are used after the loop.
    pub fn outliving(&self, defs: impl Iterator<Item = Inst<'m>>) -> Vec<Inst<'m>> {
        defs.filter(|&def| self.later_uses(def).next().is_some()).collect()
    }

    /// What it takes to join a result with its copy in a phi that its later uses name instead.
    pub fn join(&self, cx: Context<'m>, (def, phi): (Id, Id)) -> Result<Join, Refusal> {
        let value = cx.value(def)?;
        value.such_that(fits_phi(value.ty) && !value.ty.is_pointer(), "fits no phi")?;
        decorations_fit_phi(cx, value.def)?;
        let is_reached =
            |u: Use<'m>| u.point().and_then(Inst::block).is_some_and(|b| cx.is_reachable(b));
        value.such_that(self.later_uses(value.def).all(is_reached), "has an unreachable use")?;
        let uses = self.later_uses(value.def).map(Use::handle).collect();
        Ok(Join { ty: value.ty.id(), def, phi, uses })
    }
}

/// A result of a loop, and the phi that takes over its uses after the loop.
pub struct Join {
    ty: Id,
    pub def: Id,
    phi: Id,
    uses: Vec<OperandRef>,
}

impl Join {
    /// Puts the phi first in a block.
    pub fn add(
        self,
        edit: &mut Edit<'_>,
        block: BlockRef,
        incoming: impl IntoIterator<Item = (Id, Id)>,
    ) {
        self.uses.into_iter().for_each(|operand| edit.set_operand(operand, self.phi));
        edit.prepend(block, Instruction::phi(self.ty, self.phi, incoming));
        edit.copy_decorations(self.def, self.phi);
    }
}

/// An instruction with its result and operands renamed. A new result gets the old one's decorations.
pub fn renamed_copy(edit: &mut Edit<'_>, inst: InstRef, rename: impl Fn(Id) -> Id) -> Instruction {
    let mut copy = edit.inst(inst).get().clone();
    if let Some(id) = copy.id().some() {
        edit.copy_decorations(id, rename(id));
        copy.set_id(rename(id));
    }
    copy.map_ids(rename);
    copy
}

/// Searches the loops. It makes one if none will do, and now and then even if one would.
pub fn find_loop<T>(
    p: &mut Proposer<'_>,
    accept: impl for<'m> Fn(&'m Proposer<'_>, Loop<'m>) -> Result<T, Refusal>,
) -> Result<T, Refusal> {
    let find = |p: &Proposer<'_>| {
        p.find_block_with(Op::LoopMerge, |header| accept(p, Loop::at(p.cx(), header)?))
    };
    p.find_or_make(find, WrapRegionInLoop::propose)
}
