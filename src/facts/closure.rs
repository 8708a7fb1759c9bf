//! Composites whose parts are synonyms, pair by pair, are synonyms too.
//!
//! Each composite is filed under its type and the leaders of its parts' classes. A node that stops
//! leading never leads again, so old entries do no harm, and only composites with a changed part are
//! filed anew.

use super::{Datum, Facts, synonyms::Node};
use crate::ir::{Id, Module};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

type Key = (Id, SmallVec<[Node; 4]>);

#[derive(Clone, Default)]
pub(super) struct Closure {
    first_with: FxHashMap<Key, Datum>,
    /// The limit of the last closure. Under a higher one, the parts that it skipped are looked at again.
    max_class_size: usize,
}

impl Facts {
    /// Makes synonyms of composites whose parts all are, until there are no more. Parts in a
    /// class of more than `max_class_size` do not count.
    pub fn close_over_composites(&mut self, module: &Module, max_class_size: usize) {
        if std::mem::replace(&mut self.closure.max_class_size, max_class_size) < max_class_size {
            self.classes.unsettle_all();
        }
        while !self.classes.unsettled.is_empty() {
            let mut pairs = Vec::new();
            for whole in self.take_unsettled_wholes() {
                let Some(key) = self.key_of(module, &whole) else { continue };
                let first = self.closure.first_with.entry(key).or_insert_with(|| whole.clone());
                if *first != whole {
                    pairs.push((first.clone(), whole));
                }
            }
            pairs.into_iter().for_each(|(a, b)| self.classes.unite(module, a, b));
        }
    }

    fn take_unsettled_wholes(&mut self) -> Vec<Datum> {
        let parts = std::mem::take(&mut self.classes.unsettled).into_iter();
        let mut wholes: Vec<_> =
            parts.filter_map(|part| self.classes.datum(part).parent()).collect();
        wholes.sort_unstable_by(|a, b| (a.id, &a.path).cmp(&(b.id, &b.path)));
        wholes.dedup();
        wholes
    }

    fn key_of(&self, module: &Module, whole: &Datum) -> Option<Key> {
        let (ty, classes) = (whole.ty(module)?, &self.classes);
        let leaders = (0..ty.part_count()?).map(|index| {
            let part = classes.find(&whole.part(index))?;
            let is_small = classes.class(part).members.len() <= self.closure.max_class_size;
            is_small.then(|| classes.leader(part))
        });
        Some((ty.id(), leaders.collect::<Option<_>>()?))
    }
}
