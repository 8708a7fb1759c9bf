use super::*;
use crate::{
    case::{Case, CaseError, Form, MAX_STEPS, Plan, Proposal, Seed, Step},
    check::{Pace, Rejection, Stages},
    format,
    known::KnownEntry,
    testing::{files, path},
    transform::{Choices, Entry, Replay, Rules},
};
use spirv::Op;
use std::{cell::Cell, fs};

const ROOMY: usize = 65536;

fn harness(compiler: impl Compiler + 'static, known: KnownList, tolerance: Tolerance) -> Harness {
    Harness::with(Session::new(Rc::new(compiler), known, tolerance))
}

fn naga() -> Harness {
    harness(Naga, KnownList::embedded(), Tolerance::Known)
}

fn pin(plan: &Plan) -> Case {
    Session::engine().pinner().pin_plan(plan).case
}

fn proposal(name: &str, choices: u64) -> Proposal {
    Proposal::of(Entry::named(name).unwrap(), choices)
}

fn plan(passes: &[&str]) -> Plan {
    Plan {
        seed: 0,
        options: 0,
        steps: passes.iter().zip(0..).map(|(name, choices)| proposal(name, choices)).collect(),
    }
}

/// Fuzzes as libFuzzer would, but keeps every input that the harness accepts.
fn fuzz(harness: &mut Harness, max_size: usize, rounds: u32) -> Vec<Vec<u8>> {
    let choices = Choices::new(0);
    let mut corpus = vec![Vec::new()];
    for round in 0..rounds {
        let parent = &corpus[corpus.len() - 1 - choices.below(corpus.len().min(4))];
        let mutant = harness.mutator.mutate(&mut harness.session, parent, max_size, round);
        assert!(mutant.len() <= max_size);
        let input = Input::from_bytes(&mutant);
        let walk = harness.walk(&input).unwrap();
        assert!(walk.hit.is_none(), "{:?}{input:?}", walk.hit.map(|hit| hit.finding));
        if walk.is_clear() {
            corpus.push(mutant);
        }
    }
    corpus
}

#[test]
fn the_engine_fuzzes_clean_and_most_steps_apply_and_get_a_verdict() {
    let mut fuzzer = Harness::engine();
    let corpus = fuzz(&mut fuzzer, ROOMY, 150);
    let stats = &fuzzer.session.counters;
    assert!(
        stats.checked > 150
            && stats.applied * 10 >= stats.proposed * 8
            && stats.decided * 10 >= stats.checked * 9,
        "{stats}"
    );

    // Every mutant is pinned: all of it applies, and it draws no overflow id.
    for bytes in &corpus[1..] {
        let Form::Case(case) = Form::from_bytes(bytes) else { panic!("a mutant is no Case") };
        let sequence: Vec<_> = case.transformations().cloned().collect();
        assert!(case.steps.len() <= MAX_STEPS);
        assert_eq!(
            Replay::all(case.seed.load().unwrap().0, &sequence, Rules::Strict).applied,
            sequence
        );
    }
}

#[test]
fn without_room_for_a_case_mutants_stay_plans() {
    let mut fuzzer = naga();
    let corpus = fuzz(&mut fuzzer, 4096, 25);
    assert!(corpus.iter().all(|bytes| matches!(Form::from_bytes(bytes), Form::Plan(_))));
    assert!(fuzzer.session.counters.checked > 15, "{}", fuzzer.session.counters);
}

#[test]
fn a_plan_survives_its_bytes_and_lists_its_steps() {
    let plan = plan(&["split_block", "add_synonym"]);
    let input = Input::from_bytes(&plan.to_bytes());
    assert_eq!(input.form, Form::Plan(plan));
    assert!(format!("{input:?}").contains("step 2: add_synonym"));
}

