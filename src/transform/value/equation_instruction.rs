//! Adds an integer add, subtract or negate, a logical not, a conversion to float or a bitcast, and
//! records the equation. Equations that cancel give synonyms.

use super::operands::is_portable;
use crate::{format::proto::transformation_add_synonym::SynonymType, transform::prelude::*};

impl Transformation for EquationInstruction {
    const ROLE: Role = Role::new(Family::Value, 8);
    type Site = (InstRef, Instruction);

    fn fresh_ids(&self) -> Vec<u32> {
        vec![self.fresh_id]
    }

    fn check(&self, cx: Context<'_>) -> Result<Self::Site, Refusal> {
        let point = cx.point(self.instruction_to_insert_before)?;
        let op = Op::from_u32(self.opcode).or_refuse("the opcode makes no equation")?;
        let operands = self.in_operand_id.iter().map(|id| operand(cx, id.into(), point));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        let ty = result_type(cx, op, &operands)?;
        if cx.is_strict() && !cx.facts.is_in_dead_block(point) {
            operands.iter().try_for_each(|&operand| is_exact(cx, op, operand, ty, point))?;
        }
        Ok((point.handle(), Instruction::value(op, ty, self.fresh_id).ids(operands)))
    }

    fn apply(&self, (point, inst): Self::Site, edit: &mut Edit<'_>) {
        let (op, operands) = (inst.op(), inst.operand_ids().collect::<Vec<_>>());
        edit.insert_before(point, inst);
        edit.record_equation(self.fresh_id, op, &operands);
    }

    fn propose(p: &mut Proposer<'_>) -> Result<(), Refusal> {
        let wants_int = p.chance(60);
        let (value, ty, point) =
            p.live_value(|ty| ty.scalar().is_scalar() && (ty.scalar().is_int() || !wants_int))?;
        let mut chain = Chain { p, point };
        let mut same = chain.round_trip(value, ty)?;
        if chain.p.chance(25) {
            same = chain.round_trip(same, ty).unwrap_or(same);
        }
        p.put_to_use(same)
    }
}

fn operand<'m>(cx: Context<'m>, id: Id, point: Inst<'m>) -> Result<Value<'m>, Refusal> {
    let value = cx.value(id)?.relevant()?.plain()?.available_at(point)?;
    cx.keeps_no_decoration(value)?;
    value.such_that(value.def.op() != Op::Undef, "is undefined")
}

fn result_type<'m>(cx: Context<'m>, op: Op, operands: &[Value<'m>]) -> Result<Type<'m>, Refusal> {
    let from = operands.first().or_refuse("there is no operand")?.ty;
    let (scalar, width) = (from.scalar(), from.width().unwrap_or(0));
    let shaped = |scalar: Option<Type<'m>>| cx.module.vector_type(scalar?, from.lanes());
    let ty = match (op, operands) {
        (Op::IAdd | Op::ISub, [_, b]) if scalar.is_int() && b.ty.equals_up_to_sign(from) => {
            Some(from)
        }
        (Op::SNegate, [_]) if scalar.is_int() => Some(from),
        (Op::LogicalNot, [_]) if scalar.is_bool() => Some(from),
        (Op::ConvertSToF | Op::ConvertUToF | Op::Bitcast, [_]) if scalar.is_int() => {
            shaped(cx.module.float_type(width))
        }
        (Op::Bitcast, [_]) if scalar.is_float() => {
            [true, false].into_iter().find_map(|signed| shaped(cx.module.int_type(width, signed)))
        }
        _ => return Err(Refusal::new("the opcode makes no equation of these operands")),
    };
    ty.filter(|ty| ty.is_plain()).or_refuse("the result's type is missing")
}

/// What the facts say about the bits of one scalar.
#[derive(Clone, Copy)]
enum Bits<'m> {
    Known(Scalar<'m>),
    /// They are those of a whole number that was converted to a float.
    OfWholeFloat,
    /// They are those of any other float. Two reads may disagree on a NaN, a denormal or the sign of a zero.
    OfFloat,
    Unknown,
}

fn lanes<'m>(cx: Context<'m>, value: Value<'m>) -> impl Iterator<Item = Bits<'m>> {
    let constant = move |datum: &Datum| {
        let whole = cx.module.def(datum.id)?;
        let part = |whole: Inst<'m>, &index: &u32| {
            whole.def_at(index as usize).filter(|_| whole.op() == Op::ConstantComposite)
        };
        datum.path.iter().try_fold(whole, part)?.constant()
    };
    (0..value.ty.lanes()).map(move |lane| {
        let whole = Datum::whole(value);
        let datum = if value.ty.is_vector() { whole.part(lane) } else { whole };
        let mut class = std::iter::once(&datum).chain(cx.facts.synonyms(&datum));
        let known = class.clone().find_map(constant);
        let is_converted = class.clone().any(|datum| {
            let mut equations = cx.facts.equations(datum.id).iter();
            equations.any(|equation| matches!(equation.op, Op::ConvertSToF | Op::ConvertUToF))
        });
        let float = class.find_map(|datum| datum.ty(cx.module).filter(|ty| ty.is_float()));
        match (known, float) {
            (Some(known), None) => Bits::Known(known),
            (Some(known), Some(float)) if is_portable(Scalar::from_bits(float, known.bits())) => {
                Bits::Known(known)
            }
            _ if is_converted => Bits::OfWholeFloat,
            (_, Some(_)) => Bits::OfFloat,
            (None, None) => Bits::Unknown,
        }
    })
}

