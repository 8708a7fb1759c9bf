//! The source of every choice that a proposer makes.

use crate::transform::refusal::{OrRefuse, Refusal};
use rand_pcg::{
    Pcg32,
    rand_core::{Rng, SeedableRng},
};
use std::cell::RefCell;

/// A stream of choices that is the same on every platform. It is drawn from through `&self`, so
/// that choosing does not end a borrow of the module.
pub struct Choices(RefCell<Pcg32>);

impl Choices {
    /// The stream for a seed.
    pub fn new(seed: u64) -> Choices {
        Choices(RefCell::new(Pcg32::seed_from_u64(seed)))
    }

    /// Any 64 bits.
    pub fn bits(&self) -> u64 {
        self.0.borrow_mut().next_u64()
    }

    /// A number below `limit`; 0 if there is none.
    pub fn below(&self, limit: usize) -> usize {
        ((u64::from(self.0.borrow_mut().next_u32()) * limit as u64) >> 32) as usize
    }

    /// A number from `low` to `high`, both included.
    pub fn between(&self, low: u32, high: u32) -> u32 {
        low + self.below((high - low) as usize + 1) as u32
    }

    /// True this often in a hundred.
    pub fn chance(&self, percent: usize) -> bool {
        self.below(100) < percent
    }

    /// One of a fixed list.
    pub fn one_of<T: Copy, const N: usize>(&self, options: [T; N]) -> T {
        options[self.below(N)]
    }

    /// One of some items. It lists them all; [`Choices::find`] does not.
    pub fn pick<T>(&self, items: impl IntoIterator<Item = T>) -> Result<T, Refusal> {
        let mut items: Vec<T> = items.into_iter().collect();
        (!items.is_empty())
            .then(|| items.swap_remove(self.below(items.len())))
            .or_refuse("there is nothing to pick from")
    }

    /// Puts items in any order.
    pub fn shuffle<T>(&self, items: &mut [T]) {
        (1..items.len()).for_each(|n| items.swap(n, self.below(n + 1)));
    }

    /// Every number below `len` once, scattered, without listing them first.
    pub fn scatter(&self, len: usize) -> impl Iterator<Item = usize> + use<> {
        fn coprime(a: usize, b: usize) -> bool {
            if b == 0 { a == 1 } else { coprime(b, a % b) }
        }
        let (start, first) = (self.below(len), self.below(len).max(1));
        let stride = (first..len).find(|&stride| coprime(len, stride)).unwrap_or(1);
        std::iter::successors(Some(start), move |at| Some((at + stride) % len.max(1))).take(len)
    }

    /// Tries the items in scattered order, and returns the first answer that `accept` gives.
    /// The iterator's `nth` should be quick.
    pub fn find<I: ExactSizeIterator + Clone, T>(
        &self,
        items: I,
        mut accept: impl FnMut(I::Item) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let mut candidates = self.scatter(items.len()).filter_map(|n| items.clone().nth(n));
        candidates.find_map(|item| accept(item).ok()).or_refuse("there is no site for it")
    }
}
