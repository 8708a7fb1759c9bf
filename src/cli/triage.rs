//! `spirv-morph triage`.

use super::options::{JobsArgs, KnownArgs, SubjectArgs, seconds};
use crate::{
    failure::{Failure, InFile, Status, say},
    files::make_folder,
    page::Chronicle,
    triage::{Batch, Report, Reports, Triager, add_entry, export, find_artifacts, require_linked},
};
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

#[derive(clap::Args)]
pub struct Args {
    /// Fuzzer artifacts, Cases, shaders, shader jobs, reports, or folders of them
    #[arg(value_name = "ARTIFACT_OR_DIR", required_unless_present_any = ["add_known", "export"])]
    artifacts: Vec<PathBuf>,
    /// The folder for the reports. Those that are there already are added to
    #[arg(short, long, value_name = "REPORTS")]
    output: PathBuf,
    #[command(flatten)]
    jobs: JobsArgs,
    /// Report known findings too
    #[arg(long)]
    no_known: bool,
    /// Write a known entry to this folder for each new bug: those of the artifacts, or with no
    /// artifacts all in REPORTS
    #[arg(long, value_name = "DIR")]
    add_known: Option<PathBuf>,
    /// Write regression tests to this folder for the same bugs: a snapshot input for naga, an Amber
    /// script and a shader job for gfauto
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    /// The time for shrinking and reducing one artifact
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds)]
    time: Duration,
    /// Be the child that works on one artifact, and write its fate to the output
    #[arg(long, hide = true)]
    internal_child: bool,
    #[command(flatten)]
    known: KnownArgs,
    #[command(flatten)]
    subject: SubjectArgs,
}

impl Args {
    pub fn run(self) -> Status {
        let triager = Triager {
            subject: self.subject.subject()?,
            known: self.known.known.clone(),
            no_known: self.no_known,
            time: self.time,
        };
        if self.internal_child {
            let artifact = self.artifacts.first().map_or(Path::new(""), |path| path);
            return triager.work(artifact, &self.output);
        }
        self.add_known.iter().chain(&self.export).try_for_each(|folder| make_folder(folder))?;
        // What is wrong with the options would otherwise be said once for each artifact.
        self.known.list(&self.subject)?;
        triager.subject.open(Default::default())?;
        let artifacts = find_artifacts(&self.artifacts, &self.output)?;
        if !self.subject.is_given() {
            artifacts.iter().try_for_each(|artifact| require_linked(artifact))?;
        }
        let mut reports = Reports::open(&self.output).in_file(&self.output)?;
        let mut chronicle = Chronicle::new(triager.subject.label(), &reports);
        let watch = |batch: &Batch, reports: &Reports| {
            chronicle.note(batch, reports, batch.rows.len() < artifacts.len())
        };
        let batch = Batch::run(&triager, &artifacts, self.jobs.count(), &mut reports, watch)?;

        let is_wanted =
            |report: &&Report| artifacts.is_empty() || batch.reports.contains(&report.name);
        let wanted: Vec<_> = reports.all().iter().filter(is_wanted).collect();
        if let Some(folder) = &self.add_known {
            wanted.iter().try_for_each(|report| add_entry(report, folder, &triager.known))?;
        }
        if let Some(folder) = &self.export {
            wanted.iter().try_for_each(|report| export(report, folder))?;
        }
        if artifacts.is_empty() {
            return Ok(());
        }
        say(&batch);
        let describe = |report: &&Report| {
            let path = self.output.join(&report.name).join("report.md");
            let (status, signature) = (report.status(), &report.bug.finding.signature);
            format!("\nreport: {} ({status})\nsignature: {signature}\n", path.display())
        };
        match (wanted.is_empty(), batch.unusable) {
            (false, _) => Err(Failure::Finding(wanted.iter().map(describe).collect())),
            (true, 0) => Ok(()),
            (true, count) => Err(Failure::Input(format!("{count} artifact(s) could not be used"))),
        }
    }
}
