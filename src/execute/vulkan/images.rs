//! Images that hold the interpreter's texels, and the sampler that reads them as it does.

use super::{
    VulkanError,
    job::{HostBuffer, Submission},
    require, unsupported,
};
use crate::{
    interp::{Binding, Class, Image},
    ir::{IdSet, Inst, Module, OpClass},
};
use ash::vk;
use spirv::{Dim, Op};
use std::collections::BTreeSet;

/// The layout that every image is in once it is made.
pub const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;

/// The format with so many 32-bit channels of a class.
pub fn format(class: Class, channels: u32) -> vk::Format {
    use vk::Format as F;
    let [unsigned, signed, float] = match channels {
        1 => [F::R32_UINT, F::R32_SINT, F::R32_SFLOAT],
        2 => [F::R32G32_UINT, F::R32G32_SINT, F::R32G32_SFLOAT],
        _ => [F::R32G32B32A32_UINT, F::R32G32B32A32_SINT, F::R32G32B32A32_SFLOAT],
    };
    match class {
        Class::Float => float,
        Class::Signed => signed,
        _ => unsigned,
    }
}

/// An image on the device with a view of all of it.
#[derive(Clone, Copy)]
pub struct DeviceImage {
    pub view: vk::ImageView,
    raw: vk::Image,
    range: vk::ImageSubresourceRange,
    /// The part that is copied.
    offset: vk::Offset3D,
    extent: vk::Extent3D,
}

impl DeviceImage {
    pub fn new(
        job: &Submission<'_>,
        info: vk::ImageCreateInfo<'_>,
        view_type: vk::ImageViewType,
    ) -> Result<DeviceImage, VulkanError> {
        let copies = vk::ImageUsageFlags::TRANSFER_SRC | vk::ImageUsageFlags::TRANSFER_DST;
        let info = info.usage(info.usage | copies).samples(vk::SampleCountFlags::TYPE_1);
        let aspect = match info.format {
            vk::Format::D32_SFLOAT => vk::ImageAspectFlags::DEPTH,
            _ => vk::ImageAspectFlags::COLOR,
        };
        let range = vk::ImageSubresourceRange::default().aspect_mask(aspect);
        let range = range.level_count(info.mip_levels).layer_count(info.array_layers);
        let device = job.raw();
        // SAFETY: Vulkan requires these formats for these uses, the sizes are far below its least
        // limits, and the memory is new and meets the image's requirements.
        let (raw, view) = unsafe {
            let raw = job.own(device.create_image(&info, None), ash::Device::destroy_image)?;
            let needs = device.get_image_memory_requirements(raw);
            device.bind_image_memory(raw, job.allocate(needs, Default::default())?, 0)?;
            let view = vk::ImageViewCreateInfo::default().image(raw).view_type(view_type);
            let view = view.format(info.format).subresource_range(range);
            (raw, job.own(device.create_image_view(&view, None), ash::Device::destroy_image_view)?)
        };
        job.barrier(&[vk::ImageMemoryBarrier::default()
            .image(raw)
            .subresource_range(range)
            .new_layout(LAYOUT)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)]);
        Ok(DeviceImage { view, raw, range, offset: Default::default(), extent: info.extent })
    }

    /// The image, of which only a rectangle is copied.
    pub fn within(self, vk::Rect2D { offset, extent }: vk::Rect2D) -> DeviceImage {
        DeviceImage {
            offset: vk::Offset3D { x: offset.x, y: offset.y, z: 0 },
            extent: extent.into(),
            ..self
        }
    }

    /// Makes and fills the image that the interpreter models. The buffer holds its level 0.
    pub fn of(
        job: &Submission<'_>,
        image: &Image,
        compares: bool,
    ) -> Result<(Self, HostBuffer), VulkanError> {
        use vk::{ImageType as Type, ImageUsageFlags as Usage, ImageViewType as View};
        require(!image.is_multisampled, "a multisampled image")?;
        let (image_type, view) = match (image.dim, image.is_arrayed) {
            (Dim::Dim1D, false) => (Type::TYPE_1D, View::TYPE_1D),
            (Dim::Dim1D, true) => (Type::TYPE_1D, View::TYPE_1D_ARRAY),
            (Dim::Dim2D, false) => (Type::TYPE_2D, View::TYPE_2D),
            (Dim::Dim2D, true) => (Type::TYPE_2D, View::TYPE_2D_ARRAY),
            (Dim::DimCube, false) => (Type::TYPE_2D, View::CUBE),
            (Dim::DimCube, true) => (Type::TYPE_2D, View::CUBE_ARRAY),
            (Dim::Dim3D, false) => (Type::TYPE_3D, View::TYPE_3D),
            _ => return Err(unsupported("an input attachment")),
        };
        let channels = if compares { 1 } else { image.channels() };
        let [width, height, third] = image.extent(0);
        let (depth, layers) = if image.dim == Dim::Dim3D { (third, 1) } else { (1, third) };
        let mut info = vk::ImageCreateInfo::default()
            .image_type(image_type)
            .format(if compares {
                vk::Format::D32_SFLOAT
            } else {
                format(image.number.class, channels)
            })
            .extent(vk::Extent3D { width, height, depth })
            .mip_levels(image.levels())
            .array_layers(layers)
            .usage(if image.is_storage { Usage::STORAGE } else { Usage::SAMPLED });
        if image.dim == Dim::DimCube {
            info.flags = vk::ImageCreateFlags::CUBE_COMPATIBLE;
        }
        let made = DeviceImage::new(job, info, view)?;
        let upload = |level| {
            let buffer = texels(job, image, level, channels)?;
            let region = [made.region(level)];
            // SAFETY: the buffer holds every texel of the level, in the image's format.
            unsafe {
                job.raw().cmd_copy_buffer_to_image(
                    job.commands,
                    buffer.raw,
                    made.raw,
                    LAYOUT,
                    &region,
                )
            };
            Ok::<_, VulkanError>(buffer)
        };
        (1..image.levels()).try_for_each(|level| upload(level).map(drop))?;
        Ok((made, upload(0)?))
    }

    fn region(&self, level: u32) -> vk::BufferImageCopy {
        let vk::Extent3D { width, height, depth } = self.extent;
        let [width, height, depth] = [width, height, depth].map(|side| (side >> level).max(1));
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(self.range.aspect_mask);
        vk::BufferImageCopy::default()
            .image_subresource(layers.mip_level(level).layer_count(self.range.layer_count))
            .image_offset(self.offset)
            .image_extent(vk::Extent3D { width, height, depth })
    }

    /// Copies level 0 to a buffer, once what came before is done.
    ///
    /// # Safety
    ///
    /// The buffer has room for it.
    pub unsafe fn copy_to(&self, job: &Submission<'_>, buffer: HostBuffer) {
        job.barrier(&[]);
        let region = [self.region(0)];
        // SAFETY: the image and the buffer are the job's, and the caller vouches for the size.
        unsafe {
            job.raw().cmd_copy_image_to_buffer(job.commands, self.raw, LAYOUT, buffer.raw, &region)
        }
    }
}

