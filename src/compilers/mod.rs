//! The compilers that can be put under test: naga, a command, and a Vulkan driver.
//!
//! In another process, a crash or a hang is a finding and not the end. `Program` starts a command
//! for each module. `Isolated` keeps a copy of this binary running around naga or a driver.

#[cfg(all(feature = "cli", feature = "vulkan"))]
mod driver;
#[cfg(feature = "cli")]
mod isolated;
#[cfg(feature = "cli")]
mod messages;
mod naga;
#[cfg(feature = "cli")]
mod program;
#[cfg(feature = "cli")]
mod subject;
#[cfg(feature = "cli")]
mod template;
#[cfg(feature = "cli")]
mod text;

pub use naga::{Naga, PINNED, module_of_wgsl};
#[cfg(feature = "cli")]
pub use {
    isolated::SERVE,
    messages::{TIME_OUT, failure, was_killed},
    program::is_refusal,
    subject::{Choice, Subject, serve},
};

/// The stage at which a compiler in a child process dies or hangs. It passes only in a job that
/// asks for it by name.
pub const PROCESS: &str = "process";

#[cfg(not(feature = "vulkan"))]
pub const NO_VULKAN: &str = "this build has no Vulkan runner; build it with `--features vulkan`";
