//! Picks the lines of a compiler's output that a report quotes.
//!
//! A reduced module has little but its bug, so the code that was made for it is the code that is wrong.

use super::listing::listing;
use crate::{
    check::{Artifact, Finding},
    execute::pattern,
    ir::Module,
};

const MAX_LINES: usize = 12;

/// The text of an artifact. SPIR-V that cannot be read has none.
pub fn text_of(artifact: &Artifact) -> Option<String> {
    match artifact {
        Artifact::Spirv(words) => Some(listing(&Module::from_words(words).ok()?)),
        Artifact::Text { text, .. } => Some(text.clone()),
    }
}

/// The lines of an output that bear on a finding, without those that the input's listing has too. It is
/// empty if the finding's own message quotes them.
pub fn quote(output: &Artifact, finding: &Finding, input: &str) -> Vec<String> {
    let text = text_of(output).unwrap_or_default();
    let all = Vec::from_iter(text.lines());
    let is_spirv = matches!(output, Artifact::Spirv(_));
    let mut lines = if finding.signature.is_of_interface() {
        let is_port =
            pattern!(r"Op(Member)?Decorate|OpExecutionMode|\[\[|layout|@|\b(in|out) | : ");
        all.iter().copied().filter(|line| is_port.is_match(line)).collect()
    } else if finding.signature.is_wrong_result() || finding.detail.contains("out of bounds") {
        let code = if is_spirv { instructions(&all) } else { statements(&all) };
        let is_new = |line: &&str| input.lines().all(|old| old.trim() != line.trim());
        let new = Vec::from_iter(code.iter().copied().filter(is_new));
        if new.is_empty() { code } else { new }
    } else {
        // glslang names a line, where the other judges print it.
        let named = pattern!(r"ERROR: \d+:(\d+): ").captures(&finding.detail);
        let line = named.and_then(|it| all.get(it[1].parse::<usize>().ok()?.checked_sub(1)?));
        Vec::from_iter(line.copied())
    };
    let indent = lines.iter().map(|line| line.len() - line.trim_start_matches(' ').len()).min();
    lines.iter_mut().for_each(|line| *line = &line[indent.unwrap_or(0)..]);
    if lines.len() > MAX_LINES {
        lines.splice(MAX_LINES / 2..lines.len() - MAX_LINES / 2 + 1, ["…"]);
    }
    lines.into_iter().map(str::to_owned).collect()
}

/// What the functions of a listing do.
fn instructions<'t>(lines: &[&'t str]) -> Vec<&'t str> {
    let code = lines.iter().copied().skip_while(|line| !line.contains(" = OpFunction "));
    let has_choice = lines.iter().any(|line| line.contains("Merge "));
    let is_frame = |line: &str| match has_choice {
        true => pattern!(r"\bOpFunction(End)?\b").is_match(line),
        false => {
            pattern!(r"\bOp(Function|FunctionEnd|Label|Branch|Return)\b|OpFunctionCall %void \S+$")
                .is_match(line)
        }
    };
    code.filter(|line| !is_frame(line)).collect()
}

/// The lines in the functions of a text, but for those that only hand over to another.
fn statements<'t>(lines: &[&'t str]) -> Vec<&'t str> {
    let mut is_in_struct = false;
    let is_statement = |line: &&str| {
        if !line.starts_with(' ') && line.len() > 1 {
            is_in_struct =
                pattern!(r"^(struct|cbuffer)\b|\b(uniform|buffer) \w+ ?\{?$").is_match(line);
        }
        let is_filler =
            pattern!(r"^ *(return;|\w+\(\);|main_?\d*\(.*\);|.*\[\[.*)$").is_match(line);
        line.starts_with(' ') && !is_in_struct && !is_filler
    };
    lines.iter().copied().filter(is_statement).collect()
}

#[cfg(test)]
#[test]
fn a_wrong_result_quotes_statements_and_an_error_its_line() {
    use crate::{
        check::{Blame, Signature},
        execute::Language,
    };
    let text = "struct S {\n    int x;\n};\nvoid main() {\n    s.x = 1;\n    return;\n}\n".into();
    let output = Artifact::Text { language: Language::Glsl, text };
    let quoted =
        |signature, detail| quote(&output, &Finding::new(Blame::Ours, signature, detail), "");
    assert_eq!(quoted(Signature::wrong_result("a", "b"), ""), ["s.x = 1;"]);
    assert_eq!(quoted(Signature::new("a", "b", "c"), "ERROR: 0:2: 'x'"), ["int x;"]);
    assert!(quoted(Signature::new("a", "b", "c"), "ERROR: 0:99: 'x'").is_empty());
}
