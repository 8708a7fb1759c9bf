//! Work on several cores whose results do not depend on how many there are.

use crate::{
    check::Finding,
    failure::{Failure, Status},
    panics::catch_panic,
    status::bar,
};
use signal_hook::{consts, flag};
use std::{
    sync::{Arc, atomic::AtomicBool, mpsc::sync_channel},
    thread::{self, Scope, ScopedJoinHandle},
};

/// As much as a main thread has.
const STACK_BYTES: usize = 8 << 20;

/// How many results a job may be ahead, so that one slow item does not hold up the other jobs.
const LEAD: usize = 16;

/// A flag that the first Ctrl-C or SIGTERM sets. A second Ctrl-C ends the process at once.
pub fn stop_on_signals() -> Result<Arc<AtomicBool>, Failure> {
    let stop = Arc::new(AtomicBool::new(false));
    flag::register_conditional_default(consts::SIGINT, stop.clone())
        .and_then(|_| flag::register(consts::SIGINT, stop.clone()))
        .and_then(|_| flag::register(consts::SIGTERM, stop.clone()))
        .map_err(|error| Failure::Input(format!("cannot handle signals: {error}")))?;
    Ok(stop)
}

/// Starts a job.
pub fn spawn<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    job: impl FnOnce() -> T + Send + 'scope,
) -> Result<ScopedJoinHandle<'scope, T>, Failure> {
    let spawned = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, job);
    spawned.map_err(|cause| Failure::Input(format!("cannot start a job: {cause}")))
}

/// Makes the items numbered below `count`, and hands them to `take` in that order until one fails.
/// Each job has its own clone of `state`.
pub fn in_order<S: Clone + Send, T: Send>(
    jobs: usize,
    count: u64,
    state: S,
    make: impl Fn(&S, u64) -> Result<T, Failure> + Sync,
    mut take: impl FnMut(T) -> Status,
) -> Status {
    let (jobs, bar) = (count.min(jobs as u64) as usize, bar(Some(count)));
    let mut take = |item| take(item).inspect(|()| bar.inc(1));
    if jobs <= 1 {
        return (0..count).try_for_each(|number| take(make(&state, number)?));
    }
    let make = |state: &S, number| {
        catch_panic(|| make(state, number))
            .unwrap_or_else(|panic| Err(Finding::our_panic("cli", &panic).into()))
    };
    thread::scope(|scope| {
        let start = |first: usize| {
            let ((sender, receiver), state) = (sync_channel(LEAD), state.clone());
            let mut numbers = (first as u64..count).step_by(jobs);
            spawn(scope, move || numbers.all(|number| sender.send(make(&state, number)).is_ok()))?;
            Ok(receiver)
        };
        let receivers = (0..jobs).map(start).collect::<Result<Vec<_>, Failure>>()?;
        // The job whose turn it is has ended only when every item is made.
        let mut made = receivers.iter().cycle().map_while(|receiver| receiver.recv().ok());
        made.try_for_each(|item| take(item?))
    })
}
