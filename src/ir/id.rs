//! Result ids.

use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt;

/// A result id. Zero is never defined, and stands for "none" in messages.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(u32);

/// A map from ids. Its order must not reach any result.
pub type IdMap<T> = FxHashMap<Id, T>;

/// A set of ids. Its order must not reach any result.
pub type IdSet = FxHashSet<Id>;

impl Id {
    /// The id that nothing defines.
    pub const NONE: Id = Id(0);

    /// The largest bound that SPIR-V's universal limits allow. Every id is below it.
    pub const MAX_BOUND: u32 = 4_194_303;

    /// The id as a word.
    pub const fn get(self) -> u32 {
        self.0
    }

    /// The id, unless it is zero.
    pub fn some(self) -> Option<Id> {
        (self != Id::NONE).then_some(self)
    }
}

impl From<u32> for Id {
    fn from(word: u32) -> Id {
        Id(word)
    }
}

impl From<&u32> for Id {
    fn from(word: &u32) -> Id {
        Id(*word)
    }
}

impl From<&Id> for Id {
    fn from(id: &Id) -> Id {
        *id
    }
}

impl From<Id> for u32 {
    fn from(id: Id) -> u32 {
        id.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%{}", self.0)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
