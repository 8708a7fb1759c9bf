//! Draws types and operands, and hides operands from a compiler's folding.

use super::{
    assembler::{Assembler, Value},
    builder::{Builder, Memory},
    types::{BOOL, Class, FLOAT, INT, Member, Shape, Ty, UINT},
};
use crate::interp::{INDEX_WORD, PROBE_WORDS, SIGN_WORD};
use spirv::{Decoration, Op, StorageClass};

/// The numbers that an operand is drawn from, so that its instruction is likely to be defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Any,
    NonZero,
    NonNegative,
    Positive,
    /// `NonNegative` and `Positive`, but they may turn negative on inputs that have maintenance8.
    Dividend,
    Divisor,
    /// From -1 to 1.
    Unit,
    /// No more than any of `High`.
    Low,
    High,
    /// From 0 to below a limit.
    Below(u32),
    /// From 0 to below the width of the result.
    Shift,
    /// The index of a lane of the first operand.
    Lane,
}

/// Small and dyadic, so that most arithmetic on them is exact. Halves show how a function rounds.
const FLOATS: [f64; 16] =
    [0.0, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 2.5, 7.0, 12.0, -0.5, -1.0, -1.5, -2.5, -3.75, -8.0];

fn float_bits(width: u32, number: f64) -> u64 {
    match width {
        16 => half::f16::from_f64(number).to_bits().into(),
        32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

impl Builder {
    /// A scalar of a class, at 32 bits or at the probe's other width.
    pub fn any_width(&self, class: Class) -> Shape {
        let other = match class {
            Class::Bool => 32,
            Class::Float => self.setting.float_width,
            _ => self.setting.int_width,
        };
        Shape { class, width: if self.choose.chance(65) { other } else { 32 }, lanes: 1 }
    }

    pub fn any_lanes(&self) -> u32 {
        self.choose.one_of([1, 1, 2, 3, 4])
    }

    fn any_float(&self, domain: Domain) -> f64 {
        let fits = |number: &&f64| match domain {
            Domain::NonZero => **number != 0.0,
            Domain::NonNegative => **number >= 0.0,
            Domain::Positive => **number > 0.0,
            Domain::Unit => number.abs() <= 1.0,
            Domain::Low => **number < 1.0,
            Domain::High => **number >= 1.0,
            _ => true,
        };
        // Zero is where most functions have a case of their own.
        self.choose.pick(FLOATS.iter().chain(&[0.0]).filter(fits)).map_or(1.0, |&number| number)
    }

    fn any_integer(&self, Shape { class, width, .. }: Shape, domain: Domain) -> u64 {
        let (choose, max) = (&self.choose, u64::MAX >> (65 - width));
        let small = choose.below(13) as u64;
        let bits = match choose.below(8) {
            0 => choose.one_of([max, max + 1, u64::MAX, max + 2]),
            1 => 1 << choose.below(width as usize),
            2 => choose.bits(),
            3 | 4 => small.wrapping_neg(),
            _ => small,
        };
        match domain {
            Domain::NonZero if bits << (64 - width) == 0 => 3,
            Domain::NonNegative | Domain::Dividend => bits & max,
            Domain::Positive | Domain::Divisor => (bits & max).max(1),
            Domain::Low | Domain::Unit if class == Class::Signed => small.wrapping_sub(7),
            Domain::Low | Domain::Unit => small / 2,
            Domain::High => (bits & max).max(6),
            Domain::Below(limit) => choose
                .one_of([0, limit - 1, choose.between(0, limit - 1), small as u32 % limit])
                .into(),
            _ => bits,
        }
    }

    fn any_bits(&self, shape: Shape, domain: Domain) -> u64 {
        match shape.class {
            Class::Bool => self.choose.bits() & 1,
            Class::Float => float_bits(shape.width, self.any_float(domain)),
            _ => self.any_integer(shape, domain),
        }
    }

    /// A constant with these numbers in its lanes.
    pub fn numbers(&mut self, scalar: Shape, numbers: &[f64]) -> Value {
        let bits = |&number: &f64| match scalar.class {
            Class::Float => float_bits(scalar.width, number),
            _ => (number as i64).cast_unsigned(),
        };
        let lanes: Vec<_> =
            numbers.iter().map(|it| self.scalar(scalar.times(1), bits(it))).collect();
        match &lanes[..] {
            [only] => only.clone(),
            _ => self.composite(&scalar.times(lanes.len() as u32).into(), &ids(&lanes)),
        }
    }

    /// A constant with one number in every lane.
    pub fn number(&mut self, shape: Shape, number: f64) -> Value {
        self.numbers(shape, &vec![number; shape.lanes as usize])
    }

    pub fn any_constant(&mut self, ty: &Ty, domain: Domain) -> Value {
        match ty.shape() {
            Some(shape @ Shape { lanes: 1, .. }) => {
                let bits = self.any_bits(shape, domain);
                self.scalar(shape, bits)
            }
            _ if domain == Domain::Any && self.choose.chance(4) => {
                let type_id = Some(self.ty(ty));
                Value { id: self.declare(Op::ConstantNull, type_id, &[]), ty: ty.clone() }
            }
            Some(_) if self.choose.chance(25) => {
                let lane = self.any_constant(&ty.part(0), domain);
                self.composite(ty, &vec![lane.id; ty.count() as usize])
            }
            _ => {
                let parts: Vec<_> =
                    ty.parts().map(|part| self.any_constant(&part, domain)).collect();
                self.composite(ty, &ids(&parts))
            }
        }
    }

    /// A value that is known only when the shader runs, or when its pipeline is made.
    pub fn any_variable(&mut self, ty: &Ty, domain: Domain) -> Value {
        let has_sign = matches!(domain, Domain::Dividend | Domain::Divisor);
        match (ty.shape(), self.choose.below(if has_sign { 5 } else { 10 })) {
            (Some(shape @ Shape { width: 32, .. }), 0..=3) if shape.class != Class::Bool => {
                let word = if has_sign { SIGN_WORD } else { 0 };
                let bits = Vec::from_iter((0..shape.lanes).map(|_| self.any_bits(shape, domain)));
                if let Some(value) = self.read_unknown(shape, word, &bits) {
                    return value;
                }
            }
            (Some(shape @ Shape { lanes: 1, width: 32, .. }), 4) => {
                // From the end, since the inputs may give other values to the first SpecIds.
                if let Some(spec_id) = self.setting.spec_ids.next_back() {
                    return self.any_specialised(shape, domain, spec_id);
                }
            }
            (Some(shape), 5) if shape.class != Class::Bool => {
                let condition = self.any_condition(shape.lanes);
                let [yes, no] = [(); 2].map(|()| self.any_constant(ty, domain).id);
                if let Some(condition) = condition {
                    return self.emit(Op::Select, shape, &[condition, yes, no]);
                }
            }
            _ => {}
        }
        let constant = self.any_constant(ty, domain);
        self.hide(&constant)
    }

    /// Booleans that no compiler can know.
    fn any_condition(&mut self, lanes: u32) -> Option<u32> {
        let bits = Vec::from_iter((0..lanes).map(|_| self.choose.bits() & 1));
        let (read, zero) =
            (self.read_unknown(UINT.times(lanes), 0, &bits)?, self.number(UINT.times(lanes), 0.0));
        Some(self.emit(Op::INotEqual, BOOL.times(lanes), &[read.id, zero.id]).id)
    }

    /// A constant that is read back from a variable.
    pub fn hide(&mut self, constant: &Value) -> Value {
        let class = self.choose.one_of([StorageClass::Function, StorageClass::Private]);
        let first = self.choose.chance(60).then_some(constant.id);
        let variable = self.variable(class, &constant.ty, first);
        self.maybe_name(variable.id, None);
        if first.is_none() {
            self.store(&variable, constant);
        }
        self.load(&variable)
    }

    pub fn any_specialised(&mut self, shape: Shape, domain: Domain, spec_id: u32) -> Value {
        let (ty, bits) = (Some(self.ty(&shape.into())), self.any_bits(shape, domain));
        let id = match shape.class {
            Class::Bool if bits == 1 => self.global(Op::SpecConstantTrue, ty, &[]),
            Class::Bool => self.global(Op::SpecConstantFalse, ty, &[]),
            _ => self.global(Op::SpecConstant, ty, &Assembler::literal(shape, bits)),
        };
        self.decorate(id, Decoration::SpecId, &[spec_id]);
        self.maybe_name(id, None);
        Value { id, ty: shape.into() }
    }

    /// Lanes with these bits, each made from a word of a uniform buffer.
    fn read_unknown(&mut self, shape: Shape, word: usize, bits: &[u64]) -> Option<Value> {
        if self.unknown.is_none() {
            let member = |nth: u32| Member { ty: UINT.into(), offset: Some(4 * nth), matrix: None };
            let variable = self.id();
            self.buffer_at(variable, &[0, 1, 2].map(member), Memory::Uniform)?;
            self.unknown = Some(variable);
        }
        let (base, index) = ((self.unknown?, StorageClass::Uniform), self.uint(word as u32));
        let pointer = self.chain(base, UINT.into(), &[index]);
        let (mut read, words) = (self.load(&pointer), UINT.times(shape.lanes));
        if shape.lanes > 1 {
            read = self.emit(Op::CompositeConstruct, words, &vec![read.id; bits.len()]);
        }
        let masks = Vec::from_iter(bits.iter().map(|&it| f64::from(it as u32 ^ PROBE_WORDS[word])));
        let mask = self.numbers(UINT, &masks);
        let value = self.emit(Op::BitwiseXor, words, &[read.id, mask.id]);
        Some(if shape == words { value } else { self.emit(Op::Bitcast, shape, &[value.id]) })
    }

    /// An index that is computed at run time. Other inputs can take it out of bounds.
    pub fn dynamic_index(&mut self, index: u32) -> Option<u32> {
        let shape = self.choose.one_of([INT, UINT]);
        Some(self.read_unknown(shape, INDEX_WORD, &[index.into()])?.id)
    }

    /// A constant, a variable, or a composite that is put together from either.
    pub fn any_value(&mut self, ty: &Ty) -> Value {
        match self.choose.below(3) {
            0 if ty.count() > 0 => {
                let parts: Vec<_> = ty.parts().map(|part| self.any_value(&part)).collect();
                self.emit(Op::CompositeConstruct, ty.clone(), &ids(&parts))
            }
            1 if ty.shape().is_some() => self.any_variable(ty, Domain::Any),
            _ => self.any_constant(ty, Domain::Any),
        }
    }

    /// A nested type of about so many levels. A buffer holds neither booleans nor short numbers.
    pub fn any_type(&self, depth: u32, is_for_buffer: bool) -> Ty {
        use Class::*;
        let choose = &self.choose;
        let fit =
            |shape: Shape| if is_for_buffer { shape.wide(shape.width.max(32)) } else { shape };
        match choose.below(if depth == 0 { 5 } else { 10 }) {
            0 => {
                let column = if self.unusually(50) { fit(self.any_width(Float)) } else { FLOAT };
                Ty::Matrix {
                    column: column.times(choose.between(2, 4)),
                    count: choose.between(2, 4),
                }
            }
            1..5 => {
                let last = if is_for_buffer { Float } else { Bool };
                let class = choose.one_of([Signed, Unsigned, Float, last]);
                fit(self.any_width(class)).times(choose.one_of([1, 1, 2, 3, 3, 4])).into()
            }
            5..8 => Ty::array(self.any_type(depth - 1, is_for_buffer), choose.between(1, 3)),
            _ => Ty::structure(
                (0..choose.between(1, 3)).map(|_| self.any_type(depth - 1, is_for_buffer)),
            ),
        }
    }
}

pub fn ids(values: &[Value]) -> Vec<u32> {
    values.iter().map(|value| value.id).collect()
}
