use super::message::encode;
use crate::{
    testing::shader,
    transform::{fixture::Fixture, prelude::*},
};

const GLOBALS: &str = "
    %ptr_uint = OpTypePointer Function %uint
    %ptr_ivec2 = OpTypePointer Function %ivec2
    %zeros = OpConstantComposite %ivec2 %int_0 %int_0
    %ptr_private = OpTypePointer Private %int
    %scratch = OpVariable %ptr_private Private %int_0
    %state = OpVariable %ptr_private Private %int_0
    %undef = OpUndef %int
    %int_fn = OpTypeFunction %int %int";

const LOOP: &str = "
    OpBranch %loop
    %loop = OpLabel
    OpLoopMerge %done %latch None
    OpBranchConditional %true %latch %done
    %latch = OpLabel
    OpBranch %loop
    %done = OpLabel
    %phi = OpPhi %int %x %loop
    OpReturnValue %phi";

fn fixture() -> Fixture {
    Fixture::new(GLOBALS, "OpReturn").knowing("pointee scratch")
}

/// Adds `int NAME(int x)`. Its own names get the function's as a prefix, unless that is `f`.
fn named(t: &Fixture, name: &str, body: &str, is_livesafe: bool) -> AddFunction {
    let text = format!(
        "OpReturn\nOpFunctionEnd
         %{name} = OpFunction %int None %int_fn\n%x = OpFunctionParameter %int\n%top = OpLabel\n{body}"
    );
    let own = |word: &str| if name == "f" { word.to_owned() } else { format!("{name}_{word}") };
    let rename = |text: String, word| text.replace(&format!("%{word}"), &format!("%{}", own(word)));
    let text =
        ["x", "top", "loop", "latch", "done", "phi", "result"].into_iter().fold(text, rename);
    let module = t.names.assemble(&shader(GLOBALS, &text));
    AddFunction {
        instruction: module.functions().nth(1).unwrap().all_insts().map(|i| encode(&i)).collect(),
        is_livesafe,
        loop_limiter_variable_id: t.id(&own("trips")),
        loop_limit_constant_id: t.id("uint_1"),
        loop_limiter_info: vec![LoopLimiterInfo {
            loop_header_id: t.id(&own("loop")),
            load_id: t.id(&own("count")),
            increment_id: t.id(&own("more")),
            compare_id: t.id(&own("spent")),
            logical_op_id: t.id(&own("both")),
            phi_id: t.ids("int_3"),
        }],
        kill_unreachable_return_value_id: t.id("int_2"),
        access_chain_clamping_info: vec![AccessChainClampingInfo {
            access_chain_id: t.id("chain"),
            compare_and_select_ids: t.pairs(&format!("{}:{}", own("fits"), own("index"))),
        }],
    }
}

fn livesafe(t: &Fixture, body: &str) -> AddFunction {
    named(t, "f", body, true)
}

#[test]
fn dead_code_is_added_as_it_is() {
    let mut t = fixture();
    t.apply(named(&t, "f", "%v = OpVariable %ptr_int Function\nOpKill", false));
    t.assert_has("%top = OpLabel\n%v = OpVariable %ptr_int Function\nOpKill\nOpFunctionEnd");
    assert!(t.facts().is_dead(t.id("top")) && t.facts().has_irrelevant_pointee(t.id("v")));
    assert!(!t.facts().is_livesafe(t.id("f")));
}

#[test]
fn a_livesafe_function_clamps_and_returns() {
    let mut t = fixture();
    let body = "%v = OpVariable %ptr_ivec2 Function %zeros
                %chain = OpAccessChain %ptr_int %v %x
                %odd = OpBitwiseOr %uint %x %uint_1
                %quotient = OpUDiv %uint %uint_8 %odd
                OpStore %scratch %x
                OpKill";
    t.apply(livesafe(&t, body));
    t.assert_has(
        "%fits = OpULessThanEqual %bool %x %int_1
         %index = OpSelect %int %fits %x %int_1
         %chain = OpAccessChain %ptr_int %v %index",
    );
    t.assert_has("OpStore %scratch %x\nOpReturnValue %int_2");
    assert!(t.facts().is_livesafe(t.id("f")) && !t.facts().is_dead(t.id("top")));
}

