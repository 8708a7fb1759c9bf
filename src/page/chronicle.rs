//! Keeps the page of a triage, which has no stored state of its own.

use super::{Kind, Page};
use crate::{
    failure::Status,
    status::{Counters, History, Sample},
    triage::{Batch, Reports},
};
use std::time::{Duration, Instant};

/// While the triage goes on, the page is written no more often than this.
const INTERVAL: Duration = Duration::from_secs(5);

pub struct Chronicle {
    compiler: String,
    start: Instant,
    written: Option<Instant>,
    history: History,
}

impl Chronicle {
    /// Starts the clock.
    pub fn new(compiler: String, reports: &Reports) -> Chronicle {
        let mut history = History::default();
        history.add(Sample { causes: reports.all().len() as u64, ..Sample::default() });
        Chronicle { compiler, start: Instant::now(), written: None, history }
    }

    /// Notes how far a batch has come.
    pub fn note(&mut self, batch: &Batch, all: &Reports, is_running: bool) -> Status {
        let (seconds, reports) = (self.start.elapsed().as_secs_f64(), all.all());
        self.history.add(Sample { seconds, causes: reports.len() as u64, ..Sample::default() });
        if is_running && self.written.is_some_and(|written| written.elapsed() < INTERVAL) {
            return Ok(());
        }
        self.written = Some(Instant::now());
        let counts = &Counters { seconds, fixed: batch.fixed.clone(), ..Counters::default() };
        let (compiler, history, artifacts) = (&*self.compiler, &self.history, &batch.rows[..]);
        Page { kind: Kind::Triage, compiler, is_running, reports, counts, history, artifacts }
            .write(all.folder())
    }
}
