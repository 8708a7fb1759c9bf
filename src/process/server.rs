//! A long-lived child that answers each line of JSON with one of its own.

use super::{Capture, Cut, Limits, Sandbox};
use serde::{Serialize, de::DeserializeOwned};
use std::{
    io::{self, BufRead, BufReader, Read, Write},
    process::{Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver, Sender},
    thread,
};

/// Starts each reply, since a driver or a library may print to the same stream.
const MARK: &str = "spirv-morph reply: ";

const MAX_LINE_BYTES: u64 = 16 << 20;

/// Why no reply came. The child is dead after it.
pub enum Silence {
    /// It ended by itself, with this on its standard error.
    Ended {
        status: ExitStatus,
        said: String,
    },
    TimedOut,
    Stopped,
}

/// A child whose replies are of a type.
pub struct Server<Reply> {
    sandbox: Sandbox,
    requests: Sender<String>,
    replies: Receiver<Reply>,
    stderr: Capture,
    exit: Receiver<ExitStatus>,
    count: usize,
}

impl<Reply: DeserializeOwned + Send + 'static> Server<Reply> {
    pub fn start(mut sandbox: Sandbox, command: &mut Command) -> io::Result<Self> {
        let running = sandbox.start(command.stdin(Stdio::piped()))?;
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
        Ok(Server { sandbox, requests, replies, stderr, exit, count: 0 })
    }

    /// If the child is dead, the wait for its reply says how.
    pub fn send(&mut self, request: &impl Serialize) {
        self.count += 1;
        _ = self.requests.send(serde_json::to_string(request).unwrap_or_default() + "\n");
    }

    /// How many requests it has been sent.
    pub fn requests(&self) -> usize {
        self.count
    }

    pub fn reply(&mut self, limits: &Limits) -> Result<Reply, Silence> {
        let ending = match limits.receive(&self.replies, || false) {
            Ok(reply) => return Ok(reply),
            Err(Cut::Closed) => limits.receive(&self.exit, || false),
            Err(cut) => Err(cut),
        };
        self.sandbox.kill();
        Err(match ending {
            Ok(status) => Silence::Ended { status, said: self.stderr.text() },
            Err(Cut::TimedOut) => Silence::TimedOut,
            Err(_) => Silence::Stopped,
        })
    }
}

impl<Reply: Serialize> Server<Reply> {
    /// What the child calls to reply.
    pub fn answer(reply: &Reply) -> io::Result<()> {
        writeln!(io::stdout(), "\n{MARK}{}", serde_json::to_string(reply)?)
    }
}