/// Refuses an operand with which a synonym that follows from the equation might not hold.
fn is_exact<'m>(
    cx: Context<'m>,
    op: Op,
    operand: Value<'m>,
    result: Type<'m>,
    point: Inst<'m>,
) -> Result<(), Refusal> {
    let mut lanes = lanes(cx, operand);
    let checked = match op {
        Op::IAdd | Op::ISub => operand.defined_at(point)?.such_that(
            !lanes.any(|bits| matches!(bits, Bits::OfFloat)),
            "holds the bits of a float, which may not cancel",
        ),
        Op::Bitcast if result.scalar().is_float() => {
            let is_safe = |bits| match bits {
                Bits::Known(bits) => is_portable(Scalar::from_bits(result.scalar(), bits.bits())),
                Bits::OfWholeFloat | Bits::OfFloat => true,
                Bits::Unknown => false,
            };
            operand.such_that(lanes.all(is_safe), "may have the bits of a NaN or a denormal")
        }
        Op::ConvertSToF | Op::ConvertUToF => {
            let is_small = |bits| match bits {
                Bits::Known(bits) => converts_exactly(op, bits),
                _ => false,
            };
            operand.such_that(lanes.all(is_small), "may be rounded either way")
        }
        _ => Ok(operand),
    };
    checked.map(drop)
}

fn converts_exactly(op: Op, value: Scalar<'_>) -> bool {
    let magnitude =
        if op == Op::ConvertSToF { value.signed().unsigned_abs() } else { value.bits() };
    magnitude <= if value.ty().width() == Some(16) { 1 << 11 } else { 1 << 24 }
}

/// Writes equations before one instruction.
struct Chain<'p, 'a> {
    p: &'p mut Proposer<'a>,
    point: InstRef,
}

impl Chain<'_, '_> {
    fn emit(&mut self, op: Op, operands: &[Id]) -> Result<Id, Refusal> {
        let instruction_to_insert_before = self.p.describe(self.point);
        self.p.define(|fresh_id| EquationInstruction {
            fresh_id,
            opcode: op as u32,
            in_operand_id: words(operands),
            instruction_to_insert_before,
        })
    }

    fn twice(&mut self, op: Op, value: Id) -> Result<Id, Refusal> {
        let once = self.emit(op, &[value])?;
        self.emit(op, &[once])
    }

    /// Declares the integer or float type with the shape of `ty`.
    fn counterpart(&mut self, ty: Id) -> Result<Id, Refusal> {
        let ty = self.p.cx().ty(ty)?;
        let (width, lanes) = (ty.width().unwrap_or(0), ty.lanes());
        let scalar = match ty.scalar().is_float() {
            true => self.p.int_type(width, true)?,
            false => self.p.float_type(width)?,
        };
        self.p.vector_type(scalar, lanes)
    }

    /// A synonym of `a`, from operations that cancel.
    fn round_trip(&mut self, a: Id, ty: Id) -> Result<Id, Refusal> {
        use Op::*;
        let cx = self.p.cx();
        let (value, point) = (cx.value(a)?, cx.module.inst(self.point));
        if value.ty.scalar().is_bool() {
            return self.twice(LogicalNot, a);
        }
        if value.ty.scalar().is_float() {
            self.counterpart(ty)?;
            let mut bits = self.emit(Bitcast, &[a])?;
            if self.p.chance(30) {
                bits = self.twice(SNegate, bits)?;
            }
            return self.emit(Bitcast, &[bits]);
        }
        if is_exact(cx, IAdd, value, value.ty, point).is_err() || self.p.chance(15) {
            return self.twice(SNegate, a);
        }
        let (b, b_again) = self.offsets(ty)?;
        let shape = self.p.below(6);
        let inner = match shape {
            0 | 4 => self.emit(IAdd, &self.p.one_of([[a, b], [b, a]]))?,
            1 => self.emit(ISub, &[a, b])?,
            _ => self.emit(ISub, &[b, a])?,
        };
        let negated = match shape {
            0 => return self.emit(ISub, &[inner, b_again]), // (a + b) - b
            1 => return self.emit(IAdd, &self.p.one_of([[inner, b_again], [b_again, inner]])),
            2 | 3 => return self.emit(ISub, &[b_again, inner]), // b - (b - a)
            4 => self.emit(ISub, &[b_again, inner])?,           // b - (a + b)
            _ => self.emit(ISub, &[inner, b_again])?,           // (b - a) - b
        };
        self.emit(SNegate, &[negated])
    }

