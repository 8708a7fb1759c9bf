//! Catches panics where libFuzzer's hook would abort before any unwinding.

use std::{
    backtrace::Backtrace,
    cell::{Cell, RefCell},
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

/// A panic that was caught.
#[derive(Clone, Debug, Default)]
pub struct Panic {
    /// Its message.
    pub message: String,
    /// The file and line.
    pub location: String,
    /// The functions on the stack, the innermost first. Only [`with_stacks`] has them.
    pub frames: Vec<String>,
}

thread_local! {
    static CATCHING: Cell<bool> = const { Cell::new(false) };
    static WANTS_STACKS: Cell<bool> = const { Cell::new(false) };
    static CAUGHT: RefCell<Option<Panic>> = const { RefCell::new(None) };
}

/// Runs `work`, and turns a panic in it into an error without printing. Panics elsewhere still
/// reach the hook that was there before. What `work` changed must not be used after an error.
pub fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, Panic> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let outer = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !CATCHING.get() {
                return outer(info);
            }
            let payload = info.payload();
            let text = payload.downcast_ref::<&str>().copied();
            let text = text.or_else(|| payload.downcast_ref::<String>().map(String::as_str));
            let location = info.location().map(ToString::to_string).unwrap_or_default();
            // The folders above a registry's crate are the user's own, and a report is made public.
            let in_registry =
                location.split_once("/registry/src/").and_then(|(_, it)| it.split_once('/'));
            let location = in_registry.map_or(&*location, |(_, in_crate)| in_crate).to_owned();
            let frames = if WANTS_STACKS.get() { frames() } else { Vec::new() };
            let message = text.unwrap_or("no message").to_owned();
            CAUGHT.set(Some(Panic { message, location, frames }));
        }));
    });
    let was_catching = CATCHING.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CATCHING.set(was_catching);
    result.map_err(|_| CAUGHT.take().unwrap_or_default())
}

/// Runs `work` so that the panics that it catches have their stacks, which is slow.
pub fn with_stacks<T>(work: impl FnOnce() -> T) -> T {
    let wanted = WANTS_STACKS.replace(true);
    let result = work();
    WANTS_STACKS.set(wanted);
    result
}

/// The functions between the start of a panic and the nearest of our own.
fn frames() -> Vec<String> {
    let text = Backtrace::force_capture().to_string();
    let numbered = text.lines().filter_map(|line| line.trim_start().split_once(": "));
    let names = numbered.filter(|(number, _)| number.parse::<u32>().is_ok()).map(|(_, name)| name);
    let below_hook = names.skip_while(|name| !name.contains("rust_end_short_backtrace")).skip(1);
    below_hook.take_while(|name| !name.contains("spirv_morph::")).map(str::to_owned).collect()
}
