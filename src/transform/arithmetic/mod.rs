//! Rewrites of integer and boolean arithmetic: signedness and exact identities.

mod code;
mod formula;
mod opcodes;
mod rules;
mod sites;
#[cfg(test)]
mod tests;

mod add_capability;
mod change_signedness;
mod rewrite;
mod route;

use super::Entry;
use crate::format::proto::*;

pub(super) const ENTRIES: &[Entry] = &[
    Entry::of::<ChangeSignedness>(10),
    Entry::of::<RouteThroughArithmetic>(10),
    Entry::of::<RouteThroughBits>(10),
    Entry::of::<RouteThroughConversion>(6),
    Entry::of::<RouteThroughLogic>(8),
    Entry::of::<RewriteArithmetic>(9),
    Entry::of::<RewriteLogic>(8),
    Entry::of::<AddCapability>(2),
];
