//! Feeds raw bytes to everything in spirv-morph that reads a file.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| spirv_morph::parse_anything(bytes));
