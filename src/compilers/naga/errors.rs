//! Tells naga's "I do not support this" from its other errors.

use crate::{
    check::{Rejection, generalise},
    execute::pattern,
};
use std::error::Error;

/// Parts of the names and messages by which naga declares a limit, in lower case.
const LIMITS: &[&str] = &[
    "unsupported",
    "notsupported",
    "not supported",
    "n't support",
    "unimplemented",
    "notimplemented",
    "not implemented",
    "missingfeatures",
    "missingcapabilit",
    "toolow",
    "glsl cannot",
    "glsl has no",
    "unknowninstruction",
    "unknowncapability",
    "specidtoohigh",
    "nonbindingarrayofimageorsamplers",
    "imagemultiplesamplers",
    "multipleimmediatedata",
    // WGSL's static rule for uniformity is stricter than Vulkan's dynamic one.
    "nonuniformcontrolflow",
    "nonuniformworkgroupuniformload",
];

/// Errors that hold the offending expression. Its kind varies for one cause.
const WITH_OPERAND: &[&str] = &["InvalidAccess", "InvalidGlobalVar", "InvalidImageExpression"];

pub fn rejection(error: &(dyn Error + 'static)) -> Rejection {
    let (mut kind, message) = match Rejection::error(error) {
        Rejection::Error { kind, message } => (kind, message),
        unsupported => return unsupported,
    };
    if let Some(variant) =
        WITH_OPERAND.iter().find(|variant| kind.starts_with(&format!("{variant}/")))
    {
        kind.truncate(variant.len());
    }
    // The path only says what kind of code first came across the stray expression.
    if kind.ends_with("/NotInScope") {
        kind = "NotInScope".into();
    }
    // Some limits have a neutral name, and only the innermost message says what they are.
    let (lower, cause) = (kind.to_lowercase(), message.rsplit(": ").next().unwrap_or_default());
    let says_so = ["not supported", "not currently supported"].iter().any(|it| cause.contains(it));
    if says_so || LIMITS.iter().any(|limit| lower.contains(limit)) {
        return Rejection::Unsupported(kind);
    }
    Rejection::Error { kind, message }
}

/// Parts of the messages by which a front end for text declares a limit.
const TEXT_LIMITS: &[&str] = &[
    "not implemented",
    "not yet implemented",
    "not yet supported",
    "not supported",
    "unsupported",
];

pub fn in_wgsl(what: &str, error: &naga::front::wgsl::ParseError, wgsl: &str) -> Rejection {
    let kind = generalise(error.message());
    match TEXT_LIMITS.iter().any(|limit| kind.to_lowercase().contains(limit))
        && !what.contains("its own")
    {
        true => Rejection::Unsupported(kind),
        false => {
            Rejection::Error { kind, message: format!("{what}: {}", error.emit_to_string(wgsl)) }
        }
    }
}

/// naga reads a part of GLSL, and says so by not knowing a name.
pub fn in_glsl(errors: &naga::front::glsl::ParseErrors, glsl: &str) -> Rejection {
    use naga::front::glsl::ErrorKind::*;
    let Some(first) = errors.errors.first() else { return Rejection::error(errors) };
    let kind = generalise(&pattern!(r"'(\w+)'").replace_all(&first.kind.to_string(), "`$1`"));
    let is_limit = match &first.kind {
        InvalidProfile(_)
        | InvalidVersion(_)
        | NotImplemented(_)
        | UnknownType(_)
        | UnknownLayoutQualifier(_) => true,
        UnknownVariable(name) => {
            name.starts_with("gl_") || name == "precise" || glsl.contains("#extension")
        }
        SemanticError(message) if message.starts_with("Unknown function") => true,
        // It has the types and qualifiers of no extension.
        InvalidToken(..) if glsl.contains("#extension") => true,
        // It has no qualifiers for the members of a block.
        InvalidToken(..) => {
            first.kind.to_string().starts_with("Expected Void, Struct or a type, found")
        }
        PreprocessorError(_) => glsl.contains("#extension") || kind.starts_with("NotSupported"),
        _ => TEXT_LIMITS.iter().any(|limit| kind.to_lowercase().contains(limit)),
    };
    match is_limit {
        true => Rejection::Unsupported(kind),
        false => Rejection::Error {
            kind,
            message: format!("naga rejects valid GLSL: {}", errors.emit_to_string(glsl)),
        },
    }
}
