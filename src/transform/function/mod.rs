//! Transformations of functions, their parameters and their calls.

mod add_function;
mod cost;
mod debug_info;
mod inline_function;

use super::{Entry, prelude::*};

pub(super) const ENTRIES: &[Entry] = &[Entry::of::<AddFunction>(5), Entry::of::<InlineFunction>(6)];

/// Whether a result has a decoration that its stand-in would have to share. Computing at full
/// precision is always allowed.
fn has_binding_decoration(cx: Context<'_>, def: Inst<'_>) -> bool {
    let binds = |decoration| decoration != Some(Decoration::RelaxedPrecision);
    !cx.facts.is_in_dead_block(def) && cx.decorations(def).iter().any(|d| binds(d.decoration()))
}

/// Whether code may do as it likes with the memory behind a pointer: it is irrelevant, defined, and
/// the invocation's own.
fn is_scratch(cx: Context<'_>, pointer: Inst<'_>) -> bool {
    let class = pointer.ty().and_then(Type::storage_class);
    cx.facts.has_irrelevant_pointee(pointer)
        && matches!(class, Some(StorageClass::Function | StorageClass::Private))
        && (pointer.op() == Op::FunctionParameter || pointer.def_at(1).is_some())
}

/// Whether a block can run more than once in one call of its function.
fn is_in_loop<'m>(cx: Context<'m>, block: Block<'m>) -> bool {
    block.is_loop_header() || cx.flow(block.function()).enclosing_loop(block).is_some()
}

/// The number of words in a function.
fn size(function: Function<'_>) -> usize {
    function.all_insts().map(|inst| inst.word_count()).sum()
}
