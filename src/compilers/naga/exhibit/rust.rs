//! Writes the lines of Rust that make naga's calls, for a failure that naga-cli cannot show.

use super::Writer;
use crate::{
    case::OptionSpec,
    check::{Exhibit, Job},
    compilers::naga::{
        options::{
            COMPACT, DIVISION_CHECKS, ENTRY, GLSL_DRAW_PARAMETERS, LOOP_BOUNDING, MSL_VERSION,
            MSL_VERTEX_PULLING, OVERRIDES, POINT_SIZE, SPV_ADJUST, SPV_DEBUG, Settings,
            WGSL_EXPLICIT_TYPES, ZEROING,
        },
        spirv,
    },
    ir::Scalar,
};
use ::spirv::Decoration;
use naga::proc::BoundsCheckPolicies;

/// The body of a `main` that returns a boxed error.
pub fn program(job: Job<'_>, exhibit: &Exhibit) -> String {
    let (settings, input) = (Settings(job.options), exhibit.input_name());
    let writer = Writer::on(job.only.unwrap_or_default());
    let mut lines = vec!["use naga::{back::*, front, proc::*, valid::*};".to_owned()];
    let text = format!("&std::fs::read_to_string({input:?})?");
    let read = match input.rsplit('.').next().unwrap_or_default() {
        "spv" => format!(
            "front::spv::parse_u8_slice(&std::fs::read({input:?})?, &front::spv::Options {{ adjust_coordinate_space: false, ..Default::default() }})"
        ),
        "wgsl" => format!("front::wgsl::parse_str({text})"),
        extension => {
            let stages = [("vert", "Vertex"), ("frag", "Fragment")];
            let stage = stages.iter().find(|it| it.0 == extension).map_or("Compute", |it| it.1);
            format!(
                "front::glsl::Frontend::default().parse(&naga::ShaderStage::{stage}.into(), {text})"
            )
        }
    };
    let validate = "let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module)?;";
    let binding = if settings.is_on(COMPACT) { "mut module" } else { "module" };
    lines.extend([format!("let {binding} = {read}?;"), validate.into()]);
    if settings.is_on(COMPACT) {
        lines.push("naga::compact::compact(&mut module, naga::compact::KeepUnused::No);".into());
        lines.push(validate.into());
    }
    let Some(writer) = writer else { return lines.join("\n") };

    let which = if settings.get(ENTRY) == "last" { "last" } else { "first" };
    if settings.get(ENTRY) != "all" || writer == Writer::Glsl {
        lines.push(format!("let entry = module.entry_points.{which}().unwrap();"));
    }
    if writer != Writer::Wgsl || settings.get(OVERRIDES) == "resolved" {
        let entry =
            if settings.get(ENTRY) == "all" { "None" } else { "Some((entry.stage, &entry.name))" };
        lines.push(format!(
            "let (module, info) = pipeline_constants::process_overrides(&module, &info, {entry}, &{})?;",
            constants(job)
        ));
    }
    lines.extend(write(writer, job, settings));
    let output = exhibit.output.as_ref().map_or("output", |output| &output.name);
    lines.push(format!("std::fs::write({output:?}, output)?;"));
    if writer == Writer::Wgsl {
        lines.push(format!("// Then: naga {output} output.spv"));
    }
    lines.join("\n")
}

fn constants(job: Job<'_>) -> String {
    let given = job.module.globals().filter_map(|constant| {
        let value = Scalar::specialised(constant.ty()?, job.inputs.specialisation(constant)?);
        let id = job.module.decoration(constant, Decoration::SpecId)?;
        Some(format!("(\"{id}\".into(), {:?})", value.number()))
    });
    format!("PipelineConstants::from_iter([{}])", Vec::from_iter(given).join(", "))
}

