//! Gives a text to a whole graphics stack: Mesa for GLSL, and Dawn, whose compiler is Tint, for WGSL.
//! Both judge any text, and run a compute shader that has only buffers.

use super::{
    Language, Resource, Slots, Translation,
    helpers::{Helper, Reply, Trouble},
    stage_name,
};
use crate::{
    interp::{Binding, Inputs, Outputs, Place, Program, Region, Stage},
    ir::Scalar,
};
use serde_json::{Map, Value, json};
use spirv::Decoration;

/// OpenGL and WebGPU round a uniform buffer up to whole rows.
const UNIFORM_PADDING: usize = 16;

pub fn helper(language: Language) -> Helper {
    if language == Language::Wgsl { Helper::Tint } else { Helper::Mesa }
}

fn ask(translation: &Translation<'_, '_>, dispatch: Value) -> Result<Vec<Vec<u32>>, Trouble> {
    let stage = stage_name(translation.entry)?;
    let request = json!({"text": translation.text, "stage": stage, "dispatch": dispatch});
    match helper(translation.language).ask(&request)? {
        Reply::Rows(rows) => Ok(rows),
        _ => Err(Trouble::unable("an answer out of turn")),
    }
}

/// Fails if the text is not valid.
pub fn validate(translation: &Translation<'_, '_>) -> Result<(), Trouble> {
    ask(translation, Value::Null).map(drop)
}

/// [`validate`] for WGSL that was made from SPIR-V. Its rule for uniformity is stricter than Vulkan's,
/// and Tint has its own names for what is not standard yet.
pub fn validate_standard(translation: &Translation<'_, '_>) -> Result<(), Trouble> {
    validate(translation).map_err(|trouble| match &trouble {
        Trouble::Rejected(message) if message.contains("uniform control flow") => {
            Trouble::unable("WGSL cannot tell that its control flow is uniform")
        }
        Trouble::Rejected(message)
            if message.contains("chromium_")
                || message.contains("view_instancing")
                || message.contains("<immediate>")
                // wgpu has a feature for this.
                || message.contains("'read_write' access mode cannot be used by vertex") =>
        {
            Trouble::unable("it has something that is not standard WGSL yet")
        }
        _ => trouble,
    })
}

/// The values of the overrides that a WGSL text has, by their ids.
fn overrides(text: &str, source: &Program<'_>, inputs: &Inputs) -> Map<String, Value> {
    let given = source.module.globals().filter_map(|constant| {
        let id = source.module.decoration(constant, Decoration::SpecId)?;
        let number = Scalar::specialised(constant.ty()?, inputs.specialisation(constant)?).number();
        text.contains(&format!("@id({id})")).then(|| (id.to_string(), number.into()))
    });
    given.collect()
}

/// Runs the text on the inputs of its source.
pub fn run(
    translation: &Translation<'_, '_>,
    source: &Program<'_>,
    inputs: &Inputs,
) -> Result<Outputs, Trouble> {
    let too_much = || Trouble::unable("it runs only compute shaders with plain buffers");
    let interface = source.interface().map_err(|_| too_much())?;
    if stage_name(translation.entry)? != "comp" || !interface.images.is_empty() {
        return Err(too_much());
    }
    let (mut buffers, mut places) = (Vec::new(), Vec::new());
    for buffer in &interface.buffers {
        let Place::Buffer(binding, 0) = buffer.place else { return Err(too_much()) };
        let Binding { set, binding } = match translation.slots {
            Slots::Declared => binding,
            Slots::Mapped(slots) => {
                let slot = slots.iter().find(|(_, it)| *it == Resource::Bound(binding));
                let Some((slot, _)) = slot else { continue };
                *slot
            }
        };
        let mut words = inputs.words(buffer.place).unwrap_or_default().to_vec();
        words.resize(words.len() + if buffer.is_storage { 0 } else { UNIFORM_PADDING }, 0);
        let (is_storage, is_writable) = (buffer.is_storage, buffer.is_writable);
        buffers.push(json!({
            "set": set, "binding": binding, "is_storage": is_storage, "is_writable": is_writable, "words": words,
        }));
        places.push(buffer.is_writable.then_some(buffer.place));
    }
    let constants = overrides(translation.text, source, inputs);
    let dispatch = json!({"groups": inputs.groups(), "buffers": buffers, "constants": constants});
    let rows = places.into_iter().zip(ask(translation, dispatch)?);
    let regions = rows.filter_map(|(place, words)| {
        Some((place?, Region::observed(words, inputs.words(place?).unwrap_or_default())))
    });
    let stage =
        Stage { entry: translation.entry.into(), regions: regions.collect(), ..Stage::default() };
    Ok(Outputs { stages: vec![stage], ..Outputs::default() })
}