    /// Two synonyms of an integer type, one to add and one to take away.
    fn offsets(&mut self, ty: Id) -> Result<(Id, Id), Refusal> {
        let cx = self.p.cx();
        let point = cx.module.inst(self.point);
        let is_bitcast_type = cx.ty(ty)?.scalar().is_signed() && cx.ty(ty)?.width() == Some(32);
        let available = self.p.find_value(point, |value| {
            let value = operand(cx, value.of_type(ty)?.id(), point)?;
            is_exact(cx, Op::IAdd, value, value.ty, point).map(|()| value.id())
        });
        if is_bitcast_type && self.p.chance(15) {
            return self.equal_conversions(ty);
        }
        let b = available.or_else(|_| self.p.any_constant(ty, Relevance::Relevant))?;
        let again = match self.p.chance(30) {
            true => self.p.synonym_of(b, SynonymType::CopyObject, self.point).unwrap_or(b),
            false => b,
        };
        Ok((b, again))
    }

    /// The bits of two conversions to float of one small number.
    fn equal_conversions(&mut self, ty: Id) -> Result<(Id, Id), Refusal> {
        self.counterpart(ty)?;
        let number = self.p.number(ty, self.p.between(1, 99) as i32, Relevance::Relevant)?;
        let same = self.twice(Op::SNegate, number)?;
        let op = self.p.one_of([Op::ConvertSToF, Op::ConvertUToF]);
        let [first, second] = [number, same].map(|operand| {
            let float = self.emit(op, &[operand])?;
            self.emit(Op::Bitcast, &[float])
        });
        Ok((first?, second?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transform::fixture::Fixture;

    fn fixture() -> Fixture {
        let globals = "
            %undef = OpUndef %int
            %one_bits = OpConstant %int 1065353216
            %long = OpConstant %int 16777217";
        let body = "
            %v = OpVariable %ptr_int Function
            %unset = OpLoad %int %v
            %x = OpIMul %int %int_2 %int_3
            %f = OpFMul %float %float_1 %float_1
            OpReturn";
        Fixture::new(globals, body)
    }

    fn equation(t: &Fixture, name: &str, op: Op, operands: &str) -> EquationInstruction {
        EquationInstruction {
            fresh_id: t.id(name),
            opcode: op as u32,
            in_operand_id: t.ids(operands),
            instruction_to_insert_before: t.after("entry", Op::Return),
        }
    }

    #[test]
    fn what_is_added_and_taken_away_cancels() {
        let mut t = fixture();
        t.apply(equation(&t, "sum", Op::IAdd, "x uint_1"));
        t.apply(equation(&t, "same", Op::ISub, "sum uint_1"));
        t.assert_has("%sum = OpIAdd %int %x %uint_1\n%same = OpISub %int %sum %uint_1");
        assert!(t.are_synonyms("same", "x"));
        t.apply_leniently(equation(&t, "bad", Op::IAdd, "x unset"), "may be undefined");
    }

    #[test]
    fn bits_become_a_float_only_if_they_are_safe_or_were_one() {
        let mut t = fixture();
        t.apply(equation(&t, "one", Op::Bitcast, "one_bits"));
        t.apply(equation(&t, "bits", Op::Bitcast, "f"));
        t.apply(equation(&t, "back", Op::Bitcast, "bits"));
        t.assert_has("%bits = OpBitcast %int %f\n%back = OpBitcast %float %bits");
        assert!(t.are_synonyms("back", "f"));
        t.apply_leniently(equation(&t, "sum", Op::IAdd, "x bits"), "bits of a float");
        t.apply_leniently(equation(&t, "any", Op::Bitcast, "x"), "NaN or a denormal");
        t.apply_leniently(equation(&t, "tiny", Op::Bitcast, "int_1"), "NaN or a denormal");
    }

    #[test]
    fn exact_conversions_of_synonyms_are_synonyms() {
        let mut t = fixture().knowing("synonym int_1 uint_1");
        t.apply(equation(&t, "a", Op::ConvertSToF, "int_1"));
        t.apply(equation(&t, "b", Op::ConvertSToF, "uint_1"));
        assert!(t.are_synonyms("a", "b"));
        t.apply_leniently(equation(&t, "c", Op::ConvertSToF, "long"), "rounded either way");
    }

    #[test]
    fn refusals() {
        let t = fixture().knowing("irrelevant int_0");
        t.refuses(equation(&t, "new", Op::IMul, "x x"), "makes no equation");
        t.refuses(equation(&t, "new", Op::IAdd, "x f"), "makes no equation");
        t.refuses(equation(&t, "new", Op::SNegate, "x x"), "makes no equation");
        t.refuses(equation(&t, "new", Op::SNegate, ""), "no operand");
        t.refuses(equation(&t, "new", Op::SNegate, "undef"), "is undefined");
        t.refuses(equation(&t, "new", Op::SNegate, "int_0"), "is irrelevant");
        t.refuses(equation(&t, "new", Op::Bitcast, "v"), "no plain data");
    }
}
