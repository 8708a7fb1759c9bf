use super::*;
use crate::{
    case::Seed,
    check::{Compiler, Rejection, Stages},
    compilers::Naga,
    format::proto::{EquationInstruction, InstructionDescriptor},
    interp,
    ir::Module,
    known::{KnownEntry, KnownList},
    reduce::Meaning,
    session::Tolerance,
    testing::{Names, path, read_module, shader, spirv_val, tool},
};
use spirv::Op;
use std::{
    fs,
    rc::Rc,
    sync::{Arc, atomic::AtomicBool},
};

/// A compiler that writes the second opcode of each pair for the first.
#[derive(Clone, Copy)]
struct Confusing(&'static [(Op, Op)]);

impl Compiler for Confusing {
    fn name(&self) -> &str {
        "confusing"
    }

    fn version(&self) -> String {
        "1.0".into()
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let mut module = stages.job.module.clone();
        for inst in stages.job.module.insts() {
            for &(_, to) in self.0.iter().filter(|(from, _)| *from == inst.op()) {
                module.edit().update(inst.handle(), |inst| inst.set_op(to));
            }
        }
        stages.output("spv", &module.to_words());
    }
}

/// A compiler that rejects every module with this opcode.
struct Allergic(Op);

impl Compiler for Allergic {
    fn name(&self) -> &str {
        "allergic"
    }

    fn version(&self) -> String {
        "1.0".into()
    }

    fn compile(&self, stages: &mut Stages<'_>) {
        let found = stages.job.module.insts().find(|inst| inst.op() == self.0);
        let error = |inst: crate::ir::Inst<'_>| Rejection::Error {
            kind: "Sneeze".into(),
            message: inst.to_string(),
        };
        stages.run("compile", || found.map(error).map_or(Ok(()), Err));
    }
}

/// A Case whose seed computes `%y` from `%x`, which is 12, and stores it.
fn case(names: &Names, code: &str) -> Case {
    let body = format!(
        "%in = OpAccessChain %ptr_word %data %int_0 %int_0
         %x = OpLoad %int %in
         {code}
         OpStore %in %y
         OpReturn"
    );
    let inputs = r#"{"buffers": [{"set": 0, "binding": 0, "words": [12, 0, 0, 0, 0, 0, 0, 0]},
        {"set": 0, "binding": 1, "words": [5]}]}"#;
    let module = names.assemble_bytes(&shader("", &body));
    Case::of(Arc::new(Seed {
        name: "planted".into(),
        module,
        facts: Vec::new(),
        inputs: inputs.into(),
        source: None,
    }))
}

fn fate(
    case: &Case,
    compiler: impl Compiler + 'static,
    (known, tolerance): (&KnownList, Tolerance),
    budget: &Budget<'_>,
) -> Result<Fate, SeedError> {
    examine(&mut Session::new(Rc::new(compiler), known.clone(), tolerance), case, budget)
}

fn bug_within(
    case: &Case,
    compiler: impl Compiler + 'static,
    known: &KnownList,
    budget: &Budget<'_>,
) -> Bug {
    match fate(case, compiler, (known, Tolerance::None), budget).unwrap() {
        Fate::Bug(bug) => *bug,
        _ => panic!("there is no finding"),
    }
}

fn bug(case: &Case, compiler: impl Compiler + 'static, known: &KnownList) -> Bug {
    bug_within(case, compiler, known, &Budget::default())
}

fn reduced(bug: &Bug) -> (Module, Inputs) {
    let reduced = bug.reduced.as_ref().unwrap();
    (Module::from_bytes(&reduced.module.0).unwrap(), Inputs::from_json(&reduced.inputs).unwrap())
}

fn has(module: &Module, op: Op) -> bool {
    module.insts().any(|inst| inst.op() == op)
}

#[test]
fn a_wrong_result_is_told_by_its_opcode_and_not_by_what_carries_it() {
    let compiler = Confusing(&[(Op::BitwiseXor, Op::BitwiseOr), (Op::SDiv, Op::SRem)]);
    let through_dot = "%f = OpConvertSToF %float %w
        %v = OpCompositeConstruct %vec2 %f %f
        %d = OpDot %float %v %v
        %y = OpConvertFToS %int %d";
    let (folder, none) = (tempfile::tempdir().unwrap(), KnownList::default());
    let mut reports = Reports::open(folder.path()).unwrap();
    let mut names = Vec::new();
    for carrier in [through_dot, "%y = OpIMul %int %w %int_3"] {
        for culprit in ["%w = OpBitwiseXor %int %x %x", "%w = OpSDiv %int %x %int_2"] {
            let bug =
                bug(&case(&Names::default(), &format!("{culprit}\n{carrier}")), compiler, &none);
            let (module, inputs) = reduced(&bug);
            assert!(interp::run(&module, &inputs).unwrap().undefined().is_none());
            assert_eq!(inputs.to_json().matches("binding").count(), 1);
            names.push(reports.add(bug, &format!("case {}", names.len()), "true").unwrap().name);
        }
    }
    assert!(names[0].ends_with("opbitwisexor") && names[1].ends_with("opsdiv"), "{names:?}");
    assert_eq!(names[..2], names[2..]);
}

