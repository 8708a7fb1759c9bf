//! Facts that a run confirms or contradicts.

use super::*;
use crate::{facts::Datum, testing::Names};
use spirv::Op;

const GLOBALS: &str = "%undef = OpUndef %int\n%nan_bits = OpConstant %int 0x7fc00001";

/// `%i` counts 0, 1 and 2, and `%last` is defined in the first trip alone.
const BODY: &str = "%pair = OpCompositeConstruct %ivec2 %int_1 %int_2
    %nan = OpBitcast %float %nan_bits
    %same_nan = OpFMul %float %nan %float_1
    OpBranch %loop
    %loop = OpLabel
    %i = OpPhi %int %int_0 %entry %next %continue
    %square = OpIMul %int %i %i
    %first = OpIEqual %bool %i %int_0
    OpLoopMerge %end %continue None
    OpBranch %body
    %body = OpLabel
    OpSelectionMerge %continue_from None
    OpBranchConditional %first %once %continue_from
    %once = OpLabel
    %last = OpCopyObject %int %i
    OpBranch %continue_from
    %never = OpLabel
    OpBranch %continue_from
    %continue_from = OpLabel
    %copy = OpFunctionCall %int %identity %i
    OpBranch %continue
    %continue = OpLabel
    %next = OpIAdd %int %i %int_1
    %more = OpSLessThan %bool %next %int_3
    OpBranchConditional %more %loop %end
    %end = OpLabel
    OpReturn
    OpFunctionEnd
    %identity = OpFunction %int None %takes_int
    %parameter = OpFunctionParameter %int
    %start = OpLabel
    OpReturnValue %parameter";

/// The false fact among those that `add` records, with ids by name.
fn broken(add: impl Fn(&mut Facts, &Module, &Names)) -> Option<String> {
    let (names, mut facts) = (Names::default(), Facts::default());
    let globals = format!("{GLOBALS}\n%takes_int = OpTypeFunction %int %int");
    let module = names.assemble(&testing::shader(&globals, BODY));
    add(&mut facts, &module, &names);
    match run_with_facts(&module, &Analyses::default(), &counting(), &facts) {
        Ok(_) => None,
        Err(Stop::FalseFact(fact)) => Some(names.named(&fact.to_string())),
        Err(other) => panic!("{other}"),
    }
}

fn synonyms(class: &[(&str, &[u32])]) -> Option<String> {
    broken(|facts, module, names| {
        for pair in class.windows(2) {
            let [a, b] = [pair[0], pair[1]].map(|(name, path)| Datum::at(names.id(name), path));
            assert!(facts.add_synonym(module, a, b));
        }
    })
}

#[test]
fn a_dead_block_must_not_run() {
    assert_eq!(broken(|facts, _, names| facts.add_dead(names.id("never"))), None);
    let entered = broken(|facts, _, names| facts.add_dead(names.id("once")));
    assert_eq!(entered.unwrap(), "a dead block is entered: block %once runs");
}

#[test]
fn synonyms_must_be_equal_in_every_trip() {
    let third_trip = synonyms(&[("i", &[]), ("square", &[])]).unwrap();
    assert_eq!(third_trip, "a synonym is false: %square holds 0x4, but its synonym %i holds 0x2");
    assert!(synonyms(&[("int_1", &[]), ("int_2", &[])]).is_some());
    assert!(synonyms(&[("pair", &[1]), ("int_1", &[])]).is_some());
    assert!(synonyms(&[("parameter", &[]), ("int_0", &[])]).is_some());
    assert!(synonyms(&[("copy", &[]), ("next", &[])]).is_some());
    assert_eq!(synonyms(&[("pair", &[1]), ("int_2", &[])]), None);
}

#[test]
fn stale_undefined_and_nan_synonyms_hold() {
    assert_eq!(synonyms(&[("i", &[]), ("last", &[]), ("copy", &[]), ("parameter", &[])]), None);
    assert_eq!(synonyms(&[("i", &[]), ("undef", &[])]), None);
    assert_eq!(synonyms(&[("nan", &[]), ("same_nan", &[])]), None);
}

#[test]
fn equations_must_hold() {
    let equation = |id: &str, op, operands: [&str; 2]| {
        broken(|facts, module, names| {
            assert!(facts.add_equation(module, names.id(id), op, &operands.map(|o| names.id(o))));
        })
    };
    assert_eq!(equation("next", Op::IAdd, ["i", "int_1"]), None);
    assert_eq!(equation("i", Op::ISub, ["next", "int_1"]), None);
    let wrong = equation("next", Op::ISub, ["int_1", "i"]).unwrap();
    assert_eq!(wrong, "an equation is false: %next is 0x2, but its OpISub gives 0x0");
}

#[test]
fn known_uniforms_must_hold() {
    let Seed { module, facts, mut inputs, .. } =
        seeds().find(|seed| seed.name == "dilate").unwrap();
    inputs.places.values_mut().next().unwrap()[1] = 5;
    let Err(Stop::FalseFact(fact)) = run_with_facts(&module, &Analyses::default(), &inputs, &facts)
    else {
        panic!("the fact passed");
    };
    assert_eq!(fact.kind(), "a known uniform is false");
    assert_eq!(
        inputs.complete(&module, &facts).unwrap_err().to_string(),
        "the inputs contradict a fact: element [0, 1] (word 1) of the buffer at set 0, binding 0 \
         is known to be 1, but is 5"
    );
}
