//! The variables outside the functions.

use super::{Printed, Printer, lacks, layout::Form, memory::Reference, sure};
use crate::ir::{Inst, OpClass, Type};
use spirv::{Decoration, ExecutionModel, Op, StorageClass};

/// The instructions that use a pointer or one made from it. Each comes with the slot of that use, and
/// the struct members that lead there; array indices are left out.
pub fn accesses(variable: Inst<'_>) -> Vec<(Inst<'_>, usize, Vec<u32>)> {
    let (mut found, mut pending) = (Vec::new(), vec![(variable, Vec::new())]);
    while let Some((pointer, path)) = pending.pop() {
        for it in
            pointer.uses().filter(|it| it.user.block().is_some() && !it.user.is_non_semantic())
        {
            let derives = it.user.op().is_access_chain() || it.user.op() == Op::CopyObject;
            if !derives {
                found.push((it.user, it.slot, path.clone()));
                continue;
            }
            let (mut ty, mut path) = (pointer.ty().and_then(Type::pointee), path.clone());
            for index in it.user.id_operands().skip(1).filter_map(|index| index.def()) {
                path.extend(index.constant_u32().filter(|_| ty.is_some_and(Type::is_struct)));
                ty = ty.and_then(|ty| ty.index_by(index));
            }
            pending.push((it.user, path));
        }
    }
    found
}

pub fn is_written(variable: Inst<'_>) -> bool {
    let only_reads = |user: Inst<'_>, slot| {
        matches!((user.op(), slot), (Op::Load | Op::ArrayLength, _) | (Op::CopyMemory, 1))
    };
    accesses(variable).into_iter().any(|(user, slot, _)| !only_reads(user, slot))
}

impl<'m> Printer<'m> {
    /// `@group` and `@binding`.
    pub(super) fn binding(&self, variable: Inst<'_>) -> Printed<String> {
        let number = |decoration| {
            sure(self.module.decoration(variable, decoration).filter(|it| *it < 1 << 31))
        };
        Ok(format!(
            "@group({}) @binding({})",
            number(Decoration::DescriptorSet)?,
            number(Decoration::Binding)?
        ))
    }

    pub(super) fn has_vertex_stage(&self) -> bool {
        self.module.entry_points().any(|entry| entry.model() == Some(ExecutionModel::Vertex))
    }

    /// The address space of a buffer.
    fn space(&self, variable: Inst<'_>) -> Option<&'static str> {
        let (pointer, module) = (variable.ty()?, self.module);
        let is_locked = |id| {
            module.decorations(id).iter().any(|it| it.decoration() == Some(Decoration::NonWritable))
        };
        Some(match pointer.storage_class()? {
            StorageClass::PushConstant => "immediate",
            StorageClass::Uniform if !pointer.pointee()?.is_buffer_block() => "uniform",
            StorageClass::Uniform | StorageClass::StorageBuffer => {
                let may_be_locked = is_locked(variable.id())
                    || is_locked(pointer.pointee()?.id())
                    || self.has_vertex_stage();
                if may_be_locked && !is_written(variable) {
                    "storage, read"
                } else {
                    "storage, read_write"
                }
            }
            _ => return None,
        })
    }

    pub(super) fn is_read_only_buffer(&self, variable: Inst<'_>) -> bool {
        self.space(variable).is_some_and(|space| !space.ends_with("write"))
    }

    pub(super) fn variable(&mut self, variable: Inst<'m>) -> Printed<Reference> {
        if let Some(known) = self.variables.get(&variable.id()) {
            return Ok(known.clone());
        }
        let (name, pointer) = (format!("g{}", variable.id().get()), sure(variable.ty())?);
        let (ty, uses) = (sure(pointer.pointee())?, accesses(variable));
        let atomics: Vec<&[u32]> =
            uses.iter().filter(|it| it.0.op().is_atomic()).map(|it| &it.2[..]).collect();
        let start = variable.id_at(1).some();
        let (declaration, form) = match (self.space(variable), sure(pointer.storage_class())?) {
            (Some(_), _) if !ty.is_struct() => return lacks("arrays of buffers"),
            (Some("immediate"), _) => {
                let laid = self.laid_out(ty)?;
                if !matches!(laid.form, Form::Plain) || has_array(ty) {
                    return lacks("arrays in immediate data");
                }
                (format!("var<immediate> {name}: {};", laid.name), laid.form)
            }
            (Some(space), _) => {
                let laid = self.laid_out_with(ty, &atomics)?;
                (
                    format!("{} var<{space}> {name}: {};", self.binding(variable)?, laid.name),
                    laid.form,
                )
            }
            (None, StorageClass::Workgroup) if start.is_some() => {
                return lacks("workgroup variables with initialisers");
            }
            (None, StorageClass::Workgroup) => {
                let (ty, form) = self.with_atomics(ty, &atomics)?;
                (format!("var<workgroup> {name}: {ty};"), form)
            }
            (None, StorageClass::Private | StorageClass::Input | StorageClass::Output) => {
                let start = start.map(|id| self.initialiser(id)).transpose()?;
                let start = start.map_or(String::new(), |value| format!(" = {}", value.loose()));
                (format!("var<private> {name}: {}{start};", self.type_name(ty)?), Form::Plain)
            }
            (None, class) => return lacks(format!("{class:?} memory")),
        };
        self.declare(declaration)?;
        let reference = Reference::new(name, form);
        self.variables.insert(variable.id(), reference.clone());
        Ok(reference)
    }
}

/// The verifier's limit on the depth of types bounds the recursion.
fn has_array(ty: Type<'_>) -> bool {
    ty.def().op() == Op::TypeArray || ty.is_struct() && ty.parts().any(has_array)
}
