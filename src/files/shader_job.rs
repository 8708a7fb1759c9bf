//! The shader jobs of GraphicsFuzz and gfauto: `NAME.json`, beside `NAME.comp.spv` or `NAME.frag.spv`.
//!
//! The JSON has the value of each uniform, and for a compute shader one storage buffer. All are in set 0.

use crate::{
    execute::{Rebound, Resource, pattern, stage_name},
    format::decode_text,
    interp::{Binding, Inputs, Place, Program},
    ir::Module,
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

const STAGES: [&str; 3] = ["comp", "frag", "vert"];
const COMPUTE: &str = "$compute";

#[derive(Deserialize)]
struct Uniform {
    func: String,
    #[serde(default)]
    args: Vec<Value>,
    binding: Option<u32>,
    #[serde(default)]
    push_constant: bool,
}

#[derive(Deserialize)]
struct Compute {
    num_groups: [u32; 3],
    buffer: Storage,
}

#[derive(Deserialize)]
struct Storage {
    binding: u32,
    fields: Vec<Field>,
}

#[derive(Deserialize)]
struct Field {
    #[serde(rename = "type")]
    ty: String,
    data: Vec<Value>,
}

/// The shader of a job, if a path is that of a job's JSON.
pub fn shader_of(job: &Path) -> Option<PathBuf> {
    let forms =
        [".spv", ""].into_iter().flat_map(|form| STAGES.map(|stage| format!("{stage}{form}")));
    let mut shaders = forms.map(|extension| job.with_extension(extension));
    (job.extension()? == "json").then(|| shaders.find(|shader| shader.is_file()))?
}

/// The JSON beside a shader, if the shader is named as a job's is.
pub fn job_of(shader: &Path) -> Option<PathBuf> {
    let source =
        if shader.extension()? == "spv" { shader.with_extension("") } else { shader.to_owned() };
    let is_staged = STAGES.iter().any(|stage| source.extension() == Some(stage.as_ref()));
    Some(source.with_extension("json")).filter(|job| is_staged && job.is_file())
}

/// Numbers as words, with each row of so many padded to a stride.
fn words(
    numbers: &[Value],
    is_float: bool,
    (row, stride): (usize, usize),
) -> Result<Vec<u32>, String> {
    let word = |number: &Value| match number {
        Value::Bool(truth) => Some(u32::from(*truth)),
        _ if is_float => Some((number.as_f64()? as f32).to_bits()),
        _ => number
            .as_i64()
            .filter(|it| (i32::MIN.into()..=u32::MAX.into()).contains(it))
            .map(|it| it as u32),
    };
    let mut words = Vec::new();
    for numbers in numbers.chunks(row) {
        for number in numbers {
            words
                .push(word(number).ok_or_else(|| format!("{number} is not a number of its type"))?);
        }
        words.resize(words.len().next_multiple_of(stride), 0);
    }
    Ok(words)
}

/// What a job runs on. None if the JSON is not a job's, as other tools name their files alike.
pub fn read(bytes: &[u8]) -> Result<Option<Inputs>, String> {
    let text = decode_text(bytes).map_err(|cause| cause.to_string())?;
    let tree: BTreeMap<String, Value> = match serde_json::from_str(&text) {
        Ok(tree) => tree,
        Err(cause) if text.contains("\"func\"") || text.contains(COMPUTE) => {
            Err(format!("not a shader job: {cause}"))?
        }
        Err(_) => return Ok(None),
    };
    if !tree.iter().any(|(name, entry)| name == COMPUTE || entry.get("func").is_some()) {
        return Ok(None);
    }
    let (mut inputs, bound) =
        (Inputs::default(), |binding| Place::Buffer(Binding { set: 0, binding }, 0));
    for (name, entry) in tree {
        let bad = |cause: &dyn std::fmt::Display| format!("the shader job's `{name}`: {cause}");
        if name == COMPUTE {
            let Compute { num_groups, buffer } =
                Compute::deserialize(entry).map_err(|it| bad(&it))?;
            let mut all = Vec::new();
            for Field { ty, data } in buffer.fields {
                // A buffer has the layout std430.
                let lanes =
                    ty.chars().last().and_then(|it| it.to_digit(10)).unwrap_or(1).clamp(1, 4)
                        as usize;
                let (is_float, stride) =
                    (ty == "float" || ty.starts_with("vec"), lanes.next_power_of_two());
                all.resize(all.len().next_multiple_of(stride), 0);
                all.extend(words(&data, is_float, (lanes, stride)).map_err(|it| bad(&it))?);
            }
            inputs.set_groups(num_groups).map_err(|it| bad(&it))?;
            inputs.set_words(bound(buffer.binding), all);
        } else if !name.starts_with('$') {
            let Uniform { func, args, binding, push_constant } =
                Uniform::deserialize(entry).map_err(|it| bad(&it))?;
            let call = pattern!(r"^glUniform(?:Matrix(?:\dx)?)?([1-4])(f|i|ui)v?$").captures(&func);
            let (call, place) = match (call, binding) {
                _ if func.starts_with("sampler") => continue,
                (None, _) => return Err(bad(&format_args!("no function is called {func}"))),
                (Some(call), _) if push_constant => (call, Place::PushConstants),
                (Some(call), Some(binding)) => (call, bound(binding)),
                (_, None) => {
                    return Err(bad(&"it has no binding, so the job is not one for Vulkan"));
                }
            };
            // A uniform has the layout std140, where each element and each column takes four words.
            let row = (call[1].parse().unwrap_or(1), 4);
            inputs.set_words(place, words(&args, &call[2] == "f", row).map_err(|it| bad(&it))?);
        }
    }
    Ok(Some(inputs))
}

/// A module's stage, the module with its buffers numbered in set 0, and the JSON of its job.
pub fn write(module: &Module, inputs: &Inputs) -> Result<(&'static str, Module, String), String> {
    let program = Program::new(module, inputs).map_err(|stop| stop.to_string())?;
    let interface = program.interface().map_err(|stop| stop.to_string())?;
    let [entry] = Vec::from_iter(module.entry_points())[..] else {
        Err("it has several entry points")?
    };
    let stage = stage_name(entry).ok().filter(|&stage| stage != "vert" && entry.name() == "main");
    let stage = stage.ok_or("a job needs a compute or fragment shader that is called main")?;
    let has_input = interface
        .ports(entry)
        .iter()
        .any(|it| !it.is_output && matches!(it.place, Place::Location(_)));
    if has_input || !interface.images.is_empty() || !interface.samplers.is_empty() {
        return Err("a job has no stage inputs, and no images of its own".into());
    }
    let places = BTreeMap::from_iter(interface.buffers.iter().map(|it| (it.place, it.is_storage)));
    if places.values().filter(|is_storage| **is_storage).count() > usize::from(stage == "comp") {
        return Err("a job has one storage buffer, and only for a compute shader".into());
    }
    // A job's buffer is there whether or not the shader has it.
    let storage = |binding: usize, words: &[u32]| {
        let buffer = json!({"binding": binding, "fields": [{"type": "uint", "data": words}]});
        json!({"num_groups": inputs.groups(), "buffer": buffer})
    };
    let mut job = BTreeMap::new();
    job.extend((stage == "comp").then(|| (COMPUTE.to_owned(), storage(places.len(), &[0]))));
    for (binding, (&place, &is_storage)) in places.iter().enumerate() {
        let mut words = inputs.words(place).unwrap_or_default().to_vec();
        let (key, value) = match place {
            Place::Buffer(_, 0) if is_storage => {
                job.insert(COMPUTE.into(), storage(binding, &words));
                continue;
            }
            Place::Buffer(_, 0) => ("binding", json!(binding)),
            Place::PushConstants => ("push_constant", json!(true)),
            _ => return Err(format!("a job cannot have {place}")),
        };
        words.resize(words.len().next_multiple_of(4), 0);
        job.insert(
            format!("uniform{binding}"),
            json!({"func": "glUniform4uiv", "args": words, key: value}),
        );
    }
    let moved = Rebound::new(module.clone(), |at| {
        let binding = places.keys().position(|place| *place == Place::Buffer(at, 0));
        let binding = binding.ok_or("a resource is no buffer")? as u32;
        Ok::<_, String>(Resource::Bound(Binding { set: 0, binding }))
    })?;
    Ok((stage, inputs.baked_into(&moved.module), format!("{:#}\n", json!(job))))
}

#[cfg(test)]
#[test]
fn numbers_get_the_layout_of_their_buffer() {
    let job = r#"{"m": {"func": "glUniformMatrix3x2fv", "args": [1, 2, 0, 0, 0, 0], "binding": 1},
        "p": {"func": "glUniform1iv", "args": [-1, 5], "push_constant": true}, "s": {"func": "sampler2D"},
        "$compute": {"num_groups": [2, 1, 1], "buffer": {"binding": 0, "fields":
            [{"type": "bool", "data": [true]}, {"type": "ivec2", "data": [7, 8]}]}}}"#;
    let inputs = read(job.as_bytes()).unwrap().unwrap();
    let at = |binding| inputs.words(Place::Buffer(Binding { set: 0, binding }, 0)).unwrap();
    assert_eq!((at(0), inputs.groups()), (&[1, 0, 7, 8][..], [2, 1, 1]));
    assert_eq!((&at(1)[..3], at(1).len()), (&[1f32.to_bits(), 2f32.to_bits(), 0][..], 12));
    assert_eq!(inputs.words(Place::PushConstants).unwrap(), [u32::MAX, 0, 0, 0, 5, 0, 0, 0]);
    assert_eq!(read(br#"{"entryPoints": []}"#), Ok(None));
    assert!(read(job.replace("-1", "0.5").as_bytes()).unwrap_err().contains("`p`: 0.5 is not"));
}
