//! `spirv-morph campaign`.

use super::options::{JobsArgs, KnownArgs, PassArgs, SUBJECT, SubjectArgs, seconds};
use crate::{
    campaign::{Campaign, Recipe, Shard},
    failure::Status,
};
use std::{path::PathBuf, time::Duration};

#[derive(clap::Args)]
#[command(mut_group(SUBJECT, |group| group.required(true)))]
pub struct Args {
    /// Shaders, or folders of them. NAME.facts and NAME.inputs.json are read if they lie beside
    /// one [default: the embedded seeds]
    #[arg(value_name = "SHADERS")]
    shaders: Vec<PathBuf>,
    /// The folder for reports and state. The same command resumes in it
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Start no run after this long [default: go on until Ctrl-C]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    time: Option<Duration>,
    /// Stop when the folder has seen this many runs
    #[arg(long, value_name = "N")]
    runs: Option<u64>,
    /// What the variants are derived from [default: the folder's, or random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    jobs: JobsArgs,
    /// Take every Nth run, as the Ith of N campaigns that share a seed
    #[arg(long, value_name = "I/N", default_value = "1/1")]
    shard: Shard,
    #[command(flatten)]
    passes: PassArgs,
    /// Give each run a random list of the compiler's passes
    #[arg(long)]
    random_passes: bool,
    /// Report known findings too
    #[arg(long)]
    no_known: bool,
    #[command(flatten)]
    known: KnownArgs,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    subject: SubjectArgs,
}

impl Args {
    pub fn run(self) -> Status {
        let PassArgs { donors, only, exclude } = self.passes;
        let campaign = Campaign {
            recipe: Recipe::new(only, exclude, donors.as_deref(), self.random_passes)?,
            subject: self.subject.subject()?,
            known: self.known.list(&self.subject)?,
            no_known: self.no_known,
            shaders: self.shaders,
            folder: self.output,
            time: self.time,
            runs: self.runs,
            seed: self.seed,
            shard: self.shard,
            jobs: self.jobs.count(),
        };
        campaign.run(self.json)
    }
}
