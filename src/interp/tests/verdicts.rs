//! Undefined behaviour, undefined values, races and limits.

use super::*;
use crate::testing::Names;

/// The kind of reason why a run, or one of its outputs, has no verdict.
fn verdict(result: Result<Outputs, NoVerdict>) -> String {
    result.map_or_else(Some, |outputs| outputs.undefined()).map_or("defined".into(), |no| no.kind())
}

fn assembled(globals: &str, body: &str) -> Result<Outputs, NoVerdict> {
    run(&Names::default().assemble(&testing::shader(globals, body)), &counting())
}

const IN_OUTPUT: &str = "undefined: an output holds an undefined value";

#[test]
fn undefined_behaviour_is_named() {
    for (body, expected) in [
        ("v[0] = 1 / v[0];", "undefined: division by zero"),
        ("v[0] = (v[1] << 31) / -v[1];", "undefined: signed division that overflows"),
        ("int x; v[0] = 1 / x;", "undefined: an undefined divisor"),
        ("int x; if (x > 0) v[0] = 1;", "undefined: a branch on an undefined value"),
        ("int x; v[x] = 1;", "undefined: an undefined index"),
        ("v[v[4] + 4] = 1;", "undefined: an access out of bounds"),
        ("int a[2] = int[](1, 2); v[0] = a[-v[1]];", "undefined: an access out of bounds"),
        ("int x; v[0] = x;", IN_OUTPUT),
        ("v[0] = 1 << 8 * v[4];", IN_OUTPUT),
        ("v[0] = -v[7] % v[2];", IN_OUTPUT),
        ("v[0] = int(v[4] * 1073741824.0);", "undefined: a float that does not fit its integer"),
        ("v[0] = clamp(v[0], v[2], v[1]);", IN_OUTPUT),
        ("v[0] = int(sqrt(float(-v[1])));", IN_OUTPUT),
        ("v[0] = bitfieldExtract(v[0], 30, v[3]);", IN_OUTPUT),
        ("for (int i = 0; i < 2; i++) { int x; v[0] = 5 | (x & v[0] * 0); }", "defined"),
        ("ivec2 x; x.y = 3; v[0] = mix(x.x, x.y, v[1] == 1) + (x + 1).y;", "defined"),
    ] {
        assert_eq!(verdict(compute(1, "", body)), expected, "{body}");
    }
    let reason = assembled("", "OpUnreachable").unwrap_err();
    assert_eq!(reason.to_string(), "undefined: OpUnreachable is reached, at `OpUnreachable`");
}

#[test]
fn what_hinges_on_an_inexact_value_is_unsure() {
    for (body, expected) in [
        ("v[0] = 1 / int(float(v[1]) / 2.0);", "undefined: division by zero"),
        ("v[0] = 1 / (int(float(v[3]) / 3.0) - 1);", "unsure: division by zero"),
        ("if (sin(float(v[1])) > 0) v[0] = 1 / v[0];", "undefined: division by zero"),
        ("if (sin(float(v[0])) >= 0) v[0] = 1 / v[0];", "unsure: division by zero"),
        ("v[int(sqrt(v[4] * 16.0))] = 1;", "unsure: an access out of bounds"),
        ("v[0] = int(intBitsToFloat(-v[1]));", "unsure: a float that does not fit its integer"),
    ] {
        assert_eq!(verdict(compute(1, "", body)), expected, "{body}");
    }
}

#[test]
fn a_local_is_undefined_again_in_each_call() {
    let keeper = "int keep(bool sets) { int x; if (sets) x = 1; return x; }";
    let outputs = compute(1, keeper, "v[0] = keep(true); v[1] = keep(false);").unwrap();
    assert_eq!(buffer(&outputs, 0)[..2], [Some(1), None]);
}

#[test]
fn phis_take_their_values_at_once() {
    let body = "OpBranch %loop
        %loop = OpLabel
        %a = OpPhi %int %int_1 %entry %b %loop
        %b = OpPhi %int %int_2 %entry %a %loop
        %again = OpPhi %bool %true %entry %false %loop
        OpLoopMerge %end %loop None
        OpBranchConditional %again %loop %end
        %end = OpLabel
        %p = OpAccessChain %ptr_word %data %int_0 %int_0
        OpStore %p %b
        OpReturn";
    assert_eq!(buffer(&assembled("", body).unwrap(), 0)[0], Some(1));
}

#[test]
fn races_make_undefined_values() {
    let words = |body| buffer(&compute(2, "shared int s;", body).unwrap(), 0)[..3].to_vec();
    // The reader comes first in one, and last in the other.
    assert_eq!(words("if (t == 0) v[0] = v[1]; else v[1] = 9;"), [None, Some(9), Some(2)]);
    assert_eq!(words("if (t == 1) v[0] = v[1]; else v[1] = 9;"), [None, Some(9), Some(2)]);
    assert_eq!(words("v[0] = t;"), [None, Some(1), Some(2)]);
    assert_eq!(words("if (t == 0) { v[1] = 9; v[1] = 1; } else v[0] = v[1];")[0], None);
    assert_eq!(words("if (t == 0) atomicAdd(v[0], 1); else v[0] = 9;")[0], None);
    assert_eq!(words("if (t == 0) s = 4; v[t] = s;")[..2], [Some(4), None]);

    assert_eq!(words("v[0] = 9; v[t + 1] = v[0];"), [Some(9); 3]);
    assert_eq!(words("if (t == 1) s = 4; barrier(); v[t] = s;")[..2], [Some(4); 2]);
    assert_eq!(words("int unused = v[1 - t]; v[t] = 8;")[..2], [Some(8); 2]);
    assert_eq!(words("atomicAdd(v[0], t + 1); atomicMax(v[1], 5 - t);")[..2], [Some(3), Some(5)]);
}