/// A buffer with the first channels of each texel of a level.
fn texels(
    job: &Submission<'_>,
    image: &Image,
    level: u32,
    channels: u32,
) -> Result<HostBuffer, VulkanError> {
    require(image.is_lossless(), "an image format that is narrower than 32 bits")?;
    let words: Vec<u32> = image.level(level).collect();
    job.buffer(
        &words.chunks(4).flat_map(|texel| &texel[..channels as usize]).copied().collect::<Vec<_>>(),
    )
}

/// Makes and fills the texel buffer that the interpreter models.
pub fn texel_buffer(
    job: &Submission<'_>,
    image: &Image,
) -> Result<(vk::BufferView, HostBuffer), VulkanError> {
    let buffer = texels(job, image, 0, image.channels())?;
    let info = vk::BufferViewCreateInfo::default().buffer(buffer.raw).range(vk::WHOLE_SIZE);
    let info = info.format(format(image.number.class, image.channels()));
    // SAFETY: Vulkan requires these formats for texel buffers, and the buffer has both usages.
    let view = unsafe {
        job.own(job.raw().create_buffer_view(&info, None), ash::Device::destroy_buffer_view)
    }?;
    Ok((view, buffer))
}

/// The bindings of the images and samplers that compare depths. It fails unless each is used in
/// one way only, since a sampler either always compares or never does.
pub fn comparing_bindings(module: &Module) -> Result<BTreeSet<Binding>, VulkanError> {
    use Op::*;
    let is_comparison = |op: Op| {
        op.between(ImageSampleDrefImplicitLod, ImageSampleDrefExplicitLod)
            || op.between(ImageSampleProjDrefImplicitLod, ImageSampleProjDrefExplicitLod)
            || op == ImageDrefGather
    };
    let lookups =
        module.insts().filter(|it| it.op().between(ImageSampleImplicitLod, ImageDrefGather));
    let (comparing, plain): (Vec<_>, Vec<_>) = lookups.partition(|it| is_comparison(it.op()));
    if comparing.is_empty() {
        return Ok(BTreeSet::new());
    }
    match [comparing, plain].map(bindings_behind) {
        [Some(comparing), Some(plain)] if comparing.is_disjoint(&plain) => Ok(comparing),
        _ => Err(unsupported(
            "an image or sampler that may serve both to compare depths and to sample",
        )),
    }
}

/// The bindings that some lookups take their images and samplers from, if they can be traced.
fn bindings_behind(lookups: Vec<Inst<'_>>) -> Option<BTreeSet<Binding>> {
    let mut pending: Vec<_> = lookups.into_iter().filter_map(|lookup| lookup.def_at(0)).collect();
    let (mut bindings, mut seen) = (BTreeSet::new(), IdSet::default());
    while let Some(inst) = pending.pop() {
        match inst.op() {
            _ if !seen.insert(inst.id()) => {}
            Op::Variable => _ = bindings.insert(Binding::of(inst).ok()?),
            Op::SampledImage => pending.extend([inst.def_at(0)?, inst.def_at(1)?]),
            Op::Load | Op::CopyObject | Op::Image | Op::AccessChain | Op::InBoundsAccessChain => {
                pending.push(inst.def_at(0)?);
            }
            Op::FunctionParameter => {
                let function = inst.function()?;
                let slot = 1 + function.parameters().position(|parameter| parameter == inst)?;
                pending.extend(function.callers().into_iter().filter_map(|call| call.def_at(slot)));
            }
            _ => return None,
        }
    }
    Some(bindings)
}

pub fn sampler(job: &Submission<'_>, compares: bool) -> Result<vk::Sampler, VulkanError> {
    let edge = vk::SamplerAddressMode::CLAMP_TO_EDGE;
    let info = vk::SamplerCreateInfo::default()
        .mag_filter(vk::Filter::NEAREST)
        .min_filter(vk::Filter::NEAREST)
        .mipmap_mode(vk::SamplerMipmapMode::NEAREST)
        .address_mode_u(edge)
        .address_mode_v(edge)
        .address_mode_w(edge)
        .max_lod(vk::LOD_CLAMP_NONE)
        .compare_enable(compares)
        .compare_op(vk::CompareOp::LESS);
    // SAFETY: this sampler needs no feature.
    Ok(unsafe { job.own(job.raw().create_sampler(&info, None), ash::Device::destroy_sampler) }?)
}
