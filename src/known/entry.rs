//! One known bug.

use super::{Site, Traits, recheck::Recheck};
use crate::{
    analysis::Analyses,
    case::Options,
    check::{CheckId, CheckKind, Signature},
    format::decode_text,
    ir::Module,
};
use serde::{Deserialize, Serialize};
use std::{path::PathBuf, sync::Arc};

/// The option that chooses a front end.
pub(super) const FRONT: &str = "front";

/// `NAME.json`, beside its reproducer `NAME.spv`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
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
    /// How its reproducer fails. An entry with none is off.
    pub signatures: Vec<Signature>,
    /// The construct that sets it off: all of these, where `A | B` is either.
    #[serde(default)]
    pub traits: Vec<String>,
    /// If any are given, it explains only failures at these stages and below them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stages: Vec<String>,
    /// If any are given, it explains only failures of these kinds of check.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<CheckKind>,
    /// What the compiler is set to for its reproducer.
    #[serde(default, skip_serializing_if = "Options::is_empty")]
    pub options: Options,
    /// The options that are part of its construct, each as `NAME=VALUE`, where `A | B` is either value.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<String>,
    /// Set if its reproducer is too slow to try at start-up, and is tried when the entry first matches.
    #[serde(skip)]
    pub recheck: Option<Arc<Recheck>>,
    /// Another entry that one fix would mend too. Counts of bugs leave this one out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub same_cause_as: Option<String>,
    /// What a search of the compiler's tracker came to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub upstream: Option<Upstream>,
}

/// What a compiler's tracker has about a bug. A thread is named as in `wgpu#4449`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Upstream {
    Reported(String),
    /// A maintainer says there that it is by design.
    Intended(String),
    /// The thread is about something close, and may or may not cover it.
    Related(String),
    NotFound,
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
        match entry.flaw() {
            Some(flaw) => Err(error(&flaw)),
            None => Ok(KnownEntry { name: name.to_owned(), ..entry }),
        }
    }

    /// A mistake that would silently make it match nothing, or everything.
    fn flaw(&self) -> Option<String> {
        if let Some(signature) = self.signatures.iter().find(|it| !it.is_well_formed()) {
            Some(format!("the signature `{signature}` is not of the form `COMPILER/STAGE: WHAT`"))
        } else if let Some(name) = self.trait_names().find(|name| !Traits::exists(name)) {
            Some(format!("no trait is called `{name}`; `check --traits` lists those of a module"))
        } else if !self.needs_are_met(&self.options) {
            Some(
                "its `needs` are not of the form `NAME=VALUE`, or its `options` do not meet them"
                    .into(),
            )
        } else if !self.has_construct() && self.signatures.iter().any(Signature::is_wrong_result) {
            Some("a wrong result needs traits, or it would match every other".into())
        } else {
            None
        }
    }

    fn needs_are_met(&self, options: &Options) -> bool {
        self.needs.iter().all(|need| {
            need.split_once('=').is_some_and(|(name, values)| {
                either(values).any(|value| options.get(name.trim()) == Some(value))
            })
        })
    }

    /// `options` without the ones that `needs` names.
    pub fn without_needs(&self, options: &Options) -> Options {
        let names = self.needs.iter().filter_map(|need| need.split('=').next());
        names.fold(options.clone(), |options, name| options.without(name.trim()))
    }

    /// Whether a finding has come through the front end that its reproducer takes.
    pub(super) fn has_front_of(&self, options: &Options) -> bool {
        self.options.get(FRONT) == options.get(FRONT)
    }

    /// Whether it names anything that an experiment could take out.
    pub fn has_construct(&self) -> bool {
        !self.traits.is_empty() || !self.needs.is_empty()
    }

    /// Whether it is about the compiler of this name.
    pub fn is_about(&self, compiler: &str) -> bool {
        self.signatures.iter().any(|signature| signature.oracle() == compiler)
    }

    /// Whether its reproducer fails in this way. Any two wrong results count as the same way.
    pub(super) fn shows_as(&self, signature: &Signature) -> bool {
        let is_alike = |own: &Signature| own.is_wrong_result() && signature.is_wrong_result();
        self.signatures.iter().any(|own| own == signature || is_alike(own))
    }

    /// Whether its cause could lie behind a failure. `path` is the checks that led there, with the
    /// failed one last. Unless it names its stages, it is about the front end that its reproducer
    /// takes.
    pub(super) fn could_explain(&self, path: &[CheckId], options: &Options) -> bool {
        let is_on_path = |stage: &String| path.iter().any(|check| check.stage == *stage);
        path.last().is_some_and(|failed| {
            self.is_about(&failed.compiler)
                && (self.kinds.is_empty() || self.kinds.contains(&failed.kind))
                && self.needs_are_met(options)
                && (self.stages.is_empty() && self.has_front_of(options)
                    || self.stages.iter().any(is_on_path))
        })
    }

    pub(super) fn trait_names(&self) -> impl Iterator<Item = &str> {
        self.traits.iter().flat_map(|any| either(any))
    }

    /// Whether a module with these traits has its construct.
    pub fn fits(&self, traits: &Traits) -> bool {
        self.traits.iter().all(|any| either(any).any(|name| traits.contains(name)))
    }

    /// The places in a module that have each of its traits; nothing if the module lacks one. To
    /// take out the places of any one trait is to take out the construct.
    pub fn sites(&self, module: &Module, analyses: &Analyses) -> Vec<Vec<Site>> {
        let sites = |any: &String| -> Vec<Site> {
            either(any).flat_map(|name| Traits::sites(module, analyses, name)).collect()
        };
        let mut all: Vec<_> = self.traits.iter().map(sites).collect();
        if all.iter().any(Vec::is_empty) {
            return Vec::new();
        }
        // Traits that meet in one place describe one instruction, so the first keeps only those places.
        for index in 1..all.len() {
            let is_shared = |site: &&Site| all[index].iter().any(|other| other.spot == site.spot);
            let shared: Vec<_> = all[0].iter().filter(is_shared).copied().collect();
            if !shared.is_empty() {
                all[0] = shared;
            }
        }
        all
    }
}

/// The alternatives in `A | B`.
fn either(traits: &str) -> impl Iterator<Item = &str> {
    traits.split('|').map(str::trim)
}
