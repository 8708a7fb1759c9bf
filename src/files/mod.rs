//! The files that a command reads and writes.

pub mod embedded;
mod folders;
mod output;
mod seeds;
pub mod shader_job;
mod sources;
mod text;

pub use output::{Output, make_folder, replace};
pub use seeds::{load_seed, load_seeds, write_corpus};
pub use sources::{Companions, Loaded, Sources, stem};
pub use text::is_text_shader;
