//! The known entries that a run goes by: the embedded ones, and the user's.

use super::{KnownEntry, Traits};
use crate::{
    case::Options,
    check::{CheckId, Signature},
    corpus,
    ir::Module,
    transform::Shader,
};
use rustc_hash::FxHashSet;
use std::{
    collections::BTreeSet,
    env, fs,
    path::{Path, PathBuf},
};

/// The environment variable that names folders of known entries, separated as in `PATH`.
const FOLDERS: &str = "SPIRV_MORPH_KNOWN";

/// A folder of entries, or a file in it, that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ListError(String);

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

    /// [`KnownList::read`] for a run. A baseline excuses the old bugs itself, and a new one may look like
    /// any of them, so with one only the user's entries stay.
    pub fn for_run(folders: &[PathBuf], has_baseline: bool) -> Result<KnownList, ListError> {
        let mut list = KnownList::read(folders)?;
        list.0.retain(|entry| !has_baseline || entry.folder.is_some());
        Ok(list)
    }

    /// The embedded entries, those in the folders of `SPIRV_MORPH_KNOWN`, and those in `folders`.
    /// A later entry replaces an earlier one of its name, and `none` for a folder drops all earlier ones.
    pub fn read(folders: &[PathBuf]) -> Result<KnownList, ListError> {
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
            list.add_folder(&folder).map_err(|cause| ListError(format!("{source}: {cause}")))?;
        }
        Ok(list)
    }

    /// An error names the folder or the file.
    fn add_folder(&mut self, folder: &Path) -> Result<(), String> {
        let in_file = |path: &Path, cause: &dyn ToString| {
            format!("{}: {}", path.display(), cause.to_string())
        };
        let files = fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = files.map_err(|cause| in_file(folder, &cause))?;
        files.sort();
        for path in files {
            let name = path.file_name().and_then(|file| file.to_str()?.strip_suffix(".json"));
            if let Some(name) =
                name.filter(|name| !name.ends_with(".inputs") && !name.starts_with('.'))
            {
                let bytes = fs::read(&path).map_err(|cause| in_file(&path, &cause))?;
                let entry =
                    KnownEntry::read(name, &bytes).map_err(|cause| in_file(&path, &cause))?;
                self.0.retain(|earlier| earlier.name != name);
                self.0.push(KnownEntry { folder: Some(folder.to_owned()), ..entry });
            }
        }
        Ok(())
    }

    /// An entry that has this signature and names no construct, so that there is nothing to take out.
    pub fn by_signature_alone(
        &self,
        signature: &Signature,
        path: &[CheckId],
        options: &Options,
    ) -> Option<&KnownEntry> {
        self.0.iter().find(|it| {
            !it.has_construct()
                && (it.options.is_empty() || it.could_explain(path, options))
                && it.signatures.contains(signature)
                && it.still_holds()
        })
    }

    /// The names of the entries that have a signature, and a construct that is in a module.
    pub fn resembling(&self, module: &Module, signature: &Signature) -> BTreeSet<String> {
        let traits = Traits::among(module, &Default::default(), |_| true);
        let alike =
            self.0.iter().filter(|it| it.signatures.contains(signature) && it.fits(&traits));
        alike.map(|entry| entry.name.clone()).collect()
    }

    /// Whether the entry called `name` has this signature.
    pub fn lists(&self, name: &str, signature: &Signature) -> bool {
        self.0.iter().any(|entry| entry.name == name && entry.shows_as(signature))
    }

    /// The entries whose constructs are in a module, and whose causes could make the last check of
    /// a path fail. Those that have the failure's signature come first, and those of a late stage
    /// last, since an earlier cause may be what sets them off.
    pub fn suspects(
        &self,
        shader: &Shader,
        path: &[CheckId],
        (signature, options): (&Signature, &Options),
    ) -> Vec<&KnownEntry> {
        let entries = self.0.iter().filter(|it| {
            it.has_construct()
                && it.could_explain(path, options)
                && (!it.traits.is_empty() || it.shows_as(signature))
        });
        let mut entries: Vec<_> = entries.collect();
        let subjects: FxHashSet<_> =
            entries.iter().flat_map(|entry| entry.trait_names()).map(Traits::subject).collect();
        let traits =
            Traits::among(shader.module(), shader.analyses(), |name| subjects.contains(name));
        entries.retain(|entry| entry.fits(&traits) && entry.still_holds());
        entries.sort_by_key(|it| (!it.shows_as(signature), !it.stages.is_empty()));
        entries
    }
}
