//! A metamorphic fuzzer for SPIR-V shader compilers.

mod analysis;
mod facts;
mod format;
mod interp;
mod ir;
#[cfg(test)]
mod testing;
mod transform;
mod verify;
