use super::{super::componentwise::Componentwise, *};
use crate::{
    testing::spirv_val,
    transform::{FreshIds, Rules},
};

/// Opcodes, by the types of their result and operands. `w` is a word that stays a scalar.
const OPERATIONS: &[(&str, &str)] = &[
    ("ii", "OpSNegate OpNot OpBitReverse OpBitCount SAbs SSign FindILsb FindSMsb FindUMsb"),
    (
        "iii",
        "OpIAdd OpISub OpIMul OpSDiv OpSRem OpSMod OpBitwiseOr OpBitwiseXor OpBitwiseAnd SMin SMax",
    ),
    ("iiu", "OpShiftLeftLogical OpShiftRightLogical OpShiftRightArithmetic"),
    ("uuu", "OpUDiv OpUMod UMin UMax"),
    ("iiii", "SClamp UClamp"),
    ("iiiww", "OpBitFieldInsert"),
    ("iiww", "OpBitFieldSExtract OpBitFieldUExtract"),
    ("bii", "OpIEqual OpINotEqual OpUGreaterThan OpSGreaterThan OpULessThanEqual OpSLessThanEqual"),
    ("bff", "OpFOrdEqual OpFUnordNotEqual OpFOrdLessThan OpFUnordGreaterThanEqual"),
    ("bf", "OpIsNan OpIsInf"),
    ("bb", "OpLogicalNot"),
    ("bbb", "OpLogicalAnd OpLogicalOr OpLogicalEqual OpLogicalNotEqual"),
    ("ibii", "OpSelect"),
    ("if", "OpConvertFToS OpBitcast"),
    ("uf", "OpConvertFToU"),
    ("fi", "OpConvertSToF OpConvertUToF"),
    (
        "ff",
        "OpFNegate OpQuantizeToF16 Round RoundEven Trunc FAbs FSign Floor Ceil Fract Radians Degrees",
    ),
    (
        "ff",
        "Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Exp Log Exp2 Log2 Sqrt InverseSqrt",
    ),
    ("fff", "OpFAdd OpFSub OpFMul OpFDiv OpFRem OpFMod Atan2 Pow FMin FMax NMin NMax Step"),
    ("ffff", "FClamp NClamp FMix SmoothStep Fma"),
    ("ffi", "Ldexp"),
];

fn operations() -> impl Iterator<Item = (&'static str, &'static str)> {
    OPERATIONS.iter().flat_map(|&(types, names)| names.split(' ').map(move |name| (types, name)))
}

/// A shader that does each operation as `%rN` on the numbers given for it, and hashes the results.
fn all_operations(numbers: impl Fn(usize, usize) -> i32) -> Fixture {
    let name = |ty| match ty {
        'b' => "bool",
        'u' => "uint",
        'f' => "float",
        _ => "int",
    };
    let mut globals = "%glsl = OpExtInstImport \"GLSL.std.450\"\n".to_owned();
    for (ty, lanes) in "biuf".chars().flat_map(|ty| [(name(ty), 2), (name(ty), 3)]) {
        if lanes == 3 || !matches!(ty, "int" | "float") {
            globals += &format!("%{ty}x{lanes} = OpTypeVector %{ty} {lanes}\n");
        }
    }
    let mut body = "%h0 = OpCopyObject %int %int_0\n".to_owned();
    for (n, (types, op)) in operations().enumerate() {
        let result = name(types.chars().next().unwrap());
        body += &match op.starts_with("Op") {
            true => format!("%r{n} = {op} %{result}"),
            false => format!("%r{n} = OpExtInst %{result} %glsl {op}"),
        };
        for (k, ty) in types.chars().skip(1).enumerate() {
            let number = if ty == 'w' { 1 } else { numbers(n, k) };
            globals += &match ty {
                'b' if number > 0 => format!("%a{n}_{k} = OpConstantTrue %bool\n"),
                'b' => format!("%a{n}_{k} = OpConstantFalse %bool\n"),
                'u' => format!("%a{n}_{k} = OpConstant %uint {}\n", number.cast_unsigned()),
                _ => format!("%a{n}_{k} = OpConstant %{} {number}\n", name(ty)),
            };
            body += &format!(" %a{n}_{k}");
        }
        body += &match result {
            "bool" => format!("\n%w{n} = OpSelect %int %r{n} %int_1 %int_2\n"),
            _ => format!("\n%w{n} = OpBitcast %int %r{n}\n"),
        };
        body +=
            &format!("%m{n} = OpIMul %int %h{n} %int_3\n%h{} = OpIAdd %int %m{n} %w{n}\n", n + 1);
    }
    let last = operations().count();
    body += &format!(
        "%out = OpAccessChain %ptr_word %data %int_0 %int_0\nOpStore %out %h{last}\nOpReturn"
    );
    Fixture::new(&globals, &body)
}

