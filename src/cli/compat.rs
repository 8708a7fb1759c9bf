//! spirv-fuzz's command line, so that scripts written for it keep working.

use super::{
    generate::{announce, variant},
    options::ValidatorArgs,
    replay::{Checking, replay, summarise},
};
use crate::{
    check::{Compiler, Finding},
    compilers::Naga,
    failure::{InFile, Status},
    files::{Output, Sources},
    format,
    generate::{Generator, Strategy, any_seed, embedded_donors, render_red},
    ir::Version,
    jobs::stop_on_signals,
    transform::{Features, Rules, Shader},
    triage::{ShrinkJob, UserTest},
};
use std::{ffi::OsString, path::PathBuf};

#[derive(clap::Args)]
#[command(next_help_heading = "spirv-fuzz's command line")]
pub struct Args {
    /// The shader. NAME.facts is read if it lies beside it
    #[arg(value_name = "IN.spv", required = true)]
    input: Option<PathBuf>,
    /// The result. OUT.transformations and OUT.transformations_json go beside it
    #[arg(short, value_name = "OUT.spv", required = true)]
    output: Option<PathBuf>,
    /// A list of modules to take functions from, or a folder of them [default: the embedded seeds]
    #[arg(long, value_name = "PATH", conflicts_with = "replay")]
    donors: Option<PathBuf>,
    /// The seed [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Use every pass, and not a random half of them
    #[arg(long)]
    enable_all_passes: bool,
    /// How passes follow each other
    #[arg(long, value_enum, value_name = "STRATEGY", default_value = "looped")]
    repeated_pass_strategy: Strategy,
    /// With wgsl, leave out what naga cannot read
    #[arg(long, value_enum, value_name = "TARGET", default_value = "spir-v")]
    fuzzing_target: FuzzingTarget,
    /// Verify after each pass, and not only at the end
    #[arg(long)]
    fuzzer_pass_validation: bool,
    /// Replay this sequence instead of fuzzing
    #[arg(long, value_name = "SEQ")]
    replay: Option<PathBuf>,
    /// Replay only the first N transformations, or with -N all but the last N
    #[arg(long, value_name = "N", default_value_t = 0, allow_negative_numbers = true)]
    replay_range: i32,
    /// Verify after each replayed transformation, and not only at the end
    #[arg(long)]
    replay_validation: bool,
    /// Make a fragment shader write red, with its own code behind a guard that is false at run time
    #[arg(long, conflicts_with = "replay")]
    force_render_red: bool,
    /// Shrink this sequence instead of fuzzing
    #[arg(long, value_name = "SEQ", conflicts_with_all = ["replay", "donors", "force_render_red"], requires = "test")]
    shrink: Option<PathBuf>,
    /// Stop shrinking after this many tests [default: no limit]
    #[arg(long, value_name = "N")]
    shrinker_step_limit: Option<usize>,
    /// Keep each module that is tested, as PREFIX0000.spv and so on
    #[arg(long, value_name = "PREFIX")]
    shrinker_temp_file_prefix: Option<OsString>,
    /// For --shrink: a command that gets a module's path last, and exits with 0 if it is interesting
    #[arg(value_name = "TEST", requires = "shrink")]
    test: Vec<OsString>,
    #[command(flatten)]
    validator: ValidatorArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum FuzzingTarget {
    SpirV,
    Wgsl,
}

impl Args {
    pub fn run(self) -> Status {
        let (input, path) = (self.input.unwrap_or_default(), self.output.unwrap_or_default());
        let mut sources = Sources::validating(self.validator.options());
        let original = sources.shader(&input)?.shader;

        if self.force_render_red {
            let red = render_red(original.module(), original.facts()).in_file(&input)?;
            let red = Shader::new(red, self.validator.options())
                .map_err(|invalid| Finding::invalid_variant(&invalid))?;
            Output::default().with(path, red.module().to_bytes()).write(&sources)
        } else if let Some(sequence) = &self.shrink {
            let (sequence, limit) = (sources.sequence(sequence)?, self.shrinker_step_limit);
            ShrinkJob::rehearse(&path, &sources)?;
            let stop = stop_on_signals()?;
            let job = ShrinkJob::new(&original, sequence, Rules::Lenient, limit, &stop)?;
            let test = UserTest::new(self.test, self.shrinker_temp_file_prefix, stop.clone())?;
            job.with_command(&test, &path)?.0.write(&sources)
        } else if let Some(sequence) = &self.replay {
            let sequence = sources.sequence(sequence)?;
            let count = match self.replay_range.unsigned_abs() as usize {
                first if self.replay_range > 0 => first,
                last => sequence.len().saturating_sub(last),
            };
            let checking = if self.replay_validation {
                Checking::EachTransformation
            } else {
                Checking::AtTheEnd
            };
            let replay = replay(original, &sequence, count, Rules::Lenient, checking)?;
            Output::default()
                .with(path, replay.shader.module().to_bytes())
                .beside_sequence(&replay.applied)
                .write(&sources)?;
            summarise(&replay);
            Ok(())
        } else {
            let donors =
                self.donors.map_or_else(|| Ok(embedded_donors()), |path| sources.donors(&path))?;
            let generator = Generator {
                features: match self.fuzzing_target {
                    FuzzingTarget::SpirV => Features::all(),
                    FuzzingTarget::Wgsl => Naga.features(),
                },
                all_passes: self.enable_all_passes,
                strategy: Some(self.repeated_pass_strategy),
                for_spirv_fuzz: original.module().version() <= Version::V1_3,
                verify_passes: self.fuzzer_pass_validation,
                ..Generator::new(&donors)
            };
            let seed = self.seed.unwrap_or_else(any_seed);
            let (output, sequence) = variant(&generator, &original, seed, &path)?;
            output
                .beside("transformations_json", format::sequence_to_json(&sequence))
                .write(&sources)?;
            announce(&path, seed, sequence.len());
            Ok(())
        }
    }
}
