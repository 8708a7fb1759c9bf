//! How a command ends, and how it speaks.

use crate::{
    check::{CannotRun, Finding},
    known::ListError,
    status::{above_bars, note},
};
use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
};

/// The result of a command.
pub type Status = Result<(), Failure>;

/// Why a command did not end clean. Bad usage is clap's to report.
#[derive(Debug)]
pub enum Failure {
    /// Exit 1, with a message that names the file and the cause.
    Input(String),
    /// Exit 3, with a report that has a line `signature: …`.
    Finding(String),
    /// Exit 4, with the reason.
    NoVerdict(String),
}

impl Failure {
    /// Bad input in a file.
    pub fn in_file(path: &Path, cause: impl Display) -> Failure {
        Failure::Input(format!("{}: {cause}", path.display()))
    }

    /// The message or the report.
    pub fn text(&self) -> &str {
        let (Failure::Input(text) | Failure::Finding(text) | Failure::NoVerdict(text)) = self;
        text
    }

    /// Prints it, and gives the exit status.
    pub fn exit(self) -> u8 {
        match self {
            Failure::Input(message) => {
                note(format_args!("error: {message}"));
                1
            }
            Failure::Finding(report) => {
                say(report.trim_end());
                3
            }
            Failure::NoVerdict(reason) => {
                note(format_args!("no verdict: {reason}"));
                4
            }
        }
    }
}

impl From<Finding> for Failure {
    fn from(finding: Finding) -> Failure {
        Failure::Finding(finding.to_string())
    }
}

impl From<CannotRun> for Failure {
    fn from(error: CannotRun) -> Failure {
        Failure::Input(error.to_string())
    }
}

impl From<ListError> for Failure {
    fn from(error: ListError) -> Failure {
        Failure::Input(error.to_string())
    }
}

/// Blames a file for an error.
pub trait InFile<T> {
    fn in_file(self, path: &Path) -> Result<T, Failure>;
}

impl<T, E: Display> InFile<T> for Result<T, E> {
    fn in_file(self, path: &Path) -> Result<T, Failure> {
        self.map_err(|cause| Failure::in_file(path, cause))
    }
}

/// Prints a line of results. A reader that has gone away is no error.
pub fn say(line: impl Display) {
    above_bars(|| _ = writeln!(io::stdout(), "{line}"));
}
