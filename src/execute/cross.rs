//! SPIRV-Cross, which writes the GLSL for a compiler's front end. Its text is also a control: if that
//! fails with a helper too, the helper may be at fault.

use super::{
    Language,
    helpers::{Helper, Reply, Trouble},
    stage_name,
};
use crate::ir::{EntryPoint, Module};
use serde_json::json;

/// One entry point of a module in a language. GLSL is for Vulkan.
pub fn translate(
    module: &Module,
    entry: EntryPoint<'_>,
    language: Language,
) -> Result<String, String> {
    let ask = || {
        let (words, name, stage) = (module.to_words(), entry.name(), stage_name(entry)?);
        Helper::Cross
            .ask(&json!({"words": words, "entry": name, "stage": stage, "language": language}))
    };
    match ask() {
        Ok(Reply::Text(text)) => Ok(text),
        Err(Trouble::Unable(reason)) => Err(reason),
        _ => Err("SPIRV-Cross refuses the module".into()),
    }
}
