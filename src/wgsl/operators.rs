//! The instructions that compute a value from their operands alone.

use super::{
    Kind, Printed, Printer,
    expr::{Expr, Time},
    lacks, sure,
    types::{Scalar, Scalar::*, Simple},
    unknown,
};
use crate::ir::{Id, Inst, Type};
use spirv::Op;

/// An instruction with its operands. For `OpSpecConstantOp` it is the instruction inside.
pub struct Operation<'m> {
    pub inst: Inst<'m>,
    pub op: Op,
    pub ids: Vec<Id>,
    pub operands: Vec<Expr>,
}

/// The operator for an instruction, and the signedness that it needs if that matters.
fn binary_operator(op: Op) -> Option<(&'static str, Option<Scalar>)> {
    use Op::*;
    Some(match op {
        IAdd | FAdd => ("+", None),
        ISub | FSub => ("-", None),
        IMul | FMul | VectorTimesScalar | MatrixTimesScalar | VectorTimesMatrix
        | MatrixTimesVector | MatrixTimesMatrix => ("*", None),
        FDiv => ("/", None),
        FRem => ("%", None),
        UDiv => ("/", Some(U32)),
        SDiv => ("/", Some(I32)),
        UMod => ("%", Some(U32)),
        // Vulkan defines both only for operands that are not negative.
        SRem | SMod => ("%", Some(I32)),
        BitwiseAnd | LogicalAnd => ("&", None),
        BitwiseOr | LogicalOr => ("|", None),
        BitwiseXor => ("^", None),
        ShiftLeftLogical => ("<<", None),
        ShiftRightLogical => (">>", Some(U32)),
        ShiftRightArithmetic => (">>", Some(I32)),
        IEqual | LogicalEqual | FOrdEqual => ("==", None),
        INotEqual | LogicalNotEqual | FUnordNotEqual => ("!=", None),
        FOrdLessThan => ("<", None),
        FOrdLessThanEqual => ("<=", None),
        FOrdGreaterThan => (">", None),
        FOrdGreaterThanEqual => (">=", None),
        ULessThan => ("<", Some(U32)),
        ULessThanEqual => ("<=", Some(U32)),
        UGreaterThan => (">", Some(U32)),
        UGreaterThanEqual => (">=", Some(U32)),
        SLessThan => ("<", Some(I32)),
        SLessThanEqual => ("<=", Some(I32)),
        SGreaterThan => (">", Some(I32)),
        SGreaterThanEqual => (">=", Some(I32)),
        _ => return None,
    })
}

/// The formula for an instruction whose operands need no other signedness.
fn formula(op: Op) -> Option<&'static str> {
    use Op::*;
    Some(match op {
        FMod => "($0 - $1 * floor($0 / $1))",
        FOrdNotEqual => "(($0 < $1) | ($0 > $1))",
        FUnordEqual => "(!(($0 < $1) | ($0 > $1)))",
        FUnordLessThan => "(!($0 >= $1))",
        FUnordLessThanEqual => "(!($0 > $1))",
        FUnordGreaterThan => "(!($0 <= $1))",
        FUnordGreaterThanEqual => "(!($0 < $1))",
        Dot => "dot($0, $1)",
        Transpose => "transpose($0)",
        Any => "any($0)",
        All => "all($0)",
        QuantizeToF16 => "quantizeToF16($0)",
        _ => return None,
    })
}

