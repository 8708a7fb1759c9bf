//! What a run has done so far, and the lines that say so.

mod counters;
mod event;

pub use counters::{Counters, share};
pub use event::{Event, SUPERVISED};

use std::{fmt::Display, io::Write};

/// Prints a line that is no result to standard error, where libFuzzer's own log goes too. A reader
/// that has gone away is no error.
pub fn note(line: impl Display) {
    _ = writeln!(std::io::stderr(), "{line}");
}
