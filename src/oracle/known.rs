//! The compiler bugs that are known, so that fuzzing goes on past them.

use super::{Traits, signature::Signature};
use crate::{analysis::Analyses, corpus, format::decode_text, ir::Module};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

/// The environment variable that names folders of known entries, separated as in `PATH`.
const FOLDERS: &str = "SPIRV_MORPH_KNOWN";

/// One known bug: `NAME.json`, beside its reproducer `NAME.spv`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownEntry {
    /// The file's name.
    #[serde(skip)]
    pub name: String,
    /// Where its files are, unless they are embedded.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
    /// What goes wrong, in a sentence.
    pub title: String,
    /// How it shows. One cause can fail several checks.
    pub signatures: Vec<Signature>,
    /// What the module must have: all of these, where `A | B` is either.
    #[serde(default)]
    pub traits: Vec<String>,
    /// Another entry that one fix would mend too. Counts of bugs leave this one out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_cause_as: Option<String>,
}

/// A known entry that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("known entry {name}: {cause}")]
pub struct KnownError {
    name: String,
    cause: String,
}

impl KnownEntry {
    /// Reads the contents of `NAME.json`.
    pub fn read(name: &str, bytes: &[u8]) -> Result<KnownEntry, KnownError> {
        let error =
            |cause: &dyn ToString| KnownError { name: name.to_owned(), cause: cause.to_string() };
        let text = decode_text(bytes).map_err(|cause| error(&cause))?;
        let entry: KnownEntry = serde_json::from_str(&text).map_err(|cause| error(&cause))?;
        if entry.traits.is_empty() && entry.signatures.iter().any(Signature::is_wrong_result) {
            return Err(error(&"a wrong result needs traits, or it would match every other"));
        }
        Ok(KnownEntry { name: name.to_owned(), ..entry })
    }

    fn fits(&self, traits: &Traits) -> bool {
        self.traits.iter().all(|any| either(any).any(|name| traits.contains(name)))
    }
}

/// Known bugs, by name.
#[derive(Clone, Debug, Default)]
pub struct KnownList(pub Vec<KnownEntry>);

impl KnownList {
    /// The entries in `corpus/known/`.
    #[expect(clippy::expect_used, reason = "a test reads the same embedded files")]
    pub fn embedded() -> KnownList {
        let entries = corpus::KNOWN
            .names()
            .into_iter()
            .map(|name| KnownEntry::read(name, corpus::KNOWN.read(name, "json")));
        KnownList(entries.collect::<Result<_, _>>().expect("corpus/known is well formed"))
    }

    /// [`KnownList::read`], without what the naga that is linked in no longer does.
    pub fn load(folders: &[PathBuf]) -> io::Result<KnownList> {
        KnownList::read(folders).map(KnownList::for_linked_naga)
    }

    /// The embedded entries, those in the folders of `SPIRV_MORPH_KNOWN`, and those in `folders`.
    /// A later entry replaces an earlier one of its name, and `none` for a folder drops all earlier ones.
    pub fn read(folders: &[PathBuf]) -> io::Result<KnownList> {
        let mut list = KnownList::embedded();
        let listed = env::var_os(FOLDERS).unwrap_or_default();
        let listed = env::split_paths(&listed).filter(|folder| !folder.as_os_str().is_empty());
        for (folder, source) in listed
            .map(|folder| (folder, FOLDERS))
            .chain(folders.iter().map(|folder| (folder.clone(), "known list")))
        {
            if folder == Path::new("none") {
                list.0.clear();
                continue;
            }
            list.add_folder(&folder).map_err(|cause| {
                io::Error::other(format!("{source}: {}: {cause}", folder.display()))
            })?;
        }
        Ok(list)
    }

    fn add_folder(&mut self, folder: &Path) -> io::Result<()> {
        let mut files = fs::read_dir(folder)?
            .map(|entry| Ok(entry?.file_name()))
            .collect::<io::Result<Vec<_>>>()?;
        files.sort();
        for file in files {
            let name = file.to_str().and_then(|file| file.strip_suffix(".json"));
            if let Some(name) =
                name.filter(|name| !name.ends_with(".inputs") && !name.starts_with('.'))
            {
                let entry = KnownEntry::read(name, &fs::read(folder.join(&file))?)
                    .map_err(io::Error::other)?;
                self.0.retain(|earlier| earlier.name != name);
                self.0.push(KnownEntry { folder: Some(folder.to_owned()), ..entry });
            }
        }
        Ok(())
    }

    /// The entries that explain a failure on a module with these traits.
    pub fn matching<'a>(
        &'a self,
        signature: &'a Signature,
        traits: &'a Traits,
    ) -> impl Iterator<Item = &'a KnownEntry> {
        self.0.iter().filter(|entry| entry.signatures.contains(signature) && entry.fits(traits))
    }

    /// The entries about a compiler's wrong results.
    pub fn masks(&self, compiler: &str) -> Masks {
        let is_wrong_result =
            |signature: &Signature| signature.is_wrong_result() && signature.oracle() == compiler;
        let entries = self.0.iter().filter(|entry| entry.signatures.iter().any(is_wrong_result));
        let entries: Vec<_> = entries.cloned().collect();
        let named = entries.iter().flat_map(|entry| &entry.traits).flat_map(|any| either(any));
        Masks { subjects: named.map(|name| Traits::subject(name).to_owned()).collect(), entries }
    }
}

/// Known wrong results. Each would explain, and so hide, any other in a module with its traits.
#[derive(Default)]
pub struct Masks {
    entries: Vec<KnownEntry>,
    subjects: FxHashSet<String>,
}

impl Masks {
    /// How many a module has.
    pub fn on(&self, module: &Module, analyses: &Analyses) -> usize {
        if self.entries.is_empty() {
            return 0;
        }
        let traits = Traits::among(module, analyses, |subject| self.subjects.contains(subject));
        self.entries.iter().filter(|entry| entry.fits(&traits)).count()
    }
}

/// The traits of `A | B`.
fn either(traits: &str) -> impl Iterator<Item = &str> {
    traits.split('|').map(str::trim)
}
