//! How much a trait says about a module.

use crate::known::Traits;

/// From least to most.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rarity {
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
    "value used outside its construct",
];

/// The rarity of an opcode or a shape.
pub fn rarity(subject: &str) -> Rarity {
    match subject {
        _ if PLUMBING.contains(&subject) => Rarity::Plumbing,
        _ if EVERYDAY.iter().any(|start| subject.starts_with(start)) => Rarity::Everyday,
        _ => Rarity::Rare,
    }
}

/// Whether a module has a rare opcode or shape that an earlier one lacks. A reduction that brings
/// one in may have wandered to another bug.
pub fn adds_rare_trait(now: &Traits, earlier: &Traits) -> bool {
    now.since(earlier).any(|name| name == Traits::subject(name) && rarity(name) == Rarity::Rare)
}
