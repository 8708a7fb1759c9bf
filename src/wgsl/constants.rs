//! Literals, constants and overrides.

use super::{
    Kind, Printed, Printer,
    expr::{Expr, Time},
    lacks, sure,
    types::Scalar,
    unknown,
};
use crate::ir::{self, Id, Inst};
use spirv::{Decoration, Op};

/// Formulas whose value is `$0`, for a whole number from 0 to 1000 of any type. `$1` is that plus 1,
/// and `$2` is 2.
const WHOLE_FORMULAS: &[&str] = &[
    "($1 + $1 - $2 - $0)",
    "($0 * $2 / $2)",
    "($0 % $1)",
    "(($1 + $0) % $1)",
    "min($1, $0)",
    "max($0, $0 - $0)",
    "clamp($1, $0 - $0, $0)",
    "abs($0)",
    "select($1, $0, $0 < $1)",
    "select($0, $1, $0 >= $1 || $0 == $1)",
    "vec3($1, $0, $2).zxy.z",
    "(vec2($1, $0) * $2 - vec2($1, $0))[1]",
    "array($1, $0)[1]",
];

/// More of them, for integers alone.
const INTEGER_FORMULAS: &[&str] =
    &["(($0 << 3) >> 3)", "(($0 ^ $1) ^ $1)", "(($0 | $1) & $0)", "(~(~$0))", "(($1 + $0) / $2)"];

/// More of them, for signed integers and floats. WGSL defines these, and Vulkan has no such remainder.
const NEGATIVE_FORMULAS: &[&str] = &[
    "(-((-$1 - $0) % $1))",
    "(($1 + $0) % -$1)",
    "abs(-$0)",
    "(-min(-$0, $1))",
    "(-$0 * $2 / -$2)",
];

/// More of them, for floats alone.
const FLOAT_FORMULAS: &[&str] = &[
    "floor($0 + 0.75)",
    "(ceil($0 + 0.25) - 1.0)",
    "trunc($0 + 0.5)",
    "round($0 + 0.25)",
    "(-(-$0))",
    "($0 * step($0, $1))",
    "($0 * sign($1))",
    "fma($0, $2, -$0)",
    "dot(vec2($0, $1), vec2(1.0, 0.0))",
];

/// A float in hexadecimal, which needs no rounding.
fn hexadecimal(float: f64) -> String {
    let (bits, sign) = (float.to_bits(), if float < 0.0 { "-" } else { "" });
    let fraction = format!("{:013x}", bits & ((1 << 52) - 1));
    format!("{sign}0x1.{}p{}", fraction.trim_end_matches('0'), (bits >> 52 & 0x7ff) as i64 - 1023)
}

impl<'m> Printer<'m> {
    /// A value that is defined outside the functions.
    pub(super) fn constant(&mut self, def: Inst<'m>) -> Printed<Expr> {
        if let Some(known) = self.constants.get(&def.id()).or(self.body.values.get(&def.id())) {
            return Ok(known.clone());
        }
        let (id, ty) = (def.id(), sure(def.ty())?);
        let value = match (def.op(), def.constant()) {
            (_, Some(scalar)) => self.literal(scalar, id)?,
            (Op::ConstantNull | Op::Undef, _) => self.zero(ty)?,
            (Op::ConstantComposite | Op::SpecConstantComposite, _) => {
                let parts = def.operand_ids().map(|part| self.value(part));
                let parts = parts.collect::<Printed<Vec<_>>>()?;
                self.construct(ty, &parts, id)?
            }
            (Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse, _) => {
                self.overridable(def)?
            }
            (Op::SpecConstantOp, _) => self.in_prologue(|printer| printer.operation(def))?,
            _ => return unknown(def),
        };
        self.spend(&value.text)?;
        let name = format!("c{}", id.get());
        let is_named = value.text.len() > 200 || self.spelling.pick(Kind::Constants, id, 3) != 0;
        let value = match value.time {
            Time::Constant if is_named => self.declare_constant(name, value, def)?,
            Time::Override if is_named && ty.is_scalar() && def.op() == Op::SpecConstantOp => {
                self.declare(format!("override {name} = {value};"))?;
                Expr::primary(name, Time::Override)
            }
            // What is left to run time is worked out once in each function.
            Time::Run => {
                let named = self.in_prologue(|printer| printer.hide(&value))?;
                self.body.values.insert(id, named.clone());
                return Ok(named);
            }
            _ => value,
        };
        self.constants.insert(id, value.clone());
        Ok(value)
    }

    fn declare_constant(&mut self, name: String, value: Expr, def: Inst<'_>) -> Printed<Expr> {
        let (named, ty) = (Expr::primary(&name, Time::Constant), self.type_name(sure(def.ty())?)?);
        match (&value.bare, self.spelling.pick(Kind::Literals, def, 5)) {
            (Some(bare), 1 | 2) => {
                self.declare(format!("const {name} = {bare};"))?;
                let mut typed = Expr::call(&ty, [&named]);
                typed.bare = Some(Box::new(named));
                return Ok(typed);
            }
            (_, 3) => self.declare(format!("const {name}: {ty} = {};", value.loose()))?,
            _ => self.declare(format!("const {name} = {value};"))?,
        }
        Ok(named)
    }

