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
    case::{OptionSpec, Options},
    check::{Artifact, CheckId, CheckKind, Compiler, Exhibit, Finding, Job, Method},
    compilers::PROCESS,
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

pub fn exhibit(job: Job<'_>, finding: &Finding) -> Option<Exhibit> {
    let path = job.only?;
    if path.iter().any(|check| check.stage == PROCESS) {
        // Nothing can be tried in this process, and the stage that ends it is unknown.
        let line = "naga reduced.spv output.spv output.wgsl output.hlsl output.metal".to_owned();
        let method = job.options.is_empty().then(|| Method::Commands(vec![line]));
        return Some(Exhibit { finding: finding.clone(), input: None, output: None, method });
    }
    let as_found = || Some((Exhibit::observe(&Naga, job, finding)?, path.to_vec()));
    let (mut exhibit, path) = in_wgsl(job, path, finding).or_else(as_found)?;
    if let Some(Artifact::Text { text, .. }) = exhibit.input.as_mut().map(|it| &mut it.contents) {
        *text = without_subgroup_directive(text).trim_start().to_owned();
    }
    let options = exhibit.finding.options.clone();
    let job = Job { options: &options, only: Some(&path), ..job };
    exhibit.method = Some(match cli::commands(job, &mut exhibit) {
        Ok(lines) => Method::Commands(lines),
        Err(why) => Method::Rust { why, code: rust::program(job, &exhibit) },
    });
    Some(exhibit)
}
