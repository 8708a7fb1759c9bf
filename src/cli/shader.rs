//! The arguments that name a shader and what it runs on.

use crate::{
    failure::Failure,
    files::{Loaded, Sources},
    interp::Inputs,
};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct ShaderArgs {
    /// The shader as SPIR-V, WGSL or GLSL, or @seeds/NAME or @known/NAME. NAME.facts is read if it lies beside it
    #[arg(value_name = "IN.spv")]
    pub input: PathBuf,
    /// What it runs on [default: NAME.inputs.json beside it, or made up]
    #[arg(long, value_name = "FILE")]
    inputs: Option<PathBuf>,
}

impl ShaderArgs {
    /// The valid shader, and its complete inputs.
    pub fn load(&self, sources: &mut Sources) -> Result<(Loaded, Inputs), Failure> {
        let loaded = sources.shader(&self.input)?;
        let inputs = sources.inputs(&loaded.shader, &self.input, self.inputs.as_deref())?;
        Ok((loaded, inputs))
    }
}
