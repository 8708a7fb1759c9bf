//! Compiles GLSL with glslang.

use super::{
    Slots, Translation,
    helpers::{Helper, Trouble},
    pattern, stage_name, tokens,
};
use serde_json::json;
use std::cmp::Ordering;

/// The built-in by which a text reads the draw's first instance, if it does.
pub fn base_instance(text: &str) -> Option<&str> {
    pattern!(r"\bgl_BaseInstance(ARB)?\b").find(text).map(|it| it.as_str())
}

fn glslang(text: &str, stage: &str, is_for_vulkan: bool) -> Result<Vec<u32>, Trouble> {
    Helper::Glslang.words(&json!({"text": text, "stage": stage, "vulkan": is_for_vulkan}))
}

/// Whether a text has something that only Vulkan's GLSL has.
pub fn is_for_vulkan(text: &str) -> bool {
    const WORDS: [&str; 8] = [
        "push_constant",
        "constant_id",
        "local_size_x_id",
        "gl_VertexIndex",
        "gl_InstanceIndex",
        "(set = ",
        ", set = ",
        "GL_KHR_vulkan_glsl",
    ];
    WORDS.iter().any(|word| text.contains(word))
}

/// Drivers have these extensions.
fn needs_more_than_glslang_has(text: &str) -> bool {
    let is_early_es = ["#version 300 es", "#version 310 es"].iter().any(|it| text.starts_with(it));
    let lacking = pattern!(
        "#extension GL_(NV_image_formats|ARB_texture_query_levels|EXT_clip_cull_distance)"
    );
    lacking.is_match(text) || is_early_es && text.contains("#extension GL_EXT_texture_shadow_lod")
}

/// Fails if the text is not valid. One whose API is unknown may be for OpenGL or for Vulkan.
pub fn validate(translation: &Translation<'_, '_>) -> Result<(), Trouble> {
    let (text, stage) = (translation.text, stage_name(translation.entry)?);
    let is_open = matches!(translation.slots, Slots::Declared);
    let likely = is_open && is_for_vulkan(text);
    match glslang(text, stage, likely) {
        Err(Trouble::Rejected(_)) if is_open && glslang(text, stage, !likely).is_ok() => Ok(()),
        Err(Trouble::Rejected(_)) if needs_more_than_glslang_has(text) => {
            Err(Trouble::unable("it requires an extension that glslang lacks in this version"))
        }
        result => result.map(drop),
    }
}

/// Where Mesa's errors in a text lie, against glslang's first. They are equal if one is on its line, or if
/// a message names no line. They are greater if Mesa has passed that line.
pub fn place_of_errors(mesa: &str, glslang: &str) -> Ordering {
    let first = pattern!(r"ERROR: \d+:(\d+): ").captures(glslang);
    let Some(first) = first.and_then(|it| it[1].parse::<u32>().ok()) else {
        return Ordering::Equal;
    };
    let errors = pattern!(r"(?m)^\d+:(\d+)\(\d+\): (?:preprocessor )?error").captures_iter(mesa);
    let places =
        Vec::from_iter(errors.filter_map(|it| Some(it[1].parse::<u32>().ok()?.cmp(&first))));
    match places.contains(&Ordering::Equal) {
        true => Ordering::Equal,
        false => places.into_iter().min().unwrap_or(Ordering::Equal),
    }
}

/// Something in a text that glslang is known to compute wrongly. It fills this array from stray memory,
/// so a control may be right by chance.
pub fn mistake_in(text: &str) -> Option<String> {
    let what = "a constant array of one array of matrices";
    pattern!(r"mat\d(x\d)?\[1\](\[\d+\])+\(")
        .is_match(text)
        .then(|| format!("glslang is known to get {what} wrong"))
}

/// Fails if the text is not valid for Vulkan, which has keywords that OpenGL lacks.
pub fn validate_for_vulkan(translation: &Translation<'_, '_>) -> Result<(), Trouble> {
    glslang(translation.text, stage_name(translation.entry)?, true).map(drop)
}

/// The SPIR-V for a valid text.
pub fn compile(translation: &Translation<'_, '_>) -> Result<Vec<u32>, Trouble> {
    let text = translation.runnable_text()?;
    // OpenGL counts instances from the draw's first. For a text that does not ask, that is 0.
    let instance = format!("(gl_InstanceIndex - {})", base_instance(&text).unwrap_or("0"));
    let renamed = tokens(&text).map(|token| match token {
        // glslang defines this macro when it compiles for Vulkan.
        "VULKAN" => "VULKAN_",
        "gl_VertexID" => "gl_VertexIndex",
        "gl_InstanceID" => &instance,
        _ => token,
    });
    glslang(&String::from_iter(renamed), stage_name(translation.entry)?, true).map_err(|trouble| {
        match trouble {
            Trouble::Rejected(_) => Trouble::unable("it is valid for OpenGL, and not for Vulkan"),
            unable => unable,
        }
    })
}
