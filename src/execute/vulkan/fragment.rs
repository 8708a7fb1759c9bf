//! Draws a frame of fragments, into an image for each output location.
//!
//! Each pixel is drawn alone, inside a query that tells whether its fragment was kept.

use super::{
    VulkanError, feeder,
    images::{self, DeviceImage},
    job::{HostBuffer, Submission},
    partner,
    pipeline::{self, Shader},
    require, unsupported,
};
use crate::{
    interp::{Class, Inputs, Place, Port, Region, Stage},
    ir::EntryPoint,
};
use ash::vk;
use spirv::{BuiltIn, ExecutionMode, Op};

/// An image reaches from the origin to the frame, so the frame must start below this.
const MAX_PIXEL: u32 = 1024;

/// What the images start with. No shader is likely to write it to all of its outputs.
const UNTOUCHED: u32 = 0x7e5a_c3d1;

struct Attachment {
    format: vk::Format,
    image: DeviceImage,
    /// Four words for each pixel of the frame.
    pixels: HostBuffer,
    /// How many channels the shader declares.
    words: usize,
}

impl Attachment {
    fn new(
        job: &Submission<'_>,
        class: Class,
        frame: vk::Rect2D,
    ) -> Result<Attachment, VulkanError> {
        let (format, vk::Rect2D { offset, extent }) = (images::format(class, 4), frame);
        let (width, height) = (offset.x as u32 + extent.width, offset.y as u32 + extent.height);
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent3D { width, height, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .usage(vk::ImageUsageFlags::COLOR_ATTACHMENT);
        let image = DeviceImage::new(job, info, vk::ImageViewType::TYPE_2D)?.within(frame);
        let pixels = job.buffer(&vec![0; (4 * extent.width * extent.height) as usize])?;
        Ok(Attachment { format, image, pixels, words: 0 })
    }
}

/// Where the fragments' results go.
pub struct Target {
    frame: vk::Rect2D,
    /// By location.
    attachments: Vec<Option<Attachment>>,
    /// For each pixel, counts the samples that passed the tests.
    queries: vk::QueryPool,
    /// Whether a fragment can be discarded after it has been counted.
    discards_late: bool,
    writes_depth: bool,
}

/// Records the drawing of the frame.
pub fn draw(
    job: &Submission<'_>,
    (entry, fragment): (EntryPoint<'_>, &Shader),
    layout: vk::PipelineLayout,
    ports: &[Port],
    inputs: &Inputs,
) -> Result<Target, VulkanError> {
    let (outputs, stage_inputs): (Vec<_>, Vec<_>) = ports.iter().partition(|port| port.is_output);
    let limits = &job.device.limits;
    let locations =
        limits.max_vertex_output_components.min(limits.max_fragment_input_components) / 4;
    let feeder = feeder::feeder(entry.inst().module(), &stage_inputs, inputs, locations)?;
    let feeder = Shader::new(job, &feeder, partner::NAME.into(), vk::ShaderStageFlags::VERTEX)?;
    let target = Target::new(job, entry, &outputs, inputs)?;
    let faces_back = inputs
        .words(Place::BuiltIn(BuiltIn::FrontFacing))
        .is_some_and(|words| words.first() == Some(&0));
    let front =
        if faces_back { vk::FrontFace::COUNTER_CLOCKWISE } else { vk::FrontFace::CLOCKWISE };
    target.bind_pipeline(job, [&feeder, fragment], front, layout)?;
    target.render(job);
    Ok(target)
}

impl Target {
    fn new(
        job: &Submission<'_>,
        entry: EntryPoint<'_>,
        outputs: &[Port],
        inputs: &Inputs,
    ) -> Result<Target, VulkanError> {
        let ([x, y], [width, height]) = (inputs.pixel(), inputs.frame());
        require(x.max(y) < MAX_PIXEL, format_args!("a FragCoord of {MAX_PIXEL} or more"))?;
        let frame = vk::Rect2D {
            offset: vk::Offset2D { x: x as i32, y: y as i32 },
            extent: vk::Extent2D { width, height },
        };
        let (mut attachments, mut writes_depth) = (Vec::new(), false);
        for port in outputs {
            let location = match port.place {
                Place::Location(at) if at < job.device.limits.max_color_attachments => at as usize,
                Place::BuiltIn(BuiltIn::FragDepth) => {
                    writes_depth = true;
                    continue;
                }
                place => return Err(unsupported(format_args!("a fragment output at {place}"))),
            };
            require(port.number.width == 32, "a fragment output that is not 32 bits wide")?;
            attachments.resize_with(attachments.len().max(location + 1), || None);
            let attachment = match &mut attachments[location] {
                Some(attachment) => attachment,
                empty => empty.insert(Attachment::new(job, port.number.class, frame)?),
            };
            attachment.words = attachment.words.max(port.word as usize + 1);
        }
        let info = vk::QueryPoolCreateInfo::default().query_type(vk::QueryType::OCCLUSION);
        // SAFETY: occlusion queries need no feature.
        let queries = unsafe {
            let pool = job.raw().create_query_pool(&info.query_count(width * height), None);
            job.own(pool, ash::Device::destroy_query_pool)
        }?;
        let discards =
            |op| matches!(op, Op::Kill | Op::TerminateInvocation | Op::DemoteToHelperInvocation);
        let discards_late = entry.mode(ExecutionMode::EarlyFragmentTests).is_some()
            && entry.inst().module().insts().any(|inst| discards(inst.op()));
        Ok(Target { frame, attachments, queries, discards_late, writes_depth })
    }

    fn pixels(&self) -> u32 {
        self.frame.extent.width * self.frame.extent.height
    }

    /// Something for each location, with the default where there is no attachment.
    fn each<T: Default>(&self, of: impl Fn(&Attachment) -> T) -> Vec<T> {
        self.attachments.iter().map(|at| at.as_ref().map(&of).unwrap_or_default()).collect()
    }

    fn bind_pipeline(
        &self,
        job: &Submission<'_>,
        [vertex, fragment]: [&Shader; 2],
        front: vk::FrontFace,
        layout: vk::PipelineLayout,
    ) -> Result<(), VulkanError> {
        let constants = fragment.specialisation();
        let stages = [vertex.stage(), fragment.stage().specialization_info(&constants)];
        let no_vertices = vk::PipelineVertexInputStateCreateInfo::default();
        let assembly = vk::PipelineInputAssemblyStateCreateInfo::default()
            .topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let (x, y) = (self.frame.offset.x as f32, self.frame.offset.y as f32);
        let (width, height) = (feeder::SIDE, feeder::SIDE);
        let viewports = [vk::Viewport { x, y, width, height, min_depth: 0.0, max_depth: 1.0 }];
        let viewport =
            vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissor_count(1);
        let dynamic = vk::PipelineDynamicStateCreateInfo::default()
            .dynamic_states(&[vk::DynamicState::SCISSOR]);
        let raster =
            vk::PipelineRasterizationStateCreateInfo::default().front_face(front).line_width(1.0);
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
            .dynamic_state(&dynamic)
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
                .clear_value(vk::ClearValue {
                    color: vk::ClearColorValue { uint32: [UNTOUCHED; 4] },
                })
                .store_op(vk::AttachmentStoreOp::STORE)
        });
        let info = vk::RenderingInfo::default().render_area(self.frame).layer_count(1);
        let (device, commands, vk::Rect2D { offset, extent }) =
            (job.raw(), job.commands, self.frame);
        // SAFETY: the bound pipeline was made for these attachments, each of which holds the frame,
        // as its buffer does. There is a query for each pixel.
        unsafe {
            device.cmd_reset_query_pool(commands, self.queries, 0, self.pixels());
            device.cmd_begin_rendering(commands, &info.color_attachments(&attachments));
            for pixel in 0..self.pixels() {
                let (x, y) = (
                    offset.x + (pixel % extent.width) as i32,
                    offset.y + (pixel / extent.width) as i32,
                );
                let extent = vk::Extent2D { width: 1, height: 1 };
                device.cmd_set_scissor(
                    commands,
                    0,
                    &[vk::Rect2D { offset: vk::Offset2D { x, y }, extent }],
                );
                device.cmd_begin_query(
                    commands,
                    self.queries,
                    pixel,
                    vk::QueryControlFlags::empty(),
                );
                device.cmd_draw(commands, 3, 1, 0, 0);
                device.cmd_end_query(commands, self.queries, pixel);
            }
            device.cmd_end_rendering(commands);
            self.attachments.iter().flatten().for_each(|at| at.image.copy_to(job, at.pixels));
        }
    }