#[test]
fn loops_are_limited_at_the_back_edge() {
    let mut t = fixture();
    t.apply(livesafe(&t, LOOP));
    t.assert_has(
        "%count = OpLoad %uint %trips
         %more = OpIAdd %uint %count %uint_1
         OpStore %trips %more
         %spent = OpUGreaterThanEqual %bool %count %uint_1
         OpBranchConditional %spent %done %loop
         %done = OpLabel
         %phi = OpPhi %int %x %loop %int_3 %latch",
    );
    assert!(!t.facts().has_irrelevant_pointee(t.id("trips")));

    let mut t = fixture();
    let one_block = "OpBranch %loop\n%loop = OpLabel\nOpLoopMerge %done %loop None
                     OpBranchConditional %true %loop %done\n%done = OpLabel\nOpReturnValue %x";
    t.apply(livesafe(&t, one_block));
    t.assert_has("%both = OpLogicalAnd %bool %true %spent\nOpLoopMerge %done %loop None");
}

#[test]
fn refusals() {
    let t = fixture();
    let changed = |change: fn(&mut AddFunction)| {
        let mut message = livesafe(&t, LOOP);
        change(&mut message);
        message
    };
    t.refuses(changed(|m| m.instruction.clear()), "not one function");
    t.refuses(changed(|m| _ = m.instruction.remove(2)), "not one function");
    t.refuses(changed(|m| m.instruction[3].input_operand.clear()), "malformed");
    t.refuses(changed(|m| m.instruction[3].opcode = u32::MAX), "malformed");
    t.refuses(changed(|m| m.loop_limiter_info.clear()), "has no limiter");
    t.refuses(changed(|m| m.loop_limiter_info[0].phi_id.clear()), "gets no value");
    t.refuses(
        changed(|m| m.loop_limiter_info[0].phi_id[0] = 1),
        "made livesafe, the function is invalid",
    );
    t.refuses(livesafe(&t, "OpReturnValue %true"), "the function is invalid");
    t.refuses(livesafe(&t, "OpStore %trips %uint_0\nOpReturnValue %x"), "the function is invalid");
    t.refuses(livesafe(&t, "%y = OpFunctionCall %int %f %x\nOpReturnValue %y"), "not livesafe");
}

#[test]
fn strict_rules_refuse_what_only_looks_livesafe() {
    for (code, reason) in [
        ("%y = OpSDiv %int %int_1 %x", "has no guard"),
        ("%odd = OpBitwiseOr %int %x %int_1\n%y = OpSDiv %int %x %odd", "has no guard"),
        ("%y = OpSMod %int %x %int_3", "has no guard"),
        ("%y = OpShiftLeftLogical %int %int_1 %x", "has no guard"),
        ("%y = OpVectorExtractDynamic %int %zeros %int_2", "has no guard"),
        ("%y = OpConvertFToS %int %float_1", "may be undefined"),
        ("%y = OpIAdd %int %x %undef", "%undef may be undefined"),
        ("%v = OpVariable %ptr_int Function", "starts out undefined"),
        ("OpControlBarrier %int_2 %int_2 %int_0", "has an effect"),
        ("OpStore %state %x", "%state is memory that may matter"),
        ("%y = OpLoad %Data %data", "no plain data"),
        ("%y = OpIAdd %int %x %int_3", "%int_3 is irrelevant"),
    ] {
        let mut t = fixture();
        if reason.contains("irrelevant") {
            t = t.knowing("irrelevant int_3");
        }
        t.apply_leniently(livesafe(&t, &format!("{code}\nOpReturnValue %x")), reason);
    }
    let mut t = fixture();
    let long = AddFunction { loop_limit_constant_id: t.id("uint_8"), ..livesafe(&t, LOOP) };
    t.apply_leniently(long, "limit is too high");
}

#[test]
fn calls_in_loops_may_not_multiply_for_long() {
    let mut t = fixture();
    let calling = |callee| {
        LOOP.replace(
            "%latch = OpLabel",
            &format!("%latch = OpLabel\n%result = OpFunctionCall %int %{callee} %x"),
        )
    };
    t.apply(livesafe(&t, LOOP));
    t.apply(named(&t, "g", &calling("f"), true));
    t.apply(named(&t, "h", &calling("g"), true));
    t.apply_leniently(named(&t, "i", &calling("h"), true), "too many instructions");
}
