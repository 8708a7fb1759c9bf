//! Hands libFuzzer features of our own. It clears, and then reads, the counters that it finds in a
//! section of this name. Only its Linux build looks for them.

use std::sync::atomic::{AtomicU8, Ordering};

const COUNTERS: usize = 1 << 16;

/// libFuzzer reads a word at a time.
#[repr(align(64))]
struct Counters([AtomicU8; COUNTERS]);

#[allow(unsafe_code, reason = "libFuzzer's interface is a section of bytes")]
#[cfg_attr(target_os = "linux", unsafe(link_section = "__libfuzzer_extra_counters"))]
static EXTRA: Counters = Counters([const { AtomicU8::new(0) }; COUNTERS]);

/// Says that the input that is running has some features.
pub fn report(features: &[u64]) {
    for &feature in features {
        EXTRA.0[feature as usize % COUNTERS].store(1, Ordering::Relaxed);
    }
}
