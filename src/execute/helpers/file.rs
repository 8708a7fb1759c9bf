//! Compiles a user's GLSL file. That needs glslang, whichever helpers are chosen to judge.

use super::{Helper, REMEDY, Reply};
use serde_json::json;
use std::path::Path;

/// The SPIR-V for a user's GLSL file, and its text with what it includes if it includes anything.
pub fn glsl_file(
    text: &str,
    stage: &str,
    path: &Path,
) -> Result<(Vec<u32>, Option<String>), String> {
    let glslang = Helper::Glslang;
    glslang
        .timed(|host| host.open(glslang))
        .map_err(|why| format!("GLSL needs glslang, which cannot be used ({why}); {REMEDY}"))?;
    let ask = |request| match glslang.timed(|host| host.ask(glslang, &request)) {
        Reply::Rejected(message) => Err(format!(
            "glslang says: {}",
            message.lines().find(|it| it.contains("ERROR")).unwrap_or(&message)
        )),
        Reply::Unable(why) => Err(format!("glslang: {why}")),
        reply => Ok(reply),
    };
    let folder =
        std::path::absolute(path).ok().and_then(|it| Some(it.parent()?.to_str()?.to_owned()));
    let whole = match text
        .contains("#include")
        .then(|| ask(json!({"text": text, "stage": stage, "includes": folder})))
        .transpose()?
    {
        Some(Reply::Text(whole)) => Some(whole),
        _ => None,
    };
    match ask(json!({"text": whole.as_deref().unwrap_or(text), "stage": stage, "vulkan": true}))? {
        Reply::Words(words) => Ok((words, whole)),
        _ => Err("glslang answered out of turn".into()),
    }
}