#[test]
fn the_rare_opcode_that_two_bugs_pass_through_does_not_join_them() {
    let cause = |culprit: &str| {
        let code = format!("%w = {culprit} %int %x %int_2\n%y = OpBitReverse %int %w");
        let (shader, _) = case(&Names::default(), &code).seed.load().unwrap();
        Cause::of(shader.module(), &Traits::of(shader.module(), shader.analyses()))
    };
    assert!(!cause("OpSDiv").is_like(&cause("OpSMod"), false));
    assert!(cause("OpSDiv").is_like(&cause("OpSDiv"), false));
}

#[test]
fn a_reproducer_stays_defined_though_the_compiler_would_fail_without() {
    let code = "%local = OpCopyObject %int %x\n%y = OpSDiv %int %int_3 %local";
    let bug = bug(&case(&Names::default(), code), Allergic(Op::SDiv), &KnownList::default());
    let (module, inputs) = reduced(&bug);
    assert!(interp::run(&module, &inputs).is_ok(), "{module:?}");
    assert_eq!(bug.reduced.unwrap().meaning, Meaning::Defined);
    let division = module.insts().find(|inst| inst.op() == Op::SDiv).unwrap();
    assert_ne!(division.def_at(1).unwrap().constant_u32(), Some(0));
    assert_eq!(bug.finding.detail, division.to_string());
}

