//! `triage`, `shrink` and the user's known list, through the binary.

#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used)]

mod common;

use common::{Folder, Ran, data, signal, wait_until};
use std::{fs, process::Stdio};

const GCD: &str = "conformance/shaders/gcd.spv";
const LONG: &str = "conformance/long/01.gcd.transformations";

/// Three of them are wrong results, which have one signature.
const BUGS: [&str; 5] = [
    "outer_product_non_square",
    "sdiv_unsigned_type",
    "smod_large_operand",
    "snegate_unsigned_type",
    "unreachable_block_executed",
];

fn known(name: &str) -> String {
    format!("{}/corpus/known/{name}.spv", env!("CARGO_MANIFEST_DIR"))
}

/// A list `blank` that replaces every embedded entry by one that matches nothing.
fn forget_known(dir: &Folder) {
    fs::create_dir(dir.path("blank")).unwrap();
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/known")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if let Some(name) = name.strip_suffix(".spv") {
            dir.write(&format!("blank/{name}.json"), r#"{"title": "", "signatures": []}"#);
        }
    }
}

#[test]
fn variants_of_five_bugs_give_five_reports_and_then_five_known_entries() {
    let dir = Folder::new();
    forget_known(&dir);
    fs::create_dir(dir.path("in")).unwrap();
    for bug in BUGS {
        fs::copy(known(bug), dir.path(&format!("in/{bug}.spv"))).unwrap();
        let options =
            ["--seed", "1", "--count", "2", "--max-transformations", "6", "--out-dir", "in"];
        dir.morph(&[&["generate", &known(bug)], &options[..]].concat()).expect(0);
        if let Ok(inputs) = fs::read(known(bug).replace(".spv", ".inputs.json")) {
            dir.write(&format!("in/{bug}.inputs.json"), &inputs);
        }
    }
    let said = dir
        .morph(&["triage", "in", "-o", "reports", "--known", "blank", "--add-known", "mine"])
        .expect(3);
    assert!(said.contains("15 artifact(s): 15 in 5 report(s)"), "{said}");

    for name in dir.report_names("reports") {
        let report = dir.text(&format!("reports/{name}/report.md"));
        for part in
            ["naga 31.0.1", "**Expected:**", "\nnaga ", "accepts the module", "Seen 3 time(s)"]
        {
            assert!(report.contains(part), "{part} is not in {report}");
        }
        assert!(dir.text("reports/index.md").contains(&name));

        let command =
            report.lines().find_map(|line| line.strip_prefix("spirv-morph check ")).unwrap();
        let mut check = dir.command(&["check"]);
        check.args(command.split(' ')).current_dir(dir.path(&format!("reports/{name}")));
        let said = Ran(check.output().unwrap()).expect(3);
        let signature = said.lines().find_map(|line| line.strip_prefix("signature: ")).unwrap();
        assert!(report.contains(&format!("Its signature is `{signature}`")), "{said}\n{report}");

        let entry = format!("mine/{name}.spv");
        let said = dir.morph(&["check", &entry, "--known", "blank", "--known", "mine"]).expect(3);
        assert!(said.contains(&format!("known: {name}")), "{said}");
    }
    assert_eq!(dir.list("mine").len(), 5 * 4);

    let mut again = dir.command(&["triage", "in", "-o", "later"]);
    let said = Ran(again.env("SPIRV_MORPH_KNOWN", "blank:mine").output().unwrap()).expect(0);
    assert!(said.contains("0 in 0 report(s), 15 known"), "{said}");
    let said = dir
        .morph(&["triage", "-o", "reports", "--known", "blank", "--add-known", "mine"])
        .expect(0);
    assert!(said.contains("known already") && dir.list("mine").len() == 5 * 4, "{said}");
}

#[test]
fn a_text_shader_in_a_folder_is_taken_unless_its_module_is_there() {
    let dir = Folder::new();
    dir.morph(&["seed", &data(GCD), "-o", "in"]).expect(0);
    for name in ["in/alone.wgsl", "in/built.wgsl"] {
        dir.write(name, "@compute @workgroup_size(1) fn main() {}");
    }
    dir.write("in/built.spv", std::fs::read(data(GCD)).unwrap());
    let said = dir.morph(&["triage", "in", "-o", "reports"]).expect(0);
    assert!(said.contains("3 artifact(s)") && said.contains("alone.wgsl"), "{said}");
}

