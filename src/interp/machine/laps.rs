//! Tells an invocation that never ends from one that is slow.

use super::invocation::Position;
use crate::interp::{cell::Cell, verdict::Fault};

/// Short loops are not worth a copy of the state.
const FIRST_SNAPSHOT: usize = 256;

/// All that an invocation's future depends on, at a loop header.
struct Snapshot {
    header: u32,
    calls: Vec<Position>,
    bits: Vec<u64>,
    /// How many stores had changed shared memory.
    changes: u64,
    /// The cell that differed last time, and so is likely to again.
    restless: usize,
}

/// How often an invocation has entered a loop header.
#[derive(Default)]
pub struct Laps {
    count: usize,
    /// The count when other invocations last ran.
    resumed_at: usize,
    /// It is renewed whenever the count since then doubles, which finds a cycle of any length.
    snapshot: Option<Snapshot>,
}

impl Laps {
    /// Other invocations may have changed what it will read.
    pub fn forget_state(&mut self) {
        (self.resumed_at, self.snapshot) = (self.count, None);
    }

    /// Counts a lap. It fails if there are too many, or if the invocation has been here before.
    pub fn add(
        &mut self,
        (header, calls, cells): (u32, &[Position], &[Cell]),
        changes: u64,
        most: usize,
    ) -> Result<(), Fault> {
        self.count += 1;
        if self.count > most {
            return Err(Fault::Endless("it loops far more often than its source"));
        }
        if let Some(old) = &mut self.snapshot
            && (old.header, old.changes) == (header, changes)
            && old.bits.get(old.restless) == cells.get(old.restless).map(|cell| &cell.bits)
            && old.calls == calls
        {
            let differing = old.bits.iter().zip(cells).position(|(&bits, cell)| bits != cell.bits);
            old.restless =
                differing.ok_or(Fault::Endless("a loop comes back to the same state"))?;
        }
        let alone = self.count - self.resumed_at;
        if alone >= FIRST_SNAPSHOT && alone.is_power_of_two() {
            let (calls, bits) = (calls.to_vec(), cells.iter().map(|cell| cell.bits).collect());
            self.snapshot = Some(Snapshot { header, calls, bits, changes, restless: 0 });
        }
        Ok(())
    }
}