#[test]
fn a_known_finding_keeps_its_entry_and_a_new_one_stays_clear_of_all() {
    let case = case(&Names::default(), "%w = OpSDiv %int %x %x\n%y = OpNot %int %w");
    let list = |traits: &str| {
        let json = format!(
            r#"{{"title": "", "signatures": ["allergic/compile: Sneeze"], "traits": [{traits}]}}"#
        );
        KnownList(vec![KnownEntry::read("old", json.as_bytes()).unwrap()])
    };
    let known = bug(&case, Allergic(Op::SDiv), &list(r#""OpSDiv""#));
    assert!(known.finding.known_as.as_deref() == Some("old") && !has(&reduced(&known).0, Op::Not));
    let tolerant = (&list(r#""OpSDiv""#), Tolerance::Known);
    let tolerated = fate(&case, Allergic(Op::SDiv), tolerant, &Budget::default());
    assert!(matches!(tolerated, Ok(Fate::Known(names)) if names.contains("old")));

    let new = bug(&case, Allergic(Op::SDiv), &list(r#""OpNot""#));
    assert!(new.finding.known_as.is_none() && !has(&reduced(&new).0, Op::Not));
}

#[test]
fn a_new_wrong_result_does_not_drift_to_a_known_one_beside_it() {
    let entry = r#"{"title": "", "signatures": ["confusing/spv-result: wrong result"], "traits": ["OpBitwiseXor"]}"#;
    let known = KnownList(vec![KnownEntry::read("xor", entry.as_bytes()).unwrap()]);
    for code in [
        "%w = OpSDiv %int %x %int_2\n%y = OpBitwiseXor %int %w %int_3",
        "%w = OpBitwiseXor %int %x %x\n%v = OpIAdd %int %w %x\n%y = OpSDiv %int %v %int_2",
    ] {
        let compiler = Confusing(&[(Op::BitwiseXor, Op::BitwiseOr), (Op::SDiv, Op::SRem)]);
        let bug = bug(&case(&Names::default(), code), compiler, &known);
        let (module, _) = reduced(&bug);
        assert_eq!(bug.finding.known_as, None);
        assert!(has(&module, Op::SDiv) && !has(&module, Op::BitwiseXor), "{module:?}");
    }
}

#[test]
fn a_false_fact_is_ours_and_its_sequence_shrinks() {
    let names = Names::default();
    let mut case = case(&names, "%y = OpNot %int %x");
    let x = names.id("x").get();
    let negate = |fresh_id| {
        let target = InstructionDescriptor {
            base_instruction_result_id: x,
            target_instruction_opcode: Op::Store as u32,
            num_opcodes_to_ignore: 0,
        };
        EquationInstruction {
            fresh_id,
            opcode: Op::SNegate as u32,
            in_operand_id: vec![x],
            instruction_to_insert_before: Some(target),
        }
        .into()
    };
    case.steps.push(Step { pass: String::new(), transformations: vec![negate(500), negate(501)] });
    assert_eq!(bug(&case, Allergic(Op::SNegate), &KnownList::default()).transformations, (2, 1));

    let fact = format!(
        r#"{{"fact": [{{"blockIsDeadFact": {{"blockId": {}}}}}]}}"#,
        names.id("entry").get()
    );
    Arc::make_mut(&mut case.seed).facts = crate::format::read_facts(fact.as_bytes()).unwrap();
    let ours = bug(&case, Allergic(Op::SNegate), &KnownList::default());
    assert!(ours.finding.is_ours() && ours.reduced.is_none() && ours.transformations.1 == 0);
}

#[test]
fn a_budget_ends_the_search_with_a_reproducer() {
    let (case, stop) = (case(&Names::default(), "%y = OpNot %int %x"), AtomicBool::new(true));
    for (budget, tests) in [(Budget::default().calls(3), 3), (Budget::default().until(&stop), 0)] {
        let bug = bug_within(&case, Allergic(Op::Not), &KnownList::default(), &budget);
        assert!(bug.is_cut_short && bug.tests == tests && has(&reduced(&bug).0, Op::Not));
    }
}

#[test]
fn a_seed_that_spirv_val_rejects_is_invalid_and_nobody_s_bug() {
    let mut case = case(&Names::default(), "%y = OpNot %int %x");
    // `verify` leaves block layouts to spirv-val, and the compiler needs the load to stay.
    let mut module = Module::from_bytes(&case.seed.module).unwrap();
    let offset = module.insts().find(|inst| inst.op() == Op::MemberDecorate).unwrap().handle();
    module.edit().update(offset, |inst| inst.operands[3] = crate::ir::Operand::Literal(2));
    assert!(spirv_val(&module).is_err());
    *Arc::make_mut(&mut case.seed) = Seed { module: module.to_bytes(), ..Seed::default() };
    let lists = (&KnownList::default(), Tolerance::None);
    let error =
        fate(&case, Allergic(Op::Load), lists, &Budget::default()).err().unwrap().to_string();
    assert!(error.contains("is invalid") && error.contains("offset 2"), "{error}");
}

#[test]
fn a_killed_update_is_finished_and_the_smaller_reproducer_is_kept() {
    let (folder, none) = (tempfile::tempdir().unwrap(), KnownList::default());
    let case = case(&Names::default(), "%y = OpNot %int %x");
    let small = bug(&case, Allergic(Op::Not), &none);
    let large = bug_within(&case, Allergic(Op::Not), &none, &Budget::default().calls(0));
    let mut reports = Reports::open(folder.path()).unwrap();
    let added = [(&large, "a"), (&small, "b"), (&large, "c"), (&large, "a")]
        .map(|(bug, origin)| reports.add(bug.clone(), origin, origin).unwrap());
    assert_eq!(added.each_ref().map(|added| added.is_new), [true, false, false, false]);

    let report = folder.path().join(&added[0].name);
    let text = fs::read(report.join("report.md")).unwrap();
    fs::rename(report.join("report.json"), report.join("pending.json")).unwrap();
    fs::write(report.join("report.md"), "cut sho").unwrap();
    fs::remove_file(folder.path().join("index.md")).unwrap();
    let reports = Reports::open(folder.path()).unwrap();
    let [kept] = reports.all() else { panic!("there must be one report") };
    assert_eq!((kept.origins.join(""), kept.command.as_str()), ("abc".into(), "b"));
    assert_eq!(fs::read(report.join("report.md")).unwrap(), text);
    assert!(fs::read_to_string(folder.path().join("index.md")).unwrap().contains(&kept.name));

    fs::write(report.join("report.json"), r#"{"version": 2}"#).unwrap();
    assert!(Reports::open(folder.path()).err().unwrap().to_string().contains("format version 2"));
}

#[test]
fn each_known_bug_reduces_to_a_listing_that_assembles_to_its_module() {
    let known = KnownList::embedded();
    // A reduction through a helper would take too long.
    for entry in known.0.iter().filter(|entry| entry.helpers().next().is_none()) {
        let file = path(&format!("corpus/known/{}.spv", entry.name));
        let folder = tempfile::tempdir().unwrap();
        let mut reports = Reports::open(folder.path()).unwrap();
        let inputs = fs::read_to_string(file.with_extension("inputs.json")).unwrap_or_default();
        let seed = Seed { module: read_module(&file).to_bytes(), inputs, ..Seed::default() };
        let case = Case { options: entry.options.clone(), ..Case::of(Arc::new(seed)) };
        let bug = bug(&case, Naga, &known);
        let (module, _) = reduced(&bug);
        assert!(matches!(bug.reduced.as_ref().unwrap().validation, Validation::Accepted(_)));
        let entry = bug.finding.known_as.clone().unwrap();
        let name = reports.add(bug, "", "").unwrap().name;
        assert_eq!(name, entry);

        let text = fs::read_to_string(folder.path().join(&name).join("reduced.spvasm")).unwrap();
        let flags = text.lines().next().unwrap().split(' ').skip(2);
        let args = Vec::from_iter(flags.chain(["-", "-o", "-"]));
        let assembled = tool("spirv-as", &args, text.as_bytes());
        assert!(assembled.stdout.get(20..) == module.to_bytes().get(20..), "{name}");
    }
}
