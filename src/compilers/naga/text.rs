//! What naga's GLSL, HLSL and MSL writers have in common.

use super::{
    ir::{Ir, partner},
    options::Settings,
    spirv,
};
use crate::{
    check::{CheckKind, Finding, Rejection, Stages},
    execute::{Language, Slots, Translation, helpers::Trouble},
};

/// A text for some of a module's entry points.
pub struct Written<'ir> {
    pub text: String,
    /// Each with its name in the text.
    pub entries: Vec<(&'ir naga::EntryPoint, String)>,
    pub slots: Slots,
    /// See [`Translation::runnable`].
    pub runnable: Option<Box<Rewrite<'ir>>>,
}

type Rewrite<'ir> = dyn Fn(&str) -> Result<String, Trouble> + 'ir;

/// Runs a writer's stage, and gives its texts to their helper.
#[inline]
pub fn check<'ir>(
    stages: &mut Stages<'_>,
    (ir, settings): (&'ir Ir, Settings<'_>),
    (route, language): (&str, Language),
    write: impl FnOnce() -> Result<Vec<Written<'ir>>, Rejection>,
) {
    if let Some(texts) = stages.run(&format!("{route}-out"), write) {
        judge(stages, (ir, settings), (route, language), &texts);
    }
}

fn judge(
    stages: &mut Stages<'_>,
    (ir, settings): (&Ir, Settings<'_>),
    (route, language): (&str, Language),
    texts: &[Written<'_>],
) {
    let source = stages.job.module;
    // Only the first failure on a path is a finding, and a front end's shows in the SPIR-V too.
    let doubt = |stages: &Stages<'_>, kind: CheckKind, finding: &Finding| {
        let words = crate::panics::catch_panic(|| {
            spirv::write_with(ir, &spirv::unguarded(spirv::version(source, settings)))
        });
        let fails_too = words
            .is_ok_and(|words| words.is_ok_and(|words| stages.fails_too(&words, kind, finding)));
        fails_too
            .then(|| "naga's SPIR-V fails too, so the fault lies before this writer".to_owned())
    };
    stages.keep(language, &Vec::from_iter(texts.iter().map(|it| it.text.as_str())).join("\n"));
    for Written { text, entries, slots, runnable } in texts {
        let runnable = runnable.as_ref().map(|make| || make(text));
        for (own, name) in entries {
            let Some(entry) = partner(source, own) else { continue };
            let runnable = runnable.as_ref().map(|it| it as _);
            stages.text_output(
                route,
                &Translation { language, text, runnable, entry, name: Some(name), slots },
                &doubt,
            );
        }
    }
}
