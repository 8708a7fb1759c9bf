//! `campaign.json`: what a campaign has done, and what it must not be resumed with.

use crate::{
    check::Finding,
    failure::{Failure, InFile, Status},
    files::{Output, Sources},
    generate::any_seed,
    status::{Counters, History},
};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

const FILE: &str = "campaign.json";
const VERSION: u32 = 1;

/// The options that decide what a run means.
#[derive(Default, Serialize, Deserialize)]
pub struct Identity {
    pub compiler: String,
    pub shard: String,
    /// A checksum of their files. What a release learns about them, or embeds, is no part of it.
    pub shaders: String,
    /// The same for the shaders in subfolders. A state that lacks it takes whichever there are.
    #[serde(default)]
    pub more_shaders: Option<String>,
    pub no_known: bool,
    /// The passes and donors that were chosen, if any were.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub recipe: String,
}

/// A finding whose Case is on disk, and that has no report yet.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pending {
    /// Its name in `cases/`.
    pub file: String,
    pub finding: Finding,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    version: u32,
    pub identity: Identity,
    pub seed: u64,
    /// In a campaign, every run below `runs` is counted here, and no other.
    pub counts: Counters,
    /// The Cases of the unchanged shaders that fail, so that each is counted once.
    pub failing_shaders: BTreeSet<String>,
    /// The hashes of the marks that the findings of a night's run had, so that none is saved twice.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub marks: BTreeSet<u32>,
    /// How many crashes there were at each site, by the hash of its frames.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub crashes: BTreeMap<u32, u64>,
    #[serde(default)]
    pub history: History,
    pub pending: Vec<Pending>,
    /// Findings that triage did not meet again.
    pub not_reproduced: Vec<Pending>,
}

impl State {
    /// The folder's state, if it is that of the same campaign, or a new one if it has none.
    pub fn load(folder: &Path, identity: Identity, seed: Option<u64>) -> Result<State, Failure> {
        let path = folder.join(FILE);
        if !path.exists() {
            let (version, seed) = (VERSION, seed.unwrap_or_else(any_seed));
            return Ok(State { version, identity, seed, ..State::default() });
        }
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let bytes = Sources::default().bytes(&path)?;
        let damaged = |cause| format!("the state is damaged ({cause}); remove it to start afresh");
        let Versioned { version } =
            serde_json::from_slice(&bytes).map_err(damaged).in_file(&path)?;
        if version != VERSION {
            let cause = format!("the state has version {version}, but this build reads {VERSION}");
            return Err(Failure::in_file(&path, cause));
        }
        let state: State = serde_json::from_slice(&bytes).map_err(damaged).in_file(&path)?;
        if let Some(difference) = state.difference(&identity, seed) {
            let cause = format!("this folder has a campaign with {difference}; use another folder");
            return Err(Failure::in_file(folder, cause));
        }
        Ok(State { identity, ..state })
    }

    fn difference(&self, asked: &Identity, seed: Option<u64>) -> Option<String> {
        let had = &self.identity;
        Some(if had.compiler != asked.compiler {
            format!("another compiler ({})", had.compiler)
        } else if had.shard != asked.shard {
            format!("another shard ({})", had.shard)
        } else if seed.is_some_and(|seed| seed != self.seed) {
            format!("another seed ({})", self.seed)
        } else if had.shaders != asked.shaders
            || had.more_shaders.is_some() && had.more_shaders != asked.more_shaders
        {
            "other shaders, facts or inputs".into()
        } else if had.recipe != asked.recipe {
            let chosen = if had.recipe.is_empty() { "the default" } else { &had.recipe };
            format!("other passes or donors ({chosen})")
        } else if had.no_known != asked.no_known {
            format!("--no-known {}", if had.no_known { "on" } else { "off" })
        } else {
            return None;
        })
    }

    /// Replaces the file in one step.
    pub fn save(&self, folder: &Path) -> Status {
        let path = folder.join(FILE);
        let json = serde_json::to_vec_pretty(self).in_file(&path)?;
        Output::default().with(path, json).write(&Sources::default())
    }
}
