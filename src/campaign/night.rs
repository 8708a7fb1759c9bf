//! A night's run: libFuzzer jobs that go on past findings, and a triage beside them.

use super::{crew::Crew, fuzzer::Fuzzer, ledger::Ledger, state::Identity, summary::Summary};
use crate::{
    case::Seed,
    compilers::{Choice, DEFAULT_TIMEOUT, Subject},
    failure::{Failure, InFile, Status},
    files::{Sources, load_seed, stem, write_corpus},
    jobs::stop_on_signals,
    known::KnownList,
    page::Kind,
    status::{Counters, note},
    triage::Triager,
};
use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, AtomicUsize, Ordering},
    thread,
    time::Duration,
};

/// A larger shader would take seconds for each step.
const MAX_SHADER_BYTES: u64 = 256 << 10;

/// libFuzzer cuts off what is longer than its `-max_len`. That is the largest seed and this much.
const ROOM_TO_GROW: u64 = 48 << 10;

const TRIAGE_TIME: Duration = Duration::from_secs(60);

/// No triage starts later than this after the time is up. The rest wait for the next start.
const GRACE: Duration = Duration::from_secs(60);

/// What a night's run is asked to do.
pub struct Night {
    /// The built fuzz target.
    pub target: PathBuf,
    pub folder: PathBuf,
    pub time: Option<Duration>,
    /// What the corpus gets besides the embedded seeds.
    pub shaders: Vec<PathBuf>,
    /// The command of a spirv-morph with the baseline's naga.
    pub baseline: Option<String>,
    pub jobs: usize,
    /// For libFuzzer.
    pub flags: Vec<OsString>,
}

impl Night {
    /// Runs it, prints the summary, and fails if the folder has findings.
    pub fn run(&self) -> Status {
        // What is wrong with the known list would otherwise be said by every job.
        KnownList::read(&[])?;
        let mut subject = Subject::new(Choice::Linked, DEFAULT_TIMEOUT);
        // Shaders may be added at any start, so they are no part of the identity.
        let mut compiler = format!("the fuzz target {}", stem(&self.target));
        if let Some(command) = &self.baseline {
            subject = subject.with_baseline(command).map_err(Failure::Input)?;
            subject.open(Default::default())?;
            compiler += " against a baseline";
        }
        let triager = Triager { subject, known: Vec::new(), no_known: false, time: TRIAGE_TIME };
        let identity = Identity { compiler, ..Identity::default() };
        let ledger = Ledger::open(&self.folder, identity, None, triager.subject.report_command())?;
        let (stop, corpus) = (stop_on_signals()?, self.folder.join("corpus"));
        let seeds = self.seed_corpus(&corpus, &stop)?;
        note(format_args!("{}: {seeds} shader(s), {} job(s)", ledger.opening(), self.jobs));

        let crew = Crew::new(Kind::Night, ledger, self.time, stop);
        let fuzzer = Fuzzer::new(self, &crew, &corpus, largest_seed(&corpus)? + ROOM_TO_GROW);
        let fuzzing = AtomicUsize::new(self.jobs);
        let job = |number| {
            if number == self.jobs {
                return triage(&crew, &triager, || fuzzing.load(Ordering::SeqCst) > 0);
            }
            let status = fuzzer.work();
            fuzzing.fetch_sub(1, Ordering::SeqCst);
            status
        };
        crew.work(self.jobs + 1, job, |ledger| progress(ledger, &corpus))?;
        let ledger = crew.ledger();
        Summary::of(&ledger, crew.is_stopped()).conclude_night()
    }

    /// Adds the seeds to the corpus, and returns how many there are.
    fn seed_corpus(&self, corpus: &Path, stop: &AtomicBool) -> Result<usize, Failure> {
        let mut sources = Sources::default();
        let load = |sources: &mut Sources, path: &Path| {
            if stop.load(Ordering::Relaxed) {
                return Ok(None);
            } else if path.metadata().is_ok_and(|file| file.len() > MAX_SHADER_BYTES) {
                let limit = MAX_SHADER_BYTES >> 10;
                return Err(Failure::in_file(
                    path,
                    format_args!("it is over the limit of {limit} KiB"),
                ));
            }
            load_seed(sources, path).map(Some)
        };
        let own = sources.each_shader(&self.shaders, load)?.into_iter().flatten();
        let seeds = Seed::embedded().cloned().chain(own).collect();
        Ok(write_corpus(seeds, corpus, &sources)?.len())
    }
}

/// The size of the largest seed that this start or an earlier one has added.
fn largest_seed(corpus: &Path) -> Result<u64, Failure> {
    let files = fs::read_dir(corpus).in_file(corpus)?.flatten();
    let seeds = files.filter(|file| file.path().extension().is_some_and(|it| it == "case"));
    Ok(seeds.filter_map(|seed| seed.metadata().ok()).map(|seed| seed.len()).max().unwrap_or(0))
}

/// Takes findings as they come, until the jobs have ended and none is left.
fn triage(crew: &Crew, triager: &Triager, is_fuzzing: impl Fn() -> bool) -> Status {
    while !crew.is_stopped() && !crew.time_left(GRACE).is_zero() {
        let may_get_more = is_fuzzing();
        let next = crew.ledger().next_triage(false);
        match next {
            Some(pending) => {
                let path = crew.ledger().case_path(&pending.file);
                let fate = triager.spawn(&path, crew.stop.clone())?;
                crew.ledger().add_triage(&pending, fate)?;
            }
            None if may_get_more => thread::sleep(Duration::from_millis(100)),
            None => break,
        }
    }
    Ok(())
}

fn progress(ledger: &Ledger, corpus: &Path) -> String {
    let Counters { seconds, checked, known_steps, .. } = &ledger.state().counts;
    let (rate, files) =
        (*checked as f64 / seconds, fs::read_dir(corpus).map_or(0, Iterator::count));
    format!(
        "{seconds:>5.0} s: {checked} steps ({rate:.0}/s), {known_steps} with a known bug, corpus {files}, {}",
        ledger.reports_so_far()
    )
}
