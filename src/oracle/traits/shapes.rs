//! Traits of how instructions stand to each other. Each is a name and a test.

use crate::{
    analysis::{Analyses, Flow},
    ir::{Block, Holds, Inst, Module, Type, TypeKind, Use},
};
use spirv::{Decoration, Op, StorageClass};

type Table<Test> = &'static [(&'static str, Test)];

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
    ("loop exit inside a switch", |flow, block| leaves_switch_for(flow, block, Block::merge_block)),
    ("continue inside a switch", |flow, block| {
        leaves_switch_for(flow, block, Block::continue_target)
    }),
    ("switch fall-through", |_, block| {
        let is_shared =
            |case: &Block<'_>| Some(*case) != block.merge_block() && case.predecessors().len() > 1;
        block.terminator().op() == Op::Switch && block.successors().iter().any(is_shared)
    }),
];

const OF_OPERANDS: Table<for<'m> fn(&Flow<'m>, Use<'m>, Inst<'m>) -> bool> = &[
    ("value used after its loop", |flow, operand, def| leaves_loop(flow, operand, def)),
    ("pointer used after its loop", |flow, operand, def| {
        is_pointer(def) && leaves_loop(flow, operand, def)
    }),
];

const OF_GLOBALS: Table<fn(Inst<'_>) -> bool> = &[
    ("struct shaped like a buffer", |def| {
        let Some(buffer) = def.as_type().filter(|ty| ty.is_struct() && ty.holds(Holds::BLOCK))
        else {
            return false;
        };
        let mut types = def.module().globals().filter_map(Inst::as_type);
        types.any(|ty| !ty.holds(Holds::BLOCK) && look_alike(ty, buffer))
    }),
    ("array or struct in Workgroup memory", |def| {
        held_in(def, StorageClass::Workgroup)
            .is_some_and(|ty| matches!(ty.kind(), TypeKind::Array { .. } | TypeKind::Struct))
    }),
    ("row-major non-square matrix", |def| {
        let row_major = def
            .module()
            .decorations(def)
            .into_iter()
            .filter(|d| d.decoration() == Some(Decoration::RowMajor));
        row_major.filter_map(|d| def.as_type()?.part(d.member?)).any(|member| {
            let mut nested = std::iter::successors(Some(member), |ty| ty.element());
            nested.any(|ty| matches!(ty.kind(), TypeKind::Matrix { column, count } if column.lanes() != count))
        })
    }),
];

pub fn of(module: &Module, analyses: &Analyses) -> Vec<&'static str> {
    let mut found = Vec::new();
    found.extend(
        OF_GLOBALS.iter().filter(|(_, test)| module.globals().any(test)).map(|(name, _)| *name),
    );
    for function in module.functions() {
        let flow = analyses.flow(function);
        let in_blocks =
            OF_BLOCKS.iter().filter(|(_, test)| function.blocks().any(|block| test(&flow, block)));
        found.extend(in_blocks.map(|(name, _)| *name));
        for operand in function.insts().flat_map(Inst::id_operands) {
            let Some(def) = operand.def().filter(|def| def.op() != Op::Label) else { continue };
            found.extend(
                OF_OPERANDS
                    .iter()
                    .filter(|(_, test)| test(&flow, operand, def))
                    .map(|(name, _)| *name),
            );
        }
    }
    found
}

/// Whether a block inside a switch branches to a block that the loop around the switch names.
fn leaves_switch_for<'m>(
    flow: &Flow<'m>,
    block: Block<'m>,
    target: fn(Block<'m>) -> Option<Block<'m>>,
) -> bool {
    let mut in_loop = std::iter::once(block)
        .chain(flow.enclosing_headers(block))
        .take_while(|header| !header.is_loop_header());
    in_loop.any(|header| header.terminator().op() == Op::Switch)
        && flow
            .enclosing_loop(block)
            .and_then(target)
            .is_some_and(|target| block.branches_to(target))
}

/// The innermost loop that a block belongs to, its own if it is a header.
fn own_loop<'m>(flow: &Flow<'m>, block: Block<'m>) -> Option<Block<'m>> {
    if block.is_loop_header() { Some(block) } else { flow.enclosing_loop(block) }
}

fn leaves_loop<'m>(flow: &Flow<'m>, operand: Use<'m>, def: Inst<'m>) -> bool {
    let home = def.block().and_then(|block| own_loop(flow, block));
    home.zip(operand.point().and_then(Inst::block)).is_some_and(|(home, here)| {
        here != home && !flow.enclosing_headers(here).any(|header| header == home)
    })
}

fn is_pointer(def: Inst<'_>) -> bool {
    def.ty().is_some_and(Type::is_pointer)
}

/// What a variable in a storage class holds.
fn held_in(def: Inst<'_>, class: StorageClass) -> Option<Type<'_>> {
    def.ty().filter(|ty| def.op() == Op::Variable && ty.storage_class() == Some(class))?.pointee()
}

/// Whether two types differ in their ids and decorations at most.
fn look_alike(a: Type<'_>, b: Type<'_>) -> bool {
    let shape = |ty: Type<'_>| (ty.def().op(), ty.part_count(), ty.leaves());
    match a.kind() {
        _ if a == b => true,
        _ if shape(a) != shape(b) => false,
        // The number of scalars bounds the work.
        TypeKind::Struct if (1..=1 << 16).contains(&a.leaves()) => {
            a.parts().zip(b.parts()).all(|(a, b)| look_alike(a, b))
        }
        TypeKind::Array { element, .. } => {
            b.element().is_some_and(|other| look_alike(element, other))
        }
        _ => false,
    }
}
