//! Transforms seed shaders, and cross-checks every step with naga.

#![no_main]

spirv_morph::fuzz_harness!(spirv_morph::Harness::naga());
