//! Debug names that a compiler cannot copy into its output as they are.

use super::builder::Builder;
use std::sync::LazyLock;

/// Words that some language reserves, or has a function of.
const RESERVED: &str = "main in out inout uniform buffer shared sample filter common input output texture \
    sampler precise patch half fixed float2 uint4 vec3 mat2 matrix vector cbuffer register groupshared \
    line point triangle pass technique asm Texture2D kernel vertex fragment device constant thread metal \
    namespace template class this new auto union typedef operator fn let var loop override alias enable \
    f32 array ptr atomic self target set select min abs dot mix lerp mul clamp saturate length all true NAN";

/// A compiler tells equal names apart by a suffix, and keeps some prefixes for itself.
const STEMS: [&str; 3] = ["x", "local", "member"];
const SUFFIXES: [&str; 8] = ["", "", "", "_1", "_1", "_2", "1", "_"];
const ODD: [&str; 12] =
    ["", "_", "__x", "x__y", "gl_x", "_e1", "naga_div", "1x", "x y", "x.y(f1;", "größe", "名前"];

static RESERVED_WORDS: LazyLock<Vec<&str>> =
    LazyLock::new(|| RESERVED.split_whitespace().collect());

impl Builder {
    /// Names an id or a member, in a probe that has names.
    pub fn maybe_name(&mut self, id: u32, member: Option<u32>) {
        let choose = &self.choose;
        let name = match choose.below(10) {
            0..3 => RESERVED_WORDS[choose.below(RESERVED_WORDS.len())].to_owned(),
            3 => choose.one_of(ODD).to_owned(),
            _ => [choose.one_of(STEMS), choose.one_of(SUFFIXES)].concat(),
        };
        if self.setting.has_names {
            self.name(id, member, &name);
        }
    }
}
