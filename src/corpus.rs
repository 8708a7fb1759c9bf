//! `corpus/`, embedded so that an installed binary and a moved fuzz target need no files.

use include_dir::{Dir, include_dir};
use std::path::Path;

/// A folder of the corpus.
#[derive(Clone, Copy)]
pub struct Folder(&'static Dir<'static>);

/// The shaders that fuzzing starts from.
pub static SEEDS: Folder = Folder(&include_dir!("$CARGO_MANIFEST_DIR/corpus/seeds"));

/// The known compiler bugs.
pub static KNOWN: Folder = Folder(&include_dir!("$CARGO_MANIFEST_DIR/corpus/known"));

impl Folder {
    /// The names of the modules, sorted and without `.spv`.
    pub fn names(self) -> Vec<&'static str> {
        let files = self.0.files().filter_map(|file| file.path().to_str());
        let mut names: Vec<_> = files.filter_map(|name| name.strip_suffix(".spv")).collect();
        names.sort_unstable();
        names
    }

    /// The contents of `NAME.EXTENSION`; empty if there is no such file.
    pub fn read(self, name: &str, extension: &str) -> &'static [u8] {
        self.0
            .get_file(Path::new(&format!("{name}.{extension}")))
            .map_or(&[], |file| file.contents())
    }
}
