//! `spirv-morph generate`.

use super::{
    options::{JobsArgs, PassArgs, ValidatorArgs},
    replay::{Checking, replay},
};
use crate::{
    check::{Compiler, Finding},
    compilers::Naga,
    failure::{Failure, Status, say},
    files::{Output, Sources, make_folder, stem},
    format::{self, proto::Message},
    generate::{DEFAULT_MAX_TRANSFORMATIONS, Generator, Strategy, any_seed, embedded_donors},
    jobs,
    status::note,
    transform::{Features, Rules, Shader},
};
use std::path::{Path, PathBuf};

/// The compiler that variants are meant for.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Target {
    /// Any that takes Vulkan's SPIR-V
    #[default]
    Any,
    /// naga, which says of some valid SPIR-V that it cannot read it
    Naga,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("destination").required(true))]
pub struct Args {
    /// The shader, or an embedded one such as @seeds/crc32. NAME.facts is read if it lies beside it
    #[arg(value_name = "IN.spv")]
    input: PathBuf,
    /// The variant. Its sequence goes to OUT.transformations, and its facts and inputs go beside it too
    #[arg(short, long, value_name = "OUT.spv", group = "destination", conflicts_with = "count")]
    output: Option<PathBuf>,
    /// A folder for variants, each named NAME-SEED.spv
    #[arg(long, value_name = "DIR", group = "destination")]
    out_dir: Option<PathBuf>,
    /// How many variants to make, from consecutive seeds
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    count: Option<u64>,
    /// The first seed [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Also use the facts that a run on these inputs shows. The variant then equals the shader on
    /// them only, and they go to OUT.inputs.json
    #[arg(long, value_name = "INPUTS")]
    learn: Option<PathBuf>,
    #[command(flatten)]
    passes: PassArgs,
    /// Add probes: new code that stores what it computes in buffers and outputs of its own
    #[arg(long)]
    probes: bool,
    /// The longest sequence. Most are far shorter
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_TRANSFORMATIONS, value_parser = length)]
    max_transformations: usize,
    /// The compiler that the variants are for
    #[arg(long, value_enum, default_value_t)]
    target: Target,
    /// How passes follow each other [default: any, by the seed]
    #[arg(long, value_enum)]
    strategy: Option<Strategy>,
    /// Use every pass in each variant, and not a random half of them
    #[arg(long)]
    enable_all_passes: bool,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    validator: ValidatorArgs,
}

fn length(text: &str) -> Result<usize, String> {
    let limit = format::MAX_SEQUENCE_LENGTH;
    text.parse()
        .ok()
        .filter(|&length| length <= limit)
        .ok_or_else(|| format!("it must be a number up to {limit}"))
}

impl Args {
    pub fn run(self) -> Status {
        let mut sources = Sources::validating(self.validator.options());
        let (original, companions) = sources.original(&self.input, self.learn.as_deref())?;
        let donors = self
            .passes
            .donors
            .as_ref()
            .map_or_else(|| Ok(embedded_donors()), |path| sources.donors(path))?;
        let generator = Generator {
            features: match self.target {
                Target::Any => Features::all(),
                Target::Naga => Naga.features(),
            },
            only: self.passes.only,
            exclude: self.passes.exclude,
            probes: self.probes,
            all_passes: self.enable_all_passes,
            strategy: self.strategy,
            max_transformations: self.max_transformations,
            ..Generator::new(&donors)
        };
        self.out_dir.as_deref().map_or(Ok(()), make_folder)?;
        let first = self.seed.unwrap_or_else(any_seed);
        let make = |original: &Shader, n: u64| {
            let seed = first.wrapping_add(n);
            let in_folder = self
                .out_dir
                .as_ref()
                .map(|folder| folder.join(format!("{}-{seed}.spv", stem(&self.input))));
            let path = in_folder.or(self.output.clone()).unwrap_or_default();
            let (output, sequence) = variant(&generator, original, seed, &path)?;
            let output = output.beside_companions(&companions, &sources);
            Ok((output.stage(&sources)?, path, seed, sequence.len()))
        };
        let count = self.count.unwrap_or(1);
        jobs::in_order(self.jobs.count(), count, original, make, |(files, path, seed, length)| {
            files.commit().map(|()| announce(&path, seed, length))
        })
    }
}

/// A verified variant and its sequence, as files. An invalid one is a finding that names the
/// transformation that broke it.
pub fn variant(
    generator: &Generator<'_>,
    original: &Shader,
    seed: u64,
    path: &Path,
) -> Result<(Output, Vec<Message>), Failure> {
    let mut variant = original.clone();
    let sequence = generator.generate(&mut variant, seed);
    if let Err(invalid) = variant.verify() {
        let (length, each) = (sequence.len(), Checking::EachTransformation);
        let report = match replay(original.clone(), &sequence, length, Rules::Strict, each) {
            Err(Failure::Finding(report)) => report,
            _ => Finding::invalid_variant(&invalid).to_string(),
        };
        return Err(Failure::Finding(format!("{}\nseed: {seed}", report.trim_end())));
    }
    let output = Output::default().with(path, variant.module().to_bytes());
    Ok((output.beside("transformations", format::sequence_to_bytes(&sequence)), sequence))
}

pub fn announce(path: &Path, seed: u64, length: usize) {
    let line = format!("{}: seed {seed}, {length} transformations", path.display());
    if path.is_file() {
        say(line)
    } else {
        note(line)
    }
    if length == 0 {
        note("warning: no transformation applied, so the variant is the original");
    }
}
