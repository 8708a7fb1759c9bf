//! Writes a rule's right side as code.
//!
//! Rules are about bits, so each can be written with signed or with unsigned types. Values are cast
//! only on the way in and out, and around an opcode that demands unsigned types.

use super::{
    code::{Class, Code, Shape, Typed, ones},
    opcodes::Form,
    rules::{Rule, Term},
};
use crate::transform::prelude::*;

/// A pattern's variables, or a rule's steps, with their values.
pub type Bindings = Vec<(&'static str, Typed)>;

/// A number has no type until an instruction takes it.
#[derive(Clone, Copy)]
pub enum Argument {
    Value(Typed),
    Number(u64),
}

impl Formula {
    /// The bits that a number or a named constant has at a width. `-` negates and `~` inverts.
    pub(super) fn number(&self, name: &str, width: u32) -> Option<u64> {
        let (max, odd) = (ones(width - 1), self.constant | 1);
        let (n, at) = (self.shift.clamp(1, width - 2), self.field_offset.min(width - 1));
        let count = self.field_count.clamp(1, width - at);
        Some(match name {
            // The type: its signed extremes, its top byte, and its size.
            "min" => !max,
            "max" => max,
            "high" => 0xff << (width - 8),
            "width" => width.into(),
            "last" => (width - 1).into(),
            // Any number, a divisor from 2 to `max`, and two whose product is 1.
            "k" => self.constant,
            "d" => (self.constant & max).max(2),
            "odd" => odd,
            "inverse" => {
                (0..5).fold(odd, |x, _| x.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(x))))
            }
            // A shift, and the positive power of two that goes with it.
            "n" => n.into(),
            "rest" => (width - n).into(),
            "p" => 1 << n,
            "low" => ones(n),
            // A field that is not empty.
            "at" => at.into(),
            "count" => count.into(),
            "above" => (width - at - count).into(),
            "others" => (width - count).into(),
            "ones" => ones(count),
            "field" => ones(count) << at,
            _ => match name.split_at_checked(1)? {
                ("-", rest) => self.number(rest, width)?.wrapping_neg(),
                ("~", rest) => !self.number(rest, width)?,
                ("0", hex) if !hex.is_empty() => u64::from_str_radix(hex.get(1..)?, 16).ok()?,
                _ => name.parse().ok()?,
            },
        })
    }

    /// Adds the code of a rule for these values of its variables, and returns the result.
    pub(super) fn write(
        &self,
        code: &mut Code<'_>,
        rule: &Rule,
        inputs: &Bindings,
    ) -> Result<Typed, Refusal> {
        let (mut own, mut names) = (self.own_shape(inputs)?, Bindings::new());
        if self.lanes != 0 {
            require(own.lanes == 1, "the value is a vector already")?;
            require(
                (2..=4).contains(&self.lanes) && self.lane < self.lanes,
                "there is no such lane",
            )?;
            own.lanes = self.lanes;
        }
        for &(name, input) in inputs {
            let input = code.cast(input, self.is_signed)?;
            names.push((name, self.spread(code, input)?));
        }
        let mut writer = Writer { code, formula: self, own, names };
        for (name, step) in &rule.steps {
            let value = writer.value(step)?;
            writer.names.push((name, value));
        }
        let result = writer.value(&rule.result)?;
        if self.lanes == 0 {
            return Ok(result);
        }
        require(result.shape.lanes == self.lanes, "the rule mixes lanes")?;
        let extract = Instruction::new(Op::CompositeExtract).ids([result.id]).literals([self.lane]);
        code.push(result.shape.with_lanes(1), extract)
    }

    /// The type that a rule computes in: that of its numbers, or 32-bit integers if it has none.
    pub(super) fn own_shape(&self, inputs: &Bindings) -> Result<Shape, Refusal> {
        let shapes = inputs.iter().map(|(_, input)| input.shape.with_sign(self.is_signed));
        let lanes = shapes.clone().next().map_or(1, |shape| shape.lanes);
        let own = shapes.clone().find(|shape| shape.class != Class::Bool);
        let own = own.unwrap_or(Shape::WORD.with_sign(self.is_signed).with_lanes(lanes));
        let fits = |shape| shape == own || shape == Shape::BOOL.with_lanes(own.lanes);
        shapes.into_iter().all(fits).then_some(own).or_refuse("the operands differ in size")
    }

    /// Puts a scalar in its lane. The other lanes are harmless as divisors, shifts and bounds.
    fn spread(&self, code: &mut Code<'_>, value: Typed) -> Result<Typed, Refusal> {
        if self.lanes == 0 {
            return Ok(value);
        }
        let filler = code.constant(value.shape, (value.shape.class != Class::Float).into())?;
        let parts: Vec<_> =
            (0..self.lanes).map(|lane| if lane == self.lane { value } else { filler }).collect();
        code.emit(Opcode::Core(Op::CompositeConstruct), value.shape.with_lanes(self.lanes), &parts)
    }
}

/// Writes terms.
pub struct Writer<'a, 'm> {
    pub code: &'a mut Code<'m>,
    pub formula: &'a Formula,
    pub own: Shape,
    pub names: Bindings,
}

