//! Runs every rule on extreme values, and tests what routing and rewriting refuse.

use super::{
    code::{Class, Code, Shape, Typed, ones},
    formula::{Argument::*, Writer},
    route::KINDS,
    rules::{self, Rule, Term},
};
use crate::{
    format::proto::detour::Move,
    interp::{self, Inputs, tests::buffer},
    testing::spirv_val,
    transform::{Choices, FreshIds, Policy, Rules, Shader, fixture::Fixture, prelude::*},
};

/// Each invocation reads a row of three numbers, and writes over the first.
fn bench() -> Fixture {
    Fixture::from_text(
        "OpCapability Shader\nOpCapability Int8\nOpCapability Int16\nOpCapability Int64
         OpCapability Float16\nOpCapability Float64
         OpMemoryModel Logical GLSL450
         OpEntryPoint GLCompute %main \"main\" %id
         OpExecutionMode %main LocalSize 1 1 1
         OpDecorate %id BuiltIn GlobalInvocationId
         OpDecorate %rows ArrayStride 32\nOpDecorate %Data Block\nOpMemberDecorate %Data 0 Offset 0
         OpDecorate %data DescriptorSet 0\nOpDecorate %data Binding 0
         %void = OpTypeVoid\n%fn = OpTypeFunction %void
         %uint = OpTypeInt 32 0\n%uvec3 = OpTypeVector %uint 3\n%zero = OpConstant %uint 0
         %long = OpTypeInt 64 0\n%Row = OpTypeVector %long 3
         %rows = OpTypeRuntimeArray %Row\n%Data = OpTypeStruct %rows
         %ptr_id = OpTypePointer Input %uvec3\n%id = OpVariable %ptr_id Input
         %ptr_Data = OpTypePointer StorageBuffer %Data\n%data = OpVariable %ptr_Data StorageBuffer
         %ptr_Row = OpTypePointer StorageBuffer %Row
         %main = OpFunction %void None %fn\n%entry = OpLabel
         %ids = OpLoad %uvec3 %id\n%i = OpCompositeExtract %uint %ids 0
         %place = OpAccessChain %ptr_Row %data %zero %i\n%row = OpLoad %Row %place
         %0 = OpCompositeExtract %long %row 0\n%1 = OpCompositeExtract %long %row 1
         %2 = OpCompositeExtract %long %row 2
         %out = OpCompositeInsert %Row %0 %row 0\nOpStore %place %out
         OpReturn\nOpFunctionEnd",
    )
}

/// The bench with a rule's pattern between the reads and the write, and the pattern's result.
fn with_pattern(t: &Fixture, rule: &Rule, formula: &Formula, own: Shape) -> Option<(Shader, Id)> {
    let ids = NewIds { code: (100..200).collect(), declarations: (200..300).collect() };
    let mut code = Code::new(t.shader.context(Rules::Strict), &Some(ids));
    let mut w = Writer { code: &mut code, formula, own, names: Vec::new() };
    let (long, float_width) = (Shape { width: 64, ..Shape::WORD }, own.width.max(32));
    let call =
        |w: &mut Writer<'_, '_>, op, to, arguments: &[_]| w.call(Opcode::Core(op), to, arguments);
    let resize = |w: &mut Writer<'_, '_>, value, width| {
        call(w, Op::UConvert, Some((Class::Int, width)), &[Value(value)]).unwrap_or(value)
    };
    for (column, [int, boolean, float]) in
        [["x", "b", "f"], ["y", "", "g"], ["z", "a", ""]].into_iter().enumerate()
    {
        let read = Typed { id: t.id(&column.to_string()).into(), shape: long };
        let value = resize(&mut w, read, own.width);
        let value = w.code.cast(value, own.signed).unwrap();
        let mut truth = call(&mut w, Op::SLessThan, None, &[Value(value), Number(0)]).unwrap();
        if matches!(rule.pattern.opcode(), Some(Opcode::Core(Op::Any | Op::All))) {
            let other = w.names.first().map_or(truth, |_| w.names[1].1);
            if column == 2 {
                truth = call(&mut w, Op::CompositeConstruct, None, &[Value(truth), Value(other)])
                    .unwrap();
            }
            w.own.lanes = truth.shape.lanes;
        }
        let real =
            call(&mut w, Op::ConvertSToF, Some((Class::Float, float_width)), &[Value(value)])
                .unwrap();
        w.names.extend([(int, value), (boolean, truth), (float, real)]);
    }
    let result = w.value(&rule.pattern).ok()?;
    let copy = w.code.emit(Opcode::Core(Op::CopyObject), result.shape, &[result]).unwrap();
    w.own.lanes = 1;
    let bits = match copy.shape.class {
        Class::Bool => {
            call(&mut w, Op::Select, None, &[Value(copy), Number(1), Number(0)]).unwrap()
        }
        Class::Float => {
            call(&mut w, Op::Bitcast, Some((Class::Int, float_width)), &[Value(copy)]).unwrap()
        }
        Class::Int => copy,
    };
    let bits = resize(&mut w, bits, 64);
    let bits = code.cast(bits, false).unwrap();
    let (lines, mut shader) = (code.finish().unwrap(), t.shader.clone());
    let out = shader.module().def(t.id("out")).unwrap().operand(0).handle();
    lines.insert(&mut shader.edit(), out.inst);
    shader.edit().set_operand(out, bits.id);
    Some((shader, copy.id))
}

