//! Runs the binary in a temporary folder.

#![allow(dead_code, reason = "each test file uses a part")]
#![allow(clippy::unwrap_used, clippy::expect_used)]

use std::{
    fs,
    path::PathBuf,
    process::{Child, Command, Output},
    thread,
    time::Duration,
};

/// The exit status for a new finding.
pub const FINDING: i32 = 3;

/// The path of a file in `tests/data`.
pub fn data(name: &str) -> String {
    format!("{}/tests/data/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// The command of a compiler that applies a sed script to a module's listing.
pub fn editor(script: &str) -> String {
    format!("sh '{}' '{script}' {{in}} {{out}}", data("faults/edit"))
}

/// A folder in which `a.spv` is built from a source in `tests/data/faults`, beside its facts and inputs.
pub fn built(source: &str) -> Folder {
    let (dir, path) = (Folder::new(), data(&format!("faults/{source}")));
    let (name, _) = path.rsplit_once('.').unwrap();
    dir.build(&path);
    for extension in ["facts", "inputs.json"] {
        if let Ok(contents) = fs::read(format!("{name}.{extension}")) {
            dir.write(&format!("a.{extension}"), contents);
        }
    }
    dir
}

/// A folder in which `a.spv` is built from GLSL for a stage such as `frag`.
pub fn compiled(stage: &str, source: &str) -> Folder {
    let (dir, name) = (Folder::new(), format!("a.{stage}"));
    dir.write(&name, format!("#version 460\n{source}"));
    dir.build(&name);
    dir
}

#[track_caller]
pub fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let held = (0..6000).any(|_| {
        thread::sleep(Duration::from_millis(20));
        holds()
    });
    assert!(held, "{what} never happened");
}

/// Sends a signal such as `-INT` to a child.
pub fn signal(child: &Child, name: &str) {
    let kill = format!("kill {name} {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

/// A temporary working directory.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn build(&self, source: &str) {
        let tool = if source.ends_with(".spvasm") { "spirv-as" } else { "glslangValidator" };
        let args = ["--target-env", "vulkan1.1", source, "-o", "a.spv"];
        let output = Command::new(tool).args(args).current_dir(self.path("")).output();
        let output = output.expect("run the tests with scripts/test");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }

    /// Writes a shell script that can be run.
    #[cfg(unix)]
    pub fn script(&self, name: &str, body: &str) {
        use std::os::unix::fs::PermissionsExt;
        self.write(name, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The names in a folder, sorted.
    pub fn list(&self, name: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(name)).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The binary, set to run here and untouched by the caller's settings.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spirv-morph"));
        command
            .args(args)
            .current_dir(self.0.path())
            .env_remove("SPIRV_MORPH_KNOWN_FATAL")
            .env_remove("SPIRV_MORPH_KNOWN")
            .env_remove("SPIRV_MORPH_SKIP")
            .env("SPIRV_MORPH_HELPERS", "none");
        command
    }

    pub fn morph(&self, args: &[&str]) -> Ran {
        Ran(self.command(args).output().unwrap())
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// The names of the reports in a folder of reports.
    pub fn report_names(&self, folder: &str) -> Vec<String> {
        self.list(folder).into_iter().filter(|name| !name.contains('.')).collect()
    }

    /// The text of each `report.md` below a folder of reports.
    pub fn reports(&self, folder: &str) -> Vec<String> {
        let names = self.report_names(folder).into_iter();
        names.map(|name| self.text(&format!("{folder}/{name}/report.md"))).collect()
    }

    /// Runs the first block of shell commands in a report here.
    pub fn reproduce(&self, report: &str) -> Output {
        let script = report.split_once("```sh\n").unwrap().1.split_once("\n```").unwrap().0;
        Command::new("sh").args(["-ec", script]).current_dir(self.path("")).output().unwrap()
    }

    /// Checks `a.spv` with a compiler that applies a sed script to its listing.
    pub fn check_edited(&self, script: &str) -> Ran {
        self.morph(&["check", "a.spv", "--compiler", &editor(script)])
    }
}

/// A finished run of the binary.
#[must_use]
pub struct Ran(pub Output);

impl Ran {
    /// Checks the exit status, and returns standard output and then standard error.
    #[track_caller]
    pub fn expect(self, status: i32) -> String {
        let said = String::from_utf8_lossy(&[self.0.stdout, self.0.stderr].concat()).into_owned();
        assert_eq!(self.0.status.code(), Some(status), "{said}");
        said
    }

    /// Checks that the input was refused with a message that has `cause`.
    #[track_caller]
    pub fn fails_with(self, cause: &str) {
        let said = self.expect(1);
        assert!(said.contains("error: ") && said.contains(cause), "{said}");
    }
}
