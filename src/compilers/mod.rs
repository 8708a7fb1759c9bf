//! The compilers that can be put under test: naga, commands, and a Vulkan driver.
//!
//! In another process, a crash or a hang is a finding and not the end. `Pipeline` starts its commands
//! for each module. `Isolated` keeps a copy of this binary running around naga or a driver.

#[cfg(feature = "cli")]
mod baseline;
#[cfg(feature = "cli")]
mod command;
#[cfg(feature = "cli")]
mod debugger;
#[cfg(all(feature = "cli", feature = "vulkan"))]
mod driver;
#[cfg(feature = "cli")]
mod isolated;
#[cfg(feature = "cli")]
mod linked;
#[cfg(feature = "cli")]
mod messages;
mod naga;
#[cfg(feature = "cli")]
mod subject;

pub use naga::{Naga, PINNED, module_of_wgsl};
#[cfg(feature = "cli")]
pub use {
    baseline::Change,
    command::{Commands, Template, draw_passes, is_refusal},
    isolated::SERVE,
    linked::{link, linked},
    messages::{TIME_OUT, failure, was_killed},
    naga::snapshot,
    subject::{Choice, DEFAULT_TIMEOUT, Subject, held_to, serve},
};

/// The stage at which a compiler in a child process dies or hangs. It passes only in a job that
/// asks for it by name.
pub const PROCESS: &str = "process";

#[cfg(not(feature = "vulkan"))]
pub const NO_VULKAN: &str = "this build has no Vulkan runner; build it with `--features vulkan`";
