//! The options that name the compiler under test, and the child processes that run it.

use super::{Status, failure::Failure};
use crate::{
    oracle::{
        Compiler, Naga,
        command::{self, CannotRun, GUARD, Isolated, Limits, Outside, Program, SERVE, Template},
    },
    transform::Target,
};
use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

#[cfg(not(feature = "vulkan"))]
pub const NO_VULKAN: &str = "this build has no Vulkan runner; build it with `--features vulkan`";

/// The id of the group of options of which at most one is given.
pub const SUBJECT: &str = "subject";

#[derive(clap::Args)]
#[command(next_help_heading = "The compiler under test", group = clap::ArgGroup::new(SUBJECT))]
pub struct SubjectArgs {
    /// A command such as 'spirv-opt -O {in} -o {out}'. No shell runs it, and {out} may be absent
    #[arg(long, value_name = "COMMAND", group = SUBJECT)]
    compiler: Option<String>,
    /// The first Vulkan 1.3 device
    #[arg(long, group = SUBJECT)]
    vulkan: bool,
    /// The naga that is linked in, in a child process so that a stack overflow is a finding
    #[arg(long, group = SUBJECT)]
    naga: bool,
    /// The time for one compilation. A second try gets twice as long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    pub timeout: Duration,
    #[arg(skip)]
    writes_spirv: Arc<AtomicBool>,
}

/// A time above zero.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    time.filter(|time| !time.is_zero()).ok_or("it must be a number of seconds above 0")
}

impl From<CannotRun> for Failure {
    fn from(error: CannotRun) -> Failure {
        Failure::Input(error.to_string())
    }
}

impl SubjectArgs {
    fn template(&self) -> Result<Option<Template>, Failure> {
        let template = self.compiler.as_deref().map(str::parse).transpose();
        template.map_err(|cause| Failure::Input(format!("--compiler: {cause}")))
    }

    /// The compiler, if one is named. It gives no more verdicts once `stop` is set.
    pub fn open(&self, stop: Arc<AtomicBool>) -> Result<Option<Box<dyn Outside>>, Failure> {
        let limits = Limits { time: self.timeout, stop };
        Ok(Some(match self.template()? {
            Some(template) => Box::new(Program::new(template, limits, self.writes_spirv.clone())),
            None if self.vulkan => Box::new(Isolated::open("vulkan", Target::Any, limits)?),
            None if self.naga => Box::new(Isolated::open("naga", Naga.target(), limits)?),
            None => return Ok(None),
        }))
    }

    /// The command as it reads from any folder, or `vulkan` or `naga`.
    pub fn label(&self) -> Result<String, Failure> {
        let built_in = if self.vulkan { "vulkan" } else { "naga" };
        Ok(self.template()?.map_or(built_in.into(), |template| template.to_string()))
    }

    /// These options, for a shell in any folder.
    pub fn to_shell(&self) -> Result<String, Failure> {
        let (label, timeout) = (self.label()?, self.timeout.as_secs_f64());
        Ok(match self.compiler {
            Some(_) => format!("--compiler {} --timeout {timeout}", shell_words::quote(&label)),
            None => format!("--{label} --timeout {timeout}"),
        })
    }
}

/// What this binary does as a child of itself.
#[derive(clap::Subcommand)]
pub enum Child {
    #[command(name = GUARD, hide = true)]
    Guard { scratch: PathBuf },
    #[command(name = SERVE, hide = true)]
    Serve { compiler: String },
}

impl Child {
    pub fn run(self) -> Status {
        let served = match self {
            Child::Guard { scratch } => {
                command::guard(&scratch);
                Ok(())
            }
            Child::Serve { compiler } if compiler == Naga.name() => command::serve(Ok(&Naga)),
            #[cfg(feature = "vulkan")]
            Child::Serve { .. } => match crate::oracle::driver::Driver::open() {
                Ok(driver) => command::serve(Ok(&driver)),
                Err(error) => command::serve(Err(error.to_string())),
            },
            #[cfg(not(feature = "vulkan"))]
            Child::Serve { .. } => command::serve(Err(NO_VULKAN.into())),
        };
        served.map_err(|error| Failure::Input(error.to_string()))
    }
}
