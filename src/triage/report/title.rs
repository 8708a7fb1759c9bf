//! Says on one line what goes wrong, and what sets it off.

use super::Report;
use crate::check::{Artifact, Finding, generalise};

/// A title names so many constructs at most.
const MAX_CONSTRUCTS: usize = 3;

/// The innermost cause in an error's message, without what is particular to one module. Where no
/// trait stands out, it is all that tells apart two errors with one signature. Other text has none.
pub fn gist(finding: &Finding) -> Option<String> {
    if finding.is_ours() || finding.signature.is_wrong_result() || finding.detail.contains('\n') {
        return None;
    }
    // What follows a quotation mark may be any instruction.
    let message = finding.detail.split('`').next()?;
    message
        .rsplit(": ")
        .find(|part| !part.is_empty())
        .filter(|&part| part != message)
        .map(generalise)
}

impl Report {
    /// `COMPILER [PASS]: WHAT, with CONSTRUCTS`.
    pub fn title(&self) -> String {
        let finding = &self.bug.finding;
        if finding.is_ours() {
            let guilty = self.cause.suspects().into_iter().map(|kind| format!(" ({kind})"));
            return format!("{}{}", finding.signature, String::from_iter(guilty));
        }
        let pass = finding.guilty_pass().map(|pass| format!(" {pass}")).unwrap_or_default();
        let constructs = Vec::from_iter(self.cause.named().take(MAX_CONSTRUCTS)).join(", ");
        let with = if constructs.is_empty() { "" } else { ", with " };
        format!("{}{pass}: {}{with}{constructs}", finding.signature.oracle(), self.what())
    }

    fn what(&self) -> String {
        let (finding, exhibit) = (&self.bug.finding, self.bug.exhibit.as_ref());
        let signature = finding.signature.to_string();
        let (check, what) = signature.split_once(": ").unwrap_or_default();
        let stage = check.rsplit('/').next().unwrap_or_default();
        let output =
            exhibit.and_then(|it| it.output.as_ref()).map(|output| match output.contents {
                Artifact::Spirv(_) => "SPIR-V",
                Artifact::Text { language, .. } => language.title(),
            });
        let output = output.unwrap_or("its output");
        let first_line =
            Finding { detail: finding.detail.lines().take(1).collect(), ..finding.clone() };
        // A chain of variants says less than the message that it stands for.
        let is_chain = !what.contains(' ') || what.contains('/');
        let message = gist(&first_line)
            .filter(|it| is_chain && it.contains(' ') && !what.starts_with("VUID"));
        let message = message.as_deref().unwrap_or(what.trim_start_matches("rejected: "));
        match finding.crash_site() {
            Some(site) if what.ends_with(')') => format!("{what} in {}", site[0]),
            _ if finding.signature.is_wrong_result() => format!("wrong result in {output}"),
            _ if finding.signature.is_of_interface() => {
                format!("another interface in {output} ({message})")
            }
            _ if stage.ends_with("-valid")
                || stage.ends_with("-spirv-val")
                || stage == "wgsl-in" =>
            {
                format!("invalid {} ({message})", output.trim_start_matches("its "))
            }
            _ if stage == "compile" || stage.ends_with("-bounds") => message.to_owned(),
            _ => format!("{stage} fails ({message})"),
        }
    }
}
