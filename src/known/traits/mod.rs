//! Features of a module that tell apart failures with one signature, and the places that have them.
//!
//! Known entries name traits, so a trait keeps its name and its meaning once it is released. An
//! operand is followed through copies, since compilers do so too.

mod blocks;
mod declarations;
mod folding;
mod images;
mod instructions;
mod interface;
mod layout;
mod operations;
mod pattern;
mod row_major;
mod scopes;
mod switches;

pub use images::layer_index;
pub use layout::tight_decorations;
pub use pattern::{Remedy, Site, Spot};
pub use switches::falls_into;

use crate::{analysis::Analyses, ir::Module};
use pattern::Pattern;
use std::collections::BTreeSet;

/// The patterns that describe a module in reports, and by which reports are grouped.
const BROAD: &[&[Pattern]] = &[
    declarations::BROAD,
    images::BROAD,
    interface::BROAD,
    instructions::BROAD,
    row_major::BROAD,
    scopes::BROAD,
    blocks::BROAD,
    switches::BROAD,
];

/// Those that pin down one cause for its known entry. Reduction makes and unmakes them at will, so
/// they say nothing about a new bug.
const NARROW: &[&[Pattern]] = &[
    declarations::NARROW,
    folding::NARROW,
    images::NARROW,
    interface::NARROW,
    instructions::NARROW,
    row_major::NARROW,
    scopes::NARROW,
    blocks::NARROW,
    switches::NARROW,
];

fn patterns(tables: &'static [&[Pattern]]) -> impl Iterator<Item = &'static Pattern> {
    tables.iter().copied().flatten()
}

fn all_patterns() -> impl Iterator<Item = &'static Pattern> {
    patterns(BROAD).chain(patterns(NARROW))
}

/// A set of traits, such as `OpSDiv to unsigned` or `loop exit inside a switch`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Traits(BTreeSet<String>);

impl Traits {
    /// The traits that describe a valid module.
    pub fn of(module: &Module, analyses: &Analyses) -> Traits {
        Traits::matching(module, analyses, patterns(BROAD), |_| true)
    }

    /// Every trait that an entry can name and whose [`Traits::subject`] is wanted.
    pub fn among(module: &Module, analyses: &Analyses, is_wanted: impl Fn(&str) -> bool) -> Traits {
        let patterns = all_patterns().filter(|pattern| is_wanted(pattern.name));
        Traits::matching(module, analyses, patterns, &is_wanted)
    }

    fn matching(
        module: &Module,
        analyses: &Analyses,
        patterns: impl Iterator<Item = &'static Pattern>,
        wants_opcode: impl Fn(&str) -> bool,
    ) -> Traits {
        let found = pattern::search(module, analyses, &patterns.collect::<Vec<_>>());
        let names: BTreeSet<_> = found.into_iter().map(|(name, _)| name).collect();
        let names = names.into_iter().map(str::to_owned);
        Traits(operations::of(module, wants_opcode).chain(names).collect())
    }

    /// The places in a valid module that have a trait.
    pub fn sites(module: &Module, analyses: &Analyses, name: &str) -> Vec<Site> {
        match all_patterns().find(|pattern| pattern.name == name) {
            Some(pattern) => {
                let found = pattern::search(module, analyses, &[pattern]);
                found.into_iter().map(|(_, site)| site).collect()
            }
            None => operations::sites(module, name),
        }
    }

    /// Whether there is a trait of this name.
    pub fn exists(name: &str) -> bool {
        all_patterns().any(|pattern| pattern.name == name) || operations::exists(name)
    }

    /// The opcode in a trait such as `OpSDiv to unsigned`, or else the whole name.
    pub fn subject(name: &str) -> &str {
        match name.split_once(' ') {
            Some((opcode, _)) if name.starts_with(char::is_uppercase) => opcode,
            _ => name,
        }
    }

    /// Whether it has a trait.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// The traits, sorted.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    /// The traits that `earlier` lacks, sorted.
    pub fn since<'a>(&'a self, earlier: &'a Traits) -> impl Iterator<Item = &'a str> {
        self.0.difference(&earlier.0).map(String::as_str)
    }
}
