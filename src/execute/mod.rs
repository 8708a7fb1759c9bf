//! The outside programs that judge or run a module or a text. The reference interpreter is in
//! `interp`.

pub mod cross;
pub mod dispatch;
pub mod glsl;
pub mod helpers;
pub mod hlsl;
pub mod metal;
mod rebind;
mod tokens;
mod translation;
mod validator;
#[cfg(feature = "vulkan")]
pub mod vulkan;

pub use rebind::Rebound;
pub use tokens::{is_name, tokens};
pub use translation::{Language, Resource, Slots, Translation, stage_name};
pub use validator::Validation;

/// A regular expression that is compiled once.
macro_rules! pattern {
    ($text:literal) => {{
        static PATTERN: std::sync::LazyLock<regex_lite::Regex> =
            std::sync::LazyLock::new(|| $crate::execute::compile_pattern($text));
        &*PATTERN
    }};
}
pub(crate) use pattern;

#[expect(clippy::expect_used, reason = "each is a literal, and the tests use them all")]
pub fn compile_pattern(text: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(text).expect("a pattern is well formed")
}
