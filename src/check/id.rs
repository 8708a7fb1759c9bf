//! The name of a check.

use serde::{Deserialize, Serialize};
use std::{borrow::Cow, fmt};

/// What stands for the compiler's name in the checks and signatures of spirv-morph itself.
pub(super) const OURS: &str = "morph";

/// What a check asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CheckKind {
    /// Whether a stage ends with no error and no panic.
    Compile,
    /// Whether what it wrote is valid.
    Valid,
    /// Whether what it wrote computes what the input does.
    Result,
    /// Whether a pipeline sees the input's interface in what it wrote.
    Interface,
}

/// One check of one compiler. It prints as `COMPILER/STAGE`, and is never read back from that text.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CheckId {
    pub compiler: Cow<'static, str>,
    pub stage: Cow<'static, str>,
    pub kind: CheckKind,
}

/// The check that a variant runs as its seed does, with all its facts true.
pub(super) static RUN: CheckId =
    CheckId { compiler: Cow::Borrowed(OURS), stage: Cow::Borrowed("run"), kind: CheckKind::Result };

impl CheckId {
    pub fn new(compiler: &str, stage: &str, kind: CheckKind) -> CheckId {
        CheckId { compiler: compiler.to_owned().into(), stage: stage.to_owned().into(), kind }
    }
}

impl fmt::Display for CheckId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.compiler, self.stage)
    }
}
