use crate::transform::{fixture::Fixture, prelude::*};

const BODY: &str = "
    OpReturn
    OpFunctionEnd
    %f = OpFunction %int None %int_fn
    %top = OpLabel
    OpBranch %loop
    %loop = OpLabel
    OpLoopMerge %done %latch None
    OpBranch %test
    %test = OpLabel
    OpSelectionMerge %stay None
    OpBranchConditional %true %early %stay
    %early = OpLabel
    OpReturnValue %int_1
    %stay = OpLabel
    %late = OpIAdd %int %int_1 %int_1
    OpBranchConditional %true %done %latch
    %latch = OpLabel
    OpBranch %loop
    %done = OpLabel
    %phi = OpPhi %int %late %stay
    OpBranch %last
    %last = OpLabel
    OpReturnValue %phi";

fn fixture(body: &str) -> Fixture {
    Fixture::new("%int_fn = OpTypeFunction %int\n%undef = OpUndef %int", body)
}

fn merge(t: &Fixture, placeholders: &str) -> MergeFunctionReturns {
    MergeFunctionReturns {
        function_id: t.id("f"),
        outer_header_id: t.id("header"),
        unreachable_continue_id: t.id("never"),
        outer_return_id: t.id("end"),
        return_val_id: t.id("result"),
        any_returnable_val_id: t.id("int_2"),
        return_merging_info: vec![ReturnMergingInfo {
            merge_block_id: t.id("done"),
            is_returning_id: t.id("returning"),
            maybe_return_val_id: t.id("maybe"),
            opphi_to_suitable_id: t.pairs(placeholders),
        }],
    }
}

#[test]
fn a_return_breaks_out_through_the_loops_around_it() {
    let mut t = fixture(BODY);
    t.apply(merge(&t, "phi:int_3"));
    t.assert_has(
        "OpBranch %header\n%header = OpLabel\nOpLoopMerge %end %never None\nOpBranch %loop",
    );
    t.assert_has(
        "%returning = OpPhi %bool %true %early %false %stay
         %maybe = OpPhi %int %int_1 %early %int_2 %stay
         %phi = OpPhi %int %late %stay %int_3 %early
         OpBranchConditional %returning %end %last
         %last = OpLabel
         OpBranch %end
         %end = OpLabel
         %result = OpPhi %int %maybe %done %phi %last
         OpReturnValue %result
         %never = OpLabel
         OpBranch %header",
    );
}

#[test]
fn what_the_message_lacks_is_drawn_or_found() {
    let mut t = fixture(BODY);
    t.apply(MergeFunctionReturns {
        any_returnable_val_id: 0,
        return_merging_info: Vec::new(),
        ..merge(&t, "")
    });
    t.assert_has("%1001 = OpPhi %int %int_1 %early %int_0 %stay\n%phi = OpPhi %int %late %stay %int_0 %early");
}

#[test]
fn refusals() {
    let t = fixture(BODY);
    t.refuses(merge(&t, "phi:late"), "%late is not available");
    t.refuses(merge(&t, "phi:true"), "wrong type");
    t.refuses(MergeFunctionReturns { return_val_id: 0, ..merge(&t, "") }, "fresh id is missing");
    t.refuses(MergeFunctionReturns { function_id: t.id("main"), ..merge(&t, "") }, "plain branch");
    for (old, new, reason) in [
        ("OpReturnValue %phi", "OpReturnValue %late", "%late would no longer dominate"),
        ("OpBranch %last", "%x = OpCopyObject %int %phi\nOpBranch %last", "holds more than phis"),
    ] {
        let t = fixture(&BODY.replace(old, new));
        t.refuses(merge(&t, ""), reason);
    }
}

#[test]
fn strict_rules_keep_the_facts_about_a_merge_block() {
    for fact in ["dead done", "synonym phi int_2"] {
        let mut t = fixture(BODY).knowing(fact);
        t.apply_leniently(merge(&t, ""), "would falsify");
    }
    let mut t = fixture(BODY);
    t.apply_leniently(merge(&t, "phi:undef"), "may be undefined");
}
