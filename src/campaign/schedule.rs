//! Which variant each run makes. It depends on nothing but the seed and the run's number.

use super::worker::Unchanged;
use crate::case::Seed;
use std::{
    fmt,
    str::FromStr,
    sync::{Arc, OnceLock},
};

/// The longest sequence of a run is one of these. A long variant reaches deep, but nearly always
/// meets a compiler's most common bug, which hides the rest; so most are short.
const LENGTHS: [usize; 8] = [6, 12, 20, 40, 80, 160, 400, 1000];

/// One of several campaigns that share the runs out.
#[derive(Clone, Copy)]
pub struct Shard {
    /// From 1.
    index: u32,
    count: u32,
}

impl FromStr for Shard {
    type Err = &'static str;

    /// Some CI systems count from 0, so 0 is another name for N.
    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((0, count @ 1..)) => Ok(Shard { index: count, count }),
            Some((index @ 1.., count)) if index <= count => Ok(Shard { index, count }),
            _ => Err("it must be I/N with I at most N, such as 2/8"),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// A shader, and how it fares unchanged once a run has needed to know.
pub struct Original {
    pub seed: Arc<Seed>,
    pub unchanged: OnceLock<Unchanged>,
}

/// What one run does.
pub struct Draw {
    /// Its number among the runs of all shards.
    pub number: u64,
    /// The generator's seed.
    pub seed: u64,
    pub max_transformations: usize,
}

pub struct Schedule {
    originals: Vec<Original>,
    seed: u64,
    shard: Shard,
}

impl Schedule {
    pub fn new(seeds: Vec<Arc<Seed>>, seed: u64, shard: Shard) -> Schedule {
        let originals = seeds.into_iter().map(|seed| Original { seed, unchanged: OnceLock::new() });
        Schedule { originals: originals.collect(), seed, shard }
    }

    /// This shard's next run, after it has done `done` of them.
    pub fn draw(&self, done: u64) -> Draw {
        let Shard { index, count } = self.shard;
        let number = done.wrapping_mul(count.into()).wrapping_add(u64::from(index) - 1);
        let seed = mix(mix(self.seed).wrapping_add(number));
        Draw { number, seed, max_transformations: LENGTHS[mix(seed) as usize % LENGTHS.len()] }
    }

    /// Every shader, from the one whose turn it is at a run. Each round starts one further on, so
    /// that no shard is left with a few of them.
    pub fn originals(&self, number: u64) -> impl Iterator<Item = &Original> {
        let count = self.originals.len().max(1) as u64;
        let (before, after) =
            self.originals.split_at((number.wrapping_add(number / count) % count) as usize);
        after.iter().chain(before)
    }
}

/// SplitMix64's step, so that neighbouring seeds share no runs.
fn mix(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}
