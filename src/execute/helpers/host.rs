//! Starts a helper's host, and starts it again when it has died or served for long.

use super::{Helper, Reply};
use crate::process::{Limits, Sandbox, Server, Silence};
use include_dir::{Dir, include_dir};
use serde_json::Value;
use std::{env, io, path::PathBuf, process::Command, time::Duration};

static HOSTS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/src/execute/helpers/hosts");

/// The first start of clang's host builds a precompiled header.
const TIME_TO_START: Duration = Duration::from_secs(60);
const TIME_TO_ANSWER: Duration = Duration::from_secs(10);

/// A host is replaced after this many requests, which bounds what its library can leak.
const REQUESTS_PER_HOST: usize = 1000;

#[derive(Default)]
pub enum Host {
    #[default]
    Closed,
    Open {
        server: Server<Reply>,
        name: String,
    },
    /// It cannot work, for this reason, and is not tried again.
    Missing(String),
}

/// Where `scripts/tools` installs.
fn prefix() -> PathBuf {
    let folder = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = || folder("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let prefix = folder("SPIRV_MORPH_TOOLS").or_else(|| Some(cache()?.join("spirv-morph/tools")));
    // A host runs in a folder of its own.
    prefix.and_then(|prefix| std::path::absolute(prefix).ok()).unwrap_or_default()
}

fn command(helper: Helper) -> Command {
    let prefix = prefix();
    let mut command = Command::new(if helper == Helper::Tint { "node" } else { "python3" });
    if helper == Helper::Tint {
        // Dawn opens Vulkan's loader by its name, and a driver other than lavapipe could hang.
        let lavapipe = format!("share/vulkan/icd.d/lvp_icd.{}.json", env::consts::ARCH);
        if prefix.join(&lavapipe).exists() {
            command.env("LD_LIBRARY_PATH", prefix.join("lib"));
            command.env("VK_DRIVER_FILES", prefix.join(lavapipe));
        }
        command.arg("tint.mjs");
    } else {
        command.args(["-ESB", &format!("{}.py", helper.key())]);
    }
    command.arg(prefix).env("MESA_SHADER_CACHE_DISABLE", "true");
    command
}

fn within(time: Duration) -> Limits {
    Limits { time, stop: Default::default() }
}

fn start(helper: Helper) -> Result<Host, String> {
    let mut command = command(helper);
    let program = command.get_program().display().to_string();
    let mut spawn = || -> io::Result<Server<Reply>> {
        let sandbox = Sandbox::new()?;
        HOSTS.extract(sandbox.folder())?;
        command.current_dir(sandbox.folder());
        Server::start(sandbox, &mut command)
    };
    let mut server = spawn().map_err(|error| format!("cannot run {program}: {error}"))?;
    match server.reply(&within(TIME_TO_START)) {
        Ok(Reply::Ready(name)) => Ok(Host::Open { server, name }),
        Ok(Reply::Missing(why)) => Err(why),
        Err(Silence::Ended { status, said }) => {
            Err(format!("{program} ended with {status}: {}", said.lines().last().unwrap_or("")))
        }
        _ => Err("it did not start".into()),
    }
}

impl Host {
    /// The helper's name and version, or why it cannot work.
    pub fn open(&mut self, helper: Helper) -> Result<String, String> {
        match self {
            Host::Open { name, .. } => Ok(name.clone()),
            Host::Missing(why) => Err(why.clone()),
            Host::Closed => {
                *self = start(helper).unwrap_or_else(Host::Missing);
                self.open(helper)
            }
        }
    }

    pub fn ask(&mut self, helper: Helper, request: &Value) -> Reply {
        let opened = self.open(helper);
        let Host::Open { server, .. } = self else {
            return Reply::Unable(opened.err().unwrap_or_default());
        };
        server.send(request);
        let reply = server.reply(&within(TIME_TO_ANSWER));
        // clang's host keeps the last shader for its runs, and has no library that could leak.
        let is_worn = server.requests() >= REQUESTS_PER_HOST && helper != Helper::Clang;
        if reply.is_err() || is_worn {
            *self = Host::Closed;
        }
        reply.unwrap_or_else(|silence| match silence {
            Silence::TimedOut => Reply::Unable("it hung".into()),
            _ => Reply::Unable("it crashed".into()),
        })
    }
}

#[cfg(test)]
#[test]
fn a_worn_host_is_replaced_between_two_requests() {
    let mut host = Host::default();
    let request =
        serde_json::json!({"words": [], "entry": "", "stage": "comp", "language": "glsl"});
    let answers = (0..=REQUESTS_PER_HOST).map(|_| host.ask(Helper::Cross, &request));
    assert_eq!(
        answers.filter(|it| matches!(it, Reply::Rejected(_))).count(),
        REQUESTS_PER_HOST + 1
    );
}
