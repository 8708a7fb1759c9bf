use crate::{
    case::Seed,
    generate::Generator,
    interp::{self, Inputs},
    testing::{Names, spirv_val},
    transform::{Entry, fixture::Fixture, prelude::*},
};
use std::collections::BTreeSet;

#[test]
fn probes_of_the_empty_shaders_are_valid_defined_and_varied() {
    let generator = Generator {
        only: vec![Entry::named("add_probe").unwrap()],
        probes: true,
        max_transformations: 4,
        ..Generator::new(&[])
    };
    let mut opcodes = BTreeSet::new();
    for (name, seed) in ["empty", "empty_fragment", "empty_vertex"].into_iter().cycle().zip(0..60) {
        let (mut shader, inputs) = Seed::named(name).unwrap().load().unwrap();
        assert!(!generator.generate(&mut shader, seed).is_empty());
        assert_eq!(
            (shader.verify(), spirv_val(shader.module())),
            (Ok(()), Ok(())),
            "{name}, seed {seed}"
        );
        let outputs = interp::run(shader.module(), &inputs).unwrap();
        assert!(
            outputs.tally().compared > 0 && outputs.undefined().is_none(),
            "{name}, seed {seed}"
        );
        // A report lists the words that the probes read, and a later run makes up no others.
        let listed = inputs.listing_probes(shader.module());
        assert!(listed.is_complete(shader.module(), shader.facts()));
        assert_eq!(interp::run(shader.module(), &listed), Ok(outputs));
        opcodes.extend(shader.module().insts().map(Inst::name));
    }
    assert!(opcodes.len() >= 220, "{opcodes:?}");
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
