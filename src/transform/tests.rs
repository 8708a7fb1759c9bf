//! Tests over all transformations. Two environment variables help while working on one:
//! `SPIRV_MORPH_KINDS` (names or family names, separated by commas) narrows them, and
//! `SPIRV_MORPH_ROUNDS` makes the seeded ones run longer.

use super::{prelude::*, *};
use crate::{
    check::{Effort, Reference},
    format,
    generate::{Generator, embedded_donors},
    interp::Inputs,
    testing::{files, path, read_module, read_shader, spirv_val},
};
use std::{env, fs, path::Path};

fn selected() -> Vec<&'static Entry> {
    let wanted = env::var("SPIRV_MORPH_KINDS").ok();
    let is_wanted = |entry: &&Entry| {
        let names = |name: &str| {
            name == entry.name || name.eq_ignore_ascii_case(&format!("{:?}", entry.family))
        };
        wanted.as_ref().is_none_or(|wanted| wanted.split(',').any(names))
    };
    let selected: Vec<_> = entries().iter().filter(is_wanted).collect();
    assert!(!selected.is_empty(), "SPIRV_MORPH_KINDS names nothing");
    selected
}

fn rounds(default: u64) -> std::ops::Range<u64> {
    0..env::var("SPIRV_MORPH_ROUNDS").map_or(default, |rounds| rounds.parse().unwrap())
}

/// The seeds, and modules with rarer features such as debug information or big-endian words.
fn subjects() -> Vec<(String, Shader)> {
    let all = [files("corpus/seeds", "spv"), files("tests/data/ordinary", "spv")].concat();
    let usable = all.iter().filter(|file| !file.ends_with("scalar_layout.spv"));
    usable.map(|file| (file.display().to_string(), read_shader(file))).collect()
}

fn policy(donors: &[Donor]) -> Policy<'_> {
    Policy {
        features: Features::all(),
        donors,
        excluded: &[],
        for_spirv_fuzz: false,
        max_words: 20_000,
        max_transformations: 2000,
    }
}

/// Checks a variant of `original`: it is valid, it computes the same, and its facts are true. Says
/// whether the interpreter had a verdict.
fn checker(file: &str, original: &Shader) -> impl Fn(&Shader) -> Result<bool, String> + use<> {
    let given =
        fs::read_to_string(Path::new(file).with_extension("inputs.json")).unwrap_or_default();
    let inputs =
        Inputs::from_json(&given).unwrap().complete(original.module(), original.facts()).unwrap();
    let reference = Reference::of(original, inputs);
    move |variant| {
        variant.verify().map_err(|invalid| invalid.to_string())?;
        let verdict = reference.check(variant, None, Effort::THOROUGH);
        let finding = verdict.findings().next().map(ToString::to_string);
        finding.map_or(Ok(verdict.was_interpreted()), Err)
    }
}

/// Says what went wrong with a sequence, and at which transformation.
fn blame(file: &str, original: &Shader, sequence: &[Message]) -> String {
    let (check, mut replay) =
        (checker(file, original), Replay::new(original.clone(), sequence, Rules::Strict));
    let guilty = sequence.iter().find_map(|message| {
        let problem = replay.feed(message.clone()).then(|| check(&replay.shader).err())??;
        Some(format!(
            "{problem}\nafter {}\n{:?}",
            format::describe(message),
            replay.shader.module()
        ))
    });
    format!("{file}: {}", guilty.unwrap_or_default())
}

/// Runs passes, half of them from the selection, and verifies after each.
fn mutate(
    name: &str,
    shader: &mut Shader,
    donors: &[Donor],
    seed: u64,
    passes: usize,
) -> Vec<Message> {
    let (choices, selected) = (Choices::new(seed), selected());
    let mut ids = FreshIds::above(shader.module(), []);
    let mut proposer = Proposer::new(shader, &mut ids, &choices, policy(donors));
    for _ in 0..passes {
        let entry = if choices.chance(50) {
            choices.pick(&selected).copied()
        } else {
            choices.pick(entries())
        }
        .unwrap();
        proposer.run(entry);
        if let Err(invalid) = proposer.shader().verify() {
            panic!(
                "{name}, seed {seed}, after {}: {invalid}\n{:?}",
                entry.name,
                proposer.shader().module()
            );
        }
    }
    proposer.finish()
}

