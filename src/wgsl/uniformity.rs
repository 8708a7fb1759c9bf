//! Whether WGSL's static analysis is sure to find every barrier in uniform control flow.
//!
//! This is coarser than that analysis: a variable is uniform everywhere or nowhere, and parameters
//! and the results of calls never are.

use super::structure::Node;
use crate::ir::{Block, Id, IdSet, Inst, OpClass};
use spirv::Op;

bitflags::bitflags! {
    /// The ways other than their end by which some statements can be left.
    #[derive(Clone, Copy, Default, PartialEq, Eq)]
    struct Exits: u8 {
        const BREAK = 1;
        const LOOP = 1 << 1;
        const RETURN = 1 << 2;
    }
}

struct Analysis<'a, 'm> {
    /// Whether an instruction is a barrier, or leads to one.
    waits: &'a dyn Fn(Inst<'m>) -> bool,
    /// Whether a global variable is the same for every invocation.
    is_shared_constant: &'a dyn Fn(Inst<'m>) -> bool,
    /// The values, local variables and loop headers that may differ between invocations.
    varying: IdSet,
    is_violated: bool,
}

pub fn is_uniform<'m>(
    nodes: &[Node<'m>],
    waits: &dyn Fn(Inst<'m>) -> bool,
    is_shared_constant: &dyn Fn(Inst<'m>) -> bool,
) -> bool {
    let mut analysis =
        Analysis { waits, is_shared_constant, varying: IdSet::default(), is_violated: false };
    loop {
        let count = analysis.varying.len();
        analysis.walk(nodes, false);
        if analysis.is_violated || analysis.varying.len() == count {
            return !analysis.is_violated;
        }
    }
}

impl<'m> Analysis<'_, 'm> {
    fn varies(&self, def: Option<Inst<'m>>) -> bool {
        def.is_some_and(|def| match def.op() {
            Op::FunctionParameter => true,
            Op::Variable if def.block().is_none() => !(self.is_shared_constant)(def),
            _ => self.varying.contains(&def.id()),
        })
    }

    fn mark(&mut self, id: Id, varies: bool) {
        self.varying.extend(varies.then_some(id));
    }

    fn code(&mut self, block: Block<'m>, diverged: bool) {
        for inst in block.insts().filter(|inst| !inst.op().is_structural()) {
            self.is_violated |= diverged && (self.waits)(inst);
            let is_plain = inst.op().is_pure()
                || inst.glsl_op().is_some()
                || matches!(inst.op(), Op::Load | Op::Store);
            let is_plain = is_plain && !inst.is_convergent() && !inst.op().is_image_read();
            let varies =
                diverged || !is_plain || inst.id_operands().any(|it| self.varies(it.def()));
            self.mark(inst.id(), varies && inst.id() != Id::NONE);
            let pointers = inst
                .id_operands()
                .filter_map(|it| it.def())
                .filter(|def| def.ty().is_some_and(|ty| ty.is_pointer()));
            let only_reads = inst.op() == Op::Load || inst.ty().is_some_and(|ty| ty.is_pointer());
            pointers
                .filter(|_| !only_reads)
                .for_each(|pointer| self.mark(pointer.root_pointer().id(), varies));
        }
    }

    /// Gives whether control flow may have diverged at the end, and how else it can leave.
    fn walk(&mut self, nodes: &[Node<'m>], mut diverged: bool) -> (bool, Exits) {
        let mut all = Exits::empty();
        for node in nodes {
            let (inner, exits) = match node {
                Node::Code(block) => {
                    self.code(*block, diverged);
                    continue;
                }
                Node::Edge(from, to) => {
                    for phi in to.phis() {
                        let value = phi.incoming_slot(from.id()).and_then(|slot| phi.def_at(slot));
                        self.mark(phi.id(), diverged || self.varies(value));
                    }
                    continue;
                }
                Node::If { header, arms } => {
                    self.branches(*header, arms.iter().map(|arm| &arm[..]), diverged)
                }
                Node::Switch { header, cases, .. } => {
                    let (inner, exits) =
                        self.branches(*header, cases.iter().map(|it| &it.body[..]), diverged);
                    (inner, exits - Exits::BREAK)
                }
                Node::Loop(it) => {
                    let (inner, exits) =
                        self.walk(&it.body, diverged || self.varying.contains(&it.header.id()));
                    let (mut inner, _) = self.walk(&it.continuing, inner);
                    inner |=
                        it.exit.is_some_and(|(block, _)| self.varies(block.terminator().def_at(0)));
                    self.mark(it.header.id(), inner);
                    (inner, exits & Exits::RETURN)
                }
                Node::Break => (diverged, Exits::BREAK),
                Node::Continue | Node::Leave(_) => (diverged, Exits::LOOP),
                Node::End(_) => (diverged, Exits::RETURN),
            };
            // Control flow comes together again after a statement that has no other way out.
            diverged |= inner && !exits.is_empty();
            all |= exits;
        }
        (diverged, all)
    }

    fn branches<'n>(
        &mut self,
        header: Block<'m>,
        arms: impl Iterator<Item = &'n [Node<'m>]>,
        diverged: bool,
    ) -> (bool, Exits)
    where
        'm: 'n,
    {
        let diverged = diverged || self.varies(header.terminator().def_at(0));
        let ends = arms.map(|arm| self.walk(arm, diverged));
        ends.fold((diverged, Exits::empty()), |all, end| (all.0 || end.0, all.1 | end.1))
    }
}
