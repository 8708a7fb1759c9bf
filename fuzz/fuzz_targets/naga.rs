//! Transforms seed shaders, and cross-checks every step with naga.

#![no_main]

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

spirv_morph::fuzz_harness!(spirv_morph::Harness::naga());
