//! Traits of values that are used where a structured language would not have them in scope.

use super::{
    Remedy,
    pattern::{Pattern, Test, pattern},
};
use crate::{
    analysis::Flow,
    ir::{Block, Holds, IdSet, Inst, OpClass, Type, Use},
};
use spirv::Op;

pub const BROAD: &[Pattern] = &[
    pattern("value used outside its construct", Remedy::Spill, Test::Operand(leaves_construct)),
    pattern(
        "pointer used outside its construct",
        Remedy::Spill,
        Test::Operand(|flow, operand, def| is_pointer(def) && leaves_construct(flow, operand, def)),
    ),
    pattern(
        "image or sampler used outside its construct",
        Remedy::Spill,
        Test::Operand(|flow, operand, def| {
            def.ty().is_some_and(|ty| ty.holds(Holds::OPAQUE))
                && leaves_construct(flow, operand, def)
        }),
    ),
    pattern(
        "value used in an unreachable merge block",
        Remedy::Constant,
        Test::Operand(|flow, operand, def| {
            let here =
                operand.point().and_then(Inst::block).filter(|&here| !flow.is_reachable(here));
            here.zip(def.block())
                .is_some_and(|(here, home)| here != home && flow.is_structurally_reachable(here))
        }),
    ),
    pattern(
        "result of a call or an atomic needed in a continue construct",
        Remedy::Spill,
        Test::Operand(|flow, operand, def| {
            enters_continue_construct(flow, operand, def) && comes_from_effect(flow, def)
        }),
    ),
    pattern(
        "atomic operand from another construct",
        Remedy::Spill,
        Test::Operand(|flow, operand, def| {
            operand.user.op().is_atomic()
                && operand.slot > 0
                && leaves_construct(flow, operand, def)
        }),
    ),
    pattern(
        "image operand from another construct",
        Remedy::Spill,
        Test::Operand(|flow, operand, def| {
            operand.user.op() == Op::ImageFetch
                && operand.slot > 1
                && leaves_construct(flow, operand, def)
        }),
    ),
];

pub const NARROW: &[Pattern] = &[
    pattern(
        "value from a loop's body needed in its continue construct",
        Remedy::Spill,
        Test::Operand(enters_continue_construct),
    ),
    pattern(
        "ballot from another construct",
        Remedy::Spill,
        Test::Operand(|flow, operand, def| {
            let op = operand.user.op();
            op.between(Op::GroupNonUniformBallotFindLSB, Op::GroupNonUniformBallotFindMSB)
                && leaves_construct(flow, operand, def)
        }),
    ),
];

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

/// Whether a value from the body of some loop is needed in that loop's continue construct.
fn enters_continue_construct<'m>(flow: &Flow<'m>, operand: Use<'m>, def: Inst<'m>) -> bool {
    let Some((home, here)) = def.block().zip(operand.point().and_then(Inst::block)) else {
        return false;
    };
    flow.enclosing_headers(here).any(|header| {
        header.continue_target().is_some_and(|target| {
            flow.structurally_dominates(header, home)
                && flow.structurally_dominates(target, here)
                && !flow.structurally_dominates(target, home)
        })
    })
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

fn is_pointer(def: Inst<'_>) -> bool {
    def.ty().is_some_and(Type::is_pointer)
}
