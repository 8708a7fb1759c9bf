//! What a shader runs on, and its JSON form.

mod bytes;
mod complete;
mod explore;
mod made_up;
mod pinned;
mod vary;

pub use bytes::{contradiction, read_element};
pub use explore::{Draw, Drawn, allowance_beside};
pub use pinned::{INDEX_WORD, PROBE_BINDINGS, PROBE_LOCATIONS, PROBE_SET, PROBE_WORDS, SIGN_WORD};

use super::{
    interface::{Binding, Place},
    json,
    limits::MAX_FRAME_SIDE,
    verdict::Fault,
};
use crate::ir::{Inst, Instruction, Module, Scalar};
use serde::Deserialize;
use spirv::{BuiltIn, Decoration, Op};
use std::collections::BTreeMap;

/// The dispatch size, and the words of buffers, constants and stage inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    pub(super) groups: Option<[u32; 3]>,
    /// The width and height of the frame that a fragment shader draws.
    pub(super) frame: Option<[u32; 2]>,
    pub(super) places: BTreeMap<Place, Vec<u32>>,
    /// How the floats at a location change from one pixel to the next, along x and along y.
    pub(super) slopes: BTreeMap<u32, [Vec<u32>; 2]>,
    pub(super) spec_constants: BTreeMap<u32, Vec<u32>>,
    /// Whether remainders of negative integers are defined, as that feature of Vulkan makes them.
    pub maintenance8: bool,
}

/// Why some inputs cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum InputsError {
    #[error("malformed inputs: {0}")]
    Malformed(String),
    #[error("the inputs give {0} twice")]
    Repeated(String),
    #[error("the inputs name a built-in `{0}`, which SPIR-V does not have")]
    UnknownBuiltIn(String),
    #[error("the inputs give {given} word(s) for {place}, but the module needs {needed}")]
    TooShort { place: String, given: usize, needed: usize },
    #[error("the inputs contradict a fact: {0}")]
    ContradictFact(String),
}

#[derive(Deserialize, Default)]
#[serde(default, deny_unknown_fields, expecting = "an object")]
struct File {
    groups: Option<[u32; 3]>,
    frame: Option<[u32; 2]>,
    buffers: Vec<BufferRow>,
    #[serde(alias = "deviceMemory")]
    device_memory: Option<Vec<u32>>,
    #[serde(alias = "pushConstants")]
    push_constants: Option<Vec<u32>>,
    #[serde(alias = "specConstants")]
    spec_constants: Vec<ConstantRow>,
    locations: Vec<LocationRow>,
    slopes: Vec<SlopeRow>,
    builtins: Vec<BuiltInRow>,
    maintenance8: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `set`, `binding` and `words`")]
struct BufferRow {
    set: u32,
    binding: u32,
    #[serde(default)]
    element: u32,
    words: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `location`, `x` and `y`")]
struct SlopeRow {
    location: u32,
    x: Vec<u32>,
    y: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `id` and `words`")]
struct ConstantRow {
    id: u32,
    words: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `location` and `words`")]
struct LocationRow {
    location: u32,
    words: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `name` and `words`")]
struct BuiltInRow {
    name: String,
    words: Vec<u32>,
}

impl Inputs {
    /// Reads the JSON form. Blank text gives no inputs.
    pub fn from_json(text: &str) -> Result<Inputs, InputsError> {
        let file: File = match text.trim_start().chars().next() {
            None => File::default(),
            // serde would take a list as the fields in order.
            Some('[') => {
                return Err(InputsError::Malformed("expected an object, not a list".into()));
            }
            Some(_) => {
                serde_json::from_str(text).map_err(|e| InputsError::Malformed(e.to_string()))?
            }
        };
        if file.frame.iter().flatten().any(|side| !(1..=MAX_FRAME_SIDE).contains(side)) {
            let cause = format!("each side of `frame` must be from 1 to {MAX_FRAME_SIDE}");
            return Err(InputsError::Malformed(cause));
        }
        let mut rows =
            Vec::from_iter(file.push_constants.map(|words| (Place::PushConstants, words)));
        rows.extend(file.device_memory.map(|words| (Place::DeviceMemory, words)));
        for BufferRow { set, binding, element, words } in file.buffers {
            rows.push((Place::Buffer(Binding { set, binding }, element), words));
        }
        rows.extend(
            file.locations.into_iter().map(|row| (Place::Location(row.location), row.words)),
        );
        for BuiltInRow { name, words } in file.builtins {
            rows.push((
                Place::BuiltIn(name.parse().or(Err(InputsError::UnknownBuiltIn(name)))?),
                words,
            ));
        }
        let File { groups, frame, maintenance8, .. } = file;
        let mut inputs = Inputs { frame, maintenance8, ..Inputs::default() };
        groups.map(|groups| inputs.set_groups(groups)).transpose()?;
        for (place, words) in rows {
            if inputs.places.insert(place, words).is_some() {
                return Err(InputsError::Repeated(place.to_string()));
            }
        }
        for SlopeRow { location, x, y } in file.slopes {
            if inputs.slopes.insert(location, [x, y]).is_some() {
                return Err(InputsError::Repeated(format!("the slopes of location {location}")));
            }
        }
        for ConstantRow { id, words } in file.spec_constants {
            if inputs.spec_constants.insert(id, words).is_some() {
                return Err(InputsError::Repeated(format!("specialisation constant {id}")));
            }
        }
        Ok(inputs)
    }