#[test]
fn a_barrier_does_not_order_workgroups() {
    let source = "layout(binding = 0) buffer Data { int v[8]; };
        shared int s;
        void main() {
            uint g = gl_WorkGroupID.x;
            if (g == 0) { s = 1; v[0] = 9; }
            barrier();
            v[1 + g] = v[0];
            v[3 + g] = s;
        }";
    let inputs = Inputs { groups: Some([2, 1, 1]), ..counting() };
    let outputs = run(&glsl("comp", source), &inputs).unwrap();
    assert_eq!(buffer(&outputs, 0)[..5], [Some(9), Some(9), None, Some(1), None]);
}

#[test]
fn every_invocation_must_reach_the_same_barrier() {
    let expected = "undefined: a barrier that only some reach";
    assert_eq!(verdict(compute(2, "", "if (t == 1) barrier();")), expected);
    assert_eq!(verdict(compute(2, "", "if (t == 1) barrier(); else barrier();")), expected);
}

#[test]
fn time_and_memory_are_bounded() {
    assert_eq!(verdict(compute(1, "", "int a[9999]; while (v[0] == 0) a = a;")), "out of fuel");
    let huge = "int huge[1 << 30];";
    assert_eq!(verdict(compute(1, huge, "huge[v[0]] = 1;")), "too large: a value or variable");
    assert_eq!(verdict(compute(1, huge, "if (v[0] == 1) huge[0] = 1;")), "defined");
    let crowd = compute(1024, "int own[60000];", "own[t] = 1; barrier();");
    assert_eq!(verdict(crowd), "too large: the invocations at a barrier");
    let endless = assembled("", "%call = OpFunctionCall %void %main\nOpReturn");
    assert_eq!(verdict(endless), "too large: the depth of calls");
    let inputs = Inputs { groups: Some([u32::MAX; 3]), ..counting() };
    let everywhere = run(&glsl("comp", "void main() {}"), &inputs);
    assert_eq!(verdict(everywhere), "too large: the number of invocations");
}

#[test]
fn what_is_not_modelled_is_named() {
    let result = assembled("", "OpEmitVertex\nOpReturn");
    assert_eq!(verdict(result), "unsupported: an instruction that is not modelled (OpEmitVertex)");
    let source = "layout(binding = 0, r32ui) uniform uimageBuffer a;
        layout(binding = 0, r32f) uniform image2D b;
        void main() { imageStore(a, 0, uvec4(imageLoad(b, ivec2(0)))); }";
    assert!(verdict(run(&glsl("comp", source), &counting())).contains("two kinds at one binding"));
    let source = "layout(binding = 5) buffer B { int x; }; void main() { x = 1; }";
    let result = run(&glsl("comp", source), &counting());
    assert_eq!(verdict(result), "unsupported: a buffer that the inputs lack (OpAccessChain)");
}

#[test]
fn modf_and_frexp_store_through_their_pointers() {
    let globals = "%glsl = OpExtInstImport \"GLSL.std.450\"
        %x = OpConstant %float 5.5
        %ptr_float = OpTypePointer Function %float";
    let body = "%whole = OpVariable %ptr_float Function
        %p0 = OpAccessChain %ptr_word %data %int_0 %int_0
        %p1 = OpAccessChain %ptr_word %data %int_0 %int_1
        %fraction = OpExtInst %float %glsl Modf %x %whole
        %five = OpLoad %float %whole
        %significand = OpExtInst %float %glsl Frexp %five %p0
        %sum = OpFAdd %float %fraction %significand
        %bits = OpBitcast %int %sum
        OpStore %p1 %bits
        OpReturn";
    let words = buffer(&assembled(globals, body).unwrap(), 0);
    assert_eq!(words[..2], [Some(3), Some(1.125f32.to_bits())]);
}

#[test]
fn a_device_may_shade_a_vertex_twice() {
    use crate::interp::{Leeway, Program, Setting};
    let on_device = |body: &str| {
        let source =
            format!("layout(binding = 0) buffer Data {{ int v[8]; }}; void main() {{ {body} }}");
        let (module, inputs) = (glsl("vert", &source), counting());
        let setting = Setting { leeway: Leeway::Any, ..Setting::on(&inputs) };
        Program::new(&module, &inputs).unwrap().run(setting).unwrap()
    };
    let differ =
        |a, b: &str| matches!(compare(&on_device(a), &on_device(b)), Comparison::Different(_));
    for body in ["v[0] += 1;", "atomicAdd(v[0], 1);", "v[2] = v[0]; v[0] = 9;"] {
        assert!(!differ(body, &body.repeat(2)), "{body}");
    }
    assert!(differ("v[0] = v[1] + 1;", "v[0] = v[1] + 2;"));
}
