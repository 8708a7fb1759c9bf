//! A folder of reports, one for each distinct bug.
//!
//! A report's `report.json` holds everything, and its other files are made from that. An update is
//! first stored as `pending.json`, which is renamed once the other files are written, so the next
//! run finishes what a killed one began. A lock lets several processes share the folder.

mod commands;
mod files;
mod issue;
mod listing;
pub mod markdown;
mod quote;
mod title;

use super::{Bug, cause::Cause};
use crate::{
    check::{REDUCED_MODULE, Signature},
    execute::Language,
    files::replace,
};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};
use title::gist;

const VERSION: u32 = 1;
const STORED: &str = "report.json";
const PENDING: &str = "pending.json";
const LONGEST_NAME: usize = 60;

/// One distinct bug.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    version: u32,
    /// The name of its folder.
    #[serde(skip)]
    pub name: String,
    /// Where it was met, each place once.
    pub origins: Vec<String>,
    /// What all its reduced modules have in common.
    cause: Cause,
    /// The ways in which they fail.
    signatures: BTreeSet<Signature>,
    /// What shows it, when run in the folder.
    pub command: String,
    /// The smallest reproducer so far.
    pub bug: Bug,
}

/// Where a bug went.
pub struct Added {
    /// The name of the report's folder.
    pub name: String,
    /// Whether the report was made for it.
    pub is_new: bool,
}

/// A folder of reports.
pub struct Reports {
    folder: PathBuf,
    reports: Vec<Report>,
}

impl Report {
    /// The report in a folder, if that is a report's.
    pub fn in_folder(folder: &Path) -> io::Result<Option<Report>> {
        Some(folder.join(STORED)).filter(|file| file.exists()).map(|file| read(&file)).transpose()
    }

    /// Whether a bug has its signature, and constructs that speak for one cause.
    fn is_alike(&self, bug: &Bug) -> bool {
        let (ours, theirs) = (&self.bug.finding, &bug.finding);
        self.signatures.contains(&theirs.signature)
            && self.cause.is_like(&bug.cause, !theirs.signature.is_wrong_result())
            && (self.cause.is_rare() || bug.cause.is_rare() || gist(ours) == gist(theirs))
    }

    /// Whether one pass is guilty of both, and fails in the same words or on kindred constructs. One
    /// wrong fold gives an invalid module here, and a wrong value there.
    fn shares_pass_with(&self, bug: &Bug) -> bool {
        let (ours, theirs) = (&self.bug.finding, &bug.finding);
        let is_of_output = |signature: &Signature| signature.to_string().contains("/output-");
        let has_same_words = ours.signature == theirs.signature
            && gist(ours).is_some()
            && gist(ours) == gist(theirs);
        ours.guilty_pass().is_some_and(|pass| Some(pass) == theirs.guilty_pass())
            && (has_same_words
                || is_of_output(&ours.signature)
                    && is_of_output(&theirs.signature)
                    && self.cause.is_akin(&bug.cause))
    }

    /// Whether both need the same rare construct, and one shows that it is read with the wrong type.
    /// That upsets whichever stage first looks at the type.
    fn shares_wrong_type_with(&self, bug: &Bug) -> bool {
        let is_mistyped = |bug: &Bug| bug.finding.signature.to_string().contains(": Mistyped/");
        (is_mistyped(&self.bug) || is_mistyped(bug))
            && self.bug.finding.signature.oracle() == bug.finding.signature.oracle()
            && self.has_traits_of(bug)
    }

    fn has_traits_of(&self, bug: &Bug) -> bool {
        self.cause.is_rare() && self.cause.traits().eq(bug.cause.traits())
    }

    fn covers(&self, bug: &Bug) -> bool {
        let (ours, theirs) = (&self.bug.finding, &bug.finding);
        match (&ours.known_as, &theirs.known_as) {
            (None, None) => match ours.crash_site().zip(theirs.crash_site()) {
                // Several callers may lead one construct to one faulty function.
                Some((one, other)) => {
                    one == other || one.first() == other.first() && self.has_traits_of(bug)
                }
                None => {
                    self.is_alike(bug)
                        || self.shares_pass_with(bug)
                        || self.shares_wrong_type_with(bug)
                }
            },
            // An entry that is made from a report gets its name.
            (None, Some(entry)) => *entry == self.name,
            (ours, theirs) => ours == theirs,
        }
    }

    fn absorb(&mut self, mut bug: Bug, origin: &str, command: &str) {
        if !self.origins.iter().any(|known| known == origin) {
            self.origins.push(origin.to_owned());
        }
        // A bug that joined for another reason than its traits may share none with the report. The
        // cause is then that of the reproducer that is kept.
        if self.cause.is_like(&bug.cause, !bug.finding.signature.is_wrong_result()) {
            self.cause.narrow(&bug.cause);
        } else if bug.size() <= self.bug.size() {
            self.cause = bug.cause.clone();
        }
        self.signatures.insert(bug.finding.signature.clone());
        self.signatures.extend(bug.reduced.iter().flat_map(|reduced| reduced.signatures.clone()));
        self.bug.finding.known_as.clone_from(&bug.finding.known_as);
        self.bug.ruled_out.append(&mut bug.ruled_out);
        bug.ruled_out.clone_from(&self.bug.ruled_out);
        if bug.size() <= self.bug.size() {
            self.command = match bug.reduced.as_ref().filter(|_| bug.finding.is_ours()) {
                // Only spirv-val's objection makes a reduced module ours.
                Some(reduced) => {
                    let version = reduced.module.module().unwrap_or_default().version();
                    format!("spirv-val --target-env {} reduced.spv", version.vulkan_env())
                }
                None if bug.finding.is_ours() => "spirv-morph repro variant.case".to_owned(),
                None if bug.finding.source.is_some() => {
                    command.replace(REDUCED_MODULE, &files::source_name(&bug))
                }
                None if bug.finding.options.is_empty() => command.to_owned(),
                None => format!(
                    "{command} --option {}",
                    shell_words::quote(&bug.finding.options.to_string())
                ),
            };
            self.bug = bug;
        }
    }
}

