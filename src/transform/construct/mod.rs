//! Rewrites of switches and loops.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
