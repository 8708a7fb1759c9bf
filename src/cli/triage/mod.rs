//! `spirv-morph triage`.

mod artifacts;
mod child;

use super::{
    Status,
    failure::{Failure, InFile, note, say},
    jobs::{self, JobsArgs},
    load::{KnownArgs, Sources},
    output::{Output, make_folder},
    subject::{SubjectArgs, seconds},
};
use crate::{
    oracle::KnownList,
    reduce::{Report, Reports},
};
use child::Fate;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

#[derive(clap::Args)]
pub struct Args {
    /// Fuzzer artifacts, Cases, .spv modules, reports, or folders of them
    #[arg(value_name = "ARTIFACT_OR_DIR", required_unless_present = "add_known")]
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

/// What became of the artifacts of this run.
#[derive(Default)]
struct Tally {
    /// The rows of `artifacts.md`.
    rows: String,
    reports: BTreeSet<String>,
    reported: usize,
    known: usize,
    gone: usize,
    unusable: usize,
}

impl Args {
    pub fn run(self) -> Status {
        if self.internal_child {
            return child::work(&self);
        }
        self.add_known.as_deref().map(make_folder).transpose()?;
        // What is wrong with the options would otherwise be said once for each artifact.
        self.known.list()?;
        self.subject.open(Default::default())?;
        let artifacts = artifacts::find(&self.artifacts, &self.output)?;
        let mut reports = Reports::open(&self.output).in_file(&self.output)?;
        let tally = self.triage_all(&artifacts, &mut reports)?;

        let is_wanted =
            |report: &&Report| self.artifacts.is_empty() || tally.reports.contains(&report.name);
        let wanted: Vec<_> = reports.all().iter().filter(is_wanted).collect();
        if let Some(folder) = &self.add_known {
            wanted.iter().try_for_each(|report| self.add_entry(report, folder))?;
        }
        if self.artifacts.is_empty() {
            return Ok(());
        }
        let table = format!(
            "# The artifacts of the last run\n\n| Artifact | Outcome |\n|---|---|\n{}",
            tally.rows
        );
        Output::default()
            .with(self.output.join("artifacts.md"), table)
            .write(&Sources::default())?;
        let Tally { reported, known, gone, unusable, .. } = tally;
        say(format_args!(
            "{} artifact(s): {reported} in {} report(s), {known} known, {gone} no longer reproduce, {unusable} unusable",
            artifacts.len(),
            wanted.len(),
        ));
        let describe = |report: &&Report| {
            let path = self.output.join(&report.name).join("report.md");
            format!(
                "\nreport: {} ({})\nsignature: {}\n",
                path.display(),
                report.status(),
                report.bug.finding.signature
            )
        };
        match (wanted.is_empty(), unusable) {
            (false, _) => Err(Failure::Finding(wanted.iter().map(describe).collect())),
            (true, 0) => Ok(()),
            (true, _) => Err(Failure::Input(format!("{unusable} artifact(s) could not be used"))),
        }
    }

    /// Files the outcomes in the artifacts' order, so that the reports do not depend on the jobs.
    fn triage_all(&self, artifacts: &[PathBuf], reports: &mut Reports) -> Result<Tally, Failure> {
        let mut tally = Tally::default();
        let decide = |(): &(), n| {
            let artifact = &artifacts[n as usize];
            Ok((artifact, child::spawn(self, artifact)?))
        };
        jobs::in_order(
            self.jobs.count(),
            artifacts.len() as u64,
            (),
            decide,
            |(artifact, fate)| self.file(artifact, fate, reports, &mut tally),
        )?;
        Ok(tally)
    }

    fn file(
        &self,
        artifact: &Path,
        fate: Fate,
        reports: &mut Reports,
        tally: &mut Tally,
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
                let command = format!("spirv-morph check reduced.spv {}", self.subject.to_shell()?);
                let added = reports.add(*bug, &origin, &command).in_file(&self.output)?;
                let outcome = format!(
                    "{} {} ({figures})",
                    if added.is_new { "new report" } else { "report" },
                    added.name
                );
                tally.reports.insert(added.name);
                (&mut tally.reported, outcome)
            }
            Fate::Known(names) => {
                (&mut tally.known, format!("known: {}", Vec::from_iter(names).join(", ")))
            }
            Fate::Gone => (&mut tally.gone, "no longer reproduces".to_owned()),
            Fate::Unusable(cause) => {
                let cause = cause.strip_prefix(&format!("{origin}: ")).unwrap_or(&cause);
                (&mut tally.unusable, format!("unusable: {cause}"))
            }
        };
        *count += 1;
        say(format_args!("{origin}: {outcome}"));
        let cell = |text: &str| text.replace('|', "\\|").replace('\n', " ");
        tally.rows += &format!("| {} | {} |\n", cell(&origin), cell(&outcome));
        Ok(())
    }

    fn add_entry(&self, report: &Report, folder: &Path) -> Status {
        let known = KnownList::read(&[&self.known.known[..], &[folder.to_owned()]].concat());
        let known = known.map_err(|error| Failure::Input(error.to_string()))?;
        let names = (1..)
            .map(|n| if n == 1 { report.name.clone() } else { format!("{}_{n}", report.name) });
        let name = names
            .into_iter()
            .find(|name| known.0.iter().all(|entry| entry.name != *name))
            .unwrap_or_default();
        let Some(files) = report.known_entry(&name).filter(|_| !report.is_explained_by(&known))
        else {
            let reason = if report.bug.finding.is_ours() {
                "the fault is ours"
            } else {
                "it is known already"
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
}
