//! Transformations that compute a value in another way, or move its computation.

mod add_synonym;
mod composite_extract;
mod replace_id_with_synonym;

use super::Entry;
use crate::format::proto::*;

pub(super) const ENTRIES: &[Entry] = &[
    Entry::of::<AddSynonym>(8),
    Entry::of::<CompositeExtract>(4),
    Entry::of::<ReplaceIdWithSynonym>(6),
];
