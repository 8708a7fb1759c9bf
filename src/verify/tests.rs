//! Holds `verify` against spirv-val: on valid modules, on each family's cases, and on mutants.

mod incremental;
mod mutants;

use super::*;
use crate::{
    ir::{Instruction, Operand},
    testing::{Names, files, read_module, shader, spirv_val, spirv_val_with},
};
use std::collections::BTreeSet;

/// The rule that is broken, if any, then the globals and the body for [`shader`]. A ` | ` ends a
/// line, and a last `OpReturn` is added.
pub(super) type Case = (Option<Rule>, &'static str, &'static str);

const FAMILIES: &[&[Case]] = &[
    access::CASES,
    arithmetic::CASES,
    atomics::CASES,
    branches::CASES,
    composites::CASES,
    constants::CASES,
    decorations::CASES,
    entry_points::CASES,
    functions::CASES,
    glsl::CASES,
    ids::CASES,
    images::CASES,
    layout::CASES,
    pointers::CASES,
    stages::CASES,
    types::CASES,
    variables::CASES,
];

fn text(globals: &str, body: &str) -> String {
    shader(&globals.replace(" | ", "\n"), &format!("{}\nOpReturn", body.replace(" | ", "\n")))
}

fn assemble(globals: &str, body: &str) -> Module {
    Names::default().assemble(&text(globals, body))
}

/// A body from blocks like `a b c`: a label, then its targets. `if:M`, `switch:M` or `loop:M:C`
/// after the label makes it a header. The entry block branches to the first.
pub fn flow(graph: &str) -> String {
    let mut body = format!("OpBranch %{}\n", graph.split([' ', ';']).next().unwrap());
    for block in graph.split(';') {
        let mut words = block.split_whitespace().peekable();
        body += &format!("%{} = OpLabel\n", words.next().unwrap());
        let header: Vec<_> = words.next_if(|w| w.contains(':')).unwrap_or("").split(':').collect();
        body += &match header[..] {
            [_, merge] => format!("OpSelectionMerge %{merge} None\n"),
            [_, merge, target] => format!("OpLoopMerge %{merge} %{target} None\n"),
            _ => String::new(),
        };
        body += &match &words.collect::<Vec<_>>()[..] {
            [default, cases @ ..] if header[0] == "switch" => {
                let cases: String = (0..).zip(cases).map(|(n, to)| format!(" {n} %{to}")).collect();
                format!("OpSwitch %int_0 %{default}{cases}\n")
            }
            [] => "OpReturn\n".into(),
            [to] => format!("OpBranch %{to}\n"),
            targets => format!("OpBranchConditional %true %{} %{}\n", targets[0], targets[1]),
        };
    }
    body + "%last = OpLabel"
}

fn verdict(module: &Module) -> Result<(), Invalid> {
    verify_edited(module, &Analyses::default(), Options::default())
}

fn broken_rule(module: &Module) -> Option<Rule> {
    verdict(module).err().map(|invalid| invalid.rule)
}

#[test]
fn valid_modules_pass() {
    let folders =
        ["conformance/shaders", "conformance/kinds", "conformance/long", "ordinary", "naga-bugs"];
    let data = folders.into_iter().flat_map(|folder| files(&format!("tests/data/{folder}"), "spv"));
    for file in data.chain(files("corpus/seeds", "spv")) {
        assert_eq!(verdict(&read_module(&file)), Ok(()), "{}", file.display());
    }
}

