//! A campaign: variants from the generator, given to any compiler.
//!
//! Run number N is the same variant whatever the number of jobs, and results are counted in the
//! order of their numbers. So the state on disk is a single count and what it has led to, and a
//! campaign that is killed only repeats the runs that were under way.

use super::{
    crew::Crew,
    ledger::Ledger,
    recipe::Recipe,
    schedule::{Schedule, Shard},
    state::Identity,
    summary::Summary,
    worker::Worker,
};
use crate::{
    compilers::Subject,
    failure::Status,
    files::{Sources, load_seeds},
    jobs::stop_on_signals,
    known::KnownList,
    page::Kind,
    status::{Counters, note},
};
use std::{path::PathBuf, time::Duration};

/// What a campaign is asked to do.
pub struct Campaign {
    pub subject: Subject,
    pub recipe: Recipe,
    pub known: KnownList,
    pub no_known: bool,
    pub shaders: Vec<PathBuf>,
    pub folder: PathBuf,
    pub time: Option<Duration>,
    pub runs: Option<u64>,
    pub seed: Option<u64>,
    pub shard: Shard,
    pub jobs: usize,
}

impl Campaign {
    /// Runs it, prints the summary, and fails if the folder has findings.
    pub fn run(&self, as_json: bool) -> Status {
        let mut sources = Sources::default();
        let seeds = load_seeds(&mut sources, &self.shaders)?;
        let [shaders, more_shaders] = sources.checksums().map(|sum| format!("{sum:08x}"));
        let identity = Identity {
            compiler: self.subject.label(),
            shard: self.shard.to_string(),
            shaders,
            more_shaders: Some(more_shaders),
            no_known: self.no_known,
            recipe: self.recipe.label(),
        };
        let ledger =
            Ledger::open(&self.folder, identity, self.seed, self.subject.report_command())?;
        let seed = ledger.state().seed;
        note(format_args!(
            "{}: {} shader(s), seed {seed}, shard {}",
            ledger.opening(),
            seeds.len(),
            self.shard
        ));
        let schedule = Schedule::new(seeds, seed, self.shard);
        let crew = Crew::new(Kind::Campaign, ledger, self.time, stop_on_signals()?);

        let worker = || Worker::new(self, &crew, &schedule);
        let has_shaders = crew.attempt(|| worker()?.find_usable_shader())?.unwrap_or(false);
        if !has_shaders && !crew.is_stopped() {
            note("note: no unchanged shader has passed, so no variant is tried");
        }
        let runs = if has_shaders { self.runs.unwrap_or(u64::MAX) } else { 0 };
        crew.work(self.jobs, |_| worker()?.work(runs), progress)?;
        let ledger = crew.ledger();
        Summary::of(&ledger, crew.is_stopped()).conclude_campaign(as_json)
    }
}

fn progress(ledger: &Ledger) -> String {
    let Counters { runs, seconds, passed, hits, .. } = &ledger.state().counts;
    let (failed, reports) = (hits.values().sum::<u64>(), ledger.reports_so_far());
    format!("{seconds:>5.0} s: {runs} runs, {passed} passed, {failed} failed, {reports}")
}