impl<'m> Printer<'m> {
    pub(super) fn type_of(&self, id: Id) -> Printed<Type<'m>> {
        sure(self.module.def(id).and_then(Inst::ty))
    }

    pub(super) fn simple_of(&mut self, id: Id) -> Printed<Simple> {
        self.simple(Some(self.type_of(id)?))
    }

    /// An operand as an integer with a signedness.
    pub(super) fn signed(&mut self, o: &Operation<'_>, nth: usize, sign: Scalar) -> Printed<Expr> {
        let (id, operand) = (*sure(o.ids.get(nth))?, sure(o.operands.get(nth))?);
        let ty = self.simple_of(id)?;
        Ok(self.with_sign(operand.clone(), ty, sign, id))
    }

    /// A value with a signedness, as the instruction's own type.
    pub(super) fn as_result(&mut self, inst: Inst<'_>, value: Expr, sign: Scalar) -> Printed<Expr> {
        let ty = self.simple(inst.ty())?;
        Ok(if ty.scalar.is_int() {
            self.with_sign(value, ty.of(sign), ty.scalar, inst.id())
        } else {
            value
        })
    }

    pub(super) fn operation(&mut self, inst: Inst<'m>) -> Printed<Expr> {
        let op = if inst.op() == Op::SpecConstantOp {
            sure(Op::from_u32(inst.word(0)))?
        } else {
            inst.op()
        };
        let is_pointer = |id: &Id| self.type_of(*id).is_ok_and(Type::is_pointer);
        let ids: Vec<_> = inst
            .operand_ids()
            .skip(usize::from(op == Op::ExtInst))
            .filter(|id| !is_pointer(id))
            .collect();
        if inst.ty().is_none_or(Type::is_void) || ids.is_empty() {
            return unknown(inst);
        } else if let (Op::VectorExtractDynamic | Op::VectorInsertDynamic, [vector, .., index]) =
            (op, &ids[..])
        {
            return self.dynamic_lane(inst, *vector, *index);
        }
        let o = Operation { inst, op, operands: self.safe_operands(inst, op, &ids)?, ids };
        match (binary_operator(op), formula(op)) {
            (Some((operator, sign)), _) => self.binary(&o, operator, sign),
            (_, Some(formula)) => Ok(Expr::formula(formula, &o.operands)),
            _ if op == Op::ExtInst => self.builtin(&o),
            _ => self.other_operation(&o),
        }
    }

    fn binary(
        &mut self,
        o: &Operation<'m>,
        mut operator: &'static str,
        sign: Option<Scalar>,
    ) -> Printed<Expr> {
        let ([first, _], [left, right]) =
            (sure(o.ids.first_chunk())?, sure(o.operands.first_chunk())?);
        let ty = self.type_of(*first)?;
        if !ty.scalar().is_int() {
            self.type_name(ty)?;
            if ty.is_bool() && self.spelling.varies(Kind::Branches, o.inst) {
                operator = [("&", "&&"), ("|", "||")]
                    .into_iter()
                    .find(|it| it.0 == operator)
                    .map_or(operator, |it| it.1);
            }
            return Ok(with_one_abstract(left, operator, right));
        }
        let sign = sign.unwrap_or(self.simple(Some(ty))?.scalar);
        let left = self.signed(o, 0, sign)?;
        let value = match operator {
            // An abstract number would stay one when it is shifted.
            "<<" | ">>" => left.binary(operator, self.signed(o, 1, U32)?.loose()),
            _ => with_one_abstract(&left, operator, &self.signed(o, 1, sign)?),
        };
        self.as_result(o.inst, value, sign)
    }

    fn dynamic_lane(&mut self, inst: Inst<'m>, vector: Id, index: Id) -> Printed<Expr> {
        // An index out of bounds gives an undefined value here, and no undefined access.
        let (lanes, ty) = (self.simple_of(vector)?.lanes, self.simple_of(index)?);
        let index = self.safe_index(index, Some(lanes))?;
        let index = match index.time {
            Time::Run => Expr::call(
                "min",
                [&self.with_sign(index, ty, U32, inst.id()), &U32.times(1).splat(lanes - 1)],
            ),
            _ => index,
        };
        let vector = self.value(vector)?;
        if inst.op() == Op::VectorExtractDynamic {
            return Ok(vector.index(&index));
        }
        let part = self.value(inst.id_at(1))?;
        self.changed(&vector, |copy| copy.index(&index), &part)
    }

    /// A copy of a composite with one part changed.
    fn changed(
        &mut self,
        whole: &Expr,
        place: impl FnOnce(&Expr) -> Expr,
        part: &Expr,
    ) -> Printed<Expr> {
        let copy = Expr::name(self.fresh("t"));
        self.line(format!("var {copy} = {whole};\n{} = {};", place(&copy), part.loose()))
            .map(|()| copy)
    }

    fn other_operation(&mut self, o: &Operation<'m>) -> Printed<Expr> {
        let (Operation { inst, operands, .. }, id, first) = (o, o.inst.id(), &o.operands[0]);
        let (result, from) = (sure(inst.ty())?, self.type_of(o.ids[0])?);
        let literals: Vec<_> =
            inst.words_from(o.ids.len() + usize::from(inst.op() == Op::SpecConstantOp)).collect();
        Ok(match o.op {
            Op::CopyObject => first.clone(),
            Op::CopyLogical => {
                let first = self.hide(first)?;
                self.copy_logically(&first, from, result, id)?
            }
            Op::FNegate => first.unary("-"),
            Op::LogicalNot => first.unary("!"),
            Op::SNegate => {
                let negated = self.signed(o, 0, I32)?.unary("-");
                self.as_result(*inst, negated, I32)?
            }
            Op::Select => self.select(o)?,
            Op::CompositeConstruct => self.construct(result, operands, id)?,
            Op::CompositeExtract => {
                let (mut value, mut ty) = (first.clone(), from);
                for index in literals {
                    sure(self.count(ty).filter(|&count| index < count))?;
                    (value, ty) =
                        (self.part(&value, ty, index, id), sure(ty.element().or(ty.part(index)))?);
                }
                value
            }
            Op::CompositeInsert => {
                let (mut path, mut ty) = (String::new(), result);
                for index in literals {
                    sure(self.count(ty).filter(|&count| index < count))?;
                    path +=
                        &if ty.is_struct() { format!(".m{index}") } else { format!("[{index}]") };
                    ty = sure(ty.element().or(ty.part(index)))?;
                }
                self.changed(sure(operands.get(1))?, |copy| copy.then(path), first)?
            }
            Op::VectorShuffle => {
                // A lane that is undefined may be any.
                let lanes: Vec<_> =
                    literals.iter().map(|&lane| if lane == u32::MAX { 0 } else { lane }).collect();
                let runs =
                    lanes.chunk_by(|a, b| (*a < from.lanes()) == (*b < from.lanes())).map(|run| {
                        let (vector, start) = if run[0] < from.lanes() {
                            (first, 0)
                        } else {
                            (&operands[1], from.lanes())
                        };
                        self.swizzle(
                            vector,
                            &Vec::from_iter(run.iter().map(|lane| lane - start)),
                            id,
                        )
                    });
                match &Vec::from_iter(runs)[..] {
                    [only] => only.clone(),
                    several => self.construct(result, several, id)?,
                }
            }
            Op::OuterProduct => {
                let column = |nth| first.binary("*", &self.swizzle(&operands[1], &[nth], id));
                let columns: Vec<_> = (0..sure(result.part_count())?).map(column).collect();
                self.construct(result, &columns, id)?
            }
            _ => self.number_operation(o)?,
        })
    }

    fn copy_logically(
        &mut self,
        value: &Expr,
        from: Type<'m>,
        to: Type<'m>,
        id: Id,
    ) -> Printed<Expr> {
        if from == to {
            return Ok(value.clone());
        }
        let mut parts = Vec::new();
        for ((old, new), index) in self.parts(from)?.into_iter().zip(self.parts(to)?).zip(0..) {
            self.spend(&value.text)?;
            parts.push(self.copy_logically(&self.part(value, from, index, id), old, new, id)?);
        }
        self.construct(to, &parts, id)
    }

    fn select(&mut self, o: &Operation<'m>) -> Printed<Expr> {
        let [condition, yes, no] = sure(o.operands.first_chunk())?;
        if sure(o.inst.ty())?.scalar().is_scalar() {
            return Ok(Expr::call("select", [no, yes.loose(), condition]));
        }
        let name = self.fresh("t");
        self.line(format!("var {name} = {no};\nif {condition} {{ {name} = {yes}; }}"))?;
        Ok(Expr::name(name))
    }

    /// Conversions, and operations on bits.
    fn number_operation(&mut self, o: &Operation<'m>) -> Printed<Expr> {
        let (inst, first, from) = (o.inst, &o.operands[0], self.simple_of(o.ids[0])?);
        if sure(inst.ty())?.is_struct() {
            return self.extended_arithmetic(o, from);
        }
        let to = self.simple(inst.ty())?;
        let (value, sign) = match o.op {
            Op::Not => (first.unary("~"), from.scalar),
            Op::BitCount => (Expr::call("countOneBits", [first]), from.scalar),
            Op::BitReverse => (Expr::call("reverseBits", [first]), from.scalar),
            Op::BitFieldSExtract | Op::BitFieldUExtract => {
                let sign = if o.op == Op::BitFieldSExtract { I32 } else { U32 };
                let operands =
                    [self.signed(o, 0, sign)?, self.signed(o, 1, U32)?, self.signed(o, 2, U32)?];
                (Expr::call("extractBits", &operands), sign)
            }
            Op::BitFieldInsert => {
                let (offset, count) = (self.signed(o, 2, U32)?, self.signed(o, 3, U32)?);
                (
                    Expr::call(
                        "insertBits",
                        [first, &o.operands[1], offset.loose(), count.loose()],
                    ),
                    from.scalar,
                )
            }
            Op::ConvertFToS => (to.of(I32).make([first]), I32),
            Op::ConvertFToU => (to.of(U32).make([first]), U32),
            Op::ConvertSToF => (to.make([&self.signed(o, 0, I32)?]), to.scalar),
            Op::ConvertUToF => (to.make([&self.signed(o, 0, U32)?]), to.scalar),
            Op::FConvert => (to.make([first]), to.scalar),
            Op::Bitcast if from.scalar.is_int() && to.scalar.is_int() => {
                (first.clone(), from.scalar)
            }
            Op::Bitcast => (Expr::call(&format!("bitcast<{to}>"), [first]), to.scalar),
            Op::IsNan | Op::IsInf if from.scalar == F32 => {
                let bits = Expr::call(&format!("bitcast<{}>", from.of(U32)), [first]);
                let [size, infinity] =
                    [0x7fff_ffff, 0x7f80_0000].map(|bits| from.of(U32).splat(bits));
                (
                    bits.binary("&", &size)
                        .binary(if o.op == Op::IsNan { ">" } else { "==" }, &infinity),
                    Bool,
                )
            }
            _ => return unknown(inst),
        };
        self.as_result(inst, value, sign)
    }

    /// The sums and products that have a second half.
    fn extended_arithmetic(&mut self, o: &Operation<'m>, ty: Simple) -> Printed<Expr> {
        let (a, b) = (self.signed(o, 0, U32)?, self.signed(o, 1, U32)?);
        let unsigned = ty.of(U32);
        let mut operands = vec![self.hide(&a)?, self.hide(&b)?];
        operands.extend([16, 0xffff, 31].map(|number| unsigned.splat(number)));
        let [low, high] = match o.op {
            Op::IAddCarry => ["($0 + $1)".into(), format!("{unsigned}($0 + $1 < $0)")],
            Op::ISubBorrow => ["($0 - $1)".into(), format!("{unsigned}($0 < $1)")],
            Op::UMulExtended | Op::SMulExtended => {
                let middle = Expr::formula(
                    "(($0 >> $2) * ($1 & $3) + ((($0 & $3) * ($1 & $3)) >> $2))",
                    &operands,
                );
                operands.push(self.hide(&middle)?);
                let high = "($0 >> $2) * ($1 >> $2) + ($5 >> $2) + ((($0 & $3) * ($1 >> $2) + ($5 & $3)) >> $2)";
                let signs = if o.op == Op::SMulExtended {
                    " - ($0 >> $4) * $1 - ($1 >> $4) * $0"
                } else {
                    ""
                };
                ["($0 * $1)".into(), format!("({high}{signs})")]
            }
            _ => return lacks(o.inst.name()),
        };
        let halves = [low, high].map(|formula: String| {
            self.with_sign(Expr::formula(&formula, &operands), unsigned, ty.scalar, o.inst.id())
        });
        self.construct(sure(o.inst.ty())?, &halves, o.inst.id())
    }
}

/// A binary operation in which one operand may take its type from the other.
fn with_one_abstract(left: &Expr, operator: &'static str, right: &Expr) -> Expr {
    match right.bare {
        Some(_) => left.binary(operator, right.loose()),
        None => left.loose().binary(operator, right),
    }
}
