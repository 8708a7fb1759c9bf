//! A compiler that is linked in or loaded, kept at arm's length in a copy of this binary.
//!
//! The child runs the compiler's checks and sends back their outcomes, with a line of JSON each
//! way. It serves many modules, since a driver is slow to open. If it dies or hangs, a fresh child
//! gets the same module, and only a second failure is a finding, at the stage `process`.

use super::{PROCESS, messages};
use crate::{
    check::{CannotRun, CheckId, Compiler, Job, Pace, Rejection, StageRecord, Stages},
    interp::{self, Inputs},
    ir::Module,
    process::{Capture, Cut, Limits, Sandbox, this_binary},
    transform::Features,
};
use serde::{Deserialize, Serialize};
use std::{
    cell::{Cell, OnceCell},
    error::Error,
    io::{self, BufRead, BufReader, Read, Write},
    process::{ExitStatus, Stdio},
    sync::{
        Arc,
        mpsc::{self, Receiver, Sender},
    },
    thread,
    time::Duration,
};

/// The hidden subcommand that calls [`serve`] with the compiler of a name.
pub const SERVE: &str = "internal-serve";

/// Starts each reply, since a driver may print to the same stream.
const MARK: &str = "spirv-morph reply: ";

const MAX_LINE_BYTES: u64 = 16 << 20;
const TIME_TO_OPEN: Duration = Duration::from_secs(60);

/// A child is replaced after this many modules, which bounds what a driver can leak.
const MODULES_PER_CHILD: usize = 500;

#[derive(Serialize, Deserialize)]
struct Request {
    module: Vec<u32>,
    inputs: String,
    other_inputs: Vec<String>,
    is_defined: bool,
    pace: Pace,
    only: Option<Vec<CheckId>>,
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// The first reply: the compiler's version, or why there is no compiler.
    Opened(Result<String, String>),
    Judged(Vec<StageRecord>),
}

/// Answers requests on standard input until it closes.
pub fn serve(compiler: Result<&dyn Compiler, String>) -> Result<(), Box<dyn Error>> {
    let reply = |reply: Reply| -> io::Result<()> {
        writeln!(io::stdout(), "\n{MARK}{}", serde_json::to_string(&reply)?)
    };
    reply(Reply::Opened(compiler.clone().map(|compiler| compiler.version())))?;
    let compiler = compiler?;
    for line in io::stdin().lines() {
        let request: Request = serde_json::from_str(&line?)?;
        let (module, inputs) =
            (Module::from_words(&request.module)?, Inputs::from_json(&request.inputs)?);
        let expected = request.is_defined.then(|| interp::run(&module, &inputs).ok()).flatten();
        let others = request.other_inputs.iter().map(|text| Inputs::from_json(text).map(Arc::new));
        let others: Vec<_> = others.collect::<Result<_, _>>()?;
        let (job, pace) = (Job::new(&module, &inputs, expected.as_ref()), request.pace);
        let job = Job { others: &|| others.clone(), pace, only: request.only.as_deref(), ..job };
        let verdict = job.run(compiler);
        reply(Reply::Judged(verdict.stages))?;
    }
    Ok(())
}

/// A child that serves.
struct Server {
    sandbox: Sandbox,
    requests: Sender<String>,
    replies: Receiver<Reply>,
    stderr: Capture,
    exit: Receiver<ExitStatus>,
    served: usize,
}

impl Server {
    /// The child, and its compiler's version.
    fn open(
        Served { name, arguments }: &Served,
        limits: &Limits,
    ) -> Result<(Server, String), CannotRun> {
        let cannot = |cause: &dyn ToString| CannotRun(cause.to_string());
        let mut server = Server::start(name, arguments)
            .map_err(|error| cannot(&format!("cannot start a child process: {error}")))?;
        let limits = Limits { time: limits.time.max(TIME_TO_OPEN), ..limits.clone() };
        match server.reply(&limits) {
            Ok(Reply::Opened(version)) => Ok((server, version.map_err(CannotRun)?)),
            Err(Rejection::Error { message, .. } | Rejection::Unsupported(message)) => {
                Err(cannot(&format!("{name} failed before it was given a shader: {message}")))
            }
            Ok(Reply::Judged(_)) => Err(cannot(&"the child process answered out of turn")),
        }
    }

