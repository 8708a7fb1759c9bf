//! The glue between a [`Harness`](crate::Harness) and libFuzzer.

/// Defines a fuzz target and its mutator from an expression that makes a [`Harness`](crate::Harness).
/// The calling crate is `#![no_main]` and depends on `libfuzzer-sys`. The target writes the embedded
/// seeds to an empty corpus, and gives libFuzzer the flags that suit a Case unless the user gives others.
///
/// ```ignore
/// #![no_main]
/// spirv_morph::fuzz_harness!(spirv_morph::Harness::new(MyCompiler));
/// ```
#[macro_export]
macro_rules! fuzz_harness {
    ($harness:expr) => {
        ::std::thread_local! {
            static HARNESS: ::std::cell::RefCell<$crate::Harness> = ::std::cell::RefCell::new($harness);
        }

        ::libfuzzer_sys::fuzz_target!(init: $crate::launch(), |input: $crate::Input| -> ::libfuzzer_sys::Corpus {
            match HARNESS.with_borrow_mut(|harness| harness.run(&input)) {
                true => ::libfuzzer_sys::Corpus::Keep,
                false => ::libfuzzer_sys::Corpus::Reject,
            }
        });

        ::libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            HARNESS.with_borrow_mut(|harness| harness.mutate(data, size, max_size, seed))
        });
    };
}
