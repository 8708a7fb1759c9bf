//! Writes a script for Amber, which runs a module on a driver and expects what the interpreter computes.

use crate::{
    interp::{Class, Inputs, Interface, Leeway, Outputs, Place, Port, Program, Setting},
    ir::{EntryPoint, Module},
};
use spirv::{Capability, Decoration, ExecutionModel};
use std::collections::{BTreeMap, BTreeSet};

/// Amber's name for the feature of a device that a capability takes.
const FEATURES: &[(Capability, &str)] = &[
    (Capability::Int8, "Float16Int8Features.shaderInt8"),
    (Capability::Int16, "shaderInt16"),
    (Capability::Int64, "shaderInt64"),
    (Capability::Float16, "Float16Int8Features.shaderFloat16"),
    (Capability::Float64, "shaderFloat64"),
    (Capability::StorageBuffer8BitAccess, "Storage8BitFeatures.storageBuffer8BitAccess"),
    (
        Capability::UniformAndStorageBuffer8BitAccess,
        "Storage8BitFeatures.uniformAndStorageBuffer8BitAccess",
    ),
    (Capability::StoragePushConstant8, "Storage8BitFeatures.storagePushConstant8"),
    (Capability::StorageBuffer16BitAccess, "Storage16BitFeatures.storageBuffer16BitAccess"),
    (
        Capability::UniformAndStorageBuffer16BitAccess,
        "Storage16BitFeatures.uniformAndStorageBuffer16BitAccess",
    ),
    (Capability::StoragePushConstant16, "Storage16BitFeatures.storagePushConstant16"),
    (Capability::VariablePointers, "VariablePointerFeatures.variablePointers"),
    (
        Capability::VariablePointersStorageBuffer,
        "VariablePointerFeatures.variablePointersStorageBuffer",
    ),
    (Capability::VulkanMemoryModel, "VulkanMemoryModelFeatures.vulkanMemoryModel"),
    (Capability::SampleRateShading, "sampleRateShading"),
];

/// The four parts of a script, in their order.
#[derive(Default)]
struct Script {
    declarations: Vec<String>,
    pipeline: Vec<String>,
    run: String,
    expectations: Vec<String>,
}

fn list(words: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(words.into_iter().map(|word| word.to_string())).join(" ")
}

fn name(place: Place) -> String {
    match place {
        Place::Buffer(at, element) => format!("buffer_{}_{}_{element}", at.set, at.binding),
        Place::Location(location) => format!("color_{location}"),
        _ => "push_constants".into(),
    }
}

/// The script for a module with one compute or fragment entry point and no image.
pub fn script(
    title: &str,
    (module, listing): (&Module, &str),
    inputs: &Inputs,
) -> Result<String, String> {
    let unsure = |stop| format!("the interpreter has no result to expect: {stop}");
    let program = Program::new(module, inputs).map_err(unsure)?;
    let interface = program.interface().map_err(unsure)?;
    let [entry] = Vec::from_iter(module.entry_points())[..] else {
        Err("it has several entry points")?
    };
    if !interface.images.is_empty() || !interface.samplers.is_empty() {
        return Err("it has an image or a sampler".into());
    } else if inputs.maintenance8
        || !entry.name().chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    {
        return Err("Amber cannot ask for maintenance8, or name such an entry point".into());
    }
    let outputs =
        program.run(Setting { leeway: Leeway::Any, ..Setting::on(inputs) }).map_err(unsure)?;

    let mut script = Script::default();
    let features = FEATURES.iter().filter(|(capability, _)| module.has_capability(*capability));
    script.declarations.extend(features.map(|(_, feature)| format!("DEVICE_FEATURE {feature}")));
    let (stage, kind) = match entry.model() {
        Some(ExecutionModel::GLCompute) => ("compute", "compute"),
        Some(ExecutionModel::Fragment) => ("fragment", "graphics"),
        _ => return Err("it is neither a compute nor a fragment shader".into()),
    };
    script.run = format!("RUN pipeline {}", list(inputs.groups()));
    if stage == "fragment" {
        script.draw(interface, entry, inputs)?;
    }
    let version = module.version();
    script
        .declarations
        .push(format!("SHADER {stage} shader SPIRV-ASM TARGET_ENV spv{version}\n{listing}END"));
    let mut attach = format!("ATTACH shader ENTRY_POINT {}", entry.name());
    for constant in module.globals() {
        match (module.decoration(constant, Decoration::SpecId), inputs.specialisation(constant)) {
            (Some(id), Some([word])) => attach += &format!(" SPECIALIZE {id} AS uint32 {word}"),
            (_, Some(_)) => return Err("Amber specialises only constants of 32 bits".into()),
            _ => {}
        }
    }
    script.pipeline.push(attach);
    script.bind(interface, inputs)?;
    script.expect(&outputs, &interface.ports(entry));

    let Script { declarations, pipeline, run, expectations } = script;
    Ok(format!(
        "#!amber\n# {}\n\n{}\n\nPIPELINE {kind} pipeline\n  {}\nEND\n\n{run}\n{}\n",
        title.replace(char::is_control, " "),
        declarations.join("\n"),
        pipeline.join("\n  "),
        expectations.join("\n"),
    ))
}