#[test]
fn every_operation_is_defined_on_its_domain_and_is_the_same_in_a_lane_and_back() {
    let probe = all_operations(|_, _| 1);
    let cx = probe.shader.context(Rules::Strict);
    for corner in 0..8 {
        let mut t = all_operations(|n, k| {
            let operation = Componentwise::of(cx, probe.id(&format!("r{n}"))).unwrap();
            let domain = operation.domain(k).unwrap_or(-4..=8);
            if corner >> k & 1 == 0 { *domain.start() } else { *domain.end() }
        });
        let expected = results(t.shader.module());
        assert!(expected[0].is_some(), "corner {corner}");

        let mut ids = FreshIds::above(t.shader.module(), []);
        for n in 0..operations().count() {
            let (instruction_id, lane) = (t.id(&format!("r{n}")), corner % 3);
            let widen =
                ComputeInVectorLane { instruction_id, lane_count: 3, lane, ..Default::default() };
            t.shader.apply(&mut widen.into(), Rules::Strict, &mut ids).unwrap();
            let instruction_id = t.shader.module().def(instruction_id).unwrap().word(0);
            let split = ComputeLaneByLane { instruction_id, ..Default::default() };
            t.shader.apply(&mut split.into(), Rules::Strict, &mut ids).unwrap();
        }
        assert_eq!(spirv_val(t.shader.module()), Ok(()));
        assert_eq!(results(t.shader.module()), expected);
    }
}

fn fixture() -> Fixture {
    let globals = "; spv1.4
        OpDecorate %precise NoContraction
        %safe = OpConstantComposite %ivec2 %int_2 %int_3
        %zeros = OpConstantNull %ivec2
        %open = OpSpecConstantComposite %ivec2 %int_2 %int_3
        %undef = OpUndef %int
        %any = OpConstant %int 7";
    let body = "
        %out = OpAccessChain %ptr_word %data %int_0 %int_0
        %x = OpLoad %int %out
        %q = OpSDiv %int %int_3 %x
        %loose = OpSDiv %int %x %any
        %precise = OpFAdd %float %float_1 %float_1
        %v = OpCompositeConstruct %ivec2 %q %x
        %chosen = OpSelect %ivec2 %true %v %safe
        %whole = OpSelect %Data2 %true %pair %pair
        %y = OpCompositeExtract %int %chosen 0
        OpStore %out %y
        OpReturn";
    let more = "%Data2 = OpTypeStruct %int\n%pair = OpConstantNull %Data2";
    Fixture::new(&format!("{globals}\n{more}"), body).knowing("irrelevant any")
}

fn widen(t: &Fixture, name: &str, paddings: &str) -> ComputeInVectorLane {
    let (instruction_id, padding_ids) = (t.id(name), t.ids(paddings));
    ComputeInVectorLane { instruction_id, lane_count: 2, padding_ids, ..Default::default() }
}

