//! The input that any bytes decode to. It holds choices and not ids, since a random id would almost
//! never meet a precondition. Its meaning shifts whenever a proposer does, so it is not for storing.

use super::Seed;
use crate::transform::{Entry, entries};
use arbitrary::Arbitrary;
use std::sync::Arc;

/// The most steps that a Plan runs, and that the mutator gives a Case.
pub const MAX_STEPS: usize = 48;

/// A seed and what to do to it.
#[derive(Arbitrary, Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// Picks one of the embedded seeds.
    pub seed: u8,
    pub steps: Vec<Proposal>,
    /// Seeds the choice of the compiler's options. 0 leaves them at their defaults.
    pub options: u32,
}

/// A step before it is resolved.
#[derive(Arbitrary, Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Proposal {
    /// Picks a pass, by weight.
    pub pass: u16,
    /// Seeds the proposer's choices.
    pub choices: u64,
}

impl Plan {
    /// The seed that it picks.
    pub fn seed(&self) -> &'static Arc<Seed> {
        Seed::numbered(self.seed.into())
    }

    /// The steps that count.
    pub fn steps(&self) -> &[Proposal] {
        &self.steps[..self.steps.len().min(MAX_STEPS)]
    }

    /// Bytes from which `Arbitrary` derives this Plan. A list has a set flag before each item.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = vec![self.seed];
        for step in &self.steps {
            bytes.push(1);
            bytes.extend(step.pass.to_le_bytes());
            bytes.extend(step.choices.to_le_bytes());
        }
        if self.options != 0 {
            bytes.push(0);
            bytes.extend(self.options.to_le_bytes());
        }
        bytes
    }
}

impl Proposal {
    /// One that picks a pass.
    pub fn of(entry: &Entry, choices: u64) -> Proposal {
        let earlier = entries().iter().take_while(|it| it.name != entry.name);
        Proposal { pass: earlier.map(|it| it.weight as u16).sum(), choices }
    }

    /// The pass that it picks.
    pub fn entry(self) -> &'static Entry {
        Entry::by_weight(entries().iter(), self.pass.into()).unwrap_or(&entries()[0])
    }
}
