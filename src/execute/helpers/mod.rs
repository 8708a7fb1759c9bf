//! The outside compilers that judge text, each kept running in a child process.
//!
//! A host is a short script in `hosts/` around one helper's library or command. It reads a request
//! and writes a [`Reply`], each a line of JSON. A helper that is missing, crashes or hangs is never a
//! finding: its stage has no verdict.

mod file;
mod host;

pub use file::glsl_file;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;
use std::{
    cell::RefCell,
    env,
    io::{self, Write},
    sync::{
        Once,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

/// The environment variable that lists the helpers to use, or says `none`.
const SELECTION: &str = "SPIRV_MORPH_HELPERS";

const REMEDY: &str = "`scripts/tools` in spirv-morph's repository installs it";

const MAX_REMEMBERED_ANSWERS: usize = 256;

/// An outside program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Helper {
    Glslang,
    Mesa,
    /// The user's dxc, or else Slang.
    Hlsl,
    Clang,
    Tint,
    Cross,
}

/// What a helper has made of a request.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reply {
    /// The first reply: its name and version, or else why it cannot work.
    Ready(String),
    Missing(String),
    Words(Vec<u32>),
    Text(String),
    /// The buffers after a dispatch.
    Rows(Vec<Vec<u32>>),
    /// It finds fault with what it was given, in these words.
    Rejected(String),
    /// It could not do the work. The reason is worded alike for every input.
    Unable(String),
}

/// Why a helper gave nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trouble {
    /// It finds fault with what it was given, in these words.
    Rejected(String),
    /// It gave no answer. The reason is worded alike for every input.
    Unable(String),
}

impl Trouble {
    pub fn unable(reason: impl ToString) -> Trouble {
        Trouble::Unable(reason.to_string())
    }
}

#[derive(Default)]
struct State {
    is_chosen: bool,
    host: host::Host,
    /// Its latest answers, by request. Fuzz inputs that share a seed repeat the requests for that
    /// seed.
    answers: FxHashMap<String, Reply>,
    time: Duration,
}

thread_local! {
    static STATES: RefCell<[State; Helper::ALL.len()]> = RefCell::new(chosen_states());
}

/// How many threads wait for a helper.
static WAITING: AtomicUsize = AtomicUsize::new(0);

fn say(line: std::fmt::Arguments<'_>) {
    _ = writeln!(io::stderr(), "spirv-morph: {line}");
}

/// This crate's own tests take only the helpers that they ask for, as each call takes a while.
fn chosen_states() -> [State; Helper::ALL.len()] {
    static WARNING: Once = Once::new();
    let listed = if cfg!(test) { "none".into() } else { env::var(SELECTION).unwrap_or_default() };
    let names: Vec<_> = listed.split(',').map(str::trim).filter(|it| !it.is_empty()).collect();
    let keys = Helper::ALL.map(Helper::key);
    let unknown = names.iter().find(|name| **name != "none" && !keys.contains(name));
    if let Some(name) = unknown {
        let keys = keys.join(", ");
        WARNING.call_once(|| {
            say(format_args!("{SELECTION} names `{name}`, which is not one of {keys}, or none"));
        });
    }
    keys.map(|key| State {
        is_chosen: names.is_empty() || names.contains(&key),
        ..State::default()
    })
}

/// Leaves on only these helpers for the calling test.
#[cfg(test)]
pub fn choose(helpers: &[Helper]) {
    for helper in Helper::ALL {
        helper.with(|state| state.is_chosen = helpers.contains(&helper));
    }
}

/// Whether any thread waits for a helper.
pub fn is_busy() -> bool {
    WAITING.load(Ordering::Relaxed) > 0
}

impl Helper {
    pub const ALL: [Helper; 6] =
        [Helper::Glslang, Helper::Mesa, Helper::Hlsl, Helper::Clang, Helper::Tint, Helper::Cross];

