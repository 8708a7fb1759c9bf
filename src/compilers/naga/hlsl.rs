//! naga's HLSL writer.

use super::{
    errors::rejection,
    ir::{Ir, bound},
    options::{BINDINGS, LOOP_BOUNDING, Settings},
    text::Written,
};
use crate::{
    check::Rejection,
    execute::{Resource, Slots},
    interp::Binding,
};
use naga::{
    back::hlsl::{self, BindTarget, SamplerIndexBufferKey},
    proc::BoundsCheckPolicy,
};

const IMMEDIATES: Binding = Binding { set: 100, binding: 0 };
const SPECIAL_CONSTANTS: Binding = Binding { set: 100, binding: 1 };
const SAMPLER_INDICES_SPACE: u32 = 255;

fn options(ir: &Ir, settings: Settings<'_>) -> Result<(hlsl::Options, Slots), Rejection> {
    let restrict_indexing = settings.bounds().index != BoundsCheckPolicy::Unchecked;
    let target = |Binding { set, binding }| BindTarget {
        space: set as u8,
        register: binding,
        restrict_indexing,
        ..Default::default()
    };
    // An array of resources takes the registers after its own, so each binding gets a space.
    let has_spaces = settings.get(BINDINGS) != "packed"
        || ir
            .module
            .types
            .iter()
            .any(|(_, ty)| matches!(ty.inner, naga::TypeInner::BindingArray { .. }));
    let place = |slot: u8| Binding {
        set: if has_spaces { 2 + u32::from(slot) } else { 0 },
        binding: slot.into(),
    };
    let slots = ir.slots(settings)?;
    let indices = |group| {
        (
            SamplerIndexBufferKey { group },
            target(Binding { set: SAMPLER_INDICES_SPACE, binding: group }),
        )
    };
    let options = hlsl::Options {
        shader_model: settings.shader_model(),
        binding_map: slots.iter().map(|&(from, slot)| (from, target(place(slot)))).collect(),
        sampler_buffer_binding_map: slots.iter().map(|(from, _)| indices(from.group)).collect(),
        immediates_target: Some(target(IMMEDIATES)),
        special_constants_binding: Some(target(SPECIAL_CONSTANTS)),
        zero_initialize_workgroup_memory: settings.zeroes_workgroups(),
        force_loop_bounding: settings.is_on(LOOP_BOUNDING),
        restrict_indexing,
        ..Default::default()
    };
    let own = [(IMMEDIATES, Resource::PushConstants), (SPECIAL_CONSTANTS, Resource::Groups)];
    Ok((
        options,
        Slots::Mapped(
            slots.iter().map(|&(from, slot)| (place(slot), bound(from))).chain(own).collect(),
        ),
    ))
}

#[inline]
pub fn write<'ir>(ir: &'ir Ir, settings: Settings<'_>) -> Result<Vec<Written<'ir>>, Rejection> {
    ir.suits(hlsl::supported_capabilities())?;
    let ((options, slots), mut text) = (options(ir, settings)?, String::new());
    let pipeline = hlsl::PipelineOptions {
        entry_point: ir.chosen_entry(settings).map(|it| (it.stage, it.name.clone())),
        ..Default::default()
    };
    let reflection = hlsl::Writer::new(&mut text, &options, &pipeline)
        .write(&ir.module, &ir.info, None)
        .map_err(|error| rejection(&error))?;
    let names = reflection
        .entry_point_names
        .into_iter()
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| rejection(&error))?;
    Ok(vec![Written {
        text,
        entries: ir.module.entry_points.iter().zip(names).collect(),
        slots,
        runnable: None,
    }])
}
