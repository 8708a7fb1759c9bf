//! Traits of how instructions stand to each other.

use super::{
    Remedy,
    declarations::holds_row_major,
    pattern::{Pattern, Test, original, pattern},
};
use crate::{
    analysis::Flow,
    ir::{Block, Holds, IdSet, Inst, OpClass, Scalar, Type, TypeKind, Use},
};
use spirv::{Decoration, ExecutionModel, GlslStd450Op, GroupOperation, Op};
use std::iter::successors;

pub const BROAD: &[Pattern] = &[
    pattern(
        "unreachable block",
        Remedy::DropUnreachable,
        Test::Block(|flow, block| !flow.is_structurally_reachable(block)),
    ),
    pattern(
        "unreachable merge block",
        Remedy::None,
        Test::Block(|flow, block| {
            block.merge_block().is_some_and(|merge| !flow.is_reachable(merge))
        }),
    ),
    pattern(
        "unreachable continue target",
        Remedy::None,
        Test::Block(|flow, block| {
            block.continue_target().is_some_and(|target| !flow.is_reachable(target))
        }),
    ),
    pattern(
        "single-block loop",
        Remedy::None,
        Test::Block(|_, block| block.continue_target() == Some(block)),
    ),
    pattern(
        "conditional back edge",
        Remedy::None,
        Test::Block(|flow, block| {
            block.is_loop_header()
                && flow.back_edge_block(block).is_some_and(|last| last.successors().len() > 1)
        }),
    ),
    pattern(
        "back edge listed after its loop's merge block",
        Remedy::Reorder,
        Test::Block(|flow, block| {
            let last = block.is_loop_header().then(|| flow.back_edge_block(block)).flatten();
            last.zip(block.merge_block())
                .is_some_and(|(last, merge)| last.position() > merge.position())
        }),
    ),
    pattern(
        "loop header that is a merge block or a continue target",
        Remedy::SplitHeader,
        Test::Block(|_, block| {
            block.is_loop_header()
                && (block.merge_of().is_some()
                    || block.continue_of().is_some_and(|header| header != block))
        }),
    ),
    pattern(
        "conditional with equal targets",
        Remedy::None,
        Test::Block(|_, block| {
            block.terminator().op() == Op::BranchConditional && block.successors().len() == 1
        }),
    ),
    pattern(
        "loop listed before a branch into it",
        Remedy::Reorder,
        Test::Block(|flow, block| {
            let enters_late = |from: &Block<'_>| {
                from.position() > block.position()
                    && !flow.dominates(block, *from)
                    && flow.is_reachable(*from)
            };
            block.is_loop_header()
                && block.merge_of().is_some()
                && block.predecessors().iter().any(enters_late)
        }),
    ),
    pattern(
        "merge block listed before its header",
        Remedy::Reorder,
        Test::Block(|_, block| {
            block.merge_block().is_some_and(|merge| merge.position() < block.position())
        }),
    ),
    pattern(
        "unreachable block listed before its predecessors",
        Remedy::Reorder,
        Test::Block(|flow, block| {
            let first = block.predecessors().iter().map(|from| from.position()).min();
            !flow.is_reachable(block) && first.is_some_and(|first| first > block.position())
        }),
    ),
    pattern(
        "continue target listed before its loop",
        Remedy::Reorder,
        Test::Block(|_, block| {
            block.continue_target().is_some_and(|target| target.position() < block.position())
        }),
    ),
    pattern(
        "unreachable end of a function with a result",
        Remedy::Return,
        Test::Block(|_, block| {
            block.terminator().op() == Op::Unreachable
                && !block.function().return_type().is_some_and(Type::is_void)
        }),
    ),
    pattern(
        "memory barrier inside a construct",
        Remedy::Replace,
        Test::Code(|flow, inst| {
            inst.op() == Op::MemoryBarrier
                && inst.block().is_some_and(|block| flow.enclosing_header(block).is_some())
        }),
    ),
    pattern(
        "undefined value in a block",
        Remedy::Replace,
        Test::Code(|_, inst| inst.op() == Op::Undef),
    ),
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
            let is_continuing =
                |inst: Inst<'_>| inst.block().is_some_and(|block| flow.is_continuing(block));
            operand.point().is_some_and(is_continuing)
                && !is_continuing(def)
                && comes_from_effect(flow, def)
        }),
    ),
    pattern(
        "constant index out of bounds",
        Remedy::Spill,
        Test::Operand(|_, operand, def| {
            let count = operand.indexed_type().and_then(Type::part_count);
            fixed_index(original(def))
                .zip(count)
                .is_some_and(|(index, count)| index >= count.into())
        }),
    ),
    pattern(
        "computed index",
        Remedy::Constant,
        Test::Operand(|_, operand, def| {
            def.constant().is_none() && operand.indexed_type().is_some()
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
    pattern(
        "atomic on a component of a vector",
        Remedy::Replace,
        Test::Operand(|_, operand, def| {
            let def = original(def);
            let last = def.id_operands().last().filter(|_| def.op().is_access_chain());
            operand.user.op().is_atomic()
                && last.and_then(Use::indexed_type).is_some_and(Type::is_vector)
        }),
    ),
    pattern(
        "memory copy of a row-major matrix",
        Remedy::Replace,
        Test::Operand(|_, operand, def| {
            operand.user.op() == Op::CopyMemory && points_into_row_major(def)
        }),
    ),
    pattern(
        "copy of a pointer into a row-major matrix",
        Remedy::Replace,
        Test::Operand(|_, operand, def| {
            operand.user.op() == Op::CopyObject && points_into_row_major(def)
        }),
    ),
    pattern(
        "dynamic index into a row-major matrix",
        Remedy::Replace,
        Test::Operand(|_, operand, def| {
            let chain = operand.user;
            chain.op().is_access_chain()
                && operand.slot > 0
                && def.constant().is_none()
                && points_into_row_major(chain)
        }),
    ),
];

pub const NARROW: &[Pattern] = &[
    pattern(
        "barrier beside a vertex or fragment entry point",
        Remedy::Replace,
        Test::Code(|_, inst| {
            let is_graphics =
                |model| matches!(model, Some(ExecutionModel::Vertex | ExecutionModel::Fragment));
            inst.op().is_barrier()
                && inst.module().entry_points().any(|entry| is_graphics(entry.model()))
        }),
    ),
    pattern("debug print", Remedy::Replace, Test::Code(|_, inst| is_debug_print(inst))),
    pattern(
        "debug print of a vector",
        Remedy::Replace,
        Test::Code(|_, inst| {
            is_debug_print(inst)
                && inst
                    .id_operands()
                    .any(|it| it.def().and_then(Inst::ty).is_some_and(Type::is_vector))
        }),
    ),
    pattern(
        "load of an aggregate with a row-major matrix",
        Remedy::Replace,
        Test::Code(|_, inst| {
            let is_array_of_them = |ty: Type<'_>| {
                matches!(ty.kind(), TypeKind::Array { .. })
                    && inst.def_at(0).is_some_and(points_into_row_major)
            };
            inst.op() == Op::Load
                && inst.ty().is_some_and(|ty| holds_row_major(ty) || is_array_of_them(ty))
        }),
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
    pattern(
        "whole access to memory that atomics reach",
        Remedy::Replace,
        Test::Operand(|_, operand, def| {
            let is_whole = def.ty().and_then(Type::pointee).is_some_and(|ty| !ty.is_scalar());
            matches!(operand.user.op(), Op::Load | Op::Store | Op::CopyMemory)
                && is_whole
                && has_atomic(def.root_pointer())
        }),
    ),
    pattern(
        "geometry of scalars",
        Remedy::Replace,
        Test::Code(|_, inst| {
            use GlslStd450Op::*;
            matches!(inst.glsl_op(), Some(Reflect | Refract | Normalize | FaceForward))
                && inst.ty().is_some_and(Type::is_scalar)
        }),
    ),
    pattern(
        "subgroup scan that is no sum or product",
        Remedy::Replace,
        Test::Code(|_, inst| {
            inst.op().between(Op::GroupNonUniformSMin, Op::GroupNonUniformLogicalXor)
                && inst.word(1) != GroupOperation::Reduce as u32
        }),
    ),
];

fn is_debug_print(inst: Inst<'_>) -> bool {
    inst.op() == Op::ExtInst
        && inst.def_at(0).is_some_and(|set| set.string_at(0) == b"NonSemantic.DebugPrintf")
}

/// The value of an integer constant, or of a specialisation constant that has no id to be set by.
fn fixed_index(def: Inst<'_>) -> Option<u64> {
    if def.op() == Op::SpecConstant && !def.module().has_decoration(def, Decoration::SpecId) {
        return Some(Scalar::from_words(def.ty()?, def.words_from(0)).bits());
    }
    def.constant().map(Scalar::bits)
}

/// Whether an atomic goes through a variable.
fn has_atomic(variable: Inst<'_>) -> bool {
    let atomics = variable.module().insts().filter(|inst| inst.op().is_atomic());
    atomics.filter_map(|atomic| atomic.def_at(0)).any(|pointer| pointer.root_pointer() == variable)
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
