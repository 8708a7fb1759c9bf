//! Finds the command of naga-cli that shows a failure.
//!
//! naga-cli cannot set all that wgpu can, and its defaults are not ours. So this makes the calls that
//! naga-cli would make, and gives a command only if those show the failure too.

use super::{Writer, is_same};
use crate::{
    case::{OptionSpec, Options},
    check::{Artifact, Branch, CheckKind, Compiler, Exhibit, Job, Rejection, Stages},
    compilers::naga::{
        Naga,
        errors::rejection,
        fronts::Front,
        ir::Ir,
        options::{
            BINDING_ARRAY_BOUNDS, BOUNDS, BUFFER_BOUNDS, COMPACT, ENTRY, FRONT, GLSL_VERSION,
            HLSL_MODEL, IMAGE_BOUNDS, MSL_VERSION, OVERRIDES, SPV_VERSION, Settings,
        },
        spirv, wgsl,
    },
    execute::Language,
};
use naga::{
    ShaderStage,
    back::{glsl, hlsl, msl, spv},
    proc::{BoundsCheckPolicies, BoundsCheckPolicy},
};
use std::cell::RefCell;

/// The options that naga-cli has a flag for, or that it sets in the one way that we can.
const SETTABLE: [&OptionSpec; 11] = [
    FRONT,
    ENTRY,
    COMPACT,
    OVERRIDES,
    BOUNDS,
    BUFFER_BOUNDS,
    IMAGE_BOUNDS,
    SPV_VERSION,
    GLSL_VERSION,
    HLSL_MODEL,
    MSL_VERSION,
];

/// Where naga-cli's defaults differ from ours, so that they save a flag.
const DEFAULTS: [(&OptionSpec, &str); 2] = [(BOUNDS, "unchecked"), (SPV_VERSION, "1.0")];

/// The lines for a shell, or the sentence that says why there are none. The exhibit gets the output
/// that they write.
pub fn commands(job: Job<'_>, exhibit: &mut Exhibit) -> Result<Vec<String>, String> {
    let lacks_flag = |&(name, value): &(&str, &str)| {
        let is_spelling = name.starts_with("wgsl.");
        !is_spelling && SETTABLE.iter().all(|spec| spec.name != name)
            || name == HLSL_MODEL.name && value > "6.7"
    };
    if let Some((name, value)) = job.options.iter().find(lacks_flag) {
        return Err(format!("naga-cli has no flag for {name}={value}"));
    }
    let mut options = job.options.with(BINDING_ARRAY_BOUNDS, "unchecked");
    let mut best = attempt(job, &options, exhibit).ok_or(
        "naga-cli does not show it; it may take the bindings that wgpu passes, which this program lacks too",
    )?;
    for (spec, value) in DEFAULTS {
        let fewer = options.with(spec, value);
        if let Some(shorter) = attempt(job, &fewer, exhibit) {
            (options, best) = (fewer, shorter);
        }
    }
    let (lines, output) = best;
    if let Some((own, contents)) = exhibit.output.as_mut().zip(output) {
        own.contents = contents;
    }
    Ok(lines)
}

/// The commands for some options and what the first of them writes, if they show the failure.
fn attempt(
    job: Job<'_>,
    options: &Options,
    exhibit: &Exhibit,
) -> Option<(Vec<String>, Option<Artifact>)> {
    let path = job.only?;
    // Tint judges the WGSL itself, so there it adds nothing that naga reads it.
    let reads_back =
        path.iter().any(|check| check.stage == "wgsl-in") && path.last()?.stage != "wgsl-valid";
    let cli = Cli { writer: Writer::on(path), reads_back, exhibit, lines: RefCell::default() };
    let verdict = Job { options, only: None, gate: Some(&|_, _| false), ..job }.run(&cli);
    let below_front = verdict.stages.iter().filter(|record| record.parent.is_some());
    let output = below_front.filter_map(|record| record.artifact.clone()).next();
    let is_judged_by_helper =
        path.last()?.kind != CheckKind::Compile && !path.last()?.stage.contains("spv-");
    let shows = match (&exhibit.output.as_ref().map(|it| &it.contents), &output) {
        (Some(Artifact::Text { text: ours, .. }), Some(Artifact::Text { text, .. }))
            if is_judged_by_helper =>
        {
            has_same_code(ours, text)
        }
        _ => verdict.findings().any(|found| is_same(found, &exhibit.finding)),
    };
    shows.then(|| (cli.lines.take(), output))
}