    fn start(name: &str, arguments: &[String]) -> io::Result<Server> {
        let (mut sandbox, mut command) = (Sandbox::new()?, this_binary(SERVE)?);
        // Mesa would otherwise fill the user's cache with shaders that never come again.
        command
            .arg(name)
            .args(arguments)
            .env("MESA_SHADER_CACHE_DISABLE", "true")
            .stdin(Stdio::piped());
        let running = sandbox.start(&mut command)?;
        let mut stdin = running.stdin.ok_or(io::ErrorKind::BrokenPipe)?;
        let mut stdout = BufReader::new(running.stdout);
        let ((requests, to_write), (read, replies)) = (mpsc::channel::<String>(), mpsc::channel());
        // Both pipes can block, so each has a thread, and the time limit covers both.
        thread::Builder::new()
            .spawn(move || to_write.iter().try_for_each(|line| stdin.write_all(line.as_bytes())))?;
        thread::Builder::new().spawn(move || {
            let mut line = Vec::new();
            while let Ok(1..) = stdout.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
                let json = line.strip_prefix(MARK.as_bytes()).unwrap_or_default();
                _ = serde_json::from_slice(json).map(|reply| read.send(reply).is_ok());
                line.clear();
            }
        })?;
        let (stderr, exit) = (running.stderr, running.exit);
        Ok(Server { sandbox, requests, replies, stderr, exit, served: 0 })
    }

    /// After an error the child is of no more use.
    fn reply(&mut self, limits: &Limits) -> Result<Reply, Rejection> {
        let ending = match limits.receive(&self.replies, || false) {
            Ok(reply) => return Ok(reply),
            Err(Cut::Closed) => limits.receive(&self.exit, || false),
            Err(cut) => Err(cut),
        };
        self.sandbox.kill();
        Err(match ending {
            Ok(status) => messages::failure(status, &self.stderr.text()),
            Err(Cut::TimedOut) => messages::time_out(limits.time / 2),
            Err(_) => Rejection::Unsupported("interrupted".into()),
        })
    }
}

/// A compiler that [`SERVE`] knows.
pub struct Served {
    pub name: &'static str,
    /// What follows the name on the child's command line.
    pub arguments: Vec<String>,
}

/// A compiler in a child process.
pub struct Isolated {
    served: Served,
    version: String,
    features: Features,
    limits: Limits,
    server: Cell<Option<Server>>,
    trouble: OnceCell<CannotRun>,
}

impl Isolated {
    /// Starts the first child.
    pub fn open(served: Served, features: Features, limits: Limits) -> Result<Isolated, CannotRun> {
        let (server, version) = Server::open(&served, &limits)?;
        let (server, trouble) = (Some(server).into(), OnceCell::new());
        Ok(Isolated { served, version, features, limits, server, trouble })
    }

    fn ask(&self, request: &str, limits: &Limits) -> Result<Vec<StageRecord>, Rejection> {
        let reopen = || Server::open(&self.served, limits).map(|(server, _)| server);
        let mut server = self.server.take().map_or_else(reopen, Ok).map_err(|trouble| {
            _ = self.trouble.set(trouble);
            Rejection::Unsupported("the compiler cannot be run".into())
        })?;
        // If the child is dead, the wait for its reply says how.
        _ = server.requests.send(format!("{request}\n"));
        let Reply::Judged(outcomes) = server.reply(limits)? else {
            return Err(Rejection::Unsupported("an answer out of turn".into()));
        };
        server.served += 1;
        self.server.set(Some(server).filter(|server| server.served < MODULES_PER_CHILD));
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

    fn health(&self) -> Result<(), CannotRun> {
        self.trouble.get().cloned().map_or(Ok(()), Err)
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let job = stages.job;
        // The process may die in any stage.
        let only = job.only.filter(|only| only.iter().all(|check| check.stage != PROCESS));
        let request = serde_json::json!(Request {
            module: job.module.to_words(),
            inputs: job.inputs.to_json(),
            other_inputs: (job.others)().iter().map(|inputs| inputs.to_json()).collect(),
            pace: job.pace,
            is_defined: job.expected.is_some(),
            only: only.map(<[_]>::to_vec),
        })
        .to_string();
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
