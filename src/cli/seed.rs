//! `spirv-morph seed`.

use super::{
    Status,
    failure::{Failure, note, say},
    load::{Loaded, Sources, modules_in, stem},
    output::{Output, make_folder},
};
use crate::{
    harness::{Case, Seed},
    interp::{self, Stop},
};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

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
        // The checksum keeps two shaders of one name apart, in this run and in later ones.
        let mut files: Vec<_> =
            seeds.into_iter().map(|seed| (seed.name.clone(), Case::of(seed).to_bytes())).collect();
        files.sort();
        files.dedup();
        let (count, largest) =
            (files.len(), files.iter().map(|(_, bytes)| bytes.len()).max().unwrap_or(0));
        let output = files.into_iter().fold(Output::default(), |output, (name, bytes)| {
            output.with(
                self.output.join(format!("{name}-{:08x}.case", crc32fast::hash(&bytes))),
                bytes,
            )
        });
        make_folder(&self.output)?;
        output.write(&sources)?;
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

/// The seeds in some files and folders, or the embedded ones if none is given.
pub fn load_seeds(sources: &mut Sources, shaders: &[PathBuf]) -> Result<Vec<Arc<Seed>>, Failure> {
    let mut seeds =
        if shaders.is_empty() { Seed::embedded().cloned().collect() } else { Vec::new() };
    for given in shaders {
        for path in if given.is_dir() { modules_in(given)? } else { vec![given.clone()] } {
            seeds.push(Arc::new(load(sources, &path)?));
        }
    }
    Ok(seeds)
}

fn load(sources: &mut Sources, path: &Path) -> Result<Seed, Failure> {
    let Loaded { shader, facts } = sources.shader(path)?;
    let inputs = sources.inputs(&shader, path, None)?;
    match interp::run_with_facts(shader.module(), shader.analyses(), &inputs, shader.facts()) {
        Ok(_) => {}
        Err(Stop::FalseFact(fact)) => {
            return Err(Failure::in_file(
                &path.with_extension("facts"),
                format_args!("a fact is false when the shader runs: {fact}"),
            ));
        }
        Err(Stop::NoVerdict(stop)) => {
            note(format_args!("note: {}: results will not be checked: {stop}", path.display()))
        }
    }
    Ok(Seed::learning(&stem(path), &shader, facts, &inputs))
}
