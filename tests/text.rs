//! WGSL, GLSL, HLSL and MSL: as naga's output, as a command's output, and as the user's files.

#![cfg(all(feature = "cli", unix))]
#![allow(clippy::unwrap_used, clippy::expect_used)]

mod common;

use common::{FINDING, Folder, Ran, built, compiled, data};

/// Runs the binary with some of the helpers, each of which takes a while to start.
fn morph(dir: &Folder, helpers: &str, args: &[&str]) -> Ran {
    Ran(dir.command(args).env("SPIRV_MORPH_HELPERS", helpers).output().unwrap())
}

/// What naga's check of a shader says on the inputs of the fault table.
fn check_fault(dir: &Folder, shader: &str, helpers: &str) -> String {
    let inputs = data("faults/eight_words.json");
    morph(dir, helpers, &["check", shader, "--naga", "--inputs", &inputs]).expect(FINDING)
}

/// The report of the first finding at a stage.
#[track_caller]
fn finding_at<'a>(said: &'a str, stage: &str) -> &'a str {
    let mut reports = said.split("\nsignature: ").skip(1);
    reports.find(|report| report.starts_with(&format!("{stage}: "))).expect(said)
}

#[track_caller]
fn expect_all(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

#[test]
fn a_depth_image_that_is_sampled_plainly_is_invalid_glsl() {
    let said = check_fault(&built("depth_image_plain_sample.spvasm"), "a.spv", "glslang,mesa");
    expect_all(finding_at(&said, "naga/glsl-valid"), &["'textureLod'", "It fails with Mesa too."]);
}

#[test]
fn opengl_counts_instances_from_the_first_of_the_draw() {
    let source = "layout(location = 0) flat out int instance;
        void main() { instance = gl_InstanceIndex; gl_Position = vec4(1.0); }";
    let dir = compiled("vert", source);
    dir.write(
        "a.inputs.json",
        r#"{"builtins": [{"name": "InstanceIndex", "words": [5]}, {"name": "BaseInstance", "words": [3]}]}"#,
    );
    for options in ["glsl.version=460", "glsl.version=460,glsl.draw-parameters=on"] {
        let check = ["check", "a.spv", "--naga", "--option", options];
        expect_all(&morph(&dir, "glslang", &check).expect(0), &["naga/glsl-result       pass"]);
    }
}

#[test]
fn naga_is_not_blamed_for_an_array_that_glslang_folds_wrongly() {
    let source = "@vertex fn main() -> @builtin(position) vec4f {
        var all = array(array(mat2x2f(1, 2, 3, 4), mat2x2f(5, 6, 7, 8)));
        return all[0][1][1].xyxy;
    }";
    let dir = Folder::new();
    dir.write("a.wgsl", source);
    let said = morph(&dir, "glslang", &["check", "a.wgsl", "--naga"]).expect(0);
    expect_all(&said, &["glslang is known to get"]);
}

#[test]
fn a_variable_that_is_read_again_is_a_wrong_result_in_glsl_and_hlsl() {
    let said = check_fault(&built("continuing_rereads_variable.spvasm"), "a.spv", "");
    for stage in ["naga/glsl-result", "naga/hlsl-result"] {
        expect_all(finding_at(&said, stage), &["word 3 ", "expected 1, actual 6"]);
    }
    assert!(said.contains("naga/msl-result        pass"), "{said}");
}

#[test]
fn two_members_of_one_name_are_invalid_hlsl() {
    let said = check_fault(&built("hlsl_mat2_member_clash.comp"), "a.spv", "hlsl");
    expect_all(finding_at(&said, "naga/hlsl-valid"), &["m_1"]);
}

#[test]
fn a_panic_in_one_writer_does_not_hide_the_invalid_text_of_another() {
    let said = check_fault(&built("continuing_uses_call_result.spvasm"), "a.spv", "hlsl");
    expect_all(finding_at(&said, "naga/glsl-out"), &["panic", "known: call_result_in_continue\n"]);
    expect_all(finding_at(&said, "naga/hlsl-valid"), &["asuint"]);
}

#[test]
fn a_wgsl_file_shows_the_bugs_of_writers_and_says_that_its_front_end_has_no_referee() {
    let said = check_fault(&Folder::new(), &data("faults/glsl_abs_unsigned.wgsl"), "glslang");
    let wrong = ["word 3 ", "expected 4294967295 (signed -1), actual 1"];
    expect_all(finding_at(&said, "naga/glsl-result"), &wrong);
    expect_all(&said, &["its front end has no referee"]);

    let said = check_fault(&Folder::new(), &data("faults/glsl_splat_offset_panics.wgsl"), "none");
    expect_all(finding_at(&said, "naga/glsl-out"), &["panic: index out of bounds"]);
}

const GLSL: &str = "#version 450
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer B { uint w[8]; } b;
void main() { b.w[3] = b.w[1] + 5u; }
";

