//! One command: it reads a file, and may write another.

use super::{
    Template,
    attempt::{Attempt, EMPTY_SHADER, Feed, MAX_OUTPUT_BYTES},
    passes::PassList,
    text,
};
use crate::{
    case::Options,
    check::{CannotRun, Finding, Rejection, Stack, Stages},
    compilers::{
        debugger,
        messages::{self, REJECTED},
    },
    execute::Language,
    ir::Module,
    process::{Cut, Limits, Sandbox},
};
use std::{
    cell::OnceCell,
    fs::File,
    io::Read,
    process::Command,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

const NO_OUTPUT: &str = "no output";

/// Whether a finding is a command's orderly "no", which a wrong command line gives too.
pub fn is_refusal(finding: &Finding) -> bool {
    let signature = finding.signature.to_string();
    let what = signature.split_once("/compile: ").map_or("", |(_, what)| what);
    what.starts_with(REJECTED) || what == NO_OUTPUT
}

/// A command under test. Its stages are `compile`, and for an output file `output-format` and the
/// checks below that.
pub struct Program {
    pub name: String,
    /// Whether a crash is run again under a debugger.
    pub wants_stacks: bool,
    template: Template,
    /// What the template's `{passes}` stands for.
    given_passes: Vec<String>,
    pass_list: OnceCell<PassList>,
    limits: Limits,
    version: OnceCell<String>,
    /// Whether any output so far was SPIR-V.
    writes_spirv: Arc<AtomicBool>,
    /// Whether the output for [`EMPTY_SHADER`] is.
    probed: OnceCell<bool>,
    trouble: OnceCell<CannotRun>,
}

impl Program {
    /// Copies of one command share `writes_spirv`.
    pub fn new(
        name: String,
        template: Template,
        given_passes: Vec<String>,
        limits: Limits,
        writes_spirv: Arc<AtomicBool>,
    ) -> Program {
        let (pass_list, version, probed, trouble) = Default::default();
        Program {
            name,
            wants_stacks: true,
            template,
            given_passes,
            pass_list,
            limits,
            version,
            writes_spirv,
            probed,
            trouble,
        }
    }

    fn pass_list(&self) -> &PassList {
        let find = || PassList::of(&self.template, &self.given_passes, &self.limits);
        self.pass_list.get_or_init(find)
    }

    pub fn passes(&self) -> &[String] {
        &self.pass_list().own
    }

    /// The command as it runs under some options.
    pub fn template(&self, options: Option<&Options>) -> Template {
        let options = options.filter(|options| options.passes().is_some());
        let chosen = options.and_then(|options| self.pass_list().chosen(options));
        chosen.unwrap_or_else(|| self.template.with_passes(&self.given_passes))
    }

    /// The language that the name of its output says.
    pub fn language(&self) -> Option<Language> {
        Language::of_extension(self.template.output_name()?.rsplit('.').next()?)
    }

    /// Runs its stages, and gives what it wrote as the input of a next command.
    pub fn judge(
        &self,
        stages: &mut Stages<'_>,
        options: Option<&Options>,
        feed: &Feed,
    ) -> Option<Feed> {
        let template = self.template(options);
        let Some(output) = stages.run("compile", || self.translate(&template, feed)) else {
            let is_reducing = stages.job.only.is_some() && !stages.job.is_for_report;
            let failure = stages.verdict.stages.last_mut()?.outcome.finding_mut()?;
            // A debugger takes as long as a hundred runs.
            let can_do_without = is_reducing && messages::is_assertion(&failure.signature);
            if self.wants_stacks && messages::is_signal(&failure.signature) && !can_do_without {
                failure.stack = Some(Box::new(self.stack(&template, feed)));
            }
            return None;
        };
        let bytes = output?;
        match self.language().filter(|_| !Module::has_magic(&bytes)) {
            Some(language) => text::check(stages, language, &bytes),
            None => {
                if let Some(words) = stages.run("output-format", || self.words(&bytes)) {
                    stages.output("output", &words);
                }
            }
        }
        Some(Feed { name: template.output_name()?.replacen("out", "in", 1), bytes })
    }

    fn stack(&self, template: &Template, feed: &Feed) -> Stack {
        if self.is_script() {
            return Stack::Missing("the command is a script".into());
        }
        debugger::stack_of(&self.limits, |folder| Ok((feed.place(template, folder)?, None)))
    }

    /// The contents of the output file, if the command has one.
    fn translate(&self, template: &Template, feed: &Feed) -> Result<Option<Vec<u8>>, Rejection> {
        let try_within = |limits: &Limits| {
            Attempt::of(template, feed, limits).map_err(|error| {
                let program = template.program();
                _ = self.trouble.set(CannotRun(format!("cannot run `{program}`: {error}")));
                Rejection::Unsupported("the command cannot be run".into())
            })
        };
        let mut attempt = try_within(&self.limits)?;
        if attempt.ending == Err(Cut::TimedOut) || attempt.ending.is_ok_and(messages::was_killed) {
            attempt = try_within(&self.limits.relaxed())?;
        }
        let error = |kind: &str, message| Err(Rejection::Error { kind: kind.into(), message });
        match attempt.ending {
            Err(Cut::TimedOut) => Err(messages::time_out(self.limits.time)),
            Err(Cut::Stopped | Cut::Closed) => Err(Rejection::Unsupported("interrupted".into())),
            Err(Cut::TooMuch) => {
                error("huge output", format!("it wrote over {} MiB", MAX_OUTPUT_BYTES >> 20))
            }
            Ok(status) if !status.success() => Err(messages::failure(status, &attempt.said)),
            Ok(_) if template.output_name().is_none() => Ok(None),
            Ok(_) if attempt.output.is_empty() => {
                error(NO_OUTPUT, "it ended with success, but wrote nothing to {out}".into())
            }
            Ok(_) => Ok(Some(attempt.output)),
        }
    }

    /// The words of a SPIR-V output. Another format is wrong only if the command can write SPIR-V.
    fn words(&self, output: &[u8]) -> Result<Vec<u32>, Rejection> {
        let malformed = |message: &str| {
            Err(Rejection::Error { kind: "not SPIR-V".into(), message: message.into() })
        };
        if Module::has_magic(output) {
            self.writes_spirv.store(true, Ordering::Relaxed);
            return match output.as_chunks() {
                (words, []) => Ok(words.iter().copied().map(u32::from_le_bytes).collect()),
                _ => malformed("the output ends in the middle of a word"),
            };
        }
        let probe = || {
            let output = self.translate(&self.template(None), &Feed::module(EMPTY_SHADER));
            matches!(output, Ok(Some(output)) if Module::has_magic(&output))
        };
        match self.writes_spirv.load(Ordering::Relaxed) || *self.probed.get_or_init(probe) {
            true => malformed("the output is not SPIR-V, though it is for other shaders"),
            false => Err(Rejection::Unsupported(
                "the output is not SPIR-V, and no extension after {out} names a language that is checked".into(),
            )),
        }
    }

    fn is_script(&self) -> bool {
        let mut start = [0; 2];
        _ = File::open(self.template.program()).and_then(|mut file| file.read_exact(&mut start));
        self.template.script().is_some() || start == *b"#!"
    }

    /// What `--version` prints. A script is not asked, as it would take the option for a file.
    fn ask_version(&self) -> Option<String> {
        if self.is_script() {
            return None;
        }
        let (sandbox, mut command) = (Sandbox::new().ok()?, Command::new(self.template.program()));
        command.arg("--version").current_dir(sandbox.folder());
        let attempt = Attempt::run(sandbox, command, None, &self.limits).ok()?;
        let line = attempt.said.lines().find(|line| line.contains(|c: char| c.is_ascii_digit()))?;
        attempt.ending.ok()?.success().then(|| line.trim().chars().take(100).collect())
    }

    pub fn version(&self) -> String {
        let ask = || format!("({})", self.ask_version().as_deref().unwrap_or("version unknown"));
        self.version.get_or_init(ask).clone()
    }

    pub fn health(&self) -> Result<(), CannotRun> {
        self.trouble.get().cloned().map_or(Ok(()), Err)
    }
}