/// Whether a text has the statements and members of ours. No helper can run it, as naga-cli makes up
/// its bindings; those stand in lines that are not indented, or that declare an argument.
fn has_same_code(ours: &str, theirs: &str) -> bool {
    let is_code = |line: &&str| line.starts_with(' ') && !line.contains("[[");
    // The first lines of our HLSL declare the constants that wgpu passes.
    let ours = ours
        .split_once("ConstantBuffer<NagaConstants>")
        .map_or(ours, |(_, rest)| rest.trim_start());
    ours.lines().filter(is_code).all(|line| theirs.lines().any(|other| other == line))
}

/// naga as naga-cli calls it. It notes each command before it does what the command would.
struct Cli<'a> {
    writer: Option<Writer>,
    /// Whether a second command reads the WGSL that the first has written.
    reads_back: bool,
    exhibit: &'a Exhibit,
    lines: RefCell<Vec<String>>,
}

impl Compiler for Cli<'_> {
    fn name(&self) -> &str {
        Naga.name()
    }

    fn version(&self) -> String {
        Naga.version()
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        self.run(stages);
    }
}

impl Cli<'_> {
    fn run(&self, stages: &mut Stages<'_>) -> Option<()> {
        let Job { module: source, inputs, options, .. } = stages.job;
        let (settings, input) = (Settings(options), self.exhibit.input_name());
        let front = Front::ALL.into_iter().find(|it| it.name() == settings.get(FRONT))?;
        let mut flags = Vec::new();
        if let Some((_, stage)) = input.rsplit_once('.').filter(|_| front == Front::Glsl) {
            flags.push(format!("--input-kind glsl --shader-stage {stage}"));
        }
        flags.extend(settings.is_on(COMPACT).then(|| "--compact".to_owned()));
        self.note(&flags, input, "");
        stages.start(Branch::default());
        let reading = match stages.job.source {
            Some(file) => Front::read_file(stages, settings, file),
            None => front.read(stages, settings),
        };
        let (module, spirv) = (reading.module?, reading.text.is_none().then_some(source));
        let ir = stages.run("validate", || Ir::validated(module, spirv))?;
        let (ir, writer) = (ir.compacted(stages, settings)?, self.writer?);

        let chosen = ir.chosen_entry(settings).filter(|_| writer != Writer::Wgsl);
        let entry = chosen.or(ir.module.entry_points.first())?;
        if entry.stage != ShaderStage::Compute {
            flags.push("--keep-coordinate-space".into());
        }
        if chosen.is_some() && !settings.is_on(COMPACT) {
            flags.push("--compact".into());
        }
        if chosen.is_some() || writer == Writer::Glsl && entry.name != "main" {
            let name = if front == Front::Glsl { "main" } else { &entry.name };
            flags.push(format!("--entry-point {}", shell_words::quote(name)));
        }
        let constants = ir.overrides(source, inputs);
        let mut constants =
            Vec::from_iter(constants.iter().map(|(id, it)| format!("--override {id}={it}")));
        constants.sort();
        let version = spirv::version(source, settings);
        let own = writer_flags(writer, settings, version, &ir);
        let output = self.exhibit.output.as_ref().map(|output| output.name.clone());
        let output = output.unwrap_or_else(|| format!("output.{}", extension(writer, entry.stage)));

        self.lines.take();
        if writer == Writer::Wgsl {
            self.note(&flags, input, &output);
            let text = stages.run("wgsl-out", || wgsl::write(&ir, settings))?;
            stages.keep(Language::Wgsl, &text);
            if self.reads_back {
                let kept = flags.into_iter().filter(|flag| flag.starts_with("--keep"));
                let flags = Vec::from_iter(kept.chain(constants).chain(own));
                self.note(&flags, &output, "output.spv");
                let again = stages.run("wgsl-in", || wgsl::read_back(&text, source, inputs))?;
                let words =
                    stages.run("wgsl-spv-out", || write_spirv(&again, settings, version))?;
                stages.output("wgsl-spv", &words);
            }
            return Some(());
        }
        self.note(&[flags, constants, own].concat(), input, &output);
        let resolved = stages.run("overrides", || ir.resolved(source, inputs, chosen))?;
        let (resolved, stage) =
            (resolved.as_ref().unwrap_or(&ir), format!("{}-out", writer.name()));
        if writer == Writer::Spv {
            let words = stages.run(&stage, || write_spirv(resolved, settings, version))?;
            stages.branch.guard = settings.guard(&resolved.module);
            stages.output("spv", &words);
        } else {
            let (language, text) =
                stages.run(&stage, || write_text(writer, resolved, settings, entry))?;
            stages.keep(language, &text);
        }
        Some(())
    }

    fn note(&self, flags: &[String], input: &str, output: &str) {
        let words = ["naga"].into_iter().chain(flags.iter().map(String::as_str));
        let line = Vec::from_iter(words.chain([input, output])).join(" ");
        self.lines.borrow_mut().push(line.trim_end().to_owned());
    }
}