#[test]
fn a_case_survives_its_bytes_and_damage_is_rejected() {
    let mut fuzzer = Harness::engine();
    let case = Case { unresolved: Some(proposal("load", 9)), ..pin(&plan(&["split_block"])) };
    let bytes = case.to_bytes();
    let input = Input::from_bytes(&bytes);
    assert_eq!(input.form, Form::Case(case));
    assert!(format!("{input:?}").contains("step 1: split_block\n    split_block {"));
    assert_eq!(fuzzer.walk(&input).unwrap().case.steps.len(), 2);

    for at in (12..bytes.len()).step_by(97) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 4;
        for bytes in [&damaged[..], &bytes[..at]] {
            let input = Input::from_bytes(bytes);
            assert_eq!(input.form, Form::Unreadable(CaseError::Damaged));
            assert!(!fuzzer.run(&input));
        }
    }
    let newer = [&bytes[..8], &[3, 0, 0, 0], &bytes[12..]].concat();
    assert_eq!(Form::from_bytes(&newer), Form::Unreadable(CaseError::Newer(3)));
}

#[test]
fn only_a_case_with_other_inputs_needs_version_2() {
    let plain = pin(&plan(&["split_block"]));
    let other = Case { other_inputs: Some(plain.seed.inputs.clone()), ..plain.clone() };
    for (case, version) in [(plain, 1), (other, 2)] {
        let bytes = case.to_bytes();
        assert_eq!(bytes[8..12], [version, 0, 0, 0]);
        assert_eq!(Form::from_bytes(&bytes), Form::Case(case));
    }
}

fn has_constant_condition(stages: &Stages<'_>) -> bool {
    let mut branches = stages.job.module.insts_of(Op::BranchConditional);
    branches.any(|branch| branch.def_at(0).unwrap().constant().is_some())
}

/// Rejects any module with a constant condition, in the way that it is told to.
struct Picky(Rejection);

impl Compiler for Picky {
    fn name(&self) -> &str {
        "picky"
    }

    fn version(&self) -> String {
        "1".into()
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let is_constant = has_constant_condition(stages);
        stages.run("read", || if is_constant { Err(self.0.clone()) } else { Ok(()) });
    }
}

fn picky(rejection: Rejection) -> Harness {
    harness(Picky(rejection), KnownList::default(), Tolerance::Known)
}

#[test]
fn the_report_names_the_guilty_step_however_often_the_input_runs() {
    let mut fuzzer = picky(Rejection::Error { kind: "Constant".into(), message: "no".into() });
    let input =
        Input::from_bytes(&plan(&["add_synonym", "add_dead_block", "add_synonym"]).to_bytes());
    for _ in 0..2 {
        let report = fuzzer.walk(&input).unwrap().hit.unwrap();
        let text = report.to_string();
        assert!(
            text.contains("signature: picky/read: Constant\n")
                && text.contains("guilty step: 2 (add_dead_block)"),
            "{text}"
        );
        assert!(report.token().chars().all(|c| c.is_ascii_lowercase()));
    }
    assert_eq!(
        fuzzer.session.counters.checked, 3,
        "the first step is judged once, and the guilty one twice"
    );
}

/// Copies a module, but cuts short one that has a constant condition.
struct Garbler;

impl Compiler for Garbler {
    fn name(&self) -> &str {
        "garbler"
    }

    fn version(&self) -> String {
        "1".into()
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let mut words = stages.words();
        if has_constant_condition(stages) {
            words.pop();
        }
        stages.run("write", || Ok(()));
        stages.output("spv", &words);
    }
}

#[test]
fn a_mutants_steps_share_the_checks_of_their_outputs_until_one_fails() {
    let mut fuzzer = harness(Garbler, KnownList::default(), Tolerance::Known);
    fuzzer.expects_mutant = true;
    let input = |passes| Input::from_bytes(&plan(passes).to_bytes());
    assert!(
        fuzzer.walk(&input(&["add_synonym", "split_block", "add_synonym"])).unwrap().is_clear()
    );
    let passed = |stage: &str| fuzzer.session.counters.stages[stage].passed;
    assert_eq!((passed("garbler/write"), passed("garbler/spv-result")), (3, 1));

    let walk = fuzzer.walk(&input(&["split_block", "add_dead_block", "add_synonym"])).unwrap();
    let report = walk.hit.unwrap().to_string();
    assert!(report.contains("guilty step: 2 (add_dead_block)"), "{report}");
}

/// Has a check of its output that gets only one turn.
struct Sparing(Cell<bool>);

impl Compiler for Sparing {
    fn name(&self) -> &str {
        "sparing"
    }

