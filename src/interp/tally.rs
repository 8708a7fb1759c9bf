//! How much of a run's output a comparison could judge.

use serde::{Deserialize, Serialize};
use std::{fmt, ops::AddAssign};

/// Counts of the words that a source stores. A discarded fragment counts as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// Those in which a wrong value would have been reported.
    pub compared: u64,
    pub undefined: u64,
    /// Those that Vulkan puts no bound on, or whose value the interpreter cannot tell.
    pub unbounded: u64,
    /// Those of a run in which a branch or the address of a store is in doubt.
    pub steered: u64,
}

impl Tally {
    pub fn total(&self) -> u64 {
        self.compared + self.undefined + self.unbounded + self.steered
    }

    /// Why words were not compared, the commonest reason first.
    pub fn reasons(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let mut reasons = [
            ("the source leaves the value undefined", self.undefined),
            ("Vulkan puts no bound on the value", self.unbounded),
            ("a branch or an address hinges on an inexact value", self.steered),
        ];
        reasons.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        reasons.into_iter().filter(|&(_, count)| count > 0)
    }

    /// The main reason, if nothing was compared.
    pub fn lack(&self) -> Option<&'static str> {
        let reason =
            || self.reasons().next().map_or("the source stores nothing", |(reason, _)| reason);
        (self.compared == 0).then(reason)
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.compared += other.compared;
        self.undefined += other.undefined;
        self.unbounded += other.unbounded;
        self.steered += other.steered;
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} word(s) compared", self.compared, self.total())?;
        self.reasons().try_for_each(|(reason, count)| write!(f, "; in {count}, {reason}"))
    }
}
