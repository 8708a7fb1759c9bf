//! Commands as the compiler: their passes, pipelines, baselines and crashes.

#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used)]

mod common;

use common::{FINDING, Folder, Ran, compiled, editor};
use std::process::Command;

const COPY: &str = "cp {in} {out}";
const WRONG: &str = "s/ 4321$/ 4322/";

fn shader() -> Folder {
    compiled("comp", "layout(binding = 0) buffer B { int x, y; }; void main() { x = y + 4321; }")
}

/// The one report that triage writes for `a.spv`.
#[track_caller]
fn triaged(dir: &Folder, compiler: &[&str]) -> String {
    dir.morph(&[&["triage", "a.spv", "-o", "reports"], compiler].concat()).expect(FINDING);
    let [report] = dir.reports("reports").try_into().unwrap();
    report
}

#[test]
fn a_report_has_the_output_and_a_command_that_makes_it_in_an_empty_folder() {
    let (dir, empty) = (shader(), Folder::new());
    let report = triaged(&dir, &["--compiler", &editor(WRONG)]);
    let (screen, _) = report.split_once("<details>").unwrap();
    assert!(screen.lines().count() < 50 && screen.contains("%int_4322"), "{report}");
    assert!(empty.reproduce(&report).status.success());
    let name = &dir.report_names("reports")[0];
    assert_eq!(empty.read("output.spv"), dir.read(&format!("reports/{name}/output.spv")));
}

