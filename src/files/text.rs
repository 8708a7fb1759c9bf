//! Makes a module from a WGSL or GLSL file.

use crate::{
    case::{Source, SourceKind},
    compilers::module_of_wgsl,
    execute::{Language, helpers::glsl_file},
    failure::{Failure, InFile},
    format::decode_text,
    ir::Module,
};
use std::path::Path;

const STAGES: [&str; 3] = ["vert", "frag", "comp"];

/// Whether a file is WGSL or GLSL, by its name.
pub fn is_text_shader(path: &Path) -> bool {
    matches!(language(path), Some(Language::Wgsl | Language::Glsl))
}

fn language(path: &Path) -> Option<Language> {
    Language::of_extension(path.extension()?.to_str()?)
}

/// The module for the contents of such a file.
pub fn compile(path: &Path, bytes: &[u8]) -> Result<(Module, Source), Failure> {
    let text = decode_text(bytes).in_file(path)?.into_owned();
    if language(path) == Some(Language::Wgsl) {
        return Ok((
            module_of_wgsl(&text).in_file(path)?,
            Source { kind: SourceKind::WgslByNaga, text },
        ));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let stage = name.rsplit('.').take(2).find(|part| STAGES.contains(part));
    let stage = stage.ok_or("its stage is unknown: call it NAME.vert, NAME.frag or NAME.comp, with or without .glsl").in_file(path)?;
    let (words, whole) = glsl_file(&text, stage, path).in_file(path)?;
    Ok((
        Module::from_words(&words).in_file(path)?,
        Source { kind: SourceKind::Glsl, text: whole.unwrap_or(text) },
    ))
}
