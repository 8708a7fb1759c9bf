use super::excise;
use crate::{
    case::Seed,
    generate::{Generator, embedded_donors},
    interp::{self, Comparison, Inputs},
    known::{KnownEntry, KnownList},
    testing::{Names, shader, spirv_val},
    transform::{Features, Shader},
};
use std::collections::BTreeSet;

fn entry(name: &str) -> KnownEntry {
    KnownEntry { traits: vec![name.to_owned()], ..KnownEntry::default() }
}

#[track_caller]
fn expect_equivalent(before: &Shader, after: &Shader, inputs: &Inputs, what: &str) {
    assert_eq!(spirv_val(after.module()), Ok(()), "{what}");
    let [expected, actual] = [before, after].map(|it| interp::run(it.module(), inputs).unwrap());
    let comparison = interp::tests::compare(&expected, &actual);
    assert!(!matches!(comparison, Comparison::Different(_)), "{what}: {comparison:?}");
}

#[test]
fn the_construct_of_each_embedded_entry_comes_out_of_its_reproducer() {
    const LEFT_TO_REDUCTION: [&str; 4] = [
        "glsl_in_array_in_struct",
        "glsl_in_continue_in_do_while",
        "hexadecimal_half",
        "workgroup_size_constant_ignored",
    ];
    let mut stuck = Vec::new();
    for entry in KnownList::embedded().0.iter().filter(|entry| !entry.traits.is_empty()) {
        let (shader, inputs) = entry.reproducer().unwrap();
        assert!(!entry.sites(shader.module(), shader.analyses()).is_empty(), "{}", entry.name);
        match excise(&shader, &inputs, entry) {
            Some(without) => assert_eq!(spirv_val(without.module()), Ok(()), "{}", entry.name),
            None => stuck.push(entry.name.clone()),
        }
    }
    assert_eq!(stuck, LEFT_TO_REDUCTION);
}

#[test]
fn equivalent_remedies_keep_the_results_of_variants() {
    const TRAITS: &[&str] = &[
        "case that falls into another",
        "loop exit inside a switch",
        "case with several literals",
        "default with a literal",
        "unreachable block",
        "back edge listed after its loop's merge block",
        "loop header that is a merge block or a continue target",
        "pointer used outside its construct",
        "value used outside its construct",
        "operation on constants",
        "OpShiftRightLogical of signed",
    ];
    let (donors, mut met, mut stuck) = (embedded_donors(), BTreeSet::new(), Vec::new());
    let generator = Generator {
        features: Features::empty(),
        max_transformations: 300,
        all_passes: true,
        ..Generator::new(&donors)
    };
    for number in 0..24 {
        let name = ["stack_machine", "blend_modes", "day_of_year"][number as usize % 3];
        let (mut variant, inputs) = Seed::named(name).unwrap().load().unwrap();
        generator.generate(&mut variant, number);
        for name in TRAITS {
            if entry(name).sites(variant.module(), variant.analyses()).is_empty() {
                continue;
            }
            let what = format!("{name}, variant {number}");
            match excise(&variant, &inputs, &entry(name)) {
                Some(without) => expect_equivalent(&variant, &without, &inputs, &what),
                None => stuck.push(what),
            }
            met.insert(name);
        }
    }
    assert_eq!((met.len(), stuck), (TRAITS.len(), Vec::new()), "{met:?}");
}

#[test]
fn an_instruction_with_no_other_form_gives_way_to_the_value_that_it_had() {
    let body = "%in = OpAccessChain %ptr_word %data %int_0 %int_0
        %x = OpLoad %int %in
        %reversed = OpBitReverse %int %x
        %y = OpIAdd %int %reversed %int_1
        OpStore %in %y
        OpReturn";
    let module = Names::default().assemble(&shader("", body));
    let inputs = Inputs::default().complete(&module, &Default::default()).unwrap();
    let before = Shader::new(module, Default::default()).unwrap();
    let after = excise(&before, &inputs, &entry("OpBitReverse")).unwrap();
    expect_equivalent(&before, &after, &inputs, "OpBitReverse");
    assert!(after.module().insts().all(|inst| inst.op() != spirv::Op::BitReverse));
}
