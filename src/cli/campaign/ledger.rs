//! The campaign's folder: it hands out tasks, and files what they come to.

use super::state::{Identity, Pending, State};
use crate::{
    cli::{
        Status,
        failure::{Failure, InFile, note},
        load::Sources,
        output::{Output, make_folder},
    },
    harness::{Case, Form, Input},
    oracle::{Finding, Outcome, Verdict},
    reduce::{Bug, Reports},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::Instant,
};

/// Beyond this many of one signature, a Case is kept only if it is triaged.
const KEPT_DUPLICATES: u64 = 100;

/// A finding, and the Case that shows it.
#[derive(Clone)]
pub struct Hit {
    /// Its name in `cases/`.
    pub file: String,
    pub case: Case,
    pub finding: Finding,
}

/// What a run came to.
#[derive(Default)]
pub struct Ran {
    /// The findings on shaders that it passed over.
    pub unchanged: Vec<Hit>,
    pub verdict: Verdict,
    pub hit: Option<Hit>,
}

pub enum Task {
    /// The run after so many.
    Run(u64),
    Triage(Pending),
}

pub struct Ledger {
    folder: PathBuf,
    /// The system frees it however the process ends.
    _lock: File,
    state: State,
    reports: Reports,
    /// What reproduces a report.
    command: String,
    next_run: u64,
    /// Runs that ended before one with a lower number.
    early: BTreeMap<u64, Ran>,
    in_triage: BTreeSet<String>,
    saved: Instant,
}

/// Whether the nth finding of a signature is triaged: some in each doubling, so the cost of
/// duplicates grows as a logarithm. All wrong results share a signature, so they get more.
fn is_worth_triage(finding: &Finding, nth: u64) -> bool {
    let per_doubling = if finding.signature.is_wrong_result() { 8 } else { 1 };
    nth.is_multiple_of((nth.next_power_of_two() / (2 * per_doubling)).max(1))
}

