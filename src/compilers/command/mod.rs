//! Compilers that are commands.

mod attempt;
mod naga_cli;
mod passes;
mod pipeline;
mod program;
mod template;
mod text;

pub use passes::draw as draw_passes;
pub use pipeline::{Commands, Pipeline};
pub use program::is_refusal;
pub use template::{Template, anchored};
