//! The binary as people use it: generating, replaying, checking, running and reproducing.

#![cfg(feature = "cli")]

mod common;

use common::{Folder, data};
use std::{fs, process::Command};

const GCD: &str = "conformance/shaders/gcd.spv";

fn body(module: &[u8]) -> &[u8] {
    &module[20..]
}

#[test]
fn generate_is_repeatable_valid_and_replays_to_the_same_module() {
    let dir = Folder::new();
    let said = dir
        .morph(&["generate", &data(GCD), "-o", "a.spv", "--max-transformations", "60"])
        .expect(0);
    let seed = said.split_once("seed ").unwrap().1.split_once(',').unwrap().0;
    dir.morph(&[
        "generate",
        &data(GCD),
        "-o",
        "b.spv",
        "--max-transformations",
        "60",
        "--seed",
        seed,
    ])
    .expect(0);
    dir.morph(&["replay", &data(GCD), "a.transformations", "-o", "c.spv", "--no-skip", "--strict"])
        .expect(0);
    assert!(
        dir.read("a.spv") == dir.read("b.spv") && dir.read("a.spv") == dir.read("c.spv"),
        "seed {seed}"
    );
    assert!(
        Command::new("spirv-val")
            .args(["--target-env", "vulkan1.1"])
            .arg(dir.path("a.spv"))
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn each_of_many_variants_is_the_one_that_its_seed_gives() {
    let dir = Folder::new();
    let common = ["generate", &data(GCD), "--max-transformations", "30"];
    dir.morph(&[&common[..], &["--seed", "7", "--count", "3", "--out-dir", "new/many"]].concat())
        .expect(0);
    dir.morph(&[&common[..], &["--seed", "9", "-o", "one.spv"]].concat()).expect(0);
    assert_eq!(dir.list("new/many").len(), 9);
    assert!(dir.read("new/many/gcd-9.spv") == dir.read("one.spv"));
}

#[test]
fn variants_are_the_same_for_any_number_of_jobs() {
    let run = |jobs: &str, obstacle: Option<&str>| {
        let dir = Folder::new();
        obstacle.into_iter().for_each(|name| fs::create_dir_all(dir.path(name)).unwrap());
        let flags = "--seed 0 --count 7 --max-transformations 40 --out-dir out --jobs".split(' ');
        let input = data(GCD);
        let args: Vec<_> = ["generate", &input].into_iter().chain(flags).chain([jobs]).collect();
        let said = dir.morph(&args).expect(obstacle.is_some().into());
        let read = |name: String| (fs::read(dir.path("out").join(&name)).ok(), name);
        (said, dir.list("out").into_iter().map(read).collect::<Vec<_>>())
    };
    for (obstacle, files) in [(None, 21), (Some("out/gcd-2.spv"), 7)] {
        let alone = run("1", obstacle);
        assert_eq!(alone.1.len(), files);
        assert!(run("3", obstacle) == alone && run("16", obstacle) == alone);
    }
}

#[test]
fn replay_says_what_it_skipped_and_can_refuse_to() {
    let dir = Folder::new();
    let (wrong, sequence) =
        (data("conformance/shaders/bits.spv"), data("conformance/long/24.gcd.transformations"));
    let said = dir.morph(&["replay", &wrong, &sequence, "-o", "out.spv"]).expect(0);
    assert!(
        said.contains(" applied, ") && said.contains("skipped transformation 1 (merge_blocks): "),
        "{said}"
    );
    dir.morph(&["replay", &wrong, &sequence, "-o", "none.spv", "--no-skip"])
        .fails_with("24.gcd.transformations");
    assert_eq!(dir.list("."), ["out.spv"]);
}

#[test]
fn spirv_fuzzs_command_line_fuzzes_and_replays_both_forms_of_a_sequence() {
    let dir = Folder::new();
    let list = format!(
        "\u{feff}{}\r\n\r\n{}\r\n",
        data("conformance/shaders/count.spv"),
        data("ordinary/spv16.spv")
    );
    dir.write("donors.txt", list.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let flags = "-o out.spv --donors=donors.txt --seed=5 --enable-all-passes --repeated-pass-strategy=random \
                 --fuzzing-target=wgsl --before-hlsl-legalization --relax-block-layout --relax-logical-pointer \
                 --relax-struct-store --scalar-block-layout --skip-block-layout";
    let input = data(GCD);
    dir.morph(&flags.split_whitespace().chain([&*input]).collect::<Vec<_>>()).expect(0);
    for form in ["--replay=out.transformations", "--replay=out.transformations_json"] {
        dir.morph(&[&input, "-o", "again.spv", form]).expect(0);
        assert!(
            dir.read("again.spv") == dir.read("out.spv")
                && dir.read("again.transformations") == dir.read("out.transformations")
        );
    }
    assert!(dir.morph(&["--version"]).expect(0).contains(env!("CARGO_PKG_VERSION")));
}

#[test]
fn a_replay_range_counts_from_either_end() {
    let dir = Folder::new();
    let replay = |range: &str| {
        let sequence = format!("--replay={}", data("conformance/long/24.gcd.transformations"));
        let said = dir.morph(&[&data(GCD), "-o", "out.spv", &sequence, range]).expect(0);
        said.split_once(" applied").unwrap().0.parse::<usize>().unwrap()
    };
    let all = replay("--replay-validation");
    assert!(
        body(&dir.read("out.spv")) == body(&fs::read(data("conformance/long/24.gcd.spv")).unwrap())
    );
    assert_eq!(
        ["--replay-range=5", "--replay-range=-5", "--replay-range=-99999"].map(replay),
        [5, all - 5, 0]
    );
}

#[test]
fn bad_input_is_named_and_leaves_no_output() {
    let dir = Folder::new();
    let module = fs::read(data(GCD)).unwrap();
    let store = module.chunks(4).position(|word| word == [62, 0, 3, 0]).unwrap() * 4;
    let mut invalid = module.clone();
    invalid.copy_within(store + 8..store + 12, store + 4);
    for (name, contents) in [
        ("cut.spv", &module[..1001]),
        ("invalid.spv", &invalid),
        ("good.spv", &module),
        ("odd.spv", &module),
    ] {
        dir.write(name, contents);
    }
    dir.write("odd.facts", r#"{"fact": [{"blockIsDeadFact": {"blockId": 2}}]}"#);
    dir.write("good.facts", "");
    dir.write("gcd.txt", std::fs::read(data("conformance/shaders/gcd.comp")).unwrap());
    dir.write("donors.txt", "gone.spv\n");
    let before = dir.list(".");

    let generate = |input: &str, more: &[&str]| {
        dir.morph(&[&["generate", input, "-o", "out.spv"], more].concat())
    };
    generate("gcd.txt", &[]).fails_with("gcd.txt: this is text, not a SPIR-V binary; compile GLSL");
    generate(&data("naga-bugs/sdiv_unsigned_type.spvasm"), &[]).fails_with("spirv-as");
    generate("cut.spv", &[]).fails_with("cut.spv: the file is cut short");
    generate("invalid.spv", &[]).fails_with("invalid.spv: the module is invalid");
    generate("odd.spv", &[]).fails_with("odd.facts: fact 1 does not fit");
    generate("missing.spv", &[]).fails_with("missing.spv: ");
    generate("good.spv", &["--donors", "donors.txt"]).fails_with("donors.txt: donor gone.spv");
    dir.morph(&["generate", "good.spv", "-o", "./good.spv", "--max-transformations=5"])
        .fails_with("is an input");
    dir.morph(&["generate", "good.spv", "-o", "nowhere/out.spv", "--max-transformations=5"])
        .fails_with("nowhere/out.spv");
    dir.morph(&["replay", "good.spv", "good.spv", "-o", "out.spv"])
        .fails_with("a SPIR-V module, not a transformation sequence");
    dir.morph(&["good.spv", "-o", "out.spv", "--force-render-red"])
        .fails_with("fragment entry point");
    dir.morph(&["repro", "good.spv"]).fails_with("not an artifact");
    assert!(generate("good.spv", &["--only", "split_blok"]).expect(2).contains("spirv-morph list"));
    assert!(dir.list(".") == before && dir.read("good.spv") == module);
}

#[test]
fn learned_facts_are_used_only_with_their_inputs() {
    let dir = Folder::new();
    dir.write("bare.spv", fs::read(data("golden/original.spv")).unwrap());
    let inputs = data("golden/original.inputs.json");
    let generate =
        ["generate", "bare.spv", "--seed=1", "--only=replace_constant_with_uniform", "-o"];
    assert!(
        dir.morph(&[&generate[..], &["plain.spv"]].concat())
            .expect(0)
            .contains(" 0 transformations")
    );
    dir.morph(&[&generate[..], &["out.spv", "--learn", &inputs]].concat()).expect(0);
    assert!(dir.read("out.spv") != dir.read("bare.spv"));
    let outputs = dir.morph(&["run", "out.spv"]).expect(0);
    assert_eq!(outputs, dir.morph(&["run", "bare.spv", "--inputs", &inputs]).expect(0));

    let replay = ["replay", "bare.spv", "out.transformations", "--no-skip", "-o", "again.spv"];
    dir.morph(&replay).fails_with("the uniform's value is not known");
    dir.morph(&[&replay[..], &["--learn", "out.inputs.json"]].concat()).expect(0);
    assert!(dir.read("again.spv") == dir.read("out.spv"));
}

#[test]
fn list_names_every_kind() {
    let said = Folder::new().morph(&["list"]).expect(0);
    let proto = include_str!("../proto/transformations.proto");
    let kinds = proto.lines().filter(|line| line.starts_with("    Transformation"));
    assert_eq!(said.lines().count(), kinds.count());
    assert!(said.lines().any(|line| line.starts_with("add_opphi_synonym ")));
}

#[test]
fn check_passes_a_good_module_and_reports_a_known_wrong_result() {
    let dir = Folder::new();
    let inputs = data("conformance/inputs.json");
    assert!(
        !dir.morph(&["check", &data("conformance/shaders/bits.spv"), "--inputs", &inputs])
            .expect(0)
            .contains("signature")
    );
    let said = dir
        .morph(&["check", &data("naga-bugs/loop_break_from_switch.spv"), "--inputs", &inputs])
        .expect(3);
    for line in [
        "\nsignature: naga/spv-result: wrong result\n",
        "\nknown: loop_break_from_switch\n",
        "expected 2, actual 5",
    ] {
        assert!(said.contains(line), "{said}");
    }
}

#[test]
fn run_prints_outputs_or_says_why_not() {
    let dir = Folder::new();
    let json = |text: &[u8]| serde_json::from_slice::<serde_json::Value>(text).unwrap();
    let outputs = json(
        dir.morph(&["run", &data(GCD), "--inputs", &data("conformance/inputs.json")])
            .expect(0)
            .as_bytes(),
    );
    let written = outputs["buffers"]
        .as_array()
        .unwrap()
        .iter()
        .find(|buffer| buffer["binding"] == 1)
        .unwrap();
    assert_eq!(written["words"], json(&fs::read(data("conformance/results.json")).unwrap())["gcd"]);

    assert!(
        dir.morph(&["run", &data("ordinary/float8.spv")]).expect(4).starts_with("no verdict: ")
    );
    dir.write(
        "false.json",
        r#"{"buffers": [{"set": 0, "binding": 0, "words": [9, 1, 2, 3, 0, 1, 2, 3, 0, 0, 0, 0]}]}"#,
    );
    dir.morph(&["run", &data(GCD), "--inputs", "false.json"]).fails_with("false.json: ");
}

#[test]
fn a_users_shader_becomes_a_corpus_file_that_repro_runs() {
    let dir = Folder::new();
    dir.morph(&["seed", &data("naga-bugs/snegate_unsigned_type.spv"), "-o", "corpus"]).expect(0);
    let case = format!("corpus/{}", dir.list("corpus")[0]);
    assert!(dir.morph(&["repro", &case]).expect(0).contains("known finding snegate_unsigned_type"));
    let said = dir.morph(&["repro", &case, "--no-known", "-o", "out"]).expect(3);
    assert!(
        said.starts_with("signature: naga/validate: ") && said.contains("the unchanged seed fails"),
        "{said}"
    );
    assert!(
        dir.read("out/original.spv") == dir.read("out/variant.spv")
            && dir.read("out/variant.transformations").is_empty()
    );

    dir.write("cut", &dir.read(&case)[..300]);
    dir.morph(&["repro", "cut"]).fails_with("checksum");
    dir.morph(&["seed", "-o", "embedded"]).expect(0);
    assert!(dir.list("embedded").len() >= 24);
}

#[test]
fn an_embedded_shader_is_read_with_its_facts_and_inputs() {
    let (dir, file) = (Folder::new(), data("../../corpus/seeds/crc32.spv"));
    for (shader, folder) in [("@seeds/crc32", "embedded"), (&file, "file")] {
        dir.morph(&["generate", shader, "--seed=1", "--count=3", "--out-dir", folder]).expect(0);
    }
    for name in dir.list("file") {
        assert!(dir.read(&format!("file/{name}")) == dir.read(&format!("embedded/{name}")));
    }
    let outputs = |shader| dir.morph(&["run", shader]).expect(0);
    assert_eq!(outputs("@seeds/crc32.spv"), outputs(&file));
    assert!(dir.morph(&["check", "@known/smod_large_operand"]).expect(3).contains("known: smod"));
    dir.morph(&["run", "@seeds/nothing"]).fails_with("crc32, ");
}

#[test]
fn known_says_which_entries_are_fixed() {
    let dir = Folder::new();
    dir.write("mended.json", r#"{"title": "t", "signatures": ["naga/validate: Old"]}"#);
    dir.write("mended.spv", std::fs::read(data("../../corpus/seeds/crc32.spv")).unwrap());
    for subject in [&[][..], &["--naga"]] {
        let said = dir.morph(&[&["known", "--known", "."], subject].concat()).expect(0);
        let is_as_listed = |line: &str| {
            line.ends_with(" reproduces") || line.contains("SPIRV_MORPH_HELPERS leaves")
        };
        let others: Vec<_> = said.lines().filter(|line| !is_as_listed(line)).collect();
        let [mended, summary] = others[..] else { panic!("{said}") };
        assert!(mended.starts_with("mended ") && mended.ends_with(" fixed"), "{said}");
        assert!(summary.starts_with("naga 31.0.1: fixed 1, reproduces "), "{said}");
    }
}

#[test]
fn the_help_of_each_command_starts_with_its_summary() {
    let help = Folder::new().morph(&["--help"]).expect(0);
    let listed = help.lines().skip_while(|&line| line != "Commands:").skip(1);
    let commands: Vec<_> = listed.map_while(|line| line.trim().split_once(' ')).collect();
    assert!(commands.len() > 10, "{help}");
    for (name, summary) in commands.into_iter().filter(|&(name, _)| name != "help") {
        let own = Folder::new().morph(&[name, "--help"]).expect(0);
        assert_eq!(own.lines().next(), Some(summary.trim()));
    }
}

#[test]
fn completions_offer_what_help_lists() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = Folder::new().morph(&["completions", shell]).expect(0);
        for word in ["campaign", "max-transformations", "force-render-red"] {
            assert!(script.contains(word), "{shell}: {word}");
        }
        assert!(!script.contains("internal-serve"), "{shell}");
    }
}
