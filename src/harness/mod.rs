//! What the fuzz targets call: the input type, the checks after each step, and the mutator.

mod abort;
mod blinding;
mod collector;
mod feedback;
mod launch;
mod mutator;
mod parsers;
mod passes;
mod steering;
mod target;
#[cfg(test)]
mod tests;
mod watchdog;

pub use launch::launch;
pub use parsers::parse_anything;

use crate::{
    case::{Form, Input, Plan},
    check::{Compiler, skipped_stages, take_compiler_time, unmet_stages},
    compilers::Naga,
    known::KnownList,
    session::{Blinds, Hit, Lane, Route, Session, Tolerance, Walk},
    status::{BASELINE, Event, note},
};
use collector::Collector;
use mutator::Mutator;
use rustc_hash::FxHashSet;
use std::{
    mem::take,
    rc::Rc,
    time::{Duration, Instant},
};
use watchdog::Watchdog;

/// How often a supervised target sends its counts.
const EVENT_INTERVAL: Duration = Duration::from_millis(500);

const MAX_SEEN: usize = 1 << 18;

/// The state of one fuzz target. It prints a summary to standard error when it is dropped.
///
/// ```
/// use arbitrary::{Arbitrary, Unstructured};
/// use spirv_morph::{Harness, Input};
///
/// let mut harness = Harness::engine();
/// let mut data = vec![0; 65536];
/// let size = harness.mutate(&mut data, 0, 65536, 1);
/// let input = Input::arbitrary_take_rest(Unstructured::new(&data[..size]))?;
/// assert!(harness.run(&input));
/// # Ok::<(), arbitrary::Error>(())
/// ```
pub struct Harness {
    session: Session,
    mutator: Mutator,
    watchdog: Watchdog,
    collector: Option<Collector>,
    /// The digests of the inputs that were run.
    seen: FxHashSet<u64>,
    /// Whether the next input comes from the mutator, and not from a file.
    expects_mutant: bool,
    /// Whether libFuzzer fuzzes, and so loads a corpus, where it could be reproducing artifacts. It
    /// then starts with an empty input.
    is_fuzzing: bool,
    has_met_unusable: bool,
    /// When the time was last counted. Loading the corpus comes first, and is not timed.
    clock: Option<Instant>,
    last_event: Instant,
}

fn fail(error: &dyn std::fmt::Display) -> ! {
    note(format_args!("spirv-morph: error: {error}"));
    std::process::exit(1)
}

impl Harness {
    /// Checks every step with a compiler. It reads these environment variables:
    ///
    /// - `SPIRV_MORPH_KNOWN` names folders of known entries. If they cannot be read, it says why and
    ///   ends the process.
    /// - `SPIRV_MORPH_KNOWN_FATAL=1` makes known findings count as new ones.
    /// - `SPIRV_MORPH_SKIP` lists stages to turn off, with commas between.
    /// - `SPIRV_MORPH_KEEP_GOING` names a folder. Findings are saved there, and the run goes on.
    pub fn new(compiler: impl Compiler + 'static) -> Harness {
        Harness::checking(Rc::new(compiler), |known| known)
    }

    /// [`Harness::new`] for naga.
    #[inline]
    pub fn naga() -> Harness {
        Harness::checking(Rc::new(Naga), KnownList::for_linked_naga)
    }

    fn checking(compiler: Rc<dyn Compiler>, recheck: fn(KnownList) -> KnownList) -> Harness {
        skipped_stages().into_iter().for_each(|line| note(format_args!("spirv-morph: {line}")));
        let baseline = std::env::var(BASELINE).ok();
        let known = KnownList::for_run(&[], baseline.is_some()).map(recheck);
        let known = known.unwrap_or_else(|error| fail(&error));
        #[cfg(feature = "cli")]
        let compiler = match baseline {
            Some(command) => {
                crate::compilers::held_to(compiler, &command).unwrap_or_else(|error| fail(&error))
            }
            None => compiler,
        };
        Harness::with(Session::new(compiler, known, Tolerance::asked_for(false)))
    }

    /// Runs spirv-morph's own checks only, with no compiler to limit what is proposed.
    pub fn engine() -> Harness {
        Harness::with(Session::engine())
    }

    fn with(session: Session) -> Harness {
        Harness {
            session,
            mutator: Mutator::default(),
            watchdog: Watchdog::start(),
            collector: Collector::from_env(),
            seen: FxHashSet::default(),
            expects_mutant: false,
            is_fuzzing: false,
            has_met_unusable: false,
            clock: None,
            last_event: Instant::now(),
        }
    }

