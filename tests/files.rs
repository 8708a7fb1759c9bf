//! Folders as people have them, and the files that a variant needs beside it.

#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used)]

mod common;

use common::{Folder, built, data};
use std::{fs, os::unix::fs::symlink};

/// `my/` with three shaders among other things.
fn untidy() -> Folder {
    let dir = Folder::new();
    ["my/deep/er", "my/.git", "junk"]
        .iter()
        .for_each(|it| fs::create_dir_all(dir.path(it)).unwrap());
    for (name, shader) in [("a.spv", "gcd"), ("deep/er/B.SPV", "bits"), ("deep/c.bin", "count")] {
        let module = fs::read(data(&format!("conformance/shaders/{shader}.spv"))).unwrap();
        dir.write(&format!("my/{name}"), &module);
        dir.write("my/cut.spv", &module[..101]);
    }
    for name in ["my/._a.spv", "my/a.comp", "my/notes.txt", "junk/._a.spv", "junk/b.spv"] {
        dir.write(name, "\0\x05\x16\x07");
    }
    symlink("..", dir.path("my/deep/up")).unwrap();
    dir
}

#[test]
fn every_shader_is_taken_and_every_other_file_is_named() {
    let dir = untidy();
    for (args, taken) in [
        (&["seed", "my", "-o", "corpus"][..], "wrote 3 corpus file(s)"),
        (&["campaign", "my", "--compiler", "true {in}", "--runs", "1", "-o", "out"], "3 shader(s)"),
        (&["generate", "@seeds/crc32", "--donors", "my", "--seed", "1", "-o", "v.spv"], "v.spv: "),
    ] {
        let said = dir.morph(args).expect(0);
        assert!(said.contains(taken) && !said.contains("a.comp"), "{said}");
        for skipped in ["._a.spv: ", "cut.spv: the file is cut short", "notes.txt: ", ".git: "] {
            assert!(said.contains(&format!("skipped my/{skipped}")), "{skipped}: {said}");
        }
        assert!(said.contains("my/deep/up"), "{said}");
    }
}

#[test]
fn it_fails_only_if_no_shader_is_left() {
    let dir = untidy();
    dir.morph(&["seed", "junk", "missing.spv", "my/a.spv", "-o", "corpus"]).expect(0);
    dir.morph(&["seed", "junk", "-o", "none"]).fails_with("no shader is left");
    dir.morph(&["generate", "my/a.spv", "--donors", "junk", "-o", "v.spv"])
        .fails_with("junk/b.spv");
    assert!(!dir.path("none").exists() && !dir.path("v.spv").exists());
}

#[test]
fn a_campaign_that_passed_over_subfolders_resumes_with_them() {
    let dir = untidy();
    let campaign = ["campaign", "my", "--compiler", "true {in}", "--runs", "1", "-o", "out"];
    fs::rename(dir.path("my/deep"), dir.path("deep")).unwrap();
    fs::remove_file(dir.path("deep/up")).unwrap();
    dir.morph(&campaign).expect(0);
    fs::rename(dir.path("deep"), dir.path("my/deep")).unwrap();
    dir.morph(&campaign).fails_with("other shaders");

    let mut state: serde_json::Value =
        serde_json::from_slice(&dir.read("out/campaign.json")).unwrap();
    state["identity"].as_object_mut().unwrap().remove("more_shaders").unwrap();
    dir.write("out/campaign.json", state.to_string());
    assert!(dir.morph(&campaign).expect(0).contains("resuming after 1 runs: 3 shader(s)"));
}

#[test]
fn a_variant_runs_as_its_original_does() {
    let dir = built("known_uniform.comp");
    let only = ["--only", "replace_constant_with_uniform", "--seed", "1"];
    dir.morph(&[&["generate", "a.spv", "-o", "v.spv"], &only[..]].concat()).expect(0);
    assert!(dir.read("v.spv") != dir.read("a.spv"));
    assert!(dir.morph(&["run", "v.spv"]).expect(0).contains("[40]"));

    dir.morph(&["generate", "@seeds/crc32", "--seed", "254", "-o", "v.spv"]).expect(0);
    assert_eq!(
        dir.morph(&["run", "v.spv"]).expect(0),
        dir.morph(&["run", "@seeds/crc32"]).expect(0)
    );

    // This one has neither facts nor inputs, and those of the last variant must not pass for its own.
    let bare = data("conformance/shaders/count.spv");
    dir.morph(&["generate", &bare, "--seed", "1", "-o", "v.spv"]).expect(0);
    assert_eq!(dir.morph(&["run", "v.spv"]).expect(0), dir.morph(&["run", &bare]).expect(0));
}
