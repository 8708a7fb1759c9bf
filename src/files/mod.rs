//! The files that a command reads and writes.

mod embedded;
mod folders;
mod output;
mod seeds;
mod sources;

pub use output::{Output, make_folder};
pub use seeds::{load_seed, load_seeds, write_corpus};
pub use sources::{Companions, Loaded, Sources, stem};
