//! Traits of the order and the roles of blocks.

use super::{
    Remedy,
    pattern::{Pattern, Test, pattern},
};
use crate::ir::{Block, Type};
use spirv::Op;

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
];

pub const NARROW: &[Pattern] = &[pattern(
    "unreachable end of a construct listed inside it",
    Remedy::Reorder,
    Test::Block(|flow, block| {
        // An end is the merge block or the continue target of any construct around the block.
        let is_early =
            |end: Block<'_>| !flow.is_reachable(end) && end.position() < block.position();
        let mut ends = flow.enclosing_headers(block).flat_map(|header| {
            let target =
                header.continue_target().filter(|&it| !flow.structurally_dominates(it, block));
            header.merge_block().into_iter().chain(target)
        });
        ends.any(is_early)
    }),
)];
