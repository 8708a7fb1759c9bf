//! How a command ends, and how it speaks.

use crate::oracle::Finding;
use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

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

    pub fn exit(self) -> ExitCode {
        match self {
            Failure::Input(message) => {
                note(format_args!("error: {message}"));
                ExitCode::from(1)
            }
            Failure::Finding(report) => {
                say(report.trim_end());
                ExitCode::from(3)
            }
            Failure::NoVerdict(reason) => {
                note(format_args!("no verdict: {reason}"));
                ExitCode::from(4)
            }
        }
    }
}

impl From<Finding> for Failure {
    fn from(finding: Finding) -> Failure {
        Failure::Finding(finding.to_string())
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
    _ = writeln!(io::stdout(), "{line}");
}

/// Prints a line that is no result.
pub fn note(line: impl Display) {
    _ = writeln!(io::stderr(), "{line}");
}
