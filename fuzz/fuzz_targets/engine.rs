//! Transforms seed shaders under spirv-morph's own checks, with no compiler to limit the steps.

#![no_main]

spirv_morph::fuzz_harness!(spirv_morph::Harness::engine());
