//! The checks that run after each step, and what their failures are called.
//!
//! Three kinds of check can fail. Ours: the variant computes something else than its seed, or a
//! fact is false. The compiler's: it panics, rejects valid input, or writes output that is invalid
//! or computes something else. Neither: the compiler says that it does not support the input, or
//! the interpreter is not sure, and there is no verdict.

#[cfg(feature = "cli")]
pub mod command;
mod compiler;
#[cfg(all(feature = "cli", feature = "vulkan"))]
pub mod driver;
mod finding;
mod judge;
mod known;
mod naga;
mod panics;
mod recheck;
mod signature;
#[cfg(test)]
mod tests;
mod traits;
#[cfg(feature = "vulkan")]
pub mod vulkan;

pub use compiler::{Compiler, Rejection, Stages};
pub use finding::{Fault, Finding, Outcome};
pub use judge::{Judge, Verdict};
pub use known::{KnownEntry, KnownList, Masks};
pub use naga::Naga;
pub use panics::catch_panic;
pub use signature::Signature;
pub use traits::Traits;
