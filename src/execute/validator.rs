//! Asks spirv-val, which is the authority, before a compiler is blamed.

use crate::ir::Module;
use serde::{Deserialize, Serialize};
use std::{
    io::Write,
    process::{Command, Stdio},
};

const LATEST_VULKAN: &str = "vulkan1.3";

/// What spirv-val says of a module.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Validation {
    /// It accepts the module for this environment.
    Accepted(String),
    /// It rejects the module with this message.
    Rejected(String),
    /// It gave no answer, for this reason.
    NotRun(String),
}

impl Validation {
    /// Runs the `spirv-val` on the `PATH`, for the oldest Vulkan that takes the module's version. A
    /// later one allows more, such as relaxed block layouts, so it has the last word.
    pub fn of(module: &Module) -> Validation {
        match Validation::within(module, module.version().vulkan_env()) {
            Validation::Rejected(_) => Validation::within(module, LATEST_VULKAN),
            answer => answer,
        }
    }

    /// Fails with spirv-val's words if it rejects a module that a user gave.
    pub fn admit(module: &Module) -> Result<(), String> {
        match Validation::of(module) {
            Validation::Rejected(message) => {
                let line = message.lines().next().unwrap_or_default();
                Err(format!("the module is invalid: spirv-val says: {line}"))
            }
            _ => Ok(()),
        }
    }

    fn within(module: &Module, environment: &str) -> Validation {
        let run = || {
            let mut child = Command::new("spirv-val")
                .args(["--target-env", environment, "-"])
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()?;
            // It reads all before it says anything. If it stops early, its status tells why.
            _ = child.stdin.take().map(|mut pipe| pipe.write_all(&module.to_bytes()));
            child.wait_with_output()
        };
        match run() {
            Ok(output) if output.status.success() => Validation::Accepted(environment.to_owned()),
            Ok(output) if output.status.code() == Some(1) => {
                Validation::Rejected(String::from_utf8_lossy(&output.stderr).trim().to_owned())
            }
            Ok(output) => Validation::NotRun(format!("it ended with {}", output.status)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                Validation::NotRun("it is not on the PATH".into())
            }
            Err(error) => Validation::NotRun(error.to_string()),
        }
    }

    /// Whether spirv-val objects.
    pub fn is_rejection(&self) -> bool {
        matches!(self, Validation::Rejected(_))
    }
}