/// Replays a sequence whose every transformation must apply, and compares with spirv-fuzz's result.
fn conforms(file: &Path) -> Result<(), String> {
    let sequence = format::read_sequence(&fs::read(file).unwrap()).unwrap();
    let name = file.with_extension("").extension().unwrap().display().to_string();
    let replay = Replay::all(
        read_shader(&path(&format!("tests/data/conformance/shaders/{name}.spv"))),
        &sequence,
        Rules::Lenient,
    );
    if let Some(skipped) = replay.skipped.first() {
        return Err(format!("{skipped}\n    {}", format::describe(&sequence[skipped.number - 1])));
    }
    let (actual, expected) = (replay.shader.module(), read_module(&file.with_extension("spv")));
    if actual.to_words()[5..] != expected.to_words()[5..] {
        let differing =
            actual.insts().zip(expected.insts()).find(|(a, e)| a.to_string() != e.to_string());
        return Err(format!("(ours, expected) differ at {differing:?}"));
    }
    replay.shader.verify().map_err(|invalid| invalid.to_string())
}

fn assert_all_conform(files: impl IntoIterator<Item = std::path::PathBuf>) {
    let failure = |file: std::path::PathBuf| {
        Some(format!("{}: {}", file.file_name()?.display(), conforms(&file).err()?))
    };
    let failures: Vec<_> = files.into_iter().filter_map(failure).collect();
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn each_kind_replays_word_for_word() {
    let selected = selected();
    let is_selected = |file: &std::path::PathBuf| {
        let name = file.file_name().unwrap().display().to_string();
        selected.iter().any(|entry| name.starts_with(&format!("{}-", entry.name)))
    };
    assert_all_conform(
        files("tests/data/conformance/kinds", "transformations").into_iter().filter(is_selected),
    );
}

#[test]
fn long_runs_replay_word_for_word() {
    assert_all_conform(files("tests/data/conformance/long", "transformations"));
}

#[test]
fn every_proposer_fires_on_the_seeds() {
    let (donors, seeds) = (
        embedded_donors(),
        files("corpus/seeds", "spv").iter().map(|file| read_shader(file)).collect::<Vec<_>>(),
    );
    let fires = |entry: &Entry, seed: &Shader| {
        let (mut shader, choices) = (seed.clone(), Choices::new(1));
        let mut ids = FreshIds::above(shader.module(), []);
        let fired = Proposer::new(&mut shader, &mut ids, &choices, policy(&donors)).run(entry);
        assert_eq!(shader.verify(), Ok(()), "after {}", entry.name);
        fired
    };
    let mut silent = Vec::new();
    for entry in selected() {
        let count = seeds.iter().filter(|seed| fires(entry, seed)).count();
        println!("{}: {count} of {} seeds", entry.name, seeds.len());
        silent.extend((count == 0).then_some(entry.name));
    }
    assert_eq!(silent, [""; 0]);
}

#[test]
fn variants_are_valid_and_equivalent_and_replay_to_the_same_words() {
    let (donors, subjects) = (embedded_donors(), subjects());
    let mut verdicts = 0;
    for seed in rounds(subjects.len() as u64) {
        let (name, original) = &subjects[seed as usize % subjects.len()];
        let mut variant = original.clone();
        let sequence = mutate(name, &mut variant, &donors, seed, 40);
        assert_eq!(spirv_val(variant.module()), Ok(()), "{name}, seed {seed}");
        match checker(name, original)(&variant) {
            Ok(has_verdict) => verdicts += u64::from(has_verdict),
            Err(_) => panic!("seed {seed}, {}", blame(name, original, &sequence)),
        }
        let replay = Replay::all(original.clone(), &sequence, Rules::Strict);
        assert_eq!(replay.skipped, [], "{name}, seed {seed}");
        assert!(
            replay.shader.module().to_words() == variant.module().to_words(),
            "{name}, seed {seed}"
        );
    }
    assert!(verdicts * 4 >= rounds(subjects.len() as u64).end * 3, "only {verdicts} had a verdict");
}

/// Some mistakes take a chain of ten kinds to show, which only the generator's follow-ups make.
#[test]
fn generated_variants_are_equivalent_and_their_facts_are_true() {
    let (donors, subjects) = (embedded_donors(), subjects());
    for seed in rounds(6) {
        let (name, original) = Choices::new(seed).pick(&subjects).unwrap();
        let mut variant = original.clone();
        let sequence = Generator::new(&donors).generate(&mut variant, seed);
        let is_fine = checker(name, original)(&variant).is_ok();
        assert!(is_fine, "seed {seed}, {}", blame(name, original, &sequence));
    }
}

#[test]
fn any_subsequence_is_equivalent_and_is_valid_even_on_the_wrong_shader() {
    let (donors, subjects) = (embedded_donors(), subjects());
    for seed in rounds(subjects.len() as u64) {
        let choices = Choices::new(seed);
        let (name, original) = &subjects[seed as usize % subjects.len()];
        let mut sequence = mutate(name, &mut original.clone(), &donors, !seed, 30);
        let kept = choices.one_of([70, 90, 97]);
        sequence.retain(|_| choices.chance(kept));
        let variant = Replay::all(original.clone(), &sequence, Rules::Strict).shader;
        assert!(
            checker(name, original)(&variant).is_ok(),
            "seed {seed}, {}",
            blame(name, original, &sequence)
        );
        for (name, shader) in
            [&subjects[seed as usize % subjects.len()], choices.pick(&subjects).unwrap()]
        {
            let replay = Replay::all(shader.clone(), &sequence, Rules::Lenient);
            assert_eq!(replay.shader.verify(), Ok(()), "{name}, seed {seed}");
        }
    }
}

#[test]
fn edits_of_straight_line_code_rebuild_no_analysis() {
    let kinds = "access_chain add_copy_memory add_synonym composite_extract composite_insert \
                 equation_instruction load store mutate_pointer push_id_through_variable \
                 replace_constant_with_uniform replace_copy_object_with_store_load \
                 replace_irrelevant_id vector_shuffle";
    let kinds: Vec<_> = kinds.split_whitespace().collect();
    let builds = |shader: &Shader| {
        shader.module().functions().for_each(|function| _ = shader.analyses().flow(function));
        shader.analyses().calls(shader.module());
        shader.analyses().builds()
    };
    let mut seen = Vec::new();
    for file in files("corpus/seeds", "spv").iter().step_by(4) {
        let (mut variant, choices) = (read_shader(file), Choices::new(2));
        let mut ids = FreshIds::above(variant.module(), []);
        let mut proposer = Proposer::new(&mut variant, &mut ids, &choices, policy(&[]));
        kinds.iter().for_each(|name| _ = proposer.run(Entry::named(name).unwrap()));
        let sequence = proposer.finish();

        let mut replay = Replay::new(read_shader(file), &sequence, Rules::Strict);
        for message in sequence {
            let (name, before) = (message.name(), builds(&replay.shader));
            assert!(replay.feed(message));
            assert!(
                !kinds.contains(&name) || builds(&replay.shader) == before,
                "{name} rebuilt an analysis"
            );
            seen.push(name);
        }
    }
    assert!(kinds.iter().all(|kind| seen.contains(kind)));
}

#[test]
fn fresh_ids_must_be_new_distinct_and_below_the_limit() {
    let t = fixture::Fixture::new("", "OpReturn");
    let undef = |fresh_id| AddGlobalUndef { fresh_id, type_id: t.id("int") };
    t.refuses(undef(t.id("bool")), "%bool is not fresh");
    t.refuses(undef(0), "a fresh id is missing");
    t.refuses(undef(Id::MAX_BOUND), "is not fresh");
    let twice = PushIdThroughVariable {
        value_synonym_id: t.id("new"),
        variable_id: t.id("new"),
        ..Default::default()
    };
    t.refuses(twice, "%new is given as a fresh id twice");
}

#[test]
fn no_substitution_makes_an_index_a_negative_constant() {
    let globals = "%minus = OpConstant %int -1\n%takes_int = OpTypeFunction %void %int";
    let body = "
        OpSelectionMerge %end None
        OpBranchConditional %false %never %end
        %never = OpLabel
        %call = OpFunctionCall %void %f %minus
        OpBranch %next
        %next = OpLabel
        %phi = OpPhi %int %minus %never
        %chain = OpAccessChain %ptr_word %data %int_0 %phi
        OpBranch %end
        %end = OpLabel
        OpReturn
        OpFunctionEnd
        %f = OpFunction %void None %takes_int
        %index = OpFunctionParameter %int
        %f_entry = OpLabel
        %word = OpAccessChain %ptr_word %data %int_0 %index
        OpReturn";
    let globals = format!("OpCapability VariablePointersStorageBuffer\n{globals}");
    let t = fixture::Fixture::new(&globals, body).knowing("synonym phi minus");
    let (block_id, id_use_descriptor) = (t.id("next"), t.operand(t.at("chain"), 2));
    let reason = "%minus would be a negative index";
    t.refuses(MergeBlocks { block_id }, reason);
    t.refuses(InlineFunction { function_call_id: t.id("call"), ..Default::default() }, reason);
    t.refuses(ReplaceIdWithSynonym { id_use_descriptor, synonymous_id: t.id("minus") }, reason);
    let up = PropagateInstructionUp { block_id, ..Default::default() };
    assert!(
        up.check(t.shader.context(Rules::Lenient))
            .err()
            .unwrap()
            .to_string()
            .contains("negative index")
    );
}
