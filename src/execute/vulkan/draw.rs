//! Draws one fragment, into a one-pixel image for each output location.

use super::{
    VulkanError,
    images::{self, DeviceImage},
    job::{HostBuffer, Submission},
    pipeline::{self, Shader},
    require, unsupported, vertex,
};
use crate::{
    interp::{Class, Inputs, Interface, Place, Port, Region, Stage},
    ir::EntryPoint,
};
use ash::vk;

const PIXEL: vk::Rect2D = vk::Rect2D {
    offset: vk::Offset2D { x: 0, y: 0 },
    extent: vk::Extent2D { width: 1, height: 1 },
};

struct Attachment {
    format: vk::Format,
    image: DeviceImage,
    pixel: HostBuffer,
    /// How many channels the shader declares.
    words: usize,
}

impl Attachment {
    fn new(job: &Submission<'_>, class: Class) -> Result<Attachment, VulkanError> {
        let format = images::format(class, 4);
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(PIXEL.extent.into())
            .mip_levels(1)
            .array_layers(1)
            .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let image = DeviceImage::new(job, info, vk::ImageViewType::TYPE_2D)?;
        Ok(Attachment { format, image, pixel: job.buffer(&[0; 4])?, words: 0 })
    }
}

/// Where a fragment's results go.
pub struct Target {
    /// By location.
    attachments: Vec<Option<Attachment>>,
    /// Counts the samples that were not discarded.
    query: vk::QueryPool,
}

/// Records the drawing of a fragment.
pub fn draw(
    job: &Submission<'_>,
    entry: EntryPoint<'_>,
    fragment: &Shader,
    layout: vk::PipelineLayout,
    interface: &Interface,
    inputs: &Inputs,
) -> Result<Target, VulkanError> {
    let (outputs, stage_inputs): (Vec<_>, Vec<_>) =
        interface.ports(entry).into_iter().partition(|port| port.is_output);
    let limits = &job.device.limits;
    let locations =
        limits.max_vertex_output_components.min(limits.max_fragment_input_components) / 4;
    let feeder = vertex::feeder(entry.inst().module(), &stage_inputs, inputs, locations)?;
    let feeder = Shader::new(job, &feeder, vertex::NAME.into(), vk::ShaderStageFlags::VERTEX)?;
    let target = Target::new(job, &outputs)?;
    target.bind_pipeline(job, &feeder, fragment, layout)?;
    target.render(job);
    Ok(target)
}

impl Target {
    fn new(job: &Submission<'_>, outputs: &[Port]) -> Result<Target, VulkanError> {
        let mut attachments = Vec::new();
        for port in outputs {
            let location = match port.place {
                Place::Location(at) if at < job.device.limits.max_color_attachments => at as usize,
                place => return Err(unsupported(format_args!("a fragment output at {place}"))),
            };
            require(port.number.width == 32, "a fragment output that is not 32 bits wide")?;
            attachments.resize_with(attachments.len().max(location + 1), || None);
            let attachment = match &mut attachments[location] {
                Some(attachment) => attachment,
                empty => empty.insert(Attachment::new(job, port.number.class)?),
            };
            attachment.words = attachment.words.max(port.word as usize + 1);
        }
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION);
        // SAFETY: occlusion queries need no feature.
        let query = unsafe {
            let pool = job.raw().create_query_pool(&info.query_count(1), None);
            job.own(pool, ash::Device::destroy_query_pool)
        }?;
        Ok(Target { attachments, query })
    }

    /// Something for each location, with the default where there is no attachment.
    fn each<T: Default>(&self, of: impl Fn(&Attachment) -> T) -> Vec<T> {
        self.attachments.iter().map(|at| at.as_ref().map(&of).unwrap_or_default()).collect()
    }

    fn bind_pipeline(
        &self,
        job: &Submission<'_>,
        vertex: &Shader,
        fragment: &Shader,
        layout: vk::PipelineLayout,
    ) -> Result<(), VulkanError> {
        let constants = fragment.specialisation();
        let stages = [vertex.stage(), fragment.stage().specialization_info(&constants)];
        let no_vertices = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let viewports = [vk::Viewport::default().width(1.0).height(1.0).max_depth(1.0)];
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&[PIXEL]);
        let raster = vk::PipelineRasterizationStateCreateInfo::default()
            .front_face(vk::FrontFace::CLOCKWISE)
            .line_width(1.0);
        let samples = vk::PipelineMultisampleStateCreateInfo::default()
            .rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let replace = vk::PipelineColorBlendAttachmentState::default()
            .color_write_mask(vk::ColorComponentFlags::RGBA);
        let blends = vec![replace; self.attachments.len()];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&blends);
        let formats = self.each(|attachment| attachment.format);
        let mut rendering =
            vk::PipelineRenderingCreateInfo::default().color_attachment_formats(&formats);
        let info = vk::GraphicsPipelineCreateInfo::default()
            .stages(&stages)
            .vertex_input_state(&no_vertices)
            .input_assembly_state(&assembly)
            .viewport_state(&viewport)
            .rasterization_state(&raster)
            .multisample_state(&samples)
            .color_blend_state(&blend)
            .layout(layout)
            .push_next(&mut rendering);
        // SAFETY: the vertex shader writes what the fragment shader reads, the formats fit its
        // outputs, and the layout covers every resource that it declares.
        unsafe {
            let made =
                job.raw().create_graphics_pipelines(vk::PipelineCache::null(), &[info], None);
            pipeline::bind(job, vk::PipelineBindPoint::GRAPHICS, made)
        }
    }

    fn render(&self, job: &Submission<'_>) {
        let attachments = self.each(|attachment| {
            vk::RenderingAttachmentInfo::default()
                .image_view(attachment.image.view)
                .image_layout(images::LAYOUT)
                .load_op(vk::AttachmentLoadOp::CLEAR)
                .store_op(vk::AttachmentStoreOp::STORE)
        });
        let info = vk::RenderingInfo::default().render_area(PIXEL).layer_count(1);
        let (device, commands) = (job.raw(), job.commands);
        // SAFETY: the bound pipeline was made for these attachments, each of which is one pixel of
        // four words, as its buffer is.
        unsafe {
            device.cmd_reset_query_pool(commands, self.query, 0, 1);
            device.cmd_begin_rendering(commands, &info.color_attachments(&attachments));
            device.cmd_begin_query(commands, self.query, 0, vk::QueryControlFlags::empty());
            device.cmd_draw(commands, 3, 1, 0, 0);
            device.cmd_end_query(commands, self.query, 0);
            device.cmd_end_rendering(commands);
            self.attachments.iter().flatten().for_each(|at| at.image.copy_to(job, at.pixel));
        }
    }

    /// The fragment's outputs, once the job has run.
    pub fn read(&self, job: &Submission<'_>) -> Result<Stage, VulkanError> {
        let mut kept = [0u32];
        // SAFETY: the query has ended, and one word is the size of its result.
        unsafe {
            job.raw().get_query_pool_results(self.query, 0, &mut kept, vk::QueryResultFlags::WAIT)
        }?;
        let mut stage = Stage { discarded: Some(kept == [0]), ..Stage::default() };
        for (attachment, location) in self.attachments.iter().zip(0..) {
            if let Some(attachment) = attachment.as_ref().filter(|_| kept != [0]) {
                let words = &job.read(attachment.pixel)?[..attachment.words];
                stage.regions.insert(Place::Location(location), Region::observed(words, &[]));
            }
        }
        Ok(stage)
    }
}
