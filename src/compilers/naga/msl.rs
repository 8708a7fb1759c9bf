//! naga's MSL writer.

use super::{
    errors::rejection,
    ir::{Ir, bound},
    options::{
        DIVISION_CHECKS, LOOP_BOUNDING, MSL_VERSION, MSL_VERTEX_PULLING, POINT_SIZE, Settings,
    },
    text::Written,
};
use crate::{
    check::Rejection,
    execute::{Resource, Slots, tokens},
    interp::Binding,
};
use naga::{
    AddressSpace, Handle, ResourceBinding, ScalarKind, ShaderStage, StorageAccess, Type, TypeInner,
    back::msl::{
        self, AttributeMapping, BindSamplerTarget, BindTarget, VertexBufferMapping,
        VertexBufferStepMode,
    },
};
use naga_types::VertexFormat::{self, *};

const IMMEDIATES: u8 = 100;
const SIZES: u8 = 101;
const FIRST_VERTEX_BUFFER: u32 = 128;

/// What the entry points of a name use. Others may have a resource of another kind at the same binding.
fn resources(ir: &Ir, name: &str, slots: &[(ResourceBinding, u8)]) -> msl::EntryPointResources {
    let (types, entries) = (&ir.module.types, ir.module.entry_points.iter().enumerate());
    let usages: Vec<_> = entries
        .filter(|(_, it)| it.name == name)
        .map(|(nth, _)| ir.info.get_entry_point(nth))
        .collect();
    let used = ir
        .module
        .global_variables
        .iter()
        .filter(|(handle, _)| usages.iter().any(|it| !it[*handle].is_empty()));
    let targets = used.filter_map(|(_, variable)| {
        let &(binding, slot) = slots.iter().find(|(binding, _)| Some(*binding) == variable.binding)?;
        let mut target = BindTarget::default();
        match types[variable.ty].inner {
            TypeInner::Image { .. } => target.texture = Some(slot),
            TypeInner::Sampler { .. } => target.sampler = Some(BindSamplerTarget::Resource(slot)),
            _ => target.buffer = Some(slot),
        }
        target.mutable = matches!(variable.space, AddressSpace::Storage { access } if access.contains(StorageAccess::STORE));
        Some((binding, target))
    });
    msl::EntryPointResources {
        resources: targets.collect(),
        immediates_buffer: Some(IMMEDIATES),
        sizes_buffer: Some(SIZES),
    }
}

/// The location and format of each input of a vertex shader. None if one has no format of 32 bits.
fn attributes(module: &naga::Module, entry: &naga::EntryPoint) -> Option<Vec<(u32, VertexFormat)>> {
    let mut inputs: Vec<(Handle<Type>, &Option<naga::Binding>)> = Vec::new();
    for argument in &entry.function.arguments {
        match &module.types[argument.ty].inner {
            TypeInner::Struct { members, .. } => {
                inputs.extend(members.iter().map(|it| (it.ty, &it.binding)))
            }
            _ => inputs.push((argument.ty, &argument.binding)),
        }
    }
    let located = inputs.into_iter().filter_map(|(ty, binding)| match binding {
        Some(naga::Binding::Location { location, .. }) => Some((*location, ty)),
        _ => None,
    });
    let format = |(location, ty): (u32, Handle<Type>)| {
        let (size, scalar) =
            module.types[ty].inner.vector_size_and_scalar().filter(|it| it.1.width == 4)?;
        let formats = match scalar.kind {
            ScalarKind::Float => [Float32, Float32x2, Float32x3, Float32x4],
            ScalarKind::Sint => [Sint32, Sint32x2, Sint32x3, Sint32x4],
            _ => [Uint32, Uint32x2, Uint32x3, Uint32x4],
        };
        Some((location, formats[size.map_or(0, |size| size as usize - 1)]))
    };
    located.map(format).collect()
}

