//! A finding with its smallest reproducer.

use super::cause::Cause;
use crate::{
    case::{Case, Form},
    check::{Exhibit, Finding, Signature},
    execute::Validation,
    ir::Module,
    reduce::Meaning,
};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeSet, time::Duration};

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
    /// None for a fault of ours that lies in the sequence, and for a failure on a user's WGSL or GLSL
    /// file, which is not reduced.
    pub reduced: Option<Reduced>,
    /// The failure in the compiler's own terms. None for a fault of ours.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exhibit: Option<Exhibit>,
    /// The known entries that resemble the reduced module, but did not explain its failure.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) ruled_out: BTreeSet<String>,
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
            exhibit: None,
            ruled_out: BTreeSet::new(),
            tests: 0,
            is_cut_short: false,
            time: Duration::ZERO,
        }
    }

    /// Of two reproducers of one bug, the lesser is kept.
    pub(super) fn size(&self) -> impl Ord {
        let lines = self.reduced.as_ref().map_or(usize::MAX, |reduced| reduced.lines);
        (self.reduced.is_none(), self.exhibit.is_none(), lines, self.transformations.1)
    }
}

/// A file's contents, which JSON holds in hexadecimal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Bytes(#[serde(with = "hex")] pub Vec<u8>);

impl Bytes {
    pub fn case(&self) -> Option<Case> {
        match Form::from_bytes(&self.0) {
            Form::Case(case) => Some(case),
            _ => None,
        }
    }

    pub fn module(&self) -> Option<Module> {
        Module::from_bytes(&self.0).ok()
    }
}
