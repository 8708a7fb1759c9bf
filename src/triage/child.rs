//! Works on one artifact in a process of its own.
//!
//! The compiler runs in a further process, so that its crashes and hangs are findings that shrink
//! like any other. Whatever ends this one is therefore a fault of ours.

use super::{Bug, artifacts, examine};
use crate::{
    check::{Changes, Finding, Rejection},
    compilers::{self, Subject, TIME_OUT},
    failure::{Failure, InFile, Status},
    known::KnownList,
    panics::catch_panic,
    process::{Cut, Limits, Sandbox, this_binary},
    reduce::Budget,
    session::{Session, Tolerance},
};
use serde::{Deserialize, Serialize};
use std::{
    collections::BTreeSet,
    ffi::{OsStr, OsString},
    fs, io,
    path::{Path, PathBuf},
    process::Stdio,
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

/// What became of an artifact.
#[derive(Serialize, Deserialize)]
pub enum Fate {
    Bug(Box<Bug>),
    /// It meets only the known entries of these names.
    Known(BTreeSet<String>),
    /// It has no finding, but the baseline fails on it: in a way that is fixed now, or is still there.
    Compared(Changes),
    Gone,
    Unusable(String),
}

/// How artifacts are triaged.
pub struct Triager {
    pub subject: Subject,
    /// The folders of `--known`.
    pub known: Vec<PathBuf>,
    pub no_known: bool,
    /// For the search on one artifact.
    pub time: Duration,
}

impl Triager {
    /// Runs [`Triager::work`] in a child. An error is this machine's, not the artifact's, or says
    /// that `stop` was set.
    pub fn spawn(&self, artifact: &Path, stop: Arc<AtomicBool>) -> Result<Fate, Failure> {
        // The search ends by itself. This leaves it time for a few compilations that hang.
        let time =
            self.time.saturating_mul(2).saturating_add(self.subject.timeout.saturating_mul(9));
        let run = || -> io::Result<Fate> {
            let (mut sandbox, mut command) = (Sandbox::new()?, this_binary("triage")?);
            let result = sandbox.folder().join("fate.json");
            command
                .args(["--internal-child", "--time", &self.time.as_secs_f64().to_string()])
                .args(self.subject.options());
            command.args(self.no_known.then_some("--no-known")).arg("-o").arg(&result);
            for folder in &self.known {
                // One word, since a folder's name may start with a dash.
                command.arg(OsString::from_iter([OsStr::new("--known="), folder.as_os_str()]));
            }
            let running = sandbox.start(command.arg("--").arg(artifact).stdin(Stdio::null()))?;
            let ending = Limits { time, stop }.receive(&running.exit, || false);
            sandbox.kill();
            let (kind, message) = match ending {
                Ok(status) if status.success() => {
                    return Ok(serde_json::from_slice(&fs::read(result)?)?);
                }
                Ok(status) => match compilers::failure(status, &running.stderr.text()) {
                    Rejection::Error { kind, message } => (kind, message),
                    Rejection::Unsupported(reason) => (reason.clone(), reason),
                },
                Err(Cut::Stopped) => return Err(io::ErrorKind::Interrupted.into()),
                Err(_) => (TIME_OUT.to_owned(), format!("triage did not end within {time:?}")),
            };
            Ok(ours(Finding::ours("process", &kind, message), artifact))
        };
        run().map_err(|error| Failure::Input(format!("cannot run a child process: {error}")))
    }

    /// Writes the fate of an artifact to a file.
    pub fn work(&self, artifact: &Path, output: &Path) -> Status {
        let fate = match catch_panic(|| self.decide(artifact)) {
            Ok(Ok(fate)) => fate,
            Ok(Err(failure)) => Fate::Unusable(failure.text().to_owned()),
            Err(panic) => ours(Finding::our_panic("triage", &panic), artifact),
        };
        fs::write(output, serde_json::to_vec(&fate).in_file(artifact)?).in_file(output)
    }

    fn decide(&self, artifact: &Path) -> Result<Fate, Failure> {
        let (known, compiler) = (
            KnownList::for_run(&self.known, self.subject.has_baseline())?.for_linked_naga(),
            self.subject.open(Arc::default())?,
        );
        // An artifact does not say which fuzz target made it, and `engine` checks our own work more
        // closely than a session with a compiler does.
        let mut sessions =
            [Session::new(compiler, known, Tolerance::asked_for(self.no_known)), Session::engine()];
        let (budget, mut met) = (Budget::default().time(self.time), BTreeSet::new());
        let mut compared = None;
        for case in artifacts::read(artifact)? {
            for session in &mut sessions {
                let fate = examine(session, &case, &budget).in_file(artifact)?;
                session.health()?;
                match fate {
                    Fate::Known(names) => met.extend(names),
                    Fate::Compared(_) => compared = Some(fate),
                    Fate::Gone => {}
                    fate => return Ok(fate),
                }
            }
        }
        Ok(compared.unwrap_or(if met.is_empty() { Fate::Gone } else { Fate::Known(met) }))
    }
}

/// The artifact is kept as it is, since reading it may be what fails.
fn ours(finding: Finding, artifact: &Path) -> Fate {
    Fate::Bug(Box::new(Bug::as_found(finding, fs::read(artifact).unwrap_or_default())))
}
