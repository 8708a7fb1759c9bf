//! `report.md`: the text to paste into a compiler's tracker.

use super::{
    Report,
    files::source_name,
    listing::listing,
    markdown::{MAX_BLOCK_LINES, block, code, folded, plain},
    quote::{quote, text_of},
};
use crate::{
    case::Case,
    check::{Artifact, Blame, Finding, Method, REDUCED_MODULE, Stack},
    execute::{Language, Validation},
    format,
    ir::Module,
    reduce::Meaning,
    triage::bug::{Bytes, Reduced},
};
use similar::TextDiff;

const MAX_TRANSFORMATIONS_SHOWN: usize = 20;
const MAX_ORIGINS_SHOWN: usize = 5;
const MAX_FRAMES_SHOWN: usize = 8;

/// The smallest shader that shows a bug, as text.
pub struct Reproducer {
    /// The file that the compiler reads.
    pub name: String,
    pub text: String,
    /// The command that makes the file from the text, if that is a listing.
    pub assembler: Option<String>,
}

impl Reproducer {
    /// Lines for a shell that make the file. None if it is too long for an issue.
    fn making(&self) -> Option<String> {
        if self.text.lines().count() > MAX_BLOCK_LINES - 10 {
            return None;
        }
        // No line of the text may end the here-document.
        let mut ends = (0..).map(|count| format!("EOF{}", "_".repeat(count)));
        let end = ends.find(|end| self.text.split(['\n', '\r']).all(|line| line.trim() != end))?;
        let name = shell_words::quote(&self.name);
        let start = match &self.assembler {
            Some(assembler) => format!("{assembler} -o {name} -"),
            None => format!("cat > {name}"),
        };
        Some(format!("{start} <<'{end}'\n{}\n{end}", self.text.trim_end()))
    }
}

impl Report {
    /// The failure, as the reproducer has it.
    pub fn shown(&self) -> &Finding {
        self.bug.exhibit.as_ref().map_or(&self.bug.finding, |exhibit| &exhibit.finding)
    }

    /// None for a fault of ours, which lies in the sequence.
    pub fn reproducer(&self) -> Option<Reproducer> {
        let input = self.bug.exhibit.as_ref().and_then(|exhibit| exhibit.input.as_ref());
        let (name, text, assembler) = match (input, &self.bug.finding.source) {
            (Some(input), _) => (input.name.clone(), text_of(&input.contents)?, None),
            (None, Some(source)) => (source_name(&self.bug), source.text.clone(), None),
            (None, None) => {
                let (assembler, listing) = self.bug.reduced.as_ref()?.assembly()?;
                (REDUCED_MODULE.into(), listing, Some(assembler))
            }
        };
        Some(Reproducer { name, text, assembler })
    }

    /// The name and the text of what the compiler wrote.
    pub fn output(&self) -> Option<(&str, String)> {
        let output = self.bug.exhibit.as_ref()?.output.as_ref()?;
        Some((&output.name, text_of(&output.contents)?))
    }

    pub fn markdown(&self) -> String {
        let finding = self.shown();
        let mut parts = vec![format!("# {}", plain(&self.title())), self.heading()];
        parts.extend(finding.stack.as_deref().map(stack));
        parts.extend(self.quotation());
        parts.extend(self.instructions());
        parts.extend(self.bug.reduced.iter().map(assurances));
        let inputs = self.bug.reduced.iter().map(|it| &it.inputs).filter(|it| it.trim() != "{}");
        parts.extend(
            inputs.map(|it| folded("What it runs on, in 32-bit words", &[block("json", it)])),
        );

        let mut history = self.bug.case.case().map(|case| self.history(&case)).unwrap_or_default();
        history.push(format!("Its signature is {}.", code(&finding.signature.to_string())));
        let known = self.bug.finding.known_as.iter();
        history.extend(known.map(|name| format!("It matches the known entry {}.", code(name))));
        if self.method().is_some() {
            history.extend([
                "This runs all of spirv-morph's checks:".into(),
                block("sh", &self.command),
            ]);
        }
        let shown = Vec::from_iter(self.origins.iter().take(MAX_ORIGINS_SHOWN).map(|it| code(it)));
        let more = if self.origins.len() > shown.len() { ", …" } else { "" };
        history.push(format!("Seen {} time(s): {}{more}", self.origins.len(), shown.join(", ")));
        parts.push(folded("How it was found", &history));
        parts.join("\n\n") + "\n"
    }

    fn heading(&self) -> String {
        let finding = self.shown();
        let culprit = match &finding.fault {
            Blame::Ours => {
                "**This is a bug in spirv-morph or a false fact, not a compiler bug.**".into()
            }
            Blame::Compiler(name) => format!("**Compiler:** {}", plain(name)),
        };
        let expected = match &finding.fault {
            Blame::Ours => {
                "the variant is valid, computes what the original does, and keeps every fact true."
            }
            _ if finding.signature.is_wrong_result() => {
                "the compiler's output computes what its input does."
            }
            _ if finding.signature.is_of_interface() => {
                "a pipeline sees the same interface in the compiler's output."
            }
            _ => "the shader compiles to valid output, or is refused as unsupported.",
        };
        format!(
            "{culprit}\\\n**Expected:** {expected}\\\n**Actual:**\n{}",
            block("text", &finding.detail)
        )
    }

