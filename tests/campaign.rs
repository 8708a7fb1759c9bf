//! Campaigns against small fake compilers, and against spirv-opt, lavapipe and naga.

#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod common;

use common::{Folder, Ran, signal, wait_until};
use serde_json::{Value, json};
use std::{
    fs,
    process::{Child, Command, Stdio},
};

const SHADER: &str = "it's a \"shader\".spv";
const FAKE: &str = r#""./my fake" {in} {out}"#;

/// The start of a fake compiler that copies the unchanged shader, and goes on for any other.
const ON_VARIANTS: &str = r#"cmp -s "$1" "$here/original" && exec cp "$1" "$2""#;

/// Makes [`SHADER`] from GLSL.
fn compile(dir: &Folder, source: &str) {
    dir.write("a.comp", format!("#version 450\n{source}"));
    let mut glslang = Command::new("glslangValidator");
    glslang.args(["-V", "--quiet", "a.comp", "-o", SHADER]).current_dir(dir.path(""));
    assert!(glslang.status().expect("run the tests with scripts/test").success());
}

/// A folder with a small shader and a fake compiler. Scratch folders go to `tmp 'dir'`.
fn set_up(script: &str) -> Folder {
    let dir = Folder::new();
    compile(&dir, "layout(binding = 0) buffer B { int x, y; }; void main() { x = y + 4321; }");
    dir.write("original", dir.read(SHADER));
    dir.script("my fake", &format!("here=$(dirname \"$0\")\n{script}"));
    fs::create_dir(dir.path("tmp 'dir'")).unwrap();
    dir
}

fn command(dir: &Folder, args: &[&str]) -> Command {
    let mut command = dir.command(&["campaign", SHADER, "-o", "out", "--seed", "1", "--json"]);
    command.args(args).env("TMPDIR", dir.path("tmp 'dir'"));
    command
}

fn campaign(dir: &Folder, args: &[&str]) -> Ran {
    Ran(command(dir, args).output().unwrap())
}

#[track_caller]
fn summary(ran: Ran, status: i32) -> Value {
    let json = ran.0.stdout.clone();
    ran.expect(status);
    serde_json::from_slice(&json).unwrap()
}

/// The signature of the one finding of a short campaign.
#[track_caller]
fn finding(dir: &Folder, args: &[&str]) -> String {
    let args = [&["--compiler", FAKE, "--runs", "1"], args].concat();
    let summary = summary(campaign(dir, &args), 3);
    assert_eq!(summary["findings"].as_array().unwrap().len(), 1, "{summary:#}");
    assert!(dir.path(summary["findings"][0]["report"].as_str().unwrap()).is_dir());
    assert_eq!(dir.list("tmp 'dir'"), [""; 0]);
    summary["findings"][0]["signature"].as_str().unwrap().to_owned()
}

/// Waits until the processes whose ids the fake wrote to `pids` are dead.
#[track_caller]
fn expect_no_children(dir: &Folder) {
    let is_dead = |pid| {
        let state = Command::new("sh").args(["-c", STATE, "sh", pid]).output().unwrap().stdout;
        state.is_empty() || state.starts_with(b"Z")
    };
    const STATE: &str = r#"sed 's/.*) //' "/proc/$1/stat" || ps -o stat= -p "$1""#;
    let pids = String::from_utf8(dir.read("pids")).unwrap();
    assert!(!pids.trim().is_empty());
    wait_until("the end of every child", || pids.split_whitespace().all(is_dead));
}

