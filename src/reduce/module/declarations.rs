//! Thins out what comes before the functions.

use super::{Change, Draft, Scope};
use crate::ir::{Function, Id, Inst, InstRef, Module, OpClass, Operand, Section};
use rspirv::dr;
use spirv::{Capability, Decoration, ExecutionMode, Op};

fn section<'m>(scope: Scope<'m>, section: Section) -> impl Iterator<Item = Inst<'m>> {
    scope.whole().into_iter().flat_map(move |module| module.section(section))
}

fn removing(handle: InstRef) -> Change {
    Box::new(move |draft| draft.inst(handle).section().map(|_| _ = draft.remove(handle)))
}

/// Removes all entry points but one.
pub fn entry_points(scope: Scope<'_>) -> Vec<Change> {
    let remove = |draft: &mut Draft<'_>, handle| {
        draft.entry_points().nth(1)?;
        let function = draft.remove(handle).id_at(1);
        if !draft.find_function(function)?.is_entry_point() {
            let modes =
                draft.section(Section::ExecutionModes).filter(|mode| mode.id_at(0) == function);
            modes
                .map(Inst::handle)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|mode| _ = draft.remove(mode));
        }
        Some(())
    };
    let handles = section(scope, Section::EntryPoints).map(Inst::handle);
    handles
        .map(|handle| Box::new(move |draft: &mut Draft<'_>| remove(draft, handle)) as Change)
        .collect()
}

/// Removes names, sources and the decorations that no rule asks for.
pub fn hints(scope: Scope<'_>) -> Vec<Change> {
    use Decoration::*;
    let is_optional = |inst: &Inst<'_>| {
        let slot = match inst.op() {
            Op::Decorate => 1,
            Op::MemberDecorate => 2,
            _ => return false,
        };
        matches!(
            Decoration::from_u32(inst.word(slot)),
            Some(
                RelaxedPrecision
                    | NoContraction
                    | NonReadable
                    | Restrict
                    | Invariant
                    | Centroid
                    | NoPerspective
                    | NoSignedWrap
                    | NoUnsignedWrap
                    | NonWritable
            )
        )
    };
    let debug = section(scope, Section::Debug).filter(|inst| inst.uses().len() == 0);
    let decorations = section(scope, Section::Annotations).filter(is_optional);
    debug.chain(decorations).map(|inst| removing(inst.handle())).collect()
}

/// Removes initialisers, capabilities and extensions, shortens arrays, and runs one invocation.
pub fn simplify(scope: Scope<'_>) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    let insts = section(scope, Section::Globals).chain(scope.functions().flat_map(Function::insts));
    for inst in insts {
        let handle = inst.handle();
        if inst.op() == Op::Variable && inst.operands.len() > 1 {
            changes.push(Box::new(move |draft| {
                draft.update(handle, |variable| variable.operands.truncate(1));
                Some(())
            }));
        } else if inst.op() == Op::TypeArray {
            let operand = inst.operand(1).handle();
            for length in shorter_lengths(inst) {
                changes.push(Box::new(move |draft| {
                    let old = draft.operand(operand).def()?.constant_u32()?;
                    (draft.def(length)?.constant_u32()? < old)
                        .then(|| draft.set_operand(operand, length))
                }));
            }
        }
    }
    let sizes = section(scope, Section::ExecutionModes)
        .filter(|mode| mode.word(1) == ExecutionMode::LocalSize as u32);
    for mode in sizes.filter(|mode| mode.words_from(2).any(|size| size > 1)).map(Inst::handle) {
        changes.push(Box::new(move |draft| {
            draft.update(mode, |mode| mode.operands[2..].fill(Operand::Literal(1)));
            Some(())
        }));
    }
    changes.extend(scope.whole().and_then(needless_features).into_iter().flatten().map(removing));
    changes
}

/// The constants before an array that could be its length. It never grows, which would break the
/// layout of a block.
fn shorter_lengths(array: Inst<'_>) -> Vec<Id> {
    let length = array.def_at(1).and_then(Inst::constant_u32).unwrap_or(0);
    let earlier = array.module().globals().take(array.position());
    let is_shorter =
        |constant: &Inst<'_>| constant.constant_u32().is_some_and(|n| (1..length).contains(&n));
    earlier.filter(is_shorter).map(Id::from).collect()
}

/// The capabilities and extensions that the grammar ties to nothing in the module. Images and
/// atomics have needs that neither the grammar nor `verify` knows, so with those none goes.
fn needless_features(module: &Module) -> Option<Vec<InstRef>> {
    let is_subtle = |inst: Inst<'_>| {
        inst.op() == Op::TypeImage || inst.op().is_atomic() || inst.is_non_semantic()
    };
    if module.insts().any(is_subtle) {
        return None;
    }
    let (mut capabilities, mut extensions) = (vec![Capability::Shader], Vec::new());
    for inst in dr::load_words(module.to_words()).ok()?.all_inst_iter() {
        capabilities.extend(inst.class.capabilities);
        extensions.extend(inst.class.extensions);
        capabilities.extend(inst.operands.iter().flat_map(dr::Operand::required_capabilities));
        extensions.extend(inst.operands.iter().flat_map(dr::Operand::required_extensions));
    }
    let is_needless = |inst: &Inst<'_>| match inst.op() {
        Op::Capability => {
            Capability::from_u32(inst.word(0)).is_some_and(|c| !capabilities.contains(&c))
        }
        _ => !extensions.iter().any(|name| name.as_bytes() == inst.string_at(0)),
    };
    let features = module.section(Section::Capabilities).chain(module.section(Section::Extensions));
    Some(features.filter(is_needless).map(Inst::handle).collect())
}
