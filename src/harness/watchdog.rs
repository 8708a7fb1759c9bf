//! Ends a run whose mutator hangs. libFuzzer's `-timeout` covers only the run of an input.

use super::abort::abort;
use crate::{check::Finding, session::token};
use std::{
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Duration,
};

/// A mutation takes milliseconds. This counts the watchdog's own naps, and not the clock, so that a
/// process which was suspended is not taken for a hung one.
const MAX_NAPS: u32 = 120;
const NAP: Duration = Duration::from_secs(1);

/// Its count is odd while a mutation is under way.
pub struct Watchdog(Arc<AtomicU64>);

impl Watchdog {
    /// Its thread ends when it is dropped.
    pub fn start() -> Watchdog {
        let count = Arc::default();
        let seen = Arc::downgrade(&count);
        _ = thread::Builder::new().spawn(move || {
            if sees_hang(&seen, || thread::sleep(NAP)) {
                let finding = Finding::ours("mutator", "time-out", "one mutation took two minutes");
                abort(&token(&finding.signature.to_string()), &finding.signature, &finding);
            }
        });
        Watchdog(count)
    }

    pub fn guard<T>(&self, mutation: impl FnOnce() -> T) -> T {
        self.0.fetch_add(1, Ordering::Relaxed);
        let result = mutation();
        self.0.fetch_add(1, Ordering::Relaxed);
        result
    }
}

/// Returns at a hang, or when the count has gone.
fn sees_hang(count: &Weak<AtomicU64>, mut nap: impl FnMut()) -> bool {
    let (mut last, mut naps) = (0, 0);
    while let Some(now) = count.upgrade().map(|count| count.load(Ordering::Relaxed)) {
        naps = if now == last && now % 2 == 1 { naps + 1 } else { 0 };
        if naps == MAX_NAPS {
            return true;
        }
        last = now;
        nap();
    }
    false
}

#[cfg(test)]
#[test]
fn only_one_mutation_that_goes_on_is_a_hang() {
    for (start, step, is_hang) in [(1, 0, true), (1, 2, false), (2, 0, false)] {
        let count = Arc::new(AtomicU64::new(start));
        let (seen, mut count, mut naps) = (Arc::downgrade(&count), Some(count), 0);
        let nap = || {
            naps += 1;
            count.take_if(|count| {
                count.fetch_add(step, Ordering::Relaxed) > 0 && naps > 2 * MAX_NAPS
            });
        };
        assert_eq!(sees_hang(&seen, nap), is_hang);
    }
}
