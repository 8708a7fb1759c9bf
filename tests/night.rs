//! A night's run around a fake fuzz target. `scripts/test-night` tests it with the real one.

#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used)]

mod common;

use common::{Folder, Ran};

/// Sets `$corpus` and `$artifacts` from libFuzzer's command line.
const FLAGS: &str = r#"corpus=$1
for flag; do case $flag in -artifact_prefix=*) artifacts=${flag#*=} ;; esac; done"#;

fn night(dir: &Folder, script: &str) -> Ran {
    dir.script("naga", &format!("{FLAGS}\n{script}"));
    let shader = ["--shaders", "@known/snegate_unsigned_type"];
    let mut command = dir.command(&["internal-night", "./naga", "-o", "out", "--jobs", "1"]);
    Ran(command.args(shader).env("SPIRV_MORPH_KNOWN", "none").output().unwrap())
}

#[test]
fn a_seed_that_kills_the_target_is_reported_once_and_leaves_the_corpus() {
    let dir = Folder::new();
    let dies_on_it =
        r#"echo >> starts; cp "$corpus"/snegate* "${artifacts}crash-1" && exit 77; exit 0"#;
    for starts in [2, 4] {
        let said = night(&dir, dies_on_it).expect(3);
        assert!(
            said.contains("1 finding(s)") && said.contains("report: out/reports/naga_validate"),
            "{said}"
        );
        assert_eq!((dir.read("starts").len(), dir.list("out/cases").len()), (starts, 1));
    }
}

#[test]
fn a_target_that_cannot_go_on_is_an_error() {
    night(&Folder::new(), "echo 'no such flag' >&2; exit 1").fails_with("no such flag");
    let always = r#"echo 'out of memory' >&2; : > "${artifacts}oom-1"; exit 71"#;
    night(&Folder::new(), always).fails_with("out of memory");
}
