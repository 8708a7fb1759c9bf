//! Which traits of a reduced module are likely its bug, and which only carry it.
//!
//! Reduction leaves the instructions that go wrong, and whatever it takes to bring them operands
//! and to show their result. The second kind differs from seed to seed, and is nearly always drawn
//! from a few everyday opcodes. So a bug is told by its rarest traits. The limit: two bugs with one
//! signature that share a rare opcode or shape get one report.

use crate::oracle::Traits;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Rarity {
    /// Nearly no module does without it.
    #[default]
    Plumbing,
    /// It often brings a value from one place or type to another.
    Everyday,
    Rare,
}

const PLUMBING: &[&str] = &[
    "OpAccessChain",
    "OpBranch",
    "OpConstant",
    "OpConstantComposite",
    "OpConstantFalse",
    "OpConstantTrue",
    "OpLoad",
    "OpReturn",
    "OpStore",
    "OpVariable",
];

/// Starts of names.
const EVERYDAY: &[&str] = &[
    "OpBitcast",
    "OpBranchConditional",
    "OpComposite",
    "OpConstantNull",
    "OpConvert",
    "OpFAdd",
    "OpFMul",
    "OpFOrd",
    "OpFSub",
    "OpFunction",
    "OpIAdd",
    "OpIEqual",
    "OpIMul",
    "OpINotEqual",
    "OpISub",
    "OpLoopMerge",
    "OpPhi",
    "OpReturnValue",
    "OpSGreater",
    "OpSLess",
    "OpSelect",
    "OpUGreater",
    "OpULess",
    "OpVectorShuffle",
    "conditional back edge",
    "single-block loop",
    "value used after its loop",
];

/// An opcode's trait without the class of its operands, or a shape as it is.
fn subject(name: &str) -> &str {
    match name.split_once(' ') {
        Some((opcode, _)) if name.starts_with(char::is_uppercase) => opcode,
        _ => name,
    }
}

fn rarity(subject: &str) -> Rarity {
    match subject {
        _ if PLUMBING.contains(&subject) => Rarity::Plumbing,
        _ if EVERYDAY.iter().any(|start| subject.starts_with(start)) => Rarity::Everyday,
        _ => Rarity::Rare,
    }
}

/// Whether a module has a rare opcode or shape that an earlier one lacks. A reduction that brings
/// one in may have wandered to another bug.
pub fn adds_rare_trait(now: &Traits, earlier: &Traits) -> bool {
    now.since(earlier).any(|name| name == subject(name) && rarity(name) == Rarity::Rare)
}

/// The traits that every reduced module of one bug has.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Cause(BTreeSet<String>);

impl Cause {
    /// The traits that reduction kept.
    pub(super) fn of(reduced: &Traits, variant: &Traits) -> Cause {
        Cause(reduced.iter().filter(|name| variant.contains(name)).map(str::to_owned).collect())
    }

    /// For a fault of ours, which has no reduced module: the guilty kind of transformation.
    pub(super) fn guilty(transformation: &str) -> Cause {
        Cause([transformation.to_owned()].into())
    }

    pub(super) fn is_rare(&self) -> bool {
        self.rarity() == Rarity::Rare
    }

    fn rarity(&self) -> Rarity {
        self.0.iter().map(|name| rarity(subject(name))).max().unwrap_or_default()
    }

    /// The rarest traits.
    pub fn traits(&self) -> impl Iterator<Item = &str> {
        let rarest = self.rarity();
        self.0.iter().map(String::as_str).filter(move |name| rarity(subject(name)) == rarest)
    }

    /// The opcodes and shapes of [`Cause::traits`].
    pub fn subjects(&self) -> BTreeSet<&str> {
        self.traits().map(subject).collect()
    }

    /// Whether two failures with one signature are likely one bug. A message says a lot, so only
    /// rare traits speak against it; for a wrong result, traits must speak for it.
    pub(super) fn is_like(&self, other: &Cause, has_message: bool) -> bool {
        let (ours, theirs) = (self.subjects(), other.subjects());
        match (self.is_rare(), other.is_rare()) {
            (true, true) => !ours.is_disjoint(&theirs),
            _ if has_message => true,
            (false, false) => ours.is_subset(&theirs) || theirs.is_subset(&ours),
            _ => false,
        }
    }

    /// Forgets what another module of the same bug does without.
    pub(super) fn narrow(&mut self, other: &Cause) {
        self.0.retain(|name| other.0.contains(name));
    }
}
