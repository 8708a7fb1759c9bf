//! What a session remembers of seeds and steps, so that a mutant pays only for what is new in it.

use super::{Lane, Session, Setup, Trail, lane::Turns};
use crate::{
    case::{Case, Seed, SeedError},
    check::{Reference, Verdict},
    transform::Shader,
};
use rustc_hash::{FxHashMap, FxHashSet};
use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash},
    rc::Rc,
};

const MAX_REMEMBERED_STEPS: usize = 1 << 20;

/// A seed is slow to judge but quick to load again, and a loaded one is large.
const MAX_JUDGED_SEEDS: usize = 4096;
const MAX_LOADED_SEEDS: usize = 256;

/// An unchanged seed, judged.
#[derive(Clone)]
pub struct Start {
    pub trail: Trail,
    pub verdict: Verdict,
}

/// What earlier walks have shown. Seeds go by their hashes.
#[derive(Default)]
pub(super) struct Memory {
    loaded: FxHashMap<u64, Rc<Shader>>,
    interpreted: FxHashMap<u64, Rc<Reference>>,
    /// By the seed, the options and the lane.
    judged: FxHashMap<u64, Rc<Start>>,
    /// Whether spirv-val takes the seeds that have led to a finding.
    pub validated: FxHashMap<u64, Result<(), SeedError>>,
    passed: FxHashSet<u64>,
    pub turns: Turns,
}

impl Memory {
    pub fn has_passed(&self, step: u64) -> bool {
        self.passed.contains(&step)
    }

    pub fn note_passed(&mut self, steps: impl IntoIterator<Item = u64>) {
        if self.passed.len() >= MAX_REMEMBERED_STEPS {
            self.passed.clear();
        }
        self.passed.extend(steps);
    }
}

pub(super) fn key(value: &impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn remember<T>(cache: &mut FxHashMap<u64, Rc<T>>, limit: usize, key: u64, value: T) -> Rc<T> {
    if cache.len() == limit {
        cache.clear();
    }
    cache.entry(key).or_insert(Rc::new(value)).clone()
}

impl Session {
    /// A seed's verified shader.
    pub fn load(&mut self, seed: &Seed) -> Result<Rc<Shader>, SeedError> {
        let (key, loaded) = (key(seed), &mut self.memory.loaded);
        match loaded.get(&key) {
            Some(shader) => Ok(shader.clone()),
            None => Ok(remember(loaded, MAX_LOADED_SEEDS, key, seed.load()?.0)),
        }
    }

    /// What the checks of an unchanged seed came to, if that is remembered.
    pub fn verdict_on(&self, case: &Case) -> Option<&Verdict> {
        let seed = key(&case.seed);
        let start = [Lane::ByTurns, Lane::Slow]
            .into_iter()
            .find_map(|lane| self.memory.judged.get(&key(&(seed, &case.options, lane))));
        start.map(|start| &start.verdict)
    }

    /// The judged seed of a Case, under its options.
    pub(super) fn start_of(
        &mut self,
        case: &Case,
        (seed_key, seed): (u64, &Shader),
        lane: Lane,
    ) -> Result<Rc<Start>, SeedError> {
        let own_key = key(&(seed_key, &case.options, lane));
        if let Some(start) = self.memory.judged.get(&own_key) {
            return Ok(start.clone());
        } else if !self.options().is_empty() {
            case.options.check(self.options()).map_err(SeedError::in_options)?;
        }
        let reference = match self.memory.interpreted.get(&seed_key) {
            Some(reference) => reference.clone(),
            None => remember(
                &mut self.memory.interpreted,
                MAX_JUDGED_SEEDS,
                seed_key,
                Reference::of(seed, case.seed.load()?.1),
            ),
        };
        let setup = Setup { options: &case.options, source: case.seed.source.as_ref(), lane };
        let mut start = self.start_with(seed, Reference::clone(&reference), setup);
        start.verdict.stages.iter_mut().for_each(|record| record.artifact = None);
        Ok(remember(&mut self.memory.judged, MAX_JUDGED_SEEDS, own_key, start))
    }
}
