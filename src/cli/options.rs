//! The options that several subcommands share.

use crate::{
    check::Compiler,
    compilers::{Choice, Commands, Subject, Template, linked},
    failure::Failure,
    known::KnownList,
    status::note,
    transform::Entry,
    verify,
};
use std::{
    num::NonZero,
    path::PathBuf,
    rc::Rc,
    sync::{Arc, atomic::AtomicBool},
    thread,
    time::Duration,
};

/// The id of the group of options of which at most one is given.
pub const SUBJECT: &str = "subject";

#[derive(clap::Args)]
#[command(next_help_heading = "The compiler under test", group = clap::ArgGroup::new(SUBJECT))]
pub struct SubjectArgs {
    /// A command such as 'spirv-opt -O {in} -o {out}'. No shell runs it, and {out} may be absent
    #[arg(long, value_name = "COMMAND", group = SUBJECT)]
    compiler: Vec<String>,
    /// A further command, which reads what the one before it wrote. Each is judged
    #[arg(long, value_name = "COMMAND", requires = "compiler", conflicts_with_all = ["vulkan", "naga"])]
    then: Vec<String>,
    /// The words that {passes} stands for in --compiler. A report has only those that its bug needs.
    /// spirv-opt's passes are found without this
    #[arg(long, value_name = "WORDS", requires = "compiler", conflicts_with_all = ["vulkan", "naga"], allow_hyphen_values = true)]
    passes: Option<String>,
    /// Report only what this build gets right, and list what it gets wrong. It is a command like
    /// --compiler's, or for naga and Vulkan one that starts another spirv-morph
    #[arg(long, value_name = "COMMAND")]
    baseline: Option<String>,
    /// A Vulkan 1.3 device
    #[arg(long, group = SUBJECT)]
    vulkan: bool,
    /// Which device: its number, or a part of its name [default: the first]
    #[arg(long, value_name = "DEVICE", requires = "vulkan", conflicts_with_all = ["compiler", "naga"])]
    device: Option<String>,
    /// The compiler that is linked in, in a child process so that a stack overflow is a finding
    #[arg(long, visible_alias = "linked", group = SUBJECT)]
    naga: bool,
    /// The time for one compilation. A second try gets twice as long
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = seconds)]
    timeout: Duration,
}

/// A time above zero.
pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|number| Duration::try_from_secs_f64(number).ok());
    time.filter(|time| !time.is_zero()).ok_or("it must be a number of seconds above 0")
}

impl SubjectArgs {
    /// The compiler that is named, or else the one that is linked in, in another process.
    pub fn subject(&self) -> Result<Subject, Failure> {
        if let [_, .., last] = &self.compiler[..] {
            note(format_args!(
                "warning: only the last --compiler counts, which is `{last}`; --then adds a command to a pipeline"
            ));
        }
        let bad = |option: &'static str| move |cause| Failure::Input(format!("{option}: {cause}"));
        let choice = match self.compiler.last() {
            Some(command) => {
                let first = command.parse().map_err(bad("--compiler"))?;
                let then = self.then.iter().map(|command| command.parse::<Template>());
                let then = then.collect::<Result<_, _>>().map_err(bad("--then"))?;
                let passes =
                    self.passes.iter().flat_map(|all| all.split_whitespace()).map(str::to_owned);
                Choice::Commands(
                    Commands::new(first, then, passes.collect()).map_err(Failure::Input)?,
                )
            }
            None if self.vulkan => Choice::Vulkan(self.device.clone()),
            None => Choice::Linked,
        };
        let subject = Subject::new(choice, self.timeout);
        match &self.baseline {
            Some(command) => subject.with_baseline(command).map_err(bad("--baseline")),
            None => Ok(subject),
        }
    }

    /// Whether a compiler is named.
    pub fn is_given(&self) -> bool {
        !self.compiler.is_empty() || self.vulkan || self.naga
    }

    /// The compiler that is named, or else the one that is linked in, in this process.
    pub fn open(&self, stop: Arc<AtomicBool>) -> Result<Rc<dyn Compiler>, Failure> {
        let is_apart = self.is_given() || self.baseline.is_some();
        Ok(if is_apart { self.subject()?.open(stop)? } else { linked() })
    }
}

#[derive(clap::Args)]
pub struct PassArgs {
    /// A folder of modules to take functions from, or a list of them [default: the embedded seeds]
    #[arg(long, value_name = "PATH")]
    pub donors: Option<PathBuf>,
    /// Use only these transformations, and the declarations that they need
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', value_parser = kind)]
    pub only: Vec<&'static Entry>,
    /// Never use these transformations
    #[arg(long, value_name = "NAME,…", value_delimiter = ',', value_parser = kind)]
    pub exclude: Vec<&'static Entry>,
}

fn kind(name: &str) -> Result<&'static Entry, &'static str> {
    Entry::named(&name.trim().replace('-', "_"))
        .ok_or("no transformation has this name; see `spirv-morph list`")
}

#[derive(clap::Args)]
pub struct JobsArgs {
    /// How many cores to use. The results are the same for any number [default: all]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

impl JobsArgs {
    pub fn count(&self) -> usize {
        let cores = || thread::available_parallelism().map_or(1, NonZero::get);
        self.jobs.map_or_else(cores, usize::from)
    }
}

#[derive(clap::Args, Clone, Copy, Default)]
#[command(next_help_heading = "Validator options")]
pub struct ValidatorArgs {
    /// Accept what DXC emits before its legalisation
    #[arg(long)]
    before_hlsl_legalization: bool,
    /// Let variables hold pointers, and functions take and return any
    #[arg(long)]
    relax_logical_pointer: bool,
    /// Let a struct be stored to another of the same layout
    #[arg(long)]
    relax_struct_store: bool,
    /// Accepted for spirv-fuzz's sake: block layouts are neither checked nor changed
    #[arg(long)]
    relax_block_layout: bool,
    /// Accepted for the same reason
    #[arg(long)]
    scalar_block_layout: bool,
    /// Accepted for the same reason
    #[arg(long)]
    skip_block_layout: bool,
}

impl ValidatorArgs {
    pub fn options(self) -> verify::Options {
        let ValidatorArgs {
            before_hlsl_legalization,
            relax_logical_pointer,
            relax_struct_store,
            ..
        } = self;
        verify::Options {
            before_hlsl_legalization,
            relax_logical_pointer,
            relax_struct_store,
            ..Default::default()
        }
    }
}

#[derive(clap::Args)]
pub struct KnownArgs {
    /// A folder of known entries, added to the embedded ones and to those in SPIRV_MORPH_KNOWN
    #[arg(long, value_name = "DIR")]
    pub known: Vec<PathBuf>,
}

impl KnownArgs {
    pub fn list(&self, subject: &SubjectArgs) -> Result<KnownList, Failure> {
        Ok(KnownList::for_run(&self.known, subject.baseline.is_some())?.for_linked_naga())
    }
}