/// The lines that set a writer's options, and make `output`.
fn write(writer: Writer, job: Job<'_>, settings: Settings<'_>) -> Vec<String> {
    let BoundsCheckPolicies { index, buffer, image_load, binding_array } = settings.bounds();
    let bounds = format!(
        "BoundsCheckPolicies {{ index: BoundsCheckPolicy::{index:?}, buffer: BoundsCheckPolicy::{buffer:?}, \
         image_load: BoundsCheckPolicy::{image_load:?}, binding_array: BoundsCheckPolicy::{binding_array:?} }}"
    );
    let name = writer.name();
    let flags = |all: &[(&OptionSpec, &str)]| {
        let on = all.iter().filter(|(spec, _)| settings.is_on(spec));
        let on = Vec::from_iter(on.flat_map(|(_, names)| names.split(' ')));
        let on = if on.is_empty() { vec!["empty()"] } else { on };
        Vec::from_iter(on.iter().map(|flag| format!("{name}::WriterFlags::{flag}"))).join(" | ")
    };
    let off = |spec, field: &str| (settings.get(spec) == "off").then(|| format!("{field} = false"));
    let (loops, divisions) =
        (off(LOOP_BOUNDING, "force_loop_bounding"), off(DIVISION_CHECKS, "emit_int_div_checks"));
    let zeroing = off(ZEROING, "zero_initialize_workgroup_memory");
    let (fields, call) = match writer {
        Writer::Wgsl => {
            let flags = flags(&[(WGSL_EXPLICIT_TYPES, "EXPLICIT_TYPES")]);
            return vec![format!("let output = wgsl::write_string(&module, &info, {flags})?;")];
        }
        Writer::Spv => {
            let flags = flags(&[
                (SPV_DEBUG, "DEBUG LABEL_VARYINGS"),
                (POINT_SIZE, "FORCE_POINT_SIZE"),
                (SPV_ADJUST, "ADJUST_COORDINATE_SPACE CLAMP_FRAG_DEPTH"),
            ]);
            let modes = [("native", "Native"), ("off", "None")];
            let zeroing = modes.iter().find(|it| it.0 == settings.get(ZEROING)).map(|(_, mode)| {
                format!("zero_initialize_workgroup_memory = spv::ZeroInitializeWorkgroupMemoryMode::{mode}")
            });
            let version = format!("lang_version = {:?}", spirv::version(job.module, settings));
            let own =
                [version, format!("flags = {flags}"), format!("bounds_check_policies = {bounds}")];
            (
                Vec::from_iter(own.map(Some).into_iter().chain([zeroing, loops, divisions])),
                "let words = spv::write_vec(&module, &info, &options, None)?;\n\
                 let output = Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));"
                    .to_owned(),
            )
        }
        Writer::Glsl => {
            let flags = flags(&[
                (POINT_SIZE, "FORCE_POINT_SIZE"),
                (GLSL_DRAW_PARAMETERS, "DRAW_PARAMETERS"),
            ]);
            let version = format!("version = glsl::Version::{:?}", settings.glsl_version());
            (
                vec![Some(version), Some(format!("writer_flags = {flags}")), zeroing],
                format!(
                    "let pipeline = glsl::PipelineOptions {{ shader_stage: entry.stage, entry_point: entry.name.clone(), multiview: None }};\n\
                     let mut output = String::new();\n\
                     glsl::Writer::new(&mut output, &module, &info, &options, &pipeline, {bounds})?.write()?;"
                ),
            )
        }
        Writer::Hlsl => {
            let own = [
                format!("shader_model = hlsl::ShaderModel::{:?}", settings.shader_model()),
                "immediates_target = Some(hlsl::BindTarget { space: 100, ..Default::default() })".into(),
                "special_constants_binding = Some(hlsl::BindTarget { space: 101, ..Default::default() })".into(),
            ];
            let indexing = (index == naga::proc::BoundsCheckPolicy::Unchecked)
                .then(|| "restrict_indexing = false".into());
            (
                Vec::from_iter(own.map(Some).into_iter().chain([indexing, zeroing, loops])),
                "let mut output = String::new();\n\
                 hlsl::Writer::new(&mut output, &options, &Default::default()).write(&module, &info, None)?;".to_owned(),
            )
        }
        Writer::Msl => {
            let version =
                format!("lang_version = {:?}", settings.version(MSL_VERSION).unwrap_or_default());
            let own = [version, format!("bounds_check_policies = {bounds}")];
            let pulling = match settings.is_on(MSL_VERTEX_PULLING) {
                true => {
                    "// It also takes vertex_pulling_transform, with a mapping for each vertex input.\n"
                }
                false => "",
            };
            (
                Vec::from_iter(own.map(Some).into_iter().chain([zeroing, loops, divisions])),
                format!(
                    "{pulling}let pipeline = msl::PipelineOptions {{ allow_and_force_point_size: {}, ..Default::default() }};\n\
                     let (output, _) = msl::write_string(&module, &info, &options, &pipeline)?;",
                    settings.is_on(POINT_SIZE)
                ),
            )
        }
    };
    let start = format!("let mut options = {name}::Options::default();");
    let fields = fields.into_iter().flatten().map(|field| format!("options.{field};"));
    [start].into_iter().chain(fields).chain([call]).collect()
}
