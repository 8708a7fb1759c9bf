//! naga as the compiler under test: each of its front ends, and below one of them all its writers.
//!
//! Some of naga's writers are generic, so they are compiled into the crate that calls them. All
//! that leads to them is `#[inline]`, which makes that crate the fuzz target: it has libFuzzer's
//! counters when this library does not (`scripts/instrument`).

mod errors;
#[cfg(feature = "cli")]
mod exhibit;
mod fronts;
mod glsl;
mod hlsl;
mod import;
mod ir;
mod mistyped;
mod msl;
mod options;
mod spirv;
#[cfg(test)]
mod tests;
mod text;
mod wgsl;

#[cfg(feature = "cli")]
pub use exhibit::snapshot;
pub use import::module_of_wgsl;

use crate::{
    case::{OptionSpec, SourceKind},
    check::{Branch, Compiler, Job, Pace, Stages},
    execute::Language,
    ir::Module,
    transform::Features,
};
use fronts::{Front, Reading};
use ir::{Ir, partner};
use options::{FRONT, OVERRIDES, Settings, ZEROING};

/// The version that `Cargo.toml` pins, and that the known list was made for.
pub const PINNED: &str = "31.0.1";

/// naga, as it was linked in.
pub struct Naga;

/// Which writers a front end feeds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Writers {
    All,
    Spirv,
}

impl Compiler for Naga {
    fn name(&self) -> &str {
        "naga"
    }

    fn version(&self) -> String {
        // naga does not say which version it is, so `build.rs` asks cargo.
        option_env!("SPIRV_MORPH_LINKED_NAGA").unwrap_or(PINNED).to_owned()
    }

    fn features(&self) -> Features {
        // Its reader refuses or misreads each of them.
        Features::empty()
    }

    fn keeps_negative_remainders(&self, module: &Module) -> bool {
        // Its IR has WGSL's `%`, which is `OpSRem`.
        !fronts::has_smod(module)
    }

    fn options(&self) -> &'static [OptionSpec] {
        &options::ALL
    }

    #[cfg(feature = "cli")]
    fn exhibit(
        &self,
        job: Job<'_>,
        finding: &crate::check::Finding,
    ) -> Option<crate::check::Exhibit> {
        exhibit::exhibit(job, finding)
    }

    /// The front end that the options name feeds every writer. If it fails, the next one takes its
    /// place. A wide or thorough job runs the others too, as far as the SPIR-V writer.
    #[inline]
    fn compile(&self, stages: &mut Stages<'_>) {
        let Job { options, source, pace, .. } = stages.job;
        if let Some(source) = source {
            // The file may count on what WGSL promises.
            let options = options.with(FRONT, Front::of(source).name()).without(ZEROING.name);
            stages.start(Branch {
                options: Some(options.clone()),
                source: Some(source),
                is_occasional: true,
                ..Branch::default()
            });
            let (first, settings) = (stages.count(), Settings(&options));
            let reading = Front::read_file(stages, settings, source);
            translate(stages, (reading, first), settings, Writers::All);
        }
        let (mut fronts, mut writers) = (Front::ALL, Writers::All);
        fronts.sort_by_key(|front| front.name() != Settings(options).get(FRONT));
        for front in fronts {
            let is_occasional = writers == Writers::Spirv;
            if is_occasional && !matches!(pace, Pace::Wide | Pace::Thorough) {
                break;
            }
            stages.start(Branch {
                options: Some(options.with(FRONT, front.name())),
                is_occasional,
                ..Branch::default()
            });
            let (first, settings) = (stages.count(), Settings(options));
            let reading = front.read(stages, settings);
            if translate(stages, (reading, first), settings, writers) {
                writers = Writers::Spirv;
            }
        }
    }
}

/// Runs the stages after a front end whose first check has a number. It says whether they got as far
/// as the writers.
#[inline]
fn translate(
    stages: &mut Stages<'_>,
    (reading, first): (Reading, usize),
    settings: Settings<'_>,
    writers: Writers,
) -> bool {
    let (Reading { module, text }, source) = (reading, stages.job.module);
    let spirv = text.is_none().then_some(source);
    let ir = module.and_then(|module| stages.run("validate", || Ir::validated(module, spirv)));
    let has_written = ir
        .and_then(|ir| ir.compacted(stages, settings))
        .and_then(|ir| write(stages, &ir, settings, writers));
    Reading::review(text, stages, first);
    has_written.is_some()
}

#[inline]
fn write(
    stages: &mut Stages<'_>,
    unresolved: &Ir,
    settings: Settings<'_>,
    writers: Writers,
) -> Option<()> {
    let (Job { module: source, inputs, .. }, chosen) =
        (stages.job, unresolved.chosen_entry(settings));
    // An entry point whose results cannot be told from the others' must stay with them.
    let chosen = chosen.and_then(|own| Some((own, partner(source, own)?)));
    let resolved =
        stages.run("overrides", || unresolved.resolved(source, inputs, chosen.map(|it| it.0)))?;
    let ir = resolved.as_ref().unwrap_or(unresolved);
    let all_entries = stages.branch.entry;
    stages.branch.entry = chosen.map(|it| it.1).or(all_entries);

    let has_referee = stages.branch.source.is_none_or(|it| it.kind != SourceKind::WgslByNaga);
    spirv::check(stages, ir, settings, has_referee);
    if writers == Writers::Spirv {
        return Some(());
    }
    text::check(stages.below("overrides"), (ir, settings), ("glsl", Language::Glsl), || {
        glsl::write(ir, settings)
    });
    text::check(stages.below("overrides"), (ir, settings), ("hlsl", Language::Hlsl), || {
        hlsl::write(ir, settings)
    });
    stages.branch.guard = settings.guard(&ir.module);
    text::check(stages.below("overrides"), (ir, settings), ("msl", Language::Msl), || {
        msl::write(ir, settings)
    });
    stages.branch.guard = None;
    let is_resolved = settings.get(OVERRIDES) == "resolved";
    if !is_resolved {
        stages.branch.entry = all_entries;
    }
    wgsl::check(stages.below("overrides"), if is_resolved { ir } else { unresolved }, settings);
    Some(())
}
