//! Triages many artifacts into one folder of reports.

use super::{Fate, Report, Reports, Triager, report::markdown::plain};
use crate::{
    check::{Changes, Signature},
    failure::{Failure, Status, say},
    files::{Output, Sources},
    jobs,
    known::KnownList,
    status::note,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

/// What became of some artifacts.
#[derive(Default)]
pub struct Batch {
    /// Each artifact, and what became of it.
    pub rows: Vec<(String, String)>,
    /// How many artifacts had each failure of the baseline that is gone now.
    pub fixed: BTreeMap<Signature, u64>,
    /// The names of the reports that the artifacts went to.
    pub reports: BTreeSet<String>,
    reported: usize,
    known: usize,
    gone: usize,
    /// How many artifacts fail only as the baseline does.
    inherited: usize,
    pub unusable: usize,
}

impl Batch {
    /// Files the outcomes in the artifacts' order, so that the reports do not depend on the jobs.
    /// `watch` is called after each.
    pub fn run(
        triager: &Triager,
        artifacts: &[PathBuf],
        jobs: usize,
        reports: &mut Reports,
        mut watch: impl FnMut(&Batch, &Reports) -> Status,
    ) -> Result<Batch, Failure> {
        let (mut batch, command) = (Batch::default(), triager.subject.report_command());
        let decide = |(): &(), n| {
            let artifact = &artifacts[n as usize];
            Ok((artifact, triager.spawn(artifact, Arc::default())?))
        };
        jobs::in_order(jobs, artifacts.len() as u64, (), decide, |(artifact, fate)| {
            batch.file(artifact, fate, reports, &command)?;
            watch(&batch, reports)
        })?;
        if !artifacts.is_empty() {
            let head = "# The artifacts of the last run\n\n| Artifact | Outcome |\n|---|---|\n";
            let rows = batch
                .rows
                .iter()
                .map(|(origin, outcome)| format!("| {} | {} |\n", plain(origin), plain(outcome)));
            let table = Output::default().with(
                reports.folder().join("artifacts.md"),
                [head, &String::from_iter(rows)].concat(),
            );
            table.write(&Sources::default())?;
        }
        Ok(batch)
    }

    fn file(
        &mut self,
        artifact: &Path,
        fate: Fate,
        reports: &mut Reports,
        command: &str,
    ) -> Status {
        let origin = artifact.display().to_string();
        let (count, outcome) = match fate {
            Fate::Bug(bug) => {
                let (before, after) = bug.transformations;
                let lines =
                    bug.reduced.as_ref().map(|reduced| format!(", {} lines", reduced.lines));
                let figures = format!(
                    "{after} of {before} transformations{}, {} tests, {:.2} s",
                    lines.unwrap_or_default(),
                    bug.tests,
                    bug.time.as_secs_f64()
                );
                let added = reports
                    .add(*bug, &origin, command)
                    .map_err(|cause| Failure::in_file(reports.folder(), cause))?;
                let outcome = format!(
                    "{} {} ({figures})",
                    if added.is_new { "new report" } else { "report" },
                    added.name
                );
                self.reports.insert(added.name);
                (&mut self.reported, outcome)
            }
            Fate::Known(names) => {
                (&mut self.known, format!("known: {}", Vec::from_iter(names).join(", ")))
            }
            Fate::Compared(Changes { fixed, inherited }) => {
                fixed.iter().for_each(|it| *self.fixed.entry(it.clone()).or_default() += 1);
                let count = if inherited.is_empty() { &mut self.gone } else { &mut self.inherited };
                let fixed = fixed.iter().map(|signature| format!("fixed: {signature}"));
                let old =
                    inherited.iter().map(|signature| format!("as in the baseline: {signature}"));
                (count, Vec::from_iter(fixed.chain(old)).join("; "))
            }
            Fate::Gone => (&mut self.gone, "no longer reproduces".to_owned()),
            Fate::Unusable(cause) => {
                let cause = cause.strip_prefix(&format!("{origin}: ")).unwrap_or(&cause);
                (&mut self.unusable, format!("unusable: {cause}"))
            }
        };
        *count += 1;
        say(format_args!("{origin}: {outcome}"));
        self.rows.push((origin, outcome));
        Ok(())
    }
}

impl fmt::Display for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Batch { reported, known, gone, inherited, unusable, .. } = self;
        let (all, reports) = (self.rows.len(), self.reports.len());
        write!(
            f,
            "{all} artifact(s): {reported} in {reports} report(s), {known} known, {gone} no longer reproduce, {unusable} unusable"
        )?;
        if *inherited > 0 {
            write!(f, ", {inherited} as in the baseline")?;
        }
        self.fixed.keys().try_for_each(|signature| write!(f, "\nfixed: {signature}"))
    }
}

/// Writes a known entry for a new report to `folder`, unless a known entry explains it already.
/// `listed` are further folders of entries.
pub fn add_entry(report: &Report, folder: &Path, listed: &[PathBuf]) -> Status {
    let known = KnownList::read(&[listed, &[folder.to_owned()]].concat())?;
    let names =
        (1..).map(|n| if n == 1 { report.name.clone() } else { format!("{}_{n}", report.name) });
    let name = names
        .into_iter()
        .find(|name| known.0.iter().all(|entry| entry.name != *name))
        .unwrap_or_default();
    let Some(files) = report.known_entry(&name).filter(|_| !report.is_explained_by(&known)) else {
        let reason = match () {
            () if report.bug.finding.is_ours() => "the fault is ours",
            () if report.bug.reduced.is_none() => "it has no reduced module, so write one by hand",
            () => "it is known already",
        };
        note(format_args!("note: no known entry for {}: {reason}", report.name));
        return Ok(());
    };
    let output = files.into_iter().fold(Output::default(), |output, (file, contents)| {
        output.with(folder.join(file), contents)
    });
    output.write(&Sources::default())?;
    let path = folder.join(format!("{name}.json"));
    say(format_args!("wrote the known entry {}", path.display()));
    if report.is_vague() {
        note(format_args!(
            "note: {} names only common traits, so it may hide other bugs; narrow it",
            path.display()
        ));
    }
    Ok(())
}