/// Pairs of edge values with a third beside them, and no division that is undefined.
fn rows(choices: &Choices, width: u32, divides: bool) -> Inputs {
    let max = ones(width - 1);
    let edges = [0, 1, 5, max, max + 1, !0, !6, choices.bits()];
    let pairs = edges.into_iter().flat_map(|x| edges.map(|y| (x, y)));
    let rows = pairs.filter(|&(x, y)| {
        !divides || (y & ones(width) > 0 && (x != max + 1 || !y & ones(width) > 0))
    });
    let numbers = rows.flat_map(|(x, y)| [x, y, choices.one_of(edges), 0]);
    let words: Vec<_> = numbers.flat_map(|n| [n as u32, (n >> 32) as u32]).collect();
    let buffers = format!(r#"[{{"set": 0, "binding": 0, "words": {words:?}}}]"#);
    Inputs::from_json(&format!(
        r#"{{"groups": [{}, 1, 1], "buffers": {buffers}}}"#,
        words.len() / 8
    ))
    .unwrap()
}

/// Says whether the rule applied at this width with some choices.
fn holds(
    t: &Fixture,
    rule: &Rule,
    width: u32,
    choices: &Choices,
    make: &dyn Fn(Inst<'_>, Formula) -> Message,
) -> bool {
    let own = Shape { width, signed: choices.chance(50), ..Shape::WORD };
    let policy = Policy {
        features: Features::all(),
        donors: &[],
        excluded: &[],
        for_spirv_fuzz: false,
        max_words: 0,
        max_transformations: 0,
    };
    let (mut scratch, mut ids) = (
        t.shader.clone(),
        FreshIds::above(t.shader.module(), &[AddTypeBoolean { fresh_id: 999 }.into()]),
    );
    let formula = Proposer::new(&mut scratch, &mut ids, choices, policy).any_formula(rule, own);
    let formula =
        if choices.chance(25) { Formula { lanes: 2, lane: 1, ..formula } } else { formula };
    let plain = Formula { is_signed: own.signed, ..formula.clone() };
    let Some((before, copy)) = with_pattern(t, rule, &plain, own) else { return false };
    let (mut message, mut after) =
        (make(before.module().def(copy).unwrap(), formula), before.clone());
    if after.apply(&mut message, Rules::Strict, &mut ids).is_err() {
        return false;
    }
    assert_eq!(after.verify(), Ok(()), "{message:?}");
    if choices.chance(4) {
        assert_eq!(spirv_val(after.module()), Ok(()), "{message:?}");
    }
    let divides =
        matches!(rule.pattern.opcode(), Some(Opcode::Core(op)) if op.is_integer_division());
    let inputs = rows(choices, width, divides);
    let [expected, actual] = [before, after].map(|shader| {
        let outputs = interp::run(shader.module(), &inputs);
        buffer(&outputs.unwrap_or_else(|e| panic!("{e}: {message:?}")), 0)
    });
    let rows = || expected.chunks(8).zip(actual.chunks(8)).filter(|(row, _)| row[0].is_some());
    assert!(rows().count() >= 8, "{message:?}");
    rows().for_each(|(expected, actual)| assert_eq!(expected, actual, "{width} bits, {message:?}"));
    true
}

/// Tries each rule at each width, until it has applied there.
fn all_hold(table: &[Rule], make: impl Fn(Inst<'_>, Formula, &Choices) -> Message) {
    let (t, choices) = (bench(), Choices::new(1));
    for rule in table {
        let make = |copy: Inst<'_>, formula| make(copy, formula, &choices);
        let applied =
            [8, 16, 32, 64].map(|width| (0..8).any(|_| holds(&t, rule, width, &choices, &make)));
        assert!(applied.contains(&true), "{} never applies", rule.text);
    }
}

#[test]
fn every_identity_holds_on_extreme_values() {
    for (table, kind) in KINDS {
        all_hold(table, |copy, formula, choices| {
            let is_int = copy.ty().unwrap().is_int();
            kind(Detour {
                operand: copy.operand(0).describe(),
                formula: Some(formula),
                r#move: if is_int { choices.one_of([0, 0, 1, 2]) } else { 0 },
                distance: choices.bits(),
                width: if is_int && choices.chance(20) {
                    choices.one_of([8, 16, 32, 64])
                } else {
                    0
                },
                fresh_ids: None,
            })
        });
    }
}

#[test]
fn every_form_equals_its_pattern_on_extreme_values() {
    let of = |copy: Inst<'_>, formula| {
        Some(Rewrite { result_id: copy.word(0), formula: Some(formula), fresh_ids: None })
    };
    all_hold(&rules::ARITHMETIC_FORMS, |copy, formula, _| {
        RewriteArithmetic { rewrite: of(copy, formula) }.into()
    });
    all_hold(&rules::LOGIC_FORMS, |copy, formula, _| {
        RewriteLogic { rewrite: of(copy, formula) }.into()
    });
    // A bare name would leave no instruction to take the result's id.
    let mut forms = rules::ARITHMETIC_FORMS.iter().chain(&*rules::LOGIC_FORMS);
    assert!(forms.all(|rule| matches!(rule.result, Term::Call { .. })));
}

fn fixture() -> Fixture {
    let globals = "OpDecorate %rough RelaxedPrecision\n%undef = OpUndef %int";
    let body = "
        %word = OpAccessChain %ptr_word %data %int_0 %int_1
        %x = OpLoad %int %word
        %rough = OpIAdd %int %x %x
        %less = OpSLessThan %bool %x %int_3
        %least = OpSelect %int %less %x %int_3
        %other = OpSelect %int %less %undef %int_3
        %twice = OpIMul %int %x %int_2
        %sum = OpIAdd %int %rough %int_0
        OpSelectionMerge %end None
        OpBranchConditional %less %then %end
        %then = OpLabel
        OpBranch %end
        %nowhere = OpLabel
        %lost = OpIAdd %int %int_1 %int_1
        OpBranch %end
        %end = OpLabel
        %phi = OpPhi %int %x %entry %int_2 %then %lost %nowhere
        OpReturn";
    Fixture::new(globals, body)
}

fn formula(rule: &str) -> Formula {
    Formula { rule: rule.into(), is_signed: true, ..Default::default() }
}

fn detour(t: &Fixture, user: &str, index: usize, formula: Formula) -> Detour {
    Detour { operand: t.operand(t.at(user), index), formula: Some(formula), ..Default::default() }
}

#[test]
fn a_detour_moves_the_value_and_ends_before_a_merge_instruction() {
    let mut t = fixture();
    let fresh_ids =
        Some(NewIds { code: t.ids("u far most near back"), declarations: t.ids("top glsl spare") });
    let unsigned = Formula { is_signed: false, ..formula("x => SMin(x, x)") };
    let detour = Detour {
        r#move: Move::Add.into(),
        distance: 1 << 31,
        fresh_ids,
        ..detour(&t, "phi", 0, unsigned)
    };
    t.apply(RouteThroughArithmetic { detour: Some(detour) });
    t.assert_has("%top = OpConstant %uint 2147483648");
    t.assert_has(
        "%u = OpBitcast %uint %x
         %far = OpIAdd %uint %u %top
         %most = OpExtInst %uint %glsl SMin %far %far
         %near = OpISub %uint %most %top
         %back = OpBitcast %int %near
         OpSelectionMerge %end None",
    );
    t.assert_has("%phi = OpPhi %int %back %entry %int_2 %then %lost %nowhere");
    assert!(t.are_synonyms("x", "back"));
}

#[test]
fn a_detour_needs_a_plain_defined_operand_and_a_rule_that_fits() {
    let t = fixture().knowing("irrelevant int_2");
    let refuses = |detour, reason| t.refuses(RouteThroughBits { detour: Some(detour) }, reason);
    let not = || formula("x => Not(Not(x))");
    refuses(detour(&t, "word", 1, not()), "must stay as it is");
    refuses(detour(&t, "sum", 0, not()), "has a decoration");
    refuses(detour(&t, "twice", 1, not()), "is irrelevant");
    refuses(detour(&t, "phi", 4, not()), "unreachable");
    refuses(detour(&t, "least", 0, not()), "for another type");
    refuses(detour(&t, "less", 0, formula("x => Not(x)")), "rule is unknown");
    refuses(detour(&t, "less", 0, Formula { lanes: 2, lane: 2, ..not() }), "no such lane");
    refuses(Detour { r#move: 9, ..detour(&t, "less", 0, not()) }, "move is unknown");
    refuses(Detour { width: 7, ..detour(&t, "less", 0, not()) }, "no integer has that width");
    refuses(Detour { width: 64, ..detour(&t, "less", 0, not()) }, "lacks a capability");
    let undefined = RouteThroughBits { detour: Some(detour(&t, "other", 1, not())) };
    fixture().apply_leniently(undefined, "may be undefined");
}

#[test]
fn a_rewrite_keeps_the_id_and_needs_its_whole_pattern() {
    let mut t = fixture();
    let of = |t: &Fixture, name, formula| {
        Some(Rewrite { result_id: t.id(name), formula: Some(formula), fresh_ids: None })
    };
    let logic = |t: &Fixture, name, rule| RewriteLogic { rewrite: of(t, name, formula(rule)) };
    let arithmetic =
        |t: &Fixture, name, formula| RewriteArithmetic { rewrite: of(t, name, formula) };
    let (min, shift) = (
        "Select(SLessThan(x, y), x, y) => SMin(x, y)",
        formula("IMul(x, p) => ShiftLeftLogical(x, n)"),
    );
    let negated = || formula("IAdd(x, y) => ISub(x, SNegate(y))");
    t.refuses(logic(&t, "other", min), "%undef does not match");
    t.refuses(logic(&t, "twice", min), "%twice does not match");
    t.refuses(arithmetic(&t, "twice", Formula { shift: 2, ..shift.clone() }), "not the rule's");
    t.refuses(arithmetic(&t, "rough", negated()), "has a decoration");
    t.refuses(arithmetic(&t, "lost", negated()), "is unreachable");
    t.apply(arithmetic(&t, "twice", Formula { shift: 1, ..shift }));
    t.assert_has("%twice = OpShiftLeftLogical %int %x %int_1");
    t.apply(logic(&t, "least", min));
    t.assert_has("%least = OpExtInst %int %1001 SMin %x %int_3");
    let product = "Select(a, x, y) => IAdd(y, IMul(ISub(x, y), Select(a, 1, 0)))";
    t.apply_leniently(logic(&t, "other", product), "may be undefined");
}
