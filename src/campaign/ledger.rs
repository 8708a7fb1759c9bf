//! A long run's folder: it hands out tasks, and files what they come to.

use super::state::{Identity, Pending, State};
use crate::{
    case::{Case, Form},
    check::Finding,
    failure::{Failure, InFile, Status},
    files::{Output, Sources, make_folder},
    page::{Kind, Page},
    status::{Counters, Sample, note},
    triage::{Fate, Reports},
};
use rustc_hash::FxHashSet;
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
pub struct Sighting {
    /// Its name in `cases/`.
    pub file: String,
    pub case: Case,
    pub finding: Finding,
}

/// What a run came to.
#[derive(Default)]
pub struct Ran {
    /// The findings on shaders that it passed over.
    pub unchanged: Vec<Sighting>,
    pub counts: Counters,
    pub hit: Option<Sighting>,
    /// See [`Walk::pairs`](crate::session::Walk::pairs).
    pub pairs: Vec<u64>,
}

pub enum Task {
    /// The run with this index in the shard, from 0.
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
    /// The pairs of opcodes and types that were tested since this start. They are a campaign's coverage.
    pairs: FxHashSet<u64>,
    /// The highest coverage that any start or job has reached.
    coverage: u64,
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
            coverage: state.history.samples().last().map_or(0, |sample| sample.coverage),
            pairs: FxHashSet::default(),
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

    /// How the run starts.
    pub fn opening(&self) -> String {
        match self.state.counts.runs {
            0 => "starting".into(),
            runs => format!("resuming after {runs} runs"),
        }
    }

    /// The end of a progress line.
    pub fn reports_so_far(&self) -> String {
        format!("{} report(s), {} in triage", self.reports.all().len(), self.state.pending.len())
    }

    pub fn save(&mut self) -> Status {
        let last = std::mem::replace(&mut self.saved, Instant::now());
        self.state.counts.seconds += self.saved.duration_since(last).as_secs_f64();
        let (Counters { seconds, checked: steps, .. }, coverage) =
            (&self.state.counts, self.coverage);
        let causes = self.reports.all().len() as u64;
        self.state.history.add(Sample { seconds: *seconds, steps: *steps, coverage, causes });
        self.state.save(&self.folder)
    }

    pub fn write_page(&self, kind: Kind, is_running: bool) -> Status {
        let State { identity, counts, history, .. } = &self.state;
        let (compiler, reports) = (&*identity.compiler, self.reports.all());
        Page { kind, compiler, is_running, reports, counts, history, artifacts: &[] }
            .write(&self.folder)
    }

    pub fn note_coverage(&mut self, coverage: u64) {
        self.coverage = self.coverage.max(coverage);
    }

    /// Whether some report has a finding's signature, and its stack.
    pub fn has_report(&self, finding: &Finding) -> bool {
        let mut reported = self.reports.all().iter().map(|report| &report.bug.finding);
        reported.any(|it| it.signature == finding.signature && !it.crashes_apart_from(finding))
    }

    /// A finding that waits for triage. Those whose signature has no report come first, and once the
    /// time is up the others wait for the next start.
    pub fn next_triage(&mut self, is_late: bool) -> Option<Pending> {
        let mut waiting = self.state.pending.iter().filter(|it| !self.in_triage.contains(&it.file));
        let unheard_of = waiting.clone().find(|pending| !self.has_report(&pending.finding));
        let pending = if is_late { unheard_of } else { unheard_of.or(waiting.next()) }?.clone();
        self.in_triage.insert(pending.file.clone());
        Some(pending)
    }

    /// A triage if one waits, or else a run if fewer than `runs` have started.
    pub fn next_task(&mut self, runs: u64, is_late: bool) -> Option<Task> {
        if let Some(pending) = self.next_triage(is_late) {
            return Some(Task::Triage(pending));
        }
        (!is_late && self.next_run < runs).then(|| {
            self.next_run += 1;
            Task::Run(self.next_run - 1)
        })
    }

    fn write_case(&self, file: &str, contents: Vec<u8>) -> Status {
        Output::default().with(self.case_path(file), contents).write(&Sources::default())
    }