    /// Its name in `SPIRV_MORPH_HELPERS`, and that of its host.
    fn key(self) -> &'static str {
        ["glslang", "mesa", "hlsl", "clang", "tint", "cross"][self as usize]
    }

    /// What it is called while its version is unknown.
    pub fn title(self) -> &'static str {
        ["glslang", "Mesa", "dxc or Slang", "clang", "Tint", "SPIRV-Cross"][self as usize]
    }

    /// What is lost without it.
    fn purpose(self) -> &'static str {
        match self {
            Helper::Glslang => "the stages glsl-valid, glsl-result and glsl-in are off",
            Helper::Mesa => "findings in GLSL have no second opinion",
            Helper::Hlsl => "the stages hlsl-valid and hlsl-result are off",
            Helper::Clang => "the stages msl-valid and msl-result are off",
            Helper::Tint => {
                "the stage wgsl-valid is off, and findings in WGSL have no second opinion"
            }
            Helper::Cross => {
                "the stage glsl-in is off, and findings in HLSL and MSL have no control"
            }
        }
    }

    fn with<T>(self, work: impl FnOnce(&mut State) -> T) -> T {
        STATES.with_borrow_mut(|states| work(&mut states[self as usize]))
    }

    /// Runs something that waits for it, and counts the time.
    fn timed<T>(self, work: impl FnOnce(&mut host::Host) -> T) -> T {
        WAITING.fetch_add(1, Ordering::Relaxed);
        let start = Instant::now();
        let result = self.with(|state| {
            let result = work(&mut state.host);
            state.time += start.elapsed();
            result
        });
        WAITING.fetch_sub(1, Ordering::Relaxed);
        result
    }

    /// Whether the user leaves it on. It may still be missing.
    pub fn is_chosen(self) -> bool {
        self.with(|state| state.is_chosen)
    }

    /// How long this thread has waited for it.
    pub fn time(self) -> Duration {
        self.with(|state| state.time)
    }

    /// Its name and version. It is started if need be, and a missing one is mentioned once.
    pub fn name(self) -> Result<String, Trouble> {
        static MENTIONS: [Once; Helper::ALL.len()] = [const { Once::new() }; Helper::ALL.len()];
        let title = self.title();
        if !self.is_chosen() {
            return Err(Trouble::Unable(format!("{SELECTION} leaves {title} out")));
        }
        self.timed(|host| host.open(self)).map_err(|why| {
            MENTIONS[self as usize].call_once(|| {
                say(format_args!(
                    "{title} cannot be used ({why}), so {}. {REMEDY}.",
                    self.purpose()
                ));
            });
            Trouble::Unable(format!("{title} cannot be used; {REMEDY}"))
        })
    }

    fn reply_to(self, request: &Value) -> Reply {
        let ask = || self.timed(|host| host.ask(self, request));
        // The others run shaders, and clang's host runs the last one that it was given.
        if !matches!(self, Helper::Glslang | Helper::Hlsl | Helper::Cross) {
            return ask();
        }
        let key = request.to_string();
        if let Some(reply) = self.with(|state| state.answers.get(&key).cloned()) {
            return reply;
        }
        let reply = ask();
        self.with(|State { answers, .. }| {
            if answers.len() == MAX_REMEMBERED_ANSWERS {
                answers.clear();
            }
            answers.insert(key, reply.clone());
        });
        reply
    }

    /// Gives its answer, unless that is a rejection or a failure.
    pub fn ask(self, request: &Value) -> Result<Reply, Trouble> {
        self.name()?;
        match self.reply_to(request) {
            Reply::Rejected(message) => Err(Trouble::Rejected(message)),
            Reply::Unable(why) => Err(Trouble::Unable(format!("{}: {why}", self.title()))),
            reply => Ok(reply),
        }
    }

    /// [`Helper::ask`], for an answer of words.
    pub fn words(self, request: &Value) -> Result<Vec<u32>, Trouble> {
        match self.ask(request)? {
            Reply::Words(words) => Ok(words),
            _ => Err(Trouble::unable("an answer out of turn")),
        }
    }
}
