use super::{
    compiler::{Rejection, Stages},
    finding::Fault,
    judge::Verdict,
    known::KnownEntry,
    *,
};
use crate::{
    corpus,
    facts::Datum,
    interp::Inputs,
    ir::Module,
    testing::{Names, files, path, read_shader, shader, spirv_val},
    transform::Shader,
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

fn judge(
    shader: &Shader,
    inputs: &str,
    compiler: Option<&dyn Compiler>,
    known: &KnownList,
) -> (Judge, Verdict) {
    let inputs =
        Inputs::from_json(inputs).unwrap().complete(shader.module(), shader.facts()).unwrap();
    Judge::start(shader, inputs, compiler, known)
}

fn signatures(verdict: &Verdict) -> Vec<String> {
    verdict.findings().map(|finding| finding.signature.to_string()).collect()
}

fn replace(module: &mut Module, from: Op, to: Op) -> Result<(), Rejection> {
    let inst = module.insts().find(|inst| inst.op() == from).unwrap().handle();
    module.edit().update(inst, |inst| inst.set_op(to));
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
        let mut module = stages.module.clone();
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
        let (_, verdict) = judge(&shader, "", Some(&compiler), &KnownList::default());
        assert_eq!(signatures(&verdict), expected);
        assert!(
            verdict
                .findings()
                .all(|finding| finding.fault == Fault::Compiler("planted 1.0".into()))
        );
    }
}

#[test]
fn a_wrong_result_shows_expected_and_actual() {
    let inputs = r#"{"buffers": [{"set": 0, "binding": 0, "words": [1000, 0, 0, 0, 0, 0, 0, 0]}]}"#;
    let (_, verdict) = judge(
        &subject(&Names::default()),
        inputs,
        Some(&Planted(miscompile)),
        &KnownList::default(),
    );
    let detail = &verdict.findings().next().unwrap().detail;
    assert!(detail.contains("1002") && detail.contains("998"), "{detail}");
}

#[test]
fn a_wrong_transformation_and_false_facts_are_ours() {
    let names = Names::default();
    let seed = subject(&names);
    let (clean, known) = (Planted(|_| Ok(())), KnownList::default());
    let (judge, _) = judge(&seed, "", Some(&clean), &known);
    let after = |fault: &dyn Fn(&mut Module, &mut crate::facts::Facts)| {
        let mut variant = seed.clone();
        variant.tamper(fault);
        let verdict = judge.clone().judge(&variant, Some(&clean), &known);
        assert!(verdict.findings().all(|finding| finding.fault == Fault::Ours));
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

#[test]
fn a_known_entry_needs_its_traits_and_turns_one_check_off() {
    let entry = |traits: &str| {
        let json = format!(
            r#"{{"title": "t", "signatures": ["planted/spv-result: wrong result"], "traits": [{traits}]}}"#
        );
        KnownEntry::read("adds", json.as_bytes()).map(|entry| KnownList(vec![entry]))
    };
    assert!(entry("").unwrap_err().to_string().contains("needs traits"));
    let (shader, compiler) = (subject(&Names::default()), Planted(miscompile));
    for (traits, expected) in [
        (r#""OpFAdd | OpIAdd on signed""#, Some("adds")),
        (r#""OpIAdd", "OpIAdd on unsigned""#, None),
    ] {
        let known = entry(traits).unwrap();
        let (mut judge, verdict) = judge(&shader, "", Some(&compiler), &known);
        assert_eq!(verdict.findings().next().unwrap().known_as.as_deref(), expected);
        let checks: Vec<_> = judge
            .judge(&shader, Some(&compiler), &known)
            .outcomes
            .into_iter()
            .map(|(check, _)| check)
            .collect();
        assert_eq!(checks, ["morph/run", "planted/compile", "planted/spv-valid"]);
    }
}

/// The names of all entries that match each finding of naga on a module.
fn matches(shader: &Shader, inputs: &str, known: &KnownList) -> Vec<(String, Vec<String>)> {
    let (_, verdict) = judge(shader, inputs, Some(&Naga), known);
    let traits = Traits::of(shader.module(), shader.analyses());
    let names = |finding: &Finding| {
        known.matching(&finding.signature, &traits).map(|entry| entry.name.clone()).collect()
    };
    verdict.findings().map(|finding| (finding.signature.to_string(), names(finding))).collect()
}

#[test]
fn every_known_entry_is_valid_still_reproduces_and_matches_no_other() {
    let known = KnownList::embedded();
    assert_eq!(known.0.len(), files("corpus/known", "spvasm").len());
    for entry in &known.0 {
        let name = &entry.name;
        let shader = read_shader(&path(&format!("corpus/known/{name}.spv")));
        assert_eq!(spirv_val(shader.module()), Ok(()), "{name}");
        let found = matches(
            &shader,
            str::from_utf8(corpus::KNOWN.read(name, "inputs.json")).unwrap(),
            &known,
        );
        assert!(
            found.iter().any(|(_, names)| names.contains(name)),
            "{name} no longer reproduces; if naga has fixed it, remove the entry"
        );
        // Some shapes cannot avoid another bug at another stage.
        assert!(found.iter().all(|(_, names)| names.len() == 1), "{name}: {found:?}");
        let first = known.0.iter().find(|other| Some(&other.name) == entry.same_cause_as.as_ref());
        assert_eq!(
            first.is_some_and(|first| first.same_cause_as.is_none()),
            entry.same_cause_as.is_some(),
            "{name}"
        );
    }
}

#[test]
fn each_module_that_naga_gets_wrong_matches_its_own_entry() {
    let (known, inputs) = (
        KnownList::embedded(),
        fs::read_to_string(path("tests/data/conformance/inputs.json")).unwrap(),
    );
    for file in files("tests/data/naga-bugs", "spv") {
        let name = file.file_stem().unwrap().display().to_string();
        let found = matches(&read_shader(&file), &inputs, &known);
        // Vulkan lets an implementation assume that there are no NaNs.
        assert_eq!(found.is_empty(), name == "unordered_compare_nan", "{name}: {found:?}");
        assert!(found.iter().all(|(_, names)| *names == [name.clone()]), "{name}: {found:?}");
    }
}

#[test]
fn most_seeds_pass_every_check_and_none_fails_in_a_new_way() {
    let (known, seeds) = (KnownList::embedded(), files("corpus/seeds", "spv"));
    let mut passing = 0;
    for file in &seeds {
        let inputs = fs::read_to_string(file.with_extension("inputs.json")).unwrap();
        let (_, verdict) = judge(&read_shader(file), &inputs, Some(&Naga), &known);
        assert!(
            verdict.was_interpreted() && verdict.findings().all(|f| f.known_as.is_some()),
            "{}: {verdict:?}",
            file.display()
        );
        passing += usize::from(verdict.is_pass() && verdict.outcomes.len() == 15);
    }
    assert!(seeds.len() >= 24 && passing * 10 >= seeds.len() * 8, "{passing} of {}", seeds.len());
}

#[test]
fn the_docs_list_every_known_entry() {
    let (page, known) =
        (fs::read_to_string(path("docs/findings.md")).unwrap(), KnownList::embedded());
    assert_eq!(page.matches("](../corpus/known/").count(), known.0.len());
    for KnownEntry { name, title, .. } in &known.0 {
        assert!(
            page.contains(&format!("| [{name}](../corpus/known/{name}.spvasm) | {title} |")),
            "{name}"
        );
    }
}
