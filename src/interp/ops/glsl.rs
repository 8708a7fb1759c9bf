//! GLSL.std.450, apart from what works on whole vectors and matrices.

use super::{
    Cell, Fault, Number, Operation, Orders, Real, Taint,
    convert::{reinterpret, whole},
    geometry,
};
use smallvec::SmallVec;
use spirv::GlslStd450Op::{self, *};

/// `Modf` and `Frexp` give both their results, like their struct forms.
pub fn evaluate(o: &Operation<'_>, op: GlslStd450Op, out: &mut Vec<Cell>) -> Result<(), Fault> {
    let (a, number) = (o.arg(0), o.result.number);
    match op {
        Determinant | MatrixInverse | Length | Distance | Cross | Normalize | FaceForward
        | Reflect | Refract => return geometry::evaluate(o, op, out),
        SAbs | SSign | UMin | SMin | UMax | SMax | UClamp | SClamp | FindILsb | FindSMsb
        | FindUMsb => out.extend(o.lanes().map(|lane| integer(o, op, lane))),
        Modf | ModfStruct => {
            out.extend(a.reals().map(|x| x.fraction().cell()));
            out.extend(a.reals().map(|x| x.monotone(libm::trunc).cell()));
        }
        Frexp | FrexpStruct => {
            let exponent = Number::unsigned(exponent_width(o));
            out.extend(a.reals().map(|x| frexp(x, exponent)[0]));
            out.extend(a.reals().map(|x| frexp(x, exponent)[1]));
        }
        Ldexp => out.extend(o.lanes().map(|lane| {
            let (x, power) = (a.real(lane), o.arg(1).signed(lane).clamp(-9999, 9999) as i32);
            // Outside the exponents of normal floats, results may be flushed or undefined.
            let scaled = x * x.constant(libm::scalbn(1.0, power));
            let result = x.within(libm::scalbn(x.value, power), scaled.permitted());
            result.with_terms_of(scaled).tainted(o.arg(1).lane(lane).taint).cell()
        })),
        PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 => {
            let (part, least, scale) = fixed_point(op);
            let scaled = a.reals().map(|x| {
                let clamped = x.max(x.constant(least)).min(x.constant(1.0));
                whole((clamped * x.constant(scale)).round(), part)
            });
            reinterpret(&scaled.collect::<SmallVec<[_; 4]>>(), part, number, out);
        }
        UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm2x16 | UnpackUnorm2x16 => {
            let (part, least, scale) = fixed_point(op);
            reinterpret(a.cells, a.number, part, out);
            for cell in out {
                let field = if least < 0.0 { part.signed(cell.bits) } else { cell.bits as i64 };
                let x = Real::converted(field as f64, number, cell.taint);
                *cell = (x / x.constant(scale)).max(x.constant(least)).cell();
            }
        }
        PackHalf2x16 => {
            let half = Number::float(16);
            let halves: SmallVec<[_; 2]> = a.reals().map(|x| x.resized(half).cell()).collect();
            reinterpret(&halves, half, number, out);
        }
        UnpackHalf2x16 => {
            let half = Number::float(16);
            reinterpret(a.cells, a.number, half, out);
            out.iter_mut().for_each(|cell| *cell = Real::of(*cell, half).resized(number).cell());
        }
        PackDouble2x32 | UnpackDouble2x32 => reinterpret(a.cells, a.number, number, out),
        _ => {
            for lane in o.lanes() {
                out.push(float(op, |index| o.arg(index).real(lane)).ok_or(Fault::UNKNOWN)?.cell());
            }
        }
    }
    Ok(())
}

/// The significand and the exponent, which are sure if the whole range has one exponent.
fn frexp(x: Real, exponent: Number) -> [Cell; 2] {
    let (range, (significand, power)) = (x.permitted(), libm::frexp(x.value));
    let is_sure = range.is_point()
        || !range.contains(0.0)
            && [range.low, range.high].map(|end| libm::frexp(end).1) == [power; 2];
    let taint =
        x.taint | Taint::INEXACT.when(!is_sure) | Taint::UNDEFINED.when(!x.value.is_finite());
    let range = range.map(|end| libm::scalbn(end, -power));
    [x.within(significand, range).tainted(taint).cell(), exponent.cell(power as u64, taint)]
}

