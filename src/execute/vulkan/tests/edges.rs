//! Each arithmetic instruction on edge values, at each width. An exact result must be the
//! driver's, and an inexact one must be near it.

use super::{
    edge_shader::{self, Row, Ty},
    *,
};
use half::f16;
use rand_pcg::{
    Pcg32,
    rand_core::{Rng, SeedableRng},
};

/// Every pair of sixteen values.
const CASES: usize = 256;

/// Values whose sums and products are tame, then those at the ends of a type's range.
fn floats(width: u32) -> [f64; 16] {
    let (largest, denormal, odd) = match width {
        16 => (65504.0, 1e-6, 2047.0),
        32 => (f32::MAX.into(), 1e-40, 16_777_215.0),
        _ => (f64::MAX, 1e-310, 9_007_199_254_740_991.0),
    };
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    [
        0.0, 1.0, -1.0, 0.5, -2.5, 0.3, -0.75, 3.0, 1.5, -0.0, 200.75, odd, largest, denormal,
        -inf, nan,
    ]
}
const TAME: usize = 9;

fn edge(ty: Ty<'_>, index: usize) -> u64 {
    let (width, all) = (ty.width(), u64::MAX >> (64 - ty.width()));
    let (top, last) = (1 << (width - 1), u64::from(width - 1));
    let float = floats(width)[index];
    match ty.0 {
        "b" => index as u64 % 2,
        "f16" => f16::from_f64(float).to_bits().into(),
        "f32" => (float as f32).to_bits().into(),
        "f64" => float.to_bits(),
        _ => {
            let patterns = [0x5555_5555_5555_5555, 0x8f3c_a1d2_3c00_b9e7, 1 << (width / 2)];
            let edges =
                [0, 1, 2, 3, 7, last, last + 1, all, all - 1, all - 6, top, top - 1, top + 1];
            edges.iter().chain(&patterns).nth(index).unwrap() & all
        }
    }
}

fn float(ty: Ty<'_>, bits: u64) -> Option<f64> {
    match ty.0 {
        "f16" => Some(f16::from_bits(bits as u16).into()),
        "f32" => Some(f32::from_bits(bits as u32).into()),
        "f64" => Some(f64::from_bits(bits)),
        _ => None,
    }
}

fn operands(row: &Row<'_>, case: usize, rng: &mut Pcg32) -> Vec<u64> {
    let types = row.operand_scalars();
    let pick = |(nth, ty): (usize, &Ty<'_>)| match types.len() {
        ..=2 => edge(*ty, case >> (4 * nth) & 15),
        4.. if ty.is_float() => edge(*ty, rng.next_u32() as usize % TAME),
        _ => edge(*ty, rng.next_u32() as usize % if case.is_multiple_of(2) { 16 } else { TAME }),
    };
    let mut values: Vec<_> = types.iter().enumerate().map(pick).collect();
    // Undefined behaviour would stop the whole run.
    if ["UDiv", "SDiv", "UMod", "SRem", "SMod"].contains(&row.name) {
        let overflows = values == [edge(types[0], 10), edge(types[0], 7)];
        values[1] += u64::from(values[1] == 0);
        values[0] += u64::from(overflows);
    }
    values
}

/// Whether the driver's result is near an inexact one, unless nothing can be said.
fn is_near(row: &Row<'_>, operands: &[u64], ty: Ty<'_>, ours: u64, theirs: u64) -> Option<bool> {
    let types = row.operand_scalars();
    let mut floats = types.iter().zip(operands).filter_map(|(&ty, &bits)| float(ty, bits));
    let is_tiny = |x: f64| x != 0.0 && x.abs() < 1e-4;
    if ty.0 == "b" {
        // Vulkan does not promise NaNs, but lavapipe keeps them, and so checks the unordered forms.
        return (!floats.any(is_tiny)).then_some(ours == theirs);
    }
    if floats.any(|x| is_tiny(x) || x.is_nan() || x.abs() > 100.0) {
        return None;
    }
    let (Some(ours), Some(theirs)) = (float(ty, ours), float(ty, theirs)) else {
        // Each packed field may round either way, and a half's zero may have either sign.
        let field = if row.name.ends_with("4x8") { 8 } else { 16 };
        let apart = |shift: u32| (ours >> shift).wrapping_sub(theirs >> shift) % (1 << field);
        let allowed = [0, 1, (1 << field) - 1, 0x8000];
        return Some((0..64).step_by(field).all(|shift| allowed.contains(&apart(shift))));
    };
    let tolerance = if ty.width() == 16 { 2e-2 } else { 1e-3 };
    let is_about =
        |apart: f64| ((ours - theirs).abs() - apart).abs() <= tolerance * ours.abs().max(1.0);
    // A remainder jumps by its divisor where the rounded quotient is whole.
    let jumps = ["FRem", "FMod"].contains(&row.name) && ours.abs().min(theirs.abs()) < tolerance;
    let jump = float(ty, operands[operands.len() - 1]).filter(|_| jumps).unwrap_or(0.0);
    ours.is_finite().then(|| is_about(0.0) || is_about(jump.abs()))
}

