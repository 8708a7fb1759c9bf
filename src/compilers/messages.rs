//! Reads a process's exit status and last words, and names the failure.

use crate::check::{Rejection, Signature, generalise};
use std::{process::ExitStatus, time::Duration};

/// How the signature of a non-zero exit starts.
pub const REJECTED: &str = "rejected";

/// Phrases by which a compiler declares a limit, in lower case.
const LIMITS: &[&str] = &[
    "not supported",
    "not yet supported",
    "not currently supported",
    "unsupported",
    "not support",
    "n't support",
    "unimplemented",
    "not implemented",
    "not yet implemented",
    "does not exist in",
    "cannot be expressed",
];

/// The signals that a program brings on itself, by the numbers that all Unixes share.
const FAULTS: &[(i32, &str)] =
    &[(4, "SIGILL"), (5, "SIGTRAP"), (6, "SIGABRT"), (8, "SIGFPE"), (11, "SIGSEGV")];

/// What a shell adds when its child dies.
const SHELL_NOTES: &[&str] =
    &["Aborted", "Segmentation fault", "Illegal instruction", "Floating point exception"];

/// A report shows this many lines of what was printed, and this much of each.
const SHOWN: (usize, usize) = (20, 300);

fn signal(_status: ExitStatus) -> Option<i32> {
    #[cfg(unix)]
    return std::os::unix::process::ExitStatusExt::signal(&_status);
    #[cfg(not(unix))]
    None
}

/// Whether someone else may have ended the process: a person, or a kernel short of memory.
pub fn was_killed(status: ExitStatus) -> bool {
    matches!(signal(status), Some(1 | 2 | 9 | 15))
}

/// Whether a failure is a signal that the process brought on itself, which a debugger can catch.
pub fn is_signal(signature: &Signature) -> bool {
    signature.to_string().contains(": crash (SIG")
}

/// Whether a command has aborted with a message, which tells its bugs apart as well as a stack does.
pub fn is_assertion(signature: &Signature) -> bool {
    signature.to_string().contains(": crash (SIGABRT): ")
}

/// A process that passed its time limit twice.
pub fn time_out(limit: Duration) -> Rejection {
    let message = format!("it did not finish within {limit:?}, nor with twice as long");
    Rejection::Error { kind: TIME_OUT.into(), message }
}

/// How the signature of a time-out ends.
pub const TIME_OUT: &str = "time-out";

/// Names the failure of a process that printed `said`.
pub fn failure(status: ExitStatus, said: &str) -> Rejection {
    // Colour codes go. So would NULs, which are to count below.
    let said = anstream::adapter::strip_str(&said.replace('\0', "\u{fffd}")).to_string();
    // A message may quote a name that is not UTF-8. A line that is mostly such bytes is binary output.
    let is_text = |line: &&str| 4 * line.matches('\u{fffd}').count() < line.chars().count();
    let lines: Vec<_> = said.lines().map(str::trim).filter(is_text).collect();
    let name = |number| FAULTS.iter().find(|fault| fault.0 == number).map(|fault| fault.1.into());
    let cause = match (signal(status), status.code()) {
        (Some(number), _) => name(number).or(Some(format!("signal {number}"))),
        // A wrapper script passes a signal on like this.
        (_, Some(code @ 129..)) => name(code - 128),
        _ if said.contains("panicked at") => Some("panic".into()),
        _ if said.contains("Sanitizer: ") => Some("sanitizer".into()),
        _ => None,
    };
    let (kind, line) = match cause {
        Some(cause) => (format!("crash ({cause})"), last_words(&lines)),
        None => {
            let errors = lines.iter().find(|line| line.to_lowercase().contains("error"));
            let line = innermost_cause(&said).or(errors.or(lines.last()).copied());
            let is_limit = |line: &&&str| {
                let lower = line.to_lowercase();
                !lower.contains("warning") && LIMITS.iter().any(|limit| lower.contains(limit))
            };
            if let Some(limit) = lines.iter().find(is_limit) {
                return Rejection::Unsupported(general(limit));
            }
            (REJECTED.to_owned(), line.map(general))
        }
    };
    let kind =
        line.filter(|line| !line.is_empty()).map_or(kind.clone(), |l| format!("{kind}: {l}"));
    Rejection::Error { kind, message: format!("it ended with {status}{}", excerpt(&lines)) }
}

