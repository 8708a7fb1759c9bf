//! A finding with its smallest reproducer.

use super::cause::Cause;
use crate::{
    case::{Case, Form, Input},
    check::{Finding, Signature},
    execute::Validation,
    ir::Module,
    reduce::Meaning,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::time::Duration;

/// A finding, made small. It is plain data, so that it can leave a thread or a process.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Bug {
    /// What fails, as the smallest reproducer shows it.
    pub finding: Finding,
    /// The likely cause.
    pub cause: Cause,
    /// The file of the Case with the shrunk sequence.
    pub(super) case: Bytes,
    /// How many transformations there were before shrinking, and after.
    pub transformations: (usize, usize),
    /// The seed after the shrunk sequence; none if that cannot be replayed.
    pub(super) variant: Option<Bytes>,
    /// None for a fault of ours, which lies in the sequence.
    pub reduced: Option<Reduced>,
    /// How many times the test ran.
    pub tests: usize,
    /// Whether the budget ended before the search did.
    pub is_cut_short: bool,
    /// How long it took to make.
    pub time: Duration,
}

/// A module that shows a compiler's bug on its own.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Reduced {
    pub(super) module: Bytes,
    /// The text of its inputs file.
    pub(super) inputs: String,
    /// The length of its listing.
    pub lines: usize,
    pub(super) meaning: Meaning,
    pub(super) validation: Validation,
    /// Every way in which it fails, but for those that other known entries explain.
    pub(super) signatures: Vec<Signature>,
}

impl Bug {
    /// A finding and the bytes of the artifact that has it, with no search made.
    pub fn as_found(finding: Finding, artifact: Vec<u8>) -> Bug {
        let case = Bytes(artifact);
        let length = case.case().map_or(0, |case| case.transformations().count());
        Bug {
            finding,
            cause: Cause::default(),
            case,
            transformations: (length, length),
            variant: None,
            reduced: None,
            tests: 0,
            is_cut_short: false,
            time: Duration::ZERO,
        }
    }

    /// Of two reproducers of one bug, the lesser is kept.
    pub(super) fn size(&self) -> (usize, usize) {
        (self.reduced.as_ref().map_or(usize::MAX, |reduced| reduced.lines), self.transformations.1)
    }
}

/// A file's contents, which JSON holds in hexadecimal.
#[derive(Clone, Debug)]
pub(super) struct Bytes(pub Vec<u8>);

impl Bytes {
    pub fn case(&self) -> Option<Case> {
        match Input::from_bytes(&self.0).0 {
            Form::Case(case) => Some(case),
            _ => None,
        }
    }

    pub fn module(&self) -> Option<Module> {
        Module::from_bytes(&self.0).ok()
    }
}

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer
            .serialize_str(&self.0.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Bytes, D::Error> {
        let text = String::deserialize(deserializer)?;
        let bytes =
            (0..text.len()).step_by(2).map(|at| u8::from_str_radix(text.get(at..at + 2)?, 16).ok());
        bytes
            .collect::<Option<_>>()
            .map(Bytes)
            .ok_or_else(|| serde::de::Error::custom("expected hexadecimal bytes"))
    }
}
