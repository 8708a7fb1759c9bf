//! A metamorphic fuzzer for SPIR-V shader compilers.

mod analysis;
mod ir;
#[cfg(test)]
mod testing;
mod verify;
