//! Runs a vertex shader on one point, with rasterisation off.

use super::{
    VulkanError, catcher, images,
    job::{HostBuffer, Submission},
    partner,
    pipeline::{self, Shader},
    require, unsupported,
};
use crate::{
    interp::{Binding, Inputs, Place, Port, Region, Stage},
    ir::EntryPoint,
};
use ash::vk;
use spirv::{BuiltIn, Capability};
use std::collections::BTreeMap;

/// The number of the vertex, or of the instance, that is drawn.
pub fn first(inputs: &Inputs, builtin: BuiltIn) -> u32 {
    inputs.words(Place::BuiltIn(builtin)).and_then(|words| words.first()).copied().unwrap_or(0)
}

/// Where a vertex's outputs go.
pub struct Catch {
    /// Each output, and whether it is caught.
    ports: Vec<(Port, bool)>,
    /// A word for each.
    pub buffer: HostBuffer,
}

impl Catch {
    pub fn new(
        job: &Submission<'_>,
        entry: EntryPoint<'_>,
        ports: &[Port],
    ) -> Result<Catch, VulkanError> {
        let (features, limits) = (&job.device.support.v10, &job.device.limits);
        let can_catch = features.geometry_shader & features.vertex_pipeline_stores_and_atomics;
        require(
            can_catch == vk::TRUE,
            "a vertex shader, on a device that cannot store in a geometry shader",
        )?;
        let is_caught = |port: &Port| match catcher::capability_for(port) {
            Some(Capability::GeometryPointSize) => {
                features.shader_tessellation_and_geometry_point_size == vk::TRUE
            }
            needed => needed.is_none_or(|it| entry.inst().module().has_capability(it)),
        };
        // The built-ins take up to two locations' worth.
        let locations =
            limits.max_vertex_output_components.min(limits.max_geometry_input_components) / 4 - 2;
        let outputs = ports.iter().filter(|port| port.is_output);
        for port in outputs.clone() {
            let fits = match port.place {
                Place::Location(at) => at < locations,
                _ => port.word < limits.max_clip_distances.max(4),
            };
            require(
                fits && port.number.width == 32,
                format_args!("this output at {}", port.place),
            )?;
        }
        let ports: Vec<_> = outputs.map(|port| (*port, is_caught(port))).collect();
        Ok(Catch { buffer: job.buffer(&vec![0; ports.len() + 1])?, ports })
    }

    /// Records the drawing of the vertex. The buffer is bound at `binding`.
    pub fn draw(
        &self,
        job: &Submission<'_>,
        (entry, vertex): (EntryPoint<'_>, &Shader),
        (layout, binding): (vk::PipelineLayout, Binding),
        ports: &[Port],
        inputs: &Inputs,
    ) -> Result<(), VulkanError> {
        let outputs: Vec<_> = self.ports.iter().map(|(port, _)| *port).collect();
        let is_caught =
            |port: &Port| self.ports.iter().any(|(own, caught)| *caught && own.place == port.place);
        let catcher = catcher::catcher(entry.inst().module(), &outputs, is_caught, binding)?;
        let catcher =
            Shader::new(job, &catcher, partner::NAME.into(), vk::ShaderStageFlags::GEOMETRY)?;
        let (attributes, words) = attributes(job, ports, inputs)?;
        let source = job.buffer(&words)?;

        let constants = vertex.specialisation();
        let stages = [vertex.stage().specialization_info(&constants), catcher.stage()];
        // With no stride, every vertex has the same attributes.
        let bindings = [vk::VertexInputBindingDescription::default()];
        let vertices = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::POINT_LIST);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .rasterizer_discard_enable(true)
            .line_width(1.0);
        let mut rendering = vk::PipelineRenderingCreateInfo::default();
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&vertices)
            .input_assembly_state(&assembly)
            .rasterization_state(&raster)
            .layout(layout)
            .push_next(&mut rendering);
        let area = vk::Rect2D::from(vk::Extent2D { width: 1, height: 1 });
        let (device, commands) = (job.raw(), job.commands);
        let [vertex, instance] =
            [BuiltIn::VertexIndex, BuiltIn::InstanceIndex].map(|it| first(inputs, it));
        // SAFETY: the geometry shader reads what the vertex shader writes, the buffer holds every
        // attribute, and the layout covers every resource that the two declare.
        unsafe {
            let made = device.create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
            pipeline::bind(job, vk::PipelineBindPoint::GRAPHICS, made)?;
            device.cmd_bind_vertex_buffers(commands, 0, &[source.raw], &[0]);
            device.cmd_begin_rendering(
                commands,
                &vk::RenderingInfo::default().render_area(area).layer_count(1),
            );
            device.cmd_draw(commands, 1, 1, vertex, instance);
            device.cmd_end_rendering(commands);
        }
        Ok(())
    }

    /// The vertex's outputs, once the job has run.
    pub fn read(&self, job: &Submission<'_>) -> Result<Stage, VulkanError> {
        let mut rows = BTreeMap::<Place, Vec<Option<u32>>>::new();
        for (&(port, is_caught), word) in self.ports.iter().zip(job.read(self.buffer)?) {
            let (row, at) = (rows.entry(port.place).or_default(), port.word as usize);
            row.resize(row.len().max(at + 1), None);
            row[at] = is_caught.then_some(word);
        }
        let regions = rows.into_iter().map(|(place, row)| (place, Region::observed(row, &[])));
        Ok(Stage { regions: regions.collect(), ..Stage::default() })
    }
}

/// An attribute of four words for each location that is read, and the buffer that holds them.
fn attributes(
    job: &Submission<'_>,
    ports: &[Port],
    inputs: &Inputs,
) -> Result<(Vec<vk::VertexInputAttributeDescription>, Vec<u32>), VulkanError> {
    let (mut attributes, mut words) = (BTreeMap::new(), vec![0]);
    for port in ports.iter().filter(|port| !port.is_output) {
        let Place::Location(location) = port.place else { continue };
        let refusal = || unsupported(format_args!("this input at {}", port.place));
        if port.number.width != 32 || location >= job.device.limits.max_vertex_input_attributes {
            return Err(refusal());
        }
        let given = inputs.words(port.place).ok_or_else(refusal)?;
        attributes.entry(location).or_insert_with(|| {
            let (format, offset) = (images::format(port.number.class, 4), 4 * words.len() as u32);
            words.extend(given.iter().copied().chain([0; 4]).take(4));
            vk::VertexInputAttributeDescription { location, binding: 0, format, offset }
        });
    }
    Ok((attributes.into_values().collect(), words))
}