impl Reports {
    /// Makes the folder, or takes up the reports in it.
    pub fn open(folder: &Path) -> io::Result<Reports> {
        fs::create_dir_all(folder)?;
        let mut reports = Reports { folder: folder.to_owned(), reports: Vec::new() };
        let _lock = reports.lock_and_read()?;
        reports.write_index()?;
        Ok(reports)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The reports, by name.
    pub fn all(&self) -> &[Report] {
        &self.reports
    }

    /// Files a bug that was met in `origin`. `command` shows it when run in the report's folder,
    /// where the module is `reduced.spv` and its inputs are `reduced.inputs.json`.
    pub fn add(&mut self, bug: Bug, origin: &str, command: &str) -> io::Result<Added> {
        let _lock = self.lock_and_read()?;
        let same = self.reports.iter().position(|report| report.covers(&bug));
        let mut report = match same {
            Some(index) => self.reports.remove(index),
            None => Report {
                version: VERSION,
                name: self.free_name(&bug),
                origins: Vec::new(),
                cause: bug.cause.clone(),
                signatures: BTreeSet::new(),
                command: String::new(),
                bug: bug.clone(),
            },
        };
        report.absorb(bug, origin, command);
        let (name, folder) = (report.name.clone(), self.folder.join(&report.name));
        fs::create_dir_all(&folder)?;
        replace(&folder.join(PENDING), &serde_json::to_vec_pretty(&report)?)?;
        finish(&folder, &report)?;
        self.reports.insert(self.reports.partition_point(|other| other.name < name), report);
        self.write_index()?;
        Ok(Added { name, is_new: same.is_none() })
    }

    /// The known entry's name, or words from the signature and the cause.
    fn free_name(&self, bug: &Bug) -> String {
        let signature = bug.finding.signature.to_string();
        let (check, what) = signature.split_once(": ").unwrap_or_default();
        let what = match bug.finding.signature.is_wrong_result() {
            true => format!("wrong {}", Vec::from_iter(bug.cause.named()).join(" ")),
            // In an error such as `Function/Expression/Negate`, the last part says the most.
            false => what.rsplit('/').next().unwrap_or(what).to_owned(),
        };
        let text = bug.finding.known_as.clone().unwrap_or_else(|| format!("{check} {what}"));
        let words =
            text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("_").to_lowercase();
        if stem.len() > LONGEST_NAME {
            stem.truncate(stem[..LONGEST_NAME].rfind('_').unwrap_or(LONGEST_NAME));
        }
        let mut names = (1..).map(|n| if n == 1 { stem.clone() } else { format!("{stem}_{n}") });
        names
            .find(|name| self.reports.iter().all(|report| report.name != *name))
            .unwrap_or_default()
    }

    /// Reads what is there now. The folder is ours until the result is dropped.
    fn lock_and_read(&mut self) -> io::Result<File> {
        let lock = File::create(self.folder.join(".lock"))?;
        lock.lock()?;
        let mut reports = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            let (folder, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let Some(file) = [PENDING, STORED].into_iter().find(|file| folder.join(file).exists())
            else {
                continue;
            };
            let report = read(&folder.join(file))
                .map_err(|error| io::Error::new(error.kind(), format!("{name}/{file}: {error}")))?;
            if file == PENDING {
                finish(&folder, &report)?;
            }
            reports.push(Report { name, ..report });
        }
        reports.sort_by(|a, b| a.name.cmp(&b.name));
        self.reports = reports;
        Ok(lock)
    }

    fn write_index(&self) -> io::Result<()> {
        replace(&self.folder.join("index.md"), files::index(&self.reports).as_bytes())
    }
}

fn read(path: &Path) -> io::Result<Report> {
    let tree: serde_json::Value = serde_json::from_slice(&fs::read(path)?)?;
    match tree["version"].as_u64() {
        Some(version) if version > VERSION.into() => Err(io::Error::other(format!(
            "the report has format version {version}, but this spirv-morph reads up to version {VERSION}"
        ))),
        _ => Ok(serde_json::from_value(tree)?),
    }
}

/// Writes the files of a pending report, and marks it as whole.
fn finish(folder: &Path, report: &Report) -> io::Result<()> {
    // An earlier reproducer may have been in another language.
    for file in fs::read_dir(folder)?.flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        let is_ours = |extension| {
            ["spv", "spvasm"].contains(&extension) || Language::of_extension(extension).is_some()
        };
        if name.split_once('.').is_some_and(|(stem, extension)| {
            ["output", "reduced"].contains(&stem) && is_ours(extension)
        }) {
            fs::remove_file(file.path())?;
        }
    }
    report
        .files()
        .into_iter()
        .try_for_each(|(name, contents)| fs::write(folder.join(name), contents))?;
    fs::rename(folder.join(PENDING), folder.join(STORED))
}
