//! What a fuzz target does before libFuzzer reads its command line, so that plain `cargo fuzz run`
//! needs no preparation.

use crate::{
    case::{Case, Seed},
    status::{note, start_log},
};
use std::{
    env,
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
    process::Command,
};

/// libFuzzer's default length leaves a Case no room to grow. With the tens of thousands of features that a
/// compiler has, its entropic schedule would take two thirds of the time. And to count how often an edge
/// is taken would fill the corpus with inputs that are only larger.
const DEFAULTS: [&str; 3] = ["-max_len=65536", "-entropic=0", "-use_counters=0"];

/// With these flags, libFuzzer works on given inputs, and an empty folder is meant to be empty.
const OTHER_WORK: [&str; 4] = ["-merge", "-set_cover_merge", "-minimize_crash", "-seed_inputs"];

/// The first thing that [`fuzz_harness!`](crate::fuzz_harness) runs.
pub fn launch() {
    #[cfg(feature = "cli")]
    if env::var_os(crate::status::AS_CLI).is_some() {
        std::process::exit(crate::cli::status().into());
    }
    start_log();
    let words = Vec::from_iter(env::args_os().skip(1));
    let (flags, paths): (Vec<_>, Vec<_>) =
        words.iter().partition(|word| word.as_encoded_bytes().starts_with(b"-"));
    let has =
        |start: &str| flags.iter().any(|it| it.as_encoded_bytes().starts_with(start.as_bytes()));
    let folders = Vec::from_iter(paths.into_iter().map(PathBuf::from));
    if OTHER_WORK.into_iter().any(has) || !folders.iter().all(|path| path.is_dir()) {
        return;
    }
    let is_empty = |folder: &PathBuf| fs::read_dir(folder).is_ok_and(|mut it| it.next().is_none());
    if let Some(corpus) = folders.first().filter(|_| folders.iter().all(is_empty)) {
        match write_seeds(corpus) {
            Ok(count) => {
                note(format_args!("spirv-morph: wrote {count} seeds to {}", corpus.display()))
            }
            Err(error) => {
                note(format_args!("spirv-morph: cannot seed {}: {error}", corpus.display()))
            }
        }
    }
    let is_missing = |flag: &&str| flag.split_inclusive('=').next().is_some_and(|name| !has(name));
    let mut missing = Vec::from_iter(DEFAULTS.into_iter().filter(is_missing));
    // libFuzzer would cut off a longer input, where by default it takes the longest for its limit.
    let files = folders.iter().filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten();
    if files.filter_map(|file| file.metadata().ok()).any(|file| file.len() > 65536) {
        missing.retain(|flag| *flag != DEFAULTS[0]);
    }
    if !missing.is_empty() {
        start_again(&missing, &words);
    }
}

fn write_seeds(corpus: &Path) -> io::Result<usize> {
    for seed in Seed::embedded() {
        let (name, bytes) = Case::corpus_file(seed);
        fs::write(corpus.join(name), bytes)?;
    }
    Ok(Seed::embedded().len())
}

/// libfuzzer-sys gives no access to libFuzzer's command line, so this process is replaced by one that
/// has the flags. If that fails it goes on without them.
fn start_again(flags: &[&str], words: &[OsString]) {
    let Ok(mut command) = env::current_exe().map(Command::new) else { return };
    command.args(flags).args(words);
    #[cfg(unix)]
    let _ = std::os::unix::process::CommandExt::exec(&mut command);
}
