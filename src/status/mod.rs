//! What a run has done so far, and the lines that say so.

mod counters;
mod event;
#[cfg(feature = "cli")]
mod history;
#[cfg(feature = "cli")]
mod progress;

pub use counters::{Counters, PassCounts, share};
pub use event::{AS_CLI, BASELINE, Event, SUPERVISED};
#[cfg(feature = "cli")]
pub use {
    history::{History, Sample},
    progress::{above_bars, bar},
};

use std::{fmt::Display, io::Write};

#[cfg(not(feature = "cli"))]
fn above_bars(print: impl FnOnce()) {
    print();
}

/// Prints a line that is no result to standard error, where libFuzzer's own log goes too. A reader
/// that has gone away is no error.
pub fn note(line: impl Display) {
    above_bars(|| _ = writeln!(std::io::stderr(), "{line}"));
}

/// Sends the log to standard error if `RUST_LOG` asks for it. naga logs errors for much that it
/// rejects, so there is no level that is on by default.
pub fn start_log() {
    if std::env::var_os("RUST_LOG").is_some() {
        _ = env_logger::try_init();
    }
}
