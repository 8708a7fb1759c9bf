//! Id maps and lists as messages hold them.

use crate::{
    format::proto::UInt32Pair,
    ir::{Id, IdMap},
};

/// A map written as a list of pairs. Of two entries with one key, the later counts. Entries that
/// nothing asks for are tolerated, since a shorter sequence can shrink a region.
pub trait Pairs {
    /// The map.
    fn to_map(&self) -> IdMap<Id>;

    /// The ids that it maps to.
    fn values(&self) -> impl Iterator<Item = u32>;

    /// Adds an entry from `fresh` for each key that has none, in order.
    fn complete(
        &mut self,
        keys: impl IntoIterator<Item = impl Into<Id>>,
        fresh: &mut dyn FnMut() -> u32,
    );
}

impl Pairs for Vec<UInt32Pair> {
    fn to_map(&self) -> IdMap<Id> {
        self.iter().map(|pair| (pair.first.into(), pair.second.into())).collect()
    }

    fn values(&self) -> impl Iterator<Item = u32> {
        self.iter().map(|pair| pair.second)
    }

    fn complete(
        &mut self,
        keys: impl IntoIterator<Item = impl Into<Id>>,
        fresh: &mut dyn FnMut() -> u32,
    ) {
        let mut map = self.to_map();
        for key in keys.into_iter().map(Into::into) {
            map.entry(key).or_insert_with(|| {
                let second = fresh();
                self.push(UInt32Pair { first: key.get(), second });
                second.into()
            });
        }
    }
}

impl UInt32Pair {
    /// A pair of ids.
    pub fn of(first: impl Into<Id>, second: impl Into<Id>) -> UInt32Pair {
        UInt32Pair { first: first.into().get(), second: second.into().get() }
    }
}

/// A list of ids as messages hold it.
pub fn words(ids: impl IntoIterator<Item = impl Into<Id>>) -> Vec<u32> {
    ids.into_iter().map(|id| id.into().get()).collect()
}

/// Whether a list has each number below `count` once.
pub fn is_permutation(list: &[u32], count: usize) -> bool {
    let mut sorted = list.to_vec();
    sorted.sort_unstable();
    sorted.into_iter().eq(0..count as u32)
}
