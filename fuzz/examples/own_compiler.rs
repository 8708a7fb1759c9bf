//! A fuzz target for another compiler.

#![no_main]

mod round_trip;

spirv_morph::fuzz_harness!(spirv_morph::Harness::new(round_trip::RoundTrip));