    fn version(&self) -> String {
        "1".into()
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        if stages.job.pace != Pace::Bare && has_constant_condition(stages) && self.0.take() {
            let error = Rejection::Error { kind: "Constant".into(), message: "no".into() };
            stages.run("helper", || Err::<(), _>(error));
        }
    }
}

#[test]
fn a_finding_of_a_check_that_takes_turns_outlasts_the_search_for_its_step() {
    let mut fuzzer = harness(Sparing(Cell::new(true)), KnownList::default(), Tolerance::Known);
    fuzzer.expects_mutant = true;
    let input = Input::from_bytes(&plan(&["add_synonym", "add_dead_block"]).to_bytes());
    assert!(fuzzer.walk(&input).unwrap().hit.is_some());
}

#[test]
fn a_mutant_is_run_once_and_a_file_every_time() {
    let mut fuzzer = picky(Rejection::Unsupported(String::new()));
    let input = Input::from_bytes(&plan(&["add_synonym"]).to_bytes());
    for (is_mutant, runs) in [(true, 1), (true, 1), (false, 2)] {
        fuzzer.expects_mutant = is_mutant;
        fuzzer.run(&input);
        assert_eq!(fuzzer.session.counters.runs, runs);
    }
}

#[test]
fn a_step_that_blinds_a_check_keeps_its_input_out() {
    let mut fuzzer = picky(Rejection::Unsupported("constant conditions".into()));
    let mut keeps =
        |passes| fuzzer.walk(&Input::from_bytes(&plan(passes).to_bytes())).unwrap().is_clear();
    assert!(keeps(&["add_synonym"]));
    assert!(!keeps(&["add_synonym", "add_dead_block", "add_synonym"]));
    assert!(!keeps(&["add_synonym", "add_dead_block", "add_synonym"]));
    assert!(fuzzer.session.counters.to_string().contains("3  picky/read: constant conditions"));
}

#[test]
fn a_corpus_of_inputs_that_all_blind_a_check_still_grows() {
    let mut harness = picky(Rejection::Unsupported("constant conditions".into()));
    let old = pin(&plan(&["add_synonym", "add_dead_block", "split_block"]));
    let parent = old.to_bytes();
    assert!(harness.run(&Input::from_bytes(&parent)), "a corpus file stays");
    let heirs = (0..20).filter(|&seed| {
        let mut data = [&parent[..], &[0; ROOMY]].concat();
        let size = harness.mutate(&mut data, parent.len(), ROOMY, seed);
        // A parent that lets its turn pass comes back as it is.
        if data[..size] == parent {
            return false;
        }
        let mutant = Input::from_bytes(&data[..size]);
        let Form::Case(case) = &mutant.form else { panic!("a mutant is no Case") };
        assert!(!case.steps.contains(&old.steps[1]));
        harness.run(&mutant) && case.steps.first() == old.steps.first()
    });
    assert!(heirs.count() >= 5);
}

#[test]
fn some_mutants_get_other_inputs_and_keep_their_own() {
    let mut fuzzer = picky(Rejection::Unsupported(String::new()));
    let parent = pin(&plan(&["add_synonym"]));
    let with_others = (0..100).find_map(|seed| {
        let mutant = fuzzer.mutator.mutate(&mut fuzzer.session, &parent.to_bytes(), ROOMY, seed);
        let Form::Case(case) = Form::from_bytes(&mutant) else { return None };
        case.other_inputs.is_some().then_some(case)
    });
    let mutant = with_others.unwrap();
    assert_ne!(mutant.other_inputs.as_ref(), Some(&parent.seed.inputs));
    assert_eq!(Case { other_inputs: None, ..mutant }, parent);
}

#[test]
fn only_a_mutant_is_rejected_when_a_known_bug_takes_its_result_checks() {
    let entry = r#"{"title": "", "signatures": ["picky/read: Constant"]}"#;
    let known = KnownList(vec![KnownEntry::read("constants", entry.as_bytes()).unwrap()]);
    let input =
        Input::from_bytes(&plan(&["add_synonym", "add_dead_block", "split_block"]).to_bytes());
    for (is_mutant, lost) in [(true, 1), (false, 2)] {
        let compiler = Picky(Rejection::Error { kind: "Constant".into(), message: "no".into() });
        let mut fuzzer = harness(compiler, known.clone(), Tolerance::Known);
        fuzzer.expects_mutant = is_mutant;
        assert_eq!(fuzzer.run(&input), !is_mutant);
        let counters = &fuzzer.session.counters;
        assert_eq!((counters.checked, counters.results_lost), (3, lost));
    }
}

