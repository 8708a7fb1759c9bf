//! Rewrites of integer and boolean arithmetic: signedness and exact identities.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
