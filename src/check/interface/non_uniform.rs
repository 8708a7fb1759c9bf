//! Finds a NonUniform that a compiler has lost from an index into an array of descriptors.
//!
//! A compiler may drop it where it can tell that the index is uniform. So it is missed only where
//! the output's index plainly comes from something that differs between invocations.

use super::Change;
use crate::{
    interp::Binding,
    ir::{IdSet, Inst, Module, OpClass},
};
use spirv::{BuiltIn, Decoration, Op, StorageClass};
use std::collections::BTreeMap;

/// How well an access is marked, from worst to best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Marking {
    None,
    /// Something on the way from the index is, which some drivers take for enough.
    OnTheWay,
    /// The operand that names the resource is, as Vulkan requires.
    Operand,
}

pub fn compare([source, output]: [&Module; 2]) -> Result<(), Change> {
    let before = markings(source, true);
    if before.values().all(|&marking| marking == Marking::None) {
        return Ok(());
    }
    let mut after = markings(output, false).into_iter();
    match after
        .find(|(binding, marking)| before.get(binding).is_some_and(|before| marking < before))
    {
        Some((binding, _)) => Err(Change::new(
            "NonUniform is lost",
            format_args!("an access to the array at {binding}"),
        )),
        None => Ok(()),
    }
}

/// The worst marking among the accesses to each array whose index varies. `in_doubt` says whether
/// what cannot be followed counts as varying.
fn markings(module: &Module, in_doubt: bool) -> BTreeMap<Binding, Marking> {
    let mut worst = BTreeMap::new();
    let is_array = |it: &Inst<'_>| it.ty().and_then(|ty| ty.pointee()?.element()).is_some();
    for variable in module.globals().filter(|it| it.op() == Op::Variable).filter(is_array) {
        let Ok(binding) = Binding::of(variable) else { continue };
        for chain in variable.uses().map(|it| it.user).filter(|it| it.op().is_access_chain()) {
            if let Some(index) = chain.def_at(1).filter(|&index| varies(index, in_doubt))
                && let Some(marking) = marking(index, chain)
            {
                let known = worst.entry(binding).or_insert(marking);
                *known = marking.min(*known);
            }
        }
    }
    worst
}

/// The worst marking among the accesses that go through a chain, if any does.
fn marking(index: Inst<'_>, chain: Inst<'_>) -> Option<Marking> {
    let is_marked = |inst: Inst<'_>| inst.module().has_decoration(inst, Decoration::NonUniform);
    let is_handle = |inst: Inst<'_>| {
        inst.ty().is_some_and(|ty| {
            matches!(ty.def().op(), Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage)
        })
    };
    let (mut pending, mut seen, mut markings) =
        (vec![(chain, is_marked(index))], IdSet::default(), Vec::new());
    while let Some((operand, was_marked)) = pending.pop() {
        let on_the_way = was_marked || is_marked(operand);
        for user in operand.uses().map(|it| it.user).filter(|it| it.block().is_some()) {
            if is_handle(user) || user.ty().is_some_and(|ty| ty.is_pointer()) {
                pending.extend(seen.insert(user.id()).then_some((user, on_the_way)));
            } else if user.op() != Op::FunctionCall && !user.is_non_semantic() {
                markings.push(match (is_marked(operand), on_the_way) {
                    (true, _) => Marking::Operand,
                    (_, true) => Marking::OnTheWay,
                    _ => Marking::None,
                });
            }
        }
    }
    markings.into_iter().min()
}

/// Whether a value is computed from something that differs between invocations.
fn varies(value: Inst<'_>, in_doubt: bool) -> bool {
    let (module, mut pending, mut seen) = (value.module(), vec![value], IdSet::default());
    while let Some(inst) = pending.pop() {
        if !seen.insert(inst.id()) {
            continue;
        }
        match (inst.op(), inst.ty().and_then(|ty| ty.storage_class())) {
            (Op::Variable, Some(StorageClass::Input)) => {
                use BuiltIn::*;
                let builtin =
                    module.decoration(inst, Decoration::BuiltIn).and_then(BuiltIn::from_u32);
                let is_uniform = matches!(
                    builtin,
                    Some(WorkgroupId | NumWorkgroups | DrawIndex | BaseVertex | BaseInstance)
                );
                if in_doubt || !is_uniform {
                    return true;
                }
            }
            (Op::Variable, Some(StorageClass::Function | StorageClass::Private)) => {
                let mut pointers = vec![inst];
                while let Some(pointer) = pointers.pop() {
                    for user in pointer.uses().map(|it| it.user) {
                        match user.op() {
                            Op::Store | Op::CopyMemory => pending.extend(user.def_at(1)),
                            Op::FunctionCall if in_doubt => return true,
                            op if op.is_access_chain() => pointers.push(user),
                            _ => {}
                        }
                    }
                }
            }
            (Op::FunctionParameter | Op::FunctionCall, _) if in_doubt => return true,
            (op, _) if op.is_atomic() => return true,
            (Op::FunctionCall, _) => {}
            _ if inst.block().is_some() && inst.op() != Op::Label => {
                pending.extend(inst.get().operand_ids().filter_map(|id| module.def(id)));
            }
            _ => {}
        }
    }
    false
}
