//! Each arithmetic instruction on edge values and random ones, at each width. An exact result must
//! be the driver's, and the driver's must lie in the range of an inexact one.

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

/// Any bits, or a float whose magnitude is usually near 1.
fn random(ty: Ty<'_>, rng: &mut Pcg32) -> u64 {
    let spread = [1, 1, 4, if ty.width() == 16 { 12 } else { 60 }][rng.next_u32() as usize % 4];
    let exponent = (rng.next_u32() % (2 * spread + 1)) as i32 - spread as i32;
    let float = libm::scalbn(rng.next_u64() as i64 as f64, exponent - 63);
    match ty.0 {
        "b" => rng.next_u64() % 2,
        "f16" => f16::from_f64(float).to_bits().into(),
        "f32" => (float as f32).to_bits().into(),
        "f64" => float.to_bits(),
        _ => rng.next_u64() >> (64 - ty.width()) >> (rng.next_u32() % ty.width()),
    }
}

fn operands(row: &Row<'_>, case: usize, is_random: bool, rng: &mut Pcg32) -> Vec<u64> {
    let types = row.operand_scalars();
    let pick = |(nth, ty): (usize, &Ty<'_>)| match types.len() {
        _ if is_random => random(*ty, rng),
        ..=2 => edge(*ty, case >> (4 * nth) & 15),
        4.. if ty.is_float() => edge(*ty, rng.next_u32() as usize % TAME),
        _ => edge(*ty, rng.next_u32() as usize % if case.is_multiple_of(2) { 16 } else { TAME }),
    };
    let mut values: Vec<_> = types.iter().enumerate().map(pick).collect();
    // Undefined behaviour would stop the whole run.
    match row.name {
        "UDiv" | "SDiv" | "UMod" | "SRem" | "SMod" => {
            let overflows = values == [edge(types[0], 10), edge(types[0], 7)];
            values[1] += u64::from(values[1] == 0);
            values[0] += u64::from(overflows);
        }
        "VectorExtractDynamic" | "VectorInsertDynamic" => values[4] %= 3,
        "ConvertFToS" | "ConvertFToU" => {
            let most = libm::scalbn(1.0, row.result.width() as i32 - 1);
            let least = if row.name == "ConvertFToS" { -most } else { 0.0 };
            if !(least..most).contains(&float(types[0], values[0]).unwrap()) {
                values[0] = 0;
            }
        }
        _ => {}
    }
    values
}

fn check_all(tables: impl IntoIterator<Item = Vec<String>>) {
    let report: String = tables.into_iter().map(|rows| failures(&rows)).collect();
    assert!(report.is_empty(), "{report}");
}

/// Runs every row on edge values, and then on random ones. It gives a line for each that fails.
fn failures(texts: &[String]) -> String {
    let rows: Vec<_> = texts.iter().map(|text| Row::new(text)).collect();
    let (module, device) = (edge_shader::assemble(&rows), device());
    let (mut compared, mut wrong) = (vec![0; rows.len()], vec![Vec::new(); rows.len()]);
    let mut rng = Pcg32::seed_from_u64(1);
    let has_floats = rows.iter().any(|row| row.text.contains(" f"));
    for is_random in [false, true].into_iter().take(1 + usize::from(has_floats)) {
        let runs = (0..CASES).flat_map(|case| rows.iter().map(move |row| (row, case)));
        let runs: Vec<_> =
            runs.map(|(row, case)| (row, operands(row, case, is_random, &mut rng))).collect();
        let given = runs
            .iter()
            .flat_map(|(_, all)| all)
            .flat_map(|&bits| [bits as u32, (bits >> 32) as u32]);
        let room = vec![0; runs.iter().map(|(row, _)| 2 * row.result.scalars().len()).sum()];
        let inputs = serde_json::json!({"groups": [CASES, 1, 1], "buffers": [
            {"set": 0, "binding": 0, "words": given.collect::<Vec<_>>()},
            {"set": 0, "binding": 1, "words": room},
        ]});
        let inputs = Inputs::from_json(&inputs.to_string()).unwrap();
        let both = [interp::run(&module, &inputs).unwrap(), device.run(&module, &inputs).unwrap()];
        let [ours, theirs] =
            both.each_ref().map(|it| it.stages[0].regions.values().next().unwrap());
        let mut words = (0..).step_by(2);
        for ((row, operands), index) in runs.iter().zip((0..rows.len()).cycle()) {
            for word in words.by_ref().take(row.result.scalars().len()) {
                let [Some(low), Some(high)] =
                    [word, word + 1].map(|at| judge_word(ours, theirs, at))
                else {
                    continue;
                };
                compared[index] += 1;
                if let Err(difference) = low.and(high) {
                    wrong[index].push(format!("{operands:x?} gives {difference}"));
                }
            }
        }
    }
    let report = rows.iter().zip(compared).zip(wrong).filter_map(|((row, compared), wrong)| {
        let examples = wrong[..wrong.len().min(3)].join("; ");
        (compared < 16 || !wrong.is_empty())
            .then(|| format!("{}: {} of {compared} differ: {examples}\n", row.text, wrong.len()))
    });
    report.collect()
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
    check_all([8, 16, 32, 64].map(|width| table(width, &groups)));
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
    let plain = [16, 32, 64].map(|width| table(width, &groups));
    let others = [16, 32].map(|width| table(width, &transcendental));
    check_all(plain.into_iter().chain(others));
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
    check_all([16, 32, 64].map(|width| table(width, &groups)));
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
    let mut tables = vec![rows];
    for float in [16, 32, 64] {
        let (to, from) = (format!("f{float} u#"), format!("u# f{float}"));
        let groups = [(&to[..], "ConvertSToF ConvertUToF"), (&from[..], "ConvertFToS ConvertFToU")];
        let mut rows = [8, 16, 32, 64].map(|width| table(width, &groups)).concat();
        let others = [16, 32, 64].into_iter().filter(|&other| other != float);
        rows.extend(others.map(|other| format!("FConvert f{other} f{float}")));
        tables.push(rows);
    }
    check_all(tables);
}
