//! The calls that were under way at a crash.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// So many frames tell one crash from another.
const TOP_FRAMES: usize = 3;

/// A function that is on the stack this often is taken to recurse without end.
const ENDLESS_RECURSION: usize = 8;

/// How the names start of the functions that only report a fault, or end the process.
const MESSENGERS: &[&str] = &[
    "__",
    "<signal handler",
    "abort",
    "core::option::",
    "core::panic",
    "core::result::unwrap_failed",
    "gsignal",
    "pthread_kill",
    "raise",
    "rust_begin_unwind",
    "std::",
];

/// A crash's stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stack {
    /// The names of the functions, the innermost first.
    Frames(Vec<String>),
    /// There is none, for this reason.
    Missing(String),
}

impl Stack {
    /// The stack from the function that is at fault.
    pub fn of(frames: impl IntoIterator<Item = String>) -> Stack {
        let frames = Vec::from_iter(frames);
        let is_messenger = |frame: &String| MESSENGERS.iter().any(|start| frame.starts_with(start));
        // Nameless frames between two messengers are the C library's own.
        let is_skipped = |frame: &&String| is_messenger(frame) || frame.starts_with("??");
        let leading = frames.iter().take_while(is_skipped).count();
        let first = frames[..leading].iter().rposition(is_messenger).map_or(0, |last| last + 1);
        match frames[first..].to_vec() {
            own if own.is_empty() => Stack::Missing("the debugger did not see it crash".into()),
            own => Stack::Frames(own),
        }
    }

    /// The frames that two crashes share if they are one bug. Endless recursion may end in any of
    /// its functions or their callees, so it goes by the functions that recur.
    pub fn site(&self) -> Option<Vec<&str>> {
        let Stack::Frames(frames) = self else { return None };
        let frames = frames.iter().map(String::as_str);
        let recurs = |frame: &&str| {
            frames.clone().filter(|other| other == frame).count() >= ENDLESS_RECURSION
        };
        match BTreeSet::from_iter(frames.clone().filter(recurs)) {
            cycle if cycle.is_empty() => Some(frames.take(TOP_FRAMES).collect()),
            cycle => Some(cycle.into_iter().collect()),
        }
    }
}

#[cfg(test)]
#[test]
fn a_crash_goes_by_its_own_top_frames_or_by_its_cycle() {
    let stack = |frames: &str| Stack::of(frames.split(' ').map(str::to_owned));
    let asserted = stack("?? raise abort ?? __assert_fail fold visit run main");
    assert_eq!(asserted.site().unwrap(), ["fold", "visit", "run"]);
    assert_eq!(stack("??+a10 fold").site().unwrap(), ["??+a10", "fold"]);
    let [one, other] = ["malloc b", "hash"].map(|top| stack(&format!("{top}{}", " a b".repeat(9))));
    assert_eq!((one.site().unwrap(), other.site().unwrap()), (vec!["a", "b"], vec!["a", "b"]));
}
