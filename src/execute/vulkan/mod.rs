//! Runs compute, vertex and fragment shaders on a Vulkan driver, with the interpreter's inputs and images.
//!
//! The driver runs in this process and trusts what it is given, so a module must be valid for
//! Vulkan. What else would make a call invalid (a capability, a limit, a missing buffer) is checked
//! first and is [`VulkanError::Unsupported`]. The safety comments here rest on those two things.

#![allow(unsafe_code)]

mod catcher;
mod descriptors;
mod device;
mod feeder;
mod fragment;
mod images;
mod job;
mod partner;
mod pipeline;
mod support;
#[cfg(test)]
mod tests;
mod vertex;

pub use device::Device;

use crate::{
    interp::{EntryName, Inputs, NoVerdict, Outputs, Place, Program, Stage, is_computed},
    ir::{EntryPoint, Module},
};
use ash::vk;
use descriptors::Resources;
use job::Submission;
use pipeline::Shader;
use spirv::{BuiltIn, ExecutionModel};
use vertex::Catch;

/// Why a module did not run on Vulkan.
#[derive(Debug, thiserror::Error)]
pub enum VulkanError {
    /// The loader could not be opened.
    #[error("cannot open the Vulkan loader: {0}")]
    NoLoader(String),
    /// No device will do.
    #[error("no Vulkan 1.3 device can both draw and compute")]
    NoDevice,
    /// The user's choice of a device fits none, or several.
    #[error("{0}")]
    NoSuchDevice(String),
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
        if self.is_stuck.get() {
            return Err(VulkanError::TimedOut);
        }
        self.support.check_module(module)?;
        if inputs.maintenance8 {
            return Err(unsupported("the feature maintenance8"));
        }
        let (program, mut outputs) = (Program::new(module, inputs)?, Outputs::default());
        for entry in module.entry_points() {
            let stages = self.run_entry(&program, entry, inputs)?.into_iter();
            let names = EntryName::of_each_pixel(entry, inputs);
            outputs.stages.extend(stages.zip(names).map(|(stage, entry)| Stage { entry, ..stage }));
        }
        Ok(outputs)
    }

    /// Gives a stage for each pixel of a frame, or else one.
    fn run_entry(
        &self,
        program: &Program<'_>,
        entry: EntryPoint<'_>,
        inputs: &Inputs,
    ) -> Result<Vec<Stage>, VulkanError> {
        use vk::ShaderStageFlags as Flags;
        let (stage, helping) = match entry.model() {
            Some(ExecutionModel::GLCompute) => (Flags::COMPUTE, Flags::empty()),
            Some(ExecutionModel::Vertex) => (Flags::VERTEX, Flags::GEOMETRY),
            Some(ExecutionModel::Fragment) => (Flags::FRAGMENT, Flags::empty()),
            _ => return Err(unsupported("an entry point that is not compute, vertex or fragment")),
        };
        let interface = program.interface()?;
        self.support.check_entry(entry, interface, stage)?;
        let ports = interface.ports(entry);
        for port in ports.iter().filter(|port| !port.is_output) {
            if let Place::BuiltIn(builtin) = port.place {
                require(self.feeds(builtin, inputs), format_args!("this input at {}", port.place))?;
            }
        }
        let job = Submission::begin(self)?;
        let catch =
            (stage == Flags::VERTEX).then(|| Catch::new(&job, entry, &ports)).transpose()?;
        let own = catch.as_ref().map(|catch| catch.buffer);
        let resources =
            Resources::bind(&job, program.module, interface, inputs, stage | helping, own)?;
        let (shader, layout) = (Shader::of_entry(&job, entry, inputs, stage)?, resources.layout);
        let mut target = None;
        if let Some(catch) = &catch {
            catch.draw(&job, (entry, &shader), (layout, resources.spare), &ports, inputs)?;
        } else if stage == Flags::FRAGMENT {
            target = Some(fragment::draw(&job, (entry, &shader), layout, &ports, inputs)?);
        } else {
            let (bytes, most) =
                (program.workgroup_bytes(), self.limits.max_compute_shared_memory_size);
            require(
                bytes <= most.into(),
                format_args!("{bytes} bytes of workgroup memory, where the limit is {most}"),
            )?;
            pipeline::dispatch(
                &job,
                &shader,
                layout,
                program.workgroup_size(entry)?,
                inputs.groups(),
            )?;
        }
        resources.copy_back(&job);
        job.submit()?;
        let mut stages = match (catch, target) {
            (Some(catch), _) => vec![catch.read(&job)?],
            (_, Some(target)) => target.read(&job)?,
            _ => vec![Stage::default()],
        };
        stages[0].regions.extend(resources.read(&job)?);
        Ok(stages)
    }

    /// Whether Vulkan promises a built-in input a value that the interpreter allows for.
    fn feeds(&self, builtin: BuiltIn, inputs: &Inputs) -> bool {
        use BuiltIn::*;
        let words = inputs.words(Place::BuiltIn(builtin));
        let is_default = words == Inputs::default().words(Place::BuiltIn(builtin));
        let is_first =
            |index| words.is_some_and(|words| words.first() == Some(&vertex::first(inputs, index)));
        match builtin {
            _ if is_computed(builtin) => true,
            VertexIndex | InstanceIndex | FrontFacing => true,
            // The draw starts at the one vertex and the one instance.
            BaseVertex => is_first(VertexIndex),
            BaseInstance => is_first(InstanceIndex),
            FragCoord => {
                words.and_then(|words| words.first_chunk()).is_some_and(|words: &[u32; 4]| {
                    let [x, y, z, w] = words.map(f32::from_bits);
                    [x.fract(), y.fract(), w] == [0.5, 0.5, 1.0] && (0.0..=1.0).contains(&z)
                })
            }
            // One triangle covers pixels of one sample, in one view on one device.
            HelperInvocation | SampleId | SampleMask | PrimitiveId | ViewIndex | DeviceIndex
            | DrawIndex => is_default,
            SamplePosition => is_default && self.limits.standard_sample_locations == vk::TRUE,
            // A triangle has no PointCoord, and the vertex shader writes no Layer, ViewportIndex or
            // distances. The rest belong to other stages, or the device chooses them.
            _ => false,
        }
    }
}