fn extension(writer: Writer, stage: ShaderStage) -> &'static str {
    match (writer, stage) {
        (Writer::Glsl, ShaderStage::Vertex) => "vert",
        (Writer::Glsl, ShaderStage::Fragment) => "frag",
        (Writer::Glsl, _) => "comp",
        (Writer::Msl, _) => "metal",
        _ => writer.name(),
    }
}

fn writer_flags(writer: Writer, settings: Settings<'_>, spirv: (u8, u8), ir: &Ir) -> Vec<String> {
    let (BoundsCheckPolicies { index, buffer, image_load, .. }, mut flags) =
        (settings.bounds(), Vec::new());
    let has_image =
        ir.module.types.iter().any(|(_, ty)| matches!(ty.inner, naga::TypeInner::Image { .. }));
    for (name, policy, is_needed) in [
        ("index", index, index != BoundsCheckPolicy::Unchecked),
        ("buffer", buffer, buffer != index),
        ("image-load", image_load, image_load != index && has_image),
    ] {
        flags.extend(is_needed.then(|| format!("--{name}-bounds-check-policy {policy:?}")));
    }
    let version = settings.get(writer.option());
    flags.extend(match (writer, version.strip_suffix("es")) {
        (Writer::Glsl, Some(number)) => Some(format!("--profile es{number}")),
        (Writer::Glsl, None) => Some(format!("--profile core{version}")),
        (Writer::Hlsl, _) => Some(format!("--shader-model {}", version.replace('.', ""))),
        (Writer::Msl, _) => Some(format!("--metal-version {version}")),
        _ => (spirv != (1, 0)).then(|| format!("--spirv-version {}.{}", spirv.0, spirv.1)),
    });
    flags
}

fn write_spirv(
    ir: &Ir,
    settings: Settings<'_>,
    lang_version: (u8, u8),
) -> Result<Vec<u32>, Rejection> {
    let flags = spv::WriterFlags::LABEL_VARYINGS | spv::WriterFlags::CLAMP_FRAG_DEPTH;
    let bounds_check_policies = settings.bounds();
    spirv::write_with(
        ir,
        &spv::Options { lang_version, flags, bounds_check_policies, ..Default::default() },
    )
}

fn write_text(
    writer: Writer,
    ir: &Ir,
    settings: Settings<'_>,
    entry: &naga::EntryPoint,
) -> Result<(Language, String), Rejection> {
    let (Ir { module, info, .. }, bounds, mut text) = (ir, settings.bounds(), String::new());
    match writer {
        Writer::Glsl => {
            let (version, writer_flags) = (settings.glsl_version(), glsl::WriterFlags::empty());
            let options = glsl::Options { version, writer_flags, ..Default::default() };
            let (shader_stage, entry_point) = (entry.stage, entry.name.clone());
            let pipeline = glsl::PipelineOptions { shader_stage, entry_point, multiview: None };
            glsl::Writer::new(&mut text, module, info, &options, &pipeline, bounds)
                .and_then(|mut writer| writer.write())
                .map_err(|error| rejection(&error))?;
            Ok((Language::Glsl, text))
        }
        Writer::Hlsl => {
            let options =
                hlsl::Options { shader_model: settings.shader_model(), ..Default::default() };
            hlsl::Writer::new(&mut text, &options, &Default::default())
                .write(module, info, None)
                .map_err(|error| rejection(&error))?;
            Ok((Language::Hlsl, text))
        }
        _ => {
            let lang_version = settings.version(MSL_VERSION).unwrap_or_default();
            let options =
                msl::Options { lang_version, bounds_check_policies: bounds, ..Default::default() };
            let written = msl::write_string(module, info, &options, &Default::default());
            Ok((Language::Msl, written.map_err(|error| rejection(&error))?.0))
        }
    }
}