    fn quotation(&self) -> Option<String> {
        let output = self.bug.exhibit.as_ref()?.output.as_ref()?;
        let input = self.reproducer().filter(|it| it.assembler.is_some()).map(|it| it.text);
        let lines = quote(&output.contents, self.shown(), &input.unwrap_or_default());
        let language = match output.contents {
            Artifact::Spirv(_) => "text",
            Artifact::Text { language, .. } => language.extension(),
        };
        let quoted = block(language, &lines.join("\n"));
        (!lines.is_empty())
            .then(|| format!("The fault is in these lines of {}:\n{quoted}", code(&output.name)))
    }

    fn method(&self) -> Option<&Method> {
        self.bug.exhibit.as_ref()?.method.as_ref()
    }

    /// The command of a common program that rejects the output.
    fn judge(&self) -> Option<String> {
        let output = self.bug.exhibit.as_ref()?.output.as_ref()?;
        let (name, detail) = (shell_words::quote(&output.name), &self.shown().detail);
        match &output.contents {
            Artifact::Spirv(words) if detail.contains("not valid SPIR-V") => {
                let version = Module::from_words(words).unwrap_or_default().version();
                Some(format!("spirv-val --target-env {} {name}", version.vulkan_env()))
            }
            _ if detail.contains("not valid SPIR-V") => {
                Some("spirv-val --target-env vulkan1.3 output.spv".into())
            }
            Artifact::Text { language: Language::Glsl, text }
                if detail.contains("not valid GLSL") =>
            {
                let dialect = if text.contains("set = ") { " -V -o /dev/null" } else { "" };
                (!name.ends_with(".glsl")).then(|| format!("glslangValidator{dialect} {name}"))
            }
            _ => None,
        }
    }

    fn instructions(&self) -> Vec<String> {
        let reproducer = self.reproducer();
        let making = reproducer.as_ref().and_then(Reproducer::making);
        let place = match (self.method(), reproducer.filter(|_| making.is_none())) {
            (None, _) => "in this report's folder".into(),
            (_, Some(long)) => format!("beside the attached {}", code(&long.name)),
            _ => "in an empty folder".to_owned(),
        };
        let is_panic = self.shown().detail.starts_with("panicked at");
        let build = if is_panic { ", with a debug build" } else { "" };
        let start = |lines: Vec<String>| {
            let lines = Vec::from_iter(making.clone().into_iter().chain(lines));
            format!("**To reproduce,** {place}{build}:\n{}", block("sh", &lines.join("\n")))
        };
        match self.method() {
            None => vec![start(vec![self.command.clone()])],
            Some(Method::Commands(lines)) => {
                vec![start(lines.iter().cloned().chain(self.judge()).collect())]
            }
            Some(Method::Rust { why, code }) => {
                vec![
                    start(Vec::new()),
                    format!("{}. Run this instead:\n{}", plain(why), block("rust", code)),
                ]
            }
        }
    }

    fn history(&self, case: &Case) -> Vec<String> {
        let (seed, (before, after)) = (code(&case.seed.name), self.bug.transformations);
        let by = format!("spirv-morph {}", env!("CARGO_PKG_VERSION"));
        let mut parts = Vec::new();
        if after == 0 {
            parts.push(format!("{by} found this in the unchanged shader {seed} (`original.spv`)."));
        } else {
            parts.push(format!(
                "{by} rewrote the shader {seed} (`original.spv`) with transformations that are meant to keep its results. It takes {after} of the {before} transformation(s) to show this (`variant.spv`):"
            ));
            let shown =
                case.transformations().skip(after.saturating_sub(MAX_TRANSFORMATIONS_SHOWN));
            let cut = (after > MAX_TRANSFORMATIONS_SHOWN).then(|| "…".to_owned());
            parts.push(block(
                "text",
                &Vec::from_iter(cut.into_iter().chain(shown.map(format::describe))).join("\n"),
            ));
            let modules = Module::from_bytes(&case.seed.module)
                .ok()
                .zip(self.bug.variant.as_ref().and_then(Bytes::module));
            parts.extend(modules.map(|(original, variant)| {
                let (old, new) = (listing(&original), listing(&variant));
                let diff = TextDiff::from_lines(&old, &new);
                block(
                    "diff",
                    &diff
                        .unified_diff()
                        .context_radius(2)
                        .header("original.spv", "variant.spv")
                        .to_string(),
                )
            }));
        }
        if self.bug.is_cut_short {
            parts.push("The search was cut short, so a smaller reproducer may exist.".to_owned());
        }
        parts
    }
}

fn stack(stack: &Stack) -> String {
    match stack {
        Stack::Missing(why) => format!("There is no stack, as {}.", plain(why)),
        Stack::Frames(frames) => {
            let shown = frames.iter().take(MAX_FRAMES_SHOWN).enumerate();
            let lines = Vec::from_iter(shown.map(|(depth, frame)| format!("#{depth} {frame}")));
            format!("**Stack:**\n{}", block("text", &lines.join("\n")))
        }
    }
}

/// Why the reader can trust that the module is not at fault.
fn assurances(reduced: &Reduced) -> String {
    let validity = match &reduced.validation {
        Validation::Accepted(environment) => {
            format!("`spirv-val --target-env {environment}` accepts the module.")
        }
        Validation::Rejected(_) => {
            "spirv-val rejects the module, so no compiler is to blame.".to_owned()
        }
        Validation::NotRun(reason) => {
            format!("**spirv-val was not run** ({}). Run it before you file this.", plain(reason))
        }
    };
    let meaning = match reduced.meaning {
        Meaning::Defined => "The reference interpreter finds nothing undefined on these inputs.",
        Meaning::Unknown => "The reference interpreter cannot run it.",
        Meaning::Doubtful => {
            "On these inputs it is undefined or does not end, as was the module it came from."
        }
    };
    format!("{validity} {meaning}")
}
