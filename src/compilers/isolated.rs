//! A compiler that is linked in or loaded, kept at arm's length in a copy of this binary.
//!
//! The child runs the compiler's checks and sends back their outcomes, with a line of JSON each
//! way. It serves many modules, since a driver is slow to open. If it dies or hangs, a fresh child
//! gets the same module, and only a second failure is a finding, at the stage `process`.

use super::{PROCESS, debugger, messages};
use crate::{
    case::{OptionSpec, Options, Source},
    check::{
        CannotRun, CheckId, Compiler, Exhibit, Finding, Job, Pace, Rejection, StageRecord, Stages,
    },
    execute::helpers,
    interp::{self, Inputs},
    ir::Module,
    process::{Limits, Sandbox, Server, Silence, this_binary},
    transform::Features,
};
use serde::{Deserialize, Serialize};
use std::{
    cell::{Cell, OnceCell},
    error::Error,
    fs::{self, File},
    io,
    path::Path,
    process::Command,
    rc::Rc,
    sync::Arc,
    thread,
    time::Duration,
};

/// The hidden subcommand that calls [`serve`] with the compiler of a name.
pub const SERVE: &str = "internal-serve";

/// How often a child that waits for a helper says so.
const HEARTBEAT: Duration = Duration::from_millis(100);

const TIME_TO_OPEN: Duration = Duration::from_secs(60);

/// A child is replaced after this many modules, which bounds what a driver can leak.
const MODULES_PER_CHILD: usize = 500;

#[derive(Serialize, Deserialize)]
struct Request {
    module: Vec<u32>,
    inputs: String,
    other_inputs: Vec<String>,
    stray_inputs: Vec<String>,
    options: Options,
    source: Option<Source>,
    is_defined: bool,
    pace: Pace,
    only: Option<Vec<CheckId>>,
    /// Asks for the exhibit of this finding, and not for the outcomes.
    shown: Option<Finding>,
}

impl Request {
    fn of(job: Job<'_>) -> Request {
        // The process may die in any stage.
        let only = job.only.filter(|only| only.iter().all(|check| check.stage != PROCESS));
        Request {
            module: job.module.to_words(),
            inputs: job.inputs.to_json(),
            other_inputs: (job.others)().iter().map(|inputs| inputs.to_json()).collect(),
            stray_inputs: (job.strays)().iter().map(|inputs| inputs.to_json()).collect(),
            options: job.options.clone(),
            source: job.source.cloned(),
            pace: job.pace,
            is_defined: job.expected.is_some(),
            only: only.map(<[_]>::to_vec),
            shown: None,
        }
    }
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// The first reply: the compiler's version, or why there is no compiler.
    Opened(Result<String, String>),
    /// A helper is at work. It has a limit of its own, and its time is not the compiler's.
    Waiting,
    Judged(Vec<StageRecord>),
    Shown(Option<Box<Exhibit>>),
}

/// Answers requests on standard input until it closes.
pub fn serve(compiler: Result<&dyn Compiler, String>) -> Result<(), Box<dyn Error>> {
    let reply = |reply: Reply| Server::answer(&reply);
    reply(Reply::Opened(compiler.clone().map(|compiler| compiler.version())))?;
    let compiler = compiler?;
    thread::Builder::new().spawn(move || {
        while !helpers::is_busy() || reply(Reply::Waiting).is_ok() {
            thread::sleep(HEARTBEAT);
        }
    })?;
    for line in io::stdin().lines() {
        let request: Request = serde_json::from_str(&line?)?;
        let (module, inputs) =
            (Module::from_words(&request.module)?, Inputs::from_json(&request.inputs)?);
        let expected = request.is_defined.then(|| interp::run(&module, &inputs).ok()).flatten();
        let read = |texts: &[String]| -> Result<Vec<_>, _> {
            texts.iter().map(|text| Inputs::from_json(text).map(Arc::new)).collect()
        };
        let (others, strays) = (read(&request.other_inputs)?, read(&request.stray_inputs)?);
        let job = Job {
            others: &|| others.clone(),
            strays: &|| strays.clone(),
            options: &request.options,
            source: request.source.as_ref(),
            pace: request.pace,
            only: request.only.as_deref(),
            ..Job::new(&module, &inputs, expected.as_ref())
        };
        reply(match &request.shown {
            Some(finding) => Reply::Shown(Exhibit::by(compiler, job, finding).map(Box::new)),
            None => Reply::Judged(job.run(compiler).stages),
        })?;
    }
    Ok(())
}

/// A child that serves, and its compiler's version.
fn open(served: &Served, limits: &Limits) -> Result<(Server<Reply>, String), CannotRun> {
    let start = || {
        let mut command = served.command()?;
        Server::start(Sandbox::new()?, &mut command)
    };
    let mut server =
        start().map_err(|error| CannotRun(format!("cannot start a child process: {error}")))?;
    let limits = Limits { time: limits.time.max(TIME_TO_OPEN), ..limits.clone() };
    match reply(&mut server, &limits) {
        Ok(Reply::Opened(version)) => Ok((server, version.map_err(CannotRun)?)),
        Err(Rejection::Error { message, .. } | Rejection::Unsupported(message)) => Err(CannotRun(
            format!("{} failed before it was given a shader: {message}", served.name),
        )),
        Ok(_) => Err(CannotRun("the child process answered out of turn".into())),
    }
}

