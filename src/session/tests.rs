use super::*;
use crate::{
    check::{Blame, Rejection, Stages},
    compilers::Naga,
    execute::helpers::{self, Helper},
    facts::Datum,
    ir::Module,
    known::KnownEntry,
    testing::{Names, files, path, read_shader, shader, spirv_val},
};
use spirv::Op;
use std::fs;

const BODY: &str = "
    %in = OpAccessChain %ptr_word %data %int_0 %int_0
    %x = OpLoad %int %in
    %sum = OpIAdd %int %x %int_2
    OpBranch %next
    %next = OpLabel
    OpStore %in %sum
    OpReturn";

fn subject(names: &Names) -> Shader {
    Shader::new(names.assemble(&shader("", BODY)), Default::default()).unwrap()
}

fn session(compiler: impl Compiler + 'static, known: KnownList) -> Session {
    Session::new(Rc::new(compiler), known, Tolerance::Known)
}

fn start(session: &Session, shader: &Shader, inputs: &str) -> Start {
    let inputs = Inputs::from_json(inputs).unwrap();
    session.start(shader, inputs.complete(shader.module(), shader.facts()).unwrap())
}

/// The entry behind each finding.
fn entries(verdict: &Verdict) -> Vec<Option<&str>> {
    verdict.findings().map(|finding| finding.known_as.as_deref()).collect()
}

fn signatures(verdict: &Verdict) -> Vec<String> {
    verdict.findings().map(|finding| finding.signature.to_string()).collect()
}

fn replace(module: &mut Module, from: Op, to: Op) -> Result<(), Rejection> {
    let found = module.insts().find(|inst| inst.op() == from).map(|inst| inst.handle());
    found.into_iter().for_each(|inst| module.edit().update(inst, |inst| inst.set_op(to)));
    Ok(())
}

/// A compiler with one planted fault.
struct Planted(fn(&mut Module) -> Result<(), Rejection>);

impl Compiler for Planted {
    fn name(&self) -> &str {
        "planted"
    }

    fn version(&self) -> String {
        "1.0".into()
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let mut module = stages.job.module.clone();
        if stages.run("compile", || self.0(&mut module)).is_some() {
            stages.output("spv", &module.to_words());
        }
    }
}

fn miscompile(module: &mut Module) -> Result<(), Rejection> {
    replace(module, Op::IAdd, Op::ISub)
}

#[test]
fn each_planted_compiler_fault_has_its_own_signature() {
    let cases: [(Planted, &[&str]); 7] = [
        (Planted(|_| Ok(())), &[]),
        (Planted(|_| Err(Rejection::Unsupported("loops".into()))), &[]),
        (
            Planted(|_| Err(Rejection::Error { kind: "Bad".into(), message: "bad %7".into() })),
            &["planted/compile: Bad"],
        ),
        (
            Planted(|module| panic!("lost {} words", module.size())),
            &["planted/compile: panic: lost N words"],
        ),
        (
            Planted(|module| replace(module, Op::Return, Op::Nop)),
            &["planted/spv-valid: Terminator"],
        ),
        (Planted(miscompile), &["planted/spv-result: wrong result"]),
        (
            Planted(|module| replace(module, Op::Return, Op::Unreachable)),
            &["planted/spv-result: wrong result"],
        ),
    ];
    let shader = subject(&Names::default());
    for (compiler, expected) in cases {
        let verdict = start(&session(compiler, KnownList::default()), &shader, "").verdict;
        assert_eq!(signatures(&verdict), expected);
        assert!(
            verdict
                .findings()
                .all(|finding| finding.fault == Blame::Compiler("planted 1.0".into()))
        );
    }
}

/// The subject, after a loop of so many laps that does nothing.
fn after_idle_laps(laps: u32) -> Module {
    let body = format!(
        "OpBranch %start
        %start = OpLabel
        OpBranch %header
        %header = OpLabel
        %lap = OpPhi %int %int_0 %start %more %header
        %more = OpIAdd %int %lap %int_1
        %goes_on = OpSLessThan %bool %more %laps
        OpLoopMerge %after %header None
        OpBranchConditional %goes_on %header %after
        %after = OpLabel {BODY}"
    );
    Names::default().assemble(&shader(&format!("%laps = OpConstant %int {laps}"), &body))
}