#[test]
fn what_is_known_gone_or_damaged_is_marked() {
    let dir = Folder::new();
    dir.morph(&["seed", &data(GCD), &known(BUGS[1]), "-o", "in"]).expect(0);
    let case = dir.read(&format!("in/{}", dir.list("in")[0]));
    dir.write("in/cut", &case[..case.len() / 2]);
    dir.write("in/notes.md", "no artifact");

    let said = dir.morph(&["triage", "in", "-o", "in/reports"]).expect(1);
    assert!(
        said.contains(
            "3 artifact(s): 0 in 0 report(s), 1 known, 1 no longer reproduce, 1 unusable"
        ),
        "{said}"
    );
    let table = dir.text("in/reports/artifacts.md");
    for outcome in
        ["known: sdiv_unsigned_type", "no longer reproduces", "unusable: the Case is damaged"]
    {
        assert!(table.contains(outcome), "{table}");
    }

    let mut bare = dir.command(&["triage", "in", "-o", "in/reports", "--no-known", "--jobs", "1"]);
    let said = Ran(bare.env("PATH", "").output().unwrap()).expect(3);
    assert!(said.contains("3 artifact(s): 1 in 1 report(s)"), "{said}");
    assert!(
        dir.text("in/reports/sdiv_unsigned_type/report.md").contains("**spirv-val was not run**")
    );

    dir.morph(&["triage", "missing", "-o", "out"]).fails_with("missing");
    dir.morph(&["triage", "in", "-o", "out", "--known", "nowhere"]).fails_with("nowhere");
    fs::create_dir(dir.path("bad")).unwrap();
    dir.write("bad/typo.json", "{");
    dir.morph(&["check", &data(GCD), "--known", "bad"])
        .fails_with("bad/typo.json: known entry typo");
}

#[test]
fn a_crash_or_a_hang_of_the_child_is_reported_and_the_rest_goes_on() {
    // The compiler's parent is the child that triage starts for the artifact.
    for (signal, what) in [("ABRT", "SIGABRT"), ("STOP", "time-out")] {
        let dir = Folder::new();
        dir.script(
            "cc",
            &format!("[ $(wc -c < \"$1\") -gt 1000 ] && kill -{signal} $PPID\nexit 0"),
        );
        let (bad, good) = (data(GCD), known(BUGS[3]));
        let limits = if signal == "STOP" {
            ["--time", "1", "--timeout", "0.4"]
        } else {
            ["--time", "60", "--timeout", "10"]
        };
        let said = dir
            .morph(
                &[
                    &["triage", &bad, &good, "-o", "reports", "--compiler", "./cc {in}"],
                    &limits[..],
                ]
                .concat(),
            )
            .expect(3);
        assert!(said.contains("1 in 1 report(s), 0 known, 1 no longer reproduce"), "{said}");
        assert!(
            said.contains("(ours)\nsignature: morph/process: ") && said.contains(what),
            "{said}"
        );
    }
}

/// `short.transformations`, and a test that wants more constants than the original has.
fn shrinkable() -> Folder {
    let dir = Folder::new();
    dir.morph(&[&data(GCD), "-o", "short.spv", "--replay", &data(LONG), "--replay-range=60"])
        .expect(0);
    let count = "count() { spirv-dis \"$1\" | grep -c OpConstant; }";
    dir.script("more constants", &format!("{count}\n[ $(count \"$2\") -gt $(count \"$1\") ]"));
    dir
}

#[test]
fn shrink_takes_a_command_in_its_own_form_and_in_spirv_fuzzs() {
    let (dir, gcd) = (shrinkable(), data(GCD));
    let test = ["./more constants", &gcd];
    let said = dir
        .morph(
            &[&["shrink", &gcd, "short.transformations", "-o", "a.spv", "--"], &test[..]].concat(),
        )
        .expect(0);
    assert!(said.contains("a.spv: 1 of 60 transformations"), "{said}");
    dir.morph(&["replay", &gcd, "a.transformations_json", "-o", "again.spv", "--no-skip"])
        .expect(0);
    assert!(dir.read("a.spv") == dir.read("again.spv"));

    let fuzz = [&gcd, "-o", "b.spv", "--shrink=short.transformations"];
    for dashes in [&["--"][..], &[]] {
        dir.morph(&[&fuzz, dashes, &test].concat()).expect(0);
        assert!(dir.read("b.transformations") == dir.read("a.transformations"));
    }
    fs::create_dir(dir.path("kept")).unwrap();
    let options = ["--shrinker-step-limit=2", "--shrinker-temp-file-prefix=kept/t_", "--"];
    let said = dir.morph(&[&fuzz[..], &options, &test].concat()).expect(0);
    assert!(said.contains("after 2 tests") && said.contains("limit"), "{said}");
    assert_eq!(dir.list("kept"), ["t_0000.spv", "t_0001.spv", "t_0002.spv", "t_0003.spv"]);
}

