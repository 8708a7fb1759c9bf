//! Child processes that are limited in time and output, and that never outlive this one.
//!
//! Each child joins the process group of a guard, which is a shell that waits for a
//! pipe to close and then kills its own group. The guard starts first, so there is no moment at
//! which a SIGKILL here leaves the child behind. What leaves the group (`setsid`) is beyond reach,
//! and without Unix's groups only the child itself is killed.

mod server;

pub use server::{Server, Silence};

use std::{
    env,
    io::{self, Read},
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};
use tempfile::TempDir;

/// Waits until standard input closes, removes the scratch folder, and kills its process group.
const GUARD: &str = r#"while read -r _; do :; done; command -p rm -rf -- "$1"; kill -s KILL 0"#;

/// How often a wait looks at its limits.
const TICK: Duration = Duration::from_millis(20);

/// So much of the start of a stream is kept, and as much of its end.
const KEPT_BYTES: usize = 16 << 10;

/// When a child is given up on.
#[derive(Clone)]
pub struct Limits {
    /// For one compilation.
    pub time: Duration,
    /// Once this is set, every wait ends.
    pub stop: Arc<AtomicBool>,
}

/// Why a wait ended with nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cut {
    TimedOut,
    Stopped,
    /// The caller's own limit was passed.
    TooMuch,
    /// The sender has gone.
    Closed,
}

impl Limits {
    /// The limits for a second try. The machine may have been busy, so it gets longer.
    pub fn relaxed(&self) -> Limits {
        Limits { time: self.time.saturating_mul(2), stop: self.stop.clone() }
    }

    /// Waits for a message.
    pub fn receive<T>(&self, from: &Receiver<T>, is_too_much: impl Fn() -> bool) -> Result<T, Cut> {
        let start = Instant::now();
        loop {
            match from.recv_timeout(TICK) {
                Ok(message) => return Ok(message),
                _ if self.stop.load(Ordering::Relaxed) => return Err(Cut::Stopped),
                Err(RecvTimeoutError::Disconnected) => return Err(Cut::Closed),
                _ if is_too_much() => return Err(Cut::TooMuch),
                _ if start.elapsed() >= self.time => return Err(Cut::TimedOut),
                _ => {}
            }
        }
    }
}

/// A command that runs this binary again.
pub fn this_binary(subcommand: &str) -> io::Result<Command> {
    // This name still works after the file is replaced, as a build during a campaign does.
    let running = Path::new("/proc").join(std::process::id().to_string()).join("exe");
    let mut command = Command::new(match running.exists() {
        true => running,
        false => env::current_exe()?,
    });
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, "spirv-morph");
    command.arg(subcommand);
    Ok(command)
}

const SCRATCH: &str = "spirv-morph-scratch-";

fn kill_group(_leader: u32) {
    #[cfg(unix)]
    if let Some(leader) = rustix::process::Pid::from_raw(_leader as i32) {
        _ = rustix::process::kill_process_group(leader, rustix::process::Signal::KILL);
    }
}

/// Puts a command in a process group; 0 is a new one.
fn in_group(command: &mut Command, _leader: u32) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, _leader as i32);
    command
}

/// A process group with a scratch folder. Dropping it kills the one and removes the other.
pub struct Sandbox {
    guard: Option<Child>,
    child: Option<Arc<Mutex<Child>>>,
    scratch: TempDir,
}

/// A child in a [`Sandbox`].
pub struct Running {
    /// Its standard input, if that was piped.
    pub stdin: Option<std::process::ChildStdin>,
    pub stdout: std::process::ChildStdout,
    pub stderr: Capture,
    /// Gets its status when it ends.
    pub exit: Receiver<ExitStatus>,
}

impl Sandbox {
    pub fn new() -> io::Result<Sandbox> {
        let scratch = tempfile::Builder::new().prefix(SCRATCH).tempdir()?;
        let mut guard = Command::new("/bin/sh");
        guard.args(["-c", GUARD, "spirv-morph-guard"]).arg(scratch.path());
        guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let guard = cfg!(unix).then(|| in_group(&mut guard, 0).spawn()).transpose()?;
        Ok(Sandbox { guard, child: None, scratch })
    }

    fn group(&self) -> u32 {
        self.guard.as_ref().map_or(0, Child::id)
    }

    /// The scratch folder.
    pub fn folder(&self) -> &Path {
        self.scratch.path()
    }

    /// Starts the sandbox's one child.
    pub fn start(&mut self, command: &mut Command) -> io::Result<Running> {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = in_group(command, self.group()).spawn()?;
        let (stdin, pipes) = (child.stdin.take(), child.stdout.take().zip(child.stderr.take()));
        let child = self.child.insert(Arc::new(Mutex::new(child))).clone();
        let (stdout, stderr) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
        let (sender, exit) = mpsc::channel();
        // It polls, since a child that is being waited for cannot be killed through its handle.
        thread::Builder::new().spawn(move || {
            let start = Instant::now();
            let poll = || child.lock().unwrap_or_else(PoisonError::into_inner).try_wait();
            while let Ok(status) = poll() {
                if let Some(status) = status {
                    _ = sender.send(status);
                    return;
                }
                thread::sleep((start.elapsed() / 16).clamp(Duration::from_micros(200), TICK));
            }
        })?;
        Ok(Running { stdin, stdout, stderr: Capture::of(stderr)?, exit })
    }

    /// Kills all that runs in it.
    pub fn kill(&mut self) {
        // The guard is not reaped before the drop, so its number cannot be another group's.
        kill_group(self.group());
        if let Some(child) = self.child.take() {
            let mut child = child.lock().unwrap_or_else(PoisonError::into_inner);
            _ = child.kill();
            _ = child.wait();
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill();
        _ = self.guard.as_mut().map(Child::wait);
    }
}

/// The start and the end of a stream, which is drained so that its writer never blocks.
pub struct Capture {
    kept: Arc<Mutex<Vec<u8>>>,
    closed: Receiver<()>,
}

impl Capture {
    pub fn of(mut stream: impl Read + Send + 'static) -> io::Result<Capture> {
        let (kept, (open, closed)) = (Arc::<Mutex<Vec<u8>>>::default(), mpsc::channel::<()>());
        let shared = Arc::downgrade(&kept);
        thread::Builder::new().spawn(move || {
            let (_open, mut chunk) = (open, vec![0; 64 << 10]);
            while let Ok(count @ 1..) = stream.read(&mut chunk)
                && let Some(kept) = shared.upgrade()
            {
                let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
                kept.extend(&chunk[..count]);
                if kept.len() > 2 * KEPT_BYTES {
                    let gap = KEPT_BYTES..kept.len() - KEPT_BYTES;
                    kept.splice(gap, *b"\n[...]\n");
                }
            }
        })?;
        Ok(Capture { kept, closed })
    }

    /// What was kept, once the writer is dead. One that escaped its group is not waited for long.
    pub fn text(&self) -> String {
        _ = self.closed.recv_timeout(Duration::from_secs(2));
        self.so_far()
    }

    /// What was kept until now.
    pub fn so_far(&self) -> String {
        String::from_utf8_lossy(&self.kept.lock().unwrap_or_else(PoisonError::into_inner)).into()
    }
}
