//! Bars for long work. They are drawn only where standard error is a terminal.

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use std::{sync::OnceLock, time::Duration};

static BARS: OnceLock<MultiProgress> = OnceLock::new();

/// A bar for so many items, or a spinner if there is no end in sight. It goes when it is dropped.
pub fn bar(length: Option<u64>) -> ProgressBar {
    let template = match length {
        Some(_) => "{bar:24} {pos}/{len}, {eta} left {wide_msg}",
        None => "{spinner} {wide_msg}",
    };
    let style = ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar());
    let bar = length.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style);
    let bar = BARS.get_or_init(MultiProgress::new).add(bar.with_finish(ProgressFinish::AndClear));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

/// Prints with the bars out of the way.
pub fn above_bars(print: impl FnOnce()) {
    match BARS.get() {
        Some(bars) => bars.suspend(print),
        None => print(),
    }
}
