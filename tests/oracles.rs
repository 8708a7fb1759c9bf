//! Each kind of wrong answer is noticed, and what is undefined gets no verdict.

#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod common;

use common::{FINDING, Folder, Ran, built, compiled, editor};

const NO_VERDICT: i32 = 4;

/// Checks that the faithful compiler passes, and that the one with a bug is reported in some words.
#[track_caller]
fn is_caught(dir: &Folder, script: &str, words: &str) -> String {
    dir.check_edited("").expect(0);
    let said = dir.check_edited(script).expect(FINDING);
    assert!(said.contains(words), "{said}");
    said
}

/// The inputs that a finding of `check` names.
fn failing_inputs(said: &str) -> serde_json::Value {
    let line = said.lines().find_map(|line| line.strip_prefix("inputs: "));
    serde_json::from_str(line.expect(said)).unwrap()
}

#[test]
fn an_inexact_float_is_held_to_its_range() {
    let said = is_caught(&built("third.frag"), "s/OpFAdd/OpFSub/", "wrong result");
    assert!(said.contains("[Vulkan permits 100."), "{said}");
}

#[test]
fn each_float_function_is_told_from_another() {
    let source = "layout(location = 0) in vec3 n; layout(location = 0) out vec4 c;
        void main() { c = vec4(normalize(n).xy, sin(n.x / 3), pow(n.y + 1.1, n.z + 1)); }";
    let dir = compiled("frag", source);
    for script in ["s/Normalize/FAbs/", "s/ Sin / Cos /", "s/ Pow / FMin /"] {
        is_caught(&dir, script, "wrong result");
    }
}

#[test]
fn other_inputs_reach_what_the_first_do_not() {
    let said = is_caught(&built("one_input.comp"), "s/%int 12345/%int 54321/", "wrong result");
    let a = failing_inputs(&said)["buffers"][0]["words"][0].as_u64().unwrap();
    assert!(a as i32 > 100, "{said}");
}

#[test]
fn a_report_keeps_the_inputs_that_fail() {
    let (dir, compiler) = (built("one_input.comp"), editor("s/%int 12345/%int 54321/"));
    let campaign = ["campaign", "a.spv", "--runs", "2", "--seed", "1", "-j", "1", "-o", "out"];
    let said = dir.morph(&[&campaign[..], &["--compiler", &compiler]].concat()).expect(FINDING);
    let report = said.lines().find_map(|line| line.strip_prefix("report: ")).unwrap();
    let outputs = dir.morph(&["run", &format!("{report}/reduced.spv")]).expect(0);
    assert!(outputs.contains("12345"), "{outputs}");
}

#[test]
fn an_output_that_never_ends_is_a_finding() {
    is_caught(&built("counted_loop.spvasm"), "s/OpIAdd/OpIMul/", "never ends");
    let dir = built("endless_switch_break.spvasm");
    let said = dir.morph(&["check", "a.spv", "--naga"]).expect(FINDING);
    assert!(said.contains("never ends") && said.contains("loop_break_from_switch"), "{said}");
}

#[test]
fn a_slower_output_is_no_finding() {
    let source = "layout(binding = 0) buffer B { int r; };
        void main() { for (int i = 0; i < 10; i++) r = 5; }";
    compiled("comp", source).check_edited("s/%int 10$/%int 5000/").expect(0);
}

#[test]
fn interpolation_is_kept() {
    for qualifier in ["NoPerspective", "Flat", "Centroid"] {
        is_caught(&built("interpolation.frag"), &format!("/{qualifier}/d"), qualifier);
    }
}

#[test]
fn the_interface_of_a_vertex_is_kept() {
    let source = "layout(location = 0) in vec4 at; layout(location = 5) in float unused;
        layout(location = 1, component = 2) out float depth;
        invariant gl_Position;
        void main() { gl_Position = at + gl_VertexIndex; depth = at.z; }";
    let dir = compiled("vert", source);
    is_caught(&dir, "/Invariant/d", "Invariant is lost");
    is_caught(&dir, "s/Component 2/Component 3/", "an output is moved");
    is_caught(&dir, "s/Location 0/Location 2/", "an input is added");
    is_caught(&dir, "s/BuiltIn VertexIndex/BuiltIn InstanceIndex/", "wrong result");
    dir.check_edited("/OpEntryPoint/!{/%unused/d}; s/ %unused//").expect(0);
}

#[test]
fn execution_modes_are_kept_where_a_pipeline_could_tell() {
    is_caught(&built("early_discard.frag"), "/EarlyFragmentTests/d", "EarlyFragmentTests is lost");
    let plain = "layout(early_fragment_tests) in; layout(location = 0) out int c;
        void main() { c = 1; }";
    compiled("frag", plain).check_edited("/EarlyFragmentTests/d").expect(0);
    let same = "layout(binding = 0) buffer B { int r; }; void main() { r = 1; }";
    is_caught(&compiled("comp", same), "s/LocalSize 1 1 1/LocalSize 2 1 1/", "workgroup size");
}

#[test]
fn weaker_synchronisation_is_a_race() {
    is_caught(&built("coherent_exchange.comp"), "/Coherent|OpMemoryBarrier/d", "wrong result");
    let source = "layout(local_size_x = 2) in; layout(binding = 0) buffer B { int r[2]; };
        shared int s[2];
        void main() { uint t = gl_LocalInvocationIndex; s[t] = 7; barrier(); r[t] = s[1 - t]; }";
    let dir = compiled("comp", source);
    // The scopes Workgroup and Subgroup, and the semantics for workgroup and for buffer memory.
    let narrower =
        r"s/%uint_264 = .*/&\n%sub = OpConstant %uint 3/; s/Barrier %uint_2/Barrier %sub/";
    is_caught(&dir, narrower, "wrong result");
    is_caught(&dir, "s/%uint 264/%uint 72/", "wrong result");
}

