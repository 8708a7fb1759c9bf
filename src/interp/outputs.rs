//! What a run leaves behind.

use super::{
    cell::{Cell, Taint},
    entries::EntryName,
    interface::{Place, Port},
    json,
    verdict::{Fault, NoVerdict},
};
use std::{collections::BTreeMap, fmt};

/// The results of each compute, vertex and fragment entry point, in the module's order.
#[derive(Clone, Debug)]
pub struct Outputs {
    /// One for each entry point that ran.
    pub stages: Vec<Stage>,
    /// About how many instructions the interpreter ran for them. It is no part of the results.
    pub steps: usize,
}

impl PartialEq for Outputs {
    fn eq(&self, other: &Outputs) -> bool {
        self.stages == other.stages
    }
}

/// The results of one entry point.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stage {
    /// Whose results these are.
    pub entry: EntryName,
    /// The writable buffers and images, and the outputs that were stored to.
    pub regions: BTreeMap<Place, Region>,
    /// Only a fragment has this. A discarded one has no locations or built-ins.
    pub discarded: Option<bool>,
    /// The taint of all that chose a branch or the address of a store.
    pub steering: Taint,
}

/// The words at one place.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Region {
    pub(super) words: Vec<Word>,
    /// What a buffer or image started with, and so holds after a module that lacks it.
    pub(super) before: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Word {
    pub bits: u32,
    pub taint: Taint,
}

impl Word {
    pub const UNWRITTEN: Word = Word { bits: 0, taint: Taint::UNDEFINED.union(Taint::UNWRITTEN) };

    pub fn exact(bits: u32) -> Word {
        Word { bits, taint: Taint::empty() }
    }

    pub fn defined(self) -> Option<u32> {
        (!self.taint.is_undefined()).then_some(self.bits)
    }
}

/// A word has no type, so this adds the readings that are likely to be meant.
impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (signed, float) = (self.bits as i32, f32::from_bits(self.bits));
        match self.defined() {
            None if self.taint.contains(Taint::UNWRITTEN) => write!(f, "nothing written"),
            None => write!(f, "an undefined value"),
            Some(bits) if (1e-6..1e9).contains(&float.abs()) => write!(f, "{bits} (float {float})"),
            Some(bits) if signed < 0 => write!(f, "{bits} (signed {signed})"),
            Some(bits) => write!(f, "{bits}"),
        }
    }
}

impl Region {
    /// Words that a device gave, and those that were there before.
    #[cfg(feature = "vulkan")]
    pub fn observed(words: &[u32], before: &[u32]) -> Region {
        Region { words: words.iter().copied().map(Word::exact).collect(), before: before.to_vec() }
    }

    /// Joins cells of so many bytes into words.
    pub(super) fn packed(cells: &[Cell], bytes: u32, before: Vec<u32>) -> Region {
        let words = cells.chunks(4 / bytes as usize).map(|parts| Word {
            bits: parts.iter().rev().fold(0, |high, low| high << (8 * bytes) | low.bits) as u32,
            taint: parts.iter().map(|part| part.taint).collect(),
        });
        Region { words: words.collect(), before }
    }

    pub(super) fn set(&mut self, port: &Port, Cell { bits, taint, .. }: Cell) {
        let (first, count) = (port.word as usize, port.number.words());
        self.words.resize(self.words.len().max(first + count), Word::UNWRITTEN);
        for (word, shift) in self.words[first..first + count].iter_mut().zip([0, 32]) {
            *word = Word { bits: (bits >> shift) as u32, taint };
        }
    }

    /// Each word's bits, unless it is undefined, and whether Vulkan allows no others.
    #[cfg(all(test, feature = "vulkan"))]
    pub fn values(&self) -> impl Iterator<Item = Option<(u32, bool)>> {
        self.words
            .iter()
            .map(|word| Some((word.defined()?, (word.taint - Taint::FLOAT).is_empty())))
    }
}

impl Outputs {
    /// Whether another implementation could have taken another path.
    pub fn is_unsure(&self) -> bool {
        self.stages.iter().any(|stage| stage.steering.is_inexact())
    }

    /// The first output that an undefined value was stored to. One that was never written is none.
    pub fn undefined(&self) -> Option<NoVerdict> {
        self.stages.iter().find_map(|stage| {
            stage.regions.iter().find_map(|(place, region)| {
                let (index, word) = region.words.iter().enumerate().find(|(_, word)| {
                    word.taint.is_undefined() && !word.taint.contains(Taint::UNWRITTEN)
                })?;
                let behind = word.taint | stage.steering;
                let fault = Fault::undefined("an output holds an undefined value", behind);
                Some(fault.in_place(self.locate(stage, format!("word {index} of {place}"))))
            })
        })
    }

    /// Names a place in one of the stages, with its entry point if there are several.
    pub(super) fn locate(&self, stage: &Stage, place: String) -> String {
        if self.stages.len() > 1 { format!("{}, {place}", stage.entry) } else { place }
    }

    /// The outputs in the shape of the inputs, with `null` for a word that is not defined. Several
    /// entry points make a list under the key `entry_points`.
    pub fn to_json(&self) -> String {
        let object = |stage: &Stage| {
            let mut object = json::Object::default();
            for (&place, region) in &stage.regions {
                object.place(place, region.words.iter().map(|word| word.defined()));
            }
            if let Some(discarded) = stage.discarded {
                object.value("discarded", discarded.to_string());
            }
            object.finish()
        };
        if let [only] = &self.stages[..] {
            return object(only);
        }
        let mut all = json::Object::default();
        for stage in &self.stages {
            all.item("entry_points", object(stage).trim_end().replace('\n', "\n    "));
        }
        all.finish()
    }
}
