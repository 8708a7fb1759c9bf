//! Features of a module that tell apart failures with one signature.
//!
//! Known entries name traits, so a trait keeps its name and its meaning once it is released.

mod declarations;
mod operations;
mod resources;
mod shapes;
mod switches;

use crate::{analysis::Analyses, ir::Module};
use std::collections::BTreeSet;

/// Traits by name, each with its test.
type Table<Test> = &'static [(&'static str, Test)];

/// A set of traits, such as `OpSDiv to unsigned` or `loop exit inside a switch`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Traits(BTreeSet<String>);

impl Traits {
    /// The traits of a valid module.
    pub fn of(module: &Module, analyses: &Analyses) -> Traits {
        Traits::among(module, analyses, |_| true)
    }

    /// Only the traits whose [`Traits::subject`] is wanted, which is quicker.
    pub fn among(module: &Module, analyses: &Analyses, is_wanted: impl Fn(&str) -> bool) -> Traits {
        let named = [
            declarations::of(module, &is_wanted),
            resources::of(module, &is_wanted),
            shapes::of(module, analyses, &is_wanted),
        ];
        let named = named.into_iter().flatten().map(str::to_owned);
        Traits(operations::of(module, &is_wanted).chain(named).collect())
    }

    /// An opcode's trait without the class of its operands, or a shape as it is.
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
