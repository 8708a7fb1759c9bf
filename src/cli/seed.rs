//! `spirv-morph seed`.

use crate::{
    failure::{Status, say},
    files::{Sources, load_seeds, write_corpus},
    status::note,
};
use std::path::PathBuf;

/// The `-max_len` that `scripts/fuzz` passes, less the room that a Case needs to grow.
const USUAL_LIMIT: usize = 48 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// Shaders, or folders of them. NAME.facts and NAME.inputs.json are read if they lie beside
    /// one [default: the embedded seeds]
    #[arg(value_name = "SHADER.spv")]
    shaders: Vec<PathBuf>,
    /// The corpus folder, such as fuzz/corpus/naga
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Args {
    pub fn run(self) -> Status {
        let mut sources = Sources::default();
        let seeds = load_seeds(&mut sources, &self.shaders)?;
        let sizes = write_corpus(seeds, &self.output, &sources)?;
        let (count, largest) = (sizes.len(), sizes.into_iter().max().unwrap_or(0));
        say(format_args!("wrote {count} corpus file(s) to {}", self.output.display()));
        if largest > USUAL_LIMIT {
            note(format_args!(
                "note: the largest is {largest} bytes, so fuzz with -max_len={} or more",
                2 * largest
            ));
        }
        Ok(())
    }
}
