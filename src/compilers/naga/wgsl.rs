//! naga's WGSL writer. What it writes is read back by naga, and judged by Tint.

use super::{
    errors::{self, rejection},
    ir::Ir,
    options::{Settings, WGSL_EXPLICIT_TYPES},
    spirv,
};
use crate::{
    check::{Job, Pace, Rejection, Stages},
    execute::{Language, Translation, tokens},
    interp::Inputs,
    ir::Module,
};
use naga::back::wgsl::{self, WriterFlags};

/// Words that only naga's WGSL has.
const EXTENSIONS: &[&str] = &[
    "i64",
    "u64",
    "f64",
    "i16",
    "u16",
    "early_depth_test",
    "coherent",
    "volatile",
    "binding_array",
    "subgroupBarrier",
];

/// Standard WGSL asks for these, where naga does not.
const DIRECTIVES: &str = "enable subgroups; diagnostic(off, derivative_uniformity); diagnostic(off, subgroup_uniformity); ";

/// Whether only naga's WGSL has a token. A 64-bit number may stand without the name of its type.
fn is_extension(token: &str) -> bool {
    let is_wide_number = token.starts_with(|c: char| c.is_ascii_digit())
        && ["li", "lu", "lf"].iter().any(|suffix| token.ends_with(suffix));
    is_wide_number || token.starts_with("wgpu_") || EXTENSIONS.contains(&token)
}

pub fn write(ir: &Ir, settings: Settings<'_>) -> Result<String, Rejection> {
    let flags = if settings.is_on(WGSL_EXPLICIT_TYPES) {
        WriterFlags::EXPLICIT_TYPES
    } else {
        WriterFlags::empty()
    };
    wgsl::write_string(&ir.module, &ir.info, flags).map_err(|error| rejection(&error))
}

/// Reads what [`write`] has made of a module.
pub fn read_back(text: &str, source: &Module, inputs: &Inputs) -> Result<Ir, Rejection> {
    let module = naga::front::wgsl::parse_str(text)
        .map_err(|error| errors::in_wgsl("naga cannot read its own WGSL", &error, text))?;
    let again = Ir::validated(module, None)?;
    Ok(again.resolved(source, inputs, None)?.unwrap_or(again))
}

/// Runs the stage `wgsl-out`, and those below it.
pub fn check(stages: &mut Stages<'_>, ir: &Ir, settings: Settings<'_>) -> Option<()> {
    let Job { module: source, inputs, pace, .. } = stages.job;
    let text = stages.run("wgsl-out", || write(ir, settings))?;
    stages.keep(Language::Wgsl, &text);
    // To read the text back takes as long as all the writers do.
    if pace == Pace::Bare {
        return Some(());
    }
    let again = stages.run("wgsl-in", || read_back(&text, source, inputs))?;
    if stages.job.has_helper(Language::Wgsl)
        && let Some(entry) = source.entry_points().next()
        && !tokens(&text).any(is_extension)
    {
        let standard = format!("{DIRECTIVES}{text}");
        stages.text_output(
            "wgsl",
            &Translation::declared(Language::Wgsl, &standard, entry),
            &|_, _, _| None,
        );
    }
    let options = spirv::unguarded(spirv::version(source, settings));
    let words = stages.run("wgsl-spv-out", || spirv::write_with(&again, &options))?;
    stages.output("wgsl-spv", &words);
    Some(())
}
