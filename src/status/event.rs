//! What a fuzz target tells the process that supervises a night's run.

use super::Counters;
use crate::check::Finding;
use serde::{Deserialize, Serialize};
use std::io::{self, Write};

/// The environment variable that tells a fuzz target to send events, and to go on past findings.
/// Both ends come from one release, so it is no part of the interface.
pub const SUPERVISED: &str = "SPIRV_MORPH_INTERNAL_SUPERVISED";

/// Holds the command that starts the baseline of a supervised target.
pub const BASELINE: &str = "SPIRV_MORPH_INTERNAL_BASELINE";

/// Makes a fuzz target that has the feature `cli` act as the binary, which saves a night's run a second build.
pub const AS_CLI: &str = "SPIRV_MORPH_INTERNAL_CLI";

/// Starts each line, since the compiler under test may print to the same stream.
const MARK: &str = "spirv-morph event: ";

/// A line on the target's standard output.
#[derive(Serialize, Deserialize)]
pub enum Event {
    /// What it has done since the last such event.
    Counted(Box<Counters>),
    /// A finding, what may tell it from others of its signature, and the file of its Case.
    Found { finding: Finding, marks: Vec<String>, case: Vec<u8> },
}

impl Event {
    pub fn send(&self) -> io::Result<()> {
        writeln!(io::stdout(), "\n{MARK}{}", serde_json::to_string(self)?)
    }

    /// None for any other line.
    pub fn read(line: &[u8]) -> Option<Event> {
        serde_json::from_slice(line.strip_prefix(MARK.as_bytes())?).ok()
    }
}
