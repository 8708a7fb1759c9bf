//! A selection whose arms are straight lines, and whether they may run unconditionally.

use super::super::{
    edges::plain_successor,
    joins::{decorations_fit_phi, fits_phi, needs_no_decoration},
};
use crate::transform::prelude::*;

pub struct Diamond<'m> {
    pub header: Block<'m>,
    pub condition: Value<'m>,
    /// The blocks of the true arm and of the false arm. The header's direct edge has none.
    pub arms: [Vec<Block<'m>>; 2],
    /// Where the arms meet: the merge block, or one before it.
    pub join: Block<'m>,
}

impl<'m> Diamond<'m> {
    /// The selection under a header, if it may be flattened.
    pub fn under(cx: Context<'m>, header: Block<'m>) -> Result<Self, Refusal> {
        let branch = header.terminator();
        let is_if = header.is_selection_header() && branch.op() == Op::BranchConditional;
        let merge = header.merge_block().filter(|_| is_if).or_refuse("the block heads no if")?;
        // Every guard and select will read it, and the reads of an irrelevant id may come to differ.
        let condition = cx.value(branch.id_at(0))?.relevant()?;
        let flow = cx.flow(header.function());
        let rejoins = flow.dominates(header, merge) && flow.post_dominates(merge, header);
        require(rejoins, "not every path leads to the merge block")?;
        let breaks = |from: &Block<'_>| {
            *from != header
                && from.successors().len() > 1
                && flow.enclosing_header(*from) == Some(header)
        };
        require(!merge.predecessors().iter().any(breaks), "a break needs the selection")?;

        let (mut arms, mut join) = ([Vec::new(), Vec::new()], merge);
        for (arm, label) in arms.iter_mut().zip(branch.targets()) {
            let mut block = cx.block(label)?;
            loop {
                let is_inside = flow.enclosing_header(block) == Some(header);
                require(is_inside || block == merge, "an arm leaves the selection")?;
                if flow.post_dominates(block, header) {
                    break;
                }
                require(block.merge_inst().is_none(), "an arm holds another construct")?;
                let would_wake = cx.facts.is_dead(block) && !cx.facts.is_dead(header);
                require(!would_wake, "a dead block would run")?;
                block.insts().try_for_each(|inst| may_leave_arm(cx, inst))?;
                arm.push(block);
                block = plain_successor(cx, block)?;
            }
            join = block;
        }
        let diamond = Diamond { header, condition, arms, join };
        for phi in join.phis() {
            require(
                phi.ty().is_some_and(|ty| fits_select(cx, ty)),
                "no select takes a phi's type",
            )?;
            let is_two_way = diamond.is_empty() || phi.incoming().len() == 2;
            require(is_two_way, "a phi also takes a value from elsewhere")?;
        }
        Ok(diamond)
    }

    /// Whether both edges of the header go straight to the join, so that no phi there chooses.
    pub fn is_empty(&self) -> bool {
        self.arms.iter().all(Vec::is_empty)
    }

    /// What a phi of the join takes from the true arm and from the false arm.
    pub fn choices(&self, phi: Inst<'_>) -> [Id; 2] {
        self.arms.each_ref().map(|arm| {
            let from = arm.last().unwrap_or(&self.header).id();
            phi.incoming_slot(from).map_or(Id::NONE, |slot| phi.id_at(slot))
        })
    }

    /// The instructions of one arm that need a guard.
    pub fn guarded(&self, arm: usize) -> impl Iterator<Item = Inst<'m>> + '_ {
        self.arms[arm].iter().flat_map(|block| block.insts()).filter(|&inst| needs_guard(inst))
    }
}

/// Whether an instruction stays under the condition. Every extended instruction does.
pub fn needs_guard(inst: Inst<'_>) -> bool {
    !(inst.op().is_pure() || inst.op() == Op::Phi || inst.op().is_terminator())
}

/// The type of the value that stands in for a guarded instruction's when it does not run.
pub fn placeholder_type(inst: Inst<'_>) -> Option<Type<'_>> {
    inst.ty().filter(|ty| !ty.is_void())
}

/// Whether `OpSelect` takes a type that a phi has.
pub fn fits_select(cx: Context<'_>, ty: Type<'_>) -> bool {
    cx.version() >= Version::V1_4 || ty.scalar().is_scalar() || ty.is_pointer()
}

/// Refuses an instruction that can neither run unconditionally nor have a guard of its own.
pub fn may_leave_arm<'m>(cx: Context<'m>, inst: Inst<'m>) -> Result<(), Refusal> {
    if cx.facts.data_of(inst.id()).len() > 0 {
        return Err(Refusal::of(inst, "has a synonym that only holds in its arm"));
    }
    if !needs_guard(inst) {
        let is_harmless = || !inst.op().is_pure() || inst.is_speculatable();
        return cx.strictly(is_harmless, "an instruction is only safe under its condition");
    }
    require(!inst.op().is_barrier(), "an arm holds a barrier")?;
    match placeholder_type(inst) {
        Some(ty) => {
            require(fits_phi(ty) && !ty.is_pointer(), "no phi can carry a guarded result")?;
            decorations_fit_phi(cx, inst)?;
        }
        None => require(inst.uses().len() == 0, "a void result would not reach its uses")?,
    }
    cx.strictly(
        || !cx.is_convergent(inst) && needs_no_decoration(cx, inst),
        "an arm has a convergent or decorated instruction",
    )
}
