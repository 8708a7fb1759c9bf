//! One entry point of a module as text in another language, with what it takes to run it.

use super::helpers::{Helper, Trouble};
use crate::{
    interp::{Binding, Inputs, Place},
    ir::EntryPoint,
};
use serde::{Deserialize, Serialize};
use spirv::{BuiltIn, ExecutionModel};

/// A vertex with a higher index would need a long buffer before it.
const MAX_PULLED_VERTICES: u32 = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Glsl,
    Hlsl,
    Msl,
    Wgsl,
}

impl Language {
    pub const ALL: [Language; 4] = [Language::Glsl, Language::Hlsl, Language::Msl, Language::Wgsl];

    /// The language of a file with this extension.
    pub fn of_extension(extension: &str) -> Option<Language> {
        Some(match &*extension.to_ascii_lowercase() {
            "glsl" | "vert" | "frag" | "comp" => Language::Glsl,
            "hlsl" => Language::Hlsl,
            "metal" | "msl" => Language::Msl,
            "wgsl" => Language::Wgsl,
            _ => return None,
        })
    }

    pub fn extension(self) -> &'static str {
        ["glsl", "hlsl", "metal", "wgsl"][self as usize]
    }

    pub fn title(self) -> &'static str {
        ["GLSL", "HLSL", "MSL", "WGSL"][self as usize]
    }

    /// Who judges it.
    pub fn helper(self) -> Helper {
        [Helper::Glslang, Helper::Hlsl, Helper::Clang, Helper::Tint][self as usize]
    }
}

/// What the scripts in `helpers/hosts/` call an entry point's stage.
pub fn stage_name(entry: EntryPoint<'_>) -> Result<&'static str, Trouble> {
    match entry.model() {
        Some(ExecutionModel::GLCompute) => Ok("comp"),
        Some(ExecutionModel::Vertex) => Ok("vert"),
        Some(ExecutionModel::Fragment) => Ok("frag"),
        _ => Err(Trouble::unable("a stage that is not modelled")),
    }
}

/// What an application binds for a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Resource {
    /// What the source has at a binding.
    Bound(Binding),
    PushConstants,
    /// The number of workgroups along each axis, or else zeros.
    Groups,
    /// The size in bytes of each.
    Sizes(Vec<Resource>),
    /// A vertex buffer with four words for each vertex, of the input at a location.
    Attribute(u32),
}

impl Resource {
    /// The words of a buffer. None if the inputs lack it.
    pub fn words(&self, inputs: &Inputs, entry: EntryPoint<'_>) -> Option<Vec<u32>> {
        let at = |place| inputs.words(place).map(<[u32]>::to_vec);
        match self {
            Resource::Bound(binding) => at(Place::Buffer(*binding, 0)),
            Resource::PushConstants => at(Place::PushConstants),
            Resource::Groups if entry.model() == Some(ExecutionModel::GLCompute) => {
                Some(inputs.groups().into())
            }
            Resource::Groups => Some(vec![0; 3]),
            Resource::Sizes(buffers) => {
                let size =
                    |it: &Resource| it.words(inputs, entry).map_or(0, |it| 4 * it.len() as u32);
                Some(buffers.iter().map(size).collect())
            }
            Resource::Attribute(location) => {
                let vertex = *inputs.words(Place::BuiltIn(BuiltIn::VertexIndex))?.first()?;
                let mut own = at(Place::Location(*location)).unwrap_or_default();
                own.resize(4, 0);
                (vertex < MAX_PULLED_VERTICES)
                    .then(|| [vec![!0; 4 * vertex as usize], own].concat())
            }
        }
    }
}

/// Which resource a text means by each of its bindings.
#[derive(Clone, Debug)]
pub enum Slots {
    /// Its compiler was told. In MSL, set 0 has the buffers and set 1 the textures.
    Mapped(Vec<(Binding, Resource)>),
    /// It has the source's numbers, or in MSL its names.
    Declared,
}

/// A text that a compiler has written.
#[derive(Clone)]
pub struct Translation<'m, 'a> {
    pub language: Language,
    pub text: &'a str,
    /// The text with what its application would supply, if Vulkan's helpers need that written out.
    pub runnable: Option<&'a dyn Fn() -> Result<String, Trouble>>,
    /// The source's entry point.
    pub entry: EntryPoint<'m>,
    /// What the text calls it, if its compiler has said.
    pub name: Option<&'a str>,
    pub slots: &'a Slots,
}

impl<'m, 'a> Translation<'m, 'a> {
    /// A text of which nothing else is known.
    pub fn declared(language: Language, text: &'a str, entry: EntryPoint<'m>) -> Self {
        Translation { language, text, runnable: None, entry, name: None, slots: &Slots::Declared }
    }

    pub fn runnable_text(&self) -> Result<String, Trouble> {
        self.runnable.map_or_else(|| Ok(self.text.to_owned()), |make| make())
    }
}