#[test]
fn haste_takes_no_slow_output_for_an_endless_one() {
    fn idling<const LAPS: u32>(module: &mut Module) -> Result<(), Rejection> {
        *module = after_idle_laps(LAPS);
        Ok(())
    }
    let shader = subject(&Names::default());
    for (compiler, is_endless) in
        [(Planted(idling::<5000>), false), (Planted(idling::<50_000>), true)]
    {
        let session = session(compiler, KnownList::default());
        let mut trail = start(&session, &shader, "").trail;
        trail.flawed.clear();
        let effort = Effort { is_hasty: true, ..Effort::THOROUGH };
        assert!(trail.reference.check(&shader, session.compiler(), effort).is_hasty);
        assert_eq!(session.judge(&mut trail, &shader, effort).is_pass(), !is_endless);
        assert_eq!(trail.flawed.is_empty(), !is_endless);
    }
}

#[test]
fn a_wrong_result_shows_expected_and_actual() {
    let inputs = r#"{"buffers": [{"set": 0, "binding": 0, "words": [1000, 0, 0, 0, 0, 0, 0, 0]}]}"#;
    let session = session(Planted(miscompile), KnownList::default());
    let verdict = start(&session, &subject(&Names::default()), inputs).verdict;
    let detail = &verdict.findings().next().unwrap().detail;
    assert!(detail.contains("1002") && detail.contains("998"), "{detail}");
}

#[test]
fn a_wrong_transformation_and_false_facts_are_ours() {
    let names = Names::default();
    let seed = subject(&names);
    let session = session(Planted(|_| Ok(())), KnownList::default());
    let trail = start(&session, &seed, "").trail;
    let after = |fault: &dyn Fn(&mut Module, &mut crate::facts::Facts)| {
        let mut variant = seed.clone();
        variant.tamper(fault);
        let verdict = session.judge(&mut trail.clone(), &variant, Effort::THOROUGH);
        assert!(verdict.findings().all(|finding| finding.fault == Blame::Ours));
        signatures(&verdict)
    };
    let [x, sum, two] = ["x", "sum", "int_2"].map(|name| names.id(name));
    assert_eq!(after(&|_, _| ()), [""; 0]);
    assert_eq!(
        after(&|module, _| miscompile(module).unwrap()),
        ["morph/equivalence: wrong result"]
    );
    assert_eq!(
        after(&|_, facts| facts.add_dead(names.id("next"))),
        ["morph/facts: a dead block is entered"]
    );
    assert_eq!(
        after(&|module, facts| _ = facts.add_synonym(module, Datum::whole(x), Datum::whole(sum))),
        ["morph/facts: a synonym is false"]
    );
    assert_eq!(
        after(&|module, facts| _ = facts.add_equation(module, sum, Op::ISub, &[x, two])),
        ["morph/facts: an equation is false"]
    );
}

