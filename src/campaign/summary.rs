//! What a long run says at its end.

use super::{ledger::Ledger, state::Pending};
use crate::{
    check::{Blame, Finding, Signature},
    failure::{Failure, Status, say},
    status::{Counters, note, share},
};
use serde::Serialize;

#[derive(Serialize)]
pub struct Summary<'a> {
    compiler: &'a str,
    seed: u64,
    shard: &'a str,
    interrupted: bool,
    #[serde(flatten)]
    counts: &'a Counters,
    findings: Vec<Listed<'a>>,
    not_reproduced: Vec<Listed<'a>>,
    /// How many findings wait for triage.
    #[serde(skip)]
    waiting: usize,
}

#[derive(Serialize)]
struct Listed<'a> {
    signature: &'a Signature,
    fault: &'a str,
    known: Option<&'a str>,
    /// The report's folder; none until the finding has been triaged.
    report: Option<String>,
    /// The Case of a finding that has no report.
    case: Option<String>,
}

impl<'a> Listed<'a> {
    fn of(finding: &'a Finding) -> Listed<'a> {
        let fault = match &finding.fault {
            Blame::Ours => "ours",
            Blame::Compiler(name) => name,
        };
        let (signature, known) = (&finding.signature, finding.known_as.as_deref());
        Listed { signature, fault, known, report: None, case: None }
    }
}

impl<'a> Summary<'a> {
    pub fn of(ledger: &'a Ledger, interrupted: bool) -> Summary<'a> {
        let state = ledger.state();
        let with_case = |pending: &'a Pending| Listed {
            case: Some(ledger.case_path(&pending.file).display().to_string()),
            ..Listed::of(&pending.finding)
        };
        let reported = ledger.reports().all().iter().map(|report| Listed {
            report: Some(ledger.report_path(&report.name).display().to_string()),
            ..Listed::of(&report.bug.finding)
        });
        let mut findings: Vec<_> = reported.collect();
        // A fault of ours counts even if it did not come again: a proposer's panic leaves nothing to
        // replay.
        let (ours, theirs): (Vec<_>, Vec<_>) =
            state.not_reproduced.iter().partition(|pending| pending.finding.is_ours());
        for pending in state.pending.iter().chain(ours) {
            if findings.iter().all(|entry| *entry.signature != pending.finding.signature) {
                findings.push(with_case(pending));
            }
        }
        findings.sort_by(|a, b| (a.signature, &a.report).cmp(&(b.signature, &b.report)));
        Summary {
            compiler: &state.identity.compiler,
            seed: state.seed,
            shard: &state.identity.shard,
            interrupted,
            counts: &state.counts,
            findings,
            waiting: state.pending.len(),
            not_reproduced: theirs.into_iter().map(with_case).collect(),
        }
    }

    /// Prints a campaign's summary, and fails if it has findings. JSON has standard output to itself.
    pub fn conclude_campaign(&self, as_json: bool) -> Status {
        let Counters { runs, seconds, passed, results_equal, words, .. } = self.counts;
        let mut lines = vec![
            format!("{runs} runs in {seconds:.0} s, seed {}{}", self.seed, self.ending()),
            format!("{passed:>8}  passed every check"),
            format!(
                "{results_equal:>8}  had their results compared, and equal: {}",
                share(*results_equal, *runs)
            ),
        ];
        lines.extend(
            self.counts.main_reasons().map(|(why, n)| format!("{n:>8}  no verdict: {why}")),
        );
        lines.extend(self.counts.known_entries().map(|(name, n)| format!("{n:>8}  known: {name}")));
        lines.push(format!("output words compared: {}", share(words.compared, words.total())));
        lines.extend(words.reasons().map(|(why, n)| format!("{n:>8}  not compared: {why}")));
        let text = self.with_findings(lines);
        if !as_json {
            return self.conclude(text);
        }
        note(text);
        self.conclude(format!("{:#}", serde_json::json!(self)))
    }

    /// Prints the summary of a night's run, and fails if it has findings.
    pub fn conclude_night(&self) -> Status {
        let Counters { runs, seconds, .. } = self.counts;
        let head = format!("{runs} inputs in {seconds:.0} s{}", self.ending());
        self.conclude(self.with_findings(vec![self.counts.to_string(), head]))
    }

    fn ending(&self) -> &'static str {
        if self.interrupted { "; interrupted, and the same command resumes" } else { "" }
    }

    fn with_findings(&self, mut lines: Vec<String>) -> String {
        lines.extend(
            self.counts.hits.iter().map(|(signature, n)| format!("{n:>8}  failed: {signature}")),
        );
        lines.extend(
            self.counts.fixed.iter().map(|(signature, n)| format!("{n:>8}  fixed: {signature}")),
        );
        for Listed { signature, case, .. } in &self.not_reproduced {
            lines.push(format!(
                "not reproduced: {} ({signature})",
                case.as_deref().unwrap_or_default()
            ));
        }
        if self.waiting > 0 {
            lines.push(format!("{} case(s) wait for the next start to be triaged", self.waiting));
        }
        lines.push(format!("{} finding(s)", self.findings.len()));
        for Listed { signature, fault, known, report, case } in &self.findings {
            lines.push(format!("\nsignature: {signature}\nfault: {fault}"));
            let more =
                [("known", *known), ("report", report.as_deref()), ("case", case.as_deref())];
            lines.extend(
                more.into_iter().filter_map(|(key, value)| Some(format!("{key}: {}", value?))),
            );
        }
        lines.join("\n")
    }

    fn conclude(&self, text: String) -> Status {
        if !self.findings.is_empty() {
            return Err(Failure::Finding(text));
        }
        say(text);
        Ok(())
    }
}
