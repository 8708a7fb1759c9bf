//! The outside command that shrinking asks.

use crate::{
    failure::{Failure, InFile, Status},
    transform::Shader,
};
use std::{
    cell::{Cell, RefCell},
    ffi::OsString,
    fs,
    path::Path,
    process::{Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};
use tempfile::TempDir;

/// A user's command that says whether a module is interesting.
pub struct UserTest {
    words: Vec<OsString>,
    /// Where tested modules are kept. Without one they go to `scratch`, each until the next.
    prefix: Option<OsString>,
    scratch: TempDir,
    runs: Cell<usize>,
    trouble: RefCell<Option<Failure>>,
    stop: Arc<AtomicBool>,
}

impl UserTest {
    pub fn new(
        words: Vec<OsString>,
        prefix: Option<OsString>,
        stop: Arc<AtomicBool>,
    ) -> Result<UserTest, Failure> {
        let scratch = tempfile::tempdir().in_file(&std::env::temp_dir())?;
        Ok(UserTest {
            words,
            prefix,
            scratch,
            runs: Cell::new(0),
            trouble: RefCell::new(None),
            stop,
        })
    }

    /// Whether it exits with 0 on a module.
    pub fn run(&self, shader: &Shader) -> Result<bool, Failure> {
        let mut path =
            self.prefix.clone().unwrap_or_else(|| self.scratch.path().join("variant_").into());
        path.push(format!("{:04}.spv", self.runs.replace(self.runs.get() + 1)));
        fs::write(&path, shader.module().to_bytes()).in_file(Path::new(&path))?;
        let program = self.words.first().cloned().unwrap_or_default();
        let status = Command::new(&program)
            .args(self.words.iter().skip(1))
            .arg(&path)
            .stdin(Stdio::null())
            .status();
        if self.prefix.is_none() {
            _ = fs::remove_file(&path);
        }
        status.map(|status| status.success()).map_err(|cause| {
            Failure::Input(format!(
                "cannot run the test `{}`: {cause}; no shell is used, so give each word as an argument of its own, and a script by its path",
                program.display()
            ))
        })
    }

    /// Once the command could not be run, nothing is accepted. Ctrl-C reaches the command too, so
    /// neither is the module that it was testing then.
    pub fn accepts(&self, shader: &Shader) -> bool {
        let is_healthy = self.trouble.borrow().is_none();
        is_healthy
            && self
                .run(shader)
                .map_err(|failure| self.trouble.replace(Some(failure)))
                .unwrap_or(false)
            && !self.stop.load(Ordering::Relaxed)
    }

    /// Fails if it could not be run.
    pub fn health(&self) -> Status {
        self.trouble.take().map_or(Ok(()), Err)
    }
}
