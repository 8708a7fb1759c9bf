//! Names a compiler that runs in another process, so that any thread or child can open its own.

use super::{
    Change, Commands, Template,
    command::Pipeline,
    isolated::{self, Isolated, Served},
    linked::{binary_name, linked},
};
use crate::{
    check::{CannotRun, Compiler, REDUCED_MODULE},
    process::Limits,
};
use std::{
    error::Error,
    rc::Rc,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

/// The time for one compilation where the user has no say.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Which compiler it is.
#[derive(Clone)]
pub enum Choice {
    Commands(Commands),
    /// The device of a number or a name, or else the first.
    Vulkan(Option<String>),
    /// See [`linked`].
    Linked,
}

/// The build that a compiler is compared with.
#[derive(Clone)]
enum Baseline {
    /// It takes the place of the first command.
    Command(Template),
    /// The words that start another spirv-morph, which has the other naga or driver.
    Binary(Vec<String>),
}

/// A compiler under test, and the time that it gets for one module.
#[derive(Clone)]
pub struct Subject {
    choice: Choice,
    baseline: Option<Baseline>,
    pub timeout: Duration,
}

impl Subject {
    pub fn new(choice: Choice, timeout: Duration) -> Subject {
        Subject { choice, baseline: None, timeout }
    }

    /// The same, blamed only for what a baseline gets right.
    pub fn with_baseline(self, command: &str) -> Result<Subject, String> {
        let baseline = match (&self.choice, super::command::anchored(command)?) {
            (Choice::Commands(_), _) => Baseline::Command(command.parse()?),
            (_, words) if !command.contains("{in}") => Baseline::Binary(words),
            _ => Err(
                "without --compiler, it is the command of another build of spirv-morph, and has no {in}",
            )?,
        };
        Ok(Subject { baseline: Some(baseline), ..self })
    }

    pub fn has_baseline(&self) -> bool {
        self.baseline.is_some()
    }

    /// The compiler. It gives no more verdicts once `stop` is set.
    pub fn open(&self, stop: Arc<AtomicBool>) -> Result<Rc<dyn Compiler>, CannotRun> {
        let limits = Limits { time: self.timeout, stop };
        match (&self.choice, &self.baseline) {
            (Choice::Commands(commands), Some(Baseline::Command(first))) => {
                let changed = Pipeline::new(commands, &limits);
                let baseline = Pipeline::new(&commands.starting_with(first.clone()), &limits);
                let baseline = Rc::new(baseline.standing_for(&changed));
                Ok(Rc::new(Change::new(Rc::new(changed), baseline, 1)))
            }
            (Choice::Commands(commands), _) => Ok(Rc::new(Pipeline::new(commands, &limits))),
            _ => {
                let changed = Isolated::open(self.served(Vec::new()), limits.clone())?;
                self.beside_baseline(Rc::new(changed), 1, limits)
            }
        }
    }

    /// A compiler that is linked in or loaded, held to the baseline if there is one. See [`Change`] for
    /// the stride.
    fn beside_baseline(
        &self,
        changed: Rc<dyn Compiler>,
        stride: u32,
        limits: Limits,
    ) -> Result<Rc<dyn Compiler>, CannotRun> {
        let Some(Baseline::Binary(binary)) = &self.baseline else { return Ok(changed) };
        let baseline = Isolated::open(self.served(binary.clone()), limits)
            .map_err(|cause| CannotRun(format!("the baseline: {cause}")))?;
        Ok(Rc::new(Change::new(changed, Rc::new(baseline), stride)))
    }

    fn served(&self, binary: Vec<String>) -> Served {
        match &self.choice {
            Choice::Vulkan(device) => {
                let arguments = device.iter().map(|it| format!("--device={it}")).collect();
                Served { name: "vulkan".into(), binary, arguments, local: None }
            }
            _ => {
                let local = linked();
                let name = local.name().to_owned();
                Served { name, binary, arguments: Vec::new(), local: Some(local) }
            }
        }
    }

    fn baseline_words(&self) -> Vec<String> {
        let command = self.baseline.as_ref().map(|baseline| match baseline {
            Baseline::Command(template) => template.to_string(),
            Baseline::Binary(words) => shell_words::join(words),
        });
        command.into_iter().flat_map(|command| ["--baseline".into(), command]).collect()
    }

    /// The command as it reads from any folder, or `vulkan` or `naga`, and the baseline.
    pub fn label(&self) -> String {
        let own = match &self.choice {
            Choice::Commands(commands) => commands.words(),
            Choice::Vulkan(None) => vec!["vulkan".into()],
            Choice::Vulkan(Some(device)) => vec![format!("vulkan, device {device}")],
            Choice::Linked => vec![linked().name().into()],
        };
        [own, self.baseline_words()].concat().join(" ")
    }

    /// The options that name it, for a command line in any folder.
    pub fn options(&self) -> Vec<String> {
        let own = match &self.choice {
            Choice::Commands(commands) => [vec!["--compiler".into()], commands.words()].concat(),
            Choice::Vulkan(Some(device)) => vec!["--vulkan".into(), format!("--device={device}")],
            Choice::Vulkan(None) => vec!["--vulkan".into()],
            Choice::Linked if linked().name() == "naga" => vec!["--naga".into()],
            Choice::Linked => vec!["--linked".into()],
        };
        let timeout = vec!["--timeout".into(), self.timeout.as_secs_f64().to_string()];
        [own, self.baseline_words(), timeout].concat()
    }

    /// The shell command that shows a report's bug, in the report's folder. It needs no baseline.
    pub fn report_command(&self) -> String {
        let options = Subject { baseline: None, ..self.clone() }.options();
        let start = [binary_name(), "check".into(), REDUCED_MODULE.into()];
        shell_words::join(start.into_iter().chain(options))
    }
}

/// The compiler of a fuzz target, held to the baseline that a command starts.
pub fn held_to(compiler: Rc<dyn Compiler>, command: &str) -> Result<Rc<dyn Compiler>, CannotRun> {
    /// Looking for fixes would halve the speed if every step did.
    const STRIDE: u32 = 16;
    let subject =
        Subject::new(Choice::Linked, DEFAULT_TIMEOUT).with_baseline(command).map_err(CannotRun)?;
    subject.beside_baseline(
        compiler,
        STRIDE,
        Limits { time: subject.timeout, stop: Arc::default() },
    )
}

/// What a child does that was started for the linked compiler or the driver.
pub fn serve(name: &str, device: Option<&str>) -> Result<(), Box<dyn Error>> {
    let linked = linked();
    if name == linked.name() {
        return isolated::serve(Ok(&*linked));
    } else if name != "vulkan" {
        return isolated::serve(Err(format!("it has {} linked in, not {name}", linked.name())));
    }
    #[cfg(feature = "vulkan")]
    match super::driver::Driver::open(device) {
        Ok(driver) => isolated::serve(Ok(&driver)),
        Err(error) => isolated::serve(Err(error.to_string())),
    }
    #[cfg(not(feature = "vulkan"))]
    {
        _ = device;
        isolated::serve(Err(super::NO_VULKAN.into()))
    }
}