    fn overridable(&mut self, def: Inst<'m>) -> Printed<Expr> {
        let ty = sure(def.ty())?;
        let default = match def.op() {
            Op::SpecConstant => ir::Scalar::from_words(ty, def.words_from(0)),
            op => ir::Scalar::from_bits(ty, (op == Op::SpecConstantTrue).into()),
        };
        let (default, name) = (self.literal(default, def.id())?, format!("o{}", def.id().get()));
        let attribute = match self.module.decoration(def, Decoration::SpecId) {
            _ if default.time == Time::Run => return lacks("overrides that are not finite"),
            Some(number @ ..=0xffff) => format!("@id({number}) "),
            Some(_) => return lacks("override ids above 65535"),
            None => String::new(),
        };
        if !attribute.is_empty() && self.declarations.iter().any(|it| it.starts_with(&attribute)) {
            return lacks("two overrides with one id");
        }
        let ty = self.type_name(ty)?;
        self.declare(format!("{attribute}override {name}: {ty} = {};", default.loose()))?;
        Ok(Expr::primary(name, Time::Override))
    }

    fn literal(&mut self, value: ir::Scalar<'_>, id: Id) -> Printed<Expr> {
        let (ty, number) = (self.simple(Some(value.ty()))?, value.number());
        let (suffix, way) = (ty.scalar.suffix(), self.spelling.pick(Kind::Literals, id, 6));
        let digits = match ty.scalar {
            Scalar::Bool => return Ok(Expr::literal((value.bits() != 0).to_string())),
            Scalar::F16 if !number.is_finite() => return lacks("halves that are not finite"),
            // A constant expression must be finite.
            Scalar::F32 if !number.is_finite() => {
                let bits = Expr::literal(format!("{:#x}u", value.bits()));
                return Ok(Expr::call("bitcast<f32>", [&self.in_prologue(|it| it.hide(&bits))?]));
            }
            Scalar::I32 | Scalar::U32 if way == 1 && number >= 0.0 => {
                format!("{:#x}", value.bits())
            }
            Scalar::I32 | Scalar::U32 => (number as i64).to_string(),
            _ if number != 0.0 && (way == 1 || number.abs() < 1e-4) => hexadecimal(number),
            Scalar::F32 if way == 2 => format!("{:e}", number as f32),
            Scalar::F32 if way == 0 && number.abs() < 1e30 => format!("{:?}", number as f32),
            _ => format!("{number:?}"),
        };
        let bare = Expr::literal(&digits);
        let mut typed = match way {
            _ if number == f64::from(i32::MIN) && ty.scalar.is_int() => ty.make([&bare]),
            3 => ty.make([&bare]),
            4 if value.bits() == 0 => ty.make([]),
            _ => Expr::literal(format!("{digits}{suffix}")),
        };
        // Ways 0 and 2 get no abstract form: an f32's shortest digits, read as a double, may round
        // to another f32.
        if way >= 3 || way == 1 {
            typed.bare = Some(Box::new(bare));
        }
        Ok(self.formula(ty.scalar, value, id).unwrap_or(typed))
    }

    /// A constant expression in the place of a literal.
    fn formula(&self, scalar: Scalar, value: ir::Scalar<'_>, id: Id) -> Option<Expr> {
        let number = value.number();
        let is_small =
            (0.0..=1000.0).contains(&number) && number.fract() == 0.0 && number.is_sign_positive();
        if !is_small || scalar == Scalar::F16 || self.spelling.pick(Kind::Formulas, id, 2) == 0 {
            return None;
        }
        let own = if scalar.is_int() { INTEGER_FORMULAS } else { FLOAT_FORMULAS };
        // The negative formulas could turn a float zero into -0.
        let has_sign = scalar == Scalar::I32 || scalar.is_float() && number > 0.0;
        let all = [WHOLE_FORMULAS, own, if has_sign { NEGATIVE_FORMULAS } else { &[] }].concat();
        let formula = all[self.spelling.pick(Kind::Formulas, id, all.len())];
        let is_abstract = self.spelling.pick(Kind::Formulas, id, 3) == 0;
        let suffix = match is_abstract {
            true if scalar.is_int() => "",
            true => ".0",
            false => scalar.suffix(),
        };
        let operands = [number, number + 1.0, 2.0].map(|it| Expr::literal(format!("{it}{suffix}")));
        let filled = Expr::formula(formula, &operands);
        Some(if is_abstract { scalar.times(1).make([&filled]) } else { filled })
    }

    /// The value of a variable that starts with a constant.
    pub(super) fn initialiser(&mut self, id: Id) -> Printed<Expr> {
        match self.value(id)? {
            Expr { time: Time::Run, .. } => lacks("initialisers that are not constant expressions"),
            value => Ok(value),
        }
    }
}
