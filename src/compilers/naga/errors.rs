//! Tells naga's "I do not support this" from its other errors.

use crate::check::{Rejection, generalise};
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

/// naga could not read the WGSL that it wrote.
pub fn in_wgsl(error: &naga::front::wgsl::ParseError, wgsl: &str) -> Rejection {
    let message = format!("naga cannot read its own WGSL: {}", error.emit_to_string(wgsl));
    Rejection::Error { kind: generalise(error.message()), message }
}
