//! `spirv-morph campaign`.
//!
//! Run number N is the same variant whatever the number of jobs, and results are counted in the
//! order of their numbers. So the state on disk is a single count and what it has led to, and a
//! campaign that is killed only repeats the runs that were under way.

mod ledger;
mod plan;
mod state;
mod summary;
mod worker;

use super::{
    Status,
    failure::{Failure, note},
    jobs::{self, JobsArgs},
    load::{KnownArgs, Sources},
    seed::load_seeds,
    subject::{SUBJECT, SubjectArgs, seconds},
};
use crate::{
    harness::Tolerance,
    oracle::{Finding, KnownList, catch_panic},
};
use ledger::Ledger;
use plan::{Plan, Shard};
use signal_hook::{consts, flag};
use state::Identity;
use std::{
    path::PathBuf,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};
use worker::Worker;

/// How often progress is printed and the state is saved.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
#[command(mut_group(SUBJECT, |group| group.required(true)))]
pub struct Args {
    /// Shaders, or folders of them. NAME.facts and NAME.inputs.json are read if they lie beside
    /// one [default: the embedded seeds]
    #[arg(value_name = "SHADERS")]
    shaders: Vec<PathBuf>,
    /// The folder for reports and state. The same command resumes in it
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Start no run after this long [default: go on until Ctrl-C]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time: Option<Duration>,
    /// Stop when the folder has seen this many runs
    #[arg(long, value_name = "N")]
    runs: Option<u64>,
    /// What the variants are derived from [default: the folder's, or random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    jobs: JobsArgs,
    /// Take every Nth run, as the Ith of N campaigns that share a seed
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    /// Report known findings too
    #[arg(long)]
    no_known: bool,
    #[command(flatten)]
    known: KnownArgs,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    subject: SubjectArgs,
}

/// What the workers share.
struct Campaign<'a> {
    args: &'a Args,
    plan: Plan,
    known: KnownList,
    tolerance: Tolerance,
    ledger: Mutex<Ledger>,
    start: Instant,
    /// Set by a signal or an error. What ends after that may have been cut short, and is dropped.
    stop: Arc<AtomicBool>,
}

impl Args {
    pub fn run(self) -> Status {
        let mut sources = Sources::default();
        let seeds = load_seeds(&mut sources, &self.shaders)?;
        let command = format!("spirv-morph check reduced.spv {}", self.subject.to_shell()?);
        let identity = Identity {
            compiler: self.subject.label()?,
            shard: self.shard.to_string(),
            shaders: format!("{:08x}", sources.checksum()),
            no_known: self.no_known,
        };
        let ledger = Ledger::open(&self.output, identity, self.seed, command)?;
        let campaign = Campaign {
            args: &self,
            plan: Plan::new(seeds, ledger.state().seed, self.shard),
            known: self.known.list()?,
            tolerance: if self.no_known { Tolerance::None } else { Tolerance::Known },
            ledger: Mutex::new(ledger),
            start: Instant::now(),
            stop: stop_on_signals()?,
        };
        campaign.run()?;
        summary::conclude(&campaign.ledger(), campaign.is_stopped(), self.json)
    }
}

/// A flag that the first Ctrl-C or SIGTERM sets. A second Ctrl-C ends the process at once.
fn stop_on_signals() -> Result<Arc<AtomicBool>, Failure> {
    let stop = Arc::new(AtomicBool::new(false));
    flag::register_conditional_default(consts::SIGINT, stop.clone())
        .and_then(|_| flag::register(consts::SIGINT, stop.clone()))
        .and_then(|_| flag::register(consts::SIGTERM, stop.clone()))
        .map_err(|error| Failure::Input(format!("cannot handle signals: {error}")))?;
    Ok(stop)
}

impl Campaign<'_> {
    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// Whether `--time` is up.
    fn is_late(&self) -> bool {
        self.args.time.is_some_and(|time| self.start.elapsed() >= time)
    }

    fn run(&self) -> Status {
        self.ledger().announce(self.plan.len());
        let has_shaders = self.work(Worker::find_usable_shader)?.unwrap_or(false);
        if !has_shaders && !self.is_stopped() {
            note("note: no unchanged shader has passed, so no variant is tried");
        }
        let runs = if has_shaders { self.args.runs.unwrap_or(u64::MAX) } else { 0 };
        self.ledger().save()?;
        let worked = thread::scope(|scope| {
            let work = || self.work(|worker| worker.work(runs));
            let spawn = |_| self.or_stop(jobs::spawn(scope, work));
            let jobs = (0..self.args.jobs.count()).map(spawn).collect::<Result<Vec<_>, _>>()?;
            self.or_stop(self.watch(|| jobs.iter().all(|job| job.is_finished())))?;
            jobs.into_iter().filter_map(|job| job.join().ok()).try_for_each(|job| job.map(drop))
        });
        worked.and(self.ledger().save())
    }

    /// Does something with a new worker. None if the campaign was stopped meanwhile, as a failure
    /// may then be no more than the interruption.
    fn work<'c, T>(
        &'c self,
        task: impl FnOnce(&Worker<'c>) -> Result<T, Failure>,
    ) -> Result<Option<T>, Failure> {
        let done = catch_panic(|| task(&Worker::new(self)?))
            .unwrap_or_else(|panic| Err(Finding::our_panic("campaign", &panic).into()));
        if self.is_stopped() { Ok(None) } else { self.or_stop(done).map(Some) }
    }

    fn or_stop<T>(&self, result: Result<T, Failure>) -> Result<T, Failure> {
        result.inspect_err(|_| self.stop.store(true, Ordering::Relaxed))
    }

    fn watch(&self, is_done: impl Fn() -> bool) -> Status {
        let mut shown = Instant::now();
        while !is_done() {
            thread::sleep(Duration::from_millis(20));
            if shown.elapsed() >= PROGRESS_INTERVAL {
                shown = Instant::now();
                let mut ledger = self.ledger();
                ledger.save()?;
                note(summary::progress(&ledger));
            }
        }
        Ok(())
    }
}
