//! Transforms seed shaders under spirv-morph's own checks, with no compiler to limit the steps.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use spirv_morph::{Harness, Input};
use std::cell::RefCell;

thread_local!(static HARNESS: RefCell<Harness> = RefCell::new(Harness::engine()));

fuzz_target!(|input: Input| -> Corpus {
    if HARNESS.with_borrow_mut(|harness| harness.run(&input)) {
        Corpus::Keep
    } else {
        Corpus::Reject
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    HARNESS.with_borrow_mut(|harness| harness.mutate(data, size, max_size, seed))
});
