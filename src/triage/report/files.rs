//! The files of a report, and the index. All are made from `report.json` alone.

use super::{
    Report,
    listing::{listing, numbered_listing},
    markdown::{block, code, folded, plain},
};
use crate::{
    case::{Case, SourceKind},
    check::Blame,
    execute::{Validation, stage_name},
    format,
    ir::Module,
    known::{KnownEntry, KnownList, Traits},
    reduce::{Meaning, renumbered},
    triage::bug::{Bug, Bytes, Reduced},
};
use similar::TextDiff;

const MAX_TRANSFORMATIONS_SHOWN: usize = 20;
const MAX_ORIGINS_SHOWN: usize = 5;

/// A file's name and contents.
pub type File = (String, Vec<u8>);

/// The name of the file that a compiler was given as it was written.
pub fn source_name(bug: &Bug) -> String {
    let module = bug
        .case
        .case()
        .and_then(|case| Module::from_bytes(&case.seed.module).ok())
        .unwrap_or_default();
    let stage = module.entry_points().next().and_then(|entry| stage_name(entry).ok());
    let is_glsl = bug.finding.source.as_ref().is_some_and(|it| it.kind == SourceKind::Glsl);
    format!("original.{}", stage.filter(|_| is_glsl).unwrap_or("wgsl"))
}

impl Reduced {
    /// The module, its listing and its inputs, as `STEM.spv` and so on.
    fn files(&self, stem: &str) -> [File; 3] {
        [
            (format!("{stem}.spv"), self.module.0.clone()),
            (format!("{stem}.spvasm"), self.assembly().into()),
            (format!("{stem}.inputs.json"), self.inputs.clone().into()),
        ]
    }

    fn assembly(&self) -> String {
        let text = |module: Module| {
            // A reduced module has other ids than the assembler's only if its failure needs them.
            let (flag, text) = match renumbered(&module) {
                Some(words) if words[5..] != module.to_words()[5..] => {
                    (" --preserve-numeric-ids", numbered_listing(&module))
                }
                _ => ("", listing(&module)),
            };
            format!("; spirv-as --target-env spv{}{flag}\n{text}", module.version())
        };
        self.module.module().map(text).unwrap_or_default()
    }
}

impl Report {
    /// What goes wrong, on one line.
    pub fn title(&self) -> String {
        let (signature, subjects) = (&self.bug.finding.signature, self.cause.suspects());
        match subjects.is_empty() {
            true => signature.to_string(),
            false => format!("{signature} ({})", Vec::from_iter(subjects).join(", ")),
        }
    }

