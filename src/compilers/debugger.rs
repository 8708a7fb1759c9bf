//! Runs a command that has crashed once more, under gdb or lldb, to learn its stack.

use crate::{
    check::Stack,
    execute::pattern,
    process::{Capture, Limits, Sandbox},
};
use std::{
    fs::File,
    io,
    path::Path,
    process::{Command, Stdio},
    time::Duration,
};

/// What a debugger gets for reading symbols, beside the command's own time.
const TIME_TO_START: Duration = Duration::from_secs(30);

/// Each runs the command that follows these arguments, prints 48 frames, and reads no user's settings.
const DEBUGGERS: [(&str, &[&str]); 2] = [
    (
        "gdb",
        &["-nx", "-batch", "-iex", "set auto-load off", "-ex", "run", "-ex", "bt 48", "--args"],
    ),
    ("lldb", &["--no-lldbinit", "--batch", "-o", "run", "-k", "bt 48", "-k", "quit", "--"]),
];

/// The stack at which a command crashes. `prepare` puts its files into a scratch folder, and gives the
/// command and the file for its standard input.
pub fn stack_of(
    limits: &Limits,
    prepare: impl Fn(&Path) -> io::Result<(Command, Option<File>)>,
) -> Stack {
    let limits = Limits { time: limits.time.saturating_add(TIME_TO_START), ..limits.clone() };
    let run = |(name, arguments): (&str, &[&str])| {
        let mut sandbox = Sandbox::new()?;
        let ((crashing, input), mut command) = (prepare(sandbox.folder())?, Command::new(name));
        command.args(arguments).arg(crashing.get_program()).args(crashing.get_args());
        // With these variables a debugger would fetch symbols from the network.
        command.env_remove("DEBUGINFOD_URLS").current_dir(sandbox.folder());
        let running = sandbox.start(command.stdin(input.map_or(Stdio::null(), Stdio::from)))?;
        let stdout = Capture::of(running.stdout)?;
        _ = limits.receive(&running.exit, || false);
        sandbox.kill();
        Ok::<_, io::Error>(Stack::of(stdout.text().lines().filter_map(frame)))
    };
    let missing = || Stack::Missing("neither gdb nor lldb could be started".into());
    DEBUGGERS.into_iter().find_map(|debugger| run(debugger).ok()).unwrap_or_else(missing)
}

/// The function in a line of a backtrace. One with no symbol goes by its offset in its page, which
/// is the same wherever the program is loaded.
fn frame(line: &str) -> Option<String> {
    let parts =
        pattern!(r"^(?:#\d+ +|[ *]*frame #\d+: )(?:0x\w*(\w{3}) (?:in )?)?(?:[^ `]+`)?(.*)")
            .captures(line)?;
    let call = parts[2].replace("(anonymous namespace)::", "");
    let end = pattern!(r"\(| \+ \d| at |$").find(&call)?.start();
    Some(match call[..end].trim() {
        name if name == "??" || name.starts_with("___lldb_unnamed") => {
            format!("??+{}", parts.get(1).map_or("", |offset| offset.as_str()))
        }
        name => name.to_owned(),
    })
}

#[cfg(test)]
#[test]
fn the_lines_of_both_debuggers_give_the_same_frames() {
    for (line, name) in [
        (
            "#0  0x00007ffff7a1b2c3 in opt::(anonymous namespace)::Fold(int) () from /a.so",
            "opt::Fold",
        ),
        (
            "  * frame #0: 0x00007ffff7a1b2c3 a.so`opt::(anonymous namespace)::Fold(int) + 9",
            "opt::Fold",
        ),
        ("#12 fold (id=3) at fold.c:7", "fold"),
        ("    frame #12: 0x0000555555555129 cc`fold at fold.c:7:3", "fold"),
        ("#1  0x0000555555555129 in ?? ()", "??+129"),
        ("    frame #1: 0x0000555555555129 cc`___lldb_unnamed_symbol7 + 4", "??+129"),
    ] {
        assert_eq!(frame(line).unwrap(), name);
    }
    assert_eq!(frame("Program received signal SIGSEGV"), None);
}
