//! The source of every choice that a proposer makes.

use crate::transform::refusal::{OrRefuse, Refusal};
use rand_pcg::{
    Pcg32,
    rand_core::{Rng, SeedableRng},
};
use std::cell::{Cell, RefCell};

/// The most candidates that one search looks at, with those of the searches inside it.
const MAX_LOOKS: u64 = 600;

/// Beyond so many words a module outgrows the processor's caches, and each look takes longer. Searches
/// then shrink, down to the least. They miss some rare sites, and cost about what they do in a small one.
const ROOMY_WORDS: u64 = 16_000;
const LEAST_LOOKS: u64 = 60;

/// Each is a prime above the length of any list, so stepping by it visits every item once.
const STRIDES: [u32; 8] = [
    2_654_435_761,
    2_246_822_519,
    3_266_489_917,
    668_265_263,
    374_761_393,
    1_000_000_007,
    998_244_353,
    2_147_483_647,
];

/// A stream of choices that is the same on every platform. It is drawn from through `&self`, so
/// that choosing does not end a borrow of the module.
pub struct Choices {
    random: RefCell<Pcg32>,
    looks: Cell<u64>,
    /// How many looks a search gets.
    patience: Cell<u64>,
    /// The number of looks at which the search in progress ends.
    last_look: Cell<Option<u64>>,
}

impl Choices {
    /// The stream for a seed.
    pub fn new(seed: u64) -> Choices {
        let random = RefCell::new(Pcg32::seed_from_u64(seed));
        Choices {
            random,
            looks: Cell::new(0),
            patience: Cell::new(MAX_LOOKS),
            last_look: Cell::new(None),
        }
    }

    /// Any 64 bits.
    pub fn bits(&self) -> u64 {
        self.random.borrow_mut().next_u64()
    }

    /// A number below `limit`; 0 if there is none.
    pub fn below(&self, limit: usize) -> usize {
        ((u64::from(self.random.borrow_mut().next_u32()) * limit as u64) >> 32) as usize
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

    /// The numbers below `count` in any order but their own, if there is another.
    pub fn permutation(&self, count: u32) -> Vec<u32> {
        let mut numbers: Vec<_> = (0..count).collect();
        self.shuffle(&mut numbers);
        if numbers.is_sorted() {
            numbers.reverse();
        }
        numbers
    }

    /// Every number below `len` once, scattered, without listing them first.
    pub fn scatter(&self, len: usize) -> impl Iterator<Item = usize> + use<> {
        let (start, stride) = match len {
            0 | 1 => (0, 0),
            _ => (self.below(len), (self.one_of(STRIDES) % len as u32) as usize),
        };
        let step = move |at: &usize| Some((at + stride).checked_sub(len).unwrap_or(at + stride));
        std::iter::successors(Some(start), step).take(len)
    }

    /// How many candidates all searches have looked at so far.
    pub fn looks(&self) -> u64 {
        self.looks.get()
    }

    /// Fits the searches to a module of so many words, and says how many looks each gets.
    pub(super) fn fit_searches(&self, words: usize) -> u64 {
        let looks = MAX_LOOKS * ROOMY_WORDS / (words as u64).max(ROOMY_WORDS);
        self.patience.set(looks.max(LEAST_LOOKS));
        self.patience.get()
    }

    /// Tries the items in scattered order, and returns the first answer that `accept` gives.
    /// The iterator's `nth` should be quick.
    pub fn find<I: ExactSizeIterator + Clone, T>(
        &self,
        items: I,
        mut accept: impl FnMut(I::Item) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        let accept = |n| accept(items.clone().nth(n).or_refuse("it is past the end")?);
        first_accepted(accept, |test| self.search(items.len(), test))
    }

    fn search(&self, len: usize, test: Test<'_, usize>) -> Result<(), Refusal> {
        let outer = self.last_look.get();
        self.last_look.set(outer.or(Some(self.looks() + self.patience.get())));
        let is_found = self.scatter(len).take_while(|_| self.look()).any(|n| test(n).is_ok());
        self.last_look.set(outer);
        is_found.then_some(()).or_refuse("there is no site for it")
    }

    /// Counts one more candidate, and says whether the search in progress may look at it.
    pub(super) fn look(&self) -> bool {
        Some(self.looks.replace(self.looks() + 1)) < self.last_look.get()
    }
}

/// A search's test without its type, so that the search is compiled once and not for every caller.
pub(super) type Test<'t, C> = &'t mut dyn FnMut(C) -> Result<(), Refusal>;

/// What `accept` made of the candidate at which a search stopped.
pub(super) fn first_accepted<C, T>(
    mut accept: impl FnMut(C) -> Result<T, Refusal>,
    search: impl FnOnce(Test<'_, C>) -> Result<(), Refusal>,
) -> Result<T, Refusal> {
    let mut found = None;
    search(&mut |candidate| accept(candidate).map(|answer| found = Some(answer)))?;
    found.or_refuse("there is no site for it")
}
