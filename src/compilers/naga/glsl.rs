//! naga's GLSL writer, and what wgpu does for its output that Vulkan's GLSL needs written out.

use super::{
    errors::rejection,
    ir::{Ir, bound},
    options::{GLSL_DRAW_PARAMETERS, POINT_SIZE, Settings},
    text::Written,
};
use crate::{
    check::Rejection,
    execute::{Slots, glsl::base_instance, helpers::Trouble, pattern},
    interp::Binding,
};
use naga::{
    ResourceBinding,
    ShaderStage::{Compute, Fragment, Vertex},
    back::glsl::{self, GlslScalarKind, GlslUniformType, ImmediateItem, Version, WriterFlags},
};

fn options(slots: &[(ResourceBinding, u8)], settings: Settings<'_>) -> glsl::Options {
    let version = settings.glsl_version();
    let (Version::Desktop(number) | Version::Embedded { version: number, .. }) = version;
    let mut writer_flags = WriterFlags::empty();
    writer_flags.set(WriterFlags::FORCE_POINT_SIZE, settings.is_on(POINT_SIZE));
    // wgpu asks for these only where the driver has them. glslang has the first from ES 3.20 on.
    writer_flags.set(WriterFlags::TEXTURE_SHADOW_LOD, number >= 320);
    writer_flags
        .set(WriterFlags::DRAW_PARAMETERS, settings.is_on(GLSL_DRAW_PARAMETERS) && number >= 460);
    glsl::Options {
        version,
        writer_flags,
        binding_map: slots.iter().copied().collect(),
        zero_initialize_workgroup_memory: settings.zeroes_workgroups(),
    }
}

/// A text for each entry point.
#[inline]
pub fn write<'ir>(ir: &'ir Ir, settings: Settings<'_>) -> Result<Vec<Written<'ir>>, Rejection> {
    ir.suits(glsl::supported_capabilities())?;
    let (slots, mut texts) = (ir.slots(settings)?, Vec::new());
    let options = options(&slots, settings);
    for entry in &ir.module.entry_points {
        if !matches!(entry.stage, Compute | Fragment | Vertex) {
            return Err(Rejection::Unsupported("a stage that GLSL output lacks".into()));
        }
        let pipeline = glsl::PipelineOptions {
            shader_stage: entry.stage,
            entry_point: entry.name.clone(),
            multiview: None,
        };
        let mut text = String::new();
        let reflection = glsl::Writer::new(
            &mut text,
            &ir.module,
            &ir.info,
            &options,
            &pipeline,
            settings.bounds(),
        )
        .and_then(|mut writer| writer.write())
        .map_err(|error| rejection(&error))?;
        texts.push(written(text, entry, slots.clone(), reflection.immediates_items));
    }
    Ok(texts)
}

fn written(
    text: String,
    entry: &naga::EntryPoint,
    slots: Vec<(ResourceBinding, u8)>,
    items: Vec<ImmediateItem>,
) -> Written<'_> {
    let mapped = slots
        .iter()
        .map(|&(from, slot)| (Binding { set: 0, binding: slot.into() }, bound(from)))
        .collect();
    let runnable = move |text: &str| {
        let text = with_first_instance(text);
        let lines = text.lines().map(|line| for_vulkan(line, &slots, &items));
        Ok(lines.collect::<Result<Vec<_>, Trouble>>()?.join("\n"))
    };
    Written {
        text,
        entries: vec![(entry, "main".into())],
        slots: Slots::Mapped(mapped),
        runnable: Some(Box::new(runnable)),
    }
}

/// Gives naga's uniform the draw's first instance. Unless the text can read that from a built-in, the draw
/// is made to start at 1, so that a text which fails to add it goes wrong.
fn with_first_instance(text: &str) -> String {
    let define = |first| {
        let uniform = "uniform uint naga_vs_first_instance;";
        text.replace(uniform, &format!("#define naga_vs_first_instance uint({first})"))
    };
    match base_instance(text) {
        Some(first) => define(first),
        None => define("1").replace("gl_InstanceID", "(gl_InstanceID - 1)"),
    }
}

/// The statement that does what `glUniform` would for one item of the immediate data.
fn upload(
    ImmediateItem { access_path, ty, offset, .. }: &ImmediateItem,
) -> Result<String, Trouble> {
    let (scalar, columns, rows) = match *ty {
        GlslUniformType::Scalar(scalar) => (scalar, 1, 1),
        GlslUniformType::Vector { size, scalar } => (scalar, 1, size as u32),
        GlslUniformType::Matrix { columns, rows, scalar } => (scalar, columns as u32, rows as u32),
    };
    let (prefix, conversion) = match scalar.kind {
        _ if scalar.width != 4 => {
            return Err(Trouble::unable("immediate data that is not of 32 bits"));
        }
        GlslScalarKind::Float => ("", "uintBitsToFloat"),
        GlslScalarKind::Sint => ("i", "int"),
        GlslScalarKind::Uint => ("u", "uint"),
    };
    let words = (0..columns * rows)
        .map(|nth| offset / 4 + nth / rows * rows.next_power_of_two() + nth % rows);
    let parts = Vec::from_iter(words.map(|word| format!("{conversion}(morph_immediates[{word}])")))
        .join(", ");
    Ok(match (columns, rows) {
        (1, 1) => format!("{access_path} = {parts};"),
        (1, _) => format!("{access_path} = {prefix}vec{rows}({parts});"),
        _ => format!("{access_path} = mat{columns}x{rows}({parts});"),
    })
}

fn for_vulkan(
    line: &str,
    slots: &[(ResourceBinding, u8)],
    items: &[ImmediateItem],
) -> Result<String, Trouble> {
    // Old versions have no bindings, and no locations between stages. wgpu goes by these names there.
    let slot = || {
        let name = pattern!(r"\b_group_(\d+)_binding_(\d+)_").captures(line)?;
        let binding =
            ResourceBinding { group: name[1].parse().ok()?, binding: name[2].parse().ok()? };
        slots.iter().find(|(from, _)| *from == binding).map(|(_, slot)| slot)
    };
    Ok(match line {
        "#version 300 es" => "#version 310 es".into(),
        "#version 330 core" | "#version 400 core" | "#version 410 core" => {
            "#version 450 core".into()
        }
        "void main() {" => {
            items.iter().map(upload).try_fold(line.to_owned(), |all, one| Ok(all + &one?))?
        }
        _ if line.starts_with(' ') => line.into(),
        _ if line.starts_with("uniform ") && line.contains(" _immediates_binding_") => {
            let words =
                items.iter().map(|it| (it.offset + it.size_bytes).div_ceil(4)).max().unwrap_or(1);
            let block = format!(
                "layout(push_constant, std430) uniform MorphImmediates {{ uint morph_immediates[{words}]; }};"
            );
            line.replacen("uniform", &block, 1)
        }
        _ if line.contains("uniform ") && !line.contains("binding = ") => {
            slot().map_or(line.into(), |slot| format!("layout(binding = {slot}) {line}"))
        }
        _ => match line.split_once(" _vs2fs_location").filter(|_| !line.contains("location = ")) {
            Some((_, location)) => {
                format!("layout(location = {}) {line}", location.trim_end_matches(';'))
            }
            None => line.into(),
        },
    })
}
