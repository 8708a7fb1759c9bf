//! naga's SPIR-V writer.

use super::{
    errors::rejection,
    ir::{Ir, bound},
    options::{
        BINDINGS, DIVISION_CHECKS, LOOP_BOUNDING, POINT_SIZE, SPV_ADJUST, SPV_DEBUG, SPV_VERSION,
        Settings, ZEROING,
    },
};
use crate::{
    check::{Rejection, Stages},
    execute::Rebound,
    interp::{Binding, NoVerdict},
    ir::{Module, Version},
};
use naga::{
    ResourceBinding, ShaderStage,
    back::spv::{self, WriterFlags, ZeroInitializeWorkgroupMemoryMode as Zeroing},
};
use spirv::Capability;
use std::borrow::Cow;

/// Options that add nothing to a shader's own code.
pub fn unguarded(lang_version: (u8, u8)) -> spv::Options<'static> {
    spv::Options {
        lang_version,
        // The default flags flip and clamp outputs.
        flags: WriterFlags::empty(),
        zero_initialize_workgroup_memory: Zeroing::None,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        ..Default::default()
    }
}

/// From 1.5 on, naga's layout decorations make every local array and struct invalid, as they do in
/// `workgroup_array_stride`. So those versions are written only if an option asks for them.
pub fn version(source: &Module, settings: Settings<'_>) -> (u8, u8) {
    let version =
        settings.version(SPV_VERSION).unwrap_or(source.version().min(Version::V1_4).numbers());
    // wgpu offers subgroups only where it writes 1.3 or later.
    if source.has_capability(Capability::GroupNonUniform) { version.max((1, 3)) } else { version }
}

/// Where each binding has been moved to.
fn moves(ir: &Ir, settings: Settings<'_>) -> Result<Vec<(ResourceBinding, Binding)>, Rejection> {
    let slots = if settings.get(BINDINGS) == "packed" { Vec::new() } else { ir.slots(settings)? };
    Ok(slots
        .into_iter()
        .map(|(from, slot)| (from, Binding { set: u32::from(slot % 2), binding: slot.into() }))
        .collect())
}

pub fn write_with(ir: &Ir, options: &spv::Options<'_>) -> Result<Vec<u32>, Rejection> {
    ir.suits(spv::supported_capabilities())?;
    spv::write_vec(&ir.module, &ir.info, options, None).map_err(|error| rejection(&error))
}

pub fn write(ir: &Ir, source: &Module, settings: Settings<'_>) -> Result<Vec<u32>, Rejection> {
    let flags = [
        (SPV_DEBUG, WriterFlags::DEBUG | WriterFlags::LABEL_VARYINGS),
        (POINT_SIZE, WriterFlags::FORCE_POINT_SIZE),
        (SPV_ADJUST, WriterFlags::ADJUST_COORDINATE_SPACE | WriterFlags::CLAMP_FRAG_DEPTH),
    ];
    let target = |Binding { set, binding }| spv::BindingInfo {
        descriptor_set: set,
        binding,
        binding_array_size: None,
        external_texture: false,
    };
    let options = spv::Options {
        flags: flags
            .into_iter()
            .filter(|(spec, _)| settings.is_on(spec))
            .map(|(_, flag)| flag)
            .collect(),
        binding_map: moves(ir, settings)?
            .into_iter()
            .map(|(from, to)| (from, target(to)))
            .collect(),
        bounds_check_policies: settings.bounds(),
        zero_initialize_workgroup_memory: match settings.get(ZEROING) {
            "polyfill" => Zeroing::Polyfill,
            "native" => Zeroing::Native,
            _ => Zeroing::None,
        },
        force_loop_bounding: settings.is_on(LOOP_BOUNDING),
        emit_int_div_checks: settings.is_on(DIVISION_CHECKS),
        ..unguarded(version(source, settings))
    };
    write_with(ir, &options)
}

/// Runs the stage `spv-out`, and the checks below it. Unless `has_referee`, the results are naga's
/// own on both sides.
pub fn check(stages: &mut Stages<'_>, ir: &Ir, settings: Settings<'_>, has_referee: bool) {
    let source = stages.job.module;
    let Some(words) = stages.run("spv-out", || write(ir, source, settings)) else { return };
    let moves = moves(ir, settings).unwrap_or_default();
    let is_adjusted = settings.is_on(SPV_ADJUST)
        && ir.module.entry_points.iter().any(|it| it.stage != ShaderStage::Compute);
    stages.branch.guard = settings.guard(&ir.module);
    stages.spirv_output("spv", &words, |output| match () {
        () if !has_referee => Err(NoVerdict::unsupported(
            "naga made the module from this file, so its front end has no referee",
        )),
        () if is_adjusted => Err(NoVerdict::unsupported("spv.adjust changes the outputs")),
        () if moves.is_empty() => Ok(Cow::Borrowed(output)),
        () => {
            let meant = |at| {
                moves
                    .iter()
                    .find(|(_, to)| *to == at)
                    .map(|(from, _)| bound(*from))
                    .ok_or_else(|| NoVerdict::unbound(at))
            };
            Rebound::new(output.clone(), meant).map(|it| Cow::Owned(it.module))
        }
    });
    stages.branch.guard = None;
}