#[test]
fn a_lane_is_reached_by_a_shuffle_or_a_computed_index() {
    let mut t = fixture();
    let message = ComputeInVectorLane { by_shuffle: true, ..widen(&t, "q", "safe safe") };
    apply_alike(&mut t, message);
    t.assert_has(
        "%1000 = OpCompositeInsert %ivec2 %int_3 %safe 0
         %1001 = OpCompositeInsert %ivec2 %x %safe 0
         %1002 = OpSDiv %ivec2 %1000 %1001
         %1003 = OpVectorShuffle %ivec2 %1002 %1002 1 2
         %q = OpCompositeExtract %int %1003 1",
    );
    let mut t = fixture();
    let dynamic_lane = Some(subscript(&t, "x&int_1"));
    let message = ComputeInVectorLane { dynamic_lane, ..widen(&t, "q", "safe safe") };
    apply_alike(&mut t, message);
    t.assert_has(
        "%1002 = OpVectorInsertDynamic %ivec2 %safe %x %1000
         %1003 = OpSDiv %ivec2 %1001 %1002
         %q = OpVectorExtractDynamic %int %1003 %1000",
    );
}

#[test]
fn widening_refuses() {
    let t = fixture();
    t.refuses(widen(&t, "q", "safe zeros"), "%zeros could make a lane undefined");
    t.refuses(widen(&t, "q", "safe open"), "no constant with a fixed value");
    t.refuses(widen(&t, "q", "safe"), "number of paddings");
    t.refuses(widen(&t, "q", "safe int_1"), "wrong type");
    t.refuses(widen(&t, "loose", ""), "%any is irrelevant");
    t.refuses(widen(&t, "precise", ""), "has a decoration");
    t.refuses(widen(&t, "x", ""), "not component-wise");
    t.refuses(widen(&t, "chosen", ""), "on vectors already");
    t.refuses(widen(&t, "whole", ""), "no scalar or vector");
    let q = || widen(&t, "q", "");
    t.refuses(ComputeInVectorLane { lane: 2, ..q() }, "out of bounds");
    t.refuses(ComputeInVectorLane { lane_count: u32::MAX, ..q() }, "2 to 4 lanes");
    t.refuses(ComputeInVectorLane { lane_count: 3, ..q() }, "vector type is missing");
    t.refuses(ComputeInVectorLane { fresh_ids: t.ids("new"), ..q() }, "number of fresh ids");
    let at = |lane| ComputeInVectorLane { dynamic_lane: Some(subscript(&t, lane)), ..q() };
    t.refuses(at("x&int_2"), "select no part");
    t.refuses(at("y&int_1"), "not available");
    t.refuses(at("any&int_1"), "is irrelevant");
    t.refuses(at("float_0"), "no 32-bit index");
    fixture().apply_leniently(at("undef&int_1"), "may be undefined");
}

#[test]
fn one_condition_serves_every_lane() {
    let mut t = fixture();
    let split = |t: &Fixture, name, background| ComputeLaneByLane {
        instruction_id: t.id(name),
        background_id: t.id(background),
        fresh_ids: Vec::new(),
    };
    t.refuses(split(&t, "q", "zeros"), "on scalars already");
    t.refuses(split(&t, "chosen", "chosen"), "not available");
    t.refuses(split(&t, "chosen", "x"), "wrong type");
    let message = split(&t, "chosen", "zeros");
    apply_alike(&mut t, message);
    t.assert_has(
        "%1005 = OpSelect %int %true %1003 %1004
         %1006 = OpCompositeInsert %ivec2 %1002 %zeros 0
         %chosen = OpCompositeInsert %ivec2 %1005 %1006 1",
    );
}

#[test]
fn a_bitcast_that_regroups_bits_has_no_lanes() {
    let globals = "OpCapability Int64\n%long = OpTypeInt 64 1\n%big = OpConstant %long 5";
    let t = Fixture::new(globals, "%halves = OpBitcast %ivec2 %big\nOpReturn");
    let split = ComputeLaneByLane { instruction_id: t.id("halves"), ..Default::default() };
    t.refuses(split, "another number of lanes");
}
