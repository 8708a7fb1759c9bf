use crate::{
    case::Seed,
    generate::Generator,
    interp::{self, Inputs},
    testing::{Names, spirv_val},
    transform::{Entry, Shader, fixture::Fixture, prelude::*},
};
use std::collections::BTreeSet;

#[test]
fn probes_of_the_empty_shaders_are_valid_defined_and_varied() {
    let mut opcodes = BTreeSet::new();
    let variants = |name| with_probes(name, 20).zip(0..).map(move |it| (name, it));
    for (name, ((shader, sequence, inputs), seed)) in
        ["empty", "empty_fragment", "empty_vertex"].into_iter().flat_map(variants)
    {
        assert!(!sequence.is_empty());
        assert_eq!(
            (shader.verify(), spirv_val(shader.module())),
            (Ok(()), Ok(())),
            "{name}, seed {seed}"
        );
        let outputs = interp::run(shader.module(), &inputs).unwrap();
        assert!(outputs.tally().compared > 0, "{name}, seed {seed}");
        assert_eq!(outputs.undefined(), None, "{name}, seed {seed}");
        // A report lists the words that the probes read, and a later run makes up no others.
        let listed = inputs.listing_probes(shader.module());
        assert!(listed.is_complete(shader.module(), shader.facts()));
        assert_eq!(interp::run(shader.module(), &listed), Ok(outputs));
        opcodes.extend(shader.module().insts().map(Inst::name));
    }
    assert!(opcodes.len() >= 220, "{opcodes:?}");
}

/// Variants of a seed with a few probes each, and the seed's inputs.
fn with_probes(name: &str, count: u64) -> impl Iterator<Item = (Shader, Vec<Message>, Inputs)> {
    (0..count).map(move |seed| {
        let generator = Generator {
            only: vec![Entry::named("add_probe").unwrap()],
            probes: true,
            max_transformations: 4,
            ..Generator::new(&[])
        };
        let (mut shader, inputs) = Seed::named(name).unwrap().load().unwrap();
        let sequence = generator.generate(&mut shader, seed);
        (shader, sequence, inputs)
    })
}

#[test]
fn a_probe_of_a_live_value_leaves_the_results_of_its_host() {
    let (seed, inputs) = Seed::named("crc32").unwrap().load().unwrap();
    let expected = interp::run(seed.module(), &inputs).unwrap();
    let is_live = |it: &Message| matches!(it, Message::AddProbe(probe) if probe.live.is_some());
    let live = with_probes("crc32", 10).filter(|(_, sequence, _)| sequence.iter().any(is_live));
    let live = Vec::from_iter(live);
    assert!(live.len() >= 2);
    for (shader, ..) in live {
        assert_eq!(spirv_val(shader.module()), Ok(()));
        let outputs = interp::run(shader.module(), &inputs).unwrap();
        assert_eq!(outputs.undefined(), None);
        assert_eq!(outputs.without_probes(&expected).to_json(), expected.to_json());
    }
}

#[test]
fn negative_remainders_are_defined_with_maintenance8_only() {
    let needs_the_feature = |(shader, _, inputs): (Shader, _, Inputs)| {
        let is_defined = |inputs: &Inputs| {
            interp::run(shader.module(), inputs).is_ok_and(|it| it.undefined().is_none())
        };
        inputs.with_negative_remainders(shader.module()).is_some_and(|mut negative| {
            let with = is_defined(&negative);
            negative.maintenance8 = false;
            with && !is_defined(&negative)
        })
    };
    assert!(with_probes("empty", 200).any(needs_the_feature));
}

#[test]
#[cfg(feature = "vulkan")]
fn a_device_gets_the_push_constants_of_a_probe() {
    use crate::interp::{Comparison, Leeway, Program, Setting, tests::compare};
    let device = crate::execute::vulkan::Device::open(None).unwrap();
    let has_push_constants = |(shader, ..): &(Shader, _, _)| {
        let mut types = shader.module().globals().filter_map(Inst::ty);
        types.any(|ty| ty.storage_class() == Some(StorageClass::PushConstant))
    };
    let mut equal = 0;
    for (shader, _, inputs) in with_probes("empty", 40).filter(has_push_constants).take(4) {
        let (module, setting) = (shader.module(), Setting::on(&inputs));
        let expected = Program::new(module, &inputs).unwrap();
        let expected = expected.run(Setting { leeway: Leeway::Any, ..setting }).unwrap();
        if let Ok(actual) = device.run(module, &inputs) {
            let comparison = compare(&expected, &actual);
            assert!(!matches!(comparison, Comparison::Different(_)), "{comparison:?}");
            equal += usize::from(comparison == Comparison::Equal);
        }
    }
    assert!(equal >= 2, "{equal}");
}

/// A probe that stores 7 at a binding, with more declarations.
fn probe(t: &Fixture, binding: u32, globals: &str) -> AddProbe {
    let text = format!(
        "OpCapability Shader
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %probe \"main\"
        OpExecutionMode %probe LocalSize 1 1 1
        OpDecorate %block Block
        OpMemberDecorate %block 0 Offset 0
        OpDecorate %result DescriptorSet 3
        OpDecorate %result Binding {binding}
        {globals}
        %void = OpTypeVoid
        %signature = OpTypeFunction %void
        %int = OpTypeInt 32 1
        %zero = OpConstant %int 0
        %seven = OpConstant %int 7
        %other = OpSpecConstant %int 1
        %block = OpTypeStruct %int
        %to_block = OpTypePointer StorageBuffer %block
        %to_int = OpTypePointer StorageBuffer %int
        %result = OpVariable %to_block StorageBuffer
        %probe = OpFunction %void None %signature
        %entry = OpLabel
        %member = OpAccessChain %to_int %result %zero
        OpStore %member %seven
        OpReturn
        OpFunctionEnd"
    );
    let module = Names::default().assemble(&text);
    let first = t.shader.module().bound() + 100;
    let fresh_id = (first..first + module.bound()).collect();
    AddProbe { word: module.to_words(), fresh_id, host_id: t.id("main"), live: None }
}

#[test]
fn a_probe_is_called_first_and_shares_nothing_with_its_host() {
    let mut t = Fixture::new("", "OpReturn");
    let good = probe(&t, 700, "");
    t.refuses(probe(&t, 0, ""), "not the probe's own");
    t.refuses(probe(&t, 700, "OpDecorate %other SpecId 0"), "not the probe's own");
    t.refuses(AddProbe { host_id: 0, ..good.clone() }, "has the probe's name");
    t.refuses(AddProbe { host_id: t.id("int"), ..good.clone() }, "is no function");
    t.refuses(AddProbe { word: good.word[..40].to_vec(), ..good.clone() }, "no valid module");
    t.refuses(
        AddProbe { fresh_id: good.fresh_id[1..].to_vec(), ..good.clone() },
        "number of fresh ids",
    );
    t.apply(good);
    t.refuses(probe(&t, 700, ""), "not the probe's own");

    let inputs = Inputs::default().complete(t.shader.module(), t.facts()).unwrap();
    let outputs = interp::run(t.shader.module(), &inputs).unwrap().to_json();
    assert!(outputs.contains(r#""set": 3, "binding": 700, "words": [7, "#), "{outputs}");
}
