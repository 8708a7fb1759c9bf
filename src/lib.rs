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

mod transform;

mod generate;

mod interp;

mod oracle;

mod harness;

#[cfg(feature = "cli")]
mod reduce;

#[cfg(feature = "cli")]
mod cli;

#[cfg(test)]
mod testing;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main;
pub use harness::{Harness, Input, parse_anything};
pub use oracle::{Compiler, Rejection, Stages};