const WGSL: &str = "@group(0) @binding(0) var<storage, read_write> b: array<u32, 8>;
@compute @workgroup_size(1) fn main() { b[3] = b[1] + 5u; }
";

const HLSL: &str = "RWByteAddressBuffer b : register(u0, space0);
[numthreads(1, 1, 1)] void main() { b.Store(12, b.Load(4) + 5u); }
";

const MSL: &str = "#include <metal_stdlib>
using namespace metal;
struct B { uint w[8]; };
kernel void main0(device B& b [[buffer(0)]]) { b.w[3] = b.w[1] + 5u; }
";

#[test]
fn a_command_is_judged_by_the_extension_of_its_output() {
    let dir = common::compiled("comp", GLSL.split_once('\n').unwrap().1);
    dir.script("write", "cp \"$1\" \"$3\"");
    for (extension, text, helper) in [
        ("glsl", GLSL, "glslang"),
        ("hlsl", HLSL, "hlsl"),
        ("metal", MSL, "clang"),
        ("wgsl", WGSL, "tint"),
    ] {
        let check = |text: String| {
            dir.write("text", text);
            let command = format!("./write text {{in}} {{out}}.{extension}");
            morph(&dir, helper, &["check", "a.spv", "--compiler", &command])
        };
        expect_all(&check(text.into()).expect(0), &["text/output-result     pass"]);
        let wrong = check(text.replace("+ 5u", "- 5u")).expect(FINDING);
        expect_all(finding_at(&wrong, "text/output-result"), &["word 3 "]);
        finding_at(&check(text.replace("5u", "5u 5u")).expect(FINDING), "text/output-valid");
        if extension == "metal" {
            expect_all(&wrong, &["Apple's compiler has not seen it"]);
        }
    }
}

#[test]
fn slang_counts_only_the_errors_that_hlsl_has_too() {
    let dir = common::compiled("comp", GLSL.split_once('\n').unwrap().1);
    dir.script("write", "cp \"$1\" \"$3\"");
    for (code, is_invalid) in [
        ("float f() { return mix(1.0, 2.0, 0.5); }", true),
        ("float f(float a) { return a; } void g() { float x[3]; f(x); }", true),
        ("void f(float a) {} void g() { float4 v = 1; float x[3]; f(v); f(x); }", true),
        ("void f(int a) {} void g() { f(1, 2); }", true),
        ("void g() { float3 a = 1; float4 b = a; }", true),
        ("void g() { float4 a = 1; float3 b = a; }", false),
        ("struct S { float a, b; }; void g() { float x[2]; S s = (S)x; }", false),
        ("float f() { return min16float(1); }", false),
    ] {
        dir.write("text", format!("{code}\n{HLSL}"));
        let ran =
            morph(&dir, "hlsl", &["check", "a.spv", "--compiler", "./write text {in} {out}.hlsl"]);
        ran.expect(if is_invalid { FINDING } else { 0 });
    }
}

#[test]
fn a_text_shader_is_taken_wherever_a_module_is() {
    let dir = Folder::new();
    std::fs::create_dir(dir.path("in")).unwrap();
    dir.write("in/a.wgsl", format!("\u{feff}{}", WGSL.replace('\n', "\r\n")));
    dir.write("in/b.comp", format!("\u{feff}{}", GLSL.replace('\n', "\r\n")));
    let morph = |args: &[&str]| morph(&dir, "glslang", args);
    let outputs = ["in/a.wgsl", "in/b.comp"].map(|file| {
        morph(&["generate", file, "-o", "variant.spv", "--seed", "1"]).expect(0);
        morph(&["run", "variant.spv", "--inputs", &data("faults/eight_words.json")]).expect(0)
    });
    assert_eq!(outputs[0], outputs[1]);
    expect_all(&morph(&["check", "in/b.comp"]).expect(0), &["naga/glsl-file         pass"]);

    expect_all(&morph(&["seed", "in", "-o", "corpus"]).expect(0), &["wrote 2 corpus file(s)"]);
    for case in dir.list("corpus") {
        assert_eq!(dir.read(&format!("corpus/{case}"))[8], 2, "a Case with a source is version 2");
        morph(&["repro", &format!("corpus/{case}")]).expect(0);
    }
    let campaign = ["campaign", "in", "--compiler", "cp {in} {out}", "--runs", "4", "-o", "out"];
    expect_all(&morph(&campaign).expect(0), &["4 runs"]);
}

#[test]
fn a_text_shader_that_is_wrong_is_refused_with_the_cause() {
    let dir = Folder::new();
    dir.write("a.wgsl", WGSL.replace("5u", "five"));
    dir.write("a.comp", GLSL.replace("5u", "five"));
    dir.write("a.glsl", GLSL);
    for (file, helpers, cause) in [
        ("a.wgsl", "none", "five"),
        ("a.comp", "glslang", "'five' : undeclared identifier"),
        ("a.glsl", "glslang", "its stage is unknown"),
    ] {
        morph(&dir, helpers, &["check", file]).fails_with(cause);
    }
}

