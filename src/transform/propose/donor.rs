//! A module to take functions from.

use crate::ir::Module;
use std::sync::OnceLock;

/// A valid module. An embedded one is read when it is first picked, which most never are.
pub struct Donor {
    bytes: &'static [u8],
    module: OnceLock<Option<Module>>,
}

impl Donor {
    /// The module in these bytes.
    pub fn embedded(bytes: &'static [u8]) -> Donor {
        Donor { bytes, module: OnceLock::new() }
    }

    /// The module, if it reads.
    pub fn module(&self) -> Option<&Module> {
        self.module.get_or_init(|| Module::from_bytes(self.bytes).ok()).as_ref()
    }
}

impl From<Module> for Donor {
    fn from(module: Module) -> Donor {
        Donor { bytes: &[], module: Some(module).into() }
    }
}
