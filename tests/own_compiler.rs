//! A user's own `Compiler` behind spirv-morph's command line. This program is both the test, and the
//! command line that the test runs.

#![allow(clippy::unwrap_used)]

use spirv_morph::{Compiler, Rejection, Stages};
use std::{
    env, fs,
    process::{Command, ExitCode},
};

const AS_COMMAND_LINE: &str = "OWN_COMPILER_TEST";

/// Refuses each module that has an `OpBitwiseXor`.
struct Picky;

impl Compiler for Picky {
    fn name(&self) -> &str {
        "picky"
    }

    fn version(&self) -> String {
        "1.0".into()
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let module = rspirv::dr::load_words(stages.words()).unwrap();
        let has_xor = module.all_inst_iter().any(|inst| inst.class.opcode == spirv::Op::BitwiseXor);
        let refusal = Rejection::Error { kind: "Xor".into(), message: "no XOR here".into() };
        stages.run("lower", || if has_xor { Err(refusal) } else { Ok(()) });
    }
}

fn main() -> ExitCode {
    if env::var_os(AS_COMMAND_LINE).is_some() {
        return spirv_morph::main_with(|| Picky);
    }
    let (folder, mut own) =
        (tempfile::tempdir().unwrap(), Command::new(env::current_exe().unwrap()));
    own.args(["triage", "@seeds/crc32", "-o", "."]).current_dir(&folder).env(AS_COMMAND_LINE, "1");
    let ran = own.output().unwrap();
    assert_eq!(ran.status.code(), Some(3), "{ran:?}");
    let report = fs::read_to_string(folder.path().join("picky_lower_xor/report.md"));
    let report = report.unwrap();
    assert!(report.contains("**Compiler:** picky 1.0"), "{report}");
    assert_eq!(report.matches("= OpBitwiseXor").count(), 1, "{report}");
    ExitCode::SUCCESS
}
