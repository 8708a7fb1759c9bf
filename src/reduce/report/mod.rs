//! A folder of reports, one for each distinct bug.

use super::Bug;
use serde::{Deserialize, Serialize};
use std::{
    fs, io,
    path::{Path, PathBuf},
};

/// One distinct bug.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// The name of its folder.
    #[serde(skip)]
    pub name: String,
    /// The smallest reproducer so far.
    pub bug: Bug,
    /// What shows it, when run in the folder.
    pub command: String,
    /// Where it was met, each place once.
    pub origins: Vec<String>,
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

impl Reports {
    /// Makes the folder, or takes up the reports in it.
    pub fn open(folder: &Path) -> io::Result<Reports> {
        fs::create_dir_all(folder)?;
        let mut reports = Vec::new();
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if let Ok(bytes) = fs::read(entry.path().join("report.json")) {
                let name = entry.file_name().to_string_lossy().into_owned();
                reports.push(Report { name, ..serde_json::from_slice(&bytes)? });
            }
        }
        Ok(Reports { folder: folder.to_owned(), reports })
    }

    /// The reports.
    pub fn all(&self) -> &[Report] {
        &self.reports
    }

    /// Files a bug that was met in `origin`. `command` shows it when run in the report's folder,
    /// where the module is `reduced.spv` and its inputs are `reduced.inputs.json`.
    pub fn add(&mut self, bug: Bug, origin: &str, command: &str) -> io::Result<Added> {
        let same = self
            .reports
            .iter()
            .position(|report| report.bug.finding.signature == bug.finding.signature);
        let index = same.unwrap_or(self.reports.len());
        if same.is_none() {
            self.reports.push(Report {
                name: format!("{index:03}"),
                bug,
                command: command.to_owned(),
                origins: Vec::new(),
            });
        }
        let report = &mut self.reports[index];
        report.origins.push(origin.to_owned());
        let folder = self.folder.join(&report.name);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("report.json"), serde_json::to_vec(report)?)?;
        Ok(Added { name: report.name.clone(), is_new: same.is_none() })
    }
}
