//! What a campaign's variants are made of.

use crate::{
    failure::Failure,
    files::Sources,
    generate::embedded_donors,
    ir::Module,
    transform::{Donor, Entry},
};
use std::path::Path;

/// The passes and the donors that the user has chosen.
pub struct Recipe {
    pub only: Vec<&'static Entry>,
    pub exclude: Vec<&'static Entry>,
    /// Whether each run draws its own list of the compiler's passes.
    pub draws_passes: bool,
    /// The words of each, as threads cannot share a module. None stands for the embedded ones.
    donors: Option<Vec<Vec<u32>>>,
}

impl Recipe {
    pub fn new(
        only: Vec<&'static Entry>,
        exclude: Vec<&'static Entry>,
        donors: Option<&Path>,
        draws_passes: bool,
    ) -> Result<Recipe, Failure> {
        let donors = donors.map(|path| Sources::default().donors(path)).transpose()?;
        let words =
            |all: Vec<Donor>| all.iter().filter_map(Donor::module).map(Module::to_words).collect();
        Ok(Recipe { only, exclude, draws_passes, donors: donors.map(words) })
    }

    pub fn donors(&self) -> Vec<Donor> {
        let Some(donors) = &self.donors else { return embedded_donors() };
        donors.iter().filter_map(|words| Some(Module::from_words(words).ok()?.into())).collect()
    }

    /// A text that differs between any two recipes that make other variants. The default has none.
    pub fn label(&self) -> String {
        let list = |option: &str, entries: &[&Entry]| {
            let names = std::collections::BTreeSet::from_iter(entries.iter().map(|it| it.name));
            (!names.is_empty()).then(|| format!("{option} {}", Vec::from_iter(names).join(",")))
        };
        let donors = self.donors.as_ref().map(|donors| {
            let bytes = Vec::from_iter(donors.iter().flatten().flat_map(|word| word.to_le_bytes()));
            format!("--donors of checksum {:08x}", crc32fast::hash(&bytes))
        });
        let drawn = self.draws_passes.then(|| "--random-passes".to_owned());
        let parts = [list("--only", &self.only), list("--exclude", &self.exclude), donors, drawn];
        Vec::from_iter(parts.into_iter().flatten()).join(" ")
    }
}