    pub fn case(&self, pending: &Pending) -> Result<Case, Failure> {
        let path = self.case_path(&pending.file);
        match Form::from_bytes(&Sources::default().bytes(&path)?) {
            Form::Case(case) => Ok(case),
            Form::Unreadable(error) => Err(Failure::in_file(&path, error)),
            Form::Plan(_) => Err(Failure::in_file(&path, "this is no Case")),
        }
    }

    /// Files a finding on an unchanged shader, unless that was done before.
    pub fn add_unchanged(&mut self, hit: &Sighting) -> Status {
        if self.state.failing_shaders.contains(&hit.file) {
            return Ok(());
        }
        self.write_case(&hit.file, hit.case.to_bytes())?;
        self.state.failing_shaders.insert(hit.file.clone());
        self.count_hit(hit)
    }

    /// Writes a run's Case at once, and counts it when all earlier runs have been counted.
    pub fn add_run(&mut self, done: u64, ran: Ran) -> Status {
        ran.hit.iter().try_for_each(|hit| self.write_case(&hit.file, hit.case.to_bytes()))?;
        self.early.insert(done, ran);
        while let Some(ran) = self.early.remove(&self.state.counts.runs) {
            ran.unchanged.iter().try_for_each(|hit| self.add_unchanged(hit))?;
            self.pairs.extend(ran.pairs);
            self.note_coverage(self.pairs.len() as u64);
            self.add_counts(Counters { runs: 1, ..ran.counts });
            ran.hit.iter().try_for_each(|hit| self.count_hit(hit))?;
        }
        Ok(())
    }

    pub fn add_counts(&mut self, counts: Counters) {
        self.state.counts.add(counts);
    }

    /// Saves the input of a fuzz target's finding for triage, if it has a
    /// [mark](crate::session::Hit::marks) that no earlier one had. Says whether it did.
    pub fn add_found(
        &mut self,
        finding: Finding,
        marks: &[String],
        input: Vec<u8>,
    ) -> Result<bool, Failure> {
        let marks: BTreeSet<_> = marks.iter().map(|it| crc32fast::hash(it.as_bytes())).collect();
        if marks.is_subset(&self.state.marks) {
            return Ok(false);
        }
        let file = format!("found-{:08x}.case", crc32fast::hash(&input));
        self.write_case(&file, input)?;
        self.state.marks.extend(marks);
        self.state.pending.push(Pending { file, finding });
        self.save().map(|()| true)
    }

    fn count_hit(&mut self, Sighting { file, finding, case }: &Sighting) -> Status {
        let nth = self.state.counts.hits.entry(finding.signature.clone()).or_default();
        *nth += 1;
        let mut nth = *nth;
        if let Some(site) = finding.crash_site() {
            let here =
                self.state.crashes.entry(crc32fast::hash(site.concat().as_bytes())).or_default();
            *here += 1;
            nth = *here;
        }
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
    pub fn add_triage(&mut self, pending: &Pending, fate: Fate) -> Status {
        match fate {
            Fate::Bug(bug) => {
                let origin = format!("cases/{}", pending.file);
                let added = self.reports.add(*bug, &origin, &self.command).in_file(&self.folder)?;
                if added.is_new {
                    note(format_args!("new report: {}", self.report_path(&added.name).display()));
                }
            }
            Fate::Unusable(cause) => {
                note(format_args!("note: no report: {cause}"));
                self.state.not_reproduced.push(pending.clone())
            }
            Fate::Known(_) | Fate::Compared(_) | Fate::Gone => {
                self.state.not_reproduced.push(pending.clone())
            }
        }
        self.state.pending.retain(|other| other.file != pending.file);
        self.in_triage.remove(&pending.file);
        self.save()
    }
}

#[cfg(test)]
#[test]
fn ever_fewer_duplicates_are_triaged() {
    use crate::check::{Blame, Signature};
    let triaged = |signature| {
        let finding = Finding::new(Blame::Ours, signature, "");
        (1..=1024).filter(|&nth| is_worth_triage(&finding, nth)).collect::<Vec<_>>()
    };
    assert_eq!(
        triaged(Signature::new("a", "b", "c")),
        [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024]
    );
    assert_eq!(triaged(Signature::wrong_result("a", "b")).len(), 16 + 6 * 8);
}
