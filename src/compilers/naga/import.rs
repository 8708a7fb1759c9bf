//! Makes a module from a user's WGSL file with naga.

use super::{fronts::read_wgsl, ir::Ir, spirv};
use crate::{check::Rejection, interp::Inputs, ir::Module, panics::catch_panic};
use naga::back::spv::{Options, WriterFlags, ZeroInitializeWorkgroupMemoryMode};

/// The module has no guards, so inputs on which a writer may do without them are undefined for it.
/// Overrides have their default values.
pub fn module_of_wgsl(text: &str) -> Result<Module, String> {
    let make = || {
        let ir = Ir::validated(read_wgsl(text)?, None)?;
        let ir = ir.resolved(&Module::default(), &Inputs::default(), None)?.unwrap_or(ir);
        let options = Options {
            flags: WriterFlags::DEBUG,
            zero_initialize_workgroup_memory: ZeroInitializeWorkgroupMemoryMode::Polyfill,
            ..spirv::unguarded((1, 3))
        };
        spirv::write_with(&ir, &options)
    };
    match catch_panic(make) {
        Ok(Ok(words)) => Module::from_words(&words)
            .map_err(|error| format!("naga's module for it is unreadable: {error}")),
        Ok(Err(Rejection::Error { message, .. })) => {
            Err(message.replacen("naga rejects valid WGSL", "naga cannot read it", 1))
        }
        Ok(Err(Rejection::Unsupported(what))) => Err(format!("naga does not support it: {what}")),
        Err(panic) => Err(format!("naga panics on it at {}: {}", panic.location, panic.message)),
    }
}
