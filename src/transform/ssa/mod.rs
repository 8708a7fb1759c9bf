//! Rewrites of how values flow: through phis, through variables, and out of constructs.

use super::Entry;

pub(super) const ENTRIES: &[Entry] = &[];
