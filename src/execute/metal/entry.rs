//! Reads an MSL entry point's signature, and the attributes in it.

use crate::{
    execute::{Translation, helpers::Trouble, pattern, stage_name},
    interp::{Place, Qualifiers},
};
use spirv::BuiltIn::{self, *};

const BUILT_INS: &[(&str, BuiltIn)] = &[
    ("amplification_id", ViewIndex),
    ("base_instance", BaseInstance),
    ("base_vertex", BaseVertex),
    ("clip_distance", ClipDistance),
    ("depth", FragDepth),
    ("dispatch_threads_per_threadgroup", WorkgroupSize),
    ("front_facing", FrontFacing),
    ("instance_id", InstanceIndex),
    ("point_coord", PointCoord),
    ("point_size", PointSize),
    ("primitive_id", PrimitiveId),
    ("sample_id", SampleId),
    ("sample_mask", SampleMask),
    ("simdgroup_index_in_threadgroup", SubgroupId),
    ("simdgroups_per_threadgroup", NumSubgroups),
    ("thread_execution_width", SubgroupSize),
    ("thread_index_in_simdgroup", SubgroupLocalInvocationId),
    ("thread_index_in_threadgroup", LocalInvocationIndex),
    ("thread_position_in_grid", GlobalInvocationId),
    ("thread_position_in_threadgroup", LocalInvocationId),
    ("threadgroup_position_in_grid", WorkgroupId),
    ("threadgroups_per_grid", NumWorkgroups),
    ("threads_per_simdgroup", SubgroupSize),
    ("threads_per_threadgroup", WorkgroupSize),
    ("vertex_id", VertexIndex),
];

/// A parameter, or a member of a struct.
pub struct Declaration<'t> {
    pub ty: &'t str,
    pub name: &'t str,
    /// What is between its double brackets.
    pub attributes: &'t str,
}

pub struct Signature<'t> {
    pub name: &'t str,
    pub result: &'t str,
    pub parameters: Vec<Declaration<'t>>,
}

fn unreadable() -> Trouble {
    Trouble::unable("its entry point cannot be read")
}

/// Splits at each comma that is in no brackets, up to the first bracket that closes without opening.
fn list(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, sign) in text.char_indices() {
        depth += i32::from("(<[".contains(sign)) - i32::from(")>]".contains(sign));
        if depth < 0 || depth == 0 && sign == ',' {
            items.push(text[start..at].trim());
            start = at + 1;
        }
        if depth < 0 {
            break;
        }
    }
    items.retain(|item| !item.is_empty());
    items
}

impl<'t> Declaration<'t> {
    fn read(text: &'t str) -> Result<Self, Trouble> {
        let parts = pattern!(r"^(.*\W)(\w+)\s*(?:\[\[(.*)\]\]\s*(?:\[\d+\])?)?$").captures(text);
        let parts = parts.ok_or_else(unreadable)?;
        let [ty, name, attributes] =
            [1, 2, 3].map(|n| parts.get(n).map_or("", |it| it.as_str().trim()));
        Ok(Declaration { ty, name, attributes })
    }

    /// The name of its first attribute, and the digits in its argument.
    pub fn attribute(&self) -> (&'t str, Option<u32>) {
        let first = self.attributes.split(',').next().unwrap_or_default();
        let (name, argument) = first.split_once('(').unwrap_or((first, ""));
        (name, argument.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok())
    }

    /// Where a stage input or output is. None for a copy of a clip distance, which no stage reads.
    pub fn place(&self, is_output: bool) -> Result<Option<Place>, Trouble> {
        Ok(Some(match self.attribute() {
            ("user", _) if self.attributes.starts_with("user(clip") && is_output => {
                return Ok(None);
            }
            ("color", Some(at)) if self.attributes.contains("index(1)") => Place::SecondSource(at),
            ("color", Some(at)) if is_output => Place::Location(at),
            ("attribute", Some(at)) => Place::Location(at),
            ("user", Some(at)) if self.attributes.starts_with("user(loc") => Place::Location(at),
            ("position", _) => Place::BuiltIn(if is_output { Position } else { FragCoord }),
            (name, _) => {
                let found = BUILT_INS.iter().find(|(known, _)| *known == name);
                Place::BuiltIn(found.ok_or(Trouble::unable("an attribute that is not modelled"))?.1)
            }
        }))
    }

    pub fn qualifiers(&self) -> Qualifiers {
        let has = |word| self.attributes.contains(word);
        let flags = [
            (has("flat"), Qualifiers::FLAT),
            (has("_no_perspective"), Qualifiers::NO_PERSPECTIVE),
            (has("centroid_"), Qualifiers::CENTROID),
            (has("sample_perspective") || has("sample_no_perspective"), Qualifiers::SAMPLE),
            (has("invariant"), Qualifiers::INVARIANT),
        ];
        flags.into_iter().filter_map(|(holds, flag)| holds.then_some(flag)).collect()
    }
}

/// The members of the struct of a name.
pub fn members<'t>(text: &'t str, name: &str) -> Result<Vec<Declaration<'t>>, Trouble> {
    let head = format!("struct {name}");
    let mut rests = text.match_indices(&head).map(|(at, _)| text[at + head.len()..].trim_start());
    let body = rests.find_map(|rest| rest.strip_prefix('{')?.split('}').next());
    let members = body.ok_or_else(unreadable)?.split(';').map(str::trim);
    members.filter(|member| !member.is_empty()).map(Declaration::read).collect()
}

impl<'t> Signature<'t> {
    pub fn of(translation: &Translation<'_, 't>) -> Result<Self, Trouble> {
        let keyword = match stage_name(translation.entry)? {
            "comp" => "kernel ",
            "vert" => "vertex ",
            _ => "fragment ",
        };
        let text = translation.text;
        let mut found = text.match_indices(keyword).filter_map(|(at, _)| {
            let (head, rest) = text[at + keyword.len()..].split_once('(')?;
            let (result, name) = head.split_once(' ')?;
            let starts_line = text[..at].trim_end_matches(' ').ends_with(['\n', ']']);
            (starts_line && translation.name.is_none_or(|wanted| wanted == name))
                .then_some((result, name, rest))
        });
        let (Some((result, name, rest)), None) = (found.next(), found.next()) else {
            return Err(unreadable());
        };
        let parameters = list(rest).into_iter().map(Declaration::read).collect::<Result<_, _>>()?;
        Ok(Signature { name, result, parameters })
    }
}
