//! `spirv-morph run`.

use super::{options::ValidatorArgs, shader::ShaderArgs};
use crate::{
    failure::{Failure, Status, say},
    files::Sources,
    interp::{self, Inputs, Outputs},
    ir::Module,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    shader: ShaderArgs,
    /// Run it on a Vulkan driver instead
    #[arg(long)]
    vulkan: bool,
    #[command(flatten)]
    validator: ValidatorArgs,
}

impl Args {
    pub fn run(self) -> Status {
        let (shader, inputs) = self.shader.load(Sources::validating(self.validator.options()))?;
        let outputs = if self.vulkan {
            on_driver(shader.module(), &inputs)
        } else {
            interpreted(shader.module(), &inputs)
        }?;
        say(outputs.to_json().trim_end());
        Ok(())
    }
}

fn interpreted(module: &Module, inputs: &Inputs) -> Result<Outputs, Failure> {
    let defined = interp::run(module, inputs)
        .and_then(|outputs| outputs.undefined().map_or(Ok(outputs), Err));
    defined.map_err(|stop| Failure::NoVerdict(stop.to_string()))
}

#[cfg(feature = "vulkan")]
fn on_driver(module: &Module, inputs: &Inputs) -> Result<Outputs, Failure> {
    use crate::execute::vulkan::{Device, VulkanError};
    let device = Device::open().map_err(|error| Failure::Input(error.to_string()))?;
    device.run(module, inputs).map_err(|error| match error {
        VulkanError::Unsupported(_) | VulkanError::TimedOut => {
            Failure::NoVerdict(error.to_string())
        }
        _ => Failure::Input(error.to_string()),
    })
}

#[cfg(not(feature = "vulkan"))]
fn on_driver(_: &Module, _: &Inputs) -> Result<Outputs, Failure> {
    Err(Failure::Input(crate::compilers::NO_VULKAN.into()))
}
