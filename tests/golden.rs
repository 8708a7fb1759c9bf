//! Files that a release stored. They are never regenerated: every later version must read them
//! with the same meaning.

#![cfg(feature = "cli")]

mod common;

use common::{Folder, data};
use std::fs;

fn golden(name: &str) -> String {
    data(&format!("golden/{name}"))
}

#[test]
fn a_version_1_case_gives_the_same_files() {
    let dir = Folder::new();
    let said = dir.morph(&["repro", &golden("variant.case"), "-o", "."]).expect(0);
    assert!(said.contains("34 step(s) on seed mip_levels"), "{said}");
    for name in ["original.spv", "variant.spv", "variant.transformations"] {
        assert!(dir.read(name) == fs::read(golden(name)).unwrap(), "{name}");
    }
    let facts = [dir.read("original.facts"), fs::read(golden("original.facts")).unwrap()];
    let [written, stored] =
        facts.map(|text| serde_json::from_slice::<serde_json::Value>(&text).unwrap());
    assert_eq!(written, stored);
}

#[test]
fn a_version_2_case_keeps_its_other_inputs() {
    let (dir, stored) = (Folder::new(), golden("other_inputs.case"));
    dir.morph(&["repro", &stored, "-o", "."]).expect(0);
    assert_eq!(dir.read("variant.case")[8], 2);
    assert!(dir.read("variant.case") == fs::read(stored).unwrap());
}

/// Its finding needs the probe's words, and the inputs that make a remainder's operand negative.
#[test]
fn a_case_with_options_and_a_probe_shows_its_bug_in_repro_and_in_triage() {
    let (dir, stored) = (Folder::new(), golden("probe.case"));
    let said = dir.morph(&["repro", &stored, "-o", ".", "--no-known"]).expect(3);
    assert!(said.contains("expected 4294967289 (signed -7), actual 6"), "{said}");
    assert!(dir.read("variant.spv") == fs::read(golden("probe_variant.spv")).unwrap());
    let mut triage = dir.command(&["triage", &stored, "-o", "reports", "--known", "none"]);
    let said = common::Ran(triage.env("SPIRV_MORPH_HELPERS", "none").output().unwrap()).expect(3);
    assert!(said.contains("1 in 1 report(s)"), "{said}");
}

#[test]
fn both_forms_of_a_sequence_give_the_same_variant() {
    let dir = Folder::new();
    for sequence in ["variant.transformations", "variant.transformations_json"] {
        let (original, sequence) = (golden("original.spv"), golden(sequence));
        dir.morph(&["replay", &original, &sequence, "-o", "out.spv", "--strict", "--no-skip"])
            .expect(0);
        assert!(dir.read("out.spv") == fs::read(golden("variant.spv")).unwrap());
    }
}

/// The sequence has all 41 kinds from 1000 to 1499, and needs learned facts.
#[test]
fn a_sequence_of_our_own_kinds_gives_the_same_variant() {
    let dir = Folder::new();
    let [original, inputs, sequence] =
        ["own_original.spv", "own_original.inputs.json", "own_variant.transformations"].map(golden);
    let replay = ["replay", &original, &sequence, "--learn", &inputs, "-o", "out.spv"];
    dir.morph(&[&replay[..], &["--strict", "--no-skip"]].concat()).expect(0);
    assert!(dir.read("out.spv") == fs::read(golden("own_variant.spv")).unwrap());
}

#[test]
fn inputs_give_the_same_outputs() {
    let inputs = golden("original.inputs.json");
    for module in ["original.spv", "variant.spv"] {
        let outputs = Folder::new().morph(&["run", &golden(module), "--inputs", &inputs]).expect(0);
        assert_eq!(outputs, fs::read_to_string(golden("outputs.json")).unwrap());
    }
}

#[test]
fn a_case_from_a_newer_version_is_refused_by_name() {
    let (dir, mut case) = (Folder::new(), fs::read(golden("variant.case")).unwrap());
    case[8..12].copy_from_slice(&99_u32.to_le_bytes());
    dir.write("newer.case", case);
    dir.morph(&["repro", "newer.case"]).fails_with("format version 99, but this spirv-morph reads");
}

#[test]
fn the_stored_facts_are_needed_and_hold() {
    let dir = Folder::new();
    dir.morph(&["check", &golden("original.spv")]).expect(0);
    dir.write("bare.spv", fs::read(golden("original.spv")).unwrap());
    let sequence = golden("variant.transformations");
    dir.morph(&["replay", "bare.spv", &sequence, "-o", "out.spv", "--no-skip"]).expect(1);
}

/// ClusterFuzz groups crashes by this text, and users' known entries hold it.
#[test]
fn each_reproducer_keeps_its_signatures() {
    let dir = Folder::new();
    for row in fs::read_to_string(golden("signatures.tsv")).unwrap().lines() {
        let (name, signature) = row.split_once('\t').unwrap();
        let said = dir.morph(&["check", &format!("@known/{name}")]).expect(3);
        assert!(said.contains(&format!("\nsignature: {signature}\n")), "{name}: {said}");
    }
}

#[test]
fn a_stored_known_list_explains_its_reproducers() {
    let dir = Folder::new();
    let files = fs::read_dir(golden("known")).unwrap().map(|file| file.unwrap().path());
    let modules: Vec<_> = files.filter(|file| file.extension().unwrap() == "spv").collect();
    assert_eq!(modules.len(), 6);
    for module in modules {
        let list = ["--known", "none", "--known", &golden("known")];
        let ran = dir.morph(&[&["check", module.to_str().unwrap()], &list[..]].concat());
        let name = module.file_stem().unwrap().display();
        // That finding was false: wgpu gives no doubles to the MSL writer.
        if module.ends_with("double_in_msl.spv") {
            ran.expect(0);
            continue;
        }
        let said = ran.expect(3);
        assert!(said.contains(&format!("\nknown: {name}\n")), "{said}");
    }
}

#[test]
fn a_stored_report_takes_in_another_sighting_of_its_bug() {
    const REPORT: &str = "reports/naga_spv_result_wrong_opsdiv";
    let dir = Folder::new();
    fs::create_dir_all(dir.path(REPORT)).unwrap();
    let stored = fs::read(golden(&format!("{REPORT}/report.json"))).unwrap();
    dir.write(&format!("{REPORT}/report.json"), stored);
    let said =
        dir.morph(&["triage", &golden(REPORT), "-o", "reports", "--known", "none"]).expect(3);
    assert!(said.contains("1 in 1 report(s)") && !said.contains("new report"), "{said}");
    let text = String::from_utf8(dir.read(&format!("{REPORT}/report.md"))).unwrap();
    assert!(text.contains("Seen 2 time(s): `artifacts/sdiv_unsigned_type.spv`"), "{text}");
}
