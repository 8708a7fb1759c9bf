//! Blocks that nothing reaches, and the order of blocks.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