/// 32, unless `FrexpStruct`'s result says otherwise.
fn exponent_width(o: &Operation<'_>) -> u8 {
    let member = o.shapes.part(o.result.shape, 1).filter(|_| o.glsl == Some(FrexpStruct));
    member.map_or(32, |(_, shape)| o.shapes[shape].number.width)
}

/// A packed component's type, its smallest value, and the integer that stands for 1.
fn fixed_point(op: GlslStd450Op) -> (Number, f64, f64) {
    match op {
        PackSnorm4x8 | UnpackSnorm4x8 => (Number::unsigned(8), -1.0, 127.0),
        PackUnorm4x8 | UnpackUnorm4x8 => (Number::unsigned(8), 0.0, 255.0),
        PackSnorm2x16 | UnpackSnorm2x16 => (Number::unsigned(16), -1.0, 32767.0),
        _ => (Number::unsigned(16), 0.0, 65535.0),
    }
}

fn integer(o: &Operation<'_>, op: GlslStd450Op, lane: usize) -> Cell {
    let unsigned = matches!(op, UMin | UMax | UClamp | FindILsb | FindUMsb);
    let [x, y, z] = [0, 1, 2].map(|index| match unsigned {
        true => i128::from(o.arg(index).lane(lane).bits),
        false => i128::from(o.arg(index).signed(lane)),
    });
    let mut taint: Taint = (0..o.args.len()).map(|index| o.arg(index).lane(lane).taint).collect();
    let value = match op {
        SAbs => x.abs(),
        SSign => x.signum(),
        UMin | SMin => x.min(y),
        UMax | SMax => x.max(y),
        UClamp | SClamp => {
            taint |= Taint::UNDEFINED.when(y > z);
            x.max(y).min(z)
        }
        FindILsb if x != 0 => x.trailing_zeros().into(),
        _ => x.max(!x).checked_ilog2().map_or(-1, i128::from),
    };
    o.result.number.cell(value as u64, taint)
}

fn float(op: GlslStd450Op, operand: impl Fn(usize) -> Real) -> Option<Real> {
    let (x, y, z) = (operand(0), || operand(1), || operand(2));
    Some(match op {
        Round => x.round(),
        RoundEven => x.monotone(libm::rint),
        Trunc => x.monotone(libm::trunc),
        Floor => x.monotone(libm::floor),
        Ceil => x.monotone(libm::ceil),
        Fract => x.fract(),
        FAbs => x.abs(),
        FSign => x.monotone(|v| if v == 0.0 { v } else { v.signum() }),
        Radians => x.scaled(std::f64::consts::PI / 180.0),
        Degrees => x.scaled(180.0 / std::f64::consts::PI),
        Sin => x.sin(),
        Cos => x.cos(),
        Tan => x.tan(),
        Asin => x.asin(),
        Acos => x.acos(),
        Atan => x.atan(),
        Sinh => x.sinh(),
        Cosh => x.cosh(),
        Tanh => x.tanh(),
        Asinh => x.asinh(),
        Acosh => x.acosh(),
        Atanh => x.atanh(),
        Atan2 => x.atan2(y()),
        Pow => x.pow(y()),
        Exp => x.exponential(libm::exp),
        Exp2 => x.exponential(libm::exp2),
        Log => x.logarithm(libm::log),
        Log2 => x.logarithm(libm::log2),
        Sqrt => x.sqrt(),
        InverseSqrt => x.inverse_sqrt(),
        FMin | NMin => x.min(y()),
        FMax | NMax => x.max(y()),
        FClamp | NClamp => y().requiring(!Orders::GREATER, z(), x.max(y()).min(z())),
        FMix => x * (x.constant(1.0) - z()) + y() * z(),
        Step => Real::select(y().compares(Orders::LESS, x), x.constant(0.0), x.constant(1.0)),
        SmoothStep => {
            let t = ((z() - x) / (y() - x)).max(x.constant(0.0)).min(x.constant(1.0));
            let result = t * t * (x.constant(3.0) - x.constant(2.0) * t);
            x.requiring(Orders::LESS | Orders::UNORDERED, y(), result)
        }
        Fma => x * y() + z(),
        _ => return None,
    })
}
