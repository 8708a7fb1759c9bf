//! Features of a module that tell apart failures with one signature.
//!
//! Known entries name traits, so a trait keeps its name and its meaning once it is released.

mod declarations;
mod operations;
mod shapes;

use crate::{analysis::Analyses, ir::Module};
use std::collections::BTreeSet;

/// Traits by name, each with its test.
type Table<Test> = &'static [(&'static str, Test)];

/// A set of traits, such as `OpSDiv on unsigned` or `loop exit inside a switch`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Traits(BTreeSet<String>);

impl Traits {
    /// The traits of a valid module.
    pub fn of(module: &Module, analyses: &Analyses) -> Traits {
        let mut names: BTreeSet<String> = operations::of(module).collect();
        names.extend(
            declarations::of(module).chain(shapes::of(module, analyses)).map(str::to_owned),
        );
        Traits(names)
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
