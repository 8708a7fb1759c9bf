//! The outside programs that judge or run a module. The reference interpreter is in the core.

mod validator;
#[cfg(feature = "vulkan")]
pub mod vulkan;

pub use validator::Validation;
