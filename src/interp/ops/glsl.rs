//! GLSL.std.450, apart from what works on whole vectors and matrices.

use super::{
    Cell, Fault, Number, Operation, Real, Taint,
    convert::{reinterpret, resize},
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
            let whole = |x: Real| x.exactly(libm::trunc(x.value));
            let fraction = |x: Real| x.exactly(libm::modf(x.value).0).with_terms_of(x - whole(x));
            out.extend(a.reals().map(|x| fraction(x).cell()));
            out.extend(a.reals().map(|x| whole(x).cell()));
        }
        Frexp | FrexpStruct => {
            let finite = |x: Real| x.tainted(Taint::UNDEFINED.when(!x.value.is_finite()));
            let parts = a.reals().map(finite).map(|x| (x, libm::frexp(x.value)));
            out.extend(parts.clone().map(|(x, (fraction, _))| x.exactly(fraction).cell()));
            let exponent = Number::unsigned(exponent_width(o));
            out.extend(parts.map(|(x, (_, power))| exponent.cell(power as u64, x.taint)));
        }
        Ldexp => out.extend(o.lanes().map(|lane| {
            let (x, power) = (a.real(lane), o.arg(1).signed(lane).clamp(-9999, 9999) as i32);
            let value = libm::scalbn(x.value, power);
            // Outside the exponents of normal floats, results may be flushed or undefined.
            let scale = x.constant(libm::scalbn(1.0, power));
            let extreme = scale.taint.is_inexact() || (value == 0.0) != (x.value == 0.0);
            x.exactly(value)
                .with_terms_of(x * scale)
                .tainted(o.arg(1).lane(lane).taint | Taint::INEXACT.when(extreme))
                .cell()
        })),
        PackSnorm4x8 | PackUnorm4x8 | PackSnorm2x16 | PackUnorm2x16 => {
            let (part, least, scale) = fixed_point(op);
            let scaled = a.reals().map(|x| {
                let x = (x.max(x.constant(least)).min(x.constant(1.0)) * x.constant(scale)).round();
                part.cell(x.value as i64 as u64, x.taint)
            });
            reinterpret(&scaled.collect::<SmallVec<[_; 4]>>(), part, number, out);
        }
        UnpackSnorm4x8 | UnpackUnorm4x8 | UnpackSnorm2x16 | UnpackUnorm2x16 => {
            let (part, least, scale) = fixed_point(op);
            reinterpret(a.cells, a.number, part, out);
            for cell in out {
                let whole = if least < 0.0 { part.signed(cell.bits) } else { cell.bits as i64 };
                let value = (whole as f64 / scale).max(least);
                *cell = Real::rounded(value, number, cell.taint | Taint::INEXACT).cell();
            }
        }
        PackHalf2x16 => {
            let half = Number::float(16);
            let halves: SmallVec<[_; 2]> = a.reals().map(|x| resize(x, half).cell()).collect();
            reinterpret(&halves, half, number, out);
        }
        UnpackHalf2x16 => {
            let half = Number::float(16);
            reinterpret(a.cells, a.number, half, out);
            out.iter_mut().for_each(|cell| *cell = resize(Real::of(*cell, half), number).cell());
        }
        PackDouble2x32 | UnpackDouble2x32 => reinterpret(a.cells, a.number, number, out),
        _ => {
            for lane in o.lanes() {
                let [x, y, z] = [0, 1, 2].map(|index| o.arg(index).real(lane));
                out.push(float(op, x, y, z).ok_or(Fault::UNKNOWN)?.cell());
            }
        }
    }
    Ok(())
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

fn float(op: GlslStd450Op, x: Real, y: Real, z: Real) -> Option<Real> {
    let (v, one) = (x.value, x.constant(1.0));
    Some(match op {
        Round => x.round(),
        RoundEven => x.exactly(libm::rint(v)),
        Trunc => x.exactly(libm::trunc(v)),
        Floor => x.exactly(libm::floor(v)),
        Ceil => x.exactly(libm::ceil(v)),
        Fract => x - x.exactly(libm::floor(v)),
        FAbs => x.exactly(v.abs()).with_terms_of(x),
        FSign => x.exactly(if v == 0.0 { v } else { v.signum() }),
        Radians => x.roughly(v * (std::f64::consts::PI / 180.0)),
        Degrees => x.roughly(v * (180.0 / std::f64::consts::PI)),
        Sin => x.roughly(libm::sin(v)),
        Cos => x.roughly(libm::cos(v)),
        Tan => x.roughly(libm::tan(v)),
        Asin => x.roughly_if(v.abs() <= 1.0, libm::asin(v)),
        Acos => x.roughly_if(v.abs() <= 1.0, libm::acos(v)),
        Atan => x.roughly(libm::atan(v)),
        Sinh => x.roughly(libm::sinh(v)),
        Cosh => x.roughly(libm::cosh(v)),
        Tanh => x.roughly(libm::tanh(v)),
        Asinh => x.roughly(libm::asinh(v)),
        Acosh => x.roughly_if(v >= 1.0, libm::acosh(v)),
        Atanh => x.roughly_if(v.abs() < 1.0, libm::atanh(v)),
        Atan2 => x.roughly_if(v != 0.0 || y.value != 0.0, libm::atan2(v, y.value)).tainted(y.taint),
        Pow => {
            let in_domain = v > 0.0 || (v == 0.0 && y.value > 0.0);
            x.roughly_if(in_domain, libm::pow(v, y.value)).tainted(y.taint)
        }
        Exp => x.roughly(libm::exp(v)),
        Exp2 => x.roughly(libm::exp2(v)),
        Log => x.roughly_if(v > 0.0, libm::log(v)),
        Log2 => x.roughly_if(v > 0.0, libm::log2(v)),
        Sqrt => x.sqrt(),
        InverseSqrt => x.roughly_if(v > 0.0, 1.0 / libm::sqrt(v)),
        FMin | NMin => x.min(y),
        FMax | NMax => x.max(y),
        FClamp | NClamp => x.max(y).min(z).tainted(Taint::UNDEFINED.when(y.value > z.value)),
        FMix => x * (one - z) + y * z,
        Step => x.exactly(if y.value < v { 0.0 } else { 1.0 }).tainted(x.order_taint(y)),
        SmoothStep if v >= y.value => x.undefined().tainted(y.taint),
        SmoothStep => {
            let t = ((z - x) / (y - x)).max(x.constant(0.0)).min(one);
            t * t * (x.constant(3.0) - x.constant(2.0) * t)
        }
        Fma => x * y + z,
        _ => return None,
    })
}