#[test]
fn non_uniform_is_kept_on_an_index_that_varies() {
    let shader = |index: &str| {
        let source = format!(
            "#extension GL_EXT_nonuniform_qualifier : enable
             layout(binding = 0) uniform sampler2D all[4];
             layout(location = 0) flat in int which; layout(location = 0) out vec4 c;
             void main() {{ c = texelFetch(all[nonuniformEXT({index})], ivec2(0), 0); }}"
        );
        compiled("frag", &source)
    };
    is_caught(&shader("which"), "/OpDecorate.*NonUniform/d", "NonUniform is lost");
    shader("2").check_edited("/OpDecorate.*NonUniform/d").expect(0);
}

#[test]
fn spirv_val_has_a_say_on_the_output() {
    let source = "layout(binding = 0) buffer B { float a; vec4 b; }; void main() { a = 1; }";
    is_caught(&compiled("comp", source), "s/Offset 16/Offset 18/", "spirv-val says");
}

#[test]
fn a_check_passes_only_if_it_compared_something() {
    let source = "layout(binding = 0) buffer B { int v[2]; };
        void main() { v[1] = (v[0] | int(1u << 31)) % 3; }";
    let said = compiled("comp", source).morph(&["check", "a.spv", "--naga"]).expect(0);
    let results = Vec::from_iter(said.lines().filter(|line| line.contains("-result")));
    assert!(!results.is_empty(), "{said}");
    assert!(results.iter().all(|line| line.contains("no verdict")), "{said}");
}

#[test]
fn a_result_is_compared_only_on_the_inputs_that_define_it() {
    let dir = built("negative_remainder.comp");
    dir.write(
        "a.inputs.json",
        r#"{"buffers": [{"set": 0, "binding": 0, "words": [1, 2, 3, 4, 5, 6, 7, 8]}]}"#,
    );
    dir.morph(&["run", "a.spv"]).expect(NO_VERDICT);
    let said = dir.check_edited("").expect(0);
    assert!(said.contains("in 1, the source leaves the value undefined"), "{said}");
    let said = dir.check_edited("s/OpSMod/OpSDiv/").expect(FINDING);
    let first = failing_inputs(&said)["buffers"][0]["words"][0].as_u64().unwrap();
    assert!((first as i32).wrapping_sub(20) >= 0, "{said}");
}

#[test]
fn what_is_undefined_has_no_verdict() {
    for name in ["no_signed_wrap.spvasm", "convert_ub.spvasm", "barrier_iter.comp", "alias.comp"] {
        let said = built(name).morph(&["run", "a.spv"]).expect(NO_VERDICT);
        assert!(said.contains("undefined"), "{name}: {said}");
    }
}

#[test]
#[cfg(feature = "vulkan")]
fn a_device_is_not_given_what_it_does_not_support() {
    for name in ["shared_limit.comp", "google_ext.spvasm"] {
        let said = built(name).morph(&["run", "a.spv", "--vulkan"]).expect(NO_VERDICT);
        assert!(said.contains("not supported"), "{name}: {said}");
    }
}

#[test]
#[cfg(feature = "vulkan")]
fn a_discard_after_early_tests_is_seen() {
    let said = built("early_discard.frag").morph(&["run", "a.spv", "--vulkan"]).expect(0);
    assert!(said.contains(r#""discarded": true"#), "{said}");
}

#[test]
#[cfg(feature = "vulkan")]
fn a_device_is_chosen_by_number_or_name() {
    let run = |device| built("third.frag").morph(&["run", "a.spv", "--vulkan", "--device", device]);
    assert_eq!(run("0").expect(0), run("llvmpipe").expect(0));
    run("no such thing").fails_with("llvmpipe");
}

#[test]
fn a_skipped_stage_is_off_with_those_below_it() {
    let dir = Folder::new();
    let check = |skip| {
        let mut command = dir.command(&["check", "@seeds/crc32"]);
        Ran(command.env("SPIRV_MORPH_SKIP", skip).output().unwrap()).expect(0)
    };
    let (all, some) = (check(""), check("msl-out, wgsl-out"));
    for stage in ["naga/msl-out", "naga/wgsl-out", "naga/wgsl-spv-result"] {
        assert!(all.contains(stage) && !some.contains(stage), "{stage}\n{all}{some}");
    }
    assert!(some.contains("naga/hlsl-out") && some.contains("turns off"), "{some}");
}

#[test]
fn a_skipped_stage_leaves_only_its_own_entries_unchecked() {
    let dir = Folder::new();
    std::fs::create_dir(dir.path("mine")).unwrap();
    for (name, stage, options) in [
        ("here", "msl-out", ""),
        ("below", "hlsl-out", r#""front": "wgsl""#),
        ("elsewhere", "hlsl-out", ""),
    ] {
        let entry = format!(
            r#"{{"title": "", "signatures": ["naga/{stage}: Old"], "options": {{{options}}}}}"#
        );
        dir.write(&format!("mine/{name}.json"), entry);
        dir.write(&format!("mine/{name}.spv"), include_bytes!("../corpus/seeds/empty.spv"));
    }
    let mut command = dir.command(&["known", "--known", "none", "--known", "mine"]);
    let said =
        Ran(command.env("SPIRV_MORPH_SKIP", "msl-out,wgsl-print").output().unwrap()).expect(0);
    let standing = |name| said.lines().find_map(|line| Some(line.strip_prefix(name)?.trim()));
    assert_eq!(standing("elsewhere"), Some("fixed"), "{said}");
    for name in ["here", "below"] {
        assert!(standing(name).is_some_and(|it| it.starts_with("unchecked")), "{said}");
    }
}
