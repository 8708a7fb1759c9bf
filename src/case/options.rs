//! A compiler's options, which are part of the input.

use crate::transform::Choices;
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, fmt};

/// The option that holds a list of passes, with spaces between them.
pub const PASSES: &str = "passes";

/// An option that a compiler has.
#[derive(Clone, Copy, Debug)]
pub struct OptionSpec {
    pub name: &'static str,
    /// The first is the default, and one that is listed twice is drawn twice as often. If there are none, it takes any number, and 0 is the default.
    pub values: &'static [&'static str],
    /// How often a draw gives it another value than the default.
    pub percent: usize,
    /// Whether it chooses which stages run. A finding then needs it, whatever an experiment on
    /// its own stages says.
    pub picks_stages: bool,
}

impl OptionSpec {
    pub const fn new(name: &'static str, values: &'static [&'static str], percent: usize) -> Self {
        OptionSpec { name, values, percent, picks_stages: false }
    }

    fn default_value(&self) -> &'static str {
        self.values.first().unwrap_or(&"0")
    }

    fn check(&self, value: &str) -> Result<(), String> {
        match self.values {
            [] if value.parse::<u32>().is_err() => Err("a whole number below 2^32".to_owned()),
            [_, ..] if !self.values.contains(&value) => {
                let mut values = self.values.to_vec();
                values.dedup();
                Err(format!("one of {}", values.join(", ")))
            }
            _ => Ok(()),
        }
        .map_err(|wanted| format!("the option {} is `{value}`, and must be {wanted}", self.name))
    }
}

/// The value of each option that is not at its default, by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Options(BTreeMap<String, String>);

impl Options {
    pub const DEFAULT: &'static Options = &Options(BTreeMap::new());

    /// The options that a number stands for. 0 stands for the defaults.
    pub fn drawn(specs: &[OptionSpec], number: u32) -> Options {
        let choices = Choices::new(number.into());
        let changed = specs.iter().filter(|spec| number != 0 && choices.chance(spec.percent));
        let value = |spec: &OptionSpec| match spec.values {
            [] => choices.between(1, 9999).to_string(),
            [_, others @ ..] => others[choices.below(others.len())].to_owned(),
        };
        changed.map(|spec| (spec.name.to_owned(), value(spec))).collect()
    }

    /// The options that a user has given, without those at their defaults. The last of a name counts.
    pub fn read(pairs: Vec<(String, String)>, specs: &[OptionSpec]) -> Result<Options, String> {
        let mut options = Options::from_iter(pairs);
        options.check(specs)?;
        options.0.retain(|name, value| {
            !specs.iter().any(|it| it.name == name && it.default_value() == value)
        });
        Ok(options)
    }

    /// Fails with the first name or value that a compiler does not have.
    pub fn check(&self, specs: &[OptionSpec]) -> Result<(), String> {
        self.iter().try_for_each(|(name, value)| match specs.iter().find(|it| it.name == name) {
            Some(spec) => spec.check(value),
            None if specs.is_empty() => {
                Err(format!("this compiler has no options, such as {name}"))
            }
            None => {
                let names: Vec<_> = specs.iter().map(|spec| spec.name).collect();
                Err(format!("no option is called `{name}`; there are {}", names.join(", ")))
            }
        })
    }

    pub fn value<'a>(&'a self, spec: &OptionSpec) -> &'a str {
        self.get(spec.name).unwrap_or(spec.default_value())
    }

    /// The value of an option, if one was given.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    #[must_use]
    pub fn with(&self, spec: &OptionSpec, value: &str) -> Options {
        let mut options = self.without(spec.name);
        if value != spec.default_value() {
            options.0.insert(spec.name.to_owned(), value.to_owned());
        }
        options
    }

    /// The passes to run in place of the compiler's own list.
    pub fn passes(&self) -> Option<Vec<String>> {
        Some(self.get(PASSES)?.split_whitespace().map(str::to_owned).collect())
    }

    #[must_use]
    pub fn with_passes(&self, passes: &[String]) -> Options {
        let mut options = self.clone();
        options.0.insert(PASSES.to_owned(), passes.join(" "));
        options
    }

    #[must_use]
    pub fn without(&self, name: &str) -> Options {
        let mut options = self.clone();
        options.0.remove(name);
        options
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }
}

impl FromIterator<(String, String)> for Options {
    fn from_iter<T: IntoIterator<Item = (String, String)>>(pairs: T) -> Options {
        Options(pairs.into_iter().collect())
    }
}

/// As `--option` takes them.
impl fmt::Display for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.iter().map(|(name, value)| format!("{name}={value}")).collect();
        f.write_str(&pairs.join(","))
    }
}
