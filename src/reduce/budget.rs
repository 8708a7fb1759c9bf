//! How much testing a search may do.

use std::{
    cell::Cell,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

/// Limits on one search. When one is reached, the search ends with the best that it has.
#[derive(Default)]
pub struct Budget<'a> {
    limit: Option<usize>,
    deadline: Option<Instant>,
    stop: Option<&'a AtomicBool>,
    spent: Cell<usize>,
}

impl<'a> Budget<'a> {
    /// At most this many calls of the test.
    #[must_use]
    pub fn calls(self, limit: usize) -> Self {
        Budget { limit: Some(limit), ..self }
    }

    /// No call starts later than this from now.
    #[must_use]
    pub fn time(self, time: Duration) -> Self {
        Budget { deadline: Instant::now().checked_add(time), ..self }
    }

    /// No call starts once this flag is set.
    #[must_use]
    pub fn until(self, stop: &'a AtomicBool) -> Self {
        Budget { stop: Some(stop), ..self }
    }

    /// Whether the flag of [`Budget::until`] is set.
    pub fn is_stopped(&self) -> bool {
        self.stop.is_some_and(|stop| stop.load(Ordering::Relaxed))
    }

    /// How many calls have been made.
    pub fn spent(&self) -> usize {
        self.spent.get()
    }

    /// Whether a limit has been reached.
    pub fn is_over(&self) -> bool {
        self.limit.is_some_and(|limit| self.spent() >= limit)
            || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
            || self.is_stopped()
    }

    /// Counts a call, if one may start.
    pub fn spend(&self) -> bool {
        let may = !self.is_over();
        self.spent.set(self.spent() + usize::from(may));
        may
    }
}
