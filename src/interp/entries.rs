//! Tells which entry point of one run is which of another.
//!
//! Compilers list entry points in any order, and rename those whose names their language does not
//! allow. A wrong pair would be a false alarm, so what is ambiguous stays unpaired.

use super::{inputs::Inputs, outputs::Stage};
use crate::ir::{EntryPoint, Module};
use spirv::ExecutionModel;
use std::{collections::BTreeSet, fmt};

/// What sets an entry point apart from the others of its module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EntryName {
    /// The execution model, as messages call it.
    kind: &'static str,
    name: String,
    /// Its column and row, if a frame of several fragments is drawn.
    pub(super) pixel: Option<[u32; 2]>,
}

impl EntryName {
    /// Whether both are of one entry point, at any pixel.
    pub(super) fn is_of(&self, other: &EntryName) -> bool {
        (self.kind, &self.name) == (other.kind, &other.name)
    }

    /// The names of the fragments of a frame, row by row. Any other entry point has one.
    pub fn of_each_pixel(
        entry: EntryPoint<'_>,
        inputs: &Inputs,
    ) -> impl Iterator<Item = EntryName> {
        let is_fragment = entry.model() == Some(ExecutionModel::Fragment);
        let [width, height] = if is_fragment { inputs.frame() } else { [1, 1] };
        (0..width * height).map(move |at| {
            let pixel = (width * height > 1).then_some([at % width, at / width]);
            EntryName { pixel, ..entry.into() }
        })
    }
}

impl From<EntryPoint<'_>> for EntryName {
    fn from(entry: EntryPoint<'_>) -> EntryName {
        let kind = match entry.model() {
            Some(ExecutionModel::GLCompute) => "compute",
            Some(ExecutionModel::Vertex) => "vertex",
            Some(ExecutionModel::Fragment) => "fragment",
            _ => "other",
        };
        EntryName { kind, name: entry.name(), pixel: None }
    }
}

impl fmt::Display for EntryName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} entry point `{}`", self.kind, self.name)?;
        self.pixel.iter().try_for_each(|[x, y]| write!(f, ", pixel ({x}, {y})"))
    }
}

/// What has an entry point's name.
pub trait Named {
    fn entry(&self) -> &EntryName;
}

impl Named for Stage {
    fn entry(&self) -> &EntryName {
        &self.entry
    }
}

impl Named for (EntryName, EntryPoint<'_>) {
    fn entry(&self) -> &EntryName {
        &self.0
    }
}

/// The entry points of a source that have a partner in an output, each with it.
pub fn pair_entry_points<'m>(source: &'m Module, output: &'m Module) -> Vec<[EntryPoint<'m>; 2]> {
    let named =
        |module: &'m Module| Vec::from_iter(module.entry_points().map(|it| (it.into(), it)));
    let (source, output) = (named(source), named(output));
    Pairing::of(&source, &output).pairs.into_iter().map(|pair| pair.map(|it| it.1)).collect()
}

/// The entry point of a source that a compiler calls by a name, unless that is ambiguous.
pub fn find_entry_point<'m>(
    source: &'m Module,
    model: ExecutionModel,
    name: &str,
) -> Option<EntryPoint<'m>> {
    let letters = |name: &str| String::from_iter(name.chars().filter(|c| c.is_alphanumeric()));
    let only = |fits: &dyn Fn(&str) -> bool| {
        let mut found =
            source.entry_points().filter(|it| it.model() == Some(model) && fits(&it.name()));
        found.next().filter(|_| found.next().is_none())
    };
    only(&|_| true).or_else(|| only(&|own| letters(own) == letters(name)))
}

/// The entry points of two runs or modules. Each array has the expected side first.
pub struct Pairing<'a, T> {
    pub pairs: Vec<[&'a T; 2]>,
    pub unpaired: Vec<Unpaired<'a>>,
}

/// What is left over of one execution model.
pub struct Unpaired<'a> {
    pub kind: &'static str,
    pub names: [Vec<&'a str>; 2],
}

impl<'a, T: Named> Pairing<'a, T> {
    pub fn of(expected: &'a [T], actual: &'a [T]) -> Self {
        let sort = |stage: &T| (stage.entry().kind, stage.entry().pixel);
        let mut pairing = Pairing { pairs: Vec::new(), unpaired: Vec::new() };
        for (kind, pixel) in expected.iter().chain(actual).map(sort).collect::<BTreeSet<_>>() {
            let alike = |all: &'a [T]| all.iter().filter(|it| sort(it) == (kind, pixel)).collect();
            pairing.add(kind, [expected, actual].map(alike));
        }
        pairing
    }

    fn add(&mut self, kind: &'static str, mut sides: [Vec<&'a T>; 2]) {
        let names = |side: &Vec<&'a T>| -> Vec<&'a str> {
            side.iter().map(|stage| stage.entry().name.as_str()).collect()
        };
        let [wanted, found] = sides.each_ref().map(|side| BTreeSet::from_iter(names(side)));
        // A new name can be another entry point's old one, as when `a_` and `a` become `a` and
        // `a_1`. So once any has changed, names that differ only in punctuation count as one.
        let is_renamed = !wanted.is_subset(&found) && !found.is_subset(&wanted);
        let key = |stage: &T| -> String {
            stage.entry().name.chars().filter(|c| !is_renamed || c.is_alphanumeric()).collect()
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
