//! Judges the GLSL, HLSL, MSL or WGSL that a command has written.

use crate::{
    check::{Rejection, Stages},
    compilers::module_of_wgsl,
    execute::{Language, Translation},
    format::decode_text,
};

/// Runs the stage `output-format`, and the checks below it.
pub fn check(stages: &mut Stages<'_>, language: Language, output: &[u8]) {
    let read = || {
        decode_text(output).map_err(|cause| Rejection::Error {
            kind: format!("not {}", language.title()),
            message: format!("the output is no text: {cause}"),
        })
    };
    let Some(text) = stages.run("output-format", read) else { return };
    stages.keep(language, &text);
    let (module, inputs) = (stages.job.module, stages.job.inputs);
    let mut entries = module.entry_points();
    let entry = entries.next().filter(|_| entries.next().is_none() || language == Language::Wgsl);
    // Only GLSL leaves a constant open in a way that its helper passes on.
    let keeps_constants = ["constant_id", "local_size_x_id"].iter().any(|word| text.contains(word));
    let is_specialised = module.globals().any(|it| inputs.specialisation(it).is_some());
    let Some(entry) = stages.prepare("output-entry", || match entry {
        Some(_) if is_specialised && !keeps_constants => {
            Err("the inputs specialise a constant that the text has fixed".into())
        }
        _ => entry.ok_or("which entry point the text is for is unknown".to_owned()),
    }) else {
        return;
    };
    let translation = Translation::declared(language, &text, entry);
    let first = stages.count();
    stages.text_output("output", &translation, &|_, _, _| None);
    if language == Language::Wgsl && stages.has_passed(first) {
        // Tint gives no module, so naga makes the one that is run, and Tint has the last word on it.
        let made = stages.below("output-valid").prepare("output-module", || {
            module_of_wgsl(&text).map_err(|_| "naga cannot read it".into())
        });
        let first = stages.count();
        if let Some(module) = made {
            stages.compare_module("output-result", &module);
        }
        stages.review(first, |stages, _, finding| stages.on_wgsl_result(&translation, finding));
    }
}
