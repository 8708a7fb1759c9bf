//! What a check can come to.

use super::{Signature, Stack, generalise, id::OURS};
use crate::{
    case::{Options, Source},
    interp::Inputs,
    panics::Panic,
    verify::Invalid,
};
use std::{borrow::Cow, fmt};

/// Who is to blame.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Blame {
    /// spirv-morph.
    Ours,
    /// The compiler of this name and version.
    Compiler(String),
}

/// A failed check.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Finding {
    /// Who is to blame.
    pub fault: Blame,
    /// What kind of failure it is.
    pub signature: Signature,
    /// What happened this time.
    pub detail: String,
    /// The name of the known entry that was shown to be behind it.
    pub known_as: Option<String>,
    /// The text of the inputs that it takes, if the module's own do not show it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub other_inputs: Option<String>,
    /// What the compiler was set to.
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
    /// The file that the compiler was given, if that was not made from the module.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Box<Source>>,
    /// Where it crashed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack: Option<Box<Stack>>,
}

impl Finding {
    /// A finding that no known list has seen yet.
    pub fn new(fault: Blame, signature: Signature, detail: impl fmt::Display) -> Finding {
        let (detail, (known_as, other_inputs, options, source, stack)) =
            (detail.to_string(), Default::default());
        Finding { fault, signature, detail, known_as, other_inputs, options, source, stack }
    }

    /// A failure of spirv-morph itself.
    pub fn ours(stage: &str, what: &str, detail: impl fmt::Display) -> Finding {
        Finding::new(Blame::Ours, Signature::new(OURS, stage, what), detail)
    }

    /// The inputs that show it, given the module's own.
    pub fn inputs<'a>(&self, own: &'a Inputs) -> Cow<'a, Inputs> {
        let other = self.other_inputs.as_deref().and_then(|text| Inputs::from_json(text).ok());
        other.map_or(Cow::Borrowed(own), Cow::Owned)
    }

    /// The pass that it comes with, once triage has reduced a list of them. Those before that one only
    /// prepare the module.
    pub fn guilty_pass(&self) -> Option<String> {
        self.options.passes()?.pop()
    }

    /// How a wrong result is wrong: it has another value, is undefined, or never ends.
    pub fn manner(&self) -> Option<&str> {
        self.detail.split(':').next().filter(|_| self.signature.is_wrong_result())
    }

    /// See [`Stack::site`].
    pub fn crash_site(&self) -> Option<Vec<&str>> {
        self.stack.as_ref()?.site()
    }

    /// Whether both have a stack, and those are of different bugs.
    pub fn crashes_apart_from(&self, other: &Finding) -> bool {
        self.crash_site().zip(other.crash_site()).is_some_and(|(ours, theirs)| ours != theirs)
    }

    /// Whether spirv-morph is to blame.
    pub fn is_ours(&self) -> bool {
        self.fault == Blame::Ours
    }

    /// A transformation left an invalid module.
    pub fn invalid_variant(invalid: &Invalid) -> Finding {
        Finding::ours("verify", &format!("{:?}", invalid.rule), invalid)
    }

    /// spirv-morph itself panicked.
    pub fn our_panic(stage: &str, panic: &Panic) -> Finding {
        Finding::from_panic(Blame::Ours, OURS, stage, panic)
    }

    pub(super) fn from_panic(fault: Blame, oracle: &str, stage: &str, panic: &Panic) -> Finding {
        let signature =
            Signature::new(oracle, stage, &format!("panic: {}", generalise(&panic.message)));
        let detail = format!("panicked at {}: {}", panic.location, panic.message);
        let stack = (!panic.frames.is_empty()).then(|| Box::new(Stack::of(panic.frames.clone())));
        Finding { stack, ..Finding::new(fault, signature, detail) }
    }
}

/// Lines of `key: value`, which scripts may read.
impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "signature: {}", self.signature)?;
        match &self.fault {
            Blame::Ours => writeln!(
                f,
                "fault: ours (a bug in spirv-morph or a false fact, not a compiler bug)"
            )?,
            Blame::Compiler(name) => writeln!(f, "fault: {name}")?,
        }
        if let Some(name) = &self.known_as {
            writeln!(f, "known: {name}")?;
        }
        if !self.options.is_empty() {
            writeln!(f, "options: {}", self.options)?;
        }
        if let Some(site) = self.crash_site() {
            writeln!(f, "stack: {}", site.join(" < "))?;
        }
        writeln!(f, "detail: {}", self.detail.trim_end().replace('\n', "\n  "))
    }
}

/// What one check came to.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Outcome {
    /// All is well.
    Pass,
    /// It cannot say, for a reason that has nothing particular to one input.
    NoVerdict(String),
    /// It failed; perhaps in a known way.
    Failed(Finding),
}

impl Outcome {
    /// What failed, if something did.
    pub fn finding(&self) -> Option<&Finding> {
        match self {
            Outcome::Failed(finding) => Some(finding),
            _ => None,
        }
    }

    pub fn finding_mut(&mut self) -> Option<&mut Finding> {
        match self {
            Outcome::Failed(finding) => Some(finding),
            _ => None,
        }
    }
}