/// A list with one entry, `old`, that has these fields beside its title.
fn list(fields: &str) -> KnownList {
    let json = format!(r#"{{"title": "t", {fields}}}"#);
    KnownList(vec![KnownEntry::read("old", json.as_bytes()).unwrap()])
}

#[test]
fn a_suspect_is_known_only_if_the_failure_goes_with_its_construct() {
    let code =
        BODY.replace("%sum = OpIAdd %int %x", "%not = OpNot %int %x\n%sum = OpIAdd %int %not");
    let shader = Shader::new(Names::default().assemble(&shader("", &code)), Default::default());
    const WRONG: &str = r#""signatures": ["planted/spv-result: wrong result"]"#;
    const OTHER: &str = r#""signatures": ["planted/compile: Other"]"#;
    for (signatures, more, expected) in [
        (WRONG, r#""traits": ["OpFAdd | OpIAdd on signed"]"#, Some("old")),
        (WRONG, r#""traits": ["OpIAdd", "OpIAdd on unsigned"]"#, None),
        // Its result is what the guilty instruction takes.
        (WRONG, r#""traits": ["OpNot"]"#, None),
        (OTHER, r#""traits": ["OpIAdd"]"#, Some("old")),
        (OTHER, r#""traits": ["OpIAdd"], "kinds": ["compile"]"#, None),
        (OTHER, r#""traits": ["OpIAdd"], "stages": ["compile"]"#, Some("old")),
        (OTHER, r#""traits": ["OpIAdd"], "stages": ["link"]"#, None),
        (OTHER, r#""traits": []"#, None),
        (r#""signatures": ["other/result: wrong result"]"#, r#""traits": ["OpIAdd"]"#, None),
        (r#""signatures": []"#, r#""traits": ["OpIAdd"]"#, None),
    ] {
        let session = session(Planted(miscompile), list(&format!("{signatures}, {more}")));
        let verdict = start(&session, shader.as_ref().unwrap(), "").verdict;
        assert_eq!(entries(&verdict), [expected], "{signatures}, {more}");
    }
}

#[test]
fn a_failure_that_leaves_only_a_permitted_difference_has_gone() {
    let body = format!(
        "%quotient = OpFDiv %float %float_1 %nearly_one
        %bits = OpBitcast %int %quotient
        %other = OpAccessChain %ptr_word %data %int_0 %int_1
        OpStore %other %bits
        {BODY}"
    );
    let module =
        Names::default().assemble(&shader("%nearly_one = OpConstant %float 1.0000001", &body));
    let compiler = Planted(|module| miscompile(module).and(replace(module, Op::FDiv, Op::FMul)));
    let known = list(r#""signatures": ["planted/compile: Other"], "traits": ["OpIAdd"]"#);
    let (session, shader) =
        (session(compiler, known), Shader::new(module, Default::default()).unwrap());
    let Start { trail, verdict } = start(&session, &shader, "");
    let finding = verdict.findings().next().unwrap();
    let path = verdict.path_to(finding);
    let experiment = session.experiment(finding, &path, trail.inputs()).unwrap();
    assert!(
        matches!(experiment.remove_suspects(&shader), Attribution::Known(name) if name == "old")
    );
}

#[test]
fn a_construct_with_no_remedy_is_settled_by_reduction() {
    let code = BODY.replace(
        "OpBranch %next",
        "OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %next %loop None
        OpBranchConditional %false %loop %next",
    );
    let shader = Shader::new(Names::default().assemble(&shader("", &code)), Default::default());
    let hates_loops = |module: &mut Module| match module.insts().any(|it| it.op() == Op::LoopMerge)
    {
        true => Err(Rejection::Error { kind: "Loop".into(), message: String::new() }),
        false => Ok(()),
    };
    for (compiler, expected) in [(Planted(hates_loops), Some("old")), (Planted(miscompile), None)] {
        let known =
            list(r#""signatures": ["planted/compile: X"], "traits": ["single-block loop"]"#);
        let verdict = start(&session(compiler, known), shader.as_ref().unwrap(), "").verdict;
        assert_eq!(entries(&verdict), [expected]);
    }
}

#[test]
fn a_malformed_entry_is_refused() {
    for (fields, cause) in [
        (r#""signatures": ["a/b: wrong result"]"#, "needs traits"),
        (r#""signatures": ["wrong"]"#, "not of the form"),
        (r#""signatures": [], "traits": ["OpSDiv | OpSDvi"]"#, "`OpSDvi`"),
        (r#""signatures": [], "traits": ["OpSDiv to nothing"]"#, "no trait is called"),
        (r#""signatures": [], "traits": [""]"#, "no trait is called"),
        (r#""signatures": [], "kinds": ["crash"]"#, "unknown variant"),
    ] {
        let error = KnownEntry::read("e", format!(r#"{{"title": "", {fields}}}"#).as_bytes());
        assert!(error.unwrap_err().to_string().contains(cause), "{fields}");
    }
}

#[test]
fn a_known_failure_turns_off_only_the_stages_below_it() {
    let session = session(Naga, KnownList::embedded());
    let shader = read_shader(&path("corpus/known/call_result_in_continue.spv"));
    let Start { mut trail, .. } = start(&session, &shader, "");
    let verdict = session.judge(&mut trail, &shader, Effort::THOROUGH);
    assert_eq!(entries(&verdict), [Some("call_result_in_continue")]);
    assert_eq!(verdict.stages.iter().filter(|it| it.id.stage.ends_with("-result")).count(), 3);
    let path = verdict.path_to(verdict.findings().next().unwrap());
    let stages: Vec<_> = path.iter().map(|check| &*check.stage).collect();
    assert_eq!(stages, ["spv-in", "validate", "overrides", "glsl-out"]);
}

#[test]
fn an_output_with_a_needless_layout_is_still_run() {
    let shader = read_shader(&path("corpus/known/workgroup_array_stride.spv"));
    let verdict = start(&session(Naga, KnownList::embedded()), &shader, "").verdict;
    assert_eq!(entries(&verdict), [Some("workgroup_array_stride"); 3]);
    assert_eq!(verdict.equal_results().count(), 3);
}

/// The checks of an entry's reproducer, under its options and with the helpers that it takes.
fn reproduced(session: &Session, entry: &KnownEntry) -> Verdict {
    let mut chosen: Vec<_> = entry.helpers().collect();
    if !chosen.is_empty() || !entry.options.is_empty() {
        // These give the second opinions.
        chosen.extend([Helper::Mesa, Helper::Tint, Helper::Cross, Helper::Glslang]);
    }
    helpers::choose(&chosen);
    let (shader, inputs) = entry.reproducer().unwrap();
    let setup = Setup { options: &entry.options, ..Setup::default() };
    session.start_with(&shader, Reference::of(&shader, inputs), setup).verdict
}

#[test]
fn every_known_entry_is_valid_and_is_shown_to_be_behind_its_reproducer() {
    let (known, session) = (KnownList::embedded(), session(Naga, KnownList::embedded()));
    assert_eq!(known.0.len(), files("corpus/known", "spvasm").len());
    let mut wrong = Vec::new();
    for entry in &known.0 {
        let (name, (shader, _)) = (&entry.name, entry.reproducer().unwrap());
        assert_eq!(spirv_val(shader.module()), Ok(()), "{name}");
        let verdict = reproduced(&session, entry);
        let own = verdict.findings().find(|it| entry.signatures.contains(&it.signature));
        let own = own.unwrap_or_else(|| panic!("{name} no longer reproduces; is it fixed?"));
        // Some shapes cannot avoid another bug at another stage.
        let named = known.0.iter().find(|other| Some(&other.name) == own.known_as.as_ref());
        let is_own = |it: &KnownEntry| it.name == *name || it.same_cause_as.as_ref() == Some(name);
        if !named.is_some_and(is_own) || entries(&verdict).contains(&None) {
            wrong.push(format!("{name}: {:?}", entries(&verdict)));
        }
        if own.detail.contains("No second route") {
            wrong.push(format!("{name}: {}", own.detail));
        }
        let first = known.0.iter().find(|other| Some(&other.name) == entry.same_cause_as.as_ref());
        assert_eq!(
            first.is_some_and(|first| first.same_cause_as.is_none()),
            entry.same_cause_as.is_some(),
            "{name}"
        );
    }
    assert_eq!(wrong, [""; 0]);
}

#[test]
fn no_entry_explains_the_reproducer_of_another_cause() {
    // The reproducer of the first fails in an instruction that is the construct of the second.
    const OVERLAPS: [(&str, &str); 3] = [
        ("constant_64_bit_conversion", "conversion_of_other_sign"),
        ("double_not_enabled_in_wgsl", "smod_large_operand"),
        ("image_element_used_after_loop", "sampler_used_after_loop"),
    ];
    let (all, mut hidden) = (KnownList::embedded(), Vec::new());
    let cause = |entry: &KnownEntry| entry.same_cause_as.clone().unwrap_or(entry.name.clone());
    for entry in &all.0 {
        let others = all.0.iter().filter(|other| cause(other) != cause(entry)).cloned().collect();
        let verdict = reproduced(&session(Naga, KnownList(others)), entry);
        let own = verdict.findings().find(|it| entry.signatures.contains(&it.signature)).unwrap();
        hidden.extend(own.known_as.clone().map(|other| (entry.name.as_str(), other)));
    }
    assert_eq!(hidden, OVERLAPS.map(|(entry, other)| (entry, other.to_owned())));
}

#[test]
fn each_module_that_naga_gets_wrong_is_known_as_its_own_entry() {
    let session = session(Naga, KnownList::embedded());
    let inputs = fs::read_to_string(path("tests/data/conformance/inputs.json")).unwrap();
    for file in files("tests/data/naga-bugs", "spv") {
        let name = file.file_stem().unwrap().display().to_string();
        let verdict = start(&session, &read_shader(&file), &inputs).verdict;
        let found = entries(&verdict);
        // Vulkan lets an implementation assume that there are no NaNs.
        assert_eq!(found.is_empty(), name == "unordered_compare_nan", "{name}: {found:?}");
        assert!(found.iter().all(|entry| *entry == Some(&name)), "{name}: {found:?}");
    }
}

#[test]
fn most_seeds_pass_and_none_fails_in_a_new_way() {
    let (session, seeds) = (session(Naga, KnownList::embedded()), files("corpus/seeds", "spv"));
    let mut passing = 0;
    for file in &seeds {
        let inputs = fs::read_to_string(file.with_extension("inputs.json")).unwrap();
        let verdict = start(&session, &read_shader(file), &inputs).verdict;
        assert!(
            (verdict.was_interpreted() || file.display().to_string().contains("/empty"))
                && !entries(&verdict).contains(&None),
            "{}: {verdict:?}",
            file.display()
        );
        let is_compared = verdict.equal_results().count() >= 2;
        passing += usize::from(is_compared && verdict.findings().next().is_none());
    }
    assert!(seeds.len() >= 24 && passing * 10 >= seeds.len() * 8, "{passing} of {}", seeds.len());
}