#[test]
fn shrink_refuses_a_test_that_cannot_guide_it() {
    let (dir, gcd) = (shrinkable(), data(GCD));
    let shrink = |rest: &[&str]| {
        dir.morph(&[&["shrink", &gcd, "short.transformations", "-o", "a.spv"], rest].concat())
    };
    shrink(&["--", "false"]).fails_with("the variant is not interesting");
    shrink(&["--", "true"]).fails_with("the original is interesting too");
    shrink(&["--", "true; touch made"]).fails_with("no shell");
    shrink(&["--signature", "no such text"]).fails_with("no signature has");
    assert!(!dir.path("a.spv").exists() && !dir.path("made").exists());
    dir.morph(&[&gcd, "-o", "a.spv", "--shrink=short.transformations"]).expect(2);
}

#[test]
fn shrink_holds_on_to_a_finding_of_an_oracle_and_reduces_the_module() {
    let (dir, gcd) = (shrinkable(), data(GCD));
    dir.script("cc", "! spirv-dis \"$1\" | grep -q 'OpBranchConditional %\\(true\\|false\\)'");
    let options = ["-o", "a.spv", "--compiler", "./cc {in}", "--reduce", "small.spv"];
    let said = dir.morph(&[&["shrink", &gcd, &data(LONG)], &options[..]].concat()).expect(0);
    assert!(said.contains("signature: cc/compile: rejected"), "{said}");
    assert!(dir.read("small.spv").len() < dir.read("a.spv").len() / 4);
    for module in ["a.spv", "small.spv"] {
        dir.morph(&["check", module, "--compiler", "./cc {in}"]).expect(3);
    }
}

#[test]
fn shrink_refuses_a_bad_output_before_its_first_test() {
    let (dir, gcd) = (shrinkable(), data(GCD));
    dir.script("note", "touch tested");
    for (output, cause) in [
        (&["-o", "nowhere/a.spv"][..], "nowhere/a.spv"),
        (&["-o", "short.spv"], "short.transformations: this is an input"),
        (&["-o", "a.spv", "--reduce", "nowhere/b.spv"], "nowhere/b.spv"),
        (&["-o", "a.spv", "--reduce", "a.spv"], "two outputs"),
    ] {
        let shrink = ["shrink", &gcd, "short.transformations"];
        dir.morph(&[&shrink[..], output, &["--", "./note"]].concat()).fails_with(cause);
    }
    let form = [&gcd, "-o", "nowhere/a.spv", "--shrink=short.transformations", "./note"];
    dir.morph(&form).fails_with("nowhere/a.spv");
    assert!(!dir.path("tested").exists() && !dir.path("a.spv").exists());
}

#[test]
fn shrink_keeps_its_progress_at_a_signal() {
    let (dir, gcd) = (shrinkable(), data(GCD));
    // The first three tests pass through, and the fourth waits for the signal.
    let wait = "touch waiting; until [ -e signalled ]; do sleep 0.05; done";
    let count = format!("echo >> runs; [ $(wc -l < runs) -lt 4 ] || {{ {wait}; }}");
    dir.script("slow", &format!("{count}\nexec './more constants' \"$@\""));
    let args = ["shrink", &gcd, "short.transformations", "-o", "a.spv", "--", "./slow", &gcd];
    let child = dir.command(&args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the fourth test", || dir.path("waiting").exists());
    signal(&child, "-INT");
    dir.write("signalled", "");
    let said = Ran(child.wait_with_output().unwrap()).expect(0);
    assert!(said.contains("a.spv: 30 of 60") && said.contains("interrupted"), "{said}");
    let again =
        ["shrink", &gcd, "a.transformations", "-o", "b.spv", "--", "./more constants", &gcd];
    assert!(dir.morph(&again).expect(0).contains("b.spv: 1 of 30"));
}

#[test]
fn an_embedded_reproducer_is_triaged_with_its_options() {
    let args = ["triage", "@known/hexadecimal_half", "-o", "reports"];
    let said = Folder::new().morph(&args).expect(0);
    assert!(said.contains("known: hexadecimal_half"), "{said}");
}
