use super::*;
use crate::{
    interp,
    ir::Module,
    testing::{self, path, read_shader, spirv_val},
    transform::{Replay, Rules},
};
use spirv::Op;

fn gcd() -> Shader {
    read_shader(&path("tests/data/conformance/shaders/gcd.spv"))
}

fn names(generator: &Generator<'_>, seed: u64) -> Vec<&'static str> {
    generator.generate(&mut gcd(), seed).iter().map(Message::name).collect()
}

#[test]
fn a_seed_gives_one_variant_under_each_strategy() {
    let donors = embedded_donors();
    for strategy in [Strategy::Looped, Strategy::Random, Strategy::Simple] {
        let generator = Generator {
            strategy: Some(strategy),
            max_transformations: 80,
            ..Generator::new(&donors)
        };
        let [first, again, other] = [1, 1, 2].map(|seed| generator.generate(&mut gcd(), seed));
        assert!(first == again && first != other);
        assert!((20..=80).contains(&first.len()), "{}", first.len());
    }
}

#[test]
fn lengths_are_about_those_of_spirv_fuzz() {
    let (generator, choices) = (Generator::new(&[]), Choices::new(0));
    let mut lengths: Vec<_> = (0..1001).map(|_| generator.length(&choices)).collect();
    lengths.sort_unstable();
    assert!((200..=400).contains(&lengths[500]) && lengths[1000] == DEFAULT_MAX_TRANSFORMATIONS);
}

#[test]
fn only_and_exclude_also_bind_what_a_pass_needs() {
    let kinds = |names: &[&str]| names.iter().map(|name| Entry::named(name).unwrap()).collect();
    let base = Generator { max_transformations: 150, all_passes: true, ..Generator::new(&[]) };

    let used = names(&Generator { only: kinds(&["add_synonym"]), ..base.clone() }, 3);
    let is_fine = |name: &&str| {
        *name == "add_synonym" || Entry::named(name).unwrap().family == Family::Declare
    };
    assert!(used.contains(&"add_synonym") && used.iter().all(is_fine), "{used:?}");

    assert!(names(&base, 3).contains(&"replace_id_with_synonym"));
    let used =
        names(&Generator { exclude: kinds(&["replace_id_with_synonym"]), ..base.clone() }, 3);
    assert!(!used.is_empty() && !used.contains(&"replace_id_with_synonym"));

    let beyond = Generator { only: kinds(&["replace_add_sub_mul_with_carrying_extended"]), ..base };
    assert!(!names(&beyond, 3).is_empty());
    assert!(names(&Generator { features: Features::empty(), ..beyond }, 3).is_empty());
}

#[test]
fn a_shader_forced_red_is_valid_and_renders_red() {
    let shader = read_shader(&path("tests/data/conformance/shaders/stencil.spv"));
    let inputs = interp::Inputs::default().complete(shader.module(), shader.facts()).unwrap();
    for (facts, guard) in
        [(shader.facts(), spirv::Op::SGreaterThan), (&Default::default(), spirv::Op::ConstantFalse)]
    {
        let red = render_red(shader.module(), facts).unwrap();
        assert_eq!(spirv_val(&red), Ok(()));
        assert!(red.insts().any(|inst| inst.op() == guard));
        let outputs: serde_json::Value =
            serde_json::from_str(&interp::run(&red, &inputs).unwrap().to_json()).unwrap();
        assert_eq!(
            outputs["locations"][0]["words"],
            serde_json::json!([1f32, 0.0, 0.0, 1.0].map(f32::to_bits))
        );
    }
    assert!(render_red(gcd().module(), gcd().facts()).is_err());
}

#[test]
fn for_spirv_fuzz_no_dynamic_lane_is_replaced() {
    let kinds = ["make_vector_operation_dynamic", "replace_constant_with_uniform"];
    let only: Vec<_> = kinds.iter().map(|name| Entry::named(name).unwrap()).collect();
    let has_computed_lane = |for_spirv_fuzz, seed| {
        let mut shader = read_shader(&path("tests/data/conformance/shaders/algebra_ssa.spv"));
        let generator = Generator {
            only: only.clone(),
            for_spirv_fuzz,
            max_transformations: 150,
            ..Generator::new(&[])
        };
        generator.generate(&mut shader, seed);
        let mut extracts =
            shader.module().insts().filter(|inst| inst.op() == spirv::Op::VectorExtractDynamic);
        extracts.any(|extract| extract.def_at(1).unwrap().constant().is_none())
    };
    assert!((0..4).any(|seed| has_computed_lane(false, seed)));
    assert!(!(0..4).any(|seed| has_computed_lane(true, seed)));
}

/// Each small number is among the words, so every id, old or new, seems to be used by them.
#[test]
fn words_that_only_look_like_ids_are_left_alone() {
    let inst = |op: u32, words: &[u32]| [&[(words.len() as u32 + 1) << 16 | op], words].concat();
    let numbers: Vec<u32> = (1..1500).collect();
    let unknown = inst(0xfff0, &numbers);

    let (donors, gcd) = (embedded_donors(), gcd());
    let (mut words, bound) = (gcd.module().to_words(), gcd.module().bound());
    words[3] = bound + 2;
    let main = gcd.module().entry_points().next().unwrap().function().unwrap().def();
    let start = inst(Op::Function as u32, &[main.type_id().get(), bound, 0, main.word(1)]);
    let label = inst(Op::Label as u32, &[bound + 1]);
    let end = [Op::Return, Op::FunctionEnd].map(|op| inst(op as u32, &[])).concat();
    let globals_end = words.iter().position(|&word| word == start[0]).unwrap();
    let (before, after) = words.split_at(globals_end);

    for (place, words) in [
        ("a function", [&words[..], &start, &label, &unknown, &end].concat()),
        ("the globals", [before, &unknown, after].concat()),
    ] {
        let module = Module::from_words(&words).unwrap();
        let original = Shader::new(module, Default::default()).unwrap();
        let generator = Generator { max_transformations: 300, ..Generator::new(&donors) };
        for seed in 0..8 {
            let mut variant = original.clone();
            generator.generate(&mut variant, seed);
            assert_eq!(variant.verify(), Ok(()), "in {place}, seed {seed}");
            let kept = variant.module().insts().find(|inst| inst.is_unknown()).unwrap();
            assert!(kept.words_from(0).eq(numbers.iter().copied()), "in {place}, seed {seed}");
        }
    }
}

/// These shaders have a WorkgroupSize constant that transformations could take for a plain one.
#[test]
fn a_sequence_replays_word_for_word_under_both_rules() {
    let (donors, crc32) = (embedded_donors(), read_shader(&path("corpus/seeds/crc32.spv")));
    let every = Generator { max_transformations: 120, ..Generator::new(&donors) };
    let only = |names: &[&str]| Generator {
        only: names.iter().map(|name| Entry::named(name).unwrap()).collect(),
        ..every.clone()
    };
    let globals = "OpEntryPoint GLCompute %main \"main\"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %size BuiltIn WorkgroupSize
        %triple = OpTypeVector %uint 3
        %size = OpConstantComposite %triple %uint_1 %uint_1 %uint_1";
    let body = "%twice = OpIAdd %triple %size %size
        %lane = OpCompositeExtract %uint %twice 0
        %word = OpBitcast %int %lane
        %p = OpAccessChain %ptr_word %data %int_0 %int_0
        OpStore %p %word
        OpReturn";
    let module = testing::Names::default().assemble(&testing::shader(globals, body));
    let small = Shader::new(module, Default::default()).unwrap();

    for (original, generator) in [
        (&crc32, &every),
        (&small, &every),
        (&small, &only(&["add_synonym"])),
        (&small, &only(&["route_through_bits"])),
    ] {
        for seed in 0..6 {
            let mut variant = original.clone();
            let sequence = generator.generate(&mut variant, seed);
            assert!(!sequence.is_empty());
            for rules in [Rules::Strict, Rules::Lenient] {
                let replay = Replay::all(original.clone(), &sequence, rules);
                assert_eq!(replay.skipped, [], "seed {seed}, {rules:?}");
                let words = replay.shader.module().to_words();
                assert!(words == variant.module().to_words(), "seed {seed}, {rules:?}");
            }
        }
    }
}
