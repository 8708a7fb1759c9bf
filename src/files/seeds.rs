//! Users' shaders as seeds, and seeds as corpus files.

use super::{Loaded, Output, Sources, make_folder, stem};
use crate::{
    case::{Case, Seed},
    execute::Validation,
    failure::{Failure, InFile},
    interp::{self, Stop},
    status::note,
};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

/// The seeds in some files and folders, or the embedded ones if none is given.
pub fn load_seeds(sources: &mut Sources, shaders: &[PathBuf]) -> Result<Vec<Arc<Seed>>, Failure> {
    match shaders.is_empty() {
        true => Ok(Seed::embedded().cloned().collect()),
        false => sources.each_shader(shaders, load_seed),
    }
}

/// A valid shader with its facts and inputs, and the facts that running it shows.
pub fn load_seed(sources: &mut Sources, path: &Path) -> Result<Arc<Seed>, Failure> {
    let Loaded { shader, facts, source } = sources.shader(path)?;
    let inputs = sources.inputs(&shader, path, None)?;
    Validation::admit(shader.module()).in_file(path)?;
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
    Ok(Arc::new(Seed { source, ..Seed::learning(&stem(path), &shader, facts, &inputs) }))
}

/// Writes a Case for each distinct seed, and returns their sizes.
pub fn write_corpus(
    seeds: Vec<Arc<Seed>>,
    folder: &Path,
    sources: &Sources,
) -> Result<Vec<usize>, Failure> {
    let mut files: Vec<_> = seeds.iter().map(Case::corpus_file).collect();
    files.sort();
    files.dedup();
    let sizes = files.iter().map(|(_, bytes)| bytes.len()).collect();
    let output = files
        .into_iter()
        .fold(Output::default(), |output, (name, bytes)| output.with(folder.join(name), bytes));
    make_folder(folder)?;
    output.write(sources).map(|()| sizes)
}