impl Ledger {
    pub fn open(
        folder: &Path,
        identity: Identity,
        seed: Option<u64>,
        command: String,
    ) -> Result<Ledger, Failure> {
        make_folder(folder)?;
        let path = folder.join("campaign.lock");
        let lock = File::create(&path).in_file(&path)?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => {
                Failure::in_file(folder, "another campaign is using this folder")
            }
            TryLockError::Error(error) => Failure::in_file(&path, error),
        })?;
        let state = State::load(folder, identity, seed)?;
        make_folder(&folder.join("cases"))?;
        let reports = folder.join("reports");
        Ok(Ledger {
            folder: folder.to_owned(),
            _lock: lock,
            reports: Reports::open(&reports).in_file(&reports)?,
            command,
            next_run: state.counts.runs,
            state,
            early: BTreeMap::new(),
            in_triage: BTreeSet::new(),
            saved: Instant::now(),
        })
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn reports(&self) -> &Reports {
        &self.reports
    }

    pub fn case_path(&self, file: &str) -> PathBuf {
        self.folder.join("cases").join(file)
    }

    pub fn report_path(&self, name: &str) -> PathBuf {
        self.folder.join("reports").join(name)
    }

    /// Says how the campaign starts.
    pub fn announce(&self, shaders: usize) {
        let State { seed, counts, identity, .. } = &self.state;
        let start = match counts.runs {
            0 => "starting".into(),
            runs => format!("resuming after {runs} runs"),
        };
        note(format_args!("{start}: {shaders} shader(s), seed {seed}, shard {}", identity.shard));
    }

    pub fn save(&mut self) -> Status {
        let last = std::mem::replace(&mut self.saved, Instant::now());
        self.state.counts.seconds += self.saved.duration_since(last).as_secs_f64();
        self.state.save(&self.folder)
    }

    /// Whether some report has a finding's signature.
    pub fn has_report(&self, finding: &Finding) -> bool {
        self.reports.all().iter().any(|report| report.bug.finding.signature == finding.signature)
    }

    /// A triage if one waits, or else a run if fewer than `runs` have started. Once the time is up,
    /// only a signature with no report is triaged, and the others wait for the next start.
    pub fn next_task(&mut self, runs: u64, is_late: bool) -> Option<Task> {
        let is_due = |pending: &&Pending| {
            !(self.in_triage.contains(&pending.file)
                || is_late && self.has_report(&pending.finding))
        };
        if let Some(pending) = self.state.pending.iter().find(is_due).cloned() {
            self.in_triage.insert(pending.file.clone());
            return Some(Task::Triage(pending));
        }
        (!is_late && self.next_run < runs).then(|| {
            self.next_run += 1;
            Task::Run(self.next_run - 1)
        })
    }

    fn write_case(&self, hit: &Hit) -> Status {
        let output = Output::default().with(self.case_path(&hit.file), hit.case.to_bytes());
        output.write(&Sources::default())
    }

    pub fn case(&self, pending: &Pending) -> Result<Case, Failure> {
        let path = self.case_path(&pending.file);
        match Input::from_bytes(&Sources::default().bytes(&path)?).0 {
            Form::Case(case) => Ok(case),
            Form::Unreadable(error) => Err(Failure::in_file(&path, error)),
            Form::Plan(_) => Err(Failure::in_file(&path, "this is no Case")),
        }
    }

    /// Files a finding on an unchanged shader, unless that was done before.
    pub fn add_unchanged(&mut self, hit: &Hit) -> Status {
        if self.state.failing_shaders.contains(&hit.file) {
            return Ok(());
        }
        self.write_case(hit)?;
        self.state.failing_shaders.insert(hit.file.clone());
        self.count_hit(hit)
    }

    /// Writes a run's Case at once, and counts it when all earlier runs have been counted.
    pub fn add_run(&mut self, done: u64, ran: Ran) -> Status {
        ran.hit.iter().try_for_each(|hit| self.write_case(hit))?;
        self.early.insert(done, ran);
        while let Some(ran) = self.early.remove(&self.state.counts.runs) {
            ran.unchanged.iter().try_for_each(|hit| self.add_unchanged(hit))?;
            self.count_run(&ran);
            ran.hit.iter().try_for_each(|hit| self.count_hit(hit))?;
        }
        Ok(())
    }

    fn count_run(&mut self, Ran { verdict, hit, .. }: &Ran) {
        let counts = &mut self.state.counts;
        let is_equal = |(check, outcome): &(String, Outcome)| {
            check.ends_with("result") && *outcome == Outcome::Pass
        };
        counts.runs += 1;
        counts.passed += u64::from(hit.is_none() && verdict.is_pass());
        counts.results_equal += u64::from(verdict.outcomes.iter().any(is_equal));
        for (check, outcome) in &verdict.outcomes {
            if let Outcome::NoVerdict(reason) = outcome {
                *counts.no_verdict.entry(format!("{check}: {reason}")).or_default() += 1;
            }
        }
        let known: BTreeSet<_> = verdict.findings().filter_map(|f| f.known_as.clone()).collect();
        known.into_iter().for_each(|name| *counts.known.entry(name).or_default() += 1);
    }

    fn count_hit(&mut self, Hit { file, finding, case }: &Hit) -> Status {
        let nth = self.state.counts.hits.entry(finding.signature.clone()).or_default();
        *nth += 1;
        let nth = *nth;
        if nth == 1 {
            note(format_args!("found in {file}, on {}: {}", case.seed.name, finding.signature));
        }
        if is_worth_triage(finding, nth) {
            self.state.pending.push(Pending { file: file.clone(), finding: finding.clone() });
            return self.save();
        } else if nth > KEPT_DUPLICATES {
            _ = fs::remove_file(self.case_path(file));
        }
        Ok(())
    }

    /// Files what a triage came to.
    pub fn add_triage(&mut self, pending: &Pending, bug: Option<Bug>) -> Status {
        match bug {
            Some(bug) => {
                let origin = format!("cases/{}", pending.file);
                let added = self.reports.add(bug, &origin, &self.command).in_file(&self.folder)?;
                if added.is_new {
                    note(format_args!("new report: {}", self.report_path(&added.name).display()));
                }
            }
            None => self.state.not_reproduced.push(pending.clone()),
        }
        self.state.pending.retain(|other| other.file != pending.file);
        self.in_triage.remove(&pending.file);
        self.save()
    }
}

#[cfg(test)]
#[test]
fn ever_fewer_duplicates_are_triaged() {
    use crate::oracle::{Fault, Signature};
    let triaged = |signature| {
        let finding = Finding::new(Fault::Ours, signature, "");
        (1..=1024).filter(|&nth| is_worth_triage(&finding, nth)).collect::<Vec<_>>()
    };
    assert_eq!(
        triaged(Signature::new("a", "b", "c")),
        [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]
    );
    assert_eq!(triaged(Signature::wrong_result("a", "b")).len(), 16 + 6 * 8);
}
