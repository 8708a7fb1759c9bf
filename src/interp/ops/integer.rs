//! Integer, bit and boolean instructions.

use super::{Cell, Fault, Modifiers, Number, Operation, Taint, Value};
use spirv::Op::{self, *};

pub fn evaluate(o: &Operation<'_>, out: &mut Vec<Cell>) -> Result<(), Fault> {
    let (a, b, number) = (o.arg(0), o.arg(1), o.result.number);
    let mut unary = |apply: &dyn Fn(u64) -> u64| {
        out.extend(a.cells.iter().map(|cell| number.cell(apply(cell.bits), cell.taint)));
    };
    match o.op {
        SNegate => unary(&u64::wrapping_neg),
        Not | LogicalNot => unary(&|bits| !bits),
        BitCount => unary(&|bits| bits.count_ones().into()),
        BitReverse => unary(&|bits| bits.reverse_bits() >> (64 - number.width)),
        Any | All => {
            let op = if o.op == Any { LogicalOr } else { LogicalAnd };
            let start = Cell::exact(o.op == All);
            out.push(a.cells.iter().try_fold(start, |all, &cell| binary(op, number, all, cell))?);
        }
        IAddCarry | ISubBorrow | UMulExtended | SMulExtended => {
            for shift in [0, a.number.width] {
                out.extend(a.cells.iter().zip(b.cells).map(|(x, y)| {
                    let wide = extended(o.op, a.number, x.bits, y.bits);
                    a.number.cell((wide >> shift) as u64, x.taint | y.taint)
                }));
            }
        }
        BitFieldInsert | BitFieldSExtract | BitFieldUExtract => {
            out.extend(o.lanes().map(|lane| bit_field(o, lane)));
        }
        SDot | UDot | SUDot | SDotAccSat | UDotAccSat | SUDotAccSat => out.push(dot(o)),
        SRem | SMod if o.modifiers.contains(Modifiers::NEGATIVE_OPERANDS) => {
            for lane in o.lanes() {
                out.push(signed_remainder(o.op, a.number, a.lane(lane), b.lane(lane))?);
            }
        }
        op => {
            // An unknown instruction may have no result, and so no lane.
            for lane in 0..o.lanes().len().max(1) {
                out.push(binary(op, a.number, a.lane(lane), b.lane(lane))?);
            }
        }
    }
    Ok(())
}

/// Fails if an instruction overflows that is decorated not to.
pub fn check_wrapping(o: &Operation<'_>) -> Result<(), Fault> {
    let (a, b, number) = (o.arg(0), o.arg(1), o.result.number);
    let kinds = [(Modifiers::NO_SIGNED_WRAP, true), (Modifiers::NO_UNSIGNED_WRAP, false)];
    for (_, is_signed) in kinds.into_iter().filter(|&(kind, _)| o.modifiers.contains(kind)) {
        let least = if is_signed { -1 << (number.width - 1) } else { 0 };
        for lane in o.lanes() {
            let [x, y] = [a, b].map(|value| match is_signed {
                true => i128::from(value.signed(lane)),
                false => value.lane(lane).bits.into(),
            });
            let exact = match o.op {
                IAdd => x + y,
                ISub => x - y,
                IMul => x.saturating_mul(y),
                ShiftLeftLogical => x.saturating_mul(1 << b.lane(lane).bits.min(64)),
                SNegate => -x,
                ExtInst => x.abs(),
                _ => 0,
            };
            let behind = a.lane(lane).taint | b.lane(lane).taint.when(o.args.len() > 1);
            if behind.is_undefined() || !(least..least + (1 << number.width)).contains(&exact) {
                return Err(Fault::undefined("an overflow that a decoration rules out", behind));
            }
        }
    }
    Ok(())
}

/// `OpSRem` has the sign of its dividend, and `OpSMod` that of its divisor.
fn signed_remainder(op: Op, number: Number, a: Cell, b: Cell) -> Result<Cell, Fault> {
    let (rest, divisor) = (number.signed(binary(op, number, a, b)?.bits), number.signed(b.bits));
    let turns = op == SMod && rest != 0 && (rest < 0) != (divisor < 0);
    Ok(number.cell(if turns { rest + divisor } else { rest } as u64, a.taint | b.taint))
}

