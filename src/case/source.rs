//! The WGSL or GLSL file that a seed's module was made from.

use crate::format::proto::case::{self as wire, source::Kind};
use serde::{Deserialize, Serialize};

/// A file's language, and who made the module from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SourceKind {
    /// glslang made the module.
    Glsl,
    WgslByTint,
    /// Then naga's front end has no referee.
    WgslByNaga,
}

/// A shader as its author wrote it. A compiler that reads its language is given it too.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub kind: SourceKind,
    pub text: String,
}

impl From<Source> for wire::Source {
    fn from(Source { kind, text }: Source) -> wire::Source {
        let kind = match kind {
            SourceKind::Glsl => Kind::Glsl,
            SourceKind::WgslByTint => Kind::WgslByTint,
            SourceKind::WgslByNaga => Kind::WgslByNaga,
        };
        wire::Source { kind: kind.into(), text }
    }
}

impl TryFrom<wire::Source> for Source {
    type Error = prost::UnknownEnumValue;

    fn try_from(wire::Source { kind, text }: wire::Source) -> Result<Source, Self::Error> {
        let kind = match Kind::try_from(kind)? {
            Kind::Glsl => SourceKind::Glsl,
            Kind::WgslByTint => SourceKind::WgslByTint,
            Kind::WgslByNaga => SourceKind::WgslByNaga,
        };
        Ok(Source { kind, text })
    }
}