/// The buffers whose sizes a text takes, in the order of its struct for them.
fn sized(text: &str, ir: &Ir, pulled: &[(u32, VertexFormat)]) -> Resource {
    let members =
        text.split_once("struct _mslBufferSizes {").and_then(|(_, rest)| rest.split('}').next());
    let buffers =
        tokens(members.unwrap_or_default()).filter_map(|name| match name.split_once("size")? {
            ("", index) => {
                ir.module.global_variables.iter().nth(index.parse().ok()?)?.1.binding.map(bound)
            }
            (_, id) => Some(Resource::Attribute(
                pulled.get(id.parse::<u32>().ok()?.checked_sub(FIRST_VERTEX_BUFFER)? as usize)?.0,
            )),
        });
    Resource::Sizes(buffers.collect())
}

pub fn write<'ir>(ir: &'ir Ir, settings: Settings<'_>) -> Result<Vec<Written<'ir>>, Rejection> {
    ir.suits(msl::supported_capabilities())?;
    let (slots, entries) = (ir.slots(settings)?, &ir.module.entry_points);
    let options = msl::Options {
        lang_version: settings.version(MSL_VERSION).unwrap_or((3, 1)),
        per_entry_point_map: entries
            .iter()
            .map(|it| (it.name.clone(), resources(ir, &it.name, &slots)))
            .collect(),
        bounds_check_policies: settings.bounds(),
        zero_initialize_workgroup_memory: settings.zeroes_workgroups(),
        force_loop_bounding: settings.is_on(LOOP_BOUNDING),
        emit_int_div_checks: settings.is_on(DIVISION_CHECKS),
        ..Default::default()
    };
    let pulled = match &entries[..] {
        [only] if only.stage == ShaderStage::Vertex && settings.is_on(MSL_VERTEX_PULLING) => {
            attributes(&ir.module, only).unwrap_or_default()
        }
        _ => Vec::new(),
    };
    let buffers = || pulled.iter().zip(FIRST_VERTEX_BUFFER..);
    let mapping =
        |(&(shader_location, format), id): (&(u32, VertexFormat), u32)| VertexBufferMapping {
            id,
            stride: 16,
            step_mode: VertexBufferStepMode::ByVertex,
            attributes: vec![AttributeMapping { shader_location, offset: 0, format }],
        };
    let pipeline = msl::PipelineOptions {
        entry_point: ir.chosen_entry(settings).map(|it| (it.stage, it.name.clone())),
        // A point size that the shader writes is dropped unless it is allowed.
        allow_and_force_point_size: settings.is_on(POINT_SIZE) || has_point_size(&ir.module),
        vertex_pulling_transform: !pulled.is_empty(),
        vertex_buffer_mappings: buffers().map(mapping).collect(),
        ..Default::default()
    };
    let (text, translation) = msl::write_string(&ir.module, &ir.info, &options, &pipeline)
        .map_err(|error| rejection(&error))?;
    let names = translation
        .entry_point_names
        .into_iter()
        .collect::<Result<Vec<_>, _>>()
        .map_err(|error| rejection(&error))?;

    let at = |set, binding| Binding { set, binding };
    let mut mapped = vec![
        (at(0, IMMEDIATES.into()), Resource::PushConstants),
        (at(0, SIZES.into()), sized(&text, ir, &pulled)),
    ];
    mapped.extend(buffers().map(|(&(location, _), id)| (at(0, id), Resource::Attribute(location))));
    mapped.extend(
        slots
            .iter()
            .flat_map(|&(from, slot)| [0, 1].map(|set| (at(set, slot.into()), bound(from)))),
    );
    Ok(vec![Written {
        text,
        entries: entries.iter().zip(names).collect(),
        slots: Slots::Mapped(mapped),
        runnable: None,
    }])
}

fn has_point_size(module: &naga::Module) -> bool {
    let is_size = |member: &naga::StructMember| {
        member.binding == Some(naga::Binding::BuiltIn(naga::BuiltIn::PointSize))
    };
    module.types.iter().any(|(_, ty)| matches!(&ty.inner, TypeInner::Struct { members, .. } if members.iter().any(is_size)))
}
