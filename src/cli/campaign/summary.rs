//! What a campaign says as it goes, and at its end.

use super::{
    ledger::Ledger,
    state::{Counts, Pending},
};
use crate::{
    cli::{
        Status,
        failure::{Failure, note, say},
    },
    oracle::{Fault, Finding, Signature},
};
use serde::Serialize;
use std::{collections::BTreeMap, fmt};

/// The text lists this many reasons for no verdict.
const SHOWN_REASONS: usize = 8;

#[derive(Serialize)]
struct Summary<'a> {
    compiler: &'a str,
    seed: u64,
    shard: &'a str,
    interrupted: bool,
    #[serde(flatten)]
    counts: &'a Counts,
    findings: Vec<Entry<'a>>,
    not_reproduced: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    signature: &'a Signature,
    fault: &'a str,
    known: Option<&'a str>,
    /// The report's folder; none until the finding has been triaged.
    report: Option<String>,
    /// The Case of a finding that has no report.
    case: Option<String>,
}

impl<'a> Entry<'a> {
    fn of(finding: &'a Finding) -> Entry<'a> {
        let fault = match &finding.fault {
            Fault::Ours => "ours",
            Fault::Compiler(name) => name,
        };
        let (signature, known) = (&finding.signature, finding.known_as.as_deref());
        Entry { signature, fault, known, report: None, case: None }
    }
}

impl<'a> Summary<'a> {
    fn of(ledger: &'a Ledger, interrupted: bool) -> Summary<'a> {
        let state = ledger.state();
        let with_case = |pending: &'a Pending| Entry {
            case: Some(ledger.case_path(&pending.file).display().to_string()),
            ..Entry::of(&pending.finding)
        };
        let reported = ledger.reports().all().iter().map(|report| Entry {
            report: Some(ledger.report_path(&report.name).display().to_string()),
            ..Entry::of(&report.bug.finding)
        });
        let mut findings: Vec<_> = reported.collect();
        // A fault of ours needs no second sight: a proposer's panic leaves nothing to replay.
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
            not_reproduced: theirs.into_iter().map(with_case).collect(),
        }
    }
}

impl fmt::Display for Summary<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counts { runs, seconds, passed, results_equal, no_verdict, known, hits } = self.counts;
        let end = if self.interrupted { "; interrupted, and the same command resumes" } else { "" };
        writeln!(f, "{runs} runs in {seconds:.0} s, seed {}{end}", self.seed)?;
        writeln!(f, "{passed:>8}  passed every check")?;
        writeln!(f, "{results_equal:>8}  had their results compared, and equal")?;
        let mut list = |title: &str, counts: &BTreeMap<String, u64>, most: usize| {
            let mut rows: Vec<_> = counts.iter().collect();
            rows.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
            rows.iter().take(most).try_for_each(|(name, n)| writeln!(f, "{n:>8}  {title}: {name}"))
        };
        list("no verdict", no_verdict, SHOWN_REASONS)?;
        list("known", known, usize::MAX)?;
        hits.iter().try_for_each(|(signature, n)| writeln!(f, "{n:>8}  failed: {signature}"))?;
        for Entry { signature, case, .. } in &self.not_reproduced {
            writeln!(f, "not reproduced: {} ({signature})", case.as_deref().unwrap_or_default())?;
        }
        write!(f, "{} finding(s)", self.findings.len())?;
        for entry in &self.findings {
            write!(f, "\n\nsignature: {}\nfault: {}", entry.signature, entry.fault)?;
            for (key, value) in [
                ("known", entry.known),
                ("report", entry.report.as_deref()),
                ("case", entry.case.as_deref()),
            ] {
                value.iter().try_for_each(|value| write!(f, "\n{key}: {value}"))?;
            }
        }
        Ok(())
    }
}

/// One line.
pub fn progress(ledger: &Ledger) -> String {
    let (state, reports) = (ledger.state(), ledger.reports().all().len());
    let Counts { runs, seconds, passed, hits, .. } = &state.counts;
    let (failed, pending) = (hits.values().sum::<u64>(), state.pending.len());
    format!(
        "{seconds:>5.0} s: {runs} runs, {passed} passed, {failed} failed, \
         {reports} report(s), {pending} in triage"
    )
}

/// Prints the summary, and fails if it has findings. JSON has standard output to itself.
pub fn conclude(ledger: &Ledger, interrupted: bool, as_json: bool) -> Status {
    let summary = Summary::of(ledger, interrupted);
    let text = if as_json {
        note(&summary);
        format!("{:#}", serde_json::json!(summary))
    } else {
        summary.to_string()
    };
    if !summary.findings.is_empty() {
        return Err(Failure::Finding(text));
    }
    say(text);
    Ok(())
}
