//! `index.html`: one static file that shows what a run has found, and what it has tested.

mod chronicle;
mod plot;

pub use chronicle::Chronicle;

use crate::{
    failure::{InFile, Status},
    files::replace,
    status::{Counters, History, PassCounts},
    triage::Report,
};
use minijinja::{Environment, UndefinedBehavior, context, value::Serde};
use plot::{Plot, duration};
use serde::Serialize;
use std::{cmp::Reverse, collections::BTreeMap, path::Path};

/// The template's name turns on escaping for HTML.
const FILE: &str = "index.html";

/// What has made the folder.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Kind {
    Night,
    Campaign,
    Triage,
}

/// All that a page shows.
pub struct Page<'a> {
    pub kind: Kind,
    pub compiler: &'a str,
    pub is_running: bool,
    pub reports: &'a [Report],
    pub counts: &'a Counters,
    pub history: &'a History,
    /// What became of each artifact of a triage.
    pub artifacts: &'a [(String, String)],
}

#[derive(Serialize)]
struct Finding<'a> {
    /// Its folder, from the page's.
    link: String,
    title: String,
    status: &'static str,
    seen: usize,
    detail: &'a str,
    /// The name and the text of the reproducer, and of the compiler's output.
    files: Vec<(String, String)>,
    issue: String,
}

#[derive(Serialize)]
struct Stage<'a> {
    name: &'a str,
    passed: u64,
    known: u64,
    failed: u64,
    undecided: u64,
    reasons: Vec<(&'a str, u64)>,
}

impl Page<'_> {
    /// Replaces the page in a folder in one step.
    pub fn write(&self, folder: &Path) -> Status {
        let (mut engine, path) = (Environment::new(), folder.join(FILE));
        engine.set_undefined_behavior(UndefinedBehavior::Strict);
        let coverage = match self.kind {
            Kind::Night => Some("Coverage: edges in the compiler"),
            Kind::Campaign => Some("Coverage: pairs of opcodes and types compared"),
            Kind::Triage => None,
        };
        let values = context! {
            kind => Serde(self.kind),
            compiler => self.compiler,
            is_running => self.is_running,
            duration => duration(self.counts.seconds),
            steps => self.counts.checked,
            findings => Serde(self.findings()),
            fixed => Serde(Vec::from_iter(&self.counts.fixed)),
            plots => Serde(Plot::all(self.history.samples(), coverage)),
            stages => Serde(self.stages()),
            known => Serde(Vec::from_iter(self.counts.known_entries())),
            passes => Serde(self.passes()),
            artifacts => Serde(self.artifacts),
        };
        let html =
            engine.render_named_str(FILE, include_str!("index.html"), values).in_file(&path)?;
        replace(&path, html.as_bytes()).in_file(&path)
    }

    fn findings(&self) -> Vec<Finding<'_>> {
        let folder = if self.kind == Kind::Triage { "." } else { "reports" };
        let mut reports = Vec::from_iter(self.reports);
        reports.sort_by_key(|report| (report.status() == "known", report.status() == "ours"));
        let finding = |report| -> Finding<'_> {
            let report: &Report = report;
            let reproducer = report.reproducer().map(|it| (it.name, it.text));
            let output = report.output().map(|(name, text)| (name.to_owned(), text));
            Finding {
                link: format!("{folder}/{}", report.name),
                title: report.title(),
                status: report.status(),
                seen: report.origins.len(),
                detail: &report.shown().detail,
                files: reproducer.into_iter().chain(output).collect(),
                issue: report.markdown(),
            }
        };
        reports.into_iter().map(finding).collect()
    }

    fn stages(&self) -> Vec<Stage<'_>> {
        let stages = self.counts.stages.iter().map(|(name, counts)| {
            let reasons = self.counts.no_verdict.iter().filter_map(|(key, &count)| {
                Some((key.strip_prefix(name)?.strip_prefix(": ")?, count))
            });
            let mut reasons = Vec::from_iter(reasons);
            reasons.sort_by_key(|&(_, count)| Reverse(count));
            let undecided = reasons.iter().map(|(_, count)| count).sum();
            Stage {
                name,
                passed: counts.passed,
                known: counts.known,
                failed: counts.failed,
                undecided,
                reasons,
            }
        });
        stages.collect()
    }

    /// Each pass with its counts and the reports whose last transformation is its own, the best first.
    fn passes(&self) -> Vec<(&str, PassCounts, usize)> {
        let mut reports = BTreeMap::<_, usize>::new();
        for guilty in self.reports.iter().filter_map(Report::guilty_transformation) {
            *reports.entry(guilty).or_default() += 1;
        }
        let rows = self.counts.passes.iter().map(|(name, &counts)| {
            (name.as_str(), counts, reports.get(name.as_str()).copied().unwrap_or(0))
        });
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|&(_, counts, reports)| Reverse((reports, counts.kept, counts.steps)));
        rows
    }
}
