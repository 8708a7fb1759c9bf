//! Keeps a libFuzzer process running for a night's run, and files what it says and leaves.

use super::{crew::Crew, night::Night};
use crate::{
    check::{Blame, Finding, Signature},
    compilers::{PROCESS, was_killed},
    execute::pattern,
    failure::{Failure, InFile, Status},
    files::stem,
    process::Sandbox,
    status::{AS_CLI, BASELINE, Event, SUPERVISED, note},
};
use std::{
    fs,
    io::{self, BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::{
        atomic::{AtomicU32, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

/// libFuzzer does not look at its stop file while it loads the corpus, so it is killed after this.
const TIME_TO_STOP: Duration = Duration::from_secs(2);

/// More deaths in a row than this, with no new input to blame, end the run.
const MAX_FRUITLESS_STARTS: usize = 8;

/// libFuzzer saves the input that its process died on under a name that starts with one of these.
const ARTIFACTS: [&str; 4] = ["crash", "timeout", "oom", "leak"];

const STOP_FILE: &str = "stop";

/// The fuzz target of a night's run. Every job calls [`Fuzzer::work`].
pub struct Fuzzer<'a> {
    night: &'a Night,
    crew: &'a Crew,
    corpus: &'a Path,
    max_len: u64,
    /// How many processes have been started.
    starts: AtomicU32,
}

/// How a process ended.
enum Ending {
    /// It was asked to, or reached a limit among its flags.
    Done,
    /// It died on an input that had not killed one before.
    Found,
    /// It died on an old input or was killed from outside, with these last words.
    Fruitless(String),
}

impl<'a> Fuzzer<'a> {
    pub fn new(night: &'a Night, crew: &'a Crew, corpus: &'a Path, max_len: u64) -> Self {
        Fuzzer { night, crew, corpus, max_len, starts: AtomicU32::new(0) }
    }

    fn is_over(&self) -> bool {
        self.crew.is_stopped() || self.crew.is_late()
    }

    /// Fuzzes until the run is over, with a new process whenever one dies.
    pub fn work(&self) -> Status {
        let mut fruitless = 0;
        while !self.is_over() {
            match self.run_process()? {
                Ending::Done => break,
                Ending::Found => fruitless = 0,
                Ending::Fruitless(said) if fruitless == MAX_FRUITLESS_STARTS => {
                    return Err(self.failure(&said));
                }
                Ending::Fruitless(_) => fruitless += 1,
            }
        }
        Ok(())
    }

    fn failure(&self, said: &str) -> Failure {
        let lines: Vec<_> = said.lines().collect();
        let last = lines[lines.len().saturating_sub(20)..].join("\n");
        Failure::in_file(&self.night.target, format_args!("the fuzz target cannot go on:\n{last}"))
    }

    fn command(&self, scratch: &Path) -> Command {
        let mut command = Command::new(&self.night.target);
        command.arg(self.corpus).env(SUPERVISED, "1").env_remove(AS_CLI).stdin(Stdio::null());
        command.envs(self.night.baseline.iter().map(|baseline| (BASELINE, baseline)));
        command.arg(format!("-max_len={}", self.max_len)).args(&self.night.flags);
        // With one seed, every process would make the same mutants.
        let start = self.starts.fetch_add(1, Ordering::Relaxed);
        let seed = |flag: &std::ffi::OsString| flag.to_str()?.strip_prefix("-seed=")?.parse().ok();
        let seed: Option<u32> = self.night.flags.iter().rev().find_map(seed).filter(|&it| it != 0);
        command.args(seed.map(|seed| format!("-seed={}", seed.wrapping_add(start))));
        command.arg(format!("-stop_file={}", scratch.join(STOP_FILE).display()));
        command.arg(format!("-artifact_prefix={}", scratch.join("").display()));
        command
    }

    fn run_process(&self) -> Result<Ending, Failure> {
        let target = &self.night.target;
        let mut sandbox = Sandbox::new().in_file(target)?;
        let running = sandbox.start(&mut self.command(sandbox.folder())).in_file(target)?;
        let events = events(running.stdout).in_file(target)?;
        let mut asked_to_stop = None;
        loop {
            match events.recv_timeout(Duration::from_millis(50)) {
                Ok(Event::Counted(counters)) => {
                    let edges = edges(&running.stderr.so_far());
                    let mut ledger = self.crew.ledger();
                    ledger.add_counts(*counters);
                    ledger.note_coverage(edges.unwrap_or(0));
                }
                Ok(Event::Found { finding, marks, case }) => {
                    self.crew.ledger().add_found(finding, &marks, case)?;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            match asked_to_stop {
                None if self.is_over() => {
                    fs::write(sandbox.folder().join(STOP_FILE), "stop")
                        .in_file(sandbox.folder())?;
                    asked_to_stop = Some(Instant::now());
                }
                Some(time) if time.elapsed() > TIME_TO_STOP => sandbox.kill(),
                _ => {}
            }
        }
        let status = running.exit.recv_timeout(TIME_TO_STOP).ok();
        let said = running.stderr.text();
        match (artifact_in(sandbox.folder()), status) {
            (Some((kind, path)), _) => match self.file_artifact(kind, &path)? {
                true => Ok(Ending::Found),
                false => Ok(Ending::Fruitless(said)),
            },
            (None, Some(status)) if status.success() || asked_to_stop.is_some() => Ok(Ending::Done),
            (None, Some(status)) if !was_killed(status) && status.code().is_some() => {
                Err(self.failure(&said))
            }
            (None, _) => Ok(Ending::Fruitless(said)),
        }
    }

    /// Hands the input that killed a process to triage, and takes it out of the corpus, where it
    /// would kill the next one too. False if triage had it already and the corpus did not.
    fn file_artifact(&self, kind: &str, path: &Path) -> Result<bool, Failure> {
        let (input, name) = (fs::read(path).in_file(path)?, stem(&self.night.target));
        let mut has_removed = false;
        for file in fs::read_dir(self.corpus).in_file(self.corpus)?.flatten() {
            let is_as_long = file.metadata().is_ok_and(|file| file.len() == input.len() as u64);
            if is_as_long && fs::read(file.path()).is_ok_and(|contents| contents == input) {
                note(format_args!(
                    "note: {} ends the fuzz target, and leaves the corpus",
                    file.path().display()
                ));
                has_removed |= fs::remove_file(file.path()).is_ok();
            }
        }
        let signature = Signature::new(&name, PROCESS, &format!("libFuzzer {kind}"));
        let mark = format!("{:08x}", crc32fast::hash(&input));
        let finding = Finding::new(Blame::Compiler(name), signature, "the fuzz target died");
        Ok(self.crew.ledger().add_found(finding, &[mark], input)? || has_removed)
    }
}

/// The edges that libFuzzer's log last says it has reached.
fn edges(log: &str) -> Option<u64> {
    log.lines().rev().find_map(|line| pattern!(r"^#\d+\s.*? cov: (\d+) ").captures(line))?[1]
        .parse()
        .ok()
}

/// The events in a target's output, until it closes.
fn events(output: impl io::Read + Send + 'static) -> io::Result<Receiver<Event>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
        _ = lines
            .filter_map(|line| Event::read(&line))
            .try_for_each(|event| sender.send(event).map_err(drop));
    })?;
    Ok(receiver)
}

/// The input that a process died on, and how it died.
fn artifact_in(folder: &Path) -> Option<(&'static str, PathBuf)> {
    fs::read_dir(folder).ok()?.flatten().find_map(|file| {
        let name = file.file_name().into_string().ok()?;
        let kind = ARTIFACTS.into_iter().find(|kind| name.starts_with(kind))?;
        Some((kind, file.path()))
    })
}
