//! The hidden subcommands, which this binary and `scripts/fuzz` call. They are no part of the interface.

use super::options::{JobsArgs, seconds};
use crate::{
    campaign::Night,
    compilers::{self, SERVE},
    failure::{Failure, Status},
};
use std::{ffi::OsString, path::PathBuf, time::Duration};

#[derive(clap::Subcommand)]
pub enum Internal {
    #[command(name = SERVE, hide = true)]
    Serve {
        compiler: String,
        #[arg(long)]
        device: Option<String>,
    },
    #[command(name = "internal-night", hide = true)]
    Night {
        /// The built fuzz target
        target: PathBuf,
        #[arg(short, long)]
        output: PathBuf,
        #[arg(long, value_parser = seconds)]
        time: Option<Duration>,
        #[arg(long)]
        shaders: Vec<PathBuf>,
        #[arg(long)]
        baseline: Option<String>,
        #[command(flatten)]
        jobs: JobsArgs,
        /// For libFuzzer
        #[arg(last = true)]
        flags: Vec<OsString>,
    },
}

impl Internal {
    pub fn run(self) -> Status {
        match self {
            Internal::Serve { compiler, device } => compilers::serve(&compiler, device.as_deref())
                .map_err(|error| Failure::Input(error.to_string())),
            Internal::Night { target, output, time, shaders, baseline, jobs, flags } => {
                Night { target, folder: output, time, shaders, baseline, jobs: jobs.count(), flags }
                    .run()
            }
        }
    }
}
