//! A compiler that is a command: it reads one file, and may write another.

use super::{
    messages::{self, REJECTED},
    template::Template,
    text,
};
use crate::{
    check::{CannotRun, Compiler, Finding, Rejection, Stages},
    execute::Language,
    ir::Module,
    process::{Capture, Cut, Limits, Sandbox},
};
use std::{
    cell::OnceCell,
    fs::{self, File},
    io::{self, Read},
    path::Path,
    process::{Command, ExitStatus, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

/// A command that writes more than this to its output file is stopped.
const MAX_OUTPUT_BYTES: u64 = 64 << 20;

const NO_OUTPUT: &str = "no output";

/// A compute shader that does nothing, to learn what a command writes.
#[rustfmt::skip]
const EMPTY_SHADER: &[u32] = &[
    spirv::MAGIC_NUMBER, 0x1_0000, 0, 5, 0,
    0x2_0011, 1,                    // OpCapability Shader
    0x3_000e, 0, 1,                 // OpMemoryModel Logical GLSL450
    0x5_000f, 5, 1, 0x6e69_616d, 0, // OpEntryPoint GLCompute %1 "main"
    0x6_0010, 1, 17, 1, 1, 1,       // OpExecutionMode %1 LocalSize 1 1 1
    0x2_0013, 2,                    // %2 = OpTypeVoid
    0x3_0021, 3, 2,                 // %3 = OpTypeFunction %2
    0x5_0036, 2, 1, 0, 3,           // %1 = OpFunction %2 None %3
    0x2_00f8, 4,                    // %4 = OpLabel
    0x1_00fd, 0x1_0038,             // OpReturn, OpFunctionEnd
];

/// Whether a finding is a command's orderly "no", which a wrong command line gives too.
pub fn is_refusal(finding: &Finding) -> bool {
    let signature = finding.signature.to_string();
    let what = signature.split_once("/compile: ").map_or("", |(_, what)| what);
    what.starts_with(REJECTED) || what == NO_OUTPUT
}

/// A command as the compiler under test. Its stages are `compile`, and for an output file
/// `output-format`, `output-valid` and `output-result`.
pub struct Program {
    template: Template,
    limits: Limits,
    name: String,
    version: OnceCell<String>,
    /// Whether any output so far was SPIR-V.
    writes_spirv: Arc<AtomicBool>,
    /// Whether the output for [`EMPTY_SHADER`] is.
    probed: OnceCell<bool>,
    trouble: OnceCell<CannotRun>,
}

/// One run of a command.
struct Attempt {
    ending: Result<ExitStatus, Cut>,
    /// Its standard error, and its standard output too if the former has nothing but warnings.
    said: String,
    output: Vec<u8>,
}

impl Program {
    /// Nothing runs until a module is compiled. Copies of one command share `writes_spirv`.
    pub fn new(template: Template, limits: Limits, writes_spirv: Arc<AtomicBool>) -> Program {
        let path = Path::new(template.script().unwrap_or(template.program()));
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let name = name.replace(|c: char| !c.is_alphanumeric() && c != '-', "_");
        let (version, probed, trouble) = Default::default();
        Program { template, limits, name, version, writes_spirv, probed, trouble }
    }

    fn attempt(&self, module: &[u32], limits: &Limits) -> Result<Attempt, Rejection> {
        let attempt = Sandbox::new().and_then(|sandbox| {
            let bytes: Vec<_> = module.iter().flat_map(|word| word.to_le_bytes()).collect();
            fs::write(sandbox.folder().join(self.template.input_name()), bytes)?;
            let command = self.template.command(sandbox.folder());
            run(sandbox, command, self.template.output_name(), limits)
        });
        attempt.map_err(|error| {
            let program = self.template.program();
            _ = self.trouble.set(CannotRun(format!("cannot run `{program}`: {error}")));
            Rejection::Unsupported("the command cannot be run".into())
        })
    }

    /// The contents of the output file, if the command has one.
    fn translate(&self, module: &[u32]) -> Result<Option<Vec<u8>>, Rejection> {
        let mut attempt = self.attempt(module, &self.limits)?;
        if attempt.ending == Err(Cut::TimedOut) || attempt.ending.is_ok_and(messages::was_killed) {
            attempt = self.attempt(module, &self.limits.relaxed())?;
        }
        let error = |kind: &str, message| Err(Rejection::Error { kind: kind.into(), message });
        match attempt.ending {
            Err(Cut::TimedOut) => Err(messages::time_out(self.limits.time)),
            Err(Cut::Stopped | Cut::Closed) => Err(Rejection::Unsupported("interrupted".into())),
            Err(Cut::TooMuch) => {
                error("huge output", format!("it wrote over {} MiB", MAX_OUTPUT_BYTES >> 20))
            }
            Ok(status) if !status.success() => Err(messages::failure(status, &attempt.said)),
            Ok(_) if self.template.output_name().is_none() => Ok(None),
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
        let probe = || matches!(self.translate(EMPTY_SHADER), Ok(Some(output)) if Module::has_magic(&output));
        match self.writes_spirv.load(Ordering::Relaxed) || *self.probed.get_or_init(probe) {
            true => malformed("the output is not SPIR-V, though it is for other shaders"),
            false => Err(Rejection::Unsupported(
                "the output is not SPIR-V, and no extension after {out} names a language that is checked".into(),
            )),
        }
    }

    /// What `--version` prints. A script is not asked, as it would take the option for a file.
    fn ask_version(&self) -> Option<String> {
        let (program, mut start) = (self.template.program(), [0; 2]);
        _ = File::open(program).and_then(|mut file| file.read_exact(&mut start));
        if self.template.script().is_some() || start == *b"#!" {
            return None;
        }
        let (sandbox, mut command) = (Sandbox::new().ok()?, Command::new(program));
        command.arg("--version").current_dir(sandbox.folder());
        let attempt = run(sandbox, command, None, &self.limits).ok()?;
        let line = attempt.said.lines().find(|line| line.contains(|c: char| c.is_ascii_digit()))?;
        attempt.ending.ok()?.success().then(|| line.trim().chars().take(100).collect())
    }
}

fn run(
    mut sandbox: Sandbox,
    mut command: Command,
    output_name: Option<String>,
    limits: &Limits,
) -> io::Result<Attempt> {
    let path = output_name.map(|name| sandbox.folder().join(name));
    // Opening a pipe or a device could block.
    let size = || Some(path.as_ref()?.metadata().ok().filter(fs::Metadata::is_file)?.len());
    let is_huge = || size() > Some(MAX_OUTPUT_BYTES);

    let running = sandbox.start(command.stdin(Stdio::null()))?;
    let stdout = Capture::of(running.stdout)?;
    let ending = limits.receive(&running.exit, is_huge);
    sandbox.kill();
    let ending = if is_huge() { Err(Cut::TooMuch) } else { ending };

    let mut output = Vec::new();
    if let Some(path) = path.as_ref().filter(|_| ending.is_ok() && size().is_some()) {
        File::open(path)?.take(MAX_OUTPUT_BYTES).read_to_end(&mut output)?;
    }
    let mut said = running.stderr.text();
    if said.lines().all(|line| line.trim().is_empty() || line.to_lowercase().contains("warning")) {
        said = format!("{}\n{}", said.trim_end(), stdout.text());
    }
    let folder = format!("{}{}", sandbox.folder().display(), std::path::MAIN_SEPARATOR);
    Ok(Attempt { ending, said: said.replace(&folder, ""), output })
}

impl Compiler for Program {
    fn name(&self) -> &str {
        &self.name
    }

    fn version(&self) -> String {
        let ask = || format!("({})", self.ask_version().as_deref().unwrap_or("version unknown"));
        self.version.get_or_init(ask).clone()
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let module = stages.words();
        let Some(Some(output)) = stages.run("compile", || self.translate(&module)) else { return };
        let name = self.template.output_name().unwrap_or_default();
        match name
            .rsplit('.')
            .next()
            .and_then(Language::of_extension)
            .filter(|_| !Module::has_magic(&output))
        {
            Some(language) => text::check(stages, language, &output),
            None => {
                if let Some(words) = stages.run("output-format", || self.words(&output)) {
                    stages.output("output", &words);
                }
            }
        }
    }

    fn health(&self) -> Result<(), CannotRun> {
        self.trouble.get().cloned().map_or(Ok(()), Err)
    }
}

#[cfg(test)]
#[test]
fn the_empty_shader_is_valid() {
    let module = Module::from_words(EMPTY_SHADER).unwrap();
    assert!(crate::transform::Shader::new(module, Default::default()).is_ok());
}