    /// `new`, `known` or `ours`.
    pub fn status(&self) -> &'static str {
        match &self.bug.finding {
            finding if finding.is_ours() => "ours",
            finding if finding.known_as.is_some() => "known",
            _ => "new",
        }
    }

    /// The files of a known entry with this name. None unless this is a new bug of a compiler.
    pub fn known_entry(&self, name: &str) -> Option<Vec<File>> {
        let reduced = self.bug.reduced.as_ref().filter(|_| self.status() == "new")?;
        let entry = KnownEntry {
            name: name.to_owned(),
            title: self.title(),
            signatures: self.signatures.iter().cloned().collect(),
            traits: self.cause.traits().map(str::to_owned).collect(),
            options: self.bug.finding.options.clone(),
            ..KnownEntry::default()
        };
        let json = serde_json::to_string_pretty(&entry).ok()? + "\n";
        Some(
            reduced
                .files(name)
                .into_iter()
                .chain([(format!("{name}.json"), json.into())])
                .collect(),
        )
    }

    /// Whether an entry of a list has its signature, and a construct that the reduced module has.
    pub fn is_explained_by(&self, known: &KnownList) -> bool {
        self.bug.reduced.as_ref().and_then(|reduced| reduced.module.module()).is_some_and(
            |module| {
                let traits = Traits::among(&module, &Default::default(), |_| true);
                let signature = &self.bug.finding.signature;
                known.0.iter().any(|it| it.signatures.contains(signature) && it.fits(&traits))
            },
        )
    }

    /// Whether its known entry would name only traits that many other bugs have too.
    pub fn is_vague(&self) -> bool {
        !self.cause.is_rare()
    }

    pub(super) fn files(&self) -> Vec<File> {
        let mut files =
            vec![("report.md", self.markdown().into()), ("variant.case", self.bug.case.0.clone())];
        if let Some(case) = self.bug.case.case() {
            let sequence: Vec<_> = case.transformations().cloned().collect();
            files.extend([
                ("original.spv", case.seed.module.clone()),
                ("original.facts", format::facts_to_json(&case.seed.facts).into()),
                ("original.inputs.json", case.seed.inputs.clone().into()),
                ("variant.inputs.json", case.variant_inputs().into()),
                ("variant.transformations", format::sequence_to_bytes(&sequence)),
                ("variant.transformations_json", format::sequence_to_json(&sequence).into()),
            ]);
        }
        files.extend(self.bug.variant.as_ref().map(|variant| ("variant.spv", variant.0.clone())));
        let named = files.into_iter().map(|(name, contents)| (name.to_owned(), contents));
        let source = self
            .bug
            .finding
            .source
            .iter()
            .map(|it| (source_name(&self.bug), it.text.clone().into()));
        named
            .chain(source)
            .chain(self.bug.reduced.iter().flat_map(|reduced| reduced.files("reduced")))
            .collect()
    }

    fn markdown(&self) -> String {
        let finding = &self.bug.finding;
        let mut parts = vec![format!("# {}", plain(&self.title()))];
        parts.push(match &finding.fault {
            Blame::Ours => {
                "**This is a bug in spirv-morph or a false fact, not a compiler bug.**".to_owned()
            }
            Blame::Compiler(name) => format!("**Compiler:** {}", plain(name)),
        });
        parts.extend(
            finding
                .known_as
                .iter()
                .map(|name| format!("This matches the known entry {}.", code(name))),
        );
        parts.push(format!("**Expected:** {}", match &finding.fault {
            Blame::Ours => "the variant is valid, computes what the original does, and keeps every fact true.",
            _ if finding.signature.is_wrong_result() => "the compiler's output computes what its input does.",
            _ if finding.signature.is_of_interface() => "a pipeline sees the same interface in the compiler's output.",
            _ => "the module compiles to valid output, or is refused as unsupported.",
        }));
        parts.extend(["**Actual:**".to_owned(), block("text", &finding.detail)]);

        parts.push("## To reproduce".to_owned());
        if let Some(reduced) = &self.bug.reduced {
            parts.extend(["`reduced.spv`:".to_owned(), block("text", &reduced.assembly())]);
            if reduced.inputs.trim() != "{}" {
                let inputs = [block("json", &reduced.inputs)];
                parts.push(folded("reduced.inputs.json, in 32-bit words", &inputs));
            }
        }
        if let Some(source) = &finding.source {
            parts.extend([format!("`{}`:", source_name(&self.bug)), block("text", &source.text)]);
        }
        if let Some(commands) = self.own_commands() {
            parts.extend([
                block("sh", &commands),
                "Or, with all of spirv-morph's checks:".to_owned(),
            ]);
        }
        parts.push(block("sh", &self.command));
        parts.extend(self.bug.reduced.iter().map(assurances));

        let mut history = self.bug.case.case().map(|case| self.history(&case)).unwrap_or_default();
        let shown: Vec<_> =
            self.origins.iter().take(MAX_ORIGINS_SHOWN).map(|origin| code(origin)).collect();
        let more = if self.origins.len() > shown.len() { ", …" } else { "" };
        history.push(format!("Seen {} time(s): {}{more}", self.origins.len(), shown.join(", ")));
        parts.push(folded("How it was found", &history));
        parts.join("\n\n") + "\n"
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

/// `index.md`.
pub fn index(reports: &[Report]) -> String {
    let mut text = "# Reports\n\n| Report | Status | What goes wrong | Seen | Transformations | Lines |\n|---|---|---|---|---|---|\n".to_owned();
    for report in reports {
        let (name, bug) = (&report.name, &report.bug);
        let lines =
            bug.reduced.as_ref().map_or("-".to_owned(), |reduced| reduced.lines.to_string());
        let (status, title, seen) = (report.status(), plain(&report.title()), report.origins.len());
        text += &format!(
            "| [{name}]({name}/report.md) | {status} | {title} | {seen} | {} | {lines} |\n",
            bug.transformations.1
        );
    }
    text
}
