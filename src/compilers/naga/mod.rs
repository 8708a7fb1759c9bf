//! naga as the compiler under test: its SPIR-V reader and validator, then each of its writers.
//!
//! Some of naga's writers are generic, so they are compiled into the crate that calls them. All
//! that leads to them is `#[inline]`, which makes that crate the fuzz target: it has libFuzzer's
//! counters when this library does not (`scripts/instrument`).

mod errors;
mod mistyped;
#[cfg(test)]
mod tests;
mod writers;

use crate::{
    check::{Compiler, Job, Rejection, Stages},
    interp::Inputs,
    ir::{Module, Scalar, Version},
    transform::Features,
};
use errors::rejection;
use naga::{
    back::{PipelineConstants, pipeline_constants::process_overrides},
    valid::{Capabilities, ModuleInfo, ValidationFlags, Validator},
};
use spirv::{Decoration, Op, StorageClass};
use writers::Guards;

/// The version that `Cargo.toml` pins, and that the known list was made for.
pub const PINNED: &str = "31.0.1";

/// naga, as it was linked in.
pub struct Naga;

impl Compiler for Naga {
    fn name(&self) -> &str {
        "naga"
    }

    fn version(&self) -> String {
        // naga does not say which version it is, so `build.rs` asks cargo.
        option_env!("SPIRV_MORPH_LINKED_NAGA").unwrap_or(PINNED).to_owned()
    }

    fn features(&self) -> Features {
        // Its reader refuses or misreads each of them.
        Features::empty()
    }

    #[inline]
    fn compile(&self, stages: &mut Stages<'_>) {
        _ = compile(stages);
    }
}

#[inline]
fn compile(stages: &mut Stages<'_>) -> Option<()> {
    let Job { module: source, inputs, .. } = stages.job;
    let bytes = source.to_le_bytes();
    let module = stages.run("spv-in", || read(source, &bytes))?;
    let info = stages.run("validate", || validate(&module, Some(source)))?;
    let (module, info) = stages.run("overrides", || {
        process_overrides(&module, &info, None, &overrides(&module, source, inputs))
            .map_err(|e| rejection(&e))
    })?;

    // From 1.5 on, naga's layout decorations make every local array and struct invalid, as they do
    // in `workgroup_array_stride`. That would hide every other invalid output of most variants.
    let version = source.version().min(Version::V1_4).numbers();
    if let Some(words) =
        stages.run("spv-out", || writers::spirv(&module, &info, version, Guards::On))
    {
        stages.output("spv", &words);
    }
    stages.below("overrides").run("glsl-out", || writers::glsl(&module, &info));
    stages.below("overrides").run("hlsl-out", || writers::hlsl(&module, &info));
    stages.below("overrides").run("msl-out", || writers::msl(&module, &info));

    let wgsl = stages.below("overrides").run("wgsl-out", || writers::wgsl(&module, &info))?;
    let (module, info) = stages.run("wgsl-in", || {
        let module =
            naga::front::wgsl::parse_str(&wgsl).map_err(|error| errors::in_wgsl(&error, &wgsl))?;
        validate(&module, None).map(|info| (module, info))
    })?;
    let words =
        stages.run("wgsl-spv-out", || writers::spirv(&module, &info, version, Guards::Off))?;
    stages.output("wgsl-spv", &words);
    Some(())
}

fn read(source: &Module, bytes: &[u8]) -> Result<naga::Module, Rejection> {
    use naga::front::spv::{Error, Options, parse_u8_slice};
    let options = Options { adjust_coordinate_space: false, ..Options::default() };
    parse_u8_slice(bytes, &options).map_err(|error| match error {
        // This is how naga says that it has no combined image-samplers.
        Error::InvalidId(_) if has_combined_sampler(source) => {
            Rejection::Unsupported("combined image-sampler".into())
        }
        _ => rejection(&error),
    })
}

fn has_combined_sampler(source: &Module) -> bool {
    let pointers = source.globals().filter_map(|global| global.as_type());
    pointers.filter(|ty| ty.storage_class() == Some(StorageClass::UniformConstant)).any(|pointer| {
        std::iter::successors(pointer.pointee(), |ty| ty.element())
            .any(|ty| ty.def().op() == Op::TypeSampledImage)
    })
}

/// `source` is the SPIR-V that the module was read from, if it was.
fn validate(module: &naga::Module, source: Option<&Module>) -> Result<ModuleInfo, Rejection> {
    let mut validator = Validator::new(ValidationFlags::all(), Capabilities::all());
    validator.validate(module).map_err(|error| {
        let spans = error.spans().map(|&(span, _)| span);
        let origin = source.and_then(|source| mistyped::origin(source, module, spans));
        match (rejection(error.as_inner()), origin) {
            (Rejection::Error { message, .. }, Some(origin)) => Rejection::Error {
                kind: format!("Mistyped/{}", origin.name()),
                message: format!(
                    "naga reads `{origin}` with another type, and then says: {message}"
                ),
            },
            (rejection, _) => rejection,
        }
    })
}

/// The specialisation constants of the inputs, as naga takes them.
fn overrides(module: &naga::Module, source: &Module, inputs: &Inputs) -> PipelineConstants {
    let given = source.globals().filter_map(|constant| {
        let (id, ty) = (source.decoration(constant, Decoration::SpecId)?, constant.ty()?);
        module.overrides.iter().find(|(_, known)| known.id.map(u32::from) == Some(id))?;
        let words = inputs.specialisation(constant)?;
        let value = Scalar::from_words(ty, words.iter().copied());
        let number = match value.float() {
            Some(float) => float,
            None if ty.is_bool() => words.iter().any(|&word| word != 0).into(),
            None if ty.is_signed() => value.signed() as f64,
            None => value.bits() as f64,
        };
        Some((id.to_string(), number))
    });
    given.collect()
}
