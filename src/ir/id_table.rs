//! A value for every id, for the look-ups that nearly every query makes.

use super::{Id, IdMap};

/// The array may take `FREE_BYTES`, plus this many slots for each write so far.
const SLOTS_PER_WRITE: usize = 4;
const FREE_BYTES: usize = 32 << 10;

/// Ids are nearly always small and close together, and then this is an array. Those that are far
/// out go in a map, so that memory follows the ids in use and not the largest.
#[derive(Clone, Default)]
pub struct IdTable<T> {
    near: Vec<T>,
    far: IdMap<T>,
    writes: usize,
}

impl<T: Default> IdTable<T> {
    /// A table whose array starts with a slot for each id below `bound`, but no more than `most`.
    pub(super) fn for_ids(bound: u32, most: usize) -> Self {
        let near = std::iter::repeat_with(T::default).take(most.min(bound as usize)).collect();
        IdTable { near, far: IdMap::default(), writes: 0 }
    }

    /// Whether nothing was ever written.
    pub fn is_empty(&self) -> bool {
        self.writes == 0
    }

    /// The value of an id; none or the default if it was never written.
    #[inline]
    pub fn get(&self, id: Id) -> Option<&T> {
        match self.near.get(id.get() as usize) {
            None if !self.far.is_empty() => self.get_far(id),
            near => near,
        }
    }

    #[cold]
    fn get_far(&self, id: Id) -> Option<&T> {
        self.far.get(&id)
    }

    /// The value of an id, to change it.
    #[inline]
    pub fn entry(&mut self, id: Id) -> &mut T {
        self.writes += 1;
        match id.get() as usize {
            index if index < self.near.len() => &mut self.near[index],
            _ => self.entry_beyond(id),
        }
    }

    #[cold]
    fn entry_beyond(&mut self, id: Id) -> &mut T {
        // Growing by a share keeps the passes over the map few.
        let index = id.get() as usize;
        let len = index.saturating_add(64 + index / 8);
        if len > FREE_BYTES / size_of::<T>() + SLOTS_PER_WRITE * self.writes {
            return self.far.entry(id).or_default();
        }
        self.near.resize_with(len, T::default);
        let reached = self.far.extract_if(|id, _| (id.get() as usize) < len);
        reached.for_each(|(id, value)| self.near[id.get() as usize] = value);
        &mut self.near[index]
    }

    /// Every id that was written, and others with the default. The order must not reach any result.
    pub(super) fn iter(&self) -> impl Iterator<Item = (Id, &T)> {
        let far = self.far.iter().map(|(&id, value)| (id, value));
        (0..).map(|word: u32| Id::from(word)).zip(&self.near).chain(far)
    }
}

impl IdTable<bool> {
    /// Whether the value of an id is true.
    #[inline]
    pub fn contains(&self, id: Id) -> bool {
        self.get(id).is_some_and(|&is_in| is_in)
    }
}

#[cfg(test)]
#[test]
fn far_ids_take_no_room_and_survive_when_the_array_reaches_them() {
    let mut table = IdTable::<u32>::default();
    let ids = [u32::MAX, 4_000_000, 9000].into_iter().chain(1..9000);
    ids.clone().for_each(|id| *table.entry(id.into()) = id);
    assert!(table.near.len() < 20_000 && table.far.len() == 2);
    assert!(ids.into_iter().all(|id| table.get(id.into()) == Some(&id)));
    assert_eq!(table.get(3_000_000.into()), None);
}