/// After an error the child is of no more use.
fn reply(server: &mut Server<Reply>, limits: &Limits) -> Result<Reply, Rejection> {
    loop {
        return match server.reply(limits) {
            Ok(Reply::Waiting) => continue,
            Ok(reply) => Ok(reply),
            Err(Silence::Ended { status, said }) => Err(messages::failure(status, &said)),
            Err(Silence::TimedOut) => Err(messages::time_out(limits.time / 2)),
            Err(Silence::Stopped) => Err(Rejection::Unsupported("interrupted".into())),
        };
    }
}

/// A compiler that [`SERVE`] knows.
pub struct Served {
    pub name: String,
    /// The words that start the child. With none, it is this binary.
    pub binary: Vec<String>,
    /// What follows the name on the child's command line.
    pub arguments: Vec<String>,
    /// The same compiler in this process, if it is linked in. It compiles nothing here.
    pub local: Option<Rc<dyn Compiler>>,
}

impl Served {
    fn command(&self) -> io::Result<Command> {
        let mut command = match self.binary.split_first() {
            None => this_binary(SERVE)?,
            Some((program, arguments)) => {
                let mut command = Command::new(program);
                command.args(arguments).arg(SERVE);
                command
            }
        };
        // Mesa would otherwise fill the user's cache with shaders that never come again.
        command.arg(&self.name).args(&self.arguments).env("MESA_SHADER_CACHE_DISABLE", "true");
        Ok(command)
    }
}

/// A compiler in a child process.
pub struct Isolated {
    served: Served,
    version: String,
    limits: Limits,
    server: Cell<Option<Server<Reply>>>,
    trouble: OnceCell<CannotRun>,
}

impl Isolated {
    /// Starts the first child.
    pub fn open(served: Served, limits: Limits) -> Result<Isolated, CannotRun> {
        let (server, version) = open(&served, &limits)?;
        let (server, trouble) = (Some(server).into(), OnceCell::new());
        Ok(Isolated { served, version, limits, server, trouble })
    }

    fn ask(&self, request: &Request, limits: &Limits) -> Result<Reply, Rejection> {
        let reopen = || open(&self.served, limits).map(|(server, _)| server);
        let mut server = self.server.take().map_or_else(reopen, Ok).map_err(|trouble| {
            _ = self.trouble.set(trouble);
            Rejection::Unsupported("the compiler cannot be run".into())
        })?;
        server.send(request);
        let answer = reply(&mut server, limits)?;
        self.server.set(Some(server).filter(|server| server.requests() < MODULES_PER_CHILD));
        Ok(answer)
    }

    /// The exhibit of a finding that ends the child.
    fn crash(&self, job: Job<'_>, finding: &Finding) -> Exhibit {
        let prepare = |folder: &Path| {
            let path = folder.join("request.json");
            fs::write(&path, serde_json::to_string(&Request::of(job))? + "\n")?;
            Ok((self.served.command()?, Some(File::open(path)?)))
        };
        let is_signal = messages::is_signal(&finding.signature);
        let stack = is_signal.then(|| Box::new(debugger::stack_of(&self.limits, prepare)));
        let finding = Finding { stack, ..finding.clone() };
        let local = self.served.local.as_ref().and_then(|local| local.exhibit(job, &finding));
        local.unwrap_or(Exhibit { finding, input: None, output: None, method: None })
    }
}

impl Compiler for Isolated {
    fn name(&self) -> &str {
        &self.served.name
    }

    fn version(&self) -> String {
        self.version.clone()
    }

    fn features(&self) -> Features {
        self.served.local.as_ref().map_or(Features::all(), |local| local.features())
    }

    fn options(&self) -> &'static [OptionSpec] {
        self.served.local.as_ref().map_or(&[], |local| local.options())
    }

    fn keeps_negative_remainders(&self, module: &Module) -> bool {
        self.served.local.as_ref().is_some_and(|local| local.keeps_negative_remainders(module))
    }

    fn exhibit(&self, job: Job<'_>, finding: &Finding) -> Option<Exhibit> {
        let request = Request::of(job);
        if request.only.is_none() {
            return Some(self.crash(job, finding));
        }
        // It compiles several times.
        match self.ask(&Request { shown: Some(finding.clone()), ..request }, &self.limits.relaxed())
        {
            Ok(Reply::Shown(exhibit)) => exhibit.map(|exhibit| *exhibit),
            _ => None,
        }
    }

    fn health(&self) -> Result<(), CannotRun> {
        self.trouble.get().cloned().map_or(Ok(()), Err)
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let request = Request::of(stages.job);
        let first = self.ask(&request, &self.limits);
        match first.or_else(|_| self.ask(&request, &self.limits.relaxed())) {
            Ok(Reply::Judged(records)) => {
                stages.verdict.stages = records;
                if request.only.is_none() && stages.job.only.is_some() {
                    stages.run(PROCESS, || Ok(()));
                }
            }
            Ok(_) => {
                _ = self.trouble.set(CannotRun("the child process answered out of turn".into()))
            }
            Err(failure) => _ = stages.run(PROCESS, || Err::<(), _>(failure)),
        }
    }
}
