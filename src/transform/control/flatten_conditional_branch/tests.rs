use crate::transform::{fixture::Fixture, prelude::*};

const GLOBALS: &str = "
    %bvec2 = OpTypeVector %bool 2
    %zeros = OpConstantNull %ivec2
    %ones = OpConstantComposite %ivec2 %int_1 %int_1
    %Box = OpTypeStruct %int
    %box = OpConstantNull %Box";

/// An if on `%c` whose false edge goes straight to the merge block.
fn fixture(globals: &str, then: &str, phis: &str) -> Fixture {
    let body = format!(
        "%word = OpAccessChain %ptr_word %data %int_0 %int_0
         %n = OpLoad %int %word
         %c = OpINotEqual %bool %n %int_0
         OpSelectionMerge %join None
         OpBranchConditional %c %then %join
         %then = OpLabel\n{then}
         OpBranch %join
         %join = OpLabel\n{phis}
         OpReturn"
    );
    Fixture::new(&format!("{globals}\n{GLOBALS}"), &body)
}

fn flatten(t: &Fixture) -> FlattenConditionalBranch {
    FlattenConditionalBranch { header_block_id: t.id("entry"), ..Default::default() }
}

fn guarding(t: &Fixture, inst: &str, value: &str) -> FlattenConditionalBranch {
    let guard = SideEffectWrapperInfo {
        instruction: t.at(inst),
        merge_block_id: t.id("rest"),
        execute_block_id: t.id("run"),
        actual_result_id: t.id("actual"),
        alternative_block_id: t.id("skip"),
        placeholder_result_id: t.id("placeholder"),
        value_to_copy_id: t.id(value),
    };
    FlattenConditionalBranch { side_effect_wrapper_info: vec![guard], ..flatten(t) }
}

#[test]
fn side_effects_keep_guards_and_phis_are_read_by_edge() {
    let then = "%a = OpLoad %int %word\nOpStore %word %int_3";
    let mut t = fixture("", then, "%phi = OpPhi %int %int_2 %entry %a %then");
    t.apply(guarding(&t, "a", "n"));
    t.assert_has(
        "OpBranch %then
         %then = OpLabel
         OpSelectionMerge %rest None
         OpBranchConditional %c %run %skip
         %run = OpLabel
         %actual = OpLoad %int %word
         OpBranch %rest
         %skip = OpLabel
         %placeholder = OpCopyObject %int %n
         OpBranch %rest
         %rest = OpLabel
         %a = OpPhi %int %actual %run %placeholder %skip
         OpSelectionMerge %1000 None
         OpBranchConditional %c %1001 %1000
         %1001 = OpLabel
         OpStore %word %int_3
         OpBranch %1000
         %1000 = OpLabel
         OpBranch %join
         %join = OpLabel
         %phi = OpSelect %int %c %a %int_2",
    );
    assert!(t.is_irrelevant("placeholder") && !t.is_irrelevant("a"));
}

#[test]
fn the_second_arm_follows_the_first() {
    let body = "
        OpSelectionMerge %join None
        OpBranchConditional %true %then %else
        %then = OpLabel
        %a = OpPhi %int %int_1 %entry
        OpBranch %join
        %else = OpLabel
        OpBranch %join
        %join = OpLabel
        %phi = OpPhi %int %int_2 %else %a %then
        OpReturn";
    let mut t = Fixture::new("", body);
    t.apply(flatten(&t));
    t.assert_has(
        "OpBranch %else
         %else = OpLabel
         OpBranch %then
         %then = OpLabel
         %a = OpPhi %int %int_1 %else
         OpBranch %join
         %join = OpLabel
         %phi = OpSelect %int %true %a %int_2",
    );
}

#[test]
fn what_a_select_takes_depends_on_the_version() {
    let vector = "%phi = OpPhi %ivec2 %ones %then %zeros %entry";
    let mut t = fixture("", "", vector);
    t.refuses(flatten(&t), "needs a vector condition");
    t.apply(FlattenConditionalBranch { fresh_id_for_bvec2_selector: t.id("mask"), ..flatten(&t) });
    t.assert_has(
        "%mask = OpCompositeConstruct %bvec2 %c %c\n%phi = OpSelect %ivec2 %mask %ones %zeros",
    );
    let both = format!("{vector}\n%boxed = OpPhi %Box %box %then %box %entry");
    let t = fixture("", "", &both);
    t.refuses(flatten(&t), "no select takes");
    let mut t = fixture("; spv1.4", "", &both);
    t.apply(flatten(&t));
    t.assert_has("%phi = OpSelect %ivec2 %c %ones %zeros\n%boxed = OpSelect %Box %c %box %box");
}

#[test]
fn refusals() {
    let load = "%a = OpLoad %int %word";
    for (then, facts, reason) in [
        ("", "irrelevant c", "%c is irrelevant"),
        ("", "dead then", "a dead block would run"),
        (load, "synonym a n", "%a has a synonym"),
        ("OpControlBarrier %int_2 %int_2 %int_0", "livesafe main", "barrier"),
        ("OpReturn\n%orphan = OpLabel", "livesafe main", "not every path"),
        ("OpBranchConditional %c %join %on\n%on = OpLabel", "livesafe main", "a break needs"),
        (
            "OpSelectionMerge %on None\nOpSwitch %n %on\n%on = OpLabel",
            "livesafe main",
            "another construct",
        ),
    ] {
        let t = fixture("", then, "").knowing(facts);
        t.refuses(flatten(&t), reason);
    }
    let t = fixture("", load, "");
    t.refuses(guarding(&t, "a", "uint_0"), "wrong type");
    t.refuses(guarding(&t, "a", "a"), "not available");
    t.refuses(FlattenConditionalBranch { header_block_id: t.id("then"), ..flatten(&t) }, "no if");
}

#[test]
fn strict_rules_speculate_nothing_unsafe() {
    for (globals, then, reason) in [
        ("", "%a = OpSDiv %int %int_1 %n", "only safe under its condition"),
        ("", "%a = OpAccessChain %ptr_word %data %int_0 %n", "only safe under its condition"),
        ("OpDecorate %a RelaxedPrecision", "%a = OpLoad %int %word", "decorated"),
    ] {
        let mut t = fixture(globals, then, "");
        t.apply_leniently(flatten(&t), reason);
    }
}

#[test]
fn strict_rules_keep_placeholders_defined() {
    let then = "%b = OpIAdd %int %n %n\n%a = OpLoad %int %word";
    for (value, reason) in [("b", "its own arm"), ("unknown", "may be undefined")] {
        let mut t = fixture("%unknown = OpUndef %int", then, "");
        t.apply_leniently(guarding(&t, "a", value), reason);
    }
    let globals = "%ptr = OpTypePointer Private %vec2\n%v = OpVariable %ptr Private";
    let mut t = fixture(globals, "%a = OpLoad %vec2 %v", "");
    t.apply_leniently(flatten(&t), "would be undefined");
    t.assert_has("%1004 = OpUndef %vec2");
}