#[test]
fn a_missing_helper_is_mentioned_once_and_is_no_finding() {
    let dir = Folder::new();
    let mut command = dir.command(&["check", "@seeds/two_kernels"]);
    command.env("SPIRV_MORPH_HELPERS", "hlsl,tint").env("SPIRV_MORPH_TOOLS", dir.path("nothing"));
    let said = Ran(command.env("PATH", "/usr/bin:/bin").output().unwrap()).expect(0);
    assert_eq!(said.matches("the stage wgsl-valid is off").count(), 1, "{said}");
    expect_all(&said, &["`scripts/tools`", "naga/spv-result        pass"]);
}

#[test]
fn a_helper_that_crashes_is_no_finding() {
    let dir = Folder::new();
    dir.script("dxc", "! grep -q Buffer in.hlsl || kill -SEGV $$; printf word >out.spv");
    let path = format!("{}:{}", dir.path("").display(), std::env::var("PATH").unwrap());
    let mut command = dir.command(&["check", "@seeds/two_kernels"]);
    command.env("SPIRV_MORPH_HELPERS", "hlsl").env("PATH", path);
    expect_all(&Ran(command.output().unwrap()).expect(0), &["naga/hlsl-valid        no verdict"]);
}

#[test]
fn options_reach_the_writers_and_a_wrong_one_is_named() {
    let dir = Folder::new();
    let check = |option| dir.morph(&["check", "@seeds/two_kernels", "-o", ".", "--option", option]);
    check("glsl.version=310es,msl.version=2.1").expect(0);
    assert!(dir.read("glsl-out.glsl").starts_with(b"#version 310 es\n"));
    assert!(dir.read("msl-out.metal").starts_with(b"// language: metal2.1\n"));
    check("glsl.version=100").fails_with("must be one of 450, 300es");
    check("glsl=450").fails_with("no option is called `glsl`");
}

#[test]
fn a_guarded_index_is_checked_out_of_bounds() {
    let source = "layout(std430, binding = 0) buffer B { uint i; uint w[4]; uint r; } b;
        void main() { b.r = b.w[b.i]; }";
    let dir = common::compiled("comp", source);
    dir.write(
        "a.inputs.json",
        r#"{"buffers": [{"set": 0, "binding": 0, "words": [4, 1, 2, 3, 4, 5]}]}"#,
    );
    let check = |option| morph(&dir, "clang", &["check", "a.spv", "--option", option]).expect(0);
    for policy in ["bounds=restrict", "bounds=zero"] {
        expect_all(&check(policy), &["naga/spv-bounds        pass", "naga/msl-bounds        pass"]);
    }
    assert!(!check("bounds=unchecked").contains("-bounds"));
}

#[test]
fn an_array_of_structs_is_a_stage_input_in_wgsl_too() {
    let source = "struct S { float a; vec2 b; };
        layout(location = 0) in S v[2];
        layout(location = 0) out vec4 colour;
        void main() { colour = vec4(v[0].a, v[1].b, 1); }";
    let dir = common::compiled("frag", source);
    let said = morph(&dir, "none", &["check", "a.spv", "--option", "front=wgsl"]).0.stdout;
    let said = String::from_utf8_lossy(&said);
    let result = said.lines().find(|line| line.starts_with("naga/spv-result")).expect(&said);
    assert!(said.contains("naga/wgsl-front") && result.contains("pass"), "{said}");
}

#[test]
fn tint_is_not_given_the_wide_numbers_of_naga() {
    let said = morph(&built("long_constants_only.spvasm"), "tint", &["check", "a.spv"]).expect(0);
    assert!(said.contains("naga/wgsl-spv-result") && !said.contains("wgsl-valid"), "{said}");
}

#[test]
fn an_error_of_mesa_in_a_later_line_does_not_confirm_that_of_glslang() {
    // glslang refuses `readonly` in this version, though the extension for buffers brings it.
    // Mesa refuses only the function.
    let dir = Folder::new();
    let source = "@group(0) @binding(0) var<storage> x: vec2f;
        @fragment fn main() -> @location(0) vec2f { return quantizeToF16(x); }";
    dir.write("a.wgsl", source);
    let check = ["check", "a.wgsl", "--option", "glsl.version=410"];
    let said = morph(&dir, "glslang,mesa", &check).expect(0);
    assert!(said.contains("Mesa does not bear glslang out"), "{said}");
}

#[test]
fn a_lost_stride_is_known_though_its_element_has_padding_too() {
    let said = morph(&built("padded_array_of_padded.spvasm"), "clang", &["check", "a.spv"])
        .expect(FINDING);
    expect_all(finding_at(&said, "naga/msl-result"), &["known: padding_lost_in_msl"]);
}