    /// Checks an input, and says whether it belongs in the corpus. On a finding it prints the
    /// report and aborts the process, which is how libFuzzer learns of it.
    pub fn run(&mut self, input: &Input) -> bool {
        if self.is_repeat(input) {
            self.expects_mutant = false;
            return false;
        }
        let walk = self.walk(input);
        let is_mutant = take(&mut self.expects_mutant);
        if let Some(hit) = walk.as_ref().and_then(|walk| walk.hit.as_ref()) {
            self.collect_or_abort(hit);
        }
        if self.is_supervised() && self.last_event.elapsed() >= EVENT_INTERVAL {
            self.hand_over_counts();
        }
        // A corpus file stays even if it has come to blind a check: its mutants lose that step.
        walk.is_some_and(|walk| walk.is_clear() || !is_mutant && walk.hit.is_none())
    }

    /// Whether this is a mutant that was run before, such as a parent whose turn the mutator let pass.
    fn is_repeat(&mut self, input: &Input) -> bool {
        if self.seen.len() == MAX_SEEN {
            self.seen.clear();
        }
        !self.seen.insert(input.digest) && self.expects_mutant && !self.mutator.is_minimising
    }

    /// Runs and counts an input. None if it cannot be used.
    fn walk(&mut self, input: &Input) -> Option<Walk> {
        self.is_fuzzing |= input.form == Form::Plan(Plan::default());
        let pinned = self.session.pin(input).map_err(|error| error.to_string());
        let walk = pinned.and_then(|(case, proposed)| {
            let is_routine =
                (self.expects_mutant || self.is_fuzzing) && !self.mutator.is_minimising;
            let lane = if is_routine { Lane::ByTurns } else { Lane::Slow };
            let route = Route { proposed: proposed.as_ref(), is_mutant: self.expects_mutant, lane };
            self.session.walk(&case, route).map_err(|error| error.to_string())
        });
        if let Err(error) = &walk
            && !std::mem::replace(&mut self.has_met_unusable, true)
        {
            note(format_args!("spirv-morph: skipping an input: {error}"));
        }
        let (walk, counters) = (walk.ok(), &mut self.session.counters);
        counters.runs += 1;
        counters.rejected_runs += u64::from(!walk.as_ref().is_some_and(Walk::is_clear));
        if let Some(walk) = &walk {
            feedback::report(&walk.pairs);
            counters.known_runs += u64::from(walk.known.iter().any(|&(step, _)| step > 0));
            if let Some(hit) = &walk.hit {
                *counters.hits.entry(hit.finding.signature.clone()).or_default() += 1;
            }
            for &(index, blinds) in walk.judged.iter().filter(|it| it.1 != Blinds::Perhaps) {
                self.mutator.blinding.note(&walk.case.steps[index], blinds == Blinds::Yes);
            }
        }
        walk
    }

    fn collect_or_abort(&mut self, hit: &Hit) {
        match self.collector.as_mut().map(|collector| collector.add(hit)) {
            Some(Ok(())) => return,
            Some(Err(error)) => note(format_args!("spirv-morph: error: {error}")),
            None => {}
        }
        self.hand_over_counts();
        let hint = "Run `spirv-morph repro ARTIFACT -o DIR` for the modules.";
        abort::abort(&hit.token(), &hit.finding.signature, format_args!("{hit}{hint}"))
    }

    /// libFuzzer's custom mutator: rewrites `data[..size]` to at most `max_size` bytes, and returns
    /// the new size.
    pub fn mutate(&mut self, data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
        if self.clock.is_none() {
            self.clock = Some(Instant::now());
            take_compiler_time();
        }
        let max_size = max_size.min(data.len());
        let parent = data.get(..size).unwrap_or_default();
        let mutant =
            self.watchdog.guard(|| self.mutator.mutate(&mut self.session, parent, max_size, seed));
        data[..mutant.len()].copy_from_slice(&mutant);
        self.expects_mutant = true;
        mutant.len()
    }

    fn is_supervised(&self) -> bool {
        self.collector.as_ref().is_some_and(Collector::is_supervised)
    }

    /// Sends the counts so far to the supervisor, or else prints them, and starts afresh.
    fn hand_over_counts(&mut self) {
        let mut counters = take(&mut self.session.counters);
        self.last_event = Instant::now();
        if let Some(clock) = &mut self.clock {
            let since = std::mem::replace(clock, self.last_event);
            counters.fuzzing_seconds = self.last_event.duration_since(since).as_secs_f64();
            counters.compiler_seconds = take_compiler_time().as_secs_f64();
        }
        if self.is_supervised() {
            _ = Event::Counted(Box::new(counters)).send();
        } else if counters.runs > 1 {
            note(counters);
            unmet_stages().for_each(|line| note(format_args!("spirv-morph: {line}")));
        }
    }
}

impl Drop for Harness {
    fn drop(&mut self) {
        self.hand_over_counts();
    }
}
