//! A metamorphic fuzzer for SPIR-V shader compilers.
//!
//! It rewrites a valid shader into one that must compute the same thing, and watches whether a
//! compiler agrees. Most people use it through `cargo fuzz run` and the `spirv-morph` binary; the
//! library's public part is what the fuzz targets call, starting at [`Harness`]. To fuzz
//! another compiler, implement [`Compiler`] and call [`fuzz_harness!`].

#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, unused_imports, reason = "only the command line calls these")
)]

// Each module imports only from those above it.
mod corpus;
mod ir;

mod analysis;

mod format;

mod verify;

mod facts;

mod interp;

mod transform;

mod generate;

mod panics;

mod wgsl;

mod process;

mod execute;

mod case;

mod check;

mod compilers;

mod known;

mod reduce;

mod excise;

mod status;

mod session;

mod harness;

#[cfg(feature = "cli")]
mod failure;

#[cfg(feature = "cli")]
mod files;

#[cfg(feature = "cli")]
mod jobs;

#[cfg(feature = "cli")]
mod triage;

#[cfg(feature = "cli")]
mod page;

#[cfg(feature = "cli")]
mod campaign;

#[cfg(feature = "cli")]
mod cli;

#[cfg(test)]
mod testing;

pub use case::Input;
pub use check::{Compiler, Rejection, Stages};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
#[cfg(feature = "cli")]
pub use cli::main_with;
#[doc(hidden)]
pub use harness::launch;
pub use harness::{Harness, parse_anything};
