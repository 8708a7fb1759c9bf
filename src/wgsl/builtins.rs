//! The instructions of GLSL.std.450.

use super::{
    Kind, Printed, Printer,
    expr::Expr,
    operators::Operation,
    sure,
    types::{Scalar, Scalar::*},
    unknown,
};
use spirv::GlslStd450Op::{self as Glsl, *};

/// The function that does the same, and the signedness of its integers.
fn function(op: Glsl) -> Option<(&'static str, Scalar)> {
    let name = match op {
        SAbs => return Some(("abs", I32)),
        SSign => return Some(("sign", I32)),
        SMin => return Some(("min", I32)),
        SMax => return Some(("max", I32)),
        SClamp => return Some(("clamp", I32)),
        FindSMsb => return Some(("firstLeadingBit", I32)),
        Ldexp => return Some(("ldexp", I32)),
        FindUMsb => "firstLeadingBit",
        FindILsb => "firstTrailingBit",
        Round | RoundEven => "round",
        Trunc => "trunc",
        FAbs => "abs",
        FSign => "sign",
        Floor => "floor",
        Ceil => "ceil",
        Fract => "fract",
        Radians => "radians",
        Degrees => "degrees",
        Sin => "sin",
        Cos => "cos",
        Tan => "tan",
        Asin => "asin",
        Acos => "acos",
        Atan => "atan",
        Sinh => "sinh",
        Cosh => "cosh",
        Tanh => "tanh",
        Asinh => "asinh",
        Acosh => "acosh",
        Atanh => "atanh",
        Atan2 => "atan2",
        Pow => "pow",
        Exp => "exp",
        Log => "log",
        Exp2 => "exp2",
        Log2 => "log2",
        Sqrt => "sqrt",
        InverseSqrt => "inverseSqrt",
        Determinant => "determinant",
        FMin | UMin | NMin => "min",
        FMax | UMax | NMax => "max",
        FClamp | UClamp | NClamp => "clamp",
        FMix => "mix",
        Step => "step",
        SmoothStep => "smoothstep",
        Fma => "fma",
        PackSnorm4x8 => "pack4x8snorm",
        PackUnorm4x8 => "pack4x8unorm",
        PackSnorm2x16 => "pack2x16snorm",
        PackUnorm2x16 => "pack2x16unorm",
        PackHalf2x16 => "pack2x16float",
        UnpackSnorm2x16 => "unpack2x16snorm",
        UnpackUnorm2x16 => "unpack2x16unorm",
        UnpackHalf2x16 => "unpack2x16float",
        UnpackSnorm4x8 => "unpack4x8snorm",
        UnpackUnorm4x8 => "unpack4x8unorm",
        Length => "length",
        Distance => "distance",
        Cross => "cross",
        Normalize => "normalize",
        FaceForward => "faceForward",
        Reflect => "reflect",
        Refract => "refract",
        _ => return None,
    };
    Some((name, U32))
}

/// The determinant of the square part of a matrix that has some columns and rows.
fn minor(matrix: &Expr, columns: &[u32], rows: &[u32]) -> Expr {
    let cells = columns.iter().flat_map(|column| {
        rows.iter().map(move |row| matrix.then(format_args!("[{column}][{row}]")))
    });
    match &Vec::from_iter(cells)[..] {
        [only] => only.clone(),
        cells => {
            Expr::call("determinant", [&Expr::call(&format!("mat{0}x{0}", rows.len()), cells)])
        }
    }
}

impl<'m> Printer<'m> {
    pub(super) fn builtin(&mut self, o: &Operation<'m>) -> Printed<Expr> {
        let (inst, Some(op)) = (o.inst, o.inst.glsl_op()) else { return unknown(o.inst) };
        match op {
            Modf | ModfStruct | Frexp | FrexpStruct => return self.split_float(o, op),
            MatrixInverse => return self.inverse(o),
            _ => {}
        }
        let Some((name, sign)) = function(op) else { return unknown(inst) };
        let mut operands = Vec::new();
        for nth in 0..o.ids.len() {
            operands.push(if op == Determinant {
                o.operands[nth].clone()
            } else {
                self.signed(o, nth, sign)?
            });
        }
        let is = |nth: usize, number: f64| {
            self.numbers(o.ids[nth]).is_some_and(|all| all.iter().all(|it| *it == number))
        };
        if op == FClamp
            && self.spelling.has(Kind::Saturate)
            && is(1, 0.0)
            && is(2, 1.0)
            && o.operands[0].time >= o.operands[1].time
        {
            return Ok(Expr::call("saturate", &operands[..1]));
        } else if matches!(op, Normalize | FaceForward | Reflect | Refract)
            && !sure(inst.ty())?.is_vector()
        {
            // WGSL has these only for vectors.
            let pair = self.simple(inst.ty())?.scalar.times(2);
            let count = if op == Refract { 2 } else { operands.len() };
            operands
                .iter_mut()
                .take(count)
                .for_each(|it| *it = pair.make([&*it, &Expr::literal("0")]));
            return Ok(Expr::call(name, &operands).then(".x"));
        }
        // The first operand gives the others their type, except for the exponent of `ldexp`.
        let rest = operands[1..].iter().map(|it| if op == Ldexp { it } else { it.loose() });
        let value = Expr::call(name, [&operands[0]].into_iter().chain(rest));
        self.as_result(inst, value, sign)
    }

    fn split_float(&mut self, o: &Operation<'m>, op: Glsl) -> Printed<Expr> {
        let (inst, result) = (o.inst, sure(o.inst.ty())?);
        let (name, member) =
            if matches!(op, Modf | ModfStruct) { ("modf", ".whole") } else { ("frexp", ".exp") };
        let both = self.hide(&Expr::call(name, &o.operands))?;
        let second = if result.is_struct() {
            result.part(1)
        } else {
            inst.type_at(3).and_then(|it| it.pointee())
        };
        let ty = self.simple(second)?;
        let second = self.with_sign(
            both.then(member),
            if ty.scalar.is_int() { ty.of(I32) } else { ty },
            ty.scalar,
            inst.id(),
        );
        match result.is_struct() {
            true => self.construct(result, &[both.then(".fract"), second], inst.id()),
            false => self.store_at(inst, 3, &second).map(|()| both.then(".fract")),
        }
    }

    /// The transposed cofactors, over the determinant.
    fn inverse(&mut self, o: &Operation<'m>) -> Printed<Expr> {
        let (ty, matrix) = (sure(o.inst.ty())?, self.hide(&o.operands[0])?);
        let size = sure(ty.part_count())?;
        let without = |left_out: u32| Vec::from_iter((0..size).filter(|&it| it != left_out));
        let cofactors = (0..size * size).map(|cell| {
            let (column, row) = (cell / size, cell % size);
            let minor = minor(&matrix, &without(row), &without(column));
            if (column + row) % 2 == 0 { minor } else { minor.unary("-") }
        });
        let adjugate = Expr::call(&self.type_name(ty)?, &Vec::from_iter(cofactors));
        Ok(adjugate.binary("*", &Expr::formula("(1.0 / determinant($0))", &[matrix])))
    }
}
