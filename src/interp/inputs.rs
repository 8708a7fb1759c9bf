//! What a shader runs on, and its JSON form.

use super::{
    interface::{Binding, Place},
    json,
};
use crate::ir::Inst;
use serde::Deserialize;
use spirv::{BuiltIn, Decoration};
use std::collections::BTreeMap;

/// The dispatch size, and the words of buffers, constants and stage inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inputs {
    pub(super) groups: Option<[u32; 3]>,
    pub(super) places: BTreeMap<Place, Vec<u32>>,
    pub(super) spec_constants: BTreeMap<u32, Vec<u32>>,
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
    buffers: Vec<BufferRow>,
    #[serde(alias = "pushConstants")]
    push_constants: Option<Vec<u32>>,
    #[serde(alias = "specConstants")]
    spec_constants: Vec<ConstantRow>,
    locations: Vec<LocationRow>,
    builtins: Vec<BuiltInRow>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `set`, `binding` and `words`")]
struct BufferRow {
    set: u32,
    binding: u32,
    words: Vec<u32>,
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
        if file.groups.is_some_and(|groups| groups.contains(&0)) {
            return Err(InputsError::Malformed("`groups` holds a 0, so nothing would run".into()));
        }
        let mut rows =
            Vec::from_iter(file.push_constants.map(|words| (Place::PushConstants, words)));
        for BufferRow { set, binding, words } in file.buffers {
            rows.push((Place::Buffer(Binding { set, binding }), words));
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
        let mut inputs = Inputs { groups: file.groups, ..Inputs::default() };
        for (place, words) in rows {
            if inputs.places.insert(place, words).is_some() {
                return Err(InputsError::Repeated(place.to_string()));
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
        self.places.iter().for_each(|(&place, words)| object.place(place, words.iter().copied()));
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

    /// The words given for a constant, if it is a specialisation constant.
    pub fn specialisation(&self, constant: Inst<'_>) -> Option<&[u32]> {
        if self.spec_constants.is_empty() {
            return None;
        }
        let id = constant.module().decoration(constant, Decoration::SpecId)?;
        self.spec_constants.get(&id).map(Vec::as_slice)
    }

    /// The words at a place. Most built-ins have a default.
    pub fn words(&self, place: Place) -> Option<&[u32]> {
        match (self.places.get(&place), place) {
            (Some(words), _) => Some(words),
            (None, Place::BuiltIn(builtin)) => default_words(builtin),
            (None, _) => None,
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
        VertexIndex | InstanceIndex | BaseVertex | BaseInstance | DrawIndex | PrimitiveId
        | Layer | ViewportIndex | ViewIndex | DeviceIndex | SampleId | HelperInvocation => &[0],
        _ => return None,
    })
}
