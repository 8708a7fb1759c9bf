//! The files of a report, and the index. All are made from `report.json` alone.

use super::{
    Report,
    listing::{listing, numbered_listing},
    markdown::plain,
    quote::text_of,
};
use crate::{
    case::SourceKind,
    check::{Artifact, Document},
    execute::stage_name,
    format,
    ir::Module,
    known::{KnownEntry, KnownList},
    reduce::renumbered,
    triage::bug::{Bug, Reduced},
};
use std::path::Path;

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
        let assembly =
            self.assembly().map(|(assembler, listing)| format!("; {assembler}\n{listing}"));
        [
            (format!("{stem}.spv"), self.module.0.clone()),
            (format!("{stem}.spvasm"), assembly.unwrap_or_default().into()),
            (format!("{stem}.inputs.json"), self.inputs.clone().into()),
        ]
    }

    /// The command that assembles its listing, and the listing.
    pub fn assembly(&self) -> Option<(String, String)> {
        let module = self.module.module()?;
        // A reduced module has other ids than the assembler's only if its failure needs them.
        let (flag, text) = match renumbered(&module) {
            Some(words) if words[5..] != module.to_words()[5..] => {
                (" --preserve-numeric-ids", numbered_listing(&module))
            }
            _ => ("", listing(&module)),
        };
        Some((format!("spirv-as --target-env spv{}{flag}", module.version()), text))
    }
}

/// The file of a document, and a listing beside SPIR-V.
fn files_of(Document { name, contents }: &Document) -> Vec<File> {
    // The name was read from a file that may come from anyone.
    if Path::new(name).file_name() != Some(name.as_ref())
        || !name.starts_with("output.") && !name.starts_with("reduced.")
    {
        return Vec::new();
    }
    match contents {
        Artifact::Text { text, .. } => vec![(name.clone(), text.clone().into())],
        Artifact::Spirv(words) => {
            let bytes = words.iter().flat_map(|word| word.to_le_bytes()).collect();
            let listing = text_of(contents).map(|text| ("output.spvasm".to_owned(), text.into()));
            [(name.clone(), bytes)].into_iter().chain(listing).collect()
        }
    }
}

impl Report {
    /// The kind of the transformation that brought it about.
    pub fn guilty_transformation(&self) -> Option<&'static str> {
        Some(self.bug.case.case()?.transformations().last()?.name())
    }

    /// `new`, `known` or `ours`.
    pub fn status(&self) -> &'static str {
        match &self.bug.finding {
            finding if finding.is_ours() => "ours",
            finding if finding.known_as.is_some() => "known",
            _ => "new",
        }
    }

    /// The files of a known entry with this name. None unless this is a new bug of a compiler, and
    /// has a reduced module.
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

    /// Whether a list has an entry that resembles it, and that triage has not ruled out.
    pub fn is_explained_by(&self, known: &KnownList) -> bool {
        let Bug { reduced, finding, ruled_out, .. } = &self.bug;
        let module = reduced.as_ref().and_then(|reduced| reduced.module.module());
        module.is_some_and(|it| !known.resembling(&it, &finding.signature).is_subset(ruled_out))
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
            .chain(
                self.bug
                    .exhibit
                    .iter()
                    .flat_map(|it| it.input.iter().chain(&it.output))
                    .flat_map(files_of),
            )
            .chain(self.bug.reduced.iter().flat_map(|reduced| reduced.files("reduced")))
            .collect()
    }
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
