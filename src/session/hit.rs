//! A finding with the step that brought it about.

use crate::{
    case::{Case, Step},
    check::{CheckId, Finding},
    format,
};
use std::fmt;

/// A finding that is not tolerated, and all that is needed to look into it.
#[derive(Clone, Debug)]
pub struct Hit {
    /// What failed.
    pub finding: Finding,
    /// The compiler's checks that lead to it. It is empty for a fault of ours.
    pub path: Vec<CheckId>,
    /// The transformations that applied, up to the guilty one. With no steps, the seed itself fails.
    pub case: Case,
    /// The traits that the guilty step added.
    pub added_traits: Vec<String>,
}

impl Hit {
    /// Letters that are the same for two findings that are likely one bug. Wrong results have no
    /// message, so the traits that their step added count too, or the seed's name if it has no step.
    pub fn token(&self) -> String {
        let mut bucket = self.finding.signature.to_string();
        if self.finding.signature.is_wrong_result() {
            bucket.extend(self.added_traits.iter().map(String::as_str));
            bucket.extend(self.case.steps.is_empty().then_some(&*self.case.seed.name));
        }
        token(&bucket)
    }

    /// What may tell it from another bug with its signature: the traits that were added, and the
    /// guilty pass or else the seed. Each comes with the signature.
    pub fn marks(&self) -> Vec<String> {
        let origin = match self.case.steps.last() {
            Some(step) => step.pass.clone(),
            None => format!("{:08x}", crc32fast::hash(&self.case.seed.module)),
        };
        let marks = self.added_traits.iter().chain([&origin]);
        marks.map(|mark| format!("{} / {mark}", self.finding.signature)).collect()
    }
}

/// A hash in letters, since ClusterFuzz masks digits.
pub fn token(bucket: &str) -> String {
    let hash = crc32fast::hash(bucket.as_bytes());
    (0..8).map(|nibble| char::from(b'g' + (hash >> (4 * nibble) & 15) as u8)).collect()
}

impl fmt::Display for Hit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.finding)?;
        if self.finding.options.get("front").is_some() {
            let stages: Vec<_> = self.path.iter().map(|check| &*check.stage).collect();
            writeln!(f, "stages: {}", stages.join(", "))?;
        }
        writeln!(f, "seed: {}", self.case.seed.name)?;
        let number = self.case.steps.len();
        match (self.case.unresolved, self.case.steps.last()) {
            (Some(proposal), _) => writeln!(
                f,
                "guilty step: {} ({}, while it was proposed)",
                number + 1,
                proposal.entry().name
            )?,
            (None, None) => writeln!(f, "guilty step: none, the unchanged seed fails")?,
            (None, Some(Step { pass, transformations })) => {
                writeln!(f, "guilty step: {number} ({pass})")?;
                transformations
                    .iter()
                    .try_for_each(|message| writeln!(f, "  {}", format::describe(message)))?;
            }
        }
        if self.case.other_inputs.is_some() {
            writeln!(f, "inputs: not the seed's own; `repro -o` writes them")?;
        }
        if !self.added_traits.is_empty() {
            writeln!(f, "added traits: {}", self.added_traits.join("; "))?;
        }
        Ok(())
    }
}
