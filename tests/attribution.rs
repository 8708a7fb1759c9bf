//! Whose bug a failure is: a listed one, a new one, or nobody's.

#![cfg(feature = "cli")]
#![allow(clippy::unwrap_used)]

mod common;

use common::{Folder, built, data};
use std::fs;

#[test]
fn a_known_construct_beside_a_new_bug_does_not_hide_it() {
    let dir = built("sdiv_beside_smod.spvasm");
    let said = dir.morph(&["triage", "a.spv", "-o", "reports"]).expect(0);
    assert!(said.contains("known: sdiv_unsigned_type\n"), "{said}");

    fs::create_dir(dir.path("off")).unwrap();
    dir.write("off/sdiv_unsigned_type.json", r#"{"title": "", "signatures": []}"#);
    let said = dir.morph(&["triage", "a.spv", "-o", "reports", "--known", "off"]).expect(3);
    assert!(said.contains("new report naga_spv_result_wrong_opsdiv "), "{said}");
    let listing = dir.read("reports/naga_spv_result_wrong_opsdiv/reduced.spvasm");
    assert!(!String::from_utf8(listing).unwrap().contains("OpSMod"));
}

#[test]
fn a_known_construct_behind_a_copy_is_known() {
    let said = built("dead_index_copied.spvasm").morph(&["triage", "a.spv", "-o", "out"]).expect(0);
    assert!(said.contains("known: dead_index_out_of_bounds\n"), "{said}");
}

#[test]
fn a_known_cause_under_another_signature_is_known() {
    let said = built("sdiv_as_index.spvasm").morph(&["check", "a.spv"]).expect(3);
    let finding = said.split("\nsignature: ").find(|text| text.starts_with("naga/wgsl-in: "));
    assert!(finding.is_some_and(|text| text.contains("known: sdiv_unsigned_type\n")), "{said}");
}

#[test]
fn a_module_that_spirv_val_rejects_is_called_invalid() {
    let (dir, module) = (Folder::new(), data("ordinary/scalar_layout.spv"));
    const CAUSE: &str = "the module is invalid: spirv-val says: ";
    dir.morph(&["check", &module]).fails_with(CAUSE);
    dir.morph(&["seed", &module, "-o", "corpus"]).fails_with(CAUSE);
    dir.morph(&["campaign", &module, "--naga", "--runs", "1", "-o", "out"]).fails_with(CAUSE);

    // Where there was no spirv-val, it may have got into a Case.
    assert!(
        dir.command(&["seed", &module, "-o", "corpus"]).env("PATH", "").status().unwrap().success()
    );
    let case = format!("corpus/{}", dir.list("corpus")[0]);
    dir.morph(&["repro", &case]).fails_with(CAUSE);
    let said = dir.morph(&["triage", &module, &case, "-o", "reports"]).expect(1);
    assert!(said.contains("0 in 0 report(s)") && said.matches(CAUSE).count() == 2, "{said}");
}

#[test]
fn a_derivative_in_a_compute_shader_without_quads_is_invalid() {
    built("derivative_without_quads.spvasm")
        .morph(&["check", "a.spv"])
        .fails_with("no derivatives");
}

#[test]
fn a_known_construct_inside_another_loop_s_continue_construct_is_known() {
    let said = built("call_result_in_inner_continue.spvasm").morph(&["check", "a.spv"]).expect(3);
    assert!(said.contains("known: call_result_in_continue\n"), "{said}");
}

#[test]
fn a_known_cause_is_known_in_its_rarer_forms() {
    for (source, front, entry) in [
        ("gap_after_row_major.spvasm", "front=wgsl", "padding_lost_in_wgsl"),
        ("constant_to_row_major.spvasm", "front=wgsl", "override_emits_expression_twice"),
        ("shift_of_shuffled_constant.spvasm", "front=spv", "constant_shift_overflows_in_wgsl"),
    ] {
        let said = built(source).morph(&["check", "a.spv", "--option", front]).expect(3);
        assert!(said.contains(&format!("known: {entry}\n")), "{said}");
        assert_eq!(
            said.matches("\nsignature: ").count(),
            said.matches("\nknown: ").count(),
            "{said}"
        );
    }
}

#[test]
fn a_bug_that_only_resembles_an_entry_gets_one_of_its_own() {
    let dir = built("sdiv_beside_smod.spvasm");
    fs::create_dir(dir.path("other")).unwrap();
    // It has the signature and the construct, but is about another stage.
    let entry = r#"{"title": "", "signatures": ["naga/spv-result: wrong result"],
        "traits": ["OpSDiv"], "stages": ["msl-out"]}"#;
    dir.write("other/sdiv_unsigned_type.json", entry);
    let triage = ["triage", "a.spv", "-o", "reports", "--known", "other"];
    let said = dir.morph(&[&triage[..], &["--add-known", "mine"]].concat()).expect(3);
    assert!(said.contains("wrote the known entry"), "{said}");
    dir.morph(&[&triage[..], &["--known", "mine"]].concat()).expect(0);
}
