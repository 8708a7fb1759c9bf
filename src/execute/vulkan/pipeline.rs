//! Shader stages, and the compute pipeline.

use super::{VulkanError, job::Submission, require, unsupported};
use crate::{interp::Inputs, ir::EntryPoint};
use ash::vk;
use spirv::Decoration;
use std::ffi::CString;

/// An entry point with its specialisation constants.
pub struct Shader {
    module: vk::ShaderModule,
    stage: vk::ShaderStageFlags,
    name: CString,
    constants: Vec<vk::SpecializationMapEntry>,
    data: Vec<u8>,
}

impl Shader {
    pub fn new(
        job: &Submission<'_>,
        words: &[u32],
        name: CString,
        stage: vk::ShaderStageFlags,
    ) -> Result<Shader, VulkanError> {
        let info = vk::ShaderModuleCreateInfo::default().code(words);
        // SAFETY: the module is valid, and the device has its capabilities.
        let module = unsafe {
            job.own(job.raw().create_shader_module(&info, None), ash::Device::destroy_shader_module)
        }?;
        Ok(Shader { module, stage, name, constants: Vec::new(), data: Vec::new() })
    }

    pub fn of_entry(
        job: &Submission<'_>,
        entry: EntryPoint<'_>,
        inputs: &Inputs,
        stage: vk::ShaderStageFlags,
    ) -> Result<Shader, VulkanError> {
        let module = entry.inst().module();
        let name = CString::new(entry.inst().string_at(2)).map_err(unsupported)?;
        let mut shader = Shader::new(job, &module.to_words(), name, stage)?;
        for constant in module.globals() {
            if let Some(words) = inputs.specialisation(constant)
                && let Some(constant_id) = module.decoration(constant, Decoration::SpecId)
                && shader.constants.iter().all(|known| known.constant_id != constant_id)
            {
                // A boolean takes a word.
                let size = constant.ty().and_then(|ty| ty.width()).unwrap_or(32) as usize / 8;
                require(size <= size_of_val(words), "too few words for a specialisation constant")?;
                let offset = shader.data.len() as u32;
                shader.constants.push(vk::SpecializationMapEntry { constant_id, offset, size });
                shader.data.extend(words.iter().flat_map(|word| word.to_le_bytes()).take(size));
            }
        }
        Ok(shader)
    }

    pub fn specialisation(&self) -> vk::SpecializationInfo<'_> {
        vk::SpecializationInfo::default().map_entries(&self.constants).data(&self.data)
    }

    pub fn stage(&self) -> vk::PipelineShaderStageCreateInfo<'_> {
        let info = vk::PipelineShaderStageCreateInfo::default();
        info.stage(self.stage).module(self.module).name(&self.name)
    }
}

/// Takes the one pipeline that a call made into a job's care, and binds it.
///
/// # Safety
///
/// `made` comes from the job's device, and is for this bind point.
pub unsafe fn bind(
    job: &Submission<'_>,
    point: vk::PipelineBindPoint,
    made: Result<Vec<vk::Pipeline>, (Vec<vk::Pipeline>, vk::Result)>,
) -> Result<(), VulkanError> {
    let made = made.map(|pipelines| pipelines[0]).map_err(|(_, error)| error);
    // SAFETY: the caller vouches for the pipeline, and the job is being recorded.
    unsafe {
        let pipeline = job.own(made, ash::Device::destroy_pipeline)?;
        job.raw().cmd_bind_pipeline(job.commands, point, pipeline);
    }
    Ok(())
}

/// Records the run of a compute shader whose workgroups have a size.
pub fn dispatch(
    job: &Submission<'_>,
    shader: &Shader,
    layout: vk::PipelineLayout,
    size: [u32; 3],
    groups: [u32; 3],
) -> Result<(), VulkanError> {
    let limits = &job.device.limits;
    let within =
        |counts: [u32; 3], most: [u32; 3]| (0..3).all(|i| (1..=most[i]).contains(&counts[i]));
    let invocations = size.into_iter().fold(1, u32::saturating_mul);
    let fits = within(size, limits.max_compute_work_group_size)
        && invocations <= limits.max_compute_work_group_invocations;
    require(fits, format_args!("workgroups of size {size:?}"))?;
    require(
        within(groups, limits.max_compute_work_group_count),
        format_args!("{groups:?} workgroups"),
    )?;

    let constants = shader.specialisation();
    let stage = shader.stage().specialization_info(&constants);
    let info = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
    // SAFETY: the layout covers every resource that the module declares, and they are bound.
    unsafe {
        let made = job.raw().create_compute_pipelines(vk::PipelineCache::null(), &info, None);
        bind(job, vk::PipelineBindPoint::COMPUTE, made)?;
        job.raw().cmd_dispatch(job.commands, groups[0], groups[1], groups[2]);
    }
    Ok(())
}
