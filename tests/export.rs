//! The regression tests that `triage --export` writes, and shader jobs as input.

#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used)]

mod common;

use common::{FINDING, Folder, compiled, editor};

fn exported(dir: &Folder, arguments: &[&str]) -> String {
    dir.morph(&[&["triage", "-o", "reports", "--export", "tests"], arguments].concat())
        .expect(FINDING)
}

#[test]
fn a_snapshot_input_shows_its_bug() {
    let dir = Folder::new();
    exported(&dir, &["@known/hexadecimal_half", "--no-known"]);
    let [settings, input] = dir.list("tests/naga/wgsl").try_into().unwrap();
    assert!(dir.text(&format!("tests/naga/wgsl/{settings}")).contains("targets = "));
    let input = dir.text(&format!("tests/naga/wgsl/{input}"));
    assert!(naga::front::wgsl::parse_str(&input).is_err() && input.contains("f16"), "{input}");
}

#[test]
fn a_script_expects_the_right_words_and_a_shader_job_is_read_back() {
    let source = "layout(binding = 3) uniform U { int u; };
        layout(set = 1, binding = 2) buffer B { int x; };
        void main() { x = u * 4321; }";
    let (dir, wrong) = (compiled("comp", source), editor("s/OpIMul/OpIAdd/"));
    exported(&dir, &["a.spv", "--compiler", &wrong]);
    let [name] = dir.list("tests/gfauto").try_into().unwrap();
    let word = |shader: &str| {
        let outputs: serde_json::Value =
            serde_json::from_str(&dir.morph(&["run", shader]).expect(0)).unwrap();
        outputs["buffers"][0]["words"][0].as_u64().unwrap()
    };
    let (right, job) =
        (word(&format!("reports/{name}/reduced.spv")), format!("tests/gfauto/{name}/shader.json"));
    assert_eq!(word(&job), right);
    dir.morph(&["check", &job, "--compiler", &wrong]).expect(FINDING);

    let script = dir.text(&format!("tests/amber/{name}.amber"));
    let expectation = script.lines().find(|line| line.starts_with("EXPECT ")).unwrap();
    assert!(expectation.ends_with(&format!(" EQ {right}")), "{script}");
}