impl Writer<'_, '_> {
    pub fn value(&mut self, term: &Term) -> Result<Typed, Refusal> {
        match self.argument(term)? {
            Argument::Value(value) => Ok(value),
            Argument::Number(bits) => self.code.constant(self.own, bits),
        }
    }

    fn argument(&mut self, term: &Term) -> Result<Argument, Refusal> {
        match term {
            Term::Call { opcode, to, arguments } => {
                let arguments = arguments.iter().map(|argument| self.argument(argument));
                let arguments = arguments.collect::<Result<Vec<_>, _>>()?;
                self.call(*opcode, *to, &arguments).map(Argument::Value)
            }
            Term::Name(name @ ("true" | "false")) => {
                let shape = Shape::BOOL.with_lanes(self.own.lanes);
                self.code.constant(shape, (*name == "true").into()).map(Argument::Value)
            }
            Term::Name(name) => match self.names.iter().find(|(known, _)| known == name) {
                Some(&(_, value)) => Ok(Argument::Value(value)),
                None => (self.formula.number(name, self.own.width).map(Argument::Number))
                    .or_refuse("the rule has an unknown name"),
            },
        }
    }

    /// Adds one instruction, or refuses if its opcode does not take these sizes.
    pub fn call(
        &mut self,
        opcode: Opcode,
        to: Option<(Class, u32)>,
        arguments: &[Argument],
    ) -> Result<Typed, Refusal> {
        let form = opcode.form().or_refuse("the rule has an unknown opcode")?;
        let data = match form {
            Form::Select => 1..3,
            Form::Shift => 0..1,
            Form::Field(tied) => 0..tied,
            _ => 0..arguments.len(),
        };
        let typed = data.clone().find_map(|n| match arguments.get(n)? {
            Argument::Value(value) => Some(value.shape),
            Argument::Number(_) => None,
        });
        let signed = self.formula.is_signed;
        let from = typed.unwrap_or(self.own).with_sign(signed && form != Form::Unsigned);
        let amount = Shape::WORD.with_sign(signed);
        let amount = if form == Form::Shift { amount.with_lanes(from.lanes) } else { amount };

        let (class, width) = to.unwrap_or((self.own.class, self.own.width));
        let target = Shape { class, width, ..from };
        let (result, fits) = match form {
            Form::Uniform | Form::Unsigned | Form::Shift | Form::Select => (from, true),
            Form::Count | Form::Field(_) => (from, from.width == 32),
            Form::Compare => (Shape::BOOL.with_lanes(from.lanes), true),
            Form::Reduce => (Shape::BOOL, from.lanes > 1),
            Form::Gather => (from.with_lanes(arguments.len() as u32), from.lanes == 1),
            Form::Convert => (target, (class, width) != (from.class, from.width)),
            // A cast to or from a float keeps the width, or the wrong bits would be its exponent.
            Form::Bitcast => {
                let bits = from.width * from.lanes;
                let differs_once = (class == from.class) != (width == from.width);
                (target.with_lanes(bits / width), differs_once && bits.is_multiple_of(width))
            }
            Form::Pack => (Shape::WORD, true),
            Form::Unpack => {
                let pair = Shape { class: Class::Float, lanes: 2, ..Shape::WORD };
                (pair, from.with_sign(false) == Shape::WORD)
            }
            Form::Index(_) => (from, false),
        };
        require(fits, "an opcode of the rule does not take this size")?;

        let operands = arguments.iter().enumerate().map(|(n, argument)| {
            let shape = if data.contains(&n) { from } else { amount };
            match *argument {
                Argument::Value(value) => self.code.cast(value, signed && form != Form::Unsigned),
                Argument::Number(bits) => self.code.constant(shape, bits),
            }
        });
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        let result = result.with_sign(signed && !opcode.is_unsigned());
        let result = self.code.emit(opcode, result, &operands)?;
        self.code.cast(result, signed)
    }
}

impl Proposer<'_> {
    /// Any choices for a rule on values of a shape.
    pub(super) fn any_formula(&self, rule: &Rule, shape: Shape) -> Formula {
        let width = if shape.class == Class::Bool { 32 } else { shape.width };
        let wanted = if shape.class == Class::Bool { 40 } else { 20 };
        let lanes = if shape.lanes == 1 && self.chance(wanted) { self.between(2, 4) } else { 0 };
        let position = || self.one_of([0, 1, width / 2, width, self.between(0, width)]);
        Formula {
            rule: rule.text.into(),
            is_signed: self.chance(50),
            constant: if self.chance(50) {
                self.extreme(width)
            } else {
                self.between(2, 13).into()
            },
            shift: position(),
            field_offset: position(),
            field_count: position(),
            lanes,
            lane: self.below(lanes as usize) as u32,
        }
    }

    /// A number that is large or negative at a width.
    pub(super) fn extreme(&self, width: u32) -> u64 {
        let (max, near) = (ones(width - 1), self.below(40) as u64);
        self.one_of([max, max - near, max + 1, max + 1 + near, !0, !near, self.bits()])
            & ones(width)
    }
}
