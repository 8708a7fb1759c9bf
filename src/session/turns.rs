//! Which texts get their helper, which takes as long as many steps.
//!
//! Each language has a share of the time. A text with something that its helper has seldom seen may
//! go into debt, so the more that is new in a text, the sooner it runs.

use crate::execute::{Language, is_name, tokens};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::{
    hash::BuildHasher,
    time::{Duration, Instant},
};

/// What a construct is worth, by how often the helper has seen it.
const WORTH: [f64; 3] = [1.0, 0.2, 0.05];

/// A text may overdraw by so many seconds for each factor of e in its worth. The debt thus settles
/// where only the best of the texts get their turn. At the start it allows for every embedded seed.
const SECONDS_OF_DEBT: f64 = 1.2;

/// A helper takes about as long for any text as for so many bytes more.
const OVERHEAD_BYTES: f64 = 4000.0;

/// The share of all time that a language's helper gets. Together they stay below a half.
fn share(language: Language) -> f64 {
    match language {
        Language::Glsl => 0.06,
        Language::Hlsl => 0.16,
        Language::Msl => 0.13,
        Language::Wgsl => 0.01,
    }
}

pub struct HelperTurns {
    start: Instant,
    /// The seconds that each language's texts have taken. A helper's other work, such as second opinions
    /// on what a front end was given, must not cost those texts their turns.
    spent: FxHashMap<Language, f64>,
    /// The languages that have had a turn since they were last charged, with their helpers' clocks then.
    uncharged: FxHashMap<Language, Duration>,
    /// How often each construct has gone to its helper.
    seen: FxHashMap<u64, u8>,
}

impl Default for HelperTurns {
    fn default() -> Self {
        let (spent, uncharged, seen) = Default::default();
        HelperTurns { start: Instant::now(), spent, uncharged, seen }
    }
}

/// The names that a text declares. Each stands between a type and a mark.
fn declared<'t>(tokens: &[&'t str]) -> FxHashSet<&'t str> {
    let is_declaration = |three: &&[&str]| {
        is_name(three[0])
            && !["return", "else", "case"].contains(&three[0])
            && is_name(three[1])
            && ["=", ";", ",", "(", ")", "[", "{", ":"].contains(&three[2])
    };
    tokens.windows(3).filter(is_declaration).map(|three| three[1]).collect()
}

/// Each three tokens in a row, where all numbers are alike and so are all declared names; and each of
/// those names without its digits.
fn constructs(language: Language, text: &str) -> FxHashSet<u64> {
    let tokens = Vec::from_iter(tokens(text).filter(|it| !it.starts_with(char::is_whitespace)));
    let declared = declared(&tokens);
    let kinds = Vec::from_iter(tokens.iter().map(|token| match token {
        _ if token.starts_with(|c: char| c.is_ascii_digit()) => 0,
        _ if declared.contains(token) => 1,
        // A name that is declared in another way, such as after `&`.
        _ if token.contains('_') && token.ends_with(|c: char| c == '_' || c.is_ascii_digit()) => 1,
        _ => FxBuildHasher.hash_one(token),
    }));
    let stems = declared.iter().map(|name| name.replace(|c: char| c.is_ascii_digit(), ""));
    let stems = stems.map(|stem| FxBuildHasher.hash_one((language, stem)));
    kinds.windows(3).map(|three| FxBuildHasher.hash_one((language, three))).chain(stems).collect()
}

impl HelperTurns {
    pub fn admits(&mut self, language: Language, text: &str) -> bool {
        let (clock, spent) = (language.helper().time(), self.spent.get(&language).unwrap_or(&0.0));
        let running = self.uncharged.get(&language).map_or(Duration::ZERO, |&since| clock - since);
        let debt =
            spent + running.as_secs_f64() - share(language) * self.start.elapsed().as_secs_f64();
        // A cheap helper has no need to run far ahead.
        let is_admitted =
            self.admits_in_debt(language, text, debt * share(Language::Msl) / share(language));
        if is_admitted {
            self.uncharged.entry(language).or_insert(clock);
        }
        is_admitted
    }

    /// Charges the turns of a module that has been judged, with the experiments that they have led to.
    pub fn charge(&mut self) {
        for language in Language::ALL {
            if let Some(since) = self.uncharged.remove(&language) {
                *self.spent.entry(language).or_default() +=
                    (language.helper().time() - since).as_secs_f64();
            }
        }
    }

    fn admits_in_debt(&mut self, language: Language, text: &str, debt: f64) -> bool {
        let constructs = Vec::from_iter(constructs(language, text));
        let worth = |key| WORTH.get(self.seen.get(key).map_or(0, |&count| usize::from(count)));
        let worth: f64 = constructs.iter().filter_map(worth).sum();
        let for_its_time = worth * 2.0 * OVERHEAD_BYTES / (OVERHEAD_BYTES + text.len() as f64);
        let is_admitted = debt <= SECONDS_OF_DEBT * for_its_time.ln_1p();
        for &key in constructs.iter().filter(|_| is_admitted) {
            let count = self.seen.entry(key).or_default();
            *count = count.saturating_add(1);
        }
        is_admitted
    }
}

#[cfg(test)]
#[test]
fn only_a_text_with_something_new_runs_in_debt() {
    let mut turns = HelperTurns::default();
    let mut admits = |text, debt| turns.admits_in_debt(Language::Glsl, text, debt);
    for _ in WORTH {
        assert!(admits("int _e1 = local_2 + 3;", 0.0));
    }
    assert!(!admits("int _e7 = global_9 + 40;", 0.001));
    assert!(admits("int _e7 = global_9 + 40;", 0.0));
    assert!(admits("int _e1 = local_2 << 3;", 0.5));
    // A new name is one construct, however often it stands.
    assert!(!admits("int mine = mine + 3;", 2.0));
    assert!(admits("uint x = bitCount(y) ^ z;", 2.0));
}

#[cfg(test)]
#[test]
fn a_share_pays_only_for_the_turns_of_its_texts() {
    let (helper, mut turns) = (Language::Glsl.helper(), HelperTurns::default());
    crate::execute::helpers::choose(&[helper]);
    helper.name().unwrap();
    turns.charge();
    assert!(turns.spent.is_empty());

    let before = helper.time();
    assert!(turns.admits(Language::Glsl, "void main() {}"));
    _ = helper.ask(&serde_json::json!({"text": "void main() {}", "stage": "comp"}));
    turns.charge();
    assert_eq!(turns.spent[&Language::Glsl], (helper.time() - before).as_secs_f64());
}