impl Script {
    fn bind(&mut self, interface: &Interface, inputs: &Inputs) -> Result<(), String> {
        let mut bindings = BTreeMap::<String, Vec<String>>::new();
        let places =
            BTreeMap::from_iter(interface.buffers.iter().map(|it| (it.place, it.is_storage)));
        for (place, is_storage) in places {
            let words = list(inputs.words(place).unwrap_or_default());
            self.declarations
                .push(format!("BUFFER {} DATA_TYPE uint32 DATA {words} END", name(place)));
            let kind = if is_storage { "storage" } else { "uniform" };
            let target = match place {
                Place::Buffer(at, _) => {
                    format!("{kind} DESCRIPTOR_SET {} BINDING {}", at.set, at.binding)
                }
                Place::PushConstants => "push_constant".into(),
                _ => return Err(format!("it uses {place}")),
            };
            bindings.entry(target).or_default().push(name(place));
        }
        for (target, names) in bindings {
            let what = if names.len() == 1 { "BUFFER" } else { "BUFFER_ARRAY" };
            self.pipeline.push(format!("BIND {what} {} AS {target}", list(names)));
        }
        Ok(())
    }

    /// Draws one pixel, with a vertex shader that gives each input of the fragment its words.
    fn draw(
        &mut self,
        interface: &Interface,
        entry: EntryPoint<'_>,
        inputs: &Inputs,
    ) -> Result<(), String> {
        let ports = interface.ports(entry);
        let is_plain = |port: &Port| match port.place {
            Place::Location(_) => port.number.width == 32 && inputs.slopes(port.place).is_none(),
            _ => port.is_output,
        };
        if !ports.iter().all(is_plain) || inputs.frame() != [1, 1] {
            return Err(
                "it has a built-in input, or one that is not of 32 bits or changes between pixels"
                    .into(),
            );
        }
        if interface.buffers.iter().any(|buffer| buffer.is_writable) {
            self.declarations.push("DEVICE_FEATURE fragmentStoresAndAtomics".into());
        }
        let (mut outputs, mut stores, mut colors) = (String::new(), String::new(), BTreeSet::new());
        for ports in ports.chunk_by(|a, b| (a.variable, a.place) == (b.variable, b.place)) {
            let Port { place: place @ Place::Location(location), word, number, .. } = ports[0]
            else {
                continue;
            };
            let (scalar, prefix, read, format) = match number.class {
                Class::Float => ("float", "", "uintBitsToFloat", "SFLOAT"),
                Class::Signed => ("int", "i", "int", "SINT"),
                _ => ("uint", "u", "uint", "UINT"),
            };
            if ports[0].is_output && colors.insert(location) {
                self.declarations
                    .push(format!("BUFFER {} FORMAT R32G32B32A32_{format}", name(place)));
                self.pipeline
                    .push(format!("BIND BUFFER {} AS color LOCATION {location}", name(place)));
            } else if !ports[0].is_output {
                let ty = if ports.len() == 1 {
                    scalar.into()
                } else {
                    format!("{prefix}vec{}", ports.len())
                };
                let words = inputs.words(place).unwrap_or_default().iter().skip(word as usize);
                let parts =
                    Vec::from_iter(words.take(ports.len()).map(|it| format!("{read}({it}u)")));
                outputs += &format!(
                    "layout(location = {location}, component = {word}) out {ty} v{location}_{word};\n"
                );
                stores += &format!("  v{location}_{word} = {ty}({});\n", parts.join(", "));
            }
        }
        // Amber wants a colour attachment at each location up to the last, and at least one.
        for location in (0..=colors.last().copied().unwrap_or(0)).filter(|it| !colors.contains(it))
        {
            self.declarations.push(format!("BUFFER unused_{location} FORMAT R32G32B32A32_SFLOAT"));
            self.pipeline
                .push(format!("BIND BUFFER unused_{location} AS color LOCATION {location}"));
        }
        self.declarations.push(match stores.is_empty() {
            true => "SHADER vertex feeder PASSTHROUGH".into(),
            false => format!(
                "SHADER vertex feeder GLSL\n#version 450\nlayout(location = 0) in vec4 position;\n\
                 {outputs}void main() {{\n  gl_Position = position;\n{stores}}}\nEND"
            ),
        });
        self.pipeline.extend(["FRAMEBUFFER_SIZE 1 1".into(), "ATTACH feeder".into()]);
        self.run = "RUN pipeline DRAW_RECT POS 0 0 SIZE 1 1".into();
        Ok(())
    }

    /// Expects each word that the shader stores and that every device must agree on.
    fn expect(&mut self, outputs: &Outputs, ports: &[Port]) {
        let regions =
            outputs.stages.iter().filter(|_| !outputs.is_unsure()).flat_map(|it| &it.regions);
        for (&place, region) in regions {
            let class = match place {
                Place::Buffer(..) => Some(Class::Unsigned),
                Place::Location(_) => ports
                    .iter()
                    .find(|it| it.is_output && it.place == place)
                    .map(|it| it.number.class),
                _ => None,
            };
            let words = Vec::from_iter(region.certain());
            let runs = words.chunk_by(|a, b| a.0 + 1 == b.0);
            self.expectations.extend(class.into_iter().flat_map(|class| {
                runs.clone().map(move |run| {
                    let values = run.iter().map(|&(_, bits)| match class {
                        Class::Float => format!("{:?}", f64::from(f32::from_bits(bits))),
                        Class::Signed => bits.cast_signed().to_string(),
                        _ => bits.to_string(),
                    });
                    format!("EXPECT {} IDX {} EQ {}", name(place), 4 * run[0].0, list(values))
                })
            }));
        }
    }
}
