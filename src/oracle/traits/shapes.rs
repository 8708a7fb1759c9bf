//! Traits of how instructions stand to each other. Each is a name and a test.

use super::{Table, switches};
use crate::{
    analysis::{Analyses, Flow},
    ir::{Block, Holds, IdSet, Inst, Module, OpClass, Type, Use},
};
use spirv::{Decoration, Op};
use std::iter::successors;

const OF_BLOCKS: Table<for<'m> fn(&Flow<'m>, Block<'m>) -> bool> = &[
    ("unreachable block", |flow, block| !flow.is_structurally_reachable(block)),
    ("unreachable merge block", |flow, block| {
        block.merge_block().is_some_and(|merge| !flow.is_reachable(merge))
    }),
    ("unreachable continue target", |flow, block| {
        block.continue_target().is_some_and(|target| !flow.is_reachable(target))
    }),
    ("single-block loop", |_, block| block.continue_target() == Some(block)),
    ("conditional back edge", |flow, block| {
        block.is_loop_header()
            && flow.back_edge_block(block).is_some_and(|last| last.successors().len() > 1)
    }),
    ("back edge listed after its loop's merge block", |flow, block| {
        let last = block.is_loop_header().then(|| flow.back_edge_block(block)).flatten();
        last.zip(block.merge_block())
            .is_some_and(|(last, merge)| last.position() > merge.position())
    }),
    ("loop header that is a merge block or a continue target", |_, block| {
        block.is_loop_header()
            && (block.merge_of().is_some()
                || block.continue_of().is_some_and(|header| header != block))
    }),
    ("conditional with equal targets", |_, block| {
        block.terminator().op() == Op::BranchConditional && block.successors().len() == 1
    }),
    ("loop listed before a branch into it", |flow, block| {
        let enters_late = |from: &Block<'_>| {
            from.position() > block.position()
                && !flow.dominates(block, *from)
                && flow.is_reachable(*from)
        };
        block.is_loop_header()
            && block.merge_of().is_some()
            && block.predecessors().iter().any(enters_late)
    }),
    ("merge block listed before its header", |_, block| {
        block.merge_block().is_some_and(|merge| merge.position() < block.position())
    }),
    ("unreachable block listed before its predecessors", |flow, block| {
        let first = block.predecessors().iter().map(|from| from.position()).min();
        !flow.is_reachable(block) && first.is_some_and(|first| first > block.position())
    }),
    ("continue target listed before its loop", |_, block| {
        block.continue_target().is_some_and(|target| target.position() < block.position())
    }),
    ("unreachable end of a function with a result", |_, block| {
        block.terminator().op() == Op::Unreachable
            && !block.function().return_type().is_some_and(Type::is_void)
    }),
    ("memory barrier inside a construct", |flow, block| {
        flow.enclosing_header(block).is_some()
            && block.insts().any(|inst| inst.op() == Op::MemoryBarrier)
    }),
    ("undefined value in a block", |_, block| block.insts().any(|inst| inst.op() == Op::Undef)),
];

const OF_OPERANDS: Table<for<'m> fn(&Flow<'m>, Use<'m>, Inst<'m>) -> bool> = &[
    ("value used outside its construct", |flow, operand, def| leaves_construct(flow, operand, def)),
    ("pointer used outside its construct", |flow, operand, def| {
        is_pointer(def) && leaves_construct(flow, operand, def)
    }),
    ("image or sampler used outside its construct", |flow, operand, def| {
        def.ty().is_some_and(|ty| ty.holds(Holds::OPAQUE)) && leaves_construct(flow, operand, def)
    }),
    ("value used in an unreachable merge block", |flow, operand, def| {
        let here = operand.point().and_then(Inst::block).filter(|&here| !flow.is_reachable(here));
        here.zip(def.block())
            .is_some_and(|(here, home)| here != home && flow.is_structurally_reachable(here))
    }),
    ("result of a call or an atomic needed in a continue construct", |flow, operand, def| {
        let is_continuing =
            |inst: Inst<'_>| inst.block().is_some_and(|block| flow.is_continuing(block));
        operand.point().is_some_and(is_continuing)
            && !is_continuing(def)
            && comes_from_effect(flow, def)
    }),
    ("constant index out of bounds", |_, operand, def| {
        let count = operand.indexed_type().and_then(Type::part_count);
        def.constant().zip(count).is_some_and(|(index, count)| index.bits() >= count.into())
    }),
    ("computed index", |_, operand, def| {
        def.constant().is_none() && operand.indexed_type().is_some()
    }),
    ("atomic operand from another construct", |flow, operand, def| {
        operand.user.op().is_atomic() && operand.slot > 0 && leaves_construct(flow, operand, def)
    }),
    ("image operand from another construct", |flow, operand, def| {
        operand.user.op() == Op::ImageFetch
            && operand.slot > 1
            && leaves_construct(flow, operand, def)
    }),
    ("atomic on a component of a vector", |_, operand, def| {
        let last = def.id_operands().last().filter(|_| def.op().is_access_chain());
        operand.user.op().is_atomic()
            && last.and_then(Use::indexed_type).is_some_and(Type::is_vector)
    }),
    ("memory copy of a row-major matrix", |_, operand, def| {
        operand.user.op() == Op::CopyMemory && points_into_row_major(def)
    }),
    ("copy of a pointer into a row-major matrix", |_, operand, def| {
        operand.user.op() == Op::CopyObject && points_into_row_major(def)
    }),
    ("dynamic index into a row-major matrix", |_, operand, def| {
        let chain = operand.user;
        chain.op().is_access_chain()
            && operand.slot > 0
            && def.constant().is_none()
            && points_into_row_major(chain)
    }),
];

