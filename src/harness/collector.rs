//! Passes findings on and lets the run go on, for hunts and benchmarks.

use crate::{
    session::Hit,
    status::{Event, SUPERVISED, note},
};
use std::{collections::BTreeSet, env, fs, io, path::PathBuf, time::Instant};

/// One bug is met thousands of times, so a finding is passed on only if it has a mark that none
/// before it had.
pub struct Collector {
    /// Where findings are saved. Without one, they go to the supervisor.
    folder: Option<PathBuf>,
    start: Instant,
    seen: BTreeSet<String>,
}

impl Collector {
    /// What a supervisor or `SPIRV_MORPH_KEEP_GOING` asks for.
    pub fn from_env() -> Option<Collector> {
        if env::var_os(SUPERVISED).is_some() {
            return Some(Collector::new(None));
        }
        let folder = env::var_os("SPIRV_MORPH_KEEP_GOING").filter(|folder| !folder.is_empty());
        folder.map(|folder| Collector::new(Some(folder.into())))
    }

    pub fn new(folder: Option<PathBuf>) -> Collector {
        Collector { folder, start: Instant::now(), seen: BTreeSet::new() }
    }

    pub fn is_supervised(&self) -> bool {
        self.folder.is_none()
    }

    /// Passes on a finding that may be another bug than those before it. In a folder it is called
    /// `MILLISECONDS-TOKEN.case`.
    pub fn add(&mut self, hit: &Hit) -> io::Result<()> {
        let (marks, count) = (hit.marks(), self.seen.len());
        self.seen.extend(marks.iter().cloned());
        if self.seen.len() == count {
            return Ok(());
        }
        let Some(folder) = &self.folder else {
            let (finding, case) = (hit.finding.clone(), hit.case.to_bytes());
            return Event::Found { finding, marks, case }.send();
        };
        let path =
            folder.join(format!("{:09}-{}.case", self.start.elapsed().as_millis(), hit.token()));
        fs::create_dir_all(folder)
            .and_then(|()| fs::write(&path, hit.case.to_bytes()))
            .map_err(|cause| io::Error::other(format!("{}: {cause}", path.display())))?;
        note(format_args!("spirv-morph: saved {}: {}", path.display(), hit.finding.signature));
        Ok(())
    }
}
