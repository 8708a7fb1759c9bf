//! What the jobs of a long run share: its folder, its clock and its flag to stop.

use super::ledger::Ledger;
use crate::{
    check::Finding,
    failure::{Failure, Status},
    jobs,
    page::Kind,
    panics::catch_panic,
    status::{bar, note},
};
use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

/// How often the state is saved. Progress is printed, and the page written, as often at first, and ever more rarely.
const SAVE_INTERVAL: Duration = Duration::from_secs(5);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

pub struct Crew {
    kind: Kind,
    ledger: Mutex<Ledger>,
    start: Instant,
    time: Option<Duration>,
    /// Set by a signal or an error. What ends after that may have been cut short, and is dropped.
    pub stop: Arc<AtomicBool>,
}

impl Crew {
    /// Starts the clock.
    pub fn new(kind: Kind, ledger: Ledger, time: Option<Duration>, stop: Arc<AtomicBool>) -> Crew {
        Crew { kind, ledger: Mutex::new(ledger), start: Instant::now(), time, stop }
    }

    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    /// What is left of the time, with a grace added to it.
    pub fn time_left(&self, grace: Duration) -> Duration {
        let end = self.time.map_or(Duration::MAX, |time| time.saturating_add(grace));
        end.saturating_sub(self.start.elapsed())
    }

    /// Whether the time is up.
    pub fn is_late(&self) -> bool {
        self.time_left(Duration::ZERO).is_zero()
    }

    /// Does a task, and stops every job if it fails. None if the run was stopped meanwhile, as a
    /// failure may then be no more than the interruption.
    pub fn attempt<T>(
        &self,
        task: impl FnOnce() -> Result<T, Failure>,
    ) -> Result<Option<T>, Failure> {
        let done = catch_panic(task)
            .unwrap_or_else(|panic| Err(Finding::our_panic("campaign", &panic).into()));
        if self.is_stopped() { Ok(None) } else { self.or_stop(done).map(Some) }
    }

    /// Runs so many jobs to their end, each with its number. Meanwhile it saves the state and prints
    /// progress.
    pub fn work(
        &self,
        count: usize,
        job: impl Fn(usize) -> Status + Sync,
        progress: impl Fn(&Ledger) -> String,
    ) -> Status {
        self.save_all(true)?;
        let worked = thread::scope(|scope| {
            let job = &job;
            let spawn = |n| self.or_stop(jobs::spawn(scope, move || self.attempt(|| job(n))));
            let jobs = (0..count).map(spawn).collect::<Result<Vec<_>, _>>()?;
            self.or_stop(self.watch(|| jobs.iter().all(|job| job.is_finished()), progress))?;
            jobs.into_iter().filter_map(|job| job.join().ok()).try_for_each(|job| job.map(drop))
        });
        worked.and(self.save_all(false))
    }

    fn save_all(&self, is_running: bool) -> Status {
        let mut ledger = self.ledger();
        ledger.save()?;
        ledger.write_page(self.kind, is_running)
    }

    fn or_stop<T>(&self, result: Result<T, Failure>) -> Result<T, Failure> {
        result.inspect_err(|_| self.stop.store(true, Ordering::Relaxed))
    }

    fn watch(&self, is_done: impl Fn() -> bool, progress: impl Fn(&Ledger) -> String) -> Status {
        let (mut saved, mut shown) = (Instant::now(), Instant::now());
        let bar = bar(self.time.map(|time| time.as_secs()));
        while !is_done() {
            bar.set_position(self.start.elapsed().as_secs());
            thread::sleep(Duration::from_millis(20));
            if saved.elapsed() >= SAVE_INTERVAL {
                saved = Instant::now();
                let mut ledger = self.ledger();
                ledger.save()?;
                bar.set_message(progress(&ledger));
                if shown.elapsed() >= (self.start.elapsed() / 20).min(LONGEST_SILENCE) {
                    shown = saved;
                    ledger.write_page(self.kind, true)?;
                    if bar.is_hidden() {
                        note(bar.message());
                    }
                }
            }
        }
        Ok(())
    }
}
