//! A command's list of passes, which a job can replace by a list of the same passes.

use super::{
    Template,
    attempt::{Attempt, EMPTY_SHADER, Feed},
    template::PASSES,
};
use crate::{case::Options, process::Limits, transform::Choices};

/// The longest list that is drawn.
const MAX_DRAWN: u32 = 24;

/// A pass of spirv-opt that refuses to run unless another has just run.
const NEEDS: (&str, &str) = ("--merge-return", "--eliminate-dead-branches");

/// A command, split into its passes and the rest.
pub struct PassList {
    /// With one word that stands for the passes, if there are any.
    frame: Template,
    pub own: Vec<String>,
}

impl PassList {
    /// `given` is what the user has said that the placeholder stands for. spirv-opt is asked.
    pub fn of(template: &Template, given: &[String], limits: &Limits) -> PassList {
        if template.has_passes() || !template.stem().starts_with("spirv-opt") {
            let own = if template.has_passes() { given.to_vec() } else { Vec::new() };
            return PassList { frame: template.clone(), own };
        }
        let (mut arguments, mut own) = (Vec::new(), Vec::new());
        for word in template.arguments() {
            match passes_behind(template, word, limits) {
                passes if passes.is_empty() => arguments.push(word.clone()),
                passes => {
                    arguments.extend(own.is_empty().then(|| PASSES.to_owned()));
                    own.extend(passes);
                }
            }
        }
        PassList { frame: template.with_arguments(arguments), own }
    }

    /// The command with the passes of some options. Those may come from anyone's Case, so they count
    /// only if the user's own command has each of them.
    pub fn chosen(&self, options: &Options) -> Option<Template> {
        let passes = options.passes().filter(|all| all.iter().all(|it| self.own.contains(it)))?;
        Some(self.frame.with_passes(&passes))
    }
}

/// The passes that one of spirv-opt's arguments runs.
fn passes_behind(template: &Template, word: &str, limits: &Limits) -> Vec<String> {
    if !word.starts_with('-') || word == "-o" || word.contains('{') {
        return Vec::new();
    }
    let question = ["--print-all", word, "{in}", "-o", "{out}"].map(str::to_owned);
    let question = template.with_arguments(question.into());
    let said = Attempt::of(&question, &Feed::module(EMPTY_SHADER), limits).map(|it| it.said);
    let said = said.unwrap_or_default();
    let names = said.lines().filter_map(|line| line.strip_prefix("; IR before pass "));
    match Vec::from_iter(names.map(|name| format!("--{}", name.trim()))) {
        // The word may have a parameter that the name lacks.
        one if one.len() == 1 => vec![word.to_owned()],
        several => several,
    }
}

/// A random list of the passes in another, in any order and with repeats.
pub fn draw(own: &[String], seed: u64) -> Vec<String> {
    let (pool, choices) = (std::collections::BTreeSet::from_iter(own), Choices::new(seed));
    let pool = Vec::from_iter(pool);
    let mut drawn = Vec::new();
    for _ in 0..choices.between(1, MAX_DRAWN.min(2 * pool.len() as u32)) {
        let pass = pool[choices.below(pool.len())];
        drawn.extend(own.iter().find(|first| (&**pass, &***first) == NEEDS).cloned());
        drawn.push(pass.clone());
    }
    drawn
}
