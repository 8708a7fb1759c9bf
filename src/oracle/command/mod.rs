//! Compilers that run in another process, where a crash or a hang is a finding and not the end.
//!
//! [`Program`] starts a command for each module. [`Isolated`] keeps a copy of this binary running
//! around a compiler that is linked in or loaded, such as naga or a Vulkan driver.

mod isolated;
mod messages;
mod process;
mod program;
mod template;

pub use isolated::{Isolated, SERVE, serve};
pub use messages::{TIME_OUT, failure};
pub use process::{GUARD, Limits, Sandbox, guard, this_binary};
pub use program::{Program, is_refusal};
pub use template::Template;

use super::Compiler;

/// Why a compiler cannot be run at all. It is never a finding.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct CannotRun(String);

/// A compiler in another process.
pub trait Outside: Compiler {
    /// Fails if some compilation had no verdict because the compiler could not be run.
    fn health(&self) -> Result<(), CannotRun>;
}