#[test]
fn a_step_that_only_adds_a_known_construct_is_kept() {
    let entry =
        r#"{"title": "", "signatures": ["picky/run: wrong result"], "traits": ["OpCopyMemory"]}"#;
    let known = KnownList(vec![KnownEntry::read("copies", entry.as_bytes()).unwrap()]);
    let compiler = Picky(Rejection::Unsupported(String::new()));
    let mut fuzzer = harness(compiler, known, Tolerance::Known);
    let mut keeps =
        |passes| fuzzer.walk(&Input::from_bytes(&plan(passes).to_bytes())).unwrap().is_clear();
    assert!(keeps(&["split_block", "add_copy_memory"]));
    assert!(!keeps(&["split_block", "add_copy_memory", "add_dead_block"]));
}

#[test]
fn going_on_past_findings_saves_each_that_may_be_another_bug() {
    let rejection = Rejection::Error { kind: "Constant".into(), message: "no".into() };
    let (folder, mut harness) = (tempfile::tempdir().unwrap(), picky(rejection.clone()));
    harness.collector = Some(Collector::new(Some(folder.path().join("found"))));
    let inputs = [&["add_dead_block"][..], &["add_dead_block"], &["wrap_region_in_selection"]];
    assert!(inputs.iter().all(|passes| !harness.run(&Input::from_bytes(&plan(passes).to_bytes()))));
    let saved = fs::read_dir(folder.path().join("found")).unwrap();
    let saved = saved.map(|file| Input::from_bytes(&fs::read(file.unwrap().path()).unwrap()));
    let fails: Vec<_> =
        saved.map(|input| picky(rejection.clone()).walk(&input).unwrap().hit.is_some()).collect();
    assert_eq!(fails, [true, true]);
}

#[test]
fn a_known_finding_is_fatal_only_when_asked() {
    let module = fs::read(path("corpus/known/snegate_unsigned_type.spv")).unwrap();
    let input = Input::from_bytes(&Case::of(Seed { module, ..Seed::default() }.into()).to_bytes());
    assert_eq!(naga().walk(&input).unwrap().known.len(), 1);
    let mut strict = harness(Naga, KnownList::embedded(), Tolerance::None);
    assert_eq!(
        strict.walk(&input).unwrap().hit.unwrap().finding.known_as.as_deref(),
        Some("snegate_unsigned_type")
    );
}

#[test]
fn asked_for_less_the_mutator_drops_steps() {
    let (mut session, case) =
        (Session::engine(), pin(&plan(&["add_synonym", "add_dead_block", "split_block"])));
    let (bytes, passes) =
        (case.to_bytes(), case.steps.iter().map(|step| &step.pass).collect::<Vec<_>>());
    for seed in 0..10 {
        let mutant = Mutator::default().mutate(&mut session, &bytes, bytes.len() - 1, seed);
        let Form::Case(smaller) = Form::from_bytes(&mutant) else { panic!("a mutant is no Case") };
        assert!(
            smaller.steps.len() < 3
                && smaller.steps.iter().all(|Step { pass, .. }| passes.contains(&pass))
        );
    }
}

#[test]
fn the_parsers_take_whole_and_damaged_files_of_every_kind() {
    let (choices, seeds) =
        (Choices::new(5), ["spv", "facts", "json"].map(|kind| files("corpus/seeds", kind)));
    let mut samples: Vec<_> =
        seeds.iter().flat_map(|files| &files[..3]).map(|file| fs::read(file).unwrap()).collect();
    let sequence = format::read_sequence(
        &fs::read(path("tests/data/conformance/long/22.gcd.transformations")).unwrap(),
    )
    .unwrap();
    samples.extend([
        format::sequence_to_bytes(&sequence),
        format::sequence_to_json(&sequence).into_bytes(),
    ]);
    for mut sample in samples {
        for _ in 0..6 {
            assert_eq!(parsers::check(&sample), Ok(()));
            let at = choices.below(sample.len());
            sample[at] ^= 1 << choices.below(8);
        }
    }
}
