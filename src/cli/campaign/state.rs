//! `campaign.json`: what a campaign has done, and what it must not be resumed with.

use crate::{
    cli::{
        Status,
        failure::{Failure, InFile},
        generate::any_seed,
        load::Sources,
        output::Output,
    },
    oracle::{Finding, Signature},
};
use serde::{Deserialize, Serialize};
use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

const FILE: &str = "campaign.json";
const VERSION: u32 = 1;

/// The options that decide what a run means.
#[derive(Serialize, Deserialize)]
pub struct Identity {
    pub compiler: String,
    pub shard: String,
    /// A checksum of their files. What a release learns about them, or embeds, is no part of it.
    pub shaders: String,
    pub no_known: bool,
}

/// A finding whose Case is on disk, and that has no report yet.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pending {
    /// Its name in `cases/`.
    pub file: String,
    pub finding: Finding,
}

/// What the runs came to.
#[derive(Default, Serialize, Deserialize)]
pub struct Counts {
    /// Every run below this number is counted here, and no other.
    pub runs: u64,
    pub seconds: f64,
    /// Runs on which every check passed.
    pub passed: u64,
    /// Runs on which the compiler's result was compared, and found equal.
    pub results_equal: u64,
    /// By check and reason.
    pub no_verdict: BTreeMap<String, u64>,
    /// By the name of the known entry.
    pub known: BTreeMap<String, u64>,
    /// Findings by signature, duplicates too.
    pub hits: BTreeMap<Signature, u64>,
}

#[derive(Serialize, Deserialize)]
pub struct State {
    version: u32,
    pub identity: Identity,
    pub seed: u64,
    pub counts: Counts,
    /// The Cases of the unchanged shaders that fail, so that each is counted once.
    pub failing_shaders: BTreeSet<String>,
    pub pending: Vec<Pending>,
    /// Findings that triage did not meet again.
    pub not_reproduced: Vec<Pending>,
}

impl State {
    /// The folder's state, if it is that of the same campaign, or a new one if it has none.
    pub fn load(folder: &Path, identity: Identity, seed: Option<u64>) -> Result<State, Failure> {
        let path = folder.join(FILE);
        if !path.exists() {
            let (counts, failing_shaders, pending, not_reproduced) = Default::default();
            let (version, seed) = (VERSION, seed.unwrap_or_else(any_seed));
            return Ok(State {
                version,
                identity,
                seed,
                counts,
                failing_shaders,
                pending,
                not_reproduced,
            });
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
        state.difference(&identity, seed).map_or(Ok(state), |difference| {
            let cause = format!("this folder has a campaign with {difference}; use another folder");
            Err(Failure::in_file(folder, cause))
        })
    }

    fn difference(&self, asked: &Identity, seed: Option<u64>) -> Option<String> {
        let had = &self.identity;
        Some(if had.compiler != asked.compiler {
            format!("another compiler ({})", had.compiler)
        } else if had.shard != asked.shard {
            format!("another shard ({})", had.shard)
        } else if seed.is_some_and(|seed| seed != self.seed) {
            format!("another seed ({})", self.seed)
        } else if had.shaders != asked.shaders {
            "other shaders, facts or inputs".into()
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
