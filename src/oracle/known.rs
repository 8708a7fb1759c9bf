//! The compiler bugs that are known, so that fuzzing goes on past them.

use super::{Traits, signature::Signature};
use crate::{corpus, format::decode_text};
use serde::{Deserialize, Serialize};

/// One known bug: `NAME.json`, beside its reproducer `NAME.spv`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KnownEntry {
    /// The file's name.
    #[serde(skip)]
    pub name: String,
    /// What goes wrong, in a sentence.
    pub title: String,
    /// How it shows. One cause can fail several checks.
    pub signatures: Vec<Signature>,
    /// What the module must have: all of these, where `A | B` is either.
    #[serde(default)]
    pub traits: Vec<String>,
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

    /// The entries that explain a failure on a module with these traits.
    pub fn matching<'a>(
        &'a self,
        signature: &'a Signature,
        traits: &'a Traits,
    ) -> impl Iterator<Item = &'a KnownEntry> {
        self.0.iter().filter(|entry| {
            entry.signatures.contains(signature)
                && entry
                    .traits
                    .iter()
                    .all(|any| any.split('|').any(|name| traits.contains(name.trim())))
        })
    }
}
