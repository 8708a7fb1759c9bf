//! Names a compiler that runs in another process, so that any thread or child can open its own.

use super::{
    Naga,
    isolated::{self, Isolated, Served},
    program::Program,
    template::Template,
};
use crate::{
    check::{CannotRun, Compiler},
    process::Limits,
    transform::Features,
};
use std::{
    error::Error,
    rc::Rc,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

/// Which compiler it is.
#[derive(Clone)]
pub enum Choice {
    Command(Template),
    /// The device of a number or a name, or else the first.
    Vulkan(Option<String>),
    Naga,
}

/// A compiler under test, and the time that it gets for one module.
#[derive(Clone)]
pub struct Subject {
    choice: Choice,
    pub timeout: Duration,
    /// Every copy of a command shares this.
    writes_spirv: Arc<AtomicBool>,
}

impl Subject {
    pub fn new(choice: Choice, timeout: Duration) -> Subject {
        Subject { choice, timeout, writes_spirv: Arc::default() }
    }

    /// The compiler. It gives no more verdicts once `stop` is set.
    pub fn open(&self, stop: Arc<AtomicBool>) -> Result<Rc<dyn Compiler>, CannotRun> {
        let limits = Limits { time: self.timeout, stop };
        Ok(match &self.choice {
            Choice::Command(template) => {
                Rc::new(Program::new(template.clone(), limits, self.writes_spirv.clone()))
            }
            Choice::Vulkan(device) => {
                let arguments = Vec::from_iter(device.iter().map(|it| format!("--device={it}")));
                Rc::new(Isolated::open(
                    Served {
                        name: "vulkan",
                        arguments,
                        options: &[],
                        keeps_negative_remainders: |_| false,
                    },
                    Features::all(),
                    limits,
                )?)
            }
            Choice::Naga => {
                let served = Served {
                    name: "naga",
                    arguments: Vec::new(),
                    options: Naga.options(),
                    keeps_negative_remainders: |module| Naga.keeps_negative_remainders(module),
                };
                Rc::new(Isolated::open(served, Naga.features(), limits)?)
            }
        })
    }

    /// The command as it reads from any folder, or `vulkan` or `naga`.
    pub fn label(&self) -> String {
        match &self.choice {
            Choice::Command(template) => template.to_string(),
            Choice::Vulkan(None) => "vulkan".into(),
            Choice::Vulkan(Some(device)) => format!("vulkan, device {device}"),
            Choice::Naga => "naga".into(),
        }
    }

    /// The options that name it, for a command line in any folder.
    pub fn options(&self) -> Vec<String> {
        let mut words = match &self.choice {
            Choice::Command(_) => vec!["--compiler".into(), self.label()],
            Choice::Vulkan(Some(device)) => vec!["--vulkan".into(), format!("--device={device}")],
            _ => vec![format!("--{}", self.label())],
        };
        words.extend(["--timeout".into(), self.timeout.as_secs_f64().to_string()]);
        words
    }

    /// The shell command that shows a report's bug, in the report's folder.
    pub fn report_command(&self) -> String {
        format!("spirv-morph check reduced.spv {}", shell_words::join(self.options()))
    }
}

/// What a child does that was started for naga or the driver.
pub fn serve(name: &str, device: Option<&str>) -> Result<(), Box<dyn Error>> {
    if name == Naga.name() {
        return isolated::serve(Ok(&Naga));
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
