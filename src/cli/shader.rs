//! The arguments that name a shader and what it runs on.

use crate::{failure::Failure, files::Sources, interp::Inputs, transform::Shader};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct ShaderArgs {
    /// The shader, or @seeds/NAME or @known/NAME. NAME.facts is read if it lies beside it
    #[arg(value_name = "IN.spv")]
    pub input: PathBuf,
    /// What it runs on [default: NAME.inputs.json beside it, or made up]
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,
}

impl ShaderArgs {
    /// The valid shader, and its complete inputs.
    pub fn load(&self, mut sources: Sources) -> Result<(Shader, Inputs), Failure> {
        let shader = sources.shader(&self.input)?.shader;
        let inputs = sources.inputs(&shader, &self.input, self.inputs.as_deref())?;
        Ok((shader, inputs))
    }
}
