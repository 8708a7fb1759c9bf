//! Why a precondition said no.

use crate::ir::Id;
use std::fmt;

/// A reason, and the id that it is about, if any. Proposers meet many, so it allocates nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Refusal {
    subject: Id,
    reason: &'static str,
}

impl Refusal {
    /// A refusal that reads as `reason`.
    pub fn new(reason: &'static str) -> Refusal {
        Refusal { subject: Id::NONE, reason }
    }

    /// A refusal that reads as the id and then `predicate`: "%7 is no block".
    pub fn of(subject: impl Into<Id>, predicate: &'static str) -> Refusal {
        Refusal { subject: subject.into(), reason: predicate }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.subject.some() {
            Some(subject) => write!(f, "{subject} {}", self.reason),
            None => f.write_str(self.reason),
        }
    }
}

/// Refuses with `otherwise` unless the condition holds.
pub fn require(condition: bool, otherwise: &'static str) -> Result<(), Refusal> {
    condition.then_some(()).or_refuse(otherwise)
}

/// Turns a failed look-up into a refusal.
pub trait OrRefuse<T> {
    /// The value, or a refusal with this reason.
    fn or_refuse(self, reason: &'static str) -> Result<T, Refusal>;
}

impl<T> OrRefuse<T> for Option<T> {
    fn or_refuse(self, reason: &'static str) -> Result<T, Refusal> {
        self.ok_or(Refusal::new(reason))
    }
}