    /// The JSON form, with one buffer to a line. Equal inputs give equal text.
    pub fn to_json(&self) -> String {
        let mut object = json::Object::default();
        if let Some(groups) = self.groups {
            object.value("groups", json::words(groups));
        }
        if let Some(frame) = self.frame {
            object.value("frame", json::words(frame));
        }
        if self.maintenance8 {
            object.value("maintenance8", true.to_string());
        }
        self.places.iter().for_each(|(&place, words)| object.place(place, words.iter().copied()));
        for (location, slopes) in &self.slopes {
            let [x, y] = slopes.each_ref().map(|words| json::words(words.iter().copied()));
            object.item("slopes", format!(r#"{{"location": {location}, "x": {x}, "y": {y}}}"#));
        }
        for (id, words) in &self.spec_constants {
            let words = json::words(words.iter().copied());
            object.item("spec_constants", format!(r#"{{"id": {id}, "words": {words}}}"#));
        }
        object.finish()
    }

    /// How many workgroups a compute shader runs as.
    pub fn groups(&self) -> [u32; 3] {
        self.groups.unwrap_or([1; 3])
    }

    pub fn set_groups(&mut self, groups: [u32; 3]) -> Result<(), InputsError> {
        if groups.contains(&0) {
            return Err(InputsError::Malformed("`groups` holds a 0, so nothing would run".into()));
        }
        self.groups = Some(groups);
        Ok(())
    }

    /// The width and height of the frame that a fragment shader draws.
    pub fn frame(&self) -> [u32; 2] {
        self.frame.unwrap_or([1; 2])
    }

    /// The column and row of the frame's first pixel.
    pub fn pixel(&self) -> [u32; 2] {
        let words = self.words(Place::BuiltIn(BuiltIn::FragCoord)).unwrap_or_default();
        [0, 1].map(|axis| words.get(axis).map_or(0, |&bits| f32::from_bits(bits) as u32))
    }

    /// How the words at a place change along x and along y. A word that is not listed does not.
    pub fn slopes(&self, place: Place) -> Option<&[Vec<u32>; 2]> {
        let Place::Location(location) = place else { return None };
        self.slopes.get(&location)
    }

    pub(super) fn has_slopes(&self) -> bool {
        !self.slopes.is_empty()
    }

    pub(super) fn subgroup_size(&self) -> Result<u32, Fault> {
        match self.words(Place::BuiltIn(BuiltIn::SubgroupSize)) {
            Some(&[size, ..]) if size.is_power_of_two() && size <= 128 => Ok(size),
            _ => Err(Fault::Unsupported("a SubgroupSize that is no power of two up to 128")),
        }
    }

    /// Whether one compiled module serves for these and other inputs.
    pub fn specialises_like(&self, other: &Inputs) -> bool {
        self.spec_constants == other.spec_constants
    }

    /// The words given for a constant, if it is a specialisation constant.
    pub fn specialisation(&self, constant: Inst<'_>) -> Option<&[u32]> {
        if self.spec_constants.is_empty() {
            return None;
        }
        let id = constant.module().decoration(constant, Decoration::SpecId)?;
        self.spec_constants.get(&id).map(Vec::as_slice)
    }

    /// The module with the values of its specialisation constants as their defaults.
    pub fn baked_into(&self, module: &Module) -> Module {
        let mut baked = module.clone();
        for constant in module.globals() {
            let Some((words, ty)) = self.specialisation(constant).zip(constant.ty()) else {
                continue;
            };
            let new = |op| Instruction::value(op, ty, constant.id());
            let value = Scalar::specialised(ty, words);
            let new = match ty.is_bool() {
                true if value.bits() != 0 => new(Op::SpecConstantTrue),
                true => new(Op::SpecConstantFalse),
                false => new(Op::SpecConstant).long_literal(value.words()),
            };
            baked.edit().replace(constant.handle(), new);
        }
        baked
    }

    pub fn set_words(&mut self, place: Place, words: Vec<u32>) {
        self.places.insert(place, words);
    }

    /// The words at a place. Most built-ins have a default, and so has what probes read.
    pub fn words(&self, place: Place) -> Option<&[u32]> {
        match (self.places.get(&place), place) {
            (Some(words), _) => Some(words),
            (None, Place::BuiltIn(builtin)) => default_words(builtin),
            (None, _) => pinned::words(place),
        }
    }
}

/// What the first vertex of a draw sees, or the only fragment of a one-pixel image.
fn default_words(builtin: BuiltIn) -> Option<&'static [u32]> {
    use BuiltIn::*;
    const HALF: u32 = 0.5f32.to_bits();
    const ONE: u32 = 1f32.to_bits();
    Some(match builtin {
        FragCoord => &[HALF, HALF, 0, ONE],
        SamplePosition | PointCoord => &[HALF, HALF],
        FrontFacing | SampleMask => &[1],
        SubgroupSize => &[32],
        VertexIndex | InstanceIndex | BaseVertex | BaseInstance | DrawIndex | PrimitiveId
        | Layer | ViewportIndex | ViewIndex | DeviceIndex | SampleId | HelperInvocation => &[0],
        _ => return None,
    })
}
