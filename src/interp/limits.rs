//! The bounds on a run's time and memory.

use super::verdict::Fault;

/// The cells of one invocation, or of one buffer. A cell takes 32 bytes.
pub const MAX_CELLS: u32 = 1 << 20;
/// The cells of one value or variable.
pub const MAX_VALUE_CELLS: u32 = 1 << 16;
/// The cells of all the invocations that wait at a barrier, and those of all shared memory.
pub const MAX_TOTAL_CELLS: usize = 1 << 22;
/// The accesses to shared memory that are kept to find races.
pub const MAX_ACCESSES: usize = 1 << 18;
pub const MAX_INVOCATIONS: u64 = 1 << 16;
pub const MAX_CALL_DEPTH: usize = 256;
pub const MAX_TYPE_DEPTH: u32 = 64;
pub const MAX_IMAGES: usize = 4096;
/// How many buffers, images or samplers a runtime array of them has.
pub const RUNTIME_DESCRIPTORS: u32 = 16;
/// The width and the height of a frame of fragments.
pub const MAX_FRAME_SIDE: u32 = 8;

/// How long a run may take.
#[derive(Clone, Copy)]
pub struct Allowance {
    /// It is out of fuel after about so many instructions.
    pub steps: usize,
    /// An invocation that goes round its loops so many times never ends.
    pub laps: usize,
}

impl Allowance {
    pub const FULL: Allowance = Allowance { steps: usize::MAX, laps: usize::MAX };
}

/// How much work is left. Moving a cell costs one unit, and an instruction costs eight.
#[derive(Clone, Copy)]
pub struct Fuel(usize);

impl Fuel {
    pub const FULL: Fuel = Fuel(2_000_000 * 8);

    /// Enough for about so many instructions, and no more than [`Fuel::FULL`].
    pub fn for_steps(steps: usize) -> Fuel {
        Fuel(steps.saturating_mul(8).min(Fuel::FULL.0))
    }

    /// About how many instructions were paid for since there was this much.
    pub fn steps_since(self, earlier: Fuel) -> usize {
        (earlier.0 - self.0) / 8
    }

    /// Pays for one instruction that touches so many cells.
    pub fn step(&mut self, cells: usize) -> Result<(), Fault> {
        self.cells(8 + cells)
    }

    pub fn cells(&mut self, cells: usize) -> Result<(), Fault> {
        self.0 = self.0.checked_sub(cells).ok_or(Fault::OutOfFuel)?;
        Ok(())
    }
}
