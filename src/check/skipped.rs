//! The stages that a user has turned off, to give the others more time.

use std::{
    env,
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering},
    },
};

/// The environment variable that lists them, with commas between.
const SKIP: &str = "SPIRV_MORPH_SKIP";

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

/// Says which stages are off, if any are.
pub fn skipped_stages() -> Option<String> {
    let names = Vec::from_iter(SKIPPED.iter().map(|(name, _)| name.as_str())).join(", ");
    (!names.is_empty())
        .then(|| format!("{SKIP} turns off these stages and those below them: {names}"))
}

/// A warning for each name that no stage has had. Only a compiler knows its stages, so a misspelt one
/// shows no sooner than after a run.
pub fn unmet_stages() -> impl Iterator<Item = String> {
    let unmet = SKIPPED.iter().filter(|(_, was_met)| !was_met.load(Ordering::Relaxed));
    unmet.map(|(name, _)| format!("{SKIP} lists `{name}`, but the run came to no such stage"))
}
