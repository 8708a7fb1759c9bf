//! A finding with the step that brought it about.

use super::{Case, case::Step};
use crate::{
    format,
    ir::Module,
    oracle::{Finding, Signature},
};
use std::fmt;

/// A finding, and all that is needed to look into it.
#[derive(Clone, Debug)]
pub struct Report {
    /// What failed.
    pub finding: Finding,
    /// The transformations that applied, up to the guilty one. With no steps, the seed itself fails.
    pub case: Case,
    /// The module that fails.
    pub variant: Module,
    /// The traits that the guilty step added.
    pub added_traits: Vec<String>,
}

impl Report {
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

    /// Prints the report with the lines by which libFuzzer and ClusterFuzz tell crashes apart, and
    /// ends the process.
    pub(super) fn abort(&self) -> ! {
        let hint = "Run `spirv-morph repro ARTIFACT -o DIR` for the modules.";
        abort_with(&self.token(), &self.finding, format_args!("{self}{hint}"))
    }
}

/// A hash in letters, since ClusterFuzz masks digits.
pub(super) fn token(bucket: &str) -> String {
    let hash = crc32fast::hash(bucket.as_bytes());
    (0..8).map(|nibble| char::from(b'g' + (hash >> (4 * nibble) & 15) as u8)).collect()
}

pub(super) fn abort_with(token: &str, finding: &Finding, text: impl fmt::Display) -> ! {
    let identity = identity(token, &finding.signature);
    super::tell(format_args!("\n==== spirv-morph finding ====\n{text}\n{identity}"));
    std::process::abort()
}

/// The lines by which crashes are told apart. libFuzzer reads the first. ClusterFuzz takes the second
/// and the next two stack frames, and compares them exactly. Real frames change with inlining and with
/// the toolchain, so two fixed ones come first. With a colon before it, `assertion … failed` in a
/// signature would pass for glibc's and replace the token. `scripts/test-grouping` checks all this.
fn identity(token: &str, signature: &Signature) -> String {
    let summary = signature.to_string().replace(':', "");
    format!(
        "DEDUP_TOKEN: {token}\npanic: FuzzerHash={token} {summary}\n    \
         #0 0x0 in spirv_morph::finding\n    #1 0x0 in spirv_morph::harness"
    )
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.finding)?;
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
        if !self.added_traits.is_empty() {
            writeln!(f, "added traits: {}", self.added_traits.join("; "))?;
        }
        Ok(())
    }
}
