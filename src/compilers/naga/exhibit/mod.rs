//! Shows a bug of naga's as its maintainers would: in WGSL where that will do, and with naga-cli.

mod cli;
mod rust;
mod snapshot;

pub use snapshot::snapshot;

use super::{
    Naga,
    fronts::{Front, without_subgroup_directive},
    options::{FRONT, GLSL_VERSION, HLSL_MODEL, MSL_VERSION, SPV_VERSION, Settings},
};
use crate::{
    case::{OptionSpec, Options, Source, SourceKind},
    check::{Artifact, CheckId, CheckKind, Compiler, Exhibit, Finding, Job, Method},
    compilers::PROCESS,
    execute::pattern,
};

/// The spellings that make printed WGSL shorter.
const TERSE: [&str; 2] = ["wgsl.nesting", "wgsl.short-types"];

/// One of naga's writers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Writer {
    Spv,
    Glsl,
    Hlsl,
    Msl,
    Wgsl,
}

impl Writer {
    const ALL: [Writer; 5] = [Writer::Spv, Writer::Glsl, Writer::Hlsl, Writer::Msl, Writer::Wgsl];

    /// Its module in naga, and the start of its stages' names.
    fn name(self) -> &'static str {
        ["spv", "glsl", "hlsl", "msl", "wgsl"][self as usize]
    }

    /// The option for the version that it writes. WGSL is read back, and written as SPIR-V.
    fn option(self) -> &'static OptionSpec {
        [SPV_VERSION, GLSL_VERSION, HLSL_MODEL, MSL_VERSION, SPV_VERSION][self as usize]
    }

    /// The first writer on a path. Overrides are resolved only for a writer, so any stands for that stage.
    fn on(path: &[CheckId]) -> Option<Writer> {
        let has = |stage: &str| path.iter().any(|check| check.stage == stage);
        let own = Writer::ALL.into_iter().find(|writer| has(&format!("{}-out", writer.name())));
        own.or(has("overrides").then_some(Writer::Spv))
    }
}

/// Whether two findings are one failure. All wrong results of a stage have one signature.
fn is_same(one: &Finding, other: &Finding) -> bool {
    one.signature == other.signature
        && (!one.signature.is_wrong_result()
            || one.detail.lines().next() == other.detail.lines().next())
}

/// The same failure of a writer or of the WGSL front end, in the shortest WGSL that has it.
fn in_wgsl(job: Job<'_>, path: &[CheckId], finding: &Finding) -> Option<(Exhibit, Vec<CheckId>)> {
    let is_wgsl = Settings(job.options).get(FRONT) == Front::Wgsl.name();
    if job.source.is_some() || !is_wgsl && Writer::on(path).is_none() {
        return None;
    }
    let front =
        ["wgsl-print", "wgsl-front"].map(|it| CheckId::new(Naga.name(), it, CheckKind::Compile));
    let below = path.iter().skip_while(|check| check.stage != "validate").cloned();
    let path = if is_wgsl { path.to_vec() } else { front.into_iter().chain(below).collect() };
    let plain = job.options.with(FRONT, Front::Wgsl.name());
    let spellings = TERSE.map(|name| (name, "on")).into_iter().chain(plain.iter());
    let terse: Options = spellings.map(|(name, value)| (name.into(), value.into())).collect();
    let exhibit = [terse, plain].iter().find_map(|options| {
        let exhibit = Exhibit::observe(&Naga, Job { options, only: Some(&path), ..job }, finding);
        exhibit.filter(|exhibit| is_same(&exhibit.finding, finding))
    })?;
    Some((exhibit, path))
}

/// Printed WGSL without what the printer writes for every shader: the function that the entry point
/// only calls, a last `return`, and the directives that naga does not know.
fn tidied(text: &str) -> String {
    let text =
        without_subgroup_directive(text).replace("diagnostic(off, subgroup_uniformity);", "");
    let text = text.trim_start().replace("\n    return;\n}", "\n}");
    let wrapper = pattern!(
        r"(?s)^(.*\n)?fn (\w+)\(\) \{\n((?: [^\n]*\n)*)\}\n(@[^\n]*\nfn \w+\(\) \{\n)    (\w+)\(\);\n\}\n$"
    );
    match wrapper.captures(&text).filter(|parts| parts[2] == parts[5]) {
        Some(parts) => {
            format!("{}{}{}}}\n", parts.get(1).map_or("", |it| it.as_str()), &parts[4], &parts[3])
        }
        None => text,
    }
}

/// The exhibit of printed WGSL once it is tidied, if that has the same failure. It is then a file
/// like a user's, with a path of its own.
fn as_tidy_file(
    job: Job<'_>,
    path: &[CheckId],
    exhibit: &Exhibit,
) -> Option<(Exhibit, Vec<CheckId>)> {
    let Artifact::Text { text, .. } = &exhibit.input.as_ref()?.contents else { return None };
    let below = path.split_first().filter(|(first, _)| first.stage == "wgsl-print")?.1;
    let path = [&[CheckId::new(Naga.name(), "wgsl-file", CheckKind::Compile)], below].concat();
    let (source, options) =
        (Source { kind: SourceKind::WgslByTint, text: tidied(text) }, &exhibit.finding.options);
    let job = Job { source: Some(&source), options, only: Some(&path), ..job };
    let tidy = Exhibit::observe(&Naga, job, &exhibit.finding)?;
    is_same(&tidy.finding, &exhibit.finding).then_some((tidy, path))
}

pub fn exhibit(job: Job<'_>, finding: &Finding) -> Option<Exhibit> {
    let path = job.only?;
    if path.iter().any(|check| check.stage == PROCESS) {
        // Nothing can be tried in this process, and the stage that ends it is unknown.
        let line = "naga reduced.spv output.spv output.wgsl output.hlsl output.metal".to_owned();
        let method = job.options.is_empty().then(|| Method::Commands(vec![line]));
        return Some(Exhibit { finding: finding.clone(), input: None, output: None, method });
    }
    let as_found = || Some((Exhibit::observe(&Naga, job, finding)?, path.to_vec()));
    let (exhibit, path) = in_wgsl(job, path, finding).or_else(as_found)?;
    let (mut exhibit, path) = as_tidy_file(job, &path, &exhibit).unwrap_or((exhibit, path));
    if let Some(Artifact::Text { text, .. }) = exhibit.input.as_mut().map(|it| &mut it.contents) {
        *text = without_subgroup_directive(text).trim_start().to_owned();
    }
    let Finding { options, source, .. } = exhibit.finding.clone();
    let job = Job { options: &options, source: source.as_deref(), only: Some(&path), ..job };
    exhibit.method = Some(match cli::commands(job, &mut exhibit) {
        Ok(lines) => Method::Commands(lines),
        Err(why) => Method::Rust { why, code: rust::program(job, &exhibit) },
    });
    Some(exhibit)
}
