//! Binds the buffers, images, samplers and push constants that a module declares.

use super::{
    VulkanError,
    images::{self, DeviceImage},
    job::{HostBuffer, Submission},
    require, unsupported,
};
use crate::{
    interp::{Binding, Image, Inputs, Interface, Place, Region},
    ir::Module,
};
use ash::vk::{self, DescriptorType};
use spirv::Dim;
use std::collections::{BTreeMap, BTreeSet};

/// Drivers size their tables by the highest binding number.
const MAX_BINDING: u32 = 4096;

/// What is at one binding: buffers, texel buffers, or images and samplers.
struct Descriptors {
    ty: DescriptorType,
    buffers: Vec<vk::DescriptorBufferInfo>,
    images: Vec<vk::DescriptorImageInfo>,
    views: Vec<vk::BufferView>,
}

impl Descriptors {
    fn count(&self) -> u32 {
        (self.buffers.len() + self.images.len() + self.views.len()) as u32
    }
}

fn whole(buffer: HostBuffer) -> vk::DescriptorBufferInfo {
    vk::DescriptorBufferInfo::default().buffer(buffer.raw).range(vk::WHOLE_SIZE)
}

#[derive(Default)]
struct Table(BTreeMap<Binding, Descriptors>);

impl Table {
    fn at(
        &mut self,
        binding: Binding,
        ty: DescriptorType,
    ) -> Result<&mut Descriptors, VulkanError> {
        let new = || Descriptors { ty, buffers: Vec::new(), images: Vec::new(), views: Vec::new() };
        let found = self.0.entry(binding).or_insert_with(new);
        require(found.ty == ty, "resources of different kinds at one binding")?;
        require(binding.binding < MAX_BINDING, format_args!("binding {}", binding.binding))?;
        Ok(found)
    }

    fn check_limits(&self, limits: &vk::PhysicalDeviceLimits) -> Result<(), VulkanError> {
        use DescriptorType as T;
        let kinds: [(&[T], u32); 5] = [
            (&[T::UNIFORM_BUFFER], limits.max_per_stage_descriptor_uniform_buffers),
            (&[T::STORAGE_BUFFER], limits.max_per_stage_descriptor_storage_buffers),
            (
                &[T::STORAGE_IMAGE, T::STORAGE_TEXEL_BUFFER],
                limits.max_per_stage_descriptor_storage_images,
            ),
            (&[T::SAMPLER, T::COMBINED_IMAGE_SAMPLER], limits.max_per_stage_descriptor_samplers),
            (
                &[T::SAMPLED_IMAGE, T::COMBINED_IMAGE_SAMPLER, T::UNIFORM_TEXEL_BUFFER],
                limits.max_per_stage_descriptor_sampled_images,
            ),
        ];
        for (types, most) in kinds {
            let counts =
                self.0.values().filter(|at| types.contains(&at.ty)).map(Descriptors::count);
            require(counts.sum::<u32>() <= most, "so many resources")?;
        }
        let sets = limits.max_bound_descriptor_sets;
        require(
            self.0.keys().all(|at| at.set < sets),
            format_args!("more than {sets} descriptor sets"),
        )
    }

    /// Makes a set for each number up to the highest, and gives them with their layouts.
    fn sets(
        &self,
        job: &Submission<'_>,
        stage: vk::ShaderStageFlags,
    ) -> Result<(Vec<vk::DescriptorSet>, Vec<vk::DescriptorSetLayout>), VulkanError> {
        self.check_limits(&job.device.limits)?;
        let Some(last) = self.0.keys().next_back() else { return Ok(Default::default()) };
        let (device, mut layouts) = (job.raw(), Vec::new());
        for set in 0..=last.set {
            let bindings = self.0.iter().filter(|(at, _)| at.set == set).map(|(at, what)| {
                let binding = vk::DescriptorSetLayoutBinding::default().binding(at.binding);
                binding.descriptor_type(what.ty).descriptor_count(what.count()).stage_flags(stage)
            });
            let bindings: Vec<_> = bindings.collect();
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            // SAFETY: the binding numbers are distinct, and the counts are within the limits.
            layouts.push(unsafe {
                let layout = device.create_descriptor_set_layout(&info, None);
                job.own(layout, ash::Device::destroy_descriptor_set_layout)
            }?);
        }
        let size = |what: &Descriptors| vk::DescriptorPoolSize {
            ty: what.ty,
            descriptor_count: what.count(),
        };
        let sizes: Vec<_> = self.0.values().map(size).collect();
        let pool =
            vk::DescriptorPoolCreateInfo::default().max_sets(last.set + 1).pool_sizes(&sizes);
        // SAFETY: the pool has room for these layouts, and each write fills one of their bindings
        // with the job's own objects.
        unsafe {
            let pool = job.own(
                device.create_descriptor_pool(&pool, None),
                ash::Device::destroy_descriptor_pool,
            )?;
            let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool);
            let sets = device.allocate_descriptor_sets(&info.set_layouts(&layouts))?;
            for (at, what) in &self.0 {
                let write = vk::WriteDescriptorSet::default().dst_set(sets[at.set as usize]);
                let write = write.dst_binding(at.binding).descriptor_type(what.ty);
                let write = write
                    .buffer_info(&what.buffers)
                    .image_info(&what.images)
                    .texel_buffer_view(&what.views);
                device.update_descriptor_sets(&[write.descriptor_count(what.count())], &[]);
            }
            Ok((sets, layouts))
        }
    }
}