#[test]
fn the_list_of_passes_is_reduced_and_the_guilty_one_is_named() {
    let dir = shader();
    dir.script("opt", r#"case "$*" in *--inline*--fold*) echo "error: no" >&2; exit 1;; esac"#);
    let passes = "--passes=--strip --inline --merge --fold --dce";
    let report = triaged(&dir, &["--compiler", "./opt {passes} {in}", passes]);
    assert!(report.starts_with("# opt --fold: "), "{report}");
    assert!(report.contains("opt --inline --fold reduced.spv\n"), "{report}");
}

#[test]
fn the_recipes_of_spirv_opt_are_expanded() {
    let dir = shader();
    let guard = r#"case "$*" in *--print-all*) ;; *" -O "*|*--ccp*) exit 1;; esac"#;
    dir.script("spirv-opt", &format!("{guard}\nexec spirv-opt \"$@\""));
    let report = triaged(&dir, &["--compiler", "./spirv-opt {in} -O -o {out}"]);
    assert!(report.contains("spirv-opt reduced.spv --ccp -o output.spv\n"), "{report}");
}

#[test]
fn each_run_of_a_campaign_can_draw_its_own_passes() {
    let dir = shader();
    dir.script("opt", r#"shift; echo "$*" >>"$(dirname "$0")/seen""#);
    let campaign = ["campaign", "a.spv", "-o", "out", "--seed", "1", "--runs", "8"];
    let options = ["--compiler", "./opt {in} {passes}", "--passes=a b c", "--random-passes"];
    dir.morph(&[&campaign[..], &options].concat()).expect(0);
    let seen = dir.text("seen");
    assert!(seen.split_whitespace().all(|pass| ["a", "b", "c"].contains(&pass)), "{seen}");
    assert!(std::collections::BTreeSet::from_iter(seen.lines()).len() > 4, "{seen}");
}

#[test]
fn the_first_command_of_a_pipeline_that_goes_wrong_is_to_blame() {
    let (dir, wrong) = (shader(), editor(WRONG));
    let check = |first, then| dir.morph(&["check", "a.spv", "--compiler", first, "--then", then]);
    assert!(check(COPY, COPY).expect(0).contains("cp-2/output-result"));
    for said in [check(COPY, &wrong), check(&wrong, COPY)].map(|ran| ran.expect(FINDING)) {
        assert!(said.contains("signature: edit/output-result: wrong result"), "{said}");
    }
    let said = check("true {in}", COPY).0;
    assert!(String::from_utf8_lossy(&said.stderr).contains("no {out} to hand on"));

    let (report, empty) = (triaged(&dir, &["--compiler", COPY, "--then", &wrong]), Folder::new());
    assert!(empty.reproduce(&report).status.success(), "{report}");
    assert_eq!(empty.list(""), ["output.spv", "reduced.spv", "step1.spv"]);
}

#[test]
fn only_what_the_baseline_gets_right_is_reported_and_fixes_are_listed() {
    let (dir, wrong) = (shader(), editor(WRONG));
    let commands: [&[&str]; 3] = [
        &["check", "a.spv"],
        &["triage", "a.spv", "-o", "out"],
        &["campaign", "a.spv", "-o", "out", "--seed", "1", "--runs", "2"],
    ];
    for command in commands {
        let run = |change, baseline| {
            _ = std::fs::remove_dir_all(dir.path("out"));
            dir.morph(&[command, &["--compiler", change, "--baseline", baseline]].concat())
        };
        assert!(run(&wrong, COPY).expect(FINDING).contains("wrong result"));
        assert!(!run(&wrong, &wrong).expect(0).contains("fixed: "));
        let said = run(COPY, &wrong).expect(0);
        assert!(said.contains("fixed: cp/output-result: wrong result"), "{said}");
        run(&wrong, "no-such-compiler {in} {out}").fails_with("no-such-compiler");
    }
}

#[test]
fn naga_is_not_blamed_for_what_it_did_in_the_baseline_too() {
    let same = format!("'{}'", env!("CARGO_BIN_EXE_spirv-morph"));
    let check = ["check", "@known/sdiv_unsigned_type", "--baseline", &same, "--timeout", "300"];
    let said = Folder::new().morph(&check).expect(0);
    assert!(said.contains("the baseline does not get it right either"), "{said}");
}

#[test]
fn a_command_that_is_called_naga_keeps_the_known_list() {
    let dir = Folder::new();
    dir.script("naga", "! spirv-dis \"$1\" | grep -q ' Reflect ' || { echo no >&2; exit 1; }");
    let check = ["check", "@known/reflect_scalar", "--compiler", "./naga {in}"];
    let said = dir.morph(&check).expect(FINDING);
    assert!(said.contains("known: reflect_scalar"), "{said}");
}

/// Crashes in one function on small modules, and in another on large ones.
const CRASHER: &str = r#"
#include <stdio.h>
void fold_small(void) { *(volatile int *)0 = 1; }
void fold_large(void) { *(volatile int *)0 = 2; }
int main(int count, char **words) {
    FILE *file = fopen(words[1], "rb");
    if (!file || fseek(file, 0, SEEK_END)) return 1;
    if (ftell(file) > 1500) fold_large(); else fold_small();
}"#;

#[test]
fn crashes_are_told_apart_by_their_stacks_or_said_to_have_none() {
    let dir = shader();
    dir.write("crash.c", CRASHER);
    let mut cc = Command::new("cc");
    assert!(
        cc.args(["crash.c", "-o", "crash"]).current_dir(dir.path("")).status().unwrap().success()
    );
    let triage = |out| {
        dir.command(&[
            "triage",
            "a.spv",
            "@seeds/crc32",
            "-o",
            out,
            "--compiler",
            "./crash {in}",
            "--time",
            "2",
        ])
    };
    Ran(triage("bare").env("PATH", "").output().unwrap()).expect(FINDING);
    let said = dir.reports("bare").concat();
    assert!(said.contains("There is no stack, as neither gdb nor lldb"), "{said}");

    Ran(triage("reports").output().unwrap()).expect(FINDING);
    let reports = dir.reports("reports");
    assert_eq!(
        reports.len(),
        2,
        "run the tests with scripts/test, which installs gdb: {reports:?}"
    );
    for frame in ["#0 fold_small\n#1 main", "#0 fold_large\n#1 main"] {
        assert!(reports.iter().any(|report| report.contains(frame)), "{reports:?}");
    }
}
