//! Runs compute and fragment shaders on a Vulkan driver, with the interpreter's inputs and images.
//!
//! The driver runs in this process and trusts what it is given, so a module must be valid for
//! Vulkan. What else would make a call invalid (a capability, a limit, a missing buffer) is checked
//! first and is [`VulkanError::Unsupported`]. The safety comments here rest on those two things.

#![allow(unsafe_code)]

mod descriptors;
mod device;
mod draw;
mod images;
mod job;
mod pipeline;
#[cfg(test)]
mod tests;
mod vertex;

pub use device::Device;

use crate::{
    interp::{Inputs, Interface, NoVerdict, Outputs, Place, Stage},
    ir::{EntryPoint, Module},
};
use ash::vk;
use descriptors::Resources;
use job::Submission;
use pipeline::Shader;
use spirv::{BuiltIn, ExecutionModel};

/// Why a module did not run on Vulkan.
#[derive(Debug, thiserror::Error)]
pub enum VulkanError {
    /// The loader could not be opened.
    #[error("cannot open the Vulkan loader: {0}")]
    NoLoader(String),
    /// No device will do.
    #[error("no Vulkan 1.3 device can both draw and compute")]
    NoDevice,
    /// The runner or the device lacks something that the module or its inputs need.
    #[error("not supported on Vulkan: {0}")]
    Unsupported(String),
    /// A call failed.
    #[error("a Vulkan call failed: {0:?}")]
    Call(#[from] vk::Result),
    /// A shader is still running. The device is of no more use.
    #[error("a shader did not finish within {} seconds", job::TIME_LIMIT.as_secs())]
    TimedOut,
}

impl From<NoVerdict> for VulkanError {
    fn from(reason: NoVerdict) -> VulkanError {
        VulkanError::Unsupported(reason.to_string())
    }
}

fn unsupported(what: impl ToString) -> VulkanError {
    VulkanError::Unsupported(what.to_string())
}

/// Says that `what` is unsupported unless a condition holds.
fn require(condition: bool, what: impl ToString) -> Result<(), VulkanError> {
    if condition { Ok(()) } else { Err(unsupported(what)) }
}

impl Device {
    /// Runs every entry point of a valid module, each from fresh memory.
    pub fn run(&self, module: &Module, inputs: &Inputs) -> Result<Outputs, VulkanError> {
        self.check_support(module)?;
        let interface = Interface::of(module, inputs)?;
        let stages = module.entry_points().map(|entry| self.run_entry(entry, &interface, inputs));
        Ok(Outputs { stages: stages.collect::<Result<_, _>>()?, steps: 0 })
    }

    fn run_entry(
        &self,
        entry: EntryPoint<'_>,
        interface: &Interface,
        inputs: &Inputs,
    ) -> Result<Stage, VulkanError> {
        let stage = match entry.model() {
            Some(ExecutionModel::GLCompute) => vk::ShaderStageFlags::COMPUTE,
            Some(ExecutionModel::Fragment) => vk::ShaderStageFlags::FRAGMENT,
            _ => return Err(unsupported("an entry point that is neither compute nor fragment")),
        };
        for port in interface.ports(entry).iter().filter(|port| !port.is_output) {
            if let Place::BuiltIn(builtin) = port.place {
                let is_fed = self.feeds(builtin, inputs);
                require(is_fed, format_args!("this input at {}", port.place))?;
            }
        }
        let job = Submission::begin(self)?;
        let resources = Resources::bind(&job, entry.inst().module(), interface, inputs, stage)?;
        let shader = Shader::of_entry(&job, entry, inputs, stage)?;
        let target = if stage == vk::ShaderStageFlags::COMPUTE {
            let size = Interface::workgroup_size(entry, inputs)?;
            pipeline::dispatch(&job, &shader, resources.layout, size, inputs.groups())?;
            None
        } else {
            Some(draw::draw(&job, entry, &shader, resources.layout, interface, inputs)?)
        };
        resources.copy_back(&job);
        job.submit()?;
        let mut outputs = target.map_or(Ok(Stage::default()), |target| target.read(&job))?;
        outputs.regions.extend(resources.read(&job)?);
        Ok(Stage { entry: entry.into(), ..outputs })
    }

    /// Whether Vulkan promises a built-in input the value that the interpreter gives it.
    fn feeds(&self, builtin: BuiltIn, inputs: &Inputs) -> bool {
        use BuiltIn::*;
        let place = Place::BuiltIn(builtin);
        let is_default = inputs.words(place) == Inputs::default().words(place);
        match builtin {
            // Both compute these from the dispatch, whatever the inputs say.
            NumWorkgroups | WorkgroupId | LocalInvocationId | LocalInvocationIndex
            | GlobalInvocationId => true,
            // One triangle covers a pixel of one sample, in one view on one device.
            FragCoord | FrontFacing | HelperInvocation | SampleId | SampleMask | PrimitiveId
            | ViewIndex | DeviceIndex => is_default,
            SamplePosition => is_default && self.limits.standard_sample_locations == vk::TRUE,
            // A triangle has no PointCoord, and the vertex shader writes no Layer, ViewportIndex or
            // distances. The rest belong to other stages, or the device chooses them.
            _ => false,
        }
    }
}
