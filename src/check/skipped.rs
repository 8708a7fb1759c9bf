//! The stages that a user has turned off, to give the others more time.

use std::{
    env,
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering},
    },
};

/// The environment variable that lists them, with commas between.
pub const SKIP: &str = "SPIRV_MORPH_SKIP";

/// Each name, and whether a compiler has come to a stage of that name.
static SKIPPED: LazyLock<Vec<(String, AtomicBool)>> = LazyLock::new(|| {
    let list = env::var(SKIP).unwrap_or_default();
    let names = list.split(',').map(str::trim).filter(|name| !name.is_empty());
    names.map(|name| (name.to_owned(), AtomicBool::new(false))).collect()
});

pub(super) fn is_skipped(stage: &str) -> bool {
    let listed = SKIPPED.iter().find(|(name, _)| name == stage);
    listed.inspect(|(_, was_met)| was_met.store(true, Ordering::Relaxed)).is_some()
}

/// What the list has come to so far. Only a compiler knows its stages, so a misspelt one shows no sooner.
pub fn skipped_stages() -> impl Iterator<Item = String> {
    SKIPPED.iter().map(|(name, was_met)| match was_met.load(Ordering::Relaxed) {
        true => format!("{SKIP} has turned off {name}, and the stages below it"),
        false => format!("{SKIP} lists `{name}`, but the run came to no such stage"),
    })
}