/// Each 64-bit scalar of the results, unless it is undefined, and whether it is exact.
fn results(outputs: &Outputs) -> Vec<Option<(u64, bool)>> {
    let words: Vec<_> = outputs.stages[0].regions.values().next().unwrap().values().collect();
    let join = |pair: &[Option<(u32, bool)>]| {
        let ((low, is_exact), (high, _)) = (pair[0]?, pair[1]?);
        Some((u64::from(high) << 32 | u64::from(low), is_exact))
    };
    words.chunks(2).map(join).collect()
}

fn check(texts: &[String]) {
    let rows: Vec<_> = texts.iter().map(|text| Row::new(text)).collect();
    let mut rng = Pcg32::seed_from_u64(1);
    let runs = (0..CASES).flat_map(|case| rows.iter().map(move |row| (row, case)));
    let runs: Vec<_> = runs.map(|(row, case)| (row, operands(row, case, &mut rng))).collect();
    let given =
        runs.iter().flat_map(|(_, all)| all).flat_map(|&bits| [bits as u32, (bits >> 32) as u32]);
    let room = vec![0; runs.iter().map(|(row, _)| 2 * row.result.scalars().len()).sum()];
    let inputs = serde_json::json!({"groups": [CASES, 1, 1], "buffers": [
        {"set": 0, "binding": 0, "words": given.collect::<Vec<_>>()},
        {"set": 0, "binding": 1, "words": room},
    ]});
    let (module, inputs) =
        (edge_shader::assemble(&rows), Inputs::from_json(&inputs.to_string()).unwrap());
    let ours = results(&interp::run(&module, &inputs).unwrap());
    let mut pairs = ours.into_iter().zip(results(&device().run(&module, &inputs).unwrap()));

    let (mut compared, mut wrong) = (vec![0; rows.len()], vec![Vec::new(); rows.len()]);
    for ((row, operands), index) in runs.iter().zip((0..rows.len()).cycle()) {
        for ty in row.result.scalars() {
            let (Some((ours, is_exact)), Some((theirs, _))) = pairs.next().unwrap() else {
                continue;
            };
            let agrees = if is_exact {
                Some(ours == theirs)
            } else {
                is_near(row, operands, ty, ours, theirs)
            };
            compared[index] += usize::from(agrees.is_some());
            if agrees == Some(false) {
                wrong[index].push(format!(
                    "{operands:x?} gives {ours:x} (exact: {is_exact}), not {theirs:x}"
                ));
            }
        }
    }
    let report = rows.iter().zip(compared).zip(wrong).filter_map(|((row, compared), wrong)| {
        let examples = wrong[..wrong.len().min(3)].join("; ");
        (compared < 16 || !wrong.is_empty())
            .then(|| format!("{}: {} of {compared} differ: {examples}\n", row.text, wrong.len()))
    });
    assert_eq!(report.collect::<String>(), "");
}

/// A row for each name in each group, with `#` in its types replaced by a width.
fn table(width: u32, groups: &[(&str, &str)]) -> Vec<String> {
    let rows = groups.iter().flat_map(|(types, names)| {
        names.split_whitespace().map(move |name| format!("{name} {types}"))
    });
    rows.map(|row| row.replace('#', &width.to_string())).collect()
}

#[test]
fn integer_instructions() {
    let groups = [
        ("i# i#", "SNegate Not BitReverse BitCount .SAbs .SSign"),
        ("i# i# i#", "IAdd ISub IMul SDiv SRem SMod BitwiseAnd BitwiseOr BitwiseXor .SMin .SMax"),
        (
            "u# u# u#",
            "UDiv UMod .UMin .UMax ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic",
        ),
        ("b i# u#", "IEqual INotEqual ULessThan ULessThanEqual UGreaterThan UGreaterThanEqual"),
        ("b u# i#", "SLessThan SLessThanEqual SGreaterThan SGreaterThanEqual"),
        ("u#_u# u# u#", "IAddCarry ISubBorrow UMulExtended SMulExtended"),
        ("u# u# u# u#", ".UClamp .SClamp BitFieldSExtract BitFieldUExtract"),
        ("u# u# u# u8 u8", "BitFieldInsert"),
        ("u# u#x2 u#x2", "SDot UDot SUDot"),
        ("u# u#x2 u#x2 u#", "SDotAccSat UDotAccSat SUDotAccSat"),
    ];
    [8, 16, 32, 64].into_iter().for_each(|width| check(&table(width, &groups)));
}