#[test]
fn cases_agree_with_spirv_val() {
    let listed =
        FAMILIES.concat().into_iter().map(|(rule, globals, body)| (rule, globals, body.to_owned()));
    let graphs = structure::GRAPHS.iter().map(|&(rule, graph)| (rule, "", flow(graph)));
    let mut failures = String::new();
    for (rule, globals, body) in listed.chain(graphs) {
        let module = assemble(globals, &body);
        let (ours, theirs) = (verdict(&module), spirv_val(&module));
        if ours.as_ref().err().map(|e| e.rule) != rule || theirs.is_err() != rule.is_some() {
            failures +=
                &format!("{globals}\n{body}\nwanted {rule:?}, got {ours:?} and {theirs:?}\n\n");
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn nested_arrays(depth: u32) -> Module {
    let level = |n| format!("%t{n} = OpTypeArray %t{} %int_1\n", n - 1);
    assemble(
        &format!("%t1 = OpTypeStruct %int\n{}", (2..=depth).map(level).collect::<String>()),
        "",
    )
}

fn nested_selections(depth: u32) -> Module {
    let headers = (0..depth).map(|n| format!("h{n} if:m{n} h{} m{n};", n + 1));
    let merges = (1..depth).rev().map(|n| format!("m{n} m{};", n - 1));
    let graph: String = headers.chain([format!("h{depth};")]).chain(merges).collect();
    assemble("", &flow(&(graph + "m0")))
}

fn parameters(count: usize) -> Module {
    assemble(&format!("%t = OpTypeFunction %void{}", " %int".repeat(count)), "")
}

/// The cases that are too long for a table, that only an edit can make, or that are ours alone.
fn built_cases() -> Vec<(Rule, Result<(), Invalid>)> {
    let edited = |ty: Instruction| {
        let mut module = assemble("", "");
        module.edit().declare(ty);
        verdict(&module)
    };
    let fresh = |op| Instruction::untyped(op, 900);
    let twice = {
        let mut module = assemble("", "");
        let first = module.globals().next().unwrap().get().clone();
        module.edit().declare(first);
        verdict(&module)
    };
    // Two modules that went through as many edits have the same revisions.
    let stale = {
        let (one, other) = (assemble("", &flow("a b; b")), assemble("", &flow("a; b a")));
        let analyses = Analyses::default();
        verify(&one, &analyses, Options::default()).unwrap();
        verify_edited(&other, &analyses, Options::default())
    };
    let lacking = "OpReturn | OpFunctionEnd | %f = OpFunction %void None %t | %b = OpLabel";
    vec![
        (Rule::StaleIndex, twice),
        (Rule::StaleAnalysis, stale),
        (Rule::Grammar, edited(fresh(Op::TypeStruct).literals([1]))),
        (Rule::WordCount, edited(fresh(Op::TypeStruct).ids(vec![1; 65_534]))),
        (Rule::IdBound, edited(Instruction::untyped(Op::TypeStruct, Id::MAX_BOUND))),
        (Rule::TypeDepth, verdict(&nested_arrays(65))),
        (Rule::NestingDepth, verdict(&nested_selections(1024))),
        (Rule::UniversalLimit, verdict(&parameters(256))),
        // spirv-val overlooks a missing parameter.
        (Rule::Signature, verdict(&assemble("%t = OpTypeFunction %void %int", lacking))),
    ]
}

#[test]
fn every_rule_has_a_case() {
    let mut covered: BTreeSet<_> = FAMILIES.concat().iter().filter_map(|case| case.0).collect();
    covered.extend(structure::GRAPHS.iter().filter_map(|case| case.0));
    for (rule, verdict) in built_cases() {
        assert_eq!(verdict.map_err(|invalid| invalid.rule), Err(rule));
        covered.insert(rule);
    }
    assert_eq!(covered, Rule::ALL.iter().copied().collect());
}

#[test]
fn every_rule_is_documented() {
    let page = std::fs::read_to_string(crate::testing::path("docs/verify.md")).unwrap();
    for rule in Rule::ALL {
        assert!(page.contains(&format!("`{rule:?}`")), "{rule:?}");
    }
}

#[test]
fn limits_are_exact() {
    for module in [nested_arrays(64), nested_selections(1023), parameters(255)] {
        assert_eq!(verdict(&module), Ok(()));
    }
    assert!(spirv_val(&parameters(256)).is_err());
}

#[test]
fn the_preamble_is_required() {
    for (section, rule) in [
        (Section::Capabilities, Rule::Capability),
        (Section::MemoryModel, Rule::MemoryModel),
        (Section::EntryPoints, Rule::EntryPoint),
    ] {
        let mut module = assemble("", "");
        let first = module.section(section).next().unwrap().handle();
        module.edit().remove(first);
        assert_eq!(broken_rule(&module), Some(rule));
        assert!(spirv_val(&module).is_err());
    }
}

#[test]
fn options_relax_what_spirv_val_relaxes() {
    let none = Options::default();
    let cases = [
        (
            "--relax-logical-pointer",
            Options { relax_logical_pointer: true, ..none },
            "%p = OpTypePointer Function %ptr_int",
            "%v = OpVariable %p Function",
        ),
        (
            "--relax-struct-store",
            Options { relax_struct_store: true, ..none },
            "%a = OpTypeStruct %int | %b = OpTypeStruct %int | %p = OpTypePointer Function %a",
            "%v = OpVariable %p Function | %x = OpUndef %b | OpStore %v %x",
        ),
        (
            "--before-hlsl-legalization",
            Options { before_hlsl_legalization: true, ..none },
            "%S = OpTypeSampler | %s = OpTypeStruct %S %ptr_int | %p = OpTypePointer Function %s",
            "%v = OpVariable %p Function | %x = OpUndef %s | OpStore %v %x",
        ),
    ];
    for (flag, options, globals, body) in cases {
        let module = assemble(globals, body);
        assert!(verdict(&module).is_err() && spirv_val(&module).is_err(), "{flag}");
        assert_eq!(spirv_val_with(&module, &[flag]), Ok(()));
        assert_eq!(verify(&module, &Analyses::default(), options), Ok(()));
    }
}

#[test]
fn unknown_opcodes_get_the_benefit_of_the_doubt() {
    // An unknown type, a value of it, an integer made from that, and a terminator.
    let module = assemble(
        "%E = OpTypeSampler | !0x0003fff0 %T %int | %u = OpUndef %T | %s = OpTypeStruct %T",
        "%x = OpFAdd %T %u %u | !0x0004fff1 %int %y %x | %z = OpIAdd %int %y %y | !0x0001fff2 | %a = OpLabel",
    );
    assert_eq!(module.insts().filter(|inst| inst.is_unknown()).count(), 3);
    assert_eq!(verdict(&module), Ok(()));
}

#[test]
fn an_error_names_the_cause_and_the_place() {
    let names = Names::default();
    let invalid = verdict(&names.assemble(&text("", "%x = OpIAdd %int %int_1 %int"))).unwrap_err();
    assert_eq!((invalid.rule, invalid.op), (Rule::OperandKind, Some(Op::IAdd)));
    assert_eq!(
        names.named(&invalid.to_string()),
        "%int is no value: `%x = OpIAdd %int %int_1 %int` in block %entry of function %main"
    );
}

#[test]
fn debug_information_may_stand_between_blocks() {
    let names = Names::default();
    let bytes = names.assemble_bytes(&text(
        "OpExtension \"SPV_KHR_non_semantic_info\" | %debug = OpExtInstImport \"NonSemantic.Shader.DebugInfo.100\"",
        "OpBranch %a | %end = OpExtInst %void %debug DebugNoScope | %a = OpLabel",
    ));
    let module = Module::from_bytes(&bytes).unwrap();
    assert_eq!((verdict(&module), spirv_val(&module)), (Ok(()), Ok(())));
    assert_eq!(module.to_bytes(), bytes);
    assert!(!module.is_fresh(names.id("end")));
}
