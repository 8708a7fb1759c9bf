//! Writes files so that a failure leaves none of them, and no input is overwritten.

use super::{Companions, Sources};
use crate::{
    failure::{Failure, InFile, Status},
    format::{self, proto::Message},
};
use std::{
    collections::BTreeSet,
    fs,
    io::Write,
    path::{Path, PathBuf},
};
use tempfile::TempPath;

const IS_INPUT: &str = "this is an input, and is not overwritten; choose another output";

/// Files that belong together.
#[derive(Default)]
pub struct Output(Vec<(PathBuf, Vec<u8>)>);

impl Output {
    #[must_use]
    pub fn with(mut self, path: impl Into<PathBuf>, contents: impl Into<Vec<u8>>) -> Output {
        self.0.push((path.into(), contents.into()));
        self
    }

    /// Adds a file beside the first, with another extension. Nothing goes beside a device.
    #[must_use]
    pub fn beside(self, extension: &str, contents: impl Into<Vec<u8>>) -> Output {
        match self.0.first().map(|(first, _)| first).filter(|first| !is_device(first)) {
            Some(first) => {
                let path = first.with_extension(extension);
                self.with(path, contents)
            }
            None => self,
        }
    }

    /// Adds both forms of a sequence beside the first file.
    #[must_use]
    pub fn beside_sequence(self, sequence: &[Message]) -> Output {
        self.beside("transformations", format::sequence_to_bytes(sequence))
            .beside("transformations_json", format::sequence_to_json(sequence))
    }

    /// Adds a variant's facts and inputs beside the first file. Those of an earlier variant of that
    /// name are emptied, and those that it shares with its original stay as they are.
    #[must_use]
    pub fn beside_companions(mut self, companions: &Companions, sources: &Sources) -> Output {
        let facts =
            (!companions.facts.is_empty()).then(|| format::facts_to_json(&companions.facts));
        let files =
            [("facts", facts.map(String::into_bytes)), ("inputs.json", companions.inputs.clone())];
        for (extension, contents) in files {
            let Some(path) = self.0.first().map(|(first, _)| first.with_extension(extension))
            else {
                break;
            };
            if (contents.is_some() || path.exists()) && !sources.contains(&path) {
                self = self.beside(extension, contents.unwrap_or_default());
            }
        }
        self
    }

    /// Writes each to a temporary file, and renames them once all are whole.
    pub fn write(self, sources: &Sources) -> Status {
        self.stage(sources)?.commit()
    }

    /// The first half of [`Output::write`].
    pub fn stage(self, sources: &Sources) -> Result<Staged, Failure> {
        self.check_names()?;
        let mut staged = Vec::new();
        for (n, (path, contents)) in self.0.iter().enumerate() {
            if is_device(path) {
                fs::write(path, contents).in_file(path)?;
            } else if !sources.contains(path) {
                staged.push((stage(path, contents).in_file(path)?, path.clone()));
            } else if n == 0 || fs::read(path).ok().as_ref() != Some(contents) {
                return Err(Failure::in_file(path, IS_INPUT));
            }
        }
        Ok(Staged(staged))
    }

    /// Fails as [`Output::write`] would with other contents, and writes nothing. Long work starts
    /// with this.
    pub fn rehearse(self, sources: &Sources) -> Status {
        self.check_names()?;
        let mut files = self.0.iter().map(|(path, _)| path).filter(|path| !is_device(path));
        files.try_for_each(|path| match sources.contains(path) {
            true => Err(Failure::in_file(path, IS_INPUT)),
            false => stage(path, &[]).map(drop).in_file(path),
        })
    }

    fn check_names(&self) -> Status {
        let mut names = BTreeSet::new();
        self.0.iter().try_for_each(|(path, _)| {
            if !names.insert(path) {
                let cause = "two outputs would have this name; end the module's name in .spv";
                Err(Failure::in_file(path, cause))
            } else if path.is_dir() {
                Err(Failure::in_file(path, "this is a folder, not a file"))
            } else {
                Ok(())
            }
        })
    }
}

/// Temporary files and the names that they are to have. They go when this is dropped.
pub struct Staged(Vec<(TempPath, PathBuf)>);

impl Staged {
    pub fn commit(self) -> Status {
        self.0
            .into_iter()
            .try_for_each(|(file, path)| file.persist(&path).map_err(|e| e.error).in_file(&path))
    }
}

/// Writes one file so that a reader sees all of the old one or all of the new.
pub fn replace(path: &Path, contents: &[u8]) -> std::io::Result<()> {
    Ok(stage(path, contents)?.persist(path)?)
}

/// Makes a folder for outputs.
pub fn make_folder(folder: &Path) -> Status {
    fs::create_dir_all(folder).in_file(folder)
}

/// Renaming over a pipe, or over a link such as `/dev/stdout`, would replace it.
fn is_device(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
        || (path.starts_with("/dev") && path.is_symlink())
}

fn stage(path: &Path, contents: &[u8]) -> std::io::Result<TempPath> {
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // `make_in` leaves the permissions to the umask, and its errors do not name the temporary file.
    let mut file = tempfile::Builder::new()
        .prefix(".spirv-morph")
        .make_in(folder, |path| fs::File::create_new(path))?;
    file.write_all(contents)?;
    Ok(file.into_temp_path())
}