#[test]
fn float_instructions() {
    let groups = [
        (
            "f# f#",
            "FNegate .Round .RoundEven .Trunc .FAbs .FSign .Floor .Ceil .Fract .Sqrt .InverseSqrt",
        ),
        ("f# f# f#", "FAdd FSub FMul FDiv FRem FMod .FMin .FMax .NMin .NMax .Step"),
        ("f# f# f# f#", ".FClamp .NClamp .FMix .SmoothStep .Fma"),
        ("b f#", "IsNan IsInf"),
        ("b f# f#", "FOrdEqual FOrdNotEqual FOrdLessThan FOrdGreaterThan FOrdLessThanEqual"),
        ("b f# f#", "FOrdGreaterThanEqual FUnordEqual FUnordNotEqual FUnordLessThan"),
        ("b f# f#", "FUnordGreaterThan FUnordLessThanEqual FUnordGreaterThanEqual"),
        ("f#_f# f#", ".ModfStruct"),
        ("f#_i32 f#", ".FrexpStruct"),
        ("f# f# i32", ".Ldexp"),
    ];
    let transcendental = [
        ("f# f#", ".Radians .Degrees .Sin .Cos .Tan .Asin .Acos .Atan .Sinh .Cosh .Tanh"),
        ("f# f#", ".Asinh .Acosh .Atanh .Exp .Log .Exp2 .Log2"),
        ("f# f# f#", ".Atan2 .Pow"),
    ];
    [16, 32, 64].into_iter().for_each(|width| check(&table(width, &groups)));
    check(&[16, 32].map(|width| table(width, &transcendental)).concat());
}

#[test]
fn vector_and_matrix_instructions() {
    let groups = [
        ("f# f#x4", ".Length"),
        ("f#x4 f#x4", ".Normalize"),
        ("f# f#x3 f#x3", "Dot .Distance"),
        ("f#x3 f#x3 f#x3", ".Cross .Reflect"),
        ("f#x2 f#x2 f#x2 f#x2", ".FaceForward"),
        ("f#x2 f#x2 f#x2 f#", ".Refract"),
        ("f#x3 f#x3 f#", "VectorTimesScalar"),
        ("f#x3x2 f#x3x2 f#", "MatrixTimesScalar"),
        ("f#x2 f#x3 f#x3x2", "VectorTimesMatrix"),
        ("f#x3 f#x3x2 f#x2", "MatrixTimesVector"),
        ("f#x3x4 f#x3x2 f#x2x4", "MatrixTimesMatrix"),
        ("f#x3x2 f#x3 f#x2", "OuterProduct"),
        ("f#x2x3 f#x3x2", "Transpose"),
        ("f# f#x4x4", ".Determinant"),
        ("f#x2x2 f#x2x2", ".MatrixInverse"),
        ("f#x3x3 f#x3x3", ".MatrixInverse"),
    ];
    [16, 32, 64].into_iter().for_each(|width| check(&table(width, &groups)));
}

#[test]
fn conversions_and_packing() {
    let mut rows = table(
        32,
        &[
            ("i# i#", ".FindILsb .FindSMsb .FindUMsb"),
            ("f# f#", "QuantizeToF16"),
            ("b b b", "LogicalAnd LogicalOr LogicalEqual LogicalNotEqual"),
            ("b b", "LogicalNot"),
            ("b bx2", "Any All"),
            ("u#x2 bx2 u#x2 u#x2", "Select"),
            ("u# u#x4 u#", "VectorExtractDynamic"),
            ("u#x3 u#x3 u# u#", "VectorInsertDynamic"),
            ("u# f#x4", ".PackSnorm4x8 .PackUnorm4x8"),
            ("u# f#x2", ".PackSnorm2x16 .PackUnorm2x16 .PackHalf2x16"),
            ("f#x4 u#", ".UnpackSnorm4x8 .UnpackUnorm4x8"),
            ("f#x2 u#", ".UnpackSnorm2x16 .UnpackUnorm2x16 .UnpackHalf2x16"),
            ("f64 u#x2", ".PackDouble2x32 Bitcast"),
            ("u#x2 f64", ".UnpackDouble2x32"),
            ("u8x4 u16x2", "Bitcast"),
            ("u# u# u# PackedVectorFormat4x8Bit", "SDot UDot SUDot"),
        ],
    );
    for to in [8, 16, 32, 64] {
        let pairs = [8, 16, 32, 64].into_iter().filter(|&from| from != to);
        rows.extend(
            pairs.flat_map(|from| table(from, &[(&format!("u{to} i#"), "UConvert SConvert")])),
        );
    }
    check(&rows);
    for float in [16, 32, 64] {
        let (to, from) = (format!("f{float} u#"), format!("u# f{float}"));
        let groups = [(&to[..], "ConvertSToF ConvertUToF"), (&from[..], "ConvertFToS ConvertFToU")];
        let mut rows = [8, 16, 32, 64].map(|width| table(width, &groups)).concat();
        let others = [16, 32, 64].into_iter().filter(|&other| other != float);
        rows.extend(others.map(|other| format!("FConvert f{other} f{float}")));
        check(&rows);
    }
}
