//! Writes the C++ that makes an entry point's arguments, calls it, and hands on its results.

use super::entry::{Declaration, Signature, members};
use crate::{
    execute::{Resource, Slots, Translation, helpers::Trouble, tokens},
    interp::{Binding, Place, Program, Qualifiers},
    ir::{Id, Inst, Section},
};
use spirv::{Op, StorageClass};

/// What clang calls the glue in its messages.
pub const FILE: &str = "spirv-morph-glue";

/// The functions whose results depend on the other pixels of a quad.
const QUAD_FUNCTIONS: &[&str] = &["dfd", "fwidth", "sample", "simd", "quad"];

/// The glue, and what it takes from the runner. It names each by its index here.
#[derive(Default)]
pub struct Glue {
    pub code: String,
    pub buffers: Vec<Resource>,
    pub textures: Vec<Binding>,
    pub inputs: Vec<(Place, Qualifiers)>,
    pub outputs: Vec<(Place, Qualifiers)>,
    pub needs_quads: bool,
}

/// The source's variable that a parameter stands for: the only one of its kind, or that of its name.
fn by_name(
    parameter: &Declaration<'_>,
    is_texture: bool,
    source: &Program<'_>,
) -> Option<Resource> {
    use StorageClass::*;
    let module = source.module;
    let is_of_kind = |variable: &Inst<'_>| {
        let pointer = variable.ty().filter(|_| variable.op() == Op::Variable);
        match pointer.and_then(|it| Some((it.storage_class()?, it.pointee()?.def().op()))) {
            Some((UniformConstant, Op::TypeImage | Op::TypeSampledImage)) => is_texture,
            Some((Uniform | StorageBuffer | PushConstant, Op::TypeStruct)) => !is_texture,
            _ => false,
        }
    };
    // SPIRV-Cross calls a variable with no name after its id.
    let is_called = |id: Id| {
        let mut names =
            module.section(Section::Debug).filter(|it| it.op() == Op::Name && it.id_at(0) == id);
        ["_", "v_"].iter().any(|prefix| parameter.name == format!("{prefix}{}", id.get()))
            || names.any(|it| it.string_at(1) == parameter.name.as_bytes())
    };
    let mut found: Vec<_> = module.globals().filter(is_of_kind).collect();
    if found.len() > 1 || parameter.name.starts_with("spv") || parameter.name.starts_with("_buffer")
    {
        found.retain(|variable| is_called(variable.id()));
    }
    let [variable] = found[..] else { return None };
    Some(Binding::of(variable).map_or(Resource::PushConstants, Resource::Bound))
}

impl Glue {
    pub fn new(translation: &Translation<'_, '_>, source: &Program<'_>) -> Result<Glue, Trouble> {
        let Signature { name, result, parameters } = Signature::of(translation)?;
        let is_of_quads = |token: &str| QUAD_FUNCTIONS.iter().any(|it| token.starts_with(it));
        let mut glue =
            Glue { needs_quads: tokens(translation.text).any(is_of_quads), ..Glue::default() };
        glue.code = format!(
            "#line 1 \"{FILE}\"\nextern \"C\" __attribute__((visibility(\"default\"))) void morph_invoke() {{\n"
        );
        let mut arguments = Vec::new();
        for parameter in &parameters {
            glue.add_argument(parameter, arguments.len(), translation, source)?;
            arguments.push(format!("morph_{}", arguments.len()));
        }
        let call = format!("::{name}({});\n", arguments.join(", "));
        if result == "void" {
            glue.code += &call;
        } else {
            glue.code += &format!("auto morph_result = {call}");
            for member in members(translation.text, result)? {
                let Some(place) = member.place(true)? else { continue };
                let (name, number) = (member.name, glue.outputs.len());
                glue.code += &format!("morph_stage::write(morph_result.{name}, {number});\n");
                glue.outputs.push((place, member.qualifiers()));
            }
        }
        glue.code += "}\n";
        Ok(glue)
    }

    fn add_argument(
        &mut self,
        parameter: &Declaration<'_>,
        number: usize,
        translation: &Translation<'_, '_>,
        source: &Program<'_>,
    ) -> Result<(), Trouble> {
        let (ty, name) = (parameter.ty, format!("morph_{number}"));
        let resource = |set: u32, slot: Option<u32>| {
            let found = match translation.slots {
                Slots::Mapped(slots) => {
                    let mut slots =
                        slots.iter().filter(|(at, _)| at.set == set && Some(at.binding) == slot);
                    slots.next().map(|(_, resource)| resource.clone())
                }
                Slots::Declared => by_name(parameter, set == 1, source),
            };
            found.ok_or(Trouble::unable(
                "a parameter cannot be matched with a resource of the source",
            ))
        };
        let value = match parameter.attribute() {
            _ if ty.starts_with("threadgroup ") => format!("morph_stage::Shared{{{number}}}"),
            ("buffer", slot) => {
                let (buffer, buffers) =
                    (resource(0, slot)?, source.interface().map(|it| &it.buffers));
                // An array of textures or samplers comes as a buffer.
                if let (Resource::Bound(at), Ok(buffers)) = (&buffer, buffers)
                    && buffers.iter().all(|it| it.place != Place::Buffer(*at, 0))
                {
                    return Err(Trouble::unable("the runner has no arrays of textures"));
                }
                self.buffers.push(buffer);
                let index = self.buffers.len() - 1;
                match ty.ends_with('*') {
                    true => format!("({ty})morph_buffer({index})"),
                    false => format!("morph_stage::Buffer{{{index}}}"),
                }
            }
            ("texture", slot) => {
                let Resource::Bound(binding) = resource(1, slot)? else {
                    return Err(Trouble::unable("a texture is no image of the source"));
                };
                self.textures.push(binding);
                format!("{{{{morph_texture({})}}}}", self.textures.len() - 1)
            }
            _ => "{}".into(),
        };
        self.code += &format!("{ty} {name} = {value};\n");
        match parameter.attribute().0 {
            _ if value != "{}" => Ok(()),
            "sampler" => Ok(()),
            "stage_in" => (members(translation.text, ty)?.iter())
                .try_for_each(|member| self.read(member, &format!("{name}.{}", member.name))),
            _ => self.read(parameter, &name),
        }
    }

    fn read(&mut self, input: &Declaration<'_>, variable: &str) -> Result<(), Trouble> {
        self.code +=
            &format!("morph_stage::read({variable}, morph_input({}));\n", self.inputs.len());
        self.inputs.extend(input.place(false)?.map(|place| (place, input.qualifiers())));
        Ok(())
    }
}
