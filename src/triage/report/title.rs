//! Says on one line what goes wrong, and what sets it off.

use super::Report;
use crate::{
    case::PASSES,
    check::{Artifact, Finding, generalise},
    execute::pattern,
};

/// A title names so many constructs at most.
const MAX_CONSTRUCTS: usize = 3;
const MAX_MESSAGE: usize = 90;

/// The innermost cause in an error's message, without what is particular to one module. Where no
/// trait stands out, it is all that tells apart two errors with one signature. None unless the
/// message is a compiler's chain of causes on one line.
pub fn gist(finding: &Finding) -> Option<String> {
    if finding.is_ours() || finding.signature.is_wrong_result() || finding.detail.contains('\n') {
        return None;
    }
    innermost(&finding.detail).map(generalise)
}

fn innermost(message: &str) -> Option<&str> {
    // What follows a quotation mark may be any instruction.
    let message = message.split('`').next()?;
    message.rsplit(": ").find(|part| !part.is_empty()).filter(|&part| part != message)
}

/// What an error says, for a reader: its innermost cause, without places and handles.
fn message(finding: &Finding) -> Option<String> {
    let mut lines = finding.detail.lines();
    let line = lines.clone().find(|line| !line.contains("WARNING: ")).or(lines.next())?;
    // The fields of a struct that is printed for debugging are no causes.
    let line = line.split(" { ").next()?;
    let quoted =
        pattern!(r"(?:ERROR: \d+:\d+|error(?:\[\w+\])?|panicked at \S+): (.+)").captures(line);
    let whole = (!line.contains(": ")).then_some(line);
    let cause = quoted.and_then(|it| it.get(1)).map(|it| it.as_str());
    let cause = cause.or_else(|| innermost(line)).or(whole)?;
    let cause = pattern!(r"^line \d+: |^(?:error: )+").replace(cause, "");
    let cause = pattern!(r"\[\d+\]").replace_all(&cause, "…");
    cause.contains(' ').then(|| cause.trim().chars().take(MAX_MESSAGE).collect())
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
        let options = finding
            .options
            .iter()
            .filter(|(name, _)| !["front", "wgsl.seed", PASSES].contains(name));
        let options =
            options.map(
                |(name, value)| if value == "on" { name.into() } else { format!("{name}={value}") },
            );
        let constructs = self.cause.named().take(MAX_CONSTRUCTS).map(str::to_owned);
        let constructs = Vec::from_iter(constructs.chain(options.take(MAX_CONSTRUCTS))).join(", ");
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
        // The signature of a rule of Vulkan's, of an interface or of a command is short and says enough.
        let is_own = what.starts_with("VUID")
            || finding.signature.is_of_interface()
            || stage == "compile"
            || stage.ends_with("-bounds");
        let message = message(self.shown()).filter(|_| !is_own);
        // A signature has no numbers, so a command's own line says more.
        let said = what.strip_prefix("rejected: ").and_then(|general| {
            finding
                .detail
                .lines()
                .find(|line| generalise(line) == general && line.len() <= MAX_MESSAGE)
        });
        let message = message.as_deref().or(said).unwrap_or(what.trim_start_matches("rejected: "));
        let verb = if what.starts_with("panic") { "panics" } else { "fails" };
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
            _ => format!("{stage} {verb} ({message})"),
        }
    }
}
