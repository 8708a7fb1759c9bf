//! A compiler that is linked in or loaded, kept at arm's length in a copy of this binary.
//!
//! The child runs the compiler's checks and sends back their outcomes, with a line of JSON each
//! way. It serves many modules, since a driver is slow to open. If it dies or hangs, a fresh child
//! gets the same module, and only a second failure is a finding, at the stage `process`.

use super::{PROCESS, messages};
use crate::{
    case::{OptionSpec, Options, Source},
    check::{CannotRun, CheckId, Compiler, Job, Pace, Rejection, StageRecord, Stages},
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
    io,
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
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// The first reply: the compiler's version, or why there is no compiler.
    Opened(Result<String, String>),
    /// A helper is at work. It has a limit of its own, and its time is not the compiler's.
    Waiting,
    Judged(Vec<StageRecord>),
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
        let verdict = job.run(compiler);
        reply(Reply::Judged(verdict.stages))?;
    }
    Ok(())
}

/// A child that serves, and its compiler's version.
fn open(served: &Served, limits: &Limits) -> Result<(Server<Reply>, String), CannotRun> {
    let start = || {
        let mut command = this_binary(SERVE)?;
        // Mesa would otherwise fill the user's cache with shaders that never come again.
        command.arg(served.name).args(&served.arguments).env("MESA_SHADER_CACHE_DISABLE", "true");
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
    pub name: &'static str,
    /// What follows the name on the child's command line.
    pub arguments: Vec<String>,
    pub options: &'static [OptionSpec],
    /// See [`Compiler::keeps_negative_remainders`].
    pub keeps_negative_remainders: fn(&Module) -> bool,
}

/// A compiler in a child process.
pub struct Isolated {
    served: Served,
    version: String,
    features: Features,
    limits: Limits,
    server: Cell<Option<Server<Reply>>>,
    trouble: OnceCell<CannotRun>,
}

impl Isolated {
    /// Starts the first child.
    pub fn open(served: Served, features: Features, limits: Limits) -> Result<Isolated, CannotRun> {
        let (server, version) = open(&served, &limits)?;
        let (server, trouble) = (Some(server).into(), OnceCell::new());
        Ok(Isolated { served, version, features, limits, server, trouble })
    }

    fn ask(&self, request: &Request, limits: &Limits) -> Result<Vec<StageRecord>, Rejection> {
        let reopen = || open(&self.served, limits).map(|(server, _)| server);
        let mut server = self.server.take().map_or_else(reopen, Ok).map_err(|trouble| {
            _ = self.trouble.set(trouble);
            Rejection::Unsupported("the compiler cannot be run".into())
        })?;
        server.send(request);
        let Reply::Judged(outcomes) = reply(&mut server, limits)? else {
            return Err(Rejection::Unsupported("an answer out of turn".into()));
        };
        self.server.set(Some(server).filter(|server| server.requests() < MODULES_PER_CHILD));
        Ok(outcomes)
    }
}

impl Compiler for Isolated {
    fn name(&self) -> &str {
        self.served.name
    }

    fn version(&self) -> String {
        self.version.clone()
    }

    fn features(&self) -> Features {
        self.features
    }

    fn options(&self) -> &'static [OptionSpec] {
        self.served.options
    }

    fn keeps_negative_remainders(&self, module: &Module) -> bool {
        (self.served.keeps_negative_remainders)(module)
    }

    fn health(&self) -> Result<(), CannotRun> {
        self.trouble.get().cloned().map_or(Ok(()), Err)
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let job = stages.job;
        // The process may die in any stage.
        let only = job.only.filter(|only| only.iter().all(|check| check.stage != PROCESS));
        let request = Request {
            module: job.module.to_words(),
            inputs: job.inputs.to_json(),
            other_inputs: (job.others)().iter().map(|inputs| inputs.to_json()).collect(),
            stray_inputs: (job.strays)().iter().map(|inputs| inputs.to_json()).collect(),
            options: job.options.clone(),
            source: job.source.cloned(),
            pace: job.pace,
            is_defined: job.expected.is_some(),
            only: only.map(<[_]>::to_vec),
        };
        let first = self.ask(&request, &self.limits);
        match first.or_else(|_| self.ask(&request, &self.limits.relaxed())) {
            Ok(records) => {
                stages.adopt(records);
                if only.is_none() && job.only.is_some() {
                    stages.run(PROCESS, || Ok(()));
                }
            }
            Err(failure) => _ = stages.run(PROCESS, || Err::<(), _>(failure)),
        }
    }
}
