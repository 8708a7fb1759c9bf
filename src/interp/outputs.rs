//! What a run leaves behind.

use super::{
    cell::Taint,
    entries::EntryName,
    interface::Place,
    json,
    region::Region,
    verdict::{Fault, NoVerdict},
};
use std::collections::BTreeMap;

/// The results of each compute, vertex and fragment entry point, in the module's order.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    /// One for each entry point that ran, and for each pixel of a frame.
    pub stages: Vec<Stage>,
    /// About how many instructions the interpreter ran for them. It is no part of the results.
    pub steps: usize,
    /// The most of those that one invocation ran.
    pub longest: usize,
}

impl PartialEq for Outputs {
    fn eq(&self, other: &Outputs) -> bool {
        self.stages == other.stages
    }
}

/// The results of one entry point.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stage {
    /// Whose results these are.
    pub entry: EntryName,
    /// The writable buffers and images, and the outputs that were stored to.
    pub regions: BTreeMap<Place, Region>,
    /// Only a fragment has this. A discarded one has no locations or built-ins.
    pub discarded: Option<bool>,
    /// Whether `discarded` is a guess, because a device only showed that no location was written.
    pub is_fate_guessed: bool,
    /// The taint of all that chose a branch or the address of a store.
    pub steering: Taint,
}

impl Outputs {
    /// Those of one entry point.
    #[must_use]
    pub fn only(&self, entry: &EntryName) -> Outputs {
        let stages = self.stages.iter().filter(|stage| stage.entry.is_of(entry));
        Outputs { stages: stages.cloned().collect(), ..*self }
    }

    /// Without the entry points and the resources that probes have added to a seed with these outputs.
    #[must_use]
    pub fn without_probes(&self, seed: &Outputs) -> Outputs {
        let own = |stage: &Stage| {
            let before = seed.stages.iter().find(|it| it.entry.is_of(&stage.entry))?;
            let regions = stage.regions.iter().filter(|(place, _)| match place {
                Place::Buffer(at, _) | Place::Image(at, _) if at.is_for_probes() => {
                    before.regions.contains_key(place)
                }
                _ => true,
            });
            let regions = regions.map(|(place, region)| (*place, region.clone())).collect();
            Some(Stage { entry: stage.entry.clone(), regions, ..*stage })
        };
        Outputs { stages: self.stages.iter().filter_map(own).collect(), ..*self }
    }

    /// Whether another implementation could have taken another path.
    pub fn is_unsure(&self) -> bool {
        self.stages.iter().any(|stage| stage.steering.is_inexact())
    }

    /// The first output that an undefined value was stored to. An unwritten one does not count.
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
    /// entry points or pixels make a list under the key `entry_points`.
    pub fn to_json(&self) -> String {
        let object = |stage: &Stage| {
            let mut object = json::Object::default();
            if let Some(pixel) = stage.entry.pixel {
                object.value("pixel", json::words(pixel));
            }
            for (&place, region) in &stage.regions {
                object.place(place, region.defined());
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