/// The end of a chain of causes, as Rust programs print one: each after a tab, below a line that
/// ends in a colon. What they print after it is the same for every cause.
fn innermost_cause(said: &str) -> Option<&str> {
    let lines = Vec::from_iter(said.lines());
    let starts_chain =
        |pair: &[&str]| pair[0].trim_end().ends_with(':') && pair[1].starts_with('\t');
    let chain = &lines[lines.windows(2).position(starts_chain)? + 1..];
    chain.iter().take_while(|line| line.starts_with('\t')).last().map(|line| line.trim())
}

/// The assertion, panic or sanitizer's summary, or else the last line that is no warning.
fn last_words(lines: &[&str]) -> Option<String> {
    // An assertion quotes code, which is the same every time and is what tells two apart.
    let assertion = lines.iter().rev().find_map(|line| line.get(line.find("Assertion ")?..));
    let assertion = assertion.map(|line| generalise(&line.replace(['`', '"', '\''], "")));
    let panic = || lines.iter().skip_while(|line| !line.contains("panicked at")).nth(1);
    let summary = || lines.iter().find(|line| line.starts_with("SUMMARY: "));
    let is_noise = |line: &str| {
        line.to_lowercase().contains("warning")
            || SHELL_NOTES.iter().any(|note| line.contains(note))
    };
    let last = || lines.iter().rfind(|line| !is_noise(line));
    assertion.or_else(|| panic().or_else(summary).or_else(last).map(|line| general(line)))
}

/// [`generalise`], also without addresses, and ids as SPIRV-Tools writes them.
fn general(line: &str) -> String {
    let is_particular = |word: &str| word.contains('%') || word.contains("0x");
    let words = line.split_whitespace().map(|word| if is_particular(word) { "_" } else { word });
    generalise(&words.collect::<Vec<_>>().join(" ").replace(char::is_control, ""))
}

fn excerpt(lines: &[&str]) -> String {
    let (count, width) = SHOWN;
    let shown = |line: &&str| line.chars().filter(|c| !c.is_control()).take(width).collect();
    let mut lines: Vec<String> = lines.iter().map(shown).collect();
    if lines.len() > count {
        lines.splice(count / 2..lines.len() - count / 2, ["[...]".into()]);
    }
    if lines.is_empty() { String::new() } else { format!(", and printed:\n{}", lines.join("\n")) }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::os::unix::process::ExitStatusExt;

    #[test]
    fn failures_are_named_without_what_is_particular() {
        let exit = |code: i32| code << 8;
        for (status, said, name) in [
            (
                6,
                "opt: /a/b.cpp:12: void f(int): Assertion `x && \"no def\"' failed.",
                "crash (SIGABRT): Assertion x && no def failed.",
            ),
            (exit(139), "warning: odd\nSegmentation fault (core dumped)", "crash (SIGSEGV)"),
            (11, "pass 1\nbad node at 0x7ffe12ab\n", "crash (SIGSEGV): bad node at _"),
            (6, "this is not supported", "crash (SIGABRT): this is not supported"),
            (
                exit(101),
                "thread 'main' panicked at a.rs:1:2:\nno block 17\nnote: run with",
                "crash (panic): no block N",
            ),
            (
                exit(1),
                "error: line 9: ID '7[%x]' is undefined\n  %8 = OpLoad",
                "rejected: error: line N: ID _ is undefined",
            ),
            (exit(1), "warning: Int8 is not supported\nerror: bad", "rejected: error: bad"),
            (exit(1), "error:\nOp 12 is not supported", "no verdict: Op N is not supported"),
            (exit(1), "\x1b[1;31merror:\x1b[0m bad", "rejected: error: bad"),
            (
                exit(1),
                "error: bad name caf\u{fffd}\nnote: here",
                "rejected: error: bad name caf\u{fffd}",
            ),
            (
                exit(1),
                "Function [0] is invalid: \n\tExpression [2] is invalid\n\tBad operand\nNo output",
                "rejected: Bad operand",
            ),
            (exit(255), "", "rejected"),
        ] {
            let found = match failure(ExitStatus::from_raw(status), said) {
                Rejection::Error { kind, .. } => kind,
                Rejection::Unsupported(reason) => format!("no verdict: {reason}"),
            };
            assert_eq!(found, name);
        }
    }
}