    /// The outputs of each fragment, once the job has run.
    pub fn read(&self, job: &Submission<'_>) -> Result<Vec<Stage>, VulkanError> {
        let mut samples = vec![0u32; self.pixels() as usize];
        // SAFETY: the queries have ended, and one word is the size of a result.
        unsafe {
            job.raw().get_query_pool_results(
                self.queries,
                0,
                &mut samples,
                vk::QueryResultFlags::WAIT,
            )
        }?;
        let mut images = Vec::new();
        for (attachment, location) in self.attachments.iter().zip(0..) {
            if let Some(attachment) = attachment {
                images.push((
                    Place::Location(location),
                    job.read(attachment.pixels)?,
                    attachment.words,
                ));
            }
        }
        let stage = |(pixel, samples): (usize, u32)| {
            let rows =
                images.iter().map(|(place, words, count)| (*place, &words[4 * pixel..][..*count]));
            let is_untouched = rows.clone().flat_map(|(_, row)| row).all(|&word| word == UNTOUCHED);
            let is_fate_guessed = self.discards_late && is_untouched;
            let is_discarded = samples == 0 || is_fate_guessed;
            let mut stage =
                Stage { discarded: Some(is_discarded), is_fate_guessed, ..Stage::default() };
            if !is_discarded {
                stage.regions.extend(
                    rows.map(|(place, row)| (place, Region::observed(row.iter().copied(), &[]))),
                );
            }
            // There is no depth attachment, which would clamp and round it.
            if self.writes_depth && (!is_discarded || is_fate_guessed) {
                stage
                    .regions
                    .insert(Place::BuiltIn(BuiltIn::FragDepth), Region::observed([None], &[]));
            }
            stage
        };
        Ok(samples.into_iter().enumerate().map(stage).collect())
    }
}
