//! One run of a command, in a scratch folder.

use super::Template;
use crate::process::{Capture, Cut, Limits, Sandbox};
use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
    process::{Command, ExitStatus, Stdio},
};

/// A command that writes more than this to its output file is stopped.
pub const MAX_OUTPUT_BYTES: u64 = 64 << 20;

/// A compute shader that does nothing, to learn how a command behaves.
#[rustfmt::skip]
pub const EMPTY_SHADER: &[u32] = &[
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

/// The file that a command is given.
pub struct Feed {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Feed {
    pub fn module(words: &[u32]) -> Feed {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        Feed { name: "in.spv".into(), bytes }
    }

    /// Writes it to a folder, and gives the command that reads it there.
    pub fn place(&self, template: &Template, folder: &Path) -> io::Result<Command> {
        fs::write(folder.join(&self.name), &self.bytes)?;
        Ok(template.command(folder, &self.name))
    }
}

/// What a run came to.
pub struct Attempt {
    pub ending: Result<ExitStatus, Cut>,
    /// Its standard error, and its standard output too if the former has nothing but warnings.
    pub said: String,
    pub output: Vec<u8>,
}

impl Attempt {
    pub fn of(template: &Template, feed: &Feed, limits: &Limits) -> io::Result<Attempt> {
        let sandbox = Sandbox::new()?;
        let command = feed.place(template, sandbox.folder())?;
        Attempt::run(sandbox, command, template.output_name(), limits)
    }

    pub fn run(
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
        let is_harmless =
            |line: &str| line.trim().is_empty() || line.to_lowercase().contains("warning");
        if said.lines().all(is_harmless) {
            said = format!("{}\n{}", said.trim_end(), stdout.text());
        }
        let folder = format!("{}{}", sandbox.folder().display(), std::path::MAIN_SEPARATOR);
        Ok(Attempt { ending, said: said.replace(&folder, ""), output })
    }
}

#[cfg(test)]
#[test]
fn the_empty_shader_is_valid() {
    let module = crate::ir::Module::from_words(EMPTY_SHADER).unwrap();
    assert!(crate::transform::Shader::new(module, Default::default()).is_ok());
}
