//! Transformations of hints and decorations, which a compiler may ignore.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
