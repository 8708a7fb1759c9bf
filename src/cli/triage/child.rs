//! Works on one artifact in a process of its own.
//!
//! The compiler runs in a further process, so that its crashes and hangs are findings that shrink
//! like any other. Whatever ends this one is therefore a fault of ours.

use super::{Args, artifacts};
use crate::{
    cli::{
        Status,
        failure::{Failure, InFile},
    },
    harness::{Form, Input, Runner, Tolerance},
    oracle::{
        Compiler, Finding, Naga, Rejection, catch_panic,
        command::{self, Sandbox, TIME_OUT, this_binary},
    },
    reduce::{Budget, Bug, rerun, triage},
};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fs, io,
    path::Path,
    process::Stdio,
};

/// What became of an artifact.
#[derive(Serialize, Deserialize)]
pub enum Fate {
    Bug(Box<Bug>),
    /// It meets only the known entries of these names.
    Known(BTreeSet<String>),
    Gone,
    Unusable(String),
}

/// Runs [`work`] in a child. An error is this machine's, not the artifact's.
pub fn spawn(args: &Args, artifact: &Path) -> Result<Fate, Failure> {
    let subject = shell_words::split(&args.subject.to_shell()?).unwrap_or_default();
    // The search ends by itself. This leaves it time for a few compilations that hang.
    let limit = args.time.saturating_mul(2).saturating_add(args.subject.timeout.saturating_mul(9));
    let run = || -> io::Result<Fate> {
        let (mut sandbox, mut command) = (Sandbox::new()?, this_binary("triage")?);
        let result = sandbox.folder().join("fate.json");
        command
            .args(["--internal-child", "--time", &args.time.as_secs_f64().to_string()])
            .args(subject);
        command.args(args.no_known.then_some("--no-known")).arg("-o").arg(&result);
        for folder in &args.known.known {
            // One word, since a folder's name may start with a dash.
            command.arg(OsString::from_iter([OsStr::new("--known="), folder.as_os_str()]));
        }
        let running = sandbox.start(command.arg("--").arg(artifact).stdin(Stdio::null()))?;
        let ending = running.exit.recv_timeout(limit);
        sandbox.kill();
        let (kind, message) = match ending {
            Ok(status) if status.success() => {
                return Ok(serde_json::from_slice(&fs::read(result)?)?);
            }
            Ok(status) => match command::failure(status, &running.stderr.text()) {
                Rejection::Error { kind, message } => (kind, message),
                Rejection::Unsupported(reason) => (reason.clone(), reason),
            },
            Err(_) => (TIME_OUT.to_owned(), format!("triage did not end within {limit:?}")),
        };
        Ok(ours(Finding::ours("process", &kind, message), artifact))
    };
    run().map_err(|error| Failure::Input(format!("cannot run a child process: {error}")))
}

/// The artifact is kept as it is, since reading it may be what fails.
fn ours(finding: Finding, artifact: &Path) -> Fate {
    Fate::Bug(Box::new(Bug::as_found(finding, fs::read(artifact).unwrap_or_default())))
}

/// Writes the fate of the one artifact to the output.
pub fn work(args: &Args) -> Status {
    let artifact = args.artifacts.first().map_or(Path::new(""), |path| path);
    let fate = match catch_panic(|| decide(args, artifact)) {
        Ok(Ok(fate)) => fate,
        Ok(Err(Failure::Input(cause) | Failure::Finding(cause) | Failure::NoVerdict(cause))) => {
            Fate::Unusable(cause)
        }
        Err(panic) => ours(Finding::our_panic("triage", &panic), artifact),
    };
    fs::write(&args.output, serde_json::to_vec(&fate).in_file(artifact)?).in_file(&args.output)
}

fn decide(args: &Args, artifact: &Path) -> Result<Fate, Failure> {
    let (known, outside) = (args.known.list()?, args.subject.open(Default::default())?);
    let compiler = outside.as_deref().map(|outside| outside as &dyn Compiler);
    let health = || outside.iter().try_for_each(|outside| outside.health());
    let tolerance = if args.no_known { Tolerance::None } else { Tolerance::from_env() };
    let (budget, mut met) = (Budget::default().time(args.time), BTreeSet::new());
    for case in artifacts::read(artifact)? {
        let (seed, inputs) = case.seed.load().in_file(artifact)?;
        let bug = triage(&case, compiler, &known, tolerance, &budget);
        health()?;
        if let Some(bug) = bug {
            return Ok(Fate::Bug(Box::new(bug)));
        }
        met.extend(rerun(&case, (&seed, &inputs), compiler, &known, tolerance).known);

        // Only the harness proposes a step that is unresolved, and compares two replays.
        let naga = case.unresolved.map(|_| Some(Box::new(Naga) as Box<dyn Compiler>));
        for target in naga.into_iter().chain([None]) {
            let outcome = Runner::new(target, known.clone(), Tolerance::Known)
                .run(&Input(Form::Case(case.clone())));
            if let Some(report) = outcome.err().filter(|report| report.finding.is_ours()) {
                return Ok(Fate::Bug(Box::new(Bug::as_found(
                    report.finding,
                    report.case.to_bytes(),
                ))));
            }
        }
    }
    Ok(if met.is_empty() { Fate::Gone } else { Fate::Known(met) })
}
