//! Why a run can end without outputs.

use super::{cell::Taint, interface::Binding, memory::OUT_OF_BOUNDS};
use crate::ir::Inst;
use spirv::Op;
use std::{borrow::Cow, fmt};

/// Why the interpreter cannot say what a module computes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NoVerdict {
    /// The specification leaves the behaviour undefined, whatever the implementation.
    #[error("undefined: {0}")]
    Undefined(Cause),
    /// The answer hinges on something that implementations may do differently.
    #[error("unsure: {0}")]
    Unsure(Cause),
    /// The run took too many steps.
    #[error("out of fuel: {0}")]
    OutOfFuel(Cause),
    /// The run never ends.
    #[error("out of fuel: {0}")]
    Endless(Cause),
    /// The module needs something that is not modelled.
    #[error("unsupported: {0}")]
    Unsupported(Cause),
    /// The module needs too much memory, too many invocations or too deep a nesting.
    #[error("too large: {0}")]
    TooLarge(Cause),
}

impl NoVerdict {
    /// For a run outside the interpreter that meets something that is not modelled.
    pub fn unsupported(reason: impl Into<String>) -> NoVerdict {
        NoVerdict::Unsupported(reason.into().into())
    }

    /// For such a run that certainly leaves an array or a buffer. `how` says in what way.
    pub fn out_of_bounds(how: String) -> NoVerdict {
        Fault::Undefined(OUT_OF_BOUNDS).in_place(how)
    }

    /// For a compiler's output that uses a binding which no resource was mapped to.
    pub fn unbound(at: Binding) -> NoVerdict {
        Fault::Undefined("nothing is bound there").in_place(at.to_string())
    }

    pub fn is_out_of_bounds(&self) -> bool {
        matches!(self, NoVerdict::Undefined(cause) if cause.reason == OUT_OF_BOUNDS)
    }

    /// A short description without ids, for signatures and counters.
    pub fn kind(&self) -> String {
        match self {
            Self::Undefined(cause) => format!("undefined: {}", cause.reason),
            Self::Unsure(cause) => format!("unsure: {}", cause.reason),
            Self::OutOfFuel(_) | Self::Endless(_) => "out of fuel".into(),
            Self::Unsupported(Cause { reason, op: Some(op), .. }) => {
                format!("unsupported: {reason} (Op{op:?})")
            }
            Self::Unsupported(cause) => format!("unsupported: {}", cause.reason),
            Self::TooLarge(cause) => format!("too large: {}", cause.reason),
        }
    }
}

/// What happened, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    pub(super) reason: Cow<'static, str>,
    op: Option<Op>,
    place: String,
}

impl From<String> for Cause {
    fn from(reason: String) -> Cause {
        Cause { reason: reason.into(), op: None, place: String::new() }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place.is_empty() {
            true => write!(f, "{}", self.reason),
            false => write!(f, "{}, at {}", self.reason, self.place),
        }
    }
}

/// A recorded fact that a run contradicts.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{kind}: {detail}")]
pub struct FalseFact {
    pub(super) kind: &'static str,
    pub(super) detail: String,
}

impl FalseFact {
    /// A short description without ids, for signatures and counters.
    pub fn kind(&self) -> &'static str {
        self.kind
    }
}

/// Why a run that checks facts gave no outputs.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Stop {
    /// See [`NoVerdict`].
    #[error(transparent)]
    NoVerdict(#[from] NoVerdict),
    /// See [`FalseFact`].
    #[error(transparent)]
    FalseFact(#[from] FalseFact),
}

/// A [`NoVerdict`] that does not know its place yet, and is cheap to pass around.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Undefined(&'static str),
    Unsure(&'static str),
    OutOfFuel,
    Endless(&'static str),
    Unsupported(&'static str),
    TooLarge(&'static str),
}

impl Fault {
    /// For what a validator would have refused.
    pub const MALFORMED: Fault = Fault::Unsupported("operands that do not fit the instruction");
    pub const UNKNOWN: Fault = Fault::Unsupported("an instruction that is not modelled");

    /// Undefined behaviour, which is certain unless the values behind it are inexact.
    pub fn undefined(reason: &'static str, behind: Taint) -> Fault {
        if behind.is_inexact() { Fault::Unsure(reason) } else { Fault::Undefined(reason) }
    }

    pub fn at(self, inst: Inst<'_>) -> NoVerdict {
        self.with(Some(inst.op()), format!("`{inst}`"))
    }

    pub fn in_place(self, place: String) -> NoVerdict {
        self.with(None, place)
    }

    fn with(self, op: Option<Op>, place: String) -> NoVerdict {
        let cause = |reason| Cause { reason: Cow::Borrowed(reason), op, place };
        match self {
            Fault::Undefined(reason) => NoVerdict::Undefined(cause(reason)),
            Fault::Unsure(reason) => NoVerdict::Unsure(cause(reason)),
            Fault::OutOfFuel => NoVerdict::OutOfFuel(cause("the run is too long")),
            Fault::Endless(reason) => NoVerdict::Endless(cause(reason)),
            Fault::Unsupported(reason) => NoVerdict::Unsupported(cause(reason)),
            Fault::TooLarge(reason) => NoVerdict::TooLarge(cause(reason)),
        }
    }
}

impl From<Fault> for NoVerdict {
    fn from(fault: Fault) -> NoVerdict {
        fault.in_place(String::new())
    }
}