pub fn of(
    module: &Module,
    analyses: &Analyses,
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<&'static str> {
    let of_blocks: Vec<_> =
        OF_BLOCKS.iter().chain(switches::OF_BLOCKS).filter(|(name, _)| is_wanted(name)).collect();
    let of_operands: Vec<_> = OF_OPERANDS.iter().filter(|(name, _)| is_wanted(name)).collect();
    let mut found = Vec::new();
    for function in module.functions() {
        let flow = analyses.flow(function);
        let in_blocks =
            of_blocks.iter().filter(|(_, test)| function.blocks().any(|block| test(&flow, block)));
        found.extend(in_blocks.map(|(name, _)| *name));
        for operand in function.insts().flat_map(Inst::id_operands) {
            let Some(def) = operand.def().filter(|def| def.op() != Op::Label) else { continue };
            let here = of_operands.iter().filter(|(_, test)| test(&flow, operand, def));
            found.extend(here.map(|(name, _)| *name));
        }
    }
    found
}

/// Whether a value is needed where a structured language would have it out of scope: after its
/// loop or selection, in its loop's continue construct, or in another case of its switch.
fn leaves_construct<'m>(flow: &Flow<'m>, operand: Use<'m>, def: Inst<'m>) -> bool {
    let Some((home, here)) = def.block().zip(operand.point().and_then(Inst::block)) else {
        return false;
    };
    let own = |block: Block<'m>| Some(block).filter(|block| block.is_loop_header());
    let Some(header) = own(home).or_else(|| flow.enclosing_header(home)) else { return false };
    // The block around the use that is directly in the definition's construct.
    let mut outwards = std::iter::once(here).chain(flow.enclosing_headers(here));
    match outwards.find(|&block| block == header || flow.enclosing_header(block) == Some(header)) {
        None => true,
        Some(block) if header.is_loop_header() => {
            home != header
                && block != header
                && flow.is_continuing(block)
                && !flow.is_continuing(home)
        }
        Some(block) => header
            .successors()
            .iter()
            .any(|&case| flow.dominates(case, block) && !flow.dominates(case, home)),
    }
}

/// Whether a value in a loop is computed, within that loop, from a call or an atomic.
fn comes_from_effect<'m>(flow: &Flow<'m>, value: Inst<'m>) -> bool {
    let loop_of = |inst: Inst<'m>| {
        inst.block().and_then(|block| {
            Some(block).filter(|b| b.is_loop_header()).or_else(|| flow.enclosing_loop(block))
        })
    };
    let (home, mut pending, mut seen) = (loop_of(value), vec![value], IdSet::default());
    while let Some(def) = pending.pop().filter(|_| home.is_some()) {
        if loop_of(def) != home || !seen.insert(def.id()) || def.op() == Op::Phi {
            continue;
        } else if def.op() == Op::FunctionCall || def.op().is_atomic() {
            return true;
        }
        pending.extend(def.id_operands().filter_map(Use::def));
    }
    false
}

/// Whether a pointer was reached through a row-major member.
fn points_into_row_major(pointer: Inst<'_>) -> bool {
    let is_derived = |inst: &Inst<'_>| inst.op().is_access_chain() || inst.op() == Op::CopyObject;
    let mut chains =
        successors(Some(pointer), |inst| inst.def_at(0).filter(|_| is_derived(inst))).take(64);
    chains.any(|chain| {
        let mut ty =
            chain.type_at(0).filter(|_| chain.op().is_access_chain()).and_then(Type::pointee);
        (1..chain.operands.len()).any(|slot| {
            let (Some(outer), Some(index)) = (ty, chain.def_at(slot)) else { return false };
            ty = outer.index_by(index);
            let member = index.constant_u32();
            member.is_some_and(|member| {
                chain.module().member_decoration(outer, member, Decoration::RowMajor).is_some()
            })
        })
    })
}

fn is_pointer(def: Inst<'_>) -> bool {
    def.ty().is_some_and(Type::is_pointer)
}
