//! A Vulkan driver as the compiler under test. It may crash its process, so it is always run inside
//! [`Isolated`](super::isolated::Isolated).

use super::TIME_OUT;
use crate::{
    check::{Compiler, Rejection, Stages, generalise},
    execute::vulkan::{Device, VulkanError},
    interp::{Inputs, Outputs},
    ir::Module,
};
use ash::vk;
use std::cell::Cell;

/// One device. Its stages are `run` and `result`.
pub struct Driver {
    /// None after an error, since a device that is lost or stuck would fail what follows.
    device: Cell<Option<Device>>,
    /// What the user called it, if anything.
    choice: Option<String>,
    name: String,
}

impl Driver {
    /// Fails if there is no loader or no device.
    pub fn open(choice: Option<&str>) -> Result<Driver, VulkanError> {
        let device = Device::open(choice)?;
        Ok(Driver {
            name: device.name().to_owned(),
            choice: choice.map(str::to_owned),
            device: Some(device).into(),
        })
    }

    fn run(&self, module: &Module, inputs: &Inputs) -> Result<Outputs, Rejection> {
        let reopened = self.device.take().map_or_else(|| Device::open(self.choice.as_deref()), Ok);
        let device = reopened.map_err(|error| Rejection::Unsupported(error.to_string()))?;
        let result = device.run(module, inputs);
        if matches!(result, Ok(_) | Err(VulkanError::Unsupported(_))) {
            self.device.set(Some(device));
        }
        result.map_err(|error| {
            let kind = match &error {
                VulkanError::Unsupported(what) => return Rejection::Unsupported(generalise(what)),
                VulkanError::Call(
                    vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY,
                ) => return Rejection::Unsupported("out of memory".into()),
                VulkanError::Call(result) => format!("{result:?}"),
                VulkanError::TimedOut => TIME_OUT.into(),
                _ => return Rejection::Unsupported(error.to_string()),
            };
            Rejection::Error { kind, message: error.to_string() }
        })
    }
}

impl Compiler for Driver {
    fn name(&self) -> &str {
        "vulkan"
    }

    fn version(&self) -> String {
        self.name.clone()
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let module = stages.job.module;
        stages.on_device(|inputs| self.run(module, inputs));
    }
}
