//! Rewrites of the shape of data: lanes, composites, matrices, and the memory that holds them.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
