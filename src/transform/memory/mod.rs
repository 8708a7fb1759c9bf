//! Transformations that load, store and route values through memory.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
