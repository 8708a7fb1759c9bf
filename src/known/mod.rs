//! The compiler bugs that are known, and which of them a module makes suspect.
//!
//! Suspicion alone hides nothing. `session` runs the experiment that says whether a suspect is
//! behind a finding.

mod entry;
mod list;
mod recheck;
#[cfg(test)]
mod table;
mod traits;

pub use entry::KnownEntry;
pub use list::{KnownList, ListError};
pub use traits::{Remedy, Site, Spot, Traits, falls_into, layer_index, tight_decorations};