/// What is bound for one entry point, and how to get the writable parts back.
pub struct Resources<'a> {
    pub layout: vk::PipelineLayout,
    buffers: Vec<(Place, HostBuffer, &'a [u32])>,
    /// A texel buffer has no image on the device.
    images: Vec<(&'a Image, Option<DeviceImage>, HostBuffer)>,
    /// Where the runner's own buffer is, if it has one.
    pub spare: Binding,
}

impl<'a> Resources<'a> {
    /// `own` is a storage buffer for a shader of the runner's.
    pub fn bind(
        job: &Submission<'_>,
        module: &Module,
        interface: &'a Interface,
        inputs: &'a Inputs,
        stage: vk::ShaderStageFlags,
        own: Option<HostBuffer>,
    ) -> Result<Self, VulkanError> {
        let mut resources = Resources {
            layout: vk::PipelineLayout::null(),
            buffers: Vec::new(),
            images: Vec::new(),
            spare: Binding { set: 0, binding: 0 },
        };
        let mut table = Table::default();
        let pushed = resources.add_buffers(job, &mut table, interface, inputs)?;
        resources.add_images(job, &mut table, interface, &images::comparing_bindings(module)?)?;
        while table.0.contains_key(&resources.spare) {
            resources.spare.binding += 1;
        }
        if let Some(buffer) = own {
            table.at(resources.spare, DescriptorType::STORAGE_BUFFER)?.buffers.push(whole(buffer));
        }
        let (sets, layouts) = table.sets(job, stage)?;

        let range =
            vk::PushConstantRange { stage_flags: stage, offset: 0, size: pushed.len() as u32 };
        let ranges = Vec::from_iter((range.size > 0).then_some(range));
        let info = vk::PipelineLayoutCreateInfo::default()
            .set_layouts(&layouts)
            .push_constant_ranges(&ranges);
        let point = match stage {
            vk::ShaderStageFlags::COMPUTE => vk::PipelineBindPoint::COMPUTE,
            _ => vk::PipelineBindPoint::GRAPHICS,
        };
        let device = job.raw();
        // SAFETY: the layout is made of these sets and this range, both within the limits.
        resources.layout = unsafe {
            let layout = job.own(
                device.create_pipeline_layout(&info, None),
                ash::Device::destroy_pipeline_layout,
            )?;
            if !sets.is_empty() {
                device.cmd_bind_descriptor_sets(job.commands, point, layout, 0, &sets, &[]);
            }
            if !pushed.is_empty() {
                device.cmd_push_constants(job.commands, layout, stage, 0, &pushed);
            }
            layout
        };
        job.barrier(&[]);
        Ok(resources)
    }

    /// Gives the bytes of the push constants.
    fn add_buffers(
        &mut self,
        job: &Submission<'_>,
        table: &mut Table,
        interface: &Interface,
        inputs: &'a Inputs,
    ) -> Result<Vec<u8>, VulkanError> {
        let (limits, mut pushed) = (&job.device.limits, Vec::new());
        for buffer in &interface.buffers {
            let place = buffer.place;
            let words = inputs.words(place).filter(|words| words.len() >= buffer.words);
            let words =
                words.ok_or_else(|| unsupported(format_args!("inputs that lack {place}")))?;
            // A probe's push constants are the start of a longer list than a device takes.
            let words = if place == Place::PushConstants { &words[..buffer.words] } else { words };
            let fits = |most: u32| {
                require(size_of_val(words) <= most as usize, format_args!("the size of {place}"))
            };
            let Place::Buffer(binding, element) = place else {
                fits(limits.max_push_constants_size)?;
                pushed = words.iter().flat_map(|word| word.to_ne_bytes()).collect();
                continue;
            };
            let descriptors = if buffer.is_storage {
                fits(limits.max_storage_buffer_range)?;
                table.at(binding, DescriptorType::STORAGE_BUFFER)?
            } else {
                fits(limits.max_uniform_buffer_range)?;
                table.at(binding, DescriptorType::UNIFORM_BUFFER)?
            };
            // Several variables may share a buffer.
            if descriptors.count() == element {
                let made = job.buffer(words)?;
                descriptors.buffers.push(whole(made));
                if interface.buffers.iter().any(|other| other.place == place && other.is_writable) {
                    self.buffers.push((place, made, words));
                }
            }
        }
        Ok(pushed)
    }

    fn add_images(
        &mut self,
        job: &Submission<'_>,
        table: &mut Table,
        interface: &'a Interface,
        comparing: &BTreeSet<Binding>,
    ) -> Result<(), VulkanError> {
        let samplers = [images::sampler(job, false)?, images::sampler(job, true)?];
        let sampler = |binding: &Binding| {
            vk::DescriptorImageInfo::default()
                .sampler(samplers[usize::from(comparing.contains(binding))])
        };
        // An image and a sampler at one binding, as DXC declares them, are one combined descriptor.
        let sampled =
            interface.images.iter().filter(|it| !it.is_storage && it.dim != Dim::DimBuffer);
        let count = |binding| sampled.clone().filter(|it| it.binding == binding).count();
        let is_paired = |binding| {
            interface.samplers.iter().filter(|&&it| it == binding).count() == count(binding)
        };
        for binding in interface.samplers.iter().filter(|&&binding| !is_paired(binding)) {
            table.at(*binding, DescriptorType::SAMPLER)?.images.push(sampler(binding));
        }
        for image in &interface.images {
            let ty = match (image.dim == Dim::DimBuffer, image.is_storage) {
                (true, true) => DescriptorType::STORAGE_TEXEL_BUFFER,
                (true, false) => DescriptorType::UNIFORM_TEXEL_BUFFER,
                (false, true) => DescriptorType::STORAGE_IMAGE,
                _ if image.is_combined || is_paired(image.binding) => {
                    DescriptorType::COMBINED_IMAGE_SAMPLER
                }
                _ => DescriptorType::SAMPLED_IMAGE,
            };
            let descriptors = table.at(image.binding, ty)?;
            require(descriptors.count() == image.element, "several images at one binding")?;
            let (made, staging) = if image.dim == Dim::DimBuffer {
                let (view, buffer) = images::texel_buffer(job, image)?;
                descriptors.views.push(view);
                (None, buffer)
            } else {
                let (made, staging) =
                    DeviceImage::of(job, image, comparing.contains(&image.binding))?;
                let info = sampler(&image.binding).image_view(made.view);
                descriptors.images.push(info.image_layout(images::LAYOUT));
                (Some(made), staging)
            };
            if image.is_storage {
                self.images.push((image, made, staging));
            }
        }
        Ok(())
    }

    /// Records the copies that [`Resources::read`] needs.
    pub fn copy_back(&self, job: &Submission<'_>) {
        for (_, image, staging) in &self.images {
            if let Some(image) = image {
                // SAFETY: the same level was filled from this buffer.
                unsafe { image.copy_to(job, *staging) }
            }
        }
    }

    /// The writable buffers and images, once the job has run.
    pub fn read(&self, job: &Submission<'_>) -> Result<Vec<(Place, Region)>, VulkanError> {
        let mut regions = Vec::new();
        for &(place, buffer, before) in &self.buffers {
            regions.push((place, Region::observed(job.read(buffer)?, before)));
        }
        for &(image, _, staging) in &self.images {
            // The channels that the format lacks keep their defaults.
            let (before, channels) = (Vec::from_iter(image.level(0)), image.channels() as usize);
            let mut after = before.clone();
            for (texel, stored) in after.chunks_mut(4).zip(job.read(staging)?.chunks(channels)) {
                texel[..channels].copy_from_slice(stored);
            }
            regions.push((image.place(), Region::observed(after, &before)));
        }
        Ok(regions)
    }
}
