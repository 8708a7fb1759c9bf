//! Which texts get their helper, which takes as long as many steps.
//!
//! Each language has a share of the time. A text with something that its helper has seldom seen may
//! go into debt, so the more that is new in a text, the sooner it runs.

use crate::execute::{Language, is_name, tokens};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use std::{hash::BuildHasher, time::Instant};

/// The seconds of debt that each construct allows, by how often the helper has seen it.
const DEBT_PER_CONSTRUCT: [f64; 3] = [0.2, 0.04, 0.01];

/// In a run of a minute, this is enough for every embedded seed.
const MAX_DEBT_SECONDS: f64 = 5.0;

/// The share of all time that a language's helper gets. Together they stay well below a half.
fn share(language: Language) -> f64 {
    match language {
        Language::Glsl => 0.07,
        Language::Hlsl | Language::Msl => 0.12,
        Language::Wgsl => 0.01,
    }
}

pub struct HelperTurns {
    start: Instant,
    /// How often each construct has gone to its helper.
    seen: FxHashMap<u64, u8>,
}

impl Default for HelperTurns {
    fn default() -> Self {
        HelperTurns { start: Instant::now(), seen: FxHashMap::default() }
    }
}

/// Each three tokens in a row, where all numbers are alike, and so are all names that a compiler has
/// numbered.
fn constructs(language: Language, text: &str) -> FxHashSet<u64> {
    let is_numbered = |name: &str| {
        name.starts_with("_e")
            || name.contains('_')
                && name.trim_end_matches('_').ends_with(|c: char| c.is_ascii_digit())
    };
    let kinds =
        tokens(text).filter(|token| !token.starts_with(char::is_whitespace)).map(
            |token| match token {
                _ if token.starts_with(|c: char| c.is_ascii_digit()) => 0,
                _ if is_name(token) && is_numbered(token) => 1,
                _ => FxBuildHasher.hash_one(token),
            },
        );
    let kinds: Vec<_> = kinds.collect();
    kinds.windows(3).map(|three| FxBuildHasher.hash_one((language, three))).collect()
}

impl HelperTurns {
    pub fn admits(&mut self, language: Language, text: &str) -> bool {
        let debt = language.helper().time().as_secs_f64()
            - share(language) * self.start.elapsed().as_secs_f64();
        // A cheap helper has no need to run far ahead.
        self.admits_in_debt(language, text, debt * share(Language::Msl) / share(language))
    }

    fn admits_in_debt(&mut self, language: Language, text: &str, debt: f64) -> bool {
        if debt > MAX_DEBT_SECONDS {
            return false;
        }
        let constructs = Vec::from_iter(constructs(language, text));
        let worth =
            |key| DEBT_PER_CONSTRUCT.get(self.seen.get(key).map_or(0, |&count| usize::from(count)));
        let is_admitted = debt <= constructs.iter().filter_map(worth).sum();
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
    for _ in DEBT_PER_CONSTRUCT {
        assert!(admits("int _e1 = local_2 + 3;", 0.0));
    }
    assert!(!admits("int _e7 = global_9 + 40;", 0.001));
    assert!(admits("int _e7 = global_9 + 40;", 0.0));
    assert!(admits("int _e1 = local_2 << 3;", 0.5));
    assert!(!admits("uint x = bitCount(y) ^ z;", MAX_DEBT_SECONDS + 0.1));
}
