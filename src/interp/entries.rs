//! Tells which entry point of one run is which of another.
//!
//! Compilers list entry points in any order, and rename those whose names their language does not
//! allow. A wrong pair would be a false alarm, so what is ambiguous stays unpaired.

use super::outputs::Stage;
use crate::ir::EntryPoint;
use spirv::ExecutionModel;
use std::{collections::BTreeSet, fmt};

/// What sets an entry point apart from the others of its module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EntryName {
    /// The execution model, as messages call it.
    kind: &'static str,
    name: String,
}

impl From<EntryPoint<'_>> for EntryName {
    fn from(entry: EntryPoint<'_>) -> EntryName {
        let kind = match entry.model() {
            Some(ExecutionModel::GLCompute) => "compute",
            Some(ExecutionModel::Vertex) => "vertex",
            Some(ExecutionModel::Fragment) => "fragment",
            _ => "other",
        };
        EntryName { kind, name: entry.name() }
    }
}

impl fmt::Display for EntryName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} entry point `{}`", self.kind, self.name)
    }
}

/// The entry points of two runs. Each array has the expected side first.
#[derive(Default)]
pub struct Pairing<'a> {
    pub pairs: Vec<[&'a Stage; 2]>,
    pub unpaired: Vec<Unpaired<'a>>,
}

/// What is left over of one execution model.
pub struct Unpaired<'a> {
    pub kind: &'static str,
    pub names: [Vec<&'a str>; 2],
}

impl<'a> Pairing<'a> {
    pub fn of(expected: &'a [Stage], actual: &'a [Stage]) -> Pairing<'a> {
        let kinds: BTreeSet<_> = expected.iter().chain(actual).map(|s| s.entry.kind).collect();
        let mut pairing = Pairing::default();
        for kind in kinds {
            let of_kind = |all: &'a [Stage]| all.iter().filter(|s| s.entry.kind == kind).collect();
            pairing.add(kind, [expected, actual].map(of_kind));
        }
        pairing
    }

    fn add(&mut self, kind: &'static str, mut sides: [Vec<&'a Stage>; 2]) {
        let names = |side: &Vec<&'a Stage>| -> Vec<&'a str> {
            side.iter().map(|stage| stage.entry.name.as_str()).collect()
        };
        let [wanted, found] = sides.each_ref().map(|side| BTreeSet::from_iter(names(side)));
        // A new name can be another entry point's old one, as when `a_` and `a` become `a` and
        // `a_1`. So once any has changed, names that differ only in punctuation count as one.
        let is_renamed = !wanted.is_subset(&found) && !found.is_subset(&wanted);
        let key = |stage: &Stage| -> String {
            stage.entry.name.chars().filter(|c| !is_renamed || c.is_alphanumeric()).collect()
        };
        let keys = sides.each_ref().map(|side| Vec::from_iter(side.iter().map(|s| key(s))));
        let only = |side: usize, key: &String| {
            let mut matches = sides[side].iter().zip(&keys[side]).filter(|(_, own)| *own == key);
            let (stage, _) = matches.next()?;
            matches.next().is_none().then_some(*stage)
        };
        let pairs: Vec<_> =
            keys[0].iter().filter_map(|key| Some([only(0, key)?, only(1, key)?])).collect();
        for (index, side) in sides.iter_mut().enumerate() {
            side.retain(|stage| !pairs.iter().any(|pair| std::ptr::eq(pair[index], *stage)));
        }
        self.pairs.extend(pairs);
        match sides.each_ref().map(Vec::as_slice) {
            [[], []] => {}
            [[expected], [actual]] => self.pairs.push([expected, actual]),
            _ => self.unpaired.push(Unpaired { kind, names: sides.each_ref().map(names) }),
        }
    }
}
