//! naga's module between a front end and the writers: validation, overrides and compaction.

use super::{
    errors::rejection,
    mistyped,
    options::{BINDINGS, COMPACT, ENTRY, Settings},
};
use crate::{
    check::{Rejection, Stages},
    execute::Resource,
    interp::{Binding, Inputs, find_entry_point},
    ir::{EntryPoint, Module, Scalar},
};
use naga::{
    ResourceBinding, ShaderStage,
    back::{self, PipelineConstants, pipeline_constants::process_overrides},
    valid::{Capabilities, ModuleInfo, ValidationFlags, Validator},
};
use spirv::{Decoration, ExecutionModel};
use std::borrow::Cow;

/// The slots above these are for what naga adds.
const MAX_RESOURCES: usize = 64;

/// A valid module.
pub struct Ir {
    pub module: naga::Module,
    pub info: ModuleInfo,
    /// Whether it needs only what every writer has.
    is_portable: bool,
}

fn validate(
    module: &naga::Module,
    capabilities: Capabilities,
) -> Result<ModuleInfo, Box<naga::WithSpan<naga::valid::ValidationError>>> {
    Validator::new(ValidationFlags::all(), capabilities).validate(module)
}

impl Ir {
    /// `source` is the SPIR-V that the module was read from, if it was.
    pub fn validated(module: naga::Module, source: Option<&Module>) -> Result<Ir, Rejection> {
        let common = back::spv::supported_capabilities()
            & back::glsl::supported_capabilities()
            & back::hlsl::supported_capabilities()
            & back::msl::supported_capabilities();
        if let Ok(info) = validate(&module, common) {
            return Ok(Ir { module, info, is_portable: true });
        }
        let error = match validate(&module, Capabilities::all()) {
            Ok(info) => return Ok(Ir { module, info, is_portable: false }),
            Err(error) => error,
        };
        let spans = error.spans().map(|&(span, _)| span);
        let origin = source.and_then(|source| mistyped::origin(source, &module, spans));
        Err(match (rejection(error.as_inner()), origin) {
            (Rejection::Error { message, .. }, Some(origin)) => Rejection::Error {
                kind: format!("Mistyped/{}", origin.name()),
                message: format!(
                    "naga reads `{origin}` with another type, and then says: {message}"
                ),
            },
            (rejection, _) => rejection,
        })
    }

    /// Fails unless it is valid with a writer's own capabilities, as wgpu would have made sure.
    pub fn suits(&self, capabilities: Capabilities) -> Result<(), Rejection> {
        match self.is_portable || validate(&self.module, capabilities).is_ok() {
            true => Ok(()),
            false => Err(Rejection::Unsupported("a capability that this writer lacks".into())),
        }
    }

    /// The entry point that the options choose, if they choose one.
    pub fn chosen_entry(&self, settings: Settings<'_>) -> Option<&naga::EntryPoint> {
        match settings.get(ENTRY) {
            "first" => self.module.entry_points.first(),
            "last" => self.module.entry_points.last(),
            _ => None,
        }
    }

    /// The module with its overrides resolved, and with only the chosen entry point. None if that is
    /// this module.
    pub fn resolved(
        &self,
        source: &Module,
        inputs: &Inputs,
        entry: Option<&naga::EntryPoint>,
    ) -> Result<Option<Ir>, Rejection> {
        let entry = entry.map(|entry| (entry.stage, entry.name.as_str()));
        match process_overrides(&self.module, &self.info, entry, &self.overrides(source, inputs)) {
            Ok((Cow::Owned(module), info)) => {
                Ok(Some(Ir { module, info: info.into_owned(), is_portable: self.is_portable }))
            }
            Ok(_) => Ok(None),
            Err(error) => Err(rejection(&error)),
        }
    }

    /// Runs the stage `compact`, if the options ask for it.
    pub fn compacted(self, stages: &mut Stages<'_>, settings: Settings<'_>) -> Option<Ir> {
        if !settings.is_on(COMPACT) {
            return Some(self);
        }
        stages.run("compact", || {
            let mut module = self.module;
            naga::compact::compact(&mut module, naga::compact::KeepUnused::No);
            Ir::validated(module, None)
        })
    }

    /// The specialisation constants of the inputs, as naga takes them.
    pub fn overrides(&self, source: &Module, inputs: &Inputs) -> PipelineConstants {
        let given = source.globals().filter_map(|constant| {
            let words = inputs.specialisation(constant)?;
            let id = source.decoration(constant, Decoration::SpecId)?;
            self.module.overrides.iter().find(|(_, known)| known.id.map(u32::from) == Some(id))?;
            Some((id.to_string(), Scalar::specialised(constant.ty()?, words).number()))
        });
        given.collect()
    }

    /// A slot for each binding, as an application would give it out.
    pub fn slots(&self, settings: Settings<'_>) -> Result<Vec<(ResourceBinding, u8)>, Rejection> {
        let mut bindings: Vec<_> =
            self.module.global_variables.iter().filter_map(|(_, it)| it.binding).collect();
        bindings.sort();
        bindings.dedup();
        if bindings.len() > MAX_RESOURCES {
            return Err(Rejection::Unsupported("more resources than there are slots".into()));
        } else if settings.get(BINDINGS) == "reversed" {
            bindings.reverse();
            return Ok(bindings.into_iter().zip(1..).collect());
        }
        Ok(bindings.into_iter().zip(0..).collect())
    }
}

pub fn bound(ResourceBinding { group, binding }: ResourceBinding) -> Resource {
    Resource::Bound(Binding { set: group, binding })
}

/// The entry point of the source that one of naga's stands for.
pub fn partner<'m>(source: &'m Module, entry: &naga::EntryPoint) -> Option<EntryPoint<'m>> {
    let model = match entry.stage {
        ShaderStage::Compute => ExecutionModel::GLCompute,
        ShaderStage::Vertex => ExecutionModel::Vertex,
        ShaderStage::Fragment => ExecutionModel::Fragment,
        _ => return None,
    };
    find_entry_point(source, model, &entry.name)
}
