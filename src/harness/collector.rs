//! Saves findings and lets the run go on, for hunts and benchmarks.

use super::{Report, tell};
use crate::oracle::Signature;
use std::{collections::BTreeSet, fs, io, path::PathBuf, time::Instant};

/// A folder of artifacts. One bug is met thousands of times, so a finding is saved only if its
/// signature comes with a guilty pass or an added trait that it has not come with before.
pub struct Collector {
    folder: PathBuf,
    start: Instant,
    seen: BTreeSet<(Signature, String)>,
}

impl Collector {
    /// What `SPIRV_MORPH_KEEP_GOING` asks for.
    pub fn from_env() -> Option<Collector> {
        let folder = std::env::var_os("SPIRV_MORPH_KEEP_GOING").filter(|folder| !folder.is_empty());
        folder.map(|folder| Collector::new(folder.into()))
    }

    pub fn new(folder: PathBuf) -> Collector {
        Collector { folder, start: Instant::now(), seen: BTreeSet::new() }
    }

    /// Saves a finding that may be another bug than those before it, as `MILLISECONDS-TOKEN.case`.
    pub fn add(&mut self, report: &Report) -> io::Result<()> {
        let signature = &report.finding.signature;
        let pass = report.case.steps.last().map_or(&report.case.seed.name, |step| &step.pass);
        let count = self.seen.len();
        let marks = report.added_traits.iter().chain([pass]);
        self.seen.extend(marks.map(|mark| (signature.clone(), mark.clone())));
        if self.seen.len() == count {
            return Ok(());
        }
        let name = format!("{:09}-{}.case", self.start.elapsed().as_millis(), report.token());
        let path = self.folder.join(name);
        fs::create_dir_all(&self.folder)
            .and_then(|()| fs::write(&path, report.case.to_bytes()))
            .map_err(|cause| io::Error::other(format!("{}: {cause}", path.display())))?;
        tell(format_args!("spirv-morph: saved {}: {signature}", path.display()));
        Ok(())
    }
}
