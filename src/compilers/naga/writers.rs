//! naga's writers, each set to a target new enough for all that it supports.

use super::errors::rejection;
use crate::check::Rejection;
use naga::{
    Module,
    back::{glsl, hlsl, msl, spv, wgsl},
    proc::{BoundsCheckPolicies, BoundsCheckPolicy},
    valid::ModuleInfo,
};

/// Whether the SPIR-V gets bounds checks, loop bounds, division checks and zeroed Workgroup memory,
/// as wgpu asks for. They must not change the results of a defined shader.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Guards {
    On,
    Off,
}

pub fn spirv(
    module: &Module,
    info: &ModuleInfo,
    version: (u8, u8),
    guards: Guards,
) -> Result<Vec<u32>, Rejection> {
    use spv::ZeroInitializeWorkgroupMemoryMode as Zeroing;
    let on = guards == Guards::On;
    let bounds = if on { BoundsCheckPolicy::Restrict } else { BoundsCheckPolicy::Unchecked };
    let options = spv::Options {
        lang_version: version,
        // The default flags flip and clamp outputs.
        flags: spv::WriterFlags::empty(),
        bounds_check_policies: BoundsCheckPolicies {
            index: bounds,
            buffer: bounds,
            ..Default::default()
        },
        zero_initialize_workgroup_memory: if on { Zeroing::Polyfill } else { Zeroing::None },
        force_loop_bounding: on,
        emit_int_div_checks: on,
        ..Default::default()
    };
    spv::write_vec(module, info, &options, None).map_err(|error| rejection(&error))
}

pub fn wgsl(module: &Module, info: &ModuleInfo) -> Result<String, Rejection> {
    wgsl::write_string(module, info, wgsl::WriterFlags::empty()).map_err(|error| rejection(&error))
}

#[inline]
pub fn glsl(module: &Module, info: &ModuleInfo) -> Result<(), Rejection> {
    let options = glsl::Options { version: glsl::Version::Desktop(450), ..Default::default() };
    for entry_point in &module.entry_points {
        use naga::ShaderStage::{Compute, Fragment, Vertex};
        if !matches!(entry_point.stage, Compute | Fragment | Vertex) {
            return Err(Rejection::Unsupported("a stage that GLSL output lacks".into()));
        }
        let pipeline = glsl::PipelineOptions {
            shader_stage: entry_point.stage,
            entry_point: entry_point.name.clone(),
            multiview: None,
        };
        glsl::Writer::new(String::new(), module, info, &options, &pipeline, Default::default())
            .and_then(|mut writer| writer.write())
            .map_err(|error| rejection(&error))?;
    }
    Ok(())
}

#[inline]
pub fn hlsl(module: &Module, info: &ModuleInfo) -> Result<(), Rejection> {
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_7,
        immediates_target: Some(hlsl::BindTarget { space: 100, ..Default::default() }),
        ..Default::default()
    };
    let written =
        hlsl::Writer::new(String::new(), &options, &Default::default()).write(module, info, None);
    written.map(drop).map_err(|error| rejection(&error))
}

pub fn msl(module: &Module, info: &ModuleInfo) -> Result<(), Rejection> {
    let options = msl::Options { lang_version: (3, 1), ..Default::default() };
    msl::write_string(module, info, &options, &Default::default())
        .map(drop)
        .map_err(|error| rejection(&error))
}
