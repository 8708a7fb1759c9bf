//! Transformations of functions, their parameters and their calls.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