#[test]
fn each_way_to_fail_on_a_variant_has_its_signature() {
    for (script, signature) in [
        (
            r#"echo "cc: $1:12: Assertion \`size < 9' failed." >&2; kill -ABRT $$"#,
            "compile: crash (SIGABRT): Assertion size < N failed.",
        ),
        (r#"echo "error: no id $$" >&2; exit 1"#, "compile: rejected: error: no id N"),
        ("exit 0", "compile: no output"),
        (r#"mkfifo "$2""#, "compile: no output"),
        (r#"echo garbage > "$2""#, "output-format: not SPIR-V"),
        (r#"head -c 24 "$1" > "$2""#, "output-valid: Unreadable"),
        (r#"dd if=/dev/null of="$2" bs=1048576 seek=5000; sleep 600"#, "compile: huge output"),
    ] {
        let dir = set_up(&format!("{ON_VARIANTS}\n{script}"));
        assert_eq!(finding(&dir, &["--timeout", "300"]), format!("my_fake/{signature}"));
    }
}

#[test]
fn a_miscompilation_is_found_and_its_command_shows_it() {
    let wrong = r#"spirv-dis "$1" | sed 's/ 4321$/ 4322/' | spirv-as --target-env spv1.0 -o "$2""#;
    let dir = set_up(&format!("{ON_VARIANTS}\n{wrong}"));
    assert_eq!(finding(&dir, &[]), "my_fake/output-result: wrong result");

    let reports =
        dir.list("out/reports").into_iter().map(|name| dir.path("out/reports").join(name));
    let report = reports.into_iter().find(|path| path.is_dir()).unwrap();
    let stored: Value =
        serde_json::from_slice(&fs::read(report.join("report.json")).unwrap()).unwrap();
    let script = stored["command"].as_str().unwrap().replacen("spirv-morph", "\"$0\"", 1);
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_spirv-morph")]).current_dir(report);
    let said = Ran(shell.output().unwrap()).expect(3);
    assert!(said.contains("signature: my_fake/output-result: wrong result"), "{said}");
}

#[test]
fn a_hang_that_floods_is_a_time_out_and_leaves_no_child() {
    let dir = set_up(r#"sleep 600 & echo $$ $! >> "$here/pids"; yes >&2 & exec yes"#);
    assert_eq!(finding(&dir, &["--timeout", "0.1"]), "my_fake/compile: time-out");
    if dir.path("pids").exists() {
        expect_no_children(&dir);
    }
}

#[test]
fn what_is_no_fault_of_the_compiler_is_no_finding() {
    let flood = r#"yes | head -c 30000000; yes | head -c 30000000 >&2; cp "$1" "$2""#;
    let killed_once = r#"mkdir "$here/once" && kill -KILL $$; cp "$1" "$2""#;
    let unsupported = format!("{ON_VARIANTS}\necho 'error: Op 7 is not supported' >&2; exit 1");
    for (script, no_verdict) in [
        (flood, json!({})),
        (killed_once, json!({})),
        (&unsupported, json!({"my_fake/compile: error: Op N is not supported": 2})),
    ] {
        let args = ["--compiler", FAKE, "--runs", "2", "--timeout", "300"];
        let summary = summary(campaign(&set_up(script), &args), 0);
        assert_eq!((&summary["runs"], &summary["hits"]), (&json!(2), &json!({})), "{script}");
        assert_eq!(summary["no_verdict"], no_verdict);
    }
}

#[test]
fn one_slow_try_is_not_a_time_out() {
    let dir = set_up(r#"mkdir "$here/once" && sleep 600; cp "$1" "$2""#);
    let args = ["--compiler", FAKE, "--runs", "1", "--timeout", "3"];
    assert_eq!(summary(campaign(&dir, &args), 0)["passed"], 1);
}

#[test]
fn a_crash_that_does_not_come_again_is_kept_but_is_no_finding() {
    let dir =
        set_up(&format!("{ON_VARIANTS}\nmkdir \"$here/once\" && kill -SEGV $$; cp \"$1\" \"$2\""));
    let summary = summary(campaign(&dir, &["--compiler", FAKE, "--runs", "1"]), 0);
    assert!(dir.path(summary["not_reproduced"][0]["case"].as_str().unwrap()).is_file());
}

#[test]
fn a_command_may_have_no_output_and_may_leave_a_daemon() {
    let dir = set_up(r#"sleep 600 & echo $! >> "$here/pids"; test -s "$1""#);
    let summary = summary(campaign(&dir, &["--compiler", "sh 'my fake' {in}", "--runs", "2"]), 0);
    assert_eq!((&summary["passed"], &summary["results_equal"]), (&json!(2), &json!(0)));
    expect_no_children(&dir);
}

#[test]
fn a_wrong_command_is_an_error_and_does_not_claim_the_folder() {
    let dir = set_up(r#"echo "unknown option" >&2; exit 2"#);
    for (compiler, cause) in [
        ("no-such-compiler {in}", "cannot run `no-such-compiler`"),
        ("cp a b", "lacks {in}"),
        ("cp '{in}", "quote"),
        ("cat {in} > {out}", "no shell"),
        ("true {in} {out}", "wrote nothing"),
        (FAKE, "unknown option"),
    ] {
        campaign(&dir, &["--compiler", compiler, "--runs", "1"]).fails_with(cause);
    }
    for usage in [&[][..], &["--naga", "--vulkan"], &["--naga", "--shard", "3/2"]] {
        campaign(&dir, usage).expect(2);
    }

    const COPY: &str = "cp {in} {out}";
    campaign(&dir, &["--compiler", COPY, "--runs", "1"]).expect(0);
    campaign(&dir, &["--naga"]).fails_with("another compiler");
    campaign(&dir, &["--compiler", COPY, "--shard", "1/2"]).fails_with("another shard");
    dir.write("out/campaign.json", r#"{"version": 99}"#);
    campaign(&dir, &["--compiler", COPY]).fails_with("version 99");
    dir.write("out/campaign.json", "{");
    campaign(&dir, &["--compiler", COPY]).fails_with("damaged");
}

#[test]
fn a_stored_folder_of_the_embedded_seeds_resumes() {
    let dir = Folder::new();
    fs::create_dir(dir.path("out")).unwrap();
    dir.write("out/campaign.json", include_str!("data/golden/campaign.json"));
    let resumed = Ran(dir
        .command(&["campaign", "--compiler", "cp {in} {out}", "-o", "out", "--runs", "3", "--json"])
        .output()
        .unwrap());
    assert!(String::from_utf8_lossy(&resumed.0.stderr).contains("resuming after 2 runs"));
    assert_eq!(summary(resumed, 0)["runs"], 3);
}

#[test]
fn jobs_shards_and_resuming_do_not_change_the_variants() {
    let variants = |campaigns: &[&[&str]]| {
        let dir = set_up(r#"cksum < "$1" >> "$here/seen"; cp "$1" "$2""#);
        for args in campaigns {
            if args.contains(&"--shard") {
                _ = fs::remove_dir_all(dir.path("out"));
            }
            campaign(&dir, &[&["--compiler", FAKE], *args].concat()).expect(0);
        }
        let seen = String::from_utf8(dir.read("seen")).unwrap();
        seen.lines().map(str::to_owned).collect::<std::collections::BTreeSet<_>>()
    };
    let expected = variants(&[&["--runs", "6", "--jobs", "1"]]);
    assert_eq!(expected.len(), 7);
    assert_eq!(variants(&[&["--runs", "2"], &["--runs", "6", "--jobs", "3"]]), expected);
    let shard = |name| ["--runs", "3", "--shard", name];
    assert_eq!(variants(&[&shard("1/2"), &shard("2/2")]), expected);
}

/// Starts a campaign whose first variant crashes, and waits until its triage is stuck.
fn stuck_in_triage(dir: &Folder, args: &[&str]) -> Child {
    dir.write("stick", "");
    let child = command(dir, args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until("the triage", || dir.path("stuck").exists());
    child
}

#[test]
fn a_signal_loses_nothing_and_leaves_no_child() {
    let stick = r#"if [ -e "$here/stick" ] && [ -e "$here/out/cases/run-000000.case" ]; then
        sleep 600 & echo $$ $! > "$here/pids"; touch "$here/stuck"; wait; fi"#;
    for name in ["-INT", "-TERM", "-KILL"] {
        let dir = set_up(&format!("{ON_VARIANTS}\n{stick}\nkill -SEGV $$"));
        let args = ["--compiler", FAKE, "--runs", "3", "--jobs", "1", "--timeout", "300"];
        let child = stuck_in_triage(&dir, &args);
        campaign(&dir, &args).fails_with("another campaign is using this folder");

        signal(&child, name);
        let ran = Ran(child.wait_with_output().unwrap());
        expect_no_children(&dir);
        wait_until("the removal of scratch folders", || dir.list("tmp 'dir'").is_empty());
        if name != "-KILL" {
            let summary = summary(ran, 3);
            assert_eq!(summary["interrupted"], true);
            assert_eq!(summary["findings"][0]["case"], "out/cases/run-000000.case");
        }

        fs::remove_file(dir.path("stick")).unwrap();
        let resumed = campaign(&dir, &args);
        assert!(String::from_utf8_lossy(&resumed.0.stderr).contains("resuming after 1 runs"));
        let summary = summary(resumed, 3);
        assert_eq!(summary["hits"], json!({"my_fake/compile: crash (SIGSEGV)": 3}));
        assert!(summary["findings"][0]["report"].is_string());
    }
}

#[test]
fn a_campaign_ends_when_its_time_is_up() {
    let args = ["--compiler", "cp {in} {out}", "--time", "0.2"];
    let summary = summary(campaign(&set_up(""), &args), 0);
    assert_eq!((&summary["interrupted"], &summary["passed"]), (&json!(false), &summary["runs"]));
}

#[test]
fn spirv_opt_keeps_results() {
    let args = ["--compiler", "spirv-opt -O {in} -o {out}", "--runs", "3", "--timeout", "300"];
    assert_eq!(summary(campaign(&set_up(""), &args), 0)["results_equal"], 3);
}

#[test]
fn naga_s_known_bugs_are_reported_only_when_asked_for() {
    let dir = set_up("");
    let known = concat!(env!("CARGO_MANIFEST_DIR"), "/corpus/known/sdiv_unsigned_type.spv");
    dir.write(SHADER, fs::read(known).unwrap());
    let args = ["--naga", "--runs", "0", "--timeout", "300"];
    summary(campaign(&dir, &args), 0);
    fs::remove_dir_all(dir.path("out")).unwrap();
    let summary = summary(campaign(&dir, &[&args[..], &["--no-known"]].concat()), 3);
    assert_eq!(summary["findings"][0]["known"], "sdiv_unsigned_type");
}

#[test]
#[cfg(feature = "vulkan")]
fn lavapipe_agrees_with_the_interpreter() {
    let dir = set_up("");
    let args = ["--vulkan", "--runs", "3", "--timeout", "300"];
    assert_eq!(summary(campaign(&dir, &args), 0)["results_equal"], 3);
    let interpreted = dir.morph(&["run", SHADER]).expect(0);
    assert_eq!(dir.morph(&["run", SHADER, "--vulkan"]).expect(0), interpreted);

    assert!(dir.morph(&["run", "@seeds/bezier", "--vulkan"]).expect(0).contains("Position"));
    for mut command in [command(&dir, &args), dir.command(&["run", SHADER, "--vulkan"])] {
        command.env("SPIRV_MORPH_VULKAN_LOADER", dir.path("absent.so"));
        Ran(command.output().unwrap()).fails_with("cannot open the Vulkan loader");
    }
}

#[test]
fn a_stack_overflow_in_naga_is_a_finding() {
    let dir = set_up("");
    let nested = "if (x > 0) {".repeat(900) + "x = 0;" + &"}".repeat(900);
    let source = format!("layout(binding = 0) buffer B {{ int x; }};\nvoid main() {{ {nested} }}");
    compile(&dir, &source);
    let mut shell = Command::new("sh");
    let script = r#"ulimit -s 512 && exec "$0" check "$1" --naga --timeout 300"#;
    shell.args(["-c", script, env!("CARGO_BIN_EXE_spirv-morph"), SHADER]).current_dir(dir.path(""));
    let said = Ran(shell.output().unwrap()).expect(3);
    assert!(said.contains("naga/process: crash") && said.contains("stack overflow"), "{said}");
}

#[test]
fn the_passes_are_the_users_choice_and_belong_to_the_folder() {
    let dir = set_up(r#"spirv-dis "$1" >>"$here/seen"; cp "$1" "$2""#);
    let run =
        |passes: &[&str]| campaign(&dir, &[&["--compiler", FAKE, "--runs", "3"], passes].concat());
    summary(run(&["--only", "split_block"]), 0);
    let seen = String::from_utf8(dir.read("seen")).unwrap();
    assert!(seen.contains("OpBranch") && !seen.contains("OpFunctionCall"), "{seen}");
    run(&["--exclude", "add_probe"]).fails_with("other passes or donors (--only split_block)");
}

#[test]
fn an_error_on_standard_output_counts_beside_a_warning() {
    let script = r#"echo "warning: old" >&2; printf '\033[31merror:\033[0m no\n'; exit 1"#;
    let dir = set_up(&format!("{ON_VARIANTS}\n{script}"));
    assert_eq!(finding(&dir, &[]), "my_fake/compile: rejected: error: no");
}

#[test]
fn an_output_in_no_known_format_has_no_verdict() {
    let dir = set_up(r#"echo garbage >"$2""#);
    let said =
        dir.morph(&["check", SHADER, "--compiler", "false {in}", "--compiler", FAKE]).expect(0);
    assert!(said.contains("my_fake/output-format  no verdict"), "{said}");
    assert!(said.contains("only the last --compiler counts"), "{said}");
}

#[test]
fn a_report_names_its_compiler_and_only_the_user_runs_that() {
    let dir = set_up(
        r#"echo ran >>"$here/runs"; cmp -s "$1" "$here/original" && exec cp "$1" "$2"; kill -ABRT $$"#,
    );
    let found = summary(campaign(&dir, &["--compiler", FAKE, "--runs", "1"]), 3);
    let (report, runs) = (found["findings"][0]["report"].as_str().unwrap(), dir.read("runs"));
    for command in [&["repro", report][..], &["triage", report, "-o", "again"]] {
        dir.morph(command).fails_with("add it if you trust it:\n  --compiler ");
    }
    assert_eq!(dir.read("runs"), runs);
    let said = dir.morph(&["repro", report, "--compiler", FAKE]).expect(3);
    assert!(said.contains("signature: my_fake/compile: crash (SIGABRT)"), "{said}");

    let ran = Folder::new().reproduce(&dir.text(&format!("{report}/report.md")));
    assert!(!ran.status.success() && dir.read("runs").len() > runs.len());
}