/// An operation on two scalars, the first of type `number`.
pub fn binary(op: Op, number: Number, a: Cell, b: Cell) -> Result<Cell, Fault> {
    let (x, y, mut taint) = (a.bits, b.bits, a.taint | b.taint);
    let (sx, sy) = (number.signed(x), number.signed(y));
    let absorbing = match op {
        IMul | BitwiseAnd | LogicalAnd => Some(0),
        BitwiseOr | LogicalOr => Some(number.mask()),
        _ => None,
    };
    if let Some(bits) = absorbing.filter(|&bits| a.is(bits) || b.is(bits)) {
        return Ok(Cell::exact(bits));
    }
    match op {
        UDiv | UMod | SDiv | SRem | SMod if b.taint.is_undefined() => {
            return Err(Fault::undefined("an undefined divisor", b.taint));
        }
        UDiv | UMod | SDiv | SRem | SMod if y == 0 => {
            return Err(Fault::undefined("division by zero", b.taint));
        }
        SDiv | SRem | SMod if sy == -1 && x == 1 << (number.width - 1) => {
            return Err(Fault::undefined("signed division that overflows", taint));
        }
        // Vulkan defines these for non-negative operands only.
        SRem | SMod if sx < 0 || sy < 0 => taint |= Taint::UNDEFINED,
        ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
            taint |= Taint::UNDEFINED.when(y >= number.width.into());
        }
        _ => {}
    }
    let bits = match op {
        IAdd => x.wrapping_add(y),
        ISub => x.wrapping_sub(y),
        IMul => x.wrapping_mul(y),
        UDiv => x / y,
        UMod => x % y,
        SDiv => sx.checked_div(sy).ok_or(Fault::MALFORMED)? as u64,
        SRem | SMod => sx.checked_rem(sy).ok_or(Fault::MALFORMED)? as u64,
        ShiftLeftLogical => x << (y & 63),
        ShiftRightLogical => x >> (y & 63),
        ShiftRightArithmetic => (sx >> (y & 63)) as u64,
        BitwiseAnd | LogicalAnd => x & y,
        BitwiseOr | LogicalOr => x | y,
        BitwiseXor => x ^ y,
        IEqual | LogicalEqual => (x == y).into(),
        INotEqual | LogicalNotEqual => (x != y).into(),
        ULessThan => (x < y).into(),
        ULessThanEqual => (x <= y).into(),
        UGreaterThan => (x > y).into(),
        UGreaterThanEqual => (x >= y).into(),
        SLessThan => (sx < sy).into(),
        SLessThanEqual => (sx <= sy).into(),
        SGreaterThan => (sx > sy).into(),
        SGreaterThanEqual => (sx >= sy).into(),
        AtomicUMin => x.min(y),
        AtomicUMax => x.max(y),
        AtomicSMin => sx.min(sy) as u64,
        AtomicSMax => sx.max(sy) as u64,
        _ => return Err(Fault::UNKNOWN),
    };
    Ok(Cell::new(bits & number.mask(), taint))
}

/// Both halves of a result that is twice as wide as its operands.
fn extended(op: Op, number: Number, x: u64, y: u64) -> u128 {
    match op {
        IAddCarry => u128::from(x) + u128::from(y),
        ISubBorrow => {
            u128::from(x.wrapping_sub(y) & number.mask()) | u128::from(x < y) << number.width
        }
        UMulExtended => u128::from(x) * u128::from(y),
        _ => (i128::from(number.signed(x)) * i128::from(number.signed(y))) as u128,
    }
}

fn bit_field(o: &Operation<'_>, lane: usize) -> Cell {
    let (base, number) = (o.arg(0).lane(lane), o.result.number);
    let first = if o.op == BitFieldInsert { 2 } else { 1 };
    let (offset, count) = (o.arg(first).lane(0), o.arg(first + 1).lane(0));
    let taint = offset.taint | count.taint;
    if offset.bits.saturating_add(count.bits) > number.width.into() {
        return Cell::UNDEFINED.tainted(taint);
    }
    if count.bits == 0 {
        return if o.op == BitFieldInsert { base } else { Cell::exact(false) }.tainted(taint);
    }
    let (field, offset) = (Number::unsigned(count.bits as u8), offset.bits);
    match o.op {
        BitFieldInsert => {
            let (insert, mask) = (o.arg(1).lane(lane), field.mask() << offset);
            let kept = base.taint.when(mask != number.mask());
            number
                .cell(base.bits & !mask | insert.bits << offset & mask, taint | insert.taint | kept)
        }
        BitFieldSExtract => {
            number.cell(field.signed(base.bits >> offset) as u64, taint | base.taint)
        }
        _ => number.cell(base.bits >> offset & field.mask(), taint | base.taint),
    }
}

/// The components of a vector, or the four bytes that a scalar packs.
fn factors(value: Value<'_>, signed: bool) -> impl Iterator<Item = i128> {
    let packed = value.cells.len() == 1;
    let number = if packed { Number::unsigned(8) } else { value.number };
    (0..if packed { 4 } else { value.cells.len() }).map(move |lane| {
        let bits = value.lane(lane).bits >> if packed { 8 * lane } else { 0 } & number.mask();
        if signed { number.signed(bits).into() } else { bits.into() }
    })
}

fn dot(o: &Operation<'_>) -> Cell {
    let (a, b, number) = (o.arg(0), o.arg(1), o.result.number);
    let signed = !matches!(o.op, UDot | UDotAccSat);
    let pairs = || factors(a, signed).zip(factors(b, matches!(o.op, SDot | SDotAccSat)));
    let sum = pairs().fold(0i128, |sum, (x, y)| sum.wrapping_add(x.wrapping_mul(y)));
    let taint = a.taint() | b.taint();
    if matches!(o.op, SDot | UDot | SUDot) {
        return number.cell(sum as u64, taint);
    }
    let (total, most) = (o.arg(2), i128::from(number.mask() >> u8::from(signed)));
    let (least, start) = match signed {
        true => (-most - 1, total.signed(0).into()),
        false => (0, total.lane(0).bits.into()),
    };
    // Only the last addition saturates. An overflow before it, in any order, is undefined.
    let partial = |keep: fn(i128, i128) -> i128| {
        pairs().fold(0i128, |sum, (x, y)| sum.saturating_add(keep(x.saturating_mul(y), 0)))
    };
    let overflows = partial(i128::max) > most || partial(i128::min) < least;
    let taint = taint | total.taint() | Taint::UNKNOWN.when(overflows);
    number.cell(sum.saturating_add(start).clamp(least, most) as u64, taint)
}
