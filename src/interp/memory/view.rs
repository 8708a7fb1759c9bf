//! Shared memory as one variable sees it. Several variables may see one buffer.

use super::order::Storage;
use crate::interp::verdict::Fault;
use std::ops::Range;

#[derive(Clone)]
pub struct View {
    /// Which of the run's contents it shows.
    pub contents: usize,
    pub storage: Storage,
    /// The offsets that are Coherent.
    pub coherent: Vec<Range<u32>>,
    /// Whether a compiler must expect other variables to see the same memory.
    pub is_aliased: bool,
}

impl View {
    /// Every offset.
    pub const WHOLE: Range<u32> = 0..u32::MAX;

    pub fn is_coherent(&self, offset: u32) -> bool {
        self.coherent.iter().any(|range| range.contains(&offset))
    }
}

/// How the last invocation to reach a cell has used it.
#[derive(Clone, Copy, Default)]
pub struct Claim {
    /// The invocation, and the view that it used, or `None` if it used several.
    by: Option<(u32, Option<u32>)>,
    is_written: bool,
}

impl Claim {
    /// Notes an access. A compiler may reorder those through two variables that are not Aliased.
    pub fn renew(&mut self, invocation: u32, view: u32, writes: bool) -> Result<(), Fault> {
        match self.by {
            Some((own, earlier)) if own == invocation && earlier != Some(view) => {
                if writes || self.is_written {
                    return Err(Fault::Undefined("two variables share memory but are not Aliased"));
                }
                self.by = Some((invocation, None));
            }
            Some((own, _)) if own == invocation => self.is_written |= writes,
            _ => *self = Claim { by: Some((invocation, Some(view))), is_written: writes },
        }
        Ok(())
    }
}
