//! `spirv-morph run`.

use super::{options::ValidatorArgs, shader::ShaderArgs};
use crate::{
    failure::{Failure, Status, say},
    files::{Loaded, Sources},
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
    /// Which device: its number, or a part of its name [default: the first]
    #[arg(long, value_name = "DEVICE", requires = "vulkan")]
    device: Option<String>,
    #[command(flatten)]
    validator: ValidatorArgs,
}

impl Args {
    pub fn run(self) -> Status {
        let (Loaded { shader, .. }, inputs) =
            self.shader.load(&mut Sources::validating(self.validator.options()))?;
        let outputs = if self.vulkan {
            on_driver(self.device.as_deref(), shader.module(), &inputs)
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
fn on_driver(choice: Option<&str>, module: &Module, inputs: &Inputs) -> Result<Outputs, Failure> {
    use crate::execute::vulkan::{Device, VulkanError};
    let device = Device::open(choice).map_err(|error| Failure::Input(error.to_string()))?;
    device.run(module, inputs).map_err(|error| match error {
        VulkanError::Unsupported(_) | VulkanError::TimedOut => {
            Failure::NoVerdict(error.to_string())
        }
        // Only a shader that is defined and ends gives a device no excuse.
        VulkanError::Call(ash::vk::Result::ERROR_DEVICE_LOST) => {
            match interpreted(module, inputs) {
                Ok(_) => Failure::Finding(format!(
                    "signature: vulkan/run: ERROR_DEVICE_LOST\nfault: vulkan {}\ndetail: {error}",
                    device.name()
                )),
                Err(no_verdict) => no_verdict,
            }
        }
        _ => Failure::Input(error.to_string()),
    })
}

#[cfg(not(feature = "vulkan"))]
fn on_driver(_: Option<&str>, _: &Module, _: &Inputs) -> Result<Outputs, Failure> {
    Err(Failure::Input(crate::compilers::NO_VULKAN.into()))
}
